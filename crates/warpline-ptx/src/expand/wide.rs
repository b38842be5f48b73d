//! Integers wider than 64 bits, as 64-bit limbs with the lowest first.

use warpline_ir::{BinOp, Extension, IntPredicate};

use super::{Builder, Scalars, op};
use crate::Requirement;
use crate::machine::{Arg, Def, InstKind, Scalar, Storage};

pub(super) const ZERO: Scalar = Scalar { bits: 64, storage: Storage::Immediate(0) };

impl Builder {
    pub(crate) fn limbs(&self, x: Scalar) -> Scalars {
        let count = usize::from(x.bits.div_ceil(64));
        match x.storage {
            Storage::Limbs(first) => self.limbs[first as usize..][..count].into(),
            Storage::Immediate(value) => {
                let limb =
                    |index| Scalar::immediate(64, if index == 0 { value } else { value >> 63 });
                (0..count).map(limb).collect()
            }
            Storage::Reg(_) => [x].into_iter().collect(),
        }
    }

    pub(crate) fn join(&mut self, bits: u16, limbs: &[Scalar]) -> Scalar {
        self.limbs.extend_from_slice(limbs);
        Scalar { bits, storage: Storage::Limbs((self.limbs.len() - limbs.len()) as u32) }
    }

    pub(super) fn limb_by_limb(
        &mut self,
        a: Scalar,
        b: Scalar,
        mut combine: impl FnMut(&mut Builder, Scalar, Scalar) -> Scalar,
    ) -> Scalar {
        let pairs = self.limbs(a).into_iter().zip(self.limbs(b));
        let limbs: Scalars = pairs.map(|(a, b)| combine(self, a, b)).collect();
        self.join(a.bits, &limbs)
    }

    pub(super) fn extend_wide(&mut self, x: Scalar, bits: u16, extension: Extension) -> Scalar {
        let mut limbs = if x.is_wide() { self.limbs(x) } else { [x].into_iter().collect() };
        let last = limbs.len() - 1;
        let top = match x.bits - 64 * last as u16 {
            // One bit lives in a predicate, which no other register can stand in for.
            1 => self.any_resize(limbs[last], 1),
            rest => limbs[last].viewed_as(rest),
        };
        limbs[last] = self.resize(top, 64, extension);
        let fill = match extension {
            Extension::Zero => ZERO,
            Extension::Sign => self.binary_with(BinOp::AShr, limbs[last], 63),
        };
        limbs.resize(bits.div_ceil(64).into(), fill);
        self.join(bits, &limbs)
    }

    pub(super) fn wide_binary(&mut self, op: BinOp, a: Scalar, b: Scalar) -> Scalar {
        use BinOp::*;
        match op {
            Add | Sub => self.wide_sum(op, a, b),
            Mul => self.long_multiplication(a, b),
            And | Or | Xor => self.limb_by_limb(a, b, |builder, a, b| builder.binary(op, a, b)),
            Shl | LShr | AShr => self.shift(op, a, b),
            UDiv => self.wide_division(a, b)[0],
            URem => self.wide_division(a, b)[1],
            SDiv | SRem => {
                let signs = [a, b].map(|x| self.compare_with(IntPredicate::Slt, x, 0));
                let a = self.negate_if(signs[0], a);
                let b = self.negate_if(signs[1], b);
                let [quotient, remainder] = self.wide_division(a, b);
                if op == SRem {
                    return self.negate_if(signs[0], remainder);
                }
                let signs_differ = self.binary(Xor, signs[0], signs[1]);
                self.negate_if(signs_differ, quotient)
            }
            _ => {
                let prefers_a = op.picks_first_if().expect("only min and max are left");
                let test = self.compare(prefers_a, a, b);
                self.select(test, a, b)
            }
        }
    }

    /// No carry leaves the low limbs in which an operand is zero.
    fn wide_sum(&mut self, op: BinOp, a: Scalar, b: Scalar) -> Scalar {
        let pairs: Vec<_> = self.limbs(a).into_iter().zip(self.limbs(b)).collect();
        let carries = |&(a, b): &(Scalar, Scalar)| b != ZERO && (a != ZERO || op == BinOp::Sub);
        let first = pairs[..pairs.len() - 1].iter().position(carries).unwrap_or(pairs.len());
        let (alone, chained) = pairs.split_at(first);
        let mut sums: Scalars = alone.iter().map(|&(a, b)| self.binary(op, a, b)).collect();
        if !chained.is_empty() {
            sums.extend(self.with_carry(if op == BinOp::Add { "add" } else { "sub" }, chained));
        }
        self.join(a.bits, &sums)
    }

