//! The steps in depth of a tiled product.

use kerf_dialect::prelude::*;
use kerf_dialect::{Bit, Size};
use kerf_ir::{Builder, List, Value};

use super::plan::scaled;
use super::{At, Block, Kernel, Scratch, dot, load, store};
use crate::contraction::{arguments_behind, ops_behind};
use crate::emit_kernels::access::spread;
use crate::emit_kernels::body::Evaluation;
use crate::emit_kernels::nest::Loop;

const CACHE_LINE_BYTES: i64 = 64;
/// The steps in each turn of the innermost loop, unless all steps are as few as those of a small window.
const UNROLL: i64 = 4;
const MAX_UNROLLED: i64 = 9;

type Sums<'m> = List<Value<'m>>;

/// Where a strip gets the right factor from.
#[derive(Clone, Copy)]
struct Source<'m> {
    /// A copy of the block in the sum's type, and the position in the stream at which that starts.
    converted: Option<(Value<'m>, Size<'m>)>,
}

impl<'m> Kernel<'m> {
    /// Adds up all terms for `block`. Unless its sums wait, it is then finished too.
    pub(super) fn sum_block(&self, block: &Block<'m>) {
        let (plan, builder) = (&self.plan, block.at.builder);
        if let Some(waiting) = block.waiting.filter(|_| !plan.depth_blocks.is_empty()) {
            let (lanes, row) = (self.tile.lanes, (plan.strips.tall * self.tile.width) as i64);
            let steps = scf::Steps {
                start: 0.into(),
                end: block.strips.times(builder, row),
                step: (lanes as i64).into(),
            };
            scf::For::build(builder, steps, &[], |inside, position, _| {
                store(inside, self.zero(inside, lanes), waiting, position.into());
                List::new()
            });
        }
        block.at.repeat(&plan.depth_blocks, List::new(), &|at, none| {
            let copy = plan.converts_blocks.then(|| self.convert_block(block, at));
            let converted = copy.as_ref().map(|copy| (copy.flat, at.positions[self.streams[1]]));
            scf::For::build(
                at.builder,
                scf::Steps::up_to(block.strips),
                &[],
                |inside, number, _| {
                    let strip = plan
                        .strips
                        .locate(&at.within(inside), block.first_strip.plus(inside, number));
                    plan.strips.for_each_height(&strip, |rows| {
                        self.tile(block, Source { converted }, number, rows)
                    });
                    List::new()
                },
            );
            copy.into_iter().for_each(|copy| copy.free(at.builder));
            none
        });
    }

    fn zero(&self, builder: Builder<'m>, lanes: usize) -> Value<'m> {
        spread(builder, crate::decompose::constant(builder, self.sum_type(), 0), lanes)
    }

    /// The lanes in which vector number `vector` is summed. The last panel is padded, so a whole
    /// register can be read of it, though not of any other operand.
    fn summed_lanes(&self, block: &Block<'m>, vector: usize) -> usize {
        if self.plan.reads_only_panels { self.tile.lanes } else { block.vectors[vector] }
    }

    /// The position among the waiting sums of the first in a row of the block's strip `number`.
    pub(super) fn waiting_row(
        &self,
        builder: Builder<'m>,
        number: Value<'m>,
        row: Size<'m>,
    ) -> Size<'m> {
        let rows =
            Size::from(number).times(builder, self.plan.strips.tall as i64).plus(builder, row);
        rows.times(builder, self.tile.width as i64)
    }

