//! Constants, and the symbols whose addresses they may hold.

use crate::{AddrSpace, Align, Hashed, Name, SymbolId, Type, Value};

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
    /// What a variable is sure to hold at all times, if that is known and has no address in it.
    pub contents: Option<Hashed<Initializer>>,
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

/// A variable's first contents, as memory holds them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Initializer {
    /// The whole value is `undef` or `poison`.
    pub is_undefined: bool,
    /// Up to the last one that is not zero. Padding and relocations are zeros.
    pub bytes: Vec<u8>,
    /// In ascending order of position.
    pub relocations: Vec<Relocation>,
}

/// A pointer into `space` at `position`, to `offset` bytes past the start of `symbol`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Relocation {
    pub position: u64,
    /// How many of the pointer's bytes are stored, from the lowest up.
    pub size: u64,
    pub space: AddrSpace,
    pub symbol: Name,
    pub offset: i64,
}
