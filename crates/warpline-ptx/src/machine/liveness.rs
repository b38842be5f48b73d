//! When the registers that take part in copies are live.
//!
//! Time is counted along the layout. Each line takes two ticks, one to read and one to write, and
//! so do the start of a block, where its phis are written, and its end, where it branches.

use smallvec::SmallVec;

use super::{Filler, Held, Kind, Label, Machine, Reg, indices};

/// In order, each from its first tick to its last.
pub(super) type Intervals = SmallVec<[(u32, u32); 2]>;

/// Where each block stands in the layout, and in time.
#[derive(Default)]
pub(super) struct Timeline {
    places: Vec<u32>,
    /// The first and last tick at each place.
    spans: Vec<(u32, u32)>,
}

impl Timeline {
    pub(super) fn new(machine: &Machine) -> Timeline {
        let (mut places, mut next) = (vec![0; machine.blocks.len()], 0);
        let spans = (0..).zip(&machine.layout).map(|(place, &label)| {
            places[label.0 as usize] = place;
            let last = next + 2 * (machine.block(label).lines.len() as u32 + 1);
            (std::mem::replace(&mut next, last + 2), last)
        });
        Timeline { spans: spans.collect(), places }
    }

    pub(super) fn start(&self, block: Label) -> Moment {
        let place = self.places[block.0 as usize];
        Moment { tick: self.spans[place as usize].0, place }
    }

    pub(super) fn end(&self, block: Label) -> Moment {
        let place = self.places[block.0 as usize];
        Moment { tick: self.spans[place as usize].1, place }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub(super) tick: u32,
    /// Of the block that it falls in.
    place: u32,
}

/// Where a register is written, and where in each block it is last read.
#[derive(Clone, Default)]
pub(super) struct Life {
    birth: Option<Moment>,
    reads: SmallVec<[Moment; 2]>,
}

/// The lives of the `count` registers that have a number.
pub(super) fn lives(
    machine: &Machine,
    timeline: &Timeline,
    count: usize,
    number_of: impl Fn(Reg) -> Option<usize>,
) -> Vec<Life> {
    let mut lives = vec![Life::default(); count];
    let mut note = |number: usize, is_write, moment: Moment| match &mut lives[number] {
        life if is_write => life.birth = Some(moment),
        life => match life.reads.last_mut() {
            Some(last) if last.place == moment.place => *last = moment,
            _ => life.reads.push(moment),
        },
    };
    for &label in &machine.layout {
        let (block, mut now) = (machine.block(label), timeline.start(label));
        for line in &machine.lines[indices(&block.lines)] {
            now.tick += 2;
            for hole in machine.holes_of(line) {
                if let Filler::Def(reg) | Filler::Use(reg) | Filler::Update(reg) = hole.filler
                    && let Some(number) = number_of(reg)
                    && line.kind != Kind::Dead
                {
                    let is_write = matches!(hole.filler, Filler::Def(_));
                    let is_late = is_write && matches!(line.kind, Kind::Pure | Kind::Effect);
                    note(number, is_write, Moment { tick: now.tick + u32::from(is_late), ..now });
                }
            }
        }
        let mut note = |reg, is_write, at| number_of(reg).map(|it| note(it, is_write, at));
        block.test.and_then(|test| note(test, false, timeline.end(label)));
        for edge in &block.edges {
            for copy in &machine.copies[indices(&edge.copies)] {
                note(copy.to, true, timeline.start(edge.to));
                if let Held::Reg(from) = copy.from {
                    note(from, false, timeline.end(label));
                }
            }
        }
    }
    lives
}

pub(super) struct Liveness<'a> {
    timeline: &'a Timeline,
    /// For each place, the ends of the blocks that lead there.
    entries: Vec<SmallVec<[Moment; 2]>>,
    /// For the register at hand, a bit for each place that it reaches, and its last live tick there.
    reached: Vec<u64>,
    last_live: Vec<u32>,
    pending: Vec<Moment>,
}

impl<'a> Liveness<'a> {
    pub(super) fn new(machine: &Machine, timeline: &'a Timeline) -> Liveness<'a> {
        let count = machine.layout.len();
        let mut entries: Vec<_> = std::iter::repeat_with(SmallVec::new).take(count).collect();
        for &label in &machine.layout {
            for edge in &machine.block(label).edges {
                entries[timeline.start(edge.to).place as usize].push(timeline.end(label));
            }
        }
        let (reached, last_live) = (vec![0; count.div_ceil(64)], vec![0; count]);
        Liveness { timeline, entries, reached, last_live, pending: Vec::new() }
    }

    /// Walks back from each read to the write, at one of the `steps` for each block.
    pub(super) fn of(&mut self, life: &Life, steps: &mut usize) -> Option<Intervals> {
        let birth = life.birth.filter(|_| *steps > 0)?;
        let Liveness { timeline, entries, reached, last_live, pending } = self;
        let home = birth.place as usize;
        let (mut low, mut high, mut visits) = (home, home, 0);
        reached[home / 64] |= 1 << (home % 64);
        last_live[home] = birth.tick;
        let mut reads = life.reads.iter().copied();
        while let Some(Moment { tick, place }) = pending.pop().or_else(|| reads.next()) {
            let (place, bit) = (place as usize, 1 << (place % 64));
            visits += 1;
            if reached[place / 64] & bit != 0 {
                last_live[place] = last_live[place].max(tick);
                continue;
            }
            reached[place / 64] |= bit;
            (last_live[place], low, high) = (tick, low.min(place), high.max(place));
            entries[place].iter().for_each(|&entry| pending.push(entry));
        }
        *steps = steps.saturating_sub(visits + (high - low) / 64);

        let mut intervals = Intervals::new();
        for (word, bits) in (low / 64..).zip(&mut reached[low / 64..=high / 64]) {
            while *bits != 0 {
                let place = word * 64 + bits.trailing_zeros() as usize;
                *bits &= *bits - 1;
                let first = if place == home { birth.tick } else { timeline.spans[place].0 };
                match intervals.last_mut() {
                    // It lives on from the end of one block into the next.
                    Some((_, end)) if *end + 2 == first && place != home => *end = last_live[place],
                    _ => intervals.push((first, last_live[place])),
                }
            }
        }
        Some(intervals)
    }
}
