//! A function with its body. It is immutable: changes go through an [`Editor`](crate::Editor).

use std::ops::Index;
use std::sync::Arc;

use la_arena::{Arena, Idx, IdxRange};

use crate::{
    Callee, Cfg, ConstKind, Constant, Facts, FactsId, Header, Id, Inst, InstId, Int, List, Name,
    Op, Param, Pool, Symbol, SymbolId, Table, Target, Type, Types, Value,
};

pub type BlockId = Idx<Block>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub header: Arc<Header>,
    pub types: Types,
    /// The pools may hold entries that no instruction uses any more.
    pub constants: Pool<Constant>,
    pub symbols: Pool<Symbol>,
    pub callees: Pool<Callee>,
    pub(crate) facts: Pool<Facts>,
    pub(crate) insts: Table<InstId, Inst>,
    pub(crate) parents: Table<InstId, BlockId>,
    pub(crate) operands: Vec<Value>,
    pub(crate) blocks: Arena<Block>,
    pub(crate) cfg: Arc<Cfg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    pub(crate) start: InstId,
    pub(crate) end: InstId,
    /// The block of the source that this one stems from, counted within the function.
    pub label: u32,
}

impl Function {
    pub fn cfg(&self) -> &Arc<Cfg> {
        &self.cfg
    }

    pub fn blocks(&self) -> IdxRange<Block> {
        self.cfg.blocks()
    }

    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// All instructions, block by block.
    pub fn insts(&self) -> impl DoubleEndedIterator<Item = (InstId, &Inst)> {
        self.insts.iter()
    }

    #[inline]
    pub fn insts_in(&self, block: BlockId) -> IdxRange<Inst> {
        IdxRange::new(self.blocks[block].start..self.blocks[block].end)
    }

    /// The block's phis, each with a value for each predecessor.
    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = (InstId, &[Value])> {
        self.insts_in(block).map_while(|id| match self[id].op {
            Op::Phi(values) => Some((id, self.list(values))),
            _ => None,
        })
    }

    #[inline]
    pub fn terminator(&self, block: BlockId) -> InstId {
        Id::new(self.blocks[block].end.index() - 1)
    }

    #[inline]
    pub fn block_of(&self, id: InstId) -> BlockId {
        self.parents[id]
    }

    /// The parameters, as instructions and as declared.
    pub fn params(&self) -> impl Iterator<Item = (InstId, &Param)> {
        self.header.signature.params.iter().enumerate().map(|(i, param)| (Id::new(i), param))
    }

    #[inline]
    pub fn list(&self, list: List) -> &[Value] {
        &self.operands[list.range()]
    }

    #[inline(always)]
    pub fn for_each_operand(&self, mut op: Op, mut visit: impl FnMut(Value)) {
        if let Some(&mut list) = op.visit_inline(|operand| visit(*operand)) {
            self.list(list).iter().copied().for_each(visit);
        }
    }

    /// As [`for_each_operand`](Self::for_each_operand), with padding that passes for constants.
    /// Most instructions then take one path, which suits a sweep that only counts or marks.
    #[inline(always)]
    pub fn for_each_operand_padded(&self, mut op: Op, mut visit: impl FnMut(Value)) {
        if !op.has_fixed_operands() {
            return self.for_each_operand(op, visit);
        }
        let mut operand = |position| op.operand_mut(position).map_or(Value::PADDING, |it| *it);
        visit(operand(0));
        visit(operand(1));
        op.operand_mut(2).into_iter().for_each(|third| visit(*third));
    }

    /// The operand with the highest number, constants aside.
    #[inline(always)]
    pub fn latest_operand(&self, op: Op) -> Option<InstId> {
        let mut latest = Value::PADDING;
        self.for_each_operand_padded(op, |operand| latest = latest.or_later(operand));
        latest.as_inst()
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
        &self.facts[Id::new(id.0.into())]
    }

    /// The function that an instruction calls by name.
    #[inline]
    pub fn direct_callee(&self, op: Op) -> Option<&Name> {
        let Op::Call { callee, .. } = op else { return None };
        let Target::Direct(symbol) = self.callees[callee].target else { return None };
        Some(&self.symbols[symbol].name)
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

    pub fn block_table<V: Clone>(&self, value: V) -> Table<BlockId, V> {
        Table::filled(self.blocks.len(), value)
    }
}

impl Index<InstId> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, id: InstId) -> &Inst {
        &self.insts[id]
    }
}

impl Index<BlockId> for Function {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id]
    }
}
