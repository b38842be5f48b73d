//! Makes a function of one part a function of the whole.

use std::sync::Arc;

use super::Linked;
use crate::{
    Editor, FactsId, Flags, Function, Global, Header, Inst, InstId, Op, Origin, Param, Pool,
    Symbol, SymbolId, Type, VerifyError,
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
            if let Some(name) = adapted.direct_callee(inst.op)
                && let Some(Global::Function(header)) = self.module.resolve(name.as_bytes())
            {
                self.agree(&mut editor, id, header).map_err(|it| invalid(inst.origin, it))?;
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

    /// Has a call pass its values as the definition expects them.
    fn agree(&self, caller: &mut Editor, call: InstId, header: &Header) -> Result<(), String> {
        let mut inst = caller[call];
        let Op::Call { callee, args, mut facts } = inst.op else { return Ok(()) };
        let mut callee = caller.callees[callee].clone();
        let defined = header.signature.import(&self.module.types, caller.types_mut())?;
        // Numba gives libdevice's `void` functions a result, which it does not use.
        if inst.ty != defined.result.ty && caller.users(call).next().is_none() {
            callee.signature.result = Param::new(defined.result.ty);
            inst.ty = defined.result.ty;
            inst.flags = Flags::empty();
            facts = FactsId::NONE;
        }
        if !callee.signature.has_types_of(&defined) {
            return Err(format!(
                "`@{}` has another type in the module that defines it",
                header.name
            ));
        }
        callee.inherit(&defined, header)?;
        inst.op = Op::Call { callee: caller.add_callee(callee), args, facts };
        caller.set(call, inst);
        Ok(())
    }
}
