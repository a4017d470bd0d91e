//! Broadcasting: an extent of 1 stretches, even if it is only known at run time.

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_dialect::{Cast, Expr, Size, Sizes};
use kerf_ir::{AffineExpr, AffineMap, Result, Shape, Value};

use super::loops::{Access, tabulate};
use super::number::Number;
use super::operator::Operator;

fn are_same<'m>(a: Size<'m>, b: Size<'m>) -> bool {
    a == b || Expr::from(a).same_as(&b.into())
}

/// The extents to which tensors of one rank stretch, if they agree.
pub(super) fn common_sizes<'m>(op: Operator<'m>, tensors: &[Value<'m>]) -> Sizes<'m> {
    let common = |(a, b): (Size<'m>, Size<'m>)| match (a, b) {
        (Size::Constant(1), other) | (other, Size::Constant(1)) => other,
        (known @ Size::Constant(_), _) | (_, known @ Size::Constant(_)) => known,
        _ if are_same(a, b) => a,
        (Size::Value(a), _) => {
            let a = Number::of(op.builder, a);
            a.differs(1).select(a, b).value.into()
        }
    };
    let all = tensors.iter().map(|&tensor| op.sizes(tensor));
    all.reduce(|a, b| a.into_iter().zip(b).map(common).collect()).unwrap_or_default()
}

/// How loops with extents `sizes` read a tensor whose dimensions are their last ones.
pub(super) fn stretch<'m>(
    op: Operator<'m>,
    tensor: Value<'m>,
    sizes: &[Size<'m>],
) -> Result<Access<'m>> {
    let own = op.sizes(tensor);
    let (mut indices, mut wanted, mut stretches) = (Vec::new(), own.clone(), Vec::new());
    for (axis, dim) in (sizes.len() - own.len()..sizes.len()).enumerate() {
        let is_same = are_same(own[axis], sizes[dim]);
        let is_unit = !is_same && own[axis] == 1.into();
        indices.push(if is_unit { AffineExpr::Constant(0) } else { AffineExpr::Dim(dim) });
        if is_same || is_unit {
            continue;
        }
        wanted[axis] = sizes[dim];
        let mut stretched = own[axis];
        if let Size::Value(extent) = own[axis] {
            let extent = Number::of(op.builder, extent);
            stretched = extent.differs(1).select(extent, sizes[dim]).value.into();
            stretches.push(extent.differs(sizes[dim]));
        }
        op.require(stretched, Compare::Eq, sizes[dim], "an extent of {0} can't broadcast to {1}")?;
    }
    let tensor = match stretches.into_iter().reduce(|a, b| a | b) {
        Some(is_needed) => copy_if(op, is_needed, tensor, &wanted),
        None => tensor,
    };
    Ok((tensor, AffineMap::new(sizes.len(), indices)))
}

/// Stretches a copy only where that is needed, so that the usual case reads whole rows.
fn copy_if<'m>(
    op: Operator<'m>,
    is_needed: Number<'m>,
    tensor: Value<'m>,
    sizes: &[Size<'m>],
) -> Value<'m> {
    let own = op.sizes(tensor);
    let ty = tensor.ty().with_shape(&sizes.iter().map(|size| size.extent()).collect::<Shape>());
    let copy = |builder| {
        tabulate(builder, &[], sizes, ty.element(), |each| {
            let index = |axis: usize| match are_same(own[axis], sizes[axis]) {
                true => each.counter(axis),
                false => each.counter(axis).min(own[axis].minus(each.builder, 1)),
            };
            each.read(tensor, &(0..sizes.len()).map(index).collect::<Vec<_>>())
        })
    };
    let loose = Cast::build(op.builder, tensor, ty.with_shape(&vec![None; sizes.len()]));
    op.builder.if_else(is_needed.value, copy, |builder| Cast::build(builder, loose, ty))
}
