//! Vector transfers on tensors.

use kerf_dialect::prelude::*;
use kerf_dialect::vector::Transfer;
use kerf_dialect::{Expr, ExtractSlice, Footprint, InsertSlice, Interval, Range, Span, Window};
use kerf_ir::{AffineExpr, AffineMap, Attribute, Builder, List, Op, Type, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::support::{Scalar, replace_cast, replace_with_block};

pub const PATTERNS: &[Pattern] = &[
    pattern!(full_mask, [Opcode::Mask]),
    pattern!(transfer_in_bounds, Transfer),
    pattern!(vector_of_fill, Transfer),
    pattern!(vector_of_write, Transfer),
    pattern!(vector_of_slice, Transfer),
    pattern!(vector_written_back, Transfer),
    pattern!(overwritten_vector, Transfer),
    pattern!(insert_of_vector, InsertSlice),
];

/// How many earlier writes are looked at.
const MAX_WRITES: usize = 32;

/// Declines unless a transfer is a plain one, whose every lane is a number of a tensor.
fn plain(transfer: Transfer<'_>) -> Outcome<Transfer<'_>> {
    let (base, vector) = (transfer.base().ty(), transfer.vector().ty());
    require(
        base.is_tensor() && base.element() == vector.element() && !vector.has_scalable_axis(),
        Mismatch,
    )?;
    let is_masked =
        transfer.mask().is_some() || transfer.parent().is_some_and(|it| it.is(Opcode::Mask));
    require(!is_masked, "some lanes may be masked off").map(|()| transfer)
}

fn plain_read(transfer: Transfer<'_>) -> Outcome<Transfer<'_>> {
    require(!transfer.is_write(), Mismatch).and_then(|()| plain(transfer))
}

fn plain_write(value: Value<'_>) -> Outcome<Transfer<'_>> {
    plain(Transfer::defining(value).filter(|it| it.is_write()).ok_or(Mismatch)?)
}

fn require_in_bounds(transfer: Transfer<'_>) -> Outcome {
    require(!transfer.in_bounds().contains(&false), "some lanes may be out of bounds")
}

/// The number of lanes along each dimension of the tensor.
fn lanes(transfer: Transfer<'_>) -> List<i64> {
    let (axes, shape) =
        (transfer.axes(), transfer.vector().ty().static_shape().unwrap_or_default());
    (0..transfer.indices().len())
        .map(|axis| axes.iter().position(|&it| it == Some(axis)).map_or(1, |at| shape[at]))
        .collect()
}

/// The places of all lanes, which are elements only if the transfer is in bounds.
fn footprint(transfer: Transfer<'_>) -> Footprint<'_> {
    transfer
        .indices()
        .into_iter()
        .zip(lanes(transfer))
        .map(|(at, lanes)| Range::new(at, lanes, 1))
        .collect::<Window<'_>>()
        .footprint()
}

fn have_same_lanes<'m>(a: Transfer<'m>, b: Transfer<'m>) -> bool {
    lanes(a) == lanes(b)
        && a.indices().into_iter().zip(b.indices()).all(|(a, b)| Expr::from(a).same_as(&b.into()))
}

/// A mask that is all true goes.
fn full_mask<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (mask, shape) = (op.operand(0), op.operand(0).ty().static_shape().unwrap_or_default());
    let sizes = mask.defining_op().and_then(|it| match it.opcode() {
        Opcode::ConstantMask => it.ints("mask_dim_sizes"),
        Opcode::CreateMask => it.operands().into_iter().map(Value::constant_int).collect(),
        _ => None,
    });
    let covers = |sizes: List<i64>| {
        !mask.ty().has_scalable_axis()
            && sizes.len() == shape.len()
            && sizes.iter().zip(&shape).all(|(size, lanes)| size >= lanes)
    };
    require(super::scalars::integer(mask) == Some(-1) || sizes.is_some_and(covers), Mismatch)?;
    let builder = rewriter.begin();
    replace_with_block(op.body(), builder, rewriter)
}

/// A transfer says so in each dimension in which it is known to stay inside its tensor.
fn transfer_in_bounds<'m>(transfer: Transfer<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (base, vector, old) = (transfer.base(), transfer.vector().ty(), transfer.in_bounds());
    require(
        base.ty().is_tensor() && old.contains(&false) && !vector.has_scalable_axis(),
        Mismatch,
    )?;
    let is_inside = |(lane, axis): (usize, Option<usize>)| {
        let Some(axis) = axis.filter(|_| !old[lane]) else { return Some(true) };
        let (start, extent) =
            (Interval::of(transfer.indices()[axis])?, Expr::dim(base, axis).constant()?);
        Some(start.high + i128::from(vector.extent(lane)?) <= extent.into())
    };
    let new: Vec<_> =
        transfer.axes().into_iter().enumerate().map(|it| is_inside(it) == Some(true)).collect();
    require(new != old, "some lanes may be out of bounds")?;
    let context = rewriter.begin().context();
    let flags: List<_> =
        new.iter().map(|&flag| Attribute::int(Type::int(context, 1), -i64::from(flag))).collect();
    transfer.set_attribute("in_bounds", Attribute::array(context, &flags));
    Ok(())
}

/// A vector that is read from a fill or a splat is a broadcast of its scalar.
fn vector_of_fill<'m>(read: Transfer<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let scalar = Scalar::filling(read.base()).ok_or(Mismatch)?;
    if Scalar::of(plain_read(read)?.operand(read.operand_count() - 1)) != scalar {
        require_in_bounds(read)?;
    }
    let (builder, ty) = (rewriter.begin(), read.vector().ty());
    rewriter.replace(match scalar {
        Scalar::Constant(number) if number.to_bits().is_some() => builder.splat(ty, number),
        scalar => builder.broadcast(scalar.materialize(builder), ty),
    })
}

/// A read goes past the writes that miss it. If the next one has the same lanes, it is the vector
/// that was written, transposed and broadcast as the read asks.
fn vector_of_write<'m>(read: Transfer<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let mut write = plain_write(read.base())?;
    let (own, mut passed) = (footprint(plain_read(read)?), 0);
    while passed < MAX_WRITES
        && [read, write].iter().all(|&it| require_in_bounds(it).is_ok())
        && footprint(write).is_disjoint(&own).is_yes()
    {
        passed += 1;
        let Ok(earlier) = plain_write(write.base()) else {
            rewriter.begin();
            read.set_operand(0, write.base());
            return Ok(());
        };
        write = earlier;
    }
    require(have_same_lanes(read, write), "the write may have only some of the lanes")?;
    require_in_bounds(read).or_else(|_| require_in_bounds(write))?;
    let (wanted, written) = (read.axes(), write.axes());
    require(written.iter().all(|axis| wanted.contains(axis)), Mismatch)?;
    // New dimensions come first, and are then moved to their places.
    let (added, kept): (Vec<_>, Vec<_>) =
        (0..wanted.len()).partition(|&at| !written.contains(&wanted[at]));
    let place = |at: usize| {
        written
            .iter()
            .position(|&it| it == wanted[at])
            .map(|it| it + added.len())
            .or(added.iter().position(|&it| it == at))
    };
    let order: Vec<_> = (0..wanted.len()).filter_map(place).map(|it| it as i64).collect();
    let (ty, mut vector) = (read.vector().ty(), write.vector());
    let extents = added
        .iter()
        .filter_map(|&at| ty.extent(at))
        .chain(vector.ty().static_shape().unwrap_or_default());
    let wide = Type::shaped_vector(&extents.collect::<List<_>>(), ty.element());
    let builder = rewriter.begin();
    if kept.len() < wanted.len() {
        vector = builder.broadcast(vector, wide);
    }
    if !order.is_sorted() {
        vector = builder
            .op(Opcode::VectorTranspose.name())
            .operands(&[vector])
            .ints("permutation", &order)
            .value(ty);
    }
    rewriter.replace(vector)
}

