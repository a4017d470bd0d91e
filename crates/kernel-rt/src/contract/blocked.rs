//! Matrix products with columns in the vector lanes, blocked for the caches.
//!
//! A thread packs a block of `b` that fills half of its second-level cache, and runs strips of `a`
//! across it. Strips are read in place wherever their steps in depth are short. Threads share
//! nothing that they write, so they never wait for each other.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use super::axes::{A, B, OUT, is_run};
use super::element::Accumulator;
use super::pack::Packing;
use super::problem::{Operand, Problem};
use super::tile::{HEIGHT, Panel, Strip};
use super::weights::Layout;
use super::workspace::Workspace;
use super::{Machine, OutOfMemory};
use crate::pool::part;
use crate::system::Block;

const BLOCK_BYTES: usize = 256 << 10;
pub const MAX_DEPTH: usize = 512;
const MAX_PANELS: usize = 128;
/// The depth of a block that is read once, straight from memory, with one stream per step.
const STREAMED_DEPTH: usize = 8;
/// The rows whose offsets are listed, and which are packed if need be, at one time.
const ROWS_AT_ONCE: usize = 16 * HEIGHT;
/// Threads that are given several pieces each can make up for one that falls behind.
const PIECES_PER_THREAD: usize = 4;

/// How the kernel gets at `b`.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Through a copy, made for each block or kept from an earlier call.
    Packed,
    /// In place, because it is compact already.
    InPlace,
    /// In place and in memory order, because too few rows use it to repay a copy.
    Streamed,
}

impl Access {
    pub fn choose<T: Accumulator>(problem: &Problem<T>, width: usize) -> Self {
        let Problem { b, rows, columns, depth, .. } = problem;
        let reach = depth.iter().map(|axis| axis.extent * axis.strides[B].unsigned_abs());
        if b.kind != T::KIND || b.constant || columns.run_length(B) < width {
            Self::Packed
        } else if reach.sum::<usize>() * size_of::<T>() <= 32 << 10 && rows.count() <= 8 * HEIGHT {
            Self::InPlace
        } else if rows.count() <= 2 * HEIGHT {
            Self::Streamed
        } else {
            Self::Packed
        }
    }
}

/// Whether `a` must be converted, or would cost a cache line for each step in depth.
pub fn packs_a<T: Accumulator>(problem: &Problem<T>) -> bool {
    let step_bytes = problem.depth.innermost().strides[A].unsigned_abs() * size_of::<T>();
    problem.a.kind != T::KIND || (step_bytes > 64 && problem.depth.count() > 8)
}

/// Computes `problem`, which must be in bounds and takes about `cycles`.
pub unsafe fn run<T: Accumulator>(
    problem: &Problem<T>,
    machine: Machine<T>,
    cycles: u64,
) -> Result<(), OutOfMemory> {
    let mut product = Product::new(problem, machine);
    if problem.b.constant {
        // SAFETY: the caller's promise.
        product.packed_weight = unsafe { product.pack_weight() };
    }
    let (column_parts, row_parts) = product.split(machine.pool.threads_for(cycles));
    let pieces = problem.batch.count() * column_parts * row_parts;
    let scaled = |units: Range<usize>, unit: usize, end: usize| {
        units.start * unit..end.min(units.end * unit)
    };
    Workspace::for_each(machine.pool, pieces, cycles / pieces as u64 + 1, |piece, workspace| {
        let (rest, row_part) = (piece / row_parts, piece % row_parts);
        let (batch, column_part) = (rest / column_parts, rest % column_parts);
        let rows = scaled(part(product.strips(), row_parts, row_part), HEIGHT, product.rows);
        let panels = part(product.panels(), column_parts, column_part);
        let columns = scaled(panels, product.width, product.columns);
        // SAFETY: the caller's promise, and no other piece has these elements of the result.
        unsafe { product.multiply_piece(batch, rows, columns, workspace) }
    })
}

struct Product<'a, T> {
    problem: &'a Problem<T>,
    machine: Machine<'a, T>,
    rows: usize,
    columns: usize,
    depth: usize,
    width: usize,
    block_depth: usize,
    access: Access,
    packs_a: bool,
    /// All of `b`, by batch, then block of depth, then panel.
    packed_weight: Option<Arc<Block>>,
}

// SAFETY: it is only read, and holds no `T`.
unsafe impl<T> Sync for Product<'_, T> {}

impl<'a, T: Accumulator> Product<'a, T> {
    fn new(problem: &'a Problem<T>, machine: Machine<'a, T>) -> Self {
        let (depth, width) = (problem.depth.count(), machine.kernels.width);
        let access = Access::choose(problem, width);
        let block_depth = match access {
            Access::Streamed => STREAMED_DEPTH,
            _ => depth.div_ceil(depth.div_ceil(MAX_DEPTH)).next_multiple_of(16),
        };
        Self {
            problem,
            machine,
            rows: problem.rows.count(),
            columns: problem.columns.count(),
            depth,
            width,
            block_depth: block_depth.min(depth),
            access,
            packs_a: packs_a(problem),
            packed_weight: None,
        }
    }

