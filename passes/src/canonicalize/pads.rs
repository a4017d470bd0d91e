//! Pads.

use kerf_dialect::{Cast, Expr, Extract, ExtractSlice, Footprint, Pad, Size, Sizes};
use kerf_dialect::{Span, Splat};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::sources::{
    require_cheap_to_copy, require_extents_at_hand, require_only_use, require_pure,
};
use super::support::{Read, Scalar, can_cast, inline, replace_cast, retype, sizes_as};

pub const PATTERNS: &[Pattern] = &[
    pattern!(zero_pad, Pad),
    pattern!(pad_of_pad, Pad),
    pattern!(pad_of_fill, Pad),
    pattern!(read_of_pad, Read),
    pattern!(slice_across_pad, ExtractSlice),
];

/// Declines unless `pad` only adds a border, and may go.
pub fn require_plain(pad: Pad<'_>) -> Outcome {
    require(!pad.is_nofold(), "the pad is marked `nofold`")?;
    let mut padding = pad.low().into_iter().chain(pad.high()).map(Expr::from);
    require(padding.all(|size| size.constant().is_none_or(|n| n >= 0)), "the padding is negative")?;
    require_pure(*pad)
}

pub fn border(pad: Pad<'_>) -> Outcome<Scalar<'_>> {
    Ok(Scalar::border(pad).ok_or("the border depends on the position")?)
}

/// Where the source is in the result.
fn interior(pad: Pad<'_>) -> Footprint<'_> {
    let spans = pad.low().into_iter().zip(Expr::dims(pad.source()));
    let spans: Footprint<'_> = spans.map(|(low, extent)| Span::new(low, extent, 1)).collect();
    spans.within(Expr::dims(pad.result(0)))
}

/// A pad that adds nothing is its source.
fn zero_pad<'m>(pad: Pad<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (before, after) = (Expr::dims(pad.source()), Expr::dims(pad.result(0)));
    let adds_nothing = |(axis, (low, high)): (usize, (Size<'m>, Size<'m>))| {
        before[axis].same_as(&after[axis]) || [low, high].map(Size::constant) == [Some(0); 2]
    };
    require(pad.low().into_iter().zip(pad.high()).enumerate().all(adds_nothing), Mismatch)?;
    require_plain(pad)?;
    replace_cast(*pad, pad.source(), rewriter)
}

/// Two pads with the same border become one.
fn pad_of_pad<'m>(pad: Pad<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let inner = Pad::defining(pad.source()).ok_or(Mismatch)?;
    require_plain(inner)?;
    require_pure(*pad)?;
    require(border(inner)? == border(pad)?, "the borders differ")?;
    // The types must stay true when the sums fold.
    let ty = pad.result(0).ty();
    let sides =
        inner.low().into_iter().zip(inner.high()).zip(pad.low().into_iter().zip(pad.high()));
    let fits = |a: Size<'m>, b: Size<'m>| {
        a.constant().zip(b.constant()).is_none_or(|(a, b)| a.checked_add(b).is_some())
    };
    require(sides.clone().all(|((a, b), (c, d))| fits(a, c) && fits(b, d)), Mismatch)?;
    let totals = sides.zip(inner.source().ty().shape().unwrap_or_default()).map(
        |(((a, b), (c, d)), extent)| {
            [a, b, c, d]
                .into_iter()
                .try_fold(extent?, |sum, size| sum.checked_add(size.constant()?))
        },
    );
    let shape = kerf_dialect::casts::join_shapes(
        &totals.collect::<Vec<_>>(),
        &ty.shape().unwrap_or_default(),
    );
    let shape = shape.filter(|shape| shape.iter().flatten().all(|&n| n >= 0)).ok_or(Mismatch)?;

    let builder = rewriter.begin();
    let sum = |a: Sizes<'m>, b: Sizes<'m>| -> Sizes<'m> {
        a.into_iter().zip(b).map(|(a, b)| a.plus(builder, b)).collect()
    };
    pad.set(inner.source(), &sum(inner.low(), pad.low()), &sum(inner.high(), pad.high()));
    retype(pad.result(0), ty.with_shape(&shape));
    Ok(())
}

