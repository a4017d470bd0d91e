//! Reads of new tensors.

use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, Expr, Extract, FromElements, Generate};
use kerf_dialect::{Footprint, Splat};
use kerf_ir::{Attribute, List, Op, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Effect, Outcome, Pattern, Rewriter, effect_of, pattern, require};

use super::support::{Read, Scalar, inline, sizes_as};

pub const PATTERNS: &[Pattern] = &[
    pattern!(read_of_empty, Read),
    pattern!(read_of_fill, Read),
    pattern!(read_of_generate, Read),
    pattern!(read_of_elements, Read),
    pattern!(element_of_computation, Extract),
    pattern!(reshape_of_new, [Opcode::CollapseShape, Opcode::ExpandShape, Opcode::Reshape]),
    pattern!(uniform_generate, Generate),
    pattern!(elements_of_tensor, FromElements),
];

/// The most ops in a body that is copied for each of several reads.
const SHORT_BODY: usize = 8;

/// Declines if a smaller tensor would be made beside `tensor` and not in its place.
pub fn require_only_use(tensor: Value<'_>) -> Outcome {
    require(tensor.only_use().is_some(), "the tensor has other uses, so nothing would be saved")
}

/// Declines unless the ops in `op` can run more or less often than they do.
pub fn require_pure(op: Op<'_>) -> Outcome {
    require(effect_of(op) == Effect::Pure, "the body has side effects or reads memory")
}

/// Declines if a copy of the body of `op` for each read would make the program much longer.
pub fn require_cheap_to_copy(op: Op<'_>) -> Outcome {
    let is_short =
        || op.body().ops().enumerate().all(|(at, op)| at < SHORT_BODY && op.region_count() == 0);
    require(op.result(0).only_use().is_some() || is_short(), "the body is too long to repeat")
}

/// Declines unless a new tensor can have the `extents` of `result` without arithmetic.
pub fn require_extents_at_hand<'m>(extents: &[Expr<'m>], result: Value<'m>) -> Outcome {
    let is_at_hand = |extent: &Expr<'m>| match extent.as_extent() {
        Some((tensor, _)) => tensor != result,
        None => extent.cost() == 0,
    };
    require(extents.iter().all(is_at_hand), "the new extents would have to be computed")
}

/// A slice of `tensor.empty` is a smaller one, and an element of it may as well be zero.
fn read_of_empty<'m>(read: Read<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(Empty::is_undefined(read.source()), Mismatch)?;
    let ty = read.result(0).ty();
    let value = if read.is_element() {
        require(ty.bits().is_some_and(|bits| (1..=64).contains(&bits)), Mismatch)?;
        Scalar::constant(Attribute::from_bits(ty, 0)).ok_or(Mismatch)?.materialize(rewriter.begin())
    } else {
        read.require_no_write_back()?;
        Empty::build(rewriter.begin(), &read.sizes(), ty)
    };
    rewriter.replace(value)
}

/// An element of a splat or a fill is its scalar, and a slice of one is a smaller one.
fn read_of_fill<'m>(read: Read<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let source = read.source();
    let scalar = Scalar::filling(source).ok_or(Mismatch)?;
    if read.is_element() {
        let scalar = scalar.materialize(rewriter.begin());
        return rewriter.replace(scalar);
    }
    // A splat constant takes no work to make, so a second one costs nothing.
    if source.constant().is_none() {
        require_only_use(source)?;
    }
    read.require_no_write_back()?;
    let (builder, ty) = (rewriter.begin(), read.result(0).ty());
    let Some(fill) = source.defined_by(Opcode::Fill) else {
        return rewriter.replace(Splat::build(
            builder,
            scalar.materialize(builder),
            &read.sizes(),
            ty,
        ));
    };
    let smaller = Empty::build(builder, &read.sizes(), ty);
    let fill = builder.copy(fill);
    fill.set_operand(1, smaller);
    fill.result(0).set_type(ty);
    rewriter.replace(fill.result(0))
}

/// Only the elements of a `tensor.generate` that are read are computed.
fn read_of_generate<'m>(read: Read<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let generate = Generate::defining(read.source()).ok_or(Mismatch)?;
    require_pure(*generate)?;
    if let Some(extract) = Extract::of(*read) {
        require_cheap_to_copy(*generate)?;
        let element = inline(rewriter.begin(), generate.body(), &extract.indices())[0];
        return rewriter.replace(element);
    }
    require_only_use(read.source())?;
    require(generate.block() == read.block(), "the slice may run more often than its source")?;
    let (window, ty) = (read.window(), read.result(0).ty());
    let smaller = Generate::build(rewriter.begin(), &read.sizes(), ty, |builder, indices| {
        let point = indices.iter().map(|&index| kerf_dialect::Range::point(index)).collect();
        let position = window.compose(builder, &point).offsets();
        let position: List<_> = position.iter().map(|at| at.materialize(builder)).collect();
        inline(builder, generate.body(), &position)[0]
    });
    rewriter.replace(smaller)
}

/// A read of `tensor.from_elements` picks from its operands.
fn read_of_elements<'m>(read: Read<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let list = FromElements::defining(read.source()).ok_or(Mismatch)?;
    let positions = flat_positions(&read.footprint())?;
    if read.is_element() {
        return rewriter.replace(list.operand(positions.min().ok_or(Mismatch)?));
    }
    let ty = read.result(0).ty();
    require(ty.static_shape().is_some(), Mismatch)?;
    require_only_use(read.source())?;
    let elements: Vec<_> = positions.map(|at| list.operand(at)).collect();
    let smaller = FromElements::build(rewriter.begin(), &elements, ty);
    rewriter.replace(smaller)
}

