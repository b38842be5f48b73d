//! Type-based alias analysis: the source language's types, as `!tbaa` describes them.
//!
//! Types form a DAG. A struct leads to the type of each field, and a scalar to the more general
//! one that may alias it, up to a root for the language:
//!
//! ```text
//! struct Pair { int a; float b; }    Pair ─0─► int ───► char ─► C++
//!                                      └───4─► float ────┘
//! ```
//!
//! A type holds all that it leads to and is compared by its contents, so tags from different
//! functions and modules can be compared as they are.

use std::fmt;

use crate::{Hashed, Name};

#[derive(Debug, Hash)]
pub struct TbaaType {
    pub(crate) name: Name,
    /// With their offsets, in ascending order. A scalar's only member is its parent.
    pub(crate) members: Box<[(u64, Hashed<TbaaType>)]>,
}

/// Says that an access is to the scalar of type `access`, at `offset` in an object of type `base`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TbaaTag {
    pub(crate) base: Hashed<TbaaType>,
    pub(crate) access: Hashed<TbaaType>,
    pub(crate) offset: u64,
}

impl TbaaTag {
    /// `None` unless `base` has an `access` at `offset`.
    pub(crate) fn new(
        base: Hashed<TbaaType>,
        access: Hashed<TbaaType>,
        offset: u64,
    ) -> Option<Self> {
        let tag = TbaaTag { base, access, offset };
        (tag.offset_in(&tag.access) == Some(0) && tag.access.members.len() <= 1).then_some(tag)
    }

    /// If not, a program in which the two accesses overlap and one writes is undefined.
    pub fn may_alias(&self, other: &TbaaTag) -> bool {
        self.root() != other.root() || self.may_be_within(other) || other.may_be_within(self)
    }

    /// Whether this access may be to the very member that `other` names, of an object that is
    /// part of this one's base.
    fn may_be_within(&self, other: &TbaaTag) -> bool {
        self.offset_in(&other.base) == Some(other.offset)
    }

    /// Where the access lies in the enclosing object of type `ty`, if it has one.
    fn offset_in(&self, ty: &Hashed<TbaaType>) -> Option<u64> {
        self.path().find_map(|(enclosing, offset)| (enclosing == ty).then_some(offset))
    }

    fn root(&self) -> Option<&Hashed<TbaaType>> {
        self.path().last().map(|(root, _)| root)
    }

    /// The types from the base to the root, each with the offset of the access in it.
    fn path(&self) -> impl Iterator<Item = (&Hashed<TbaaType>, u64)> {
        std::iter::successors(Some((&self.base, self.offset)), |&(ty, offset)| {
            let count = ty.members.partition_point(|&(start, _)| start <= offset);
            let (start, member) = ty.members[..count].last()?;
            Some((member, offset - start))
        })
    }
}

/// Two tags are written alike only if they are equal.
impl fmt::Display for TbaaTag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {} in {}", self.access.digest(), self.offset, self.base.digest())
    }
}
