//! Sums of products of SSA values.

use std::ops::{Add, Mul, Neg, RangeInclusive, Sub};

use kerf_ir::{Builder, Id, Value};
use smallvec::{SmallVec, smallvec};

use super::bound::{Bound, ELEMENT_COUNT_BITS};
use super::facts::Facts;
use super::{Answer, gcd};
use crate::{Dim, Size};

/// Products with more terms than this count as an overflow, so that none takes long.
const MAX_PRODUCT_TERMS: usize = 256;

/// An index as a constant plus multiples of symbols: SSA values, extents, and their products.
///
/// It stands for what that sum comes to in 64 bits. If a coefficient overflows, the expression is
/// lost: nothing is known about it or about anything computed from it.
#[derive(Clone, Debug, Default)]
pub struct Expr<'m> {
    pub(super) constant: i64,
    /// In order of first appearance, never of address, so that generated code is reproducible.
    pub(super) terms: Vec<Term<'m>>,
    /// A value that is known to equal the expression, and saves computing it again.
    pub(super) origin: Option<Value<'m>>,
    pub(super) lost: bool,
    /// Whether the ops that it was read from promise that it does not wrap around.
    pub(super) promises_no_wrap: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Term<'m> {
    pub coefficient: i64,
    pub factors: SmallVec<[Symbol<'m>; 1]>,
    /// Of the product of the factors.
    pub bound: Bound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Symbol<'m> {
    Value(Value<'m>),
    Extent(Value<'m>, usize),
}

/// Stands for an [`Expr`] in a hash table, for as long as the [`Id`]s of its values last.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ExprKey(i64, Vec<(Vec<SymbolKey>, i64)>);

type SymbolKey = (Id, Option<usize>);

impl Term<'_> {
    pub fn is_like(&self, other: &Self) -> bool {
        let count = |term: &Self, symbol| term.factors.iter().filter(|&f| f == symbol).count();
        self.factors.len() == other.factors.len()
            && self.factors.iter().all(|symbol| count(self, symbol) == count(other, symbol))
    }
}

impl From<i64> for Expr<'_> {
    fn from(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }
}

impl<'m> Expr<'m> {
    /// The algebra takes it that no tensor has more elements than this.
    pub const MAX_ELEMENTS: i64 = (1 << ELEMENT_COUNT_BITS) - 1;

    pub(super) fn symbol(symbol: Symbol<'m>, bound: Bound) -> Self {
        let origin = if let Symbol::Value(value) = symbol { Some(value) } else { None };
        let terms = vec![Term { coefficient: 1, factors: smallvec![symbol], bound }];
        Self { terms, origin, ..Self::default() }
    }

    fn lost() -> Self {
        Self { lost: true, ..Self::default() }
    }

    /// The same expression, known not to be negative because it is a size or an extent.
    #[must_use]
    pub fn as_size(self) -> Self {
        self.within(Bound::SIZE)
    }

    /// The same expression, known to be within a natural `bound`.
    pub(super) fn within(mut self, bound: Bound) -> Self {
        let cannot_wrap = self.cannot_wrap();
        if let [term] = &mut self.terms[..]
            && cannot_wrap
            && term.coefficient > self.constant.max(0)
        {
            let bits = if self.constant >= 0 { bound.bits } else { u32::MAX };
            term.bound = term.bound.and(Bound::natural(bits));
        }
        self
    }

    /// The numbers that the sum can come to before it is cut to 64 bits.
    pub(super) fn range(&self) -> RangeInclusive<i128> {
        let (mut low, mut high) = (i128::from(self.constant), i128::from(self.constant));
        for term in &self.terms {
            let (least, most) = term.bound.range().into_inner();
            let [a, b] = [least, most].map(|end| end.saturating_mul(term.coefficient.into()));
            (low, high) = (low.saturating_add(a.min(b)), high.saturating_add(a.max(b)));
        }
        low..=high
    }

    /// Whether the sum is known to fit 64 bits, from the ranges of its symbols or from `nsw` flags.
    pub fn cannot_wrap(&self) -> bool {
        let fits = |end: i128| i64::try_from(end).is_ok();
        let in_range = || <[i128; 2]>::from(self.range().into_inner()).into_iter().all(fits);
        let is_plain = self.terms.is_empty() || self.as_symbol().is_some();
        !self.lost && (is_plain || self.promises_no_wrap || in_range())
    }

