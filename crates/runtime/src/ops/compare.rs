//! Comparison of two tensors, with a report.

use std::fmt;

use crate::error::{same_kind, same_shape};
use crate::text::format_element;
use crate::{ElementKind, Number, Result, Shape, TensorRef};

/// How far a value may lie from the expected one. Equal values, infinities too, always pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// The difference that is always allowed.
    pub absolute: f64,
    /// The share of an expected float's magnitude that is allowed on top of that.
    pub relative: f64,
    /// Whether any NaN equals any NaN.
    pub nan_equals_nan: bool,
    /// Whether `0.0` differs from `-0.0`.
    pub signed_zeros: bool,
}

impl Tolerance {
    /// The same bits, except that any NaN equals any NaN.
    pub const EXACT: Self = Self { signed_zeros: true, ..Self::close(0.0, 0.0) };

    /// `|actual − expected| ≤ absolute + relative · |expected|`, and any NaN equals any NaN.
    pub const fn close(absolute: f64, relative: f64) -> Self {
        Self { absolute, relative, nan_equals_nan: true, signed_zeros: false }
    }

    /// `|actual − expected| ≤ absolute`, which NaN never is.
    pub const fn absolute(absolute: f64) -> Self {
        Self { nan_equals_nan: false, ..Self::close(absolute, 0.0) }
    }

    /// Whether `actual` passes for `expected`.
    pub fn accepts(&self, actual: Number, expected: Number) -> bool {
        let (Number::Float(actual), Number::Float(expected)) = (actual, expected) else {
            return actual == expected || distance(actual, expected) <= self.absolute;
        };
        if actual == expected {
            return !self.signed_zeros || actual.to_bits() == expected.to_bits();
        }
        if !actual.is_finite() || !expected.is_finite() {
            return self.nan_equals_nan && actual.is_nan() && expected.is_nan();
        }
        (actual - expected).abs() <= self.absolute + self.relative * expected.abs()
    }
}

impl Default for Tolerance {
    fn default() -> Self {
        Self::absolute(0.0001)
    }
}

fn distance(a: Number, b: Number) -> f64 {
    match (a, b) {
        (Number::Int(a), Number::Int(b)) => a.abs_diff(b) as f64,
        _ => (a.to_f64() - b.to_f64()).abs(),
    }
}

/// One element that is out of tolerance.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// Its coordinates.
    pub index: Shape,
    /// Its value, as text.
    pub actual: String,
    /// The value it should have, as text.
    pub expected: String,
    /// `|a − b|`; infinite where that isn't a number.
    pub absolute_error: f64,
    /// `|a − b| / |a + b|`; infinite where that isn't a number.
    pub relative_error: f64,
}

/// The outcome of [`TensorRef::compare`]. It prints as a report.
#[derive(Clone, Debug)]
#[must_use]
pub enum Comparison {
    /// Every element is within tolerance.
    Match,
    /// The shapes differ.
    Shapes {
        /// The shape found.
        actual: Shape,
        /// The shape expected.
        expected: Shape,
    },
    /// Some elements are out of tolerance.
    Values {
        /// How many.
        mismatches: usize,
        /// Out of how many.
        elements: usize,
        /// The first in row-major order.
        first: Box<Mismatch>,
        /// The one with the largest absolute error.
        worst_absolute: Box<Mismatch>,
        /// The one with the largest relative error.
        worst_relative: Box<Mismatch>,
    },
}

impl Comparison {
    /// Whether the tensors agree.
    pub fn is_match(&self) -> bool {
        matches!(self, Self::Match)
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at {:?}: expected {}, found {}", self.index, self.expected, self.actual)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Match => write!(f, "the tensors match"),
            Self::Shapes { actual, expected } => {
                write!(f, "expected shape {expected:?}, found {actual:?}")
            }
            Self::Values { mismatches, elements, first, worst_absolute, worst_relative } => {
                write!(f, "{mismatches} of {elements} elements differ, the first {first}")?;
                if *mismatches > 1 {
                    let (absolute, relative) =
                        (worst_absolute.absolute_error, worst_relative.relative_error);
                    write!(f, "\n  largest absolute error {absolute:.3e} {worst_absolute}")?;
                    write!(f, "\n  largest relative error {relative:.3e} {worst_relative}")?;
                }
                Ok(())
            }
        }
    }
}

