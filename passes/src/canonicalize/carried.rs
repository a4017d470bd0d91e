//! Results that a branch or loop need not have.

use kerf_dialect::prelude::*;
use kerf_ir::{List, Op, Use, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::assertions::require_unquoted;
use super::support::{dead_slots, hoisted, is_invariant, live};

pub const PATTERNS: &[Pattern] = &[
    pattern!(idle_if_results, scf::If),
    pattern!(repeated_carried, scf::For),
    pattern!(idle_loop_results, [Opcode::For, Opcode::Forall]),
    pattern!(unread_carried, scf::For).late(),
    pattern!(idle_while_values, scf::While),
    pattern!(known_while_test, scf::While),
];

/// How many uses of a value are searched for a comparison.
const MAX_USES: usize = 16;
/// How often classes of equal carried values are split.
const MAX_ROUNDS: usize = 16;

/// The arguments of a loop's body that stand for its results.
pub fn carried(op: Op<'_>) -> impl Iterator<Item = Value<'_>> {
    op.body().arguments().into_iter().skip(op.body().argument_count() - op.result_count())
}

/// Whether a use is the destination of a parallel insert.
pub fn is_parallel_write(each: &Use<'_>) -> bool {
    each.op.is(Opcode::ParallelInsertSlice) && each.index == 1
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
        false => !op.result(at).is_used() || !argument.uses().iter().any(is_parallel_write),
    };
    let mut is_idle: List<_> = carried(op).enumerate().map(is_idle).collect();
    require(is_idle.contains(&true), Mismatch)?;
    // Those that only pass their value on to idle ones go at once, since each round copies the loop.
    let mut pending: Vec<_> =
        (0..is_idle.len()).filter(|&at| is_idle[at] && repeat.is_some()).collect();
    while let Some(given) = pending.pop().map(|at| yielded[at]) {
        let is_passed_on = given.argument_of() == Some(body) && given.only_use().is_some();
        let slot = given.index().checked_sub(1).filter(|_| is_passed_on);
        if let Some(at) = slot.filter(|&at| !is_idle[at] && !op.result(at).is_used()) {
            is_idle[at] = true;
            pending.push(at);
        }
    }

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

/// For each item, the number of the first that equals it.
fn firsts<T: std::hash::Hash + Eq>(items: impl IntoIterator<Item = T>) -> Vec<usize> {
    let mut seen = rustc_hash::FxHashMap::default();
    items.into_iter().enumerate().map(|(at, item)| *seen.entry(item).or_insert(at)).collect()
}

/// For each carried value, the first that is equal to it on every trip. All that start alike are
/// taken to be, until what they are given tells them apart.
fn equal_carried(op: scf::For<'_>) -> Vec<usize> {
    let (initial, yielded, carried) = (op.initial(), op.body().yielded(), op.carried());
    let slot = |at: usize| {
        yielded[at].index().checked_sub(1).filter(|&it| carried.get(it) == Some(&yielded[at]))
    };
    let mut classes = firsts(&initial);
    for _ in 0..MAX_ROUNDS {
        let given = |at: usize| (classes[at], slot(at).map(|it| classes[it]).ok_or(yielded[at]));
        let finer = firsts((0..classes.len()).map(given));
        if finer == std::mem::replace(&mut classes, finer.clone()) {
            return classes;
        }
    }
    firsts(initial.iter().zip(&yielded))
}

/// Two carried values that start alike and are given the same on each trip are one.
fn repeated_carried<'m>(op: scf::For<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (carried, firsts) = (op.carried(), equal_carried(op));
    let is_repeat = |&(at, first): &(usize, usize)| {
        at != first && (carried[at].is_used() || op.result(at).is_used())
    };
    let repeats: Vec<_> = firsts.into_iter().enumerate().filter(is_repeat).collect();
    require(!repeats.is_empty(), Mismatch)?;
    rewriter.begin();
    for (at, first) in repeats {
        carried[at].replace_uses_with(carried[first]);
        op.result(at).replace_uses_with(op.result(first));
    }
    Ok(())
}

/// A carried value that only goes into its own next value, or into others like it, is not computed.
fn unread_carried<'m>(op: scf::For<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (carried, end) = (op.carried(), op.body().terminator().ok_or(Mismatch)?);
    let is_dead = dead_slots(*op, &carried);
    require(is_dead.contains(&true), Mismatch)?;
    rewriter.begin();
    (0..carried.len()).filter(|&at| is_dead[at]).for_each(|at| end.set_operand(at, carried[at]));
    Ok(())
}

/// What takes the place of a value that a `while` passes around.
#[derive(Clone, Copy, PartialEq)]
enum StandIn<'m> {
    /// The one with this number, which may be itself.
    Slot(usize),
    Invariant(Value<'m>),
    Nothing,
}

