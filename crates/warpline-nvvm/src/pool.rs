//! Compilers that stay warm between calls.
//!
//! A call has one to itself, so threads wait for each other only to take and return one.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use warpline::{Compiler, Options};

/// Enough for a few threads, or a few sets of options.
const MAX_IDLE: usize = 8;

/// The one used last is in front.
static IDLE: Mutex<VecDeque<Compiler>> = Mutex::new(VecDeque::new());

pub(crate) fn with_compiler<T>(options: Options, work: impl FnOnce(&mut Compiler) -> T) -> T {
    let mut compiler = take(&options).unwrap_or_else(|| Compiler::new(options));
    let result = work(&mut compiler);
    drop(put_back(compiler));
    result
}

fn take(options: &Options) -> Option<Compiler> {
    let mut idle = idle();
    let position = idle.iter().position(|it| it.options() == options)?;
    idle.remove(position)
}

/// Gives those for which there is no room, to be freed outside the lock.
fn put_back(compiler: Compiler) -> VecDeque<Compiler> {
    let mut idle = idle();
    idle.push_front(compiler);
    let kept = idle.len().min(MAX_IDLE);
    idle.split_off(kept)
}

fn idle() -> MutexGuard<'static, VecDeque<Compiler>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}
