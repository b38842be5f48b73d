//! The target-independent intrinsics that the compiler understands, as one table.
//!
//! All others are calls by name; see [`Target::Intrinsic`](crate::Target::Intrinsic).

use crate::Effects;

/// What the result or an argument of an intrinsic must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TypeConstraint {
    // Overloaded types, each of which adds a suffix to the name. The first three may be vectors.
    AnyInt,
    AnyFloat,
    AnyPtr,
    AnyIntVector,
    AnyFloatVector,
    // Types that follow from the last overloaded one before them, or else from the first.
    Same,
    Lane,
    Bools,
    /// The type paired with a flag for each lane.
    WithOverflow,
    // Fixed types.
    Void,
    I8,
    ConstI1,
    ConstI32,
    I1,
}

macro_rules! intrinsics {
    ($($variant:ident $name:literal ($($arg:ident),*) -> $result:ident,)*) => {
        crate::operators::keywords! {
            /// Its keyword is its name without `llvm.` and the types.
            Intrinsic { $($variant = $name,)* }
        }

        impl Intrinsic {
            /// The result, then the arguments.
            pub(crate) fn constraints(self) -> &'static [TypeConstraint] {
                match self {
                    $(Intrinsic::$variant => &[TypeConstraint::$result, $(TypeConstraint::$arg),*],)*
                }
            }
        }
    };
}

intrinsics! {
    Abs "abs" (Same, ConstI1) -> AnyInt,
    Ctlz "ctlz" (Same, ConstI1) -> AnyInt,
    Cttz "cttz" (Same, ConstI1) -> AnyInt,
    Ctpop "ctpop" (Same) -> AnyInt,
    Bswap "bswap" (Same) -> AnyInt,
    Bitreverse "bitreverse" (Same) -> AnyInt,
    Fshl "fshl" (Same, Same, Same) -> AnyInt,
    Fshr "fshr" (Same, Same, Same) -> AnyInt,
    SAddSat "sadd.sat" (Same, Same) -> AnyInt,
    UAddSat "uadd.sat" (Same, Same) -> AnyInt,
    SSubSat "ssub.sat" (Same, Same) -> AnyInt,
    USubSat "usub.sat" (Same, Same) -> AnyInt,
    SShlSat "sshl.sat" (Same, Same) -> AnyInt,
    UShlSat "ushl.sat" (Same, Same) -> AnyInt,
    SAddOverflow "sadd.with.overflow" (AnyInt, Same) -> WithOverflow,
    UAddOverflow "uadd.with.overflow" (AnyInt, Same) -> WithOverflow,
    SSubOverflow "ssub.with.overflow" (AnyInt, Same) -> WithOverflow,
    USubOverflow "usub.with.overflow" (AnyInt, Same) -> WithOverflow,
    SMulOverflow "smul.with.overflow" (AnyInt, Same) -> WithOverflow,
    UMulOverflow "umul.with.overflow" (AnyInt, Same) -> WithOverflow,
    SCmp "scmp" (AnyInt, Same) -> AnyInt,
    UCmp "ucmp" (AnyInt, Same) -> AnyInt,
    Expect "expect" (Same, Same) -> AnyInt,
    PtrMask "ptrmask" (Same, AnyInt) -> AnyPtr,

    FAbs "fabs" (Same) -> AnyFloat,
    CopySign "copysign" (Same, Same) -> AnyFloat,
    Sqrt "sqrt" (Same) -> AnyFloat,
    Fma "fma" (Same, Same, Same) -> AnyFloat,
    FMulAdd "fmuladd" (Same, Same, Same) -> AnyFloat,
    Floor "floor" (Same) -> AnyFloat,
    Ceil "ceil" (Same) -> AnyFloat,
    Trunc "trunc" (Same) -> AnyFloat,
    Rint "rint" (Same) -> AnyFloat,
    NearbyInt "nearbyint" (Same) -> AnyFloat,
    Round "round" (Same) -> AnyFloat,
    RoundEven "roundeven" (Same) -> AnyFloat,
    Canonicalize "canonicalize" (Same) -> AnyFloat,
    MinNum "minnum" (Same, Same) -> AnyFloat,
    MaxNum "maxnum" (Same, Same) -> AnyFloat,
    Minimum "minimum" (Same, Same) -> AnyFloat,
    Maximum "maximum" (Same, Same) -> AnyFloat,
    MinimumNum "minimumnum" (Same, Same) -> AnyFloat,
    MaximumNum "maximumnum" (Same, Same) -> AnyFloat,
    IsFpClass "is.fpclass" (AnyFloat, ConstI32) -> Bools,
    FpToSiSat "fptosi.sat" (AnyFloat) -> AnyInt,
    FpToUiSat "fptoui.sat" (AnyFloat) -> AnyInt,

    ReduceAdd "vector.reduce.add" (AnyIntVector) -> Lane,
    ReduceMul "vector.reduce.mul" (AnyIntVector) -> Lane,
    ReduceAnd "vector.reduce.and" (AnyIntVector) -> Lane,
    ReduceOr "vector.reduce.or" (AnyIntVector) -> Lane,
    ReduceXor "vector.reduce.xor" (AnyIntVector) -> Lane,
    ReduceSMin "vector.reduce.smin" (AnyIntVector) -> Lane,
    ReduceSMax "vector.reduce.smax" (AnyIntVector) -> Lane,
    ReduceUMin "vector.reduce.umin" (AnyIntVector) -> Lane,
    ReduceUMax "vector.reduce.umax" (AnyIntVector) -> Lane,
    ReduceFAdd "vector.reduce.fadd" (Lane, AnyFloatVector) -> Lane,
    ReduceFMul "vector.reduce.fmul" (Lane, AnyFloatVector) -> Lane,
    ReduceFMin "vector.reduce.fmin" (AnyFloatVector) -> Lane,
    ReduceFMax "vector.reduce.fmax" (AnyFloatVector) -> Lane,
    ReduceFMinimum "vector.reduce.fminimum" (AnyFloatVector) -> Lane,
    ReduceFMaximum "vector.reduce.fmaximum" (AnyFloatVector) -> Lane,

    Memcpy "memcpy" (AnyPtr, AnyPtr, AnyInt, ConstI1) -> Void,
    Memmove "memmove" (AnyPtr, AnyPtr, AnyInt, ConstI1) -> Void,
    Memset "memset" (AnyPtr, I8, AnyInt, ConstI1) -> Void,
    VaStart "va_start" (AnyPtr) -> Void,
    VaEnd "va_end" (AnyPtr) -> Void,
    VaCopy "va_copy" (AnyPtr, Same) -> Void,
    LifetimeStart "lifetime.start" (AnyPtr) -> Void,
    LifetimeEnd "lifetime.end" (AnyPtr) -> Void,
    Assume "assume" (I1) -> Void,
    Trap "trap" () -> Void,
}

