//! What an instruction must forget when it moves, merges or stands in for another.
//!
//! Flags, metadata and the attributes of a call are promises of two kinds. A broken promise of the
//! first kind makes the result poison, and one of the second is undefined behaviour at once.
//!
//! | the instruction | promises that make poison | promises that make undefined behaviour |
//! | --- | --- | --- |
//! | runs where it did not | stay, for its users are still guarded | go |
//! | serves for an equal one | stay if both made them | stay, for it has not moved |
//! | serves in another computation | go | stay |
//!
//! Alias scopes relate accesses within one iteration, so they also go when it leaves a loop.
//!
//! The functions here name every field of [`Facts`] and [`Param`]. A new promise does not compile
//! until it has its rule.

use super::{Editor, Place};
use crate::{BinOp, Facts, FactsId, Flags, Inst, InstId, Op, Param};

/// How the executions of an instruction that is moved relate to those it had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// It runs only where it would have run, and in the same iteration of any loop it stays in.
    Guarded,
    /// It runs once before a loop, whose first iteration was sure to run it.
    OutOfLoop,
    /// It may run where it did not.
    Speculative,
}

impl Editor<'_> {
    pub fn move_to(&mut self, id: InstId, place: Place, motion: Motion) {
        match motion {
            Motion::Guarded => {}
            Motion::OutOfLoop => self.update_facts(id, without_scopes),
            Motion::Speculative => {
                self.update_facts(id, facts_without_ub);
                self.update_params(id, param_without_ub);
            }
        }
        self.relink(id, place);
    }

    /// Replaces `duplicate` by `survivor`, which is the same operation on the same operands and
    /// dominates it.
    pub fn merge(&mut self, survivor: InstId, duplicate: InstId) {
        self.intersect_annotations(survivor, duplicate);
        self.replace(duplicate, survivor.into());
    }

    /// Makes `id` poison only where `other`, which is the same operation, would be too.
    pub fn intersect_annotations(&mut self, id: InstId, other: InstId) {
        let other = self[other];
        self.set(id, self[id].with_flags(self[id].flags & other.flags));
        if self[id].op.facts() != other.op.facts() {
            let theirs = self.facts(other.op.facts()).clone();
            self.update_facts(id, |ours| intersection(ours, &theirs));
        }
        if let (Op::Call { callee: ours, .. }, Op::Call { callee: theirs, .. }) =
            (self[id].op, other.op)
            && ours != theirs
        {
            self.update_params(id, param_without_poison);
        }
    }

    /// Makes an instruction poison only if an operand is, so that it can serve in a computation
    /// that did not use it. An `or disjoint` becomes the sum that it was taken for.
    pub fn drop_poison_annotations(&mut self, id: InstId) {
        let inst = self[id];
        let op = match inst.op {
            Op::Binary(BinOp::Or, a, b) if inst.flags.contains(Flags::DISJOINT) => {
                Op::Binary(BinOp::Add, a, b)
            }
            op => op,
        };
        self.set(id, Inst { op, flags: inst.flags - Flags::POISON, ..inst });
        self.update_facts(id, facts_without_poison);
        self.update_params(id, param_without_poison);
    }

    /// The facts of one wide access that does the work of all `parts`.
    pub fn combined_facts(&mut self, parts: &[InstId]) -> FactsId {
        let facts = parts.iter().map(|&part| self.facts(self[part].op.facts()));
        let combined = facts.cloned().reduce(|whole, part| combination(whole, &part));
        self.add_facts(combined.unwrap_or_default())
    }

    pub(super) fn update_facts(&mut self, id: InstId, update: impl FnOnce(Facts) -> Facts) {
        let mut op = self[id].op;
        if let Some(facts) = op.facts_mut().filter(|facts| **facts != FactsId::NONE) {
            *facts = self.add_facts(update(self.facts(*facts).clone()));
            self.set_op(id, op);
        }
    }

    /// Updates a call's result and each of its arguments.
    fn update_params(&mut self, id: InstId, update: fn(&mut Param)) {
        let Op::Call { callee, args, facts } = self[id].op else { return };
        let mut callee = self.callees[callee].clone();
        update(&mut callee.signature.result);
        callee.signature.params.iter_mut().for_each(update);
        let callee = self.add_callee(callee);
        self.set_op(id, Op::Call { callee, args, facts });
    }
}

fn without_scopes(facts: Facts) -> Facts {
    Facts { scopes: Box::default(), disjoint_scopes: Box::default(), ..facts }
}

fn facts_without_ub(facts: Facts) -> Facts {
    let Facts { range, invariant: _, aligns: _, scopes: _, disjoint_scopes: _ } = facts;
    Facts { range, ..Facts::default() }
}

fn facts_without_poison(facts: Facts) -> Facts {
    let Facts { range: _, invariant, aligns, scopes, disjoint_scopes } = facts;
    Facts { range: None, invariant, aligns, scopes, disjoint_scopes }
}

fn intersection(ours: Facts, theirs: &Facts) -> Facts {
    let Facts { range, invariant, aligns, scopes, disjoint_scopes } = ours;
    let range = range.filter(|_| range == theirs.range);
    Facts { range, invariant, aligns, scopes, disjoint_scopes }
}

fn combination(whole: Facts, part: &Facts) -> Facts {
    let Facts { range: _, invariant, aligns: _, scopes: _, disjoint_scopes: _ } = whole;
    Facts { invariant: invariant && part.invariant, ..Facts::default() }
}

fn param_without_ub(param: &mut Param) {
    let Param {
        noundef,
        noalias,
        readonly,
        // These make poison.
        range: _,
        align: _,
        // These say how the value is passed.
        ty: _,
        extension: _,
        byval: _,
        stack_align: _,
        grid_constant: _,
    } = param;
    *noundef = false;
    *noalias = false;
    *readonly = false;
}

fn param_without_poison(param: &mut Param) {
    let Param {
        range,
        align,
        // These make undefined behaviour.
        noundef: _,
        noalias: _,
        readonly: _,
        // These say how the value is passed.
        ty: _,
        extension: _,
        byval,
        stack_align: _,
        grid_constant: _,
    } = param;
    *range = None;
    if byval.is_none() {
        *align = None;
    }
}
