//! Branches.

use kerf_dialect::prelude::*;
use kerf_ir::{Block, Builder, List, Op, Type, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::integers::negation_of;
use super::support::{hoisted, is_invariant, replace_with_block};

pub const PATTERNS: &[Pattern] = &[
    pattern!(constant_if, [Opcode::If, Opcode::IndexSwitch]),
    pattern!(plain_region, [Opcode::ExecuteRegion]),
    pattern!(
        implied_condition,
        [
            Opcode::If,
            Opcode::Yield,
            Opcode::Select,
            Opcode::AndI,
            Opcode::OrI,
            Opcode::XorI,
            Opcode::ExtUI,
            Opcode::Assert
        ]
    ),
    pattern!(negated_if, scf::If),
    pattern!(if_to_select, scf::If),
    pattern!(empty_else, scf::If),
    pattern!(nested_ifs, scf::If),
    pattern!(adjacent_ifs, scf::If),
    pattern!(straight_branch, [Opcode::Branch]),
];

/// The most results of a branch that is made of several.
const MAX_RESULTS: usize = 16;

fn only_yields(block: Block<'_>) -> bool {
    block.first() == block.terminator()
}

/// A branch or a switch on a constant is the side that is taken.
fn constant_if<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let number = op.operand(0).constant_int().ok_or(Mismatch)?;
    let side = match scf::IndexSwitch::of(op) {
        Some(switch) => {
            switch.cases().iter().position(|&case| case == number).map_or(0, |case| case + 1)
        }
        None => usize::from(number == 0),
    };
    let builder = rewriter.begin();
    let Some(taken) = op.region(side).entry() else { return rewriter.erase() };
    replace_with_block(taken, builder, rewriter)
}

/// An `execute_region` of one block is that block.
fn plain_region<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let yields = op.body().terminator().is_some_and(|it| it.is(Opcode::Yield));
    require(yields && op.blocks().nth(1).is_none(), Mismatch)?;
    require(op.attribute("no_inline").is_none(), "the region asks to stay")?;
    let builder = rewriter.begin();
    replace_with_block(op.body(), builder, rewriter)
}

/// Inside a branch, its condition is known.
fn implied_condition<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let known = |(at, operand): (usize, Value<'m>)| {
        (operand.ty().bits() == Some(1) && operand.constant().is_none()).then_some(())?;
        let mut around = op
            .ancestors()
            .filter_map(Op::block)
            .take_while(|block| block.parent().dialect() == "scf");
        let side = around.find(|block| {
            scf::If::of(block.parent()).is_some_and(|it| it.condition() == operand)
        })?;
        Some((at, side == side.parent().body()))
    };
    let (at, holds) = op.operands().into_iter().enumerate().find_map(known).ok_or(Mismatch)?;
    // The message of one that fails may quote the comparison.
    require(holds || !op.is(Opcode::Assert), Mismatch)?;
    op.set_operand(at, rewriter.begin().int(op.operand(at).ty(), -i64::from(holds)));
    Ok(())
}

/// A branch like `model` whose regions are still empty.
fn new_if<'m>(
    builder: Builder<'m>,
    condition: Value<'m>,
    types: &[Type<'m>],
    model: scf::If<'m>,
) -> scf::If<'m> {
    scf::NewIf { condition, types }.build_like(builder, *model)
}

/// A branch on the opposite of a condition has its sides swapped instead.
fn negated_if<'m>(op: scf::If<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let opposite =
        negation_of(op.condition()).filter(|_| op.region(1).entry().is_some()).ok_or(Mismatch)?;
    let new = new_if(rewriter.begin(), opposite, &op.types(), op);
    new.regions().zip(op.regions().rev()).for_each(|(new, old)| new.take_blocks(old));
    rewriter.replace_all(&new.results())
}

