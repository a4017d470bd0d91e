//! Ops that only move the lanes of vectors.

use kerf_ir::{List, Op, Type};

use crate::data::{Array, Data, Element, Extents, Scalar, regrouped, shape};
use crate::fault::{Result, expect_at_least};
use crate::ops::{Action, general, int, ints, tensor, unknown, value};

pub(super) fn decode(op: Op<'_>, extents: Extents, vscale: i64) -> Result<Action> {
    Ok(match op.name() {
        "vector.from_elements" => tensor::from_elements(op),
        "vector.to_elements" => general(|_, _, operands| {
            Ok(operands[0].elements().iter().map(|&it| it.into()).collect())
        }),
        "vector.shape_cast" => value(move |machine, operands| {
            Array::from_slice(&extents, operands[0].elements(), machine.budget)
        }),
        "vector.broadcast" => value(move |machine, operands| {
            let own = operands[0].shape();
            Array::from_fn(&extents, machine.budget, |index| {
                let trailing = index[index.len() - own.len()..].iter().zip(own);
                operands[0]
                    .read(&trailing.map(|(&at, &extent)| at.min(extent - 1)).collect::<Extents>())
            })
        }),
        "vector.transpose" => {
            let order = ints(op, "permutation");
            value(move |machine, operands| {
                let mut place = Extents::from_elem(0, order.len());
                Array::from_fn(&extents, machine.budget, |index| {
                    order.iter().zip(index).for_each(|(&axis, &at)| place[axis as usize] = at);
                    operands[0].read(&place)
                })
            })
        }
        "vector.extract" => lane_access(op, ints(op, "static_position"), None),
        "vector.insert" => lane_access(op, ints(op, "static_position"), Some([0, 1])),
        "vector.extract_strided_slice" => part_access(ints(op, "offsets"), extents, None),
        "vector.insert_strided_slice" => part_access(ints(op, "offsets"), extents, Some([0, 1])),
        "vector.scalable.extract" | "vector.scalable.insert" => {
            let is_insert = op.operand_count() == 2;
            let part = if is_insert { op.operand(0) } else { op.result(0) };
            let start = int(op, "pos")? * if part.ty().is_scalable(0) { vscale } else { 1 };
            part_access(List::from_elem(start, 1), extents, is_insert.then_some([0, 1]))
        }
        "vector.shuffle" => shuffle(op, extents),
        "vector.interleave" => interleave(extents),
        "vector.deinterleave" => general(move |machine, _, operands| {
            let half = |side| {
                Array::from_slice(&extents, &deinterleave(&operands[0], side), machine.budget)
            };
            (0..2).map(|side| half(side).map(Data::from)).collect()
        }),
        "vector.bitcast" => bitcast(op.operand(0).ty(), op.result(0).ty(), extents)?,
        _ => return Err(unknown(op)),
    })
}

/// Extracts at a position, or inserts: then `insert` has the operands that are the part and the whole.
/// The other operands stand for each `?` of the position. One that does not exist gives poison.
pub(crate) fn lane_access(op: Op<'_>, known: List<i64>, insert: Option<[usize; 2]>) -> Action {
    // One lane may be extracted as a vector of any rank.
    let single = shape::of_type(op.result(0).ty());
    let (is_lane, first) = (!op.result(0).ty().is_vector(), 1 + usize::from(insert.is_some()));
    value(move |machine, mut operands| -> Result<Data> {
        let whole = insert.map_or(0, |[_, whole]| whole);
        let is_poison =
            operands[first..].iter().flat_map(Data::elements).any(|it| !it.is_defined());
        let index = if is_poison {
            Extents::from_elem(-1, known.len())
        } else {
            shape::resolve(&known, &mut operands[first..].iter())?
        };
        let (outer, inner) = operands[whole].shape().split_at(index.len());
        let length = shape::count(inner)? as usize;
        let start = shape::position(outer, &index).ok().map(|row| row * length);
        let Some([part, _]) = insert else {
            let lane = |at: usize| {
                start.map_or(Scalar::POISON, |start| operands[0].elements()[start + at])
            };
            return Ok(if is_lane {
                lane(0).into()
            } else {
                Array::from_numbered(
                    if inner.is_empty() { &single } else { inner },
                    machine.budget,
                    |at| Ok(lane(at)),
                )?
                .into()
            });
        };
        let (part, mut result) = (operands[part].clone(), operands.swap_remove(whole));
        let lanes = &mut result.array_mut(machine.budget)?.elements;
        match start {
            Some(start) => lanes[start..][..length].copy_from_slice(part.elements()),
            None => lanes.fill(Scalar::POISON),
        }
        Ok(result)
    })
}