/// The same transfer on `tensor`, of which its own is the slice at `window`.
fn through<'m>(
    builder: Builder<'m>,
    transfer: Transfer<'m>,
    tensor: Value<'m>,
    window: &Window<'m>,
) -> Value<'m> {
    let start =
        window.compose(builder, &transfer.indices().into_iter().map(Range::point).collect());
    let indices: List<_> = start.offsets().iter().map(|at| at.materialize(builder)).collect();
    let kept: Vec<_> =
        (0..window.ranges.len()).filter(|&axis| !window.ranges[axis].dropped).collect();
    let axes = transfer
        .axes()
        .into_iter()
        .map(|axis| axis.map_or(AffineExpr::Constant(0), |axis| AffineExpr::Dim(kept[axis])));
    let (op, ty) = match transfer.is_write() {
        true => (
            builder
                .op(transfer.name())
                .group(&[transfer.vector()])
                .group(&[tensor])
                .group(&indices),
            tensor.ty(),
        ),
        false => (
            builder
                .op(transfer.name())
                .group(&[tensor])
                .group(&indices)
                .group(&transfer.operand_group(2)),
            transfer.vector().ty(),
        ),
    };
    let map = AffineMap::new(indices.len(), axes).to_attribute(builder.context());
    let in_bounds = transfer.attribute("in_bounds").expect("the op is valid");
    op.group(&[]).attribute("permutation_map", map).attribute("in_bounds", in_bounds).value(ty)
}

