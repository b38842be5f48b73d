//! The program's memory allocator: mimalloc, with a nursery in front.
//!
//! mimalloc gives each size its own pages, which a short build has the kernel clear and then hardly
//! fills. So the first 32 MB are cut from one block, in the order in which they are asked for. What
//! is freed there is used again for the same size, and never given back.

#![expect(unsafe_code, reason = "saves 6% of a cold build, and 1 to 4 ms of an edit")]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::io::Write;
use std::ptr::{self, NonNull};
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mimalloc::MiMalloc;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

const NURSERY: usize = 32 << 20;
/// Every piece of the nursery has at least this size and alignment.
const GRAIN: usize = 16;

/// The nursery's address. Until there is one, an address that no program has.
static START: AtomicUsize = AtomicUsize::new(NURSERY.wrapping_neg());

thread_local! {
    static SHARE: Share = const { Share::new(ptr::null_mut(), 0) };
}

/// What one thread has of the nursery. Only the first to allocate has room; any may free a piece.
struct Share {
    next: Cell<*mut u8>,
    room: Cell<usize>,
    freed: [Cell<Link>; Class::of(NURSERY).index + 1],
}

/// A list of freed pieces, each of which holds the link to the next.
type Link = Option<NonNull<u8>>;

/// A size that requests are rounded up to. There are four to each doubling.
#[derive(Clone, Copy)]
struct Class {
    index: usize,
    size: usize,
}

impl Class {
    #[inline(always)]
    const fn of(size: usize) -> Class {
        let last = (size - 1) / GRAIN;
        let shift = (last | 4).ilog2() as usize - 2;
        Class { index: 4 * shift + (last >> shift), size: (((last >> shift) + 1) << shift) * GRAIN }
    }
}

impl Share {
    const fn new(next: *mut u8, room: usize) -> Share {
        Share {
            next: Cell::new(next),
            room: Cell::new(room),
            freed: [const { Cell::new(None) }; _],
        }
    }

    #[inline(always)]
    fn take(&self, layout: Layout) -> Link {
        let class = Class::of(layout.size());
        let freed = self.freed.get(class.index)?;
        if let Some(piece) = freed.get().filter(|_| layout.align() <= GRAIN) {
            // SAFETY: `put_back` wrote the link, and the piece has been nobody's since.
            freed.set(unsafe { piece.cast().read() });
            return Some(piece);
        }
        let padding = self.next.get().addr().wrapping_neg() & (layout.align() - 1);
        self.room.set(self.room.get().checked_sub(padding + class.size)?);
        let piece = self.next.get().wrapping_add(padding);
        self.next.set(piece.wrapping_add(class.size));
        NonNull::new(piece)
    }

    /// # Safety
    /// `piece` was taken for at least `size` bytes, and is no longer used.
    #[inline(always)]
    unsafe fn put_back(&self, piece: *mut u8, size: usize) {
        let rest = self.freed[Class::of(size).index].replace(NonNull::new(piece));
        // SAFETY: a grain has the size and alignment for a link.
        unsafe { piece.cast::<Link>().write(rest) }
    }

    /// # Safety
    /// The size is not zero.
    #[inline(never)]
    unsafe fn take_slowly(&self, layout: Layout) -> *mut u8 {
        static OPENED: Once = Once::new();
        OPENED.call_once(|| self.open());
        self.take(layout)
            .map_or_else(|| or_exit(unsafe { MiMalloc.alloc(layout) }), NonNull::as_ptr)
    }

    fn open(&self) {
        let layout = const { Layout::new::<[u128; NURSERY / size_of::<u128>()]>() };
        // SAFETY: the size is not zero.
        if let Some(block) = NonNull::new(unsafe { MiMalloc.alloc(layout) }) {
            START.store(block.addr().get(), Relaxed);
            self.next.set(block.as_ptr());
            self.room.set(NURSERY);
        }
    }
}

#[inline(always)]
fn is_in_nursery(piece: *mut u8) -> bool {
    piece.addr().wrapping_sub(START.load(Relaxed)) < NURSERY
}

/// Without memory the standard library aborts, which looks like a crash. Outputs are replaced in one
/// step, so it is safe to stop anywhere.
#[inline(always)]
fn or_exit(piece: *mut u8) -> *mut u8 {
    if piece.is_null() {
        // Neither of these allocates.
        _ = std::io::stderr().write_all(b"error: out of memory\n");
        signal_hook::low_level::exit(1);
    }
    piece
}

