//! The window algebra: reasoning about indices, extents and windows without creating IR.
//!
//! Answers hold for every run in which the ops concerned are valid: extents and sizes are not
//! negative, and each window is in bounds or has no elements.
//!
//! Index arithmetic wraps around at 64 bits. Sums and products that are equal stay equal when they
//! wrap, but order and division don't survive it. An answer rests on those only where ranges or
//! `nsw` flags rule wrapping out.

mod bound;
mod cover;
mod expr;
mod facts;
mod footprint;
mod interval;
mod read;
mod span;
#[cfg(test)]
mod tests;

pub use expr::{Expr, ExprKey};
pub use footprint::Footprint;
pub use interval::Interval;
pub use span::Span;

/// What is known about a question whose answer may depend on run-time values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Answer {
    /// True in every run.
    Yes,
    /// False in every run.
    No,
    /// Neither could be proved.
    Unknown,
}

impl Answer {
    /// Whether it is [`Answer::Yes`].
    pub fn is_yes(self) -> bool {
        self == Self::Yes
    }

    /// Whether it is [`Answer::No`].
    pub fn is_no(self) -> bool {
        self == Self::No
    }

    fn from_proofs(yes: bool, no: impl FnOnce() -> bool) -> Self {
        match yes {
            true => Self::Yes,
            false if no() => Self::No,
            false => Self::Unknown,
        }
    }
}

impl From<bool> for Answer {
    fn from(known: bool) -> Self {
        if known { Self::Yes } else { Self::No }
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
