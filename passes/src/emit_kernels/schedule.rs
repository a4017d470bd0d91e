//! Orders and merges the loops of a nest, and picks those to vectorize, unroll and share out.

use std::cmp::Reverse;

use kerf_dialect::Size;
use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::{Builder, Op};
use kerf_kernel_rt::Target;

use super::access::MAX_SHUFFLED_STRIDE;
use super::body;
use super::nest::{Loop, Nest, Role, Stream};
use crate::scalar::quotient;

/// A parallel loop should have this many iterations for threads to share it evenly.
const ENOUGH_ITERATIONS: i64 = 64;
/// Roughly the elements in one block of a long loop that is shared out.
const BLOCK_ELEMENTS: i64 = 4096;
/// A contiguous run at least this long is worth a call to `memcpy`.
const MIN_BLOCK_COPY_BYTES: i64 = 1024;
/// Static loops of up to this many iterations stay static, even if they may have nothing to do.
const MAX_IDLE_ITERATIONS: i64 = 1 << 28;
const CACHE_LINE_BYTES: usize = 64;
/// Addresses this far apart fall into one or two sets of the first-level cache.
const CACHE_SET_BYTES: i64 = 2048;
/// Shuffles within this many bytes are single instructions on every target.
const SHUFFLE_BYTES: usize = 16;

/// A function with more lanes of bytes or truth values is kept from 512-bit registers, which tiles need.
pub(super) const MAX_LANES_BESIDE_TILES: usize = 32;

/// A nest, and how to run it.
pub(super) struct Schedule<'m> {
    pub nest: Nest<'m>,
    /// The number of outer loops that threads share.
    pub shared: usize,
    pub vector: Option<Vectorized<'m>>,
    /// A loop that is unrolled inside the body, so that its accesses can be shuffled together.
    pub unrolled: Option<Loop<'m>>,
}

pub(super) struct Vectorized<'m> {
    /// Which loop it is.
    pub level: usize,
    /// The lanes in each step, and in each of the fewer steps that finish a dynamic extent.
    pub widths: Vec<usize>,
    /// Whether its whole extent is one `memref.copy` instead.
    pub is_block_copy: bool,
    /// If the last shared loop counts its blocks and the last block may be short: the full extent.
    pub total: Option<Size<'m>>,
}

/// One schedule, or two where an unrolled loop leaves a remainder.
pub(super) fn plan<'m>(
    builder: Builder<'m>,
    mut nest: Nest<'m>,
    vector_bytes: usize,
) -> Vec<Schedule<'m>> {
    if nest.loops.iter().any(|each| each.extent == 0.into() && !each.is_sequential) {
        return Vec::new();
    }
    order(&mut nest);
    merge(builder, &mut nest.loops);
    skip_empty(builder, &mut nest);
    let planner = Planner { builder, lanes: (vector_bytes / body::widest_element(&nest)).max(2) };
    match planner.choose(&nest, true) {
        Some((level, Some(across))) => planner.unroll(nest, level, across),
        choice => vec![planner.finish(nest, choice.map(|(level, _)| level), None, None)],
    }
}

pub(super) fn estimated(extent: Size<'_>) -> i64 {
    extent.extent().unwrap_or(Target::TYPICAL_EXTENT)
}

/// Puts parallel loops outside sequential ones, and long strides outside short ones.
fn order(nest: &mut Nest<'_>) {
    nest.loops.retain(|each| each.extent != 1.into());
    let (streams, may_reorder) = (&nest.streams, nest.may_reorder);
    nest.loops.sort_by_key(|each| {
        let decides = |stream: &Stream<'_>| match each.is_sequential {
            true => may_reorder && stream.memory.is_some(),
            false => stream.output().is_some(),
        };
        let strides = each.strides.iter().zip(streams).filter(|(_, stream)| decides(stream));
        let longest =
            strides.map(|(stride, _)| stride.extent().map_or(u64::MAX, i64::unsigned_abs)).max();
        (each.is_sequential, Reverse(longest))
    });
}

