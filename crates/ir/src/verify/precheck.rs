//! Finds the invalid IR that MLIR's verifier would crash on.

use rustc_hash::FxHashSet;

use crate::{Attribute, List, Op, Result};

/// Checks `root` and everything in it.
pub(super) fn precheck(root: Op<'_>) -> Result<()> {
    visit(root, &mut FxHashSet::default())
}

/// `earlier` has the ops that MLIR has verified for certain when it comes to `op`.
fn visit<'m>(op: Op<'m>, earlier: &mut FxHashSet<Op<'m>>) -> Result<()> {
    if let Some(fault) = unchecked_assumption(op) {
        return Err(op.error(format!("'{}' op {fault}", op.name())));
    }
    for index in 0..op.operand_count() {
        if let Some(later) = op.operand(index).defining_op().filter(|it| !earlier.contains(it)) {
            check_forward_use(op, index, later)?;
        }
    }
    for region in op.regions() {
        let mut defined = List::new();
        for inner in region.blocks().flat_map(|block| block.ops()) {
            visit(inner, earlier)?;
            if inner.result_count() > 0 {
                earlier.insert(inner);
                defined.push(inner);
            }
        }
        for inner in &defined {
            earlier.remove(inner);
        }
    }
    Ok(())
}

/// Branches and graph regions allow a use above its definition, which MLIR has not verified yet.
fn check_forward_use<'m>(user: Op<'m>, index: usize, definition: Op<'m>) -> Result<()> {
    // Blocks that begin a region and end in a terminator run from top to bottom. This also rules
    // out cycles, on which the verifier of affine ops would never end.
    let is_sequential = definition.block().is_some_and(|block| {
        block.region().entry() == Some(block)
            && block.terminator().is_some()
            && block.parent().is_registered()
            && user.ancestors().any(|op| op.block() == Some(block))
    });
    if is_sequential || definition.if_valid(|_| ()).is_none() {
        let error = user.error(format!("operand #{index} does not dominate this use"));
        return Err(error.with_note(definition.error("operand defined here")));
    }
    Ok(())
}

/// What the verifiers of some ops in MLIR 22 read before anything has checked that it is there.
fn unchecked_assumption(op: Op<'_>) -> Option<&'static str> {
    match op.name().split_once('.')? {
        ("linalg", mnemonic) if op.region_count() > 0 => structured_assumption(op, mnemonic),
        // Its parent reads its destination.
        ("tensor", "parallel_insert_slice") => {
            let has_both = op.operand_count() >= 2 && groups(op).starts_with(&[1, 1]);
            require(has_both, "needs a source and a destination")
        }
        // The verifier of a cast compares the shapes of its first operand and its result.
        ("arith", mnemonic) if op.operand_count() > 0 && op.result_count() == 1 => {
            let is_cast = || ["ext", "trunc", "cast", "to"].iter().any(|it| mnemonic.contains(it));
            let types = [op.operand(0).ty(), op.result(0).ty()];
            require(!(types.iter().any(|ty| ty.is_unranked_tensor()) && is_cast()), "needs a rank")
        }
        _ => None,
    }
}

fn structured_assumption(op: Op<'_>, mnemonic: &str) -> Option<&'static str> {
    // Named ops keep their maps here once they have worked them out.
    let cached = op.attribute("linalg.memoized_indexing_maps");
    if cached.is_some_and(|maps| maps.as_affine_maps().is_none()) {
        return Some("has cached indexing maps that are not affine maps");
    }
    let operands = op.operand_count();
    match mnemonic {
        "generic" => None,
        "reduce" => require(operands > 0 && operands.is_multiple_of(2), "needs one init per input"),
        "matmul" | "batch_matmul" | "batch_reduce_matmul" | "contract" => {
            let maps = op.attribute("indexing_maps").and_then(Attribute::as_array);
            let has_three = operands == 3 && maps.is_none_or(|maps| maps.len() == 3);
            require(has_three, "needs three operands and three indexing maps")
        }
        _ => require(operands > 0 && groups(op).last() != Some(&0), "needs an init"),
    }
}

fn groups(op: Op<'_>) -> List<i64> {
    op.ints("operandSegmentSizes").unwrap_or_default()
}

fn require(holds: bool, fault: &'static str) -> Option<&'static str> {
    (!holds).then_some(fault)
}
