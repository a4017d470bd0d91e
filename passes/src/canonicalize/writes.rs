//! Writes.

use kerf_dialect::{Cast, Empty, Expr, ExtractSlice, Footprint, InsertSlice, Size, destination};
use kerf_ir::{Builder, Op, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};
use rustc_hash::FxHashMap;

use super::support::{Bases, Read, Scalar, Tree, Write, can_cast, forget, replace_cast};
use super::support::{skip_disjoint_writes, with_unit_dims};

pub const PATTERNS: &[Pattern] = &[
    pattern!(empty_insert, ["tensor.insert_slice", "tensor.parallel_insert_slice"]),
    pattern!(whole_insert, InsertSlice),
    pattern!(redundant_insert, Write),
    pattern!(nested_update, InsertSlice),
    pattern!(overwritten_inserts, Write).late(),
    pattern!(inserts_rebuild_source, Write).late(),
    pattern!(inserts_cover_destination, Write).late(),
];

/// How many later writes are examined for one that may have been overwritten.
const CANDIDATES: usize = 16;

/// An insert of no elements, or of undefined ones, leaves its destination as it is.
fn empty_insert<'m>(insert: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let source = insert.operand(0);
    let may_be_empty = source.ty().element_count().is_none_or(|count| count == 0);
    let is_empty = || Footprint::of(insert).is_some_and(|window| window.is_empty().is_yes());
    require(Empty::defining(source).is_some() || may_be_empty && is_empty(), Mismatch)?;
    if insert.result_count() == 0 { rewriter.erase() } else { rewriter.replace(insert.operand(1)) }
}

/// An insert over all of its destination is its source, with any unit dimensions that it lacks.
fn whole_insert<'m>(insert: InsertSlice<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (source, ty) = (insert.source(), insert.result(0).ty());
    let counts = source.ty().element_count().zip(ty.element_count());
    require(counts.is_none_or(|(a, b)| a == b) && insert.footprint().is_whole(), Mismatch)?;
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
fn read_at<'m>(value: Value<'m>, write: Write<'m>) -> Option<(Value<'m>, Footprint<'m>)> {
    let read = Read::defining(value)?;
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
fn run_up_to(last: Write<'_>) -> Vec<Write<'_>> {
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

/// The run that ends in `last`, unless it goes on. This way each run is looked at once.
fn complete_run(last: Write<'_>) -> Outcome<Vec<Write<'_>>> {
    let next = last.result(0).only_use().filter(|next| next.index == 1);
    require(next.and_then(|next| Write::of(next.op)).is_none(), Mismatch)?;
    Ok(run_up_to(last))
}

/// Inserts into a tile that is then written back where it came from go straight to the tensor.
/// So do inserts into a `tensor.empty` that is inserted in turn.
fn nested_update<'m>(insert: InsertSlice<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let outer = Write::of(*insert).ok_or(Mismatch)?;
    let run = run_up_to(Write::defining(insert.source()).ok_or(Mismatch)?);
    let tile = run[0].destination();
    let is_background = Empty::defining(tile).is_some() || is_own_part(tile, outer, rewriter);
    require(is_background, "the rest of the tile may differ from the destination")?;
    let is_private = run.iter().all(|write| write.block() == insert.block());
    require(is_private && insert.source().only_use().is_some(), "the updated tile is needed too")?;
    let (footprint, window) = (insert.footprint(), insert.window());
    let stays_inside = |write: &Write<'m>| footprint.composes_in_bounds(&write.footprint());
    require(run.iter().all(stays_inside), "if an insert is empty, it could end up out of bounds")?;
    // An update of a slice of an empty tile would lose its place in that tile.
    let is_shared = Empty::defining(tile).is_some()
        && tile.some_uses(CANDIDATES).iter().any(|each| ExtractSlice::of(each.op).is_some());
    require(!is_shared, Mismatch)?;

    let builder = rewriter.begin();
    let repeat = |tensor, write: &Write<'m>| {
        write.repeat(builder, tensor, window.compose(builder, &write.window()))
    };
    rewriter.replace(run.iter().fold(insert.destination(), repeat))
}

/// An insert goes if later ones overwrite all of it before anything can read it.
fn overwritten_inserts<'m>(last: Write<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let run = complete_run(last)?;
    require(run.len() > 1, Mismatch)?;
    let footprints: Vec<_> = run.iter().map(|write| write.footprint()).collect();
    let mut bases = Bases::default();
    let bounds: Vec<_> = footprints.iter().map(|footprint| bases.bounds(footprint)).collect();
    let tree = Tree::new(&mut bounds.iter().enumerate().collect::<Vec<_>>());
    let last_alike: FxHashMap<_, _> = bounds.iter().zip(0..).collect();
    let is_overwritten = |&at: &usize| {
        let alike = Some(last_alike[&bounds[at]]).filter(|&alike| alike > at);
        let nearby = tree.meeting(&bounds[at], at + 1).take(CANDIDATES);
        let later: Vec<_> = nearby.map(|later| &footprints[later]).collect();
        let own = &footprints[at];
        let parts: Vec<_> = later.iter().filter_map(|later| later.relative_to(own)).collect();
        let mut later = later.into_iter().chain(alike.map(|alike| &footprints[alike]));
        later.any(|later| later.contains(own).is_yes())
            || parts.len() > 1 && Footprint::cover(&parts, &own.extents()).is_yes()
    };
    let overwritten: Vec<usize> = (0..run.len() - 1).filter(is_overwritten).collect();
    require(!overwritten.is_empty(), "no insert is known to be overwritten completely")?;

    rewriter.begin();
    run.iter().for_each(|&write| forget(write, rewriter));
    overwritten.into_iter().for_each(|at| run[at].replace_with(&[run[at].destination()]));
    Ok(())
}

