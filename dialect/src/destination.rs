//! Destination-style ops: those whose results are updates of operands of the same shape.

use std::ops::Range;

use kerf_ir::{Op, Value};

/// The operands that the results of a destination-style op update, in the results' order.
pub fn operands(op: Op<'_>) -> Option<Range<usize>> {
    let last = || op.operand_count().checked_sub(op.result_count()).map(|n| n..op.operand_count());
    match op.name() {
        _ if op.result_count() == 0 => None,
        "tensor.insert" | "tensor.insert_slice" | "tensor.scatter" => Some(1..2),
        "linalg.pack" | "linalg.unpack" => Some(1..2),
        "linalg.index" => None,
        // Results stand for the destinations that are tensors, so a memref would shift them.
        _ if op.dialect() == "linalg" => {
            last().filter(|_| !op.operands().iter().any(|operand| operand.ty().is_memref()))
        }
        "scf.forall" => last(),
        _ => None,
    }
}

/// The operand that `result` is an update of, if its op is destination-style.
pub fn of(result: Value<'_>) -> Option<Value<'_>> {
    let op = result.defining_op()?;
    Some(op.operand(operands(op)?.start + result.index()))
}
