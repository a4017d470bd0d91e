//! The values that a term can have.

use num_bigint::BigInt;
use num_traits::{Euclid, Signed};

use super::{FloatOp, Node, Terms};

/// The integers from `low` to `high`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub low: BigInt,
    pub high: BigInt,
}

pub(crate) fn power_of_two(exponent: u32) -> BigInt {
    BigInt::from(1) << exponent
}

impl Range {
    pub fn signed(bits: u32) -> Self {
        Self { low: -power_of_two(bits - 1), high: power_of_two(bits - 1) - 1 }
    }

    pub fn unsigned(bits: u32) -> Self {
        Self { low: BigInt::ZERO, high: power_of_two(bits) - 1 }
    }

    fn around(numbers: impl IntoIterator<Item = BigInt>) -> Self {
        let mut numbers: Vec<_> = numbers.into_iter().collect();
        numbers.sort();
        Self { low: numbers[0].clone(), high: numbers[numbers.len() - 1].clone() }
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn is_natural(&self) -> bool {
        !self.low.is_negative()
    }

    /// The bits of a signed number that can hold all of it.
    pub fn bits(&self) -> u32 {
        let magnitude = |end: &BigInt| if end.is_negative() { (!end).bits() } else { end.bits() };
        magnitude(&self.low).max(magnitude(&self.high)) as u32 + 1
    }

    fn magnitude(&self) -> BigInt {
        self.low.abs().max(self.high.abs())
    }

    /// For a function whose extremes lie at the ends of both ranges.
    fn corners(&self, other: &Self, function: fn(&BigInt, &BigInt) -> BigInt) -> Self {
        let ends = |a| [function(a, &other.low), function(a, &other.high)];
        Self::around([&self.low, &self.high].into_iter().flat_map(ends))
    }

    pub(super) fn of(node: &Node, terms: &Terms) -> Option<Self> {
        let range = |&id: &usize| terms.range(id);
        Some(match node {
            Node::True | Node::Not(_) | Node::And(_) | Node::Equal(..) | Node::AtMost(..) => {
                return None;
            }
            Node::Sum(constant, parts) => {
                let mut sum = Self::around([constant.clone()]);
                for (part, factor) in parts {
                    let Self { low, high } = range(part);
                    let scaled = Self::around([low * factor, high * factor]);
                    sum = Self { low: sum.low + scaled.low, high: sum.high + scaled.high };
                }
                sum
            }
            Node::Product(all) => {
                all.iter().map(range).reduce(|a, b| a.corners(&b, |a, b| a * b))?
            }
            Node::Quotient(a, b) => match (range(a), range(b)) {
                (a, b) if b.low.is_positive() => a.corners(&b, Euclid::div_euclid),
                (a, b) if b.is_natural() => Self::around([a.low, BigInt::ZERO, a.high]),
                (a, _) => Self::around([-a.magnitude(), a.magnitude()]),
            },
            Node::Remainder(a, b) => {
                let (a, most): (_, BigInt) = (range(a), range(b).magnitude() - 1);
                let most = if a.is_natural() { most.min(a.high) } else { most };
                Self { low: BigInt::ZERO, high: most.max(BigInt::ZERO) }
            }
            Node::Choice(_, yes, no) => {
                let (yes, no) = (range(yes), range(no));
                Self::around([yes.low, yes.high, no.low, no.high])
            }
            &(Node::Wrap(bits, _)
            | Node::Bitwise(_, bits, ..)
            | Node::Float(FloatOp::ToInteger(bits), ..)) => Self::signed(bits),
            Node::Float(_, format, _) => Self::signed(format.bits()),
            Node::Apply(symbol, _) => terms.symbols.borrow()[symbol.0].clone(),
        })
    }
}
