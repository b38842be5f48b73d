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

use warpline_ir::{Cfg, DomTree, Function, InstId};
use warpline_opt::analysis::{
    AliasAnalysis, Clobbers, Divergence, Liveness, Loops, Poison, Pressure, Ranges, Scev, Uses,
};
use warpline_opt::ipo::InlinePolicy;
use warpline_opt::{
    Analyses, Context, Imports, Pass, PassOptions, Phase, Rawness, Remark, Schedule,
};
use warpline_ptx::{Code, EmitError, Target};

use super::{Db, running};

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
    environment: Unhashed<Environment>,
}

/// All but a function itself that its passes read.
#[derive(PartialEq, Eq)]
pub(crate) struct Environment {
    config: Arc<Config>,
    imports: Imports,
    /// Of the function as it was read, or raw once a call is inlined.
    rawness: Rawness,
}

/// All options that can affect a function's code.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Config {
    /// Those of each [`Phase`].
    pub(crate) schedules: [Schedule; Phase::ALL.len()],
    pub(crate) options: PassOptions,
    pub(crate) inlining: InlinePolicy,
    pub(crate) target: Target,
}

impl Config {
    pub(crate) fn schedule(&self, phase: Phase) -> &Schedule {
        &self.schedules[phase as usize]
    }
}

/// salsa hashes identity fields only to tell apart the structs that one query makes, and then
/// compares them. No query makes two bodies, so hashing a whole function would be wasted.
#[derive(PartialEq, Eq)]
pub(crate) struct Unhashed<T: Eq>(Arc<T>);

impl<T: Eq> Hash for Unhashed<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl<'db> Body<'db> {
    pub(super) fn of(
        db: &'db dyn Db,
        function: Arc<Function>,
        config: Arc<Config>,
        imports: Imports,
    ) -> Body<'db> {
        let rawness = Rawness::of(&function);
        Body::with(db, function, Environment { config, imports, rawness })
    }

    fn with(db: &'db dyn Db, function: Arc<Function>, environment: Environment) -> Body<'db> {
        let graph = Graph::new(db, function.cfg().clone());
        Body::new(db, Unhashed(function), graph, Unhashed(Arc::new(environment)))
    }

    pub(crate) fn function(self, db: &'db dyn Db) -> &'db Arc<Function> {
        &self.code(db).0
    }

    pub(crate) fn config(self, db: &'db dyn Db) -> &'db Arc<Config> {
        &self.environment(db).0.config
    }

    pub(super) fn imports(self, db: &'db dyn Db) -> &'db Imports {
        &self.environment(db).0.imports
    }

    pub(crate) fn analyses(self, db: &'db dyn Db) -> impl Analyses {
        Queries::new(db, self)
    }

    /// What a pass has to say of this body. Remarks are in no memo, so that only who asks pays for
    /// them: the pass runs once more, on the analyses that it had.
    pub(crate) fn remarks(self, db: &'db dyn Db, pass: Pass) -> Vec<(InstId, Remark)> {
        let queries = Queries { remarks: Some(RefCell::default()), ..Queries::new(db, self) };
        pass.run(self.function(db), &queries);
        queries.remarks.unwrap_or_default().into_inner()
    }

    /// A later stage of a legalized body that shares no graph with it, and so can outlive it.
    pub(super) fn detached(
        self,
        db: &'db dyn Db,
        function: Function,
        has_inlined: bool,
    ) -> Body<'db> {
        debug_assert_eq!(warpline_ir::verify(&function, &DomTree::new(function.cfg())), Ok(()));
        let config = self.config(db).clone();
        let rawness = if has_inlined { Rawness::Raw } else { self.environment(db).0.rawness };
        Body::with(
            db,
            function.into(),
            Environment { config, imports: Imports::default(), rawness },
        )
    }

    /// Takes it through a phase's schedule. `apply` runs one pass.
    pub(super) fn through(
        self,
        db: &'db dyn Db,
        phase: Phase,
        mut apply: impl FnMut(Body<'db>, Pass) -> Body<'db>,
    ) -> Body<'db> {
        self.config(db).schedule(phase).run(self, self.environment(db).0.rawness, &mut apply)
    }

    /// The next stage: `changed` if there is one, or else this very body.
    fn then(self, db: &'db dyn Db, changed: Option<Function>) -> Body<'db> {
        let Some(function) = changed else { return self };
        debug_assert_eq!(warpline_ir::verify(&function, &DomTree::new(function.cfg())), Ok(()));
        let mut graph = self.graph(db);
        if graph.cfg(db) != function.cfg() {
            graph = Graph::new(db, function.cfg().clone());
        }
        Body::new(db, Unhashed(Arc::new(function)), graph, Unhashed(self.environment(db).0.clone()))
    }
}

macro_rules! phase_queries {
    ($($query:ident $phase:ident;)*) => {$(
        #[salsa::tracked(returns(copy))]
        pub(crate) fn $query<'db>(db: &'db dyn Db, body: Body<'db>) -> Body<'db> {
            let name = &body.function(db).header.name;
            running!(db, stringify!($query), function = %name);
            db.activity().recompiles(name);
            body.through(db, Phase::$phase, |body, pass| transform(db, body, pass))
        }
    )*};
}

phase_queries! {
    legalized Legalize;
    cleaned Clean;
    optimized Simplify;
    lowered Lower;
}

#[salsa::tracked]
pub(crate) fn emit<'db>(db: &'db dyn Db, body: Body<'db>) -> Result<Arc<Code>, EmitError> {
    running!(db, "emit", function = %body.function(db).header.name);
    warpline_ptx::emit(body.function(db), &body.analyses(db), body.config(db).target).map(Arc::new)
}

macro_rules! pass_queries {
    ($($variant:ident $query:ident $name:literal $needs:ident;)*) => {
        pub(crate) fn transform<'db>(db: &'db dyn Db, body: Body<'db>, pass: Pass) -> Body<'db> {
            match pass {
                _ if !pass.may_apply(body.function(db)) => body,
                $(Pass::$variant => $query(db, body),)*
            }
        }

        $(#[salsa::tracked(returns(copy))]
        fn $query<'db>(db: &'db dyn Db, body: Body<'db>) -> Body<'db> {
            running!(db, $name);
            body.then(db, Pass::$variant.run(body.function(db), &Queries::new(db, body)))
        })*
    };
}
warpline_opt::with_passes!(pass_queries);

/// A pass's view of the database.
struct Queries<'db> {
    db: &'db dyn Db,
    body: Body<'db>,
    answers: Answers<'db>,
    remarks: Option<RefCell<Vec<(InstId, Remark)>>>,
}

impl<'db> Queries<'db> {
    fn new(db: &'db dyn Db, body: Body<'db>) -> Queries<'db> {
        Queries { db, body, answers: Answers::default(), remarks: None }
    }
}

