//! The ops on `!tosa.shape`, whose values are arrays of indices.

use kerf_ir::{Attribute, Op, Type};

use super::number::Integer;
use super::{axis_of, error_if, name, only, tensor};
use crate::data::{Array, Extents, Scalar};
use crate::fault::{Fault, Result, expect_equal};
use crate::ops::{Action, int, unknown};

/// The `N` of `!tosa.shape<N>`.
pub(in crate::ops) fn shape_length(ty: Type<'_>) -> Option<usize> {
    let text = (ty.kind() == kerf_ir::TypeKind::Other).then(|| ty.to_string())?;
    text.strip_prefix("!tosa.shape<")?.strip_suffix('>')?.parse().ok()
}

pub(super) fn values(shape: &Array) -> Result<Extents> {
    shape.elements.iter().map(|each| Ok(each.decisive("a shape")? as i64)).collect()
}

type Function = Box<dyn Fn(&[&Array]) -> Result<Extents>>;

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let length = shape_length(op.result(0).ty()).ok_or_else(|| unknown(op))?;
    let function: Function = match name(op) {
        "const_shape" => {
            let all =
                op.attribute("values").and_then(Attribute::elements).ok_or_else(|| unknown(op))?;
            let shape: Extents = (0..all.len().min(length)).map(|at| all.bits(at) as i64).collect();
            Box::new(move |_| Ok(shape.clone()))
        }
        "dim" => {
            let axis = int(op, "axis")?;
            Box::new(move |it| Ok(Extents::from_elem(it[0].shape[axis_of(it[0], axis)?], 1)))
        }
        "concat_shape" => Box::new(|operands| {
            let parts = operands.iter().map(|part| values(part)).collect::<Result<Vec<_>>>()?;
            Ok(parts.into_iter().flatten().collect())
        }),
        "slice_shape" => Box::new(slice),
        _ => elementwise(op)?,
    };
    Ok(tensor(move |machine, operands| {
        let shape = function(operands)?;
        expect_equal("the length of the shape", shape.len() as i64, length as i64)?;
        Array::from_numbered(&[length as i64], machine.budget, |at| {
            Ok(Scalar::new(shape[at] as u64))
        })
    }))
}

fn slice(operands: &[&Array]) -> Result<Extents> {
    let read = |what, operand| -> Result<i128> {
        let bits = only(what, operand)?.decisive(what)?;
        Ok(Integer::signed(32).read(Scalar::new(bits)).value)
    };
    let (start, size) = (read("the start", operands[1])?, read("the size", operands[2])?);
    let shape = values(operands[0])?;
    let is_outside = start < 0 || size < 1 || start + size > shape.len() as i128;
    error_if(is_outside, "the slice is out of the shape's bounds")?;
    Ok(shape[start as usize..][..size as usize].into())
}

fn elementwise(op: Op<'_>) -> Result<Function> {
    fn divisible(a: i64, b: i64) -> Option<(u64, u64)> {
        (a >= 0 && b > 0).then_some((a as u64, b as u64))
    }
    let function: fn(i64, i64) -> Option<i64> = match name(op) {
        "add_shape" => i64::checked_add,
        "sub_shape" => i64::checked_sub,
        "mul_shape" => i64::checked_mul,
        "max_shape" => |a, b| Some(a.max(b)),
        "min_shape" => |a, b| Some(a.min(b)),
        "div_floor_shape" => |a, b| divisible(a, b).map(|(a, b)| (a / b) as i64),
        "div_ceil_shape" => |a, b| divisible(a, b).map(|(a, b)| a.div_ceil(b) as i64),
        "mod_shape" => |a, b| divisible(a, b).map(|(a, b)| (a % b) as i64),
        "exp2_shape" => |a, _| (0..63).contains(&a).then(|| 1 << a),
        "log2_floor_shape" => |a, _| a.checked_ilog2().map(i64::from),
        "log2_ceil_shape" => |a, _| (a > 0).then(|| (a as u64).next_power_of_two().ilog2().into()),
        _ => return Err(unknown(op)),
    };
    let name = op.name().to_owned();
    Ok(Box::new(move |operands| {
        let (first, last) = (values(operands[0])?, values(operands[operands.len() - 1])?);
        let apply = |(&a, &b): (&i64, &i64)| {
            function(a, b).ok_or_else(|| {
                let given =
                    if operands.len() == 1 { a.to_string() } else { format!("{a} and {b}") };
                Fault::undefined(format!("`{name}` has no result for {given}"))
            })
        };
        first.iter().zip(&last).map(apply).collect()
    }))
}
