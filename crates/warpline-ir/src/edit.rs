//! The one way to change a function.
//!
//! An editor is a working copy in which ids stay put: new instructions get new ids, and removed
//! ones can still be read. So the analyses of the original keep their meaning while a pass runs.
//! All that the editor itself tells is current: operands, users, order and edges.
//!
//! Each part of the copy is made when it is first needed, so an editor that changes nothing is free.
//!
//! | to | use |
//! | --- | --- |
//! | read | `editor[id]`, `users`, `insts_in`, `predecessors` |
//! | rewrite | `insert`, `set`, `replace`, `remove`, `fold` |
//! | move or reuse a value | `move_to`, `merge`, `drop_poison_annotations`; see [`annotations`] |
//! | change edges, with their phis | `terminate`, `split_edge`, `split_block`, `merge_blocks` |
//! | copy a region | `clone_blocks`, `enter_clone`, then `repair_ssa` or an [`SsaUpdater`] |
//! | finish | `finish`, or `finish_clean` to remove dead code too; `None` means no change |

mod annotations;
mod blocks;
mod clone;
mod finish;
mod import;
mod layout;
mod order;
mod pools;
mod ssa;
#[cfg(test)]
mod tests;
mod use_lists;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Deref;
use std::sync::Arc;

pub use self::annotations::Motion;
use self::blocks::Edges;
pub use self::clone::Clones;
pub use self::import::Importer;
use self::layout::Layout;
pub use self::ssa::SsaUpdater;
use self::use_lists::UseLists;
use crate::{BlockId, DataFlowGraph, Function, Header, Inst, InstId, Op, Table, Types, Value};

pub struct Editor<'f> {
    original: Cow<'f, Function>,
    dfg: Cow<'f, DataFlowGraph>,
    layout: OnceCell<Layout>,
    edges: Option<Table<BlockId, Edges>>,
    use_lists: OnceCell<UseLists>,
    /// Something was edited, though later edits may have undone it.
    is_dirty: bool,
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

impl<'f> Editor<'f> {
    pub fn new(function: &'f Function) -> Editor<'f> {
        Editor {
            original: Cow::Borrowed(function),
            dfg: Cow::Borrowed(&function.dfg),
            layout: OnceCell::new(),
            edges: None,
            use_lists: OnceCell::new(),
            is_dirty: false,
        }
    }

    /// A function with no blocks yet. The first one added is its entry.
    pub(crate) fn empty(header: Header, types: Types, capacity: usize) -> Editor<'static> {
        let dfg = DataFlowGraph::new(Arc::new(header), types, capacity);
        let original = Function {
            dfg: dfg.with_insts(Table::default(), Vec::new()),
            parents: Table::default(),
            blocks: Table::default(),
            cfg: Arc::default(),
        };
        Editor {
            layout: Layout::new(&original, capacity).into(),
            original: Cow::Owned(original),
            dfg: Cow::Owned(dfg),
            edges: None,
            use_lists: OnceCell::new(),
            is_dirty: true,
        }
    }

    /// Whether the instruction is in a block.
    #[inline]
    pub fn contains(&self, id: InstId) -> bool {
        self.layout.get().is_none_or(|layout| layout.contains(id))
    }

    /// The block that an instruction is in, or was last in.
    #[inline]
    pub fn block_of(&self, id: InstId) -> BlockId {
        self.layout.get().map_or_else(|| self.original.block_of(id), |layout| layout.block_of(id))
    }

    pub fn insts_in(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        let edited = self.layout.get().map(|layout| layout.insts_in(block));
        let original = edited.is_none().then(|| self.original.insts_in(block));
        edited.into_iter().flatten().chain(original.into_iter().flatten())
    }

    /// The instructions in blocks that use `id`, once for each use.
    pub fn users(&self, id: InstId) -> impl Iterator<Item = InstId> {
        self.use_lists().uses(id).map(|(user, _)| user)
    }

    /// What stands for `value` after the replacements so far. An instruction that is added or set
    /// has this done to its operands, so a value from an analysis of the original is safe to use.
    #[inline]
    pub fn resolve(&self, value: Value) -> Value {
        self.use_lists.get().map_or(value, |use_lists| use_lists.resolve(value))
    }

    pub fn insert(&mut self, place: Place, inst: Inst) -> InstId {
        let id = self.create(inst);
        self.place(id, place);
        id
    }

    /// An instruction that is in no block until it is [placed](Self::place).
    #[inline]
    pub fn create(&mut self, inst: Inst) -> InstId {
        self.layout_mut().add_inst();
        if let Some(use_lists) = self.use_lists.get_mut() {
            use_lists.add_inst();
        }
        self.dfg_mut().insts.push(inst)
    }

    /// Puts an instruction that was [created](Self::create) in a block.
    pub fn place(&mut self, id: InstId, place: Place) {
        assert!(!self.contains(id), "a placed instruction is moved with `move_to`");
        self.link(id, place);
        self.track_operands(id);
    }

    /// Adds to a block that has no terminator yet.
    #[inline]
    pub(crate) fn append(&mut self, block: BlockId, inst: Inst) -> InstId {
        let id = self.create(inst);
        let layout = self.layout_mut();
        layout.link(id, block, layout.last(block), inst.op.is_block_input());
        self.track_operands(id);
        id
    }

