//! Affine maps, and the `affine` ops on indices.

use kerf_ir::{AffineExpr, AffineMap, AffineOp, Op};

use super::{Results, ints, map, one};
use crate::data::{Data, Gap, Number, cover};
use crate::encoder::Encoder;
use crate::term::Int;

/// The results of a map, whose inputs are its dimensions and then its symbols.
pub(super) fn apply<'a>(
    encoder: &mut Encoder<'a>,
    map: &AffineMap,
    inputs: &[Int<'a>],
) -> Vec<Int<'a>> {
    let (dims, symbols) = inputs.split_at(map.dims);
    map.results.iter().map(|result| evaluate(encoder, result, dims, symbols)).collect()
}

fn evaluate<'a>(
    encoder: &mut Encoder<'a>,
    expr: &AffineExpr,
    dims: &[Int<'a>],
    symbols: &[Int<'a>],
) -> Int<'a> {
    let (op, a, b) = match expr {
        AffineExpr::Dim(dim) => return dims[*dim],
        AffineExpr::Symbol(symbol) => return symbols[*symbol],
        AffineExpr::Constant(constant) => return encoder.terms.number(*constant),
        AffineExpr::Binary(op, a, b) => {
            (op, evaluate(encoder, a, dims, symbols), evaluate(encoder, b, dims, symbols))
        }
    };
    if !matches!(op, AffineOp::Add | AffineOp::Mul) {
        encoder.require(b.at_least(1));
    }
    match op {
        AffineOp::Add => (a + b).wrap(64),
        AffineOp::Mul => (a * b).wrap(64),
        AffineOp::Mod => a.remainder(b),
        AffineOp::FloorDiv => a.quotient(b),
        AffineOp::CeilDiv => a.quotient_up(b),
    }
}

pub(super) fn encode<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
    operands: &[Data<'a>],
) -> Results<'a> {
    let pick = match op.name() {
        "affine.apply" | "affine.min" => Int::min,
        "affine.max" => Int::max,
        "affine.linearize_index" => return linearize(encoder, op, operands),
        "affine.delinearize_index" => return delinearize(encoder, op, operands),
        _ => return Err(Gap::not_covered()),
    };
    let inputs = encoder.indices(operands)?;
    let best = apply(encoder, &map(op, "map")?, &inputs).into_iter().reduce(pick);
    one(Number::index(best.ok_or_else(Gap::not_covered)?))
}

/// Any overflow on the way makes the result poison.
fn linearize<'a>(encoder: &mut Encoder<'a>, op: Op<'a>, operands: &[Data<'a>]) -> Results<'a> {
    let (terms, rank) = (encoder.terms, op.operand_group(0).len());
    let mut extents = encoder.resolve(&ints(op, "static_basis"), &mut operands[rank..].iter())?;
    // It is a property and no attribute, so the C API shows it only in print.
    let is_disjoint = op.outline().contains("<{disjoint,");
    cover(is_disjoint || op.outline().contains("<{disjoint = false,"))?;
    let (mut sum, mut stride, mut fits) = (terms.number(0), terms.number(1), terms.truth(true));
    for (axis, index) in encoder.indices(&operands[..rank])?.into_iter().enumerate().rev() {
        let extent = extents.pop();
        if let Some(extent) = extent.filter(|_| is_disjoint) {
            encoder
                .require(index.is_index_below(extent) | (terms.truth(axis == 0) & index.less(0)));
        }
        sum = sum + index * stride;
        fits = fits & stride.fits(64) & (index * stride).fits(64) & sum.fits(64);
        stride = extent.map_or(stride, |extent| stride * extent);
    }
    one(Number::index(sum).provided(fits))
}

fn delinearize<'a>(encoder: &mut Encoder<'a>, op: Op<'a>, operands: &[Data<'a>]) -> Results<'a> {
    let basis = encoder.resolve(&ints(op, "static_basis"), &mut operands[1..].iter())?;
    let (mut rest, mut index) = (encoder.decisive(&operands[0])?, Vec::new());
    for &extent in basis.iter().rev().take(op.result_count().saturating_sub(1)) {
        encoder.require(extent.at_least(1));
        index.insert(0, rest.remainder(extent));
        rest = rest.quotient(extent);
    }
    if let Some(&outermost) = basis.first().filter(|_| basis.len() == op.result_count()) {
        encoder.require(rest.is_index_below(outermost));
    }
    Ok([rest].into_iter().chain(index).map(|at| Number::index(at).into()).collect())
}
