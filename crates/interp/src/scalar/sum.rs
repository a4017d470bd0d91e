//! Sums of floats that a compiler may add in any order.

use half::bf16;

use super::error_bound::{EITHER_ZERO, is_count, with_bound};
use crate::data::{Format, Scalar, State};

/// A term or a factor of a sum, not rounded to any format.
#[derive(Clone, Copy)]
pub(crate) struct Real {
    value: f64,
    error_bound: f64,
    waived: f64,
    state: State,
}

impl Real {
    pub fn of(format: Format, scalar: Scalar) -> Self {
        let (value, error_bound) = (format.decode(scalar.bits), scalar.error_bound.into());
        // The sign of a zero doesn't matter to a sum.
        let error_bound =
            if value == 0.0 && scalar.error_bound < f32::MIN_POSITIVE { 0.0 } else { error_bound };
        Self { value, error_bound, waived: scalar.waived.to_f64(), state: scalar.state }
    }

    /// A coefficient that a compiler may get wrong by `error_bound`.
    pub fn near(value: f64, error_bound: f64) -> Self {
        Self { value, error_bound, waived: 0.0, state: State::Defined }
    }
}

impl std::ops::Mul for Real {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let (value, a, b) = (self.value * other.value, self.value.abs(), other.value.abs());
        let spread = |x: f64, y: f64| a * y + b * x + x * y;
        let may_be_zero = |it: Self| it.error_bound > 0.0 && it.error_bound >= it.value.abs();
        let (error_bound, waived) = if self.error_bound + other.error_bound == f64::INFINITY {
            (f64::INFINITY, 0.0)
        } else if a.is_finite() && b.is_finite() {
            (spread(self.error_bound, other.error_bound), spread(self.waived, other.waived))
        } else {
            (if may_be_zero(self) || may_be_zero(other) { f64::INFINITY } else { 0.0 }, 0.0)
        };
        // Only a product of `f64`s can overflow here, and a fused one need not.
        let overflows = value.is_infinite() && a.is_finite() && b.is_finite();
        let error_bound = if overflows { f64::INFINITY } else { error_bound };
        Self { value, error_bound, waived, state: self.state.max(other.state) }
    }
}

/// It is worked out in `f64`. Its error bound allows for any order of additions in the accumulator's
/// format, or in a wider one.
#[derive(Clone, Copy)]
pub(crate) struct FloatSum {
    accumulator: Format,
    total: Real,
    /// The sum of the finite terms' absolute values, which no partial sum exceeds.
    magnitude: f64,
    terms: f64,
    are_whole: bool,
}

impl FloatSum {
    pub fn new(accumulator: Format) -> Self {
        let total = Real::near(0.0, 0.0);
        Self { accumulator, total, magnitude: 0.0, terms: 0.0, are_whole: true }
    }

    /// A sum that was worked out elsewhere. `bounds` holds its terms' error bounds, real and waived.
    pub fn given(
        accumulator: Format,
        value: f64,
        magnitude: f64,
        bounds: [f64; 2],
        terms: f64,
        are_whole: bool,
    ) -> Self {
        let total = Real { waived: bounds[1], ..Real::near(value, bounds[0]) };
        Self { accumulator, total, magnitude, terms, are_whole }
    }

    pub fn add(&mut self, term: Real) {
        self.total.value += term.value;
        self.total.error_bound += term.error_bound;
        self.total.waived += term.waived;
        self.total.state = self.total.state.max(term.state);
        if term.value.is_finite() && (term.value != 0.0 || term.error_bound > 0.0) {
            self.magnitude += term.value.abs() + term.error_bound;
            self.terms += 1.0;
            self.are_whole &= term.value.fract() == 0.0;
        }
    }

    /// Leaves out a term that a compiler may add.
    pub fn allow(&mut self, term: Real) {
        let is_known = term.value.is_finite() && term.state == State::Defined;
        self.total.error_bound +=
            if is_known { term.value.abs() + term.error_bound } else { f64::INFINITY };
    }

    /// The sum over `divisor`, rounded once.
    pub fn finish(self, divisor: f64, format: Format) -> Scalar {
        let Self { accumulator, total, magnitude, terms, .. } = self;
        let Some(bits) = format.encode(total.value / divisor) else { return Scalar::POISON };
        if total.state != State::Defined {
            return Scalar { state: total.state, ..Scalar::UNDEFINED };
        }
        let error = |format: Format, roundings: f64| {
            roundings * format.epsilon() * (magnitude / divisor + format.least_normal())
        };
        let bound = (total.error_bound + total.waived) / divisor
            + error(accumulator, terms + 2.0)
            + error(format, 2.0);
        let is_exact = self.are_whole
            && total.error_bound == 0.0
            && divisor == 1.0
            && [accumulator, format].iter().all(|&format| is_count(format, magnitude, 0.0));
        let may_overflow =
            magnitude + bound > accumulator.greatest() || magnitude / divisor > format.greatest();
        match total.value {
            _ if may_overflow || total.error_bound == f64::INFINITY => {
                with_bound(format, bits, f64::INFINITY)
            }
            value if !value.is_finite() => Scalar::new(bits),
            0.0 if is_exact => with_bound(format, bits, EITHER_ZERO.into()),
            _ if is_exact => Scalar { waived: bf16::from_f64(bound), ..Scalar::new(bits) },
            _ => with_bound(format, bits, bound.max(EITHER_ZERO.into())),
        }
    }
}
