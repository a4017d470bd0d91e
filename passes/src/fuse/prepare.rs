//! Removes the uses of a generic's result that would keep it from being fused away.

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::{Dim, Empty, Size, destination};
use kerf_ir::{Builder, Op};

use crate::inline;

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
