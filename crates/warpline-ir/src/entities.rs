//! The small ids by which the parts of a function refer to each other.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

/// An id that is a position in a sequence.
pub trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

impl Id for usize {
    fn new(index: usize) -> usize {
        index
    }

    fn index(self) -> usize {
        self
    }
}

/// Declares 32-bit [`Id`]s.
#[macro_export]
macro_rules! entity_ids {
    ($($(#[$attribute:meta])* pub struct $name:ident($field:vis u32);)*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name($field u32);

        impl $crate::Id for $name {
            #[inline]
            fn new(index: usize) -> $name {
                $name(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

entity_ids! {
    pub struct InstId(pub(crate) u32);
    pub struct BlockId(pub(crate) u32);
    pub struct ConstId(u32);
    pub struct SymbolId(u32);
    pub struct CalleeId(u32);

    /// Which parameter or instruction of the source an instruction stems from, counted within its
    /// function. Names and positions hang on this, so that neither is part of the IR.
    #[derive(Default, serde::Serialize, serde::Deserialize)]
    pub struct Origin(pub u32);
}

impl Origin {
    /// From here on the numbers are those of the callees that were inlined, one after another.
    pub const FIRST_INLINED: Origin = Origin(1 << 31);
}

/// Consecutive ids.
#[derive(Clone, Debug)]
pub struct IdRange<K> {
    indices: Range<usize>,
    key: PhantomData<K>,
}

impl<K: Id> IdRange<K> {
    #[inline]
    pub fn new(indices: Range<usize>) -> IdRange<K> {
        IdRange { indices, key: PhantomData }
    }

    pub fn start(&self) -> K {
        K::new(self.indices.start)
    }
}

impl<K: Id> Iterator for IdRange<K> {
    type Item = K;

    #[inline]
    fn next(&mut self) -> Option<K> {
        self.indices.next().map(K::new)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indices.size_hint()
    }
}

impl<K: Id> DoubleEndedIterator for IdRange<K> {
    #[inline]
    fn next_back(&mut self) -> Option<K> {
        self.indices.next_back().map(K::new)
    }
}

impl<K: Id> ExactSizeIterator for IdRange<K> {}

/// The result of an instruction, or a constant.
///
/// Instructions sort in program order and before all constants.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    const CONSTANT: u32 = 1 << 31;

    #[inline]
    pub fn as_inst(self) -> Option<InstId> {
        (!self.is_const()).then_some(InstId(self.0))
    }

    #[inline]
    pub fn as_const(self) -> Option<ConstId> {
        self.is_const().then_some(ConstId(self.0 & !Self::CONSTANT))
    }

    #[inline]
    pub fn is_const(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    /// A number that sorts as the value does.
    #[inline]
    pub fn to_bits(self) -> u32 {
        self.0
    }

    #[inline]
    pub fn from_bits(bits: u32) -> Value {
        Value(bits)
    }
}

impl From<InstId> for Value {
    #[inline]
    fn from(id: InstId) -> Value {
        Value(id.0)
    }
}

impl From<ConstId> for Value {
    #[inline]
    fn from(id: ConstId) -> Value {
        Value(id.0 | Value::CONSTANT)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_const() { 'c' } else { 'v' }, self.0 & !Self::CONSTANT)
    }
}
