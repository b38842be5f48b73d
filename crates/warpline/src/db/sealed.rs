//! The queries below the seal: every analysis and every pass.
//!
//! [`Graph`] and [`Body`] have identity fields only, and reading those records no dependency. So a
//! memo here is checked in one step. When the query that made a body runs again and makes an equal
//! one, all that hangs from it survives; when it makes another, all of that is freed at once.
//!
//! This module must not name the inputs.

use std::cell::{OnceCell, RefCell};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use warpline_ir::{Cfg, DomTree, Function, InstId, LocalNames};
use warpline_opt::analysis::{
    Bounds, Liveness, Loops, Objects, Poison, Pressure, Scev, Uses, Writers,
};
use warpline_opt::{Analyses, Pass, Remark, Tuning};
use warpline_ptx::{Code, Refusal, Target};

use super::{Db, running};
use crate::options::Step;

/// A function's edges. A pass that keeps them hands this on, and with it their analyses.
#[salsa::tracked]
pub(crate) struct Graph<'db> {
    cfg: Arc<Cfg>,
}

/// A function at one stage of its compilation.
#[salsa::tracked]
pub(crate) struct Body<'db> {
    code: Unhashed<Function>,
    #[returns(copy)]
    graph: Graph<'db>,
    settings: Unhashed<Config>,
}

/// All that a body's code follows from, as a value that can outlive it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Essence(Arc<Function>, Arc<Config>);

/// All options that can affect a function's code.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Config {
    pub(crate) steps: Vec<Step>,
    pub(crate) tuning: Tuning,
    pub(crate) target: Target,
}

/// salsa hashes identity fields only to tell apart the structs that one query makes, and then
/// compares them. No query makes two bodies, so hashing a whole function would be wasted.
#[derive(PartialEq, Eq)]
pub(crate) struct Unhashed<T: Eq>(Arc<T>);

impl<T: Eq> Hash for Unhashed<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl<'db> Graph<'db> {
    /// This very graph if `cfg` is its own.
    pub(super) fn or_new(self, db: &'db dyn Db, cfg: &Arc<Cfg>) -> Graph<'db> {
        if self.cfg(db) == cfg { self } else { Graph::new(db, cfg.clone()) }
    }
}

impl<'db> Body<'db> {
    pub(super) fn of(
        db: &'db dyn Db,
        function: Arc<Function>,
        graph: Graph<'db>,
        config: Arc<Config>,
    ) -> Body<'db> {
        Body::new(db, Unhashed(function), graph, Unhashed(config))
    }

    pub(crate) fn function(self, db: &'db dyn Db) -> &'db Arc<Function> {
        &self.code(db).0
    }

    pub(crate) fn config(self, db: &'db dyn Db) -> &'db Config {
        &self.settings(db).0
    }

    pub(crate) fn essence(self, db: &'db dyn Db) -> Essence {
        Essence(self.function(db).clone(), self.settings(db).0.clone())
    }

    pub(crate) fn analyses(self, db: &'db dyn Db) -> impl Analyses {
        Queries { db, body: self, answers: Answers::default(), remarks: None }
    }

    /// The next stage: `changed` if there is one, or else this very body.
    pub(super) fn then(self, db: &'db dyn Db, changed: Option<Function>) -> Body<'db> {
        let Some(function) = changed else { return self };
        let graph = self.graph(db).or_new(db, function.cfg());
        debug_assert_eq!(warpline_ir::verify(&function, &DomTree::new(function.cfg())), Ok(()));
        Body::of(db, Arc::new(function), graph, self.settings(db).0.clone())
    }
}

/// A unit after all its passes.
#[salsa::tracked(returns(copy))]
pub(crate) fn optimized<'db>(db: &'db dyn Db, unit: Body<'db>) -> Body<'db> {
    let name = &unit.function(db).header.name;
    running!(db, "optimized", function = %name);
    db.activity().recompiled.insert(name.clone());
    unit.config(db).steps.iter().fold(unit, |body, &step| advance(db, body, step))
}

fn advance<'db>(db: &'db dyn Db, body: Body<'db>, step: Step) -> Body<'db> {
    match step {
        Step::Transform(pass) => transform(db, body, pass),
        Step::Reflect | Step::Inline | Step::Print(_) => body,
    }
}

/// Each pass of a unit, with its result and its remarks. Those are in no memo, so that only who
/// asks pays for them: the pass runs once more, on the analyses that it had.
pub(crate) fn retrace<'db>(db: &'db dyn Db, unit: Body<'db>) -> Vec<(Pass, Body<'db>, Remarks)> {
    let (mut body, mut runs) = (unit, Vec::new());
    for &step in &unit.config(db).steps {
        let queries =
            Queries { db, body, answers: Answers::default(), remarks: Some(RefCell::default()) };
        body = advance(db, body, step);
        if let Step::Transform(pass) = step {
            pass.run(queries.body.function(db), &queries, &unit.config(db).tuning);
            runs.push((pass, body, queries.remarks.unwrap_or_default().into_inner()));
        }
    }
    runs
}

/// What the `print<...>` steps say, each of the body that reaches it.
pub(crate) fn listings(db: &dyn Db, unit: Body, names: &LocalNames) -> String {
    let (mut body, mut text) = (unit, String::new());
    for &step in &unit.config(db).steps {
        if let Step::Print(listing) = step {
            text += &listing.of(body.function(db), &body.analyses(db), names);
        }
        body = advance(db, body, step);
    }
    text
}

#[salsa::tracked]
pub(crate) fn emit<'db>(db: &'db dyn Db, body: Body<'db>) -> Result<Arc<Code>, Refusal> {
    running!(db, "emit", function = %body.function(db).header.name);
    warpline_ptx::emit(body.function(db), &body.analyses(db), body.config(db).target).map(Arc::new)
}

macro_rules! pass_queries {
    ($($variant:ident $query:ident $name:literal;)*) => {
        pub(crate) fn transform<'db>(db: &'db dyn Db, body: Body<'db>, pass: Pass) -> Body<'db> {
            match pass {
                $(Pass::$variant => $query(db, body),)*
            }
        }

        $(#[salsa::tracked(returns(copy))]
        fn $query<'db>(db: &'db dyn Db, body: Body<'db>) -> Body<'db> {
            running!(db, $name);
            let tuning = &body.config(db).tuning;
            body.then(db, Pass::$variant.run(body.function(db), &body.analyses(db), tuning))
        })*
    };
}
warpline_opt::with_passes!(pass_queries);

type Remarks = Vec<(InstId, Remark)>;

struct Queries<'db> {
    db: &'db dyn Db,
    body: Body<'db>,
    answers: Answers<'db>,
    remarks: Option<RefCell<Remarks>>,
}

