//! What each operation makes of its operands' ranges, and the flags that those guarantee it.

use warpline_ir::{BinOp, CastOp, Flags, IntPredicate};

use super::ValueRange;

impl ValueRange {
    pub fn binary(self, op: BinOp, flags: Flags, b: ValueRange, bits: u16) -> ValueRange {
        use BinOp::*;
        let a = self;
        let any = ValueRange::any(bits);
        let are_non_negative = a.min >= 0 && b.min >= 0;
        let amount =
            (b.min == b.max && (0..i64::from(bits)).contains(&b.min)).then_some(b.min as u32);
        match (op, amount) {
            (Add | Sub | Mul | Shl, _) => {
                let possible_ones = match (op, amount) {
                    (Add, _) if a.is_disjoint_from(b) => a.possible_ones | b.possible_ones,
                    (Shl, Some(n)) => sign_extended(a.possible_ones << n, bits),
                    (Shl, None) => zeros_below(a.trailing_zeros()),
                    (Mul, _) => zeros_below(a.trailing_zeros() + b.trailing_zeros()),
                    _ => zeros_below(a.trailing_zeros().min(b.trailing_zeros())),
                };
                let clamp = |end: i128| end.clamp(any.min.into(), any.max.into()) as i64;
                let (min, max) = match a.exact(op, b) {
                    Some((min, max)) if op == Sub && flags.contains(Flags::NUW) && a.min >= 0 => {
                        (clamp(min).max(0), clamp(max).min(a.max))
                    }
                    Some((min, max))
                        if flags.contains(Flags::NSW)
                            || min >= any.min.into() && max <= any.max.into() =>
                    {
                        (clamp(min), clamp(max))
                    }
                    _ => (any.min, any.max),
                };
                ValueRange { min, max, possible_ones }.tightened()
            }
            (And, _) => {
                let ceiling = |x: ValueRange| if x.min >= 0 { x.max } else { any.max };
                let possible_ones = a.possible_ones & b.possible_ones;
                ValueRange { min: any.min, max: ceiling(a).min(ceiling(b)), possible_ones }
                    .tightened()
            }
            (Or | Xor, _) => {
                let min = if op == Or && are_non_negative { a.min.max(b.min) } else { any.min };
                ValueRange { min, max: any.max, possible_ones: a.possible_ones | b.possible_ones }
                    .tightened()
            }
            (AShr, Some(n)) => ValueRange {
                min: a.min >> n,
                max: a.max >> n,
                possible_ones: (a.possible_ones as i64 >> n) as u64,
            },
            (LShr, Some(n)) if a.min >= 0 => {
                ValueRange { min: a.min >> n, max: a.max >> n, possible_ones: a.possible_ones >> n }
            }
            (LShr, Some(n @ 1..)) => {
                ValueRange { possible_ones: (a.possible_ones & mask(bits)) >> n, ..any }.tightened()
            }
            (LShr | AShr, _) if a.min >= 0 => ValueRange::between(0, a.max),
            (UDiv | SDiv, _) if are_non_negative => {
                ValueRange::between(a.min / b.max.max(1), a.max / b.min.max(1))
            }
            (UDiv, _) if a.min >= 0 => ValueRange::between(0, a.max),
            (UDiv, _) if b.min > 1 => ValueRange::between(0, (mask(bits) / b.min as u64) as i64),
            (SDiv, _) if b.min > 0 => {
                ValueRange::between(a.min.min(0) / b.min, a.max.max(0) / b.min)
            }
            (URem | SRem, _) if are_non_negative => ValueRange::between(0, a.max.min(b.max - 1)),
            (URem, _) if b.min >= 0 => ValueRange::between(0, b.max - 1),
            (URem | SRem, _) if a.min >= 0 => ValueRange::between(0, a.max),
            (SRem, _) if b.min > 0 => ValueRange::between(1 - b.max, b.max - 1),
            (SMin, _) => ValueRange::between(a.min.min(b.min), a.max.min(b.max)),
            (SMax, _) => ValueRange::between(a.min.max(b.min), a.max.max(b.max)),
            (UMin, _) => {
                let ceilings = [a, b].into_iter().filter(|x| x.min >= 0).map(|x| x.max);
                ceilings.min().map_or(a.union(b), |max| ValueRange::between(0, max))
            }
            (UMax, _) if are_non_negative => {
                ValueRange::between(a.min.max(b.min), a.max.max(b.max))
            }
            (UMax, _) => a.union(b),
            _ => any,
        }
    }