/// A mismatch before it is put into words.
#[derive(Clone, Copy)]
struct Difference {
    number: usize,
    absolute: f64,
    relative: f64,
}

impl Difference {
    fn between(number: usize, a: Number, b: Number) -> Self {
        let or_infinite = |error: f64| if error.is_nan() { f64::INFINITY } else { error };
        let absolute = or_infinite(distance(a, b));
        let sum = (a.to_f64() + b.to_f64()).abs();
        let relative = if absolute == 0.0 { 0.0 } else { or_infinite(absolute / sum) };
        Self { number, absolute, relative }
    }
}

impl TensorRef {
    /// Compares stored values with those of `expected`, whose kind and quantization must be the
    /// same. Fused trailers and strings must be equal whatever the tolerance.
    pub fn compare(&self, expected: &Self, tolerance: Tolerance) -> Result<Comparison> {
        expected.ty().require_same_elements(self.ty())?;
        if self.shape() != expected.shape() {
            let (actual, expected) = (self.shape().into(), expected.shape().into());
            return Ok(Comparison::Shapes { actual, expected });
        }
        let mut differences = self.differences(expected, tolerance)?;
        let Some(first) = differences.next() else { return Ok(Comparison::Match) };
        let (mut mismatches, mut absolute, mut relative) = (1, first, first);
        for next in differences {
            mismatches += 1;
            absolute = if next.absolute > absolute.absolute { next } else { absolute };
            relative = if next.relative > relative.relative { next } else { relative };
        }
        Ok(Comparison::Values {
            mismatches,
            elements: self.len(),
            first: self.describe(expected, first)?,
            worst_absolute: self.describe(expected, absolute)?,
            worst_relative: self.describe(expected, relative)?,
        })
    }

    fn differences<'a>(
        &'a self,
        expected: &'a Self,
        tolerance: Tolerance,
    ) -> Result<Box<dyn Iterator<Item = Difference> + 'a>> {
        if self.kind() == ElementKind::String {
            let pairs = self.strings()?.zip(expected.strings()?).enumerate();
            return Ok(Box::new(pairs.filter(|(_, (a, b))| a != b).map(|(number, _)| {
                Difference { number, absolute: f64::INFINITY, relative: f64::INFINITY }
            })));
        }
        let pairs = self.numbers()?.zip(expected.numbers()?).enumerate();
        let passes = move |number: usize, a: Number, b: Number| match (self.kind(), a, b) {
            _ if self.ty().is_trailer(number) => a == b,
            (ElementKind::FusedU4F16, Number::Int(a), Number::Int(b)) => {
                [0, 4].iter().all(|shift| {
                    tolerance.accepts(Number::Int(a >> shift & 0xf), Number::Int(b >> shift & 0xf))
                })
            }
            (kind, ..) if !kind.is_numeric() && !kind.is_fused() => a == b,
            _ => tolerance.accepts(a, b),
        };
        let failing = pairs.filter(move |&(number, (a, b))| !passes(number, a, b));
        Ok(Box::new(failing.map(|(number, (a, b))| Difference::between(number, a, b))))
    }

    fn describe(&self, expected: &Self, difference: Difference) -> Result<Box<Mismatch>> {
        let index = self.ty().coordinates(difference.number)?;
        Ok(Box::new(Mismatch {
            actual: format_element(self, &index)?,
            expected: format_element(expected, &index)?,
            index,
            absolute_error: difference.absolute,
            relative_error: difference.relative,
        }))
    }

    /// How many bytes of the elements differ from those of a tensor of the same kind and shape.
    /// Padding doesn't count.
    pub fn differing_bytes(&self, other: &Self) -> Result<usize> {
        same_kind(self.kind(), other.kind())?;
        same_shape(self.shape(), other.shape())?;
        let (ours, theirs) = (self.to_dense()?, other.to_dense()?);
        Ok(ours.as_bytes()?.iter().zip(theirs.as_bytes()?).filter(|(a, b)| a != b).count())
    }
}

/// The same kind, quantization, shape and values. As with floats, NaN equals nothing.
impl PartialEq for TensorRef {
    fn eq(&self, other: &Self) -> bool {
        self.compare(other, Tolerance::absolute(0.0)).is_ok_and(|outcome| outcome.is_match())
    }
}

impl PartialEq for crate::Tensor {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}
