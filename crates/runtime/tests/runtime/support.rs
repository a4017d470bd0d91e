use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fmt::Debug;

use kerf_runtime::{Result, Tensor, TensorRef, TensorType};
use proptest::test_runner::{Config, RngSeed};

pub fn tensor(literal: &str) -> Tensor {
    literal.parse().unwrap()
}

pub fn ty(text: &str) -> TensorType {
    text.parse().unwrap()
}

/// A tensor whose elements hold the bits 0, 1, 2, … in row-major order, and whose padding is 0xff.
pub fn counting(ty: TensorType) -> Tensor {
    let (mut tensor, mut numbers) = (Tensor::new(ty).unwrap(), 0..);
    tensor.raw_bytes_mut().unwrap().fill(0xff);
    tensor.fill_bits_with(&mut || Ok(numbers.next().unwrap())).unwrap();
    tensor
}

/// The values of `literal`, in a layout with a padding of 0x7f bytes.
pub fn padded(literal: &str, layout: &str) -> Tensor {
    let mut padded = Tensor::new(ty(layout)).unwrap();
    padded.raw_bytes_mut().unwrap().fill(0x7f);
    padded.copy_from(&tensor(literal)).unwrap();
    padded
}

pub fn bits(tensor: &TensorRef) -> Vec<u64> {
    tensor.bits().unwrap().collect()
}

#[track_caller]
pub fn fails<T: Debug>(result: Result<T>, message: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(message), "expected {message:?} in {error:?}");
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() }
}

thread_local! {
    static LARGEST: Cell<usize> = const { Cell::new(0) };
}

/// The size of the largest block that `work` asks the system for.
pub fn largest_allocation(work: impl FnOnce()) -> usize {
    LARGEST.set(0);
    work();
    LARGEST.get()
}

struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

// SAFETY: every block is the system allocator's.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