impl TypeConstraint {
    pub(crate) fn is_overloaded(self) -> bool {
        use TypeConstraint::*;
        matches!(self, AnyInt | AnyFloat | AnyPtr | AnyIntVector | AnyFloatVector)
    }
}

impl Intrinsic {
    /// Finds the intrinsic for a name such as `ctpop.v2i32`, whose `llvm.` has been removed.
    pub(crate) fn from_name(name: &[u8]) -> Option<Intrinsic> {
        match without_type_suffixes(name) {
            // There is no library to call, so these are always expanded in place.
            b"memcpy.inline" => Some(Intrinsic::Memcpy),
            b"memset.inline" => Some(Intrinsic::Memset),
            // Before LLVM 12 the reductions were experimental.
            stem => Intrinsic::from_keyword(stem.strip_prefix(b"experimental.").unwrap_or(stem)),
        }
    }

    /// Whether this is `memcpy`, `memmove` or `memset`, whose last argument says if it is volatile.
    pub fn is_bulk_memory(self) -> bool {
        matches!(self, Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset)
    }

    /// Whether this starts or ends the lifetime of a stack slot. Its operand is the `alloca` itself.
    ///
    /// A slot that has a start anywhere is dead until one runs. A start leaves its contents
    /// undefined. Reading a dead slot gives poison, and writing one is undefined behaviour. So a
    /// slot may lose all its markers, or any end, but never a start alone.
    pub fn is_lifetime_marker(self) -> bool {
        matches!(self, Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)
    }

    pub fn effects(self) -> Effects {
        use Intrinsic::*;
        match self {
            Memcpy | Memmove | VaStart | VaEnd | VaCopy => {
                Effects::READS | Effects::WRITES | Effects::MAY_FAULT
            }
            Memset => Effects::WRITES | Effects::MAY_FAULT,
            LifetimeStart | LifetimeEnd => Effects::WRITES | Effects::MAY_FAULT,
            Assume => Effects::HIDDEN_STATE | Effects::MAY_FAULT,
            Trap => Effects::all() - Effects::CONVERGENT,
            _ => Effects::empty(),
        }
    }
}

/// Removes the trailing parts, such as `.i32`, `.v4f32` and `.p0i8`, that name overloaded types.
pub(crate) fn without_type_suffixes(mut name: &[u8]) -> &[u8] {
    while let Some(dot) = name.iter().rposition(|&byte| byte == b'.')
        && let [b'i' | b'f' | b'v' | b'p', b'0'..=b'9', ..] | [b'b', b'f', b'1', b'6', ..] =
            &name[dot + 1..]
    {
        name = &name[..dot];
    }
    name
}
