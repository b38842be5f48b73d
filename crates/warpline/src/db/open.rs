//! The inputs, and the queries that lead from them to each source's outline and functions.
//!
//! Each step is a place where a change can stop. An edit inside a function leaves the outline and
//! all other items equal. A new comment or a renumbered `!7` has functions read again, but they
//! come out equal, so their bodies and all that is memoized on them survive.

use std::sync::Arc;

use camino::Utf8PathBuf;
use rustc_hash::FxHashMap;
use warpline_ir::text::{self, Split};
use warpline_ir::{DomTree, Function, LocalNames, Name, Pointers, SourceMap, Span, Violation};

use super::format::{self, Outline};
use super::{Db, running};
use crate::Options;
use crate::diagnostic::Lines;

#[salsa::input]
pub(crate) struct Source {
    pub(crate) path: Utf8PathBuf,
    pub(crate) contents: Vec<u8>,
}

#[salsa::input(singleton)]
pub(crate) struct Settings {
    pub(crate) options: Options,
}

/// One function's definition. It keeps its identity when it is moved or edited.
#[salsa::tracked]
pub(crate) struct Item<'db> {
    #[returns(copy)]
    pub(crate) source: Source,
    pub(crate) name: Name,
    #[tracked]
    pub(crate) text: Box<[u8]>,
}

#[derive(PartialEq, Eq, salsa::SalsaValue)]
pub(crate) struct Pieces<'db> {
    pub(crate) split: Split,
    /// One for each of the split's definitions.
    pub(crate) items: Vec<Item<'db>>,
}

/// What is wrong with a piece of text, and where within that piece.
#[derive(Clone, PartialEq, Eq, salsa::SalsaValue)]
pub(crate) struct Fault {
    pub(crate) message: String,
    pub(crate) span: Span,
}

pub(crate) type Fallible<T> = Result<T, Fault>;

impl From<Box<text::Error>> for Fault {
    fn from(error: Box<text::Error>) -> Fault {
        Fault { message: error.message, span: error.span }
    }
}

#[derive(PartialEq, Eq)]
pub(crate) struct Parsed {
    pub(crate) function: Arc<Function>,
    pub(crate) map: SourceMap,
}

#[salsa::tracked]
pub(crate) fn split<'db>(db: &'db dyn Db, source: Source) -> Fallible<Pieces<'db>> {
    running!(db, "split", file = %source.path(db));
    let contents = source.contents(db);
    let split = match format::as_bitcode(db, source).as_ref().map_err(Clone::clone)? {
        Some(bitcode) => bitcode.split.clone(),
        None => text::split(contents)?,
    };
    let items = split.definitions.iter().map(|definition| {
        Item::new(db, source, definition.name.clone(), contents[definition.span.range()].into())
    });
    Ok(Pieces { items: items.collect(), split })
}

/// A query of its own, so that no other option has the sources read again.
#[salsa::tracked(returns(copy))]
pub(super) fn pointers(db: &dyn Db, settings: Settings) -> Option<Pointers> {
    settings.options(db).pointers.map(crate::Pointers::internal)
}

/// A query of its own, so that the outline is read again only if this changes.
#[salsa::tracked]
fn outline_text(db: &dyn Db, source: Source) -> Vec<u8> {
    split(db, source).as_ref().map(|pieces| pieces.split.outline.clone()).unwrap_or_default()
}

#[salsa::tracked]
pub(crate) fn outline(db: &dyn Db, source: Source) -> Fallible<Outline> {
    running!(db, "outline", file = %source.path(db));
    Ok(match format::as_bitcode(db, source).as_ref().map_err(Clone::clone)? {
        Some(bitcode) => Outline::Bitcode(bitcode.outline.clone()),
        None => Outline::Text(text::read_outline(
            outline_text(db, source),
            pointers(db, Settings::get(db)),
        )?),
    })
}

/// Only diagnostics need this.
#[salsa::tracked]
pub(crate) fn global_spans(db: &dyn Db, source: Source) -> FxHashMap<Name, Span> {
    text::find_globals(outline_text(db, source))
}

/// What it takes to place any number of diagnostics, without a search through the file for each.
#[derive(PartialEq, Eq)]
pub(crate) struct Landmarks {
    pub(crate) lines: Lines,
    /// Where each function's definition starts.
    pub(crate) definitions: FxHashMap<Name, u32>,
}

#[salsa::tracked]
pub(crate) fn landmarks(db: &dyn Db, source: Source) -> Landmarks {
    let definitions = split(db, source).iter().flat_map(|pieces| &pieces.split.definitions);
    Landmarks {
        lines: Lines::new(source.contents(db)),
        definitions: definitions.map(|it| (it.name.clone(), it.span.start)).collect(),
    }
}

#[salsa::tracked]
pub(crate) fn parse<'db>(db: &'db dyn Db, item: Item<'db>) -> Fallible<Parsed> {
    running!(db, "parse", function = %item.name(db));
    let outline = item.outline(db)?;
    let (function, map) = outline.read(item.name(db), item.text(db))?;
    warpline_ir::verify(&function, &DomTree::new(function.cfg()))
        .map_err(|violation| outline.explain(violation, item.text(db), &map))?;
    Ok(Parsed { function: Arc::new(function), map })
}

impl<'db> Item<'db> {
    /// Says what is wrong with this function, in its source's own terms.
    pub(crate) fn explain(self, db: &'db dyn Db, violation: Violation) -> Fault {
        match (self.outline(db), parse(db, self)) {
            (Ok(outline), Ok(parsed)) => outline.explain(violation, self.text(db), &parsed.map),
            (Err(fault), _) => fault,
            (_, Err(fault)) => fault.clone(),
        }
    }

    pub(crate) fn local_names(self, db: &'db dyn Db) -> Fallible<LocalNames> {
        let map = &parse(db, self).as_ref().map_err(Clone::clone)?.map;
        self.outline(db)?.names(self.name(db), self.text(db), map)
    }

    fn outline(self, db: &'db dyn Db) -> Fallible<&'db Outline> {
        outline(db, self.source(db)).as_ref().map_err(Clone::clone)
    }
}
