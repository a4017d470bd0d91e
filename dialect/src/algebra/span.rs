//! The positions that a window selects along one dimension.

use super::bound::ELEMENT_COUNT_BITS;
use super::facts::{Facts, power_of_two_in};
use super::{Answer, Expr, gcd};
use crate::Range;

/// A [`Range`] in the terms of the algebra.
#[derive(Clone, Debug)]
pub struct Span<'m> {
    /// The first position.
    pub offset: Expr<'m>,
    /// The number of positions.
    pub size: Expr<'m>,
    /// The step between them.
    pub stride: Expr<'m>,
    /// Whether the slice leaves this dimension out.
    pub dropped: bool,
    /// The extent of the dimension, if it is known. A window with elements stays within it.
    pub extent: Option<Expr<'m>>,
}

impl<'m> From<&Range<'m>> for Span<'m> {
    fn from(range: &Range<'m>) -> Self {
        Self { dropped: range.dropped, ..Self::new(range.offset, range.size, range.stride) }
    }
}

impl<'m> Span<'m> {
    /// A span whose dimension is kept.
    pub fn new(
        offset: impl Into<Expr<'m>>,
        size: impl Into<Expr<'m>>,
        stride: impl Into<Expr<'m>>,
    ) -> Self {
        let (offset, size, stride) = (offset.into(), size.into().as_size(), stride.into());
        Self { offset, size, stride, dropped: false, extent: None }
    }

    /// One position, whose dimension is dropped.
    pub fn point(position: impl Into<Expr<'m>>) -> Self {
        Self { dropped: true, ..Self::new(position, 1, 1) }
    }

    /// All of a dimension.
    pub fn whole(extent: Expr<'m>) -> Self {
        Self { extent: Some(extent.clone()), ..Self::new(0, extent, 1) }
    }

    /// The position of its element number `index`.
    pub fn at(&self, index: &Expr<'m>) -> Expr<'m> {
        &self.offset + &(index * &self.stride)
    }

    /// Whether it is known to be all of its dimension, in order.
    pub fn is_whole(&self) -> bool {
        self.offset.is(0)
            && (self.stride.is(1) || self.size.is(1))
            && self.extent.as_ref().is_some_and(|extent| self.size.same_as(extent))
    }

    /// The lowest and highest position, if the direction is known and it is not empty.
    pub fn ends(&self) -> Option<(Expr<'m>, Expr<'m>)> {
        let (first, last) = (self.offset.clone(), self.last());
        match self.size.is(1) || self.stride.constant()? >= 0 {
            true => Some((first, last)),
            false => Some((last, first)),
        }
    }

    fn last(&self) -> Expr<'m> {
        self.at(&(&self.size - 1))
    }

    pub(super) fn is_lost(&self) -> bool {
        self.offset.lost || self.size.lost || self.stride.lost
    }

