//! Conditions.

use std::ops::{BitAnd, BitOr, Not};

use super::{Bool, Id, Int, Node, Operand, Terms};

impl Terms {
    pub fn all<'a>(&'a self, conditions: impl IntoIterator<Item = Bool<'a>>) -> Bool<'a> {
        let mut parts: Vec<Id> = Vec::new();
        for condition in conditions {
            match condition.known() {
                Some(true) => {}
                Some(false) => return condition,
                None => parts.push(condition.id),
            }
        }
        parts.sort_unstable();
        parts.dedup();
        let is_denied = |&part: &Id| match self.get(part).node {
            Node::Not(opposite) => parts.binary_search(&opposite).is_ok(),
            _ => false,
        };
        match parts[..] {
            [] => self.truth(true),
            [id] => Bool { terms: self, id },
            _ if parts.iter().any(is_denied) => self.truth(false),
            _ => self.bool(Node::And(parts)),
        }
    }

    pub fn any<'a>(&'a self, conditions: impl IntoIterator<Item = Bool<'a>>) -> Bool<'a> {
        !self.all(conditions.into_iter().map(Not::not))
    }

    /// Whether two lists have one length and the same values.
    pub fn equal<'a>(&'a self, a: &[Int<'a>], b: &[Int<'a>]) -> Bool<'a> {
        self.truth(a.len() == b.len()) & self.all(a.iter().zip(b).map(|(a, &b)| a.equals(b)))
    }

    /// Whether a tensor of this shape has an element at `index`.
    pub fn is_inside<'a>(&'a self, index: &[Int<'a>], shape: &[Int<'a>]) -> Bool<'a> {
        self.all(index.iter().zip(shape).map(|(at, &extent)| at.is_index_below(extent)))
    }

    pub fn has_elements<'a>(&'a self, shape: &[Int<'a>]) -> Bool<'a> {
        self.all(shape.iter().map(|extent| extent.at_least(1)))
    }
}

impl<'a> Bool<'a> {
    pub fn known(self) -> Option<bool> {
        match self.terms.get(self.id).node {
            Node::True => Some(true),
            Node::Not(id) if self.terms.get(id).node == Node::True => Some(false),
            _ => None,
        }
    }

    pub fn is_true(self) -> bool {
        self.known() == Some(true)
    }

    pub fn implies(self, other: Self) -> Self {
        !self | other
    }

    pub fn equals(self, other: Self) -> Self {
        self.either(other, !other)
    }

    /// `yes` where it holds, and otherwise `no`.
    pub fn either(self, yes: Self, no: Self) -> Self {
        if yes == no { yes } else { (self & yes) | (!self & no) }
    }

    /// The same for integers.
    pub fn choose(self, yes: impl Operand<'a>, no: impl Operand<'a>) -> Int<'a> {
        let (yes, no) = (yes.term(self.terms), no.term(self.terms));
        match self.terms.get(self.id).node {
            _ if yes == no => yes,
            Node::True => yes,
            Node::Not(_) => (!self).choose(no, yes),
            _ => self.terms.int(Node::Choice(self.id, yes.id, no.id)),
        }
    }

    /// Conditions that all hold exactly where it does.
    pub fn conjuncts(self) -> Vec<Self> {
        match &self.terms.get(self.id).node {
            Node::True => Vec::new(),
            Node::And(parts) => {
                parts.iter().flat_map(|&id| Self { id, ..self }.conjuncts()).collect()
            }
            _ => vec![self],
        }
    }
}

impl Not for Bool<'_> {
    type Output = Self;

    fn not(self) -> Self {
        match self.terms.get(self.id).node {
            Node::Not(id) => Self { id, ..self },
            _ => self.terms.bool(Node::Not(self.id)),
        }
    }
}

impl BitAnd for Bool<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.terms.all([self, other])
    }
}

impl BitOr for Bool<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.terms.any([self, other])
    }
}

impl<'a> Int<'a> {
    pub fn equals(self, other: impl Operand<'a>) -> Bool<'a> {
        let (terms, other) = (self.terms, other.term(self.terms));
        let distance = (self - other).range();
        if distance.low > 0.into() || distance.high < 0.into() || self == other {
            return terms.truth(self == other);
        }
        // A condition that was made an integer is one again.
        if let Node::Choice(id, yes, no) = terms.get(self.id).node {
            let [yes, no] = [yes, no].map(|id| Self { id, terms });
            if [yes, no, other].iter().all(|it| it.known().is_some()) {
                return Bool { id, terms }.either(yes.equals(other), no.equals(other));
            }
        }
        terms.bool(Node::Equal(self.id.min(other.id), self.id.max(other.id)))
    }

    pub fn at_most(self, other: impl Operand<'a>) -> Bool<'a> {
        let other = other.term(self.terms);
        match (other - self).range() {
            room if room.is_natural() => self.terms.truth(true),
            room if room.high < 0.into() => self.terms.truth(false),
            _ => self.terms.bool(Node::AtMost(self.id, other.id)),
        }
    }

    pub fn at_least(self, other: impl Operand<'a>) -> Bool<'a> {
        other.term(self.terms).at_most(self)
    }

    pub fn less(self, other: impl Operand<'a>) -> Bool<'a> {
        !self.at_least(other)
    }

    pub fn is_index_below(self, extent: impl Operand<'a>) -> Bool<'a> {
        self.at_least(0) & self.less(extent)
    }

    /// Whether a signed number of so many bits can hold it.
    pub fn fits(self, bits: u32) -> Bool<'a> {
        let range = super::Range::signed(bits);
        self.at_least(range.low) & self.at_most(range.high)
    }

    pub fn min(self, other: Self) -> Self {
        let (a, b) = if self.id < other.id { (self, other) } else { (other, self) };
        a.at_most(b).choose(a, b)
    }

    pub fn max(self, other: Self) -> Self {
        let (a, b) = if self.id < other.id { (self, other) } else { (other, self) };
        a.at_most(b).choose(b, a)
    }

    pub fn abs(self) -> Self {
        self.at_least(0).choose(self, -self)
    }
}
