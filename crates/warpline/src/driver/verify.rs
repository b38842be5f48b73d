//! Checks a build's passes, or one program against another, and words the counterexamples.

use std::sync::Arc;

use warpline_exec::prove::{self, Context, Counterexample};
use warpline_ir::{Function, Global, Linkage, Name, Origin, Variable, bitcode};

use super::{Errors, Module, places};
use crate::db::open::Item;
use crate::db::program::Program;
use crate::db::{Database, proofs};
use crate::options::Step;
use crate::{Build, Diagnostic, Pass, Proof, Prover, Verdict, Verification};

/// What LLVM's optimiser may rely on, and our reader drops.
const UNREAD_PROMISES: [&str; 12] = [
    "!tbaa",
    "dereferenceable",
    "nonnull",
    "!noundef",
    "!align",
    "llvm.lifetime",
    "argmem",
    "initializes(",
    "nofpclass",
    "writeonly",
    "readnone",
    "captures(",
];

impl Module<'_> {
    /// Adds the verdicts to `build`, and fails on a counterexample.
    pub(super) fn check_passes(&self, prover: &Prover, build: &mut Build) -> Result<(), Errors> {
        prover.check().map_err(|error| vec![error])?;
        let found = self.each_function(|db, item, unit| {
            let judge = |(pass, verdict): &(_, prove::Verdict)| {
                judge(db, item, Some(Pass(Step::Transform(*pass))), verdict.clone())
            };
            Ok(proofs::proofs(db, unit).iter().map(judge).collect::<Vec<_>>())
        })?;
        let errors: Vec<_>;
        (build.proofs, errors) = found.into_iter().flatten().unzip();
        let errors: Errors = errors.into_iter().flatten().collect();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    fn context(&self) -> Context {
        let module = &self.linked.module;
        let sized = module.variables().filter(|(_, variable)| variable.initializer.is_some());
        let has_unread_promises = Program::get(self.db).inputs(self.db).iter().any(|source| {
            let text = source.contents(self.db);
            bitcode::is_bitcode(text)
                || UNREAD_PROMISES
                    .iter()
                    .any(|word| memchr::memmem::find(text, word.as_bytes()).is_some())
        });
        Context {
            sizes: sized
                .map(|(name, variable)| (name.clone(), module.types.size_of(variable.ty)))
                .collect(),
            defined: self.function_names().cloned().collect(),
            has_unread_promises,
        }
    }

    /// Why a global of the old program is not accounted for by a proof about its new body.
    fn unaccounted(&self, name: &Name, old: &Global, after: &Module) -> Option<&'static str> {
        let contents = |module: &Module, it: &Variable| {
            (it.space, it.initializer.clone(), module.linked.module.types.size_of(it.ty))
        };
        let must_stay = |linkage| {
            matches!(
                linkage,
                Linkage::External | Linkage::Weak | Linkage::WeakOdr | Linkage::Common
            )
        };
        match (old, after.linked.module.globals.get(name)) {
            (Global::Function(old), _) if !old.is_defined => None,
            (Global::Function(_), Some(Global::Function(new))) if new.is_defined => None,
            (Global::Function(old), None) if !must_stay(old.linkage) => None,
            (Global::Variable(old), None)
                if !must_stay(old.linkage) || old.initializer.is_none() =>
            {
                None
            }
            (Global::Variable(old), Some(Global::Variable(new))) => (contents(self, old)
                != contents(after, new))
            .then_some("its definition has changed"),
            (_, Some(new)) if old == new => None,
            _ => Some("it is no longer defined as it was"),
        }
    }
}

pub(crate) fn compare(before: &Database, after: &Database, prover: &Prover) -> Verification {
    try_compare(before, after, prover)
        .unwrap_or_else(|diagnostics| Verification { diagnostics, proofs: Vec::new() })
}

fn try_compare(
    before: &Database,
    after: &Database,
    prover: &Prover,
) -> Result<Verification, Errors> {
    prover.check().map_err(|error| vec![error])?;
    let (before, after) = (Module::read(before)?, Module::read(after)?);
    let units: Vec<Arc<Function>> =
        before.each_function(|db, _, unit| Ok(unit.function(db).clone()))?;
    let originals: rustc_hash::FxHashMap<_, _> =
        units.iter().map(|it| (&it.header.name, it)).collect();
    let (context, limits) = (before.context(), prover.limits());
    let found = after.each_function(|db, item, unit| {
        let new = unit.function(db);
        let _span = tracing::debug_span!("prove", function = %new.header.name).entered();
        let verdict =
            originals.get(&new.header.name).map(|old| prove::refines(old, new, &context, &limits));
        Ok(verdict.map(|verdict| judge(db, item, None, verdict)))
    })?;
    let (mut proofs, errors): (Vec<_>, Vec<_>) = found.into_iter().flatten().unzip();
    for (name, global) in
        before.linked.module.globals.iter().filter(|(name, _)| !name.starts_with("llvm."))
    {
        proofs.extend(before.unaccounted(name, global, &after).map(|reason| Proof {
            function: name.to_string(),
            pass: None,
            verdict: Verdict::Undecided(reason.into()),
        }));
    }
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
