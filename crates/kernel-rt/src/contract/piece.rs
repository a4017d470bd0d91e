//! One thread's part of a blocked product: some rows by one block of columns.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::OutOfMemory;
use super::axes::{A, B, OUT, blocks};
use super::blocked::{Access, MAX_DEPTH, MAX_PANELS, Product};
use super::element::Accumulator;
use super::pack::Packing;
use super::problem::Operand;
use super::tile::{HEIGHT, Span, Strip, UNROLL};
use super::workspace::Workspace;

/// The rows whose offsets are listed, and which are packed if need be, at one time.
const ROWS_AT_ONCE: usize = 16 * HEIGHT;

pub struct Piece<'a, T> {
    product: &'a Product<'a, T>,
    batch: usize,
    a: Operand,
    b: Operand,
    out: *mut T,
    columns: Range<usize>,
    workspace: &'a mut Workspace,
    /// How far from this block of a packed weight the next one lies, or 0.
    next_block: isize,
    /// The strips that have passed over this block.
    strips: usize,
}

impl<'a, T: Accumulator> Piece<'a, T> {
    pub fn new(
        product: &'a Product<T>,
        batch: usize,
        columns: Range<usize>,
        workspace: &'a mut Workspace,
    ) -> Self {
        let (a, b, out) = product.problem.matrices(batch);
        Self { product, batch, a, b, out, columns, workspace, next_block: 0, strips: 0 }
    }

    /// Computes `rows` of the result. The problem must be in bounds.
    pub unsafe fn multiply(mut self, rows: Range<usize>) -> Result<(), OutOfMemory> {
        let mut storage = [const { MaybeUninit::uninit() }; MAX_PANELS];
        let spans = self.list_spans(&mut storage)?;
        for depth in self.product.depth_blocks() {
            // SAFETY: the blocks are parts of the problem.
            unsafe {
                match &self.product.packed_weight {
                    Some(weight) => self.find_block(weight.as_ptr().cast(), &depth, spans),
                    None => self.load_block(&depth, spans)?,
                }
                for rows in blocks(rows.clone(), ROWS_AT_ONCE) {
                    self.multiply_rows(rows, &depth, spans)?;
                }
            }
        }
        Ok(())
    }

