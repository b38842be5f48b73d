//! Plans the exit from each block: the moves that are left of its successors' phis, and only the
//! branches that the layout needs.

use std::ops::Range;

use super::coalesce::Coalescing;
use super::{Edge, InstKind, Label, MachineFunction, Move, Reg, Storage, indices};

/// The function in the order in which it is printed.
pub(super) struct Plan {
    pub(super) steps: Vec<Step>,
    pub(super) moves: Vec<Move>,
}

pub(super) enum Step {
    /// A block's own instructions.
    Block(Label),
    /// A parallel copy, as a range of the plan's moves.
    Moves(Range<u32>),
    /// With a predicate, the branch is taken only if that has the given value.
    Branch(Option<(Reg, bool)>, Label),
    /// A label within a block's exit.
    Label(Label),
}

/// The moves along an edge, and its target after jump threading.
type Exit = (Range<u32>, Label);

pub(super) fn plan(machine: &MachineFunction, coalescing: &Coalescing) -> Plan {
    let mut planner = Planner {
        machine,
        coalescing,
        destination: (0..machine.blocks.len() as u32).map(Label).collect(),
        plan: Plan { steps: Vec::with_capacity(3 * machine.blocks.len()), moves: Vec::new() },
    };
    planner.thread_jumps();
    let is_kept = |label: &Label| planner.destination[label.0 as usize] == *label;
    let kept: Vec<_> = machine.layout.iter().copied().filter(is_kept).collect();
    for (index, &label) in kept.iter().enumerate() {
        planner.plan.steps.push(Step::Block(label));
        planner.plan_exit(label, kept.get(index + 1).copied());
    }
    planner.plan
}

struct Planner<'a> {
    machine: &'a MachineFunction,
    coalescing: &'a Coalescing,
    /// By label, where control goes once blocks that only jump are skipped.
    destination: Vec<Label>,
    plan: Plan,
}

impl<'a> Planner<'a> {
    fn thread_jumps(&mut self) {
        let mut is_settled = vec![false; self.machine.blocks.len()];
        for &label in self.machine.layout.iter().skip(1).rev() {
            if let Some(to) = self.jump_target(label)
                && (is_settled[to.0 as usize] || self.jump_target(to).is_none())
            {
                self.destination[label.0 as usize] = self.destination[to.0 as usize];
            }
            is_settled[label.0 as usize] = true;
        }
    }

    /// The target of a block that does nothing but jump.
    fn jump_target(&self, label: Label) -> Option<Label> {
        let block = self.machine.block(label);
        let [edge] = &block.edges[..] else { return None };
        let insts = &self.machine.insts[indices(&block.insts)];
        let is_empty = insts.iter().all(|inst| inst.kind == InstKind::Dead);
        (is_empty && self.moves_along(edge).next().is_none()).then_some(edge.to)
    }

    fn moves_along(&self, edge: &Edge) -> impl Iterator<Item = Move> + use<'a> {
        let coalescing = self.coalescing;
        self.machine.copies[indices(&edge.copies)].iter().filter_map(|copy| {
            let to = coalescing.leader(copy.to);
            let from = match copy.from {
                Storage::Reg(from) => Storage::Reg(coalescing.leader(from)),
                constant => constant,
            };
            (from != Storage::Reg(to)).then_some(Move { to, from })
        })
    }

    fn follow(&mut self, edge: &Edge) -> Exit {
        let first = self.plan.moves.len() as u32;
        self.plan.moves.extend(self.moves_along(edge));
        (first..self.plan.moves.len() as u32, self.destination[edge.to.0 as usize])
    }

    fn push_moves(&mut self, moves: Range<u32>) {
        if !moves.is_empty() {
            self.plan.steps.push(Step::Moves(moves));
        }
    }

    fn plan_exit(&mut self, label: Label, next: Option<Label>) {
        let block = self.machine.block(label);
        let (moves, to) = match (block.test, &block.edges[..]) {
            (Some(test), [if_true, if_false]) => {
                let exits = [self.follow(if_true), self.follow(if_false)];
                self.plan_conditional(label, test, exits, next)
            }
            (_, [only, ..]) => self.follow(only),
            (_, []) => return,
        };
        self.push_moves(moves);
        if Some(to) != next {
            self.plan.steps.push(Step::Branch(None, to));
        }
    }

    /// Plans a conditional branch to one of two exits, and gives the other.
    fn plan_conditional(
        &mut self,
        from: Label,
        test: Reg,
        exits: [Exit; 2],
        next: Option<Label>,
    ) -> Exit {
        // Prefer an exit whose moves can go before the branch, and then one that is no
        // fall-through.
        let scores = exits.each_ref().map(|(moves, to)| {
            let mut moves = self.plan.moves[indices(moves)].iter();
            let can_hoist = moves.all(|copy| self.coalescing.is_free_at_end(copy.to, from));
            (can_hoist, Some(*to) != next)
        });
        let sense = scores[0] >= scores[1];
        let [if_true, if_false] = exits;
        let ((moves, to), other) = if sense { (if_true, if_false) } else { (if_false, if_true) };
        let (can_hoist, _) = scores[usize::from(!sense)];
        if can_hoist {
            self.push_moves(moves);
            self.plan.steps.push(Step::Branch(Some((test, sense)), to));
        } else {
            let past = Label(from.0 + self.machine.blocks.len() as u32);
            self.plan.steps.push(Step::Branch(Some((test, !sense)), past));
            self.push_moves(moves);
            self.plan.steps.extend([Step::Branch(None, to), Step::Label(past)]);
        }
        other
    }
}