    /// The number, if it depends on nothing.
    pub fn constant(&self) -> Option<i64> {
        (self.terms.is_empty() && !self.lost).then_some(self.constant)
    }

    /// Whether it is the number `constant`.
    pub fn is(&self, constant: i64) -> bool {
        self.constant() == Some(constant)
    }

    /// An existing value that equals it, if one is at hand.
    pub fn value(&self) -> Option<Value<'m>> {
        self.origin.or_else(|| match self.as_symbol()? {
            Symbol::Value(value) => Some(value),
            Symbol::Extent(..) => None,
        })
    }

    /// The tensor and dimension whose extent it is, if that is all that is known about it.
    pub fn as_extent(&self) -> Option<(Value<'m>, usize)> {
        match self.as_symbol()? {
            Symbol::Extent(shaped, axis) => Some((shaped, axis)),
            Symbol::Value(_) => None,
        }
    }

    fn as_symbol(&self) -> Option<Symbol<'m>> {
        match &self.terms[..] {
            [Term { coefficient: 1, factors, .. }] if self.constant == 0 && factors.len() == 1 => {
                Some(factors[0])
            }
            _ => None,
        }
    }

    /// The same expression, to be computed afresh from its symbols when it is materialized.
    #[must_use]
    pub fn afresh(self) -> Self {
        Self { origin: None, ..self }
    }

    /// Its constant, and what remains without that.
    pub fn split(&self) -> (i64, Self) {
        (self.constant, self - &Self::from(self.constant))
    }

    /// `(a, b)` such that it is `a * value + b`, where neither has `value` as a factor.
    pub fn linear_in(&self, value: Value<'m>) -> Option<(Self, Self)> {
        let has_value = |term: &Term<'m>| term.factors.contains(&Symbol::Value(value));
        let (terms, others) = self.terms.iter().cloned().partition(has_value);
        let variable = Self::symbol(Symbol::Value(value), Bound::ANY);
        let factor = Self { terms, ..Self::default() }.divided_by(&variable)?;
        let rest = Self { constant: self.constant, terms: others, ..Self::default() };
        (!self.lost && !factor.terms.iter().any(has_value)).then_some((factor, rest))
    }

    /// The values that it is made of: indices, and the tensors whose extents it has.
    pub fn symbols(&self) -> impl Iterator<Item = Value<'m>> {
        let factors = self.terms.iter().flat_map(|term| &term.factors);
        factors.map(|&(Symbol::Value(value) | Symbol::Extent(value, _))| value)
    }

    /// A key that is equal for expressions that are the [same](Expr::same_as), unless it is lost.
    pub fn key(&self) -> Option<ExprKey> {
        fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
            let mut items: Vec<T> = items.collect();
            items.sort();
            items
        }
        let symbol = |symbol: &Symbol<'m>| match *symbol {
            Symbol::Value(value) => (value.id(), None),
            Symbol::Extent(shaped, axis) => (shaped.id(), Some(axis)),
        };
        let term = |term: &Term<'m>| (sorted(term.factors.iter().map(symbol)), term.coefficient);
        (!self.lost).then(|| ExprKey(self.constant, sorted(self.terms.iter().map(term))))
    }

    /// Whether an overflow was met on the way to it.
    pub fn is_lost(&self) -> bool {
        self.lost
    }

    /// Whether both are the same sum, and so equal in every run.
    pub fn same_as(&self, other: &Self) -> bool {
        self.distance_from(other) == Some(0)
    }

    /// `self - other`, if that is a constant.
    pub fn distance_from(&self, other: &Self) -> Option<i64> {
        let is_in_other = |term: &Term<'m>| {
            other.terms.iter().any(|t| t.coefficient == term.coefficient && t.is_like(term))
        };
        let parallel = self.terms.len() == other.terms.len() && self.terms.iter().all(is_in_other);
        self.constant.checked_sub(other.constant).filter(|_| parallel && !self.lost && !other.lost)
    }

    /// Whether `self == other`.
    pub fn equals(&self, other: &Self) -> Answer {
        Answer::from_proofs(self.same_as(other), || Facts::about([self, other]).differ(self, other))
    }

    /// Whether `self <= other`.
    pub fn is_at_most(&self, other: &Self) -> Answer {
        if !self.cannot_wrap() || !other.cannot_wrap() {
            return Answer::from_proofs(self.same_as(other), || false);
        }
        let facts = Facts::about([]);
        Answer::from_proofs(facts.at_most(self, other), || facts.less(other, self))
    }

    /// The expression that gives `self` when it is multiplied by `divisor`, if that divides term by
    /// term. It is their quotient only if neither [wraps](Expr::cannot_wrap).
    pub fn divided_by(&self, divisor: &Self) -> Option<Self> {
        if divisor.is(1) {
            return Some(self.clone()).filter(|_| !self.lost);
        }
        let exact = |a: i64, b: i64| (a.checked_rem(b)? == 0).then(|| a / b);
        let (by, factors) = match (&divisor.terms[..], divisor.constant) {
            _ if self.lost || divisor.lost => return None,
            ([], by) => (by, &[][..]),
            ([term], 0) if self.constant == 0 => (term.coefficient, &term.factors[..]),
            _ if self.is(0) => return Some(0.into()),
            _ => return self.same_as(divisor).then(|| 1.into()),
        };
        let mut quotient = Self::from(exact(self.constant, by)?);
        for term in &self.terms {
            let mut rest = term.factors.clone();
            for factor in factors {
                rest.remove(rest.iter().position(|other| other == factor)?);
            }
            let unknown = Bound { natural: false, bits: Bound::ANY.bits * rest.len() as u32 };
            let bound = if factors.is_empty() { term.bound } else { unknown };
            quotient.push(Term { coefficient: exact(term.coefficient, by)?, factors: rest, bound });
        }
        Some(quotient).filter(|quotient| !quotient.lost)
    }

    /// The number of ops that [`Expr::materialize`] creates, constants aside.
    pub fn cost(&self) -> usize {
        let term = |term: &Term<'m>| {
            let extents = term.factors.iter().filter(|f| matches!(f, Symbol::Extent(..))).count();
            term.factors.len() + extents + usize::from(term.coefficient.unsigned_abs() != 1)
        };
        let starts_negative = self.terms.iter().all(|term| term.coefficient < 0);
        match self.origin.is_some() || self.terms.is_empty() {
            true => 0,
            false => {
                let has_start = self.constant != 0 || starts_negative;
                self.terms.iter().map(term).sum::<usize>() + usize::from(has_start) - 1
            }
        }
    }

    /// Creates the arithmetic that computes it. Its symbols must be visible at `builder`.
    ///
    /// # Panics
    ///
    /// If it [is lost](Expr::is_lost).
    #[track_caller]
    pub fn materialize(&self, builder: Builder<'m>) -> Size<'m> {
        assert!(!self.lost, "the expression overflowed");
        if let Some(origin) = self.origin.filter(|_| !self.terms.is_empty()) {
            return origin.into();
        }
        let product = |term: &Term<'m>, coefficient: i64| {
            let factors = term.factors.iter().map(|&factor| match factor {
                Symbol::Value(value) => value,
                Symbol::Extent(shaped, axis) => Dim::at(builder, shaped, axis),
            });
            let product = factors.fold(Size::Constant(1), |all, next| all.times(builder, next));
            product.times(builder, coefficient)
        };
        let (added, subtracted): (Vec<_>, Vec<_>) =
            self.terms.iter().partition(|term| term.coefficient > 0);
        let (first, last) = if added.is_empty() { (self.constant, 0) } else { (0, self.constant) };
        let mut sum = Size::Constant(first);
        for term in added {
            sum = sum.plus(builder, product(term, term.coefficient));
        }
        for term in subtracted {
            sum = sum.minus(builder, product(term, term.coefficient.wrapping_neg()));
        }
        sum.plus(builder, last)
    }

    /// The largest number that divides every coefficient; zero for a constant.
    pub(super) fn step(&self) -> u64 {
        self.terms.iter().fold(0, |step, term| gcd(step, term.coefficient.unsigned_abs()))
    }

    fn push(&mut self, term: Term<'m>) {
        let like = self.terms.iter().position(|other| other.is_like(&term));
        let slot = match like {
            _ if term.factors.is_empty() => &mut self.constant,
            Some(like) => {
                self.terms[like].bound = self.terms[like].bound.and(term.bound);
                &mut self.terms[like].coefficient
            }
            None if term.coefficient == 0 => return,
            None => return self.terms.push(term),
        };
        match slot.checked_add(term.coefficient) {
            Some(sum) => *slot = sum,
            None => self.lost = true,
        }
        self.terms.retain(|term| term.coefficient != 0);
    }

    /// `self + other * scale`.
    #[inline]
    pub(super) fn plus_scaled(&self, other: &Self, scale: i64) -> Self {
        let numbers = self.constant().zip(other.constant());
        match numbers.and_then(|(a, b)| a.checked_add(b.checked_mul(scale)?)) {
            Some(sum) => sum.into(),
            None => self.plus_terms(other, scale),
        }
    }

    fn plus_terms(&self, other: &Self, scale: i64) -> Self {
        if other.is(0) {
            return self.clone();
        }
        if self.is(0) && scale == 1 {
            return other.clone();
        }
        let sum = || {
            let constant = self.constant.checked_add(other.constant.checked_mul(scale)?)?;
            let lost = self.lost || other.lost;
            let mut sum = Self { constant, terms: self.terms.clone(), lost, ..Self::default() };
            for term in &other.terms {
                sum.push(Term {
                    coefficient: term.coefficient.checked_mul(scale)?,
                    ..term.clone()
                });
            }
            Some(sum).filter(|sum| !sum.lost)
        };
        sum().unwrap_or_else(Self::lost)
    }

    fn times(&self, other: &Self) -> Self {
        if let Some(scale) = other.constant() {
            return Self::default().plus_scaled(self, scale);
        }
        if other.lost || self.terms.len() * other.terms.len() > MAX_PRODUCT_TERMS {
            return Self::lost();
        }
        let mut product = Self::default().plus_scaled(other, self.constant);
        product.lost |= self.lost;
        for a in &self.terms {
            let constant = Term {
                coefficient: other.constant,
                factors: smallvec![],
                bound: Bound::natural(0),
            };
            for b in other.terms.iter().chain([&constant]) {
                let Some(coefficient) = a.coefficient.checked_mul(b.coefficient) else {
                    return Self::lost();
                };
                let factors = a.factors.iter().chain(&b.factors).copied().collect();
                product.push(Term { coefficient, factors, bound: a.bound.times(b.bound) });
            }
            (product.origin, product.promises_no_wrap) = (None, false);
        }
        if product.lost { Self::lost() } else { product }
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, |$a:ident, $b:ident| $body:expr) => {
        impl<'m> $trait<&Expr<'m>> for &Expr<'m> {
            type Output = Expr<'m>;

            fn $method(self, $b: &Expr<'m>) -> Expr<'m> {
                let $a = self;
                $body
            }
        }

        impl<'m> $trait<&Expr<'m>> for Expr<'m> {
            type Output = Expr<'m>;

            fn $method(self, other: &Expr<'m>) -> Expr<'m> {
                (&self).$method(other)
            }
        }

        impl<'m> $trait<i64> for &Expr<'m> {
            type Output = Expr<'m>;

            fn $method(self, other: i64) -> Expr<'m> {
                self.$method(&Expr::from(other))
            }
        }

        impl<'m> $trait<i64> for Expr<'m> {
            type Output = Expr<'m>;

            fn $method(self, other: i64) -> Expr<'m> {
                (&self).$method(other)
            }
        }
    };
}

operator!(Add, add, |a, b| a.plus_scaled(b, 1));
operator!(Sub, sub, |a, b| a.plus_scaled(b, -1));
operator!(Mul, mul, |a, b| a.times(b));

impl<'m> Neg for &Expr<'m> {
    type Output = Expr<'m>;

    fn neg(self) -> Expr<'m> {
        self * -1
    }
}
