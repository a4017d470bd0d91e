//! Ops that combine the lanes of vectors. Sums and products of floats may be taken in any order.

use kerf_ir::{Attribute, Op};

use super::Mask;
use crate::data::{Array, Data, Element, Extents, Scalar, affine, shape};
use crate::fault::Result;
use crate::machine::Machine;
use crate::ops::{Action, case, general, int, ints, unknown, value};
use crate::scalar::{ScalarOp, Signature, flags_of};

/// `extents` are those of the first result.
pub(super) fn decode(op: Op<'_>, extents: Extents) -> Result<Action> {
    let (element, kind) =
        (Element::of(op.result(0).ty())?, case(op, "kind").unwrap_or("add".into()));
    let combine = ScalarOp::combining(&kind, element, &flags_of(op))?.reducing();
    Ok(match op.name() {
        "vector.reduction" => value(move |machine, operands| {
            let (mask, lanes) = (Mask::take(machine, None)?, operands[0].elements());
            let mut terms: Vec<_> =
                operands.get(1).map(Data::scalar).transpose()?.into_iter().collect();
            for (at, &lane) in lanes.iter().enumerate() {
                terms.extend(mask.has(&[at as i64])?.then_some(lane));
            }
            // A sum may start from either zero.
            let is_open = kind == "add"
                && matches!(element, Element::Float(_))
                && machine.mode.tracks_error_bounds;
            terms.extend((is_open && terms.len() == 1).then_some(Scalar::new(0)));
            fold(machine, &combine, &terms)
        }),
        "vector.multi_reduction" => {
            let reduced = ints(op, "reduction_dims");
            value(move |machine, mut operands| {
                let (mask, mut totals) = (Mask::take(machine, None)?, operands.swap_remove(1));
                let source = operands[0].array()?;
                let error_bound = machine
                    .error_bound()
                    .over(reduced.iter().map(|&dim| source.shape[dim as usize] as f64).product());
                machine.budget.step(source.elements.len() as u64)?;
                shape::each_index(&source.shape, |index| {
                    let kept: Extents = (0..)
                        .zip(index)
                        .filter(|(dim, _)| !reduced.contains(dim))
                        .map(|it| *it.1)
                        .collect();
                    if mask.has(index)? {
                        update(machine, &mut totals, &kept, |it| {
                            combine.apply_to_pair(it, source.get(index)?, error_bound)
                        })
                    } else {
                        Ok(())
                    }
                })?;
                Ok(totals)
            })
        }
        "vector.contract" => contract(op, element, combine)?,
        "vector.outerproduct" => outer_product(extents, element, &kind, combine)?,
        _ => scan(int(op, "reduction_dim")? as usize, int(op, "inclusive")? != 0, combine),
    })
}

/// Of no terms at all, MLIR does not say what it is.
pub(crate) fn fold(
    machine: &Machine<'_, '_>,
    combine: &ScalarOp,
    terms: &[Scalar],
) -> Result<Scalar> {
    let Some((&first, rest)) = terms.split_first() else { return Ok(Scalar::UNDEFINED) };
    machine.budget.step(terms.len() as u64)?;
    let error_bound = machine.error_bound().over(terms.len() as f64);
    rest.iter().try_fold(first, |total, &term| combine.apply_to_pair(total, term, error_bound))
}

/// Changes a scalar, or one lane of a vector.
fn update(
    machine: &Machine<'_, '_>,
    totals: &mut Data,
    index: &[i64],
    change: impl FnOnce(Scalar) -> Result<Scalar>,
) -> Result<()> {
    let new = change(totals.read(index)?)?;
    match totals {
        Data::Scalar(total) => *total = new,
        _ => totals.write(index, new, machine.budget)?,
    }
    Ok(())
}

