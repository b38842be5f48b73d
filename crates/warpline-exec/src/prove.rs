//! Decides whether one function refines another.
//!
//! The new function refines the old if, on every input for which the old one is defined, the new
//! one is defined too, makes the same calls and other events in the same order, and gives them and
//! its caller the same values and the same memory, wherever the old one's are not poison.
//!
//! `symbolic` turns a function into formulas. `matching` then looks for a proof in small steps,
//! which settles most rewrites of large functions; `search` decides the rest, or finds a
//! counterexample.
//!
//! What is not understood gives no proof: `promises` keeps the new function from adding any to an
//! instruction, and `interface` compares all that no formula shows.

mod describe;
mod escape;
mod formulas;
mod guard;
mod history;
mod interface;
mod lemmas;
mod matcher;
mod matching;
mod mismatch;
mod objects;
mod promises;
mod report;
mod samples;
mod search;
mod smt;
mod spurious;
mod symbolic;
mod term;
mod trace;
mod undef;
mod vacuity;
mod z3;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{Axis, BinOp, Extension, Function, Geometry, Name, Origin, Unread};

use self::escape::Escapes;
use self::formulas::{Formula, Formulas};
use self::guard::Guards;
use self::history::Histories;
pub use self::interface::{Declaration, declaration_change, unread_change};
use self::objects::{Object, Objects};
use self::promises::Promises;
pub use self::promises::has_opaque_facts;
use self::symbolic::Unrolling;
use self::term::{Region, Side, Term, Terms};
use self::z3::Z3;
pub use self::z3::check_solver;
use crate::semantics::Unsupported;

/// In steps and in terms, for one attempt at any effort.
const MAX_BUDGET: usize = 1_500_000;
/// A loop that is certain to go round is followed this far, whatever the bound.
const MAX_CERTAIN_ROUNDS: u32 = 256;
/// The bounds that are tried if some loop ends on no input within a lower one.
const RAISED_BOUNDS: [u32; 2] = [8, 32];
/// Terms are walked by recursion, and are as deep as the unrolled function is long.
const STACK_SIZE: usize = 1 << 28;

/// The reason for a verdict of [`Verdict::TooLarge`].
pub const TOO_LARGE: &str = "it is too large";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// The program to run.
    pub z3: PathBuf,
    /// How often each loop may repeat. A function that grows too large gets less.
    pub bound: u32,
    /// z3's `rlimit` for one question. With 0 it is never started.
    pub effort: u64,
}

/// A function, with what its source says beyond it. The result of a pass has nothing unread.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub function: &'a Function,
    pub unread: &'a [Unread],
}

/// What is known of the module around the old function.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// Of variables.
    pub sizes: FxHashMap<Name, u64>,
    /// The functions whose bodies an optimiser could look into.
    pub defined: FxHashSet<Name>,
    /// Whether the source promises things of pointers or of poison that the formulas lack.
    pub has_unread_promises: bool,
    /// The functions are CUDA source, in which the host and other threads have no poison to store.
    pub is_cuda_source: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// With a bound, only for executions in which no loop repeats more often.
    Proved {
        bound: Option<u32>,
    },
    Refuted(Counterexample),
    /// With the reason.
    Undecided(String),
    /// Undecided, as any other change to the old function would be.
    TooLarge,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    /// What the new function does wrong, as a sentence about "it".
    pub difference: String,
    /// Where in the new function.
    pub origin: Origin,
    pub arguments: Vec<String>,
    /// What else it takes. A byte of memory that is not named is zero.
    pub details: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    Matching,
    Searching,
}

/// Why a method gives no verdict.
#[derive(Debug)]
enum ProofError {
    Unsupported(String),
    TooLarge,
    /// So is the old function alone.
    OldTooLarge,
    TooHard,
    LongLoop,
    /// Some loop ends within the bound on no input.
    Vacuous,
    /// Or on none that was found.
    MaybeVacuous,
    Unmatched,
    MaybeSpurious(String),
    /// With the reason.
    Unproved(String),
}

/// What all attempts on one pair of functions share.
struct Prover<'a> {
    before: &'a Function,
    after: &'a Function,
    promises: &'a Promises,
    context: &'a Context,
    limits: &'a Limits,
    escapes: [Escapes; 2],
    z3: Z3<'a>,
    /// An attempt was too large, so one with a higher bound would be.
    has_lowered_bound: Cell<bool>,
}