    /// Takes an instruction out of its block. Nothing that stays may use it.
    pub fn remove(&mut self, id: InstId) {
        if self.contains(id) {
            self.untrack_operands(id);
            self.layout_mut().unlink(id);
        }
    }

    /// Removes an instruction, and has its users use `value`.
    pub fn replace(&mut self, id: InstId, value: Value) {
        let value = self.resolve(value);
        assert_ne!(value, id.into(), "an instruction cannot stand in for itself");
        self.remove(id);
        self.replace_uses(id, value);
        self.use_lists_mut().set_replacement(id, value);
    }

    /// Has the present users of an instruction use `value`.
    pub fn replace_uses(&mut self, id: InstId, value: Value) {
        assert_ne!(self.resolve(value), id.into(), "an instruction cannot stand in for itself");
        loop {
            let Some((user, position)) = self.use_lists().uses(id).next() else { return };
            self.set_operand(user, position, value);
        }
    }

    /// Rewrites every operand in one sweep. For a pass that replaces much of a function, that is
    /// cheaper than keeping the users of each instruction.
    pub fn map_operands(&mut self, map: impl Fn(Value) -> Value) {
        self.use_lists.take();
        self.is_dirty = true;
        let dfg = self.dfg_mut();
        for id in dfg.insts.ids() {
            dfg.update_operands(id, |operand| *operand = map(*operand));
        }
    }

    /// Makes an instruction another one, in the same place and with the same users.
    pub fn set(&mut self, id: InstId, inst: Inst) {
        if self[id] == inst {
            return;
        }
        let is_tracked = self.contains(id) && self[id].op != inst.op;
        if is_tracked {
            self.untrack_operands(id);
        }
        self.dfg_mut().insts[id] = inst;
        self.is_dirty = true;
        if is_tracked {
            self.track_operands(id);
        }
    }

    pub fn set_op(&mut self, id: InstId, op: Op) {
        self.set(id, Inst { op, ..self[id] });
    }

    /// Positions count as [`for_each_operand`](DataFlowGraph::for_each_operand) does.
    pub fn set_operand(&mut self, id: InstId, position: usize, value: Value) {
        let value = self.resolve(value);
        let old = self.dfg_mut().swap_operand(id, position, value);
        self.is_dirty |= old != value;
        if self.contains(id)
            && let Some(use_lists) = self.use_lists.get_mut()
        {
            use_lists.retarget(id, position, old, value);
        }
    }

    fn link(&mut self, id: InstId, place: Place) {
        let layout = self.layout();
        let (block, previous) = match place {
            Place::Before(anchor) => (layout.block_of(anchor), layout.previous(anchor)),
            Place::After(anchor) if self[anchor].op.is_block_input() => {
                let block = layout.block_of(anchor);
                (block, layout.last_input(block))
            }
            Place::After(anchor) => (layout.block_of(anchor), Some(anchor)),
            Place::Start(block) => (block, layout.last_input(block)),
            Place::End(block) => match self.terminator(block) {
                Some(terminator) => (block, layout.previous(terminator)),
                None => (block, layout.last(block)),
            },
        };
        let is_input = self[id].op.is_block_input();
        self.layout_mut().link(id, block, previous, is_input);
    }

    /// Moves an instruction with all its annotations.
    fn relink(&mut self, id: InstId, place: Place) {
        self.layout_mut().unlink(id);
        self.link(id, place);
    }

    #[inline]
    fn track_operands(&mut self, id: InstId) {
        if let Some(use_lists) = self.use_lists.get_mut() {
            let dfg = self.dfg.to_mut();
            dfg.update_operands(id, |operand| *operand = use_lists.resolve(*operand));
            use_lists.track(dfg, id);
        }
    }

    fn untrack_operands(&mut self, id: InstId) {
        if let Some(use_lists) = self.use_lists.get_mut() {
            use_lists.untrack(&self.dfg, id);
        }
    }

    /// Room for what a pass usually adds. Growing would copy everything a second time.
    fn capacity(&self) -> usize {
        self.original.inst_count() * 3 / 2 + 16
    }

    #[inline]
    fn dfg_mut(&mut self) -> &mut DataFlowGraph {
        if let Cow::Borrowed(dfg) = self.dfg {
            let insts = dfg.insts.clone_with_capacity(self.capacity());
            self.dfg = Cow::Owned(dfg.with_insts(insts, dfg.lists.clone()));
        }
        self.dfg.to_mut()
    }

    #[inline]
    fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| Layout::new(&self.original, self.capacity()))
    }

    #[inline]
    fn layout_mut(&mut self) -> &mut Layout {
        self.is_dirty = true;
        self.layout();
        self.layout.get_mut().expect("it was just made")
    }

    #[inline]
    fn use_lists(&self) -> &UseLists {
        self.use_lists.get_or_init(|| {
            let layout = self.layout.get();
            let placed = self.insts.ids().filter(|&id| layout.is_none_or(|it| it.contains(id)));
            UseLists::new(&self.dfg, placed)
        })
    }

    fn use_lists_mut(&mut self) -> &mut UseLists {
        self.use_lists();
        self.use_lists.get_mut().expect("they were just made")
    }
}

impl Deref for Editor<'_> {
    type Target = DataFlowGraph;

    #[inline]
    fn deref(&self) -> &DataFlowGraph {
        &self.dfg
    }
}
