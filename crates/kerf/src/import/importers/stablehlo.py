"""StableHLO. The ops that IREE lacks, or leaves in a dialect of its own, follow the specification."""

import re

from iree.compiler import ir

from . import fourier, loops, torch_dialect
from .code import Extents, Value, Values, replaced
from .lowering import Program
from .set_aside import Body, Call, Rule, lower_around
from .stablehlo_mends import MENDS, saturating, zero_extending

TO_LINALG = "iree-stablehlo-input-transformation-pipeline,inline,canonicalize,cse,symbol-dce"


def lower(program: Program) -> None:
    # On one device, how a tensor is sharded makes no difference.
    for op in program.ops():
        is_call = (
            op.name == "stablehlo.custom_call"
            and op.attributes["call_target_name"].value == "Sharding"
        )
        if is_call or op.name in ("sdy.mesh", "sdy.sharding_constraint", "sdy.reshard"):
            for result, operand in zip(op.results, op.operands, strict=True):
                result.replace_all_uses_with(operand)
            op.erase()
        elif op.name in MENDS:
            with ir.InsertionPoint(op), op.location:
                MENDS[op.name](op)
    lower_around(program, RULES | torch_dialect.RULES, TO_LINALG)
    # IREE makes its own ops of some that the rules have left to it.
    conversions = dict.fromkeys(("arith.fptosi", "arith.fptoui"), saturating)
    lower_around(program, torch_dialect.RULES | conversions, "symbol-dce")


def _numbers(op: ir.Operation, name: str, default: list[int]) -> list[int]:
    return list(op.attributes[name]) if name in op.attributes else default


def _flag(op: ir.Operation, name: str) -> bool:
    return name in op.attributes and op.attributes[name].value


def _case(op: ir.Operation, name: str) -> str:
    return re.findall(r"[A-Z_]{3,}", str(op.attributes[name]))[-1]


def _is_unsigned(value: ir.Value) -> bool:
    return str(value.type.element_type).startswith(("ui", "i1>"))


def scatter(op: ir.Operation) -> Body:
    fields = dict(
        re.findall(r"(\w+) = (\[.*?\]|\d+)", str(op.attributes["scatter_dimension_numbers"]))
    )

    def dims(name: str) -> list[int]:
        return [int(it) for it in re.findall(r"\d+", fields.get(name, ""))]

    count, [vector_dim] = len(op.results), dims("index_vector_dim") or [0]
    cast = "arith.index_castui" if _is_unsigned(op.operands[count]) else "arith.index_cast"

    def body(call: Call) -> Values:
        code, indices, updates = call.code, call.operands[count], call.operands[count + 1 :]
        shape, window_dims = call.operands[0].shape, dims("update_window_dims")
        dropped = dims("inserted_window_dims") + dims("input_batching_dims")

        def update(index: Values, results: Values) -> Values:
            batch = [at for axis, at in enumerate(index) if axis not in window_dims]
            window = (index[axis] for axis in window_dims)
            place = [
                code.index(0 if axis in dropped else next(window)) for axis in range(len(shape))
            ]
            for number, axis in enumerate(dims("scatter_dims_to_operand_dims")):
                vector = [number] if vector_dim < len(indices.shape) else []
                start = indices[[*batch[:vector_dim], *vector, *batch[vector_dim:]]]
                place[axis] += start.convert(cast, "index")
            for axis, own in zip(
                dims("input_batching_dims"), dims("scatter_indices_batching_dims"), strict=True
            ):
                place[axis] += batch[own - (own > vector_dim)]

            def write() -> Values:
                new = call.regions[0]([it[place] for it in results] + [it[index] for it in updates])
                return [result.updated(place, it) for result, it in zip(results, new, strict=True)]

            return code.when(code.is_inside(place, shape), write, results)

        return code.loops(updates[0].shape, call.operands[:count], update)

    return body


def sort(op: ir.Operation) -> Body:
    dimension = op.attributes["dimension"].value if "dimension" in op.attributes else -1
    axis = dimension % op.operands[0].type.rank
    return lambda call: loops.sort(call.code, call.operands, axis, call.regions[0])


def top_k(op: ir.Operation) -> Body:
    count, is_unsigned = op.attributes["k"].value, _is_unsigned(op.operands[0])

    def rank(number: Value) -> Value:
        """An integer with the total order of a float."""
        width = re.match(r"b?f(\d+)", number.type)
        if not width:
            return number
        bits = number.convert("arith.bitcast", f"i{width[1]}")
        flip = number.code.constant(str(2 ** (int(width[1]) - 1) - 1), bits.type)
        return bits.compare("slt", number.code.constant("0", bits.type)).choose(
            bits.apply("arith.xori", flip), bits
        )

    def precedes(first: Values, second: Values) -> Value:
        return rank(first[0]).compare("ugt" if is_unsigned else "sgt", rank(second[0]))

    def body(call: Call) -> Values:
        code, [x] = call.code, call.operands
        axis = len(x.shape) - 1
        places = loops.sorted_places(code, [x], axis, precedes)
        shape = replaced(x.shape, axis, count)
        indices = code.generate(
            shape, "i32", lambda at: places[at].convert("arith.index_cast", "i32")
        )
        return [loops.take(code, x, places, axis, count), indices]

    return body