/// A pad of a fill or splat of its border's scalar is a larger splat.
fn pad_of_fill<'m>(pad: Pad<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let scalar = Scalar::filling(pad.source()).ok_or(Mismatch)?;
    require(scalar == border(pad)?, "the border differs from the fill")?;
    require_plain(pad)?;
    let (result, extents) = (pad.result(0), Expr::dims(pad.result(0)));
    require_extents_at_hand(&extents, result)?;
    let builder = rewriter.begin();
    let sizes = sizes_as(builder, &extents, result.ty());
    rewriter.replace(Splat::build(builder, scalar.materialize(builder), &sizes, result.ty()))
}

/// A read inside the border is a read of the source, and a read of the border alone needs no
/// source.
fn read_of_pad<'m>(read: Read<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let pad = Pad::defining(read.source()).ok_or(Mismatch)?;
    require_plain(pad)?;
    let (footprint, interior) = (read.footprint(), interior(pad));
    if let Some(inside) = footprint.relative_to(&interior) {
        read.require_no_write_back()?;
        return read.redirect(pad.source(), &inside, rewriter);
    }
    require(
        footprint.is_disjoint(&interior).is_yes(),
        "the read may cross the edge of the source",
    )?;
    if let Some(extract) = Extract::of(*read) {
        require_cheap_to_copy(*pad)?;
        let element = inline(rewriter.begin(), pad.body(), &extract.indices())[0];
        return rewriter.replace(element);
    }
    let border = border(pad)?;
    require_only_use(read.source())?;
    let (builder, ty) = (rewriter.begin(), read.result(0).ty());
    rewriter.replace(Splat::build(builder, border.materialize(builder), &read.sizes(), ty))
}

/// A slice that crosses the border is a smaller pad of a slice.
fn slice_across_pad<'m>(slice: ExtractSlice<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let pad = Pad::defining(slice.source()).ok_or(Mismatch)?;
    let (footprint, ty) = (slice.footprint(), slice.result(0).ty());
    let encodings_agree = ty.encoding() == pad.source().ty().encoding();
    require(encodings_agree && ty.rank() == Some(footprint.spans.len()), Mismatch)?;
    require_plain(pad)?;
    let border = border(pad)?;
    require_only_use(slice.source())?;
    require(pad.block() == slice.block(), Mismatch)?;
    let (low, high, interior) = (pad.low(), pad.high(), interior(pad));
    let cut = |(axis, span): (usize, &Span<'m>)| {
        let source = &interior.spans[axis];
        if [low[axis], high[axis]] == [Size::Constant(0); 2] {
            Some((span.clone(), [low[axis], high[axis]]))
        } else if span.is_whole() {
            Some((Span::whole(source.size.clone()), [low[axis], high[axis]]))
        } else {
            overlap(span, source)
        }
    };
    let cuts: Option<Vec<_>> = footprint.spans.iter().enumerate().map(cut).collect();
    let cuts = cuts.ok_or("it is not known how much of the border is read")?;
    let [low, high] = [0, 1].map(|side| cuts.iter().map(|cut| cut.1[side]).collect::<Sizes<'m>>());
    let inside: Footprint<'m> = cuts.into_iter().map(|cut| cut.0).collect();
    let shape: Vec<_> =
        inside.spans.iter().map(|span| span.size.constant().filter(|&n| n >= 0)).collect();
    let padded = Pad::result_type(ty.with_shape(&shape), &low, &high).ok_or(Mismatch)?;
    require(can_cast(padded, ty), Mismatch)?;

    let builder = rewriter.begin();
    let window = inside.materialize(builder);
    let source =
        ExtractSlice::build(builder, pad.source(), &window.made_valid(builder, pad.source().ty()));
    let border = border.materialize(builder);
    let smaller = Pad::build(builder, source, &low, &high, |_, _| border);
    rewriter.replace(Cast::build(builder, smaller, ty))
}

/// The part of `source` that `span` has, and how much of `span` lies before and after it.
fn overlap<'m>(span: &Span<'m>, source: &Span<'m>) -> Option<(Span<'m>, [Size<'m>; 2])> {
    let start = span.offset.distance_from(&source.offset).filter(|_| span.stride.is(1))?;
    let end = start.checked_add(span.size.constant()?)?;
    let (first, last) = (start.max(0), end.min(source.size.constant()?));
    (first < last)
        .then(|| (Span::new(first, last - first, 1), [(first - start).into(), (end - last).into()]))
}
