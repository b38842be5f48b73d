//! Copies instructions from another function, with all that they refer to.

use rustc_hash::FxHashMap;

use super::Editor;
use crate::{
    CalleeId, ConstId, ConstKind, Constant, DataFlowGraph, Facts, FactsId, Inst, InstId, Op,
    Signature, Table, Target, Type, Value,
};

/// Remembers what one function's constants, callees and facts are called in another, whose table
/// of types must [have room](crate::Types::has_room_for) for the first one's.
pub struct Importer<'a> {
    from: &'a DataFlowGraph,
    constants: Table<ConstId, Option<Value>>,
    callees: Table<CalleeId, Option<CalleeId>>,
    facts: FxHashMap<FactsId, FactsId>,
    aggregates: FxHashMap<Type, Type>,
    scopes: FreshScopes,
}

/// Gives a copy of some code alias scopes of its own: they relate the accesses of one copy.
pub(super) struct FreshScopes {
    first: u32,
    numbers: FxHashMap<u32, u32>,
    is_in_cycle: bool,
}

const HAS_ROOM: &str = "the caller has checked that there is room for the types";

impl<'a> Importer<'a> {
    /// Alias scopes are numbered anew from `first_scope`.
    pub fn new(from: &'a DataFlowGraph, first_scope: u32) -> Importer<'a> {
        Importer {
            from,
            constants: Table::filled(from.constants.len(), None),
            callees: Table::filled(from.callees.len(), None),
            facts: FxHashMap::default(),
            aggregates: FxHashMap::default(),
            scopes: FreshScopes::new(first_scope),
        }
    }

    /// Says whether the copy may run many times, so that its scopes cannot span loops.
    pub fn in_cycle(mut self, is_in_cycle: bool) -> Importer<'a> {
        self.scopes.is_in_cycle = is_in_cycle;
        self
    }

    /// The first number for an alias scope that is still free.
    pub fn next_scope(&self) -> u32 {
        self.scopes.next()
    }

    /// The instruction as `into` would hold it; `local` says what stands for each of its operands
    /// that is no constant.
    pub fn inst(&mut self, into: &mut Editor, inst: Inst, local: impl Fn(InstId) -> Value) -> Inst {
        self.inst_into(into.dfg_mut(), inst, local)
    }

    pub fn ty(&mut self, into: &mut Editor, ty: Type) -> Type {
        self.type_into(into.dfg_mut(), ty)
    }

    #[inline]
    pub(crate) fn inst_into(
        &mut self,
        into: &mut DataFlowGraph,
        mut inst: Inst,
        local: impl Fn(InstId) -> Value,
    ) -> Inst {
        let from = self.from;
        let mut import = |into: &mut DataFlowGraph, value: Value| match value.as_inst() {
            Some(id) => local(id),
            None => self.constant(into, value),
        };
        if let Some(list) = inst.op.visit_inline(|operand| *operand = import(into, *operand)) {
            let values = from.list(*list);
            *list = into.add_list(values);
            for (at, &value) in list.range().zip(values) {
                into.lists[at] = import(into, value);
            }
        }
        if let Op::Call { callee, .. } = &mut inst.op {
            *callee = self.callee(into, *callee);
        }
        if let Some(facts) = inst.op.facts_mut().filter(|facts| **facts != FactsId::NONE) {
            *facts = self.facts(into, *facts);
        }
        Inst { ty: self.type_into(into, inst.ty), ..inst }
    }

    pub(crate) fn signature(&self, into: &mut DataFlowGraph, signature: &Signature) -> Signature {
        signature.import(&self.from.types, &mut into.types).expect(HAS_ROOM)
    }

    #[inline]
    fn type_into(&mut self, into: &mut DataFlowGraph, ty: Type) -> Type {
        if !matches!(ty, Type::Aggregate(_)) {
            return ty;
        }
        let import = || into.types.import(&self.from.types, ty).expect(HAS_ROOM);
        *self.aggregates.entry(ty).or_insert_with(import)
    }

    #[inline]
    fn constant(&mut self, into: &mut DataFlowGraph, value: Value) -> Value {
        let id = value.as_const().expect("the members of a constant are constant");
        self.constants[id].unwrap_or_else(|| self.new_constant(into, id))
    }

    fn new_constant(&mut self, into: &mut DataFlowGraph, id: ConstId) -> Value {
        let Constant { ty, mut kind } = self.from.constants[id].clone();
        match &mut kind {
            ConstKind::Address { symbol, .. } => {
                *symbol = into.symbols.intern(self.from.symbols[*symbol].clone());
            }
            ConstKind::Elements(members) => {
                for member in members {
                    *member = self.constant(into, *member);
                }
            }
            _ => {}
        }
        let ty = self.type_into(into, ty);
        *self.constants[id].insert(into.constants.intern(Constant { ty, kind }).into())
    }

    fn callee(&mut self, into: &mut DataFlowGraph, id: CalleeId) -> CalleeId {
        if let Some(known) = self.callees[id] {
            return known;
        }
        let mut callee = self.from.callees[id].clone();
        callee.signature = self.signature(into, &callee.signature);
        if let Target::Direct(symbol) = &mut callee.target {
            *symbol = into.symbols.intern(self.from.symbols[*symbol].clone());
        }
        *self.callees[id].insert(into.add_callee(callee))
    }

    fn facts(&mut self, into: &mut DataFlowGraph, id: FactsId) -> FactsId {
        let import = || into.add_facts(self.scopes.renumber(self.from.facts(id).clone()));
        *self.facts.entry(id).or_insert_with(import)
    }
}

impl FreshScopes {
    pub(super) fn new(first: u32) -> FreshScopes {
        FreshScopes { first, numbers: FxHashMap::default(), is_in_cycle: false }
    }

    pub(super) fn renumber(&mut self, mut facts: Facts) -> Facts {
        for list in [&mut facts.scopes, &mut facts.disjoint_scopes] {
            for scope in list.iter_mut() {
                scope.domain = self.number(scope.domain);
                scope.scope = self.number(scope.scope);
                scope.spans_loops &= !self.is_in_cycle;
            }
            list.sort_unstable();
        }
        facts
    }

    fn next(&self) -> u32 {
        self.first + self.numbers.len() as u32
    }

    fn number(&mut self, old: u32) -> u32 {
        let next = self.next();
        *self.numbers.entry(old).or_insert(next)
    }
}
