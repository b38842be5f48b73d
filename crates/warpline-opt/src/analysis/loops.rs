//! Natural loops and how they nest.
//!
//! A cycle that can be entered at two blocks is no loop here; [`Loops::is_reducible`] says whether
//! there are any.

use smallvec::SmallVec;
use warpline_ir::{BlockId, Cfg, DomTree, Function, IdRange, Table, Value};

warpline_ir::entity_ids! {
    pub struct LoopId(u32);
}

#[derive(Debug, PartialEq, Eq)]
pub struct Loops {
    /// In the order of their headers, so a loop comes before those inside it.
    loops: Table<LoopId, Loop>,
    innermost: Table<BlockId, Option<LoopId>>,
    layout: Vec<BlockId>,
    positions: Table<BlockId, u32>,
    is_reducible: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Loop {
    pub header: BlockId,
    /// The blocks that branch back to the header.
    pub latches: SmallVec<[BlockId; 1]>,
    /// The only block outside the loop that branches to the header, if there is just one. It may
    /// branch elsewhere too.
    pub entry: Option<BlockId>,
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    pub is_innermost: bool,
    /// Each cycle inside it is a loop too.
    pub is_reducible: bool,
    /// The loop's run of the layout.
    start: u32,
    len: u32,
}

impl Loop {
    pub fn latch(&self) -> Option<BlockId> {
        if let [only] = self.latches[..] { Some(only) } else { None }
    }
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &DomTree) -> Loops {
        let mut loops = Loops {
            loops: Table::default(),
            innermost: Table::filled(cfg.block_count(), None),
            layout: cfg.blocks().collect(),
            positions: Table::filled(cfg.block_count(), 0),
            is_reducible: true,
        };
        loops.find_headers(cfg, dominators);
        loops.find_bodies(cfg);
        loops.lay_out(cfg);
        if !loops.is_reducible {
            loops.mark_irreducible(cfg, dominators);
        }
        loops
    }

    fn find_headers(&mut self, cfg: &Cfg, dominators: &DomTree) {
        for header in cfg.blocks() {
            let (latches, entries): (SmallVec<[_; 1]>, SmallVec<[_; 1]>) = cfg
                .predecessors(header)
                .iter()
                .copied()
                .partition(|&from| dominators.dominates(header, from));
            self.is_reducible &= entries.iter().all(|&from| from < header);
            if !latches.is_empty() {
                let entry = if let [only] = entries[..] { Some(only) } else { None };
                let new = Loop {
                    header,
                    latches,
                    entry,
                    parent: None,
                    depth: 1,
                    is_innermost: true,
                    is_reducible: true,
                    start: 0,
                    len: 1,
                };
                self.innermost[header] = Some(self.loops.push(new));
            }
        }
    }

    /// Walks back from each loop's latches, inner loops first, and crosses an inner one in a step.
    fn find_bodies(&mut self, cfg: &Cfg) {
        let mut outermost: Table<LoopId, LoopId> = self.ids().collect();
        for id in self.ids().rev() {
            let mut worklist = self.loops[id].latches.to_vec();
            while let Some(block) = worklist.pop() {
                let Some(mut inner) = self.innermost[block] else {
                    self.innermost[block] = Some(id);
                    self.loops[id].len += 1;
                    worklist.extend(cfg.predecessors(block));
                    continue;
                };
                while outermost[inner] != inner {
                    outermost[inner] = outermost[outermost[inner]];
                    inner = outermost[inner];
                }
                if inner != id {
                    outermost[inner] = id;
                    self.loops[inner].parent = Some(id);
                    self.loops[id].len += self.loops[inner].len;
                    self.loops[id].is_innermost = false;
                    worklist.extend(cfg.predecessors(self.loops[inner].header));
                }
            }
        }
    }

