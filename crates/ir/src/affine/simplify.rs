//! MLIR simplifies each affine expression as it is built, and not always rightly: version 22 takes
//! `x + ((x floordiv m) * m - 1)` for `x mod m`, and lets constants wrap around under a division.
//!
//! So each step is compared with what was written, on sample values. Where one differs, the
//! expression is rearranged as a flat sum, which MLIR gets right.

use std::hash::BuildHasher;

use mlir_sys::MlirContext;
use rustc_hash::FxBuildHasher;

use super::{AffineExpr, AffineOp};

/// Sample number `n` has values of up to `n + 2` bits.
const SAMPLES: u64 = 61;

impl AffineExpr {
    /// Whether what MLIR makes of it has the same value.
    pub(super) fn simplifies_correctly(&self, context: MlirContext) -> bool {
        let Self::Binary(_, left, right) = self else { return true };
        !self.divides()
            || left.simplifies_correctly(context)
                && right.simplifies_correctly(context)
                && self.agrees_with(&self.simplified(context))
    }

    /// An equal expression in which no sum is the right side of a sum, or has a constant factor.
    pub(super) fn rearranged(&self, context: MlirContext) -> Self {
        let Self::Binary(op, left, right) = self else { return self.clone() };
        let (mut terms, mut constant) = (Vec::new(), 0);
        let whole = Self::binary(*op, left.rearranged(context), right.rearranged(context));
        whole.collect_terms(1, &mut terms, &mut constant);
        let sum = terms.into_iter().chain([Self::Constant(constant)]);
        let sum = sum.reduce(|sum, term| Self::binary(AffineOp::Add, sum, term));
        sum.expect("the constant is a term").simplified(context)
    }

    /// Whether `other` has the same value wherever this is defined and does not overflow.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        (0..SAMPLES).all(|sample| {
            let exact = self.evaluate(sample, |value| value.try_into().ok());
            exact.is_none() || exact == other.evaluate(sample, |value| Some(value as i64))
        })
    }

    fn divides(&self) -> bool {
        match self {
            Self::Binary(AffineOp::Add | AffineOp::Mul, a, b) => a.divides() || b.divides(),
            other => matches!(other, Self::Binary(..)),
        }
    }

    fn simplified(&self, context: MlirContext) -> Self {
        Self::from_raw(self.to_raw(context))
    }

    fn collect_terms(self, factor: i64, terms: &mut Vec<Self>, constant: &mut i64) {
        match self {
            Self::Constant(value) => *constant = constant.wrapping_add(value.wrapping_mul(factor)),
            Self::Binary(AffineOp::Add, left, right) => {
                left.collect_terms(factor, terms, constant);
                right.collect_terms(factor, terms, constant);
            }
            Self::Binary(AffineOp::Mul, left, right) => match (*left, *right) {
                (Self::Constant(value), other) | (other, Self::Constant(value)) => {
                    other.collect_terms(factor.wrapping_mul(value), terms, constant);
                }
                (left, right) => terms.push(Self::binary(AffineOp::Mul, left, right).times(factor)),
            },
            term => terms.push(term.times(factor)),
        }
    }

    pub(super) fn times(self, factor: i64) -> Self {
        Self::binary(AffineOp::Mul, self, Self::Constant(factor))
    }

    /// `narrow` brings the result of each operator back to 64 bits.
    fn evaluate(&self, sample: u64, narrow: fn(i128) -> Option<i64>) -> Option<i64> {
        let (op, a, b) = match self {
            Self::Constant(value) => return Some(*value),
            Self::Dim(_) | Self::Symbol(_) => return Some(sample_value(self, sample)),
            Self::Binary(op, a, b) => {
                (op, a.evaluate(sample, narrow)?, b.evaluate(sample, narrow)?)
            }
        };
        let (a, b) = (i128::from(a), i128::from(b));
        let floor = |a: i128| (a * b.signum()).checked_div_euclid(b.abs());
        narrow(match op {
            AffineOp::Add => a + b,
            AffineOp::Mul => a * b,
            AffineOp::FloorDiv => floor(a)?,
            AffineOp::CeilDiv => -floor(-a)?,
            AffineOp::Mod => a - floor(a)? * b,
        })
    }
}

fn sample_value(variable: &AffineExpr, sample: u64) -> i64 {
    let bits = 2 + FxBuildHasher.hash_one((sample, variable)) % (sample + 1);
    FxBuildHasher.hash_one((variable, sample, bits)) as i64 >> (63 - bits)
}
