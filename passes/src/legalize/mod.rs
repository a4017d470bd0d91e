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
    module.op().walk(|op| {
        has_tosa |= op.dialect() == "tosa";
        has_calls |= op.is("func.call");
        has_branches |= op.dialect() == "cf" && !op.is("cf.assert");
    });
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
