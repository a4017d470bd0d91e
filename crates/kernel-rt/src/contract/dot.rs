//! Products with depth in the vector lanes, for when there are too few columns to fill them.
//!
//! The rows of `a` must be contiguous. They are read once, in place.

use std::marker::PhantomData;
use std::ops::Range;

use super::axes::{A, B, OUT, blocks};
use super::element::{Accumulator, Source, WithSource};
use super::problem::{Operand, Problem};
use super::vector::Vector;
use super::workspace::Workspace;
use super::{Machine, OutOfMemory};

pub const MAX_COLUMNS: usize = 8;
/// With this depth, a column of `b` stays in the first-level cache.
pub const MAX_DEPTH: usize = 4096;
const ROWS_PER_PIECE: usize = 64;
/// Independent sums, which hide the latency of a multiplication and of memory.
const SUMS: usize = 4;

/// Computes `problem`, which must be in bounds and takes about `cycles`.
pub unsafe fn run<T: Accumulator>(
    problem: &Problem<T>,
    machine: Machine<T>,
    cycles: u64,
) -> Result<(), OutOfMemory> {
    let rows = problem.rows.count();
    let piece_rows = if rows < 4 * ROWS_PER_PIECE { 2 * SUMS } else { ROWS_PER_PIECE };
    let row_parts = rows.div_ceil(piece_rows);
    let pieces = problem.batch.count() * row_parts;
    let kernel = machine.kernels.dot;
    Workspace::for_each(machine.pool, pieces, cycles, |piece, workspace| {
        let first = piece % row_parts * piece_rows;
        let rows = first..rows.min(first + piece_rows);
        // SAFETY: the caller's promise, and no other piece has these elements of the result.
        unsafe { multiply_piece(problem, piece / row_parts, rows, kernel, workspace) }
    })
}

unsafe fn multiply_piece<T: Accumulator>(
    problem: &Problem<T>,
    batch: usize,
    rows: Range<usize>,
    kernel: unsafe fn(&Dots<T>),
    workspace: &mut Workspace,
) -> Result<(), OutOfMemory> {
    let (a, b, out) = problem.matrices(batch);
    let (run, columns) = (problem.depth.innermost(), 0..problem.columns.count());
    let b_columns = workspace.b_columns.of(&problem.columns, B, columns.clone())?;
    let mut dots = Dots {
        a,
        a_rows: workspace.a_rows.of(&problem.rows, A, rows.clone())?,
        b: [std::ptr::null(); MAX_COLUMNS],
        depth: 0,
        out,
        out_rows: workspace.out_rows.of(&problem.rows, OUT, rows)?,
        out_columns: workspace.out_columns.of(&problem.columns, OUT, columns)?,
        accumulate: problem.accumulate,
    };
    for depth in blocks(0..problem.depth.count(), run.extent).flat_map(|run| blocks(run, MAX_DEPTH))
    {
        let offsets = problem.depth.offsets(depth.start);
        (dots.a, dots.depth) = (a.offset(offsets[A]), depth.len());
        for (index, &column) in b_columns.iter().enumerate() {
            let source = b.offset(offsets[B] + column);
            dots.b[index] = source.data.cast();
            if b.kind != T::KIND || run.strides[B] != 1 {
                let room = workspace.packed_b.room::<T>(b_columns.len() * depth.len())?;
                let to = room.wrapping_add(index * depth.len());
                let gather = Gather { source, stride: run.strides[B], count: depth.len(), to };
                // SAFETY: these elements are part of `b`, and there is room for them.
                unsafe { T::with_source(b.kind, gather) };
                dots.b[index] = to;
            }
        }
        // SAFETY: the tables hold offsets of the problem.
        unsafe { kernel(&dots) };
        dots.accumulate = true;
    }
    Ok(())
}

/// Makes a contiguous copy of a column.
struct Gather<T> {
    source: Operand,
    stride: isize,
    count: usize,
    to: *mut T,
}

