//! `kerf-emit-kernels`: structured ops and copies on memrefs become loops on vectors.
//!
//! Each op is read into a [`Nest`](nest::Nest) of loops that have only an extent and one stride per
//! operand. `schedule` orders them and picks what to vectorize, `loops` writes them out, and `body`
//! and `access` fill them. `product` writes the kernels of tiled products, and other contractions stay
//! as they are, for the runtime's.

mod access;
mod approximate;
mod body;
mod gathers;
mod loops;
mod nest;
mod product;
mod schedule;
mod shapes;

use kerf_dialect::Size;
use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Builder, Op, Result, Value};

use crate::contraction::{Contraction, Initial, is_private_sum};
use crate::scalar::Checked;
use crate::structured::is_zero;

/// How many of each a function has.
#[derive(Default)]
pub(crate) struct Emitted {
    pub kernels: usize,
    pub contractions: usize,
}

pub(crate) fn run(function: Op<'_>, vector_bytes: usize) -> Result<Emitted> {
    function.walk(|op| match op.opcode() {
        Opcode::AffineApply | Opcode::AffineMin | Opcode::AffineMax => expand_affine(op),
        Opcode::Copy => {
            memref::Copy::of(op).filter(|&copy| !is_emitted(copy)).into_iter().for_each(expand_copy)
        }
        _ => {}
    });
    let mut emitted = Emitted::default();
    let mut previous = rustc_hash::FxHashMap::default();
    let ops = function.descendants();
    previous.extend(ops.iter().filter_map(|&op| Some((op.next()?, op))));
    // Backwards, so that inner ops come before outer ones, and a reduction before its fill.
    for op in ops.into_iter().rev().filter(|op| !op.is_erased()) {
        let Some(generic) = Generic::of(op).filter(|_| op.result_count() == 0) else { continue };
        let builder = Builder::before(op);
        // Asked first, since the checks add uses.
        let is_private = generic.outputs.first().is_some_and(|&sum| is_private_sum(sum));
        let operands = shapes::check(builder, &generic)?;
        let earlier =
            || std::iter::successors(previous.get(&op).copied(), |op| previous.get(op).copied());
        let fills: Vec<Option<Generic>> = generic
            .outputs
            .iter()
            .map(|&output| preceding_fill(&generic, output, earlier()))
            .collect();
        if let Some(contraction) = Contraction::of(op) {
            emitted.contractions += 1;
            if let Some(fill) =
                fills[0].as_ref().filter(|fill| fill.fill_value().is_some_and(is_zero))
            {
                absorb(builder, fill);
                Contraction { initial: Initial::Zero, ..contraction }.record(op);
            }
            continue;
        }
        if let Some(kernel) =
            product::Kernel::read(builder, &generic, &operands, &fills, !is_private)?
        {
            kernel.emit(builder);
            emitted.contractions += 1;
            continue;
        }
        let nest = nest::Nest::read(builder, &generic, operands, &fills)?;
        for schedule in schedule::plan(builder, nest, vector_bytes) {
            loops::emit(builder, &schedule);
        }
        emitted.kernels += 1;
        op.erase();
    }
    Ok(emitted)
}

fn expand_copy(copy: memref::Copy<'_>) {
    Generic::elementwise(Builder::before(*copy), &[copy.source()], copy.target(), |_, x| x[0]);
    copy.erase();
}

/// Whether an earlier run of this pass made the copy, for a long contiguous run.
fn is_emitted(copy: memref::Copy<'_>) -> bool {
    let flat = memref::Subview::defining(copy.source()).and_then(|run| run.source().defining_op());
    flat.is_some_and(|flat| flat.attribute(crate::marks::IN_BOUNDS).is_some())
}

fn expand_affine(op: Op<'_>) {
    let builder = Builder::before(op);
    let Some(map) = affine::MapOp::of(op).map(affine::MapOp::map) else { return };
    let operands: Vec<Size> = op.operands().into_iter().map(Size::from).collect();
    let (dims, symbols) = operands.split_at(map.dims);
    let pick = if op.is(Opcode::AffineMin) { Opcode::MinSI } else { Opcode::MaxSI };
    let results =
        map.results.iter().map(|result| builder.affine(result, dims, symbols).materialize(builder));
    if let Some(value) = results.reduce(|a, b| builder.apply(pick, &[a, b])) {
        op.replace_with(&[value]);
    }
}

/// The fill that gave `output` its contents, if the kernel can start from that value instead.
fn preceding_fill<'m>(
    generic: &Generic<'m>,
    output: Value<'m>,
    earlier: impl Iterator<Item = Op<'m>>,
) -> Option<Generic<'m>> {
    const LOOKBACK: usize = 16;
    let fills_sibling = |other: Generic<'m>| {
        other.fill_value().is_some()
            && other.outputs[0] != output
            && generic.outputs.contains(&other.outputs[0])
    };
    let is_harmless = |op: &Op<'m>| {
        op.is_erased()
            || op.dialect() == "arith"
            || matches!(
                op.opcode(),
                Opcode::Alloc
                    | Opcode::Dealloc
                    | Opcode::View
                    | Opcode::GetGlobal
                    | Opcode::Subview
            )
            || Generic::of(*op).is_some_and(fills_sibling)
    };
    let fill = Generic::of(earlier.take(LOOKBACK).find(|op| !is_harmless(op))?)?;
    let is_only_use =
        generic.op.operands().iter().filter(|&&operand| operand == output).count() == 1;
    (fill.fill_value().is_some() && fill.outputs[0] == output && is_only_use).then_some(fill)
}

/// The fill stays, so that the program means the same, but is marked as needing no code.
fn absorb<'m>(builder: Builder<'m>, fill: &Generic<'m>) {
    let named = linalg::Fill::build(builder, fill.body().yielded()[0], fill.outputs[0]);
    named.set_attribute(crate::marks::ABSORBED, Attribute::unit(builder.context()));
    fill.op.erase();
}
