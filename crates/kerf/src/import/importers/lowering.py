"""A program in IREE's MLIR: running passes on it, and writing it out for Kerf's."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from .refusal import Refusal, require
from .weights import Weights, outline

KERF_DIALECTS = {
    *("affine", "arith", "builtin", "cf", "complex", "func", "index", "linalg", "math"),
    *("ml_program", "scf", "tensor", "tosa", "ub"),
}
LACKING = "the importer lacks it, in this form"
KEPT_ATTRIBUTES = ("iree.abi.encoding", "kerf.name")
# The name that an op had in the model, in its location.
ORIGIN = re.compile(r'"op: ([^"]*)"')


class Program:
    """A module. Inside `with`, new types and ops belong to its context."""

    def __init__(self, module: ir.Module, name: str, weights: Weights) -> None:
        self.module, self.name, self.weights = module, name, weights

    @classmethod
    def parse(cls, path: Path, name: str) -> Self:
        weights = Weights()
        program = cls(_read(path, weights), name, weights)
        with program:
            for op in program.ops():
                line, column = _place(str(op.location), str(path))
                place = ir.Location.file(name, line, column) if line else op.location
                op.location = ir.Location.name(f"op: {_spelling(op)}", place)
        return program

    def __enter__(self) -> Self:
        self._entered = ExitStack()
        self._entered.enter_context(self.module.context)
        self._entered.enter_context(ir.Location.unknown())
        return self

    def __exit__(self, *_: object) -> None:
        self._entered.close()

    def ops(self) -> list[ir.Operation]:
        """All of them, each after those inside it."""
        return list(descendants(self.module.operation))

    def run(self, passes: str) -> None:
        try:
            PassManager.parse(f"builtin.module({passes})").run(self.module.operation)
        except ir.MLIRError as error:
            # A constant is only left over because the op that uses it is.
            left = (op for op in self.ops() if op.name.startswith("torch.aten."))
            if "'torch.constant." in str(error) and (op := next(left, None)):
                raise self.refuse(op, LACKING) from error
            raise _refusal(error, self.name) from error

    def refuse(self, op: ir.Operation, reason: str) -> Refusal:
        return _at(str(op.location), self.name, reason)

    def write(self) -> None:
        for op in self.ops():
            if op.name == "arith.constant":
                outline(op, ir, self.weights)
            elif op.name == "func.func":
                _strip(op)
            elif op.name.split(".")[0] not in KERF_DIALECTS:
                raise self.refuse(op, f"the importer leaves `{op.name}`")
        for name in list(self.module.operation.attributes):
            del self.module.operation.attributes[getattr(name, "name", name)]
        self.weights.write()
        text = self.module.operation.get_asm(enable_debug_info=True, assume_verified=True)
        Path("program.mlir").write_text(text, encoding="utf-8")


def _strip(function: ir.Operation) -> None:
    """Leaves only those attributes of arguments and results that Kerf reads."""
    for side in ("arg_attrs", "res_attrs"):
        if side in function.attributes:
            kept = [
                {key: it[key] for key in KEPT_ATTRIBUTES if key in it}
                for it in function.attributes[side]
            ]
            function.attributes[side] = ir.ArrayAttr.get(list(map(ir.DictAttr.get, kept)))


def _read(path: Path, weights: Weights) -> ir.Module:
    context = ir.Context()
    context.allow_unregistered_dialects = True
    with path.open("rb") as file:
        is_artifact = bool(re.match(rb"ML\xefR.StableHLO", file.read(16), re.DOTALL))
    try:
        if not is_artifact:
            try:
                return ir.Module.parseFile(str(path), context=context)
            except ir.MLIRError as error:
                # JAX's bytecode may be of another version, and its text may have Shardy's syntax.
                if "sdy" not in str(error) and b"ML\xefR" != path.read_bytes()[:4]:
                    raise
        require(["jaxlib"], "stablehlo")
        from . import portable

        return ir.Module.parse(portable.as_text(path, is_artifact, weights), context=context)
    except ir.MLIRError as error:
        raise _refusal(error, str(path)) from error


def descendants(op: ir.Operation) -> Iterator[ir.Operation]:
    for region in op.regions:
        for block in region.blocks:
            for inner in block.operations:
                yield from descendants(inner.operation)
                yield inner.operation


def _spelling(op: ir.Operation) -> str:
    """An op as its model names it."""
    if op.name == "stablehlo.custom_call":
        return f"`{op.name}` of {op.attributes['call_target_name'].value}"
    name = op.attributes["name"].value if op.name == "torch.operator" else op.name
    return f"`{name.removeprefix('torch.')}`"


def _place(location: str, file: str) -> tuple[int, int]:
    found = re.search(re.escape(str(ir.StringAttr.get(file))) + r":(\d+):(\d+)", location)
    return (int(found[1]), int(found[2])) if found else (0, 0)


def _at(location: str, file: str, reason: str) -> Refusal:
    origin = ORIGIN.search(location)
    message = f"{origin[1]} can't be compiled: {reason}" if origin else reason
    return Refusal(message, _place(location, file))


def _refusal(error: ir.MLIRError, file: str) -> Refusal:
    if not error.error_diagnostics:
        return Refusal(error.message)
    first = error.error_diagnostics[0]
    # MLIR goes on to print the op, in a form that the user has never seen.
    reason = re.split(r": (?:%|\"\w+\.)", first.message)[0]
    with first.location.context:
        reason = re.sub(" that was explicitly marked illegal", "", reason)
        reason = reason.replace("failed to legalize operation 'torch.operator'", LACKING)
        return _at(str(first.location), file, reason)
