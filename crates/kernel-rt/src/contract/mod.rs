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
//! target and which operands are constant. It never depends on the threads, even where
//! [`split_k`] has them share one sum.

mod axes;
mod blocked;
mod dot;
mod element;
mod kernels;
mod lanewise;
mod pack;
mod piece;
mod plan;
mod problem;
mod scalar;
mod split_k;
#[cfg(test)]
mod tests;
mod tile;
mod vector;
mod weights;
mod workspace;

pub(crate) use weights::WeightCache;

use crate::abi::{Contraction, Kind, Loop};
use crate::heap::Heap;
use crate::{Program, ThreadPool};
use element::Accumulator;
use kernels::Kernels;
use problem::Problem;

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
        let kernels = program.target.kernels();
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
