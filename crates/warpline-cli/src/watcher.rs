//! Tells when one of a set of files has been saved.
//!
//! What a path leads to depends on every directory entry on the way, and a change to an entry is
//! seen only by its folder: editors rename a new file into place, and deployments swap a link or an
//! ancestor. So each of those folders is watched. So is the file itself, since a write through a
//! hard link shows in none of them.

mod entries;

use std::collections::HashSet;
use std::fs::FileType;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use anyhow::Context;
use camino::Utf8PathBuf;
use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind, RenameMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use warpline::Monitor;

pub(crate) struct Watcher {
    backend: RecommendedWatcher,
    shared: Arc<Shared>,
    /// What the backend has been asked to watch.
    watched: HashSet<PathBuf>,
    /// Those of them that were plain files, through which no other path leads.
    leaves: HashSet<PathBuf>,
    files: Vec<Utf8PathBuf>,
    /// Whether all their folders were being watched when their paths were last walked.
    is_settled: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// As events will name them.
    entries: HashSet<PathBuf>,
    /// Entries that have come to name something else. A watch stays with what they named before.
    replaced: HashSet<PathBuf>,
    /// That of the latest build. It is cancelled exactly when there has been a change since.
    monitor: Monitor,
}

impl Watcher {
    pub(crate) fn new() -> anyhow::Result<Watcher> {
        let shared = Arc::new(Shared::default());
        let listener = shared.clone();
        let backend = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let mut state = listener.lock();
            let is_affected = match event {
                Ok(event) if !event.need_rescan() => state.note(&event),
                // Anything may have been missed.
                _ => {
                    state.replaced = state.entries.clone();
                    true
                }
            };
            if is_affected {
                state.monitor.cancel();
                listener.changed.notify_one();
            }
        });
        Ok(Watcher {
            backend: backend.context("cannot watch files")?,
            shared,
            watched: HashSet::new(),
            leaves: HashSet::new(),
            files: Vec::new(),
            is_settled: false,
        })
    }

    /// Watches these files from now on, and says whether a change to one may have gone unseen.
    pub(crate) fn follow(&mut self, files: Vec<Utf8PathBuf>) -> anyhow::Result<bool> {
        self.is_settled &= files == self.files;
        self.files = files;
        self.renew()
    }

    /// As [`follow`](Self::follow), for the same files.
    pub(crate) fn renew(&mut self) -> anyhow::Result<bool> {
        let replaced = std::mem::take(&mut self.shared.lock().replaced);
        // Headers come by the thousand, and walking all their paths would add to each wait.
        let is_still_leaf = |path: &PathBuf| {
            self.leaves.contains(path) && path.symlink_metadata().is_ok_and(|it| it.is_file())
        };
        if self.is_settled && replaced.iter().all(is_still_leaf) {
            for path in &replaced {
                self.watched.remove(path);
                _ = self.backend.unwatch(path);
            }
            return self.watch(replaced);
        }
        self.walk(&replaced)
    }

    fn walk(&mut self, replaced: &HashSet<PathBuf>) -> anyhow::Result<bool> {
        let entries = entries::of(&self.files);
        let those = |test: fn(FileType) -> bool| -> HashSet<_> {
            let passing = entries.iter().filter(|(_, kind)| kind.is_some_and(test));
            passing.map(|(path, _)| path.clone()).collect()
        };
        // The backend would follow a link, whose target is among the entries anyway.
        let wanted = those(|kind| !kind.is_symlink());
        self.leaves = those(|kind| kind.is_file());

        let mut state = self.shared.lock();
        let has_new_entry = entries.keys().any(|it| !state.entries.contains(it));
        state.entries = entries.into_keys().collect();
        // The backend answers on the thread that calls the listener.
        drop(state);

        let is_stale = |path: &PathBuf| {
            !wanted.contains(path) || replaced.iter().any(|above| path.starts_with(above))
        };
        for path in self.watched.extract_if(is_stale) {
            _ = self.backend.unwatch(&path);
        }
        let new = &wanted - &self.watched;
        self.is_settled = !has_new_entry && new.is_subset(&self.leaves);
        Ok(self.watch(new)? || has_new_entry)
    }

    /// Says whether there was anything new to watch.
    fn watch(&mut self, paths: HashSet<PathBuf>) -> anyhow::Result<bool> {
        let mut has_gap = false;
        for path in paths {
            match self.backend.watch(&path, RecursiveMode::NonRecursive) {
                Ok(()) => _ = self.watched.insert(path),
                // It has just been removed; the next call will see what took its place.
                Err(error) if io_kind(&error) == Some(ErrorKind::NotFound) => {}
                // A folder may let us through without letting us read it.
                Err(error) if io_kind(&error) == Some(ErrorKind::PermissionDenied) => continue,
                Err(error) => {
                    return Err(error).with_context(|| format!("cannot watch {}", path.display()));
                }
            }
            has_gap = true;
        }
        Ok(has_gap)
    }

    /// The monitor for a build that is about to read the files. The next change cancels it.
    pub(crate) fn start_build(&self) -> Monitor {
        let monitor = Monitor::new();
        self.shared.lock().monitor = monitor.clone();
        monitor
    }

    /// A function that does what a change would.
    pub(crate) fn waker(&self) -> impl FnOnce() + use<> {
        let shared = self.shared.clone();
        move || {
            shared.lock().monitor.cancel();
            shared.changed.notify_one();
        }
    }

    /// Returns once there has been a change since the last build started.
    pub(crate) fn wait(&self) {
        let is_quiet = |state: &mut State| !state.monitor.is_cancelled();
        drop(self.shared.changed.wait_while(self.shared.lock(), is_quiet));
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Says whether the event calls for a build.
    fn note(&mut self, event: &Event) -> bool {
        // Where the system says when a writer has finished, there is no need to read before that.
        const TELLS_OF_CLOSING: bool = cfg!(target_os = "linux");
        let Some(path) = event.paths.iter().find(|&path| self.entries.contains(path)) else {
            return false;
        };
        match event.kind {
            EventKind::Access(kind) => kind == AccessKind::Close(AccessMode::Write),
            EventKind::Modify(ModifyKind::Data(_)) => !TELLS_OF_CLOSING,
            EventKind::Modify(ModifyKind::Metadata(_)) => true,
            // This repeats the two events before it.
            EventKind::Modify(ModifyKind::Name(RenameMode::Both)) => false,
            kind => {
                self.replaced.insert(path.clone());
                // A link is complete when it appears, and is never closed.
                kind != EventKind::Create(CreateKind::File) || !is_being_written(path)
            }
        }
    }
}

/// Of a file that has just been created.
fn is_being_written(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|new| new.is_file() && new.len() == 0)
}

fn io_kind(error: &notify::Error) -> Option<ErrorKind> {
    match &error.kind {
        notify::ErrorKind::Io(error) => Some(error.kind()),
        notify::ErrorKind::PathNotFound => Some(ErrorKind::NotFound),
        _ => None,
    }
}
