//! Copies a loop one iteration at a time, and folds constants on the way.
//!
//! The edges of the copy are held back until their target is copied in its turn. So a block that no
//! edge reaches is never copied, one that a single jump reaches continues its predecessor, and the
//! back edges of one iteration are the way into the next. The original stays as it is.
//!
//! The loop must be reducible. It and each inner loop that is unrolled must be
//! [closed](super::close_loops).

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::{
    BlockId, Editor, FactsId, Function, Inst, InstId, LoopHints, Op, Origin, Place, Table, Type,
    Value,
};

use super::{preheader, set_hints};
use crate::analysis::{LoopId, Loops, Ranges, TripCount};
use crate::utils::successor_on;

pub(crate) struct LoopCopier<'a> {
    pub(crate) editor: Editor<'a>,
    loops: &'a Loops,
    /// The inner loops to unroll fully wherever they are copied.
    unrollings: FxHashMap<LoopId, Unrolling>,
    /// The latest copy of each instruction.
    values: Table<InstId, Value>,
    pending: FxHashMap<BlockId, Pending>,
    /// Alias scopes hold within one iteration, so each copy adds another multiple of their count.
    scope_count: u32,
    scope_offset: u32,
}

/// What is known of when a loop ends.
#[derive(Clone, Copy)]
pub(crate) struct Unrolling {
    /// A block of the loop itself that each iteration passes, and that branches out of it.
    pub(crate) exiting: BlockId,
    /// It leaves when it runs for this time, if not before.
    pub(crate) count: u32,
    /// In so many of the first iterations it may leave early.
    pub(crate) undecided: u32,
}

impl Unrolling {
    /// `None` unless the count is constant, or bounded by ranges.
    pub(crate) fn of(function: &Function, ranges: &Ranges, trips: &TripCount) -> Option<Unrolling> {
        let (count, undecided) = match (trips.constant(function), trips.if_entered(function)) {
            (Some(count), _) => (count, 0),
            (_, Some(count)) => (count, 1),
            _ => trips.upper_bound(function, ranges).map(|count| (count, count))?,
        };
        let [count, undecided] = [count, undecided].map(u32::try_from);
        Some(Unrolling {
            exiting: trips.test.block,
            count: count.ok()?,
            undecided: undecided.ok()?,
        })
    }
}

/// The start of a copy that is a loop itself.
pub(crate) struct CopiedHeader {
    block: BlockId,
    phis: SmallVec<[InstId; 8]>,
}

/// The edges to the next copy of a block.
#[derive(Default)]
struct Pending {
    /// Made early if a branch has to name it.
    copy: Option<BlockId>,
    /// Their sources have their terminators.
    branches: Vec<Edge>,
    /// Their sources have none yet.
    jumps: SmallVec<[Edge; 1]>,
}

struct Edge {
    from: BlockId,
    origin: Origin,
    /// For the target's phis.
    values: Values,
}

type Values = SmallVec<[Value; 4]>;

