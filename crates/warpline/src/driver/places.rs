//! Turns the positions that queries give into files, lines and columns.

use warpline_ir::{Name, Origin, Span};

use super::Module;
use crate::db::open::{self, Item, Source, SourceError};
use crate::db::program::Program;
use crate::db::{Database, bottom_up};
use crate::{Diagnostic, Level, Location};

impl Module<'_> {
    /// Where a global of the linked module is defined, or else declared.
    pub(super) fn place_of(&self, global: &Name) -> Option<Location> {
        let home = self.linked.source_of(self.linked.module.globals.get_index_of(global)?);
        of_global(self.db, Program::get(self.db).source(self.db, home.part), &home.name)
    }
}

pub(super) fn in_file(db: &Database, source: Source, span: Span) -> Location {
    let lines = &open::source_index(db, source).lines;
    Location::new(source.path(db), source.contents(db), lines, span)
}

pub(super) fn in_outline(
    db: &Database,
    source: Source,
    find: impl FnOnce(&[u8]) -> Option<Span>,
) -> Option<Location> {
    let split = &open::split(db, source).as_ref().ok()?.split;
    Some(in_file(db, source, split.span_in_file(find(&split.outline).unwrap_or_default())))
}

pub(super) fn of_global(db: &Database, source: Source, name: &Name) -> Option<Location> {
    let span = open::global_spans(db, source).get(name).copied();
    Some(in_outline(db, source, |_| span)?.within(name))
}

fn in_item(db: &Database, item: Item<'_>, span: Span) -> Option<Location> {
    let start = open::source_index(db, item.source(db)).definitions.get(item.name(db))?;
    let span = Span { start: start + span.start, end: start + span.end };
    Some(in_file(db, item.source(db), span).within(item.name(db)))
}

/// Of an instruction of an item before it is made canonical, or else of the item's name. For one that was inlined from
/// a library, the user's call says more.
pub(super) fn of_origin(db: &Database, item: Item<'_>, origin: Option<Origin>) -> Option<Location> {
    let is_input =
        |(item, _): &(Item<'_>, Origin)| Program::get(db).inputs(db).contains(&item.source(db));
    let written = origin.and_then(|origin| bottom_up::inlined_at(db, item, origin).find(is_input));
    let (item, origin) = written.map_or((item, origin), |(item, origin)| (item, Some(origin)));
    let map = &open::parse(db, item).as_ref().ok()?.map;
    in_item(
        db,
        item,
        origin.and_then(|origin| map.insts.get(origin)).map_or(map.name, |span| *span),
    )
}

pub(super) fn report_emission(
    db: &Database,
    item: Item<'_>,
    error: warpline_ptx::EmitError,
) -> Diagnostic {
    let origin = error.origin.map(|origin| bottom_up::earlier_origin(db, item, origin));
    Diagnostic::error(error.message, of_origin(db, item, origin))
}

/// About an instruction of a lowered body. It names the front end's line too, if that is known.
pub(super) fn warn(db: &Database, item: Item<'_>, origin: Origin, text: &str) -> Diagnostic {
    let origin = bottom_up::earlier_origin(db, item, origin);
    let line_of = |(item, origin)| open::parse(db, item).as_ref().ok()?.map.line(origin);
    let message = match bottom_up::inlined_at(db, item, origin).find_map(line_of) {
        Some(place) if place.line > 0 => format!("{}:{}: {text}", place.file, place.line),
        _ => text.to_owned(),
    };
    let error = Diagnostic::error(message, of_origin(db, item, Some(origin)));
    Diagnostic { level: Level::Warning, ..error }
}

pub(super) fn report(db: &Database, item: Item<'_>, fault: &SourceError) -> Diagnostic {
    Diagnostic::error(&fault.message, in_item(db, item, fault.span))
}
