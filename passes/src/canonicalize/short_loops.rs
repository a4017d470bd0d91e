//! Loops of no trip or one.

use kerf_dialect::prelude::*;
use kerf_dialect::scf::Steps;
use kerf_dialect::{Expr, InsertSlice, Interval, ParallelInsertSlice, Size};
use kerf_ir::{List, Op, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::support::{hoisted, inline, is_invariant, replace_with_block};

pub const PATTERNS: &[Pattern] = &[
    pattern!(short_for, scf::For),
    pattern!(short_parallel_loop, [Opcode::Forall, Opcode::Parallel]),
    pattern!(short_while, scf::While),
    pattern!(unmoving_counter, [Opcode::Forall, Opcode::Parallel]),
    pattern!(last_yield, scf::For),
];

/// What is known about the number of trips of a counter.
#[derive(Clone, Copy, PartialEq)]
enum Trips {
    None,
    One,
    AtLeastOne,
    Unknown,
}

fn trips(op: Op<'_>) -> Outcome<List<Trips>> {
    let is_unsigned = scf::For::of(op).is_some_and(scf::For::is_unsigned);
    let of_counter = |steps: Steps<'_>| {
        let [start, end, step] = [steps.start, steps.end, steps.step].map(Interval::of_size);
        let (start, end, step) = (start?, end?, step.filter(|step| step.low > 0)?);
        (!is_unsigned || start.low.min(end.low) >= 0).then_some(())?;
        let [from, to] = [steps.start, steps.end].map(Expr::from);
        let exact = to
            .distance_from(&from)
            .filter(|&it| it == 0 || from.cannot_wrap() && to.cannot_wrap())
            .map(i128::from);
        Some(match (exact.unwrap_or(end.low - start.high), exact.unwrap_or(end.high - start.low)) {
            (_, ..=0) => Trips::None,
            (1.., most) if most <= step.low => Trips::One,
            (1.., _) => Trips::AtLeastOne,
            _ => Trips::Unknown,
        })
    };
    Ok(Steps::of(op)
        .ok_or(Mismatch)?
        .into_iter()
        .map(|it| of_counter(it).unwrap_or(Trips::Unknown))
        .collect())
}

/// A loop that runs once is its body, and one that never runs is its initial values.
fn short_for<'m>(op: scf::For<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    match trips(*op)?[0] {
        Trips::None => return rewriter.replace_all(&op.initial()),
        trips => require(trips == Trips::One, "the loop may run more than once")?,
    }
    let (builder, values) = (rewriter.begin(), [op.start()].into_iter().chain(op.initial()));
    op.body().arguments().into_iter().zip(values).for_each(|(old, new)| old.replace_uses_with(new));
    replace_with_block(op.body(), builder, rewriter)
}

/// The same for a parallel loop, whose writes become inserts and whose reductions run once.
fn short_parallel_loop<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (trips, body) = (trips(op)?, op.body());
    let mut results: List<_> = op.operands()[op.operand_count() - op.result_count()..].into();
    if trips.contains(&Trips::None) {
        return rewriter.replace_all(&results);
    }
    require(trips.iter().all(|&it| it == Trips::One), "the loop may run more than once")?;
    let mapping = op.attribute("mapping").and_then(|it| it.as_array());
    require(mapping.is_none_or(|it| it.is_empty()), "the loop is mapped to a device")?;
    let end = body.terminator().ok_or(Mismatch)?;
    let writes: Option<Vec<_>> = end
        .blocks()
        .filter(|_| op.is(Opcode::Forall))
        .flat_map(|it| it.ops())
        .map(ParallelInsertSlice::of)
        .collect();
    let writes: Vec<_> = writes
        .ok_or(Mismatch)?
        .into_iter()
        .map(|write| (write, write.destination().index() - trips.len()))
        .collect();
    let (starts, builder) = (Steps::of(op).ok_or(Mismatch)?, rewriter.begin());
    let values = starts.iter().map(|it| it.start.materialize(builder)).chain(results.clone());
    body.arguments().into_iter().zip(values).for_each(|(old, new)| old.replace_uses_with(new));
    body.ops().filter(|&inner| inner != end).for_each(|inner| builder.take(inner));
    for (write, output) in writes {
        results[output] = InsertSlice::build(
            builder.located(write.location()),
            write.source(),
            results[output],
            &write.window(),
        );
    }
    for ((total, term), combiner) in results.iter_mut().zip(end.operands()).zip(end.blocks()) {
        *total = inline(builder, combiner, &[*total, term])[0];
    }
    rewriter.replace_all(&results)
}

/// A `while` whose condition is false is its first region.
fn short_while<'m>(op: scf::While<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (test, end) = (op.body(), op.body().terminator().ok_or(Mismatch)?);
    require(end.operand(0).constant_int() == Some(0), Mismatch)?;
    let builder = rewriter.begin();
    test.arguments()
        .into_iter()
        .zip(op.initial())
        .for_each(|(old, new)| old.replace_uses_with(new));
    test.ops().filter(|&inner| inner != end).for_each(|inner| builder.take(inner));
    rewriter.replace_all(&end.operands()[1..])
}

/// A counter of a parallel loop that takes one value is its start.
fn unmoving_counter<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let counters =
        op.body().arguments().into_iter().zip(trips(op)?).zip(Steps::of(op).ok_or(Mismatch)?);
    let mut unmoving =
        counters.filter(|((counter, trips), _)| *trips == Trips::One && counter.is_used());
    let (counter, start): (Value<'m>, Size<'m>) =
        unmoving.next().map(|((counter, _), steps)| (counter, steps.start)).ok_or(Mismatch)?;
    counter.replace_uses_with(start.materialize(rewriter.begin()));
    Ok(())
}

/// A result of a loop that surely runs is what every trip yields for it, if that comes from outside.
fn last_yield<'m>(op: scf::For<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let mut fixed: List<_> = op.results().into_iter().zip(op.body().yielded()).collect();
    fixed.retain(|(result, next)| result.is_used() && is_invariant(*next, *op));
    require(!fixed.is_empty(), Mismatch)?;
    require(matches!(trips(*op)?[0], Trips::One | Trips::AtLeastOne), "the loop may not run")?;
    let builder = rewriter.begin();
    fixed
        .into_iter()
        .for_each(|(result, next)| result.replace_uses_with(hoisted(builder, next, *op)));
    Ok(())
}