    fn with_carry(&mut self, name: &str, pairs: &[(Scalar, Scalar)]) -> Scalars {
        self.require(Requirement::new(20, 43), "arithmetic wider than 64 bits");
        let sums: Scalars = pairs.iter().map(|_| self.fresh(64)).collect();
        // The carry flag is no register, so the chain stays or goes as a whole.
        self.machine.add_with(InstKind::Opaque { is_pure: true }, |out| {
            for (index, (&sum, &(a, b))) in sums.iter().zip(pairs).enumerate() {
                if index == 0 {
                    write!(out, "{name}.cc.s64 ");
                } else {
                    write!(out, "\n\t{name}c.cc.s64 ");
                }
                Def(sum).write(out);
                for operand in [a, b] {
                    out.push(", ");
                    operand.write(out);
                }
                out.push(";");
            }
        });
        sums
    }

    fn long_multiplication(&mut self, a: Scalar, b: Scalar) -> Scalar {
        let left = self.limbs(a);
        let right = self.limbs(b);
        let mut total = a.constant_like(0);
        for (place, &digit) in right.iter().enumerate().filter(|(_, digit)| **digit != ZERO) {
            for (half, offset) in [("lo", place), ("hi", place + 1)] {
                let mut row = Scalars::from_elem(ZERO, left.len());
                for (slot, &other) in row[offset..].iter_mut().zip(&left) {
                    if other != ZERO {
                        *slot = op!(self, 64, "mul.{half}.u64", other, digit);
                    }
                }
                if row.iter().any(|&limb| limb != ZERO) {
                    let row = self.join(a.bits, &row);
                    total = self.binary(BinOp::Add, total, row);
                }
            }
        }
        total
    }

    pub(super) fn wide_shift(&mut self, op: BinOp, x: Scalar, amount: Scalar) -> Scalar {
        let extension = if op == BinOp::AShr { Extension::Sign } else { Extension::Zero };
        let padded = self.resize(x, x.bits.next_multiple_of(64) + 64, extension);
        let mut limbs = self.limbs(padded);
        let fill = limbs.pop().expect("one limb was added");
        // Limbs are ordered so that bits move towards the front.
        let (forwards, backwards) = match op {
            BinOp::Shl => (BinOp::Shl, BinOp::LShr),
            _ => (BinOp::LShr, BinOp::Shl),
        };
        if op == BinOp::Shl {
            limbs.reverse();
        }
        self.shift_by_limbs(&mut limbs, fill, amount);
        self.shift_within_limbs(&mut limbs, fill, amount, [forwards, backwards]);
        if op == BinOp::Shl {
            limbs.reverse();
        }
        self.join(x.bits, &limbs)
    }

    /// Moves limbs towards the front by `amount / 64`, in one stage for each bit of that.
    fn shift_by_limbs(&mut self, limbs: &mut [Scalar], fill: Scalar, amount: Scalar) {
        let count = limbs.len();
        for distance in (0..).map(|log| 1usize << log).take_while(|&distance| distance < count) {
            let bit = self.binary_with(BinOp::And, amount, 64 * distance as i64);
            let moves = self.compare_with(IntPredicate::Ne, bit, 0);
            for index in 0..count {
                let behind = limbs.get(index + distance).copied().unwrap_or(fill);
                limbs[index] = self.select(moves, behind, limbs[index]);
            }
        }
    }

    /// Moves bits towards the front by `amount % 64`.
    pub(super) fn shift_within_limbs(
        &mut self,
        limbs: &mut [Scalar],
        fill: Scalar,
        amount: Scalar,
        [forwards, backwards]: [BinOp; 2],
    ) {
        let within = self.binary_with(BinOp::And, amount, 63);
        if within.constant() == Some(0) {
            return;
        }
        // PTX defines a shift by 64 to give zero, which is what is wanted of `rest`.
        let rest = self.binary(BinOp::Sub, within.constant_like(64), within);
        for index in 0..limbs.len() {
            let mut shifted =
                |op, limb, amount| if limb == ZERO { ZERO } else { self.shift(op, limb, amount) };
            let behind = limbs.get(index + 1).copied().unwrap_or(fill);
            let own = shifted(forwards, limbs[index], within);
            let entering = shifted(backwards, behind, rest);
            limbs[index] = self.binary(BinOp::Or, own, entering);
        }
    }

    /// The operands fill their limbs. The highest limb that differs decides.
    pub(super) fn wide_compare(&mut self, predicate: IntPredicate, a: Scalar, b: Scalar) -> Scalar {
        let a = self.limbs(a);
        let b = self.limbs(b);
        if predicate.is_equality() {
            let difference = a.into_iter().zip(b).fold(ZERO, |so_far, (a, b)| {
                let difference = self.binary(BinOp::Xor, a, b);
                self.binary(BinOp::Or, so_far, difference)
            });
            return self.compare(predicate, difference, ZERO);
        }
        (1..a.len()).fold(self.compare(predicate.unsigned(), a[0], b[0]), |below, index| {
            let predicate = if index + 1 == a.len() { predicate } else { predicate.unsigned() };
            let here = self.compare(predicate, a[index], b[index]);
            let ties = self.compare(IntPredicate::Eq, a[index], b[index]);
            self.select(ties, below, here)
        })
    }
}
