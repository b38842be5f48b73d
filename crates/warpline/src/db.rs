//! The database of memoized queries.
//!
//! The queries in [`sealed`] learn everything from their one argument, so they hold for as long as it
//! lives. The others read the inputs, and are checked again after every change. Three rules keep that
//! quick and memory flat:
//!
//! 1. A query takes exactly one argument. A second one would be interned behind our back.
//! 2. Nothing is `#[salsa::interned]`: interned values are not reliably collected.
//! 3. A sealed query reads no input and no `#[tracked]` field.

mod activity;
pub(crate) mod bottom_up;
pub(crate) mod code;
mod fingerprint;
mod format;
pub(crate) mod open;
pub(crate) mod program;
#[cfg(feature = "exec")]
pub(crate) mod proofs;
pub(crate) mod sealed;
pub(crate) mod steps;
mod store;

use std::sync::Arc;

use activity::Activity;
pub(crate) use open::{Settings, Source};
pub(crate) use program::Program;
use store::Stores;

use crate::Monitor;

#[salsa::db]
pub(crate) trait Db: salsa::Database {
    fn activity(&self) -> &Activity;
    fn monitor(&self) -> &Monitor;
    fn stores(&self) -> &Stores;
}

/// A clone is another thread's handle on the same database.
#[salsa::db]
#[derive(Clone)]
pub(crate) struct Database {
    storage: salsa::Storage<Self>,
    activity: Arc<Activity>,
    /// That of the build under way.
    pub(crate) monitor: Monitor,
    pub(crate) stores: Stores,
    /// A build has succeeded, so most answers are probably at hand.
    pub(crate) is_warm: bool,
}

impl Default for Database {
    fn default() -> Database {
        let activity = Arc::<Activity>::default();
        let listener = activity.clone();
        Database {
            storage: salsa::Storage::new(Some(Box::new(move |event| listener.hear(&event)))),
            activity,
            monitor: Monitor::default(),
            stores: Stores::default(),
            is_warm: false,
        }
    }
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn activity(&self) -> &Activity {
        &self.activity
    }

    fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    fn stores(&self) -> &Stores {
        &self.stores
    }
}

/// Opens a query that may take a while: stops if the build is cancelled, and else makes the rest of
/// the block a tracing span.
macro_rules! running {
    ($db:expr, $name:expr $(, $($field:tt)*)?) => {
        $db.monitor().unwind_if_cancelled();
        let _span = tracing::debug_span!($name $(, $($field)*)?).entered();
    };
}
use running;
