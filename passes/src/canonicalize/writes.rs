//! Writes.

use kerf_dialect::{
    Cast, Empty, ExtractSlice, Footprint, InsertSlice, Pad, Range, Size, SliceWrite, Window,
};
use kerf_ir::Value;
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::concats::adjoin;
use super::pads::{border, require_plain};
use super::support::{
    Read, Scalar, Write, can_cast, is_whole, skip_disjoint_writes, with_unit_dims,
};

pub const PATTERNS: &[Pattern] = &[
    pattern!(empty_insert, SliceWrite),
    pattern!(whole_insert, InsertSlice),
    pattern!(redundant_insert, Write),
    pattern!(nested_update, InsertSlice),
    pattern!(adjacent_inserts, InsertSlice),
    pattern!(pad_into_fill, InsertSlice),
];

/// How many uses of a `tensor.empty` are searched for a slice.
const USES: usize = 16;

/// An insert of no elements, or of undefined ones, leaves its destination as it is.
fn empty_insert<'m>(insert: SliceWrite<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let source = insert.source();
    let may_be_empty = source.ty().element_count().is_none_or(|count| count == 0);
    let is_empty = || Footprint::of(*insert).is_some_and(|window| window.is_empty().is_yes());
    require(Empty::is_undefined(source) || may_be_empty && is_empty(), Mismatch)?;
    if insert.result_count() == 0 {
        rewriter.erase()
    } else {
        rewriter.replace(insert.destination())
    }
}

/// An insert over all of its destination is its source, with any unit dimensions that it lacks.
fn whole_insert<'m>(insert: InsertSlice<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (source, ty) = (insert.source(), insert.result(0).ty());
    let counts = source.ty().element_count().zip(ty.element_count());
    require(
        counts.is_none_or(|(a, b)| a == b)
            && is_whole(&insert.footprint(), insert.destination(), rewriter),
        Mismatch,
    )?;
    let window = insert.window();
    let expanded =
        source.ty().with_shape(&window.sizes().iter().map(|s| s.extent()).collect::<Vec<_>>());
    require(can_cast(expanded, ty), "the source has another encoding")?;
    let sizes: Vec<_> = window.ranges.iter().map(|r| (!r.dropped).then_some(r.size)).collect();
    let builder = rewriter.begin();
    rewriter.replace(Cast::build(builder, with_unit_dims(builder, source, &sizes), ty))
}

/// An insert of what the destination already has there is that destination: its own slice or
/// element, or more of the scalar that fills it.
fn redundant_insert<'m>(write: Write<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let source = write.source();
    let scalar =
        if write.is_element() { Some(Scalar::of(source)) } else { Scalar::filling(source) };
    let refills = |scalar| {
        let before = skip_disjoint_writes(write.destination(), &write.footprint(), rewriter);
        Scalar::filling(before) == Some(scalar)
    };
    require(is_own_part(source, write, rewriter) || scalar.is_some_and(refills), Mismatch)?;
    rewriter.replace(write.destination())
}

/// The tensor that `value` was read from, if that was at the window that `write` writes.
pub fn read_at<'m>(value: Value<'m>, write: Write<'m>) -> Option<(Value<'m>, Footprint<'m>)> {
    let read = Read::defining(value)?;
    // Most slices are all constants, and go somewhere else.
    let is_constant = read.operand_count() == 1 && write.operand_count() == 2;
    if is_constant && read.attribute("static_offsets") != write.attribute("static_offsets") {
        return None;
    }
    (read.source().ty().rank() == write.destination().ty().rank()).then_some(())?;
    let footprint = write.footprint();
    read.footprint().equals(&footprint).is_yes().then_some((read.source(), footprint))
}

/// Whether `value` is what the destination of `write` has at the window of `write`.
fn is_own_part<'m>(value: Value<'m>, write: Write<'m>, rewriter: &Rewriter<'m>) -> bool {
    read_at(value, write).is_some_and(|(tensor, footprint)| {
        let earliest = |tensor| skip_disjoint_writes(tensor, &footprint, rewriter);
        tensor == write.destination() || earliest(tensor) == earliest(write.destination())
    })
}