impl Context for Queries<'_> {
    fn options(&self) -> &PassOptions {
        &self.body.config(self.db).options
    }

    fn imports(&self) -> &Imports {
        self.body.imports(self.db)
    }

    fn remark(&self, id: InstId, remark: Remark) {
        if let Some(remarks) = &self.remarks {
            remarks.borrow_mut().push((id, remark));
        }
    }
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
        }
    };
}

analyses! {
    dominators(graph) -> DomTree;
    loops(graph) -> Loops;
    uses() -> Uses;
    ranges() -> Ranges;
    poison() -> Poison;
    scev() -> Scev;
    aliases() -> AliasAnalysis;
    clobbers() -> Clobbers;
    divergence() -> Divergence;
    liveness() -> Liveness;
    pressure() -> Pressure;
}

#[salsa::tracked]
fn dominators<'db>(db: &'db dyn Db, graph: Graph<'db>) -> DomTree {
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
fn ranges<'db>(db: &'db dyn Db, body: Body<'db>) -> Ranges {
    running!(db, "ranges");
    Ranges::new(body.function(db))
}

#[salsa::tracked]
fn poison<'db>(db: &'db dyn Db, body: Body<'db>) -> Poison {
    running!(db, "poison");
    Poison::new(body.function(db))
}

#[salsa::tracked]
fn scev<'db>(db: &'db dyn Db, body: Body<'db>) -> Scev {
    running!(db, "scev");
    Scev::new(body.function(db), ranges(db, body))
}

#[salsa::tracked]
fn aliases<'db>(db: &'db dyn Db, body: Body<'db>) -> AliasAnalysis {
    running!(db, "aliases");
    AliasAnalysis::new(body.function(db))
}

#[salsa::tracked]
fn clobbers<'db>(db: &'db dyn Db, body: Body<'db>) -> Clobbers {
    running!(db, "clobbers");
    Clobbers::new(body.function(db), loops(db, body.graph(db)))
}

#[salsa::tracked]
fn divergence<'db>(db: &'db dyn Db, body: Body<'db>) -> Divergence {
    running!(db, "divergence");
    let graph = body.graph(db);
    Divergence::new(body.function(db), dominators(db, graph), loops(db, graph))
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
