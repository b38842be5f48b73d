//! What ran, rather than being reused. Queries are counted from salsa's own events, so the counts
//! cannot differ from the truth.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use salsa::{Event, EventKind, IngredientIndex};
use warpline_ir::Name;

#[derive(Default)]
pub(crate) struct Activity {
    queries: Mutex<FxHashMap<IngredientIndex, usize>>,
    recompiled: Mutex<FxHashSet<Name>>,
}

impl Activity {
    pub(super) fn hear(&self, event: &Event) {
        if let EventKind::WillExecute { database_key } = event.kind {
            *lock(&self.queries).entry(database_key.ingredient_index()).or_default() += 1;
        }
    }

    /// Notes that passes or the emitter run for a function.
    pub(super) fn recompiles(&self, function: &Name) {
        lock(&self.recompiled).insert(function.clone());
    }

    /// How often each query has run since this was last asked.
    pub(crate) fn take_queries(&self, db: &dyn salsa::Database) -> BTreeMap<&'static str, usize> {
        let counts = std::mem::take(&mut *lock(&self.queries)).into_iter();
        counts
            .map(|(query, count)| (public_name(&db.ingredient_debug_name(query)), count))
            .collect()
    }

    pub(crate) fn take_recompiled(&self) -> FxHashSet<Name> {
        std::mem::take(&mut *lock(&self.recompiled))
    }
}

/// Spelt as a pass's name is. Each of the few dozen names is leaked once.
fn public_name(query: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let name = query.replace('_', "-");
    let mut names = lock(&NAMES);
    let known = names.get(&*name).copied().unwrap_or_else(|| name.leak());
    names.insert(known);
    known
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
