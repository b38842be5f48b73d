//! What a function's instructions are, apart from where they stand.

use std::ops::Index;
use std::sync::Arc;

use crate::{
    Callee, CalleeId, ConstId, ConstKind, Constant, Effects, Facts, FactsId, Header, Id, Inst,
    InstId, Int, Intrinsic, List, Name, Op, Param, Pool, Symbol, SymbolId, Table, Target, Type,
    Types, Value,
};

/// The instructions, and all that they refer to. A [`Function`](crate::Function) and an
/// [`Editor`](crate::Editor) both dereference to one, and each answers for order and edges itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DataFlowGraph {
    pub header: Arc<Header>,
    pub types: Types,
    /// The pools may hold entries that no instruction uses any more.
    pub constants: Pool<ConstId, Constant>,
    pub symbols: Pool<SymbolId, Symbol>,
    pub callees: Pool<CalleeId, Callee>,
    pub(crate) facts: Pool<usize, Facts>,
    pub(crate) insts: Table<InstId, Inst>,
    pub(crate) lists: Vec<Value>,
}

impl DataFlowGraph {
    pub(crate) fn new(header: Arc<Header>, types: Types, capacity: usize) -> DataFlowGraph {
        let mut facts = Pool::default();
        facts.intern(Facts::default());
        DataFlowGraph {
            header,
            types,
            constants: Pool::default(),
            symbols: Pool::default(),
            callees: Pool::default(),
            facts,
            insts: Table::with_capacity(capacity),
            lists: Vec::new(),
        }
    }

    /// The same pools for other instructions.
    pub(crate) fn with_insts(&self, insts: Table<InstId, Inst>, lists: Vec<Value>) -> Self {
        DataFlowGraph {
            header: self.header.clone(),
            types: self.types.clone(),
            constants: self.constants.clone(),
            symbols: self.symbols.clone(),
            callees: self.callees.clone(),
            facts: self.facts.clone(),
            insts,
            lists,
        }
    }

    /// In an editor this counts the removed ones too.
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// The parameters, as instructions and as declared.
    pub fn params(&self) -> impl Iterator<Item = (InstId, &Param)> {
        self.header.signature.params.iter().enumerate().map(|(i, param)| (Id::new(i), param))
    }

    #[inline]
    pub fn list(&self, list: List) -> &[Value] {
        &self.lists[list.range()]
    }

    #[inline(always)]
    pub fn for_each_operand(&self, mut op: Op, mut visit: impl FnMut(Value)) {
        if let Some(&mut list) = op.visit_inline(|operand| visit(*operand)) {
            self.list(list).iter().copied().for_each(visit);
        }
    }

    #[inline]
    pub fn any_operand(&self, op: Op, mut test: impl FnMut(Value) -> bool) -> bool {
        let mut is_found = false;
        self.for_each_operand(op, |operand| is_found = is_found || test(operand));
        is_found
    }

    /// The one value that a phi takes, apart from itself.
    pub fn unique_incoming(&self, phi: InstId) -> Option<Value> {
        let Op::Phi(inputs) = self[phi].op else { return None };
        let mut others = self.list(inputs).iter().filter(|&&input| input != phi.into());
        others.next().filter(|&first| others.all(|input| input == first)).copied()
    }

    /// The bytes that a step of an address adds, if they are constant and fit an instruction.
    #[inline]
    pub fn constant_offset(&self, index: Value, scale: u32) -> Option<i32> {
        self.small_int(index)?.checked_mul(scale.into())?.try_into().ok()
    }

    /// Whether `value` is the constant `undef`, or a constant with such a member.
    pub fn has_undef(&self, value: Value) -> bool {
        match self.constant(value) {
            Some(ConstKind::Undef) => true,
            Some(ConstKind::Elements(members)) => members.iter().any(|&it| self.has_undef(it)),
            _ => false,
        }
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        match (value.as_inst(), value.as_const()) {
            (Some(id), _) => self[id].ty,
            (_, id) => id.map_or(Type::Void, |id| self.constants[id].ty),
        }
    }

    /// The instruction that computes `value`, unless it is a constant.
    #[inline]
    pub fn definition(&self, value: Value) -> Option<&Inst> {
        value.as_inst().map(|id| &self[id])
    }

    /// What [`definition`](Self::definition) does.
    #[inline]
    pub fn op_of(&self, value: Value) -> Option<Op> {
        self.definition(value).map(|inst| inst.op)
    }

    #[inline]
    pub fn constant(&self, value: Value) -> Option<&ConstKind> {
        value.as_const().map(|id| &self.constants[id].kind)
    }

    /// The value of a scalar integer constant of up to 128 bits.
    #[inline]
    pub fn int(&self, value: Value) -> Option<Int> {
        match self.constants[value.as_const()?] {
            Constant { ty: Type::Int(width), kind: ConstKind::Bits(bits) } => {
                Some(Int::new(width, bits))
            }
            _ => None,
        }
    }

