//! What several stages do with structured ops: create fills, and check the range of an index.

use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::{Generic, LinearExpr};
use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, Size};
use kerf_ir::{Attribute, Builder, Type, Value};

use crate::scalar::Checked;

/// No term of an index goes further than this, so that their sum can't wrap around.
const MAX_REACH: u64 = 1 << 56;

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

/// Checks that an index stays below `size`, unless the loops are empty.
pub(crate) fn check_range<'m>(
    builder: Builder<'m>,
    index: &LinearExpr<Size<'m>>,
    extents: &[Size<'m>],
    size: Size<'m>,
    what: &str,
) {
    let (mut lowest, mut highest) = (index.constant, index.constant);
    for (&factor, extent) in index.factors.iter().zip(extents).filter(|(factor, _)| **factor != 0) {
        let end = if factor < 0 { &mut lowest } else { &mut highest };
        *end = end.plus(builder, extent.minus(builder, 1).times(builder, factor));
    }
    let unless_empty = |bound: Size<'m>, harmless: i64| {
        extents.iter().fold(bound, |bound, extent| match extent.constant() {
            Some(0) => harmless.into(),
            Some(_) => bound,
            None => {
                let is_empty =
                    builder.compare(extent.materialize(builder), Compare::Eq, builder.index(0));
                builder.select(is_empty, builder.index(harmless), bound.materialize(builder)).into()
            }
        })
    };
    let message = format!("index {{0}} is out of bounds in {what}, of extent {{1}}");
    for (factor, &extent) in
        index.factors.iter().zip(extents).filter(|(factor, _)| factor.unsigned_abs() > 1)
    {
        let most = Size::from((MAX_REACH / factor.unsigned_abs()) as i64 + 1);
        builder.require(
            unless_empty(extent, 0),
            Compare::Ule,
            most,
            &format!("the index overflows in {what}"),
        );
    }
    // Both ends, since a dynamic offset may make either wrap around.
    let size = unless_empty(size, 1);
    builder.require(unless_empty(lowest, 0), Compare::Ult, size, &message);
    builder.require(unless_empty(highest, 0), Compare::Ult, size, &message);
}
