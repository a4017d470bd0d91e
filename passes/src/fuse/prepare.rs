//! Small rewrites that put generics into the form that the rest of the stage looks for.

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::{Dim, Empty, Size, destination};
use kerf_ir::{Builder, Op, Value};

use super::draft::is_on_plain_tensors;
use crate::contraction::{Product, arguments_behind};
use crate::inline;
use crate::structured::filled;

/// Removes the uses of a generic's result that would keep it from being fused away.
pub(super) fn detach(function: Op<'_>) {
    for op in function.descendants() {
        if let Some(generic) = Generic::of(op).filter(|_| op.result_count() > 0) {
            detach_output(&generic);
        }
    }
    // The extents of a result are those of its destination.
    for dim in function.descendants().into_iter().filter_map(Dim::of) {
        while let Some(output) =
            dim.source().defined_by(Opcode::Generic).and(destination::of(dim.source()))
        {
            dim.set_operand(0, output);
        }
    }
}

/// An elementwise op that updates another's result reads it as an input instead, and writes a new
/// tensor. Bufferizing finds the update in place again.
fn detach_output(generic: &Generic<'_>) {
    let (op, operand, builder) = (generic.op, generic.inputs.len(), Builder::before(generic.op));
    let [output] = generic.outputs[..] else { return };
    if !generic.visits_once(operand) || output.defined_by(Opcode::Generic).is_none() {
        return;
    }
    let empty = Empty::build(builder, &Size::dims(builder, output), output.ty());
    if !generic.reads(operand) {
        return op.set_operand(operand, empty);
    }
    let maps = [&generic.maps[..], generic.output_maps()].concat();
    let new = Generic::build(builder, &op.operands(), &[empty], &maps, |body, x| {
        inline(body, generic.body(), x)
    });
    op.replace_with(&new.results());
}

/// Gives each op that updates or inserts a fill one of its own, just before it. A shared fill would have
/// to be copied, and an adjacent one becomes part of the kernel.
pub(super) fn sink_fills(function: Op<'_>) {
    let is_fill = |op: &Op<'_>| {
        Generic::of(*op).is_some_and(|fill| {
            fill.fill_value().is_some() && Empty::defining(fill.outputs[0]).is_some()
        })
    };
    for fill in function.descendants().into_iter().filter(is_fill).collect::<Vec<_>>() {
        for each in fill.result(0).uses() {
            let updates =
                destination::operands(each.op).is_some_and(|updated| updated.contains(&each.index));
            if each.op.is(Opcode::InsertSlice) || each.op.is(Opcode::Generic) && updates {
                each.op.set_operand(each.index, Builder::before(each.op).copy(fill).result(0));
            }
        }
        if !fill.is_used() {
            fill.erase();
        }
    }
}

/// Drops the outputs that nobody reads, such as the position of a maximum, and what computes them.
pub(super) fn drop_unused_outputs(generic: &Generic<'_>) {
    let (op, body, inputs) = (generic.op, generic.body(), generic.inputs.len());
    if op.result_count() < 2
        || !is_on_plain_tensors(generic)
        || !body.ops().all(|op| op.region_count() == 0)
    {
        return;
    }
    let used: Vec<usize> =
        (0..op.result_count()).filter(|&output| op.result(output).is_used()).collect();
    let feeds = |&output: &usize| arguments_behind(body, body.yielded_at(output));
    let is_apart = |argument: usize| argument < inputs || used.contains(&(argument - inputs));
    let has_effect = body
        .ops()
        .any(|op| op.next().is_some() && op.result_count() == 0 || !super::plan::is_plain(op));
    // Without an output that tells them apart, more loops would count as a reduction's.
    let is_alike = generic.output_maps().iter().all(|map| *map == generic.output_maps()[0]);
    if used.is_empty()
        || used.len() == op.result_count()
        || has_effect
        || !is_alike
        || !used.iter().flat_map(feeds).all(is_apart)
    {
        return;
    }
    let outputs: Vec<Value> = used.iter().map(|&output| generic.outputs[output]).collect();
    let maps = &generic.maps[..inputs + used.len()];
    let new = Generic::build(Builder::before(op), &generic.inputs, &outputs, maps, |inside, x| {
        let mut arguments = body.arguments();
        arguments[..inputs].copy_from_slice(&x[..inputs]);
        used.iter()
            .zip(&x[inputs..])
            .for_each(|(&output, &element)| arguments[inputs + output] = element);
        let yielded = inline(inside, body, &arguments);
        used.iter().map(|&output| yielded[output]).collect()
    });
    let copies: Vec<Op> = new.body().ops().filter(|op| op.next().is_some()).collect();
    copies.into_iter().rev().filter(|op| !op.is_used()).for_each(Op::erase);
    used.iter()
        .zip(new.results())
        .for_each(|(&output, result)| op.result(output).replace_uses_with(result));
    op.erase();
}

/// A product that starts from a broadcast bias starts from zero instead, and the bias is added after.
pub(super) fn start_from_zero(product: &Product<'_>) {
    let (generic, start) = (&product.generic, product.tensor(2));
    let is_view = Generic::defining(start)
        .is_some_and(|it| it.copied_input().is_some() && it.overwrites(it.inputs.len()));
    if !is_view || generic.outputs.len() > 1 || !is_on_plain_tensors(generic) {
        return;
    }
    let (builder, element) = (Builder::before(generic.op), start.ty().element());
    let sizes = Size::dims(builder, start);
    let zeros = filled(builder, crate::decompose::constant(builder, element, 0), &sizes, element);
    generic.op.set_operand(product.operands[2], zeros);
    let (sum, uses) = (generic.op.result(0), generic.op.result(0).uses());
    let add = if element.is_float() { Opcode::AddF } else { Opcode::AddI };
    let empty = Empty::build(builder, &sizes, element);
    let after = Builder::after(generic.op).located(generic.op.location());
    let biased =
        Generic::elementwise(after, &[sum, start], empty, |inside, x| inside.apply(add, &x[..2]));
    uses.into_iter().for_each(|each| each.op.set_operand(each.index, biased.result(0)));
}
