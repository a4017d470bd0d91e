//! Ways to make a program smaller. They need not keep it valid: the verifier sorts them out.

use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Block, Builder, Op, Type, Value};

/// One way, which may apply at several places in an op.
pub(super) struct Edit {
    /// The number of places.
    pub count: fn(Op<'_>) -> usize,
    /// Says whether it changed anything, which earlier edits may have made impossible.
    pub apply: fn(Op<'_>, usize) -> bool,
}

/// The coarsest come first.
pub(super) const EDITS: [Edit; 8] = [
    Edit { count: |op| op.symbol_name().is_some().into(), apply: drop_unused },
    Edit {
        count: |op| if op.is(Opcode::Return) { op.operand_count() } else { 0 },
        apply: drop_result,
    },
    Edit { count: |op| is_inner(op).into(), apply: return_operands },
    Edit { count: |op| is_inner(op).into(), apply: turn_into_arguments },
    Edit { count: |op| if is_inner(op) { op.operand_count() } else { 0 }, apply: bypass },
    Edit { count: |op| if is_inner(op) { op.region_count() } else { 0 }, apply: unwrap_region },
    Edit { count: |op| plain_body(op).map_or(0, Block::argument_count), apply: drop_argument },
    Edit { count: |op| op.discardable_attributes().len(), apply: drop_attribute },
];

/// Whether it is an ordinary op: no symbol and no terminator.
fn is_inner(op: Op<'_>) -> bool {
    op.symbol_name().is_none() && op.block().and_then(Block::terminator) != Some(op)
}

fn function_of(op: Op<'_>) -> Option<Op<'_>> {
    op.ancestors().skip(1).find(|outer| outer.is(Opcode::Func))
}

fn drop_unused(op: Op<'_>, _: usize) -> bool {
    !op.is_used() && {
        op.erase();
        true
    }
}

fn drop_result(exit: Op<'_>, index: usize) -> bool {
    let mut results = exit.operands();
    results.remove(index);
    set_results(exit, &results);
    true
}

/// Cuts off the end of a computation, but keeps what came before it alive.
fn return_operands(op: Op<'_>, _: usize) -> bool {
    let exit = op.block().and_then(Block::terminator).filter(|exit| exit.is(Opcode::Return));
    let mut users = op.results().into_iter().flat_map(Value::users);
    let Some(exit) = exit.filter(|&exit| users.all(|user| user == exit)) else { return false };
    if op.is_used() {
        let mut results = exit.operands();
        results.retain(|value| value.defining_op() != Some(op));
        for operand in op.operands() {
            if operand.defining_op().is_some() && !results.contains(&operand) {
                results.push(operand);
            }
        }
        set_results(exit, &results);
    }
    op.erase();
    true
}

/// Cuts off the start of a computation.
fn turn_into_arguments(op: Op<'_>, _: usize) -> bool {
    if let Some(function) = function_of(op) {
        for result in op.results().into_iter().filter(|result| result.is_used()) {
            replace_by_argument(function, result);
        }
    }
    drop_unused(op, 0)
}

/// Lets the users of an op's results use one of its operands.
fn bypass(op: Op<'_>, index: usize) -> bool {
    let operand = op.operand(index);
    let fits = |result: &Value<'_>| !result.is_used() || result.ty() == operand.ty();
    op.is_used() && operand.defining_op() != Some(op) && op.results().iter().all(fits) && {
        op.replace_with(&vec![operand; op.result_count()]);
        true
    }
}

/// Puts the body of a loop or a branch in its place.
fn unwrap_region(op: Op<'_>, index: usize) -> bool {
    let blocks: Vec<_> = op.region(index).blocks().collect();
    let (&[body], Some(function)) = (blocks.as_slice(), function_of(op)) else { return false };
    for argument in body.arguments().into_iter().filter(|argument| argument.is_used()) {
        replace_by_argument(function, argument);
    }
    let (exit, yielded) = (body.terminator(), body.yielded());
    body.ops().filter(|&inner| Some(inner) != exit).for_each(|inner| inner.move_before(op));
    for (result, &value) in op.results().iter().zip(&yielded) {
        if result.ty() == value.ty() {
            result.replace_uses_with(value);
        }
    }
    turn_into_arguments(op, 0)
}

/// The body of a function that has one block.
fn plain_body(op: Op<'_>) -> Option<Block<'_>> {
    op.blocks().next().filter(|_| op.is(Opcode::Func) && op.blocks().count() == 1)
}

/// A block can't lose an argument, so the ops move to a new one.
fn drop_argument(function: Op<'_>, index: usize) -> bool {
    let Some(old) = plain_body(function).filter(|body| !body.argument(index).is_used()) else {
        return false;
    };
    let holder = Builder::before(function).op(Opcode::Module.name()).regions(1).build();
    holder.region(0).take_blocks(function.region(0));
    let new = function.region(0).add_block(&[]);
    for argument in old.arguments().into_iter().filter(|argument| argument.index() != index) {
        let replacement = new.add_argument(argument.ty());
        replacement.set_argument_location(argument.location());
        argument.replace_uses_with(replacement);
    }
    old.ops().for_each(|op| op.move_to_end(new));
    holder.erase();
    edit_list(function, "arg_attrs", |all| [&all[..index], &all[index + 1..]].concat());
    set_signature(function, None);
    true
}

fn drop_attribute(op: Op<'_>, index: usize) -> bool {
    op.discardable_attributes().get(index).is_some_and(|(name, _)| op.remove_attribute(name))
}

fn replace_by_argument<'m>(function: Op<'m>, value: Value<'m>) {
    let argument = function.body().add_argument(value.ty());
    argument.set_argument_location(value.location());
    value.replace_uses_with(argument);
    let none = Attribute::dictionary(function.context(), &[]);
    edit_list(function, "arg_attrs", |all| [all, &[none]].concat());
    set_signature(function, None);
}

fn set_results<'m>(exit: Op<'m>, results: &[Value<'m>]) {
    exit.set_operands(results);
    if let Some(function) = function_of(exit) {
        let none = Attribute::dictionary(function.context(), &[]);
        edit_list(function, "res_attrs", |_| vec![none; results.len()]);
        set_signature(function, Some(results.iter().map(|value| value.ty()).collect()));
    }
}

/// Makes the function's type agree with its arguments, and with `results` if they have changed.
fn set_signature<'m>(function: Op<'m>, results: Option<Vec<Type<'m>>>) {
    let inputs: Vec<_> = function.body().arguments().iter().map(|value| value.ty()).collect();
    let results = results.or_else(|| Some(function.signature()?.1)).unwrap_or_default();
    function.set_signature(&inputs, &results);
}

fn edit_list<'m>(
    op: Op<'m>,
    name: &str,
    edit: impl FnOnce(&[Attribute<'m>]) -> Vec<Attribute<'m>>,
) {
    if let Some(list) = op.attribute(name).and_then(Attribute::as_array) {
        op.set_attribute(name, Attribute::array(op.context(), &edit(&list)));
    }
}
