//! The one way to change a function.
//!
//! An editor is a working copy in which ids stay put: new instructions get new ids, and removed
//! ones can still be read. So the analyses of the original keep their meaning while a pass runs.
//! Replacing a value only leaves a forwarding note; [`Editor::finish`] applies them all and
//! renumbers, in one sweep.

mod blocks;
mod finish;
mod import;

use std::ops::Deref;
use std::sync::Arc;

use la_arena::Arena;

pub use self::import::Importer;
use crate::{
    BlockId, Callee, CalleeId, ConstKind, Constant, Facts, FactsId, Function, Header, Id, Inst,
    InstId, Int, List, Op, Pool, Symbol, SymbolId, Table, Type, Types, Value,
};

/// Reads as the function being edited. Ask that for instructions, types and constants, but not
/// for order or edges: `insts_in`, `terminator` and `cfg` tell of the function as it was.
pub struct Editor {
    function: Function,
    slots: Table<InstId, Slot>,
    ends: Table<BlockId, Ends>,
    /// Absent until an edge changes.
    edges: Option<Table<BlockId, blocks::Edges>>,
    changed: bool,
    has_replacements: bool,
}

/// Where to put an instruction.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Before(InstId),
    /// After a parameter or a phi means after all of them.
    After(InstId),
    /// After the block's parameters and phis, which is also where a new phi goes.
    Start(BlockId),
    /// Before the block's terminator, if it has one yet.
    End(BlockId),
}

/// An instruction's place in the list of its block.
#[derive(Clone, Copy)]
struct Slot {
    previous: InstId,
    next: InstId,
    /// The instruction itself, until it is replaced.
    forward: Value,
    placed: bool,
}

#[derive(Clone, Copy)]
struct Ends {
    first: InstId,
    last: InstId,
    /// The last parameter or phi.
    last_input: InstId,
}

/// Ends a list.
const NONE: InstId = InstId::from_raw(la_arena::RawIdx::from_u32(u32::MAX));

impl Ends {
    const EMPTY: Ends = Ends { first: NONE, last: NONE, last_input: NONE };
}

impl Editor {
    pub fn new(function: &Function) -> Editor {
        // Growing would copy everything a second time.
        let capacity = function.inst_count() * 3 / 2 + 16;
        let mut slots = Table::with_capacity(capacity);
        slots.extend((0..function.inst_count()).map(|index| Slot {
            previous: Id::new(index.wrapping_sub(1)),
            next: Id::new(index + 1),
            forward: InstId::new(index).into(),
            placed: true,
        }));
        let mut ends = Table::with_capacity(function.blocks.len());
        for block in function.blocks() {
            let (first, last) = (function[block].start, function.terminator(block));
            slots[first].previous = NONE;
            slots[last].next = NONE;
            let inputs =
                function.insts_in(block).take_while(|&id| function[id].op.is_block_input());
            ends.push(Ends { first, last, last_input: inputs.last().unwrap_or(NONE) });
        }
        let function = Function {
            header: function.header.clone(),
            types: function.types.clone(),
            constants: function.constants.clone(),
            symbols: function.symbols.clone(),
            callees: function.callees.clone(),
            facts: function.facts.clone(),
            insts: function.insts.copy_with_capacity(capacity),
            parents: function.parents.copy_with_capacity(capacity),
            operands: function.operands.clone(),
            blocks: function.blocks.clone(),
            cfg: function.cfg.clone(),
        };
        Editor { function, slots, ends, edges: None, changed: false, has_replacements: false }
    }

    /// A function with no blocks yet. The first one added is its entry.
    pub fn empty(header: Header, types: Types, capacity: usize) -> Editor {
        let mut facts = Pool::default();
        facts.intern(Facts::default());
        let function = Function {
            header: Arc::new(header),
            types,
            constants: Pool::default(),
            symbols: Pool::default(),
            callees: Pool::default(),
            facts,
            insts: Table::with_capacity(capacity),
            parents: Table::with_capacity(capacity),
            operands: Vec::new(),
            blocks: Arena::new(),
            cfg: Arc::default(),
        };
        let slots = Table::with_capacity(capacity);
        Editor {
            function,
            slots,
            ends: Table::default(),
            edges: None,
            changed: true,
            has_replacements: false,
        }
    }

    pub fn insert(&mut self, place: Place, inst: Inst) -> InstId {
        let id = self.create(inst);
        self.link(place, id);
        id
    }

