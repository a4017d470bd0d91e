//! Proves inequalities from expressions that are known not to be negative.
//!
//! A proof writes its goal as a sum of facts and of terms that are not negative. Where an
//! expression may have wrapped around, that equation only holds modulo 2⁶⁴. It then proves the goal
//! only if the sum is too small to wrap.

use super::expr::{Expr, Term};
use super::gcd;

/// How many facts one proof may combine.
const DEPTH: usize = 3;

/// What is known while one question is answered.
#[derive(Clone)]
pub(super) struct Facts<'m> {
    known: Vec<Fact<'m>>,
    may_wrap: bool,
}

/// An expression whose value is between zero and `most`.
#[derive(Clone)]
struct Fact<'m> {
    expr: Expr<'m>,
    most: i64,
}

impl<'m> Facts<'m> {
    /// No facts yet, for a question about these expressions.
    pub fn about<'a>(exprs: impl IntoIterator<Item = &'a Expr<'m>>) -> Self
    where
        'm: 'a,
    {
        Self { known: Vec::new(), may_wrap: !exprs.into_iter().all(Expr::cannot_wrap) }
    }

    /// Takes `low <= high <= low + most` as given.
    pub fn assume(&mut self, low: &Expr<'m>, high: &Expr<'m>, most: i64) {
        if low.terms.is_empty() && high.terms.is_empty() {
            return;
        }
        let expr = high - low;
        if expr.lost || expr.terms.is_empty() {
            return;
        }
        match self.known.iter_mut().find(|old| old.expr.same_as(&expr)) {
            Some(old) => old.most = old.most.min(most),
            None => self.known.push(Fact { expr, most }),
        }
    }

    /// Whether `low <= high`. If anything may wrap, `high` must be a position or a size, or `low`
    /// zero, so that their difference has the sign of their order.
    pub fn at_most(&self, low: &Expr<'m>, high: &Expr<'m>) -> bool {
        self.prove(&(high - low), DEPTH, i64::MAX.into())
    }

    /// Like [`Facts::at_most`], for `low < high`.
    pub fn less(&self, low: &Expr<'m>, high: &Expr<'m>) -> bool {
        self.prove(&(high - low - 1), DEPTH, i64::MAX.into())
    }

    pub fn differ(&self, a: &Expr<'m>, b: &Expr<'m>) -> bool {
        self.never_multiple(&(a - b), 0) || self.less(a, b) || self.less(b, a)
    }

    /// Whether the `distance` of two positions is never a multiple of `step`.
    pub fn never_multiple(&self, distance: &Expr<'m>, step: u64) -> bool {
        let divisor = gcd(step, distance.step());
        let is_exact = !self.may_wrap || distance.cannot_wrap();
        let divisor = if is_exact { divisor } else { power_of_two_in(divisor) };
        !distance.lost && !distance.constant.unsigned_abs().is_multiple_of(divisor)
    }

    /// Proves `goal >= 0` by subtracting multiples of facts until only natural terms are left.
    /// What is subtracted and what is left may add up to `room`, if anything may wrap.
    fn prove(&self, goal: &Expr<'m>, depth: usize, room: i128) -> bool {
        let obstacle = goal.terms.iter().find(|term| term.coefficient < 0 || !term.bound.natural);
        let cancel = |term: &Term<'m>| {
            let prove_by = |fact| {
                let (rest, used) = self.subtract(goal, term, fact)?;
                Some(self.prove(&rest, depth - 1, room.saturating_sub(used)))
            };
            depth > 0 && self.known.iter().any(|fact| prove_by(fact) == Some(true))
        };
        let fits = || !self.may_wrap || *goal.range().end() <= room;
        match obstacle {
            _ if goal.lost => false,
            Some(term) => cancel(term),
            None => goal.constant >= 0 && fits() || goal.terms.iter().any(cancel),
        }
    }

    /// What is left to prove once a multiple of `fact` has cancelled `term` in `goal`, and the most
    /// that this multiple can be.
    fn subtract(
        &self,
        goal: &Expr<'m>,
        term: &Term<'m>,
        fact: &Fact<'m>,
    ) -> Option<(Expr<'m>, i128)> {
        let same_sign = |other: &&Term<'m>| (other.coefficient < 0) == (term.coefficient < 0);
        let like = fact.expr.terms.iter().filter(same_sign).find(|other| other.is_like(term))?;
        let (mut scale, mut times) =
            (like.coefficient.checked_abs()?, term.coefficient.checked_abs()?);
        if self.may_wrap {
            // A multiple of the goal can wrap to a small number where the goal itself is not one.
            (scale, times) = (times % scale == 0).then(|| (1, times / scale))?;
        }
        // For integers, `scale * goal > -scale` is enough.
        let rest = (goal * scale + (scale - 1)).plus_scaled(&fact.expr, -times);
        Some((rest, i128::from(times) * i128::from(fact.most)))
    }
}

/// The part of `divisor` that still divides a multiple of it after wrapping around.
pub(super) fn power_of_two_in(divisor: u64) -> u64 {
    divisor & divisor.wrapping_neg()
}