/// The same for a block that starts at `offsets`.
pub(crate) fn part_access(
    offsets: List<i64>,
    extents: Extents,
    insert: Option<[usize; 2]>,
) -> Action {
    value(move |machine, mut operands| -> Result<Data> {
        let rank = operands[insert.map_or(0, |[_, whole]| whole)].shape().len();
        let place = |index: &[i64]| -> Extents {
            let within =
                |axis: usize| (axis + index.len()).checked_sub(rank).map_or(0, |axis| index[axis]);
            (0..rank).map(|axis| offsets.get(axis).unwrap_or(&0) + within(axis)).collect()
        };
        let Some([part, whole]) = insert else {
            return Ok(Array::from_fn(&extents, machine.budget, |index| {
                operands[0].read(&place(index))
            })?
            .into());
        };
        let (part, mut result) = (operands[part].clone(), operands.swap_remove(whole));
        machine.budget.step(part.elements().len() as u64)?;
        shape::each_index(part.shape(), |index| {
            result.write(&place(index), part.read(index)?, machine.budget)
        })?;
        Ok(result)
    })
}

pub(crate) fn shuffle(op: Op<'_>, extents: Extents) -> Action {
    let picks = ints(op, "mask");
    value(move |machine, operands| {
        expect_at_least("the length of the mask", picks.len() as i64, 1)?;
        let (first, second) = (operands[0].elements(), operands[1].elements());
        let row = shape::count(&extents[1..])? as usize;
        Array::from_numbered(&extents, machine.budget, |lane| {
            // The mask of a scalable vector repeats.
            let Ok(pick) = usize::try_from(picks[lane / row % picks.len()]) else {
                return Ok(Scalar::POISON);
            };
            let at = pick * row + lane % row;
            Ok(first
                .get(at)
                .or_else(|| second.get(at - first.len()))
                .copied()
                .unwrap_or(Scalar::POISON))
        })
    })
}

pub(crate) fn interleave(extents: Extents) -> Action {
    value(move |machine, operands| {
        Array::from_numbered(&extents, machine.budget, |lane| {
            Ok(operands[lane % 2].elements()[lane / 2])
        })
    })
}

/// The even lanes, or the odd ones.
pub(crate) fn deinterleave(vector: &Data, side: usize) -> Vec<Scalar> {
    vector.elements().iter().skip(side).step_by(2).copied().collect()
}

/// Lanes are joined and split with the first one lowest.
pub(crate) fn bitcast(from: Type<'_>, to: Type<'_>, extents: Extents) -> Result<Action> {
    let (source, width, is_number) = (Element::of(from)?, Element::of(to)?.bits(), !to.is_vector());
    Ok(value(move |machine, operands| -> Result<Data> {
        // The bits of a NaN are not fixed.
        let exposed = |&lane: &Scalar| match source {
            Element::Float(format)
                if machine.mode.tracks_error_bounds && format.decode(lane.bits).is_nan() =>
            {
                Scalar { error_bound: f32::INFINITY, ..lane }
            }
            _ => lane,
        };
        let lanes: Vec<_> = operands[0].elements().iter().map(exposed).collect();
        let lanes: Vec<_> = regrouped(&lanes, source.bits(), width).collect();
        Ok(if is_number {
            lanes[0].into()
        } else {
            Array::from_slice(&extents, &lanes, machine.budget)?.into()
        })
    }))
}