    /// The sign-extended value of an integer constant, if it fits.
    #[inline]
    pub fn small_int(&self, value: Value) -> Option<i64> {
        match self.constants[value.as_const()?] {
            Constant { ty: Type::Int(width @ ..=64), kind: ConstKind::Bits(bits) } => {
                Some((bits as i64) << (64 - width) >> (64 - width))
            }
            _ => self.int(value)?.signed().try_into().ok(),
        }
    }

    /// The constant that a vector has in every lane; any other value as it is.
    #[inline]
    pub fn every_lane(&self, value: Value) -> Value {
        let Some(Constant { ty: Type::Vector(..), kind: ConstKind::Elements(lanes) }) =
            value.as_const().map(|id| &self.constants[id])
        else {
            return value;
        };
        if lanes.iter().all(|&lane| lane == lanes[0]) { lanes[0] } else { value }
    }

    /// The symbol and the offset of a constant address.
    pub fn address(&self, value: Value) -> Option<(SymbolId, i64)> {
        match *self.constant(value)? {
            ConstKind::Address { symbol, offset } => Some((symbol, offset)),
            _ => None,
        }
    }

    /// The lanes that a shuffle takes from its two vectors laid end to end; `None` gives poison.
    pub fn shuffle_mask(&self, mask: Value) -> Vec<Option<usize>> {
        let len = self.type_of(mask).lane_count().unwrap_or(0).into();
        match self.constant(mask) {
            Some(ConstKind::Elements(lanes)) => {
                lanes.iter().map(|&lane| Some(self.int(lane)?.unsigned() as usize)).collect()
            }
            Some(ConstKind::Zero) => vec![Some(0); len],
            _ => vec![None; len],
        }
    }

    #[inline]
    pub fn facts(&self, id: FactsId) -> &Facts {
        &self.facts[id.0.into()]
    }

    /// The function that an instruction calls by name.
    #[inline]
    pub fn direct_callee(&self, op: Op) -> Option<&Name> {
        let Op::Call { callee, .. } = op else { return None };
        let Target::Direct(symbol) = self.callees[callee].target else { return None };
        Some(&self.symbols[symbol].name)
    }

    /// The `alloca` whose lifetime `op` starts or ends, and which of the two it does.
    #[inline]
    pub fn lifetime_marker(&self, op: Op) -> Option<(Intrinsic, InstId)> {
        match op {
            Op::Intrinsic { intrinsic, args, .. } if intrinsic.is_lifetime_marker() => {
                Some((intrinsic, self.list(args).first()?.as_inst()?))
            }
            _ => None,
        }
    }

    /// A number above those of all its alias scopes and their domains.
    pub fn alias_scope_count(&self) -> u32 {
        let scopes =
            self.facts.iter().flat_map(|(_, it)| it.scopes.iter().chain(&it.disjoint_scopes));
        scopes.map(|it| it.scope.max(it.domain) + 1).max().unwrap_or(0)
    }

    /// A side table with `value` for each instruction.
    pub fn inst_table<V: Clone>(&self, value: V) -> Table<InstId, V> {
        Table::filled(self.insts.len(), value)
    }
}

/// The changes that an editor and an importer share.
impl DataFlowGraph {
    /// Rewrites each operand of an instruction, in the order of
    /// [`for_each_operand`](Self::for_each_operand).
    #[inline(always)]
    pub(crate) fn update_operands(&mut self, id: InstId, mut update: impl FnMut(&mut Value)) {
        if let Some(list) = self.insts[id].op.visit_inline(&mut update) {
            self.lists[list.range()].iter_mut().for_each(update);
        }
    }

    /// Gives the operand that was there.
    #[inline]
    pub(crate) fn swap_operand(&mut self, id: InstId, position: usize, mut value: Value) -> Value {
        let mut inline = 0;
        let list = self.insts[id].op.visit_inline(|operand| {
            if inline == position {
                std::mem::swap(operand, &mut value);
            }
            inline += 1;
        });
        if let Some(position) = position.checked_sub(inline) {
            let list = list.expect("the instruction has that many operands");
            std::mem::swap(&mut self.lists[list.range()][position], &mut value);
        }
        value
    }

    #[inline]
    pub(crate) fn add_list(&mut self, values: &[Value]) -> List {
        let start = self.lists.len() as u32;
        self.lists.extend_from_slice(values);
        List { start, len: values.len() as u32 }
    }

    pub(crate) fn add_callee(&mut self, mut callee: Callee) -> CalleeId {
        // The call itself copies a `byval` argument, whatever the callee promises.
        if callee.signature.params.iter().any(|param| param.byval.is_some()) {
            callee.effects |= Effects::READS | Effects::MAY_FAULT;
        }
        callee.argmem_only &= callee.effects;
        self.callees.intern(callee)
    }

    /// Facts are optional, so those for which no id is left are dropped.
    pub(crate) fn add_facts(&mut self, facts: Facts) -> FactsId {
        u16::try_from(self.facts.intern(facts)).map_or(FactsId::NONE, FactsId)
    }
}

impl Index<InstId> for DataFlowGraph {
    type Output = Inst;

    #[inline]
    fn index(&self, id: InstId) -> &Inst {
        &self.insts[id]
    }
}
