//! Ranges and known bits of the integers of up to 64 bits.
//!
//! A range holds unless the value is poison. So it may justify rewriting what the value flows
//! into, but says nothing of the value once it is frozen or has lost its flags.

use warpline_ir::{
    Axis, BinOp, CastOp, DataFlowGraph, Extension, FactsId, Flags, Function, Geometry, Inst,
    InstId, Int, IntPredicate, Intrinsic, Op, Table, Value,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueRange {
    /// As signed numbers, both included.
    pub min: i64,
    pub max: i64,
    /// The bits that may be set, in the value sign-extended to 64 bits.
    pub possible_ones: u64,
}

impl ValueRange {
    fn any(bits: u16) -> ValueRange {
        let unused = 64 - bits.min(64);
        ValueRange { min: i64::MIN >> unused, max: i64::MAX >> unused, possible_ones: u64::MAX }
    }

    fn between(min: i64, max: i64) -> ValueRange {
        ValueRange { min, max, possible_ones: u64::MAX }.tightened()
    }

    /// Lets the range and the bits inform each other.
    fn tightened(mut self) -> ValueRange {
        if let Ok(largest) = i64::try_from(self.possible_ones) {
            (self.min, self.max) = (self.min.max(0), self.max.min(largest));
        }
        // Ranges that contradict each other belong to a value that is always poison.
        self.max = self.max.max(self.min);
        if self.min >= 0 {
            self.possible_ones &= u64::MAX.checked_shr(self.max.leading_zeros()).unwrap_or(0);
        }
        self
    }

    fn with_zeros(self, trailing: u32) -> ValueRange {
        ValueRange {
            possible_ones: self.possible_ones & u64::MAX.checked_shl(trailing).unwrap_or(0),
            ..self
        }
        .tightened()
    }

    fn union(self, other: ValueRange) -> ValueRange {
        ValueRange {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            possible_ones: self.possible_ones | other.possible_ones,
        }
    }

    fn intersection(self, other: ValueRange) -> ValueRange {
        ValueRange {
            min: self.min.max(other.min),
            max: self.max.min(other.max),
            possible_ones: self.possible_ones & other.possible_ones,
        }
        .tightened()
    }

    pub fn is_non_negative(self) -> bool {
        self.min >= 0
    }

    /// Whether the two have no set bit in common.
    pub fn is_disjoint_from(self, other: ValueRange) -> bool {
        self.possible_ones & other.possible_ones == 0
    }

    pub fn trailing_zeros(self) -> u32 {
        self.possible_ones.trailing_zeros()
    }

    pub fn fits_signed(self, bits: u16) -> bool {
        let any = ValueRange::any(bits);
        any.min <= self.min && self.max <= any.max
    }

    pub fn fits_unsigned(self, bits: u16) -> bool {
        self.min >= 0 && (bits >= 63 || self.max >> bits == 0)
    }

    /// Whether dividing by `divisor` gives the same in 32 bits.
    pub fn divides_in_32_bits(self, divisor: ValueRange, extension: Extension) -> bool {
        match extension {
            Extension::Zero => self.fits_unsigned(32) && divisor.fits_unsigned(32),
            // The smallest number over -1 overflows only in the narrow type.
            Extension::Sign => {
                self.fits_signed(32)
                    && divisor.fits_signed(32)
                    && (self.min > i32::MIN.into() || divisor.min >= 0)
            }
        }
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

    /// The no-wrap flags that are sure to hold of `self op other`.
    pub fn no_wrap(self, op: BinOp, other: ValueRange, bits: u16) -> Flags {
        let Some((min, max)) = self.exact(op, other) else { return Flags::empty() };
        let mut flags = Flags::empty();
        flags.set(Flags::NSW, -(1 << (bits - 1)) <= min && max < 1 << (bits - 1));
        flags.set(Flags::NUW, self.min >= 0 && other.min >= 0 && min >= 0 && max < 1 << bits);
        flags
    }

    /// The outcome of a comparison, if it is always the same.
    pub fn decides(self, predicate: IntPredicate, other: ValueRange) -> Option<bool> {
        let is_below = self.max < other.min;
        let is_above = self.min > other.max;
        if predicate.is_equality() {
            return (is_below || is_above).then_some(predicate == IntPredicate::Ne);
        }
        if !predicate.is_signed() && (self.min < 0 || other.min < 0) {
            return None;
        }
        match predicate.unsigned() {
            IntPredicate::Ult => (is_below || self.min >= other.max).then_some(is_below),
            IntPredicate::Ugt => (is_above || self.max <= other.min).then_some(is_above),
            _ => self.decides(predicate.negated(), other).map(|holds| !holds),
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Ranges(Table<InstId, ValueRange>);

impl Ranges {
    pub fn new(function: &Function) -> Ranges {
        let mut ranges = Ranges(Table::with_capacity(function.inst_count()));
        for (id, inst) in function.insts() {
            let range = match inst.ty.int_bits() {
                Some(bits @ ..=64) => ranges.compute(function, id, inst, bits),
                _ => ValueRange::any(64),
            };
            ranges.0.push(range);
        }
        ranges
    }

    /// For an integer of at most 64 bits. Of an instruction added since, nothing is known.
    #[inline]
    pub fn of(&self, function: &DataFlowGraph, value: Value) -> ValueRange {
        let known = match value.as_inst() {
            Some(id) => self.0.get(id).copied(),
            None => function.small_int(value).map(|n| ValueRange {
                min: n,
                max: n,
                possible_ones: n as u64,
            }),
        };
        known.unwrap_or_else(|| ValueRange::any(function.type_of(value).int_bits().unwrap_or(64)))
    }

    fn compute(&self, function: &Function, id: InstId, inst: &Inst, bits: u16) -> ValueRange {
        let any = ValueRange::any(bits);
        let of = |value| self.of(function, value);
        let range = match inst.op {
            Op::Binary(op, a, b) => return binary(op, inst.flags, of(a), of(b), bits),
            Op::Cast(op, x) => match function.type_of(x).int_bits() {
                Some(from @ ..=64) => cast(op, inst.flags, of(x), from, bits),
                _ => any,
            },
            Op::Select(_, a, b) => of(a).union(of(b)),
            Op::Phi(inputs) => self.phi(function, id, function.list(inputs), any),
            Op::Geometry(what, axis, _) => geometry(function, what, axis),
            Op::Intrinsic {
                intrinsic: Intrinsic::Ctlz | Intrinsic::Cttz | Intrinsic::Ctpop,
                ..
            } if bits > 2 => ValueRange::between(0, bits.into()),
            _ => any,
        };
        declared(function, inst.op).map_or(range, |declared| range.intersection(declared))
    }

    /// An input that comes later is understood only if it is the phi plus something earlier.
    fn phi(
        &self,
        function: &Function,
        phi: InstId,
        inputs: &[Value],
        any: ValueRange,
    ) -> ValueRange {
        let is_earlier = |value: Value| value.as_inst().is_none_or(|id| id < phi);
        let starts = inputs.iter().filter(|&&input| is_earlier(input));
        let mut range =
            starts.map(|&input| self.of(function, input)).reduce(ValueRange::union).unwrap_or(any);
        for &input in inputs.iter().filter(|&&input| !is_earlier(input)) {
            let Some(Inst { op: Op::Binary(BinOp::Add, a, b), flags, .. }) =
                function.definition(input)
            else {
                return any;
            };
            let step = match [*a, *b] {
                [own, step] | [step, own] if own == phi.into() && is_earlier(step) => {
                    self.of(function, step)
                }
                _ => return any,
            };
            let is_monotonic = flags.contains(Flags::NSW);
            let min = if is_monotonic && step.min >= 0 { range.min } else { any.min };
            let max = if is_monotonic && step.max <= 0 { range.max } else { any.max };
            range = ValueRange::between(min, max)
                .with_zeros(range.trailing_zeros().min(step.trailing_zeros()));
        }
        range
    }
}

/// What a `range` attribute or metadata says, unless that wraps as a signed range.
#[inline]
fn declared(function: &Function, op: Op) -> Option<ValueRange> {
    let range = match (op, op.facts()) {
        (Op::Param(index), _) => function.header.signature.params[index as usize].range,
        (_, FactsId::NONE) => None,
        (_, facts) => function.facts(facts).range,
    }?;
    let first = range.start.signed();
    let last = Int::new(range.end.width(), range.end.unsigned().wrapping_sub(1)).signed();
    (first <= last).then(|| ValueRange::between(first as i64, last as i64))
}

fn cast(op: CastOp, flags: Flags, x: ValueRange, from: u16, to: u16) -> ValueRange {
    match op {
        CastOp::SExt => x,
        CastOp::ZExt if x.is_non_negative() || flags.contains(Flags::NNEG) => {
            x.intersection(ValueRange::between(0, i64::MAX))
        }
        CastOp::ZExt => ValueRange::between(0, !(-1 << from)).with_zeros(x.trailing_zeros()),
        CastOp::Trunc if x.fits_signed(to) || flags.contains(Flags::NSW) => {
            x.intersection(ValueRange::any(to))
        }
        CastOp::Trunc => ValueRange::any(to).with_zeros(x.trailing_zeros()),
        _ => ValueRange::any(to),
    }
}

fn binary(op: BinOp, flags: Flags, a: ValueRange, b: ValueRange, bits: u16) -> ValueRange {
    use BinOp::*;
    let any = ValueRange::any(bits);
    let are_non_negative = a.min >= 0 && b.min >= 0;
    let amount = (b.min == b.max && (0..i64::from(bits)).contains(&b.min)).then_some(b.min as u32);
    match (op, amount) {
        (Add | Sub | Mul | Shl, _) => {
            let fits = |&(min, max): &(i128, i128)| min >= any.min.into() && max <= any.max.into();
            let clamp = |end: i128| end.clamp(any.min.into(), any.max.into()) as i64;
            let range = a.exact(op, b).filter(|range| flags.contains(Flags::NSW) || fits(range));
            let zeros = match op {
                Mul => a.trailing_zeros() + b.trailing_zeros(),
                Shl => a.trailing_zeros() + amount.unwrap_or(0),
                _ => a.trailing_zeros().min(b.trailing_zeros()),
            };
            range
                .map_or(any, |(min, max)| ValueRange::between(clamp(min), clamp(max)))
                .with_zeros(zeros)
        }
        (And, _) => {
            ValueRange { possible_ones: a.possible_ones & b.possible_ones, ..any }.tightened()
        }
        (Or | Xor, _) => {
            ValueRange { possible_ones: a.possible_ones | b.possible_ones, ..any }.tightened()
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
            ValueRange { possible_ones: (a.possible_ones & u64::MAX >> (64 - bits)) >> n, ..any }
                .tightened()
        }
        (LShr | AShr, _) if a.min >= 0 => ValueRange::between(0, a.max),
        (UDiv | SDiv, _) if are_non_negative => ValueRange::between(0, a.max / b.min.max(1)),
        (UDiv, _) if a.min >= 0 => ValueRange::between(0, a.max),
        (SDiv, _) if b.min > 0 => ValueRange::between(a.min.min(0) / b.min, a.max.max(0) / b.min),
        (URem, _) if b.min >= 0 => ValueRange::between(0, b.max - 1),
        (SRem, _) if are_non_negative => ValueRange::between(0, a.max.min(b.max - 1)),
        (URem | SRem, _) if a.min >= 0 => ValueRange::between(0, a.max),
        (SRem, _) if b.min > 0 => ValueRange::between(1 - b.max, b.max - 1),
        (SMin, _) => ValueRange::between(a.min.min(b.min), a.max.min(b.max)),
        (SMax, _) => ValueRange::between(a.min.max(b.min), a.max.max(b.max)),
        (UMin, _) => {
            let ceilings = [a, b].into_iter().filter(|x| x.min >= 0).map(|x| x.max);
            ceilings.min().map_or(a.union(b), |max| ValueRange::between(0, max))
        }
        (UMax, _) => a.union(b),
        _ => any,
    }
}

/// The hardware's limits, and the kernel's own.
fn geometry(function: &Function, what: Geometry, axis: Axis) -> ValueRange {
    let declared = &function.header.attributes.launch_bounds;
    let threads = match declared.required_threads.get(axis as usize) {
        _ if !function.header.is_kernel => i64::MAX,
        Some(&exactly) => exactly.into(),
        None if declared.max_threads.is_empty() => i64::MAX,
        None => declared.max_threads.iter().fold(1, |all: i64, &n| all.saturating_mul(n.into())),
    };
    let threads = threads.clamp(1, if axis == Axis::Z { 64 } else { 1024 });
    let blocks = if axis == Axis::X { i32::MAX.into() } else { 65535 };
    match what {
        Geometry::ThreadId => ValueRange::between(0, threads - 1),
        Geometry::BlockSize => ValueRange::between(1, threads),
        Geometry::BlockId => ValueRange::between(0, blocks - 1),
        Geometry::GridSize => ValueRange::between(1, blocks),
    }
}
