//! Scalars as text, with Rust's precedence.

use std::fmt::{self, Write};

use super::{Form, Op, Scalar, Sum};

/// A scalar shares its parts, so its text can double with each step that builds it.
const MAX_BYTES: usize = 500;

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
        if own > self.1 { write!(f, "{}", Whole(self.0)) } else { write!(f, "({})", Whole(self.0)) }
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

/// A scalar in full.
struct Whole<'a>(&'a Scalar);

impl fmt::Display for Whole<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let call = |f: &mut fmt::Formatter<'_>,
                    name: &str,
                    arguments: &mut dyn Iterator<Item = &Scalar>| {
            write!(f, "{name}(")?;
            for (position, argument) in arguments.enumerate() {
                write!(f, "{}{}", if position > 0 { ", " } else { "" }, Whole(argument))?;
            }
            f.write_char(')')
        };
        match self.0.form() {
            Form::Constant(value) => write!(f, "{value}"),
            Form::Named(name) | Form::Unique(super::Unique(name)) => f.write_str(name),
            Form::Sum(sum) => sum.fmt(f),
            Form::Binary(op, a, b) => match op.spelling() {
                (name, Precedence::Atom) => call(f, name, &mut [a, b].into_iter()),
                (mark, level) => write!(f, "{} {mark} {}", Operand(a, level), Operand(b, level)),
            },
            Form::Select(operands) => call(f, "select", &mut operands.iter()),
            Form::Call(function, arguments) => call(f, function, &mut arguments.iter()),
        }
    }
}

/// Text that refuses to grow beyond [`MAX_BYTES`].
struct Abridged(String);

impl Write for Abridged {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let end = text.floor_char_boundary(MAX_BYTES - self.0.len());
        self.0.push_str(&text[..end]);
        if end == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

/// A very long one ends in `…`.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Abridged(String::new());
        let ending = if write!(text, "{}", Whole(self)).is_ok() { "" } else { "…" };
        write!(f, "{}{ending}", text.0)
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
