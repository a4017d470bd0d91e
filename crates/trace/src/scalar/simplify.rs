//! Folding. Sums are kept flat, and each scalar's bounds decide comparisons, minima and maxima.

use super::{Bounds, Form, Scalar, Sum, UNBOUNDED};

/// `Add` and `Sub`, and any operator on two constants, remain only where folding would overflow or
/// divide by zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Min,
    Max,
    Eq,
    Ne,
    Lt,
    Le,
    /// Both operands are 0 or 1.
    And,
    /// Both operands are 0 or 1.
    Or,
}

impl Op {
    pub fn apply(self, a: Scalar, b: Scalar) -> Scalar {
        let (a, b) = match self {
            Self::And | Self::Or => (a.truth(), b.truth()),
            _ => (a, b),
        };
        let folded = match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => self.evaluate(a, b).map(Scalar::from),
            _ => self.simplify(&a, &b),
        };
        folded.unwrap_or_else(|| {
            let bounds = self.bounds(a.bounds(), b.bounds());
            Scalar::new(Form::Binary(self, a, b), bounds)
        })
    }

    fn evaluate(self, a: i64, b: i64) -> Option<i64> {
        let (wide_a, wide_b) = (i128::from(a), i128::from(b));
        let floor = || (wide_a * wide_b.signum()).checked_div_euclid(wide_b.abs());
        match self {
            Self::Add => a.checked_add(b),
            Self::Sub => a.checked_sub(b),
            Self::Mul => a.checked_mul(b),
            Self::Div => floor()?.try_into().ok(),
            Self::Rem => (wide_a - floor()? * wide_b).try_into().ok(),
            Self::Min | Self::And => Some(a.min(b)),
            Self::Max | Self::Or => Some(a.max(b)),
            Self::Eq => Some((a == b).into()),
            Self::Ne => Some((a != b).into()),
            Self::Lt => Some((a < b).into()),
            Self::Le => Some((a <= b).into()),
        }
    }

    fn simplify(self, a: &Scalar, b: &Scalar) -> Option<Scalar> {
        let difference = || Sum::of(a).plus(b, -1).map_or(UNBOUNDED, |sum| sum.bounds());
        let decided =
            |always: bool, never: bool| (always || never).then(|| i64::from(always).into());
        match (self, difference()) {
            (Self::Add, _) => Some(Sum::of(a).plus(b, 1)?.finish()),
            (Self::Sub, _) => Some(Sum::of(a).plus(b, -1)?.finish()),
            (Self::Mul, _) => {
                let (factor, other) = a.constant().zip(Some(b)).or(b.constant().zip(Some(a)))?;
                Some(Sum::default().plus(other, factor)?.finish())
            }
            (Self::Div | Self::Rem, _) => self.divide(a, b.constant().filter(|&by| by > 0)?),
            (Self::Min | Self::And, (_, ..=0)) | (Self::Max | Self::Or, (0.., _)) => {
                Some(a.clone())
            }
            (Self::Min | Self::And, (0.., _)) | (Self::Max | Self::Or, (_, ..=0)) => {
                Some(b.clone())
            }
            (Self::Min | Self::And | Self::Max | Self::Or, _) => None,
            (Self::Eq, (low, high)) => decided((low, high) == (0, 0), low > 0 || high < 0),
            (Self::Ne, (low, high)) => decided(low > 0 || high < 0, (low, high) == (0, 0)),
            (Self::Lt, (low, high)) => decided(high < 0, low >= 0),
            (Self::Le, (low, high)) => decided(high <= 0, low > 0),
        }
    }

    /// `(q·d + r) / d = q + r / d` and `(q·d + r) % d = r % d`, which hold because division floors.
    fn divide(self, dividend: &Scalar, divisor: i64) -> Option<Scalar> {
        let Sum { terms, constant } = Sum::of(dividend);
        let (whole, rest): (Vec<_>, _) = terms.into_iter().partition(|(_, k)| k % divisor == 0);
        let moved = if constant % divisor == 0 { constant } else { 0 };
        let rest = Sum { terms: rest, constant: constant - moved }.finish();
        let is_small = rest.bounds().0 >= 0 && rest.bounds().1 < divisor;
        if whole.is_empty() && moved == 0 && !is_small {
            return None;
        }
        let terms = whole.into_iter().map(|(term, factor)| (term, factor / divisor)).collect();
        let quotient = Sum { terms, constant: moved / divisor }.finish();
        Some(match (self, is_small) {
            (Self::Div, true) => quotient,
            (Self::Div, false) => quotient + rest / divisor,
            (_, true) => rest,
            (_, false) => rest % divisor,
        })
    }

    fn bounds(self, a: Bounds, b: Bounds) -> Bounds {
        match self {
            Self::Mul if a.0 >= 0 && b.0 >= 0 => (0, a.1.saturating_mul(b.1)),
            Self::Div if b.0 > 0 => (a.0.min(0), a.1.max(0) / b.0),
            Self::Rem if b.0 > 0 => (0, b.1 - 1),
            Self::Add | Self::Sub | Self::Mul | Self::Div | Self::Rem => UNBOUNDED,
            Self::Min => (a.0.min(b.0), a.1.min(b.1)),
            Self::Max => (a.0.max(b.0), a.1.max(b.1)),
            Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::And | Self::Or => (0, 1),
        }
    }
}