    /// Adds to a block that has no terminator yet.
    #[inline]
    pub(crate) fn append(&mut self, block: BlockId, inst: Inst) -> InstId {
        let id = self.function.insts.push(inst);
        self.function.parents.push(block);
        let ends = &mut self.ends[block];
        let previous = std::mem::replace(&mut ends.last, id);
        if inst.op.is_block_input() && previous == ends.last_input {
            ends.last_input = id;
        }
        *if previous == NONE { &mut ends.first } else { &mut self.slots[previous].next } = id;
        self.slots.push(Slot { previous, next: NONE, forward: id.into(), placed: true })
    }

    /// An instruction that is in no block until it is [moved](Self::move_to) to one.
    pub fn create(&mut self, inst: Inst) -> InstId {
        let id = self.function.insts.push(inst);
        self.function.parents.push(crate::Cfg::ENTRY);
        self.slots.push(Slot { previous: NONE, next: NONE, forward: id.into(), placed: false })
    }

    pub fn move_to(&mut self, id: InstId, place: Place) {
        self.remove(id);
        self.link(place, id);
    }

    /// Takes an instruction out of its block. Nothing that stays may use it.
    pub fn remove(&mut self, id: InstId) {
        let Slot { previous, next, placed: true, .. } = self.slots[id] else { return };
        let block = self.block_of(id);
        self.join(block, previous, next);
        if self.ends[block].last_input == id {
            self.ends[block].last_input = previous;
        }
        self.slots[id].placed = false;
        self.changed = true;
    }

    /// Removes an instruction, and has its users use `value`.
    pub fn replace(&mut self, id: InstId, value: Value) {
        let value = self.resolve(value);
        assert_ne!(value, id.into(), "an instruction cannot stand in for itself");
        self.remove(id);
        self.slots[id].forward = value;
        self.has_replacements = true;
    }

    /// Makes an instruction another one, in the same place and with the same users.
    pub fn set(&mut self, id: InstId, inst: Inst) {
        self.changed |= self.function.insts[id] != inst;
        self.function.insts[id] = inst;
    }

    pub fn set_op(&mut self, id: InstId, op: Op) {
        self.set(id, Inst { op, ..self[id] });
    }

    /// Rewrites each operand of an instruction.
    #[inline(always)]
    pub fn map_operands(&mut self, id: InstId, mut map: impl FnMut(&Editor, Value) -> Value) {
        let mut op = self[id].op;
        let list = op.visit_inline(|operand| *operand = map(self, *operand)).copied();
        for at in list.unwrap_or_default().range() {
            let operand = map(self, self.function.operands[at]);
            self.changed |= std::mem::replace(&mut self.function.operands[at], operand) != operand;
        }
        self.set_op(id, op);
    }

