//! Moving ops and values out of regions.

use kerf_ir::{Block, Builder, List, Op, Value};
use kerf_rewrite::{Outcome, Rewriter};

/// Moves the ops of `block` to `builder`, and replaces the matched op with what they yield.
pub fn replace_with_block<'m>(
    block: Block<'m>,
    builder: Builder<'m>,
    rewriter: &mut Rewriter<'m>,
) -> Outcome {
    let terminator = block.terminator();
    block.ops().filter(|&op| Some(op) != terminator).for_each(|op| builder.take(op));
    rewriter.replace_all(&block.yielded())
}

/// Whether `value` is the same all through `op`: it is a constant, or comes from outside.
pub fn is_invariant<'m>(value: Value<'m>, op: Op<'m>) -> bool {
    value.constant().is_some() || !value.is_defined_inside(op)
}

/// Such a value at `builder`, which is before `op`.
pub fn hoisted<'m>(builder: Builder<'m>, value: Value<'m>, op: Op<'m>) -> Value<'m> {
    value
        .defining_op()
        .filter(|_| value.is_defined_inside(op))
        .map_or(value, |it| builder.copy(it).result(0))
}

/// The items whose flag in `is_idle` is not set.
pub fn live<T>(items: impl IntoIterator<Item = T>, is_idle: &[bool]) -> List<T> {
    items.into_iter().zip(is_idle).filter(|(_, is_idle)| !**is_idle).map(|(item, _)| item).collect()
}
