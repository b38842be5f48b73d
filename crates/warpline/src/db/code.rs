//! A function's PTX, and its source lines.

use std::sync::Arc;

use warpline_ir::{InstId, Origin, SourceLine};
use warpline_opt::{Pass, Phase, Remark};
use warpline_ptx::EmitError;

use super::open::{self, Item};
use super::program::{self, Program};
use super::store::Compiled;
use super::{Db, bottom_up, sealed, store};

/// With `.loc` directives if the function has debug locations. This alone runs again when lines move.
#[salsa::tracked]
pub(crate) fn located<'db>(db: &'db dyn Db, item: Item<'db>) -> Result<Arc<Compiled>, EmitError> {
    let compiled = compiled(db, item)?;
    let has_lines = open::parse(db, item).as_ref().is_ok_and(|parsed| parsed.map.has_lines());
    if !has_lines {
        return Ok(compiled);
    }
    let Ok(target) = *program::target(db, Program::get(db)) else { return Ok(compiled) };
    let origins = &bottom_up::outcome(db, item).origins;
    let chain_of = |origin| source_lines(db, item, origins.get(origin));
    let Some(code) = compiled.code.with_lines(target, chain_of) else { return Ok(compiled) };
    Ok(Arc::new(Compiled { code: code.into(), warnings: compiled.warnings.clone() }))
}

/// An instruction's line in the front end's source, and then those of the calls that brought it in,
/// whoever inlined them. A callee without lines, such as one from libdevice, adds none.
pub(crate) fn source_lines<'db>(
    db: &'db dyn Db,
    item: Item<'db>,
    origin: Origin,
) -> impl Iterator<Item = &'db SourceLine> {
    let lines_in = move |(item, origin)| {
        let map = &open::parse(db, item).as_ref().ok()?.map;
        Some(map.line(origin).into_iter().chain(map.inlined_at(origin)))
    };
    bottom_up::inlined_at(db, item, origin).filter_map(lines_in).flatten()
}

/// The store is its memo.
fn compiled<'db>(db: &'db dyn Db, item: Item<'db>) -> Result<Arc<Compiled>, EmitError> {
    let name = &bottom_up::source_body(db, item).function(db).header.name;
    let fingerprint = bottom_up::fingerprint(db, item);
    if let Some(code) = db.stores().code.recall(name, fingerprint) {
        return Ok(code);
    }
    let code = through_disk(db, item)?;
    db.stores().code.remember(name, fingerprint, &code);
    Ok(code)
}

fn through_disk<'db>(db: &'db dyn Db, item: Item<'db>) -> Result<Arc<Compiled>, EmitError> {
    let compile = || compile(db, item).map(Arc::new);
    let Some(disk) = &db.stores().disk else { return compile() };
    let fingerprint = bottom_up::fingerprint(db, item);
    match store::load(disk, fingerprint) {
        Some(stored) if db.stores().checks_disk && compile()? != stored => {
            let key = store::disk_key::<Compiled>(fingerprint);
            let message = format!("the cache entry {key} differs from this function's code");
            Err(EmitError { message, origin: None })
        }
        Some(stored) => Ok(stored),
        None => compile().inspect(|code| store::save(disk, fingerprint, code)),
    }
}

fn compile<'db>(db: &'db dyn Db, item: Item<'db>) -> Result<Compiled, EmitError> {
    let body = sealed::lowered(db, bottom_up::simplified(db, item));
    let code = sealed::emit(db, body).clone()?;
    let function = body.function(db);
    let mut unmet = Vec::new();
    if body.config(db).schedule(Phase::Lower).has(Pass::LoopUnroll) {
        unmet = Pass::LoopUnroll.leftovers(function, &body.analyses(db));
    }
    let warning = |(id, Remark::Declined(text) | Remark::Rewrote(text)): (InstId, Remark)| {
        (function[id].origin, text.to_owned())
    };
    Ok(Compiled { code, warnings: unmet.into_iter().map(warning).collect() })
}
