//! Runs of writes.
//!
//! A run is a chain of inserts whose intermediate results nothing else uses.

use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, Expr, Footprint, Size, destination};
use kerf_ir::{Builder, Op};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};
use rustc_hash::FxHashMap;

use super::support::{Bases, Read, Tree, Write, forget, replace_cast};
use super::writes::{read_at, run_up_to};

pub const PATTERNS: &[Pattern] = &[
    pattern!(overwritten_inserts, Write).late(),
    pattern!(unread_inserts, Read).late(),
    pattern!(inserts_rebuild_source, Write).late(),
    pattern!(inserts_cover_destination, Write).late(),
];

/// How many later writes are examined for one that may have been overwritten.
const CANDIDATES: usize = 16;
/// How many of the very next writes are examined, whatever their boxes say.
const NEXT: usize = 3;

/// The run that ends in `last`, unless it goes on. This way each run is looked at once.
fn complete_run(last: Write<'_>) -> Outcome<Vec<Write<'_>>> {
    let next = last.result(0).only_use().filter(|next| next.index == 1);
    require(next.and_then(|next| Write::of(next.op)).is_none(), Mismatch)?;
    Ok(run_up_to(last))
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
        // Where the boxes say nothing, only the next few writes are worth the algebra's time.
        let nearby = tree.meeting(&bounds[at], at + 1 + NEXT).take(CANDIDATES);
        let next = (at + 1..run.len()).take(NEXT).filter(|&next| bounds[next].meets(&bounds[at]));
        let nearby = next.chain(nearby.filter(|&later| bounds[later].is_comparable(&bounds[at])));
        let later: Vec<_> = nearby.map(|later| &footprints[later]).collect();
        let own = &footprints[at];
        let parts: Vec<_> = later.iter().filter_map(|later| later.relative_to(own)).collect();
        let mut later = later.into_iter().chain(alike.map(|alike| &footprints[alike]));
        later.any(|later| later.contains(own).is_yes())
            || parts.len() > 1 && Footprint::cover(&parts, &own.extents()).is_yes()
    };
    let overwritten: Vec<usize> = (0..run.len() - 1).filter(is_overwritten).collect();
    require(!overwritten.is_empty(), "no insert is known to be overwritten completely")?;

    drop_writes(&run, overwritten, rewriter)
}

/// If a run is only there for one read, the inserts that miss the read go.
fn unread_inserts<'m>(read: Read<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let last = Write::defining(read.source()).ok_or(Mismatch)?;
    require(read.source().only_use().is_some(), "the tensor is needed elsewhere too")?;
    let (run, footprint) = (run_up_to(last), read.footprint());
    let misses = |&at: &usize| run[at].footprint().is_disjoint(&footprint).is_yes();
    let unread: Vec<usize> = (0..run.len()).filter(misses).collect();
    require(!unread.is_empty(), "each insert may write a part of what is read")?;
    drop_writes(&run, unread, rewriter)
}

fn drop_writes<'m>(run: &[Write<'m>], which: Vec<usize>, rewriter: &mut Rewriter<'m>) -> Outcome {
    rewriter.begin();
    run.iter().for_each(|&write| forget(write, rewriter));
    which.into_iter().for_each(|at| run[at].replace_with(&[run[at].destination()]));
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
    let rest_is_undefined = pieces.len() == run.len() && Empty::is_undefined(run[0].destination());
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
                op.opcode(),
                Opcode::Splat | Opcode::Generate | Opcode::Pad | Opcode::Constant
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
