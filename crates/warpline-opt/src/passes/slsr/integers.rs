//! Chooses a basis for each integer.
//!
//! A step such as `3 * s` may pay only if several candidates share it, and a product dies only if
//! all its users are rewritten. So the possible rewrites are listed first, and then those with the
//! same step are made or declined together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::{BinOp, Extension, InstId, Int, Op, Place, Type, Value};

use super::Reducer;
use super::forms::{Form, Key, Matcher, Multiple};
use crate::Remark;
use crate::cost::{self, Cost};
use crate::utils::{Cursor, ScopedMap, Stride};

/// How many earlier instructions of the same form are tried.
const MAX_BASES: usize = 4;

#[derive(Clone, Copy)]
struct Basis {
    id: InstId,
    index: i128,
    constant: i128,
}

/// `id = basis ± step + constant`.
#[derive(Clone, Copy)]
struct Rewrite {
    id: InstId,
    basis: InstId,
    key: Key,
    step: Option<Multiple>,
    is_subtracted: bool,
    constant: i128,
}

impl Rewrite {
    fn additions(&self) -> u32 {
        u32::from(self.step.is_some()) + u32::from(self.constant != 0)
    }

    fn scaled_step(&self) -> Option<Multiple> {
        self.step.filter(|step| step.times != 1)
    }
}

/// Rewrites with the same step, in the dominator tree's preorder.
type Members = SmallVec<[Rewrite; 8]>;

/// The lowest goes first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// Rewriting a sum may leave its product dead, so products wait.
    is_product: bool,
    additions: u32,
    /// Unless the step costs nothing: how many it serves, and its price.
    step: Option<(Reverse<usize>, Cost)>,
}

/// The steps that were computed for earlier batches, each with the instruction that it was put before.
type Multiples = FxHashMap<Multiple, (InstId, InstId)>;

impl<'a> Reducer<'a> {
    pub(super) fn reduce_integers(&mut self) {
        let mut rewrites = self.list_rewrites();
        let batch_of = |it: &Rewrite| {
            (self.is_product(it.id), self.is_address(it.id), it.step, it.additions())
        };
        rewrites.sort_by_key(batch_of);
        let batches: Vec<_> = rewrites.chunk_by(|a, b| batch_of(a) == batch_of(b)).collect();
        // Greedy set cover. A rank only gets worse, so it is checked again when its turn comes.
        let mut queue: BinaryHeap<_> =
            (0..batches.len()).map(|it| Reverse((Rank::default(), it))).collect();
        let mut added = Multiples::default();
        let mut tried = Vec::new();
        while let Some(Reverse((old_rank, position))) = queue.pop() {
            let members = self.open_members(batches[position]);
            match self.rank(&members, &added) {
                Some(rank) if rank > old_rank => queue.push(Reverse((rank, position))),
                Some(_) => {
                    _ = self.reduce_batch(members, &mut added);
                    tried.push(position);
                }
                None => {}
            }
        }
        // The other users of what a batch would free may have gone since.
        for position in tried {
            for declined in self.reduce_batch(self.open_members(batches[position]), &mut added) {
                let reason = "a step from a similar value would cost what it saves";
                self.cx.remark(declined.id, Remark::Declined(reason));
            }
        }
    }

    /// The rewrites that are still possible, one for each candidate.
    fn open_members(&self, batch: &[Rewrite]) -> Members {
        let is_open = |it: &&Rewrite| {
            self.savings.is_used(it.id)
                && self.editor.contains(it.id)
                && self.savings.is_used(it.basis)
        };
        let mut members: Members = batch.iter().filter(is_open).copied().collect();
        members.dedup_by_key(|it| it.id);
        members
    }

    fn rank(&self, members: &[Rewrite], added: &Multiples) -> Option<Rank> {
        let first = members.first()?;
        let unpaid =
            first.scaled_step().filter(|&step| self.reusable(step, members, added).is_none());
        Some(Rank {
            is_product: self.is_product(first.id),
            additions: first.additions(),
            step: unpaid.map(|step| (Reverse(members.len()), self.step_cost(first.id, step))),
        })
    }

