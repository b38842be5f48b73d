//! Runs one of the user's programs, and stops it when its result is no longer wanted.

use std::io::{Read, Seek};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::{fmt, fs, thread};

use anyhow::{Context, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use warpline_cache::{Cache, Key};

/// Says whether the work under way should be given up. It is asked often.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

pub struct Finished {
    pub status: ExitStatus,
    /// Its standard output and standard error together.
    pub messages: String,
}

/// The error of work that was given up.
#[derive(Debug)]
pub struct Cancelled;

/// A temporary folder, removed when this is dropped.
pub struct Scratch {
    pub path: Utf8PathBuf,
    _folder: tempfile::TempDir,
}

/// A program that is under way. Dropping it ends the program.
pub(crate) struct Running {
    child: Child,
    /// Unlike a pipe, a file never fills up while we are not reading.
    log: fs::File,
}

pub fn run(command: &mut Command, stop: Stop<'_>) -> anyhow::Result<Finished> {
    Running::start(command, Stdio::null())?.finish(stop)
}

impl Running {
    pub(crate) fn start(command: &mut Command, input: Stdio) -> anyhow::Result<Running> {
        tracing::debug!(?command);
        let log = tempfile::tempfile().context("cannot make a temporary file")?;
        let child = command.stdin(input).stdout(log.try_clone()?).stderr(log.try_clone()?).spawn();
        let child =
            child.with_context(|| format!("cannot run `{}`", command.get_program().display()))?;
        Ok(Running { child, log })
    }

    pub(crate) fn finish(mut self, stop: Stop<'_>) -> anyhow::Result<Finished> {
        let status = loop {
            ensure!(!stop(), Cancelled);
            match self.child.try_wait()? {
                Some(status) => break status,
                None => thread::sleep(Duration::from_millis(1)),
            }
        };
        let mut messages = Vec::new();
        self.log.rewind()?;
        self.log.read_to_end(&mut messages)?;
        Ok(Finished { status, messages: String::from_utf8_lossy(&messages).into_owned() })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The results of `work` for `items`, in order. Once one `is_fatal`, no further item is started.
pub fn in_parallel<T: Sync, R: Send + Sync>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> R + Sync,
    is_fatal: impl Fn(&R) -> bool + Sync,
) -> Vec<R> {
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work_on = || {
        while let index = next.fetch_add(1, Relaxed)
            && index < items.len()
        {
            if is_fatal(results[index].get_or_init(|| work(&items[index]))) {
                next.store(items.len(), Relaxed);
            }
        }
    };
    thread::scope(|scope| (0..jobs.min(items.len())).for_each(|_| _ = scope.spawn(work_on)));
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, Into::into)
}

/// What `program --version` prints.
pub fn version(program: &Utf8Path) -> Option<String> {
    let answer = Command::new(program).arg("--version").stdin(Stdio::null()).output().ok()?;
    answer.status.success().then(|| String::from_utf8_lossy(&answer.stdout).into())
}

/// As [`version`], but asked once for each state of the program's file. A script may come to
/// start another program, so the answer must not be all that keeps a result from going stale.
pub(crate) fn remembered_version(program: &Utf8Path, cache: Option<&Cache>) -> Option<String> {
    let Some(cache) = cache else { return version(program) };
    let key = Key::of(&("version", identity(program)?));
    cache.get(key).or_else(|| version(program).inspect(|text| cache.put(key, text)))
}

/// Tells the states of a file apart without reading it, for those that may be large.
pub(crate) fn identity(path: &Utf8Path) -> Option<Key> {
    let file = fs::metadata(path).ok()?;
    Some(Key::of(&(path.canonicalize().ok()?, file.len(), last_change(&file))))
}

/// The time since 1970 at which a file was last written or renamed. No user can set it back.
#[cfg(unix)]
pub(crate) fn last_change(file: &fs::Metadata) -> Duration {
    use std::os::unix::fs::MetadataExt;
    Duration::new(file.ctime() as u64, file.ctime_nsec() as u32)
}

#[cfg(not(unix))]
pub(crate) fn last_change(file: &fs::Metadata) -> Duration {
    let since_1970 = |time: std::time::SystemTime| time.duration_since(std::time::UNIX_EPOCH).ok();
    file.modified().ok().and_then(since_1970).unwrap_or(Duration::MAX)
}

/// `path` as an argument that no program takes for a flag, or for a file of flags.
pub fn operand(path: &Utf8Path) -> Utf8PathBuf {
    if path.as_str().starts_with(['-', '@']) { Utf8Path::new(".").join(path) } else { path.into() }
}

impl Scratch {
    pub fn new() -> anyhow::Result<Scratch> {
        let folder = tempfile::TempDir::with_prefix("warpline-");
        let folder = folder.context("cannot make a temporary folder")?;
        Ok(Scratch { path: std::path::absolute(folder.path())?.try_into()?, _folder: folder })
    }

    /// Makes a file in it, and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> anyhow::Result<Utf8PathBuf> {
        let path = self.path.join(name);
        fs::write(&path, contents).with_context(|| format!("cannot write {path}"))?;
        Ok(path)
    }
}

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cancelled")
    }
}

impl std::error::Error for Cancelled {}
