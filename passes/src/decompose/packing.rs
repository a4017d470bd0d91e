//! `tensor.reshape`, `linalg.pack` and `linalg.unpack` become reshapes and transpositions.

use std::ops::Range;

use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::{
    CollapseShape, Empty, ExpandShape, Extract, ExtractSlice, FromElements, Pad, Size, Sizes,
};
use kerf_ir::{AffineMap, Builder, Op, Value};

use super::{assemble, block, ranked, typed_as, with_shape};
use crate::scalar::Checked;

pub(super) fn reshape<'m>(builder: Builder<'m>, op: Op<'m>) -> Option<Value<'m>> {
    let (source, shape) = (ranked(op.operand(0))?, op.operand(1));
    let (old_rank, rank) = (source.ty().rank()?, shape.ty().element_count()? as usize);
    let size = |axis: usize| {
        let listed = FromElements::defining(shape).map(|list| list.elements()[axis]);
        let size =
            listed.unwrap_or_else(|| Extract::build(builder, shape, &[builder.index(axis as i64)]));
        let known = size.constant_int().filter(|&known| known >= 0);
        known.map_or_else(|| builder.to_index(size).into(), Size::from)
    };
    let sizes: Sizes = (0..rank).map(size).collect();
    let all = |rank| [Range { start: 0, end: rank }];
    let flat = match old_rank {
        0 => ExpandShape::build(builder, source, &[], &[1.into()]),
        1 => source,
        _ => CollapseShape::build(builder, source, &all(old_rank)),
    };
    Some(match rank {
        0 => CollapseShape::build(builder, typed_as(builder, flat, &[1.into()]), &[]),
        _ => expand(builder, flat, &all(rank), &sizes),
    })
}

/// An `expand_shape`, whose source must be static exactly where its sizes are.
fn expand<'m>(
    builder: Builder<'m>,
    source: Value<'m>,
    groups: &[Range<usize>],
    sizes: &[Size<'m>],
) -> Value<'m> {
    let product = |group: &Range<usize>| {
        sizes[group.clone()].iter().try_fold(1, |all: i64, size| all.checked_mul(size.extent()?))
    };
    let source = with_shape(builder, source, &groups.iter().map(product).collect::<Vec<_>>());
    if groups.len() < sizes.len() {
        return ExpandShape::build(builder, source, groups, sizes);
    }
    for (&wanted, actual) in sizes.iter().zip(Size::dims(builder, source)) {
        builder.require(actual, Compare::Eq, wanted, "an extent of {0} can't be reshaped to {1}");
    }
    source
}

/// How the dimensions of a packed tensor line up with those of the plain one.
struct Tiling<'m> {
    /// For each plain dimension, its tile.
    tiles: Vec<Option<Size<'m>>>,
    /// The packed dimensions in the plain tensor's order: each outer one, then its tile's.
    order: Vec<usize>,
    groups: Vec<Range<usize>>,
}

impl<'m> Tiling<'m> {
    fn of(op: linalg::Packing<'m>, rank: usize) -> Self {
        let (sizes, tiled, outer) = (op.tiles(), op.tiled_axes(), op.outer_order());
        let mut tiling = Self { tiles: Vec::new(), order: Vec::new(), groups: Vec::new() };
        for axis in 0..rank {
            let start = tiling.order.len();
            let position = |list: &[i64]| list.iter().position(|&each| each == axis as i64);
            tiling.order.push(position(&outer).unwrap_or(axis));
            tiling.order.extend(position(&tiled).map(|tile| rank + tile));
            tiling.tiles.push(position(&tiled).map(|tile| sizes[tile]));
            tiling.groups.push(start..tiling.order.len());
        }
        tiling
    }

