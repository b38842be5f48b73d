//! Ctrl-C ends the program at once, unless there are temporary files to remove first.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use warpline::Monitor;

struct State {
    is_exposed: Arc<AtomicBool>,
    /// The signal that came, or zero.
    pending: Arc<AtomicUsize>,
}

static STATE: LazyLock<State> = LazyLock::new(|| {
    let state = State { is_exposed: Arc::new(true.into()), pending: Arc::default() };
    for signal in [SIGINT, SIGTERM] {
        // Without the handlers a signal still ends the program; it may just leave a draft behind.
        _ = signal_hook::flag::register_conditional_default(signal, state.is_exposed.clone())
            .and_then(|_| {
                signal_hook::flag::register_usize(signal, state.pending.clone(), signal as usize)
            });
    }
    state
});

/// Puts off the end until `work` has returned, which it should do soon once [`or_cancelled`] says so.
/// Another thread may call this only within a call by the main thread.
pub(crate) fn deferred<T>(work: impl FnOnce() -> T) -> T {
    let was_exposed = STATE.is_exposed.swap(false, SeqCst);
    let result = work();
    STATE.is_exposed.store(was_exposed, SeqCst);
    if was_exposed && is_pending() {
        _ = signal_hook::low_level::emulate_default_handler(STATE.pending.load(SeqCst) as i32);
    }
    result
}

/// Calls `wake` on another thread once [`is_pending`]. Only for use within [`deferred`].
pub(crate) fn when_pending(wake: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    std::thread::Builder::new().spawn(move || signals.forever().next().map(|_| wake())).map(drop)
}

/// Says whether a tool should be stopped.
pub(crate) fn or_cancelled(monitor: &Monitor) -> impl Fn() -> bool + Sync {
    || monitor.is_cancelled() || is_pending()
}

pub(crate) fn is_pending() -> bool {
    STATE.pending.load(SeqCst) != 0
}
