//! Tensors whose elements are all the same.

use kerf_dialect::prelude::*;
use kerf_dialect::{Pad, Splat};
use kerf_ir::{Attribute, Builder, Signedness, TypeKind, Value};

/// One element. Two are equal if they are one value or the same constant.
#[derive(Clone, Copy, PartialEq)]
pub enum Scalar<'m> {
    Constant(Attribute<'m>),
    Value(Value<'m>),
}

impl<'m> Scalar<'m> {
    pub fn of(value: Value<'m>) -> Self {
        value.constant().map_or(Self::Value(value), Self::Constant)
    }

    /// A number, if `arith.constant` can make it.
    pub fn constant(number: Attribute<'m>) -> Option<Self> {
        let is_signed = matches!(
            number.ty()?.kind(),
            TypeKind::Integer(_, Signedness::Signed | Signedness::Unsigned)
        );
        (!is_signed).then_some(Self::Constant(number))
    }

    /// The element of a splat, a fill or a splat constant.
    pub fn filling(tensor: Value<'m>) -> Option<Self> {
        let op = tensor.defining_op()?;
        match op.opcode() {
            Opcode::Splat => Some(Self::of(Splat::of(op)?.scalar())),
            // A fill converts a scalar of another type.
            Opcode::Fill => {
                let scalar = linalg::Fill::of(op)?.scalar();
                (scalar.ty() == tensor.ty().element()).then(|| Self::of(scalar))
            }
            _ => Self::constant(tensor.constant()?.as_splat()?),
        }
    }

    /// The element of a border that is the same everywhere.
    pub fn border(pad: Pad<'m>) -> Option<Self> {
        pad.uniform_element().map(Self::of)
    }

    pub fn materialize(self, builder: Builder<'m>) -> Value<'m> {
        match self {
            Self::Constant(number) => builder.constant(number),
            Self::Value(value) => value,
        }
    }
}