/// Joins neighbouring loops that walk every stream as one loop would.
pub(super) fn merge<'m>(builder: Builder<'m>, loops: &mut Vec<Loop<'m>>) {
    loops.dedup_by(|inner, outer| {
        let continues = |(&outer, &step): (&Size<'m>, &Size<'m>)| match (step, inner.extent) {
            (Size::Constant(0), _) => outer == step,
            (Size::Constant(step), Size::Constant(extent)) => {
                step.checked_mul(extent).map(Size::from) == Some(outer)
            }
            _ => false,
        };
        let joins = inner.is_sequential == outer.is_sequential
            && outer.strides.iter().zip(&inner.strides).all(continues);
        if joins {
            *outer = Loop { extent: outer.extent.times(builder, inner.extent), ..inner.clone() };
        }
        joins
    });
}

/// An empty tensor's other extents may be huge, so loops around an empty one must not spin.
fn skip_empty<'m>(builder: Builder<'m>, nest: &mut Nest<'m>) {
    for loops in nest.loops.chunk_by_mut(|a, b| a.is_sequential == b.is_sequential) {
        let extents: Vec<Size> = loops.iter().map(|each| each.extent).collect();
        let fixed = extents.iter().filter_map(|extent| extent.extent());
        let is_long = fixed.fold(1, i64::saturating_mul) > MAX_IDLE_ITERATIONS;
        for (level, each) in loops.iter_mut().enumerate() {
            let others = extents.iter().enumerate().filter(|&(other, _)| other != level);
            for (_, other) in others {
                each.extent = match (each.extent, *other) {
                    (_, Size::Constant(0)) => 0.into(),
                    (extent, Size::Value(other)) if is_long || extent.extent().is_none() => {
                        let zero = builder.index(0);
                        let is_empty = builder.compare(other, Compare::Eq, zero);
                        builder.select(is_empty, zero, extent.materialize(builder)).into()
                    }
                    (extent, _) => extent,
                };
            }
        }
    }
}

struct Planner<'m> {
    builder: Builder<'m>,
    /// The lanes in one register.
    lanes: usize,
}

impl<'m> Planner<'m> {
    /// The loop to vectorize, and perhaps one to unroll across it.
    fn choose(&self, nest: &Nest<'m>, may_unroll: bool) -> Option<(usize, Option<usize>)> {
        let levels = 0..nest.loops.len();
        let sequential: Vec<usize> =
            levels.clone().filter(|&level| nest.loops[level].is_sequential).collect();
        let mut outputs = nest.streams.iter().filter_map(Stream::output);
        let in_registers = outputs.all(|output| output.accumulates);
        // A reduction that keeps its order runs on several rows, and reads them as a transposition does.
        let can_unroll = |level: usize| match sequential[..] {
            [] => may_unroll,
            [only] => {
                may_unroll
                    && only == level
                    && !nest.may_reorder
                    && in_registers
                    && !is_short(&nest.loops[level])
            }
            _ => false,
        };
        let candidates = levels
            .clone()
            .rev()
            .filter(|&level| {
                body::is_vectorizable(nest)
                    && (nest.may_reorder || !nest.loops[level].is_sequential)
            })
            .flat_map(|level| {
                let others =
                    levels.clone().filter(move |&other| can_unroll(other) && other != level);
                std::iter::once((level, None)).chain(others.map(move |other| (level, Some(other))))
            });
        candidates.min_by_key(|&(level, across)| {
            self.cost(nest, &nest.loops[level], across.map(|other| &nest.loops[other]))
        })
    }

    /// Relative time per element.
    fn cost(&self, nest: &Nest<'m>, along: &Loop<'m>, across: Option<&Loop<'m>>) -> i64 {
        let lanes = estimated(along.extent).clamp(1, self.lanes as i64);
        let access = |(number, stream): (usize, &Stream<'m>)| {
            let (stride, is_input) = (along.strides[number].extent(), stream.output().is_none());
            let neighbours = across.filter(|across| across.strides[number] == 1.into());
            let interleaves = neighbours
                .is_some_and(|across| is_short(across) && stride == across.extent.extent());
            match stride {
                _ if stream.memory.is_none() => 0,
                Some(0) => 0,
                Some(-1..=1) => 2,
                _ if interleaves => 3,
                Some(stride) if is_input && stride.unsigned_abs() <= MAX_SHUFFLED_STRIDE => 5,
                _ if is_input && neighbours.is_some_and(|across| !is_short(across)) => 6,
                _ => 3 * lanes,
            }
        };
        let accesses: i64 = nest.streams.iter().enumerate().map(access).sum();
        // Each run along a sequential loop ends with folding its lanes.
        let folding =
            if along.is_sequential { 12 * lanes / estimated(along.extent).max(1) } else { 0 };
        1000 * (2 + accesses + folding) / lanes + i64::from(across.is_some())
    }

