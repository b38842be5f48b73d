//! Turns the positions that queries give into files, lines and columns.

use warpline_ir::{Name, Origin, Span};
use warpline_opt::ipo;

use super::Module;
use super::backtrace::Backtrace;
use crate::db::open::{self, Item, Source, SourceError};
use crate::db::program::{self, Program};
use crate::db::{Database, bottom_up};
use crate::{Diagnostic, Level, Location};

impl Module<'_> {
    /// Where a global of the linked module is defined, or else declared.
    pub(super) fn place_of(&self, global: &Name) -> Option<Location> {
        let db = self.db;
        let home = self.linked.source_of(self.linked.module.globals.get_index_of(global)?);
        let ir = of_global(db, Program::get(db).source(db, home.part), &home.name);
        let item = program::definition(db, global);
        match item.and_then(|item| Backtrace::new(db, &[(item, None)])) {
            Some(backtrace) => Some(backtrace.location(ir)),
            None => ir,
        }
    }

    /// A call that is left of a function, if debug locations say where it is. Otherwise the
    /// function's own place.
    pub(super) fn place_of_call(&self, callee: &Name) -> Option<Location> {
        let db = self.db;
        let in_caller = |&index: &usize| {
            let item = super::item_at(db, index);
            open::parse(db, item).as_ref().ok().filter(|parsed| parsed.map.has_lines())?;
            bottom_up::summary(db, item).references.calls.iter().find(|&name| name == callee)?;
            let function = bottom_up::simplified(db, item).function(db);
            let mut insts = function.insts().map(|(_, inst)| inst);
            let call = insts.find(|it| ipo::known_callee(function, it.op) == Some(callee))?;
            of_origin(db, item, Some(bottom_up::earlier_origin(db, item, call.origin)))
        };
        self.functions.iter().find_map(in_caller).or_else(|| self.place_of(callee))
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

/// Of an instruction of an item before it is made canonical, or else of the item's name: in the
/// front end's source if there are debug locations, and otherwise in the IR.
pub(super) fn of_origin(db: &Database, item: Item<'_>, origin: Option<Origin>) -> Option<Location> {
    of_stack(db, &[(item, origin)])
}

/// The same for a running instruction, which is followed by the calls that it runs under.
pub(super) fn of_stack<'db>(
    db: &'db Database,
    stack: &[(Item<'db>, Option<Origin>)],
) -> Option<Location> {
    let is_input =
        |(item, _): &&(Item<'_>, _)| Program::get(db).inputs(db).contains(&item.source(db));
    let &(item, origin) = stack.iter().find(is_input).or(stack.first())?;
    let ir = in_ir(db, item, origin);
    match Backtrace::new(db, stack) {
        Some(backtrace) => Some(backtrace.location(ir)),
        None => ir,
    }
}

/// For an instruction that was inlined from a library, the user's call says more.
pub(super) fn in_ir(db: &Database, item: Item<'_>, origin: Option<Origin>) -> Option<Location> {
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

/// About an instruction of a lowered body.
pub(super) fn warn(db: &Database, item: Item<'_>, origin: Origin, text: &str) -> Diagnostic {
    let origin = bottom_up::earlier_origin(db, item, origin);
    let error = Diagnostic::error(text, of_origin(db, item, Some(origin)));
    Diagnostic { level: Level::Warning, ..error }
}

pub(super) fn report(db: &Database, item: Item<'_>, fault: &SourceError) -> Diagnostic {
    Diagnostic::error(&fault.message, in_item(db, item, fault.span))
}
