//! Reshapes.

use std::ops::Range;

use kerf_dialect::prelude::*;
use kerf_dialect::{Cast, CollapseShape, ExpandShape, Expr, ExtractSlice, Groups, Size, Window};
use kerf_ir::{Op, Shape, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::support::{can_cast, replace_cast};

pub const PATTERNS: &[Pattern] = &[
    pattern!(simple_reshape, [Opcode::CollapseShape, Opcode::ExpandShape, Opcode::Reshape]),
    pattern!(reshape_of_reshape, [Opcode::CollapseShape, Opcode::ExpandShape, Opcode::Reshape]),
    pattern!(reshape_of_slice, [Opcode::CollapseShape, Opcode::ExpandShape]),
    pattern!(insert_of_reshape, [Opcode::InsertSlice, Opcode::ParallelInsertSlice]),
];

fn is_reshape(op: &Op<'_>) -> bool {
    matches!(op.opcode(), Opcode::CollapseShape | Opcode::ExpandShape | Opcode::Reshape)
}

fn product<'m>(extents: &[Expr<'m>]) -> Expr<'m> {
    extents.iter().fold(1.into(), |product, extent| product * extent)
}

fn products<'m>(extents: &[Expr<'m>], groups: &[Range<usize>]) -> Vec<Expr<'m>> {
    groups.iter().map(|group| product(&extents[group.clone()])).collect()
}

/// The groups of `many` whose products are `few`.
fn grouping<'m>(few: &[Expr<'m>], many: &[Expr<'m>]) -> Option<Groups> {
    let (mut groups, mut start) = (Groups::new(), 0);
    for (at, extent) in few.iter().enumerate() {
        let shortest = if at + 1 == few.len() { many.len().max(start + 1) } else { start + 1 };
        let end =
            (shortest..=many.len()).find(|&end| product(&many[start..end]).same_as(extent))?;
        groups.push(start..end);
        start = end;
    }
    many[start..].iter().all(|extent| extent.is(1)).then_some(groups)
}

/// Replaces `reshape`, whose result has extents `to`, with at most one collapse or expand of
/// `source`, which has extents `from`.
fn replace_with_one<'m>(
    reshape: Op<'m>,
    source: Value<'m>,
    [from, to]: [&[Expr<'m>]; 2],
    rewriter: &mut Rewriter<'m>,
) -> Outcome {
    let groups = if to.len() <= from.len() { grouping(to, from) } else { grouping(from, to) };
    let groups = groups.ok_or("no one collapse or expand is known to give this shape")?;
    let ty = reshape.result(0).ty();
    if to.len() == from.len() {
        return replace_cast(reshape, source, rewriter);
    }
    if to.len() < from.len() {
        let collapsed = CollapseShape::result_type(source.ty(), &groups).ok_or(Mismatch)?;
        require(can_cast(collapsed, ty), Mismatch)?;
        let builder = rewriter.begin();
        return rewriter.replace(Cast::build(
            builder,
            CollapseShape::build(builder, source, &groups),
            ty,
        ));
    }
    let collapsed = CollapseShape::result_type(ty, &groups).ok_or(Mismatch)?;
    require(can_cast(source.ty(), collapsed) && !to.iter().any(Expr::is_lost), Mismatch)?;
    let builder = rewriter.begin();
    let shape = ty.shape().unwrap_or_default();
    let own = ExpandShape::of(reshape).map(ExpandShape::sizes);
    let value =
        |axis: usize| own.as_ref().map_or_else(|| to[axis].materialize(builder), |own| own[axis]);
    let values = (0..to.len())
        .filter(|&axis| shape[axis].is_none())
        .map(|axis| value(axis).materialize(builder));
    let sizes = Size::merge(shape.iter().copied(), values);
    rewriter.replace(ExpandShape::build(
        builder,
        Cast::build(builder, source, collapsed),
        &groups,
        &sizes,
    ))
}

/// A reshape that changes nothing goes, and a `tensor.reshape` that only merges or only splits
/// dimensions is a collapse or an expand.
fn simple_reshape<'m>(reshape: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (source, result) = (reshape.operand(0), reshape.result(0));
    let (from, to) = source.ty().rank().zip(result.ty().rank()).ok_or(Mismatch)?;
    let is_general = reshape.is(Opcode::Reshape);
    if from == to && (from <= 1 || !is_general) {
        return replace_cast(reshape, source, rewriter);
    }
    require(is_general, Mismatch)?;
    let mut extents = [Expr::dims(source), Expr::dims(result)];
    if to == 1 {
        extents[1] = vec![product(&extents[0])];
    } else if from == 1 {
        extents[0] = vec![product(&extents[1])];
    }
    let is_opaque = |extent: &Expr<'m>| extent.as_extent().is_some_and(|(of, _)| of == result);
    require(!extents[1].iter().any(is_opaque), Mismatch)?;
    replace_with_one(reshape, source, [&extents[0], &extents[1]], rewriter)
}

