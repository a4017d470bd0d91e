//! Reads through reshapes.

use std::ops::Range;

use kerf_dialect::prelude::*;
use kerf_dialect::{CollapseShape, ExpandShape, Expr, Extract, ExtractSlice, Footprint};
use kerf_dialect::{Size, Span};
use kerf_ir::{Builder, List, Op, Shape, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::support::Read;

pub const PATTERNS: &[Pattern] = &[
    pattern!(read_of_expand, Read),
    pattern!(read_of_collapse, Read),
    pattern!(slice_between_reshapes, [Opcode::CollapseShape, Opcode::ExpandShape]),
];

/// Declines unless index arithmetic can take the place of `reshape`, and run no more often.
fn require_replaceable<'m>(reshape: Op<'m>, read: Read<'m>) -> Outcome {
    let is_private = reshape.result(0).only_use().is_some() && reshape.block() == read.block();
    require(read.is_element() && is_private, "the position would cost more than the reshape")
}

/// A read of an expanded tensor is a read of its source, if one span per dimension can say so.
fn read_of_expand<'m>(read: Read<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let expand = ExpandShape::defining(read.source()).ok_or(Mismatch)?;
    let footprint = read.footprint();
    let merged = in_source(*expand, &footprint).filter(|merged| is_alike(merged, &footprint));
    let merged = merged.ok_or("the slice is no window of the source")?;
    if merged.spans.iter().any(|span| span.offset.cost() + span.stride.cost() > 0) {
        require_replaceable(*expand, read)?;
    }
    // Otherwise a slice and a new expand would stand in for the slice.
    let shape = read.result(0).ty().shape().unwrap_or_default();
    let sizes: Shape = merged.spans.iter().map(|span| span.size.constant()).collect();
    require(
        kerf_dialect::rank::is_reduction(&sizes, &shape) || read.source().only_use().is_some(),
        Mismatch,
    )?;
    read.require_no_write_back()?;
    read.redirect(expand.source(), &merged, rewriter)
}

/// A read of a collapsed tensor is a read of its source. A slice must run along one dimension of
/// each group; an element may take a division.
fn read_of_collapse<'m>(read: Read<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let collapse = CollapseShape::defining(read.source()).ok_or(Mismatch)?;
    let (source, footprint) = (collapse.source(), read.footprint());
    if let Some(split) = in_source(*collapse, &footprint).filter(|it| is_alike(it, &footprint)) {
        read.require_no_write_back()?;
        return read.redirect(source, &split, rewriter);
    }
    require_replaceable(*collapse, read)?;
    let (builder, extract) = (rewriter.begin(), Extract::of(*read).ok_or(Mismatch)?);
    let sizes = Size::dims(builder, source);
    let position = extract.indices().into_iter().zip(collapse.groups());
    let indices: List<_> =
        position.flat_map(|(index, group)| delinearize(builder, index, &sizes[group])).collect();
    rewriter.replace(Extract::build(builder, source, &indices))
}

/// Whole rows that are sliced from a reshape and then reshaped back are a slice of its source.
fn slice_between_reshapes<'m>(outer: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let read = ExtractSlice::defining(outer.operand(0)).and_then(|slice| Read::of(*slice));
    let (read, inner) =
        read.and_then(|it| Some((it, it.source().defining_op()?))).ok_or(Mismatch)?;
    let result = outer.result(0);
    let footprint = in_source(inner, &read.footprint()).ok_or(Mismatch)?;
    let is_result = is_alike(&footprint, &Footprint::whole(result));
    require(is_result, "the slice of the source has another shape")?;

    let is_free = |span: &Span<'m>| span.offset.cost() + span.stride.cost() == 0;
    let sizes: Shape = footprint.spans.iter().map(|span| span.size.constant()).collect();
    let shape = result.ty().shape().ok_or(Mismatch)?;
    let fits = !sizes.contains(&None) && kerf_dialect::rank::is_reduction(&sizes, &shape);
    let is_private = read.result(0).only_use().is_some() && read.block() == outer.block();
    require(fits && (is_private || footprint.spans.iter().all(is_free)), Mismatch)?;
    read.require_no_write_back()?;

    let (builder, source) = (rewriter.begin(), inner.operand(0));
    let window = footprint.materialize(builder).reduced_to(&shape).expect("the sizes fit");
    let window = window.made_valid(builder, source.ty());
    rewriter.replace(ExtractSlice::build_as(builder, source, &window, result.ty()))
}

