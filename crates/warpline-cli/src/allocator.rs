//! The program's memory allocator: mimalloc, with a message when memory runs out.

#![expect(unsafe_code, reason = "an allocator can be wrapped and tuned in no other way")]

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;

use mimalloc::MiMalloc;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

// SAFETY: each call goes to mimalloc with the arguments that it was given.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // The plain entry is the faster, and aligns for any scalar.
        if layout.align() <= align_of::<u64>() {
            return or_exit(unsafe { libmimalloc_sys::mi_malloc(layout.size()) }.cast());
        }
        or_exit(unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(memory, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        or_exit(unsafe { MiMalloc.realloc(memory, layout, size) })
    }
}

#[inline]
fn or_exit(memory: *mut u8) -> *mut u8 {
    if memory.is_null() { out_of_memory() } else { memory }
}

/// The standard library would abort, which looks like a crash. Outputs are replaced in one step, so
/// it is safe to stop anywhere.
#[cold]
fn out_of_memory() -> ! {
    // Neither of these allocates.
    _ = std::io::stderr().write_all(b"error: out of memory\n");
    signal_hook::low_level::exit(1)
}

/// Has freed memory stay with the process for a second, so that the next build need not fault it
/// in again. Call it before any thread starts.
pub(crate) fn keep_freed_memory() {
    /// `mi_option_purge_delay`, which the bindings do not name.
    const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
    // SAFETY: it only stores a number, and no other thread reads that yet.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, 1000) }
}
