//! Sums and dot products, of integers or of floats.

use kerf_ir::{Attribute, Op};

use super::number::{Integer, Kind, Whole};
use crate::data::{Array, Format, Scalar};
use crate::fault::{Fault, Result};
use crate::ops::unknown;
use crate::scalar::{FloatSum, Real};

#[derive(Clone, Copy)]
pub(super) enum Term {
    Int(Whole),
    Float(Real),
}

impl Term {
    pub fn of(kind: Kind, scalar: Scalar) -> Self {
        match kind {
            Kind::Int(integer) => Self::Int(integer.read(scalar)),
            Kind::Float(format) => Self::Float(Real::of(format, scalar)),
        }
    }

    pub fn times(self, other: Self) -> Result<Self> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Ok(Self::Int(a * b)),
            (Self::Float(a), Self::Float(b)) => Ok(Self::Float(a * b)),
            _ => Err(mixed()),
        }
    }
}

/// A tensor whose elements count from a zero point.
pub(super) struct Centered<'a> {
    array: &'a Array,
    kind: Kind,
    zero_point: Whole,
}

impl<'a> Centered<'a> {
    pub fn new(array: &'a Array, kind: Kind, zero_point: &Array) -> Result<Self> {
        Ok(Self { array, kind, zero_point: kind.zero_point(zero_point)? })
    }

    pub fn at(&self, index: &[i64]) -> Result<Term> {
        Ok(match Term::of(self.kind, self.array.get(index)?) {
            Term::Int(whole) => Term::Int(whole - self.zero_point),
            float => float,
        })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Sum {
    /// Each partial sum must fit the accumulator's type.
    Int(Integer, Whole),
    Float(FloatSum),
}

impl Sum {
    pub fn new(accumulator: Kind) -> Self {
        match accumulator {
            Kind::Int(integer) => Self::Int(integer, 0.into()),
            Kind::Float(format) => Self::Float(FloatSum::new(format)),
        }
    }

    /// An empty sum of the op's `acc_type`.
    pub fn of(op: Op<'_>) -> Result<Self> {
        let ty = op.attribute("acc_type").and_then(Attribute::as_type);
        Ok(Self::new(Kind::of(ty.ok_or_else(|| unknown(op))?)?))
    }

    pub fn add(&mut self, term: Term) -> Result<()> {
        match (self, term) {
            (Self::Int(ty, total), Term::Int(term)) => *total = (*total + term).fit(*ty),
            (Self::Float(sum), Term::Float(term)) => sum.add(term),
            (Self::Float(sum), Term::Int(term)) => {
                let bits = (term.value as f64).to_bits();
                sum.add(Real::of(Format::F64, Scalar { bits, ..Integer::BOOL.write(term) }));
            }
            _ => return Err(mixed()),
        }
        Ok(())
    }

    /// Leaves out a factor that meets padding. The specification lets a compiler multiply it by
    /// zero instead, which shows if it is not finite.
    pub fn skip(&mut self, factor: Term) {
        if let (Self::Float(sum), Term::Float(factor)) = (self, factor) {
            sum.allow(factor * Real::near(0.0, 0.0));
        }
    }

    pub fn finish(self, result: Kind) -> Result<Scalar> {
        match (self, result) {
            (Self::Int(_, total), Kind::Int(ty)) => Ok(ty.write(total.fit(ty))),
            (Self::Float(sum), Kind::Float(format)) => Ok(sum.finish(1.0, format)),
            _ => Err(mixed()),
        }
    }

    /// An integer bias is added in the result's type.
    pub fn finish_with(mut self, bias: Term, result: Kind) -> Result<Scalar> {
        if let (Self::Int(ty, _), Kind::Int(result)) = (&mut self, result) {
            *ty = result;
        }
        self.add(bias)?;
        self.finish(result)
    }
}

pub(super) fn mixed() -> Fault {
    Fault::unsupported("a mix of integers and floats in one sum")
}
