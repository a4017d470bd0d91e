//! Fills, which several stages create and look for.

use kerf_dialect::linalg::Generic;
use kerf_dialect::{Empty, Size};
use kerf_ir::{Attribute, Builder, Type, Value};

/// A new tensor of `scalar`; `like` gives the element type and encoding.
pub(crate) fn filled<'m>(
    builder: Builder<'m>,
    scalar: Value<'m>,
    sizes: &[Size<'m>],
    like: Type<'m>,
) -> Value<'m> {
    Generic::elementwise(builder, &[], Empty::build(builder, sizes, like), |_, _| scalar).result(0)
}

/// Whether it is a constant of all zero bits.
pub(crate) fn is_zero(value: Value<'_>) -> bool {
    value.constant().and_then(Attribute::to_bits) == Some(0)
}
