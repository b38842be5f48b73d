//! The operators on terms, each of which gives its result in normal form.

use warpline_ir::Extension::{self, Sign, Zero};
use warpline_ir::{BinOp, FloatPredicate, Int, IntPredicate};

use super::{Kind, Range, Term, Terms};
use crate::float::{Arithmetic, Operation};

impl Terms {
    pub(crate) fn not(&self, x: Term) -> Term {
        let node = self.node(x);
        match node.kind {
            Kind::Not => node.args[0],
            _ if node.width == 1 => self.make(Kind::Not, &[x], 1),
            _ => self.linear(-1, x, -1),
        }
    }

    pub(crate) fn or(&self, a: Term, b: Term) -> Term {
        let (a, b) = (a.min(b), a.max(b));
        let later = self.node(b);
        match later.kind {
            _ if a == Term::FALSE || a == b => b,
            _ if a == Term::TRUE => a,
            Kind::Not if later.args[0] == a => Term::TRUE,
            Kind::Binary(BinOp::Or) if later.args.contains(&a) => b,
            _ => self.intern(Kind::Binary(BinOp::Or), &[a, b], 1),
        }
    }

    pub(crate) fn and(&self, a: Term, b: Term) -> Term {
        self.not(self.or(self.not(a), self.not(b)))
    }

    pub(crate) fn any(&self, conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(Term::FALSE, |a, b| self.or(a, b))
    }

    pub(crate) fn all(&self, conditions: impl IntoIterator<Item = Term>) -> Term {
        self.not(self.any(conditions.into_iter().map(|condition| self.not(condition))))
    }

    pub(crate) fn select(&self, condition: Term, a: Term, b: Term) -> Term {
        let node = self.node(condition);
        match (condition, a, b) {
            (Term::TRUE, ..) => a,
            _ if condition == Term::FALSE || a == b => b,
            _ if node.kind == Kind::Not => self.select(node.args[0], b, a),
            (_, Term::TRUE, Term::FALSE) => condition,
            (_, Term::FALSE, Term::TRUE) => self.not(condition),
            _ => self.intern(Kind::Select, &[condition, a, b], self.width(a)),
        }
    }

    pub(crate) fn binary(&self, op: BinOp, a: Term, b: Term) -> Term {
        let width = self.width(a);
        let swaps = op.is_commutative()
            && (self.constant(a).is_some(), a) > (self.constant(b).is_some(), b);
        let (a, b) = if swaps { (b, a) } else { (a, b) };
        let known = self.constant(b).map(Int::unsigned);
        let amount = known.filter(|&n| n < width.into()).map(|n| n as u16);
        let exponent = known.filter(|n| n.is_power_of_two()).map(|n| n.ilog2() as u16);
        let field = |sign, lowest, length| self.extend(sign, self.slice(a, lowest, length), width);
        match op {
            BinOp::Add => self.add(a, b),
            BinOp::Sub => self.subtract(a, b),
            BinOp::Mul => self.multiply(a, b),
            BinOp::Or if width == 1 => self.or(a, b),
            BinOp::And if width == 1 => self.and(a, b),
            BinOp::Xor if width == 1 => self.select(b, self.not(a), a),
            _ if let Some(first) = op.picks_first_if() => {
                self.select(self.compare(first, a, b), a, b)
            }
            BinOp::Shl if let Some(n) = amount => self.linear(1 << n, a, 0),
            BinOp::LShr if let Some(n) = amount => field(Zero, n, width - n),
            BinOp::AShr if let Some(n) = amount => field(Sign, n, width - n),
            BinOp::UDiv if let Some(n) = exponent => field(Zero, n, width - n),
            BinOp::URem if let Some(n) = exponent => {
                self.binary(BinOp::And, a, self.number(width, (1 << n) - 1))
            }
            BinOp::SDiv | BinOp::SRem if self.is_non_negative(a) && self.is_non_negative(b) => {
                self.binary(if op == BinOp::SDiv { BinOp::UDiv } else { BinOp::URem }, a, b)
            }
            BinOp::SDiv if let Some(n) = exponent.filter(|n| (1..width - 1).contains(n)) => {
                let bias =
                    self.extend(Zero, self.extend(Sign, self.slice(a, width - 1, 1), n), width);
                self.binary(BinOp::AShr, self.add(a, bias), self.number(width, n.into()))
            }
            BinOp::SRem if exponent.is_some_and(|n| (1..width - 1).contains(&n)) => {
                self.subtract(a, self.multiply(self.binary(BinOp::SDiv, a, b), b))
            }
            BinOp::And | BinOp::Or if a == b => a,
            BinOp::And if known == Some(0) => b,
            BinOp::And if let Some((lowest, length)) = known.and_then(run_of_ones) => {
                self.linear(1 << lowest, field(Zero, lowest, length), 0)
            }
            BinOp::Xor if a == b => self.number(width, 0),
            BinOp::Xor if self.range(b) == Range::only(-1) => self.not(a),
            BinOp::Or | BinOp::Xor if self.lies_below(a, b) || self.lies_below(b, a) => {
                self.add(a, b)
            }
            _ => self.make(Kind::Binary(op), &[a, b], width),
        }
    }

