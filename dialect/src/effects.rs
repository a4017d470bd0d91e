//! What running an op can do. MLIR's C API can't tell, so an op that is not listed has side effects.

use kerf_ir::{Block, Op};

use crate::{HasOpcode, Opcode};

/// What running an op can do besides giving its results, from least to most.
///
/// Raising an error for undefined behaviour does not count: that may go with an unused op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    /// The results depend on the operands alone. Equal ops can be merged.
    Pure,
    /// It reads or allocates memory. It can go if it is unused.
    Unobservable,
    /// Anything else: it writes, calls, branches, may not end, or is unknown.
    Any,
}

/// The effect of `op` and of everything in it.
pub fn effect_of(op: Op<'_>) -> Effect {
    let mut effect = own_effect(op);
    if effect == Effect::Any || op.region_count() == 0 {
        return effect;
    }
    for inner in op.blocks().flat_map(Block::ops).filter(|&inner| !is_yield(inner)) {
        effect = effect.max(effect_of(inner));
        if effect == Effect::Any {
            break;
        }
    }
    effect
}

/// Whether `op` only hands values to the op around it.
fn is_yield(op: Op<'_>) -> bool {
    use Opcode::*;
    matches!(op.opcode(), Yield | LinalgYield | TensorYield | InParallel)
}

/// The effect of `op`, leaving its regions aside.
pub fn own_effect(op: Op<'_>) -> Effect {
    let has_memref = || op.operands().iter().any(|operand| operand.ty().is_memref());
    match op.dialect() {
        "arith" | "math" | "index" | "complex" => Effect::Pure,
        "linalg" if op.result_count() > 0 && !has_memref() => Effect::Pure,
        "linalg" => Effect::Any,
        // `vector.mask` wraps exactly one op, which means something else there.
        "vector" if op.parent().is_some_and(|parent| parent.is(Opcode::Mask)) => Effect::Any,
        "vector" if crate::vector::Transfer::of(op).is_some() && !has_memref() => Effect::Pure,
        _ => op.opcode().effect(),
    }
}