    /// What stands for `value` after the replacements so far.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(id) = value.as_inst()
            && self.slots[id].forward != value
        {
            value = self.slots[id].forward;
        }
        value
    }

    /// Applies the replacements so far to an instruction's operands, and returns it.
    #[inline(always)]
    pub fn refresh(&mut self, id: InstId) -> Inst {
        if !self.has_replacements {
            return self[id];
        }
        let (slots, mut is_stale) = (self.slots.values(), false);
        self.for_each_operand_padded(self[id].op, |operand| {
            let slot = &slots[operand.index_or_spare(slots.len() - 1)];
            is_stale |= !operand.is_const() & (slot.forward != operand);
        });
        if is_stale {
            self.resolve_operands(id);
        }
        self[id]
    }

    fn resolve_operands(&mut self, id: InstId) {
        let Editor { function, slots, .. } = self;
        let mut resolve = |operand: &mut Value| *operand = resolve_and_shorten(slots, *operand);
        if let Some(list) = function.insts[id].op.visit_inline(&mut resolve) {
            function.operands[list.range()].iter_mut().for_each(resolve);
        }
    }

    /// Whether the instruction is in a block.
    pub fn is_placed(&self, id: InstId) -> bool {
        self.slots[id].placed
    }

    /// The instructions now in a block.
    pub fn current_insts(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        let present = |id| (id != NONE).then_some(id);
        std::iter::successors(present(self.ends[block].first), move |&id| {
            present(self.slots[id].next)
        })
    }

    pub fn current_terminator(&self, block: BlockId) -> Option<InstId> {
        Some(self.ends[block].last).filter(|&last| last != NONE && self[last].op.is_terminator())
    }

    #[inline]
    fn link(&mut self, place: Place, id: InstId) {
        let (block, previous) = match place {
            Place::Before(anchor) => {
                debug_assert!(self.is_placed(anchor));
                (self.block_of(anchor), self.slots[anchor].previous)
            }
            Place::After(anchor) if !self[anchor].op.is_block_input() => {
                debug_assert!(self.is_placed(anchor));
                (self.block_of(anchor), anchor)
            }
            Place::After(input) => {
                (self.block_of(input), self.ends[self.block_of(input)].last_input)
            }
            Place::Start(block) => (block, self.ends[block].last_input),
            Place::End(block) => match self.current_terminator(block) {
                Some(terminator) => (block, self.slots[terminator].previous),
                None => (block, self.ends[block].last),
            },
        };
        let next =
            if previous == NONE { self.ends[block].first } else { self.slots[previous].next };
        self.join(block, previous, id);
        self.join(block, id, next);
        if previous == self.ends[block].last_input && self[id].op.is_block_input() {
            self.ends[block].last_input = id;
        }
        self.function.parents[id] = block;
        self.slots[id].placed = true;
        self.changed = true;
    }

    #[inline]
    fn join(&mut self, block: BlockId, previous: InstId, next: InstId) {
        let Editor { ends, slots, .. } = self;
        *if previous == NONE { &mut ends[block].first } else { &mut slots[previous].next } = next;
        *if next == NONE { &mut ends[block].last } else { &mut slots[next].previous } = previous;
    }

    /// Stores a list of operands, for one instruction alone to use.
    pub fn add_list(&mut self, values: &[Value]) -> List {
        self.collect_list(values.iter().copied())
    }

    #[inline]
    pub(crate) fn collect_list(&mut self, values: impl Iterator<Item = Value>) -> List {
        let start = self.function.operands.len() as u32;
        self.function.operands.extend(values);
        List { start, len: self.function.operands.len() as u32 - start }
    }

    pub fn list_mut(&mut self, list: List) -> &mut [Value] {
        self.changed = true;
        &mut self.function.operands[list.range()]
    }

    pub fn add_constant(&mut self, ty: Type, kind: ConstKind) -> Value {
        self.function.constants.intern(Constant { ty, kind }).into()
    }

    /// The integer of type `ty` that is `value`, wrapped or sign-extended; in a vector, each lane.
    pub fn add_int(&mut self, ty: Type, value: i128) -> Value {
        let kind = match ty {
            Type::Int(width @ ..=Int::WIDEST) => {
                ConstKind::Bits(Int::from_signed(width, value).unsigned())
            }
            Type::Int(width) => {
                let word = |index: u16| {
                    let bits = (value >> (64 * index).min(127)) as u64;
                    bits & u64::MAX >> (64 * (index + 1)).saturating_sub(width)
                };
                ConstKind::Wide((0..width.div_ceil(64)).map(word).collect())
            }
            Type::Vector(lane, count) => {
                ConstKind::Elements(vec![self.add_int(lane.into(), value); count.into()].into())
            }
            _ => unreachable!("{ty:?} is not an integer type"),
        };
        self.add_constant(ty, kind)
    }

    /// The value of any sized type whose bits are all zero.
    pub fn add_zero(&mut self, ty: Type) -> Value {
        match ty {
            Type::Int(_) => self.add_int(ty, 0),
            Type::Float(_) | Type::Ptr(_) => self.add_constant(ty, ConstKind::Bits(0)),
            _ => self.add_constant(ty, ConstKind::Zero),
        }
    }

    pub fn add_symbol(&mut self, symbol: Symbol) -> SymbolId {
        self.function.symbols.intern(symbol)
    }

    pub fn add_callee(&mut self, callee: Callee) -> CalleeId {
        self.function.callees.intern(callee)
    }

    /// Facts are optional, so those for which no id is left are forgotten.
    pub fn add_facts(&mut self, facts: Facts) -> FactsId {
        u16::try_from(self.function.facts.intern(facts).index()).map_or(FactsId::NONE, FactsId)
    }

    pub fn types_mut(&mut self) -> &mut Types {
        &mut self.function.types
    }

    pub fn header_mut(&mut self) -> &mut Header {
        self.changed = true;
        Arc::make_mut(&mut self.function.header)
    }
}

/// Follows forwarding notes, and points the first straight at the end so that chains stay short.
#[inline]
fn resolve_and_shorten(slots: &mut Table<InstId, Slot>, value: Value) -> Value {
    let Some(first) = value.as_inst() else { return value };
    let mut end = slots[first].forward;
    if end == value {
        return value;
    }
    while let Some(id) = end.as_inst()
        && slots[id].forward != end
    {
        end = slots[id].forward;
    }
    slots[first].forward = end;
    end
}

impl Deref for Editor {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        &self.function
    }
}
