//! Elementwise ops, whose operands broadcast.

use kerf_ir::{Attribute, Op};

use super::number::{Integer, Kind, Whole};
use super::order::Extreme;
use super::{error_if, expect_rank, flag, name, only, tensor};
use crate::data::{Array, Element, Extents, Format, Scalar};
use crate::fault::{Fault, Result, expect_equal};
use crate::machine::Machine;
use crate::ops::{Action, unknown};
use crate::scalar::{ErrorBounds, ScalarOp, Signature};

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    if op.operand_count() == 0 || op.result_count() != 1 {
        return Err(unknown(op));
    }
    match (name(op), Kind::of(op.operand(0).ty())?) {
        ("select", _) => {
            let select = ScalarOp::new(&Signature::plain("select", 3, Element::Int(1)))?;
            Ok(each(move |operands, error_bound| select.apply(operands, error_bound)))
        }
        ("maximum", _) => Ok(extreme(Extreme::greatest(op)?)),
        ("minimum", _) => Ok(extreme(Extreme::least(op)?)),
        ("clamp", _) => clamp(op),
        ("mul", kind) => multiply(kind, Kind::of(op.result(0).ty())?),
        ("negate", kind) => negate(kind),
        ("intdiv", Kind::Int(ty)) => Ok(each(move |[a, b, _], _| divide(ty, a, b))),
        (_, Kind::Int(ty)) => {
            let (function, result) = (of_integers(op)?, Integer::of(op.result(0).ty())?);
            Ok(each(move |[a, b, _], _| Ok(result.write(function(ty.read(a), ty.read(b), ty)))))
        }
        (_, Kind::Float(format)) => of_floats(op, format),
    }
}

/// Applies `function` to the operands' elements. Those that the op does not have are zero.
pub(super) fn each(
    function: impl Fn([Scalar; 3], ErrorBounds) -> Result<Scalar> + 'static,
) -> Action {
    tensor(move |machine, operands| broadcast(machine, operands, &function))
}

fn broadcast(
    machine: &Machine<'_, '_>,
    operands: &[&Array],
    function: impl Fn([Scalar; 3], ErrorBounds) -> Result<Scalar>,
) -> Result<Array> {
    let mut shape = operands[0].shape.clone();
    for (number, operand) in operands.iter().enumerate().skip(1) {
        expect_rank("an operand", operand, shape.len())?;
        for (axis, (extent, &other)) in shape.iter_mut().zip(&operand.shape).enumerate() {
            if *extent == 1 {
                *extent = other;
            } else if other != 1 {
                expect_equal(format_args!("dimension {axis} of operand {number}"), other, *extent)
                    .map_err(|fault| fault.after(axis).after(number))?;
            }
        }
    }
    Array::from_fn(&shape, machine.budget, |index| {
        let mut scalars = [Scalar::new(0); 3];
        for (scalar, operand) in scalars.iter_mut().zip(operands) {
            let within = index.iter().zip(&operand.shape).map(|(&at, extent)| at.min(extent - 1));
            *scalar = operand.get(&within.collect::<Extents>())?;
        }
        function(scalars, machine.error_bound())
    })
}

fn of_integers(op: Op<'_>) -> Result<fn(Whole, Whole, Integer) -> Whole> {
    Ok(match name(op) {
        "add" => |a, b, ty| (a + b).fit(ty),
        "sub" => |a, b, ty| (a - b).fit(ty),
        "abs" => |a, _, ty| a.map(i128::abs).fit(ty),
        "bitwise_and" | "logical_and" => |a, b, _| a.with(b, |a, b| a & b),
        "bitwise_or" | "logical_or" => |a, b, _| a.with(b, |a, b| a | b),
        "bitwise_xor" | "logical_xor" => |a, b, _| a.with(b, |a, b| a ^ b),
        "bitwise_not" | "logical_not" => |a, _, _| a.map(|a| !a),
        "clz" => |a, _, ty| a.map(|a| (unsigned(a, ty).leading_zeros() + ty.bits - 128).into()),
        "equal" => |a, b, _| a.with(b, |a, b| (a == b).into()),
        "greater" => |a, b, _| a.with(b, |a, b| (a > b).into()),
        "greater_equal" => |a, b, _| a.with(b, |a, b| (a >= b).into()),
        "logical_left_shift" => |a, b, ty| a.with(distance(b, ty), |a, b| a << b),
        "logical_right_shift" => |a, b, ty| a.with(distance(b, ty), |a, b| unsigned(a, ty) >> b),
        "arithmetic_right_shift" if flag(op, "round") => {
            |a, b, ty| a.with(distance(b, ty), shift_rounding)
        }
        "arithmetic_right_shift" => |a, b, ty| a.with(distance(b, ty), |a, b| a >> b),
        _ => return Err(unsupported_on(op, "integers")),
    })
}

fn unsigned(value: i128, ty: Integer) -> i128 {
    value.rem_euclid(1 << ty.bits)
}

/// The distance of a shift, which must be less than the width.
pub(super) fn distance(by: Whole, ty: Integer) -> Whole {
    let most = i128::from(ty.bits) - 1;
    by.require((0..=most).contains(&by.value)).map(|by| unsigned(by, ty).min(most))
}

