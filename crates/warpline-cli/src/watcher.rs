//! Tells when one of a set of files has been saved.
//!
//! Editors save by renaming a new file into place, which only the folder sees. So folders are
//! watched, and where one is missing, its nearest ancestor.

use std::collections::HashSet;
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
    folders: HashSet<PathBuf>,
    /// That of the latest build. It is cancelled exactly when there has been a change since.
    monitor: Monitor,
}

impl Watcher {
    pub(crate) fn new() -> anyhow::Result<Watcher> {
        let shared = Arc::new(Shared::default());
        let listener = shared.clone();
        let backend = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let mut state = listener.lock();
            // After an error, anything may have been missed.
            if event.map_or(true, |event| state.is_affected_by(&event)) {
                state.monitor.cancel();
                listener.changed.notify_one();
            }
        });
        Ok(Watcher { backend: backend.context("cannot watch files")?, shared })
    }

    /// Watches these files from now on, and says whether any of them was not watched before.
    pub(crate) fn follow(&mut self, files: &[Utf8PathBuf]) -> anyhow::Result<bool> {
        let entries: HashSet<_> = files.iter().flat_map(|file| entries(file.as_ref())).collect();
        let folders: HashSet<_> =
            entries.iter().filter_map(|entry| Some(entry.parent()?.to_owned())).collect();
        let mut state = self.shared.lock();
        let has_new_entries = !entries.is_subset(&state.entries);
        state.entries = entries;
        let watched = std::mem::replace(&mut state.folders, folders.clone());
        // The backend answers on the thread that calls the listener.
        drop(state);
        watched.difference(&folders).for_each(|folder| _ = self.backend.unwatch(folder));
        for folder in folders.difference(&watched) {
            match self.backend.watch(folder, RecursiveMode::NonRecursive) {
                // It has just been removed; the next call will find its ancestor, or it again.
                Err(error) if is_not_found(&error) => _ = self.shared.lock().folders.remove(folder),
                result => result.with_context(|| format!("cannot watch {}", folder.display()))?,
            }
        }
        Ok(has_new_entries || !folders.is_subset(&watched))
    }

    /// The monitor for a build that is about to read the files. The next change cancels it.
    pub(crate) fn start_build(&self) -> Monitor {
        let monitor = Monitor::new();
        self.shared.lock().monitor = monitor.clone();
        monitor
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
    fn is_affected_by(&mut self, event: &Event) -> bool {
        // Where the system says when a writer has finished, there is no need to read before that.
        const TELLS_OF_CLOSING: bool = cfg!(target_os = "linux");
        if event.need_rescan() {
            return true;
        }
        if let EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)) = event.kind
            && event.paths.iter().any(|path| self.folders.remove(path))
        {
            return true;
        }
        let Some(path) = event.paths.iter().find(|&path| self.entries.contains(path)) else {
            return false;
        };
        match event.kind {
            EventKind::Access(kind) => kind == AccessKind::Close(AccessMode::Write),
            EventKind::Modify(ModifyKind::Data(_)) => !TELLS_OF_CLOSING,
            // A link is complete when it appears, and is never closed.
            EventKind::Create(CreateKind::File) => path.metadata().is_ok_and(|new| new.len() > 0),
            // This repeats the two events before it.
            EventKind::Modify(ModifyKind::Name(RenameMode::Both)) => false,
            _ => true,
        }
    }
}

fn is_not_found(error: &notify::Error) -> bool {
    match &error.kind {
        notify::ErrorKind::Io(error) => error.kind() == std::io::ErrorKind::NotFound,
        kind => matches!(kind, notify::ErrorKind::PathNotFound),
    }
}

/// The directory entries that decide what reading `file` gives: its own or that of its first
/// missing folder, and the same for whatever it links to.
fn entries(file: &Path) -> impl Iterator<Item = PathBuf> {
    const MOST_LINKS: usize = 40;
    let entry = |path: &Path| {
        path.ancestors()
            .find_map(|path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)))
    };
    let first = std::path::absolute(file).ok().and_then(|path| entry(&path));
    std::iter::successors(first, move |link| entry(&link.parent()?.join(link.read_link().ok()?)))
        .take(MOST_LINKS)
}
