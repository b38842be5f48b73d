//! Following and stopping a compilation from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// A handle on one call of [`Compiler::compile_with`](crate::Compiler::compile_with). Its clones
/// may be sent to other threads.
///
/// ```
/// let mut compiler = warpline::Compiler::new(warpline::Options::default());
/// compiler.set_source("k.ll", "define ptx_kernel void @k() { ret void }");
///
/// let monitor = warpline::Monitor::new();
/// monitor.cancel();
/// assert!(compiler.compile_with(&monitor).is_none());
/// assert!(compiler.compile().succeeded());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Monitor(Arc<State>);

#[derive(Debug, Default)]
struct State {
    is_cancelled: AtomicBool,
    done: AtomicUsize,
    total: AtomicUsize,
}

impl Monitor {
    /// One that is not cancelled.
    pub fn new() -> Monitor {
        Monitor::default()
    }

    /// Stops the compilation before its next pass. The work that it has finished is kept.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Relaxed)
    }

    /// How many functions are done, and of how many.
    pub fn progress(&self) -> (usize, usize) {
        (self.0.done.load(Relaxed), self.0.total.load(Relaxed))
    }

    pub(crate) fn set_progress(&self, done: usize, total: usize) {
        self.0.done.store(done, Relaxed);
        self.0.total.store(total, Relaxed);
    }

    /// Unwinds, without the panic hook, if cancelled. salsa keeps the queries that have returned.
    pub(crate) fn unwind_if_cancelled(&self) {
        if self.is_cancelled() {
            std::panic::resume_unwind(Box::new("cancelled"));
        }
    }
}