/// Divides by a power of two, and rounds a half up.
fn shift_rounding(value: i128, by: i128) -> i128 {
    value.wrapping_add((1 << by) >> 1) >> by
}

fn divide(ty: Integer, dividend: Scalar, divisor: Scalar) -> Result<Scalar> {
    divisor.decisive("the divisor")?;
    let (a, b) = (ty.read(dividend), ty.read(divisor));
    error_if(b.value == 0, "division by zero")?;
    if b.value == -1 && dividend.is_defined() {
        dividend.decisive("whether the division overflows")?;
    }
    let quotient = a.with(b, |a, b| a / b);
    error_if(!ty.holds(quotient.value), "signed division overflows")?;
    Ok(ty.write(quotient))
}

fn of_floats(op: Op<'_>, format: Format) -> Result<Action> {
    let (twin, predicate) = match name(op) {
        "add" => ("addf", 0),
        "sub" => ("subf", 0),
        "abs" => ("absf", 0),
        "pow" => ("powf", 0),
        "reciprocal" => ("divf", 0),
        "equal" => ("cmpf", 1),
        "greater" => ("cmpf", 2),
        "greater_equal" => ("cmpf", 3),
        name @ ("ceil" | "floor" | "exp" | "log" | "rsqrt" | "sin" | "cos" | "tanh" | "erf"
        | "sigmoid") => (name, 0),
        _ => return Err(unsupported_on(op, "floats")),
    };
    let arity = if twin == "divf" { 2 } else { op.operand_count() };
    let scalar = ScalarOp::new(&Signature {
        result: Element::of(op.result(0).ty())?,
        variant: predicate,
        ..Signature::plain(twin, arity, Element::Float(format))
    })?;
    Ok(if twin == "divf" {
        let one = format.encode(1.0).map_or(Scalar::POISON, Scalar::new);
        each(move |[a, ..], error_bound| scalar.apply_to_pair(one, a, error_bound))
    } else {
        each(move |operands, error_bound| scalar.apply(operands, error_bound))
    })
}

fn unsupported_on(op: Op<'_>, numbers: &str) -> Fault {
    Fault::unsupported(format_args!("the op `{}` on {numbers}", op.name()))
}

fn extreme(extreme: Extreme) -> Action {
    each(move |[a, b, _], _| Ok(extreme.pick(a, b)))
}

fn clamp(op: Op<'_>) -> Result<Action> {
    let bound = |name| op.attribute(name).and_then(Attribute::to_bits).map(Scalar::new);
    let (low, high) = bound("min_val").zip(bound("max_val")).ok_or_else(|| unknown(op))?;
    let (greater, lesser) = (Extreme::greatest(op)?, Extreme::least(op)?);
    let is_ordered = greater.compare(low, high).is_some_and(|order| order.is_le());
    error_if(!is_ordered, "`min_val` must not be greater than `max_val`")?;
    Ok(each(move |[a, ..], _| Ok(lesser.pick(greater.pick(a, low), high))))
}

/// Only a product of 32-bit integers may be shifted.
fn multiply(kind: Kind, result: Kind) -> Result<Action> {
    if let Kind::Float(format) = kind {
        let multiply = ScalarOp::new(&Signature::plain("mulf", 2, Element::Float(format)))?;
        return Ok(tensor(move |machine, operands| {
            let is_shifted = only("the shift", operands[2])?.decisive("the shift")? != 0;
            broadcast(machine, &operands[..2], |operands, error_bound| {
                let product = multiply.apply(operands, error_bound)?;
                Ok(if is_shifted {
                    Scalar { error_bound: f32::INFINITY, ..product }
                } else {
                    product
                })
            })
        }));
    }
    let (ty, result) = (kind.integer()?, result.integer()?);
    Ok(tensor(move |machine, operands| {
        let shift = Integer::signed(8).read(only("the shift", operands[2])?);
        let shift = distance(shift, Integer::signed(64));
        broadcast(machine, &operands[..2], |[a, b, _], _| {
            let product = (ty.read(a) * ty.read(b)).with(shift, shift_rounding);
            let is_plain = shift.value == 0;
            Ok(result.write(if is_plain {
                product
            } else {
                product.fit(result).require(ty.bits == 32)
            }))
        })
    }))
}

/// Narrow integers are negated in 32 bits and then saturate, so only wide ones can overflow.
fn negate(kind: Kind) -> Result<Action> {
    let function: Box<dyn Fn(Scalar, Whole, ErrorBounds) -> Result<Scalar>> = match kind {
        Kind::Float(format) => {
            let negate = ScalarOp::new(&Signature::plain("negf", 1, Element::Float(format)))?;
            Box::new(move |a, _, error_bound| negate.apply_to_pair(a, Scalar::new(0), error_bound))
        }
        Kind::Int(ty) => Box::new(move |a, zero_points, _| {
            let negated = zero_points - ty.read(a);
            let overflows = ty.is_signed && ty.bits >= 32;
            Ok(ty.write(if overflows { negated.fit(ty) } else { negated.saturate(ty) }))
        }),
    };
    Ok(tensor(move |machine, operands| {
        let zero_points = kind.zero_point(operands[1])? + kind.zero_point(operands[2])?;
        broadcast(machine, &operands[..1], |[a, ..], error_bound| {
            function(a, zero_points, error_bound)
        })
    }))
}