/// The writes that lead to `last`, in order, as far back as nothing else sees their results.
pub fn run_up_to(last: Write<'_>) -> Vec<Write<'_>> {
    let previous = |write: &Write<'_>| write.destination().only_use().is_some();
    let mut run = vec![last];
    while let Some(write) =
        run.last().copied().filter(previous).and_then(|w| Write::defining(w.destination()))
    {
        run.push(write);
    }
    run.reverse();
    run
}

/// Inserts into a tile that is then written back where it came from go straight to the tensor.
/// So do inserts into a `tensor.empty` that is inserted in turn.
fn nested_update<'m>(insert: InsertSlice<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let outer = Write::of(*insert).ok_or(Mismatch)?;
    let last = Write::defining(insert.source()).ok_or(Mismatch)?;
    require(insert.source().only_use().is_some(), "the updated tile is needed too")?;
    let run = run_up_to(last);
    let tile = run[0].destination();
    let is_background = Empty::is_undefined(tile) || is_own_part(tile, outer, rewriter);
    require(is_background, "the rest of the tile may differ from the destination")?;
    require(run.iter().all(|write| write.block() == insert.block()), Mismatch)?;
    // An update of a slice of an empty tile would lose its place in that tile.
    let is_shared = Empty::is_undefined(tile)
        && tile.some_uses(USES).iter().any(|each| ExtractSlice::of(each.op).is_some());
    require(!is_shared, Mismatch)?;

    let (builder, window) = (rewriter.begin(), insert.window());
    let repeat = |tensor, write: &Write<'m>| {
        write.repeat(builder, tensor, window.compose(builder, &write.window()))
    };
    rewriter.replace(run.iter().fold(insert.destination(), repeat))
}

/// Adjacent slices of one tensor that are inserted next to each other are inserted as one.
fn adjacent_inserts<'m>(second: InsertSlice<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let first = InsertSlice::defining(second.destination()).ok_or(Mismatch)?;
    let [a, b] = [first, second].map(|insert| ExtractSlice::defining(insert.source()));
    let (a, b) = a.zip(b).filter(|(a, b)| a.source() == b.source()).ok_or(Mismatch)?;
    let (tensor, destination) = (a.source(), first.destination());
    require(
        second.destination().only_use().is_some() && first.block() == second.block(),
        Mismatch,
    )?;
    // Slices that are needed anyway would leave as many ops as before.
    require(a.result(0).only_use().is_some() || b.result(0).only_use().is_some(), Mismatch)?;
    require(a.result(0).ty().rank() == b.result(0).ty().rank(), Mismatch)?;
    let (reads, writes) = ([a.footprint(), b.footprint()], [first.footprint(), second.footprint()]);
    let join = |axis: usize, [x, y]: [usize; 2]| {
        let contiguous = |pair: &[Footprint<'m>; 2]| {
            let (at, joined) = adjoin(&pair[x], &pair[y], axis)?;
            joined.spans[at].stride.is(1).then_some(joined)
        };
        contiguous(&writes).and_then(|written| Some((contiguous(&reads)?, written)))
    };
    let mut axes = 0..a.result(0).ty().rank().unwrap_or(0);
    let joined = axes.find_map(|axis| join(axis, [0, 1]).or_else(|| join(axis, [1, 0])));
    let (read, written) =
        joined.ok_or("the slices, or their places, are not known to be adjacent")?;

    let builder = rewriter.begin();
    let read = read.materialize(builder).made_valid(builder, tensor.ty());
    let slice = ExtractSlice::build_as(
        builder,
        tensor,
        &read,
        second.source().ty().with_shape(&read.shape()),
    );
    let written = with_sizes(written.materialize(builder), read.kept().map(|range| range.size));
    second.set(slice, destination, &written.made_valid(builder, destination.ty()));
    Ok(())
}

/// `window` with the sizes of its kept dimensions spelled as `sizes`.
fn with_sizes<'m>(mut window: Window<'m>, sizes: impl IntoIterator<Item = Size<'m>>) -> Window<'m> {
    let kept = window.ranges.iter_mut().filter(|range| !range.dropped);
    kept.zip(sizes).for_each(|(range, size)| range.size = size);
    window
}

/// A pad that is inserted into a fill of its border's scalar needs only its source inserted.
fn pad_into_fill<'m>(insert: InsertSlice<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let pad = Pad::defining(insert.source()).ok_or(Mismatch)?;
    let (footprint, destination) = (insert.footprint(), insert.destination());
    let background = Scalar::filling(skip_disjoint_writes(destination, &footprint, rewriter));
    require(background.ok_or(Mismatch)? == border(pad)?, "the border differs from the fill")?;
    require_plain(pad)?;

    let builder = rewriter.begin();
    let ranges = pad.low().into_iter().zip(Size::dims(builder, pad.source()));
    let inside = ranges.map(|(low, size)| Range::new(low, size, 1)).collect();
    let window = insert.window().compose(builder, &inside).made_valid(builder, destination.ty());
    insert.set(pad.source(), destination, &window);
    Ok(())
}
