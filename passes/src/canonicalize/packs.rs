//! `linalg.pack` and `linalg.unpack`.

use kerf_dialect::linalg::Packing;
use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, Expr, ExtractSlice, Pad, Size, Window};
use kerf_ir::Value;
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::movements::replace_with_fill;
use super::sources::require_only_use;
use super::support::{Scalar, can_cast, replace_cast};

pub const PATTERNS: &[Pattern] = &[
    pattern!(needless_padding, Packing),
    pattern!(packing_of_fill, Packing),
    pattern!(packing_undone, Packing),
    pattern!(pad_into_pack, Packing),
    pattern!(slice_into_unpack, ExtractSlice),
];

/// Each dimension that is cut, with the size of its tiles if that is a constant.
fn cuts(op: Packing<'_>) -> impl Iterator<Item = (usize, Option<i64>)> {
    let size =
        |(axis, tile): (i64, Size<'_>)| (axis as usize, tile.constant().filter(|&it| it > 0));
    op.tiled_axes().into_iter().zip(op.tiles()).map(size)
}

/// Whether `other` is known to be cut into as many tiles as `plain`.
fn has_as_many_tiles<'m>(op: Packing<'m>, plain: Value<'m>, other: &[Expr<'m>]) -> bool {
    Expr::dims(plain).iter().zip(other).enumerate().all(|(axis, (a, b))| {
        let tile = cuts(op).find(|cut| cut.0 == axis).and_then(|cut| cut.1);
        let count = |extent: &Expr<'m>| {
            Some(u64::try_from(extent.constant()?).ok()?.div_ceil(tile? as u64))
        };
        a.same_as(b) || count(a).is_some_and(|tiles| count(b) == Some(tiles))
    })
}

/// A pack whose tiles divide its source needs no padding value.
fn needless_padding<'m>(op: Packing<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    op.padding().ok_or(Mismatch)?;
    let divides = |(axis, tile): (usize, Option<i64>)| {
        tile == Some(1)
            || op
                .source()
                .ty()
                .extent(axis)
                .zip(tile)
                .is_some_and(|(extent, tile)| extent % tile == 0)
    };
    require(cuts(op).all(divides), "the last tile may not be full")?;
    rewriter.begin();
    op.set([op.source(), op.destination()], None, &op.tiles());
    Ok(())
}

/// Packing or unpacking a fill or a splat gives another.
fn packing_of_fill<'m>(op: Packing<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let scalar = Scalar::filling(op.source()).filter(|_| op.result_count() == 1).ok_or(Mismatch)?;
    require(
        op.padding().is_none_or(|it| Scalar::of(it) == scalar),
        "the padding differs from the fill",
    )?;
    replace_with_fill(op.source(), op.destination(), rewriter)
}

/// A pack that is unpacked again is its source, or the start of that, and so is an unpack that is
/// packed again.
fn packing_undone<'m>(second: Packing<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let first = Packing::defining(second.source())
        .filter(|it| it.opcode() != second.opcode() && second.result_count() == 1)
        .ok_or(Mismatch)?;
    let same_tile = |(a, b): (Size<'m>, Size<'m>)| Expr::from(a).same_as(&b.into());
    let have_one_layout =
        (first.tiled_axes(), first.outer_axes()) == (second.tiled_axes(), second.outer_axes());
    require(
        have_one_layout && first.tiles().into_iter().zip(second.tiles()).all(same_tile),
        "the tiles or their order differ",
    )?;
    let (source, result) = (first.source(), second.result(0));
    let has_same_extents =
        || Expr::dims(source).iter().zip(Expr::dims(result)).all(|(a, b)| a.same_as(&b));
    if second.is(Opcode::Pack) || has_same_extents() {
        require(second.padding().is_none(), "the padding may replace elements")?;
        return replace_cast(*second, source, rewriter);
    }
    require(first.padding().is_none(), "some of the padding may be unpacked too")?;
    require(source.ty().encoding() == result.ty().encoding(), Mismatch)?;
    let builder = rewriter.begin();
    let window =
        Window::whole(&Size::dims(builder, second.destination())).made_valid(builder, source.ty());
    rewriter.replace(ExtractSlice::build_as(builder, source, &window, result.ty()))
}

/// A pad that only fills up the last tiles is the padding of the pack after it.
fn pad_into_pack<'m>(pack: Packing<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let pad = Pad::defining(pack.source())
        .filter(|it| pack.is(Opcode::Pack) && !it.is_nofold())
        .ok_or(Mismatch)?;
    let border = Scalar::border(pad)
        .filter(|_| pad.low().iter().all(|low| low.constant() == Some(0)))
        .ok_or(Mismatch)?;
    super::sources::require_pure(*pad)?;
    require(
        pack.padding().is_none_or(|it| Scalar::of(it) == border),
        "the padding differs from the border",
    )?;
    let is_static =
        pad.source().ty().static_shape().is_some() && pack.source().ty().static_shape().is_some();
    require(
        is_static && has_as_many_tiles(pack, pack.source(), &Expr::dims(pad.source())),
        "the number of tiles may change",
    )?;
    let padding = border.materialize(rewriter.begin());
    pack.set([pad.source(), pack.destination()], Some(padding), &pack.tiles());
    Ok(())
}

/// An unpack drops the end of its last tiles by itself, so a slice that only does that goes.
fn slice_into_unpack<'m>(slice: ExtractSlice<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let unpack = Packing::defining(slice.source())
        .filter(|it| it.is(Opcode::Unpack) && it.block() == slice.block())
        .ok_or(Mismatch)?;
    let (spans, ty) = (slice.footprint().spans, slice.result(0).ty());
    require(
        spans.iter().all(|span| span.offset.is(0) && span.stride.is(1) && !span.dropped),
        Mismatch,
    )?;
    require_only_use(slice.source())?;
    let sizes: Vec<_> = spans.iter().map(|span| span.size.clone()).collect();
    require(has_as_many_tiles(unpack, slice.source(), &sizes), "the number of tiles may change")?;
    let mut types: Vec<_> = unpack.operands().iter().map(|operand| operand.ty()).collect();
    types[1] = ty;
    require(
        can_cast(ty.with_shape(&vec![None; spans.len()]), slice.source().ty())
            && unpack.accepts(&types, &[ty]),
        Mismatch,
    )?;
    let builder = rewriter.begin();
    let smaller = Empty::build(builder, &slice.window().sizes(), ty);
    let unpack = builder.copy(*unpack);
    unpack.set_operand(1, smaller);
    unpack.result(0).set_type(ty);
    rewriter.replace(unpack.result(0))
}