/// Where the elements of `footprint` are in its tensor, both counted in row-major order.
pub fn flat_positions(footprint: &Footprint<'_>) -> Outcome<impl Iterator<Item = usize> + use<>> {
    let numbers = |span: &kerf_dialect::Span<'_>| {
        let (offset, size) = (span.offset.constant()?, span.size.constant()?);
        let (stride, extent) = (span.stride.constant()?, span.extent.as_ref()?.constant()?);
        let last = span.at(&Expr::from(size.checked_sub(1)?)).constant()?;
        let fits = (0..extent).contains(&offset) && (0..extent).contains(&last);
        (fits && (1..=extent).contains(&size)).then_some((offset, size, stride, extent))
    };
    let spans: Option<Vec<_>> = footprint.spans.iter().map(numbers).collect();
    let spans = spans.ok_or("the positions are not constants within the tensor")?;
    let count = footprint.volume().constant().ok_or(Mismatch)?;
    Ok((0..count).map(move |mut rest| {
        let (mut position, mut scale) = (0, 1);
        for &(offset, size, stride, extent) in spans.iter().rev() {
            position += (offset + rest % size * stride) * scale;
            (rest, scale) = (rest / size, scale * extent);
        }
        position as usize
    }))
}

/// The element of an index cast, or of a `linalg.generic` without loops, is computed as a scalar.
fn element_of_computation<'m>(extract: Extract<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let source = extract.source();
    let op = source.defining_op().ok_or(Mismatch)?;
    if matches!(op.opcode(), Opcode::IndexCast | Opcode::IndexCastUI) {
        let builder = rewriter.begin();
        let read = builder.copy(*extract);
        let element = read.result(0);
        read.set_operand(0, op.operand(0));
        element.set_type(op.operand(0).ty().element());
        return rewriter.replace(builder.convert(op.opcode(), element, source.ty().element()));
    }
    let is_scalar = |value: &Value<'m>| !value.ty().is_tensor() || value.ty().rank() == Some(0);
    let has_no_loops = || op.attribute("iterator_types").and_then(Attribute::as_array);
    require(op.is(Opcode::Generic) && op.operands().iter().all(is_scalar), Mismatch)?;
    require(has_no_loops().is_some_and(|loops| loops.is_empty()), Mismatch)?;
    require_pure(op)?;
    // A body that only yields has no work to repeat.
    if op.body().first() != op.body().terminator() {
        require_only_use(source)?;
        require(op.result_count() == 1 && op.block() == extract.block(), Mismatch)?;
    }
    let builder = rewriter.begin();
    let element = |value: Value<'m>| match value.ty().is_tensor() {
        true => Extract::build(builder, value, &[]),
        false => value,
    };
    let arguments: List<_> = op.operands().into_iter().map(element).collect();
    rewriter.replace(inline(builder, op.body(), &arguments)[source.index()])
}

/// A reshape of `tensor.empty`, `splat` or `from_elements` is such an op of the new shape.
fn reshape_of_new<'m>(reshape: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (source, result) = (reshape.operand(0), reshape.result(0));
    let new = source.defining_op().ok_or(Mismatch)?;
    require(
        Empty::is_undefined(source) || matches!(new.opcode(), Opcode::Splat | Opcode::FromElements),
        Mismatch,
    )?;
    result.ty().rank().ok_or(Mismatch)?;
    if let Some(list) = FromElements::of(new) {
        require(result.ty().static_shape().is_some(), Mismatch)?;
        require_only_use(source)?;
        let reshaped = FromElements::build(rewriter.begin(), &list.elements(), result.ty());
        return rewriter.replace(reshaped);
    }
    let extents = Expr::dims(result);
    require_extents_at_hand(&extents, result)?;
    if new.is(Opcode::Splat) {
        require_only_use(source)?;
    }
    let builder = rewriter.begin();
    let sizes = sizes_as(builder, &extents, result.ty());
    rewriter.replace(match Splat::of(new) {
        Some(splat) => Splat::build(builder, splat.scalar(), &sizes, result.ty()),
        None => Empty::build(builder, &sizes, result.ty()),
    })
}

/// A `tensor.generate` that ignores its indices is a splat.
fn uniform_generate<'m>(generate: Generate<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let element = generate.body().yielded()[0];
    require(element.constant().is_some() || !element.is_defined_inside(*generate), Mismatch)?;
    require_pure(*generate)?;
    let (builder, ty) = (rewriter.begin(), generate.result(0).ty());
    let scalar = Scalar::of(element).materialize(builder);
    rewriter.replace(Splat::build(builder, scalar, &generate.sizes(), ty))
}

/// A list of all the elements of a tensor, in order, is that tensor.
fn elements_of_tensor<'m>(list: FromElements<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let elements = list.elements();
    let tensor = Extract::defining(*elements.first().ok_or(Mismatch)?).ok_or(Mismatch)?.source();
    let is_in_place = |(at, &element): (usize, &Value<'m>)| {
        let read = Read::defining(element).filter(|read| read.source() == tensor);
        read.and_then(|read| flat_positions(&read.footprint()).ok()?.next()) == Some(at)
    };
    require(tensor.ty() == list.result(0).ty(), Mismatch)?;
    require(elements.iter().enumerate().all(is_in_place), Mismatch)?;
    rewriter.replace(tensor)
}