    fn panels(&self) -> usize {
        self.columns.div_ceil(self.width)
    }

    fn strips(&self) -> usize {
        self.rows.div_ceil(HEIGHT)
    }

    fn depth_blocks(&self) -> impl Iterator<Item = Range<usize>> {
        blocks(0..self.depth, self.block_depth)
    }

    /// Into how many parts to cut the columns and the rows.
    fn split(&self, threads: usize) -> (usize, usize) {
        let panel_bytes = self.block_depth * self.width * size_of::<T>();
        let mut columns = self.panels().div_ceil((BLOCK_BYTES / panel_bytes).clamp(1, MAX_PANELS));
        if threads == 1 {
            return (columns, 1);
        }
        let batch = self.problem.batch.count();
        let repacks = self.access == Access::Packed && self.packed_weight.is_none();
        let least_panels = if self.access == Access::Streamed {
            MAX_PANELS / 2
        } else {
            64usize.div_ceil(self.width)
        };
        let least_strips = if repacks { 32 } else { 4 };
        // Narrow blocks read `a` more often, and short ones pack `b` more often. Accept either
        // only if threads would otherwise be idle.
        let mut rows = 1;
        for (wanted, most_columns, most_rows) in [
            (
                threads * PIECES_PER_THREAD,
                self.panels() / least_panels,
                self.strips() / least_strips,
            ),
            (threads, self.panels(), self.strips()),
        ] {
            let wanted = wanted.max((batch * columns * rows).next_multiple_of(threads));
            if batch * columns * rows < threads * PIECES_PER_THREAD * 2 {
                columns = columns.max(wanted.div_ceil(batch * rows).min(most_columns));
                rows = rows.max(wanted.div_ceil(batch * columns).min(most_rows));
            }
        }
        (columns, rows)
    }

    /// Where the panel that starts at `column` lies in the packed weight.
    fn weight_offset(&self, batch: usize, depth: &Range<usize>, column: usize) -> usize {
        (batch * self.depth + depth.start) * self.panels() * self.width + column * depth.len()
    }

    unsafe fn pack_weight(&self) -> Option<Arc<Block>> {
        let Problem { b, batch, columns, depth, .. } = self.problem;
        let mut axes = [*batch, *columns, *depth];
        axes.iter_mut().for_each(|axes| axes.map_strides(|strides| [0, strides[B], 0]));
        let layout =
            Layout { kind: b.kind, axes, width: self.width, block_depth: self.block_depth };
        let factors = [batch.count(), self.depth, self.panels(), self.width];
        let bytes = factors.into_iter().try_fold(size_of::<T>(), usize::checked_mul)?;
        self.machine.weights.get(b.data.addr(), layout, bytes, |block| {
            let cost = (self.depth * self.columns) as u64;
            // SAFETY: `block` has room for every batch.
            let pack =
                |batch, workspace: &mut _| unsafe { self.pack_matrix(batch, block, workspace) };
            Workspace::for_each(self.machine.pool, batch.count(), cost, pack).ok()
        })
    }

    unsafe fn pack_matrix(
        &self,
        batch: usize,
        to: &Block,
        workspace: &mut Workspace,
    ) -> Result<(), OutOfMemory> {
        let (_, source, _) = self.problem.matrices(batch);
        for columns in blocks(0..self.columns, MAX_PANELS * self.width) {
            for depth in self.depth_blocks() {
                let offset = self.weight_offset(batch, &depth, columns.start);
                let packing = Packing {
                    source,
                    columns: workspace.b_columns.of(&self.problem.columns, B, columns.clone())?,
                    depth: workspace.b_depth.of(&self.problem.depth, B, depth)?,
                    panels: to.as_ptr().cast::<T>().wrapping_add(offset),
                };
                // SAFETY: the block is part of `b`, and `to` has room for all of that.
                unsafe { (self.machine.kernels.pack)(&packing) };
            }
        }
        Ok(())
    }

    unsafe fn multiply_piece(
        &self,
        batch: usize,
        rows: Range<usize>,
        columns: Range<usize>,
        workspace: &mut Workspace,
    ) -> Result<(), OutOfMemory> {
        let (a, b, out) = self.problem.matrices(batch);
        let mut storage = [const { MaybeUninit::uninit() }; MAX_PANELS];
        let panels = self.list_panels(b, &columns, &mut storage, workspace)?;
        for depth in self.depth_blocks() {
            // SAFETY: the blocks are parts of the problem, which is in bounds.
            unsafe {
                self.load_panels(batch, b, &columns, &depth, panels, workspace)?;
                for rows in blocks(rows.clone(), ROWS_AT_ONCE) {
                    self.multiply_rows(a, out, rows, &depth, panels, workspace)?;
                }
            }
        }
        Ok(())
    }

