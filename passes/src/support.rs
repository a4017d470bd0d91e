//! Questions about ops and shapes that several stages ask.

use kerf_ir::{Attribute, Block, Diagnostic, Extent, Op, Region, Result};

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

/// The groups of dimensions of a reshape, of tensors or memrefs.
pub fn reassociation(op: Op<'_>) -> Vec<Vec<usize>> {
    let groups = op.attribute("reassociation").and_then(Attribute::as_array).unwrap_or_default();
    let axes = |group: Attribute<'_>| {
        group.as_ints().unwrap_or_default().iter().map(|&axis| axis as usize).collect()
    };
    groups.into_iter().map(axes).collect()
}

/// Whether one tensor could have both shapes.
pub fn shapes_agree(a: &[Extent], b: &[Extent]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a == b))
}
