//! The stages of compilation as passes.

use kerf_ir::{Module, Op, Result};
use kerf_rewrite::{Pass, PassContext, PassOption, remove_dead_and_duplicate_ops};

use crate::machine::{self, Machine, TARGET, VECTOR_BYTES};
use crate::{
    bufferize, canonicalize, decompose, emit_kernels, fuse, insert_checks, legalize, plan_memory,
    to_llvm,
};

/// `kerf-legalize`.
pub const LEGALIZE: Pass = Pass::new(
    "kerf-legalize",
    "Convert tosa, branches and quantized types, and inline calls",
    |module, context| legalize::run(module, context.flag("only-tosa")),
)
.with_options(&[PassOption::flag("only-tosa", "Convert tosa, and nothing else")]);

/// `kerf-insert-checks`.
pub const INSERT_CHECKS: Pass = Pass::new(
    "kerf-insert-checks",
    "Assert what each op needs, so that its error outlives the folds",
    |module, context| {
        functions(module, context).into_iter().for_each(insert_checks::run);
        Ok(())
    },
);

/// `kerf-decompose`, which `kerf-fuse` and `kerf-bufferize` also begin with.
pub const DECOMPOSE: Pass = Pass::new(
    "kerf-decompose",
    "Rewrite tensor code as generics, slices and reshapes",
    |module, context| functions(module, context).into_iter().try_for_each(decompose::run),
);

/// `kerf-fuse`.
pub const FUSE: Pass = Pass::new(
    "kerf-fuse",
    "Fuse elementwise chains, and run row-wise chains row by row",
    |module, context| {
        for function in functions(module, context) {
            let counts = fuse::run(function, Machine::of(context))?;
            context.count("producers inlined", counts.inlined);
            context.count("row groups", counts.row_groups);
        }
        Ok(())
    },
)
.with_options(&[TARGET, VECTOR_BYTES]);

/// `kerf-bufferize`.
pub const BUFFERIZE: Pass = Pass::new(
    "kerf-bufferize",
    "Turn tensors into strided views, and write in place where it is safe",
    |module, context| {
        let functions = functions(module, context);
        let counts = bufferize::run(module, &functions)?;
        context.count("allocations", counts.allocations);
        context.count("copies", counts.copies);
        Ok(())
    },
);

/// `kerf-plan-memory`.
pub const PLAN_MEMORY: Pass =
    Pass::new("kerf-plan-memory", "Let temporaries share one arena", |module, context| {
        let bytes = functions(module, context).into_iter().map(plan_memory::run).sum();
        context.count("arena bytes", bytes);
        Ok(())
    });

/// `kerf-emit-kernels`.
pub const EMIT_KERNELS: Pass = Pass::new(
    "kerf-emit-kernels",
    "Turn structured ops into vector loops that threads share",
    emit,
)
.with_options(&[TARGET, VECTOR_BYTES]);

/// `kerf-to-llvm`.
pub const TO_LLVM: Pass = Pass::new(
    "kerf-to-llvm",
    "Lower to the LLVM dialect, with run-time checks",
    |module, context| to_llvm::run(module, machine::target(context), context.flag("profile")),
)
.with_options(&[
    TARGET,
    PassOption::flag("profile", "Count the time, bytes and operations of each kernel"),
]);

/// `kerf-pipeline`: every stage, in order.
pub const PIPELINE: Pass = Pass::sequence(
    "kerf-pipeline",
    "Run every stage, from tensors to the LLVM dialect",
    &[
        LEGALIZE,
        INSERT_CHECKS,
        canonicalize::PASS,
        FUSE,
        BUFFERIZE,
        PLAN_MEMORY,
        EMIT_KERNELS,
        TO_LLVM,
    ],
);

fn emit(module: &mut Module, context: &mut PassContext<'_>) -> Result<()> {
    let vector_bytes = Machine::of(context).vector_bytes;
    for function in functions(module, context) {
        let emitted = emit_kernels::run(function, vector_bytes)?;
        remove_dead_and_duplicate_ops(function);
        context.count("kernels", emitted.kernels);
        context.count("contractions", emitted.contractions);
    }
    Ok(())
}

/// The functions that the pass was asked to work on.
fn functions<'m>(module: &'m Module, context: &PassContext<'_>) -> Vec<Op<'m>> {
    let roots: rustc_hash::FxHashSet<Op> = context.roots(module).into_iter().collect();
    let mut functions = module.functions();
    functions.retain(|function| function.ancestors().any(|outer| roots.contains(&outer)));
    functions
}