/// Two reshapes in a row become one, or none.
fn reshape_of_reshape<'m>(outer: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let inner = outer.operand(0).defining_op().filter(is_reshape).ok_or(Mismatch)?;
    let (source, result) = (inner.operand(0), outer.result(0));
    if outer.is(Opcode::Reshape) {
        let types = [source.ty(), outer.operand(1).ty()];
        require(outer.accepts(&types, &[result.ty()]), Mismatch)?;
        rewriter.begin();
        outer.set_operand(0, source);
        return Ok(());
    }
    source.ty().rank().ok_or(Mismatch)?;
    // Both shapes are put in terms of one set of extents, which validity makes equal.
    let (mut from, mut to) = (Expr::dims(source), Expr::dims(result));
    let middle = match ExpandShape::of(outer) {
        Some(expand) => products(&to, &expand.groups()),
        None => Expr::dims(inner.result(0)),
    };
    if let Some(expand) = ExpandShape::of(inner) {
        from = products(&middle, &expand.groups());
    } else if let Some((collapse, expand)) = CollapseShape::of(inner).zip(ExpandShape::of(outer)) {
        for (a, b) in collapse.groups().into_iter().zip(expand.groups()) {
            if !solve(&mut to[b.clone()], &from[a.clone()]) {
                solve(&mut from[a], &to[b]);
            }
        }
    }
    replace_with_one(outer, source, [&from, &to], rewriter)
}

/// Expresses the one unknown among `factors` through `others` with the same product, if that divides.
fn solve<'m>(factors: &mut [Expr<'m>], others: &[Expr<'m>]) -> bool {
    let (mut unknown, known): (Vec<_>, Vec<_>) =
        factors.iter_mut().partition(|factor| factor.constant().is_none());
    let known = known.into_iter().fold(Expr::from(1), |product, factor| product * &*factor);
    match (&mut unknown[..], product(others).divided_by(&known)) {
        ([unknown], Some(quotient)) if known.is(1) || others.iter().all(Expr::cannot_wrap) => {
            **unknown = quotient;
            true
        }
        _ => false,
    }
}

/// The source of `op`, if that is a collapse or an expand of static unit dimensions only.
fn source_of_unit_reshape(op: Op<'_>) -> Option<Value<'_>> {
    let (groups, higher) = match (CollapseShape::of(op), ExpandShape::of(op)) {
        (Some(collapse), _) => (collapse.groups(), collapse.source()),
        (_, expand) => (expand?.groups(), op.result(0)),
    };
    let shape = higher.ty().shape()?;
    let others =
        |group: &Range<usize>| shape[group.clone()].iter().filter(|&&e| e != Some(1)).count();
    groups.iter().all(|group| others(group) <= 1).then(|| op.operand(0))
}

fn with_rank_of<'m>(window: Window<'m>, tensor: Value<'m>) -> Outcome<Window<'m>> {
    let shape: Shape = tensor.ty().shape().ok_or(Mismatch)?;
    Ok(window.reduced_to(&shape).ok_or("the window has no place for the unit dimensions")?)
}

/// A reshape of unit dimensions becomes a part of the slice before it.
fn reshape_of_slice<'m>(reshape: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let slice = ExtractSlice::defining(reshape.operand(0)).ok_or(Mismatch)?;
    source_of_unit_reshape(reshape).ok_or("the reshape moves more than unit dimensions")?;
    let result = reshape.result(0);
    with_rank_of(slice.window(), result)?;
    let merged = rewriter.begin().copy(*slice).result(0);
    merged.set_type(result.ty());
    rewriter.replace(merged)
}

/// A reshape of unit dimensions becomes a part of the insert after it.
fn insert_of_reshape<'m>(insert: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let source =
        insert.operand(0).defining_op().and_then(source_of_unit_reshape).ok_or(Mismatch)?;
    with_rank_of(Window::of(insert).ok_or(Mismatch)?, source)?;
    rewriter.begin();
    insert.set_operand(0, source);
    Ok(())
}