    fn is_non_negative(&self, x: Term) -> bool {
        self.range(x).min >= 0
    }

    /// Whether all the bits that `low` may have are below those that `high` may have.
    fn lies_below(&self, low: Term, high: Term) -> bool {
        self.is_non_negative(low)
            && 128 - self.range(low).max.leading_zeros() <= self.trailing_zeros(high)
    }

    pub(crate) fn equal(&self, a: Term, b: Term) -> Term {
        self.is_zero(self.subtract(a, b))
    }

    pub(crate) fn is_zero(&self, x: Term) -> Term {
        let node = self.node(x);
        let range = self.range(x);
        let is_constant = |&arm: &Term| self.constant(arm).is_some();
        match node.kind {
            _ if node.width == 1 => self.not(x),
            _ if range.min > 0 || range.max < 0 => Term::FALSE,
            Kind::Extend(_) => self.is_zero(node.args[0]),
            Kind::Select if node.args[1..].iter().all(is_constant) => {
                self.select(node.args[0], self.is_zero(node.args[1]), self.is_zero(node.args[2]))
            }
            // Of `x` and `-x`, the one whose first coefficient is the smaller.
            Kind::Sum(ref coefficients) if coefficients[0] > 1 << (node.width - 1) => {
                self.is_zero(self.linear(-1, x, 0))
            }
            _ => self.make(Kind::IsZero, &[x], 1),
        }
    }

    pub(crate) fn less(&self, sign: Extension, a: Term, b: Term) -> Term {
        let left = self.range(a);
        let right = self.range(b);
        let width = self.width(a);
        let largest =
            Int::from_signed(width, if sign == Sign { Range::full(width).max } else { -1 });
        let smallest = Int::new(width, !largest.unsigned());
        match (sign, self.constant(a), self.constant(b)) {
            (_, Some(a), _) if a == largest => Term::FALSE,
            (_, _, Some(b)) if b == smallest => Term::FALSE,
            _ if a == b => Term::FALSE,
            (Zero, ..) if left.min >= 0 && right.min >= 0 => self.less(Sign, a, b),
            (Zero, ..) if left.min >= 0 && right.max < 0 => Term::TRUE,
            (Sign, ..) if left.max < right.min => Term::TRUE,
            (Sign, ..) if left.min >= right.max => Term::FALSE,
            (_, Some(_), None) => self.not(self.less(sign, b, self.linear(1, a, 1))),
            _ => self.make(Kind::Less(sign), &[a, b], 1),
        }
    }

    pub(crate) fn compare(&self, predicate: IntPredicate, a: Term, b: Term) -> Term {
        let sign = if predicate.is_signed() { Sign } else { Zero };
        match predicate.unsigned() {
            IntPredicate::Eq => self.equal(a, b),
            IntPredicate::Ult => self.less(sign, a, b),
            IntPredicate::Ugt => self.less(sign, b, a),
            _ => self.not(self.compare(predicate.negated(), a, b)),
        }
    }

    /// Up to 32 bits, that the result's extension is not the result of the extensions. Where that
    /// is known to be false it is an equation, which is what rewrites of indices rest on.
    pub(crate) fn overflows(&self, op: BinOp, sign: Extension, a: Term, b: Term) -> Term {
        let width = self.width(a);
        let exact = self.range(a).exact(op, self.range(b)).filter(|range| range.fits(width));
        let is_non_negative =
            |range: Range| range.min >= 0 && self.is_non_negative(a) && self.is_non_negative(b);
        if exact.is_some_and(|range| sign == Sign || is_non_negative(range)) {
            return Term::FALSE;
        }
        if width <= 32 {
            let wide = self.binary(op, self.extend(sign, a, 64), self.extend(sign, b, 64));
            return self.not(self.equal(self.extend(sign, self.binary(op, a, b), 64), wide));
        }
        let is_neutral = |x| self.range(x) == Range::only((op == BinOp::Mul).into());
        match op {
            _ if is_neutral(b) || op != BinOp::Sub && is_neutral(a) => Term::FALSE,
            BinOp::Sub => self.make(Kind::Overflows(op, sign), &[a, b], 1),
            _ => self.make(Kind::Overflows(op, sign), &[a.min(b), a.max(b)], 1),
        }
    }

