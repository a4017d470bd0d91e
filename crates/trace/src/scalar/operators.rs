//! Rust's operators on scalars and loop indices, and methods for those that can't be overloaded.

use std::ops;

use super::{Op, Scalar};
use crate::Index;

macro_rules! operators {
    ($($operand:ty),*) => {$(
        operators!(@binary $operand: Add add, Sub sub, Mul mul, Div div, Rem rem);

        impl ops::Neg for $operand {
            type Output = Scalar;

            fn neg(self) -> Scalar {
                0 - self
            }
        }

        impl ops::Not for $operand {
            type Output = Scalar;

            fn not(self) -> Scalar {
                self.equals(0)
            }
        }
    )*};
    (@binary $operand:ty: $($op:ident $method:ident),*) => {$(
        impl<T: Into<Scalar>> ops::$op<T> for $operand {
            type Output = Scalar;

            fn $method(self, other: T) -> Scalar {
                Op::$op.apply(self.into(), other.into())
            }
        }

        impl ops::$op<$operand> for i64 {
            type Output = Scalar;

            fn $method(self, other: $operand) -> Scalar {
                Op::$op.apply(self.into(), other.into())
            }
        }
    )*};
}

operators!(Scalar, &Scalar, &Index);

macro_rules! methods {
    ($($doc:literal $method:ident $op:ident;)*) => {$(
        #[doc = $doc]
        #[must_use]
        pub fn $method(&self, other: impl Into<Self>) -> Self {
            Op::$op.apply(self.clone(), other.into())
        }
    )*};
}

impl Scalar {
    methods! {
        "The lesser." min Min;
        "The greater." max Max;
        "`==`" equals Eq;
        "`!=`" differs_from Ne;
        "`<`" lt Lt;
        "`<=`" le Le;
        "Whether both are true." and And;
        "Whether either is true." or Or;
    }

    /// `>`
    #[must_use]
    pub fn gt(&self, other: impl Into<Self>) -> Self {
        other.into().lt(self)
    }

    /// `>=`
    #[must_use]
    pub fn ge(&self, other: impl Into<Self>) -> Self {
        other.into().le(self)
    }

    /// The quotient by a positive divisor, rounded up.
    #[must_use]
    pub fn div_ceil(&self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        (self + &divisor - 1) / divisor
    }
}
