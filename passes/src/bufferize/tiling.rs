//! How the iterations of an `scf.forall` divide a shared output among them.

use kerf_dialect::prelude::*;
use kerf_dialect::{Dim, Expr, ExtractSlice, Footprint, ParallelInsertSlice, Size, Span};
use kerf_ir::{Op, Use, Value};

/// How many minima and maxima deep a size is read.
const MAX_DEPTH: usize = 4;

fn is_write(each: &Use<'_>) -> bool {
    each.index == 1 && ParallelInsertSlice::of(each.op).is_some()
}

/// Whether the body reads elements of a shared output.
pub(super) fn is_read(shared: Value<'_>) -> bool {
    shared.uses().iter().any(|each| !is_write(each) && Dim::of(each.op).is_none())
}

/// Whether no iteration reads or writes an element of a shared output that another one does.
pub(super) fn has_private_tiles<'m>(forall: Op<'m>, shared: Value<'m>) -> bool {
    let window = |each: Use<'m>| {
        let has_window = is_write(&each) || ExtractSlice::of(each.op).is_some();
        has_window.then(|| Footprint::of(each.op)).flatten()
    };
    let accesses = shared.uses().into_iter().filter(|each| Dim::of(each.op).is_none());
    let windows: Option<Vec<Footprint>> = accesses.map(window).collect();
    let Some((windows, steps)) = windows.zip(scf::Steps::of(forall)) else {
        return false;
    };
    // Two iterations differ in some counter, so each counter needs a dimension that parts them.
    (0..steps.len()).all(|at| {
        let (counter, step) = (forall.body().argument(at), Expr::from(steps[at].step));
        let runs_once =
            Expr::from(steps[at].end).is_at_most(&(&step + &steps[at].start.into())).is_yes();
        let parts_them = |axis: usize| {
            let offset = &windows[0].spans[axis].offset;
            pitch(forall, offset, counter, &step).is_some_and(|pitch| {
                let mut spans = windows.iter().map(|window| &window.spans[axis]);
                spans.all(|span| span.offset.same_as(offset) && is_shorter(span, &pitch))
            })
        };
        runs_once || (0..windows[0].spans.len()).any(parts_them)
    })
}

/// How far `offset` moves with each `step` of `counter`, if nothing else in the loop moves it.
fn pitch<'m>(
    forall: Op<'m>,
    offset: &Expr<'m>,
    counter: Value<'m>,
    step: &Expr<'m>,
) -> Option<Expr<'m>> {
    let (factor, rest) = offset.linear_in(counter)?;
    let varies = factor.symbols().chain(rest.symbols()).any(|it| it.is_defined_inside(forall));
    let factor = factor.constant().map_or(factor.clone(), |n| n.saturating_abs().into());
    (!varies).then(|| factor * step)
}

/// Whether `span` ends before one that starts `pitch` later begins.
fn is_shorter<'m>(span: &Span<'m>, pitch: &Expr<'m>) -> bool {
    (span.stride.is(1) || span.size.is(1)) && is_at_most(&span.size, pitch, MAX_DEPTH)
}

/// Sees through the minimum and the maximum that cut a last tile short.
fn is_at_most<'m>(size: &Expr<'m>, limit: &Expr<'m>, depth: usize) -> bool {
    if size.is(0) || size.is_at_most(limit).is_yes() {
        return true;
    }
    let Some(op) = size.value().and_then(Value::defining_op).filter(|_| depth > 0) else {
        return false;
    };
    let choices = match affine::MapOp::of(op) {
        Some(op) => op.results_as(Expr::from),
        None => op.operands().into_iter().map(|operand| Some(operand.into())).collect(),
    };
    let mut fit =
        choices.iter().map(|it| it.as_ref().is_some_and(|it| is_at_most(it, limit, depth - 1)));
    match op.opcode() {
        Opcode::AffineMin | Opcode::MinSI => fit.any(|fits| fits),
        Opcode::AffineMax | Opcode::MaxSI => fit.all(|fits| fits),
        _ => false,
    }
}

/// Whether the iterations' windows cover a shared output, and nothing reads it.
pub(super) fn is_tiled_whole<'m>(forall: Op<'m>, shared: Value<'m>, output: Value<'m>) -> bool {
    let written = shared.only_use().filter(is_write).and_then(|only| Footprint::of(only.op));
    let Some((written, steps)) = written.zip(scf::Steps::of(forall)) else {
        return false;
    };
    let mut unused: Vec<usize> = (0..steps.len()).collect();
    let is_tiled = written.spans.iter().zip(Expr::dims(output)).all(|(span, extent)| {
        let tiles = |&axis: &usize| {
            span.offset.same_as(&forall.body().argument(axis).into())
                && steps[axis].start == Size::from(0)
                && is_step_or_rest(span, &steps[axis])
                && extent.same_as(&steps[axis].end.into())
        };
        let counted = unused.iter().position(tiles).map(|at| unused.remove(at));
        span.stride.is(1) && (counted.is_some() || span.offset.is(0) && span.size.same_as(&extent))
    });
    is_tiled && unused.is_empty()
}

/// Whether a tile is as long as its loop's step, or the last one as what is left.
fn is_step_or_rest<'m>(span: &Span<'m>, steps: &scf::Steps<'m>) -> bool {
    let (step, rest) = (Expr::from(steps.step), &Expr::from(steps.end) - &span.offset);
    let least = span.size.value().and_then(|size| size.defined_by(Opcode::MinSI));
    let least = least.and_then(arith::Binary::of);
    span.size.same_as(&step)
        || least.is_some_and(|it| step.same_as(&it.lhs().into()) && rest.same_as(&it.rhs().into()))
}
