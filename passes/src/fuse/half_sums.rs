//! Sums of `f16` and `bf16` accumulate in `f32`, and are rounded once at the end.
//!
//! In its own type a sum of ones stops growing at 2,048 or at 256.

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, Size};
use kerf_ir::{Builder, Op, Type, TypeKind, Value};

use crate::inline;
use crate::structured::filled;

pub(super) fn widen(generic: &Generic<'_>) {
    let (inputs, builder) = (generic.inputs.len(), Builder::before(generic.op));
    let sums: Vec<usize> =
        (0..generic.op.result_count()).filter(|&output| is_half_sum(generic, output)).collect();
    if sums.is_empty() {
        return;
    }
    let (single, mut outputs) = (Type::f32(builder.context()), generic.outputs.clone());
    sums.iter().for_each(|&sum| outputs[sum] = widened(builder, outputs[sum], single));
    let wide = Generic::build(builder, &generic.inputs, &outputs, &generic.maps, |body, x| {
        // The copy of the body starts from a narrow stand-in, which `widen_steps` then replaces.
        let mut arguments = x.to_vec();
        for &sum in &sums {
            let half = generic.outputs[sum].ty().element();
            arguments[inputs + sum] = body.truncf(x[inputs + sum], half);
        }
        let mut yielded = inline(body, generic.body(), &arguments);
        for &sum in &sums {
            yielded[sum] = widen_steps(body, arguments[inputs + sum], x[inputs + sum]);
        }
        yielded
    });
    let mut results = wide.results();
    for &sum in &sums {
        results[sum] = converted(builder, Opcode::TruncF, results[sum], generic.outputs[sum].ty());
    }
    generic.op.replace_with(&results);
}

/// Whether the body does nothing to this output but add terms to it, in more than one iteration.
fn is_half_sum(generic: &Generic<'_>, output: usize) -> bool {
    let operand = generic.inputs.len() + output;
    let total = generic.body().argument(operand);
    if !matches!(total.ty().kind(), TypeKind::F16 | TypeKind::BF16) || generic.visits_once(operand)
    {
        return false;
    }
    let end = steps(total).last().and_then(|last| last.result(0).only_use());
    end.is_some_and(|end| Some(end.op) == generic.body().terminator() && end.index == output)
}

/// The additions that take `total` on, each the only user of the one before.
fn steps(total: Value<'_>) -> impl Iterator<Item = Op<'_>> {
    std::iter::successors(next_step(total), |step| next_step(step.result(0)))
}

fn next_step(total: Value<'_>) -> Option<Op<'_>> {
    let only = total.only_use().filter(|only| only.op.block() == total.block())?;
    let adds = matches!(
        (only.op.opcode(), only.index),
        (Opcode::AddF, _) | (Opcode::SubF, 0) | (Opcode::Fma, 2)
    );
    adds.then_some(only.op)
}

/// Replaces the steps that start from `narrow` with steps that start from `total`.
fn widen_steps<'m>(body: Builder<'m>, narrow: Value<'m>, mut total: Value<'m>) -> Value<'m> {
    let (old, single): (Vec<Op>, _) = (steps(narrow).collect(), total.ty());
    let extend = |value| body.extf(value, single);
    let product = |op: Op<'m>| body.apply(Opcode::MulF, &[0, 1].map(|at| extend(op.operand(at))));
    let (mut unused, mut previous) = (vec![narrow], narrow);
    for &step in &old {
        let operand = step.operand(usize::from(step.operand(0) == previous));
        let term = match operand.defined_by(Opcode::MulF).filter(|_| operand.only_use().is_some()) {
            _ if step.is(Opcode::Fma) => product(step),
            Some(factors) if factors.block() == step.block() => {
                unused.push(operand);
                product(factors)
            }
            _ => extend(operand),
        };
        let opcode = if step.is(Opcode::SubF) { Opcode::SubF } else { Opcode::AddF };
        (total, previous) = (body.apply(opcode, &[total, term]), step.result(0));
    }
    old.into_iter()
        .rev()
        .chain(unused.into_iter().filter_map(Value::defining_op))
        .for_each(Op::erase);
    total
}

/// A fill stays a fill, which a kernel can start from.
fn widened<'m>(builder: Builder<'m>, tensor: Value<'m>, single: Type<'m>) -> Value<'m> {
    let start =
        Generic::defining(tensor).and_then(|fill| fill.fill_value()?.constant()?.as_float());
    match start {
        Some(start) => {
            filled(builder, builder.float(single, start), &Size::dims(builder, tensor), single)
        }
        None => converted(builder, Opcode::ExtF, tensor, single),
    }
}

fn converted<'m>(
    builder: Builder<'m>,
    opcode: Opcode,
    tensor: Value<'m>,
    like: Type<'m>,
) -> Value<'m> {
    let empty = Empty::build(builder, &Size::dims(builder, tensor), like);
    let convert = |body: Builder<'m>, x: &[Value<'m>]| body.convert(opcode, x[0], like.element());
    Generic::elementwise(builder, &[tensor], empty, convert).result(0)
}
