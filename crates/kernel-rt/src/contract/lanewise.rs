//! Products with the batch in the vector lanes, for when all three arrays are contiguous along it,
//! as the channels of a depthwise convolution are.

use super::axes::{A, B, OUT, blocks};
use super::element::Accumulator;
use super::problem::Problem;
use super::vector::{Portable, Vector};
use super::workspace::Workspace;
use super::{Machine, OutOfMemory};

const ROWS_PER_PIECE: usize = 64;
const LANES_PER_PIECE: usize = 1024;
/// Each step in depth is two more streams through memory.
const MAX_DEPTH: usize = 32;
/// Independent sums, which hide the latency of a multiplication.
const SUMS: usize = 4;

/// Whether [`run`] can compute `problem`.
pub fn suits<T: Accumulator>(problem: &Problem<T>) -> bool {
    problem.batch.innermost().strides == [1; 3]
        && problem.columns.is_empty()
        && [problem.a.kind, problem.b.kind] == [T::KIND; 2]
}

/// Computes `problem`, which must be in bounds and takes about `cycles`.
pub unsafe fn run<T: Accumulator>(
    problem: &Problem<T>,
    machine: Machine<T>,
    cycles: u64,
) -> Result<(), OutOfMemory> {
    let (rows, lanes) = (problem.rows.count(), problem.batch.innermost().extent);
    let (row_parts, lane_parts) = (rows.div_ceil(ROWS_PER_PIECE), lanes.div_ceil(LANES_PER_PIECE));
    let pieces = problem.batch.count() / lanes * row_parts * lane_parts;
    Workspace::for_each(machine.pool, pieces, cycles, |piece, workspace| {
        let (rest, first_lane) = (piece / lane_parts, piece % lane_parts * LANES_PER_PIECE);
        let (outer_batch, first_row) = (rest / row_parts, rest % row_parts * ROWS_PER_PIECE);
        let (a, b, out) = problem.matrices(outer_batch * lanes + first_lane);
        let rows = first_row..rows.min(first_row + ROWS_PER_PIECE);
        for depth in blocks(0..problem.depth.count(), MAX_DEPTH) {
            let products = Products {
                a: a.data.cast(),
                b: b.data.cast(),
                out,
                lanes: LANES_PER_PIECE.min(lanes - first_lane),
                accumulate: problem.accumulate || depth.start > 0,
                a_rows: workspace.a_rows.of(&problem.rows, A, rows.clone())?,
                out_rows: workspace.out_rows.of(&problem.rows, OUT, rows.clone())?,
                a_depth: workspace.a_depth.of(&problem.depth, A, depth.clone())?,
                b_depth: workspace.b_depth.of(&problem.depth, B, depth)?,
            };
            // SAFETY: the caller's promise, and no other piece has these elements of the result.
            unsafe { (machine.kernels.lanewise)(&products) };
        }
        Ok(())
    })
}

/// `out[row + lane] (+)= Σ a[row + step + lane] * b[step + lane]`.
pub struct Products<'a, T> {
    a: *const T,
    b: *const T,
    out: *mut T,
    lanes: usize,
    accumulate: bool,
    a_rows: &'a [isize],
    out_rows: &'a [isize],
    a_depth: &'a [isize],
    b_depth: &'a [isize],
}

#[inline(always)]
pub unsafe fn kernel<V: Vector>(products: &Products<V::Element>) {
    for row in 0..products.a_rows.len() {
        // SAFETY: `run` keeps the tables in bounds.
        unsafe {
            let lane = tiles::<V, SUMS>(products, row, 0);
            let lane = tiles::<V, 1>(products, row, lane);
            tiles::<Portable<V::Element, 1>, 1>(products, row, lane);
        }
    }
}

/// Computes `row` from `lane` on, `VECTORS` at a time. Returns the first lane that is left.
#[inline(always)]
unsafe fn tiles<V: Vector, const VECTORS: usize>(
    products: &Products<V::Element>,
    row: usize,
    mut lane: usize,
) -> usize {
    let (a, out) = (products.a_rows[row], products.out_rows[row]);
    while lane + VECTORS * V::LANES <= products.lanes {
        // SAFETY: the lanes exist, and the tables are in bounds.
        unsafe {
            let mut sums = [V::zero(); VECTORS];
            for (in_a, &in_b) in products.a_depth.iter().zip(products.b_depth) {
                let (a, b) = (products.a.offset(a + in_a), products.b.offset(in_b));
                for (vector, sum) in sums.iter_mut().enumerate() {
                    let at = lane + vector * V::LANES;
                    *sum = sum.plus_product(V::load(a.add(at)), V::load(b.add(at)));
                }
            }
            for sum in sums {
                sum.write_to(products.out.offset(out).add(lane), products.accumulate);
                lane += V::LANES;
            }
        }
    }
    lane
}
