//! Integers that may be known only at run time.

mod operators;
mod print;
mod simplify;

use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

pub(crate) use self::simplify::Op;

/// A 64-bit constant, symbol or expression, simplified as it is built.
///
/// Division floors, and the remainder has the divisor's sign. A comparison is 1 or 0, and anything
/// but 0 is true. Every operand is evaluated, and simplification assumes that nothing overflows.
/// `==` asks whether two scalars are the same expression; [`equals`](Self::equals) builds one.
#[derive(Clone)]
pub struct Scalar(Rc<Node>);

struct Node {
    form: Form,
    bounds: Bounds,
    hash: u64,
}

/// The least and greatest value that a scalar can have.
pub(crate) type Bounds = (i64, i64);
pub(crate) const UNBOUNDED: Bounds = (i64::MIN, i64::MAX);

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Constant(i64),
    /// A symbol of the user's, which is the same wherever it has the same name.
    Named(String),
    /// A loop index, an element that was read, or a dynamic extent.
    Unique(Unique),
    Sum(Sum),
    Binary(Op, Scalar, Scalar),
    Select([Scalar; 3]),
    Call(String, Vec<Scalar>),
}

/// A name that equals only itself.
pub(crate) struct Unique(String);

impl PartialEq for Unique {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Unique {}

impl Hash for Unique {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

/// A constant plus multiples of distinct scalars that aren't sums. Their order shows only in print.
///
/// It is no `kerf_dialect::Expr`, whose symbols are SSA values: a scalar exists before any IR does.
#[derive(Clone, Default)]
pub(crate) struct Sum {
    pub terms: Vec<(Scalar, i64)>,
    pub constant: i64,
}

impl PartialEq for Sum {
    fn eq(&self, other: &Self) -> bool {
        (self.constant, self.terms.len()) == (other.constant, other.terms.len())
            && self.terms.iter().all(|term| other.terms.contains(term))
    }
}

impl Eq for Sum {}

impl Hash for Sum {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let terms = self.terms.iter().map(|term| FxBuildHasher.hash_one(term));
        (self.constant, terms.fold(0, u64::wrapping_add)).hash(state);
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0) || self.0.hash == other.0.hash && self.form() == other.form()
    }
}

impl Eq for Scalar {}

impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash.hash(state);
    }
}

impl Scalar {
    fn new(form: Form, bounds: Bounds) -> Self {
        Self(Rc::new(Node { hash: FxBuildHasher.hash_one(&form), form, bounds }))
    }

    /// A symbol. A function takes its value from an input that has it as an extent, and otherwise
    /// from an argument of its own.
    pub fn symbol(name: &str) -> Self {
        Self::new(Form::Named(name.to_owned()), UNBOUNDED)
    }

    /// A call at run time of a function of the module, which takes and returns `index` or `i64`
    /// and has no side effects.
    pub fn call(function: &str, arguments: &[Self]) -> Self {
        Self::new(Form::Call(function.to_owned(), arguments.to_vec()), UNBOUNDED)
    }

    pub(crate) fn unique(name: String, bounds: Bounds) -> Self {
        Self::new(Form::Unique(Unique(name)), bounds)
    }

    pub(crate) fn form(&self) -> &Form {
        &self.0.form
    }

    pub(crate) fn bounds(&self) -> Bounds {
        self.0.bounds
    }

    pub(crate) fn is_symbol(&self) -> bool {
        matches!(self.form(), Form::Named(_) | Form::Unique(_))
    }

    /// The value, if it is a constant.
    pub fn constant(&self) -> Option<i64> {
        match self.form() {
            Form::Constant(value) => Some(*value),
            _ => None,
        }
    }

    /// The expression with `value` in place of `symbol`, simplified again.
    #[must_use]
    pub fn substitute(&self, symbol: &Self, value: impl Into<Self>) -> Self {
        self.replaced(&mut FxHashMap::from_iter([(symbol.clone(), value.into())]))
    }

    fn replaced(&self, known: &mut FxHashMap<Self, Self>) -> Self {
        if let Some(replacement) = known.get(self) {
            return replacement.clone();
        }
        let replacement = match self.form() {
            Form::Constant(_) | Form::Named(_) | Form::Unique(_) => self.clone(),
            Form::Sum(Sum { terms, constant }) => {
                let terms = terms.iter().map(|(term, factor)| term.replaced(known) * *factor);
                terms.fold(Self::from(*constant), |sum, term| sum + term)
            }
            Form::Binary(op, a, b) => op.apply(a.replaced(known), b.replaced(known)),
            Form::Select([condition, a, b]) => {
                condition.replaced(known).select(a.replaced(known), b.replaced(known))
            }
            Form::Call(function, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(|each| each.replaced(known)).collect();
                Self::call(function, &arguments)
            }
        };
        known.insert(self.clone(), replacement.clone());
        replacement
    }
}

impl From<i64> for Scalar {
    fn from(value: i64) -> Self {
        Self::new(Form::Constant(value), (value, value))
    }
}

impl From<i32> for Scalar {
    fn from(value: i32) -> Self {
        i64::from(value).into()
    }
}

impl<T: Clone + Into<Scalar>> From<&T> for Scalar {
    fn from(value: &T) -> Self {
        value.clone().into()
    }
}
