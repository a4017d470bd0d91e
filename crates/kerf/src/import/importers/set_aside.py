"""Ops that Kerf writes out itself, in place of the importer.

Such an op becomes a call, and each of its regions a function. The importer lowers those functions
and the types of the call. Only then is the callee written, for the types that it has by then.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from iree.compiler import ir
from iree.compiler.dialects import func

from .code import Code, Value, Values, listed, types
from .lowering import Program, descendants

_NUMBERS = itertools.count()

# A region, as a function from elements to elements.
Region = Callable[[Values], Values]


@dataclass
class Call:
    """What the body of an op that was set aside is made of."""

    code: Code
    operands: Values
    regions: list[Region]
    # Stand-ins that tell the type of each result.
    results: Values


Body = Callable[[Call], Values]
# Reads what it needs of an op, which is then erased. `None` leaves the op to the importer.
Rule = Callable[[ir.Operation], Body | None]


def lower_around(program: Program, rules: dict[str, Rule], passes: str) -> None:
    """Runs `passes`, and writes out the ops that have a rule."""
    bodies: dict[str, tuple[Body, int, ir.Location]] = {}
    for op in program.ops():
        if op.name in rules and (body := rules[op.name](op)):
            name = f"kerf.{op.name}.{next(_NUMBERS)}"
            bodies[name] = body, len(op.regions), op.location
            _replace_with_call(program, op, name)
    program.run(passes)
    functions = {
        op.attributes["sym_name"].value: op for op in program.ops() if op.name == "func.func"
    }
    for name, (body, count, location) in bodies.items():
        regions = [functions[f"{name}.{number}"] for number in range(count)]
        for region in regions:
            region.attributes["sym_visibility"] = ir.StringAttr.get("private")
        if name in functions:
            _define(functions[name], body, regions, location)


def _replace_with_call(program: Program, op: ir.Operation, name: str) -> None:
    operands, results = list(op.operands), [result.type for result in op.results]
    with ir.InsertionPoint(program.module.body), op.location:
        func.FuncOp(name, ([it.type for it in operands], results), visibility="private")
        for number, region in enumerate(op.regions):
            _outline(program, region.blocks[0], f"{name}.{number}")
    with ir.InsertionPoint(op), op.location:
        call = func.CallOp(results, name, operands)
    for old, new in zip(op.results, call.results, strict=True):
        old.replace_all_uses_with(new)
    op.erase()


def _outline(program: Program, block: ir.Block, name: str) -> None:
    exit_op = list(block.operations)[-1]
    signature = [it.type for it in block.arguments], [it.type for it in exit_op.operands]
    function = func.FuncOp(name, signature)
    block.append_to(function.body)
    with ir.InsertionPoint(exit_op):
        func.ReturnOp(list(exit_op.operands))
    exit_op.erase()
    inside = list(descendants(function.operation))
    own = {result for op in inside for result in op.results}
    for op in inside:
        for number, operand in enumerate(op.operands):
            owner = operand.owner
            if (
                operand in own
                or isinstance(owner, ir.Block)
                and owner.owner.operation in [*inside, function.operation]
            ):
                continue
            if isinstance(owner, ir.Block) or not owner.operation.name.endswith(".constant"):
                raise program.refuse(op, "it uses a value from outside its region")
            op.operands[number] = owner.operation.clone(
                ir.InsertionPoint.at_block_begin(block)
            ).result


def _define(
    declaration: ir.Operation, body: Body, regions: list[ir.Operation], location: ir.Location
) -> None:
    code, signature = Code(), declaration.attributes["function_type"].value
    operands, results = (
        [code.fresh(str(ty)) for ty in side] for side in (signature.inputs, signature.results)
    )
    values = body(Call(code, operands, [_on_elements(code, it) for it in regions], results))
    values = [
        value.convert("tensor.cast", like.type) for value, like in zip(values, results, strict=True)
    ]
    arguments = ", ".join(f"{it}: {it.type}" for it in operands)
    name = declaration.attributes["sym_name"].value
    lines = [f"func.func private @{name}({arguments}) -> ({types(results)}) {{", *code.lines]
    lines.append(f"return {listed(values)} : {types(values)} }}")
    for region in regions:
        ty = region.attributes["function_type"].value
        inputs, outputs = (", ".join(map(str, side)) for side in (ty.inputs, ty.results))
        lines.append(
            f"func.func private @{region.attributes['sym_name'].value}({inputs}) -> ({outputs})"
        )
    parsed = ir.Module.parse("\n".join(lines))
    definition = parsed.body.operations[0].operation.clone(ir.InsertionPoint(declaration)).operation
    for op in [definition, *descendants(definition)]:
        op.location = location
    declaration.erase()


def _on_elements(code: Code, function: ir.Operation) -> Region:
    """StableHLO's regions take tensors of rank 0, and the others take elements."""
    name, signature = (
        function.attributes["sym_name"].value,
        function.attributes["function_type"].value,
    )

    def wrap(element: Value, ty: str) -> Value:
        return (
            element if ty == element.type else code.op(f"tensor.from_elements {element} : {ty}", ty)
        )

    def call(elements: Values) -> Values:
        operands = [wrap(it, str(ty)) for it, ty in zip(elements, signature.inputs, strict=True)]
        results = code.call(name, operands, [str(ty) for ty in signature.results])
        return [it[[]] if it.type.startswith("tensor<") else it for it in results]

    return call
