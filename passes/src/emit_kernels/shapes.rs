//! Checks once, before a kernel runs, that its operands agree with its loops.

use kerf_dialect::Sizes;
use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::Generic;
use kerf_ir::{Builder, Result};

use crate::scalar::Checked;
use crate::strided::Strided;
use crate::structured::check_range;

/// The loops' extents, and where the elements of each operand lie; scalars have no place.
#[derive(Clone)]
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
