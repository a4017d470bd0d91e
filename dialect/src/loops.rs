//! The bounds of `scf` loops.

use kerf_ir::{Op, Value};

use crate::{Size, Sizes};

/// The attributes of `scf.forall` that go with its first three groups of operands.
pub const FORALL_BOUNDS: [&str; 3] = ["staticLowerBound", "staticUpperBound", "staticStep"];

/// The starts, the ends and the steps of the counters of an `scf.for`, `forall` or `parallel`.
pub fn bounds(op: Op<'_>) -> Option<[Sizes<'_>; 3]> {
    let group = |group: usize| match op.name() {
        "scf.for" => Some([Size::Value(op.operand(group))].into_iter().collect()),
        "scf.parallel" => Some(op.operand_group(group).into_iter().map(Size::Value).collect()),
        "scf.forall" => {
            let entries = op.ints(FORALL_BOUNDS[group])?;
            Some(Size::decode(&entries, op.operand_group(group).into_iter()))
        }
        _ => None,
    };
    Some([group(0)?, group(1)?, group(2)?])
}

/// The start and the end of a loop's `counter`, which lies between them as a signed number.
pub(crate) fn counter_range(counter: Value<'_>) -> Option<[Size<'_>; 2]> {
    let op = counter.argument_of()?.parent();
    let [starts, ends, _] = bounds(op).filter(|_| op.attribute("unsignedCmp").is_none())?;
    Some([*starts.get(counter.index())?, *ends.get(counter.index())?])
}
