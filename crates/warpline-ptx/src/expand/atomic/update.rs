//! The operations of `atomicrmw`: one `atom` where PTX has it, and else a loop of compare-and-swap.

use warpline_ir::BinOp::{self, *};
use warpline_ir::{Align, Float, FloatPredicate, IntPredicate, RmwOp};

use crate::Requirement;
use crate::expand::float::{number, suffix};
use crate::expand::{Builder, FloatOp, Place, Scalars, inst};
use crate::machine::{Base, Def, Scalar};

/// 2^-101. Flushing makes no difference to the sum of any `f32` and one of at least this magnitude:
///
/// - The addend's neighbours are at least 2^-125 away, and a subnormal number is less than half of
///   that. So their sum rounds to the addend, as it does if that number is taken for zero.
/// - A sum below 2^-126 needs both terms to be above 2^-102. Then both are multiples of 2^-125, and
///   so is the sum, which therefore is zero and not subnormal.
const MIN_FLUSH_PROOF_ADDEND: f64 = 1.0 / (1u128 << 101) as f64;

/// What an `atomicrmw` does to each lane of the value in memory.
#[derive(Clone, Copy)]
pub(crate) struct Update {
    pub(crate) op: RmwOp,
    pub(crate) value: Scalar,
    pub(crate) lane_bits: u16,
    /// The format of the lanes, if the operation is on floats.
    pub(crate) float: Option<Float>,
    /// An `f32` addition must not flush, though `atom` would.
    pub(crate) keeps_subnormals: bool,
}

impl Update {
    /// Whether the operation is the same on the whole value as on each lane.
    fn ignores_lanes(self) -> bool {
        self.lane_bits == self.value.bits
            || matches!(self.op, RmwOp::Xchg | RmwOp::And | RmwOp::Nand | RmwOp::Or | RmwOp::Xor)
    }
}

impl Builder {
    /// `None` if the target has no instruction for it.
    pub(super) fn native_update(&mut self, place: Place, update: Update) -> Option<Scalar> {
        let Update { op, value, float, .. } = update;
        match (op, float, value.bits) {
            (RmwOp::FAdd, Some(Float::Single), 32) if update.keeps_subnormals => {
                Some(self.add_without_flushing(place, value))
            }
            (RmwOp::FAdd, Some(float), bits) => {
                let needs = match (float, bits) {
                    (Float::Single, 32) => Requirement::NONE,
                    (Float::Double, 64) => Requirement::new(60, 50),
                    (Float::Half, 16) => Requirement::new(70, 63),
                    (Float::Half, 32) => Requirement::new(60, 62),
                    (Float::BFloat, 16 | 32) => Requirement::new(90, 78),
                    _ => return None,
                };
                self.try_use(needs).then(|| self.add_floats(place, float, value))
            }
            _ if update.ignores_lanes() => self.update_integer(place, op, value),
            _ => None,
        }
    }

    fn add_floats(&mut self, place: Place, float: Float, addend: Scalar) -> Scalar {
        let [order, scope] = place.order;
        let space = self.space(place.space);
        let keep = if float.bits() == 16 { ".noftz" } else { "" };
        let lanes = if addend.bits > float.bits() { "x2" } else { "" };
        let opcode = format!("atom{order}{scope}{space}.add{keep}.{}{lanes}", suffix(float));
        let old = self.fresh(addend.bits);
        let addend = self.float_arg(float, addend);
        inst!(self, Effect, "{opcode}", Def(old), place.address, addend);
        old
    }

    /// On global memory `atom.add.f32` flushes, so it is given only the addends for which that
    /// cannot matter.
    fn add_without_flushing(&mut self, place: Place, addend: Scalar) -> Scalar {
        let is_tiny = if let Some(bits) = addend.constant() {
            let magnitude = f64::from(f32::from_bits(bits as u32).abs());
            Scalar::immediate(1, (magnitude < MIN_FLUSH_PROOF_ADDEND).into())
        } else {
            let magnitude = self.float(FloatOp::Absolute, Float::Single, &[addend]);
            let limit = number(Float::Single, MIN_FLUSH_PROOF_ADDEND);
            self.compare_floats(FloatPredicate::Olt, Float::Single, magnitude, limit)
        };
        self.if_else(
            is_tiny,
            |builder| [builder.add_tiny(place, addend)],
            |builder| [builder.add_floats(place, Float::Single, addend)],
        )[0]
    }

    /// A swap that fails writes back what it found. If the addend is too small to change that, the
    /// swap has done the addition, whatever other threads do next.
    ///
    /// The first guess is -0, the only number that a zero changes. So a zero takes one instruction,
    /// and so does any tiny addend once the total is of ordinary size.
    fn add_tiny(&mut self, place: Place, addend: Scalar) -> Scalar {
        let first = [number(Float::Single, -0.0), addend];
        let [old, _] = self.do_while(first, |builder, [guess, sum]| {
            let found = builder.atom("cas", place, &[guess, sum]);
            let sum = builder.float(FloatOp::rounded("add"), Float::Single, &[found, addend]);
            let has_failed = builder.compare(IntPredicate::Ne, found, guess);
            let would_change = builder.compare(IntPredicate::Ne, sum, found);
            ([found, sum], builder.binary(And, has_failed, would_change))
        });
        old
    }

