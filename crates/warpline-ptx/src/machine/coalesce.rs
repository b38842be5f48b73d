//! Gives a phi and its inputs one register where they are never live at once, so that no `mov`
//! is needed. Likewise a tied operand of assembly and the value that it starts from.

use super::liveness::{Intervals, Liveness, Numbering, def_uses};
use super::{Edge, Label, MachineFunction, Reg, Storage, indices};

/// How many steps may be taken for each instruction of the function. Registers that are left over
/// keep their `mov`s, which bounds the work where many values live through many blocks.
const STEPS_PER_INST: usize = 16;
/// Inserting into a group's intervals takes a step for this many that are shifted.
const SHIFTS_PER_STEP: usize = 256;

const NONE: u32 = u32::MAX;

pub(super) fn run(machine: &MachineFunction) -> Coalescing {
    let mut coalescing = Coalescing::default();
    if machine.copies.is_empty() && machine.ties.is_empty() {
        return coalescing;
    }
    coalescing.add_candidates(machine);
    let budget = STEPS_PER_INST * (machine.inst_count() + machine.blocks.len());
    coalescing.compute_liveness(machine, budget);
    coalescing.join_copies(machine, budget);
    coalescing
}

#[derive(Default)]
pub(super) struct Coalescing {
    /// For each register that takes part in a copy, its index in `groups`.
    group_of: Vec<u32>,
    groups: Vec<Group>,
    numbering: Numbering,
}

/// A node of a union-find forest. The registers of one tree never interfere, and share a name.
struct Group {
    leader: Reg,
    /// Itself, until it joins another.
    parent: usize,
    /// `None` if the budget ran out before it was computed.
    live: Option<Intervals>,
}

impl Coalescing {
    /// Gives each register that takes part in a copy a group of its own.
    fn add_candidates(&mut self, machine: &MachineFunction) {
        self.group_of = vec![NONE; machine.registers as usize];
        self.groups.reserve(machine.copies.len() + machine.ties.len());
        for copy in &machine.copies {
            self.add(copy.to);
            if let Storage::Reg(from) = copy.from {
                self.add(from);
            }
        }
        for tie in &machine.ties {
            self.add(tie.to);
            self.add(tie.from);
        }
    }

    fn compute_liveness(&mut self, machine: &MachineFunction, mut steps: usize) {
        self.numbering = Numbering::new(machine);
        let def_uses = def_uses(machine, &self.numbering, self.groups.len(), |reg| self.group(reg));
        let mut liveness = Liveness::new(machine, &self.numbering);
        for (group, def_use) in self.groups.iter_mut().zip(&def_uses) {
            group.live = liveness.intervals(def_use, &mut steps);
        }
    }

    fn join_copies(&mut self, machine: &MachineFunction, mut steps: usize) {
        // Ties come first: assembly may still be writing its register when the next instruction
        // starts, as `wgmma` is, and a copy would have to wait for it.
        for tie in &machine.ties {
            self.try_join(tie.to, tie.from, &mut steps);
        }
        // Back edges come next, since they run most often.
        for back_edges in [true, false] {
            for &label in &machine.layout {
                for edge in &machine.block(label).edges {
                    if self.numbering.is_back_edge(label, edge.to) == back_edges {
                        self.join_along(machine, edge, &mut steps);
                    }
                }
            }
        }
    }

    fn join_along(&mut self, machine: &MachineFunction, edge: &Edge, steps: &mut usize) {
        for copy in &machine.copies[indices(&edge.copies)] {
            if let Storage::Reg(from) = copy.from {
                self.try_join(copy.to, from, steps);
            }
        }
    }

    fn group(&self, reg: Reg) -> Option<usize> {
        self.group_of.get(reg.index()).filter(|&&group| group != NONE).map(|&group| group as usize)
    }

    fn add(&mut self, reg: Reg) {
        if self.group(reg).is_none() {
            let parent = self.groups.len();
            self.groups.push(Group { leader: reg, parent, live: None });
            self.group_of[reg.index()] = parent as u32;
        }
    }

    fn root_of(&self, reg: Reg) -> usize {
        self.root(self.group(reg).expect("it takes part in a copy"))
    }

    fn root(&self, mut group: usize) -> usize {
        while self.groups[group].parent != group {
            group = self.groups[group].parent;
        }
        group
    }

    /// The register that stands for `reg`.
    #[inline]
    pub(super) fn leader(&self, reg: Reg) -> Reg {
        self.group(reg).map_or(reg, |group| self.groups[self.root(group)].leader)
    }

    /// Whether the phi register `reg` may be overwritten just before `block` branches.
    pub(super) fn is_free_at_end(&self, reg: Reg, block: Label) -> bool {
        let end = self.numbering.end(block).index;
        let live = &self.groups[self.root_of(reg)].live;
        live.as_ref().is_some_and(|live| !overlaps(live, end, end))
    }

    fn try_join(&mut self, first: Reg, second: Reg, steps: &mut usize) {
        let mut roots = [first, second].map(|reg| self.root_of(reg));
        roots.sort_by_key(|&root| self.groups[root].live.as_ref().map(Intervals::len));
        let Ok([small, large]) = self.groups.get_disjoint_mut(roots) else { return };
        let (Some(few), Some(many)) = (&mut small.live, &mut large.live) else { return };
        if *steps > 0 && few.iter().all(|&(first, last)| !overlaps(many, first, last)) {
            for interval in std::mem::take(few) {
                let at = many.partition_point(|&other| other < interval);
                *steps = steps.saturating_sub((many.len() - at) / SHIFTS_PER_STEP);
                many.insert(at, interval);
            }
            small.parent = roots[1];
        }
    }
}

fn overlaps(intervals: &Intervals, first: u32, last: u32) -> bool {
    let begun = &intervals[..intervals.partition_point(|&(start, _)| start <= last)];
    begun.last().is_some_and(|&(_, end)| end >= first)
}
