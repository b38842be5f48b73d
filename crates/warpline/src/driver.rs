//! Runs one build: asks the database for each function, on all threads, and puts the answers
//! together. It is no query itself, and it alone turns positions into lines and columns.

mod products;
mod threads;

use warpline_ir::text::{self, Outline};
use warpline_ir::{Span, print};
use warpline_ptx::Complaint;

use crate::db::open::{self, Fallible, Fault, Item, Pieces};
use crate::db::{Database, Db, Settings, Source, reuse, sealed};
use crate::{Build, Diagnostic, Emit, Level, Location};

type Errors = Vec<Diagnostic>;

/// The result of `build`, or `None` if it is cancelled. A panic becomes an error.
pub(crate) fn contained(db: &Database, build: impl FnOnce() -> Build) -> Option<Build> {
    match threads::contain(build) {
        Ok(build) => Some(build),
        Err(_) if db.monitor.is_cancelled() => None,
        Err(threads::Panic(cause)) => {
            let error = Diagnostic::error(format!("internal error: {cause}"), None);
            Some(Build { diagnostics: vec![error], ..Build::default() })
        }
    }
}

pub(crate) fn build(db: &Database, sources: &[Source]) -> Build {
    let mut build = Build::default();
    let module = match sources {
        &[source] => Module::read(db, source),
        _ => Err(vec![Diagnostic::error(
            "exactly one input is needed: linking is not supported",
            None,
        )]),
    };
    let output = module.as_ref().map_err(Clone::clone).and_then(|module| {
        match Settings::get(db).options(db).emit {
            Emit::Ptx => module.ptx(&mut build, false),
            Emit::PtxPerKernel => module.ptx(&mut build, true),
            Emit::Llvm => module.llvm().map(|text| build.output = Some(text)),
        }
    });
    if let Err(errors) = output {
        build = Build { diagnostics: errors, ..Build::default() };
    }
    let activity = std::mem::take(&mut *db.activity());
    let definitions = module.map_or(&[][..], |module| &module.pieces.split.definitions);
    let names = definitions.iter().map(|definition| &definition.name);
    Build {
        functions: definitions.len(),
        recompiled: names
            .filter(|name| activity.recompiled.contains(*name))
            .map(ToString::to_string)
            .collect(),
        queries: activity.queries,
        ..build
    }
}

/// A source whose outline is sound.
struct Module<'db> {
    db: &'db Database,
    source: Source,
    pieces: &'db Pieces<'db>,
    outline: &'db Outline,
}

impl<'db> Module<'db> {
    fn read(db: &'db Database, source: Source) -> Result<Module<'db>, Errors> {
        let fail = |message: &str, span| vec![error(db, source, message, span)];
        let pieces =
            open::split(db, source).as_ref().map_err(|error| fail(&error.message, error.span))?;
        let outline = open::outline(db, source).as_ref();
        let outline =
            outline.map_err(|error| fail(&error.message, pieces.split.span_in_file(error.span)))?;
        Ok(Module { db, source, pieces, outline })
    }

    fn ptx(&self, build: &mut Build, is_per_kernel: bool) -> Result<(), Errors> {
        let module = &self.outline.module;
        if let Some(triple) = module
            .triple
            .as_ref()
            .filter(|triple| !triple.is_empty() && !triple.starts_with("nvptx"))
        {
            let message = format!("the module is for `{triple}`, not for `nvptx64-nvidia-cuda`");
            return Err(vec![self.error_in_outline(&message, text::find_triple)]);
        }
        let target = open::target(self.db, self.source).clone();
        let target = target.map_err(|message| vec![Diagnostic::error(message, None)])?;
        let codes = self.each_function(|db, item| {
            let unit = open::unit(db, item).clone()?;
            let map = &open::parse(db, item).as_ref().map_err(Clone::clone)?.map;
            reuse::code(db, unit).clone().map_err(|refusal| Fault {
                message: refusal.message,
                span: refusal
                    .origin
                    .and_then(|origin| map.insts.get(origin))
                    .map_or(map.name, |span| *span),
            })
        })?;
        let names = self.pieces.split.definitions.iter().map(|definition| &definition.name);
        let functions: Vec<_> = names.zip(codes.iter().map(|code| &**code)).collect();
        let report = |Complaint { global, message }| {
            self.error_in_outline(&message, |outline| text::find_global(outline, &global))
        };
        self.db.stores.note_success(functions.iter().map(|&(name, _)| name));
        let warnings = products::fill(build, module, &functions, target, is_per_kernel)
            .map_err(|fault| vec![report(fault)])?;
        let warning = |complaint| Diagnostic { level: Level::Warning, ..report(complaint) };
        build.diagnostics.extend(warnings.into_iter().map(warning));
        Ok(())
    }

    fn error_in_outline(&self, message: &str, find: impl Fn(&[u8]) -> Option<Span>) -> Diagnostic {
        let split = &self.pieces.split;
        error(
            self.db,
            self.source,
            message,
            split.span_in_file(find(&split.outline).unwrap_or_default()),
        )
    }

    fn llvm(&self) -> Result<String, Errors> {
        let functions = self.each_function(|db, item| {
            let body = sealed::optimized(db, open::unit(db, item).clone()?);
            let map = &open::parse(db, item).as_ref().map_err(Clone::clone)?.map;
            Ok((body.function(db).clone(), text::local_names(item.text(db), map)))
        })?;
        Ok(print::module(
            &self.outline.module,
            functions.iter().map(|(function, names)| (&**function, names)),
        ))
    }

    /// The result of `work` for each function in source order, or the errors of all that fail.
    fn each_function<T: Send>(
        &self,
        work: impl for<'a> Fn(&'a Database, Item<'a>) -> Fallible<T> + Sync,
    ) -> Result<Vec<T>, Errors> {
        let (db, source, definitions) = (self.db, self.source, &self.pieces.split.definitions);
        let sizes: Vec<_> =
            definitions.iter().map(|definition| definition.span.range().len()).collect();
        let results = threads::run(db, &sizes, |db, index| {
            let pieces = open::split(db, source).as_ref().map_err(Clone::clone)?;
            work(db, pieces.items[index])
        });
        let (mut values, mut errors) = (Vec::with_capacity(results.len()), Vec::new());
        for (definition, result) in definitions.iter().zip(results) {
            match result {
                Ok(Ok(value)) => values.push(value),
                Ok(Err(fault)) => errors.push(error(
                    db,
                    source,
                    &fault.message,
                    definition.span_in_file(fault.span),
                )),
                Err(threads::Panic(cause)) => {
                    let message =
                        format!("internal error while compiling `@{}`: {cause}", definition.name);
                    errors.push(error(db, source, &message, definition.span));
                }
            }
        }
        if errors.is_empty() { Ok(values) } else { Err(errors) }
    }
}

fn error(db: &Database, source: Source, message: &str, span: Span) -> Diagnostic {
    Diagnostic::error(message, Some(Location::new(source.path(db), source.contents(db), span)))
}
