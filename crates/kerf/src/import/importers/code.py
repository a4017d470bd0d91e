"""Writes loops on tensors as MLIR text."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Extents = Sequence["Value | int"]


@dataclass(eq=False)
class Value:
    """An SSA value. Its operators are those of signed integers, and `[]` reads an element."""

    code: Code
    name: str
    type: str

    def __str__(self) -> str:
        return self.name

    @property
    def element(self) -> str:
        return re.sub(r"^tensor<(?:[\d?]+x)*(.*)>$", r"\1", self.type)

    @property
    def shape(self) -> list[Value | int]:
        extents = re.findall(r"[\d?]+(?=x)", self.type.removesuffix(f"{self.element}>"))
        return [
            self.code.op(f"tensor.dim {self}, {self.code.index(axis)} : {self.type}", "index")
            if extent == "?"
            else int(extent)
            for axis, extent in enumerate(extents)
        ]

    def __getitem__(self, index: Extents) -> Value:
        text = f"tensor.extract {self}[{self.code.indices(index)}] : {self.type}"
        return self.code.op(text, self.element)

    def updated(self, index: Extents, element: Value) -> Value:
        text = f"tensor.insert {element} into {self}[{self.code.indices(index)}] : {self.type}"
        return self.code.op(text, self.type)

    def apply(self, op: str, other: Value | int) -> Value:
        return self.code.op(f"{op} {self}, {self.code.index(other)} : {self.type}", self.type)

    def compare(self, predicate: str, other: Value | int) -> Value:
        text = f"arith.cmpi {predicate}, {self}, {self.code.index(other)} : {self.type}"
        return self.code.op(text, "i1")

    def convert(self, op: str, ty: str) -> Value:
        return self if ty == self.type else self.code.op(f"{op} {self} : {self.type} to {ty}", ty)

    def choose(self, yes: Value | int, no: Value | int) -> Value:
        yes, no = self.code.index(yes), self.code.index(no)
        return self.code.op(f"arith.select {self}, {yes}, {no} : {yes.type}", yes.type)

    def __add__(self, other: Value | int) -> Value:
        return self.apply("arith.addi", other)

    def __sub__(self, other: Value | int) -> Value:
        return self.apply("arith.subi", other)

    def __mul__(self, other: Value | int) -> Value:
        return self.apply("arith.muli", other)

    def __floordiv__(self, other: Value | int) -> Value:
        return self.apply("arith.divui", other)

    def __mod__(self, other: Value | int) -> Value:
        return self.apply("arith.remui", other)

    def __and__(self, other: Value) -> Value:
        return self.apply("arith.andi", other)

    def __or__(self, other: Value) -> Value:
        return self.apply("arith.ori", other)

    def __invert__(self) -> Value:
        return self.apply("arith.xori", self.code.constant("1", "i1"))


Values = list[Value]


def tensor_type(shape: Extents, element: str) -> str:
    return (
        f"tensor<{''.join('?x' if isinstance(it, Value) else f'{it}x' for it in shape)}{element}>"
    )


def listed(values: Sequence[Value]) -> str:
    return ", ".join(map(str, values))


def types(values: Sequence[Value]) -> str:
    return ", ".join(value.type for value in values)


class Code:
    """The body of a function. Each method adds ops where the last one left off."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._numbers = itertools.count()

    def fresh(self, ty: str) -> Value:
        return Value(self, f"%v{next(self._numbers)}", ty)

    def ops(self, text: str, result_types: Sequence[str]) -> Values:
        results = [self.fresh(ty) for ty in result_types]
        self.lines.append(f"{listed(results)} = {text}")
        return results

    def op(self, text: str, ty: str) -> Value:
        return self.ops(text, [ty])[0]

    def constant(self, literal: str, ty: str) -> Value:
        return self.op(f"arith.constant {literal} : {ty}", ty)

    def index(self, number: Value | int) -> Value:
        return number if isinstance(number, Value) else self.constant(str(number), "index")

    def indices(self, numbers: Extents) -> str:
        return listed([self.index(number) for number in numbers])

    def call(self, name: str, operands: Values, result_types: Sequence[str]) -> Values:
        signature = f"({types(operands)}) -> ({', '.join(result_types)})"
        return self.ops(f"func.call @{name}({listed(operands)}) : {signature}", result_types)

    def is_inside(self, index: Extents, shape: Extents) -> Value:
        inside = self.constant("1", "i1")
        for at, extent in zip(index, shape, strict=True):
            inside &= self.index(at).compare("ult", extent)
        return inside

    def generate(self, shape: Extents, element: str, each: Callable[[Values], Value]) -> Value:
        """A tensor with `each` of its index as each element."""
        ty, index = tensor_type(shape, element), [self.fresh("index") for _ in shape]
        if not shape:
            return self.op(f"tensor.from_elements {each([])} : {ty}", ty)
        sizes = listed([extent for extent in shape if isinstance(extent, Value)])
        result = self.op(f"tensor.generate {sizes} {{", ty)
        self.lines.append(f"^bb0({', '.join(f'{at}: index' for at in index)}):")
        self.lines.append(f"tensor.yield {each(index)} : {element} }} : {ty}")
        return result

    def loop(
        self, end: Value | int, initial: Values, trip: Callable[[Value, Values], Values]
    ) -> Values:
        """What the trips from 0 up to `end` make of `initial`."""
        at, carried = self.fresh("index"), [self.fresh(value.type) for value in initial]
        bounds = f"{at} = {self.index(0)} to {self.index(end)} step {self.index(1)}"
        pairs = ", ".join(f"{name} = {value}" for name, value in zip(carried, initial, strict=True))
        text = f"scf.for {bounds} iter_args({pairs}) -> ({types(initial)}) {{"
        results = self.ops(text, [value.type for value in initial])
        self._leave(trip(at, carried))
        return results

    def loops(
        self, shape: Extents, initial: Values, trip: Callable[[Values, Values], Values]
    ) -> Values:
        """The same for each index of a shape, in row-major order."""
        if not shape:
            return trip([], initial)

        def outer(at: Value, carried: Values) -> Values:
            return self.loops(shape[1:], carried, lambda rest, inner: trip([at, *rest], inner))

        return self.loop(shape[0], initial, outer)

    def when(self, condition: Value, then: Callable[[], Values], otherwise: Values) -> Values:
        text = f"scf.if {condition} -> ({types(otherwise)}) {{"
        results = self.ops(text, [value.type for value in otherwise])
        self._leave(then())
        self.lines.append("else {")
        self._leave(otherwise)
        return results

    def _leave(self, values: Values) -> None:
        self.lines.append(f"scf.yield {listed(values)} : {types(values)} }}")


def replaced(index: Extents, axis: int, at: Value | int) -> list[Value | int]:
    return [*index[:axis], at, *index[axis + 1 :]]