struct Allocator;

// SAFETY: a piece is cut from the nursery once, and is then with its user or on one thread's list
// for a class no larger than it was cut for. All other memory is mimalloc's.
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        SHARE.with(|share| {
            share.take(layout).map_or_else(|| unsafe { share.take_slowly(layout) }, NonNull::as_ptr)
        })
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let Some(piece) = SHARE.with(|share| share.take(layout)) else {
            return or_exit(unsafe { MiMalloc.alloc_zeroed(layout) });
        };
        unsafe { piece.write_bytes(0, layout.size()) };
        piece.as_ptr()
    }

    #[inline(never)]
    unsafe fn dealloc(&self, piece: *mut u8, layout: Layout) {
        match is_in_nursery(piece) {
            true => SHARE.with(|share| unsafe { share.put_back(piece, layout.size()) }),
            false => unsafe { MiMalloc.dealloc(piece, layout) },
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, piece: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if !is_in_nursery(piece) {
            return or_exit(unsafe { MiMalloc.realloc(piece, layout, size) });
        }
        if size <= Class::of(layout.size()).size {
            return piece;
        }
        unsafe {
            let larger = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            larger.copy_from_nonoverlapping(piece, layout.size());
            self.dealloc(piece, layout);
            larger
        }
    }
}

/// Has freed memory stay with the process for a second, so that the next build need not fault it
/// in again. Call it before any thread starts.
pub(crate) fn keep_freed_memory() {
    /// `mi_option_purge_delay`, which the bindings do not name.
    const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
    // SAFETY: it only stores a number, and no other thread reads that yet.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, 1000) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(size: usize, align: usize) -> Layout {
        Layout::from_size_align(size, align).unwrap()
    }

    /// A share of `block`, which must outlive it.
    fn share_of(block: &mut [u128]) -> Share {
        Share::new(block.as_mut_ptr().cast(), size_of_val(block))
    }

    #[test]
    fn a_class_is_one_size_that_holds_the_request_and_wastes_at_most_a_quarter() {
        let mut previous = Class::of(1);
        for size in (1..=NURSERY).step_by(GRAIN - 1) {
            let class = Class::of(size);
            assert!((size..size + size / 4 + GRAIN).contains(&class.size), "{size}");
            assert_eq!(class.size % GRAIN, 0);
            assert_eq!(class.index, previous.index + usize::from(class.size != previous.size));
            previous = class;
        }
    }

    #[test]
    fn pieces_are_aligned_and_apart_and_end_with_the_block() {
        let mut block = [0; 512];
        let (mut free_from, end) = (block.as_ptr().addr(), block.as_ptr_range().end.addr());
        let share = share_of(&mut block);
        for layout in [layout(1, 1), layout(100, 64), layout(17, 8), layout(3, 256)].iter().cycle()
        {
            let Some(piece) = share.take(*layout) else { break };
            assert!(piece.addr().get() >= free_from);
            assert_eq!(piece.addr().get() % layout.align(), 0);
            free_from = piece.addr().get() + layout.size();
        }
        assert!((end - 512..=end).contains(&free_from));
        assert_eq!(share.take(layout(NURSERY * 2, 1)), None);
    }

    #[test]
    fn a_freed_piece_serves_its_class_but_no_stricter_alignment() {
        let mut block = [0; 64];
        let share = share_of(&mut block);
        let piece = share.take(layout(40, 8)).unwrap();
        unsafe { share.put_back(piece.as_ptr(), 40) };
        assert_ne!(share.take(layout(49, 8)), Some(piece));
        assert_ne!(share.take(layout(40, 32)), Some(piece));
        assert_eq!(share.take(layout(48, 16)), Some(piece));
        assert_ne!(share.take(layout(48, 16)), Some(piece));
    }

    #[test]
    fn contents_survive_growing_out_of_the_nursery_and_changing_threads() {
        let mut numbers = Vec::new();
        (0..NURSERY as u64 / 4).for_each(|number| numbers.push(number));
        assert!(numbers.iter().copied().eq(0..NURSERY as u64 / 4));
        let sent = vec![7u8; 100];
        let zeros = std::thread::spawn(|| {
            drop(sent);
            vec![0u8; 100]
        });
        assert_eq!(zeros.join().unwrap(), [0; 100]);
    }
}
