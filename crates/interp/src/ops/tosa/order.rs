//! The greatest and the least of numbers, under both NaN modes.

use std::cmp::Ordering;

use kerf_ir::Op;

use super::has_case;
use super::number::Kind;
use crate::data::{Format, Scalar};
use crate::fault::Result;
use crate::scalar::EITHER_ZERO;

/// Picks the greater or the lesser of two numbers.
#[derive(Clone, Copy)]
pub(super) struct Extreme {
    kind: Kind,
    /// How the winner compares with the loser.
    wins: Ordering,
    ignores_nan: bool,
}

impl Extreme {
    pub fn greatest(op: Op<'_>) -> Result<Self> {
        let ignores_nan = has_case(op, "nan_mode", "IGNORE");
        Ok(Self { kind: Kind::of(op.operand(0).ty())?, wins: Ordering::Greater, ignores_nan })
    }

    pub fn least(op: Op<'_>) -> Result<Self> {
        Ok(Self { wins: Ordering::Less, ..Self::greatest(op)? })
    }

    /// `None` if either is NaN.
    pub fn compare(self, a: Scalar, b: Scalar) -> Option<Ordering> {
        match self.kind {
            Kind::Int(ty) => Some(ty.read(a).value.cmp(&ty.read(b).value)),
            Kind::Float(format) => format.decode(a.bits).partial_cmp(&format.decode(b.bits)),
        }
    }

    /// Whether `new` takes the place of `old`. In a tie it doesn't.
    pub fn beats(self, new: Scalar, old: Scalar) -> bool {
        let is_nan = |scalar| self.compare(scalar, scalar).is_none();
        match self.compare(new, old) {
            Some(order) => order == self.wins,
            None if self.ignores_nan => !is_nan(new),
            None => !is_nan(old),
        }
    }

    /// Whether rounding errors may change which of the two wins.
    pub fn is_close(self, a: Scalar, b: Scalar) -> bool {
        let Kind::Float(format) = self.kind else { return a.error_bound + b.error_bound > 0.0 };
        let reach = reach(format, a) + reach(format, b);
        let gap = (format.decode(a.bits) - format.decode(b.bits)).abs();
        reach == f64::INFINITY || reach > 0.0 && gap <= reach
    }

    /// Zeros of unlike sign are equal, so a compiler may give either.
    pub fn pick(self, a: Scalar, b: Scalar) -> Scalar {
        // In a tie the specification's maximum is the first, and its minimum the second.
        let (old, new) = if self.wins == Ordering::Greater { (a, b) } else { (b, a) };
        let winner = if self.beats(new, old) { new } else { old };
        if !a.is_defined() || !b.is_defined() {
            Scalar { state: a.state.max(b.state), ..Scalar::UNDEFINED }
        } else if self.is_close(a, b) || self.compare(a, b) == Some(Ordering::Equal) {
            let sign = if a.bits == b.bits { 0.0 } else { EITHER_ZERO };
            Scalar { error_bound: a.error_bound.max(b.error_bound).max(sign), ..winner }
        } else {
            winner
        }
    }

    /// The winner among no numbers, which loses to any.
    pub fn start(self) -> Scalar {
        let is_greatest = self.wins == Ordering::Greater;
        match self.kind {
            Kind::Int(ty) => ty.write(if is_greatest { ty.least() } else { ty.greatest() }.into()),
            Kind::Float(format) => {
                let far = if is_greatest { f64::NEG_INFINITY } else { f64::INFINITY };
                let bits = format.encode(if self.ignores_nan { f64::NAN } else { far });
                bits.map_or(Scalar::POISON, Scalar::new)
            }
        }
    }

    pub fn among(self, numbers: &[Scalar]) -> Scalar {
        numbers.iter().copied().reduce(|a, b| self.pick(a, b)).unwrap_or_else(|| self.start())
    }
}

/// The error bound that matters to a comparison, which the sign of a zero doesn't.
fn reach(format: Format, scalar: Scalar) -> f64 {
    let is_zero = format.decode(scalar.bits) == 0.0 && scalar.error_bound < f32::MIN_POSITIVE;
    if is_zero { 0.0 } else { scalar.error_bound.into() }
}