    fn update_integer(&mut self, place: Place, op: RmwOp, value: Scalar) -> Option<Scalar> {
        let [order, scope] = place.order;
        let space = self.space(place.space);
        let bits = value.bits;
        let (name, value) = match (op, bits) {
            (RmwOp::Xchg, 32..) => return Some(self.atom("exch", place, &[value])),
            (RmwOp::UIncWrap, 32) => ("inc.u", value),
            (RmwOp::UDecWrap, 32) => ("dec.u", value),
            (_, ..32 | 65..) => return None,
            (RmwOp::Add, _) => ("add.u", value),
            (RmwOp::Sub, _) => ("add.u", self.binary(Sub, value.constant_like(0), value)),
            (_, 64) if !self.try_use(Requirement::new(32, 32)) => return None,
            (RmwOp::And, _) => ("and.b", value),
            (RmwOp::Or, _) => ("or.b", value),
            (RmwOp::Xor, _) => ("xor.b", value),
            (RmwOp::Max, _) => ("max.s", value),
            (RmwOp::Min, _) => ("min.s", value),
            (RmwOp::UMax, _) => ("max.u", value),
            (RmwOp::UMin, _) => ("min.u", value),
            _ => return None,
        };
        let old = self.fresh(bits);
        inst!(
            self,
            Effect,
            "atom{order}{scope}{space}.{name}{bits}",
            Def(old),
            place.address,
            value
        );
        Some(old)
    }

    /// A value narrower than 32 bits is updated within the word that holds it.
    pub(super) fn update_in_loop(
        &mut self,
        place: Place,
        bits: u16,
        update: impl Fn(&mut Builder, Scalar) -> Scalar,
    ) -> Scalar {
        let mut word_place = place;
        let mut position = Scalar::immediate(32, 0);
        if bits < 32 && place.align.bytes() < 4 {
            let pointer = self.pointer(place.address, 64);
            word_place.address = Base::Pointer(self.binary_with(And, pointer, -4)).into();
            word_place.align = Align::of(4);
            let byte = self.any_resize(pointer, 32);
            let byte = self.binary_with(And, byte, 3);
            position = self.binary_with(Shl, byte, 3);
        }
        let word_bits = bits.max(32);
        let guess = self.load_whole(Place { order: [".volatile", ""], ..word_place }, word_bits);
        let part_of = |builder: &mut Builder, word| {
            let lowered = builder.shift(LShr, word, position);
            builder.any_resize(lowered, bits)
        };
        let [seen] = self.do_while([guess], |builder, [word]| {
            let old = part_of(builder, word);
            let mut new = update(builder, old);
            if bits < word_bits {
                let change = builder.binary(Xor, old, new);
                let change = builder.zero_extend(change, word_bits);
                let change = builder.shift(Shl, change, position);
                new = builder.binary(Xor, word, change);
            }
            let seen = builder.atom("cas", word_place, &[word, new]);
            ([seen], builder.compare(IntPredicate::Ne, seen, word))
        });
        part_of(self, seen)
    }

    /// What the update makes of `old`.
    pub(super) fn apply_update(&mut self, update: Update, old: Scalar) -> Scalar {
        if update.ignores_lanes() {
            return self.apply_update_to_lane(update, old);
        }
        let [olds, values] = [old, update.value].map(|x| self.split(x, update.lane_bits));
        let lane = |(old, value)| self.apply_update_to_lane(Update { value, ..update }, old);
        let lanes: Scalars = olds.into_iter().zip(values).map(lane).collect();
        self.concatenate(&lanes)
    }

    fn apply_update_to_lane(&mut self, update: Update, old: Scalar) -> Scalar {
        use IntPredicate::{Uge, Ult};
        let Update { op, value, .. } = update;
        let integer = |builder: &mut Builder, op: BinOp| builder.binary(op, old, value);
        let float = |builder: &mut Builder, op| {
            let format = update.float.expect("the verifier gives float operations floats");
            builder.float(op, format, &[old, value])
        };
        match op {
            RmwOp::Xchg => value,
            RmwOp::Add => integer(self, Add),
            RmwOp::Sub => integer(self, Sub),
            RmwOp::And => integer(self, And),
            RmwOp::Or => integer(self, Or),
            RmwOp::Xor => integer(self, Xor),
            RmwOp::Max => integer(self, SMax),
            RmwOp::Min => integer(self, SMin),
            RmwOp::UMax => integer(self, UMax),
            RmwOp::UMin => integer(self, UMin),
            RmwOp::Nand => {
                let both = integer(self, And);
                self.not(both)
            }
            RmwOp::UIncWrap => {
                let wraps = self.compare(Uge, old, value);
                let next = self.binary_with(Add, old, 1);
                self.select(wraps, old.constant_like(0), next)
            }
            RmwOp::UDecWrap => {
                // From zero, `next` wraps to the largest value, so one test covers both cases.
                let next = self.binary_with(Add, old, -1);
                let stays = self.compare(Ult, next, value);
                self.select(stays, next, value)
            }
            RmwOp::USubCond | RmwOp::USubSat => {
                let fits = self.compare(Uge, old, value);
                let difference = integer(self, Sub);
                self.select(
                    fits,
                    difference,
                    if op == RmwOp::USubSat { old.constant_like(0) } else { old },
                )
            }
            RmwOp::FAdd => float(self, FloatOp::rounded("add")),
            RmwOp::FSub => float(self, FloatOp::rounded("sub")),
            RmwOp::FMax => float(self, FloatOp::MinMax("max")),
            RmwOp::FMin => float(self, FloatOp::MinMax("min")),
            RmwOp::FMaximum => float(self, FloatOp::MinMaxOrNan("max")),
            RmwOp::FMinimum => float(self, FloatOp::MinMaxOrNan("min")),
        }
    }
}
