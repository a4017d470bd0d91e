//! `kerf-legalize`: converts `tosa`, strips quantized types, lifts branches to `scf`, inlines
//! calls and packs complex numbers.

mod branches;
mod complex;
mod inline;
mod quant;
mod ranks;
mod symbols;
mod tosa;

use kerf_dialect::prelude::*;
use kerf_ir::{Module, Result};

pub use self::complex::is_packable_complex;

pub(crate) fn run(module: &mut Module, only_tosa: bool) -> Result<()> {
    let (mut has_tosa, mut has_calls) = (false, false);
    module.op().walk(|op| {
        has_tosa |= op.dialect() == "tosa";
        has_calls |= op.is(Opcode::Call);
    });
    if has_tosa {
        tosa::run(module, !only_tosa)?;
    }
    if only_tosa {
        return Ok(());
    }
    quant::run(module)?;
    branches::run(module)?;
    if has_calls {
        symbols::remove_unused_functions(module);
        inline::run(module);
    }
    ranks::run(module);
    if has_tosa {
        // What waited for ranks may have them now, and then gives others theirs.
        tosa::run(module, true)?;
        ranks::run(module);
    }
    if has_calls {
        symbols::remove_unused_functions(module);
    }
    complex::run(module)
}