/// The two functions, and all that their formulas share.
struct Pair<'a> {
    before: &'a Function,
    after: &'a Function,
    context: &'a Context,
    limits: &'a Limits,
    /// By [`Side`].
    escapes: &'a [Escapes; 2],
    promises: &'a Promises,
    terms: &'a Terms,
    guards: Guards<'a>,
    objects: Objects<'a>,
    histories: Histories,
    callees: RefCell<IndexSet<String>>,
    regions: RefCell<IndexSet<Region>>,
    steps: Cell<usize>,
    /// Of steps, and of terms.
    budget: usize,
}

pub fn refines(before: Version, after: Version, context: &Context, limits: &Limits) -> Verdict {
    if let Some(change) = interface::calling_change(before.declaration(), after.declaration()) {
        return Verdict::Undecided(change.into());
    }
    let old_notes: FxHashSet<_> = before.unread.iter().collect();
    let is_same = before.function == after.function
        && after.unread.iter().all(|note| old_notes.contains(note));
    let verdict = if is_same {
        Verdict::Proved { bound: None }
    } else {
        let promises = Promises::new(before, after);
        stacker::grow(STACK_SIZE, || {
            decide(before.function, after.function, &promises, context, limits)
        })
    };
    match verdict {
        Verdict::Proved { .. } => {
            interface::unmodelled_change(before, after).map_or(verdict, Verdict::Undecided)
        }
        _ => verdict,
    }
}

fn decide(
    before: &Function,
    after: &Function,
    promises: &Promises,
    context: &Context,
    limits: &Limits,
) -> Verdict {
    let prover = Prover {
        before,
        after,
        promises,
        context,
        limits,
        escapes: [before, after].map(Escapes::new),
        z3: Z3::new(&limits.z3),
        has_lowered_bound: Cell::new(false),
    };
    let (matched, size) = prover.run(Method::Matching, 1);
    let search = |min_bound| {
        // It needs all that matching has built, and more.
        if size > limits.budget(Method::Searching) {
            return Err(ProofError::TooLarge);
        }
        prover.run(Method::Searching, min_bound).0
    };
    let decided = match matched {
        Ok(_) | Err(ProofError::OldTooLarge) => matched,
        Err(ProofError::Vacuous | ProofError::MaybeVacuous) => matched,
        // No change can be proved, and a lower bound would reach still less of the code.
        Err(ProofError::LongLoop) => search(limits.bound).map_err(ProofError::blame_old),
        Err(_) => search(1),
    };
    if let Err(ProofError::Vacuous) = decided
        && !prover.has_lowered_bound.get()
        && let Some(bound) = RAISED_BOUNDS.into_iter().find(|&bound| bound > limits.bound)
    {
        return decide(before, after, promises, context, &Limits { bound, ..limits.clone() });
    }
    decided.unwrap_or_else(|error| {
        Verdict::Undecided(match error {
            ProofError::Unsupported(what) => format!("it has {what}, which is not modelled"),
            ProofError::OldTooLarge => return Verdict::TooLarge,
            ProofError::TooLarge => TOO_LARGE.into(),
            ProofError::TooHard | ProofError::Unmatched => "z3 reached its limit".into(),
            ProofError::LongLoop | ProofError::Vacuous => {
                "a loop does not end within the bound".into()
            }
            ProofError::MaybeVacuous => {
                "no input was found on which a loop ends within the bound".into()
            }
            ProofError::MaybeSpurious(cause) => format!("there is a difference, but {cause}"),
            ProofError::Unproved(reason) => reason,
        })
    })
}

