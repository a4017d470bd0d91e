//! `kerf-decompose`: rewrites tensor code into the few ops that the later stages know.
//!
//! What remains is `linalg.generic` for all computation; `empty`, `cast`, `dim`, `rank`, the two
//! reshapes, and extracting and inserting elements and slices; `scf.for`, `while`, `forall` and
//! `if`; and calls.

mod assemble;
mod control;
mod elementwise;
mod indexed;
mod packing;

use kerf_dialect::prelude::*;
use kerf_dialect::{Cast, Range, Size, Window};
use kerf_ir::{Block, Builder, Op, Result, Value};

pub(crate) use self::elementwise::{constant, reinterpret};
pub(crate) use self::indexed::check_scatter;
pub(crate) use self::packing::check_packing;
use crate::inline;

pub(crate) fn run(function: Op<'_>) -> Result<()> {
    // Inner ops first, since decomposing an op may copy its body.
    let mut ops = Vec::new();
    post_order(function, &mut ops);
    ops.into_iter().try_for_each(decompose)
}

fn post_order<'m>(op: Op<'m>, ops: &mut Vec<Op<'m>>) {
    op.blocks().flat_map(Block::ops).for_each(|inner| post_order(inner, ops));
    ops.push(op);
}

fn decompose(op: Op<'_>) -> Result<()> {
    let builder = Builder::before(op);
    if let Some(switch) = scf::IndexSwitch::of(op) {
        return control::index_switch(switch);
    }
    let result = match op.opcode() {
        Opcode::ExecuteRegion => return control::execute_region(op),
        Opcode::Softmax | Opcode::Pack | Opcode::Unpack if op.result_count() == 0 => None,
        Opcode::Softmax => elementwise::softmax(builder, op),
        Opcode::Pack => packing::pack(builder, op),
        Opcode::Unpack => packing::unpack(builder, op),
        _ if op.dialect() == "linalg" => return elementwise::generalize(op),
        _ if !op.result_types().first().is_some_and(|ty| ty.is_tensor()) => None,
        Opcode::Select if !op.operand(0).ty().is_tensor() => {
            arith::Select::of(op).map(|op| control::select(builder, op))
        }
        Opcode::Constant => elementwise::splat_constant(builder, op),
        Opcode::Splat | Opcode::Generate => assemble::generate(builder, op),
        Opcode::Poison => assemble::poison(builder, op),
        Opcode::FromElements => assemble::from_elements(builder, op),
        Opcode::Pad => assemble::pad(builder, op),
        Opcode::Concat => assemble::concat(builder, op),
        Opcode::Reshape => packing::reshape(builder, op),
        Opcode::Gather => indexed::gather(builder, op),
        Opcode::Scatter => indexed::scatter(builder, op),
        Opcode::TensorBitcast | Opcode::UnrealizedCast => return elementwise::map(op),
        _ if matches!(op.dialect(), "arith" | "math") => return elementwise::map(op),
        _ => None,
    };
    if let Some(result) = result {
        replace(op, &[result]);
    }
    Ok(())
}

/// Replaces `op` by tensors whose types may know more or less than its results' do.
fn replace<'m>(op: Op<'m>, tensors: &[Value<'m>]) {
    let builder = Builder::before(op);
    let cast = |(&new, old): (&Value<'m>, Value<'m>)| {
        let new = old.ty().shape().map_or(new, |shape| with_shape(builder, new, &shape));
        Cast::build(builder, new, old.ty())
    };
    op.replace_with(&tensors.iter().zip(op.results()).map(cast).collect::<Vec<_>>());
}

/// The ranked tensor that `tensor` is, or was cast from.
pub(crate) fn ranked(tensor: Value<'_>) -> Option<Value<'_>> {
    match tensor.ty().rank() {
        Some(_) => Some(tensor),
        None => ranked(Cast::defining(tensor)?.source()),
    }
}

/// `tensor` under the type whose extents are constant where `sizes` are.
fn typed_as<'m>(builder: Builder<'m>, tensor: Value<'m>, sizes: &[Size<'m>]) -> Value<'m> {
    with_shape(builder, tensor, &sizes.iter().map(|size| size.extent()).collect::<Vec<_>>())
}

fn with_shape<'m>(builder: Builder<'m>, tensor: Value<'m>, shape: &[Option<i64>]) -> Value<'m> {
    // A contradiction must wait for run time, since the code may never run.
    let loose = match crate::shapes_agree(&tensor.ty().shape().unwrap_or_default(), shape) {
        true => tensor,
        false => Cast::build(builder, tensor, tensor.ty().with_shape(&vec![None; shape.len()])),
    };
    Cast::build(builder, loose, tensor.ty().with_shape(shape))
}

/// The block with this corner and these sizes.
fn block<'m>(offsets: &[Size<'m>], sizes: &[Size<'m>]) -> Window<'m> {
    offsets.iter().zip(sizes).map(|(&offset, &size)| Range::new(offset, size, 1)).collect()
}
