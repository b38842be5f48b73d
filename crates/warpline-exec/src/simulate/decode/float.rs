//! Floating-point arithmetic, and comparisons of every type.
//!
//! An approximate instruction gives the correctly rounded result, which its error bound allows.

use smallvec::SmallVec;
use warpline_ir::{Float, FloatPredicate};

use super::{Action, Decoder, Ty, pure};
use crate::device::Result;
use crate::float::{Arithmetic, Operation, Rounding};

type LaneOperation = Box<dyn Fn(&[u128]) -> u128>;

impl Decoder<'_> {
    /// Takes `.ftz`, and a rounding mode that ends in `suffix`.
    pub(super) fn arithmetic(&mut self, format: Float, suffix: &str) -> Arithmetic {
        let modes = [
            ("rn", Rounding::NearestEven),
            ("rz", Rounding::TowardZero),
            ("rm", Rounding::Down),
            ("rp", Rounding::Up),
        ];
        let stated = modes.into_iter().find(|(name, _)| self.take(&format!("{name}{suffix}")));
        let rounding = stated.map_or(Rounding::NearestEven, |mode| mode.1);
        Arithmetic { format, rounding, flushes: self.take("ftz") }
    }

    /// Takes `.sat` and `.relu`, and gives what they make of a result.
    pub(super) fn clamp(&mut self, format: Float) -> impl Fn(u128) -> u128 + use<> {
        let how = Arithmetic::new(format);
        let mode = self.take_any(&["sat", "relu"]);
        let saturates = mode == Some("sat");
        let rectifies = mode == Some("relu");
        let one = how.encode(1.0);
        move |x| {
            if saturates {
                how.apply(Operation::Min, &[how.apply(Operation::Max, &[x, 0]), one])
            } else if rectifies {
                how.apply(Operation::Maximum, &[x, 0])
            } else {
                x
            }
        }
    }

    pub(super) fn float(&mut self, name: &str) -> Result<Action> {
        let ty = self.ty()?;
        let lane = ty.lane();
        let format = ty.format().ok_or_else(|| self.unknown())?;
        let how = self.arithmetic(format, "");
        if name == "testp" {
            return self.test(ty, how);
        }
        let (arity, function) = self.lane_operation(name, how)?;
        let clamp = self.clamp(format);
        self.compute(ty, &[ty; 3][..arity], move |x| {
            lane.pack((0..usize::from(ty.bits / lane.bits)).map(|at| {
                let args: SmallVec<[_; 3]> = x.iter().map(|&x| lane.field(x, at) as u128).collect();
                clamp(function(&args)) as i128
            }))
        })
    }

    /// How many operands an instruction takes, and what it computes for one lane.
    fn lane_operation(&mut self, name: &str, how: Arithmetic) -> Result<(usize, LaneOperation)> {
        let sign = 1 << (how.format.bits() - 1);
        let exact =
            |operation| Box::new(move |x: &[u128]| how.apply(operation, x)) as LaneOperation;
        let through = |function: fn(f64) -> f64| {
            Box::new(move |x: &[u128]| how.encode(function(how.decode(x[0])))) as LaneOperation
        };
        let flushed = move |x: u128| {
            let is_tiny = how.flushes && x & !sign < how.smallest_normal();
            if is_tiny { x & sign } else { x }
        };
        // PTX leaves open which NaN `abs` and `neg` give, so nothing may count on its bits.
        let with_sign = move |change: fn(u128, u128) -> u128| {
            let is_nan = move |x: u128| x & (sign - 1) > how.infinity();
            Box::new(
                move |x: &[u128]| if is_nan(x[0]) { sign - 1 } else { change(flushed(x[0]), sign) },
            ) as LaneOperation
        };
        let is_approximate = matches!(
            name,
            "div" | "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh"
        ) && self.take_any(&["approx", "full"]).is_some();
        Ok(match name {
            "add" => (2, exact(Operation::Add)),
            "sub" => (2, exact(Operation::Sub)),
            "mul" => (2, exact(Operation::Mul)),
            "div" => (2, exact(Operation::Div)),
            "fma" | "mad" => (3, exact(Operation::Fma)),
            "sqrt" => (1, exact(Operation::Sqrt)),
            "rcp" => {
                let one = how.encode(1.0);
                (1, Box::new(move |x| how.apply(Operation::Div, &[one, x[0]])))
            }
            "min" | "max" => {
                let operation = match (name, self.take("NaN")) {
                    ("min", false) => Operation::Min,
                    ("min", true) => Operation::Minimum,
                    (_, false) => Operation::Max,
                    (_, true) => Operation::Maximum,
                };
                (2, exact(operation))
            }
            "abs" => (1, with_sign(|x, sign| x & !sign)),
            "neg" => (1, with_sign(|x, sign| x ^ sign)),
            "copysign" => (2, Box::new(move |x| x[0] & sign | x[1] & !sign)),
            "rsqrt" if is_approximate => (1, through(|x| x.sqrt().recip())),
            "sin" if is_approximate => (1, through(f64::sin)),
            "cos" if is_approximate => (1, through(f64::cos)),
            "lg2" if is_approximate => (1, through(f64::log2)),
            "ex2" if is_approximate => (1, through(f64::exp2)),
            "tanh" if is_approximate => (1, through(f64::tanh)),
            _ => return Err(self.unknown()),
        })
    }

    fn test(&mut self, ty: Ty, how: Arithmetic) -> Result<Action> {
        let normal = how.smallest_normal();
        let infinity = how.infinity();
        let classes = ["finite", "infinite", "number", "notanumber", "normal", "subnormal"];
        let (magnitudes, has_zero) = match self.require(&classes)? {
            "finite" => (0..infinity, true),
            "infinite" => (infinity..infinity + 1, false),
            "number" => (0..infinity + 1, true),
            "notanumber" => (infinity + 1..u128::MAX, false),
            "normal" => (normal..infinity, true),
            _ => (1..normal, false),
        };
        self.compute(Ty::PRED, &[ty], move |x| match Ty::unsigned(ty.bits - 1).wrap(x[0]) {
            0 => has_zero.into(),
            magnitude => magnitudes.contains(&(magnitude as u128)).into(),
        })
    }

    pub(super) fn compare(&mut self, name: &str) -> Result<Action> {
        if self.modifiers.is_empty() {
            return Err(self.unknown());
        }
        let relation = self.modifiers.remove(0);
        let combine: Option<fn(bool, bool) -> bool> = match self.take_any(&["and", "or", "xor"]) {
            Some("and") => Some(|a, b| a & b),
            Some("or") => Some(|a, b| a | b),
            Some(_) => Some(|a, b| a ^ b),
            None => None,
        };
        let result = if name == "set" { self.ty()? } else { Ty::PRED };
        let ty = self.ty()?;
        let lane = ty.lane();
        let holds = self.relation(relation, ty.lane())?;
        let truth =
            result.format().map_or(-1, |format| Arithmetic::new(format).encode(1.0) as i128);
        self.write_with_predicate(result)?;
        self.read(ty)?;
        self.read(ty)?;
        if combine.is_some() {
            self.read(Ty::PRED)?;
        }
        Ok(pure(move |x, outputs| {
            let in_lane = |at| holds(lane.field(x[0], at), lane.field(x[1], at));
            let first = in_lane(0);
            let both = [first, if lane == ty { !first } else { in_lane(1) }];
            let both =
                both.map(|a| truth * i128::from(combine.map_or(a, |with| with(a, x[2] != 0))));
            outputs.copy_from_slice(&both);
            if result != Ty::PRED && lane != ty {
                outputs[0] = lane.pack(both);
            }
        }))
    }

    pub(super) fn relation(
        &mut self,
        name: &str,
        ty: Ty,
    ) -> Result<impl Fn(i128, i128) -> bool + use<>> {
        use FloatPredicate::*;
        let predicate = match (name, ty.is_float()) {
            ("eq", _) => Oeq,
            ("ne", _) => One,
            ("lt", _) | ("lo", false) => Olt,
            ("le", _) | ("ls", false) => Ole,
            ("gt", _) | ("hi", false) => Ogt,
            ("ge", _) | ("hs", false) => Oge,
            ("equ", true) => Ueq,
            ("neu", true) => Une,
            ("ltu", true) => Ult,
            ("leu", true) => Ule,
            ("gtu", true) => Ugt,
            ("geu", true) => Uge,
            ("num", true) => Ord,
            ("nan", true) => Uno,
            _ => return Err(self.unknown()),
        };
        let how = ty.format().map(|format| self.arithmetic(format, ""));
        Ok(move |a: i128, b: i128| match how {
            Some(how) => how.apply(Operation::Compare(predicate), &[a as u128, b as u128]) == 1,
            None => {
                let outcome = [Olt, Oeq, Ogt][(a.cmp(&b) as i8 + 1) as usize];
                predicate as u8 & outcome as u8 != 0
            }
        })
    }
}
