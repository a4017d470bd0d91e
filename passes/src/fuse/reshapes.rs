//! Moves a `collapse_shape` down through generics until the `expand_shape` that undoes it.
//!
//! Importers flatten batches around a product or a softmax. Without those reshapes between them,
//! the ops can fuse. A collapsed broadcast, such as the shared heads of keys, moves down as far as
//! it can, since it would otherwise have to be stored.

use std::ops::Range;

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::{CollapseShape, ExpandShape, Sizes};
use kerf_ir::{AffineExpr, Builder, Op, Value};
use rustc_hash::FxHashSet;

use super::draft::{Indexed, blank_like, is_on_plain_tensors, with_operands};

/// How many ops are looked at in search of the `expand_shape`.
const MAX_LOOKAHEAD: usize = 32;
const MAX_RESHAPES: usize = 6;

pub(super) fn sink(function: Op<'_>) {
    // The collapsed tensors that repeat their elements, or come from such.
    let mut after_broadcasts = FxHashSet::default();
    for op in function.descendants() {
        if let Some(expand) = ExpandShape::of(op) {
            let shape = op.result(0).ty().static_shape();
            let same =
                shape.and_then(|shape| uncollapsed(Builder::before(op), expand.source(), &shape));
            same.filter(|same| same.ty() == op.result(0).ty())
                .inspect(|&same| op.replace_with(&[same]));
        } else if let Some(generic) = Generic::of(op)
            && let Some(Split { dim, parts, source }) = loop_to_split(&generic)
        {
            let repeats = is_broadcast(source) || after_broadcasts.contains(&source);
            if repeats || is_expanded_later(op, &parts) {
                let new = split(&generic, dim, &parts);
                after_broadcasts.extend(new.results().into_iter().filter(|_| repeats));
            }
        }
    }
}

/// A loop that runs along several dimensions of `source`, with these extents.
struct Split<'m> {
    dim: usize,
    parts: Vec<i64>,
    source: Value<'m>,
}

fn is_broadcast(tensor: Value<'_>) -> bool {
    let copied = Generic::defining(tensor).and_then(|it| Some(it.inputs[it.copied_input()?]));
    copied.is_some_and(|source| source.ty().element_count() < tensor.ty().element_count())
}

fn without_units(shape: &[i64]) -> Vec<i64> {
    shape.iter().copied().filter(|&extent| extent != 1).collect()
}

fn loop_to_split<'m>(generic: &Generic<'m>) -> Option<Split<'m>> {
    let is_plain = |dim: usize| {
        let indices = generic.maps.iter().flat_map(|map| &map.results);
        // Splitting the innermost dimension would shorten the vectors.
        let is_innermost = generic.output_maps()[0].results.last() == Some(&AffineExpr::Dim(dim))
            && generic.output_maps()[0].results.len() > 1;
        generic.is_parallel(dim)
            && !is_innermost
            && indices.filter(|index| index.mentions(dim)).all(|index| index.as_dim().is_some())
    };
    let found = generic.inputs.iter().zip(&generic.maps).find_map(|(&input, map)| {
        let (source, shape) = (origins(input).last()?, input.ty().static_shape()?);
        let mut old = without_units(&source.ty().static_shape()?).into_iter();
        // Unit dimensions aside, each of the input's must be a few whole ones of the source.
        for (index, extent) in map.results.iter().zip(shape) {
            let mut parts = Vec::new();
            while parts.iter().product::<i64>() < extent {
                parts.push(old.next().filter(|&part| part > 0)?);
            }
            (parts.iter().product::<i64>() == extent).then_some(())?;
            if let Some(dim) = index.as_dim().filter(|&dim| parts.len() > 1 && is_plain(dim)) {
                return Some(Split { dim, parts, source });
            }
        }
        None
    })?;
    let is_fine = is_on_plain_tensors(generic)
        && generic.op.operands().iter().all(|operand| operand.ty().static_shape().is_some())
        && !generic.op.descendants().iter().any(|op| op.is(Opcode::LinalgIndex));
    is_fine.then_some(found)
}

