//! Results that a branch or loop need not have.

use kerf_ir::{Attribute, Builder, List, Op, Use, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

pub const PATTERNS: &[Pattern] = &[
    pattern!(idle_if_results, ["scf.if"]),
    pattern!(idle_loop_results, ["scf.for", "scf.forall"]),
];

/// The arguments of a loop's body that stand for its results.
pub fn carried(op: Op<'_>) -> impl Iterator<Item = Value<'_>> {
    op.body().arguments().into_iter().skip(op.body().argument_count() - op.result_count())
}

/// Whether a use is the destination of a parallel insert.
pub fn is_parallel_write(each: &Use<'_>) -> bool {
    each.op.is("tensor.parallel_insert_slice") && each.index == 1
}

/// The items whose flag in `is_idle` is not set.
fn busy<T>(items: impl IntoIterator<Item = T>, is_idle: &[bool]) -> List<T> {
    items.into_iter().zip(is_idle).filter(|(_, is_idle)| !**is_idle).map(|(item, _)| item).collect()
}

/// A copy of `op` with these operands, empty regions and only its busy results.
fn slimmer<'m>(op: Op<'m>, operands: &[Value<'m>], is_idle: &[bool]) -> Op<'m> {
    let copy = Builder::before(op).op(op.name()).attributes(&op.attributes()).operands(operands);
    copy.results(&busy(op.result_types(), is_idle)).regions(op.region_count()).build()
}

/// Replaces `op` with `slimmer`, and each idle result, which may be unused, with its `stand_in`.
fn replace<'m>(
    op: Op<'m>,
    slimmer: Op<'m>,
    is_idle: &[bool],
    stand_in: &[Value<'m>],
    rewriter: &mut Rewriter<'m>,
) -> Outcome {
    let mut new = slimmer.results().into_iter();
    for (at, result) in op.results().into_iter().enumerate() {
        let value = if is_idle[at] { None } else { new.next() };
        result.replace_uses_with(value.unwrap_or(stand_in[at]));
    }
    rewriter.erase()
}

/// A result of a branch goes if it is unused, or the same on both sides.
fn idle_if_results<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let sides: List<_> = op.blocks().map(|side| side.yielded()).collect();
    let is_idle = |at: usize| !op.result(at).is_used() || sides[0][at] == sides[1][at];
    let is_idle: List<_> = (0..op.result_count()).map(is_idle).collect();
    require(is_idle.contains(&true), Mismatch)?;

    rewriter.begin();
    let new = slimmer(op, &op.operands(), &is_idle);
    new.regions().zip(op.regions()).for_each(|(new, old)| new.take_blocks(old));
    for terminator in new.blocks().filter_map(|side| side.terminator()) {
        terminator.set_operands(&busy(terminator.operands(), &is_idle));
    }
    replace(op, new, &is_idle, &sides[0], rewriter)
}

/// A value that a loop carries goes if no trip changes it, or if nothing reads the changes.
fn idle_loop_results<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (operands, body, yielded) = (op.operands(), op.body(), op.body().yielded());
    let (controls, initial) = operands.split_at(operands.len() - op.result_count());
    let is_idle = |(at, argument): (usize, Value<'m>)| match op.is("scf.for") {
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

    rewriter.begin();
    let new = slimmer(op, &[controls, &busy(initial.iter().copied(), &is_idle)].concat(), &is_idle);
    if let Some(groups) = op.ints("operandSegmentSizes") {
        let mut groups: List<i32> = groups.into_iter().map(|size| size as i32).collect();
        groups[3] = new.result_count() as i32;
        new.set_attribute("operandSegmentSizes", Attribute::i32_array(op.context(), &groups));
    }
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
    if let Some(terminator) = new_body.terminator().filter(|last| last.is("scf.yield")) {
        terminator.set_operands(&busy(terminator.operands(), &is_idle));
    }
    replace(op, new, &is_idle, initial, rewriter)
}
