//! Ops that only move the elements of a tensor.

use kerf_ir::{AffineMap, Builder, Extent, Op, Shape, Value};

use super::{Generic, NewYield};
use crate::{HasOpcode, Opcode};

/// A copy, a transposition, a broadcast or a mix of those, as a named op or as a generic.
#[derive(Clone)]
pub struct Movement<'m> {
    /// The op itself.
    pub op: Op<'m>,
    /// The tensor that is read.
    pub source: Value<'m>,
    /// The tensor that is overwritten.
    pub destination: Value<'m>,
    /// The dimension of the result along which each one of the source runs.
    pub axes: Vec<usize>,
}

impl<'m> Movement<'m> {
    /// The names of the ops that it may view.
    pub const NAMES: &'static [&'static str] = &[
        Opcode::LinalgTranspose.name(),
        Opcode::LinalgBroadcast.name(),
        "linalg.copy",
        Opcode::Generic.name(),
    ];

    /// The view of `op`, if that is such an op.
    pub fn of(op: Op<'m>) -> Option<Self> {
        let only_yields = || op.body().first() == op.body().terminator();
        (Self::NAMES.contains(&op.name())
            && op.operand_count() == 2
            && op.result_count() == 1
            && only_yields())
        .then_some(())?;
        let (source, destination) = (op.operand(0), op.operand(1));
        (source.ty().is_tensor() && op.body().yielded_at(0) == op.body().argument(0))
            .then_some(())?;
        let all = 0..destination.ty().rank()?;
        let find = |list: &[i64], item: usize| list.iter().position(|&it| it as usize == item);
        let axes = match op.opcode() {
            Opcode::LinalgTranspose => {
                all.map(|axis| find(&op.ints("permutation")?, axis)).collect::<Option<_>>()?
            }
            Opcode::LinalgBroadcast => all
                .filter(|&axis| op.ints("dimensions").is_some_and(|it| find(&it, axis).is_none()))
                .collect(),
            Opcode::Generic => {
                let generic =
                    Generic::of(op).filter(|it| it.inputs.len() == 1 && it.visits_once(1))?;
                let (read, written) =
                    (generic.maps[0].as_projection()?, generic.maps[1].as_projection()?);
                read.iter()
                    .map(|dim| written.iter().position(|it| it == dim))
                    .collect::<Option<_>>()?
            }
            _ => all.collect::<Vec<_>>(),
        };
        (source.ty().rank() == Some(axes.len())).then_some(Self { op, source, destination, axes })
    }

    /// The view of the op that defines `value`, if that is such an op.
    pub fn defining(value: Value<'m>) -> Option<Self> {
        Self::of(value.defining_op()?)
    }

    /// The shape that a source must have in its type, for a result of this shape.
    pub fn source_shape(axes: &[usize], result: &[Extent]) -> Shape {
        axes.iter().map(|&axis| result[axis]).collect()
    }

    /// Creates a `linalg.broadcast` or `linalg.transpose` if one will do, and otherwise a generic.
    pub fn build(
        builder: Builder<'m>,
        source: Value<'m>,
        destination: Value<'m>,
        axes: &[usize],
    ) -> Value<'m> {
        let rank = destination.ty().rank().unwrap_or(0);
        let (opcode, name, numbers): (_, _, Vec<_>) = if axes.is_sorted() {
            (
                Opcode::LinalgBroadcast,
                "dimensions",
                (0..rank).filter(|axis| !axes.contains(axis)).collect(),
            )
        } else if axes.len() == rank {
            (
                Opcode::LinalgTranspose,
                "permutation",
                (0..rank).filter_map(|axis| axes.iter().position(|&it| it == axis)).collect(),
            )
        } else {
            let maps =
                [AffineMap::projection(rank, axes.iter().copied()), AffineMap::identity(rank)];
            return Generic::build(builder, &[source], &[destination], &maps, |_, elements| {
                vec![elements[0]]
            })
            .result(0);
        };
        let numbers: Vec<_> = numbers.into_iter().map(|it| it as i64).collect();
        let op = builder.op(opcode.name()).operands(&[source, destination]).ints(name, &numbers);
        let op = op.results(&[destination.ty()]).regions(1).build();
        let body = op.region(0).add_block(&[source.ty().element(); 2]);
        NewYield { values: &[body.argument(0)] }.build(Builder::at_end(body));
        op.result(0)
    }
}
