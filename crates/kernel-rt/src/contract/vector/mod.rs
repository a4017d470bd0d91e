//! The few vector operations that the kernels are written in.
//!
//! Every method is unsafe because the processor must have the instructions behind it. They are all
//! inlined into the functions of `kernels`, which enable those instructions.

#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use portable::Portable;

use super::Kind;
use super::element::{Accumulator, Source};

/// The most lanes that any vector has.
pub const MAX_LANES: usize = 16;

pub trait Vector: Copy {
    type Element: Accumulator;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Element>();

    unsafe fn splat(value: Self::Element) -> Self;
    unsafe fn plus(self, other: Self) -> Self;
    /// `self + a * b`.
    unsafe fn plus_product(self, a: Self, b: Self) -> Self;

    /// `self`, computed here and no later. Left alone, the compiler moves the loads of an unrolled
    /// loop ahead of the sums and runs out of registers.
    #[inline(always)]
    unsafe fn pinned(self) -> Self {
        self
    }

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: the caller vouches for the instructions.
        unsafe { Self::splat(Self::Element::default()) }
    }

    #[inline(always)]
    unsafe fn load(from: *const Self::Element) -> Self {
        // SAFETY: the caller passes `LANES` readable elements.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    /// Loads and widens `f16`s, if the processor has an instruction for that.
    #[inline(always)]
    unsafe fn load_f16(_from: *const u16) -> Option<Self> {
        None
    }

    #[inline(always)]
    unsafe fn load_widened<S: Source<Self::Element>>(from: *const S) -> Self {
        let mut lanes = [Self::Element::default(); MAX_LANES];
        // SAFETY: the caller passes `LANES` readable elements.
        unsafe {
            if S::KIND == Kind::F16
                && let Some(vector) = Self::load_f16(from.cast())
            {
                return vector;
            }
            for (index, lane) in lanes[..Self::LANES].iter_mut().enumerate() {
                *lane = (*from.add(index)).widen();
            }
            Self::load(lanes.as_ptr())
        }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut Self::Element) {
        // SAFETY: the caller passes `LANES` writable elements.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }

    /// Stores `self`, or adds it to what is there.
    #[inline(always)]
    unsafe fn write_to(self, out: *mut Self::Element, accumulate: bool) {
        // SAFETY: the caller passes `LANES` elements of the result.
        unsafe { if accumulate { Self::load(out).plus(self) } else { self }.store(out) }
    }

    /// The sum of the lanes.
    #[inline(always)]
    unsafe fn total(self) -> Self::Element {
        let mut lanes = [Self::Element::default(); MAX_LANES];
        // SAFETY: `lanes` has room for any vector.
        unsafe { self.store(lanes.as_mut_ptr()) };
        for half in [8, 4, 2, 1] {
            if half < Self::LANES {
                for lane in 0..half {
                    lanes[lane] = lanes[lane].plus(lanes[lane + half]);
                }
            }
        }
        lanes[0]
    }
}

/// A vector whose square matrices can be transposed in registers.
pub trait Transpose: Vector {
    /// Transposes `LANES` vectors in place.
    unsafe fn transpose(rows: &mut [Self]);
}

/// Implements [`Vector`] with one expression for each operation.
#[cfg(any(target_arch = "aarch64", target_arch = "x86_64"))]
macro_rules! vector {
    (
        $type:ty, $feature:literal, $register:ident, $element:ty, $splat:ident, $plus:ident,
        |$sum:ident, $a:ident, $b:ident| $fused:expr $(, $widen_f16:ident)?
    ) => {
        impl Vector for $type {
            type Element = $element;

            #[inline(always)]
            unsafe fn splat(value: $element) -> Self {
                // SAFETY: the caller vouches for the instructions.
                unsafe { $splat(value) }
            }

            #[inline(always)]
            unsafe fn plus(self, other: Self) -> Self {
                // SAFETY: the caller vouches for the instructions.
                unsafe { $plus(self, other) }
            }

            #[inline(always)]
            unsafe fn plus_product(self, $a: Self, $b: Self) -> Self {
                let $sum = self;
                // SAFETY: the caller vouches for the instructions.
                unsafe { $fused }
            }

            $(#[inline(always)]
            unsafe fn load_f16(from: *const u16) -> Option<Self> {
                // SAFETY: the caller vouches for the instructions and passes `LANES` elements.
                Some(unsafe { $widen_f16(std::ptr::read_unaligned(from.cast())) })
            })?

            #[allow(asm_sub_register, reason = "the register is named only in a comment")]
            #[inline]
            #[target_feature(enable = $feature)]
            unsafe fn pinned(mut self) -> Self {
                // SAFETY: it holds no instruction.
                unsafe {
                    std::arch::asm!(
                        "/* {0} */", inout($register) self, options(nomem, nostack, preserves_flags)
                    );
                }
                self
            }
        }
    };
}
#[cfg(any(target_arch = "aarch64", target_arch = "x86_64"))]
use vector;

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Like [`prefetch`], but only as far as the second-level cache.
#[inline(always)]
pub fn prefetch_far<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
