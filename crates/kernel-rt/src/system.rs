//! Memory from the operating system.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::quota;

/// The alignment of every block: a cache line, and the widest vector.
pub const ALIGNMENT: usize = 64;
const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;

/// An uninitialized, aligned allocation.
pub struct Block {
    base: NonNull<u8>,
    layout: Layout,
    skew: usize,
    capacity: usize,
}

// SAFETY: a block owns its memory and only hands out raw pointers to it.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// Allocates `capacity` bytes, or nothing if the system refuses.
    pub fn new(capacity: usize) -> Option<Self> {
        let (alignment, padding, skew) = match capacity {
            HUGE_PAGE.. => (HUGE_PAGE, PAGE, next_skew()),
            _ if capacity >= 8 * PAGE => (PAGE, PAGE, next_skew()),
            _ => (ALIGNMENT, 0, 0),
        };
        let layout =
            Layout::from_size_align(capacity.checked_add(padding)?.max(1), alignment).ok()?;
        if !quota::has_room_for(capacity) {
            return None;
        }
        // SAFETY: the size is not zero.
        let base = NonNull::new(unsafe { alloc::alloc(layout) })?;
        if alignment == HUGE_PAGE {
            advise_huge_pages(base, capacity - capacity % HUGE_PAGE);
        }
        Some(Self { base, layout, skew, capacity })
    }

    /// The first byte, aligned to a cache line.
    pub fn as_ptr(&self) -> *mut u8 {
        self.base.as_ptr().wrapping_add(self.skew)
    }

    /// The number of bytes.
    pub fn capacity(&self) -> usize {
        self.capacity
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `base` came from `alloc` with this layout.
        unsafe { alloc::dealloc(self.base.as_ptr(), self.layout) }
    }
}

/// Where in its page the next large block starts. Arrays that all start at one offset compete for
/// the same cache sets, and make the processor mistake loads for reads of recent stores.
fn next_skew() -> usize {
    static BLOCKS: AtomicUsize = AtomicUsize::new(0);
    // 25 of a page's 64 lines is near the golden ratio, so neighbours in time lie far apart.
    BLOCKS.fetch_add(25 * ALIGNMENT, Ordering::Relaxed) % PAGE
}

#[cfg(target_os = "linux")]
fn advise_huge_pages(start: NonNull<u8>, bytes: usize) {
    use std::ffi::{c_int, c_void};
    const MADV_HUGEPAGE: c_int = 14;
    unsafe extern "C" {
        fn madvise(start: *mut c_void, bytes: usize, advice: c_int) -> c_int;
    }
    // SAFETY: this advice changes no contents, and a refusal only costs speed.
    unsafe { madvise(start.as_ptr().cast(), bytes, MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_start: NonNull<u8>, _bytes: usize) {}