/// Whether both have the same sizes, apart from unit ones.
fn is_alike<'m>(one: &Footprint<'m>, other: &Footprint<'m>) -> bool {
    let [one, other] = [one, other].map(|footprint| {
        let sizes = footprint.spans.iter().map(|span| &span.size);
        sizes.filter(|size| !size.is(1)).collect::<List<_>>()
    });
    one.len() == other.len() && one.iter().zip(other).all(|(a, b)| a.same_as(b))
}

/// The window of the source of `reshape` that has, in the same order, the elements that
/// `footprint` selects from its result.
fn in_source<'m>(reshape: Op<'m>, footprint: &Footprint<'m>) -> Option<Footprint<'m>> {
    let extents = || Expr::dims(reshape.operand(0));
    if let Some(expand) = ExpandShape::of(reshape) {
        // The unit dimensions that come from rank 0 are in no group, and may be sliced to nothing.
        let groups = expand.groups();
        (!groups.is_empty() || footprint.volume().is(1)).then_some(())?;
        let merged = |group: Range<usize>| merge_spans(&footprint.spans[group]);
        let merged: Footprint<'m> = groups.into_iter().map(merged).collect::<Option<_>>()?;
        return Some(merged.within(extents()));
    }
    let (groups, extents) = (CollapseShape::of(reshape)?.groups(), extents());
    let mut spans = vec![Span::point(0); extents.len()];
    for (span, group) in footprint.spans.iter().zip(groups) {
        split_span(span.clone(), &extents[group.clone()], &mut spans[group])?;
    }
    Some(Footprint { spans }.within(extents))
}

/// The one span that `spans` are in the dimension that was split into theirs.
fn merge_spans<'m>(spans: &[Span<'m>]) -> Option<Span<'m>> {
    let (mut merged, mut scale) = (Span::new(0, 1, 1), Expr::from(1));
    for span in spans.iter().rev() {
        merged.offset = merged.offset + &(&span.offset * &scale);
        let stride = &span.stride * &scale;
        if merged.size.is(1) && !span.size.is(1) {
            (merged.size, merged.stride) = (span.size.clone(), stride);
        } else if !span.size.is(1) {
            stride.same_as(&(&merged.size * &merged.stride)).then_some(())?;
            merged.size = merged.size * &span.size;
        }
        scale = scale * span.extent.as_ref()?;
    }
    let is_lost = [&merged.offset, &merged.size, &merged.stride].into_iter().any(Expr::is_lost);
    (!is_lost).then_some(merged)
}

/// Writes `span` as `spans` of the dimensions that were merged, if that takes no division.
fn split_span<'m>(mut span: Span<'m>, extents: &[Expr<'m>], spans: &mut [Span<'m>]) -> Option<()> {
    let mut axes = (0..extents.len()).filter(|&axis| !extents[axis].is(1));
    let outermost = axes.next().unwrap_or(0);
    for axis in axes.rev() {
        let width = extents[axis].constant().filter(|&extent| extent > 0)?;
        let size = span.size.constant().filter(|&size| size > 0)?;
        (span.offset.cannot_wrap() && span.stride.cannot_wrap()).then_some(())?;
        let column = Expr::from(span.offset.split().0.rem_euclid(width));
        let row = (&span.offset - &column).divided_by(&width.into())?;
        let along_row = Span { offset: column.clone(), ..span.clone() };
        let last = along_row.at(&(size - 1).into()).constant()?;
        (span, spans[axis]) = if (0..width).contains(&last) {
            (Span::point(row), along_row)
        } else if let Some(stride) = span.stride.divided_by(&width.into()) {
            (Span::new(row, size, stride), Span::point(column))
        } else {
            (column.is(0) && span.stride.is(1) && size % width == 0).then_some(())?;
            (Span::new(row, size / width, 1), Span::whole(width.into()))
        };
    }
    spans[outermost] = span;
    Some(())
}

fn delinearize<'m>(
    builder: Builder<'m>,
    mut index: Value<'m>,
    sizes: &[Size<'m>],
) -> Vec<Value<'m>> {
    let mut indices = vec![index; sizes.len()];
    for (axis, size) in sizes.iter().enumerate().skip(1).rev() {
        let size = size.materialize(builder);
        (indices[axis], index) = (builder.remui(index, size), builder.divui(index, size));
    }
    indices[0] = index;
    indices
}
