//! The memory of a call, and the other functions that code from upstream's passes calls.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::cell::RefCell;
use std::ffi::c_char;
use std::io::Write;
use std::time::{SystemTime, UNIX_EPOCH};

use rustc_hash::FxHashMap;

use super::printing;

/// Enough for any vector.
const ALIGNMENT: usize = 64;

thread_local! {
    /// What the running call has allocated and not freed.
    static BLOCKS: RefCell<FxHashMap<*mut u8, Layout>> = RefCell::default();
}

/// The address of the function of this name.
pub(super) fn address_of(name: &str) -> Option<usize> {
    Some(match name.trim_start_matches("_mlir_ciface_") {
        "malloc" => allocate as *const () as usize,
        "aligned_alloc" => allocate_aligned as *const () as usize,
        "free" => free as *const () as usize,
        "memrefCopy" => copy as *const () as usize,
        "abort" => abort as *const () as usize,
        "puts" => put_line as *const () as usize,
        "putchar" => put_character as *const () as usize,
        "rtclock" => seconds as *const () as usize,
        "nanoTime" => nanoseconds as *const () as usize,
        _ => return printing::address_of(name),
    })
}

/// Frees what a call has left behind.
pub(super) fn free_all() {
    // SAFETY: each was allocated with its layout, and the call that used it has ended.
    BLOCKS.take().into_iter().for_each(|(block, layout)| unsafe { dealloc(block, layout) });
}

/// The bytes are zero, so that no result shows another call's data.
pub(super) extern "C" fn allocate(bytes: usize) -> *mut u8 {
    allocate_aligned(ALIGNMENT, bytes)
}

extern "C" fn allocate_aligned(alignment: usize, bytes: usize) -> *mut u8 {
    let layout = Layout::from_size_align(bytes.max(1), alignment.max(ALIGNMENT)).ok();
    let layout = layout.filter(|_| bytes as u64 <= kerf_runtime::memory_limit());
    // SAFETY: the size is not zero.
    let block =
        layout.map(|layout| (unsafe { alloc_zeroed(layout) }, layout)).filter(|it| !it.0.is_null());
    let Some((block, layout)) = block else {
        fail(&format!("out of memory: cannot allocate {bytes} bytes"))
    };
    BLOCKS.with_borrow_mut(|blocks| blocks.insert(block, layout));
    block
}

extern "C" fn free(block: *mut u8) {
    if let Some(layout) = BLOCKS.with_borrow_mut(|blocks| blocks.remove(&block)) {
        // SAFETY: it was allocated with this layout.
        unsafe { dealloc(block, layout) }
    }
}

extern "C" fn abort() {
    fail("the program aborts")
}

/// The code has no way to return an error.
fn fail(message: &str) -> ! {
    _ = std::io::stdout()
        .write_all(printing::take().as_bytes())
        .and_then(|()| std::io::stdout().flush());
    _ = writeln!(std::io::stderr(), "error: {message}");
    kerf_runtime::cleanup::before_dying();
    kerf_ir::process::exit(1)
}

unsafe extern "C" fn put_line(text: *const c_char) {
    // SAFETY: the caller passes a C string.
    unsafe { printing::string(text) };
    printing::print("\n");
}

extern "C" fn put_character(code: i32) -> i32 {
    printing::print(&char::from(code as u8).to_string());
    code
}

extern "C" fn seconds() -> f64 {
    nanoseconds() as f64 / 1e9
}

extern "C" fn nanoseconds() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as i64
}

/// A memref's descriptor.
pub(super) struct Strided<'w> {
    pub aligned: *mut u8,
    pub offset: i64,
    pub sizes: &'w [i64],
    pub strides: &'w [i64],
}

impl<'w> Strided<'w> {
    pub fn from_words(words: &'w [i64]) -> Self {
        let (sizes, strides) = words[3..].split_at((words.len() - 3) / 2);
        Self { aligned: words[1] as *mut u8, offset: words[2], sizes, strides }
    }

    /// # Safety
    ///
    /// `words` must point to a descriptor of this rank.
    pub unsafe fn at(rank: i64, words: *const i64) -> Self {
        // SAFETY: the caller's promise.
        Self::from_words(unsafe { std::slice::from_raw_parts(words, 3 + 2 * rank as usize) })
    }

    pub fn element(&self, index: &[i64], bytes: usize) -> *mut u8 {
        let position = self.offset
            + index.iter().zip(self.strides).map(|(at, stride)| at * stride).sum::<i64>();
        self.aligned.wrapping_offset(position as isize * bytes as isize)
    }

    /// Visits each index in row-major order.
    pub fn each_index(&self, mut visit: impl FnMut(&[i64])) {
        let mut index = vec![0; self.sizes.len()];
        let mut has_next = !self.sizes.contains(&0);
        while has_next {
            visit(&index);
            let axis = (0..index.len()).rfind(|&axis| index[axis] + 1 < self.sizes[axis]);
            has_next = axis.is_some();
            if let Some(axis) = axis {
                index[axis] += 1;
                index[axis + 1..].fill(0);
            }
        }
    }
}

/// Both sides point to a rank and the address of a descriptor.
unsafe extern "C" fn copy(bytes: usize, source: *const [i64; 2], target: *const [i64; 2]) {
    // SAFETY: the caller passes two memrefs of one shape, whose elements have so many bytes.
    unsafe {
        let [source, target] =
            [*source, *target].map(|[rank, words]| Strided::at(rank, words as *const i64));
        source.each_index(|index| {
            std::ptr::copy(source.element(index, bytes), target.element(index, bytes), bytes)
        });
    }
}
