//! Chooses how to compute a problem, by estimating the cycles that each way takes.

use super::axes::{A, Axes, B, OUT};
use super::blocked::{self, Access};
use super::element::Accumulator;
use super::kernels::Kernels;
use super::problem::Problem;
use super::{Machine, OutOfMemory, dot};

type Estimate<T> = fn(&Problem<T>, &Kernels<T>) -> Option<f64>;
type Method<T> = unsafe fn(&Problem<T>, Machine<T>, u64) -> Result<(), OutOfMemory>;

/// Computes `problem`, which must be in bounds.
pub unsafe fn run<T: Accumulator>(
    problem: &Problem<T>,
    machine: Machine<T>,
) -> Result<(), OutOfMemory> {
    let transposed = problem.transposed();
    let methods: [(Estimate<T>, Method<T>); 2] =
        [(blocked_cycles, blocked::run), (dot_cycles, dot::run)];
    let mut best = (f64::INFINITY, problem, methods[0].1);
    for problem in [problem, &transposed] {
        for (estimate, method) in methods {
            if let Some(cycles) =
                estimate(problem, machine.kernels).filter(|&cycles| cycles < best.0)
            {
                best = (cycles, problem, method);
            }
        }
    }
    let (cycles, problem, method) = best;
    // SAFETY: the caller's promise holds for either orientation.
    unsafe { method(problem, machine, (cycles * problem.batch.count() as f64) as u64) }
}

fn sizes<T>(problem: &Problem<T>) -> [f64; 3] {
    [&problem.rows, &problem.columns, &problem.depth].map(|axes| axes.count() as f64)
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
    let [rows, columns, depth] = sizes(problem);
    let lanes = kernels.lanes as f64;
    // Two multiplications start in each cycle, but a sum can take a new term only every four.
    let panels = (columns / kernels.width as f64).ceil();
    let step = (rows * (columns / lanes).ceil() / 2.0).max(4.0 * panels * (rows / 6.0).ceil());
    let mut cycles = 100.0 + step * depth;
    if !problem.b.constant && Access::choose(problem, kernels.width) == Access::Packed {
        cycles +=
            columns * depth * packing_cycles(&problem.columns, &problem.depth, B, kernels.lanes);
    }
    if blocked::packs_a(problem) {
        let passes = (columns / 128.0).ceil();
        cycles +=
            passes * rows * depth * packing_cycles(&problem.rows, &problem.depth, A, kernels.lanes);
    }
    let store = if problem.columns.run_length(OUT) >= kernels.lanes { 1.0 / lanes } else { 1.5 };
    Some(cycles + rows * columns * store * (depth / blocked::MAX_DEPTH as f64).ceil())
}

fn dot_cycles<T: Accumulator>(problem: &Problem<T>, kernels: &Kernels<T>) -> Option<f64> {
    let run = problem.depth.innermost();
    if run.strides[A] != 1 || problem.columns.count() > dot::MAX_COLUMNS {
        return None;
    }
    let [rows, columns, depth] = sizes(problem);
    let runs = depth / run.extent as f64;
    let per_run =
        0.6 * (run.extent / kernels.lanes) as f64 + 6.0 + (run.extent % kernels.lanes) as f64;
    let gathers = if run.strides[B] == 1 { 0.0 } else { columns * depth * (rows / 64.0).ceil() };
    Some(50.0 * runs + rows * columns * runs * per_run + gathers)
}
