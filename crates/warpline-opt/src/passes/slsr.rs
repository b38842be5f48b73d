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
//! must be one that cannot be poison, or is computed afresh without them.

mod addresses;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use warpline_ir::{BinOp, BlockId, Flags, Function, InstId, Int, Op, Value};

use crate::cost::{self, Ledger};
use crate::rewrite::{Available, Cursor, Draft, drop_poison_flags};
use crate::{Analyses, Remark, Tuning};

pub(crate) fn run(function: &Function, analyses: &dyn Analyses, _: &Tuning) -> Option<Function> {
    let mut reducer = Reducer {
        function,
        analyses,
        draft: Draft::new(function),
        flagless: FxHashSet::default(),
        ledger: Ledger::new(function, analyses.uses()),
    };
    // Addresses go first: what only they needed is then not worth reducing.
    reducer.reduce_addresses();
    let mut candidates = Available::new(analyses.dominators(), function.inst_count() / 4);
    for &block in analyses.dominators().preorder() {
        for id in function.insts_in(block) {
            let is_candidate = matches!(function[id].op, Op::Binary(BinOp::Add | BinOp::Mul, ..));
            if is_candidate && reducer.ledger.is_used(id) && reducer.draft.has(id) {
                reducer.reduce_integer(&mut candidates, block, id);
            }
        }
    }
    reducer.draft.finish_clean()
}

struct Reducer<'a> {
    function: &'a Function,
    analyses: &'a dyn Analyses,
    draft: Draft<'a>,
    ledger: Ledger<'a>,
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
type Key = (Form, Value, Value);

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
                let may_set = |x| self.analyses.bounds().of(self.function, x).may_set;
                inst.flags.contains(Flags::DISJOINT)
                    || inst.ty.int_bits().is_some_and(|bits| bits <= 64)
                        && may_set(a) & may_set(b) == 0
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
                    (Form::Mul, base, second),
                    Candidate { id, index: offset, constant: 0, path: [outer, None, None] },
                );
            }
            let (scaled, index, product) = self.as_product(second);
            let (stride, shift, inner) = self.as_sum(scaled);
            let constant = offset.wrapping_add(index.wrapping_mul(shift));
            (
                (Form::Add, base, stride),
                Candidate { id, index, constant, path: [outer, product, inner] },
            )
        };
        let is_plain = |&(first, second): &(Value, Value)| {
            !first.is_const() && (op == BinOp::Mul || !second.is_const())
        };
        let fits =
            inst.ty.scalar().int_bits().is_some_and(|bits| (2..=Int::WIDEST).contains(&bits));
        [(a, b), (b, a)].into_iter().filter(|pair| fits && is_plain(pair)).map(form).collect()
    }

    fn reduce_integer(
        &mut self,
        candidates: &mut Available<Key, Candidate>,
        block: BlockId,
        id: InstId,
    ) {
        let mut is_done = false;
        for (key, candidate) in self.forms(id) {
            let basis = candidates.insert(key, block, candidate).filter(|basis| basis.id != id);
            // With nothing looked through, it is a single instruction already.
            if let Some(basis) = basis.filter(|_| !is_done && candidate.path != [None; 3]) {
                is_done = self.rewrite(candidate, basis, key.2);
            }
        }
    }

    fn rewrite(&mut self, candidate: Candidate, basis: Candidate, stride: Value) -> bool {
        let (function, id) = (self.function, candidate.id);
        let ty = function[id].ty;
        let wrapped =
            |n| Int::from_signed(ty.scalar().int_bits().unwrap_or(Int::WIDEST), n).signed();
        let steps = wrapped(candidate.index.wrapping_sub(basis.index));
        let constant = wrapped(candidate.constant.wrapping_sub(basis.constant));
        let words = cost::words(function, ty).max(1);
        let is_shift = steps.unsigned_abs().is_power_of_two() || stride.is_const();
        let scaling = if steps.unsigned_abs() <= 1 || words == 1 || stride.is_const() {
            0
        } else {
            words + u32::from(!is_shift)
        };
        let price = words * (u32::from(steps != 0) + u32::from(constant != 0)) + scaling;

        self.ledger.keep(stride);
        let saving = self.ledger.remove([id], |_| true);
        // At the same price an addition is still preferred to a multiplication, if the basis is near.
        let home = function.block_of(id);
        let mut above =
            std::iter::successors(Some(home), |&block| self.analyses.dominators().parent(block));
        let is_near = above.by_ref().take(2).any(|block| block == function.block_of(basis.id));
        if saving.cost < price + u32::from(!(is_shift && is_near)) {
            let reason = match saving.cost < price {
                true => "computing it afresh is cheaper than from a similar value",
                false => "reuse would save nothing and lengthen a live range",
            };
            self.analyses.remark(id, Remark::Declined(reason));
            self.ledger.cancel(saving);
            self.ledger.forget(stride);
            return false;
        }
        self.analyses.remark(id, Remark::Rewrote("now computed from a similar, earlier value"));
        self.ledger.keep(basis.id.into());
        if !self.analyses.poison().is_fatal(basis.id) {
            for part in basis.path.into_iter().flatten().chain([basis.id]) {
                drop_poison_flags(self.draft.edit(), part);
            }
        }
        let mut cursor = Cursor::before(self.draft.edit(), id);
        let mut value = basis.id.into();
        if steps != 0 {
            let (op, times) = if steps < 0 && steps != i128::MIN {
                (BinOp::Sub, -steps)
            } else {
                (BinOp::Add, steps)
            };
            let bump =
                if times == 1 { stride } else { cursor.binary_with(BinOp::Mul, stride, times) };
            value = cursor.binary(op, value, bump);
        }
        if constant != 0 {
            value = cursor.binary_with(BinOp::Add, value, constant);
        }
        cursor.editor.replace(id, value);
        true
    }
}
