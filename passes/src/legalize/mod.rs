//! `kerf-legalize`: has upstream convert `tosa`, lift branches to `scf` and inline calls, and strips
//! quantized types.
//!
//! Upstream's own pipelines run its `canonicalize`, which can change results, so the
//! passes are named singly.

mod quant;
mod tosa;

use kerf_ir::{Module, Result};

const INLINE: &str = "inline{default-pipeline=}";

pub(crate) fn run(module: &mut Module, only_tosa: bool) -> Result<()> {
    let (mut has_tosa, mut has_calls, mut has_branches) = (false, false, false);
    let mut branching = Vec::new();
    module.op().walk(|op| {
        branching.extend(op.regions().filter(|region| region.blocks().nth(1).is_some()));
        has_tosa |= op.dialect() == "tosa";
        has_calls |= op.is("func.call");
        has_branches |= op.dialect() == "cf" && !op.is("cf.assert");
    });
    // Upstream can't lift branches around a block that never runs.
    for region in branching.into_iter().filter(|region| !only_tosa && !region.parent().is_erased())
    {
        region.erase_unreachable_blocks();
    }
    if has_tosa {
        tosa::run(module)?;
    }
    if only_tosa {
        return Ok(());
    }
    quant::run(module)?;
    if has_branches {
        module.run_upstream("lift-cf-to-scf")?;
    }
    if has_calls {
        module.run_upstream(INLINE)?;
    }
    Ok(())
}