impl<T> WithSource<T> for Gather<T> {
    unsafe fn run<S: Source<T>>(self) {
        let from = self.source.data.cast::<S>();
        for index in 0..self.count {
            // SAFETY: the caller passes `count` elements and room for them.
            unsafe {
                self.to.add(index).write((*from.offset(index as isize * self.stride)).widen())
            };
        }
    }
}

/// The dot products of some rows with some columns, each `depth` consecutive elements.
pub struct Dots<'a, T> {
    a: Operand,
    a_rows: &'a [isize],
    b: [*const T; MAX_COLUMNS],
    depth: usize,
    out: *mut T,
    out_rows: &'a [isize],
    out_columns: &'a [isize],
    accumulate: bool,
}

#[inline(always)]
pub unsafe fn kernel<V: Vector>(dots: &Dots<V::Element>) {
    // SAFETY: `multiply_piece` keeps the tables in bounds.
    unsafe { V::Element::with_source(dots.a.kind, Kernel::<V>(dots, PhantomData)) }
}

struct Kernel<'a, V: Vector>(&'a Dots<'a, V::Element>, PhantomData<V>);

impl<V: Vector> WithSource<V::Element> for Kernel<'_, V> {
    #[inline(always)]
    unsafe fn run<S: Source<V::Element>>(self) {
        let dots = self.0;
        let (rows, columns) = (dots.a_rows.len(), dots.out_columns.len());
        let grouped = rows - rows % SUMS;
        // SAFETY: each tile lies within the rows and the columns.
        unsafe {
            for row in (0..grouped).step_by(SUMS) {
                for pair in 0..columns / 2 {
                    tile::<V, S, SUMS, 2, 1>(dots, row, 2 * pair);
                }
                if columns % 2 == 1 {
                    tile::<V, S, SUMS, 1, 2>(dots, row, columns - 1);
                }
            }
            for row in grouped..rows {
                for column in 0..columns {
                    tile::<V, S, 1, 1, SUMS>(dots, row, column);
                }
            }
        }
    }
}

/// `ROWS × COLUMNS` dot products, each summed in `PARTS` vectors.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
unsafe fn tile<
    V: Vector,
    S: Source<V::Element>,
    const ROWS: usize,
    const COLUMNS: usize,
    const PARTS: usize,
>(
    dots: &Dots<V::Element>,
    first_row: usize,
    first_column: usize,
) {
    let a: [*const S; ROWS] = std::array::from_fn(|row| {
        dots.a.data.cast::<S>().wrapping_offset(dots.a_rows[first_row + row])
    });
    let b: [_; COLUMNS] = std::array::from_fn(|column| dots.b[first_column + column]);
    let stride = PARTS * V::LANES;
    let whole = dots.depth - dots.depth % stride;
    // SAFETY: each row and column has `depth` elements, and the tables are in bounds.
    unsafe {
        let mut sums = [[[V::zero(); PARTS]; COLUMNS]; ROWS];
        for step in 0..whole / stride {
            for part in 0..PARTS {
                let at = step * stride + part * V::LANES;
                for row in 0..ROWS {
                    let a = V::load_widened(a[row].add(at));
                    for column in 0..COLUMNS {
                        let sum = &mut sums[row][column][part];
                        *sum = sum.plus_product(a, V::load(b[column].add(at)));
                    }
                }
            }
        }
        let mut vectors = [[V::zero(); COLUMNS]; ROWS];
        for row in 0..ROWS {
            for column in 0..COLUMNS {
                for part in 0..PARTS {
                    vectors[row][column] = vectors[row][column].plus(sums[row][column][part]);
                }
            }
        }
        for row in 0..ROWS {
            for column in 0..COLUMNS {
                let mut total = vectors[row][column].total();
                for at in whole..dots.depth {
                    total = total.plus((*a[row].add(at)).widen().times(*b[column].add(at)));
                }
                let offset =
                    dots.out_rows[first_row + row] + dots.out_columns[first_column + column];
                total.write_to(dots.out.offset(offset), dots.accumulate);
            }
        }
    }
}
