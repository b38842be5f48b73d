//! Spreads independent tasks over threads, each with its own handle on the database.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::db::{Database, Settings};

/// The only recursion is over types, constants and inlined calls, whose nesting is limited. At those
/// limits it takes less than this, even in a build without optimisation.
const STACK: usize = 4 << 20;

/// After an edit nearly all tasks only check a memo. In a small module, one thread is through with
/// those before others would have been started and waited for.
const HEAD_START: Duration = Duration::from_micros(100);

/// Finding that out reads several files.
static CORES: LazyLock<Option<NonZeroUsize>> =
    LazyLock::new(|| thread::available_parallelism().ok());

/// Runs `task` on this thread, but on another stack if little is left of its own.
pub(super) fn with_stack<T>(task: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK, STACK, task)
}

/// The message of a task that panicked. The other tasks go on.
pub(super) struct Panic(pub(super) String);

/// Runs `task` for each index of `priorities`, highest first, and returns the results in the order of
/// the indices. Unwinds if the build is cancelled.
pub(super) fn run<T: Send>(
    db: &Database,
    priorities: &[impl Ord + Sync],
    task: impl Fn(&Database, usize) -> T + Sync,
) -> Vec<Result<T, Panic>> {
    // A handle keeps the tables of the largest query that it has run, and wipes them whole after
    // each later one. The caller's has run those that see every function.
    let db = &db.clone();
    let mut order: Vec<usize> = (0..priorities.len()).collect();
    order.sort_by_key(|&index| Reverse(&priorities[index]));
    let next = AtomicUsize::new(0);
    let work = |db: &Database, deadline: Option<Instant>| -> Vec<_> {
        let claim = || {
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return None;
            }
            let position = next.fetch_add(1, Ordering::Relaxed);
            db.monitor.set_progress(position.min(order.len()), order.len());
            order.get(position).filter(|_| !db.monitor.is_cancelled())
        };
        std::iter::from_fn(claim).map(|&index| (index, contain(|| task(db, index)))).collect()
    };
    let mut results =
        if db.is_warm { work(db, Some(Instant::now() + HEAD_START)) } else { Vec::new() };
    let jobs = || Settings::get(db).options(db).jobs.or_else(|| *CORES);
    let threads = match priorities.len() - results.len() {
        left @ 2.. => jobs().map_or(1, NonZeroUsize::get).min(left),
        _ => 1,
    };
    thread::scope(|scope| {
        // If the system refuses a thread, the others take its share.
        let spawn = |_| {
            let db = db.clone();
            let work = &work;
            thread::Builder::new()
                .stack_size(STACK)
                .spawn_scoped(scope, move || work(&db, None))
                .ok()
        };
        let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
        results.extend(work(db, None));
        for helper in helpers {
            results.extend(helper.join().expect("a task's panic is contained"));
        }
    });
    db.monitor.unwind_if_cancelled();
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

pub(super) fn contain<T>(task: impl FnOnce() -> T) -> Result<T, Panic> {
    catch_unwind(AssertUnwindSafe(task)).map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        Panic(
            message
                .or(payload.downcast_ref::<&str>().copied())
                .unwrap_or("no cause given")
                .to_owned(),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Options;

    #[test]
    fn the_largest_task_is_first_and_a_panic_spares_the_others() {
        let db = Database::default();
        Settings::new(&db, Options { jobs: Some(NonZeroUsize::MIN), ..Options::default() }.into());
        let turn = AtomicUsize::new(0);
        let results = run(&db, &[1, 5, 3, 2], |_, index| {
            assert!(index != 2, "task {index} is broken");
            turn.fetch_add(1, Ordering::Relaxed)
        });
        let results: Vec<_> =
            results.into_iter().map(|r| r.map_err(|Panic(cause)| cause)).collect();
        assert_eq!(results, [Ok(2), Ok(0), Err("task 2 is broken".into()), Ok(1)]);
    }
}
