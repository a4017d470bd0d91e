//! `cond_if` and `while_loop` become `scf.if` and `scf.while`.

use kerf_dialect::prelude::*;
use kerf_ir::{Block, Builder, List, Region, Result, Shape, Type, Value};

use super::operator::{Operator, refined};
use super::shapes::Shapes;

/// Lowers the ops of `region` with `arguments` for its own, and gives what it yields.
fn lower_region<'m>(
    op: Operator<'m>,
    region: Region<'m>,
    arguments: &[Value<'m>],
    shapes: &mut Shapes<'m>,
) -> Result<Vec<Value<'m>>> {
    let block = crate::only_block(region)?.ok_or_else(|| op.unsupported())?;
    // A branch may use the values around it instead of taking arguments.
    if block.argument_count() > 0 {
        let types: Vec<Type> = block.arguments().iter().map(|argument| argument.ty()).collect();
        let arguments: Vec<Value> = arguments.iter().copied().map(refined).collect();
        for (old, new) in block.arguments().into_iter().zip(op.fit_all(&arguments, &types)?) {
            old.replace_uses_with(new);
        }
    }
    super::lower_block(block, shapes)?;
    Ok(block.yielded().into_iter().map(refined).collect())
}

/// Moves all but the terminator of `region` to the end of `block`, where `op` then builds.
fn move_region<'m>(op: Operator<'m>, region: Region<'m>, block: Block<'m>) -> Operator<'m> {
    let ops = region.blocks().flat_map(Block::ops);
    ops.filter(|inner| inner.next().is_some()).for_each(|inner| inner.move_to_end(block));
    op.at(Builder::at_end(block))
}

pub(super) fn cond_if<'m>(op: Operator<'m>, shapes: &mut Shapes<'m>) -> Result<List<Value<'m>>> {
    let (condition, inputs) = (op.scalar(0)?, &op.operands()[1..]);
    let mut branch = |at| lower_region(op, op.region(at), inputs, shapes);
    let yielded = [branch(0)?, branch(1)?];
    let known_of_both = |(at, declared): (usize, Type<'m>)| {
        let [a, b] = yielded.each_ref().map(|values| values.get(at)?.ty().shape());
        let (a, b) = a.zip(b).filter(|(a, b)| a.len() == b.len())?;
        let shape: Shape = a.into_iter().zip(b).map(|(a, b)| a.filter(|_| a == b)).collect();
        Some(Type::tensor(&shape, declared.element(), None))
    };
    let types = op.result_types().into_iter().enumerate();
    let types: Vec<Type> = types.map(|each| known_of_both(each).unwrap_or(each.1)).collect();
    let choice = scf::NewIf { condition, types: &types }.build(op.builder);
    for (at, yielded) in yielded.iter().enumerate() {
        let inside = move_region(op, op.region(at), choice.region(at).add_block(&[]));
        scf::NewYield { values: &inside.fit_all(yielded, &types)? }.build(inside.builder);
    }
    Ok(choice.results())
}

pub(super) fn while_loop<'m>(op: Operator<'m>, shapes: &mut Shapes<'m>) -> Result<List<Value<'m>>> {
    let initial: Vec<Value> = op.operands().into_iter().map(refined).collect();
    // Extents that are dynamic may change from trip to trip, but ranks don't.
    let carried =
        |(declared, start): (Type<'m>, &Value<'m>)| match (declared.rank(), start.ty().rank()) {
            (None, Some(rank)) => Type::tensor(&vec![None; rank], declared.element(), None),
            _ => declared,
        };
    let types: Vec<Type> = op.result_types().into_iter().zip(&initial).map(carried).collect();
    let initial = op.fit_all(&initial, &types)?;
    let repeat = scf::NewWhile { initial: &initial, types: &types }.build(op.builder);
    let [before, after] = [0, 1].map(|at| repeat.region(at).add_block(&types));
    let mut lower_into = |at, block: Block<'m>| {
        let inside = op.at(Builder::at_end(block));
        let yielded = lower_region(inside, op.region(at), &block.arguments(), shapes)?;
        Ok((move_region(op, op.region(at), block), yielded))
    };

    let (inside, yielded) = lower_into(0, before)?;
    let [condition] = yielded[..] else { return Err(op.unsupported()) };
    let condition = inside.only_element(condition)?;
    scf::NewCondition { condition, values: &before.arguments() }.build(inside.builder);

    let (inside, yielded) = lower_into(1, after)?;
    scf::NewYield { values: &inside.fit_all(&yielded, &types)? }.build(inside.builder);
    Ok(repeat.results())
}
