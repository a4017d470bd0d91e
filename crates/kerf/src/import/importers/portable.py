"""StableHLO as JAX saves it. Only its own MLIR knows each version of that, and Shardy's ops."""

from pathlib import Path

from jaxlib.mlir import ir
from jaxlib.mlir._mlir_libs import _jax_mlir_ext
from jaxlib.mlir.dialects import chlo, sdy, stablehlo

from .refusal import Refusal
from .weights import Weights, outline


def as_text(path: Path, is_artifact: bool, weights: Weights) -> str:
    """The program in the generic form, which any MLIR reads, and without its large constants."""
    registry, context = ir.DialectRegistry(), ir.Context()
    _jax_mlir_ext.register_dialects(registry)
    context.append_dialect_registry(registry)
    context.load_all_available_dialects()
    for dialect in (chlo, sdy, stablehlo):
        dialect.register_dialect(context)
    with context:
        try:
            if is_artifact:
                module = stablehlo.deserialize_portable_artifact(context, path.read_bytes())
            else:
                module = ir.Module.parseFile(str(path))
        except (ValueError, ir.MLIRError) as error:
            raise Refusal(f"cannot read it as StableHLO: {str(error).splitlines()[0]}") from error

        def visit(op: ir.Operation) -> ir.WalkResult:
            if op.name == "stablehlo.constant":
                outline(op, ir, weights)
            return ir.WalkResult.ADVANCE

        module.operation.walk(visit)
        return str(module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True))
