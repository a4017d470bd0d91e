//! Proves inequalities from expressions that are known not to be negative.

use super::expr::{Expr, Term};
use super::gcd;

/// How many facts one proof may combine.
const DEPTH: usize = 3;

/// Expressions that are not negative.
#[derive(Clone, Default)]
pub(super) struct Facts<'m>(Vec<Expr<'m>>);

impl<'m> Facts<'m> {
    /// Takes `low <= high` as given.
    pub fn assume(&mut self, low: &Expr<'m>, high: &Expr<'m>) {
        if low.terms.is_empty() && high.terms.is_empty() {
            return;
        }
        let fact = high - low;
        if !fact.lost && !fact.terms.is_empty() && !self.0.iter().any(|old| old.same_as(&fact)) {
            self.0.push(fact);
        }
    }

    pub fn at_most(&self, low: &Expr<'m>, high: &Expr<'m>) -> bool {
        self.prove(&(high - low), DEPTH)
    }

    pub fn less(&self, low: &Expr<'m>, high: &Expr<'m>) -> bool {
        self.prove(&(high - low - 1), DEPTH)
    }

    pub fn differ(&self, a: &Expr<'m>, b: &Expr<'m>) -> bool {
        never_multiple(&(a - b), 0) || self.less(a, b) || self.less(b, a)
    }

    /// Proves `goal >= 0` by subtracting multiples of facts until only natural terms are left.
    fn prove(&self, goal: &Expr<'m>, depth: usize) -> bool {
        let obstacle = goal.terms.iter().find(|term| term.coefficient < 0 || !term.natural);
        let cancel = |term: &Term<'m>| {
            depth > 0 && self.0.iter().any(|fact| self.prove_by(goal, term, fact, depth - 1))
        };
        match obstacle {
            _ if goal.lost => false,
            Some(term) => cancel(term),
            None => goal.constant >= 0 || goal.terms.iter().any(cancel),
        }
    }

    fn prove_by(&self, goal: &Expr<'m>, term: &Term<'m>, fact: &Expr<'m>, depth: usize) -> bool {
        let same_sign = |other: &&Term<'m>| (other.coefficient < 0) == (term.coefficient < 0);
        let rest = || {
            let like = fact.terms.iter().filter(same_sign).find(|other| other.is_like(term))?;
            let (scale, times) = (like.coefficient.checked_abs()?, term.coefficient.checked_abs()?);
            // For integers, `scale * goal > -scale` is enough.
            Some((goal * scale + (scale - 1)).plus_scaled(fact, -times))
        };
        rest().is_some_and(|rest| self.prove(&rest, depth))
    }
}

/// Whether `expr` is never a multiple of `step`, whatever its symbols are.
pub(super) fn never_multiple(expr: &Expr<'_>, step: u64) -> bool {
    !expr.lost && !expr.constant.unsigned_abs().is_multiple_of(gcd(step, expr.step()))
}
