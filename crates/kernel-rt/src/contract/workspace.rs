//! Each thread's scratch memory. Blocking bounds its size, whatever the operands'.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::OutOfMemory;
use super::axes::Axes;
use crate::ThreadPool;
use crate::system::Block;

#[derive(Default)]
pub struct Workspace {
    pub a_rows: Table,
    pub out_rows: Table,
    pub b_columns: Table,
    pub out_columns: Table,
    pub a_depth: Table,
    pub b_depth: Table,
    pub packed_a: Scratch,
    pub packed_b: Scratch,
}

impl Workspace {
    /// Runs `body` on each of `0..count` with the workspace of its thread, in `cycles` overall.
    pub fn for_each(
        pool: &ThreadPool,
        count: usize,
        cycles: u64,
        body: impl Fn(usize, &mut Self) -> Result<(), OutOfMemory> + Sync,
    ) -> Result<(), OutOfMemory> {
        thread_local!(static KEPT: Cell<Option<Box<Workspace>>> = const { Cell::new(None) });
        in_parallel(pool, count, cycles, |mut range| {
            let mut workspace = KEPT.try_with(Cell::take).ok().flatten().unwrap_or_default();
            workspace.forget_tables();
            let outcome = range.try_for_each(|index| body(index, &mut workspace));
            // A thread that is exiting keeps nothing.
            let _ = KEPT.try_with(|kept| kept.set(Some(workspace)));
            outcome
        })
    }

    fn forget_tables(&mut self) {
        let Self { a_rows, out_rows, b_columns, out_columns, a_depth, b_depth, .. } = self;
        for table in [a_rows, out_rows, b_columns, out_columns, a_depth, b_depth] {
            table.range = 0..0;
        }
    }
}

/// Runs `body` on ranges that partition `0..count`, in `cycles` overall.
pub fn in_parallel(
    pool: &ThreadPool,
    count: usize,
    cycles: u64,
    body: impl Fn(Range<usize>) -> Result<(), OutOfMemory> + Sync,
) -> Result<(), OutOfMemory> {
    let failed = AtomicBool::new(false);
    pool.for_each(count, cycles.div_ceil(count as u64), &|range| {
        if body(range).is_err() {
            failed.store(true, Ordering::Relaxed);
        }
    });
    if failed.into_inner() { Err(OutOfMemory) } else { Ok(()) }
}

/// The offsets of some iterations of one group of loops in one operand.
#[derive(Default)]
pub struct Table {
    range: Range<usize>,
    offsets: Vec<isize>,
}

impl Table {
    /// The offsets of `range`. A batch of small products asks for the same ones over and over.
    pub fn of(
        &mut self,
        axes: &Axes,
        operand: usize,
        range: Range<usize>,
    ) -> Result<&[isize], OutOfMemory> {
        if self.range != range {
            self.offsets.clear();
            self.range = 0..0;
            self.offsets.try_reserve(range.len()).map_err(|_| OutOfMemory)?;
            axes.list_offsets(operand, range.clone(), &mut self.offsets);
            self.range = range;
        }
        Ok(&self.offsets)
    }
}

#[derive(Default)]
pub struct Scratch(Option<Block>);

impl Scratch {
    /// Room for `count` elements, with unspecified contents.
    pub fn room<T>(&mut self, count: usize) -> Result<*mut T, OutOfMemory> {
        let bytes = count * size_of::<T>();
        if self.0.as_ref().is_none_or(|block| block.capacity() < bytes) {
            self.0 = Block::new(bytes.next_power_of_two());
        }
        self.0.as_ref().map(|block| block.as_ptr().cast()).ok_or(OutOfMemory)
    }
}
