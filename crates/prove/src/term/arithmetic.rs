//! Sums, products, quotients and bits.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Neg, Sub};

use num_bigint::BigInt;
use num_traits::{Euclid, One, Signed, ToPrimitive, Zero};

use super::{Bitwise, Id, Int, Node, Operand, Range, Terms, power_of_two};

/// A product of sums is multiplied out if that gives no more terms than this.
const MAX_PRODUCT_TERMS: usize = 16;
/// A sum with more terms counts as one term of the next, so that a long chain takes linear time.
const MAX_SUM_TERMS: usize = 64;
/// Wrapping is put off until the end of a computation while its exact value has no more bits.
const MAX_UNWRAPPED_BITS: u32 = 260;

/// A constant, and terms with their factors.
type Sum = (BigInt, Vec<(Id, BigInt)>);

impl Terms {
    fn sum(&self, constant: BigInt, parts: impl IntoIterator<Item = (Id, BigInt)>) -> Int<'_> {
        let mut factors = BTreeMap::<Id, BigInt>::new();
        parts.into_iter().for_each(|(id, factor)| *factors.entry(id).or_default() += factor);
        let parts: Vec<_> = factors.into_iter().filter(|part| !part.1.is_zero()).collect();
        match &parts[..] {
            [(id, factor)] if factor.is_one() && constant.is_zero() => Int { terms: self, id: *id },
            _ => self.int(Node::Sum(constant, parts)),
        }
    }

    pub fn product<'a>(&'a self, factors: &[Int<'a>]) -> Int<'a> {
        factors.iter().fold(self.number(1), |all, &next| all * next)
    }
}

impl<'a> Int<'a> {
    pub fn range(self) -> Range {
        self.terms.range(self.id)
    }

    pub fn known(self) -> Option<BigInt> {
        match &self.terms.get(self.id).node {
            Node::Sum(constant, parts) if parts.is_empty() => Some(constant.clone()),
            _ => None,
        }
    }

    pub fn as_i64(self) -> Option<i64> {
        self.known()?.to_i64()
    }

    fn with(self, id: Id) -> Self {
        Self { id, ..self }
    }

    fn as_sum(self) -> Sum {
        match &self.terms.get(self.id).node {
            Node::Sum(constant, parts) if parts.len() <= MAX_SUM_TERMS => {
                (constant.clone(), parts.clone())
            }
            _ => (BigInt::ZERO, vec![(self.id, BigInt::one())]),
        }
    }

    fn scaled(self, by: &BigInt) -> Self {
        let (constant, parts) = self.as_sum();
        self.terms.sum(constant * by, parts.into_iter().map(|(id, factor)| (id, factor * by)))
    }

    /// The product, without multiplying sums out.
    fn times_whole(self, other: Self) -> Self {
        let factors = |term: Self| match &self.terms.get(term.id).node {
            Node::Product(factors) if factors.len() <= MAX_PRODUCT_TERMS => factors.clone(),
            _ => vec![term.id],
        };
        let mut all = [factors(self), factors(other)].concat();
        all.sort_unstable();
        self.terms.int(Node::Product(all))
    }

