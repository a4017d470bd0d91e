//! Reshapes and slices as index maps, so that fusion can look through them.

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::{ExpandShape, Expr, ExtractSlice};
use kerf_ir::{AffineExpr, AffineMap, Op, Shape};

use super::draft::plus_term;

/// For a reshape or slice that can't fail: the source's indices in terms of the result's.
///
/// An index is a bare dimension only where the two extents are equal.
/// Other than to add or drop unit dimensions, it is only worth looking through to reach a producer.
pub(super) fn index_map(op: Op<'_>) -> Option<AffineMap> {
    if !matches!(op.opcode(), Opcode::ExpandShape | Opcode::CollapseShape | Opcode::ExtractSlice) {
        return None;
    }
    let (source, result) = op.operand(0).ty().shape().zip(op.result(0).ty().shape())?;
    let reaches_producer = op.operand(0).only_use().is_some()
        && Generic::defining(op.operand(0))
            .is_some_and(|producer| producer.overwrites(producer.inputs.len()));
    let indices = match (ExtractSlice::of(op), ExpandShape::of(op)) {
        (Some(slice), _) => sliced(slice, &source).filter(|_| reaches_producer)?,
        (_, Some(expand)) => expanded(expand, &result, reaches_producer)?,
        _ => collapsed(op, &source)?,
    };
    Some(AffineMap::new(result.len(), indices))
}

/// MLIR's verifier misjudges the bounds of indices that descend, so those stay slices.
fn sliced(slice: ExtractSlice<'_>, source: &Shape) -> Option<Vec<AffineExpr>> {
    let mut dims = 0..;
    let index = |(range, extent): (kerf_dialect::Range<'_>, &Option<i64>)| {
        let is_whole =
            range.size.extent().filter(|&size| size > 0)? == (*extent)? && range.stride == 1.into();
        let (offset, stride) = (
            AffineExpr::Constant(range.offset.extent()?),
            range.stride.extent().filter(|&stride| stride > 0)?,
        );
        Some(match range.dropped {
            true => offset,
            false if is_whole => AffineExpr::Dim(dims.next()?),
            false => plus_term(dims.next()?, stride, offset),
        })
    };
    slice.window().ranges.into_iter().zip(source).map(index).collect()
}

fn expanded(expand: ExpandShape<'_>, result: &Shape, may_split: bool) -> Option<Vec<AffineExpr>> {
    let index = |(axis, group): (usize, std::ops::Range<usize>)| {
        let long: Vec<usize> = group.filter(|&part| result[part] != Some(1)).collect();
        if let [part] = long[..] {
            let keeps_extent =
                Expr::from(expand.sizes()[part]).same_as(&Expr::dim(expand.source(), axis));
            return keeps_extent.then_some(AffineExpr::Dim(part));
        }
        let start =
            Some((AffineExpr::Constant(0), 1i64)).filter(|_| may_split || long.is_empty())?;
        let add = |(sum, factor): (AffineExpr, i64), &part: &usize| {
            Some((
                plus_term(part, factor, sum),
                factor.checked_mul(result[part].filter(|&extent| extent > 0)?)?,
            ))
        };
        Some(long.iter().rev().try_fold(start, add)?.0)
    };
    expand.groups().into_iter().enumerate().map(index).collect()
}

fn collapsed(op: Op<'_>, source: &Shape) -> Option<Vec<AffineExpr>> {
    let mut indices = vec![AffineExpr::Constant(0); source.len()];
    for (dim, group) in kerf_dialect::groups_of(op).into_iter().enumerate() {
        let mut long = group.filter(|&axis| source[axis] != Some(1));
        if let Some(axis) = long.next() {
            indices[axis] = Some(AffineExpr::Dim(dim)).filter(|_| long.next().is_none())?;
        }
    }
    Some(indices)
}
