//! Scalars as text, with Rust's precedence.

use std::fmt;

use super::{Form, Op, Scalar, Sum};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Atom,
}

impl Op {
    fn spelling(self) -> (&'static str, Precedence) {
        match self {
            Self::Add => ("+", Precedence::Sum),
            Self::Sub => ("-", Precedence::Sum),
            Self::Mul => ("*", Precedence::Product),
            Self::Div => ("/", Precedence::Product),
            Self::Rem => ("%", Precedence::Product),
            Self::Min => ("min", Precedence::Atom),
            Self::Max => ("max", Precedence::Atom),
            Self::Eq => ("==", Precedence::Comparison),
            Self::Ne => ("!=", Precedence::Comparison),
            Self::Lt => ("<", Precedence::Comparison),
            Self::Le => ("<=", Precedence::Comparison),
            Self::And => ("&&", Precedence::And),
            Self::Or => ("||", Precedence::Or),
        }
    }
}

/// An operand of an operator, in parentheses unless it binds more tightly.
struct Operand<'a>(&'a Scalar, Precedence);

impl fmt::Display for Operand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let own = match self.0.form() {
            Form::Sum(_) => Precedence::Sum,
            Form::Binary(op, ..) => op.spelling().1,
            _ => Precedence::Atom,
        };
        if own > self.1 { write!(f, "{}", self.0) } else { write!(f, "({})", self.0) }
    }
}

impl fmt::Display for Sum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = |value: i64| if value < 0 { "-" } else { "+" };
        for (position, (term, factor)) in self.terms.iter().enumerate() {
            let tight = Operand(term, Precedence::Product);
            match (position, factor.unsigned_abs()) {
                (0, 1) if *factor < 0 => write!(f, "-{tight}")?,
                (0, 1) => write!(f, "{}", Operand(term, Precedence::Sum))?,
                (0, _) => write!(f, "{factor} * {tight}")?,
                (_, 1) => write!(f, " {} {}", sign(*factor), Operand(term, Precedence::Sum))?,
                (_, times) => write!(f, " {} {times} * {tight}", sign(*factor))?,
            }
        }
        match self.constant {
            0 => Ok(()),
            constant => write!(f, " {} {}", sign(constant), constant.unsigned_abs()),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.form() {
            Form::Constant(value) => write!(f, "{value}"),
            Form::Named(name) | Form::Unique(super::Unique(name)) => f.write_str(name),
            Form::Sum(sum) => sum.fmt(f),
            Form::Binary(op, a, b) => match op.spelling() {
                (name, Precedence::Atom) => write!(f, "{name}({a}, {b})"),
                (mark, level) => write!(f, "{} {mark} {}", Operand(a, level), Operand(b, level)),
            },
            Form::Select([condition, a, b]) => write!(f, "select({condition}, {a}, {b})"),
            Form::Call(function, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(Self::to_string).collect();
                write!(f, "{function}({})", arguments.join(", "))
            }
        }
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