fn contract(op: Op<'_>, element: Element, combine: ScalarOp) -> Result<Action> {
    let maps = op
        .attribute("indexing_maps")
        .and_then(Attribute::as_affine_maps)
        .ok_or_else(|| unknown(op))?;
    let widening =
        |operand: usize| ScalarOp::widening(Element::of(op.operand(operand).ty())?, element, true);
    let (widenings, multiply) =
        ([widening(0)?, widening(1)?], ScalarOp::combining("mul", element, "contract")?);
    Ok(value(move |machine, mut operands| {
        let mut loops = Extents::from_elem(1, maps[0].dims);
        for (map, operand) in maps.iter().zip(&operands) {
            let dims = map
                .results
                .iter()
                .zip(operand.shape())
                .filter_map(|(it, &extent)| Some((it.as_dim()?, extent)));
            dims.for_each(|(dim, extent)| loops[dim] = extent);
        }
        let (mask, mut totals, count) =
            (Mask::take(machine, None)?, operands.swap_remove(2), shape::count(&loops)?);
        let error_bound =
            machine.error_bound().over((count / totals.elements().len() as i64) as f64);
        machine.budget.step(2 * count as u64)?;
        shape::each_index(&loops, |point| {
            if !mask.has(point)? {
                return Ok(());
            }
            let factor = |side: usize| {
                let lane = operands[side].read(&affine::apply(&maps[side], point)?)?;
                widenings[side]
                    .as_ref()
                    .map_or(Ok(lane), |it| it.apply_to_pair(lane, Scalar::new(0), error_bound))
            };
            let product = multiply.apply_to_pair(factor(0)?, factor(1)?, error_bound)?;
            update(machine, &mut totals, &affine::apply(&maps[2], point)?, |it| {
                combine.apply_to_pair(it, product, error_bound)
            })
        })?;
        Ok(totals)
    }))
}

/// A sum of floats is fused with its product.
fn outer_product(
    extents: Extents,
    element: Element,
    kind: &str,
    combine: ScalarOp,
) -> Result<Action> {
    let multiply = ScalarOp::combining("mul", element, "")?;
    let is_fused = kind == "add" && matches!(element, Element::Float(_));
    let fused =
        is_fused.then(|| ScalarOp::new(&Signature::plain("fma", 3, element))).transpose()?;
    Ok(value(move |machine, operands| {
        let (mask, error_bound) = (Mask::take(machine, None)?, machine.error_bound().over(1.0));
        Array::from_fn(&extents, machine.budget, |index| {
            let (a, b) = (operands[0].read(&index[..1])?, operands[1].read(&index[1..])?);
            let total = operands.get(2).map(|totals| totals.read(index)).transpose()?;
            match (total, &fused) {
                _ if !mask.has(index)? => Ok(total.unwrap_or(Scalar::UNDEFINED)),
                (Some(total), Some(fused)) => fused.apply([a, b, total], error_bound),
                (Some(total), None) => combine.apply_to_pair(
                    total,
                    multiply.apply_to_pair(a, b, error_bound)?,
                    error_bound,
                ),
                (None, _) => multiply.apply_to_pair(a, b, error_bound),
            }
        })
    }))
}

/// The initial value starts only an exclusive scan. The second result is the first one's last slice.
fn scan(axis: usize, is_inclusive: bool, combine: ScalarOp) -> Action {
    general(move |machine, _, mut operands| {
        let (mut totals, source) = (operands.swap_remove(1), operands[0].array()?);
        let error_bound = machine.error_bound().over(source.shape[axis] as f64);
        let scanned = Array::from_fn(&source.shape, machine.budget, |index| {
            let (mut rest, mut term) = (Extents::from(index), Extents::from(index));
            term[axis] -= i64::from(!is_inclusive);
            let is_first = rest.remove(axis) == 0;
            update(machine, &mut totals, &rest, |total| match (is_first, is_inclusive) {
                (true, true) => source.get(index),
                (true, false) => Ok(total),
                (false, _) => combine.apply_to_pair(total, source.get(&term)?, error_bound),
            })?;
            totals.read(&rest)
        })?;
        Ok([scanned.into(), totals].into_iter().collect())
    })
}
