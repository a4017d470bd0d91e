"""Changes to ops of StableHLO on which IREE would give other results than XLA."""

import re
from collections.abc import Callable

from iree.compiler import ir

from .code import Values
from .set_aside import Body, Call


def _create(name: str, ty: ir.Type, operands: list[ir.Value], **attributes: str) -> ir.Value:
    parsed = {key: ir.Attribute.parse(text) for key, text in attributes.items()}
    return ir.Operation.create(f"stablehlo.{name}", [ty], operands, parsed).result


def widen_factors(op: ir.Operation) -> None:
    """IREE extends unsigned factors by their sign."""
    element = op.result.type.element_type
    for number, factor in enumerate(op.operands):
        if (
            re.fullmatch(r"ui\d+|i1", str(factor.type.element_type))
            and factor.type.element_type != element
        ):
            op.operands[number] = _create(
                "convert", ir.RankedTensorType.get(factor.type.shape, element), [factor]
            )


def zero_extending(op: ir.Operation) -> Body | None:
    """IREE would merge such a conversion into a product, and then extend by the sign."""
    source, target = op.operands[0].type.element_type, op.result.type.element_type
    is_unsigned = re.fullmatch(r"ui\d+|i1", str(source))
    if not is_unsigned or isinstance(target, ir.ComplexType) or target.width <= source.width:
        return None
    name = "arith.extui" if isinstance(target, ir.IntegerType) else "arith.uitofp"

    def body(call: Call) -> Values:
        [x], element = call.operands, call.results[0].element
        return [call.code.generate(x.shape, element, lambda at: x[at].convert(name, element))]

    return body


def clamp_starts(op: ir.Operation) -> None:
    """A gather's slices are moved inside its operand, which IREE forgets for the simplest ones."""
    (table, starts), numbers = op.operands, str(op.attributes["dimension_numbers"])
    fields = dict(re.findall(r"(\w+) = (\[.*?\]|\d+)", numbers))
    axes, vector_dim = (
        re.findall(r"\d+", fields.get("start_index_map", "")),
        int(fields.get("index_vector_dim", 0)),
    )
    if not (axes and table.type.has_static_shape and starts.type.has_static_shape):
        return
    element, sizes = starts.type.element_type, list(op.attributes["slice_sizes"])
    most = 2 ** (element.width - (not element.is_unsigned)) - 1
    lasts = [min(table.type.shape[int(axis)] - sizes[int(axis)], most) for axis in axes]

    def spread(bounds: list[int]) -> ir.Value:
        has_vector = vector_dim < starts.type.rank
        ty = ir.RankedTensorType.get([len(bounds)] * has_vector, element)
        constant = _create(
            "constant", ty, [], value=f"dense<{bounds if has_vector else bounds[0]}> : {ty}"
        )
        dims = f"array<i64: {vector_dim}>" if has_vector else "array<i64>"
        return _create("broadcast_in_dim", starts.type, [constant], broadcast_dimensions=dims)

    above = _create("maximum", starts.type, [starts, spread([0] * len(lasts))])
    op.operands[1] = _create("minimum", starts.type, [above, spread(lasts)])


def saturating(op: ir.Operation) -> Body | None:
    """A float beyond the integers gives the nearest one, and NaN gives 0."""
    name, ty = op.name, op.result.type
    if not isinstance(ty, ir.IntegerType) or ty.width == 1:
        return None
    low, end = (
        (0, 2**ty.width)
        if name == "arith.fptoui"
        else (-(2 ** (ty.width - 1)), 2 ** (ty.width - 1))
    )

    def body(call: Call) -> Values:
        code, [x] = call.code, call.operands
        x = x if x.type == "f64" else x.convert("arith.extf", "f32")
        result = x.convert(name, str(ty))
        for predicate, bound, value in (("oge", end, end - 1), ("ole", low, low), ("uno", 0, 0)):
            is_outside = code.op(
                f"arith.cmpf {predicate}, {x}, {code.constant(f'{bound}.0', x.type)} : {x.type}",
                "i1",
            )
            result = is_outside.choose(code.constant(str(value), str(ty)), result)
        return [result]

    return body


MENDS: dict[str, Callable[[ir.Operation], None]] = {
    "stablehlo.convolution": widen_factors,
    "stablehlo.dot": widen_factors,
    "stablehlo.dot_general": widen_factors,
    "stablehlo.gather": clamp_starts,
}
