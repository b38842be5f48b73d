//! The edges between a function's blocks, apart from its instructions, so that analyses of the
//! graph outlive the passes that leave it alone.

use crate::{BlockId, Id, IdRange};

/// Block 0 is the entry and has no predecessor. Every block is reachable, and an edge leads to a
/// later block unless it closes a cycle.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cfg {
    successors: Adjacency,
    predecessors: Adjacency,
}

/// For each block a run of `targets`, which ends at its entry in `ends`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Adjacency {
    ends: Vec<u32>,
    targets: Vec<BlockId>,
}

impl Adjacency {
    #[inline]
    fn of(&self, block: BlockId) -> &[BlockId] {
        let start = block.index().checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.targets[start as usize..self.ends[block.index()] as usize]
    }
}

impl Cfg {
    pub const ENTRY: BlockId = BlockId(0);

    /// Builds the graph from each block's successors.
    pub(crate) fn new(blocks: impl Iterator<Item = impl Iterator<Item = BlockId>>) -> Cfg {
        let mut successors = Adjacency::default();
        let mut edges = Vec::new();
        for (from, targets) in blocks.enumerate() {
            for to in targets {
                successors.targets.push(to);
                edges.push((to, BlockId::new(from)));
            }
            successors.ends.push(successors.targets.len() as u32);
        }
        edges.sort_unstable();
        edges.dedup();
        let mut end = 0;
        let ends = (0..successors.ends.len()).map(|block| {
            end += edges[end..].iter().take_while(|(to, _)| to.index() == block).count();
            end as u32
        });
        let ends = ends.collect();
        let targets = edges.into_iter().map(|(_, from)| from).collect();
        Cfg { successors, predecessors: Adjacency { ends, targets } }
    }

    pub fn block_count(&self) -> usize {
        self.successors.ends.len()
    }

    pub fn blocks(&self) -> IdRange<BlockId> {
        IdRange::new(0..self.block_count())
    }

    /// In the order that the block's terminator gives them meaning; a block may be there twice.
    #[inline]
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.successors.of(block)
    }

    /// In ascending order, each once.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.of(block)
    }

    /// Which operand of a phi in `to` belongs to the edge from `from`.
    pub fn phi_index(&self, from: BlockId, to: BlockId) -> usize {
        self.predecessors(to).binary_search(&from).expect("the edge exists")
    }

    pub fn has_cycle(&self) -> bool {
        self.blocks().any(|block| self.predecessors(block).last() >= Some(&block))
    }
}
