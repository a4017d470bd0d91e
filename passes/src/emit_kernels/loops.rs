//! Writes out the loops of a schedule.

use kerf_dialect::prelude::*;
use kerf_dialect::{Range, Size, Sizes, Window};
use kerf_ir::{Builder, List, Type, Value};

use super::access::{Tile, concatenate, fold_lanes, some_lanes, spread};
use super::body;
use super::nest::{Loop, Output};
use super::schedule::{Schedule, Vectorized};
use crate::scalar::quotient;
use crate::strided::subview;

/// How far the loops written so far have come.
#[derive(Clone)]
struct Cursor<'m> {
    builder: Builder<'m>,
    /// The next loop to write.
    level: usize,
    /// One per stream.
    positions: Sizes<'m>,
    /// The inputs that no further loop moves, already read.
    hoisted: Vec<Option<Value<'m>>>,
    /// The lanes of the vector loop's current step; 1 outside it.
    width: usize,
    /// The counter of the last shared loop.
    block: Option<Value<'m>>,
}

/// Every kernel with a loop is an `scf.parallel`, even of one iteration: that makes it a function
/// of its own, which equal kernels share.
pub(super) fn emit<'m>(builder: Builder<'m>, schedule: &Schedule<'m>) {
    let nest = &schedule.nest;
    let positions = nest.streams.iter().map(|stream| stream.start).collect();
    let hoisted = vec![None; nest.streams.len()];
    let mut cursor = Cursor { builder, level: 0, positions, hoisted, width: 1, block: None };
    let is_one_step = |vector: &Vectorized<'m>| {
        nest.loops.len() == 1
            && nest.loops[0].extent.extent().is_some_and(|n| n <= vector.widths[0] as i64)
    };
    if nest.loops.is_empty() || schedule.vector.as_ref().is_some_and(is_one_step) {
        return schedule.parallel_levels(cursor);
    }
    let shared = &nest.loops[..schedule.shared];
    let mut counters: Vec<_> = shared.iter().map(|each| scf::Steps::up_to(each.extent)).collect();
    counters.extend(shared.is_empty().then(|| scf::Steps::up_to(1)));
    scf::Parallel::build(builder, &counters, |body, counters| {
        cursor.builder = body;
        for (each, &counter) in shared.iter().zip(counters) {
            cursor = Cursor { block: Some(counter), ..cursor.step(body, each, counter.into()) };
        }
        schedule.parallel_levels(cursor);
    });
}

impl<'m> Cursor<'m> {
    /// The cursor inside `each`, at iteration `counter`.
    fn step(&self, builder: Builder<'m>, each: &Loop<'m>, counter: Size<'m>) -> Self {
        let moved = |(position, stride): (&Size<'m>, &Size<'m>)| {
            position.plus(builder, counter.times(builder, *stride))
        };
        let positions = self.positions.iter().zip(&each.strides).map(moved).collect();
        Self { builder, level: self.level + 1, positions, ..self.clone() }
    }
}

type Accumulators<'m> = List<Value<'m>>;

impl<'m> Schedule<'m> {
    /// The outputs that stay in registers through the sequential loops, by stream.
    fn accumulated(&self) -> impl Iterator<Item = (usize, Output<'m>)> {
        let outputs = self
            .nest
            .streams
            .iter()
            .enumerate()
            .filter_map(|(number, stream)| Some((number, stream.output()?)));
        outputs.filter(|(_, output)| output.accumulates && self.has_sequential_loop())
    }

    fn has_sequential_loop(&self) -> bool {
        self.nest.loops.iter().any(|each| each.is_sequential)
    }

    fn parallel_levels(&self, cursor: Cursor<'m>) {
        if self.nest.loops.get(cursor.level).is_some_and(|each| !each.is_sequential) {
            self.level(cursor, List::new(), &|inside, _| {
                self.parallel_levels(inside);
                List::new()
            });
            return;
        }
        let initial = self.accumulated().map(|(stream, output)| {
            let initial = output.initial.unwrap_or_else(|| self.tile(&cursor, stream).load()[0]);
            spread(cursor.builder, initial, cursor.width)
        });
        let totals = self.sequential_levels(cursor.clone(), initial.collect());
        for ((stream, _), total) in self.accumulated().zip(totals) {
            self.tile(&cursor, stream).store(&[total]);
        }
    }

