//! Numbers that are a constant or a value, and arithmetic on them that folds.

use kerf_ir::{Builder, DYNAMIC, Extent, List, Value};

use crate::prelude::*;
use crate::{Dim, Expr};

/// An extent, offset or stride: a constant, or a value of type `index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size<'m> {
    /// Known now, and written in an attribute or a type.
    Constant(i64),
    /// Known when the program runs.
    Value(Value<'m>),
}

/// One [`Size`] per dimension.
pub type Sizes<'m> = List<Size<'m>>;

impl From<i64> for Size<'_> {
    fn from(constant: i64) -> Self {
        Self::Constant(constant)
    }
}

impl<'m> From<Value<'m>> for Size<'m> {
    fn from(value: Value<'m>) -> Self {
        Self::Value(value)
    }
}

impl<'m> Size<'m> {
    /// One extent of a ranked tensor or memref: a constant exactly where its type has one.
    /// Creates a `dim` op unless a value for the extent is at hand.
    #[track_caller]
    pub fn dim(builder: Builder<'m>, shaped: Value<'m>, axis: usize) -> Self {
        match shaped.ty().shape().expect("the value is ranked")[axis] {
            Some(extent) => Self::Constant(extent),
            None => Self::Value(
                (Expr::dim(shaped, axis).value()).unwrap_or_else(|| Dim::at(builder, shaped, axis)),
            ),
        }
    }

    /// All extents of a ranked tensor or memref; see [`Size::dim`].
    #[track_caller]
    pub fn dims(builder: Builder<'m>, shaped: Value<'m>) -> Sizes<'m> {
        let rank = shaped.ty().rank().expect("the value is ranked");
        (0..rank).map(|axis| Self::dim(builder, shaped, axis)).collect()
    }

    /// Fills the gaps in `extents` with the next of `values`.
    #[track_caller]
    pub fn merge(
        extents: impl IntoIterator<Item = Extent>,
        mut values: impl Iterator<Item = Value<'m>>,
    ) -> Sizes<'m> {
        let mut next = || Self::Value(values.next().expect("one value per dynamic entry"));
        extents.into_iter().map(|extent| extent.map_or_else(&mut next, Self::Constant)).collect()
    }

    /// Like [`Size::merge`], for an attribute such as `static_sizes`.
    #[track_caller]
    pub fn decode(entries: &[i64], values: impl Iterator<Item = Value<'m>>) -> Sizes<'m> {
        Self::merge(entries.iter().map(|&entry| (entry != DYNAMIC).then_some(entry)), values)
    }

    /// The attribute entries and the operands that spell `sizes`.
    pub fn encode(sizes: impl IntoIterator<Item = Self>) -> (List<i64>, List<Value<'m>>) {
        let mut values = List::new();
        let entry = |size| match size {
            Self::Constant(constant) => constant,
            Self::Value(value) => {
                values.push(value);
                DYNAMIC
            }
        };
        (sizes.into_iter().map(entry).collect(), values)
    }

    /// What stands for it in a type: `None` for any value, even one that a constant defines.
    pub fn extent(self) -> Extent {
        if let Self::Constant(constant) = self { Some(constant) } else { None }
    }

    /// The number, if it is a constant or a value that a constant defines.
    pub fn constant(self) -> Option<i64> {
        match self {
            Self::Constant(constant) => Some(constant),
            Self::Value(value) => value.constant_int(),
        }
    }

    /// A constant in place of a value that a constant defines, if an attribute can hold it.
    #[must_use]
    pub fn folded(self) -> Self {
        self.constant().filter(|&constant| constant != DYNAMIC).map_or(self, Self::Constant)
    }

    /// The size as a value, creating a constant if need be.
    pub fn materialize(self, builder: Builder<'m>) -> Value<'m> {
        match self {
            Self::Constant(constant) => builder.index(constant),
            Self::Value(value) => value,
        }
    }

    /// `self + other`, creating an op only if it does not fold.
    #[must_use]
    pub fn plus(self, builder: Builder<'m>, other: impl Into<Self>) -> Self {
        let other = other.into();
        match (self.constant(), other.constant()) {
            (Some(a), Some(b)) => Self::number(builder, a.wrapping_add(b)),
            (Some(0), _) => other,
            (_, Some(0)) => self,
            (Some(_), _) => other.binary(builder, Opcode::AddI, self),
            _ => self.binary(builder, Opcode::AddI, other),
        }
    }

    /// `self - other`, creating an op only if it does not fold.
    #[must_use]
    pub fn minus(self, builder: Builder<'m>, other: impl Into<Self>) -> Self {
        let other = other.into();
        match other.constant() {
            Some(constant) => self.plus(builder, constant.wrapping_neg()),
            None if self == other => Self::Constant(0),
            None => self.binary(builder, Opcode::SubI, other),
        }
    }

    /// `self * other`, creating an op only if it does not fold.
    #[must_use]
    pub fn times(self, builder: Builder<'m>, other: impl Into<Self>) -> Self {
        let other = other.into();
        match (self.constant(), other.constant()) {
            (Some(a), Some(b)) => Self::number(builder, a.wrapping_mul(b)),
            (Some(0), _) | (_, Some(0)) => Self::Constant(0),
            (Some(1), _) => other,
            (_, Some(1)) => self,
            (Some(_), _) => other.binary(builder, Opcode::MulI, self),
            _ => self.binary(builder, Opcode::MulI, other),
        }
    }

    /// Attributes reserve one number to mean "dynamic", so that one has to be a value.
    pub(crate) fn number(builder: Builder<'m>, number: i64) -> Self {
        if number == DYNAMIC { builder.index(number).into() } else { number.into() }
    }

    fn binary(self, builder: Builder<'m>, opcode: Opcode, other: Self) -> Self {
        let operands = [self.materialize(builder), other.materialize(builder)];
        Self::Value(builder.apply(opcode, &operands))
    }
}
