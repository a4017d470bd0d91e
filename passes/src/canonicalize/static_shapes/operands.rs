//! Ops in which only the types of operands and results change.

use kerf_dialect::casts::{join, join_shapes, uncast};
use kerf_dialect::prelude::*;
use kerf_dialect::{CollapseShape, Concat, FromElements, destination};
use kerf_ir::{AffineMap, Extent, List, Op, Shape, Type};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Rewriter, require};

use super::INVALID;
use crate::canonicalize::support::{begin_before, can_cast, convert, retype};

fn uncast_types(op: Op<'_>) -> List<Type<'_>> {
    op.operands().into_iter().map(|operand| uncast(operand).ty()).collect()
}

/// `ty`, knowing also the static extents of `shape`.
fn refined<'m>(ty: Type<'m>, shape: &[Extent]) -> Outcome<Type<'m>> {
    let own = ty.shape().unwrap_or_else(|| shape.into());
    Ok(ty.with_shape(&join_shapes(&own, shape).ok_or(INVALID)?))
}

fn shape(ty: Type<'_>) -> Outcome<Shape> {
    ty.shape().ok_or(Mismatch)
}

/// Gives the operands and results of `op` these types, if that is news and the verifier agrees.
fn assign<'m>(
    op: Op<'m>,
    operands: &[Type<'m>],
    results: &[Type<'m>],
    rewriter: &mut Rewriter<'m>,
) -> Outcome {
    let (old_operands, old_results) = (op.operands(), op.result_types());
    let is_same = old_operands.iter().map(|value| value.ty()).eq(operands.iter().copied());
    require(!is_same || old_results[..] != *results, Mismatch)?;
    let users_agree = old_results.iter().zip(results).all(|(&old, &new)| can_cast(old, new));
    require(users_agree && op.accepts(operands, results), INVALID)?;

    let builder = begin_before(op, rewriter);
    for (index, (old, &ty)) in old_operands.into_iter().zip(operands).enumerate() {
        if old.ty() != ty {
            op.set_operand(index, convert(builder, old, ty));
        }
    }
    op.results().into_iter().zip(results).for_each(|(result, &ty)| retype(result, ty));
    Ok(())
}

/// Fills in the one unknown among `factors`, if their product is known.
pub fn complete(factors: &mut [Extent], product: Extent) {
    let others = factors.iter().flatten().try_fold(1, |all: i64, &next| all.checked_mul(next));
    let mut unknowns = factors.iter_mut().filter(|factor| factor.is_none());
    if let (Some(unknown), None) = (unknowns.next(), unknowns.next())
        && let (Some(product), Some(others @ 1..)) = (product, others)
        && product % others == 0
    {
        *unknown = Some(product / others);
    }
}

pub fn collapse<'m>(
    op: CollapseShape<'m>,
    known: Type<'m>,
    rewriter: &mut Rewriter<'m>,
) -> Outcome {
    let (source, groups) = (uncast(op.source()).ty(), op.groups());
    let mut source_shape = shape(source)?;
    for (group, total) in groups.iter().zip(shape(known)?) {
        complete(&mut source_shape[group.clone()], total);
    }
    let source = source.with_shape(&source_shape);
    let result = CollapseShape::result_type(source, &groups).ok_or(INVALID)?;
    assign(*op, &[source], &[known.with_shape(&shape(result)?)], rewriter)
}

pub fn concat<'m>(op: Concat<'m>, known: Type<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (types, axis) = (uncast_types(*op), op.axis());
    let result = refined(known, &shape(Concat::result_type(axis, &types).ok_or(INVALID)?)?)?;
    let mut shared = shape(result)?;
    shared[axis] = None;
    let inputs: List<_> = types.iter().map(|&ty| refined(ty, &shared)).collect::<Outcome<_>>()?;
    assign(*op, &inputs, &[result], rewriter)
}

pub fn reshape<'m>(op: Op<'m>, known: Type<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (types, extents) = (uncast_types(op), uncast(op.operand(1)));
    let natural = |extent: Extent| extent.filter(|&extent| extent >= 0);
    let listed: Option<Shape> = match (FromElements::defining(extents), extents.constant()) {
        (Some(list), _) => {
            Some(list.elements().iter().map(|e| natural(e.constant_int())).collect())
        }
        (_, Some(list)) => types[1].element_count().filter(|&rank| rank <= 64).map(|rank| {
            (0..rank).map(|at| natural(list.element(&[at]).and_then(|e| e.as_int()))).collect()
        }),
        _ => None,
    };
    let result = listed.map_or(Ok(known), |listed| refined(known, &listed))?;
    let extents = result.rank().map_or(Ok(types[1]), |n| refined(types[1], &[Some(n as i64)]))?;
    assign(op, &[types[0], extents], &[result], rewriter)
}

