//! Matrix products with columns in the vector lanes, blocked for the caches.
//!
//! A thread packs a block of `b` that fills half of its second-level cache, and runs strips of `a`
//! across it. Strips are read in place wherever their steps in depth are short. Threads share
//! nothing that they write, so they never wait for each other.

use std::ops::Range;
use std::sync::Arc;

use super::axes::{A, B, OUT, blocks};
use super::element::Accumulator;
use super::pack::Packing;
use super::piece::Piece;
use super::problem::Problem;
use super::tile::HEIGHT;
use super::weights::Layout;
use super::workspace::Workspace;
use super::{Machine, OutOfMemory};
use crate::pool::part;
use crate::system::Block;

const BLOCK_BYTES: usize = 256 << 10;
const FIRST_LEVEL_BYTES: usize = 32 << 10;
pub const MAX_DEPTH: usize = 512;
pub const MAX_PANELS: usize = 256;
/// Threads that are given several pieces each can make up for one that falls behind.
const PIECES_PER_THREAD: usize = 4;

/// How the kernel gets at `b`.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Through a copy, made for each block or kept from an earlier call.
    Packed,
    /// In place, because it is compact already.
    InPlace,
    /// In place and nearly in memory order, because too few rows use it to repay a copy.
    Streamed,
}

/// How a problem is read, which its layout and the tile's width decide.
#[derive(Clone, Copy)]
pub struct Blocking {
    pub access: Access,
    /// Whether `a` must be converted, or would cost a cache line for each step in depth.
    pub packs_a: bool,
    /// The steps that are summed in registers before the result is updated.
    pub depth: usize,
}

impl Blocking {
    pub fn new<T: Accumulator>(problem: &Problem<T>, width: usize) -> Self {
        let Problem { a, b, rows, columns, depth, .. } = problem;
        let bytes = |stride: isize| stride.unsigned_abs() * size_of::<T>();
        let reach: usize = depth.iter().map(|axis| axis.extent * bytes(axis.strides[B])).sum();
        let access = if b.kind != T::KIND || b.constant || columns.run_length(B) < width {
            Access::Packed
        } else if reach <= FIRST_LEVEL_BYTES && rows.count() <= 8 * HEIGHT {
            Access::InPlace
        } else if rows.count() <= HEIGHT {
            Access::Streamed
        } else {
            Access::Packed
        };
        let (steps, step) = (depth.count(), depth.innermost().strides);
        let packs_a = a.kind != T::KIND || (bytes(step[A]) > 64 && steps > 8);
        // Shallow blocks are wide, so `a` is packed less often, and they leave it room in the cache.
        let most = if packs_a { MAX_DEPTH / 2 } else { MAX_DEPTH };
        let block = match access {
            // Each step is a stream for the processor to prefetch, unless they lie close together.
            Access::Streamed => {
                let least = if columns.run_length(OUT) >= width { 8 } else { 64 };
                (FIRST_LEVEL_BYTES / bytes(step[B]).max(1)).clamp(least, most)
            }
            _ => steps.div_ceil(steps.div_ceil(most)).next_multiple_of(16),
        };

        Self { access, packs_a, depth: block.min(steps) }
    }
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
    let cut = |count: usize, unit: usize, parts: usize, index: usize| {
        if parts == 1 {
            return 0..count;
        }
        let units = part(count.div_ceil(unit), parts, index);
        units.start * unit..count.min(units.end * unit)
    };
    Workspace::for_each(machine.pool, pieces, cycles, |piece, workspace| {
        let (rest, row_part) = (piece / row_parts, piece % row_parts);
        let (batch, column_part) = (rest / column_parts, rest % column_parts);
        let rows = cut(product.rows, HEIGHT, row_parts, row_part);
        let columns = cut(product.columns, product.width, column_parts, column_part);
        // SAFETY: the caller's promise, and no other piece has these elements of the result.
        unsafe { Piece::new(&product, batch, columns, workspace).multiply(rows) }
    })
}

