//! The `vector` dialect, as far as kernels use it.

use kerf_ir::{Op, Type};

use super::{Action, effect, identity, ints, tensor, unknown, value};
use crate::data::{Array, Data, Element, Extents, Scalar, State, mask, shape};
use crate::fault::{Fault, Result};
use crate::scalar::{ScalarOp, Signature, flags_of};

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let known = op.result_types().first().map(|&ty| shape::of_type(ty)).unwrap_or_default();
    let values = op.operands().into_iter().chain(op.results());
    if values.map(|value| value.ty()).any(|ty| ty.is_vector() && ty.rank() != Some(1)) {
        return Err(Fault::unsupported(format_args!("`{}` on vectors of this rank", op.name())));
    }
    Ok(match op.name() {
        "vector.from_elements" => tensor::from_elements(op),
        "vector.shape_cast" => identity(),
        "vector.step" => value(move |machine, _| {
            Array::from_numbered(&known, machine.budget, |lane| Ok(Scalar::new(lane as u64)))
        }),
        "vector.broadcast" => value(move |machine, operands| {
            let source = operands[0].snapshot(machine.budget)?;
            let lane = |lane: usize| Ok(source.elements[lane % source.elements.len()]);
            Array::from_numbered(&known, machine.budget, lane)
        }),
        "vector.load" => value(move |machine, operands| {
            let (memref, start) = (operands[0].memref()?, shape::indices(&operands[1..])?);
            Array::from_numbered(&known, machine.budget, |lane| memref.load(&ahead(&start, lane)))
        }),
        "vector.store" => effect(|machine, operands| {
            let (memref, start) = (operands[1].memref()?, shape::indices(&operands[2..])?);
            let mut lanes = operands[0].array()?.elements.iter().enumerate();
            machine.budget.step(lanes.len() as u64)?;
            lanes.try_for_each(|(lane, &element)| memref.store(&ahead(&start, lane), element))
        }),
        "vector.extract" | "vector.insert" => lane_access(op),
        "vector.shuffle" => {
            let picks = ints(op, "mask");
            value(move |machine, operands| {
                let (a, b) = (&operands[0].array()?.elements, &operands[1].array()?.elements);
                let pick = |lane: usize| a.iter().chain(b).nth(picks[lane] as usize).copied();
                Array::from_numbered(&known, machine.budget, |n| {
                    Ok(pick(n).unwrap_or(Scalar::POISON))
                })
            })
        }
        "vector.reduction" => reduction(op)?,
        "vector.bitcast" => bitcast(op.operand(0).ty(), op.result(0).ty())?,
        _ => return Err(unknown(op)),
    })
}

/// The index of a lane of a load or store.
fn ahead(start: &[i64], lane: usize) -> Extents {
    let mut index = Extents::from_slice(start);
    if let Some(last) = index.last_mut() {
        *last = last.saturating_add(lane as i64);
    }
    index
}

/// A lane that does not exist gives poison.
fn lane_access(op: Op<'_>) -> Action {
    let (known, is_insert) = (ints(op, "static_position"), op.is("vector.insert"));
    value(move |machine, mut operands| -> Result<Data> {
        let vector = usize::from(is_insert);
        let index = shape::resolve(&known, &mut operands[vector + 1..].iter())?;
        if index.is_empty() {
            return Ok(operands.swap_remove(0));
        }
        let mut vector = operands.swap_remove(vector);
        let exists = (0..vector.shape()[0]).contains(&index[0]);
        match (is_insert, exists) {
            (false, true) => vector = vector.read(&index)?.into(),
            (false, false) => vector = Scalar::POISON.into(),
            (true, true) => vector.write(&index, operands[0].scalar()?, machine.budget)?,
            (true, false) => vector.array_mut(machine.budget)?.elements.fill(Scalar::POISON),
        }
        Ok(vector)
    })
}

fn reduction(op: Op<'_>) -> Result<Action> {
    let element = Element::of(op.result(0).ty())?;
    let kind = op.attribute("kind").ok_or_else(|| unknown(op))?.to_string();
    let name = match (kind.split(['<', '>']).nth(1).unwrap_or_default(), element) {
        (kind @ ("add" | "mul"), Element::Float(_)) => format!("{kind}f"),
        (kind @ ("add" | "mul" | "and" | "or" | "xor"), _) => format!("{kind}i"),
        (kind, _) => kind.to_owned(),
    };
    let signature = Signature { flags: flags_of(op), ..Signature::plain(&name, 2, element) };
    let combine = ScalarOp::new(&signature)?.reducing();
    Ok(value(move |machine, operands| {
        let lanes = &operands[0].array()?.elements;
        machine.budget.step(lanes.len() as u64)?;
        let (first, rest) = match operands.get(1) {
            Some(start) => (start.scalar()?, &lanes[..]),
            None => (lanes[0], &lanes[1..]),
        };
        let error_bound = machine.error_bound().over(lanes.len() as f64);
        rest.iter().try_fold(first, |total, &lane| combine.apply_to_pair(total, lane, error_bound))
    }))
}

/// Lanes are joined and split with the first one lowest.
fn bitcast(from: Type<'_>, to: Type<'_>) -> Result<Action> {
    let (from_width, to_width) = (Element::of(from)?.bits() as usize, Element::of(to)?.bits());
    let extents = shape::of_type(to);
    Ok(value(move |machine, operands| {
        let source = &operands[0].array()?.elements;
        Array::from_numbered(&extents, machine.budget, |lane| {
            let mut result = Scalar::new(0);
            for bit in 0..to_width as usize {
                let at = lane * to_width as usize + bit;
                let part = source[at / from_width];
                result.bits |= (part.bits >> (at % from_width) & 1) << bit;
                result.state = result.state.max(part.state);
                result.error_bound =
                    if part.error_bound > 0.0 { f32::INFINITY } else { result.error_bound };
            }
            result.bits &= if result.state == State::Defined { mask(to_width) } else { 0 };
            Ok(result)
        })
    }))
}