    fn unroll(&self, mut nest: Nest<'m>, mut level: usize, across: usize) -> Vec<Schedule<'m>> {
        let whole = nest.loops[across].clone();
        if is_short(&whole) {
            nest.loops.remove(across);
            level -= usize::from(across < level);
            return vec![self.finish(nest, Some(level), Some(whole), None)];
        }
        // A transposition: square blocks are turned in registers, and several in a row use up each
        // cache line that they touch.
        let element = body::widest_element(&nest);
        let line = ((CACHE_LINE_BYTES / element) as i64).min(1 << estimated(whole.extent).ilog2());
        let side = ((SHUFFLE_BYTES / element) as i64).min(line);
        // Longer runs are prefetched better, unless the rows that they write compete for one cache set.
        let competes = |stride: &Size<'m>| {
            stride
                .extent()
                .is_none_or(|it| it != 0 && it.wrapping_mul(element as i64) % CACHE_SET_BYTES == 0)
        };
        let divides = |run: &i64| whole.extent.extent().is_some_and(|extent| extent % run < line);
        let longer = [4 * line, 2 * line]
            .into_iter()
            .find(divides)
            .filter(|_| !whole.strides.iter().any(competes));
        let line = longer.unwrap_or(line);
        let lines = quotient(self.builder, whole.extent, line);

        let mut rest = nest.clone();
        let done = lines.times(self.builder, line);
        rest.loops[across].extent = whole.extent.minus(self.builder, done);
        let mut schedules = Vec::new();
        if rest.loops[across].extent != 0.into() {
            for (stream, stride) in rest.streams.iter_mut().zip(&whole.strides) {
                stream.start = stream.start.plus(self.builder, stride.times(self.builder, done));
                if let (Role::Output(output), true) = (&mut stream.role, whole.is_sequential) {
                    output.initial = None;
                }
            }
            let level = self.choose(&rest, false).map(|(level, _)| level);
            schedules.push(self.finish(rest, level, None, None));
        }
        nest.loops[across] = self.scaled(&whole, line, lines);
        let rest_of_line = Some(self.scaled(&whole, side, (line / side).into()));
        let square = Some(Loop { extent: side.into(), ..whole });
        schedules.insert(0, self.finish(nest, Some(level), square, rest_of_line));
        schedules
    }

