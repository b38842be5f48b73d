//! Straight-line strength reduction: computes a value from a similar one that dominates it, its
//! *basis*, where adding the difference is cheaper.
//!
//! ```text
//! %x = mul i32 %b, %s            %x = mul i32 %b, %s
//! %c = add i32 %b, 1        =>   %y = add i32 %x, %s
//! %y = mul i32 %c, %s
//! ```
//!
//! Integers have the forms `B + i * S` and `(B + i) * S` for a constant `i`; `B` and `S` may differ
//! from the basis's by constants too. These hold modulo 2ⁿ, so a basis that might be poison only has
//! to lose its flags. Addresses are compared by their SCEV, which relies on flags; so their basis
//! must be one that cannot be poison, or is computed afresh without them. The stride gains a use, so it
//! is frozen if it may be `undef`.

mod addresses;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use warpline_ir::{BinOp, BlockId, Editor, Flags, Function, InstId, Int, Op, Value};

use crate::utils::{Cursor, Freezer, Savings, ScopedMap};
use crate::{Context, Remark, cost};

pub(crate) fn run(function: &Function, cx: &dyn Context) -> Option<Function> {
    let mut reducer = Reducer {
        function,
        cx,
        editor: Editor::new(function),
        freezer: Freezer::default(),
        flagless: FxHashSet::default(),
        savings: Savings::new(function, cx.uses()),
    };
    // Addresses go first: what only they needed is then not worth reducing.
    reducer.reduce_addresses();
    let mut candidates = ScopedMap::new(cx.dominators(), function.inst_count() / 4);
    for &block in cx.dominators().preorder() {
        for id in function.insts_in(block) {
            let is_candidate = matches!(function[id].op, Op::Binary(BinOp::Add | BinOp::Mul, ..));
            if is_candidate && reducer.savings.is_used(id) && reducer.editor.contains(id) {
                reducer.reduce_integer(&mut candidates, block, id);
            }
        }
    }
    reducer.editor.finish_clean()
}

struct Reducer<'a> {
    function: &'a Function,
    cx: &'a dyn Context,
    editor: Editor<'a>,
    savings: Savings<'a>,
    freezer: Freezer,
    /// The addresses that are now poison only if one of their unknowns is.
    flagless: FxHashSet<InstId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    /// `(base + offset) + index * (stride + shift)`.
    Add,
    /// `(base + index) * stride`.
    Mul,
}

/// Candidates with equal keys differ by `stride` times a constant, plus a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    form: Form,
    base: Value,
    stride: Value,
}

#[derive(Clone, Copy)]
struct Candidate {
    id: InstId,
    index: i128,
    constant: i128,
    /// The instructions that were looked through.
    path: [Option<InstId>; 3],
}

