//! Long sums into a result too small to divide among threads: the depth is divided in its place.
//!
//! The parts don't depend on the threads and are added in order, so a single thread does the same.

use super::axes::OUT;
use super::element::Accumulator;
use super::problem::Problem;
use super::workspace::in_parallel;
use super::{Machine, OutOfMemory, plan};
use crate::ThreadPool;
use crate::pool::part;

const MAX_RESULTS: usize = 4096;
const MAX_PARTS: usize = 16;
/// Shorter parts would not repay the adding up of their results.
const MIN_DEPTH: usize = 1024;
const MIN_CYCLES: u64 = 50_000;

/// Into how many parts to cut the depth of `problem`, which takes about `cycles`.
pub fn parts<T>(problem: &Problem<T>, cycles: u64) -> usize {
    let [rows, columns, depth] = problem.sizes();
    let results = problem.batch.count() * rows * columns;
    match problem.depth.last() {
        Some(outermost) if results <= MAX_RESULTS && rows.max(columns) <= 64 => {
            let most =
                [outermost.extent, MAX_PARTS, depth / MIN_DEPTH, (cycles / MIN_CYCLES) as usize];
            1 << most.into_iter().fold(usize::MAX, usize::min).max(1).ilog2()
        }
        _ => 1,
    }
}

/// Computes `problem`, which must be in bounds and takes about `cycles`, in `parts`.
pub unsafe fn run<T: Accumulator>(
    problem: &Problem<T>,
    machine: Machine<T>,
    cycles: u64,
    parts: usize,
) -> Result<(), OutOfMemory> {
    let (mut dense, count) = with_dense_result(problem);
    // Whole cache lines, so that threads don't write to the same one.
    let pitch = count.next_multiple_of(16);
    let block = machine.heap.allocate(parts * pitch * size_of::<T>()).ok_or(OutOfMemory)?;
    dense.out = block.as_ptr().cast();
    let (dense, serial) = (&dense, Machine { pool: ThreadPool::serial(), ..machine });
    let outcome = in_parallel(machine.pool, parts, cycles, |mut indices| {
        indices.try_for_each(|index| {
            let mut one = *dense;
            let extent = one.depth.last().map_or(1, |outermost| outermost.extent);
            let [a, b, _] = one.depth.narrow_outermost(part(extent, parts, index));
            (one.a, one.b, one.out) =
                (one.a.offset(a), one.b.offset(b), one.out.wrapping_add(index * pitch));
            // SAFETY: it is part of the problem, and writes only its own share of `block`.
            unsafe {
                plan::choose(&one, serial.kernels, |one, method, cycles| {
                    method(one, serial, cycles)
                })
            }
        })
    });
    if outcome.is_ok() {
        // SAFETY: every part has written its `count` sums.
        unsafe { add_parts(problem, dense.out, count, pitch, parts) };
    }
    machine.heap.release(block);
    outcome
}

/// `problem` with a result in batch, row, column order, and the number of its elements.
fn with_dense_result<T: Accumulator>(problem: &Problem<T>) -> (Problem<T>, usize) {
    let (mut dense, mut count) = (Problem { accumulate: false, ..*problem }, 1);
    for group in [&mut dense.columns, &mut dense.rows, &mut dense.batch] {
        for axis in group.iter_mut() {
            axis.strides[OUT] = count as isize;
            count *= axis.extent;
        }
    }
    (dense, count)
}

unsafe fn add_parts<T: Accumulator>(
    problem: &Problem<T>,
    sums: *mut T,
    count: usize,
    pitch: usize,
    parts: usize,
) {
    // SAFETY: the caller passes `parts` results of `count` elements, `pitch` apart.
    unsafe {
        let totals = std::slice::from_raw_parts_mut(sums, count);
        for index in 1..parts {
            let terms = std::slice::from_raw_parts(sums.add(index * pitch), count);
            totals.iter_mut().zip(terms).for_each(|(total, &term)| *total = total.plus(term));
        }
        let ([rows, columns, _], inner) = (problem.sizes(), problem.columns.innermost());
        for (run, totals) in totals.chunks(inner.extent).enumerate() {
            let (row, column) = (run * inner.extent / columns, run * inner.extent % columns);
            let offset =
                problem.rows.offsets(row % rows)[OUT] + problem.columns.offsets(column)[OUT];
            let out = problem.matrices(row / rows).2.offset(offset);
            for (index, total) in totals.iter().enumerate() {
                total.write_to(out.offset(index as isize * inner.strides[OUT]), problem.accumulate);
            }
        }
    }
}
