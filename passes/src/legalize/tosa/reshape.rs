//! `reshape`, as a `collapse_shape` and an `expand_shape` that leave alone what they can.

use std::ops::Range;

use kerf_dialect::arith::Compare;
use kerf_dialect::{CollapseShape, ExpandShape, Expr, Size, Sizes};
use kerf_ir::{Extent, Result, Shape, Value};

use super::operator::{Operator, refined};
use super::shapes::exact_quotient;

pub(super) fn reshape<'m>(op: Operator<'m>, shape: &[Size<'m>]) -> Result<Value<'m>> {
    let builder = op.builder;
    let rank = refined(op.operand(0)).ty().rank().ok_or_else(|| op.unranked())?;
    let input = op.input(0, rank)?;
    let old = op.sizes(input);
    let new = resolved(op, &old, shape)?;
    let [before, after] = [&old, &new].map(|sizes| count(op, sizes));
    op.require(before?, Compare::Eq, after?, "{0} elements can't be reshaped to {1}")?;

    let (merged, split): (Vec<_>, Vec<_>) = common_groups(&old, &new).into_iter().unzip();
    let mut tensor = input;
    if new.is_empty() {
        tensor = op.fit(tensor, input.ty().with_shape(&vec![Some(1); rank]))?;
    }
    if merged.len() < rank {
        tensor = CollapseShape::build(builder, tensor, &merged);
    }
    if rank == 0 && !new.is_empty() {
        return Ok(ExpandShape::build(builder, tensor, &[], &vec![1.into(); new.len()]));
    }
    // The source of an `expand_shape` is static exactly where its sizes are.
    let extent = |group: &Range<usize>| -> Extent {
        new[group.clone()].iter().try_fold(1, |all: i64, size| all.checked_mul(size.extent()?))
    };
    let ty = tensor.ty().with_shape(&split.iter().map(extent).collect::<Shape>());
    let tensor = op.fit(tensor, ty)?;
    Ok(match split.len() < new.len() {
        true => ExpandShape::build(builder, tensor, &split, &new),
        false => tensor,
    })
}

fn product<'m>(sizes: &[Size<'m>]) -> Expr<'m> {
    sizes.iter().fold(1.into(), |all: Expr<'m>, &size| all * &size.into())
}

/// The number of elements.
fn count<'m>(op: Operator<'m>, sizes: &[Size<'m>]) -> Result<Size<'m>> {
    let mut known = sizes.iter().filter_map(|size| size.constant());
    known.try_fold(1, i64::checked_mul).ok_or_else(|| op.too_large())?;
    Ok(sizes.iter().fold(1.into(), |all: Size<'m>, &size| all.times(op.builder, size)))
}

/// The new extents, with the one that is -1 worked out.
fn resolved<'m>(op: Operator<'m>, old: &[Size<'m>], shape: &[Size<'m>]) -> Result<Sizes<'m>> {
    let (mut sizes, mut open) = (Sizes::from_slice(shape), None);
    for (axis, size) in sizes.iter_mut().enumerate() {
        match (*size == (-1).into(), op.result(0).ty().extent(axis)) {
            (false, _) => {
                op.require(*size, Compare::Sge, 0, "a tensor can't have an extent of {0}")?
            }
            (true, Some(declared)) => *size = declared.into(),
            (true, None) if open.is_some() => return Err(op.error("only one extent can be -1")),
            (true, None) => (*size, open) = (1.into(), Some(axis)),
        }
    }
    if let Some(axis) = open {
        sizes[axis] = match product(old).divided_by(&product(&sizes)).filter(|it| !it.is_lost()) {
            Some(quotient) => quotient.materialize(op.builder),
            None => exact_quotient(
                op,
                count(op, old)?,
                count(op, &sizes)?,
                "the other extents' product",
            )?,
        };
    }
    Ok(sizes)
}

/// Pairs of runs of the old and the new dimensions that hold as many elements, each as short as
/// can be proved. There are none if either rank is 0.
fn common_groups<'m>(old: &[Size<'m>], new: &[Size<'m>]) -> Vec<(Range<usize>, Range<usize>)> {
    let (mut groups, mut starts) = (Vec::new(), (0, 0));
    for end in 1..old.len() {
        let elements = product(&old[starts.0..end]);
        let matches = |&new_end: &usize| product(&new[starts.1..new_end]).same_as(&elements);
        if let Some(new_end) = (starts.1 + 1..new.len()).find(matches) {
            groups.push((starts.0..end, starts.1..new_end));
            starts = (end, new_end);
        }
    }
    if !old.is_empty() && !new.is_empty() {
        groups.push((starts.0..old.len(), starts.1..new.len()));
    }
    groups
}