    fn sequential_levels(
        &self,
        cursor: Cursor<'m>,
        accumulators: Accumulators<'m>,
    ) -> Accumulators<'m> {
        match cursor.level < self.nest.loops.len() {
            true => self.level(cursor, accumulators, &|inside, carried| {
                self.sequential_levels(inside, carried)
            }),
            false => self.innermost(&cursor, &accumulators),
        }
    }

    /// Writes the loop at the cursor, with `inside` for its body.
    fn level(
        &self,
        mut cursor: Cursor<'m>,
        mut accumulators: Accumulators<'m>,
        inside: &dyn Fn(Cursor<'m>, Accumulators<'m>) -> Accumulators<'m>,
    ) -> Accumulators<'m> {
        self.hoist(&mut cursor);
        let (builder, each) = (cursor.builder, &self.nest.loops[cursor.level]);
        let run = |cursor: &Cursor<'m>,
                   [start, end]: [Size<'m>; 2],
                   step: usize,
                   carried: Accumulators<'m>| {
            match start.extent().zip(end.extent()).map(|(start, end)| end - start) {
                Some(0) => carried,
                Some(span) if span == step as i64 => {
                    inside(cursor.step(builder, each, start), carried)
                }
                _ => scf::For::build(
                    builder,
                    scf::Steps { start, end, step: (step as i64).into() },
                    &carried,
                    |body, counter, carried| {
                        inside(cursor.step(body, each, counter.into()), carried.into())
                    },
                )
                .results(),
            }
        };
        let Some(vector) = self.vector.as_ref().filter(|vector| vector.level == cursor.level)
        else {
            return run(&cursor, [0.into(), each.extent], 1, accumulators);
        };
        let extent = self.block_extent(&cursor, vector);
        if vector.is_block_copy {
            self.block_copy(&cursor, extent);
            return accumulators;
        }
        for (bounds, width) in segments(builder, extent, &vector.widths) {
            let cursor = Cursor { width, ..cursor.clone() };
            if !each.is_sequential || width == 1 {
                accumulators = run(&cursor, bounds, width, accumulators);
                continue;
            }
            let combiners: Vec<_> =
                self.accumulated().filter_map(|(_, output)| output.combiner).collect();
            let neutral = combiners.iter().zip(&accumulators).map(|(combiner, total)| {
                combiner.neutral(builder, Type::vector(width, total.ty()))
            });
            let partial = run(&cursor, bounds, width, neutral.collect());
            for ((total, combiner), lanes) in accumulators.iter_mut().zip(combiners).zip(partial) {
                *total = fold_lanes(builder, combiner, *total, lanes);
            }
        }
        accumulators
    }

    /// The extent of the vector loop in the current block.
    fn block_extent(&self, cursor: &Cursor<'m>, vector: &Vectorized<'m>) -> Size<'m> {
        let (builder, full) = (cursor.builder, self.nest.loops[vector.level].extent);
        vector.total.zip(cursor.block).map_or(full, |(total, block)| {
            let left = total.minus(builder, full.times(builder, block));
            builder.apply(Opcode::MinSI, &[left, full].map(|size| size.materialize(builder))).into()
        })
    }

    fn block_copy(&self, cursor: &Cursor<'m>, length: Size<'m>) {
        let runs = [0, 1].map(|stream| {
            let window = Window::from_iter([Range::new(
                cursor.positions[stream].materialize(cursor.builder),
                length,
                1,
            )]);
            subview(
                cursor.builder,
                self.nest.streams[stream].memory.expect("a copy has no counters"),
                &window,
            )
        });
        memref::NewCopy { source: runs[0], target: runs[1] }.build(cursor.builder);
    }

    /// Reads the inputs that no loop from here on moves. LLVM can't, as stores might alias them.
    fn hoist(&self, cursor: &mut Cursor<'m>) {
        for (number, stream) in self.nest.streams.iter().enumerate() {
            let mut further = self.nest.loops[cursor.level..].iter().chain(&self.unrolled);
            let stays = further.all(|each| each.strides[number] == 0.into());
            if stays
                && stream.is_speculatable
                && stream.output().is_none()
                && cursor.hoisted[number].is_none()
            {
                cursor.hoisted[number] = Some(self.tile(cursor, number).load()[0]);
            }
        }
    }

    /// The iterations of the unrolled loop.
    fn rows(&self) -> usize {
        self.unrolled.as_ref().and_then(|each| each.extent.extent()).unwrap_or(1) as usize
    }

    fn tile(&self, cursor: &Cursor<'m>, stream: usize) -> Tile<'m, '_> {
        let vector_loop = self.vector.as_ref().map(|vector| &self.nest.loops[vector.level]);
        let stride = |each: Option<&Loop<'m>>| each.map_or(0.into(), |each| each.strides[stream]);
        Tile {
            builder: cursor.builder,
            stream: &self.nest.streams[stream],
            position: cursor.positions[stream],
            width: cursor.width,
            lane_stride: stride(vector_loop),
            rows: self.rows(),
            row_stride: stride(self.unrolled.as_ref()),
        }
    }

    /// Runs the body once per iteration of the unrolled loop, between all loads and all stores.
    fn innermost(&self, cursor: &Cursor<'m>, accumulators: &[Value<'m>]) -> Accumulators<'m> {
        let streams = &self.nest.streams;
        let in_register = |stream| self.accumulated().any(|(number, _)| number == stream);
        let rows = self.rows();
        let read = |(number, stream): (usize, &super::nest::Stream<'m>)| {
            let at_hand =
                cursor.hoisted[number].or(stream.output().and_then(|output| output.initial));
            let values = || {
                at_hand.map_or_else(|| self.tile(cursor, number).load(), |value| vec![value; rows])
            };
            (stream.element.is_used() && !in_register(number)).then(|| (stream.element, values()))
        };
        let inputs: Vec<(Value, Vec<Value>)> =
            streams.iter().enumerate().filter_map(read).collect();
        let yielded = |output: Output<'m>| self.nest.body.yielded()[output.number];
        if self.unrolled.as_ref().is_some_and(|each| each.is_sequential) {
            return self.in_order(cursor, &inputs, accumulators);
        }
        let evaluate = |row: usize| {
            let elements = inputs.iter().map(|(element, values)| (*element, values[row]));
            let running = self
                .accumulated()
                .map(|(number, _)| streams[number].element)
                .zip(accumulators.iter().copied());
            body::Evaluation::run(
                cursor.builder,
                self.nest.body,
                cursor.width,
                elements.chain(running),
            )
        };
        let mut evaluations: Vec<_> = (0..rows).map(evaluate).collect();

        let mut carried = List::new();
        for (number, stream) in streams.iter().enumerate() {
            let Some(output) = stream.output() else { continue };
            let values: Vec<Value> =
                evaluations.iter_mut().map(|row| row.in_lanes(yielded(output))).collect();
            match in_register(number) {
                true => carried.push(values[0]),
                false => self.tile(cursor, number).store(&values),
            }
        }
        carried
    }

    /// Runs the steps of an unrolled reduction one after another.
    ///
    /// The two halves of a whole vector hide each other's latency. They are computed apart, since LLVM
    /// would pack the truth values of both into one register, and unpack them for each use.
    fn in_order(
        &self,
        cursor: &Cursor<'m>,
        inputs: &[(Value<'m>, Vec<Value<'m>>)],
        accumulators: &[Value<'m>],
    ) -> Accumulators<'m> {
        let (builder, is_whole) =
            (cursor.builder, self.vector.as_ref().is_some_and(|it| it.widths[0] == cursor.width));
        let width = if is_whole { cursor.width / 2 } else { cursor.width };
        let run = |first: usize| {
            let part = |value: Value<'m>| some_lanes(builder, value, first, width);
            (0..self.rows()).fold(
                accumulators.iter().map(|&it| part(it)).collect(),
                |carried: Accumulators, row| {
                    let elements =
                        inputs.iter().map(|(element, values)| (*element, part(values[row])));
                    let running = self
                        .accumulated()
                        .map(|(number, _)| self.nest.streams[number].element)
                        .zip(carried);
                    let mut values = body::Evaluation::run(
                        builder,
                        self.nest.body,
                        width,
                        elements.chain(running),
                    );
                    self.accumulated()
                        .map(|(_, output)| values.in_lanes(self.nest.body.yielded()[output.number]))
                        .collect()
                },
            )
        };
        let parts: Vec<Accumulators> = (0..cursor.width).step_by(width).map(run).collect();
        let joined = |slot: usize| {
            concatenate(builder, &parts.iter().map(|part| part[slot]).collect::<Vec<_>>())
        };
        (0..accumulators.len()).map(joined).collect()
    }
}

/// Cuts `0..extent` into stretches, each with the width of its steps. A static extent ends with one
/// vector of just the right length, and a dynamic one with single elements.
fn segments<'m>(
    builder: Builder<'m>,
    extent: Size<'m>,
    widths: &[usize],
) -> Vec<([Size<'m>; 2], usize)> {
    let last = extent.extent().map_or(1, |extent| extent as usize % widths[0]);
    let widths = &widths[..if extent.extent().is_some() { 1 } else { widths.len() }];
    let (mut segments, mut start) = (Vec::new(), Size::from(0));
    for &width in widths {
        let end = quotient(builder, extent, width as i64).times(builder, width as i64);
        segments.push(([std::mem::replace(&mut start, end), end], width));
    }
    segments.push(([start, extent], last));
    segments.retain(|([start, end], _)| start != end);
    segments
}
