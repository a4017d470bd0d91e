"""The dialect `torch`, and the ops of `tm_tensor` and `iree_linalg_ext` that its lowering leaves."""

import math
import re

from iree.compiler import ir

from . import loops
from .code import Value, Values, replaced
from .lowering import Program
from .set_aside import Body, Call, Rule, lower_around

FROM_ONNX = "torch-onnx-to-torch-backend-pipeline"
FROM_TORCH = "torchdynamo-export-to-torch-backend-pipeline"
TO_LINALG = "torch-backend-to-linalg-on-tensors-backend-pipeline"


def lower(program: Program, first: str = FROM_TORCH) -> None:
    program.run(first)
    for op in program.ops():
        if op.name in ("torch.aten.view", "torch.aten._unsafe_view", "torch.aten.reshape"):
            _flatten_input(op)
    functions = [op for op in program.ops() if op.name == "func.func"]
    declared = [list(map(str, it.attributes["function_type"].value.results)) for it in functions]
    program.run(TO_LINALG)
    for function, results in zip(functions, declared, strict=True):
        _mark_unsigned(function, results)
    lower_around(program, RULES, "symbol-dce")


def _flatten_input(view: ir.Operation) -> None:
    """Between dynamic shapes the importer guesses which axes belong together. One leaves no choice."""
    source = view.operands[0]
    before, after = _static_runs(source.type), _static_runs(view.result.type)
    if len(before) == 1 or len(before) == 2 and before == after:
        return
    with ir.InsertionPoint(view), view.location:
        integer, i64 = ir.Type.parse("!torch.int"), ir.IntegerType.get_signless(64)
        bounds = [
            ir.Operation.create(
                "torch.constant.int", [integer], attributes={"value": ir.IntegerAttr.get(i64, it)}
            ).result
            for it in (0, -1)
        ]
        flat = ir.Type.parse(re.sub(r"\[.*\]", "[?]", str(source.type)))
        view.operands[0] = ir.Operation.create(
            "torch.aten.flatten.using_ints", [flat], [source, *bounds]
        ).result


def _static_runs(ty: ir.Type) -> list[int]:
    """The products of the extents before, between and after the dynamic ones."""
    shape = str(ty).partition("[")[2].partition("]")[0]
    return [math.prod(map(int, re.findall(r"\d+", run))) for run in shape.split("?")]


def _mark_unsigned(function: ir.Operation, declared: list[str]) -> None:
    """Lowering makes integers signless. Kerf reads IREE's mark for results that were unsigned."""

    def marks(ty: ir.Type, text: str) -> ir.Attribute:
        unsigned = ir.TypeAttr.get(ir.Type.parse(re.sub(r"i(\d+)>$", r"ui\1>", str(ty))))
        return ir.DictAttr.get(
            {"iree.abi.encoding": unsigned} if re.search(r",ui\d+>", text) else {}
        )

    results = function.attributes["function_type"].value.results
    function.attributes["res_attrs"] = ir.ArrayAttr.get(list(map(marks, results, declared)))


def scan(op: ir.Operation) -> Body | None:
    axis = op.attributes["dimension"].value
    if not op.attributes["inclusive"].value or any(True for _ in op.results[1].uses):
        return None
    return lambda call: [
        *loops.scan(call.code, call.operands[:1], axis, call.regions[0]),
        call.operands[2],
    ]


def sort(op: ir.Operation) -> Body:
    axis, is_torch = op.attributes["dimension"].value, op.name.startswith("tm_tensor")

    def body(call: Call) -> Values:
        def comparator(pairs: Values) -> Values:
            return call.regions[0](_nan_last(pairs[:2]) + pairs[2:] if is_torch else pairs)

        return loops.sort(call.code, call.operands, axis, comparator)

    return body


def _nan_last(pair: Values) -> Values:
    """In PyTorch a NaN is greater than any number, which the importer's comparison ignores."""
    code, ty = pair[0].code, pair[0].type
    if not re.match("b?f", ty):
        return pair
    nans = [code.op(f"arith.cmpf uno, {it}, {it} : {ty}", "i1") for it in pair]
    either = nans[0] | nans[1]
    return [
        either.choose(nan.convert("arith.uitofp", ty), it)
        for nan, it in zip(nans, pair, strict=True)
    ]


def scatter(op: ir.Operation) -> Body | None:
    axes = list(op.attributes["dimension_map"])
    if len(op.operands) != 3:
        return None
    # In `tm_tensor` one dimension counts the updates, and their windows may cover indexed axes too.
    unindexed = op.operands[2].type.rank - len(axes)
    batch_rank = 1 if op.name.startswith("tm_tensor") else op.operands[0].type.rank - unindexed

    def body(call: Call) -> Values:
        code, (updates, indices, original) = call.code, call.operands

        def update(index: Values, results: Values) -> Values:
            batch, window = index[:batch_rank], index[batch_rank:]
            place = [code.index(0)] * (len(original.shape) - len(window)) + window
            for number, axis in enumerate(axes):
                start = indices[[*batch, code.index(number)][: len(indices.shape)]]
                place[axis] += start.convert("arith.index_cast", "index")
            return [
                results[0].updated(place, call.regions[0]([updates[index], results[0][place]])[0])
            ]

        return code.loops(updates.shape, [original], update)

    return body


def top_k(op: ir.Operation) -> Body:
    axis = op.attributes["dimension"].value

    def body(call: Call) -> Values:
        code, (x, *given, values, indices) = call.code, call.operands
        places = loops.sorted_places(code, [x], axis, lambda a, b: call.regions[0](a + b)[0])

        def index(at: Values) -> Value:
            if given:
                return given[0][replaced(at, axis, places[at])]
            return places[at].convert("arith.index_cast", indices.element)

        count = values.shape[axis]
        return [
            loops.take(code, x, places, axis, count),
            code.generate(indices.shape, indices.element, index),
        ]

    return body


RULES: dict[str, Rule] = {
    f"{dialect}.{name}": rule
    for dialect in ("tm_tensor", "iree_linalg_ext")
    for name, rule in (("scan", scan), ("scatter", scatter), ("sort", sort), ("topk", top_k))
}
