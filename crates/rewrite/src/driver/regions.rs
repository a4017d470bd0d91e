//! Which blocks are safe to rewrite.
//!
//! Patterns follow operands to their definitions and expect that to end. In a graph region or an
//! unreachable block, valid IR may use a value before, or in, its own definition.

use kerf_dialect::prelude::*;
use kerf_ir::{Block, Op};
use rustc_hash::FxHashSet;

/// Whether values from outside `op` can be used in it, and definitions in it come before uses.
pub(super) fn is_structured(op: Op<'_>) -> bool {
    matches!(op.dialect(), "scf" | "tensor" | "linalg" | "affine")
}

/// Whether the regions of `op` are the user's. A named `linalg` op's body is implied by its name.
pub(super) fn has_own_regions(op: Op<'_>) -> bool {
    op.region_count() > 0
        && (op.dialect() != "linalg"
            || matches!(op.opcode(), Opcode::Generic | Opcode::Map | Opcode::Reduce))
}

/// Whether each op in `block` comes before all uses of its results.
pub(super) fn is_ordered(block: Block<'_>) -> bool {
    let owner = block.parent();
    if is_structured(owner) || owner.is(Opcode::Func) {
        return true;
    }
    let mut seen = FxHashSet::default();
    block.ops().all(|op| {
        seen.insert(op);
        let mut users = op.results().into_iter().flat_map(|result| result.users());
        users.all(|user| !user.ancestors().any(|outer| seen.contains(&outer)))
    })
}
