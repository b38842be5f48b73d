//! Gives a phi and its inputs one register where they are never live at once, so that no `mov`
//! is needed.
//!
//! Time is counted along the layout. Each line takes two ticks, one to read and one to write, and
//! so do the start of a block, where its phis are written, and its end, where it branches.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::{Filler, Held, Kind, Label, Machine, Reg, indices};

/// How many blocks liveness may visit for each line of the function. Registers that are left over
/// keep their `mov`s, which bounds the work where many values live through many blocks.
const VISITS_PER_LINE: usize = 16;

/// From each first tick to the last.
type Intervals = BTreeMap<u32, u32>;

#[derive(Default)]
pub(super) struct Sharing {
    /// For each register that takes part in a copy, its place in `groups`.
    group_of: Vec<Option<u32>>,
    groups: Vec<Group>,
    /// The first and last tick of each block.
    spans: Vec<(u32, u32)>,
}

struct Group {
    leader: Reg,
    /// Itself, until it joins another.
    parent: usize,
    live: Option<Intervals>,
}

impl Sharing {
    fn group(&self, reg: Reg) -> Option<usize> {
        Some((*self.group_of.get(reg.index())?)? as usize)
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
    pub(super) fn leader(&self, reg: Reg) -> Reg {
        self.group(reg).map_or(reg, |group| self.groups[self.root(group)].leader)
    }

    /// Whether the phi register `reg` may be overwritten just before `block` branches.
    pub(super) fn is_free_at_end(&self, reg: Reg, block: Label) -> bool {
        let end = self.spans[block.0 as usize].1;
        let live = &self.groups[self.root_of(reg)].live;
        live.as_ref().is_some_and(|live| !overlaps(live, end, end))
    }

    fn try_join(&mut self, first: Reg, second: Reg) {
        let mut roots = [first, second].map(|reg| self.root_of(reg));
        roots.sort_by_key(|&root| self.groups[root].live.as_ref().map(Intervals::len));
        let Ok([small, large]) = self.groups.get_disjoint_mut(roots) else { return };
        let (Some(few), Some(many)) = (&mut small.live, &mut large.live) else { return };
        if few.iter().all(|(&first, &last)| !overlaps(many, first, last)) {
            many.extend(std::mem::take(few));
            small.parent = roots[1];
        }
    }
}

fn overlaps(intervals: &Intervals, first: u32, last: u32) -> bool {
    intervals.range(..=last).next_back().is_some_and(|(_, &end)| end >= first)
}

/// A tick, and the block that it falls in.
type Moment = (u32, Label);

#[derive(Default)]
struct Life {
    birth: Option<Moment>,
    reads: SmallVec<[Moment; 4]>,
}

pub(super) fn run(machine: &Machine) -> Sharing {
    let mut sharing = Sharing::default();
    if machine.copies.is_empty() {
        return sharing;
    }
    sharing.group_of = vec![None; machine.registers as usize];
    for copy in &machine.copies {
        let from = if let Held::Reg(from) = copy.from { from } else { copy.to };
        for leader in [copy.to, from] {
            sharing.group_of[leader.index()].get_or_insert_with(|| {
                let parent = sharing.groups.len();
                sharing.groups.push(Group { leader, parent, live: None });
                parent as u32
            });
        }
    }
    sharing.spans = spans(machine);
    let mut liveness = Liveness::new(machine, &sharing.spans);
    let live: Vec<_> = lives(machine, &sharing).iter().map(|life| liveness.of(life)).collect();
    for (group, live) in sharing.groups.iter_mut().zip(live) {
        group.live = live;
    }
    // Back edges run most often, so they choose first.
    for backwards in [true, false] {
        for &label in &machine.layout {
            for edge in &machine.block(label).edges {
                let [from, to] = [label, edge.to].map(|label| sharing.spans[label.0 as usize].0);
                if (to <= from) != backwards {
                    continue;
                }
                for copy in &machine.copies[indices(&edge.copies)] {
                    if let Held::Reg(from) = copy.from {
                        sharing.try_join(copy.to, from);
                    }
                }
            }
        }
    }
    sharing
}

fn spans(machine: &Machine) -> Vec<(u32, u32)> {
    let mut spans = vec![(0, 0); machine.blocks.len()];
    let mut first = 0;
    for &label in &machine.layout {
        let last = first + 2 * (machine.block(label).lines.len() as u32 + 1);
        spans[label.0 as usize] = (first, last);
        first = last + 2;
    }
    spans
}

/// Where each group's register is written and read.
fn lives(machine: &Machine, sharing: &Sharing) -> Vec<Life> {
    let mut lives: Vec<_> = sharing.groups.iter().map(|_| Life::default()).collect();
    let mut note = |filler, moment| match filler {
        Filler::Def(reg) | Filler::Use(reg) => {
            let Some(group) = sharing.group(reg) else { return };
            match filler {
                Filler::Def(_) => lives[group].birth = Some(moment),
                _ => lives[group].reads.push(moment),
            }
        }
        Filler::Global(_) | Filler::OwnName => {}
    };
    for &label in &machine.layout {
        let (block, (first, last)) = (machine.block(label), sharing.spans[label.0 as usize]);
        let ticks = (first + 2..).step_by(2);
        for (line, tick) in machine.lines[indices(&block.lines)].iter().zip(ticks) {
            for hole in machine.holes_of(line) {
                match (line.kind, hole.filler) {
                    (Kind::Dead, _) => {}
                    (Kind::Pure | Kind::Effect, def @ Filler::Def(_)) => {
                        note(def, (tick + 1, label))
                    }
                    (_, filler) => note(filler, (tick, label)),
                }
            }
        }
        block.test.into_iter().for_each(|test| note(Filler::Use(test), (last, label)));
        for edge in &block.edges {
            for copy in &machine.copies[indices(&edge.copies)] {
                note(Filler::Def(copy.to), (sharing.spans[edge.to.0 as usize].0, edge.to));
                if let Held::Reg(from) = copy.from {
                    note(Filler::Use(from), (last, label));
                }
            }
        }
    }
    lives
}

struct Liveness<'a> {
    spans: &'a [(u32, u32)],
    predecessors: Vec<SmallVec<[Label; 2]>>,
    /// For the register at hand, its last live tick in each block that it reaches.
    last_live: Vec<Option<u32>>,
    visits_left: usize,
}

