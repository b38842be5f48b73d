//! A progress bar on standard error, for work that turns out to take a while.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// Shorter work is over before anyone could read the bar.
const DELAY: Duration = Duration::from_millis(300);
const REFRESH: Duration = Duration::from_millis(80);

/// `progress` says how many steps of how many are done.
pub(crate) fn during<T>(
    label: &'static str,
    progress: impl Fn() -> (usize, usize) + Send,
    work: impl FnOnce() -> T,
) -> T {
    let (working, ended) = mpsc::channel::<()>();
    let draw = move || {
        let goes_on = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        if !goes_on(DELAY) {
            return;
        }
        let style = ProgressStyle::with_template("{prefix} [{bar:30}] {pos}/{len}");
        let style = style.expect("the template is sound").progress_chars("=> ");
        let bar = ProgressBar::new(0).with_style(style).with_prefix(label);
        while goes_on(REFRESH) {
            let (done, total) = progress();
            bar.update(|bar| {
                bar.set_len(total as u64);
                bar.set_pos(done as u64);
            });
        }
        bar.finish_and_clear();
    };
    thread::scope(|scope| {
        _ = thread::Builder::new().spawn_scoped(scope, draw);
        let _working = working;
        work()
    })
}
