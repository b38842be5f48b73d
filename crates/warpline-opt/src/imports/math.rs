//! The mathematical intrinsics that PTX has no instruction for, and their routines in libdevice.

use smallvec::SmallVec;
use warpline_ir::{Callee, Flags, Float, Function, Header, InstId, Name, Op, Target, Type, Value};

/// What a function takes and gives, beyond one float each.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Unary,
    Binary,
    /// `ldexp` takes an exponent.
    Scale,
    /// `frexp` and `modf` give a second result through a pointer.
    Split,
    /// `sincos` gives both through pointers.
    Pair,
}

pub(crate) struct MathCall<'a> {
    pub(crate) id: InstId,
    pub(crate) name: &'a Name,
    stem: &'a str,
    shape: Shape,
    float: Float,
    pub(crate) args: &'a [Value],
}

/// The calls that need libdevice.
pub(crate) fn math_calls(function: &Function) -> impl Iterator<Item = MathCall<'_>> {
    let is_math = |callee: &Callee| matches!(&callee.target, Target::Intrinsic(name) if shape_of(name).is_some());
    let has_math = function.callees.iter().any(|(_, callee)| is_math(callee));
    function.insts().take_while(move |_| has_math).filter_map(|(id, inst)| {
        let Op::Call { callee, args, .. } = inst.op else { return None };
        let Target::Intrinsic(name) = &function.callees[callee].target else { return None };
        let (stem, shape) = shape_of(name)?;
        let args = function.list(args);
        let Type::Float(float) = function.type_of(*args.first()?).scalar() else { return None };
        let may_be_rough = inst.flags.contains(Flags::AFN);
        let has_instruction = float.bits() <= 32
            && (stem == "exp2" || may_be_rough && matches!(stem, "sin" | "cos" | "tanh" | "log2"));
        let call = MathCall { id, name, stem, shape, float, args };
        (!has_instruction && float != Float::Quad && call.is_well_typed(function)).then_some(call)
    })
}

/// The routines of all its mathematical intrinsics. Which of those calls are left to an instruction
/// is known only once the float modes are applied.
pub(super) fn possible_routines(function: &Function) -> Vec<Name> {
    let routine_of = |callee: &Callee| {
        let Target::Intrinsic(name) = &callee.target else { return None };
        Some(routine(shape_of(name)?.0, callee.signature.params.first()?.ty.scalar()))
    };
    let mut names: Vec<_> = function.callees.iter().filter_map(|(_, it)| routine_of(it)).collect();
    names.sort_unstable();
    names.dedup();
    names
}

fn routine(stem: &str, float: Type) -> Name {
    let suffix = if float == Type::F64 { "" } else { "f" };
    format!("__nv_{stem}{suffix}").as_str().into()
}

fn shape_of(name: &Name) -> Option<(&str, Shape)> {
    let stem = name.as_bytes().strip_prefix(b"llvm.")?.split(|&byte| byte == b'.').next()?;
    let shape = match stem {
        b"sin" | b"cos" | b"tan" | b"asin" | b"acos" | b"atan" | b"sinh" | b"cosh" | b"tanh"
        | b"exp" | b"exp2" | b"exp10" | b"log" | b"log2" | b"log10" => Shape::Unary,
        b"pow" | b"atan2" => Shape::Binary,
        b"ldexp" => Shape::Scale,
        b"frexp" | b"modf" => Shape::Split,
        b"sincos" => Shape::Pair,
        _ => return None,
    };
    Some((str::from_utf8(stem).ok()?, shape))
}

impl MathCall<'_> {
    pub(crate) fn routine(&self) -> Name {
        routine(self.stem, Type::Float(self.float))
    }

    /// The types of its one or two results.
    pub(crate) fn results(&self, function: &Function) -> SmallVec<[Type; 2]> {
        let types = &function.types;
        let ty = function[self.id].ty;
        match [0, 1, 2].map(|index| types.member(ty, index)) {
            [Some(first), Some(second), None] => [first.ty, second.ty].into(),
            _ => smallvec::smallvec![ty],
        }
    }

    fn is_well_typed(&self, function: &Function) -> bool {
        let args: SmallVec<[Type; 2]> =
            self.args.iter().map(|&arg| function.type_of(arg)).collect();
        let ty = args[0];
        let is_exponent = |it: Type| {
            it.scalar().int_bits().is_some_and(|bits| bits <= 64)
                && it.lane_count() == ty.lane_count()
        };
        match (self.shape, &args[1..], &self.results(function)[..]) {
            (_, _, &[first, ..]) if first != ty => false,
            (Shape::Unary, [], [_]) => true,
            (Shape::Binary, &[other], [_]) => other == ty,
            (Shape::Scale, &[exponent], [_]) => is_exponent(exponent),
            (Shape::Split, [], &[_, exponent]) if self.stem == "frexp" => is_exponent(exponent),
            (Shape::Split | Shape::Pair, [], &[_, other]) => other == ty,
            _ => false,
        }
    }

    /// The type in which libdevice takes or gives a lane of `ty`.
    pub(crate) fn carrier(ty: Type) -> Type {
        match ty.scalar() {
            Type::Int(_) => Type::I32,
            Type::F64 => Type::F64,
            _ => Type::F32,
        }
    }

    pub(crate) fn is_served_by(&self, function: &Function, header: &Header) -> bool {
        let float = Self::carrier(Type::Float(self.float));
        let (result, pointers) = match self.shape {
            Shape::Pair => (Type::Void, 2),
            Shape::Split => (float, 1),
            _ => (float, 0),
        };
        let values = self.args.iter().map(|&arg| Self::carrier(function.type_of(arg)));
        let expected = values.chain(std::iter::repeat_n(Type::PTR, pointers));
        let signature = &header.signature;
        !signature.variadic
            && signature.result.ty == result
            && signature.params.iter().all(|param| param.byval.is_none())
            && signature.params.iter().map(|param| param.ty).eq(expected)
    }
}