fn require_unit_strides(window: &Window<'_>) -> Outcome {
    require(window.kept().all(|range| range.stride.constant() == Some(1)), "the slice has gaps")
}

/// A vector that is read from a slice is read from the tensor behind it.
fn vector_of_slice<'m>(read: Transfer<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let slice = ExtractSlice::defining(read.base()).ok_or(Mismatch)?;
    require_in_bounds(plain_read(read)?)?;
    require_unit_strides(&slice.window())?;
    let vector = through(rewriter.begin(), read, slice.source(), &slice.window());
    rewriter.replace(vector)
}

fn covers_its_tensor(transfer: Transfer<'_>) -> bool {
    let is_whole = |(span, extent): (&Span<'_>, Expr<'_>)| {
        span.offset.is(0) && span.size.constant() == extent.constant()
    };
    footprint(transfer).spans.iter().zip(Expr::dims(transfer.base())).all(is_whole)
}

/// A vector that is written back where it was read changes nothing, and one that is all of two
/// tensors makes the second the first.
fn vector_written_back<'m>(write: Transfer<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let read = Transfer::defining(write.vector()).filter(|_| write.is_write()).ok_or(Mismatch)?;
    let (write, read) = (plain(write)?, plain_read(read)?);
    require(read.axes() == write.axes() && have_same_lanes(read, write), Mismatch)?;
    require(
        read.base() == write.base() || covers_its_tensor(read) && covers_its_tensor(write),
        Mismatch,
    )?;
    replace_cast(*write, read.base(), rewriter)
}

/// A write goes if a later one has the same lanes, and nothing can read it in between.
fn overwritten_vector<'m>(last: Transfer<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(last.is_write() && Transfer::defining(last.base()).is_some(), Mismatch)?;
    let mut later = plain(last)?;
    for _ in 0..MAX_WRITES {
        let earlier = plain_write(later.base())?;
        require(later.base().only_use().is_some(), "the earlier write may be read")?;
        if have_same_lanes(earlier, last) {
            rewriter.begin();
            later.set_operand(1, earlier.base());
            return Ok(());
        }
        later = earlier;
    }
    Err(Mismatch)
}

/// A vector that fills a tile is written straight to where the tile is inserted.
fn insert_of_vector<'m>(insert: InsertSlice<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let write = plain_write(insert.source())?;
    require(covers_its_tensor(write), "the vector is only a part of the tile")?;
    require_in_bounds(write)?;
    require_unit_strides(&insert.window())?;
    let written = through(rewriter.begin(), write, insert.destination(), &insert.window());
    rewriter.replace(written)
}