impl<'a> Liveness<'a> {
    fn new(machine: &Machine, spans: &'a [(u32, u32)]) -> Liveness<'a> {
        let mut predecessors = vec![SmallVec::new(); spans.len()];
        for &label in &machine.layout {
            for edge in &machine.block(label).edges {
                predecessors[edge.to.0 as usize].push(label);
            }
        }
        let size = machine.lines.len() + machine.copies.len() + spans.len();
        let visits_left = VISITS_PER_LINE * size;
        Liveness { spans, predecessors, last_live: vec![None; spans.len()], visits_left }
    }

    /// Walks back from each read to the write.
    fn of(&mut self, life: &Life) -> Option<Intervals> {
        let (birth, home) = life.birth.filter(|_| self.visits_left > 0)?;
        let mut pending = life.reads.clone();
        let mut reached = SmallVec::<[Label; 8]>::new();
        pending.push((birth, home));
        while let Some((tick, label)) = pending.pop() {
            self.visits_left = self.visits_left.saturating_sub(1);
            let last = &mut self.last_live[label.0 as usize];
            if last.is_none() {
                reached.push(label);
                if label != home {
                    let before = &self.predecessors[label.0 as usize];
                    pending
                        .extend(before.iter().map(|&from| (self.spans[from.0 as usize].1, from)));
                }
            }
            *last = Some(tick).max(*last);
        }
        reached.sort_unstable_by_key(|label| self.spans[label.0 as usize].0);
        let mut intervals = SmallVec::<[(u32, u32); 4]>::new();
        for label in reached {
            let first = if label == home { birth } else { self.spans[label.0 as usize].0 };
            let last = self.last_live[label.0 as usize].take()?;
            match intervals.last_mut() {
                // It lives on from the end of one block into the next.
                Some((_, end)) if *end + 2 == first && label != home => *end = last,
                _ => intervals.push((first, last)),
            }
        }
        Some(intervals.into_iter().collect())
    }
}