    pub(super) fn exprs(&self) -> impl Iterator<Item = &Expr<'m>> {
        [&self.offset, &self.size, &self.stride].into_iter().chain(&self.extent)
    }

    /// A number that divides the distance between any two of its positions.
    fn step(&self) -> u64 {
        let divisor = gcd(self.stride.step(), self.stride.constant.unsigned_abs());
        match () {
            () if self.size.is(1) => 0,
            () if self.stride.lost => 1,
            () if self.stride.cannot_wrap() => divisor,
            () => power_of_two_in(divisor),
        }
    }

    /// Adds what holds if it is part of a valid window that has elements.
    pub(super) fn assume_in_bounds(&self, facts: &mut Facts<'m>) {
        if self.exprs().all(|part| part.terms.is_empty()) {
            return;
        }
        let stated = self.extent.as_ref().and_then(Expr::constant).unwrap_or(0);
        let (zero, most) = (Expr::from(0), stated.max(1 << ELEMENT_COUNT_BITS));
        facts.assume(&1.into(), &self.size, most);
        facts.assume(&zero, &self.offset, most);
        if let Some(extent) = &self.extent {
            facts.assume(&zero, &self.last(), most);
            facts.assume(&self.last(), &(extent - 1), most);
            facts.assume(&self.offset, &(extent - 1), most);
        }
    }

    pub(super) fn same_as(&self, other: &Self) -> bool {
        self.size.same_as(&other.size)
            && self.offset.same_as(&other.offset)
            && (self.size.is(1) || self.stride.same_as(&other.stride))
    }

    /// The positions that `inner` selects among these.
    pub(super) fn compose(&self, inner: &Self) -> Self {
        Self {
            offset: self.at(&inner.offset),
            stride: if inner.size.is(1) { 1.into() } else { &self.stride * &inner.stride },
            extent: self.extent.clone(),
            ..inner.clone()
        }
    }

    /// Whether the two share no position, given that neither is empty.
    pub(super) fn is_disjoint(&self, other: &Self, facts: &Facts<'m>) -> Answer {
        if let (Some(a), Some(b)) = (self.numbers(&self.offset), other.numbers(&self.offset)) {
            return (!a.meets(b)).into();
        }
        let distance = &other.offset - &self.offset;
        let apart = || {
            let ((a_low, a_high), (b_low, b_high)) = (self.ends()?, other.ends()?);
            Some(facts.less(&a_high, &b_low) || facts.less(&b_high, &a_low))
        };
        let interleaved = facts.never_multiple(&distance, gcd(self.step(), other.step()));
        Answer::from_proofs(interleaved || apart() == Some(true), || distance.is(0))
    }

    /// Whether it has every position of `inner`, given that `inner` is not empty.
    pub(super) fn contains(&self, inner: &Self, facts: &Facts<'m>) -> Answer {
        if let (Some(a), Some(b)) = (self.numbers(&self.offset), inner.numbers(&self.offset)) {
            return a.contains(b).into();
        }
        let sticks_out = || {
            let ((low, high), (inner_low, inner_high)) = (self.ends()?, inner.ends()?);
            Some(facts.less(&inner_low, &low) || facts.less(&high, &inner_high))
        };
        Answer::from_proofs(self.is_whole() || inner.relative_to(self, facts).is_some(), || {
            facts.never_multiple(&(&inner.offset - &self.offset), self.step())
                || sticks_out() == Some(true)
        })
    }

    /// The span that selects these positions among those of `outer`, and is in bounds there, given
    /// that this one is not empty.
    pub(super) fn relative_to(&self, outer: &Self, facts: &Facts<'m>) -> Option<Self> {
        let extent = Some(outer.size.clone());
        if outer.stride.is(0) && !outer.size.is(1) {
            return None;
        }
        if self.same_as(outer) {
            return Some(Self { dropped: self.dropped, ..Self::whole(self.size.clone()) });
        }
        let step = if outer.size.is(1) { 1.into() } else { outer.stride.clone() };
        let offset = (&self.offset - &outer.offset).divided_by(&step)?;
        let divides = step.is(1) || step.cannot_wrap() && self.stride.cannot_wrap();
        let stride = match self.size.is(1) {
            true => 1.into(),
            false => self.stride.divided_by(&step).filter(|_| divides)?,
        };
        let relative = Self { offset, stride, extent, ..self.clone() };

        let zero = Expr::from(0);
        let is_inside = |at: &Expr<'m>| facts.at_most(&zero, at) && facts.less(at, &outer.size);
        let fits = || is_inside(&relative.offset) && is_inside(&relative.last());
        (outer.is_whole() || fits()).then_some(relative)
    }

    /// The span that has these positions and then those of `next`.
    pub(super) fn followed_by(&self, next: &Self) -> Option<Self> {
        let stride = match (self.size.is(1), next.size.is(1)) {
            (true, true) => &next.offset - &self.offset,
            (true, false) => next.stride.clone(),
            (false, _) => self.stride.clone(),
        };
        let size = &self.size + &next.size;
        let joined = Self { stride, size, dropped: false, ..self.clone() };
        let continues = joined.at(&self.size).same_as(&next.offset)
            && (next.size.is(1) || next.stride.same_as(&joined.stride));
        (continues && !joined.is_lost()).then_some(joined)
    }

    /// Its positions counted from `origin`, if they are all known.
    pub(super) fn numbers(&self, origin: &Expr<'m>) -> Option<Progression> {
        let (first, count) = (self.offset.distance_from(origin)?, self.size.constant()?.max(0));
        let stride = if count <= 1 { 1 } else { self.stride.constant()? };
        let last = first.checked_add((count - 1).max(0).checked_mul(stride)?)?;
        let (low, high) = (i128::from(first.min(last)), i128::from(first.max(last)));
        let step = i128::from(stride).abs().max(1);
        Some(Progression { low, high: if count == 0 { low - 1 } else { high }, step })
    }
}

/// The numbers `low`, `low + step`, … up to `high`. All fit 64 bits, so products fit 128.
#[derive(Clone, Copy)]
pub(super) struct Progression {
    pub low: i128,
    pub high: i128,
    pub step: i128,
}

impl Progression {
    pub fn has(self, number: i128) -> bool {
        (self.low..=self.high).contains(&number) && (number - self.low) % self.step == 0
    }

    fn contains(self, inner: Self) -> bool {
        let aligned = inner.low == inner.high || inner.step % self.step == 0;
        self.has(inner.low) && self.has(inner.high) && aligned
    }

    /// Whether the two share a number, by the Chinese remainder theorem.
    fn meets(self, other: Self) -> bool {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        if low > high {
            return false;
        }
        let (divisor, inverse) = bezout(self.step, other.step);
        let distance = other.low - self.low;
        let cycle = other.step / divisor;
        let common = self.low + (distance / divisor % cycle * inverse % cycle) * self.step;
        distance % divisor == 0 && low + (common - low).rem_euclid(cycle * self.step) <= high
    }
}

/// `gcd(a, b)`, and an `x` with `a * x ≡ gcd (mod b)`.
fn bezout(a: i128, b: i128) -> (i128, i128) {
    let (mut now, mut next) = ((a, 1), (b, 0));
    while next.0 != 0 {
        let quotient = now.0 / next.0;
        (now, next) = (next, (now.0 - quotient * next.0, now.1 - quotient * next.1));
    }
    now
}