    /// One strip of `block`, over one block of depth.
    fn tile(&self, block: &Block<'m>, source: Source<'m>, number: Value<'m>, rows: &[At<'m>]) {
        let (builder, vectors) = (rows[0].builder, block.vectors.len());
        let places = (0..rows.len()).flat_map(|row| (0..vectors).map(move |vector| (row, vector)));
        let waiting_at = |(row, vector): (usize, usize)| {
            self.waiting_row(builder, number, 0.into())
                .plus(builder, (row * self.tile.width + vector * self.tile.lanes) as i64)
        };
        let start = |place: (usize, usize)| match block
            .waiting
            .filter(|_| !self.plan.depth_blocks.is_empty())
        {
            Some(waiting) => {
                load(builder, waiting, waiting_at(place), self.summed_lanes(block, place.1))
            }
            None => self.zero(builder, self.summed_lanes(block, place.1)),
        };
        let sums = self.all_steps(block, source, number, rows, places.clone().map(start).collect());
        match block.waiting {
            Some(waiting) => places
                .zip(sums)
                .for_each(|(place, sum)| store(builder, sum, waiting, waiting_at(place))),
            None => self.finish(block, rows, &sums, 1),
        }
    }

    fn all_steps(
        &self,
        block: &Block<'m>,
        source: Source<'m>,
        number: Value<'m>,
        rows: &[At<'m>],
        mut sums: Sums<'m>,
    ) -> Sums<'m> {
        let (plan, builder, count) = (&self.plan, rows[0].builder, sums.len());
        let origin =
            At { builder, positions: rows[0].positions.iter().map(|_| 0.into()).collect() };
        let mut outer = plan.steps.clone();
        let inner = outer.pop().unwrap_or_else(|| scaled(builder, &plan.lanes, 0, 1));
        let extent = |each: &Loop<'m>| each.extent.extent().expect("the depth is static");
        // LLVM regroups several steps of a sum of integers, and then runs out of registers.
        let (most, usual) =
            if self.sum_type().is_float() { (MAX_UNROLLED, UNROLL) } else { (1, 1) };
        let unroll = if extent(&inner) <= most { extent(&inner) } else { usual };
        let along = |start: &At<'m>, range: std::ops::Range<i64>| {
            range.map(|step| start.moved(&inner, step)).collect::<Vec<_>>()
        };
        let (mut turn, rest) = (
            along(&origin, 0..unroll),
            along(&origin, extent(&inner) / unroll * unroll..extent(&inner)),
        );
        if let Some(next) = outer.pop_if(|next| extent(next) * extent(&inner) <= most) {
            turn = (0..extent(&next))
                .flat_map(|line| along(&origin.moved(&next, line), 0..unroll))
                .collect();
        }
        let turns = scaled(builder, &inner, unroll, extent(&inner) / unroll);
        let prefetch = plan.prefetches.then(|| self.prefetch(&rows[0], number, turn.len() as i64));
        sums.extend(prefetch.as_ref().map(|it| it.first));

        let steps = |start: &At<'m>, steps: &[At<'m>], mut sums: Sums<'m>| {
            let rows: Vec<At> =
                rows.iter().map(|row| offset_by(&row.within(start.builder), start)).collect();
            for step in steps {
                let rows: Vec<At> = rows.iter().map(|row| offset_by(row, step)).collect();
                self.step(block, source, &rows, &mut sums[..count]);
            }
            sums
        };
        let mut sums = origin.repeat(&outer, sums, &|start, sums| {
            let sums = start.repeat(std::slice::from_ref(&turns), sums, &|start, mut sums| {
                prefetch.iter().for_each(|it| sums[count] = it.emit(start.builder, sums[count]));
                steps(start, &turn, sums)
            });
            steps(start, &rest, sums)
        });
        sums.truncate(count);
        sums
    }

    /// Adds one term to the sums of all rows.
    fn step(&self, block: &Block<'m>, source: Source<'m>, rows: &[At<'m>], sums: &mut [Value<'m>]) {
        let (builder, vectors) = (rows[0].builder, 0..block.vectors.len());
        let in_vector = |at: &At<'m>, vector: usize| {
            at.moved(&self.plan.lanes, (vector * self.tile.lanes) as i64)
        };
        let right = |vector| {
            self.right(source, &in_vector(&rows[0], vector), self.summed_lanes(block, vector))
        };
        let rights: Vec<Value> = vectors.clone().map(right).collect();
        for (row, sums) in rows.iter().zip(sums.chunks_mut(vectors.len())) {
            let mut lefts = Vec::<Value>::new();
            for (vector, sum) in sums.iter_mut().enumerate() {
                let lanes = self.summed_lanes(block, vector);
                let same = lefts.last().copied().filter(|_| self.plan.reads_only_panels);
                lefts.push(same.unwrap_or_else(|| self.left(&in_vector(row, vector), lanes)));
                *sum = match (&self.plan.group, self.sum_type().is_float()) {
                    (Some(_), _) => dot::add(builder, self, *sum, [lefts[vector], rights[vector]]),
                    (_, true) if lanes == 1 => builder.fma(lefts[vector], rights[vector], *sum),
                    (_, true) => builder.vector_fma(lefts[vector], rights[vector], *sum),
                    (_, false) => builder.addi(*sum, builder.muli(lefts[vector], rights[vector])),
                };
            }
        }
    }

    fn left(&self, at: &At<'m>, lanes: usize) -> Value<'m> {
        let Some(group) = &self.plan.group else { return self.factor(at, 0, lanes) };
        let mut access = self.access(at, self.streams[0], self.tile.group);
        access.lane_stride = group.strides[self.streams[0]];
        dot::repeated(at.builder, spread(at.builder, access.load()[0], self.tile.group), lanes)
    }

    fn right(&self, source: Source<'m>, at: &At<'m>, lanes: usize) -> Value<'m> {
        let (builder, position) = (at.builder, at.positions[self.streams[1]]);
        match (source.converted, &self.plan.group) {
            (Some((copy, start)), _) => load(builder, copy, position.minus(builder, start), lanes),
            (_, Some(_)) => load(builder, self.right_memory(), position, lanes * self.tile.group),
            _ => self.factor(at, 1, lanes),
        }
    }

    fn right_memory(&self) -> Value<'m> {
        self.nest.streams[self.streams[1]].memory.expect("an operand lies in memory")
    }

    /// The left or the right factor, as the body computes it.
    fn factor(&self, at: &At<'m>, which: usize, lanes: usize) -> Value<'m> {
        let (body, factor) = (self.nest.body, self.product.factors[which]);
        let elements = self.elements(at, &arguments_behind(body, factor), lanes);
        let mut values = Evaluation::new(at.builder, lanes, elements.into_iter());
        ops_behind(body, factor).into_iter().for_each(|op| values.step(op));
        values.in_lanes(factor)
    }

    /// The right factors of one block of depth, laid out as their packed elements are.
    fn convert_block(&self, block: &Block<'m>, start: &At<'m>) -> Scratch<'m> {
        let (builder, right) = (start.builder, self.streams[1]);
        let copy =
            Scratch::new(builder, self.plan.step_count() * self.tile.width as i64, self.sum_type());
        start.repeat(&self.plan.steps, List::new(), &|at, none| {
            for vector in 0..block.vectors.len() {
                let lanes = self.summed_lanes(block, vector);
                let at = at.moved(&self.plan.lanes, (vector * self.tile.lanes) as i64);
                let position = at.positions[right].minus(at.builder, start.positions[right]);
                store(at.builder, self.factor(&at, 1, lanes), copy.flat, position);
            }
            none
        });
        copy
    }

    /// The strips of a block share the fetching of the next block, which follows this one in memory.
    fn prefetch(&self, at: &At<'m>, number: Value<'m>, unroll: i64) -> Prefetch<'m> {
        let (plan, builder, right) = (&self.plan, at.builder, self.streams[1]);
        let per_step = (self.tile.width * self.tile.group) as i64;
        let line = CACHE_LINE_BYTES / self.nest.streams[right].element_bytes() as i64;
        let (elements, per_turn) = (
            plan.step_count() * per_step,
            (unroll * per_step + plan.per_block - 1) / plan.per_block,
        );
        let share = Size::from(number).times(builder, elements / plan.per_block);
        let first =
            at.positions[right].plus(builder, share).plus(builder, elements).materialize(builder);
        Prefetch { memory: self.right_memory(), first, per_turn, line }
    }
}

fn offset_by<'m>(at: &At<'m>, offsets: &At<'m>) -> At<'m> {
    let builder = at.builder;
    let sum = |(position, &offset): (&Size<'m>, &Size<'m>)| position.plus(builder, offset);
    At { builder, positions: at.positions.iter().zip(&offsets.positions).map(sum).collect() }
}

struct Prefetch<'m> {
    memory: Value<'m>,
    first: Value<'m>,
    /// The elements for each turn of the innermost loop, and in a cache line.
    per_turn: i64,
    line: i64,
}

impl<'m> Prefetch<'m> {
    /// Prefetches one turn's elements from `position` on, and gives the next position.
    fn emit(&self, builder: Builder<'m>, position: Value<'m>) -> Value<'m> {
        let after = |count: i64| Size::from(position).plus(builder, count).materialize(builder);
        for offset in (0..self.per_turn).step_by(self.line as usize) {
            let (memref, indices) = (self.memory, &[after(offset)]);
            memref::NewPrefetch {
                memref,
                indices,
                is_write: Bit(false),
                locality: 2,
                is_data: Bit(true),
            }
            .build(builder);
        }
        after(self.per_turn)
    }
}
