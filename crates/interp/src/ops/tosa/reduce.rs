//! Reductions along one axis, and `argmax`.

use kerf_ir::Op;

use super::number::{Integer, Kind, Whole};
use super::order::Extreme;
use super::sum::{Sum, Term};
use super::{axis_of, name, pay, tensor};
use crate::data::{Array, Element, Extents, Format, Scalar};
use crate::fault::Result;
use crate::ops::{Action, int, unknown};
use crate::scalar::{ErrorBounds, ScalarOp, Signature};

type Reducer = Box<dyn Fn(&[Scalar], ErrorBounds) -> Result<Scalar>>;

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let (axis, reduce, drops_axis) = (int(op, "axis")?, reducer(op)?, op.is("tosa.argmax"));
    Ok(tensor(move |machine, operands| {
        let (input, axis) = (operands[0], axis_of(operands[0], axis)?);
        let mut shape = input.shape.clone();
        let length = std::mem::replace(&mut shape[axis], 1);
        pay(machine, &shape, &[length])?;
        let mut result = Array::from_fn(&shape, machine.budget, |index| {
            let mut index = Extents::from(index);
            let row = (0..length).map(|step| {
                index[axis] = step;
                input.get(&index)
            });
            reduce(&row.collect::<Result<Vec<_>>>()?, machine.error_bound().over(length as f64))
        })?;
        if drops_axis {
            result.shape.remove(axis);
        }
        Ok(result)
    }))
}

fn reducer(op: Op<'_>) -> Result<Reducer> {
    let kind = Kind::of(op.operand(0).ty())?;
    let extreme = |extreme: Extreme| -> Reducer { Box::new(move |row, _| Ok(extreme.among(row))) };
    Ok(match (name(op), kind) {
        ("reduce_max", _) => extreme(Extreme::greatest(op)?),
        ("reduce_min", _) => extreme(Extreme::least(op)?),
        ("reduce_all", Kind::Int(ty)) => fold(ty, -1, |a, b| a & b),
        ("reduce_any", Kind::Int(ty)) => fold(ty, 0, |a, b| a | b),
        ("argmax", _) => {
            let (greatest, ty) = (Extreme::greatest(op)?, Integer::of(op.result(0).ty())?);
            Box::new(move |row, _| Ok(ty.write(position(greatest, row).fit(ty))))
        }
        ("reduce_sum", _) => {
            let is_bf16 = Format::named("bf16").map(Kind::Float) == Some(kind);
            let empty = Sum::new(if is_bf16 { Kind::Float(Format::F32) } else { kind });
            Box::new(move |row, _| {
                let mut sum = empty;
                row.iter().try_for_each(|&each| sum.add(Term::of(kind, each)))?;
                sum.finish(kind)
            })
        }
        ("reduce_product", Kind::Int(ty)) => fold(ty, 1, i128::wrapping_mul),
        ("reduce_product", Kind::Float(format)) => {
            let signature = Signature::plain("mulf", 2, Element::Float(format));
            let multiply = ScalarOp::new(&signature)?.reducing();
            let one = format.encode(1.0).map_or(Scalar::POISON, Scalar::new);
            Box::new(move |row, error_bound| {
                row.iter().try_fold(one, |product, &each| {
                    multiply.apply_to_pair(product, each, error_bound)
                })
            })
        }
        _ => return Err(unknown(op)),
    })
}

fn fold(ty: Integer, start: i128, combine: fn(i128, i128) -> i128) -> Reducer {
    let step = move |total: Whole, &each: &Scalar| total.with(ty.read(each), combine);
    Box::new(move |row, _| Ok(ty.write(row.iter().fold(start.into(), step))))
}

/// Of the first winner.
fn position(extreme: Extreme, row: &[Scalar]) -> Whole {
    let better =
        |best: usize, next: usize| if extreme.beats(row[next], row[best]) { next } else { best };
    let best = (1..row.len()).fold(0, better);
    let has_rival =
        (0..row.len()).any(|other| other != best && extreme.is_close(row[other], row[best]));
    Whole::derived(best as i128, row).require(!has_rival)
}