    /// The packed tensor's sizes in the plain one's order, and how far they overshoot `plain`.
    fn sizes(
        &self,
        builder: Builder<'m>,
        packed: Value<'m>,
        plain: &[Size<'m>],
    ) -> (Sizes<'m>, Sizes<'m>) {
        let all = Size::dims(builder, packed);
        let split: Sizes = self.order.iter().map(|&axis| all[axis]).collect();
        let mut spares = Sizes::new();
        for ((group, tile), &extent) in self.groups.iter().zip(&self.tiles).zip(plain) {
            let span = split[group.clone()]
                .iter()
                .fold(Size::from(1), |all, &size| all.times(builder, size));
            if let Some(tile) = *tile {
                builder.require(
                    split[group.start + 1],
                    Compare::Eq,
                    tile,
                    "the packed tile has extent {0}, not {1}",
                );
            }
            let (spare, tile) = (span.minus(builder, extent), tile.unwrap_or(1.into()));
            builder.require(
                spare,
                Compare::Ult,
                tile,
                "wrong number of tiles: {0} elements are spare with a tile of {1}",
            );
            spares.push(spare.extent().map_or(spare, |spare| spare.max(0).into()));
        }
        (split, spares)
    }

    /// The maps of the plain order and of the packed one, over the packed dimensions.
    fn maps(&self) -> [AffineMap; 2] {
        let rank = self.order.len();
        [AffineMap::projection(rank, self.order.iter().copied()), AffineMap::identity(rank)]
    }
}

/// Asserts that the two tensors of a `pack` or `unpack` fit each other.
pub(crate) fn check_packing<'m>(builder: Builder<'m>, op: Op<'m>) -> Option<()> {
    let (packs, op) = (op.is(Opcode::Pack), linalg::Packing::of(op)?);
    let (plain, packed) =
        if packs { (op.source(), op.destination()) } else { (op.destination(), op.source()) };
    let plain = Size::dims(builder, plain);
    let (_, spares) = Tiling::of(op, plain.len()).sizes(builder, packed, &plain);
    for spare in spares.into_iter().filter(|_| packs && op.padding().is_none()) {
        let message = "the last tile lacks {0} elements, and there is no padding value";
        builder.require(spare, Compare::Eq, 0.into(), message);
    }
    Some(())
}

pub(super) fn pack<'m>(builder: Builder<'m>, op: Op<'m>) -> Option<Value<'m>> {
    let op = linalg::Packing::of(op)?;
    let (mut source, packed) = (op.source(), op.destination());
    let plain = Size::dims(builder, source);
    let tiling = Tiling::of(op, plain.len());
    let (split, spares) = tiling.sizes(builder, packed, &plain);
    if let Some(padding) = op.padding() {
        let pad =
            Pad::build(builder, source, &vec![0.into(); spares.len()], &spares, |_, _| padding)
                .defining_op()?;
        source = assemble::pad(builder, pad)?;
        pad.erase();
    }
    let expanded = expand(builder, source, &tiling.groups, &split);
    Some(
        Generic::build(builder, &[expanded], &[packed], &tiling.maps(), |_, x| vec![x[0]])
            .result(0),
    )
}

pub(super) fn unpack<'m>(builder: Builder<'m>, op: Op<'m>) -> Option<Value<'m>> {
    let op = linalg::Packing::of(op)?;
    let (packed, plain) = (op.source(), Size::dims(builder, op.destination()));
    let tiling = Tiling::of(op, plain.len());
    let empty = Empty::build(builder, &tiling.sizes(builder, packed, &plain).0, op.result(0).ty());
    let [split, identity] = tiling.maps();
    let mut whole =
        Generic::build(builder, &[packed], &[empty], &[identity, split], |_, x| vec![x[0]])
            .result(0);
    if tiling.groups.len() < tiling.order.len() {
        whole = CollapseShape::build(builder, whole, &tiling.groups);
    }
    let window = block(&vec![0.into(); plain.len()], &plain).made_valid(builder, whole.ty());
    Some(ExtractSlice::build(builder, whole, &window))
}