    fn matcher(&self) -> Matcher<'a> {
        Matcher { function: self.function, cx: self.cx }
    }

    fn is_product(&self, id: InstId) -> bool {
        matches!(self.function[id].op, Op::Binary(BinOp::Mul | BinOp::Shl, ..))
    }

    fn is_address(&self, id: InstId) -> bool {
        self.function[id].ty.space().is_some()
    }

    /// The width modulo which an instruction counts, if it may be a candidate.
    #[inline]
    fn candidate_width(&self, id: InstId) -> Option<u16> {
        use BinOp::*;
        let function = self.function;
        let bits = match function[id].op {
            Op::Binary(Add | Sub | Or | Mul | Shl, ..) => function[id].ty.scalar().int_bits()?,
            Op::Gep { index, .. } if function.type_of(index) == Type::Int(128) => {
                function.types.layout().index_bits(function[id].ty.space()?)
            }
            _ => return None,
        };
        // No other instruction can be similar to the only user of a load, say.
        let is_unique = |operand: InstId| {
            self.savings.use_count(operand) == 1 && !matches!(function[operand].op, Op::Binary(..))
        };
        if function.any_operand(function[id].op, |it| it.as_inst().is_some_and(is_unique)) {
            return None;
        }
        let is_live = self.savings.is_used(id) && self.editor.contains(id);
        (is_live && (2..=Int::MAX_WIDTH).contains(&bits)).then_some(bits)
    }

    /// In the dominator tree's preorder, and for each candidate the nearest basis first.
    fn list_rewrites(&mut self) -> Vec<Rewrite> {
        let function = self.function;
        let matcher = self.matcher();
        let mut rewrites = Vec::new();
        let mut bases = ScopedMap::new(self.cx.dominators(), function.inst_count() / 4);
        for &block in self.cx.dominators().preorder() {
            for id in function.insts_in(block) {
                let Some(bits) = self.candidate_width(id) else { continue };
                let mut may_gain = None;
                for form in matcher.forms(id) {
                    let own = Basis { id, index: form.index, constant: form.constant };
                    let has_basis = bases.insert(form.key, block, own).is_some();
                    if has_basis && *may_gain.get_or_insert_with(|| self.may_gain(id)) {
                        for basis in bases.all(&form.key, block).skip(1).take(MAX_BASES) {
                            let rewrite = by_index(id, form, basis, bits);
                            if self.offer(rewrite, &mut rewrites) {
                                break;
                            }
                        }
                    }
                    // The addition of that value must be able to die.
                    let is_few =
                        |it: Value| it.as_inst().is_some_and(|it| self.savings.use_count(it) <= 2);
                    if !form.key.base.is_some_and(is_few) && !is_few(form.key.stride) {
                        continue;
                    }
                    for (form, addend) in matcher.keys_without_addend(form) {
                        let mut nearest = bases.all(&form.key, block).take(MAX_BASES);
                        if let Some(basis) = nearest.find(|basis| basis.index == form.index) {
                            self.offer(rewrite(id, form, basis, addend, bits), &mut rewrites);
                        }
                    }
                }
            }
        }
        rewrites
    }

    /// Whether it is a multiplication, or has an operand that could die with it and a few others.
    fn may_gain(&self, id: InstId) -> bool {
        const MAX_USERS: u32 = 4;
        let could_die = |operand: InstId| {
            matches!(self.function[operand].op, Op::Binary(..))
                && self.savings.use_count(operand) <= MAX_USERS
        };
        let op = self.function[id].op;
        matches!(op, Op::Binary(BinOp::Mul, ..))
            || self.function.any_operand(op, |operand| operand.as_inst().is_some_and(could_die))
    }

    /// Lists a rewrite unless it cannot pay. Tells whether no other basis could be better.
    fn offer(&mut self, rewrite: Rewrite, rewrites: &mut Vec<Rewrite>) -> bool {
        let Rewrite { id, basis, key, step, .. } = rewrite;
        let is_undef = |value| self.function.has_undef(value);
        let has_basis = self.function.any_operand(self.function[id].op, |it| it == basis.into());
        if basis == id
            || has_basis
            || is_undef(key.stride)
            || step.is_some_and(|step| is_undef(step.value))
        {
            return false;
        }
        let saved = self.savings.upper_bound(id);
        let price = self.additions_cost(&rewrite).instructions;
        if saved < price {
            self.cx.remark(
                id,
                Remark::Declined("computing it afresh is cheaper than from a similar value"),
            );
            return false;
        }
        if saved == price && !self.is_cheap_to_keep(basis, id) {
            self.cx
                .remark(id, Remark::Declined("reuse would hold a register, and save too little"));
            return false;
        }
        rewrites.push(rewrite);
        rewrite.additions() <= 1 && rewrite.scaled_step().is_none()
    }

    /// Whether the basis is close by, or else in the same loop with registers to spare.
    fn is_cheap_to_keep(&self, basis: InstId, id: InstId) -> bool {
        let [from, to] = [basis, id].map(|id| self.function.block_of(id));
        let parent = self.cx.dominators().parent(to);
        if from == to || parent == Some(from) {
            return true;
        }
        let loops = self.cx.loops();
        let free = cost::FREE_REGISTERS.min(cost::register_budget(self.function));
        let has_room = |block| self.cx.pressure().at_end(block) < free;
        loops.innermost(from) == loops.innermost(to)
            && has_room(from)
            && parent.is_some_and(has_room)
    }

    fn words(&self, id: InstId) -> u32 {
        cost::words(self.function, self.function[id].ty).max(1)
    }

    fn additions_cost(&self, rewrite: &Rewrite) -> Cost {
        let operations = rewrite.additions();
        Cost { instructions: operations * self.words(rewrite.id), operations }
    }

    /// Of scaling the stride for `id`. In one register, the addition does that too.
    fn step_cost(&self, id: InstId, step: Multiple) -> Cost {
        if self.is_address(id) {
            return Cost::default();
        }
        let op = if step.times.count_ones() == 1 { BinOp::Shl } else { BinOp::Mul };
        let instructions = match self.words(id) {
            1 => 0,
            words => words + u32::from(op == BinOp::Mul),
        };
        Cost { instructions, operations: cost::operations(Op::Binary(op, step.value, step.value)) }
    }

    /// An instruction that computes the step, is needed anyway and dominates all of `members`.
    fn reusable(&self, step: Multiple, members: &[Rewrite], added: &Multiples) -> Option<InstId> {
        const MAX_USERS: usize = 16;
        let users = self.cx.uses().users(step.value.as_inst()?).iter().take(MAX_USERS);
        let existing = users.map(|&user| (user, user)).filter(|&(user, _)| {
            self.matcher().as_multiple(user.into()) == Some(step)
                && self.savings.is_used(user)
                && self.editor.contains(user)
        });
        let place = self.common_dominator(members);
        let dominates =
            |at: InstId| self.cx.dominators().is_available(self.function, at.into(), place);
        let mut known = added.get(&step).copied().into_iter().chain(existing);
        known.find(|&(_, at)| dominates(at)).map(|(product, _)| product)
    }

    /// Makes those rewrites of a batch that free something, if together they pay for their step.
    /// Otherwise gives them back.
    fn reduce_batch(&mut self, mut members: Members, added: &mut Multiples) -> Members {
        self.retain_useful(&mut members);
        let Some(&first) = members.first() else { return members };

        let scaled = first.scaled_step().filter(|_| !self.is_address(first.id));
        let reused = scaled.and_then(|step| self.reusable(step, &members, added));
        let mut price: Cost = members.iter().map(|it| self.additions_cost(it)).sum();
        if let (Some(step), None) = (scaled, reused) {
            price = price + self.step_cost(first.id, step);
        }
        let operand = reused.map(Value::from).or(first.step.map(|step| step.value));
        let kept = || members.iter().map(|it| it.basis.into()).chain(operand);
        kept().for_each(|value| self.savings.add_use(value));
        let dead = self.savings.remove(members.iter().map(|it| it.id), |_| true);
        if dead.total() <= price {
            self.savings.roll_back(dead);
            kept().for_each(|value| self.savings.remove_use(value));
            return members;
        }

        let mut distance = first.step.map(|step| self.freezer.freeze(&mut self.editor, step.value));
        if let Some(product) = reused {
            self.editor.drop_poison_annotations(product);
            distance = Some(product.into());
        } else if let Some((step, stride)) = scaled.zip(distance) {
            let place = self.common_dominator(&members);
            let mut cursor = Cursor::new(&mut self.editor, Place::Before(place), first.id);
            let product = cursor.binary_with(BinOp::Mul, stride, step.times);
            added.extend(product.as_inst().map(|product| (step, (product, place))));
            distance = Some(product);
        }
        members.into_iter().for_each(|rewrite| self.apply(rewrite, distance));
        Members::new()
    }

    /// A candidate that would only trade one addition for another is left alone.
    fn retain_useful(&mut self, members: &mut Members) {
        let function = self.function;
        let dead = self.savings.remove(members.iter().map(|it| it.id), |_| false);
        members.retain(|it| {
            let op = function[it.id].op;
            let dies = |operand: InstId| {
                matches!(function[operand].op, Op::Binary(..)) && !self.savings.is_used(operand)
            };
            it.additions() < cost::operations(op)
                || function.any_operand(op, |operand| operand.as_inst().is_some_and(dies))
        });
        self.savings.roll_back(dead);
    }

    /// The latest instruction that dominates all of `members`, which are in preorder.
    fn common_dominator(&self, members: &[Rewrite]) -> InstId {
        let block_of = |it: &Rewrite| self.function.block_of(it.id);
        let common = |a, b| self.cx.dominators().common_dominator(a, b);
        match members.iter().map(block_of).reduce(common) {
            Some(block) if block != block_of(&members[0]) => {
                self.editor.terminator(block).expect("the block has successors")
            }
            _ => members[0].id,
        }
    }

    fn apply(&mut self, rewrite: Rewrite, distance: Option<Value>) {
        let Rewrite { id, basis, key, step, is_subtracted, constant } = rewrite;
        self.cx.remark(id, Remark::Rewrote("now computed from a similar, earlier value"));
        if !self.cx.poison().poison_is_ub(basis) {
            self.make_wrapping(basis.into(), key);
        }
        let mut value = self.editor.resolve(basis.into());
        let distance = distance.map(|distance| self.editor.resolve(distance));
        let cursor = &mut Cursor::before(&mut self.editor, id);
        if self.function[id].ty.space().is_some() {
            if let Some((index, step)) = distance.zip(step) {
                let scale = if is_subtracted { step.times.wrapping_neg() } else { step.times };
                let stride = Stride { index, extension: Extension::Sign, scale: scale as i64 };
                value = stride.add_to(cursor, value);
            }
            value = cursor.offset(value, constant as i64);
        } else {
            let op = if is_subtracted { BinOp::Sub } else { BinOp::Add };
            value = distance.map_or(value, |distance| cursor.binary(op, value, distance));
            if constant != 0 {
                value = cursor.binary_with(BinOp::Add, value, constant);
            }
        }
        self.replace(id, value);
    }

    /// Makes a basis compute its form modulo 2ⁿ, where it was poison.
    fn make_wrapping(&mut self, value: Value, key: Key) {
        let is_leaf = Some(value) == key.base || value == key.stride;
        let Some(id) = value.as_inst().filter(|_| !is_leaf) else { return };
        // Known bits may have shown that it is a sum, and they rest on flags too.
        if let Op::Binary(BinOp::Or, a, b) = self.editor[id].op {
            self.editor.set_op(id, Op::Binary(BinOp::Add, a, b));
        }
        self.editor.drop_poison_annotations(id);
        let function = self.function;
        function.for_each_operand(function[id].op, |operand| self.make_wrapping(operand, key));
    }
}

/// From a basis with the same base and stride.
fn by_index(id: InstId, form: Form, basis: Basis, bits: u16) -> Rewrite {
    let times = form.index.wrapping_sub(basis.index);
    let by_stride = rewrite(id, form, basis, Multiple { value: form.key.stride, times }, bits);
    // A step by the factor as it is written may take care of the constant too.
    let constant = form.constant.wrapping_sub(times.wrapping_mul(form.factor.constant));
    let step = Multiple { value: form.factor.value, times };
    let by_factor = rewrite(id, Form { constant, ..form }, basis, step, bits);
    if by_factor.additions() < by_stride.additions() { by_factor } else { by_stride }
}

fn rewrite(id: InstId, form: Form, basis: Basis, step: Multiple, bits: u16) -> Rewrite {
    let wrap = |number| Int::from_signed(bits, number).signed();
    let times = wrap(step.times);
    Rewrite {
        id,
        basis: basis.id,
        key: form.key,
        step: (times != 0).then_some(Multiple { times: times.wrapping_abs(), ..step }),
        is_subtracted: times < 0,
        constant: wrap(form.constant.wrapping_sub(basis.constant)),
    }
}
