//! Indices that are linear in the loops of a structured op.

use kerf_ir::{AffineExpr, AffineOp, Extent};

use crate::Size;

/// An index that is `constant + Σ factors[loop] · counter[loop]`.
///
/// It is no [`Expr`](crate::Expr), whose symbols are SSA values: the loops of a structured op have none.
#[derive(Clone, Debug, Default)]
pub struct LinearExpr<Constant = i64> {
    /// One for each loop.
    pub factors: Vec<i64>,
    /// The index in the first iteration.
    pub constant: Constant,
}

impl LinearExpr {
    /// The same index, in the form whose constant may also be a value from outside the loops.
    pub fn into_sized<'m>(self) -> LinearExpr<Size<'m>> {
        LinearExpr { factors: self.factors, constant: self.constant.into() }
    }

    /// The index that `expression` gives within this many loops, unless it rounds or overflows.
    pub fn of(expression: &AffineExpr, loops: usize) -> Option<Self> {
        let mut linear = Self { factors: vec![0; loops], constant: 0 };
        linear.add(expression, 1)?;
        Some(linear)
    }

    /// Its value in the last iteration of loops with these extents.
    pub(super) fn last(&self, extents: &[Extent]) -> Option<i64> {
        let mut terms = self.factors.iter().zip(extents).filter(|(factor, _)| **factor != 0);
        terms.try_fold(self.constant, |sum, (factor, extent)| {
            sum.checked_add(factor.checked_mul((*extent)? - 1)?)
        })
    }

    fn add(&mut self, expression: &AffineExpr, scale: i64) -> Option<()> {
        match expression {
            AffineExpr::Dim(dim) => self.factors[*dim] = self.factors[*dim].checked_add(scale)?,
            AffineExpr::Constant(n) => {
                self.constant = self.constant.checked_add(n.checked_mul(scale)?)?
            }
            AffineExpr::Binary(AffineOp::Add, a, b) => {
                self.add(a, scale).and(self.add(b, scale))?
            }
            AffineExpr::Binary(AffineOp::Mul, a, b) => match (&**a, &**b) {
                (term, AffineExpr::Constant(n)) | (AffineExpr::Constant(n), term) => {
                    self.add(term, scale.checked_mul(*n)?)?;
                }
                _ => return None,
            },
            _ => return None,
        }
        Some(())
    }
}
