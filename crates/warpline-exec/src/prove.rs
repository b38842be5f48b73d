//! Decides whether one function refines another.
//!
//! The new function refines the old if, on every input for which the old one is defined, the new one
//! is defined too, makes the same calls and other events in the same order, and gives them and its
//! caller the same values and the same memory, wherever the old one's are not poison.
//!
//! `walk` turns a function into formulas. `matching` then looks for a proof in small steps, which
//! settles most rewrites of large functions; `search` decides the rest, or finds a counterexample.

mod doubts;
mod escape;
mod formulas;
mod guard;
mod history;
mod lemmas;
mod matching;
mod objects;
mod report;
mod samples;
mod search;
mod smt;
mod term;
mod walk;
mod z3;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{
    AddrSpace, Axis, BinOp, Extension, Flags, Function, Geometry, Name, Origin, Param,
};

use self::escape::Escapes;
use self::formulas::{Formula, Formulas};
use self::guard::Guards;
use self::history::Histories;
use self::objects::{Object, Objects};
use self::term::{Realm, Side, Term, Terms};
use self::walk::Unrolling;
use self::z3::Z3;
pub use self::z3::check_solver;
use crate::semantics::Unsupported;

const MOST_STEPS: usize = 1_500_000;
const MOST_TERMS: usize = 1_500_000;
/// A loop that is certain to go round is followed this far, whatever the bound.
const MOST_CERTAIN_ROUNDS: u32 = 256;
/// Terms are walked by recursion, and are as deep as the unrolled function is long.
const STACK_SIZE: usize = 1 << 28;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// The program to run.
    pub z3: PathBuf,
    /// How often each loop may repeat. A function that grows too large gets less.
    pub bound: u32,
    /// z3's `rlimit` for one question. With 0 it is never started.
    pub effort: u64,
}

/// What is known of the module around the old function.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// Of variables.
    pub sizes: FxHashMap<Name, u64>,
    /// The functions whose bodies an optimiser could look into.
    pub defined: FxHashSet<Name>,
    /// Whether the source promises things of pointers or of poison that the IR does not keep.
    pub has_unread_promises: bool,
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Matching,
    Searching,
}

/// Why a method gives no verdict.
#[derive(Debug)]
enum Stuck {
    Unsupported(String),
    TooLarge,
    TooHard,
    LongLoop,
    Unmatched,
    Doubtful(String),
}

/// The two functions, and all that their formulas share.
struct Pair<'a> {
    before: &'a Function,
    after: &'a Function,
    context: &'a Context,
    limits: &'a Limits,
    /// By [`Side`].
    escapes: &'a [Escapes; 2],
    terms: &'a Terms,
    guards: Guards<'a>,
    objects: Objects<'a>,
    histories: Histories,
    callees: RefCell<IndexSet<String>>,
    realms: RefCell<IndexSet<Realm>>,
    steps: Cell<usize>,
}

pub fn refines(before: &Function, after: &Function, context: &Context, limits: &Limits) -> Verdict {
    if before == after {
        return Verdict::Proved { bound: None };
    }
    if let Some(change) = unmodelled_change(before, after) {
        return Verdict::Undecided(change.into());
    }
    stacker::grow(STACK_SIZE, || decide(before, after, context, limits))
}