macro_rules! analyses {
    ($($query:ident($($key:ident)?) -> $type:ty;)*) => {
        /// What one pass has been told. It asks again for each instruction, and salsa would note
        /// the dependency each time.
        #[derive(Default)]
        struct Answers<'db> {
            $($query: OnceCell<&'db $type>,)*
        }

        impl Analyses for Queries<'_> {
            $(fn $query(&self) -> &$type {
                self.answers.$query.get_or_init(|| $query(self.db, self.body$(.$key(self.db))?))
            })*

            fn remark(&self, id: InstId, remark: Remark) {
                self.remarks.iter().for_each(|heard| heard.borrow_mut().push((id, remark)));
            }
        }
    };
}

analyses! {
    dominators(graph) -> DomTree;
    loops(graph) -> Loops;
    uses() -> Uses;
    bounds() -> Bounds;
    poison() -> Poison;
    scev() -> Scev;
    objects() -> Objects;
    writers() -> Writers;
    liveness() -> Liveness;
    pressure() -> Pressure;
}

#[salsa::tracked]
pub(super) fn dominators<'db>(db: &'db dyn Db, graph: Graph<'db>) -> DomTree {
    running!(db, "dominators");
    DomTree::new(graph.cfg(db))
}

#[salsa::tracked]
fn loops<'db>(db: &'db dyn Db, graph: Graph<'db>) -> Loops {
    running!(db, "loops");
    Loops::new(graph.cfg(db), dominators(db, graph))
}

#[salsa::tracked]
fn uses<'db>(db: &'db dyn Db, body: Body<'db>) -> Uses {
    running!(db, "uses");
    Uses::new(body.function(db))
}

#[salsa::tracked]
fn bounds<'db>(db: &'db dyn Db, body: Body<'db>) -> Bounds {
    running!(db, "bounds");
    Bounds::new(body.function(db))
}

#[salsa::tracked]
fn poison<'db>(db: &'db dyn Db, body: Body<'db>) -> Poison {
    running!(db, "poison");
    Poison::new(body.function(db))
}

#[salsa::tracked]
fn scev<'db>(db: &'db dyn Db, body: Body<'db>) -> Scev {
    running!(db, "scev");
    Scev::new(body.function(db), bounds(db, body))
}

#[salsa::tracked]
fn objects<'db>(db: &'db dyn Db, body: Body<'db>) -> Objects {
    running!(db, "objects");
    Objects::new(body.function(db))
}

#[salsa::tracked]
fn writers<'db>(db: &'db dyn Db, body: Body<'db>) -> Writers {
    running!(db, "writers");
    Writers::new(body.function(db), loops(db, body.graph(db)))
}

#[salsa::tracked]
fn liveness<'db>(db: &'db dyn Db, body: Body<'db>) -> Liveness {
    running!(db, "liveness");
    Liveness::new(body.function(db), loops(db, body.graph(db)))
}

#[salsa::tracked]
fn pressure<'db>(db: &'db dyn Db, body: Body<'db>) -> Pressure {
    running!(db, "pressure");
    Pressure::new(body.function(db), liveness(db, body))
}