/// What all pieces of one problem have in common.
pub struct Product<'a, T> {
    pub problem: &'a Problem<T>,
    pub machine: Machine<'a, T>,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub width: usize,
    pub blocking: Blocking,
    /// All of `b`, by batch, then block of depth, then panel.
    pub packed_weight: Option<Arc<Block>>,
}

impl<'a, T: Accumulator> Product<'a, T> {
    fn new(problem: &'a Problem<T>, machine: Machine<'a, T>) -> Self {
        let [rows, columns, depth] = problem.sizes();
        let width = machine.kernels.width;
        let blocking = Blocking::new(problem, width);
        Self { problem, machine, rows, columns, depth, width, blocking, packed_weight: None }
    }

    fn panels(&self) -> usize {
        self.columns.div_ceil(self.width)
    }

    /// Into how many parts to cut the columns and the rows.
    fn split(&self, threads: usize) -> (usize, usize) {
        let (panels, strips) = (self.panels(), self.rows.div_ceil(HEIGHT));
        let panel_bytes = self.blocking.depth * self.width * size_of::<T>();
        let mut columns = panels.div_ceil((BLOCK_BYTES / panel_bytes).clamp(1, MAX_PANELS));
        let mut rows = 1;
        let (batch, enough) = (self.problem.batch.count(), threads * PIECES_PER_THREAD);
        if threads == 1 || batch * columns >= 2 * enough {
            return (columns, rows);
        }
        // Narrow blocks read `a` more often, and short ones pack `b` more often. Accept either
        // only if threads would otherwise be idle.
        let (least_columns, least_rows) = match self.blocking.access {
            Access::Streamed => (2048, 2 * HEIGHT),
            Access::Packed if self.packed_weight.is_none() => (64, 32 * HEIGHT),
            _ => (64, 4 * HEIGHT),
        };
        let at_no_cost = (enough, self.columns / least_columns, self.rows / least_rows);
        for (wanted, most_columns, most_rows) in [at_no_cost, (threads, panels, strips)] {
            let wanted = wanted.max((batch * columns * rows).next_multiple_of(threads));
            columns = columns.max(wanted.div_ceil(batch * rows).min(most_columns));
            rows = rows.max(wanted.div_ceil(batch * columns).min(most_rows));
        }
        (columns, rows)
    }

    /// Where the panel that starts at `column` and at `step` in depth lies in the packed weight.
    pub fn weight_offset(&self, batch: usize, step: usize, column: usize) -> usize {
        let steps = self.blocking.depth.min(self.depth - step);
        (batch * self.depth + step) * self.panels() * self.width + column * steps
    }

    pub fn depth_blocks(&self) -> impl Iterator<Item = Range<usize>> + use<T> {
        blocks(0..self.depth, self.blocking.depth)
    }

    unsafe fn pack_weight(&self) -> Option<Arc<Block>> {
        let Problem { b, batch, columns, depth, .. } = self.problem;
        let mut axes = [*batch, *columns, *depth];
        axes.iter_mut().for_each(|axes| axes.map_strides(|strides| [0, strides[B], 0]));
        let layout =
            Layout { kind: b.kind, axes, width: self.width, block_depth: self.blocking.depth };
        let factors = [batch.count(), self.depth, self.panels(), self.width];
        let bytes = factors.into_iter().try_fold(size_of::<T>(), usize::checked_mul)?;
        self.machine.weights.get(b.data.addr(), layout, bytes, |block| {
            // SAFETY: `block` has room for every batch.
            let pack =
                |batch, workspace: &mut _| unsafe { self.pack_matrix(batch, block, workspace) };
            Workspace::for_each(self.machine.pool, batch.count(), bytes as u64, pack).ok()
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
                let offset = self.weight_offset(batch, depth.start, columns.start);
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
}
