//! Integer arithmetic. A value narrower than its register is extended only where the other bits
//! would matter.

use warpline_ir::{BinOp, Extension, Int, IntPredicate};

use super::{Builder, Scalars, inst, op};
use crate::machine::{Braces, Def, Scalar, Storage};

pub(super) fn sign_letter(extension: Extension) -> &'static str {
    match extension {
        Extension::Zero => "u",
        Extension::Sign => "s",
    }
}

fn as_int(x: Scalar) -> Option<Int> {
    x.constant().filter(|_| !x.is_wide()).map(|value| Int::from_signed(x.bits, value.into()))
}

impl Builder {
    /// `x` extended to all of its register.
    pub(crate) fn extend_in_register(&mut self, x: Scalar, extension: Extension) -> Scalar {
        let width = if x.is_wide() { x.bits.next_multiple_of(64) } else { x.width().max(16) };
        self.resize(x, width, extension)
    }

    pub(crate) fn zero_extend(&mut self, x: Scalar, bits: u16) -> Scalar {
        self.resize(x, bits, Extension::Zero)
    }

    /// Truncates or extends.
    pub(crate) fn resize(&mut self, x: Scalar, bits: u16, extension: Extension) -> Scalar {
        if bits <= x.bits {
            return self.any_resize(x, bits);
        }
        if bits > 64 {
            return self.extend_wide(x, bits, extension);
        }
        let is_signed = extension == Extension::Sign;
        if let Some(int) = as_int(x) {
            let value = if is_signed { int.signed() as i64 } else { int.unsigned() as i64 };
            return Scalar::immediate(bits, value);
        }
        let from = x.bits;
        let width = Scalar::immediate(bits, 0).width();
        let sign = sign_letter(extension);
        match from {
            1 => op!(self, bits, "selp.b{width}", if is_signed { "-1" } else { "1" }, "0", x),
            8 if self.is_extended(x, extension) => self.resize(x.viewed_as(16), bits, extension),
            8 | 16 | 32 => op!(self, bits, "cvt.{sign}{width}.{sign}{from}", x),
            _ => {
                let whole = self.any_resize(x, width);
                if !is_signed {
                    return op!(
                        self,
                        bits,
                        "and.b{width}",
                        whole,
                        whole.constant_like(!(-1 << from))
                    );
                }
                let spare = u32::from(width - from);
                let raised = op!(self, width, "shl.b{width}", whole, spare);
                op!(self, bits, "shr.s{width}", raised, spare)
            }
        }
    }

    /// Truncates, or extends with arbitrary bits.
    pub(crate) fn any_resize(&mut self, x: Scalar, bits: u16) -> Scalar {
        if x.constant().is_some() || bits == x.bits {
            return x.viewed_as(bits);
        }
        if x.is_wide() && bits <= x.bits {
            let limbs = self.limbs(x);
            return if bits > 64 { x.viewed_as(bits) } else { self.any_resize(limbs[0], bits) };
        }
        match (x.width(), x.viewed_as(bits).width()) {
            (1, _) | (_, 65..) => self.zero_extend(x, bits),
            (from, 1) => {
                let low = op!(self, from, "and.b{from}", x, "1");
                op!(self, 1, "setp.ne.b{from}", low, "0")
            }
            (from, to) if from == to => x.viewed_as(bits),
            (from, to) => op!(self, bits, "cvt.u{to}.u{from}", x),
        }
    }

