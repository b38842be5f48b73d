//! Chooses among the rewrites of one loop. Addresses often share their arithmetic, which goes only
//! if all of them are rewritten; so those that do not pay alone are tried together.

use smallvec::SmallVec;
use warpline_ir::{InstId, Value};

use super::{Formula, Reducer};
use crate::analysis::LoopId;
use crate::utils::DeadCode;
use crate::{Remark, cost};

/// How often a loop is taken to go round. Most on a GPU are short, for the threads share the work.
const EXPECTED_TRIPS: i64 = 6;
/// How many candidates are tried together.
const MAX_JOINED: usize = 16;

/// Another way to compute some of a loop's values.
pub(super) struct Candidate {
    pub(super) replaced: SmallVec<[InstId; 4]>,
    pub(super) formula: Formula,
    /// The values that the formula needs.
    pub(super) operands: SmallVec<[Value; 4]>,
    /// Machine instructions in each iteration.
    pub(super) price: u32,
    /// Machine instructions before the loop.
    pub(super) setup: u32,
    pub(super) registers: u32,
}

impl Reducer<'_> {
    /// Those that pay and that the loop has registers for, which count as made, and the others.
    pub(super) fn choose(
        &mut self,
        within: LoopId,
        mut open: Vec<Candidate>,
    ) -> (Vec<Candidate>, Vec<Candidate>) {
        open.retain(|candidate| self.is_open(candidate));
        let (mut chosen, mut joined): (Vec<_>, Vec<_>) =
            open.into_iter().partition(|candidate| self.commit(within, &[candidate]));
        let mut rest = joined.split_off(joined.len().min(MAX_JOINED));
        self.prune(within, &mut joined, &mut rest);
        if joined.len() > 1 && self.commit(within, &Vec::from_iter(&joined)) {
            chosen.append(&mut joined);
        }
        rest.append(&mut joined);
        (chosen, rest)
    }

    pub(super) fn explain_declined(&mut self, within: LoopId, pointer: &Candidate) {
        if self.is_open(pointer) {
            let reason = if self.gain(within, &[pointer]) <= 0 {
                "indexing is as cheap as stepping a pointer"
            } else {
                "the loop has no register to spare for a pointer"
            };
            self.cx.remark(pointer.replaced[0], Remark::Declined(reason));
        }
    }

    /// Whether no other rewrite has touched what it would replace.
    fn is_open(&self, candidate: &Candidate) -> bool {
        candidate.replaced.iter().all(|&id| {
            let index = cost::narrow_index(self.function, id);
            self.savings.is_used(id)
                && index.into_iter().chain([id]).all(|it| self.editor.contains(it))
        })
    }

    /// Takes out of `set` each candidate without which the others gain as much.
    fn prune(&mut self, within: LoopId, set: &mut Vec<Candidate>, pruned: &mut Vec<Candidate>) {
        if set.len() < 2 {
            return;
        }
        let mut best = self.gain(within, &Vec::from_iter(&*set));
        for position in (0..set.len()).rev() {
            let mut others = Vec::from_iter(&*set);
            others.remove(position);
            let gain = self.gain(within, &others);
            if gain >= best {
                best = gain;
                pruned.push(set.remove(position));
            }
        }
    }

    fn commit(&mut self, within: LoopId, set: &[&Candidate]) -> bool {
        let registers = set.iter().map(|candidate| candidate.registers).sum();
        let pays = self.gain(within, set) > 0 && self.has_registers(within, registers);
        if pays {
            _ = self.count_as_made(within, set);
            self.added_registers += registers;
        }
        pays
    }

    /// The machine instructions that one run of the loop would save.
    fn gain(&mut self, within: LoopId, set: &[&Candidate]) -> i64 {
        let dead = self.count_as_made(within, set);
        let mut gain = EXPECTED_TRIPS * i64::from(dead.cost);
        self.savings.roll_back(dead);
        for candidate in set {
            candidate.operands.iter().for_each(|&value| self.savings.remove_use(value));
            gain -= EXPECTED_TRIPS * i64::from(candidate.price) + i64::from(candidate.setup);
        }
        gain
    }

    fn count_as_made(&mut self, within: LoopId, set: &[&Candidate]) -> DeadCode {
        let Reducer { function, loops, .. } = *self;
        set.iter().flat_map(|it| &it.operands).for_each(|&value| self.savings.add_use(value));
        let replaced = set.iter().flat_map(|it| &it.replaced).copied();
        self.savings.remove(replaced, |id| loops.contains(within, function.block_of(id)))
    }

    fn has_registers(&self, within: LoopId, count: u32) -> bool {
        self.cx.pressure().around(self.loops, within) + self.added_registers + count
            <= cost::register_budget(self.function)
    }
}
