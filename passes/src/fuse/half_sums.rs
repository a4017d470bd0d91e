//! Sums of `f16` and `bf16` accumulate in `f32`, and are rounded once at the end.
//!
//! In its own type a sum of ones stops growing at 2,048 or at 256.

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, Size};
use kerf_ir::{Block, Builder, Op, Type, TypeKind, Use, Value};
use rustc_hash::FxHashSet;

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
        inline(body, generic.body(), x)
    });
    for &sum in &sums {
        widen_steps(&running_values(wide.body(), inputs + sum, sum).expect("it is the same body"));
    }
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
    running_values(generic.body(), operand, output).is_some_and(|running| running.len() > 1)
}

/// The total that `body` gets as argument `operand` and all its later versions, provided that
/// the body only adds to it, perhaps under conditions, and yields it as number `output`.
fn running_values(body: Block<'_>, operand: usize, output: usize) -> Option<Vec<Value<'_>>> {
    let mut running = vec![body.argument(operand)];
    let mut seen = FxHashSet::from_iter([running[0]]);
    let mut done = 0;
    while let Some(&value) = running.get(done) {
        done += 1;
        for Use { op, index } in value.uses() {
            let next = match (op.opcode(), index) {
                (Opcode::AddF, _) | (Opcode::SubF, 0) | (Opcode::Fma, 2) => op.result(0),
                (Opcode::Select, 1 | 2) => op.result(0),
                (Opcode::Yield, _) => scf::If::of(op.parent()?)?.result(index),
                _ if Some(op) == body.terminator() && index == output => continue,
                _ => return None,
            };
            running.extend(seen.insert(next).then_some(next));
        }
    }
    let carries_total_once = |value: &Value<'_>| {
        let Some(op) = value.defining_op() else { return true };
        match op.opcode() {
            _ if let Some(select) = arith::Select::of(op) => {
                seen.contains(&select.if_true()) && seen.contains(&select.if_false())
            }
            Opcode::If => op.blocks().all(|arm| seen.contains(&arm.yielded_at(value.index()))),
            _ => op.operands().iter().filter(|operand| seen.contains(operand)).count() == 1,
        }
    };
    let is_sum = seen.contains(&body.yielded_at(output)) && running.iter().all(carries_total_once);
    is_sum.then_some(running)
}

/// Gives all versions of a total the type of the first, and extends the terms.
fn widen_steps<'m>(running: &[Value<'m>]) {
    let single = running[0].ty();
    running.iter().for_each(|value| value.set_type(single));
    for step in running.iter().filter_map(|value| value.defining_op()) {
        let body = Builder::before(step);
        let product = |op: Op<'m>| {
            body.apply(Opcode::MulF, &[0, 1].map(|at| body.extf(op.operand(at), single)))
        };
        match step.opcode() {
            Opcode::Fma => {
                step.replace_with(&[body.apply(Opcode::AddF, &[step.operand(2), product(step)])])
            }
            Opcode::AddF | Opcode::SubF => {
                let side = usize::from(step.operand(0).ty() == single);
                let term = step.operand(side);
                let factors = term.defined_by(Opcode::MulF).filter(|_| term.only_use().is_some());
                let factors = factors.filter(|factors| factors.block() == step.block());
                step.set_operand(side, factors.map_or_else(|| body.extf(term, single), product));
                factors.into_iter().for_each(Op::erase);
            }
            _ => {}
        }
    }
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