    /// The loop that takes `extent` steps of `step` iterations of `each`.
    fn scaled(&self, each: &Loop<'m>, step: i64, extent: Size<'m>) -> Loop<'m> {
        let scale = |stride: &Size<'m>| match stride {
            Size::Constant(_) => stride.times(self.builder, step),
            Size::Value(value) => self.builder.muli(*value, self.builder.index(step)).into(),
        };
        Loop { extent, strides: each.strides.iter().map(scale).collect(), ..each.clone() }
    }

    /// Schedules the nest with loop `level` vectorized, and with one more loop `inside` that.
    fn finish(
        &self,
        mut nest: Nest<'m>,
        level: Option<usize>,
        unrolled: Option<Loop<'m>>,
        inside: Option<Loop<'m>>,
    ) -> Schedule<'m> {
        let parallel = nest.loops.iter().filter(|each| !each.is_sequential).count();
        let Some(mut level) = level else {
            return Schedule {
                shared: enough_loops(&nest.loops[..parallel]),
                nest,
                vector: None,
                unrolled,
            };
        };
        // The vector loop goes innermost among its kind.
        let along = nest.loops.remove(level);
        level = if along.is_sequential { nest.loops.len() } else { parallel - 1 };
        nest.loops.insert(level, along.clone());
        nest.loops.extend(inside);
        let mut vector = self.vectorized(&nest, level, unrolled.is_some());
        let outer = &nest.loops[..level.min(parallel)];
        let mut shared = enough_loops(outer);

        let inner_work = nest.loops[level + 1..]
            .iter()
            .fold(1, |work: i64, each| work.saturating_mul(estimated(each.extent)));
        let width = vector.widths[0] as i64;
        let block = match vector.is_block_copy {
            true => 4 * BLOCK_ELEMENTS,
            false => (BLOCK_ELEMENTS / inner_work.max(1) / width).max(1) * width,
        };
        let is_long = along.extent.extent().is_none_or(|extent| extent >= 2 * block);
        if !along.is_sequential && is_long && iterations(outer) < ENOUGH_ITERATIONS / 4 {
            let blocks = quotient(self.builder, along.extent.plus(self.builder, block - 1), block);
            nest.loops.insert(level, self.scaled(&along, block, blocks));
            nest.loops[level + 1].extent = block.into();
            vector.total = Some(along.extent)
                .filter(|total| total.extent().is_none_or(|total| total % block != 0));
            (vector.level, shared) = (level + 1, level + 1);
        }
        Schedule { nest, shared, vector: Some(vector), unrolled }
    }

    fn vectorized(&self, nest: &Nest<'m>, level: usize, is_unrolled: bool) -> Vectorized<'m> {
        let along = &nest.loops[level];
        // Loading an `i1` turns every true byte into 1, which a copy of bytes would not.
        let has_bools = |stream: &Stream<'m>| {
            stream.memory.is_some_and(|it| it.ty().element().bits() == Some(1))
        };
        let is_block_copy = nest.is_copy
            && !nest.streams.iter().any(has_bools)
            && level + 1 == nest.loops.len()
            && !along.is_sequential
            && !is_unrolled
            && !nest.streams.iter().any(|stream| stream.is_streamed)
            && along.strides.iter().all(|&stride| stride == 1.into())
            && estimated(along.extent).saturating_mul(nest.streams[0].element_bytes() as i64)
                >= MIN_BLOCK_COPY_BYTES;
        let weight: usize = nest.body.ops().map(crate::scalar::weight).sum();
        let gathers =
            nest.body.ops().any(|op: Op<'_>| !body::is_lanewise(op) && !op.is(Opcode::LinalgYield));
        let is_contiguous =
            along.strides.iter().all(|stride| matches!(stride, Size::Constant(-1..=1)));
        // A vector of several registers is an unrolled loop, and for a reduction several accumulators.
        let registers = match weight {
            _ if is_unrolled && nest.loops.iter().any(|each| each.is_sequential) => 2,
            _ if is_unrolled || gathers || !is_contiguous => 1,
            0..=3 if level + 1 < nest.loops.len() => 8,
            0..=32 => 4,
            33..=80 => 2,
            _ => 1,
        };
        // The steps of a row group share their function with its products.
        let is_in_group = nest.body.parent().ancestors().any(|outer| outer.is(Opcode::Forall));
        let registers = if is_in_group && self.lanes > 8 {
            registers.min(MAX_LANES_BESIDE_TILES / self.lanes).max(1)
        } else {
            registers
        };
        let mut widths = vec![self.lanes * registers];
        widths.extend((registers > 2).then_some(self.lanes));
        Vectorized { level, widths, is_block_copy, total: None }
    }
}

/// Whether a loop is short enough to unroll whole.
fn is_short(each: &Loop<'_>) -> bool {
    each.extent.extent().is_some_and(|extent| extent as u64 <= MAX_SHUFFLED_STRIDE)
}

fn iterations(loops: &[Loop<'_>]) -> i64 {
    loops.iter().fold(1, |count, each| count.saturating_mul(estimated(each.extent)))
}

/// How many of `loops` to share out. A dynamic extent may be 1, so it never makes enough.
fn enough_loops(loops: &[Loop<'_>]) -> usize {
    let mut count = 1i64;
    let needed = loops.iter().take_while(|each| {
        let is_needed = count < ENOUGH_ITERATIONS;
        count = count.saturating_mul(each.extent.extent().unwrap_or(1));
        is_needed
    });
    needed.count()
}