    pub(crate) fn binary(&mut self, op: BinOp, a: Scalar, b: Scalar) -> Scalar {
        use BinOp::*;
        if let Some(x) = as_int(a)
            && let Some(y) = as_int(b)
            && let Some(folded) = op.fold(x, y)
        {
            return a.constant_like(folded.signed() as i64);
        }
        match (op, a.constant(), b.constant()) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, _, Some(0)) | (And, _, Some(-1)) => {
                return a;
            }
            (Add | Or | Xor, Some(0), _) | (And, Some(-1), _) => return b,
            (Mul | And, _, Some(0)) | (Mul | And | Shl | LShr, Some(0), _) => {
                return a.constant_like(0);
            }
            _ if a.is_wide() => return self.wide_binary(op, a, b),
            _ if a.bits == 1 => return self.predicate_binary(op, a, b),
            _ => {}
        }
        let bits = a.bits;
        let width = a.width();
        let extension = match op {
            SDiv | SRem | SMin | SMax | AShr => Extension::Sign,
            _ => Extension::Zero,
        };
        let sign = sign_letter(extension);
        match op {
            Add => op!(self, bits, "add.s{width}", a, b),
            Sub if a.constant() == Some(0) => op!(self, bits, "neg.s{width}", b),
            Sub => op!(self, bits, "sub.s{width}", a, b),
            Mul => op!(self, bits, "mul.lo.s{width}", a, b),
            And => {
                let both = op!(self, bits, "and.b{width}", a, b);
                let is_masked = [a, b].iter().any(|&x| self.is_extended(x, Extension::Zero));
                if is_masked { self.extended(both, Extension::Zero) } else { both }
            }
            Or => {
                let either = op!(self, bits, "or.b{width}", a, b);
                self.extended_like([a, b], either)
            }
            Xor if b.constant() == Some(-1) => op!(self, bits, "not.b{width}", a),
            Xor => {
                let differing = op!(self, bits, "xor.b{width}", a, b);
                self.extended_like([a, b], differing)
            }
            Shl | LShr | AShr => self.shift(op, a, b),
            _ => {
                let name = match op {
                    UDiv | SDiv => "div",
                    URem | SRem => "rem",
                    UMin | SMin => "min",
                    _ => "max",
                };
                let [a, b] = [a, b].map(|x| self.extend_in_register(x, extension));
                let result = op!(self, bits, "{name}.{sign}{width}", a, b);
                self.extended(result, extension)
            }
        }
    }

    pub(crate) fn binary_with(&mut self, op: BinOp, a: Scalar, constant: i64) -> Scalar {
        self.binary(op, a, a.constant_like(constant))
    }

    /// The whole product of two 16-bit or 32-bit values.
    pub(crate) fn multiply_wide(&mut self, extension: Extension, a: Scalar, b: Scalar) -> Scalar {
        let sign = sign_letter(extension);
        let bits = a.bits;
        op!(self, 2 * bits, "mul.wide.{sign}{bits}", a, b)
    }

    /// `amount` may have any width.
    pub(crate) fn shift(&mut self, op: BinOp, x: Scalar, amount: Scalar) -> Scalar {
        let amount = self.zero_extend(amount, 32);
        let width = x.width();
        match op {
            _ if amount.constant() == Some(0) || x.bits == 1 => x,
            _ if x.is_wide() => self.wide_shift(op, x, amount),
            BinOp::Shl => op!(self, x.bits, "shl.b{width}", x, amount),
            _ => {
                let extension = if op == BinOp::LShr { Extension::Zero } else { Extension::Sign };
                let sign = sign_letter(extension);
                let whole = self.extend_in_register(x, extension);
                let shifted = op!(self, x.bits, "shr.{sign}{width}", whole, amount);
                self.extended(shifted, extension)
            }
        }
    }

    fn predicate_binary(&mut self, op: BinOp, a: Scalar, b: Scalar) -> Scalar {
        use BinOp::*;
        let name = match op {
            Xor if b.constant() == Some(-1) => {
                return op!(self, 1, "not.pred", self.in_register(a));
            }
            Add | Sub | Xor => "xor",
            Mul | And | UMin | SMax => "and",
            Or | UMax | SMin => "or",
            // There is only one divisor and one shift amount for which the result is defined.
            URem | SRem => return a.constant_like(0),
            _ => return a,
        };
        op!(self, 1, "{name}.pred", self.in_register(a), self.in_register(b))
    }

    pub(crate) fn not(&mut self, x: Scalar) -> Scalar {
        self.binary_with(BinOp::Xor, x, -1)
    }

    pub(crate) fn negate_if(&mut self, test: Scalar, x: Scalar) -> Scalar {
        let negated = self.binary(BinOp::Sub, x.constant_like(0), x);
        self.select(test, negated, x)
    }

    pub(crate) fn compare(&mut self, predicate: IntPredicate, a: Scalar, b: Scalar) -> Scalar {
        use IntPredicate::*;
        if let Some((a, b)) = as_int(a).zip(as_int(b)) {
            return Scalar::immediate(1, predicate.holds(a, b).into());
        }
        if a.bits == 1 && predicate.is_equality() {
            let differ = self.binary(BinOp::Xor, a, b);
            return if predicate == Ne { differ } else { self.not(differ) };
        }
        let extension = if predicate.is_signed() { Extension::Sign } else { Extension::Zero };
        let [a, b] = [a, b].map(|x| self.extend_in_register(x, extension));
        if a.is_wide() {
            return self.wide_compare(predicate, a, b);
        }
        let sign = if predicate.is_equality() { "b" } else { sign_letter(extension) };
        let width = a.bits;
        let name = match predicate {
            Eq => "eq",
            Ne => "ne",
            Ult | Slt => "lt",
            Ule | Sle => "le",
            Ugt | Sgt => "gt",
            Uge | Sge => "ge",
        };
        op!(self, 1, "setp.{name}.{sign}{width}", a, b)
    }

    pub(crate) fn compare_with(&mut self, predicate: IntPredicate, a: Scalar, b: i64) -> Scalar {
        self.compare(predicate, a, a.constant_like(b))
    }

    pub(crate) fn select(&mut self, test: Scalar, a: Scalar, b: Scalar) -> Scalar {
        match (test.constant(), a.width()) {
            (Some(0), _) => b,
            (Some(_), _) => a,
            _ if a == b => a,
            (_, 1) if a.constant() == Some(-1) => self.binary(BinOp::Or, test, b),
            (_, 1) => {
                let first = self.binary(BinOp::And, test, a);
                let otherwise = self.not(test);
                let second = self.binary(BinOp::And, otherwise, b);
                self.binary(BinOp::Or, first, second)
            }
            (_, 65..) => self.limb_by_limb(a, b, |builder, a, b| builder.select(test, a, b)),
            (_, width) => {
                let chosen = op!(self, a.bits, "selp.b{width}", a, b, test);
                self.extended_like([a, b], chosen)
            }
        }
    }

    /// One scalar made of `pieces`, lowest first.
    pub(crate) fn concatenate(&mut self, pieces: &[Scalar]) -> Scalar {
        let bits = pieces.iter().map(|piece| piece.bits).sum();
        let is_uniform = pieces.iter().all(|piece| piece.bits == pieces[0].bits);
        let is_constant = pieces.iter().all(|piece| piece.constant().is_some());
        match (pieces, pieces[0].bits) {
            (&[only], _) => only,
            (_, 8) if let Some(whole) = self.rejoined(pieces) => whole,
            (_, 64) if is_uniform => self.join(bits, pieces),
            ([_, _], 16 | 32) if is_uniform && !is_constant => {
                op!(self, bits, "mov.b{bits}", Braces(pieces))
            }
            ([_, _, _, _], 8) if is_uniform && !is_constant => {
                let [a, b, c, d] = [0, 1, 2, 3].map(|index| self.any_resize(pieces[index], 32));
                let low = op!(self, 32, "prmt.b32", a, b, "0x3340");
                let high = op!(self, 32, "prmt.b32", c, d, "0x3340");
                op!(self, 32, "prmt.b32", low, high, "0x5410")
            }
            _ => {
                let (low, high) = pieces.split_at(pieces.len().next_power_of_two() / 2);
                let [low, high] = [low, high].map(|half| self.concatenate(half));
                if low.bits == high.bits && matches!(low.bits, 16 | 32 | 64) && pieces.len() > 2 {
                    return self.concatenate(&[low, high]);
                }
                let high = self.any_resize(high, bits);
                let high = self.binary_with(BinOp::Shl, high, low.bits.into());
                let low = self.zero_extend(low, bits);
                self.binary(BinOp::Or, low, high)
            }
        }
    }

    /// `x` cut into pieces of `bits` bits, lowest first.
    pub(crate) fn split(&mut self, x: Scalar, bits: u16) -> Scalars {
        if x.is_wide() && x.bits.is_multiple_of(64) && 64u16.is_multiple_of(bits) {
            return self.limbs(x).into_iter().flat_map(|limb| self.split(limb, bits)).collect();
        }
        match (x.storage, x.bits, bits) {
            (Storage::Reg(_), 32, 16) | (Storage::Reg(_), 64, 32) => {
                let halves = [(); 2].map(|()| self.fresh(bits));
                let width = x.bits;
                inst!(self, Pure, "mov.b{width}", Braces(&halves.map(Def)), x);
                halves.into_iter().collect()
            }
            (Storage::Reg(_), 32, 8) => (0..4).map(|index| self.byte_of(x, index)).collect(),
            (Storage::Reg(_), 64, 8 | 16) => {
                self.split(x, 32).into_iter().flat_map(|half| self.split(half, bits)).collect()
            }
            _ => (0..x.bits / bits).map(|index| self.field(x, index * bits, bits)).collect(),
        }
    }

    /// The `bits` bits of `x` from bit `first` up.
    pub(crate) fn field(&mut self, x: Scalar, first: u16, bits: u16) -> Scalar {
        let whole = if x.is_wide() || x.bits == 1 { x } else { x.viewed_as(x.width()) };
        let lowered = self.binary_with(BinOp::LShr, whole, first.into());
        self.any_resize(lowered, bits)
    }
}
