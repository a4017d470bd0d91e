//! Checks once, before a kernel runs, that its operands agree with its loops.

use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::{Generic, LinearExpr};
use kerf_dialect::prelude::*;
use kerf_dialect::{Size, Sizes};
use kerf_ir::{Builder, Result};

use crate::scalar::Checked;
use crate::strided::Strided;

/// No term of an index goes further than this, so that their sum can't wrap around.
const MAX_REACH: u64 = 1 << 56;

/// The loops' extents, and where the elements of each operand lie; scalars have no place.
pub(super) struct Operands<'m> {
    pub extents: Sizes<'m>,
    pub places: Vec<Option<Strided<'m>>>,
}

pub(super) fn check<'m>(builder: Builder<'m>, generic: &Generic<'m>) -> Result<Operands<'m>> {
    let mut places = Vec::new();
    for operand in generic.op.operands() {
        if operand.ty().layout().is_none() && operand.ty().element() != operand.ty() {
            return Err(crate::unsupported(generic.op));
        }
        places.push(operand.ty().is_memref().then(|| Strided::of(builder, operand)));
    }
    let size = |(operand, axis): (usize, usize)| Some(places[operand].as_ref()?.sizes[axis]);
    let extents: Option<Sizes> =
        (0..generic.loop_count()).map(|dim| size(generic.extent_source(dim)?)).collect();
    let extents = extents.ok_or_else(|| crate::unsupported(generic.op))?;

    for (operand, place) in places.iter().enumerate() {
        let (Some(place), map) = (place, &generic.maps[operand]) else { continue };
        let linear = generic.linear_map(operand);
        for (axis, (index, &size)) in map.results.iter().zip(&place.sizes).enumerate() {
            let what = format!("dimension {axis} of operand {operand}");
            if let Some(dim) = index.as_dim() {
                let message =
                    format!("shapes differ: {what} has extent {{0}}, but its loop has {{1}}");
                builder.require(size, Compare::Eq, extents[dim], &message);
            } else if let Some(linear) = &linear {
                check_range(builder, &linear[axis].clone().into_sized(), &extents, size, &what);
            }
        }
    }
    Ok(Operands { extents, places })
}

/// Checks that an index stays below `size`, unless the loops are empty.
pub(super) fn check_range<'m>(
    builder: Builder<'m>,
    index: &LinearExpr<Size<'m>>,
    extents: &[Size<'m>],
    size: Size<'m>,
    what: &str,
) {
    let (mut lowest, mut highest) = (index.constant, index.constant);
    for (&factor, extent) in index.factors.iter().zip(extents).filter(|(factor, _)| **factor != 0) {
        let end = if factor < 0 { &mut lowest } else { &mut highest };
        *end = end.plus(builder, extent.minus(builder, 1).times(builder, factor));
    }
    let unless_empty = |bound: Size<'m>, harmless: i64| {
        extents.iter().fold(bound, |bound, extent| match extent.constant() {
            Some(0) => harmless.into(),
            Some(_) => bound,
            None => {
                let is_empty =
                    builder.compare(extent.materialize(builder), Compare::Eq, builder.index(0));
                builder.select(is_empty, builder.index(harmless), bound.materialize(builder)).into()
            }
        })
    };
    let message = format!("index {{0}} is out of bounds in {what}, of extent {{1}}");
    for (factor, &extent) in
        index.factors.iter().zip(extents).filter(|(factor, _)| factor.unsigned_abs() > 1)
    {
        let most = Size::from((MAX_REACH / factor.unsigned_abs()) as i64 + 1);
        builder.require(
            unless_empty(extent, 0),
            Compare::Ule,
            most,
            &format!("the index overflows in {what}"),
        );
    }
    // Both ends, since a dynamic offset may make either wrap around.
    let size = unless_empty(size, 1);
    builder.require(unless_empty(lowest, 0), Compare::Ult, size, &message);
    builder.require(unless_empty(highest, 0), Compare::Ult, size, &message);
}
