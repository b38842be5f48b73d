//! Copies instructions from another function, with all that they refer to.

use super::Editor;
use crate::{
    CalleeId, ConstId, ConstKind, Constant, FactsId, Function, Inst, InstId, Op, Table, Target,
    Value,
};

/// Remembers what one function's constants and callees are called in another.
pub struct Importer<'a> {
    from: &'a Function,
    constants: Table<ConstId, Option<Value>>,
    callees: Table<CalleeId, Option<CalleeId>>,
    first_scope: u32,
}

impl<'a> Importer<'a> {
    /// Alias scopes are numbered anew from `first_scope`: they relate the accesses of one copy.
    pub fn new(from: &'a Function, first_scope: u32) -> Importer<'a> {
        Importer {
            from,
            constants: Table::filled(from.constants.len(), None),
            callees: Table::filled(from.callees.len(), None),
            first_scope,
        }
    }

    /// The instruction as `into` would hold it; `local` says what stands for each of its operands
    /// that is no constant. Fails only if `into` has no room for more types.
    pub fn inst(
        &mut self,
        into: &mut Editor,
        mut inst: Inst,
        local: impl Fn(InstId) -> Value,
    ) -> Result<Inst, String> {
        let mut failure = None;
        let from = self.from;
        let mut import = |into: &mut Editor, value: Value| match value.as_inst() {
            Some(id) => local(id),
            None => {
                self.constant(into, value).map_err(|error| failure = Some(error)).unwrap_or(value)
            }
        };
        if let Some(list) = inst.op.visit_inline(|operand| *operand = import(into, *operand)) {
            let values = from.list(*list);
            *list = into.add_list(values);
            for (at, &value) in list.range().zip(values) {
                into.function.operands[at] = import(into, value);
            }
        }
        if let Op::Call { callee, .. } = &mut inst.op {
            *callee = self.callee(into, *callee)?;
        }
        if let Some(facts) = inst.op.facts_mut().filter(|facts| **facts != FactsId::NONE) {
            *facts = self.facts(into, *facts);
        }
        inst.ty = into.types_mut().import(&from.types, inst.ty)?;
        failure.map_or(Ok(inst), Err)
    }

    fn constant(&mut self, into: &mut Editor, value: Value) -> Result<Value, String> {
        let id = value.as_const().expect("the members of a constant are constant");
        if let Some(known) = self.constants[id] {
            return Ok(known);
        }
        let Constant { ty, mut kind } = self.from.constants[id].clone();
        match &mut kind {
            ConstKind::Address { symbol, .. } => {
                *symbol = into.add_symbol(self.from.symbols[*symbol].clone());
            }
            ConstKind::Elements(members) => {
                for member in members {
                    *member = self.constant(into, *member)?;
                }
            }
            _ => {}
        }
        let ty = into.types_mut().import(&self.from.types, ty)?;
        Ok(*self.constants[id].insert(into.add_constant(ty, kind)))
    }

    fn callee(&mut self, into: &mut Editor, id: CalleeId) -> Result<CalleeId, String> {
        if let Some(known) = self.callees[id] {
            return Ok(known);
        }
        let mut callee = self.from.callees[id].clone();
        callee.signature = callee.signature.import(&self.from.types, into.types_mut())?;
        if let Target::Direct(symbol) = &mut callee.target {
            *symbol = into.add_symbol(self.from.symbols[*symbol].clone());
        }
        Ok(*self.callees[id].insert(into.add_callee(callee)))
    }

    fn facts(&self, into: &mut Editor, id: FactsId) -> FactsId {
        let mut facts = self.from.facts(id).clone();
        for scope in facts.scopes.iter_mut().chain(&mut facts.disjoint_scopes) {
            scope.domain += self.first_scope;
            scope.scope += self.first_scope;
        }
        into.add_facts(facts)
    }
}
