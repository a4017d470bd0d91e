//! Destination-style ops: those whose results are updates of operands of the same shape.

use std::ops::Range;

use kerf_ir::{Builder, List, Op, Value};

use crate::prelude::*;
use crate::{Empty, Expr, Size, Sizes};

/// The operands that the results of a destination-style op update, in the results' order.
pub fn operands(op: Op<'_>) -> Option<Range<usize>> {
    let last = || op.operand_count().checked_sub(op.result_count()).map(|n| n..op.operand_count());
    match op.opcode() {
        _ if op.result_count() == 0 => None,
        Opcode::Insert | Opcode::InsertSlice | Opcode::Scatter => Some(1..2),
        Opcode::Pack | Opcode::Unpack | Opcode::TransferWrite => Some(1..2),
        Opcode::LinalgIndex => None,
        // Results stand for the destinations that are tensors, so a memref would shift them.
        _ if op.dialect() == "linalg" => {
            last().filter(|_| !op.operands().iter().any(|operand| operand.ty().is_memref()))
        }
        Opcode::Forall => last(),
        _ => None,
    }
}

/// The operand that `result` is an update of, if its op is destination-style.
pub fn of(result: Value<'_>) -> Option<Value<'_>> {
    let op = result.defining_op()?;
    Some(op.operand(operands(op)?.start + result.index()))
}

/// A tensor that `result` could be written to: its own destination, or else a new `tensor.empty`
/// of its shape. `builder` may be before the op, since that shape is computed from its operands.
///
/// `None`, and nothing is created, if `result` is no ranked tensor or its op hides its shape.
pub fn get_or_create<'m>(builder: Builder<'m>, result: Value<'m>) -> Option<Value<'m>> {
    of(result).or_else(|| {
        let extents = reified(result)?;
        let shape = result.ty().shape()?;
        let size = |(extent, expr): (Option<i64>, &Expr<'m>)| {
            extent.map_or_else(|| expr.materialize(builder).materialize(builder).into(), Size::from)
        };
        let sizes: Sizes<'m> = shape.into_iter().zip(&extents).map(size).collect();
        Some(Empty::build(builder, &sizes, result.ty()))
    })
}

/// [`get_or_create`] for each result of `op` that is a tensor; all or nothing.
pub fn get_or_create_all<'m>(builder: Builder<'m>, op: Op<'m>) -> Option<List<Value<'m>>> {
    let tensors = || op.results().into_iter().filter(|result| result.ty().is_tensor());
    let can_create = tensors().all(|result| of(result).is_some() || reified(result).is_some());
    can_create.then(|| tensors().map(|result| get_or_create(builder, result)).collect())?
}

/// The extents of a ranked tensor in terms of values other than itself.
fn reified(result: Value<'_>) -> Option<Vec<Expr<'_>>> {
    result.ty().rank().filter(|_| result.ty().is_tensor())?;
    let extents = Expr::dims(result);
    let is_opaque = |extent: &Expr<'_>| extent.as_extent().is_some_and(|(of, _)| of == result);
    (!extents.iter().any(is_opaque)).then_some(extents)
}
