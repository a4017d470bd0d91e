//! `tensor.gather` and `tensor.scatter` become loops that move one checked element at a time.

use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::{Generic, Index};
use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, Extract, Gather, Insert, Scatter, Size, Sizes};
use kerf_ir::{Attribute, Builder, List, Op, Type, Value};

use crate::marks;
use crate::scalar::Checked;
use crate::structured::filled;

/// The slices of a tensor that a list of coordinates picks.
struct Picks<'m> {
    coordinates: Value<'m>,
    /// The dimensions of the tensor that the coordinates are in.
    axes: List<i64>,
    /// The rank of the tensor.
    rank: usize,
    /// The rank of the list, without the dimension that holds one position's coordinates.
    batch: usize,
    /// Whether the stack of slices has a unit dimension for each of `axes`.
    keeps_axes: bool,
}

impl<'m> Picks<'m> {
    fn new(
        tensor: Type<'m>,
        coordinates: Value<'m>,
        axes: List<i64>,
        slices: Type<'m>,
    ) -> Option<Self> {
        let (rank, batch) = (tensor.rank()?, coordinates.ty().rank()?.checked_sub(1)?);
        Some(Self { coordinates, axes, rank, batch, keeps_axes: slices.rank()? == batch + rank })
    }

    fn coordinate_of(&self, axis: usize) -> Option<usize> {
        self.axes.iter().position(|&picked| picked == axis as i64)
    }

    /// The sizes of the stack of slices.
    fn sizes(&self, builder: Builder<'m>, tensor: Value<'m>) -> Sizes<'m> {
        let slice = (0..self.rank).filter_map(|axis| match self.coordinate_of(axis) {
            Some(_) => self.keeps_axes.then_some(1.into()),
            None => Some(Size::dim(builder, tensor, axis)),
        });
        (0..self.batch)
            .map(|axis| Size::dim(builder, self.coordinates, axis))
            .chain(slice)
            .collect()
    }

    /// The position in the tensor of the element at `indices` in the stack.
    fn position(&self, builder: Builder<'m>, indices: &[Value<'m>]) -> Vec<Value<'m>> {
        let (batch, within) = indices.split_at(self.batch);
        let mut within = within.iter().copied();
        let index = |axis| {
            let coordinate = self.coordinate_of(axis);
            let own = (self.keeps_axes || coordinate.is_none()).then(|| within.next()).flatten();
            let read = |at: usize| {
                Extract::build(
                    builder,
                    self.coordinates,
                    &[batch, &[builder.index(at as i64)]].concat(),
                )
            };
            coordinate.map(|at| builder.to_index(read(at))).or(own)
        };
        (0..self.rank).filter_map(index).collect()
    }
}

pub(super) fn gather<'m>(builder: Builder<'m>, op: Op<'m>) -> Option<Value<'m>> {
    let (gather, ty) = (Gather::of(op)?, op.result(0).ty());
    let picks = Picks::new(gather.source().ty(), gather.indices(), gather.axes(), ty)?;
    let sizes = picks.sizes(builder, gather.source());
    let generic =
        Generic::elementwise(builder, &[], Empty::build(builder, &sizes, ty), |body, _| {
            let indices: Vec<Value> = (0..sizes.len()).map(|dim| Index::build(body, dim)).collect();
            Extract::build(body, gather.source(), &picks.position(body, &indices))
        });
    Some(generic.result(0))
}

/// Asserts what a scatter needs, unless that has been done.
pub(crate) fn check_scatter<'m>(builder: Builder<'m>, op: Op<'m>) -> Option<()> {
    let scatter = Scatter::of(op).filter(|op| op.attribute(marks::CHECKED).is_none())?;
    op.set_attribute(marks::CHECKED, Attribute::unit(op.context()));
    let (slices, tensor) = (scatter.source(), scatter.destination());
    let picks = Picks::new(tensor.ty(), scatter.indices(), scatter.axes(), slices.ty())?;
    let sizes = picks.sizes(builder, tensor);
    for (&wanted, actual) in sizes.iter().zip(Size::dims(builder, slices)) {
        let message = "the scattered tensor has an extent of {0}, not {1}";
        builder.require(actual, Compare::Eq, wanted, message);
    }
    // Empty slices read no coordinate, so each extent that may be 0 adds a loop of at most one trip.
    let (batch, within) = sizes.split_at(picks.batch);
    let guards = within
        .iter()
        .filter(|size| size.constant().is_none_or(|extent| extent == 0))
        .map(|size| builder.minsi(size.materialize(builder), builder.index(1)).into());
    let trips: Sizes = batch.iter().copied().chain(guards).collect();
    require_distinct(builder, &picks, tensor, &trips);
    Some(())
}

pub(super) fn scatter<'m>(builder: Builder<'m>, op: Op<'m>) -> Option<Value<'m>> {
    check_scatter(builder, op);
    let scatter = Scatter::of(op)?;
    let (slices, tensor) = (scatter.source(), scatter.destination());
    let picks = Picks::new(tensor.ty(), scatter.indices(), scatter.axes(), slices.ty())?;
    let sizes = picks.sizes(builder, tensor);
    Some(update_each(builder, &sizes, &[], tensor, &|body, indices, tensor| {
        Insert::build(
            body,
            Extract::build(body, slices, indices),
            tensor,
            &picks.position(body, indices),
        )
    }))
}

/// Ticks off each position in a table, and fails at one that is ticked already.
fn require_distinct<'m>(
    builder: Builder<'m>,
    picks: &Picks<'m>,
    tensor: Value<'m>,
    trips: &[Size<'m>],
) {
    let byte = Type::int(builder.context(), 8);
    let extents: Sizes =
        picks.axes.iter().map(|&axis| Size::dim(builder, tensor, axis as usize)).collect();
    let table = filled(builder, builder.int(byte, 0), &extents, byte);
    let positions = Picks {
        axes: (0..extents.len() as i64).collect(),
        rank: extents.len(),
        keeps_axes: false,
        ..*picks
    };
    update_each(builder, trips, &[], table, &|body, indices, table| {
        let position = positions.position(body, indices);
        for (&at, &extent) in position.iter().zip(&extents) {
            let message = "coordinate {0} is out of bounds in an extent of {1}";
            body.require(at.into(), Compare::Ult, extent, message);
        }
        let ticks = body.to_index(Extract::build(body, table, &position));
        body.require(
            ticks.into(),
            Compare::Eq,
            0.into(),
            "the coordinates of a scatter are not unique",
        );
        Insert::build(body, body.int(byte, 1), table, &position)
    });
}

type Update<'m, 'u> = &'u dyn Fn(Builder<'m>, &[Value<'m>], Value<'m>) -> Value<'m>;

/// `tensor` after `update` at every index below `sizes` that starts with `outer`.
fn update_each<'m>(
    builder: Builder<'m>,
    sizes: &[Size<'m>],
    outer: &[Value<'m>],
    tensor: Value<'m>,
    update: Update<'m, '_>,
) -> Value<'m> {
    let Some(&size) = sizes.get(outer.len()) else { return update(builder, outer, tensor) };
    scf::For::build(builder, scf::Steps::up_to(size), &[tensor], |body, counter, carried| {
        List::from_slice(&[update_each(
            body,
            sizes,
            &[outer, &[counter]].concat(),
            carried[0],
            update,
        )])
    })
    .result(0)
}
