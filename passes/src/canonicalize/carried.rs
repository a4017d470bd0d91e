//! Results that a branch or loop need not have.

use kerf_dialect::prelude::*;
use kerf_ir::{List, Op, Use, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

pub const PATTERNS: &[Pattern] = &[
    pattern!(idle_if_results, scf::If),
    pattern!(idle_loop_results, [Opcode::For, Opcode::Forall]),
];

/// The arguments of a loop's body that stand for its results.
pub fn carried(op: Op<'_>) -> impl Iterator<Item = Value<'_>> {
    op.body().arguments().into_iter().skip(op.body().argument_count() - op.result_count())
}

/// Whether a use is the destination of a parallel insert.
pub fn is_parallel_write(each: &Use<'_>) -> bool {
    each.op.is(Opcode::ParallelInsertSlice) && each.index == 1
}

/// The items whose flag in `is_idle` is not set.
fn live<T>(items: impl IntoIterator<Item = T>, is_idle: &[bool]) -> List<T> {
    items.into_iter().zip(is_idle).filter(|(_, is_idle)| !**is_idle).map(|(item, _)| item).collect()
}

/// Replaces `op` with `pruned`, and each idle result, which may be unused, with its `stand_in`.
fn replace<'m>(
    op: Op<'m>,
    pruned: Op<'m>,
    is_idle: &[bool],
    stand_in: &[Value<'m>],
    rewriter: &mut Rewriter<'m>,
) -> Outcome {
    let mut new = pruned.results().into_iter();
    for (at, result) in op.results().into_iter().enumerate() {
        let value = if is_idle[at] { None } else { new.next() };
        result.replace_uses_with(value.unwrap_or(stand_in[at]));
    }
    rewriter.erase()
}

/// A result of a branch goes if it is unused, or the same on both sides.
fn idle_if_results<'m>(op: scf::If<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let sides: List<_> = op.blocks().map(|side| side.yielded()).collect();
    let is_idle = |at: usize| !op.result(at).is_used() || sides[0][at] == sides[1][at];
    let is_idle: List<_> = (0..op.result_count()).map(is_idle).collect();
    require(is_idle.contains(&true), Mismatch)?;

    let types = &live(op.types(), &is_idle);
    let new = scf::NewIf { condition: op.condition(), types }.build_like(rewriter.begin(), *op);
    new.regions().zip(op.regions()).for_each(|(new, old)| new.take_blocks(old));
    for terminator in new.blocks().filter_map(|side| side.terminator()) {
        terminator.set_operands(&live(terminator.operands(), &is_idle));
    }
    replace(*op, *new, &is_idle, &sides[0], rewriter)
}

/// A value that a loop carries goes if no trip changes it, or if nothing reads the changes.
fn idle_loop_results<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (repeat, forall) = (scf::For::of(op), scf::Forall::of(op));
    let initial = repeat.map(scf::For::initial).or(forall.map(scf::Forall::outputs));
    let (initial, body, yielded) = (initial.ok_or(Mismatch)?, op.body(), op.body().yielded());
    let is_idle = |(at, argument): (usize, Value<'m>)| match repeat.is_some() {
        true => {
            [argument, initial[at]].contains(&yielded[at])
                || !op.result(at).is_used() && !argument.is_used()
        }
        false => {
            let uses = argument.uses();
            !uses.iter().any(is_parallel_write)
                || !op.result(at).is_used() && uses.iter().all(is_parallel_write)
        }
    };
    let is_idle: List<_> = carried(op).enumerate().map(is_idle).collect();
    require(is_idle.contains(&true), Mismatch)?;

    let (builder, kept) = (rewriter.begin(), live(initial.iter().copied(), &is_idle));
    let new = repeat.map(|op| *op.carrying(builder, &kept));
    let new = new.or_else(|| Some(*forall?.sharing(builder, &kept))).expect("the op is a loop");
    let (new_body, counters) =
        (new.region(0).add_block(&[]), body.argument_count() - initial.len());
    for (at, argument) in body.arguments().into_iter().enumerate() {
        if let Some(at) = at.checked_sub(counters).filter(|&at| is_idle[at]) {
            argument
                .uses()
                .into_iter()
                .filter(is_parallel_write)
                .for_each(|write| write.op.erase());
            argument.replace_uses_with(initial[at]);
        } else {
            let copy = new_body.add_argument(argument.ty());
            copy.set_argument_location(argument.location());
            argument.replace_uses_with(copy);
        }
    }
    body.ops().for_each(|inner| inner.move_to_end(new_body));
    if let Some(terminator) = new_body.terminator().filter(|last| last.is(Opcode::Yield)) {
        terminator.set_operands(&live(terminator.operands(), &is_idle));
    }
    replace(op, new, &is_idle, &initial, rewriter)
}
