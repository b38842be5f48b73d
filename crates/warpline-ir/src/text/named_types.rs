//! What a parser knows of named types, and of the structs that it has just read.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lexer::Token;
use crate::{Name, Type, Types};

pub(super) const MAX_RECENT_STRUCTS: usize = 4;

/// The named types met so far, and where to find the others.
#[derive(Default)]
pub(super) struct NamedTypes<'a> {
    /// `None` while the definition is being read.
    pub(super) known: FxHashMap<Cow<'a, [u8]>, Option<Type>>,
    /// The outline's types, and the table that they are in. Absent while the outline itself is being read.
    pub(super) outline: Option<(&'a FxHashMap<Name, Type>, &'a Types)>,
    /// Where each definition's body starts, once a type has been used ahead of its definition.
    pub(super) positions: Option<FxHashMap<Cow<'a, [u8]>, Token>>,
    /// The latest structs that a body spelt out. Triton repeats one of 64 fields on every line.
    pub(super) recent_structs: SmallVec<[(&'a [u8], Type); MAX_RECENT_STRUCTS]>,
}

impl<'a> NamedTypes<'a> {
    pub(super) fn of_outline(names: &'a FxHashMap<Name, Type>, types: &'a Types) -> NamedTypes<'a> {
        NamedTypes { outline: Some((names, types)), ..NamedTypes::default() }
    }

    pub(super) fn into_table(self) -> FxHashMap<Name, Type> {
        self.known.into_iter().filter_map(|(name, ty)| Some((name[..].into(), ty?))).collect()
    }
}
