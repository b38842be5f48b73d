//! Finds a function's results where the database's memos do not reach.
//!
//! A memo dies with its function: when a save is half written, when a string is renumbered, and at
//! the end of the process. So results are also kept by their [`Fingerprint`], in memory and on disk.
//! Both give just what computing would, which is why a query may consult them.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use salsa::plumbing::AsId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use warpline_cache::{Cache, Key};
use warpline_ir::text::Split;
use warpline_ir::{Name, Origin, Origins};
use warpline_opt::ipo::{Site, Summary};
use warpline_ptx::Code;

use super::activity::lock;
use super::fingerprint::{Digest, Fingerprint};
use crate::Options;

/// After this many builds in a row that need far fewer functions, the others are forgotten. A
/// truncated file can be a sound module, so one such build is not enough.
const MAX_LEAN_BUILDS: u32 = 4;

#[derive(Clone, Default)]
pub(crate) struct Stores {
    pub(super) outcomes: Store<Outcome>,
    pub(super) code: Store<Compiled>,
    splits: Arc<Mutex<FxHashMap<salsa::Id, Arc<Split>>>>,
    pub(crate) disk: Option<Cache>,
    /// What the disk holds is to be checked, not trusted.
    pub(super) checks_disk: bool,
}

/// All that is needed of a simplified function but its instructions.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub(crate) summary: Summary,
    pub(crate) origins: Origins,
    pub(crate) sites: Vec<Site>,
}

/// All that is needed of a lowered function.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Compiled {
    pub(crate) code: Arc<Code>,
    pub(crate) warnings: Vec<(Origin, String)>,
}

/// A result that can be stored.
pub(super) trait Stored: Clone + Serialize + DeserializeOwned {
    const KIND: &str;

    fn renamed(&self, names: &FxHashMap<&Name, &Name>) -> Self;
}

/// The latest result for each function.
pub(super) struct Store<T>(Arc<Mutex<Recent<T>>>);

struct Recent<T> {
    entries: FxHashMap<Name, (Digest, Entry<T>)>,
    lean_builds: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry<T> {
    /// What the numbered variables were called when the result was made.
    variables: Vec<Name>,
    result: Arc<T>,
}

impl Stores {
    pub(crate) fn configure(&mut self, options: &Options) {
        self.disk = options.cache();
        self.checks_disk = options.check_cache;
    }

    /// The pieces of a source's last version, most of which its next one will share.
    pub(super) fn last_split(&self, source: impl AsId) -> Arc<Split> {
        lock(&self.splits).get(&source.as_id()).cloned().unwrap_or_default()
    }

    pub(super) fn remember_split(&self, source: impl AsId, split: &Arc<Split>) {
        lock(&self.splits).insert(source.as_id(), split.clone());
    }

    /// Forgets the functions that are gone, though not at once.
    pub(crate) fn note_success(&self, functions: &[&Name]) {
        self.outcomes.retain_mostly(functions);
        self.code.retain_mostly(functions);
    }
}

impl<T: Stored> Store<T> {
    pub(super) fn recall(&self, function: &Name, fingerprint: &Fingerprint) -> Option<Arc<T>> {
        // Digests are compared without the lock, for that may compute them.
        let (digest, entry) = lock(&self.0).entries.get(function)?.clone();
        (digest == fingerprint.digest).then(|| entry.for_variables(&fingerprint.variables))
    }

    pub(super) fn remember(&self, function: &Name, fingerprint: &Fingerprint, result: &Arc<T>) {
        let entry = Entry { variables: fingerprint.variables.clone(), result: result.clone() };
        lock(&self.0).entries.insert(function.clone(), (fingerprint.digest.clone(), entry));
    }

    fn retain_mostly(&self, functions: &[&Name]) {
        let mut recent = lock(&self.0);
        let is_lean = recent.entries.len() > 2 * functions.len();
        recent.lean_builds = if is_lean { recent.lean_builds + 1 } else { 0 };
        if recent.lean_builds > MAX_LEAN_BUILDS {
            let kept = functions.iter().filter_map(|&name| recent.entries.remove_entry(name));
            recent.entries = kept.collect();
        }
    }
}

pub(super) fn disk_key<T: Stored>(fingerprint: &Fingerprint) -> Key {
    Key::of(&(T::KIND, &fingerprint.digest))
}

pub(super) fn load<T: Stored>(disk: &Cache, fingerprint: &Fingerprint) -> Option<Arc<T>> {
    let entry: Entry<T> = disk.get(disk_key::<T>(fingerprint))?;
    Some(entry.for_variables(&fingerprint.variables))
}

pub(super) fn save<T: Stored>(disk: &Cache, fingerprint: &Fingerprint, result: &Arc<T>) {
    let entry = Entry { variables: fingerprint.variables.clone(), result: result.clone() };
    disk.put(disk_key::<T>(fingerprint), &entry);
}

impl<T: Stored> Entry<T> {
    fn for_variables(&self, variables: &[Name]) -> Arc<T> {
        if self.variables == variables {
            return self.result.clone();
        }
        Arc::new(self.result.renamed(&self.variables.iter().zip(variables).collect()))
    }
}

impl Stored for Outcome {
    const KIND: &str = "summary";

    fn renamed(&self, names: &FxHashMap<&Name, &Name>) -> Outcome {
        let mut outcome = self.clone();
        for name in &mut outcome.summary.references.addresses {
            if let Some(&new) = names.get(name) {
                *name = new.clone();
            }
        }
        outcome
    }
}

impl Stored for Compiled {
    const KIND: &str = "code";

    fn renamed(&self, names: &FxHashMap<&Name, &Name>) -> Compiled {
        let code = self.code.renamed(|name| names.get(name).copied()).into();
        Compiled { code, warnings: self.warnings.clone() }
    }
}

impl<T> Clone for Store<T> {
    fn clone(&self) -> Store<T> {
        Store(self.0.clone())
    }
}

impl<T> Default for Store<T> {
    fn default() -> Store<T> {
        Store(Arc::new(Mutex::new(Recent { entries: FxHashMap::default(), lean_builds: 0 })))
    }
}
