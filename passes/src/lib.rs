//! Kerf's passes, from canonicalization to the LLVM dialect.
//!
//! [`PIPELINE`] runs the stages in order. Each is a pass of its own whose output is valid upstream
//! MLIR, and each but the last keeps the meaning that the interpreter gives its input.

#![forbid(unsafe_code)]

mod bufferize;
pub mod canonicalize;
mod contraction;
mod decompose;
mod emit_kernels;
mod fuse;
mod legalize;
pub mod marks;
mod plan_memory;
mod scalar;
mod stages;
mod strided;
mod structured;
pub mod to_llvm;

use kerf_ir::{Attribute, Block, Diagnostic, Extent, Op, Region, Result};
use kerf_rewrite::Pass;

pub use self::stages::*;

/// Every pass that `kerf-opt` offers beside upstream's, in the order of `--help`.
pub const PASSES: &[Pass] = &[
    LEGALIZE,
    canonicalize::PASS,
    DECOMPOSE,
    FUSE,
    BUFFERIZE,
    PLAN_MEMORY,
    EMIT_KERNELS,
    TO_LLVM,
    PIPELINE,
];

fn unsupported(op: Op<'_>) -> Diagnostic {
    op.error(format!("`{}` can't be compiled", op.name()))
}

/// The block of a region, unless that is empty.
fn only_block(region: Region<'_>) -> Result<Option<Block<'_>>> {
    match region.blocks().nth(1).and(region.entry()).and_then(Block::terminator) {
        Some(branch) => Err(branch
            .error(format!("`{}` can't be compiled: use `scf` for control flow", branch.name()))),
        None => Ok(region.entry()),
    }
}

/// The groups of dimensions of a reshape, of tensors or memrefs.
fn reassociation(op: Op<'_>) -> Vec<Vec<usize>> {
    let groups = op.attribute("reassociation").and_then(Attribute::as_array).unwrap_or_default();
    let axes = |group: Attribute<'_>| {
        group.as_ints().unwrap_or_default().iter().map(|&axis| axis as usize).collect()
    };
    groups.into_iter().map(axes).collect()
}

/// Whether one tensor could have both shapes.
fn shapes_agree(a: &[Extent], b: &[Extent]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a == b))
}
