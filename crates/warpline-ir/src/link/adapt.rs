//! Makes a function of one part a function of the whole.

use std::sync::Arc;

use super::Linked;
use crate::{
    Callee, Editor, Function, Global, Header, Inst, Op, Origin, Pool, Symbol, SymbolId, Type,
    VerifyError,
};

impl Linked {
    /// The function with the names and the linkage of the whole, and with calls that pass values as
    /// the definitions expect them. `None` if it has all that already.
    pub fn adapt(&self, part: usize, function: &Function) -> Result<Option<Function>, VerifyError> {
        let name = self.name(part, &function.header.name);
        let linkage = self.module.globals[name].linkage();
        if self.renamed.len() == 1 && linkage == function.header.linkage {
            return Ok(None);
        }
        let invalid = |at, message| VerifyError::Invalid { at, message };
        let mut adapted = function.clone();
        adapted.dfg.header =
            Arc::new(Header { name: name.clone(), linkage, ..Header::clone(&function.header) });
        adapted.dfg.symbols = self.symbols(part, function).map_err(|it| invalid(Origin(0), it))?;
        adapted.dfg.types.set_layout(self.module.types.layout().clone());
        if adapted.types.layout() != function.types.layout() {
            for (_, inst) in function.insts() {
                self.check_pointers(function, inst).map_err(|it| invalid(inst.origin, it))?;
            }
        }
        if !function.insts().any(|(_, inst)| function.direct_callee(inst.op).is_some()) {
            return Ok(Some(adapted));
        }
        let mut editor = Editor::new(&adapted);
        for (id, inst) in adapted.insts() {
            if let Op::Call { callee, args, facts } = inst.op
                && let Some(name) = adapted.direct_callee(inst.op)
                && let Some(Global::Function(header)) = self.module.resolve(name.as_bytes())
            {
                let callee = self.agree(&mut editor, adapted.callees[callee].clone(), header);
                let callee = editor.add_callee(callee.map_err(|it| invalid(inst.origin, it))?);
                editor.set_op(id, Op::Call { callee, args, facts });
            }
        }
        let agreed = editor.finish();
        Ok(Some(agreed.unwrap_or(adapted)))
    }

    /// The function's symbols as the whole has them, each with the number that it had.
    fn symbols(&self, part: usize, function: &Function) -> Result<Pool<SymbolId, Symbol>, String> {
        let mut symbols = Pool::default();
        for (id, Symbol { name, kind, .. }) in function.symbols.iter() {
            let linked = self.module.symbol(self.name(part, name).as_bytes());
            let linked = linked.ok_or_else(|| format!("`@{name}` is not declared"))?;
            let is_same_kind = std::mem::discriminant(&linked.kind) == std::mem::discriminant(kind);
            if !is_same_kind || symbols.intern(linked) != id {
                return Err(format!(
                    "this function cannot use `@{name}`, which another module makes an alias"
                ));
            }
        }
        Ok(symbols)
    }

    /// Offsets were computed when the function was read, so its pointers must keep their widths.
    fn check_pointers(&self, function: &Function, inst: &Inst) -> Result<(), String> {
        let mut fits = true;
        let mut check = |ty: Type| {
            fits &= ty.scalar().space().is_none()
                || function.types.bits_of(ty) == self.module.types.bits_of(ty);
        };
        check(inst.ty);
        function.for_each_operand(inst.op, |operand| check(function.type_of(operand)));
        fits.then_some(()).ok_or_else(|| "this pointer has another width in the first input".into())
    }

    fn agree(
        &self,
        caller: &mut Editor,
        mut callee: Callee,
        header: &Header,
    ) -> Result<Callee, String> {
        let defined = header.signature.import(&self.module.types, caller.types_mut())?;
        if !callee.signature.has_types_of(&defined) {
            return Err(format!(
                "`@{}` has another type in the module that defines it",
                header.name
            ));
        }
        callee.inherit(&defined, header)?;
        Ok(callee)
    }
}