    fn lay_out(&mut self, cfg: &Cfg) {
        let mut next_outside = 0;
        let mut next_inside = Table::filled(self.loops.len(), 0);
        for block in cfg.blocks() {
            let headed = self.headed_by(block);
            let (around, len) =
                headed.map_or((self.innermost[block], 1), |id| (self[id].parent, self[id].len));
            let next = around.map_or(&mut next_outside, |around| &mut next_inside[around]);
            let position = std::mem::replace(next, *next + len);
            self.positions[block] = position;
            self.layout[position as usize] = block;
            if let Some(id) = headed {
                next_inside[id] = position + 1;
                self.loops[id].start = position;
                self.loops[id].depth += around.map_or(0, |parent| self[parent].depth);
            }
        }
    }

    fn mark_irreducible(&mut self, cfg: &Cfg, dominators: &DomTree) {
        for block in cfg.blocks() {
            let is_second_way =
                |&from: &BlockId| from > block && !dominators.dominates(block, from);
            if let Some(id) = self.innermost[block]
                && cfg.predecessors(block).iter().any(is_second_way)
            {
                self.loops[id].is_reducible = false;
            }
        }
        for id in self.ids().rev() {
            if let Some(parent) = self[id].parent {
                self.loops[parent].is_reducible &= self[id].is_reducible;
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    pub fn len(&self) -> usize {
        self.loops.len()
    }

    /// Outer loops first.
    pub fn ids(&self) -> IdRange<LoopId> {
        self.loops.ids()
    }

    pub fn is_reducible(&self) -> bool {
        self.is_reducible
    }

    #[inline]
    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block]
    }

    /// The loops that a block is in, from the innermost outwards.
    pub fn enclosing(&self, block: BlockId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self.innermost[block], |&id| self[id].parent)
    }

    pub fn headed_by(&self, block: BlockId) -> Option<LoopId> {
        self.innermost.get(block)?.filter(|&id| self[id].header == block)
    }

    /// How many loops a block is in.
    pub fn depth(&self, block: BlockId) -> u32 {
        self.innermost[block].map_or(0, |id| self[id].depth)
    }

    /// A block that an editor has added is in no loop.
    #[inline]
    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        self.positions.get(block).is_some_and(|at| at.wrapping_sub(self[id].start) < self[id].len)
    }

    /// Whether `value` is that of an instruction in the loop.
    #[inline]
    pub fn computes(&self, id: LoopId, function: &Function, value: Value) -> bool {
        value.as_inst().is_some_and(|inst| self.contains(id, function.block_of(inst)))
    }

    /// The header first; the blocks of inner loops are included.
    pub fn blocks(&self, id: LoopId) -> &[BlockId] {
        &self.layout[self[id].start as usize..][..self[id].len as usize]
    }

    /// The position in the [layout](Self::layout) after the loop's last block.
    pub fn end(&self, id: LoopId) -> u32 {
        self[id].start + self[id].len
    }

    /// All blocks in reverse post-order, with those of each loop together.
    pub fn layout(&self) -> &[BlockId] {
        &self.layout
    }

    /// The blocks of a loop itself that each trip round it passes, from its one latch back.
    pub fn always_run(&self, id: LoopId, dominators: &DomTree) -> impl Iterator<Item = BlockId> {
        let ancestors = std::iter::successors(self[id].latch(), |&block| dominators.parent(block));
        let inside = ancestors.take_while(move |&block| self.contains(id, block));
        inside.filter(move |&block| self.innermost[block] == Some(id))
    }

    /// The edges that leave a loop.
    pub fn exits(&self, id: LoopId, cfg: &Cfg) -> impl Iterator<Item = (BlockId, BlockId)> {
        let edges = self
            .blocks(id)
            .iter()
            .flat_map(|&from| cfg.successors(from).iter().map(move |&to| (from, to)));
        edges.filter(move |&(_, to)| !self.contains(id, to))
    }
}

impl std::ops::Index<LoopId> for Loops {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id]
    }
}
