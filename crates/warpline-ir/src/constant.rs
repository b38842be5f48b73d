//! Constants, and the symbols whose addresses they may hold.

use crate::{AddrSpace, Align, Name, SymbolId, Type, Value};

/// Constants are pooled, so two scalar constants are equal exactly when their [`Value`]s are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub ty: Type,
    pub kind: ConstKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstKind {
    /// An integer, a float or a pointer (`null` is 0) of up to 128 bits, zero-extended.
    Bits(u128),
    /// A wider integer, zero-extended to whole words, least significant first.
    Wide(Box<[u64]>),
    /// A vector or an aggregate of zeros.
    Zero,
    Undef,
    Poison,
    /// A symbol's address, cast to the constant's address space, plus `offset` bytes.
    Address {
        symbol: SymbolId,
        offset: i64,
    },
    /// The lanes of a vector or the members of an aggregate, all constant.
    Elements(Box<[Value]>),
    Metadata(Name),
}

/// All that a function knows of a global that it mentions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    pub name: Name,
    /// As declared. A variable declared in the generic space lives in global memory.
    pub space: AddrSpace,
    pub kind: SymbolKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SymbolKind {
    Function,
    Variable {
        align: Align,
        /// Nothing writes it.
        constant: bool,
        /// No other symbol shares its memory. All external shared arrays start at one address.
        distinct: bool,
    },
}
