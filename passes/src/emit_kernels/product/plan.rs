//! Sorts the loops of a tiled product, and sizes its blocks for the caches.

use std::cmp::Reverse;

use kerf_dialect::Size;
use kerf_dialect::prelude::*;
use kerf_ir::{Builder, Value};

use super::strips::Strips;
use crate::contraction::{Product, Tile, ops_behind};
use crate::emit_kernels::nest::{Loop, Nest};
use crate::emit_kernels::schedule::{estimated, merge};
use crate::scalar::weight;

/// A right operand up to this size stays in the first-level cache, beside rows of as many bytes.
const SMALL_BYTES: i64 = 16 << 10;
/// Else a block has as many rows as stay in the second-level cache, but at least enough to hide
/// the fetching of the next block from main memory.
const LEFT_BLOCK_BYTES: i64 = 128 << 10;
const MIN_BLOCK_ROWS: i64 = 128;
/// The part of a panel that a block of depth covers.
const RIGHT_BLOCK_BYTES: i64 = 32 << 10;
const MIN_PREFETCHED_BYTES: i64 = 64 << 10;
/// A longer epilogue would not fit the registers beside the tile, and is not repeated for each row.
const MAX_INLINE_WEIGHT: usize = 16;
/// With fewer iterations, threads would wait for each other.
const MIN_ITERATIONS: i64 = 16;
/// The waiting sums of a block, which lie on the stack.
const MAX_WAITING_BYTES: i64 = 48 << 10;
/// With fewer strips than this, weights are converted anew for each.
const MIN_STRIPS_TO_CONVERT: i64 = 3;

pub(super) struct Plan<'m> {
    /// The parallel loops that move through the right operand, but for the one along the vectors.
    pub outer: Vec<Loop<'m>>,
    pub panels: Loop<'m>,
    /// The loop along the vectors, within a panel.
    pub lanes: Loop<'m>,
    pub columns: usize,
    pub strips: Strips<'m>,
    /// The strips that use a block of a panel while it is in cache.
    pub per_block: i64,
    /// The loops over blocks of depth, and within one.
    pub depth_blocks: Vec<Loop<'m>>,
    pub steps: Vec<Loop<'m>>,
    /// The loop that a dot product does at once.
    pub group: Option<Loop<'m>>,
    /// Whether nothing else that a term is computed from has lanes.
    pub reads_only_panels: bool,
    pub has_waiting_sums: bool,
    /// Whether each block of a panel is converted to the sum's type before the strips use it.
    pub converts_blocks: bool,
    /// Whether the right operand is too large to be expected in the nearer caches.
    pub prefetches: bool,
}

fn iterations(loops: &[Loop<'_>]) -> i64 {
    loops.iter().fold(1, |count, each| count.saturating_mul(estimated(each.extent)))
}

/// The loop that takes `extent` steps of `step` iterations of `each`.
pub(super) fn scaled<'m>(
    builder: Builder<'m>,
    each: &Loop<'m>,
    step: i64,
    extent: i64,
) -> Loop<'m> {
    let strides = each.strides.iter().map(|stride| stride.times(builder, step)).collect();
    Loop { extent: extent.into(), strides, ..each.clone() }
}

impl<'m> Plan<'m> {
    /// `behind` has the streams that each factor is computed from.
    pub fn new(
        builder: Builder<'m>,
        nest: &Nest<'m>,
        (product, tile): (&Product<'m>, Tile),
        behind: &[Vec<usize>; 2],
        [left, right, sum]: [usize; 3],
        panel_stride: Size<'m>,
    ) -> Self {
        let (mut loops, width) = (nest.loops.clone(), tile.width as i64);
        let lanes = loops.remove(tile.vector_loop);
        let extended = |factor: &Value<'m>| {
            let extension = arith::Unary::defining(*factor)
                .filter(|op| op.is(Opcode::ExtSI) || op.is(Opcode::ExtUI));
            extension.is_some_and(|op| op.input().argument_of() == Some(nest.body))
        };
        let takes_dots = product.factors.iter().all(extended)
            && nest.streams[left].element_bytes() * tile.group == 4
            && lanes.strides[left] == 0.into();
        let is_group = |each: &Loop<'m>| {
            takes_dots
                && tile.group > 1
                && each.extent == (tile.group as i64).into()
                && each.strides[right] == 1.into()
        };
        let group = loops.iter().position(is_group).map(|at| loops.remove(at));
        let columns = estimated(lanes.extent);
        let mut panels = scaled(builder, &lanes, width, (columns + width - 1) / width);
        panels.strides[right] = panel_stride;

