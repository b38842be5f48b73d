//! Plans the way out of each block: the moves that are left of its successors' phis, and only the
//! branches that the layout needs.

use std::ops::Range;

use super::coalesce::Sharing;
use super::{Edge, Held, Kind, Label, Machine, Move, Reg, indices};

/// The function in the order in which it is printed.
pub(super) struct Plan {
    pub(super) steps: Vec<Step>,
    pub(super) moves: Vec<Move>,
}

pub(super) enum Step {
    /// A block's own lines.
    Block(Label),
    /// These of the plan's moves, all at once.
    Moves(Range<u32>),
    /// With a register, only if it has the given value.
    Branch(Option<(Reg, bool)>, Label),
    /// A label that is no block's.
    Place(Label),
}

/// The moves along an edge, and where it really leads.
type Way = (Range<u32>, Label);

pub(super) fn plan(machine: &Machine, sharing: &Sharing) -> Plan {
    let mut planner = Planner {
        machine,
        sharing,
        destination: (0..machine.blocks.len() as u32).map(Label).collect(),
        plan: Plan { steps: Vec::with_capacity(3 * machine.blocks.len()), moves: Vec::new() },
    };
    planner.pass_over_jumps();
    let is_kept = |label: &Label| planner.destination[label.0 as usize] == *label;
    let kept: Vec<_> = machine.layout.iter().copied().filter(is_kept).collect();
    for (index, &label) in kept.iter().enumerate() {
        planner.plan.steps.push(Step::Block(label));
        planner.leave(label, kept.get(index + 1).copied());
    }
    planner.plan
}

struct Planner<'a> {
    machine: &'a Machine,
    sharing: &'a Sharing,
    /// Where control really goes: a block that would only jump is passed over.
    destination: Vec<Label>,
    plan: Plan,
}

impl<'a> Planner<'a> {
    fn pass_over_jumps(&mut self) {
        let mut is_settled = vec![false; self.machine.blocks.len()];
        for &label in self.machine.layout.iter().skip(1).rev() {
            if let Some(to) = self.only_jumps(label)
                && (is_settled[to.0 as usize] || self.only_jumps(to).is_none())
            {
                self.destination[label.0 as usize] = self.destination[to.0 as usize];
            }
            is_settled[label.0 as usize] = true;
        }
    }

    fn only_jumps(&self, label: Label) -> Option<Label> {
        let block = self.machine.block(label);
        let [edge] = &block.edges[..] else { return None };
        let lines = &self.machine.lines[indices(&block.lines)];
        let is_empty = lines.iter().all(|line| line.kind == Kind::Dead);
        (is_empty && self.moves_along(edge).next().is_none()).then_some(edge.to)
    }

    fn moves_along(&self, edge: &Edge) -> impl Iterator<Item = Move> + use<'a> {
        let sharing = self.sharing;
        self.machine.copies[indices(&edge.copies)].iter().filter_map(|copy| {
            let to = sharing.leader(copy.to);
            let from = match copy.from {
                Held::Reg(from) => Held::Reg(sharing.leader(from)),
                constant => constant,
            };
            (from != Held::Reg(to)).then_some(Move { to, from })
        })
    }

    fn follow(&mut self, edge: &Edge) -> Way {
        let first = self.plan.moves.len() as u32;
        self.plan.moves.extend(self.moves_along(edge));
        (first..self.plan.moves.len() as u32, self.destination[edge.to.0 as usize])
    }

    fn make(&mut self, moves: Range<u32>) {
        if !moves.is_empty() {
            self.plan.steps.push(Step::Moves(moves));
        }
    }

    fn leave(&mut self, label: Label, next: Option<Label>) {
        let block = self.machine.block(label);
        let (moves, to) = match (block.test, &block.edges[..]) {
            (Some(test), [if_true, if_false]) => {
                let ways = [self.follow(if_true), self.follow(if_false)];
                self.branch_off(label, test, ways, next)
            }
            (_, [only, ..]) => self.follow(only),
            (_, []) => return,
        };
        self.make(moves);
        if Some(to) != next {
            self.plan.steps.push(Step::Branch(None, to));
        }
    }

    /// Takes one of two ways if the test says so, and gives the other.
    fn branch_off(&mut self, from: Label, test: Reg, ways: [Way; 2], next: Option<Label>) -> Way {
        // The way to branch on is one that leaves no moves behind, and then not the next.
        let merits = ways.each_ref().map(|(moves, to)| {
            let mut moves = self.plan.moves[indices(moves)].iter();
            (moves.all(|copy| self.sharing.is_free_at_end(copy.to, from)), Some(*to) != next)
        });
        let sense = merits[0] >= merits[1];
        let [if_true, if_false] = ways;
        let ((moves, to), other) = if sense { (if_true, if_false) } else { (if_false, if_true) };
        let (can_hoist, _) = merits[usize::from(!sense)];
        if can_hoist {
            self.make(moves);
            self.plan.steps.push(Step::Branch(Some((test, sense)), to));
        } else {
            let past = Label(from.0 + self.machine.blocks.len() as u32);
            self.plan.steps.push(Step::Branch(Some((test, !sense)), past));
            self.make(moves);
            self.plan.steps.extend([Step::Branch(None, to), Step::Place(past)]);
        }
        other
    }
}