impl Sum {
    fn of(scalar: &Scalar) -> Self {
        match scalar.form() {
            Form::Sum(sum) => sum.clone(),
            Form::Constant(constant) => Self { terms: Vec::new(), constant: *constant },
            _ => Self { terms: vec![(scalar.clone(), 1)], constant: 0 },
        }
    }

    /// `self + scalar · times`, unless a coefficient overflows.
    fn plus(mut self, scalar: &Scalar, times: i64) -> Option<Self> {
        let Self { terms, constant } = Self::of(scalar);
        self.constant = self.constant.checked_add(constant.checked_mul(times)?)?;
        for (term, factor) in terms {
            let factor = factor.checked_mul(times)?;
            match self.terms.iter_mut().find(|(known, _)| *known == term) {
                Some((_, known)) => *known = known.checked_add(factor)?,
                None => self.terms.push((term, factor)),
            }
        }
        self.terms.retain(|&(_, factor)| factor != 0);
        Some(self)
    }

    fn bounds(&self) -> Bounds {
        let start = (i128::from(self.constant), i128::from(self.constant));
        let wide = self.terms.iter().try_fold(start, |(low, high), (term, factor)| {
            let (least, greatest) = term.bounds();
            let [a, b] = [least, greatest].map(|bound| i128::from(bound) * i128::from(*factor));
            low.checked_add(a.min(b)).zip(high.checked_add(a.max(b)))
        });
        let narrow = |bound: i128| bound.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        wide.map_or(UNBOUNDED, |(low, high)| (narrow(low), narrow(high)))
    }

    fn finish(self) -> Scalar {
        let bounds = self.bounds();
        match (&self.terms[..], self.constant) {
            ([], constant) => constant.into(),
            ([(only, 1)], 0) => only.clone(),
            _ => Scalar::new(Form::Sum(self), bounds),
        }
    }
}

impl Scalar {
    /// 1 unless the scalar is 0.
    pub(crate) fn truth(&self) -> Self {
        if matches!(self.bounds(), (0.., ..=1)) { self.clone() } else { self.differs_from(0) }
    }

    /// `then` where this scalar is true, else `otherwise`.
    #[must_use]
    pub fn select(&self, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        let (condition, then, otherwise) = (self.truth(), then.into(), otherwise.into());
        let (a, b) = (then.bounds(), otherwise.bounds());
        match condition.constant() {
            Some(0) => otherwise,
            None if then != otherwise => {
                Self::new(Form::Select([condition, then, otherwise]), (a.0.min(b.0), a.1.max(b.1)))
            }
            _ => then,
        }
    }
}