def _padding(op: ir.Operation, rank: int) -> list[tuple[int, int]]:
    numbers = _numbers(op, "padding", [0] * 2 * rank)
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def running_total(op: ir.Operation) -> Body | None:
    """JAX writes a scan as a window that is as long as its axis, which would take quadratic time."""
    shape = op.operands[0].type.shape
    window, ones = _numbers(op, "window_dimensions", []), [1] * len(shape)
    long = [axis for axis, extent in enumerate(window) if extent > 1]
    steps = (
        _numbers(op, name, ones)
        for name in ("window_strides", "base_dilations", "window_dilations")
    )
    if len(long) != 1 or any(it != ones for it in steps):
        return None
    [axis], padding = long, _padding(op, len(shape))
    reach = padding.pop(axis)
    if (
        window[axis] != shape[axis]
        or sorted(reach) != [0, shape[axis] - 1]
        or any(map(any, padding))
    ):
        return None

    def body(call: Call) -> Values:
        code, count, [combine] = call.code, len(call.results), call.regions
        totals = loops.scan(code, call.operands[:count], axis, combine, is_reversed=reach[0] == 0)
        first = [it[[]] for it in call.operands[count:]]

        def started(number: int) -> Value:
            total = totals[number]
            return code.generate(
                total.shape,
                total.element,
                lambda at: combine(first + [it[at] for it in totals])[number],
            )

        return [started(number) for number in range(count)]

    return body


def select_and_scatter(op: ir.Operation) -> Body:
    rank = op.operands[0].type.rank
    window, strides = (
        _numbers(op, name, [1] * rank) for name in ("window_dimensions", "window_strides")
    )
    lows = [low for low, _ in _padding(op, rank)]

    def body(call: Call) -> Values:
        code, (x, source, first), (keeps, combine) = call.code, call.operands, call.regions

        def spread(index: Values, results: Values) -> Values:
            def consider(offset: Values, best: Values) -> Values:
                steps = zip(index, strides, offset, lows, strict=True)
                place = [at * stride + inner - low for at, stride, inner, low in steps]

                def better() -> Values:
                    [stays] = code.when(best[0], lambda: keeps([x[best[1:]], x[place]]), best[:1])
                    return [code.constant("1", "i1"), *map(stays.choose, best[1:], place)]

                return code.when(code.is_inside(place, x.shape), better, best)

            is_found, *place = code.loops(window, [code.constant("0", "i1"), *index], consider)

            def write() -> Values:
                return [results[0].updated(place, combine([results[0][place], source[index]])[0])]

            return code.when(is_found, write, results)

        return code.loops(
            source.shape, [code.generate(x.shape, x.element, lambda _: first[[]])], spread
        )

    return body


def triangular_solve(op: ir.Operation) -> Body:
    is_left, is_unit, how = (
        _flag(op, "left_side"),
        _flag(op, "unit_diagonal"),
        _case(op, "transpose_a"),
    )
    # A system on the right is the transpose of one on the left.
    is_transposed = (how != "NO_TRANSPOSE") == is_left
    is_lower = _flag(op, "lower") != is_transposed

    def body(call: Call) -> Values:
        a, b = call.operands

        def matrix(batch: Values, row: Value, column: Value) -> Value:
            place: Extents = [*batch, column, row] if is_transposed else [*batch, row, column]
            return loops.conjugate(a[place]) if how == "ADJOINT" else a[place]

        axis = len(b.shape) - (2 if is_left else 1)
        return [
            loops.substitute(
                call.code, matrix, b, axis, is_lower=is_lower, has_unit_diagonal=is_unit
            )
        ]

    return body


def fft(op: ir.Operation) -> Body | None:
    kind, lengths = _case(op, "fft_type"), _numbers(op, "fft_length", [])
    if not op.operands[0].type.has_static_shape:
        return None
    return lambda call: [fourier.transform(call.code, call.operands[0], kind, lengths)]


def unsigned_reverse(op: ir.Operation) -> Body | None:
    """The importer only reverses other types."""
    axes = _numbers(op, "dimensions", [])

    def body(call: Call) -> Values:
        code, [x] = call.code, call.operands

        def mirrored(index: Values) -> Value:
            return x[
                [
                    code.index(x.shape[axis]) - 1 - at if axis in axes else at
                    for axis, at in enumerate(index)
                ]
            ]

        return [code.generate(x.shape, x.element, mirrored)]

    return body if _is_unsigned(op.result) else None


RULES: dict[str, Rule] = {
    "chlo.top_k": top_k,
    "stablehlo.convert": zero_extending,
    "stablehlo.fft": fft,
    "stablehlo.reduce_window": running_total,
    "stablehlo.reverse": unsigned_reverse,
    "stablehlo.scatter": scatter,
    "stablehlo.select_and_scatter": select_and_scatter,
    "stablehlo.sort": sort,
    "stablehlo.triangular_solve": triangular_solve,
}
