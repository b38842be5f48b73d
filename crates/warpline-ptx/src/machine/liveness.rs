//! Live intervals of the registers that take part in copies.
//!
//! Program points are numbered along the layout. Each instruction has two, one where it reads and
//! one where it writes. So do the start of a block, where its phis are written, and its end, where
//! it branches.

use smallvec::SmallVec;

use super::{InstKind, Label, MachineFunction, OperandKind, Reg, Storage, indices};

/// Sorted, and each from its first program point to its last.
pub(super) type Intervals = SmallVec<[(u32, u32); 2]>;

/// The program points of each block.
#[derive(Default)]
pub(super) struct Numbering {
    /// By label, the block's position in the layout.
    positions: Vec<u32>,
    /// By position, the block's first and last program point.
    spans: Vec<(u32, u32)>,
}

#[derive(Clone, Copy)]
pub(super) struct ProgramPoint {
    pub(super) index: u32,
    /// The position in the layout of the block that it is in.
    block: u32,
}

impl Numbering {
    pub(super) fn new(machine: &MachineFunction) -> Numbering {
        let mut positions = vec![0; machine.blocks.len()];
        let mut spans = Vec::with_capacity(machine.layout.len());
        let mut first = 0;
        for &label in &machine.layout {
            let last = first + 2 * (machine.block(label).insts.len() as u32 + 1);
            positions[label.0 as usize] = spans.len() as u32;
            spans.push((first, last));
            first = last + 2;
        }
        Numbering { positions, spans }
    }

    pub(super) fn start(&self, label: Label) -> ProgramPoint {
        let block = self.positions[label.0 as usize];
        ProgramPoint { index: self.spans[block as usize].0, block }
    }

    pub(super) fn end(&self, label: Label) -> ProgramPoint {
        let block = self.positions[label.0 as usize];
        ProgramPoint { index: self.spans[block as usize].1, block }
    }

    pub(super) fn is_back_edge(&self, from: Label, to: Label) -> bool {
        self.positions[to.0 as usize] <= self.positions[from.0 as usize]
    }
}

/// A register's definition, and its last use in each block.
#[derive(Clone, Default)]
pub(super) struct DefUse {
    def: Option<ProgramPoint>,
    uses: SmallVec<[ProgramPoint; 2]>,
}

impl DefUse {
    fn add_use(&mut self, point: ProgramPoint) {
        match self.uses.last_mut() {
            Some(last) if last.block == point.block => *last = point,
            _ => self.uses.push(point),
        }
    }
}

/// The definitions and uses of the `count` registers that have a number.
pub(super) fn def_uses(
    machine: &MachineFunction,
    numbering: &Numbering,
    count: usize,
    number_of: impl Fn(Reg) -> Option<usize>,
) -> Vec<DefUse> {
    let mut def_uses = vec![DefUse::default(); count];
    for &label in &machine.layout {
        let block = machine.block(label);
        let mut point = numbering.start(label);
        for inst in &machine.insts[indices(&block.insts)] {
            point.index += 2;
            // The results of an opaque instruction interfere with its operands.
            let def_point = match inst.kind {
                InstKind::Dead => continue,
                InstKind::Opaque { .. } => point,
                InstKind::Pure | InstKind::Effect => {
                    ProgramPoint { index: point.index + 1, ..point }
                }
            };
            for operand in machine.operands_of(inst) {
                match operand.kind {
                    OperandKind::Def(reg) if let Some(number) = number_of(reg) => {
                        def_uses[number].def = Some(def_point)
                    }
                    OperandKind::Use(reg) | OperandKind::Update(reg)
                        if let Some(number) = number_of(reg) =>
                    {
                        def_uses[number].add_use(point)
                    }
                    _ => {}
                }
            }
        }

        let end = numbering.end(label);
        if let Some(number) = block.test.and_then(&number_of) {
            def_uses[number].add_use(end);
        }
        for edge in &block.edges {
            for copy in &machine.copies[indices(&edge.copies)] {
                if let Some(number) = number_of(copy.to) {
                    def_uses[number].def = Some(numbering.start(edge.to));
                }
                if let Storage::Reg(from) = copy.from
                    && let Some(number) = number_of(from)
                {
                    def_uses[number].add_use(end);
                }
            }
        }
    }
    def_uses
}