    /// Cuts the columns wherever `b` or the result has a gap. Spans that will be packed are marked
    /// by their table of depth, and get their data later.
    fn list_spans<'s>(
        &mut self,
        storage: &'s mut [MaybeUninit<Span<T>>],
    ) -> Result<&'s mut [Span<T>], OutOfMemory> {
        let &Product { problem, machine, width, blocking, .. } = self.product;
        let in_out = self.workspace.out_columns.of(&problem.columns, OUT, self.columns.clone())?;
        let runs = [B, OUT].map(|operand| problem.columns.run_length(operand));
        let (mut first, mut count) = (self.columns.start, 0);
        while first < self.columns.end {
            let left = self.columns.end - first;
            let [b_run, run] =
                runs.map(|run| left.min(run - if first < run { first } else { first % run }));
            let (in_place, most) = match blocking.access {
                Access::Packed => (false, left),
                _ if b_run < width => (false, width.min(left)),
                _ => (true, b_run & !(machine.kernels.lanes - 1)),
            };
            let columns =
                if run >= most { most } else { (run & !(width - 1)).max(width).min(most) };
            storage[count].write(Span {
                data: self.b.offset(problem.columns.offsets(first)[B]).data.cast(),
                panel_step: width,
                depth: if in_place { std::ptr::null() } else { packed_depth(width).as_ptr() },
                columns,
                out_columns: in_out[first - self.columns.start..].as_ptr(),
                out_is_run: run >= columns,
            });
            (first, count) = (first + columns, count + 1);
        }
        // SAFETY: the loop wrote these slots.
        Ok(unsafe { storage[..count].assume_init_mut() })
    }

    /// Points `spans` at one block of depth in the packed `weight`.
    fn find_block(&mut self, weight: *const T, depth: &Range<usize>, spans: &mut [Span<T>]) {
        let offset = |step, column| self.product.weight_offset(self.batch, step, column) as isize;
        let here = offset(depth.start, self.columns.start);
        let next = match depth.end < self.product.depth {
            true => offset(depth.end, self.columns.start),
            false => offset(0, self.columns.end),
        };
        place(spans, weight.wrapping_offset(here), self.product.width, depth.len());
        (self.next_block, self.strips) = (next - here, 0);
    }

    /// Points `spans` at one block of depth in `b`, packing those that can't be read in place.
    unsafe fn load_block(
        &mut self,
        depth: &Range<usize>,
        spans: &mut [Span<T>],
    ) -> Result<(), OutOfMemory> {
        let &Product { problem, machine, width, .. } = self.product;
        let Workspace { b_columns, b_depth, packed_b, .. } = self.workspace;
        let mut in_b = b_columns.of(&problem.columns, B, self.columns.clone())?;
        let depth = b_depth.of(&problem.depth, B, depth.clone())?;
        let mut panels = packed_b.room::<T>(in_b.len().next_multiple_of(width) * depth.len())?;
        let is_packed = |span: &Span<T>| span.depth == packed_depth(width).as_ptr();
        for group in spans.chunk_by_mut(|one, next| is_packed(one) == is_packed(next)) {
            let (columns, rest) = in_b.split_at(group.iter().map(|span| span.columns).sum());
            if is_packed(&group[0]) {
                // SAFETY: the block is part of `b`, and there is room for all of its panels.
                unsafe {
                    (machine.kernels.pack)(&Packing { source: self.b, columns, depth, panels })
                };
                place(group, panels, width, depth.len());
                panels = panels.wrapping_add(columns.len() * depth.len());
            } else {
                group.iter_mut().for_each(|span| span.depth = depth.as_ptr());
            }
            in_b = rest;
        }
        Ok(())
    }

    unsafe fn multiply_rows(
        &mut self,
        rows: Range<usize>,
        depth: &Range<usize>,
        spans: &[Span<T>],
    ) -> Result<(), OutOfMemory> {
        let &Product { problem, machine, width, blocking, .. } = self.product;
        let Workspace { out_rows, a_rows, a_depth, packed_a, .. } = self.workspace;
        let in_out = out_rows.of(&problem.rows, OUT, rows.clone())?;
        let in_a =
            a_rows.of(&problem.rows, A, rows.start..self.product.rows.min(rows.end + HEIGHT))?;
        let mut steps = a_depth.of(&problem.depth, A, depth.clone())?;
        let mut packed = None;
        if blocking.packs_a {
            let panels = packed_a.room::<T>(rows.len().next_multiple_of(width) * depth.len())?;
            let packing =
                Packing { source: self.a, columns: &in_a[..rows.len()], depth: steps, panels };
            // SAFETY: the block is part of `a`, and there is room for its panels.
            unsafe { (machine.kernels.pack)(&packing) };
            (packed, steps) = (Some(panels.cast_const()), &packed_depth(width)[..depth.len()]);
        }
        let row_of_a = |row: usize| match packed {
            Some(panels) => {
                panels.wrapping_add((row & !(width - 1)) * depth.len() + (row & (width - 1)))
            }
            None => self.a.data.cast::<T>().wrapping_offset(in_a[row.min(in_a.len() - 1)]),
        };
        // Rows that are a whole page apart share a cache set, which has no room for a second strip.
        let row_bytes = problem.rows.innermost().strides[A] * size_of::<T>() as isize;
        let looks_ahead = row_bytes % 4096 != 0;
        let run = problem.depth.run_length(A);
        let is_regular = blocking.access == Access::Packed
            && !blocking.packs_a
            && (run % UNROLL == 0 || run == self.product.depth);
        let mut first = 0;
        while first < rows.len() {
            // A strip of one or two rows has too few sums to keep the multipliers busy.
            let left = rows.len() - first;
            let height = if matches!(left, 7..=9) { 4 } else { left.min(HEIGHT) };
            let a = std::array::from_fn(|row| row_of_a(first + row));
            let strip = Strip {
                a,
                out: std::array::from_fn(|row| {
                    self.out.wrapping_offset(in_out[first + row.min(height - 1)])
                }),
                depth: steps,
                spans,
                is_regular,
                accumulate: problem.accumulate || depth.start > 0,
                next_a: if looks_ahead {
                    std::array::from_fn(|row| row_of_a(first + height + row))
                } else {
                    a
                },
                next_b: prefetch_distance(self.next_block, self.strips, width),
            };
            // SAFETY: the tables hold offsets of the problem, or of the copies just made.
            unsafe { machine.kernels.multiply[height - 1](&strip) };
            first += height;
            self.strips += 1;
        }
        Ok(())
    }
}

/// A weight usually comes from main memory. A strip prefetches one step in `UNROLL`, so that many
/// strips, once this block has arrived, share the fetching of the next.
fn prefetch_distance(next_block: isize, strip: usize, width: usize) -> isize {
    const FIRST_STRIP: usize = 4;
    match strip.checked_sub(FIRST_STRIP) {
        Some(step @ ..UNROLL) if next_block != 0 => next_block + (step * width) as isize,
        _ => 0,
    }
}

/// Points `spans` at consecutive packed panels.
fn place<T>(spans: &mut [Span<T>], mut panels: *const T, width: usize, depth: usize) {
    for span in spans {
        (span.data, span.panel_step) = (panels, width * depth);
        panels = panels.wrapping_add(span.columns * depth);
    }
}

/// The offsets of the steps in depth of a packed panel. `width` is a power of two up to 64.
fn packed_depth(width: usize) -> &'static [isize; MAX_DEPTH] {
    static TABLES: [[isize; MAX_DEPTH]; 7] = {
        let mut tables = [[0; MAX_DEPTH]; 7];
        let mut index = 0;
        while index < 7 * MAX_DEPTH {
            let (log_width, step) = (index / MAX_DEPTH, index % MAX_DEPTH);
            tables[log_width][step] = (step << log_width) as isize;
            index += 1;
        }
        tables
    };
    &TABLES[width.ilog2() as usize]
}