impl Prover<'_> {
    /// An attempt that grows too large is made again with less unrolling, down to `min_bound`.
    /// Also gives the number of terms in the last one.
    fn run(&self, method: Method, min_bound: u32) -> (Result<Verdict, ProofError>, usize) {
        let mut bound = self.limits.bound;
        loop {
            let terms = Terms::new();
            let result = self.attempt(method, bound, &terms);
            tracing::debug!(?method, bound, terms = terms.len(), ?result);
            let is_too_large =
                matches!(result, Err(ProofError::TooLarge | ProofError::OldTooLarge));
            if !is_too_large || bound <= min_bound || !self.before.cfg().has_cycle() {
                return (result, terms.len());
            }
            self.has_lowered_bound.set(true);
            bound /= 2;
        }
    }

    fn attempt(&self, method: Method, bound: u32, terms: &Terms) -> Result<Verdict, ProofError> {
        let &Prover { before, after, promises, context, limits, ref escapes, ref z3, .. } = self;
        let budget = limits.budget(method);
        let pair = Pair {
            before,
            after,
            context,
            limits,
            escapes,
            promises,
            terms,
            guards: Guards::new(terms, budget),
            objects: Objects::new(terms, before, escapes, &context.sizes),
            histories: Histories::default(),
            callees: RefCell::default(),
            regions: RefCell::default(),
            steps: Cell::new(0),
            budget,
        };
        let unrolling = Unrolling { bound, certain: MAX_CERTAIN_ROUNDS };
        let result = match method {
            Method::Matching => matching::prove(&pair, unrolling, z3)
                .map(|trace| Verdict::Proved { bound: trace.cut.map(|_| bound) }),
            Method::Searching => search::decide(&pair, unrolling, z3),
        };
        match result {
            Err(ProofError::OldTooLarge) => result,
            // Once the budget is spent, the formulas mean nothing.
            _ => pair.spend().and(result),
        }
    }
}

impl Limits {
    /// Grows with the effort. Without z3 a search can only try inputs, which is worth little time.
    fn budget(&self, method: Method) -> usize {
        let (min, effort_per_step) = match method {
            Method::Matching => (100_000, 2),
            Method::Searching => (15_000, 10),
        };
        (min + self.effort / effort_per_step).min(MAX_BUDGET as u64) as usize
    }
}

impl<'a> Version<'a> {
    fn declaration(self) -> Declaration<'a> {
        Declaration {
            header: &self.function.header,
            types: &self.function.types,
            unread: self.unread,
        }
    }

    /// The notes on instructions.
    fn body_notes(self) -> impl Iterator<Item = &'a Unread> {
        self.unread.iter().filter(|note| note.origin.is_some())
    }
}

impl<'a> Pair<'a> {
    /// Counts a step of work, and fails once there has been too much.
    fn spend(&self) -> Result<(), ProofError> {
        self.steps.set(self.steps.get() + 1);
        let is_spent =
            self.steps.get().max(self.terms.len()) > self.budget || self.guards.is_exhausted();
        if is_spent { Err(ProofError::TooLarge) } else { Ok(()) }
    }

    fn formulas(&'a self, chooser: Option<Side>) -> Formulas<'a> {
        Formulas { pair: self, chooser, choices: RefCell::default(), undefined: RefCell::default() }
    }

    fn callee_number(&self, description: String) -> usize {
        self.callees.borrow_mut().insert_full(description).0
    }

    fn region_number(&self, region: Region) -> usize {
        self.regions.borrow_mut().insert_full(region).0
    }

    fn are_comparable(&self, a: &[Formula], b: &[Formula]) -> bool {
        let width = |formula: &Formula| self.terms.width(formula.bits);
        a.iter().map(width).eq(b.iter().map(width))
    }

    /// What holds on every GPU: threads lie within their launch, and objects within memory.
    fn assumptions(&self) -> Vec<Term> {
        let terms = self.terms;
        let pairs =
            [(Geometry::ThreadId, Geometry::BlockSize), (Geometry::BlockId, Geometry::GridSize)];
        let in_launch = Axis::ALL.iter().flat_map(|&axis| {
            pairs.map(|(id, size)| {
                terms.less(Extension::Sign, self.geometry(id, axis), self.geometry(size, axis))
            })
        });
        let objects = self
            .objects
            .all()
            .into_iter()
            .filter(|(object, _)| !matches!(object, Object::None | Object::Any { .. }));
        let in_memory = objects.flat_map(|(_, extent)| {
            let wraps = terms.overflows(BinOp::Add, Extension::Zero, extent.start, extent.size);
            let has_null =
                terms.and(terms.is_zero(extent.start), terms.not(terms.is_zero(extent.size)));
            [wraps, has_null].map(|condition| terms.not(condition))
        });
        in_launch.chain(in_memory).collect()
    }
}

impl ProofError {
    fn blame_old(self) -> ProofError {
        if matches!(self, ProofError::TooLarge) { ProofError::OldTooLarge } else { self }
    }
}

impl From<Unsupported> for ProofError {
    fn from(Unsupported(what): Unsupported) -> ProofError {
        ProofError::Unsupported(what)
    }
}
