//! What tensor types know, and which casts can fold into their neighbours.

use kerf_ir::{Builder, Extent, List, Op, Shape, Type, Value};

use crate::{Cast, destination};

/// Whether `target` has all the static information of `source`: the same element type and
/// encoding, its rank if it has one, and each of its static extents.
pub fn preserves_static_information(source: Type<'_>, target: Type<'_>) -> bool {
    let keeps = |shape: Shape| {
        target.rank() == Some(shape.len())
            && (0..)
                .zip(shape)
                .all(|(axis, extent)| extent.is_none() || extent == target.extent(axis))
    };
    source.is_tensor()
        && target.is_tensor()
        && (source.element(), source.encoding()) == (target.element(), target.encoding())
        && source.shape().is_none_or(keeps)
}

/// The tensor type that knows what either knows, unless they contradict each other or differ in
/// element type or encoding.
pub fn join<'c>(a: Type<'c>, b: Type<'c>) -> Option<Type<'c>> {
    if !a.is_tensor() || !b.is_tensor() {
        return None;
    }
    match (a == b, a.element() == b.element() && a.encoding() == b.encoding()) {
        (true, _) => Some(a),
        (false, false) => None,
        (false, true) => match (a.shape(), b.shape()) {
            (Some(shape_a), Some(shape_b)) => {
                let shape = join_shapes(&shape_a, &shape_b)?;
                let known = [(a, shape_a), (b, shape_b)].into_iter().find(|known| known.1 == shape);
                Some(known.map_or_else(|| a.with_shape(&shape), |(ty, _)| ty))
            }
            (Some(_), None) => Some(a),
            (None, _) => Some(b),
        },
    }
}

/// The shape that has the static extents of both, unless they contradict each other.
pub fn join_shapes(a: &[Extent], b: &[Extent]) -> Option<Shape> {
    let extent = |(&a, &b): (&Extent, &Extent)| (a.or(b) == b.or(a)).then_some(a.or(b));
    (a.len() == b.len()).then(|| a.iter().zip(b).map(extent).collect())?
}

/// Whether the types are equal, or ranked tensors that differ only in their encodings.
pub fn equal_ignoring_encoding(a: Type<'_>, b: Type<'_>) -> bool {
    a == b || a.is_tensor() && b.is_tensor() && a.element() == b.element() && a.shape() == b.shape()
}

/// Whether `cast` only forgets, so that its users can take its source.
pub fn can_fold_into_consumer(cast: Cast<'_>) -> bool {
    preserves_static_information(cast.result(0).ty(), cast.source().ty())
}

/// Whether `cast` only asserts, so that the op before it can give its type directly.
pub fn can_fold_into_producer(cast: Cast<'_>) -> bool {
    preserves_static_information(cast.source().ty(), cast.result(0).ty())
}

/// The source of the cast that defines `value`, if that only forgets; otherwise `value`.
pub fn uncast(value: Value<'_>) -> Value<'_> {
    Cast::defining(value).filter(|&cast| can_fold_into_consumer(cast)).map_or(value, Cast::source)
}

/// Whether an operand of `op` is a cast that [can fold into it](can_fold_into_consumer).
pub fn has_foldable_operand(op: Op<'_>) -> bool {
    (0..op.operand_count()).map(|index| op.operand(index)).any(|value| uncast(value) != value)
}

/// Bypasses each such cast, and says whether there was one. Result types stay as they are, so this
/// suits ops whose results don't depend on their operands' types; for others see [`folded`].
pub fn fold_operands(op: Op<'_>) -> bool {
    let mut has_changed = false;
    for (index, operand) in op.operands().into_iter().enumerate() {
        if uncast(operand) != operand {
            op.set_operand(index, uncast(operand));
            has_changed = true;
        }
    }
    has_changed
}

/// The operands that `op` has with each such cast bypassed, and its result types then: a
/// destination-style op's follow its destinations. Changes nothing.
///
/// In code that can't run, the verifier may reject what was hidden; [`Op::accepts`] tells.
pub fn folded<'m>(op: Op<'m>) -> (List<Value<'m>>, List<Type<'m>>) {
    let operands: List<_> = op.operands().into_iter().map(uncast).collect();
    let types = match destination::operands(op) {
        Some(destinations) => operands[destinations].iter().map(|value| value.ty()).collect(),
        None => op.result_types(),
    };
    (operands, types)
}

/// Gives a function's tensor arguments types that say more, and casts them back for its body.
pub fn narrow_arguments<'m>(function: Op<'m>, types: &[Type<'m>]) {
    for (argument, &ty) in function.body().arguments().into_iter().zip(types) {
        let loose = argument.ty();
        if ty != loose {
            let uses = argument.uses();
            argument.set_type(ty);
            let cast = Cast::build(Builder::at_start(function.body()), argument, loose);
            uses.into_iter().for_each(|each| each.op.set_operand(each.index, cast));
        }
    }
    function.set_signature(types, &function.signature().unwrap_or_default().1);
}
