//! The inputs, and the queries that lead from them to each source's outline and functions.
//!
//! Each step is a place where a change can stop. An edit inside a function leaves the outline and
//! all other items equal, and one outside the functions leaves equal each [`item_source`] that does
//! not mention what was edited. A new comment in a function or a renumbered `!7` has it read again,
//! but it comes out equal, so its body and all that is memoized on it survive.

use std::sync::Arc;

use camino::Utf8PathBuf;
use rustc_hash::FxHashMap;
use warpline_ir::text::{self, Split};
use warpline_ir::{
    DomTree, Function, LocalNames, Name, Pointers, SourceMap, Span, VerifyError, bitcode,
};

use super::format::{Format, ItemSource, Outline};
pub(crate) use super::format::{SourceError, SourceResult};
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
    /// Boxed, since salsa builds a whole page of inputs on the caller's stack.
    #[returns(deref)]
    pub(crate) options: Box<Options>,
}

/// One function's definition. It keeps its identity when it is moved or edited.
#[salsa::tracked]
pub(crate) struct Item<'db> {
    #[returns(copy)]
    pub(crate) source: Source,
    pub(crate) name: Name,
    #[tracked]
    pub(crate) text: text::Bytes,
}

#[derive(PartialEq, Eq, salsa::SalsaValue)]
pub(crate) struct SplitSource<'db> {
    pub(crate) split: Arc<Split>,
    /// One for each of the split's definitions.
    pub(crate) items: Vec<Item<'db>>,
}

#[derive(PartialEq, Eq)]
pub(crate) struct Parsed {
    pub(crate) function: Arc<Function>,
    pub(crate) map: SourceMap,
}

#[derive(PartialEq, Eq)]
struct Bitcode {
    outline: Arc<bitcode::Outline>,
    split: Arc<Split>,
}

/// `None` for text. Bitcode cannot be split without reading its outline, which has the names.
#[salsa::tracked]
fn as_bitcode(db: &dyn Db, source: Source) -> SourceResult<Option<Bitcode>> {
    let contents = source.contents(db);
    if !bitcode::is_bitcode(contents) {
        return Ok(None);
    }
    running!(db, "bitcode", file = %source.path(db));
    let (outline, definitions) = bitcode::read_outline(contents, pointers(db, Settings::get(db)))?;
    let split =
        Split::without_outline(contents, definitions.into_iter().map(|it| (it.name, it.span)));
    Ok(Some(Bitcode { outline: Arc::new(outline), split: Arc::new(split) }))
}

#[salsa::tracked]
pub(crate) fn split<'db>(db: &'db dyn Db, source: Source) -> SourceResult<SplitSource<'db>> {
    running!(db, "split", file = %source.path(db));
    let split = match as_bitcode(db, source).as_ref().map_err(Clone::clone)? {
        Some(bitcode) => bitcode.split.clone(),
        None => {
            let earlier = db.stores().last_split(source);
            let split = Arc::new(text::split(source.contents(db), &earlier.definitions)?);
            db.stores().remember_split(source, &split);
            split
        }
    };
    let items = split.definitions.iter();
    let items = items.map(|it| Item::new(db, source, it.name.clone(), it.bytes.clone()));
    Ok(SplitSource { items: items.collect(), split })
}

/// A query of its own, so that no other option has the sources read again.
#[salsa::tracked(returns(copy))]
fn pointers(db: &dyn Db, settings: Settings) -> Option<Pointers> {
    let options = settings.options(db);
    let only_runs_passes = options.emit == crate::Emit::Llvm
        && options.passes.as_ref().is_some_and(|it| !it.is_empty());
    options.pointers.map(crate::Pointers::internal).or(only_runs_passes.then_some(Pointers::Any))
}

/// A query of its own, so that the outline is read again only if this changes.
#[salsa::tracked]
fn outline_text(db: &dyn Db, source: Source) -> Vec<u8> {
    split(db, source).as_ref().map(|pieces| pieces.split.outline.clone()).unwrap_or_default()
}