pub fn bitcast<'m>(op: Op<'m>, known: Type<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let source = uncast(op.operand(0)).ty();
    let result = source.shape().map_or(Ok(known), |shape| refined(known, &shape))?;
    assign(op, &[source], &[result], rewriter)
}

pub fn elementwise<'m>(op: Op<'m>, known: &[Type<'m>], rewriter: &mut Rewriter<'m>) -> Outcome {
    let operands = uncast_types(op);
    // With one condition for whole tensors, the two may differ in shape.
    require(operands.first().is_some_and(|ty| ty.is_tensor()), Mismatch)?;
    let shapes = operands.iter().chain(known).filter_map(|ty| ty.shape()).map(Some);
    let shared = shapes.reduce(|a, b| join_shapes(&a?, &b?)).ok_or(Mismatch)?.ok_or(INVALID)?;
    let [operands, results] = [&operands[..], known]
        .map(|types| types.iter().map(|ty| ty.with_shape(&shared)).collect::<List<_>>());
    assign(op, &operands, &results, rewriter)
}

/// The slices that these ops move have the batch dimensions of the indices, and then the
/// dimensions of the tensor, of which those that are indexed are 1 or left out.
pub fn gather_or_scatter<'m>(op: Op<'m>, known: Type<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let mut types = uncast_types(op);
    let is_gather = op.is(Opcode::Gather);
    let (at, axes) = if is_gather { (0, "gather_dims") } else { (1, "scatter_dims") };
    let axes = op.ints(axes).ok_or(Mismatch)?;
    let (slices, tensor) = match is_gather {
        true => (known, types[0]),
        false => (types[0], join(types[1], known).ok_or(INVALID)?),
    };
    let [mut moved, mut tensor_shape, mut indices] =
        [shape(slices)?, shape(tensor)?, shape(types[at + 1])?];
    let batch = indices.len() - 1;
    let keeps_units = moved.len() == batch + tensor_shape.len();
    let inner =
        (0..).zip(&mut tensor_shape).filter_map(|(axis, extent)| match axes.contains(&axis) {
            true => keeps_units.then_some(None),
            false => Some(Some(extent)),
        });
    for (a, b) in moved.iter_mut().zip(indices[..batch].iter_mut().map(Some).chain(inner)) {
        if let Some(b) = b {
            (*a, *b) = (a.or(*b), b.or(*a));
        }
    }
    let (slices, tensor) = (slices.with_shape(&moved), tensor.with_shape(&tensor_shape));
    (types[at], types[at + 1]) = (tensor, types[at + 1].with_shape(&indices));
    if !is_gather {
        types[0] = slices;
    }
    assign(op, &types, &[if is_gather { slices } else { tensor }], rewriter)
}

pub fn destination_style<'m>(
    op: Op<'m>,
    known: &[Type<'m>],
    rewriter: &mut Rewriter<'m>,
) -> Outcome {
    let is_dynamic = |ty: Type<'m>| ty.shape().is_some_and(|shape| shape.contains(&None));
    require(op.operands().iter().any(|operand| is_dynamic(operand.ty())), Mismatch)?;
    let destinations = destination::operands(op).ok_or(Mismatch)?;
    require(!op.parent().is_some_and(|parent| parent.is(Opcode::Mask)), Mismatch)?;
    let mut types = uncast_types(op);
    for (ty, &known) in types[destinations.clone()].iter_mut().zip(known) {
        *ty = join(*ty, known).ok_or(INVALID)?;
    }
    let same_shapes = || Some(vec![AffineMap::identity(types[0].rank()?); types.len()]);
    if let Some(maps) = if op.is(Opcode::Softmax) { same_shapes() } else { op.indexing_maps() } {
        share_loop_extents(&mut types, &maps)?;
    }
    assign(op, &types, &types[destinations], rewriter)
}

fn share_loop_extents(types: &mut [Type<'_>], maps: &[AffineMap]) -> Outcome {
    let mut loops: Vec<Extent> = vec![None; maps.first().map_or(0, |map| map.dims)];
    for (ty, map) in types.iter().zip(maps) {
        for (extent, index) in ty.shape().unwrap_or_default().into_iter().zip(&map.results) {
            if let Some(dim) = index.as_dim() {
                loops[dim] = loops[dim].or(extent);
            }
        }
    }
    for (ty, map) in types.iter_mut().zip(maps).filter(|(ty, _)| ty.is_tensor()) {
        let shape: Shape = map.results.iter().map(|index| loops[index.as_dim()?]).collect();
        *ty = refined(*ty, &shape)?;
    }
    Ok(())
}
