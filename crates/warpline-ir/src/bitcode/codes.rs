//! The numbers by which bitcode names blocks, records and operators.

use super::{DecodeResult, unknown};
use crate::{
    BinOp, CastOp, Flags, FloatPredicate, IntPredicate, Lane, Linkage, Ordering, RmwOp, Type,
};

pub(super) mod block {
    pub(crate) const INFO: u64 = 0;
    pub(crate) const MODULE: u64 = 8;
    pub(crate) const ATTRIBUTE_LISTS: u64 = 9;
    pub(crate) const ATTRIBUTE_GROUPS: u64 = 10;
    pub(crate) const CONSTANTS: u64 = 11;
    pub(crate) const FUNCTION: u64 = 12;
    pub(crate) const IDENTIFICATION: u64 = 13;
    pub(crate) const NAMES: u64 = 14;
    pub(crate) const METADATA: u64 = 15;
    pub(crate) const ATTACHMENTS: u64 = 16;
    pub(crate) const TYPES: u64 = 17;
    pub(crate) const METADATA_KINDS: u64 = 22;
    pub(crate) const STRING_TABLE: u64 = 23;
    pub(crate) const SCOPE_NAMES: u64 = 26;
}

pub(super) mod module {
    pub(crate) const VERSION: u64 = 1;
    pub(crate) const TRIPLE: u64 = 2;
    pub(crate) const DATA_LAYOUT: u64 = 3;
    pub(crate) const ASSEMBLY: u64 = 4;
    pub(crate) const VARIABLE: u64 = 7;
    pub(crate) const FUNCTION: u64 = 8;
    pub(crate) const OLD_ALIAS: u64 = 9;
    pub(crate) const ALIAS: u64 = 14;
    pub(crate) const IFUNC: u64 = 18;
}

pub(super) mod name {
    pub(crate) const VALUE: u64 = 1;
    pub(crate) const BLOCK: u64 = 2;
    pub(crate) const FUNCTION: u64 = 3;
}

pub(super) mod ty {
    pub(crate) const COUNT: u64 = 1;
    pub(crate) const VOID: u64 = 2;
    pub(crate) const FLOAT: u64 = 3;
    pub(crate) const DOUBLE: u64 = 4;
    pub(crate) const LABEL: u64 = 5;
    pub(crate) const OPAQUE: u64 = 6;
    pub(crate) const INTEGER: u64 = 7;
    pub(crate) const TYPED_POINTER: u64 = 8;
    pub(crate) const HALF: u64 = 10;
    pub(crate) const ARRAY: u64 = 11;
    pub(crate) const VECTOR: u64 = 12;
    pub(crate) const X86_FP80: u64 = 13;
    pub(crate) const FP128: u64 = 14;
    pub(crate) const PPC_FP128: u64 = 15;
    pub(crate) const METADATA: u64 = 16;
    pub(crate) const X86_MMX: u64 = 17;
    pub(crate) const STRUCT: u64 = 18;
    pub(crate) const NAME: u64 = 19;
    pub(crate) const NAMED_STRUCT: u64 = 20;
    pub(crate) const FUNCTION: u64 = 21;
    pub(crate) const TOKEN: u64 = 22;
    pub(crate) const BFLOAT: u64 = 23;
    pub(crate) const X86_AMX: u64 = 24;
    pub(crate) const POINTER: u64 = 25;
    pub(crate) const TARGET: u64 = 26;
}