/// A branch that only chooses between two numbers is a `select`.
fn if_to_select<'m>(op: scf::If<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(op.result_count() == 1 && op.result(0).ty().bits().is_some(), Mismatch)?;
    let is_idle = |side: Block<'m>| {
        side.ops().take(3).all(|it| it.is(Opcode::Yield) || it.is(Opcode::Constant))
            && side.ops().nth(2).is_none()
    };
    require(
        op.blocks().all(|side| is_idle(side) && is_invariant(side.yielded_at(0), *op)),
        Mismatch,
    )?;
    let builder = rewriter.begin();
    let sides: List<_> =
        op.blocks().map(|side| hoisted(builder, side.yielded_at(0), *op)).collect();
    rewriter.replace(builder.select(op.condition(), sides[0], sides[1]))
}

/// An `else` that does nothing goes.
fn empty_else<'m>(op: scf::If<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(op.result_count() == 0 && op.region(1).entry().is_some_and(only_yields), Mismatch)?;
    new_if(rewriter.begin(), op.condition(), &[], op).region(0).take_blocks(op.region(0));
    rewriter.erase()
}

/// A branch that holds nothing but another, where neither has an `else`, is one branch.
fn nested_ifs<'m>(outer: scf::If<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let inner = outer
        .body()
        .first()
        .and_then(scf::If::of)
        .filter(|it| it.next() == outer.body().terminator())
        .ok_or(Mismatch)?;
    require([outer, inner].iter().all(|it| it.region(1).entry().is_none()), Mismatch)?;
    let builder = rewriter.begin();
    // The inner condition may be poison where the outer one is false, which `andi` would pass on.
    let both = builder.select(
        outer.condition(),
        inner.condition(),
        builder.int(inner.condition().ty(), 0),
    );
    new_if(builder, both, &[], outer).region(0).take_blocks(inner.region(0));
    rewriter.erase()
}

/// Two branches in a row on one condition are one.
fn adjacent_ifs<'m>(first: scf::If<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let second = first
        .next()
        .and_then(scf::If::of)
        .filter(|it| it.condition() == first.condition())
        .ok_or(Mismatch)?;
    require(first.result_count() + second.result_count() <= MAX_RESULTS, Mismatch)?;
    let both = new_if(
        rewriter.begin(),
        first.condition(),
        &[first.types(), second.types()].concat(),
        first,
    );
    for (side, region) in both.regions().enumerate() {
        region.take_blocks(first.region(side));
        let Some(later) = second.region(side).entry() else { continue };
        let Some(block) = region.entry() else {
            region.take_blocks(second.region(side));
            continue;
        };
        let (end, earlier) = (block.terminator().expect("the op is valid"), block.yielded());
        for (result, &value) in first.results().into_iter().zip(&earlier) {
            let is_on_side = |user: Op<'m>| user.ancestors().any(|it| it.block() == Some(later));
            result
                .uses()
                .into_iter()
                .filter(|it| is_on_side(it.op))
                .for_each(|it| it.op.set_operand(it.index, value));
        }
        let values = [earlier, later.yielded()].concat();
        later.ops().filter(|&op| Some(op) != later.terminator()).for_each(|op| op.move_before(end));
        scf::NewYield { values: &values }.build(Builder::before(end));
        end.erase();
    }
    second.replace_with(&both.results()[first.result_count()..]);
    rewriter.replace_all(&both.results()[..first.result_count()])
}

/// The block that only this `cf.br` leads to.
fn sole_target(branch: Op<'_>) -> Option<Block<'_>> {
    let target = *branch.successors().first().filter(|_| branch.is(Opcode::Branch))?;
    (target.predecessors().nth(1).is_none() && Some(target) != branch.block()).then_some(target)
}

/// A block that only one plain branch leads to continues the block of that branch.
fn straight_branch<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let region = sole_target(op).ok_or(Mismatch)?.region();
    rewriter.begin();
    // Erasing blocks looks at all of the region, so all such branches go at once.
    for block in region.reachable_blocks() {
        while let Some((branch, target)) =
            block.terminator().and_then(|it| Some((it, sole_target(it)?)))
        {
            target
                .arguments()
                .into_iter()
                .zip(branch.operands())
                .for_each(|(old, new)| old.replace_uses_with(new));
            branch.erase();
            target.ops().for_each(|inner| inner.move_to_end(block));
        }
    }
    region.erase_unreachable_blocks();
    Ok(())
}