    pub(crate) fn slice(&self, x: Term, lowest: u16, width: u16) -> Term {
        let node = self.node(x);
        let inner = node.args.last().map_or(0, |&last| self.width(last));
        match node.kind {
            _ if width == node.width => x,
            Kind::Slice(skipped) => self.slice(node.args[0], skipped + lowest, width),
            Kind::Extend(_) | Kind::Concatenate if lowest + width <= inner => {
                self.slice(node.args[node.args.len() - 1], lowest, width)
            }
            Kind::Extend(sign) if lowest < inner => {
                self.extend(sign, self.slice(node.args[0], lowest, inner - lowest), width)
            }
            Kind::Extend(Zero) => self.number(width, 0),
            Kind::Extend(Sign) => self.extend(Sign, self.slice(node.args[0], inner - 1, 1), width),
            Kind::Concatenate if lowest >= inner => self.slice(node.args[0], lowest - inner, width),
            Kind::Sum(_) | Kind::Product | Kind::Binary(BinOp::And | BinOp::Or | BinOp::Xor)
                if lowest == 0 =>
            {
                if let Some(&known) = self.truncations.borrow().get(&(x, width)) {
                    return known;
                }
                let args: Vec<_> = node.args.iter().map(|&arg| self.slice(arg, 0, width)).collect();
                let narrow =
                    super::Node { kind: node.kind.clone(), args: node.args.clone(), width };
                let result = self.rebuild(&narrow, &args);
                self.truncations.borrow_mut().insert((x, width), result);
                result
            }
            _ => self.make(Kind::Slice(lowest), &[x], width),
        }
    }

    pub(crate) fn extend(&self, sign: Extension, x: Term, width: u16) -> Term {
        let node = self.node(x);
        let extended =
            || node.args.iter().map(|&arg| self.extend(Sign, arg, width)).collect::<Vec<_>>();
        match node.kind {
            _ if width == node.width => x,
            _ if sign == Zero && self.is_non_negative(x) => self.extend(Sign, x, width),
            Kind::Extend(inner) if sign == Sign => self.extend(inner, node.args[0], width),
            _ if sign == Zero || self.unwrapped(&node).is_none() => {
                self.make(Kind::Extend(sign), &[x], width)
            }
            Kind::Sum(ref coefficients) => {
                let wide = coefficients.iter().map(|&n| Int::new(node.width, n).signed() as u128);
                self.combination(width, &extended(), &wide.collect::<Vec<_>>())
            }
            Kind::Product => {
                extended().into_iter().fold(self.number(width, 1), |a, b| self.multiply(a, b))
            }
            // It lost no bits.
            Kind::Slice(0) => self.resize(Sign, node.args[0], width),
            _ => self.make(Kind::Extend(sign), &[x], width),
        }
    }

    pub(crate) fn resize(&self, sign: Extension, x: Term, width: u16) -> Term {
        if width > self.width(x) { self.extend(sign, x, width) } else { self.slice(x, 0, width) }
    }

    pub(crate) fn concatenate(&self, high: Term, low: Term) -> Term {
        let node = self.node(high);
        let below = self.width(low);
        let width = node.width + below;
        match node.kind {
            Kind::Constant(0) => self.extend(Zero, low, width),
            Kind::Slice(lowest)
                if lowest >= below && self.slice(node.args[0], lowest - below, below) == low =>
            {
                self.slice(node.args[0], lowest - below, width)
            }
            Kind::Concatenate => {
                self.concatenate(node.args[0], self.concatenate(node.args[1], low))
            }
            _ => self.make(Kind::Concatenate, &[high, low], width),
        }
    }

    pub(crate) fn float(&self, how: Arithmetic, operation: Operation, args: &[Term]) -> Term {
        let mut args = args.to_vec();
        match operation {
            Operation::Compare(predicate) => {
                return self.compare_floats(how, predicate, args[0], args[1]);
            }
            _ if operation.is_commutative() => args[..2].sort_unstable(),
            _ => {}
        }
        self.make(Kind::Float(how, operation), &args, how.result_width(operation))
    }

    /// Numbers are ordered as their signed magnitudes are.
    fn compare_floats(&self, how: Arithmetic, predicate: FloatPredicate, a: Term, b: Term) -> Term {
        let width = self.width(a);
        let magnitude = |x| self.extend(Zero, self.slice(x, 0, width - 1), width);
        let is_nan = |x| self.less(Zero, self.number(width, how.infinity()), magnitude(x));
        let rank = |x| {
            let min = self.number(width, if how.flushes { how.smallest_normal() } else { 0 });
            let size = self.select(
                self.less(Zero, magnitude(x), min),
                self.number(width, 0),
                magnitude(x),
            );
            self.select(self.slice(x, width - 1, 1), self.linear(-1, size, 0), size)
        };
        let on =
            |outcome: FloatPredicate| self.number(1, (predicate as u8 & outcome as u8 != 0).into());
        let otherwise = self.select(
            self.less(Sign, rank(b), rank(a)),
            on(FloatPredicate::Ogt),
            on(FloatPredicate::Oeq),
        );
        let is_less = self.less(Sign, rank(a), rank(b));
        let ordered = self.select(is_less, on(FloatPredicate::Olt), otherwise);
        self.select(self.or(is_nan(a), is_nan(b)), on(FloatPredicate::Uno), ordered)
    }
}

/// Where it starts and how long it is, if the ones of `mask` are all next to each other.
fn run_of_ones(mask: u128) -> Option<(u16, u16)> {
    let lowest = mask.trailing_zeros();
    let length = mask.count_ones();
    (lowest + length + mask.leading_zeros() == 128).then_some((lowest as u16, length as u16))
}