pub(super) mod constant {
    pub(crate) const SET_TYPE: u64 = 1;
    pub(crate) const ZERO: u64 = 2;
    pub(crate) const UNDEF: u64 = 3;
    pub(crate) const INTEGER: u64 = 4;
    pub(crate) const WIDE_INTEGER: u64 = 5;
    pub(crate) const FLOAT: u64 = 6;
    pub(crate) const MEMBERS: u64 = 7;
    pub(crate) const STRING: u64 = 8;
    /// A string without the zero that ends it.
    pub(crate) const C_STRING: u64 = 9;
    pub(crate) const BINARY: u64 = 10;
    pub(crate) const CAST: u64 = 11;
    pub(crate) const GEP_WITHOUT_FLAGS: u64 = 12;
    pub(crate) const SELECT: u64 = 13;
    pub(crate) const EXTRACT_ELEMENT: u64 = 14;
    pub(crate) const INSERT_ELEMENT: u64 = 15;
    pub(crate) const SHUFFLE: u64 = 16;
    pub(crate) const COMPARE: u64 = 17;
    pub(crate) const RESIZING_SHUFFLE: u64 = 19;
    pub(crate) const GEP_IN_BOUNDS: u64 = 20;
    pub(crate) const BLOCK_ADDRESS: u64 = 21;
    pub(crate) const NUMBERS: u64 = 22;
    pub(crate) const ASM_UNTIL_12: u64 = 23;
    pub(crate) const GEP_WITH_MARKED_INDEX: u64 = 24;
    pub(crate) const UNARY: u64 = 25;
    pub(crate) const POISON: u64 = 26;
    pub(crate) const DSO_LOCAL_EQUIVALENT: u64 = 27;
    pub(crate) const ASM_OF_13: u64 = 28;
    pub(crate) const NO_CFI: u64 = 29;
    pub(crate) const ASM: u64 = 30;
    pub(crate) const GEP_WITH_RANGE: u64 = 31;
    pub(crate) const GEP: u64 = 32;
}

pub(super) mod metadata {
    pub(crate) const STRING: u64 = 1;
    pub(crate) const VALUE: u64 = 2;
    pub(crate) const TUPLE: u64 = 3;
    pub(crate) const NAME: u64 = 4;
    pub(crate) const DISTINCT_TUPLE: u64 = 5;
    pub(crate) const KIND: u64 = 6;
    pub(crate) const LOCATION: u64 = 7;
    pub(crate) const NAMED_LIST: u64 = 10;
    pub(crate) const FILE: u64 = 16;
    pub(crate) const SUBPROGRAM: u64 = 21;
    pub(crate) const LEXICAL_BLOCK: u64 = 22;
    pub(crate) const LEXICAL_BLOCK_FILE: u64 = 23;
    pub(crate) const STRINGS: u64 = 35;
    pub(crate) const GLOBAL_ATTACHMENT: u64 = 36;
    pub(crate) const INDEX_OFFSET: u64 = 38;
    pub(crate) const INDEX: u64 = 39;
}

pub(super) mod inst {
    pub(crate) const BLOCK_COUNT: u64 = 1;
    pub(crate) const BINARY: u64 = 2;
    pub(crate) const CAST: u64 = 3;
    pub(crate) const EXTRACT_ELEMENT: u64 = 6;
    pub(crate) const INSERT_ELEMENT: u64 = 7;
    pub(crate) const SHUFFLE: u64 = 8;
    pub(crate) const RETURN: u64 = 10;
    pub(crate) const BRANCH: u64 = 11;
    pub(crate) const SWITCH: u64 = 12;
    pub(crate) const INVOKE: u64 = 13;
    pub(crate) const UNREACHABLE: u64 = 15;
    pub(crate) const PHI: u64 = 16;
    pub(crate) const ALLOCA: u64 = 19;
    pub(crate) const LOAD: u64 = 20;
    pub(crate) const VA_ARG: u64 = 23;
    pub(crate) const EXTRACT_VALUE: u64 = 26;
    pub(crate) const INSERT_VALUE: u64 = 27;
    pub(crate) const COMPARE: u64 = 28;
    pub(crate) const SELECT: u64 = 29;
    pub(crate) const INDIRECT_BRANCH: u64 = 31;
    pub(crate) const SAME_LOCATION: u64 = 33;
    pub(crate) const CALL: u64 = 34;
    pub(crate) const LOCATION: u64 = 35;
    pub(crate) const FENCE: u64 = 36;
    pub(crate) const RMW_WITHOUT_TYPE: u64 = 38;
    pub(crate) const RESUME: u64 = 39;
    pub(crate) const ATOMIC_LOAD: u64 = 41;
    pub(crate) const GEP: u64 = 43;
    pub(crate) const STORE: u64 = 44;
    pub(crate) const ATOMIC_STORE: u64 = 45;
    pub(crate) const CMPXCHG: u64 = 46;
    pub(crate) const FIRST_PAD: u64 = 47;
    pub(crate) const LAST_PAD: u64 = 52;
    pub(crate) const OPERAND_BUNDLE: u64 = 55;
    pub(crate) const UNARY: u64 = 56;
    pub(crate) const CALL_BRANCH: u64 = 57;
    pub(crate) const FREEZE: u64 = 58;
    pub(crate) const RMW: u64 = 59;
    pub(crate) const BLOCK_ADDRESS_USERS: u64 = 60;
    pub(crate) const FIRST_DEBUG_RECORD: u64 = 61;
    pub(crate) const LAST_DEBUG_RECORD: u64 = 66;
}

