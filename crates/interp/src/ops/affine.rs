//! Affine maps, and the `affine` ops on indices.

use kerf_ir::{AffineExpr, AffineOp, Op};

use super::{Action, as_arguments, general, ints, unknown, value};
use crate::data::{Extents, shape};
use crate::fault::{Result, expect_at_least, expect_inside};

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let pick: fn(i64, i64) -> i64 = match op.name() {
        "affine.apply" | "affine.min" => i64::min,
        "affine.max" => i64::max,
        "affine.linearize_index" => return Ok(linearize(op)),
        "affine.delinearize_index" => return Ok(delinearize(op)),
        _ => return Err(unknown(op)),
    };
    let map = op.attribute("map").and_then(|map| map.as_affine_map());
    let map = map.filter(|map| !map.results.is_empty()).ok_or_else(|| unknown(op))?;
    Ok(value(move |_, operands| {
        let operands = shape::indices(&operands)?;
        let (dims, symbols) = operands.split_at(map.dims);
        let mut results = map.results.iter().map(|result| evaluate(result, dims, symbols));
        let first = results.next().expect("the map has a result")?;
        results.try_fold(first, |best, result| Ok(pick(best, result?)))
    }))
}

#[inline]
pub(super) fn evaluate(expr: &AffineExpr, dims: &[i64], symbols: &[i64]) -> Result<i64> {
    match expr {
        AffineExpr::Dim(dim) => Ok(dims[*dim]),
        AffineExpr::Symbol(symbol) => Ok(symbols[*symbol]),
        AffineExpr::Constant(constant) => Ok(*constant),
        AffineExpr::Binary(op, a, b) => {
            combine(*op, evaluate(a, dims, symbols)?, evaluate(b, dims, symbols)?)
        }
    }
}

fn combine(op: AffineOp, a: i64, b: i64) -> Result<i64> {
    if !matches!(op, AffineOp::Add | AffineOp::Mul) {
        expect_at_least("the divisor", b, 1)?;
    }
    Ok(match op {
        AffineOp::Add => a.wrapping_add(b),
        AffineOp::Mul => a.wrapping_mul(b),
        AffineOp::Mod => a.rem_euclid(b),
        AffineOp::FloorDiv => a.div_euclid(b),
        AffineOp::CeilDiv => a.div_euclid(b) + i64::from(a.rem_euclid(b) != 0),
    })
}

fn linearize(op: Op<'_>) -> Action {
    let (basis, rank) = (ints(op, "static_basis"), op.operand_group(0).len());
    // It is a property and no attribute, so the C API shows it only in print.
    let is_disjoint = op.to_string().contains("linearize_index disjoint");
    value(move |_, operands| {
        let basis = shape::resolve(&basis, &mut operands[rank..].iter())?;
        let (mut sum, mut stride) = (0i64, 1i64);
        let mut extents = basis.iter().rev().copied();
        for (axis, index) in shape::indices(&operands[..rank])?.into_iter().enumerate().rev() {
            let extent = extents.next();
            // `disjoint` promises that each index is in range, though the first may be negative.
            if let Some(extent) = extent.filter(|_| is_disjoint && (axis > 0 || index >= 0)) {
                expect_inside(index, extent, axis)?;
            }
            sum = sum.wrapping_add(index.wrapping_mul(stride));
            stride = stride.wrapping_mul(extent.unwrap_or(1));
        }
        Ok(sum)
    })
}

fn delinearize(op: Op<'_>) -> Action {
    let (basis, rank) = (ints(op, "static_basis"), op.result_count());
    general(move |_, _, operands| {
        let basis = shape::resolve(&basis, &mut operands[1..].iter())?;
        let (mut rest, mut index) = (operands[0].index()?, Extents::new());
        for &extent in basis.iter().rev().take(rank.saturating_sub(1)) {
            index.insert(0, combine(AffineOp::Mod, rest, extent)?);
            rest = rest.div_euclid(extent);
        }
        index.insert(0, rest);
        Ok(as_arguments(&index))
    })
}