    /// The panels of `columns`. Those that are not read in place get their data later.
    fn list_panels<'p>(
        &self,
        b: Operand,
        columns: &Range<usize>,
        storage: &'p mut [MaybeUninit<Panel<T>>],
        workspace: &mut Workspace,
    ) -> Result<&'p mut [Panel<T>], OutOfMemory> {
        let in_out = workspace.out_columns.of(&self.problem.columns, OUT, columns.clone())?;
        let in_b = workspace.b_columns.of(&self.problem.columns, B, columns.clone())?;
        let storage = &mut storage[..columns.len().div_ceil(self.width)];
        for ((slot, in_out), in_b) in
            storage.iter_mut().zip(in_out.chunks(self.width)).zip(in_b.chunks(self.width))
        {
            let in_place =
                self.access != Access::Packed && in_b.len() == self.width && is_run(in_b);
            slot.write(Panel {
                data: b.offset(in_b[0]).data.cast(),
                depth: if in_place { std::ptr::null() } else { packed_depth(self.width).as_ptr() },
                out_columns: in_out.as_ptr(),
                width: in_out.len(),
                out_is_run: is_run(in_out),
            });
        }
        // SAFETY: the loop wrote every slot.
        Ok(unsafe { storage.assume_init_mut() })
    }

    /// Points `panels` at one block of depth, packing what must be packed.
    unsafe fn load_panels(
        &self,
        batch: usize,
        source: Operand,
        columns: &Range<usize>,
        depth: &Range<usize>,
        panels: &mut [Panel<T>],
        workspace: &mut Workspace,
    ) -> Result<(), OutOfMemory> {
        let panel_size = depth.len() * self.width;
        let place = |panels: &mut [Panel<T>], first: *const T| {
            for (index, panel) in panels.iter_mut().enumerate() {
                panel.data = first.wrapping_add(index * panel_size);
            }
        };
        if let Some(weight) = &self.packed_weight {
            let offset = self.weight_offset(batch, depth, columns.start);
            place(panels, weight.as_ptr().cast::<T>().wrapping_add(offset));
            return Ok(());
        }
        let columns = workspace.b_columns.of(&self.problem.columns, B, columns.clone())?;
        let depth = workspace.b_depth.of(&self.problem.depth, B, depth.clone())?;
        let room = workspace.packed_b.room::<T>(panels.len() * panel_size)?;
        let packed = packed_depth(self.width).as_ptr();
        let mut first = 0;
        for group in
            panels.chunk_by_mut(|one, next| (one.depth == packed) == (next.depth == packed))
        {
            if group[0].depth == packed {
                let columns = &columns
                    [first * self.width..columns.len().min((first + group.len()) * self.width)];
                let to = room.wrapping_add(first * panel_size);
                // SAFETY: the block is part of `b`, and there is room for all of its panels.
                unsafe {
                    (self.machine.kernels.pack)(&Packing { source, columns, depth, panels: to })
                };
                place(group, to);
            } else {
                group.iter_mut().for_each(|panel| panel.depth = depth.as_ptr());
            }
            first += group.len();
        }
        Ok(())
    }

    unsafe fn multiply_rows(
        &self,
        a: Operand,
        out: *mut T,
        rows: Range<usize>,
        depth: &Range<usize>,
        panels: &[Panel<T>],
        workspace: &mut Workspace,
    ) -> Result<(), OutOfMemory> {
        let Self { problem, width, .. } = *self;
        let in_out = workspace.out_rows.of(&problem.rows, OUT, rows.clone())?;
        let in_a = workspace.a_rows.of(&problem.rows, A, rows.clone())?;
        let mut steps = workspace.a_depth.of(&problem.depth, A, depth.clone())?;
        let mut packed = None;
        if self.packs_a {
            let room =
                workspace.packed_a.room::<T>(rows.len().next_multiple_of(width) * depth.len())?;
            // SAFETY: the block is part of `a`, and there is room for its panels.
            unsafe {
                (self.machine.kernels.pack)(&Packing {
                    source: a,
                    columns: in_a,
                    depth: steps,
                    panels: room,
                })
            };
            (packed, steps) = (Some(room.cast_const()), &packed_depth(width)[..depth.len()]);
        }
        let row_of_a = |row: usize| match packed {
            Some(room) => room.wrapping_add((row - row % width) * depth.len() + row % width),
            None => a.data.cast::<T>().wrapping_offset(in_a[row]),
        };
        let mut first = 0;
        while first < rows.len() {
            // A strip of one or two rows has too few sums to keep the multipliers busy.
            let left = rows.len() - first;
            let height = if matches!(left, 7..=9) { 4 } else { left.min(HEIGHT) };
            let row = |index: usize| first + index.min(height - 1);
            let strip = Strip {
                height,
                a: std::array::from_fn(|index| row_of_a(row(index))),
                out: std::array::from_fn(|index| out.wrapping_offset(in_out[row(index)])),
                depth: steps,
                panels,
                accumulate: problem.accumulate || depth.start > 0,
            };
            // SAFETY: the tables hold offsets of the problem, or of the copies just made.
            unsafe { (self.machine.kernels.multiply)(&strip) };
            first += height;
        }
        Ok(())
    }
}

/// `range` in consecutive parts of `length`, and the rest.
pub fn blocks(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(length).map(move |start| start..end.min(start + length))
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
