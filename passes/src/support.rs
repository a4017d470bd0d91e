//! Questions about ops and shapes that several stages ask.

use kerf_ir::{Block, Diagnostic, Extent, Op, Region, Result};

pub fn unsupported(op: Op<'_>) -> Diagnostic {
    op.error(format!("`{}` can't be compiled", op.name()))
}

/// The block of a region, unless that is empty.
pub fn only_block(region: Region<'_>) -> Result<Option<Block<'_>>> {
    match region.blocks().nth(1).and(region.entry()).and_then(Block::terminator) {
        Some(branch) => Err(branch
            .error(format!("`{}` can't be compiled: use `scf` for control flow", branch.name()))),
        None => Ok(region.entry()),
    }
}

/// Whether one tensor could have both shapes.
pub fn shapes_agree(a: &[Extent], b: &[Extent]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a == b))
}
