//! Chooses how to compute a problem, by estimating the cycles that each way takes.

use super::axes::{A, Axes, B, OUT};
use super::blocked::{self, Access, Blocking};
use super::element::Accumulator;
use super::kernels::Kernels;
use super::problem::Problem;
use super::tile::HEIGHT;
use super::{Machine, OutOfMemory, dot, lanewise, split_k};

/// The cycles for one product of the batch, if the method applies.
type Estimate<T> = fn(&Problem<T>, &Kernels<T>) -> Option<f64>;
type Method<T> = unsafe fn(&Problem<T>, Machine<T>, u64) -> Result<(), OutOfMemory>;

/// Computes `problem`, which must be in bounds.
pub unsafe fn run<T: Accumulator>(
    problem: &Problem<T>,
    machine: Machine<T>,
) -> Result<(), OutOfMemory> {
    // SAFETY: the caller's promise holds for either orientation.
    choose(problem, machine.kernels, |problem, method, cycles| unsafe {
        match split_k::parts(problem, cycles) {
            1 => method(problem, machine, cycles),
            parts => split_k::run(problem, machine, cycles, parts),
        }
    })
}

/// Calls `then` with the cheapest orientation of `problem`, its method and its cycles.
pub fn choose<T: Accumulator, R>(
    problem: &Problem<T>,
    kernels: &Kernels<T>,
    then: impl FnOnce(&Problem<T>, Method<T>, u64) -> R,
) -> R {
    let transposed = problem.transposed();
    let methods: [(Estimate<T>, Method<T>); 3] =
        [(blocked_cycles, blocked::run), (dot_cycles, dot::run), (lanewise_cycles, lanewise::run)];
    let mut best = (f64::INFINITY, problem, methods[0].1);
    for problem in [problem, &transposed] {
        for (estimate, method) in methods {
            if let Some(cycles) = estimate(problem, kernels).filter(|&cycles| cycles < best.0) {
                best = (cycles, problem, method);
            }
        }
    }
    let (cycles, problem, method) = best;
    then(problem, method, (cycles * problem.batch.count() as f64) as u64)
}

/// The cycles for each element that is moved in vectors, in transposed squares, or alone.
fn packing_cycles(across: &Axes, depth: &Axes, operand: usize, lanes: usize) -> f64 {
    let lanes = lanes.min(8);
    match (across.run_length(operand) >= lanes, depth.run_length(operand) >= lanes) {
        (true, _) => 2.0 / lanes as f64,
        (_, true) => 4.0 / lanes as f64,
        _ => 1.5,
    }
}

fn blocked_cycles<T: Accumulator>(problem: &Problem<T>, kernels: &Kernels<T>) -> Option<f64> {
    let &Kernels { lanes, width, .. } = kernels;
    let ([m, n, k], blocking) = (problem.sizes(), Blocking::new(problem, width));
    let [rows, columns, depth] = [m, n, k].map(|size| size as f64);
    // Two multiplications start in each cycle, but a sum can take a new term only every four.
    let (vectors, strips) = (n.div_ceil(lanes) as f64, m.div_ceil(HEIGHT) as f64);
    let mut cycles = 200.0 + depth * (rows * vectors / 2.0).max(strips * vectors.max(4.0));
    if !problem.b.constant && blocking.access == Access::Packed {
        cycles += columns * depth * packing_cycles(&problem.columns, &problem.depth, B, lanes);
    }
    if blocking.packs_a {
        let passes = n.div_ceil(128) as f64;
        cycles += passes * rows * depth * packing_cycles(&problem.rows, &problem.depth, A, lanes);
    }
    let store = if problem.columns.run_length(OUT) >= lanes { 1.0 / lanes as f64 } else { 1.5 };
    Some(cycles + rows * columns * store * k.div_ceil(blocking.depth) as f64)
}

fn dot_cycles<T: Accumulator>(problem: &Problem<T>, kernels: &Kernels<T>) -> Option<f64> {
    let run = problem.depth.innermost();
    if run.strides[A] != 1 || problem.columns.count() > dot::MAX_COLUMNS {
        return None;
    }
    let [rows, columns, depth] = problem.sizes().map(|size| size as f64);
    let (runs, vectors, rest) =
        (depth / run.extent as f64, run.extent / kernels.lanes, run.extent % kernels.lanes);
    let per_vector = if columns == 1.0 { 1.0 } else { 0.55 };
    let per_run = per_vector * vectors as f64 + 6.0 + rest as f64;
    let gathers = if run.strides[B] == 1 { 0.0 } else { columns * depth * (rows / 64.0).ceil() };
    Some(100.0 * runs + rows * columns * runs * per_run + gathers)
}

fn lanewise_cycles<T: Accumulator>(problem: &Problem<T>, kernels: &Kernels<T>) -> Option<f64> {
    let [rows, _, depth] = problem.sizes().map(|size| size as f64);
    let extent = problem.batch.innermost().extent;
    let steps = (extent / kernels.lanes + 2 * (extent % kernels.lanes)) as f64;
    lanewise::suits(problem).then(|| rows * (depth + 2.0) * (1.5 * steps + 2.0) / extent as f64)
}