#[inline]
fn pick<T: Copy>(table: &[T], code: u64, what: &str) -> DecodeResult<T> {
    let entry = usize::try_from(code).ok().and_then(|index| table.get(index));
    entry.copied().ok_or_else(|| unknown(what, code))
}

/// Integers and floats share their numbers.
#[inline]
pub(super) fn binary_op(code: u64, operands: Type) -> DecodeResult<BinOp> {
    use BinOp::*;
    let all = [Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor];
    Ok(match (pick(&all, code, "operator")?, operands.lane()) {
        (Add, Some(Lane::Float(_))) => FAdd,
        (Sub, Some(Lane::Float(_))) => FSub,
        (Mul, Some(Lane::Float(_))) => FMul,
        (SDiv, Some(Lane::Float(_))) => FDiv,
        (SRem, Some(Lane::Float(_))) => FRem,
        (op, _) => op,
    })
}

#[inline]
pub(super) fn cast_op(code: u64) -> DecodeResult<CastOp> {
    use CastOp::*;
    let ptr_to_addr = PtrToInt;
    #[rustfmt::skip]
    let all = [
        Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt, PtrToInt, IntToPtr,
        Bitcast, AddrSpace, ptr_to_addr,
    ];
    pick(&all, code, "cast")
}

pub(super) enum Predicate {
    Int(IntPredicate),
    Float(FloatPredicate),
}

#[inline]
pub(super) fn predicate(code: u64) -> DecodeResult<Predicate> {
    use IntPredicate::*;
    let integer = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle];
    match code {
        32..42 => Ok(Predicate::Int(integer[code as usize - 32])),
        _ => pick(FloatPredicate::ALL, code, "predicate").map(Predicate::Float),
    }
}

pub(super) fn rmw_op(code: u64) -> DecodeResult<RmwOp> {
    use RmwOp::*;
    #[rustfmt::skip]
    let all = [
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin, FAdd, FSub, FMax, FMin, UIncWrap,
        UDecWrap, USubCond, USubSat, FMaximum, FMinimum,
    ];
    pick(&all, code, "atomic operation")
}

pub(super) fn ordering(code: u64) -> DecodeResult<Ordering> {
    match code {
        1..=6 => Ok(Ordering::ALL[code as usize - 1]),
        _ => Err(unknown("ordering", code)),
    }
}

pub(super) fn linkage(code: u64) -> DecodeResult<Linkage> {
    Ok(match code {
        0 => Linkage::External,
        2 => Linkage::Appending,
        3 => Linkage::Internal,
        7 => Linkage::ExternWeak,
        8 => Linkage::Common,
        9 => Linkage::Private,
        12 => Linkage::AvailableExternally,
        1 | 16 => Linkage::Weak,
        10 | 17 => Linkage::WeakOdr,
        4 | 18 => Linkage::LinkOnce,
        11 | 19 => Linkage::LinkOnceOdr,
        _ => return Err(unknown("linkage", code)),
    })
}

/// What each bit of an instruction's flags means, from the lowest up.
pub(super) type FlagBits = &'static [Flags];

pub(super) const WRAP_BITS: FlagBits = &[Flags::NUW, Flags::NSW];
pub(super) const GEP_BITS: FlagBits = &[Flags::INBOUNDS.union(Flags::NSW), Flags::NSW, Flags::NUW];
pub(super) const FAST_MATH_BITS: FlagBits = &[
    Flags::FAST_MATH,
    Flags::NNAN,
    Flags::NINF,
    Flags::NSZ,
    Flags::ARCP,
    Flags::CONTRACT,
    Flags::AFN,
    Flags::REASSOC,
];

#[inline]
pub(super) fn flags(meanings: FlagBits, bits: u64) -> Flags {
    let set = (0..).zip(meanings).filter(|&(bit, _)| bits >> bit & 1 == 1);
    set.map(|(_, &flag)| flag).collect()
}
