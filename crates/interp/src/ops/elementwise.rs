//! Scalar ops, applied to scalars or to each element of tensors and vectors.

use kerf_ir::{Op, Type};

use super::{Action, general, value};
use crate::data::{Array, Data, Element, Scalar};
use crate::fault::{Result, expect_shape};
use crate::machine::Machine;
use crate::scalar::wide::{WideOp, is_wide};
use crate::scalar::{ScalarOp, Signature};

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let is_scalar = |ty: Type<'_>| {
        ty == ty.element()
            && (Element::of(ty).is_ok() || is_wide(ty) || ty.complex_part().is_some())
    };
    let is_select = op.name().ends_with(".select");
    if !is_select && op.operands().into_iter().chain(op.results()).any(|it| is_wide(it.ty())) {
        let ops: Vec<_> = (0..op.result_count()).map(|number| WideOp::of(op, number)).collect();
        return Ok(general(move |machine, _, operands| {
            ops.iter()
                .map(|op| apply(&operands, machine, |scalars| op.apply(scalars, machine.budget)))
                .collect()
        }));
    } else if is_select && is_scalar(op.operand(0).ty()) && !is_scalar(op.result(0).ty()) {
        return Ok(select_whole());
    }
    let scalar = |number| match is_select {
        true => ScalarOp::new(&Signature::plain("select", 3, Element::Int(64))),
        false => ScalarOp::of(op, number),
    };
    let mut ops = (0..op.result_count()).map(scalar).collect::<Result<Vec<_>>>()?;
    if ops.len() == 1 && is_scalar(op.result(0).ty()) {
        return Ok(Action::Scalar(ops.remove(0)));
    }
    Ok(general(move |machine, _, operands| {
        let error_bound = machine.error_bound();
        ops.iter()
            .map(|op| apply(&operands, machine, |scalars| op.apply(scalars, error_bound)))
            .collect()
    }))
}

/// `arith.select` with one condition for all elements.
fn select_whole() -> Action {
    value(|machine, operands| match (operands[0].scalar()?, &operands[1]) {
        (condition, Data::Array(yes))
            if !condition.is_defined() && *yes.shape == *operands[2].shape() =>
        {
            Ok(Array::filled(&yes.shape, condition, machine.budget)?.into())
        }
        _ => Ok(operands[if operands[0].condition()? { 1 } else { 2 }].clone()),
    })
}

/// Applies `op` to each element. A scalar among shaped operands goes with all of them.
pub(super) fn apply(
    operands: &[Data],
    machine: &Machine<'_, '_>,
    op: impl Fn([Scalar; 3]) -> Result<Scalar>,
) -> Result<Data> {
    let at = |number: usize| {
        let mut scalars = [Scalar::new(0); 3];
        for (scalar, operand) in scalars.iter_mut().zip(operands) {
            *scalar = match operand {
                Data::Scalar(scalar) => *scalar,
                _ => operand.array()?.elements[number],
            };
        }
        op(scalars)
    };
    let mut shaped = operands.iter().filter(|it| !matches!(it, Data::Scalar(_)));
    let Some(shape) = shaped.next().map(Data::shape) else { return Ok(at(0)?.into()) };
    shaped.try_for_each(|other| expect_shape("an operand", other.shape(), shape))?;
    Ok(Array::from_numbered(shape, machine.budget, at)?.into())
}
