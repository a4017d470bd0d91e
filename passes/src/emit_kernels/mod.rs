//! `kerf-emit-kernels`: structured ops and copies on memrefs become loops on vectors.
//!
//! Each op is read into a [`Nest`](nest::Nest) of loops that have only an extent and one stride per
//! operand. `schedule` orders them and picks what to vectorize, `loops` writes them out, and `body`
//! and `access` fill them. Contractions stay as they are, for the runtime's kernels.

mod access;
mod approximate;
mod body;
mod gathers;
mod loops;
mod nest;
mod reduction;
mod schedule;
mod shapes;

use kerf_dialect::Size;
use kerf_ir::{Attribute, Builder, Op, Result, Value};

use crate::contraction::Contraction;
use crate::scalar::Scalars;
use crate::structured::{Generic, is_zero};

pub(crate) use self::body::weight;
pub(crate) use self::reduction::Combiner;

/// The bytes in a vector register of this machine.
pub(crate) fn host_vector_bytes() -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512bw") {
        return 64;
    } else if is_x86_feature_detected!("avx2") {
        return 32;
    }
    16
}

/// What a function came to.
#[derive(Default)]
pub(crate) struct Emitted {
    pub kernels: usize,
    pub contractions: usize,
}

pub(crate) fn run(function: Op<'_>, vector_bytes: usize) -> Result<Emitted> {
    function.walk(|op| match op.name() {
        "affine.apply" | "affine.min" | "affine.max" => expand_affine(op),
        "memref.copy" if !is_emitted(op.operand(0)) => {
            Generic::elementwise(Builder::before(op), &[op.operand(0)], op.operand(1), |_, x| x[0]);
            op.erase();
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
        let operands = shapes::check(builder, &generic)?;
        let earlier =
            || std::iter::successors(previous.get(&op).copied(), |op| previous.get(op).copied());
        let fills: Vec<Option<Generic>> = generic
            .outputs
            .iter()
            .map(|&output| preceding_fill(&generic, output, earlier()))
            .collect();
        if Contraction::of(&generic).is_some() {
            emitted.contractions += 1;
            if let Some(fill) =
                fills[0].as_ref().filter(|fill| fill.fill_value().is_some_and(is_zero))
            {
                as_named_fill(builder, fill);
            }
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

fn is_emitted(run: Value<'_>) -> bool {
    let flat = run.defined_by("memref.subview").and_then(|op| op.operand(0).defining_op());
    flat.is_some_and(|flat| flat.attribute(crate::marks::IN_BOUNDS).is_some())
}

fn expand_affine(op: Op<'_>) {
    let builder = Builder::before(op);
    let Some(map) = op.attribute("map").and_then(Attribute::as_affine_map) else { return };
    let operands: Vec<Size> = op.operands().into_iter().map(Size::from).collect();
    let (dims, symbols) = operands.split_at(map.dims);
    let pick = if op.is("affine.min") { "arith.minsi" } else { "arith.maxsi" };
    let results =
        map.results.iter().map(|result| builder.affine(result, dims, symbols).materialize(builder));
    if let Some(value) = results.reduce(|a, b| builder.same(pick, &[a, b])) {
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
                op.name(),
                "memref.alloc" | "memref.dealloc" | "memref.view" | "memref.get_global"
            )
            || Generic::of(*op).is_some_and(fills_sibling)
    };
    let fill = Generic::of(earlier.take(LOOKBACK).find(|op| !is_harmless(op))?)?;
    let is_only_use =
        generic.op.operands().iter().filter(|&&operand| operand == output).count() == 1;
    (fill.fill_value().is_some() && fill.outputs[0] == output && is_only_use).then_some(fill)
}

/// Puts a fill just before its contraction, as the `linalg.fill` that `kerf-to-llvm` looks for.
fn as_named_fill<'m>(builder: Builder<'m>, fill: &Generic<'m>) {
    let (scalar, output) = (fill.body().yielded()[0], fill.outputs[0]);
    let op = builder.op("linalg.fill").group(&[scalar]).group(&[output]).regions(1).build();
    let block = op.region(0).add_block(&[scalar.ty(); 2]);
    Builder::at_end(block).op("linalg.yield").operands(&[block.argument(0)]).build();
    fill.op.erase();
}