fn decide(before: &Function, after: &Function, context: &Context, limits: &Limits) -> Verdict {
    let (z3, escapes) = (Z3::new(&limits.z3), [before, after].map(Escapes::new));
    // Each attempt starts afresh, and one that grows too large is made again with less unrolling.
    let attempt = |method: &dyn Fn(&Pair, Unrolling) -> Result<Verdict, Stuck>| {
        let mut bound = limits.bound;
        loop {
            let terms = Terms::new();
            let pair = Pair {
                before,
                after,
                context,
                limits,
                escapes: &escapes,
                terms: &terms,
                guards: Guards::new(&terms),
                objects: Objects::new(&terms, before, &escapes, &context.sizes),
                histories: Histories::default(),
                callees: RefCell::default(),
                realms: RefCell::default(),
                steps: Cell::new(0),
            };
            let result = method(&pair, Unrolling { bound, certain: MOST_CERTAIN_ROUNDS });
            match pair.spend().and(result) {
                Err(Stuck::TooLarge) if bound > 1 && before.cfg().has_cycle() => bound /= 2,
                result => return result,
            }
        }
    };
    let matched = attempt(&|pair, unrolling| {
        let trace = matching::prove(pair, unrolling, &z3)?;
        Ok(Verdict::Proved { bound: trace.cut.map(|_| unrolling.bound) })
    });
    let decided = matched.or_else(|stuck| {
        tracing::debug!(?stuck, "matching finds no proof");
        attempt(&|pair, unrolling| search::decide(pair, unrolling, &z3))
    });
    decided.unwrap_or_else(|stuck| {
        Verdict::Undecided(match stuck {
            Stuck::Unsupported(what) => format!("it has {what}, which is not modelled"),
            Stuck::TooLarge => "it is too large".into(),
            Stuck::TooHard | Stuck::Unmatched => "z3 reached its limit".into(),
            Stuck::LongLoop => "a loop does not end within the bound".into(),
            Stuck::Doubtful(cause) => format!("there is a difference, but {cause}"),
        })
    })
}

/// A change that the formulas would not show.
fn unmodelled_change(before: &Function, after: &Function) -> Option<&'static str> {
    let (old, new) = (&before.header, &after.header);
    let imported = new.signature.import(&after.types, &mut before.types.clone());
    let Some(signature) = imported.ok().filter(|it| it.has_types_of(&old.signature)) else {
        return Some("its type has changed");
    };
    let passing = |param: &Param| (param.byval, param.extension, param.grid_constant);
    let params = || {
        old.signature
            .params
            .iter()
            .zip(&signature.params)
            .chain([(&old.signature.result, &signature.result)])
    };
    let widths = |function: &Function| {
        (0..6)
            .map(|space| function.types.layout().pointer_bits(AddrSpace(space)))
            .collect::<Vec<_>>()
    };
    match () {
        () if widths(before) != widths(after) => Some("the widths of pointers have changed"),
        () if old.is_kernel != new.is_kernel || params().any(|(a, b)| passing(a) != passing(b)) => {
            Some("how it is called has changed")
        }
        () if !liberties(before).contains(liberties(after)) => {
            Some("fast-math flags have been added")
        }
        () if params().any(|(a, b)| b.noalias && !a.noalias) => Some("`noalias` has been added"),
        () if old.attributes.launch_bounds != new.attributes.launch_bounds => {
            Some("its launch bounds have changed")
        }
        () => None,
    }
}

/// The fast-math flags anywhere in the function that allow other results, rather than poison.
fn liberties(function: &Function) -> Flags {
    let used = function.insts().fold(Flags::empty(), |all, (_, inst)| all | inst.flags);
    let granted = if function.header.attributes.unsafe_fp_math { Flags::all() } else { used };
    granted & (Flags::FAST_MATH - Flags::POISON)
}

impl<'a> Pair<'a> {
    /// Counts a step of work, and fails once there has been too much.
    fn spend(&self) -> Result<(), Stuck> {
        self.steps.set(self.steps.get() + 1);
        let is_spent = self.steps.get() > MOST_STEPS
            || self.terms.len() > MOST_TERMS
            || self.guards.is_exhausted();
        if is_spent { Err(Stuck::TooLarge) } else { Ok(()) }
    }

    fn formulas(&'a self, chooser: Option<Side>) -> Formulas<'a> {
        Formulas { pair: self, chooser, choices: RefCell::default(), undefined: RefCell::default() }
    }

    fn callee_number(&self, description: String) -> usize {
        self.callees.borrow_mut().insert_full(description).0
    }

    fn realm_number(&self, realm: Realm) -> usize {
        self.realms.borrow_mut().insert_full(realm).0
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

impl From<Unsupported> for Stuck {
    fn from(Unsupported(what): Unsupported) -> Stuck {
        Stuck::Unsupported(what)
    }
}
