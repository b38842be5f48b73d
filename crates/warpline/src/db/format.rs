//! Text and bitcode behind one front. Both come apart into an outline and a run of bytes for each
//! function, which is read when it is needed.

use std::sync::Arc;

use warpline_ir::text::{self, Split};
use warpline_ir::{Function, LocalNames, Module, Name, SourceMap, Violation, bitcode};

use super::open::{Fallible, Fault, Settings, Source, pointers};
use super::{Db, running};

#[derive(PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "there is one for each source")]
pub(crate) enum Outline {
    Text(text::Outline),
    Bitcode(Arc<bitcode::Outline>),
}

#[derive(PartialEq, Eq)]
pub(super) struct Bitcode {
    pub(super) outline: Arc<bitcode::Outline>,
    pub(super) split: Split,
}

/// `None` for text. Bitcode cannot be split without reading its outline, which has the names.
#[salsa::tracked]
pub(super) fn as_bitcode(db: &dyn Db, source: Source) -> Fallible<Option<Bitcode>> {
    let contents = source.contents(db);
    if !bitcode::is_bitcode(contents) {
        return Ok(None);
    }
    running!(db, "bitcode", file = %source.path(db));
    let (outline, definitions) = bitcode::read_outline(contents, pointers(db, Settings::get(db)))?;
    let split = Split::without_outline(definitions.into_iter().map(|it| (it.name, it.span)));
    Ok(Some(Bitcode { outline: Arc::new(outline), split }))
}

impl Outline {
    pub(crate) fn module(&self) -> &Module {
        match self {
            Outline::Text(outline) => &outline.module,
            Outline::Bitcode(outline) => &outline.module,
        }
    }

    pub(super) fn read(&self, name: &Name, bytes: &[u8]) -> Fallible<(Function, SourceMap)> {
        Ok(match self {
            Outline::Text(outline) => text::read_function(bytes, outline)?,
            Outline::Bitcode(outline) => bitcode::read_function(bytes, name, outline)?,
        })
    }

    pub(super) fn explain(&self, violation: Violation, bytes: &[u8], map: &SourceMap) -> Fault {
        match self {
            Outline::Text(_) => text::explain(violation, bytes, map).into(),
            Outline::Bitcode(_) => bitcode::explain(violation, map).into(),
        }
    }

    pub(super) fn names(&self, name: &Name, bytes: &[u8], map: &SourceMap) -> Fallible<LocalNames> {
        Ok(match self {
            Outline::Text(_) => text::local_names(bytes, map),
            Outline::Bitcode(outline) => bitcode::local_names(bytes, name, outline)?,
        })
    }
}
