//! Checks a build's passes, or one program against another, and words the counterexamples.

mod globals;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warpline_exec::prove::{self, Context, Counterexample, Version};
use warpline_ir::{Function, Origin, Unread, UnreadKind, UnreadTable, bitcode, text};

use self::globals::Globals;
use super::{Errors, Module, as_written, places, with_source_origins};
use crate::db::open::Item;
use crate::db::program::Program;
use crate::db::{Database, bottom_up, proofs};
use crate::options::Step;
use crate::{Build, Diagnostic, Pass, Proof, Prover, Verdict, Verification};

/// What is compared of two programs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    /// Each function as it stands, with the promises that the compiler drops.
    AsWritten,
    /// Those that are left after inlining.
    Inlined,
}

impl Reading {
    fn module(self, db: &Database) -> Result<Module<'_>, Errors> {
        let module = Module::read(db)?;
        if self == Reading::Inlined { module.simplify(false) } else { Ok(module) }
    }

    fn function(self, db: &Database, item: Item<'_>) -> Arc<Function> {
        match self {
            Reading::AsWritten => as_written(db, item).clone(),
            Reading::Inlined => {
                Arc::new(with_source_origins(db, item, bottom_up::simplified(db, item)))
            }
        }
    }
}

impl<'db> Module<'db> {
    /// Adds the verdicts to `build`, and fails on a counterexample.
    pub(super) fn check_passes(&self, prover: &Prover, build: &mut Build) -> Result<(), Errors> {
        prover.check().map_err(|error| vec![error])?;
        let judge_all = |db: &Database, item: Item<'_>, verdicts: &[(_, prove::Verdict)]| {
            let judge = |(pass, verdict): &(_, prove::Verdict)| {
                judge(db, item, Some(Pass(Step::Transform(*pass))), verdict.clone())
            };
            verdicts.iter().map(judge).collect::<Vec<_>>()
        };
        // A function that is only inlined has been simplified all the same.
        let all = Module { functions: Vec::new(), ..*self }.needing(&self.reached.globals);
        let Module { linked, needed, .. } = *self;
        let found = all.each_function(|db, item| {
            let mut found = judge_all(db, item, proofs::of_simplification(db, item));
            let name = &bottom_up::source_body(db, item).function(db).header.name;
            let index = linked.module.globals.get_index_of(name);
            if index.is_some_and(|index| needed.binary_search(&index).is_ok()) {
                let mut verdicts = proofs::of_lowering(db, bottom_up::simplified(db, item)).clone();
                for (_, verdict) in &mut verdicts {
                    if let prove::Verdict::Refuted(example) = verdict {
                        example.origin = bottom_up::earlier_origin(db, item, example.origin);
                    }
                }
                found.extend(judge_all(db, item, &verdicts));
            }
            Ok(found)
        })?;
        let errors: Vec<_>;
        (build.proofs, errors) = found.into_iter().flatten().unzip();
        let errors: Errors = errors.into_iter().flatten().collect();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// Of a program with one source.
    fn globals(&self, reading: Reading) -> Result<Globals, Errors> {
        if reading == Reading::Inlined {
            return Ok(Globals { module: self.needed_part(), unread: Default::default() });
        }
        Ok(Globals { module: self.linked.module.clone(), unread: self.unread(0)? })
    }

    /// Of one source, by the names that it has there.
    fn unread(&self, part: usize) -> Result<UnreadTable, Errors> {
        let source = Program::get(self.db).source(self.db, part).contents(self.db);
        let read =
            if bitcode::is_bitcode(source) { bitcode::read_unread } else { text::read_unread };
        read(source).map_err(|error| vec![Diagnostic::error(error.message, None)])
    }

