//! What becomes of the finished sums of a tiled product: the epilogue, and the stores.

use kerf_dialect::Size;
use kerf_dialect::prelude::*;
use kerf_ir::{Builder, List, Op, Value};

use super::{At, Block, Kernel, load};
use crate::emit_kernels::access::{concatenate, some_lanes, spread};
use crate::emit_kernels::body::Evaluation;
use crate::emit_kernels::schedule::MAX_LANES_BESIDE_TILES;
use crate::structured::is_zero;

/// A long epilogue is a chain of dependent ops, and it takes several chains to keep the processor busy.
const VECTORS_AT_ONCE: usize = 4;

/// Some lanes of one row.
struct Part<'m> {
    at: At<'m>,
    lanes: usize,
}

impl<'m> Kernel<'m> {
    /// Finishes the rows whose sums are `waiting`, a few at a time. A strip's last row may be repeated.
    pub(super) fn finish_block(&self, block: &Block<'m>, waiting: Value<'m>) {
        let (strips, vectors) = (&self.plan.strips, block.vectors.len());
        let at_once = (MAX_LANES_BESIDE_TILES / self.tile.lanes).clamp(1, VECTORS_AT_ONCE);
        let together = (at_once / vectors).clamp(1, strips.tall);
        scf::For::build(
            block.at.builder,
            scf::Steps::up_to(block.strips),
            &[],
            |inside, number, _| {
                let strip =
                    strips.locate(&block.at.within(inside), block.first_strip.plus(inside, number));
                let last = strip.height.minus(inside, 1).materialize(inside);
                let steps = scf::Steps {
                    start: 0.into(),
                    end: strip.height,
                    step: (together as i64).into(),
                };
                scf::For::build(inside, steps, &[], |inside, first, _| {
                    let (mut rows, mut sums) = (Vec::new(), Vec::new());
                    for later in 0..together as i64 {
                        let mut row = Size::from(first).plus(inside, later);
                        if later > 0
                            && strip
                                .height
                                .extent()
                                .is_none_or(|height| height % together as i64 != 0)
                        {
                            row = inside.minsi(row.materialize(inside), last).into();
                        }
                        let start = self.waiting_row(inside, number, row);
                        let starts =
                            (0..).step_by(self.tile.lanes).map(|lane| start.plus(inside, lane));
                        sums.extend(
                            block
                                .vectors
                                .iter()
                                .zip(starts)
                                .map(|(&lanes, at)| load(inside, waiting, at, lanes)),
                        );
                        rows.push(strip.at.within(inside).moved(&strips.rows, row));
                    }
                    self.finish(block, &rows, &sums, at_once);
                    List::new()
                });
                List::new()
            },
        );
    }

    /// Stores all outputs of `rows`, given the sum of the terms in each of their vectors.
    pub(super) fn finish(
        &self,
        block: &Block<'m>,
        rows: &[At<'m>],
        terms: &[Value<'m>],
        at_once: usize,
    ) {
        let part = |row: &At<'m>, vector: usize| Part {
            at: row.moved(&self.plan.lanes, (vector * self.tile.lanes) as i64),
            lanes: block.vectors[vector],
        };
        let parts: Vec<Part> = rows
            .iter()
            .flat_map(|row| (0..block.vectors.len()).map(move |it| part(row, it)))
            .collect();
        parts
            .chunks(at_once)
            .zip(terms.chunks(at_once))
            .for_each(|(parts, terms)| self.finish_together(parts, terms));
    }

    /// As one long vector, `parts` go through each op side by side.
    fn finish_together(&self, parts: &[Part<'m>], terms: &[Value<'m>]) {
        let (builder, yielded) = (parts[0].at.builder, self.nest.body.yielded());
        let (epilogue, arguments) = self.epilogue();
        let inputs_of = |(part, &terms): (&Part<'m>, _)| {
            let mut known = self.elements(&part.at, &arguments, part.lanes);
            known.push((yielded[0], self.sum(part, terms)));
            known
        };
        let inputs: Vec<Vec<(Value, Value)>> = parts.iter().zip(terms).map(inputs_of).collect();
        let joined = |(number, &(element, first)): (usize, &(Value<'m>, Value<'m>))| {
            let vector = |(known, part): (&Vec<(_, _)>, &Part<'m>)| {
                as_vector(builder, known[number].1, part.lanes)
            };
            let all =
                || concatenate(builder, &inputs.iter().zip(parts).map(vector).collect::<Vec<_>>());
            (element, if parts.len() == 1 { first } else { all() })
        };
        let width = parts.iter().map(|part| part.lanes).sum();
        let mut values = Evaluation::new(builder, width, inputs[0].iter().enumerate().map(joined));
        epilogue.into_iter().for_each(|op| values.step(op));

        for (stream, each) in self.nest.streams.iter().enumerate() {
            let Some(output) =
                each.output().filter(|_| stream != self.streams[2] || self.stores_sum)
            else {
                continue;
            };
            let (all, mut first) = (values.in_lanes(yielded[output.number]), 0);
            for Part { at, lanes } in parts {
                self.access(at, stream, *lanes).store(&[some_lanes(builder, all, first, *lanes)]);
                first += lanes;
            }
        }
    }

    /// What the sums of `part` start from, plus their `terms`.
    fn sum(&self, Part { at, lanes }: &Part<'m>, terms: Value<'m>) -> Value<'m> {
        let (terms, initial) = (some_lanes(at.builder, terms, 0, *lanes), self.initial());
        if initial.is_some_and(is_zero) {
            return terms;
        }
        let initial = initial.unwrap_or_else(|| self.access(at, self.streams[2], *lanes).load()[0]);
        let add = if self.sum_type().is_float() { Opcode::AddF } else { Opcode::AddI };
        at.builder.apply(add, &[spread(at.builder, initial, *lanes), terms])
    }

    /// The ops that lead from the sum to the other outputs, and the numbers of the arguments that they read.
    fn epilogue(&self) -> (Vec<Op<'m>>, Vec<usize>) {
        let (body, yielded) = (self.nest.body, self.nest.body.yielded());
        let (mut needed, mut ops) = (yielded[1..].to_vec(), Vec::new());
        for op in body.ops().collect::<Vec<_>>().into_iter().rev() {
            if op.results().iter().any(|result| *result != yielded[0] && needed.contains(result)) {
                needed.extend(op.operands());
                ops.push(op);
            }
        }
        ops.reverse();
        (
            ops,
            needed
                .iter()
                .filter(|it| it.argument_of() == Some(body))
                .map(|it| it.index())
                .collect(),
        )
    }
}

fn as_vector<'m>(builder: Builder<'m>, value: Value<'m>, lanes: usize) -> Value<'m> {
    match value.ty().is_vector() {
        true => value,
        false => builder.broadcast(value, kerf_ir::Type::vector(lanes, value.ty())),
    }
}