    /// `(whole, rest)` such that it is `whole * divisor + rest`.
    fn split(self, divisor: &BigInt) -> (Self, Self) {
        let (constant, parts) = self.as_sum();
        let (multiples, others): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|part| (&part.1 % divisor).is_zero());
        let multiples = multiples.into_iter().map(|(id, factor)| (id, factor / divisor));
        let (whole, rest) = constant.div_rem_euclid(divisor);
        (self.terms.sum(whole, multiples), self.terms.sum(rest, others))
    }

    /// Rounds so that the remainder is not negative: down, if the divisor is positive.
    pub fn quotient(self, divisor: impl Operand<'a>) -> Self {
        let divisor = divisor.term(self.terms);
        match divisor.known() {
            Some(number) if number.is_zero() => divisor,
            Some(number) if number.is_negative() => -self.quotient(-number),
            Some(number) => {
                let (whole, rest) = self.split(&number);
                whole + self.terms.int(Node::Quotient(rest.id, divisor.id))
            }
            None => self.terms.int(Node::Quotient(self.id, divisor.id)),
        }
    }

    /// Rounds up, if the divisor is positive.
    pub fn quotient_up(self, divisor: Self) -> Self {
        -(-self).quotient(divisor)
    }

    pub fn remainder(self, divisor: impl Operand<'a>) -> Self {
        let divisor = divisor.term(self.terms);
        match divisor.known() {
            Some(number) if number.is_zero() => divisor,
            Some(number) => {
                let (rest, size) = (self.split(&number.abs()).1, self.terms.number(number.abs()));
                match rest.quotient(size).known() {
                    Some(whole) => rest - size * whole,
                    None => self.terms.int(Node::Remainder(rest.id, size.id)),
                }
            }
            None => self.terms.int(Node::Remainder(self.id, divisor.id)),
        }
    }

    /// Its low bits as a signed number.
    pub fn wrap(self, bits: u32) -> Self {
        let all = Range::signed(bits);
        let unwrapped =
            Some(self.unwrapped(bits)).filter(|it| it.range().bits() <= MAX_UNWRAPPED_BITS);
        let (constant, parts) = unwrapped.unwrap_or(self).as_sum();
        let cut = |number: BigInt| (number - &all.low).rem_euclid(&power_of_two(bits)) + &all.low;
        let reduced = self.terms.sum(cut(constant), parts.into_iter().map(|it| (it.0, cut(it.1))));
        match [reduced, self].into_iter().find(|it| all.contains(&it.range())) {
            Some(fitting) => fitting,
            None => self.terms.int(Node::Wrap(bits, reduced.id)),
        }
    }

    /// Its low bits as an unsigned number.
    pub fn unsigned(self, bits: u32) -> Self {
        self.remainder(power_of_two(bits))
    }

    /// A term with the same low bits that leaves out the wrapping of its parts.
    fn unwrapped(self, bits: u32) -> Self {
        let keeps_bits = |size: BigInt| size.trailing_zeros() >= Some(bits.into());
        let factor = |id: Id| match self.terms.get(id).node {
            Node::Wrap(wider, inner) if wider >= bits => self.with(inner),
            Node::Remainder(inner, size) if self.with(size).known().is_some_and(keeps_bits) => {
                self.with(inner)
            }
            _ => self.with(id),
        };
        let part = |(id, by): (Id, BigInt)| match &self.terms.get(id).node {
            Node::Product(factors) => {
                factors.iter().fold(self.terms.number(by), |all, &id| all * factor(id))
            }
            _ => factor(id).scaled(&by),
        };
        let (constant, parts) = self.as_sum();
        parts.into_iter().map(part).fold(self.terms.number(constant), Add::add)
    }

    /// Both must be signed numbers of so many bits. A shift by that many or more gives any such number.
    pub fn bitwise(self, op: Bitwise, bits: u32, other: Self) -> Self {
        use Bitwise::*;
        let is_commutative = matches!(op, And | Or | Xor);
        let is_swapped = is_commutative
            && (self.known().is_some(), self.id) > (other.known().is_some(), other.id);
        let (a, b) = if is_swapped { (other, self) } else { (self, other) };
        let scale =
            b.as_i64().filter(|by| (0..bits.into()).contains(by)).map(|by| power_of_two(by as u32));
        let is_mask =
            |number: &BigInt| !number.is_negative() && (number & (number + 1u8)).is_zero();
        match (op, a.known(), b.known(), scale) {
            (ShiftLeft, .., Some(scale)) => (a * scale).wrap(bits),
            (ShiftRightSigned, .., Some(scale)) => a.quotient(scale),
            (ShiftRightUnsigned, .., Some(scale)) => a.unsigned(bits).quotient(scale).wrap(bits),
            (And, Some(a), Some(b), _) => self.terms.number(a & b),
            (Or, Some(a), Some(b), _) => self.terms.number(a | b),
            (Xor, Some(a), Some(b), _) => self.terms.number(a ^ b),
            (And, ..) if bits == 1 => (a.equals(-1) & b.equals(-1)).choose(-1, 0),
            (Or, ..) if bits == 1 => (a.equals(-1) | b.equals(-1)).choose(-1, 0),
            (Xor, ..) if bits == 1 => a.equals(-1).equals(b.equals(-1)).choose(0, -1),
            (And, _, Some(mask), _) if is_mask(&mask) => a.remainder(mask + 1),
            (And, _, Some(mask), _) if is_mask(&!&mask) => a - a.remainder(-mask),
            (Or | Xor, _, Some(zero), _) if zero.is_zero() => a,
            (Xor, _, Some(ones), _) if ones == (-1).into() => -a - 1,
            _ => self.terms.int(Node::Bitwise(op, bits, a.id, b.id)),
        }
    }
}

impl<'a, T: Operand<'a>> Add<T> for Int<'a> {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let ((a, first), (b, second)) = (self.as_sum(), other.term(self.terms).as_sum());
        self.terms.sum(a + b, first.into_iter().chain(second))
    }
}

impl Neg for Int<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.scaled(&(-1).into())
    }
}

impl<'a, T: Operand<'a>> Sub<T> for Int<'a> {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self + -other.term(self.terms)
    }
}

impl<'a, T: Operand<'a>> Mul<T> for Int<'a> {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.term(self.terms);
        let ((a, first), (_, second)) = (self.as_sum(), other.as_sum());
        if first.len() * second.len() > MAX_PRODUCT_TERMS {
            return self.times_whole(other);
        }
        let (b, mut product) = (other.as_sum().0, other.scaled(&a));
        for (left, factor) in first {
            let left = self.with(left);
            let parts =
                second.iter().map(|(right, by)| left.times_whole(self.with(*right)).scaled(by));
            product = product + parts.fold(left.scaled(&b), Add::add).scaled(&factor);
        }
        product
    }
}
