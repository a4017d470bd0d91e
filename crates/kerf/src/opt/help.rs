//! Lists of passes and dialects.

use std::fmt::Write;

use clap::{Arg, ArgAction, Command, CommandFactory};
use kerf_ir::Context;
use kerf_rewrite::{Pass, UpstreamPass};

use super::flags::Flags;
use crate::tool::EXIT_STATUSES;

/// The C API can only say whether it has a dialect of a given name.
const DIALECTS: &str = "acc affine amdgpu amx arith arm_neon arm_sme arm_sve async bufferization \
builtin cf complex dlti emitc func gpu index irdl linalg llvm math memref ml_program mpi nvgpu \
nvvm omp pdl pdl_interp ptr quant rocdl scf shape shard smt sparse_tensor spirv tensor tosa \
transform ub vector wasmssa x86vector xegpu xevm";

pub(super) fn dialects() -> String {
    let context = Context::new();
    let present: Vec<_> = DIALECTS.split(' ').filter(|name| context.load_dialect(name)).collect();
    format!("Available Dialects: {}\n", present.join(","))
}

/// What `--help` says after the flags.
pub(super) fn epilogue(passes: &[Pass]) -> String {
    let others = "Every pass of MLIR's is a flag too; --list-passes names them.";
    format!("{}\n{others}\n\n{EXIT_STATUSES}", own_passes(passes))
}

pub(super) fn all_passes(passes: &[Pass]) -> String {
    let mut text = format!("{}\nMLIR's passes:\n", own_passes(passes));
    for pass in UpstreamPass::all() {
        let _ = writeln!(text, "  --{}", pass.name);
        pass.options().for_each(|option| text.extend(["      ", option, "\n"]));
    }
    text
}

fn own_passes(passes: &[Pass]) -> String {
    let mut text = String::from("Passes:\n");
    for pass in passes {
        let _ = writeln!(text, "  --{:<28} {}", pass.name(), pass.summary());
        for option in pass.options() {
            let setting = format!("{}={}", option.name(), option.default());
            let _ = writeln!(text, "      {setting:<26} {}", option.help());
        }
    }
    text
}

/// The command with each pass as a flag, for shell completions.
pub(crate) fn command_with_passes() -> Command {
    let own = kerf_passes::PASSES.iter().map(|pass| (pass.name(), pass.summary()));
    let passes = own.chain(UpstreamPass::all().map(|pass| (pass.name, "An MLIR pass")));
    Flags::command().args(
        passes.map(|(name, help)| Arg::new(name).long(name).help(help).action(ArgAction::Count)),
    )
}
