//! The database of memoized queries.
//!
//! The queries in [`open`] and [`program`] read the inputs, and are checked again after every change.
//! Those in [`sealed`] learn everything from their one argument, so they hold for as long as it lives. Three
//! rules keep rechecking quick and memory flat:
//!
//! 1. A query takes exactly one argument. A second one would be interned behind our back.
//! 2. Nothing is `#[salsa::interned]`: interned values are not reliably collected.
//! 3. A sealed query reads no input and no `#[tracked]` field.

mod format;
pub(crate) mod lines;
pub(crate) mod open;
pub(crate) mod program;
pub(crate) mod proofs;
pub(crate) mod reuse;
pub(crate) mod sealed;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::Name;

pub(crate) use open::{Settings, Source};
pub(crate) use program::Program;
use reuse::Stores;

use crate::Monitor;

#[salsa::db]
pub(crate) trait Db: salsa::Database {
    fn activity(&self) -> MutexGuard<'_, Activity>;
    fn monitor(&self) -> &Monitor;
    fn stores(&self) -> &Stores;
}

/// A clone is another thread's handle on the same database.
#[salsa::db]
#[derive(Clone, Default)]
pub(crate) struct Database {
    storage: salsa::Storage<Self>,
    activity: Arc<Mutex<Activity>>,
    /// That of the build under way.
    pub(crate) monitor: Monitor,
    pub(crate) stores: Stores,
    /// A build has succeeded, so most answers are probably at hand.
    pub(crate) is_warm: bool,
}

/// What ran, rather than being reused, since this was last taken.
#[derive(Default)]
pub(crate) struct Activity {
    pub(crate) queries: FxHashMap<&'static str, usize>,
    pub(crate) recompiled: FxHashSet<Name>,
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    fn stores(&self) -> &Stores {
        &self.stores
    }
}

/// Opens a query unless the build is cancelled: counts it, and makes its body a tracing span.
macro_rules! running {
    ($db:expr, $name:literal $(, $($field:tt)*)?) => {
        $db.monitor().unwind_if_cancelled();
        *$db.activity().queries.entry($name).or_default() += 1;
        let _span = tracing::debug_span!($name $(, $($field)*)?).entered();
    };
}
use running;