impl Reducer<'_> {
    /// An integer, or a vector of equal ones.
    fn constant(&self, value: Value) -> Option<i128> {
        self.function.int(self.function.every_lane(value)).map(Int::signed)
    }

    /// `value` as something plus a constant, and the instruction that adds them.
    fn as_sum(&self, value: Value) -> (Value, i128, Option<InstId>) {
        let split = self.function.definition(value).and_then(|inst| {
            let Op::Binary(op, a, b) = inst.op else { return None };
            let is_disjoint = || {
                let range = |x| self.cx.ranges().of(self.function, x);
                inst.flags.contains(Flags::DISJOINT)
                    || inst.ty.int_bits().is_some_and(|bits| bits <= 64)
                        && range(a).is_disjoint_from(range(b))
            };
            let either =
                || self.constant(b).map(|n| (a, n)).or_else(|| self.constant(a).map(|n| (b, n)));
            match op {
                BinOp::Add => either(),
                BinOp::Or => either().filter(|_| is_disjoint()),
                BinOp::Sub => Some((a, self.constant(b)?.wrapping_neg())),
                _ => None,
            }
        });
        split.map_or((value, 0, None), |(rest, constant)| (rest, constant, value.as_inst()))
    }

    fn as_product(&self, value: Value) -> (Value, i128, Option<InstId>) {
        let bits = self.function.types.bits_of(self.function.type_of(value).scalar()).min(127);
        let split = match self.function.op_of(value) {
            Some(Op::Binary(BinOp::Mul, a, b)) => {
                self.constant(b).map(|n| (a, n)).or_else(|| self.constant(a).map(|n| (b, n)))
            }
            Some(Op::Binary(BinOp::Shl, a, b)) => {
                self.constant(b).filter(|n| (0..bits.into()).contains(n)).map(|n| (a, 1 << n))
            }
            _ => None,
        };
        split.map_or((value, 1, None), |(rest, factor)| (rest, factor, value.as_inst()))
    }

    fn forms(&self, id: InstId) -> SmallVec<[(Key, Candidate); 2]> {
        let inst = &self.function[id];
        let Op::Binary(op @ (BinOp::Add | BinOp::Mul), a, b) = inst.op else {
            return SmallVec::new();
        };
        let form = |(first, second): (Value, Value)| {
            let (base, offset, outer) = self.as_sum(first);
            if op == BinOp::Mul {
                return (
                    Key { form: Form::Mul, base, stride: second },
                    Candidate { id, index: offset, constant: 0, path: [outer, None, None] },
                );
            }
            let (scaled, index, product) = self.as_product(second);
            let (stride, shift, inner) = self.as_sum(scaled);
            let constant = offset.wrapping_add(index.wrapping_mul(shift));
            (
                Key { form: Form::Add, base, stride },
                Candidate { id, index, constant, path: [outer, product, inner] },
            )
        };
        let is_plain = |&(first, second): &(Value, Value)| {
            !first.is_const() && (op == BinOp::Mul || !second.is_const())
        };
        let fits =
            inst.ty.scalar().int_bits().is_some_and(|bits| (2..=Int::MAX_WIDTH).contains(&bits));
        [(a, b), (b, a)].into_iter().filter(|pair| fits && is_plain(pair)).map(form).collect()
    }

    fn reduce_integer(
        &mut self,
        candidates: &mut ScopedMap<Key, Candidate>,
        block: BlockId,
        id: InstId,
    ) {
        let mut is_done = false;
        for (key, candidate) in self.forms(id) {
            let basis = candidates.insert(key, block, candidate).filter(|basis| basis.id != id);
            // With nothing looked through, it is a single instruction already.
            if let Some(basis) = basis.filter(|_| !is_done && candidate.path != [None; 3]) {
                is_done = self.rewrite(candidate, basis, key.stride);
            }
        }
    }

    fn rewrite(&mut self, candidate: Candidate, basis: Candidate, stride: Value) -> bool {
        let id = candidate.id;
        let width = self.function[id].ty.scalar().int_bits().unwrap_or(Int::MAX_WIDTH);
        let difference = |a: i128, b| Int::from_signed(width, a.wrapping_sub(b)).signed();
        let bump = Bump {
            stride,
            steps: difference(candidate.index, basis.index),
            constant: difference(candidate.constant, basis.constant),
        };
        if self.function.has_undef(stride) || !self.commit_bump(id, basis.id, bump) {
            return false;
        }
        if !self.cx.poison().poison_is_ub(basis.id) {
            self.make_wrapping(basis);
        }
        let value = self.add_bump(id, basis.id.into(), bump);
        self.editor.replace(id, value);
        true
    }

    /// Counts the rewrite as made, unless it costs more than it saves.
    fn commit_bump(&mut self, id: InstId, basis: InstId, bump: Bump) -> bool {
        let price = bump.cost(cost::words(self.function, self.function[id].ty).max(1));
        self.savings.add_use(bump.stride);
        let dead = self.savings.remove([id], |_| true);
        let objection = if dead.cost < price {
            Some("computing it afresh is cheaper than from a similar value")
        } else if dead.cost == price && !(bump.is_shift() && self.is_near(basis, id)) {
            // At the same price an addition is preferred to a multiplication only from nearby.
            Some("reuse would save nothing and lengthen a live range")
        } else {
            None
        };
        if let Some(reason) = objection {
            self.cx.remark(id, Remark::Declined(reason));
            self.savings.roll_back(dead);
            self.savings.remove_use(bump.stride);
            return false;
        }
        self.cx.remark(id, Remark::Rewrote("now computed from a similar, earlier value"));
        self.savings.add_use(basis.into());
        true
    }

    /// In the same block, or in its immediate dominator.
    fn is_near(&self, basis: InstId, id: InstId) -> bool {
        let [from, to] = [basis, id].map(|id| self.function.block_of(id));
        from == to || self.cx.dominators().parent(to) == Some(from)
    }

    /// Makes a basis compute its form modulo 2ⁿ, where it was poison.
    fn make_wrapping(&mut self, basis: Candidate) {
        for part in basis.path.into_iter().flatten().chain([basis.id]) {
            // Known bits may have shown that it is a sum, and they rest on flags too.
            if let Op::Binary(BinOp::Or, a, b) = self.editor[part].op {
                self.editor.set_op(part, Op::Binary(BinOp::Add, a, b));
            }
            self.editor.drop_poison_annotations(part);
        }
    }

    fn add_bump(&mut self, before: InstId, mut value: Value, bump: Bump) -> Value {
        if bump.steps != 0 {
            let stride = self.freezer.freeze(&mut self.editor, bump.stride);
            let (op, times) = match bump.steps.checked_neg() {
                Some(negated @ 1..) => (BinOp::Sub, negated),
                _ => (BinOp::Add, bump.steps),
            };
            let mut cursor = Cursor::before(&mut self.editor, before);
            let distance =
                if times == 1 { stride } else { cursor.binary_with(BinOp::Mul, stride, times) };
            value = cursor.binary(op, value, distance);
        }
        if bump.constant != 0 {
            value = Cursor::before(&mut self.editor, before).binary_with(
                BinOp::Add,
                value,
                bump.constant,
            );
        }
        value
    }
}

/// What is added to a basis: `steps * stride + constant`.
#[derive(Clone, Copy)]
struct Bump {
    stride: Value,
    steps: i128,
    constant: i128,
}

impl Bump {
    fn is_shift(self) -> bool {
        self.steps.unsigned_abs().is_power_of_two() || self.stride.is_const()
    }

    /// For values of `words` registers. In one register, scaling is part of the addition.
    fn cost(self, words: u32) -> u32 {
        let additions = words * (u32::from(self.steps != 0) + u32::from(self.constant != 0));
        if self.steps.unsigned_abs() <= 1 || words == 1 || self.stride.is_const() {
            return additions;
        }
        additions + words + u32::from(!self.is_shift())
    }
}
