//! Joins a function's code with its source lines. This alone runs again when the lines move.

use std::sync::Arc;

use warpline_ptx::{Code, Refusal};

use super::open::{self, Item};
use super::{Db, program, reuse};

/// The code of an item whose unit is sound, with `.loc` directives if it has debug locations.
#[salsa::tracked]
pub(crate) fn located<'db>(db: &'db dyn Db, item: Item<'db>) -> Result<Arc<Code>, Refusal> {
    let unit = program::unit(db, item).as_ref().ok().expect("the unit is sound");
    let code = reuse::code(db, *unit).clone()?;
    let map_of = |item| open::parse(db, item).as_ref().ok().map(|parsed| &parsed.map);
    let Some(own) = map_of(item).filter(|map| map.has_lines()) else { return Ok(code) };
    // A callee without lines, such as one from libdevice, has that of its call.
    let inlined =
        |origin| program::trace(db, item, origin).find_map(|(it, at)| map_of(it)?.line(at));
    let line_of = |origin| own.line(origin).or_else(|| inlined(origin));
    Ok(code.with_lines(line_of).map_or(code, Arc::new))
}
