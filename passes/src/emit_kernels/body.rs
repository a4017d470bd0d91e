//! Runs the body of a structured op on several lanes at once.
//!
//! A value that is the same in all lanes stays a scalar, so that LLVM can move it out of the loop
//! and a row's index or check is computed once.

use kerf_dialect::prelude::*;
use kerf_ir::{Block, Builder, List, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::access::{from_lanes, lane, spread};
use super::approximate;
use super::nest::Nest;

/// Whether an op on vectors is the op on each lane.
pub(super) fn is_lanewise(op: Op<'_>) -> bool {
    matches!(op.dialect(), "arith" | "math")
}

/// Whether running an op for one lane after another, ahead of the ops behind it, changes nothing.
pub(super) fn is_vectorizable(nest: &Nest<'_>) -> bool {
    nest.body.ops().all(|op| {
        let is_known = is_lanewise(op)
            || op.dialect() == "index"
            || matches!(
                op.opcode(),
                Opcode::Load
                    | Opcode::MemRefDim
                    | Opcode::Assert
                    | Opcode::LinalgYield
                    | Opcode::UnrealizedCast
            );
        is_known && op.result_types().iter().all(|ty| ty.bits().is_some_and(|bits| bits <= 64))
    }) && nest.streams.iter().all(|stream| stream.element.ty().bits().is_some())
}

/// The bytes in the widest element that the body computes on. Counters don't count.
pub(super) fn widest_element(nest: &Nest<'_>) -> usize {
    let stored = nest
        .streams
        .iter()
        .filter(|stream| stream.memory.is_some())
        .map(|stream| stream.element_bytes());
    let floats = nest.body.ops().flat_map(Op::result_types).filter(|ty| ty.is_float());
    let computed = floats.filter_map(|ty| ty.bits()).map(|bits| (bits as usize / 8).max(4));
    stored.chain(computed).max().unwrap_or(8)
}

/// The values of one run of the body.
pub(super) struct Evaluation<'m> {
    builder: Builder<'m>,
    width: usize,
    values: FxHashMap<Value<'m>, Value<'m>>,
}

impl<'m> Evaluation<'m> {
    pub fn run(
        builder: Builder<'m>,
        body: Block<'m>,
        width: usize,
        arguments: impl Iterator<Item = (Value<'m>, Value<'m>)>,
    ) -> Self {
        let mut evaluation = Self::new(builder, width, arguments);
        body.ops().filter(|op| op.next().is_some()).for_each(|op| evaluation.step(op));
        evaluation
    }

    /// The values that ops will start from.
    pub fn new(
        builder: Builder<'m>,
        width: usize,
        known: impl Iterator<Item = (Value<'m>, Value<'m>)>,
    ) -> Self {
        Self { builder, width, values: known.collect() }
    }

    /// Runs one op of the body, whose operands are known.
    pub fn step(&mut self, op: Op<'m>) {
        let results = self.op(op);
        self.values.extend(op.results().into_iter().zip(results));
    }

    fn get(&self, value: Value<'m>) -> Value<'m> {
        self.values.get(&value).copied().unwrap_or(value)
    }

    /// A value of the body, with one lane per iteration.
    pub fn in_lanes(&mut self, value: Value<'m>) -> Value<'m> {
        spread(self.builder, self.get(value), self.width)
    }

    fn op(&mut self, op: Op<'m>) -> List<Value<'m>> {
        let builder = self.builder.located(op.location());
        let operands: List<Value> =
            op.operands().iter().map(|&operand| self.get(operand)).collect();
        if let Some(result) = approximate::expand(builder, op.opcode(), &operands) {
            return List::from_slice(&[result]);
        }
        if self.width == 1 || !operands.iter().any(|operand| operand.ty().is_vector()) {
            return builder.copy_mapped(op, |value| self.get(value)).results();
        }
        if is_lanewise(op) {
            let copy = builder.copy(op);
            for (index, &operand) in operands.iter().enumerate() {
                // A condition that is the same in all lanes picks a whole vector.
                let picks = op.is(Opcode::Select) && index == 0;
                copy.set_operand(
                    index,
                    if picks {
                        operand
                    } else {
                        spread(Builder::before(copy), operand, self.width)
                    },
                );
            }
            copy.results()
                .iter()
                .for_each(|result| result.set_type(Type::vector(self.width, result.ty())));
            return copy.results();
        }
        if let Some(run) = self.contiguous_load(builder, op, &operands) {
            return List::from_slice(&[run]);
        }
        let copies: Vec<Op> = (0..self.width).map(|at| self.in_lane(builder, op, at)).collect();
        let gathered = |result| {
            from_lanes(builder, &copies.iter().map(|copy| copy.result(result)).collect::<Vec<_>>())
        };
        (0..op.result_count()).map(gathered).collect()
    }

    /// A copy of `op` for one lane. An assertion gets its own comparison, which it may quote.
    fn in_lane(&self, builder: Builder<'m>, op: Op<'m>, at: usize) -> Op<'m> {
        let scalar = |operand: Value<'m>| match operand.defined_by(Opcode::CmpI) {
            Some(comparison) if op.is(Opcode::Assert) => {
                self.in_lane(builder, comparison, at).result(0)
            }
            _ => lane(builder, self.get(operand), at),
        };
        let scalars: List<Value> = op.operands().into_iter().map(scalar).collect();
        let copy = builder.copy(op);
        copy.set_operands(&scalars);
        copy
    }

    /// A load whose lanes are neighbours in a row, as in looking up an embedding.
    fn contiguous_load(
        &self,
        builder: Builder<'m>,
        op: Op<'m>,
        operands: &[Value<'m>],
    ) -> Option<Value<'m>> {
        let (&last, others) = operands.split_last().filter(|_| op.is(Opcode::Load))?;
        let is_row = others[0].ty().layout()?.strides.last() == Some(&Some(1));
        let first = first_of_consecutive(builder, last)
            .filter(|_| is_row && !others.iter().any(|index| index.ty().is_vector()))?;
        let ty = Type::vector(self.width, op.result(0).ty());
        let indices = &[&others[1..], &[first]].concat();
        Some(vector::NewLoad { memref: others[0], indices, ty }.value(builder))
    }
}

/// The first lane of a vector of indices that count up by one.
fn first_of_consecutive<'m>(builder: Builder<'m>, indices: Value<'m>) -> Option<Value<'m>> {
    if indices.defined_by(Opcode::Step).is_some() {
        return Some(builder.index(0));
    }
    let sum = indices.defined_by(Opcode::AddI)?;
    let is_uniform = |term: &Value<'m>| {
        term.defined_by(Opcode::Broadcast).is_some()
            || term.constant().and_then(|c| c.as_splat()).is_some()
    };
    let side = sum.operands().iter().position(is_uniform)?;
    let first = first_of_consecutive(builder, sum.operand(1 - side))?;
    Some(builder.addi(first, lane(builder, sum.operand(side), 0)))
}