/// A value that a `while` passes to either of its regions goes if it is unused, always the same, or
/// the same as another.
fn idle_while_values<'m>(op: scf::While<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (test, body) = (op.body(), op.region(1).entry().ok_or(Mismatch)?);
    let (initial, forwarded, next) = (op.initial(), &test.yielded()[1..], body.yielded());
    // What a value of the second region is in the first.
    let origin = |value: Value<'m>| {
        if value.argument_of() == Some(body) { forwarded[value.index()] } else { value }
    };
    let carried = |(at, first): (usize, usize)| match test.argument(at) {
        argument if [argument, initial[at]].contains(&origin(next[at])) => {
            StandIn::Invariant(initial[at])
        }
        argument
            if first == at && !argument.is_used() && !initial[at + 1..].contains(&initial[at]) =>
        {
            StandIn::Nothing
        }
        _ => StandIn::Slot(first),
    };
    let passed = |(at, first): (usize, usize)| match forwarded[at] {
        value if is_invariant(value, *op) => StandIn::Invariant(value),
        value
            if first == at
                && !body.argument(at).is_used()
                && !op.result(at).is_used()
                && !forwarded[at + 1..].contains(&value) =>
        {
            StandIn::Nothing
        }
        _ => StandIn::Slot(first),
    };
    let mut carried: Vec<_> =
        firsts(initial.iter().zip(&next)).into_iter().enumerate().map(carried).collect();
    for at in 0..carried.len() {
        // One that is the same as an invariant is that invariant.
        if let StandIn::Slot(first) = carried[at] {
            carried[at] = carried[first];
        }
    }
    let passed: Vec<_> = firsts(forwarded).into_iter().enumerate().map(passed).collect();
    let [idle_carried, idle_passed] = [&carried, &passed].map(|all| {
        all.iter().enumerate().map(|(at, it)| *it != StandIn::Slot(at)).collect::<Vec<_>>()
    });
    require(idle_carried.contains(&true) || idle_passed.contains(&true), Mismatch)?;
    let (builder, types) = (rewriter.begin(), live(op.types(), &idle_passed));
    let outside = |stand_in: StandIn<'m>| {
        if let StandIn::Invariant(value) = stand_in {
            StandIn::Invariant(hoisted(builder, value, *op))
        } else {
            stand_in
        }
    };
    let passed: Vec<_> = passed.into_iter().map(outside).collect();
    let new = scf::NewWhile { initial: &live(initial, &idle_carried), types: &types }
        .build_like(builder, *op);
    let redirect = |old: &[Value<'m>], kept: &[Value<'m>], stand_ins: &[StandIn<'m>]| {
        let (mut kept, mut all) = (kept.iter().copied(), Vec::new());
        for (at, (old, stand_in)) in old.iter().zip(stand_ins).enumerate() {
            all.push(match *stand_in {
                StandIn::Slot(first) if first < at => all[first],
                StandIn::Slot(_) => kept.next(),
                StandIn::Invariant(value) => Some(value),
                StandIn::Nothing => None,
            });
            all[at].inspect(|&new| old.replace_uses_with(new));
        }
    };
    let keeps_condition = [&[false], &idle_passed[..]].concat();
    for (old, region, stand_ins, [idle, idle_yields]) in [
        (test, 0, &carried, [&idle_carried, &keeps_condition]),
        (body, 1, &passed, [&idle_passed, &idle_carried]),
    ] {
        let end = old.terminator().expect("the op is valid");
        if idle_yields.contains(&true) {
            end.set_operands(&live(end.operands(), idle_yields));
        }
        let block =
            new.region(region).add_block(&live(old.arguments().iter().map(|it| it.ty()), idle));
        redirect(&old.arguments(), &block.arguments(), stand_ins);
        old.ops().for_each(|inner| inner.move_to_end(block));
    }
    redirect(&op.results(), &new.results(), &passed);
    rewriter.erase()
}

/// In the body of a `while` its condition holds, and afterwards it does not.
fn known_while_test<'m>(op: scf::While<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (passed, body) = (op.body().yielded(), op.region(1).entry().ok_or(Mismatch)?);
    let (condition, forwarded) = passed.split_first().ok_or(Mismatch)?;
    let origin = |value: Value<'m>| {
        if value.argument_of() == Some(body) { forwarded[value.index()] } else { value }
    };
    let mut known = Vec::new();
    for (at, argument) in body.arguments().into_iter().enumerate() {
        if forwarded[at] == *condition {
            known.extend([(argument, true), (op.result(at), false)]);
        }
        let Some(test) = arith::CmpI::defining(*condition) else { continue };
        for again in
            argument.some_uses(MAX_USES).into_iter().filter_map(|it| arith::CmpI::of(it.op))
        {
            let is_about_it = [again.lhs(), again.rhs()].map(origin) == [test.lhs(), test.rhs()];
            let holds = again.predicate() == test.predicate();
            let is_decided = holds
                || again.predicate() == test.predicate().opposite()
                    && require_unquoted(*again, false).is_ok();
            known.extend((is_about_it && is_decided).then(|| (again.result(0), holds)));
        }
    }
    known.retain(|it| it.0.is_used());
    require(!known.is_empty(), Mismatch)?;
    let builder = rewriter.begin();
    known.into_iter().for_each(|(value, holds)| {
        value.replace_uses_with(builder.int(value.ty(), -i64::from(holds)))
    });
    Ok(())
}