    /// Whether a function that is used has an operand bundle, of which inlining leaves no trace.
    fn has_operand_bundle(&self) -> Result<bool, Errors> {
        let used = self.reached.globals.iter().map(|&index| self.linked.source_of(index));
        for part in used.clone().map(|it| it.part).collect::<BTreeSet<_>>() {
            let unread = self.unread(part)?;
            let notes =
                used.clone().filter(|it| it.part == part).flat_map(|it| unread.get(&it.name));
            if notes.flatten().any(|note| note.text == Unread::OPERAND_BUNDLE) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn context(&self, globals: &Globals, functions: &[Arc<Function>]) -> Context {
        let module = &self.linked.module;
        let sized = module.variables().filter(|(_, variable)| variable.initializer.is_some());
        let mut notes = globals.unread.values().flatten();
        let has_unread_promises = notes.any(|note| note.kind != UnreadKind::Convention)
            || functions.iter().any(|function| prove::has_opaque_facts(function));
        Context {
            sizes: sized
                .map(|(name, variable)| (name.clone(), module.types.size_of(variable.ty)))
                .collect(),
            defined: self.function_names().cloned().collect(),
            has_unread_promises,
            is_cuda_source: functions.iter().any(|function| function.header.attributes.cuda_casts),
        }
    }
}

pub(crate) fn compare(
    before: &Database,
    after: &Database,
    reading: Reading,
    prover: &Prover,
) -> Verification {
    try_compare(before, after, reading, prover)
        .unwrap_or_else(|diagnostics| Verification { diagnostics, proofs: Vec::new() })
}

fn try_compare(
    before: &Database,
    after: &Database,
    reading: Reading,
    prover: &Prover,
) -> Result<Verification, Errors> {
    prover.check().map_err(|error| vec![error])?;
    let (before, after) = (reading.module(before)?, reading.module(after)?);
    let units: Vec<Arc<Function>> =
        before.each_function(|db, item| Ok(reading.function(db, item)))?;
    let originals: FxHashMap<_, _> = units.iter().map(|it| (&it.header.name, it)).collect();
    let (old_globals, new_globals) = (before.globals(reading)?, after.globals(reading)?);
    let context = before.context(&old_globals, &units);
    let limits = prover.limits();
    let has_unchecked_promise = reading == Reading::Inlined && after.has_operand_bundle()?;
    let found = after.each_function(|db, item| {
        let new = &reading.function(db, item);
        let _span = tracing::debug_span!("prove", function = %new.header.name).entered();
        let name = &new.header.name;
        Ok(originals.get(name).map(|old| {
            let old = Version { function: old, unread: old_globals.unread(name) };
            let new = Version { function: new, unread: new_globals.unread(name) };
            let verdict = match prove::refines(old, new, &context, &limits) {
                prove::Verdict::Proved { .. } if has_unchecked_promise => {
                    prove::Verdict::Undecided(
                        "a promise such as `__builtin_assume_aligned` is not checked".into(),
                    )
                }
                verdict => verdict,
            };
            judge(db, item, None, verdict)
        }))
    })?;
    let (mut proofs, errors): (Vec<_>, Vec<_>) = found.into_iter().flatten().unzip();
    proofs.extend(globals::differences(&old_globals, &new_globals));
    if proofs.is_empty() {
        return Err(vec![Diagnostic::error("no function is defined in both programs", None)]);
    }
    Ok(Verification { proofs, diagnostics: errors.into_iter().flatten().collect() })
}

fn judge(
    db: &Database,
    item: Item<'_>,
    pass: Option<Pass>,
    verdict: prove::Verdict,
) -> (Proof, Option<Diagnostic>) {
    let (verdict, error) = match verdict {
        prove::Verdict::Proved { bound } => {
            (bound.map_or(Verdict::Proved, Verdict::ProvedUpTo), None)
        }
        prove::Verdict::Undecided(reason) => (Verdict::Undecided(reason), None),
        prove::Verdict::TooLarge => (Verdict::Undecided(prove::TOO_LARGE.into()), None),
        prove::Verdict::Refuted(example) => {
            (Verdict::Refuted, Some(refutation(db, item, pass, example)))
        }
    };
    (Proof { function: item.name(db).to_string(), pass, verdict }, error)
}

fn refutation(
    db: &Database,
    item: Item<'_>,
    pass: Option<Pass>,
    example: Counterexample,
) -> Diagnostic {
    let Counterexample { difference, origin, arguments, details } = example;
    let names = item.local_names(db).unwrap_or_default();
    let named =
        arguments.iter().zip(0..).map(|(value, index)| match names.values.get(Origin(index)) {
            Some(Some(name)) => format!("%{name} = {value}"),
            _ => format!("argument {index} = {value}"),
        });
    let inputs: Vec<_> = named.chain(details).collect();
    let inputs =
        if inputs.is_empty() { String::new() } else { format!("\nwith {}", inputs.join(", ")) };
    let message = match (pass, item.name(db)) {
        (Some(pass), name) => {
            format!("the pass `{}` miscompiles `@{name}`: {difference}{inputs}", pass.name())
        }
        (None, name) => format!("the new `@{name}` does not refine the old: {difference}{inputs}"),
    };
    Diagnostic::error(message, places::of_origin(db, item, Some(origin)))
}
