//! Sums of products over a nest of strided loops.
//!
//! Matrix products of every layout, dot products and convolutions differ only in their strides.
//! [`problem`] sorts the loops into batch, rows, columns and depth by which strides are zero, and
//! [`plan`] picks the loop that goes into the vector lanes:
//!
//! | Lanes hold | Suits | Where |
//! |---|---|---|
//! | columns | matrix products, convolutions | [`blocked`], [`piece`], [`pack`], [`tile`] |
//! | depth | matrix-vector and dot products | [`dot`] |
//! | batch | depthwise convolutions | [`lanewise`] |
//!
//! The order in which an element's terms are added follows from the shape, strides, kinds,
//! instruction set and which operands are constant. It never depends on the threads, even where
//! [`deep`] has them share one sum.

mod axes;
mod blocked;
mod deep;
mod dot;
mod element;
mod kernels;
mod lanewise;
mod pack;
mod piece;
mod plan;
mod problem;
mod scalar;
#[cfg(test)]
mod tests;
mod tile;
mod vector;
mod weights;
mod workspace;

pub use element::Kind;
pub use kernels::InstructionSet;
pub(crate) use weights::WeightCache;

use crate::heap::Heap;
use crate::{Program, ThreadPool};
use element::Accumulator;
use kernels::Kernels;
use problem::Problem;

/// `out[Σ i·out_stride] (+)= lhs[Σ i·lhs_stride] * rhs[Σ i·rhs_stride]` over all loops.
///
/// `loop_count` [`Loop`]s follow it in memory. `out` must not overlap the operands.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Contraction {
    /// Element zero of the left operand.
    pub lhs: *const u8,
    /// Element zero of the right operand.
    pub rhs: *const u8,
    /// Element zero of the result.
    pub out: *mut u8,
    /// The left operand's elements.
    pub lhs_kind: Kind,
    /// The right operand's elements.
    pub rhs_kind: Kind,
    /// `F32` for `F32`, `F16` and `BF16` operands, `F64` for `F64`, and `I32`, which wraps, for
    /// integers.
    pub out_kind: Kind,
    /// 1 to add to `out`; 0 to overwrite it without reading it.
    pub accumulate: i64,
    /// Bit 0 for `lhs` and bit 1 for `rhs`: it never changes, so it need be packed only once.
    pub constant: i64,
    /// The number of loops.
    pub loop_count: i64,
}

/// One loop of a [`Contraction`]. Strides count elements, and may be negative or zero.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    /// The number of iterations.
    pub extent: i64,
    /// The step in the left operand.
    pub lhs_stride: i64,
    /// The step in the right operand.
    pub rhs_stride: i64,
    /// The step in the result; zero for a loop that is summed over.
    pub out_stride: i64,
}

/// Scratch memory could not be had.
#[derive(Debug)]
pub(crate) struct OutOfMemory;

/// What a contraction runs with.
#[derive(Clone, Copy)]
struct Machine<'a, T> {
    kernels: &'a Kernels<T>,
    pool: &'a ThreadPool,
    weights: &'a WeightCache,
    heap: &'a Heap,
}

/// Computes `contraction`.
///
/// # Safety
///
/// It must be as [`Contraction`] describes, with every element that its loops reach in bounds.
pub(crate) unsafe fn run(
    contraction: *const Contraction,
    program: &Program,
    pool: &ThreadPool,
) -> Result<(), OutOfMemory> {
    // SAFETY: the loops follow the header, and the rest is the caller's promise.
    unsafe {
        let header = &*contraction;
        let loops =
            std::slice::from_raw_parts(contraction.add(1).cast(), header.loop_count as usize);
        let kernels = program.instruction_set.kernels();
        let (weights, heap) = (&program.weights, &*program.heap);
        match header.out_kind {
            Kind::F64 => {
                run_as(header, loops, Machine { kernels: &kernels.f64, pool, weights, heap })
            }
            Kind::I32 => {
                run_as(header, loops, Machine { kernels: &kernels.i32, pool, weights, heap })
            }
            _ => run_as(header, loops, Machine { kernels: &kernels.f32, pool, weights, heap }),
        }
    }
}

unsafe fn run_as<T: Accumulator>(
    header: &Contraction,
    loops: &[Loop],
    machine: Machine<T>,
) -> Result<(), OutOfMemory> {
    // SAFETY: the promise made to `run`.
    unsafe {
        match Problem::new(header, loops) {
            Some(problem) => plan::run(&problem, machine),
            None => {
                scalar::run::<T>(header, loops);
                Ok(())
            }
        }
    }
}
