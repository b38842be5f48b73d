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
//! Alias scopes relate accesses within one iteration, so they also go when it leaves a loop, and a
//! clone or an imported copy gets scopes of its own. All else holds of a copy as it is: TBAA tags
//! and the contents of constants are values, with no numbers to translate.
//!
//! Loop hints belong to the back edges of their terminator, and follow those. Lifetime markers and
//! assumptions have effects, so they are never speculated or merged.
//!
//! The functions here name every field of [`Facts`] and [`Param`]. A new promise does not compile
//! until it has its rule.

use super::{Editor, Place};
use crate::{BinOp, BlockId, Captures, Facts, FactsId, Flags, Inst, InstId, LoopHints, Op, Param};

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

    /// For an instruction that comes to run in another iteration than its neighbours.
    pub fn drop_alias_scopes(&mut self, id: InstId) {
        self.update_facts(id, without_scopes);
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

    /// Those of the block's terminator.
    pub fn loop_hints(&self, block: BlockId) -> LoopHints {
        let facts = self.terminator(block).map_or(FactsId::NONE, |id| self[id].op.facts());
        self.facts(facts).loop_hints
    }

    /// Prepares `new` to take over the back edge of `old`. If `new` is a latch already, its hints
    /// will be about both loops; so this fails, and changes nothing, if they are to be unrolled
    /// in different ways.
    pub fn transfer_loop_hints(&mut self, old: BlockId, new: BlockId, is_latch: bool) -> bool {
        let ours = self.loop_hints(new);
        let mut loop_hints = self.loop_hints(old);
        if is_latch {
            let LoopHints { unroll, no_runtime_unroll, must_progress } = &mut loop_hints;
            if (*unroll, *no_runtime_unroll) != (ours.unroll, ours.no_runtime_unroll) {
                return false;
            }
            *must_progress &= ours.must_progress;
        }
        if loop_hints != ours {
            let id = self.terminator(new).expect("an edge leaves the block");
            let mut op = self[id].op;
            let facts = op.facts_mut().expect("a terminator with successors has facts");
            *facts = self.add_facts(Facts { loop_hints, ..Facts::default() });
            self.set_op(id, op);
        }
        true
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
    let Facts {
        // These make poison.
        range,
        nonnull,
        // These make undefined behaviour.
        noundef: _,
        dereferenceable: _,
        invariant: _,
        aligns: _,
        scopes: _,
        disjoint_scopes: _,
        tbaa: _,
        loop_hints: _,
    } = facts;
    Facts { range, nonnull, ..Facts::default() }
}

fn facts_without_poison(facts: Facts) -> Facts {
    intersection(facts, &Facts::default())
}

fn intersection(mut ours: Facts, theirs: &Facts) -> Facts {
    let Facts {
        range,
        nonnull,
        // These make undefined behaviour.
        noundef: _,
        dereferenceable: _,
        invariant: _,
        aligns: _,
        scopes: _,
        disjoint_scopes: _,
        tbaa: _,
        loop_hints: _,
    } = &mut ours;
    range.take_if(|range| Some(*range) != theirs.range);
    *nonnull &= theirs.nonnull;
    ours
}

fn combination(whole: Facts, part: &Facts) -> Facts {
    let Facts {
        invariant,
        // These are about one value, or one scalar in memory.
        range: _,
        nonnull: _,
        noundef: _,
        dereferenceable: _,
        aligns: _,
        scopes: _,
        disjoint_scopes: _,
        tbaa: _,
        loop_hints: _,
    } = whole;
    Facts { invariant: invariant && part.invariant, ..Facts::default() }
}

fn param_without_ub(param: &mut Param) {
    let Param {
        noundef,
        noalias,
        readonly,
        writeonly,
        captures,
        dereferenceable,
        // These make poison.
        nonnull: _,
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
    *writeonly = false;
    *captures = Captures::all();
    *dereferenceable = 0;
}

fn param_without_poison(param: &mut Param) {
    let Param {
        range,
        align,
        nonnull,
        // These make undefined behaviour.
        noundef: _,
        noalias: _,
        readonly: _,
        writeonly: _,
        captures: _,
        dereferenceable: _,
        // These say how the value is passed.
        ty: _,
        extension: _,
        byval,
        stack_align: _,
        grid_constant: _,
    } = param;
    *range = None;
    *nonnull = false;
    if byval.is_none() {
        *align = None;
    }
}