impl<'a> LoopCopier<'a> {
    pub(crate) fn new(
        editor: Editor<'a>,
        loops: &'a Loops,
        unrollings: FxHashMap<LoopId, Unrolling>,
    ) -> LoopCopier<'a> {
        let values = editor.inst_table(()).ids().map(Value::from).collect();
        let scope_count = editor.alias_scope_count();
        let pending = FxHashMap::default();
        LoopCopier { editor, loops, unrollings, values, pending, scope_count, scope_offset: 0 }
    }

    /// The latest copy of a value of the loop; any other stands for itself.
    pub(crate) fn value(&self, value: Value) -> Value {
        latest(&self.values, value)
    }

    /// Has the copies use `value` in place of an instruction from outside the loop.
    pub(crate) fn substitute(&mut self, id: InstId, value: Value) {
        self.values[id] = value;
    }

    /// Gives the loop's preheader, and a block that leads to its copy. The caller is to end the
    /// first with a way to the second.
    pub(crate) fn begin(&mut self, id: LoopId) -> [BlockId; 2] {
        let preheader = preheader(&mut self.editor, self.loops, id);
        let entry = self.editor.add_block(preheader);
        let edge = self.edge(entry, preheader, self.loops[id].header);
        self.pending.entry(self.loops[id].header).or_default().jumps.push(edge);
        [preheader, entry]
    }

    /// As [`begin`](Self::begin), for a copy that replaces the loop.
    pub(crate) fn begin_replacement(&mut self, id: LoopId) {
        let [preheader, entry] = self.begin(id);
        self.editor.redirect(preheader, self.loops[id].header, entry);
    }

    /// Leads the edges that are left to the original blocks: the exits, and maybe the header.
    pub(crate) fn end(&mut self, id: LoopId) {
        let mut targets: Vec<_> = self.pending.keys().copied().collect();
        targets.sort_unstable();
        for block in targets {
            let edge = self.join(block, false).expect("an edge is pending");
            let phis = self.editor.phis(block);
            self.connect(&edge, block, &phis);
            // An exit may be the header of a loop around this one.
            if let Some(outer) = self.loops.headed_by(block).filter(|&outer| outer != id)
                && self.loops.contains(outer, self.loops[id].header)
            {
                let hints = self.editor.loop_hints(self.loops[outer].latches[0]);
                set_hints(&mut self.editor, edge.from, hints);
            }
        }
    }

    pub(crate) fn unroll_fully(&mut self, id: LoopId, unrolling: Unrolling) {
        let Unrolling { exiting, count, undecided } = unrolling;
        for iteration in 0..count {
            if !self.pending.contains_key(&self.loops[id].header) {
                return;
            }
            let is_last = iteration + 1 == count;
            let is_decided = is_last || iteration >= undecided;
            let taken = is_decided.then(|| (exiting, self.successor(id, exiting, !is_last)));
            self.copy_iteration(id, taken);
        }
    }

    /// Copies the loop as a loop.
    pub(crate) fn copy_loop(&mut self, id: LoopId) {
        let Some(header) = self.open_loop(id) else { return };
        self.copy_iteration(id, None);
        self.close_loop(id, &header, self.editor.loop_hints(self.loops[id].latches[0]));
    }

    /// Makes the next iteration the first of a new loop. `None` if nothing reaches it.
    pub(crate) fn open_loop(&mut self, id: LoopId) -> Option<CopiedHeader> {
        let header = self.loops[id].header;
        let entry = self.join(header, false)?;
        self.pending.entry(header).or_default().jumps.push(entry);
        let edge = self.join(header, true)?;
        let phis = edge.values.iter().filter_map(|value| value.as_inst()).collect();
        let block = edge.from;
        self.pending.entry(header).or_default().jumps.push(edge);
        Some(CopiedHeader { block, phis })
    }

    /// Leads the back edges of the last iteration to the first.
    pub(crate) fn close_loop(&mut self, id: LoopId, header: &CopiedHeader, hints: LoopHints) {
        if let Some(edge) = self.join(self.loops[id].header, false) {
            self.connect(&edge, header.block, &header.phis);
            set_hints(&mut self.editor, edge.from, hints);
        }
    }

    /// Goes back to the first iteration if `test` holds. Otherwise the last one, which was told to
    /// stay in the loop, makes its exit test after all.
    pub(crate) fn close_loop_if(
        &mut self,
        id: LoopId,
        header: &CopiedHeader,
        hints: LoopHints,
        test: impl FnOnce(&mut LoopCopier, BlockId) -> Value,
    ) {
        let Some(edge) = self.join(self.loops[id].header, false) else { return };
        let latch = self.loops[id].latch().expect("the caller has checked");
        let branch = Op::Branch(FactsId::NONE, test(self, edge.from));
        let rest = self.editor.add_block(latch);
        let branch = Inst::new(branch, Type::Void, edge.origin);
        self.editor.terminate(edge.from, branch, &[header.block, rest]);
        self.set_inputs(&edge, &header.phis);
        set_hints(&mut self.editor, edge.from, hints);
        self.copy_terminator(latch, rest, None);
    }

    /// `taken` is an edge that is sure to be taken if its source is reached.
    pub(crate) fn copy_iteration(&mut self, id: LoopId, taken: Option<(BlockId, BlockId)>) {
        let loops = self.loops;
        self.renew_scopes();
        let mut blocks = loops.blocks(id);
        while let Some(&block) = blocks.first() {
            let Some(inner) = loops.headed_by(block).filter(|&inner| inner != id) else {
                self.copy_block(block, taken.filter(|edge| edge.0 == block).map(|edge| edge.1));
                blocks = &blocks[1..];
                continue;
            };
            match self.unrollings.get(&inner) {
                Some(&unrolling) => self.unroll_fully(inner, unrolling),
                None => self.copy_loop(inner),
            }
            self.renew_scopes();
            blocks = &blocks[loops.blocks(inner).len()..];
        }
    }

    fn renew_scopes(&mut self) {
        self.scope_offset = self.scope_offset.saturating_add(self.scope_count);
    }

    fn successor(&self, id: LoopId, exiting: BlockId, is_inside: bool) -> BlockId {
        let mut successors = self.editor.successors(exiting).iter().copied();
        let found = successors.find(|&to| self.loops.contains(id, to) == is_inside);
        found.expect("an exiting block leads both into the loop and out of it")
    }

    fn copy_block(&mut self, block: BlockId, taken: Option<BlockId>) {
        let Some(Edge { from: copy, values, .. }) = self.join(block, false) else { return };
        let insts: SmallVec<[_; 32]> = self.editor.insts_in(block).collect();
        let (phis, rest) = insts.split_at(values.len());
        phis.iter().zip(values).for_each(|(&phi, value)| self.values[phi] = value);
        for &id in &rest[..rest.len() - 1] {
            self.values[id] = self.copy_inst(id, copy);
        }
        self.copy_terminator(block, copy, taken);
    }

    fn copy_inst(&mut self, id: InstId, block: BlockId) -> Value {
        let editor = &mut self.editor;
        let inst = editor.copied(id, self.scope_offset, |operand| latest(&self.values, operand));
        if let Some(folded) = editor.fold(inst.op, inst.ty) {
            return folded;
        }
        // What the loop does not change need not be computed again.
        let previous = self.values[id].as_inst().filter(|&previous| {
            editor[previous] == inst
                && editor.block_of(previous) == block
                && editor.effects(&inst.op).is_repeatable()
        });
        previous.unwrap_or_else(|| editor.insert(Place::End(block), inst)).into()
    }

    fn copy_terminator(&mut self, block: BlockId, copy: BlockId, taken: Option<BlockId>) {
        let id = self.editor.terminator(block).expect("the original is whole");
        if let Some(to) = taken.or_else(|| self.folded_successor(block, self.editor[id].op)) {
            let edge = self.edge(copy, block, to);
            return self.pending.entry(to).or_default().jumps.push(edge);
        }
        let mut successors = SmallVec::<[_; 2]>::from_slice(self.editor.successors(block));
        for successor in &mut successors {
            let edge = self.edge(copy, block, *successor);
            let pending = self.pending.entry(*successor).or_default();
            if pending.branches.last().is_none_or(|last| last.from != copy) {
                pending.branches.push(edge);
            }
            *successor = *pending.copy.get_or_insert_with(|| self.editor.add_block(block));
        }
        let mut inst = self.editor.copied(id, self.scope_offset, |it| latest(&self.values, it));
        // It closes no loop: a jump of its own does that.
        if let Some(facts) = inst.op.facts_mut() {
            *facts = FactsId::NONE;
        }
        self.editor.terminate(copy, inst, &successors);
    }

    fn folded_successor(&self, block: BlockId, terminator: Op) -> Option<BlockId> {
        match terminator {
            Op::Jump(_) => Some(self.editor.successors(block)[0]),
            Op::Branch(_, test) | Op::Switch(_, test, _) => {
                successor_on(&self.editor, block, self.value(test))
            }
            _ => None,
        }
    }

    /// The copy, which leaves `copy`, of the edge from `from` to `to`.
    fn edge(&self, copy: BlockId, from: BlockId, to: BlockId) -> Edge {
        let editor = &self.editor;
        let input = |phi| self.value(editor.incoming(phi, from));
        let origin = editor[editor.terminator(from).expect("an edge leaves the block")].origin;
        Edge { from: copy, origin, values: editor.phis(to).into_iter().map(input).collect() }
    }

    /// Brings the pending edges to `block` together in one that has no terminator yet. Phis are made
    /// where the edges differ, or all of them for the header of a loop.
    fn join(&mut self, block: BlockId, is_header: bool) -> Option<Edge> {
        let Pending { copy, mut branches, mut jumps } = self.pending.remove(&block)?;
        if branches.is_empty() && jumps.len() == 1 && !is_header {
            return jumps.pop();
        }
        let editor = &mut self.editor;
        let copy = copy.unwrap_or_else(|| editor.add_block(block));
        for edge in &jumps {
            editor.terminate(edge.from, Inst::new(Op::JUMP, Type::Void, edge.origin), &[copy]);
        }
        // That is the order of the copy's predecessors.
        branches.extend(jumps);
        let phis = editor.phis(block);
        let joined = |(index, phi): (usize, InstId)| {
            let inputs: Values = branches.iter().map(|edge| edge.values[index]).collect();
            if !is_header && inputs.iter().all(|&input| input == inputs[0]) {
                return inputs[0];
            }
            let op = Op::Phi(editor.add_list(&inputs));
            editor.insert(Place::Start(copy), Inst { op, ..editor[phi] }).into()
        };
        let values = phis.into_iter().enumerate().map(joined).collect();
        Some(Edge { from: copy, origin: branches[0].origin, values })
    }

    fn connect(&mut self, edge: &Edge, to: BlockId, phis: &[InstId]) {
        self.editor.terminate(edge.from, Inst::new(Op::JUMP, Type::Void, edge.origin), &[to]);
        self.set_inputs(edge, phis);
    }

    fn set_inputs(&mut self, edge: &Edge, phis: &[InstId]) {
        for (&phi, &value) in phis.iter().zip(&edge.values) {
            self.editor.set_incoming(phi, edge.from, value);
        }
    }
}

fn latest(values: &Table<InstId, Value>, value: Value) -> Value {
    value.as_inst().and_then(|id| values.get(id)).copied().unwrap_or(value)
}
