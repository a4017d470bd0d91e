//! The table of pure ops. MLIR's C API can't tell, so whatever is not listed has side effects.

use kerf_ir::{Block, Op};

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
    matches!(op.name(), "scf.yield" | "linalg.yield" | "tensor.yield" | "scf.forall.in_parallel")
}

/// The effect of `op`, leaving its regions aside.
pub(crate) fn own_effect(op: Op<'_>) -> Effect {
    let pure_if = |is_pure: bool| if is_pure { Effect::Pure } else { Effect::Any };
    let on_values =
        || op.result_count() > 0 && !op.operands().iter().any(|operand| operand.ty().is_memref());
    match op.name().split_once('.').unwrap_or_default() {
        ("arith" | "math" | "index" | "complex", _) => Effect::Pure,
        ("tensor", _) => pure_if(op.result_count() > 0),
        ("linalg", _) => pure_if(on_values()),
        ("scf", "if" | "for" | "forall") | ("ub", "poison") => Effect::Pure,
        ("affine", "apply" | "min" | "max" | "linearize_index" | "delinearize_index") => {
            Effect::Pure
        }
        ("memref", "cast" | "dim" | "rank" | "subview" | "reinterpret_cast" | "view")
        | ("memref", "collapse_shape" | "expand_shape" | "transpose" | "get_global")
        | ("memref", "extract_strided_metadata" | "extract_aligned_pointer_as_index") => {
            Effect::Pure
        }
        (
            "vector",
            "broadcast" | "extract" | "insert" | "shuffle" | "fma" | "reduction" | "step",
        )
        | ("vector", "create_mask" | "constant_mask" | "shape_cast" | "bitcast" | "transpose")
        | ("vector", "from_elements" | "extract_strided_slice" | "insert_strided_slice") => {
            // `vector.mask` wraps exactly one op, which means something else there.
            pure_if(!op.parent().is_some_and(|parent| parent.is("vector.mask")))
        }
        ("memref", "load" | "alloc" | "alloca")
        | ("vector", "load")
        | ("bufferization", "alloc_tensor") => Effect::Unobservable,
        _ => Effect::Any,
    }
}

/// Whether `op` can be erased.
pub(crate) fn is_dead(op: Op<'_>) -> bool {
    !op.is_used() && effect_of(op) != Effect::Any
}
