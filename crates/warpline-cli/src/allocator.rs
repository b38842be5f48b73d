//! The program's memory allocator.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Has freed memory stay with the process for a second, so that the next build need not fault it
/// in again. Call it before any thread starts.
#[expect(unsafe_code, reason = "saves 1 to 4 ms of an edit to a module of 1,000 kernels")]
pub(crate) fn keep_freed_memory() {
    /// `mi_option_purge_delay`, which the bindings do not name.
    const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
    // SAFETY: it only stores a number, and no other thread reads that yet.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, 1000) }
}