/// Computes live intervals, one register at a time. Blocks go by their position in the layout.
pub(super) struct Liveness<'a> {
    numbering: &'a Numbering,
    /// For each block, the ends of its predecessors.
    predecessors: Vec<SmallVec<[ProgramPoint; 2]>>,
    /// The blocks in which the current register is live, as a bit set.
    live_blocks: Vec<u64>,
    /// For each of those, the last point at which it is.
    last_live: Vec<u32>,
    worklist: Vec<ProgramPoint>,
}

impl<'a> Liveness<'a> {
    pub(super) fn new(machine: &MachineFunction, numbering: &'a Numbering) -> Liveness<'a> {
        let count = machine.layout.len();
        let mut predecessors: Vec<_> = std::iter::repeat_with(SmallVec::new).take(count).collect();
        for &label in &machine.layout {
            for edge in &machine.block(label).edges {
                predecessors[numbering.start(edge.to).block as usize].push(numbering.end(label));
            }
        }
        Liveness {
            numbering,
            predecessors,
            live_blocks: vec![0; count.div_ceil(64)],
            last_live: vec![0; count],
            worklist: Vec::new(),
        }
    }

    /// Spends one of `steps` on each block that it visits. `None` if none were left.
    pub(super) fn intervals(&mut self, def_use: &DefUse, steps: &mut usize) -> Option<Intervals> {
        let def = def_use.def.filter(|_| *steps > 0)?;
        let (lowest, highest) = self.mark_live_blocks(def, &def_use.uses, steps);
        Some(self.drain_live_blocks(def, lowest, highest))
    }

    /// Walks back from each use to the definition. Gives the lowest and the highest block marked.
    fn mark_live_blocks(
        &mut self,
        def: ProgramPoint,
        uses: &[ProgramPoint],
        steps: &mut usize,
    ) -> (usize, usize) {
        let def_block = def.block as usize;
        self.live_blocks[def_block / 64] |= 1 << (def_block % 64);
        self.last_live[def_block] = def.index;

        let mut lowest = def_block;
        let mut highest = def_block;
        let mut visits = 0;
        self.worklist.extend_from_slice(uses);
        while let Some(point) = self.worklist.pop() {
            visits += 1;
            let block = point.block as usize;
            let bit = 1 << (block % 64);
            if self.live_blocks[block / 64] & bit != 0 {
                self.last_live[block] = self.last_live[block].max(point.index);
                continue;
            }
            self.live_blocks[block / 64] |= bit;
            self.last_live[block] = point.index;
            lowest = lowest.min(block);
            highest = highest.max(block);
            for &end in &self.predecessors[block] {
                self.worklist.push(end);
            }
        }
        *steps = steps.saturating_sub(visits + (highest - lowest) / 64);
        (lowest, highest)
    }

    /// Turns the marked blocks into intervals, and clears the marks.
    fn drain_live_blocks(&mut self, def: ProgramPoint, lowest: usize, highest: usize) -> Intervals {
        let mut intervals = Intervals::new();
        for word in lowest / 64..highest / 64 + 1 {
            let mut bits = std::mem::take(&mut self.live_blocks[word]);
            while bits != 0 {
                let block = word * 64 + bits.trailing_zeros() as usize;
                bits &= bits - 1;
                let is_live_in = block != def.block as usize;
                let first = if is_live_in { self.numbering.spans[block].0 } else { def.index };
                let last = self.last_live[block];
                match intervals.last_mut() {
                    // It is live from the end of one block into the next.
                    Some((_, end)) if is_live_in && *end + 2 == first => *end = last,
                    _ => intervals.push((first, last)),
                }
            }
        }
        intervals
    }
}