/// Never equal to an earlier one, so that each [`item_source`] lets go of that.
#[salsa::tracked(no_eq)]
pub(crate) fn outline(db: &dyn Db, source: Source) -> SourceResult<Arc<Outline>> {
    running!(db, "outline", file = %source.path(db));
    let format = match as_bitcode(db, source).as_ref().map_err(Clone::clone)? {
        Some(bitcode) => Format::Bitcode(bitcode.outline.clone()),
        None => {
            let pointers = pointers(db, Settings::get(db));
            Format::Text(text::read_outline(outline_text(db, source), pointers)?)
        }
    };
    Ok(Outline::new(format))
}

/// Only diagnostics need this.
#[salsa::tracked]
pub(crate) fn global_spans(db: &dyn Db, source: Source) -> FxHashMap<Name, Span> {
    text::find_globals(outline_text(db, source))
}

/// What it takes to place any number of diagnostics, without a search through the file for each.
#[derive(PartialEq, Eq)]
pub(crate) struct SourceIndex {
    pub(crate) lines: Lines,
    /// Where each function's definition starts.
    pub(crate) definitions: FxHashMap<Name, u32>,
}

#[salsa::tracked]
pub(crate) fn source_index(db: &dyn Db, source: Source) -> SourceIndex {
    let definitions = split(db, source).iter().flat_map(|pieces| &pieces.split.definitions);
    SourceIndex {
        lines: Lines::new(source.contents(db)),
        definitions: definitions.map(|it| (it.name.clone(), it.span.start)).collect(),
    }
}

/// All that reading a function depends on.
#[salsa::tracked]
fn item_source<'db>(db: &'db dyn Db, item: Item<'db>) -> SourceResult<ItemSource> {
    Ok(ItemSource { outline: outline(db, item.source(db)).clone()?, bytes: item.text(db).clone() })
}

#[salsa::tracked]
pub(crate) fn parse<'db>(db: &'db dyn Db, item: Item<'db>) -> SourceResult<Parsed> {
    running!(db, "parse", function = %item.name(db));
    let source = item.contents(db)?;
    let (function, map) = source.read(item.name(db))?;
    warpline_ir::verify(&function, &DomTree::new(function.cfg()))
        .map_err(|error| source.explain(error, &map))?;
    Ok(Parsed { function: Arc::new(function), map })
}

impl<'db> Item<'db> {
    /// Says what is wrong with this function, in its source's own terms.
    pub(crate) fn explain(self, db: &'db dyn Db, error: VerifyError) -> SourceError {
        match (self.contents(db), parse(db, self)) {
            (Ok(source), Ok(parsed)) => source.explain(error, &parsed.map),
            (Err(error), _) => error,
            (_, Err(error)) => error.clone(),
        }
    }

    pub(crate) fn local_names(self, db: &'db dyn Db) -> SourceResult<LocalNames> {
        let map = &parse(db, self).as_ref().map_err(Clone::clone)?.map;
        self.contents(db)?.local_names(self.name(db), map)
    }

    fn contents(self, db: &'db dyn Db) -> SourceResult<&'db ItemSource> {
        item_source(db, self).as_ref().map_err(Clone::clone)
    }
}

#[cfg(test)]
mod tests {
    use salsa::Setter;

    use super::*;
    use crate::db::Database;

    #[test]
    fn functions_that_are_not_read_again_keep_no_old_outline_alive() {
        let text = |round| format!("; {round}\ndefine void @f() {{ ret void }}").into_bytes();
        let mut db = Database::default();
        Settings::new(&db, Box::default());
        let source = Source::new(&db, "k.ll".into(), text(0));
        let first = Arc::downgrade(outline(&db, source).as_ref().ok().unwrap());
        for round in 1..=3 {
            let item = split(&db, source).as_ref().ok().unwrap().items[0];
            assert!(parse(&db, item).is_ok());
            source.set_contents(&mut db).to(text(round));
        }
        assert_eq!(first.strong_count(), 0);
    }
}
