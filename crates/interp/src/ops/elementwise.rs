//! Scalar ops, applied to scalars or to each element of tensors and vectors.

use kerf_ir::{Op, Type};

use super::{Action, general, identity, unknown, value};
use crate::data::{Array, Data, Element, Scalar};
use crate::fault::{Fault, Result, expect_shape};
use crate::machine::Machine;
use crate::scalar::ScalarOp;

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let is_scalar = |ty: Type<'_>| ty == ty.element();
    let ops = (0..op.result_count()).map(|number| ScalarOp::of(op, number));
    let mut ops = ops.collect::<Result<Vec<_>>>()?;
    Ok(if ops.len() == 1 && is_scalar(op.result(0).ty()) {
        Action::Scalar(ops.remove(0))
    } else if op.is("arith.select") && is_scalar(op.operand(0).ty()) {
        select_whole()
    } else {
        general(move |machine, _, operands| {
            ops.iter().map(|op| apply(op, &operands, machine)).collect()
        })
    })
}

/// `arith.select` with one condition for all elements.
fn select_whole() -> Action {
    value(|machine, operands| match (operands[0].scalar()?, &operands[1]) {
        (condition, Data::Array(yes)) if !condition.is_defined() => {
            Ok(Array::filled(&yes.shape, condition, machine.budget)?.into())
        }
        _ => Ok(operands[if operands[0].condition()? { 1 } else { 2 }].clone()),
    })
}

fn apply(op: &ScalarOp, operands: &[Data], machine: &Machine<'_, '_>) -> Result<Data> {
    let at = |number: usize| {
        let mut scalars = [Scalar::new(0); 3];
        for (scalar, operand) in scalars.iter_mut().zip(operands) {
            *scalar = match operand {
                Data::Scalar(scalar) => *scalar,
                _ => operand.array()?.elements[number],
            };
        }
        op.apply(scalars, machine.error_bound())
    };
    if let Data::Scalar(_) = operands[0] {
        return Ok(at(0)?.into());
    }
    let shape = operands[0].shape();
    operands.iter().try_for_each(|other| expect_shape("an operand", other.shape(), shape))?;
    Ok(Array::from_numbered(shape, machine.budget, at)?.into())
}

/// A cast that keeps every bit, from `ui8` to `i8` or from a quantized type to its storage.
pub(super) fn relabel(op: Op<'_>) -> Result<Action> {
    let ([from], [to]) = (&op.operands()[..], &op.results()[..]) else { return Err(unknown(op)) };
    let (from, to) = (from.ty(), to.ty());
    let family =
        |ty: Type<'_>| (ty.is_tensor(), ty.is_memref(), ty.is_vector().then(|| ty.shape()));
    if family(from) == family(to) && Element::of(from)? == Element::of(to)? {
        Ok(identity())
    } else {
        Err(Fault::unsupported(format_args!("a conversion from `{from}` to `{to}`")))
    }
}