        loops.retain(|each| each.extent != 1.into());
        let sorted = |keep: &dyn Fn(&Loop<'m>) -> bool, by: usize| {
            let mut kept: Vec<Loop> = loops.iter().filter(|each| keep(each)).cloned().collect();
            kept.sort_by_key(|each| {
                Reverse(each.strides[by].extent().map_or(u64::MAX, i64::unsigned_abs))
            });
            merge(builder, &mut kept);
            kept
        };
        let is_row = |each: &Loop<'m>| behind[1].iter().all(|&it| each.strides[it] == 0.into());
        let outer = sorted(&|each| !each.is_sequential && !is_row(each), sum);
        let mut lines = sorted(&|each| !each.is_sequential && is_row(each), sum);
        let depth = sorted(&|each| each.is_sequential, right);
        let innermost =
            lines.iter().rposition(|each| estimated(each.extent) >= tile.height as i64 / 2);
        let rows = innermost.or(lines.len().checked_sub(1)).map(|at| lines.remove(at));
        let rows = rows.unwrap_or_else(|| scaled(builder, &lanes, 0, 1));
        let strips = Strips::new(builder, rows, lines, tile.height);

        let bytes = |stream: usize| nest.streams[stream].element_bytes() as i64;
        let terms = iterations(&depth) * tile.group as i64;
        let (tall, count) = (strips.tall as i64, estimated(strips.count).max(1));
        let right_bytes = terms.saturating_mul(columns).saturating_mul(bytes(right));
        let left_row = if lanes.strides[left] == 0.into() { terms } else { columns } * bytes(left);
        let mut per_block = match right_bytes <= SMALL_BYTES || lanes.strides[left] != 0.into() {
            // All panels stay in the first-level cache, so the rows may pass through in order.
            true => SMALL_BYTES / (tall * (left_row + columns * bytes(sum))),
            false => (LEFT_BLOCK_BYTES / (tall * left_row)).max(MIN_BLOCK_ROWS / tall + 1),
        };
        let others = iterations(&outer).saturating_mul(estimated(panels.extent)).max(1);
        per_block = per_block.min(MAX_WAITING_BYTES / (tall * width * bytes(sum)));
        per_block = per_block.min(count.saturating_mul(others) / MIN_ITERATIONS).max(1);
        if let Some(count @ 1..) = strips.count.extent() {
            let blocks = (count + per_block - 1) / per_block;
            per_block = (count + blocks - 1) / blocks;
        }

        let converts = tile.group == 1 && !ops_behind(nest.body, product.factors[1]).is_empty();
        let converts_blocks = converts && per_block >= MIN_STRIPS_TO_CONVERT;
        let step_bytes =
            width * if converts_blocks { bytes(sum) } else { bytes(right) * tile.group as i64 };
        let most_steps = if per_block == 1 { i64::MAX } else { RIGHT_BLOCK_BYTES / step_bytes };
        let (depth_blocks, steps) = cut(builder, depth, most_steps.max(1));
        let converts_blocks = converts_blocks && iterations(&steps) <= most_steps;

        let epilogue: usize = nest.body.ops().map(weight).sum();
        let has_waiting_sums = !depth_blocks.is_empty()
            || epilogue > MAX_INLINE_WEIGHT
            || strips.is_dynamic()
                && nest.streams[sum].output().is_some_and(|it| it.initial.is_none());
        Self {
            prefetches: per_block > 1
                && right_bytes.saturating_mul(iterations(&outer)) > MIN_PREFETCHED_BYTES,
            reads_only_panels: behind
                .concat()
                .into_iter()
                .all(|it| it == right || lanes.strides[it] == 0.into()),
            outer,
            panels,
            lanes,
            columns: columns as usize,
            strips,
            per_block,
            depth_blocks,
            steps,
            group,
            has_waiting_sums,
            converts_blocks,
        }
    }

    /// The steps in one block of depth.
    pub fn step_count(&self) -> i64 {
        iterations(&self.steps)
    }
}

/// Cuts `loops` into outer ones and inner ones of at most `most` iterations, if that cuts evenly
/// and leaves the inner ones long enough.
fn cut<'m>(
    builder: Builder<'m>,
    mut loops: Vec<Loop<'m>>,
    most: i64,
) -> (Vec<Loop<'m>>, Vec<Loop<'m>>) {
    let Some(level) = (0..loops.len()).rfind(|&level| iterations(&loops[level..]) > most) else {
        return (Vec::new(), loops);
    };
    let (extent, inner) = (estimated(loops[level].extent), iterations(&loops[level + 1..]));
    let length =
        (1..=most / inner).rfind(|length| extent % length == 0 && length * inner >= most / 4);
    let mut steps = loops.split_off(level);
    if let Some(length) = length {
        loops.push(scaled(builder, &steps[0], length, extent / length));
        steps[0].extent = length.into();
        steps.retain(|each| each.extent != 1.into());
    }
    (loops, steps)
}