fn is_expanded_later(start: Op<'_>, parts: &[i64]) -> bool {
    let mut reached = vec![start];
    for at in 0..MAX_LOOKAHEAD {
        let Some(&op) = reached.get(at) else { break };
        if let Some(expand) = ExpandShape::of(op) {
            let [old, new] = [expand.source(), op.result(0)]
                .map(|it| it.ty().static_shape().unwrap_or_default());
            let splits = |(group, extent): (Range<usize>, i64)| {
                extent == parts.iter().product::<i64>()
                    && new.get(group).is_some_and(|it| without_units(it).len() > 1)
            };
            if expand.groups().into_iter().zip(old).any(splits) {
                return true;
            }
        }
        if matches!(op.opcode(), Opcode::Generic | Opcode::ExpandShape) {
            for each in op.results().into_iter().flat_map(|result| result.some_uses(MAX_LOOKAHEAD))
            {
                if !reached.contains(&each.op) {
                    reached.push(each.op);
                }
            }
        }
    }
    false
}

/// Replaces loop `dim` by loops with the extents `parts`.
fn split<'m>(generic: &Generic<'m>, dim: usize, parts: &[i64]) -> Op<'m> {
    let (builder, added) = (Builder::before(generic.op), parts.len() - 1);
    let moved: Vec<AffineExpr> = (0..generic.loop_count())
        .map(|other| AffineExpr::Dim(if other > dim { other + added } else { other }))
        .collect();
    let (mut operands, mut all_groups) = (Vec::new(), Vec::new());
    for Indexed { tensor, indices: old } in Indexed::operands(generic) {
        let (mut shape, mut indices, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        for (index, extent) in old.iter().zip(tensor.ty().static_shape().unwrap_or_default()) {
            let start = shape.len();
            if index.as_dim() == Some(dim) {
                shape.extend(parts);
                indices.extend((dim..=dim + added).map(AffineExpr::Dim));
            } else {
                shape.push(extent);
                indices.push(index.substitute(&moved));
            }
            groups.push(start..shape.len());
        }
        let sizes: Sizes = shape.iter().map(|&extent| extent.into()).collect();
        let expanded = (groups.len() == shape.len())
            .then_some(tensor)
            .or_else(|| blank_like(builder, tensor, &sizes))
            .or_else(|| uncollapsed(builder, tensor, &shape))
            .unwrap_or_else(|| ExpandShape::build(builder, tensor, &groups, &sizes));
        operands.push(Indexed { tensor: expanded, indices });
        all_groups.push(groups);
    }
    let new = with_operands(generic, generic.loop_count() + added, &operands);
    let results = new.results().into_iter().zip(&all_groups[generic.inputs.len()..]);
    let collapsed = results.map(|(result, groups)| CollapseShape::build(builder, result, groups));
    generic.op.replace_with(&collapsed.collect::<Vec<_>>());
    new
}

/// `tensor`, and what it was reshaped from in a few steps.
fn origins<'m>(tensor: Value<'m>) -> impl Iterator<Item = Value<'m>> {
    let source =
        |tensor: &Value<'m>| Some(tensor.defining_op().filter(|&op| is_reshape(op))?.operand(0));
    std::iter::successors(Some(tensor), source).take(MAX_RESHAPES)
}

fn is_reshape(op: Op<'_>) -> bool {
    matches!(op.opcode(), Opcode::CollapseShape | Opcode::ExpandShape)
}

/// What `tensor` was collapsed from, if that has `shape` but for unit dimensions.
fn uncollapsed<'m>(builder: Builder<'m>, tensor: Value<'m>, shape: &[i64]) -> Option<Value<'m>> {
    let long = without_units(shape);
    let is_alike = |origin: &Value<'m>| {
        origin.ty().static_shape().is_some_and(|old| without_units(&old) == long)
    };
    let source = origins(tensor).skip_while(is_alike).filter(is_alike).last()?;
    let old = source.ty().static_shape().filter(|_| source.ty().encoding().is_none())?;
    if old[..] == *shape {
        return Some(source);
    }
    if long.is_empty() {
        return None;
    }
    let mut tensor = source;
    if old.len() > long.len() {
        tensor = CollapseShape::build(builder, tensor, &unit_groups(&old));
    }
    if shape.len() > long.len() {
        let sizes: Sizes = shape.iter().map(|&extent| extent.into()).collect();
        tensor = ExpandShape::build(builder, tensor, &unit_groups(shape), &sizes);
    }
    Some(tensor)
}

/// One group for each dimension that is longer than 1.
fn unit_groups(shape: &[i64]) -> Vec<Range<usize>> {
    let mut starts: Vec<usize> = (0..shape.len()).filter(|&axis| shape[axis] != 1).collect();
    starts[0] = 0;
    starts.push(shape.len());
    starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}