    pub fn cast(self, op: CastOp, flags: Flags, from: u16, to: u16) -> ValueRange {
        let any = ValueRange::any(to);
        match op {
            CastOp::SExt => self,
            CastOp::ZExt if self.is_non_negative() || flags.contains(Flags::NNEG) => {
                self.intersection(ValueRange::between(0, i64::MAX))
            }
            CastOp::ZExt => {
                ValueRange { possible_ones: self.possible_ones & mask(from), ..any }.tightened()
            }
            CastOp::Trunc if self.fits_signed(to) || flags.contains(Flags::NSW) => {
                self.intersection(any)
            }
            CastOp::Trunc => {
                ValueRange { possible_ones: sign_extended(self.possible_ones, to), ..any }
                    .tightened()
            }
            _ => any,
        }
    }

    /// As a signed number, true is -1.
    #[inline]
    pub fn compare(self, predicate: IntPredicate, other: ValueRange) -> ValueRange {
        let outcome = self.decides(predicate, other);
        outcome.map_or(ValueRange::any(1), |holds| ValueRange::constant(-i64::from(holds)))
    }

    /// The flags that are sure to hold of `self op other`.
    pub fn binary_flags(self, op: BinOp, other: ValueRange, bits: u16) -> Flags {
        use BinOp::*;
        let zeros = self.trailing_zeros();
        match (op, other.as_constant()) {
            (Add | Sub | Mul | Shl, _) => self.no_wrap(op, other, bits),
            (Or, _) if self.is_disjoint_from(other) => Flags::DISJOINT,
            (LShr | AShr, Some(n @ 0..)) if n <= zeros.into() => Flags::EXACT,
            (UDiv | SDiv, Some(n @ 1..)) if n.count_ones() == 1 && n.ilog2() <= zeros => {
                Flags::EXACT
            }
            _ => Flags::empty(),
        }
    }

    pub fn cast_flags(self, op: CastOp, to: u16) -> Flags {
        let mut flags = Flags::empty();
        flags.set(Flags::NSW, op == CastOp::Trunc && self.fits_signed(to));
        flags.set(Flags::NUW, op == CastOp::Trunc && self.fits_unsigned(to));
        flags.set(Flags::NNEG, op == CastOp::ZExt && self.is_non_negative());
        flags
    }

    /// The no-wrap flags that are sure to hold of `self op other`.
    pub fn no_wrap(self, op: BinOp, other: ValueRange, bits: u16) -> Flags {
        let Some((min, max)) = self.exact(op, other) else { return Flags::empty() };
        let mut flags = Flags::empty();
        flags.set(Flags::NSW, -(1 << (bits - 1)) <= min && max < 1 << (bits - 1));
        flags.set(Flags::NUW, self.min >= 0 && other.min >= 0 && min >= 0 && max < 1 << bits);
        flags
    }

    /// The range of the true result of an add, sub, mul or shl.
    #[inline]
    fn exact(self, op: BinOp, other: ValueRange) -> Option<(i128, i128)> {
        let [a, b, c, d] = [self.min, self.max, other.min, other.max].map(i128::from);
        let product = |c: i128, d: i128| {
            let [p, q, r, s] = [a * c, a * d, b * c, b * d];
            Some((p.min(q).min(r.min(s)), p.max(q).max(r.max(s))))
        };
        match op {
            BinOp::Add => Some((a + c, b + d)),
            BinOp::Sub => Some((a - d, b - c)),
            BinOp::Mul => product(c, d),
            BinOp::Shl if c >= 0 && d < 63 => product(1 << c, 1 << d),
            _ => None,
        }
    }
}

fn mask(bits: u16) -> u64 {
    u64::MAX >> (64 - bits)
}

fn sign_extended(ones: u64, bits: u16) -> u64 {
    ((ones << (64 - bits)) as i64 >> (64 - bits)) as u64
}

fn zeros_below(count: u32) -> u64 {
    u64::MAX.checked_shl(count).unwrap_or(0)
}
