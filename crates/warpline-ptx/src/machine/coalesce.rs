//! Gives a phi and its inputs one register where they are never live at once, so that no `mov`
//! is needed. Likewise a tied operand of assembly and the value that it starts from.

use super::liveness::{Intervals, Liveness, Timeline, lives};
use super::{Held, Label, Machine, Reg, indices};

/// How many steps may be taken for each line of the function. Registers that are left over keep
/// their `mov`s, which bounds the work where many values live through many blocks.
const STEPS_PER_LINE: usize = 16;
/// Making room among a group's intervals takes a step for this many that are shifted.
const SHIFTS_PER_STEP: usize = 256;

const NONE: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Sharing {
    /// For each register that takes part in a copy, its place in `groups`.
    group_of: Vec<u32>,
    groups: Vec<Group>,
    timeline: Timeline,
}

struct Group {
    leader: Reg,
    /// Itself, until it joins another.
    parent: usize,
    live: Option<Intervals>,
}

impl Sharing {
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
        let end = self.timeline.end(block).tick;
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
                let place = many.partition_point(|&other| other < interval);
                *steps = steps.saturating_sub((many.len() - place) / SHIFTS_PER_STEP);
                many.insert(place, interval);
            }
            small.parent = roots[1];
        }
    }
}

fn overlaps(intervals: &Intervals, first: u32, last: u32) -> bool {
    let begun = &intervals[..intervals.partition_point(|&(start, _)| start <= last)];
    begun.last().is_some_and(|&(_, end)| end >= first)
}

pub(super) fn run(machine: &Machine) -> Sharing {
    let mut sharing = Sharing::default();
    if machine.copies.is_empty() && machine.ties.is_empty() {
        return sharing;
    }
    sharing.group_of = vec![NONE; machine.registers as usize];
    sharing.groups.reserve(machine.copies.len() + machine.ties.len());
    for copy in &machine.copies {
        sharing.add(copy.to);
        if let Held::Reg(from) = copy.from {
            sharing.add(from);
        }
    }
    for tie in &machine.ties {
        sharing.add(tie.to);
        sharing.add(tie.from);
    }
    sharing.timeline = Timeline::new(machine);
    let allowance = STEPS_PER_LINE * (machine.line_count() + machine.blocks.len());
    let lives = lives(machine, &sharing.timeline, sharing.groups.len(), |reg| sharing.group(reg));
    let (mut liveness, mut steps) = (Liveness::new(machine, &sharing.timeline), allowance);
    for (group, life) in sharing.groups.iter_mut().zip(&lives) {
        group.live = liveness.of(life, &mut steps);
    }
    let mut steps = allowance;
    // Ties choose first: assembly may still be writing its register when the next line starts, as
    // `wgmma` is, and a copy would have to wait for it.
    for tie in &machine.ties {
        sharing.try_join(tie.to, tie.from, &mut steps);
    }
    // Back edges come next, since they run most often.
    for backwards in [true, false] {
        for &label in &machine.layout {
            for edge in &machine.block(label).edges {
                let [from, to] = [label, edge.to].map(|label| sharing.timeline.start(label).tick);
                if (to <= from) != backwards {
                    continue;
                }
                for copy in &machine.copies[indices(&edge.copies)] {
                    if let Held::Reg(from) = copy.from {
                        sharing.try_join(copy.to, from, &mut steps);
                    }
                }
            }
        }
    }
    sharing
}