/// Inserts that copy all of a tensor piece by piece, each to its own place, are that tensor.
/// In a `tensor.empty` they need not even copy all of it.
fn inserts_rebuild_source<'m>(last: Write<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let run = complete_run(last)?;
    let (original, _) = read_at(last.source(), last).ok_or(Mismatch)?;
    let piece =
        |write: &Write<'m>| read_at(write.source(), *write).filter(|(of, _)| *of == original);
    let pieces: Vec<_> = run.iter().rev().map_while(piece).map(|(_, window)| window).collect();
    let extents = Expr::dims(run[0].destination());
    let is_same_shape = extents.iter().zip(Expr::dims(original)).all(|(a, b)| a.same_as(&b));
    require(is_same_shape, "the two tensors may differ in shape")?;
    let rest_is_undefined =
        pieces.len() == run.len() && Empty::defining(run[0].destination()).is_some();
    let is_complete = rest_is_undefined || Footprint::cover(&pieces, &extents).is_yes();
    require(is_complete, "the pieces may leave a gap")?;
    replace_cast(*last, original, rewriter)
}

/// Inserts that cover their destination don't need its elements, so they go into `tensor.empty`.
fn inserts_cover_destination<'m>(last: Write<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let run = complete_run(last)?;
    let old = run[0].destination();
    // An argument, or a view of one, is a buffer that the inserts may be meant to reuse.
    let is_computed = |op: &Op<'m>| {
        op.dialect() == "linalg"
            || matches!(
                op.name(),
                "tensor.splat" | "tensor.generate" | "tensor.pad" | "arith.constant"
            )
    };
    require(run.len() > 1 && old.defining_op().filter(is_computed).is_some(), Mismatch)?;
    let footprints: Vec<_> = run.iter().map(|write| write.footprint()).collect();
    let is_covered = Footprint::cover(&footprints, &Expr::dims(old)).is_yes();
    require(is_covered, "the inserts may leave a gap")?;
    let buffer = destination::of(old).filter(|&buffer| Empty::defining(buffer).is_some());
    let only_use = old.only_use().is_some();
    require(only_use || buffer.is_some(), "the destination is needed anyway")?;

    rewriter.begin();
    run.iter().for_each(|&write| forget(write, rewriter));
    let builder = Builder::before(*run[0]);
    let buffer = buffer.or(destination::of(old));
    run[0].set_operand(
        1,
        buffer.unwrap_or_else(|| Empty::build(builder, &Size::dims(builder, old), old.ty())),
    );
    Ok(())
}
