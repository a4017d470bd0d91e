//! Copies a block of an operand, of any strides and element type, into panels.
//!
//! A panel is a `depth × WIDTH` matrix in row-major order. The last one is padded with zeros.

use std::marker::PhantomData;

use super::axes::is_run;
use super::element::{Accumulator, Source, WithSource};
use super::problem::Operand;
use super::vector::{MAX_LANES, Transpose, prefetch_far};

/// Steps in depth that are copied across all panels before the next: enough streams to keep
/// memory busy, and few enough for the processor to prefetch each.
const STEPS_AT_ONCE: usize = 8;

/// A block to pack: `source[columns[j] + depth[k]]` for all `j` and `k`.
pub struct Packing<'a, T> {
    pub source: Operand,
    pub columns: &'a [isize],
    pub depth: &'a [isize],
    pub panels: *mut T,
}

/// Packs a block, which must be in bounds and have room for its panels.
#[inline(always)]
pub unsafe fn pack<V: Transpose, const WIDTH: usize>(packing: &Packing<V::Element>) {
    // SAFETY: the caller's promise.
    unsafe {
        V::Element::with_source(packing.source.kind, Packer::<V, WIDTH>(packing, PhantomData))
    }
}

struct Packer<'a, V: Transpose, const WIDTH: usize>(&'a Packing<'a, V::Element>, PhantomData<V>);

impl<V: Transpose, const WIDTH: usize> WithSource<V::Element> for Packer<'_, V, WIDTH> {
    #[inline(always)]
    unsafe fn run<S: Source<V::Element>>(self) {
        let &Packing { source, columns, depth, panels } = self.0;
        let source = source.data.cast::<S>();
        let whole = columns.len() / WIDTH * WIDTH;
        let copied = if is_run(&columns[..whole]) { whole } else { 0 };
        // SAFETY: each part reads its columns of the block, and writes their place in the panels.
        unsafe {
            if copied > 0 {
                copy_panels::<V, S, WIDTH>(
                    source.wrapping_offset(columns[0]),
                    copied,
                    depth,
                    panels,
                );
            }
            for first in (copied..columns.len().next_multiple_of(WIDTH)).step_by(V::LANES) {
                let lanes = &columns[first.min(columns.len())..columns.len().min(first + V::LANES)];
                let to = panels.add(first / WIDTH * WIDTH * depth.len() + first % WIDTH);
                pack_lanes::<V, S, WIDTH>(source, lanes, depth, to);
            }
        }
    }
}

/// Packs `count` consecutive columns, a whole number of panels.
#[inline(always)]
unsafe fn copy_panels<V: Transpose, S: Source<V::Element>, const WIDTH: usize>(
    source: *const S,
    count: usize,
    depth: &[isize],
    panels: *mut V::Element,
) {
    for (group, steps) in depth.chunks(STEPS_AT_ONCE).enumerate() {
        for first in (0..count).step_by(WIDTH) {
            for (step, &offset) in steps.iter().enumerate() {
                // SAFETY: the columns and the step are the block's.
                unsafe {
                    let from = source.wrapping_offset(offset).add(first);
                    if let Some(&later) = depth.get((group + 1) * STEPS_AT_ONCE + step) {
                        prefetch_far(source.wrapping_offset(later).wrapping_add(first));
                    }
                    let to =
                        panels.add(first * depth.len() + (group * STEPS_AT_ONCE + step) * WIDTH);
                    for vector in 0..WIDTH / V::LANES {
                        V::load_widened(from.add(vector * V::LANES))
                            .store(to.add(vector * V::LANES));
                    }
                }
            }
        }
    }
}

/// Packs one vector's worth of a panel from as many `columns`, or fewer.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant indices keep the square in registers")]
unsafe fn pack_lanes<V: Transpose, S: Source<V::Element>, const WIDTH: usize>(
    source: *const S,
    columns: &[isize],
    depth: &[isize],
    to: *mut V::Element,
) {
    // SAFETY: every offset is the sum of one of the block's columns and one of its steps.
    unsafe {
        if columns.len() == V::LANES && is_run(columns) {
            for (step, offset) in depth.iter().enumerate() {
                V::load_widened(source.offset(columns[0] + offset)).store(to.add(step * WIDTH));
            }
            return;
        }
        let mut step = 0;
        while step < depth.len() {
            let from = source.wrapping_offset(depth[step]);
            if step + V::LANES <= depth.len() && is_run(&depth[step..step + V::LANES]) {
                let mut square = [V::zero(); MAX_LANES];
                for lane in 0..V::LANES {
                    if let Some(&column) = columns.get(lane) {
                        square[lane] = V::load_widened(from.wrapping_offset(column));
                    }
                }
                V::transpose(&mut square[..V::LANES]);
                for lane in 0..V::LANES {
                    square[lane].store(to.add((step + lane) * WIDTH));
                }
                step += V::LANES;
            } else {
                let to = to.add(step * WIDTH);
                V::zero().store(to);
                for lane in 0..V::LANES {
                    if let Some(&column) = columns.get(lane) {
                        *to.add(lane) = (*from.wrapping_offset(column)).widen();
                    }
                }
                step += 1;
            }
        }
    }
}
