//! Formulas over integers without a limit on their size.
//!
//! An op is encoded as the interpreter computes it: exactly, and then cut to size. Equal terms are
//! one object, and sums and products have a normal form, so many proofs need no solver. Each term
//! has a range that holds whatever its symbols are, which tells how many bits it needs.

mod arithmetic;
mod logic;
mod range;

use std::cell::RefCell;
use std::rc::Rc;

use num_bigint::BigInt;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::range::{Range, power_of_two};

/// The number of a term. It is greater than those of its parts.
pub(crate) type Id = usize;

/// An unknown function of integers. Without arguments it is a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Symbol(pub usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    True,
    Not(Id),
    And(Vec<Id>),
    Equal(Id, Id),
    AtMost(Id, Id),
    /// A constant, plus a multiple of each term.
    Sum(BigInt, Vec<(Id, BigInt)>),
    Product(Vec<Id>),
    /// Of the division that leaves no negative remainder. Both are zero for a divisor of zero.
    Quotient(Id, Id),
    Remainder(Id, Id),
    /// So many low bits, as a signed number.
    Wrap(u32, Id),
    Choice(Id, Id, Id),
    /// Of two signed numbers with so many bits.
    Bitwise(Bitwise, u32, Id, Id),
    /// The bits of a float, given those of others. A conversion takes or gives an integer.
    Float(FloatOp, Format, Vec<Id>),
    Apply(Symbol, Vec<Id>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Bitwise {
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRightSigned,
    ShiftRightUnsigned,
}

/// The bits of an IEEE float, less its sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Format {
    pub exponent: u32,
    pub fraction: u32,
}

impl Format {
    pub fn bits(self) -> u32 {
        1 + self.exponent + self.fraction
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rounding {
    NearestEven,
    Down,
    Up,
    TowardZero,
    NearestAway,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatOp {
    Add,
    Multiply,
    Divide,
    SquareRoot,
    MultiplyAdd,
    Round(Rounding),
    /// From a float of another format.
    Convert(Format, Rounding),
    FromInteger,
    /// To a signed integer of so many bits, if it fits.
    ToInteger(u32),
}

impl Node {
    pub fn parts(&self) -> Vec<Id> {
        match self {
            Self::True => vec![],
            &Self::Not(a) | &Self::Wrap(_, a) => vec![a],
            &(Self::Equal(a, b)
            | Self::AtMost(a, b)
            | Self::Quotient(a, b)
            | Self::Remainder(a, b)
            | Self::Bitwise(_, _, a, b)) => vec![a, b],
            &Self::Choice(condition, yes, no) => vec![condition, yes, no],
            Self::Sum(_, terms) => terms.iter().map(|term| term.0).collect(),
            Self::And(all) | Self::Product(all) | Self::Float(_, _, all) | Self::Apply(_, all) => {
                all.clone()
            }
        }
    }
}

pub(crate) struct Entry {
    pub node: Node,
    /// `None` for a truth value.
    pub range: Option<Range>,
}

/// Owns the terms of one proof.
#[derive(Default)]
pub(crate) struct Terms {
    entries: RefCell<Vec<Rc<Entry>>>,
    ids: RefCell<FxHashMap<Node, Id>>,
    /// What each symbol can give.
    symbols: RefCell<Vec<Range>>,
    named: RefCell<FxHashMap<String, Symbol>>,
}

impl Terms {
    pub fn len(&self) -> usize {
        self.entries.borrow().len()
    }

    pub fn get(&self, id: Id) -> Rc<Entry> {
        self.entries.borrow()[id].clone()
    }

    pub fn range(&self, id: Id) -> Range {
        self.get(id).range.clone().expect("the term is an integer")
    }

    fn add(&self, node: Node) -> Id {
        if let Some(&id) = self.ids.borrow().get(&node) {
            return id;
        }
        let (id, range) = (self.len(), Range::of(&node, self));
        self.ids.borrow_mut().insert(node.clone(), id);
        self.entries.borrow_mut().push(Rc::new(Entry { node, range }));
        id
    }

    fn bool(&self, node: Node) -> Bool<'_> {
        Bool { terms: self, id: self.add(node) }
    }

    /// The node, or the one number that it can be.
    fn int(&self, node: Node) -> Int<'_> {
        let term = Int { terms: self, id: self.add(node) };
        let Range { low, high } = term.range();
        if low == high { self.number(low) } else { term }
    }

    pub fn truth(&self, holds: bool) -> Bool<'_> {
        if holds { self.bool(Node::True) } else { !self.bool(Node::True) }
    }

    pub fn number(&self, number: impl Into<BigInt>) -> Int<'_> {
        Int { terms: self, id: self.add(Node::Sum(number.into(), Vec::new())) }
    }

    pub fn new_symbol(&self, range: Range) -> Symbol {
        self.symbols.borrow_mut().push(range);
        Symbol(self.symbols.borrow().len() - 1)
    }

    pub fn apply<'a>(&'a self, symbol: Symbol, arguments: &[Int<'a>]) -> Int<'a> {
        self.int(Node::Apply(symbol, arguments.iter().map(|it| it.id).collect()))
    }

    /// An unknown function that is the same wherever it has this name, range and arity.
    pub fn function<'a>(&'a self, name: &str, range: Range, arguments: &[Int<'a>]) -> Int<'a> {
        let key = format!("{name} {range:?} {}", arguments.len());
        let symbol = *self.named.borrow_mut().entry(key).or_insert_with(|| self.new_symbol(range));
        self.apply(symbol, arguments)
    }

    pub fn variable(&self, range: Range) -> Int<'_> {
        self.apply(self.new_symbol(range), &[])
    }

    pub fn flag(&self) -> Bool<'_> {
        self.variable(Range::unsigned(1)).equals(1)
    }

    pub fn float<'a>(&'a self, op: FloatOp, format: Format, operands: &[Int<'a>]) -> Int<'a> {
        self.int(Node::Float(op, format, operands.iter().map(|it| it.id).collect()))
    }

    /// The roots and all their parts that are not yet `seen`, each after its own parts.
    pub fn reachable(&self, roots: &[Id], seen: &mut FxHashSet<Id>) -> Vec<Id> {
        let (mut found, mut pending) = (Vec::new(), roots.to_vec());
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                found.push(id);
                pending.extend(self.get(id).node.parts());
            }
        }
        found.sort_unstable();
        found
    }
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub(crate) struct $name<'a> {
            pub terms: &'a Terms,
            pub id: Id,
        }

        impl PartialEq for $name<'_> {
            fn eq(&self, other: &Self) -> bool {
                self.id == other.id
            }
        }

        impl Eq for $name<'_> {}

        impl std::hash::Hash for $name<'_> {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.id.hash(state);
            }
        }
    )*};
}

handles! {
    /// An integer term. `==` compares the terms themselves, and [`Int::equals`] their values.
    Int,
    /// A condition.
    Bool
}

/// A term or a plain number.
pub(crate) trait Operand<'a> {
    fn term(self, terms: &'a Terms) -> Int<'a>;
}

impl<'a> Operand<'a> for Int<'a> {
    fn term(self, _: &'a Terms) -> Self {
        self
    }
}

impl<'a> Operand<'a> for i64 {
    fn term(self, terms: &'a Terms) -> Int<'a> {
        terms.number(self)
    }
}

impl<'a> Operand<'a> for BigInt {
    fn term(self, terms: &'a Terms) -> Int<'a> {
        terms.number(self)
    }
}
