//! Programs below the level of tensors, which upstream's passes lower.
//!
//! Their code checks nothing as it runs. So the command line first runs such a program in the
//! interpreter, before and after `lower`.

mod call;
mod entry;
mod host;
mod printing;

use kerf_dialect::Size;
use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Builder, Module, Op, Result, Type, Value};

pub use self::call::Compiled;

const BUFFERIZE: &str = "\
    empty-tensor-to-alloc-tensor,\
    one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops allow-unknown-ops \
        function-boundary-type-conversion=identity-layout-map}";

/// From buffers to the LLVM dialect. A conversion comes before those of the ops that it leaves.
const CONVERT: &str = "\
    convert-bufferization-to-memref,expand-realloc,convert-linalg-to-loops,scf-forall-to-for,\
    lower-affine,convert-vector-to-scf,\
    convert-complex-to-standard{complex-range=improved},memref-expand,expand-strided-metadata,lower-affine,\
    convert-math-to-funcs,math-expand-ops{ops=clampf},arith-expand{include-bf16 include-f4e2m1 include-f8e8m0},\
    convert-scf-to-cf,convert-vector-to-llvm,\
    convert-math-to-llvm{approximate-log1p=false},convert-math-to-libm,convert-vector-to-llvm,convert-to-llvm,\
    reconcile-unrealized-casts";

/// Rewrites of vectors that no pass of upstream's offers.
const SCRIPT: &str = r#"module {
  module @kerf.script attributes {transform.with_named_sequence} {
    transform.named_sequence @kerf_lower(%root: !transform.any_op {transform.readonly}) {
      %all = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
      transform.apply_patterns to %all {
        transform.apply_patterns.vector.lower_scan
        transform.apply_patterns.vector.lower_multi_reduction lowering_strategy = innerreduction
        transform.apply_patterns.vector.lower_masked_transfers
      } : !transform.any_op
      transform.yield
    }
  }
}"#;

/// Whether `function`, or any function that it may call, has what Kerf's own pipeline does not take.
pub fn is_needed(function: Op<'_>) -> bool {
    let is_low_level = |value: Value<'_>| {
        let (ty, element) = (value.ty(), value.ty().element());
        ty.is_memref()
            || ty.is_vector()
            || element.is_vector()
            || element.complex_part().is_some() && !kerf_passes::is_packable_complex(ty)
            || element.bits() > Some(64)
    };
    let calls = kerf_passes::CallGraph::of(function.module());
    function.dialect() != "func"
        || calls.reachable_from([function]).into_iter().flat_map(Op::descendants).any(|op| {
            let mut values =
                op.results().into_iter().chain(op.blocks().flat_map(|block| block.arguments()));
            values.any(is_low_level)
                || matches!(op.dialect(), "bufferization" | "llvm" | "vector")
                || op.dialect() == "ml_program" && !crate::state::is_threaded(op, function)
                || op.dialect() == "affine" && op.region_count() > 0
                || matches!(op.opcode(), Opcode::LinearizeIndex | Opcode::DelinearizeIndex)
                || op.dialect() == "func"
                    && !matches!(op.opcode(), Opcode::Func | Opcode::Call | Opcode::Return)
                || op.is(Opcode::Parallel)
                || op.is(Opcode::Call)
                    && calls.callee(op).is_some_and(|callee| callee.blocks().next().is_none())
        })
}

/// A copy of the module in the LLVM dialect, with only what `entry` needs.
pub fn lower(original: &Module, entry: &str) -> Result<Module> {
    let mut module = original.clone();
    keep_only(&mut module, entry)?;
    let ops = module.op().descendants();
    if let Some(op) =
        ops.iter().find(|op| op.result_types().into_iter().any(Type::has_scalable_axis))
    {
        return Err(op.error("scalable vectors can't be compiled; run them with `--engine interp`"));
    }
    let [has_tosa, has_vectors] =
        ["tosa", "vector"].map(|dialect| ops.iter().any(|op| op.dialect() == dialect));
    if has_tosa
        || ops
            .iter()
            .any(|op| op.result_types().iter().any(|ty| ty.element().quantized().is_some()))
    {
        let function = crate::entry_function(original, Some(entry))?;
        let (arguments, results) = function.signature().unwrap_or_default();
        // Legalizing would pass them in another way than the caller does.
        if arguments.into_iter().chain(results).any(kerf_passes::is_packable_complex) {
            return Err(function.error(
                "complex numbers can't be passed to this program; run it with `--engine interp`",
            ));
        }
        kerf_passes::LEGALIZE.run(&mut module, &[])?;
    }
    if module.op().descendants().iter().any(|op| op.result_types().iter().any(|ty| ty.is_tensor()))
    {
        kerf_passes::DECOMPOSE.run(&mut module, &[])?;
    }
    if has_vectors {
        module.add_symbols(SCRIPT)?;
        module.run_upstream("transform-interpreter{entry-point=kerf_lower}")?;
        remove_scripts(&module);
    }
    // Bufferization refuses a tensor that may share its memory. The checker sees if that matters.
    for op in module.op().descendants().into_iter().filter(|op| op.is("bufferization.to_tensor")) {
        op.set_attribute("restrict", Attribute::unit(module.context()));
    }
    module.run_upstream(BUFFERIZE)?;
    module.op().descendants().into_iter().filter_map(memref::ExpandShape::of).for_each(reinterpret);
    module.run_upstream(CONVERT)?;
    let is_left = |op: &Op<'_>| op.dialect() != "llvm" && *op != module.op();
    match module
        .op()
        .descendants()
        .into_iter()
        .rev()
        .filter(is_left)
        .min_by_key(|op| op.is(Opcode::UnrealizedCast))
    {
        Some(op) => Err(op.error(format!(
            "upstream's passes can't lower `{}`; run it with `--engine interp`",
            op.name()
        ))),
        None => Ok(module),
    }
}

/// Upstream's lowering crashes where a dimension becomes two dynamic ones.
fn reinterpret(op: memref::ExpandShape<'_>) {
    let (builder, sizes, ty) = (Builder::before(*op), op.sizes(), op.result(0).ty());
    let Some(layout) = ty.layout().filter(|_| ty.memory_space() == 0) else { return };
    let source = memref::NewMetadata { source: op.source() }.build(builder);
    let mut strides = vec![Size::from(1); sizes.len()];
    for (group, outer) in op.groups().into_iter().zip(source.strides()) {
        group.rev().fold(Size::from(outer), |stride, dim| {
            strides[dim] = layout.strides[dim].map_or(stride, Size::from);
            stride.times(builder, sizes[dim])
        });
    }
    let offsets = &[layout.offset.map_or(source.offset().into(), Size::from)];
    let (sizes, strides) = (&sizes[..], &strides[..]);
    op.replace_with(&[memref::NewReinterpretCast {
        source: source.base(),
        offsets,
        sizes,
        strides,
        ty,
    }
    .value(builder)]);
}

fn keep_only(module: &mut Module, entry: &str) -> Result<()> {
    remove_scripts(module);
    for function in module.functions() {
        let visibility = if function.symbol_name() == Some(entry) { "public" } else { "private" };
        function.set_attribute("sym_visibility", Attribute::string(module.context(), visibility));
    }
    module.run_upstream("symbol-dce")
}

fn remove_scripts(module: &Module) {
    let is_script = |op: &Op<'_>| {
        op.dialect() == "transform" || op.attribute("transform.with_named_sequence").is_some()
    };
    module.op().body().ops().filter(is_script).collect::<Vec<_>>().into_iter().for_each(Op::erase);
}
