//! The `affine` ops on indices.

use kerf_ir::{AffineOp, Op};

use super::{Action, as_arguments, direct, general, ints, map, unknown, value};
use crate::data::affine::{combine, evaluate};
use crate::data::{Extents, Scalar, shape};
use crate::fault::{Result, expect_inside};

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let pick: fn(i64, i64) -> i64 = match op.name() {
        "affine.apply" | "affine.min" => i64::min,
        "affine.max" => i64::max,
        "affine.linearize_index" => return Ok(linearize(op)),
        "affine.delinearize_index" => return Ok(delinearize(op)),
        _ => return Err(unknown(op)),
    };
    let map =
        Some(map(op, "map")?).filter(|map| !map.results.is_empty()).ok_or_else(|| unknown(op))?;
    Ok(direct(move |machine, slots| {
        let mut inputs = Extents::new();
        for &slot in slots {
            inputs.push(machine.slot(slot).index()?);
        }
        let (dims, symbols) = inputs.split_at(map.dims);
        let mut results = map.results.iter().map(|result| evaluate(result, dims, symbols));
        let first = results.next().expect("the map has a result")?;
        let best = results.try_fold(first, |best, result| result.map(|it| pick(best, it)))?;
        Ok(Scalar::new(best as u64))
    }))
}

fn linearize(op: Op<'_>) -> Action {
    let (basis, rank) = (ints(op, "static_basis"), op.operand_group(0).len());
    // It is a property and no attribute, so the C API shows it only in print.
    let is_disjoint = op.to_string().contains("linearize_index disjoint");
    value(move |_, operands| {
        let basis = shape::resolve(&basis, &mut operands[rank..].iter())?;
        let (mut sum, mut stride) = (Some(0i64), Some(1i64));
        let mut extents = basis.iter().rev().copied();
        for (axis, index) in shape::indices(&operands[..rank])?.into_iter().enumerate().rev() {
            let extent = extents.next();
            // `disjoint` promises that each index is in range, though the first may be negative.
            if let Some(extent) = extent.filter(|_| is_disjoint && (axis > 0 || index >= 0)) {
                expect_inside(index, extent, axis)?;
            }
            sum = sum.and_then(|sum| sum.checked_add(index.checked_mul(stride?)?));
            stride = stride.and_then(|stride| stride.checked_mul(extent.unwrap_or(1)));
        }
        Ok(sum.map_or(Scalar::POISON, |sum| Scalar::new(sum as u64)))
    })
}

fn delinearize(op: Op<'_>) -> Action {
    let (basis, rank) = (ints(op, "static_basis"), op.result_count());
    general(move |machine, _, operands| {
        let basis = shape::resolve(&basis, &mut operands[1..].iter())?;
        let (mut rest, mut index) = (operands[0].index()?, Extents::new());
        for &extent in basis.iter().rev().take(rank.saturating_sub(1)) {
            index.insert(0, combine(AffineOp::Mod, rest, extent)?);
            rest = rest.div_euclid(extent);
        }
        // The outermost extent takes no part in the result, but passes may rely on it.
        if basis.len() == rank && machine.mode.tracks_error_bounds {
            expect_inside(rest, basis[0], 0)?;
        }
        index.insert(0, rest);
        Ok(as_arguments(&index))
    })
}
