//! The values of affine expressions.

use kerf_ir::{AffineExpr, AffineMap, AffineOp};

use super::Extents;
use crate::fault::{Result, expect_at_least};

/// The results of a map, whose inputs are its dimensions and then its symbols.
pub(crate) fn apply(map: &AffineMap, inputs: &[i64]) -> Result<Extents> {
    let (dims, symbols) = inputs.split_at(map.dims);
    let mut results = Extents::new();
    for result in &map.results {
        results.push(evaluate(result, dims, symbols)?);
    }
    Ok(results)
}

#[inline]
pub(crate) fn evaluate(expr: &AffineExpr, dims: &[i64], symbols: &[i64]) -> Result<i64> {
    match expr {
        AffineExpr::Dim(dim) => Ok(dims[*dim]),
        AffineExpr::Symbol(symbol) => Ok(symbols[*symbol]),
        AffineExpr::Constant(constant) => Ok(*constant),
        AffineExpr::Binary(op, a, b) => {
            combine(*op, evaluate(a, dims, symbols)?, evaluate(b, dims, symbols)?)
        }
    }
}

pub(crate) fn combine(op: AffineOp, a: i64, b: i64) -> Result<i64> {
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

/// The constant and the factor of each dimension, if an expression only adds such multiples.
pub(crate) fn linear(expr: &AffineExpr, dims: usize) -> Option<(i64, Extents)> {
    fn is_linear(expr: &AffineExpr) -> bool {
        match expr {
            AffineExpr::Binary(AffineOp::Add, a, b) => is_linear(a) && is_linear(b),
            AffineExpr::Binary(AffineOp::Mul, a, b) => {
                is_linear(a) && matches!(**b, AffineExpr::Constant(_))
            }
            AffineExpr::Binary(..) | AffineExpr::Symbol(_) => false,
            _ => true,
        }
    }
    let at = |unit: Option<usize>| {
        let point: Extents = (0..dims).map(|dim| i64::from(Some(dim) == unit)).collect();
        evaluate(expr, &point, &[]).ok()
    };
    let constant = is_linear(expr).then(|| at(None))??;
    let factors = (0..dims).map(|dim| Some(at(Some(dim))?.wrapping_sub(constant)));
    Some((constant, factors.collect::<Option<_>>()?))
}
