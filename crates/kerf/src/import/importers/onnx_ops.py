"""Rewrites an ONNX graph, node by node, into ops that the importer gets right.

Shapes are worked out on the way, since the importer needs constants where models compute them.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

# A larger constant is a weight, which the importer only sees as an argument.
MAX_CONSTANT_ELEMENTS = 1024
# The ops that are computed at once if their inputs are constants.
FOLDED = {
    *("Abs", "Add", "And", "Cast", "Ceil", "Concat", "ConstantOfShape", "Div", "Equal", "Expand"),
    *("Flatten", "Floor", "Gather", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max"),
    *("Min", "Mod", "Mul", "Neg", "Not", "Or", "Range", "ReduceProd", "Reshape", "Slice", "Split"),
    *("Sqrt", "Squeeze", "Sub", "Tile", "Transpose", "Unsqueeze", "Where"),
}


class Unsupported(Exception):
    """Why the node at hand can't be imported."""


@dataclass(eq=False)
class Tensor:
    """A value of the new graph. Its operators add nodes."""

    graph: Graph
    name: str
    type: onnx.TypeProto
    constant: np.ndarray | None = None

    @property
    def element(self) -> int:
        return self.type.tensor_type.elem_type

    @property
    def dtype(self) -> np.dtype:
        if not self.element:
            raise Unsupported("the type of an input is unknown")
        return helper.tensor_dtype_to_np_dtype(self.element)

    @property
    def extents(self) -> list[int | None] | None:
        if not self.type.tensor_type.HasField("shape"):
            return None
        dims = self.type.tensor_type.shape.dim
        return [
            it.dim_value if it.HasField("dim_value") and it.dim_value >= 0 else None for it in dims
        ]

    @property
    def rank(self) -> int:
        if self.extents is None:
            raise Unsupported("the rank of an input is unknown")
        return len(self.extents)

    @property
    def is_static(self) -> bool:
        return self.extents is not None and None not in self.extents

    @property
    def shape(self) -> list[int]:
        if not self.is_static:
            raise Unsupported("it needs static shapes")
        return [extent or 0 for extent in self.extents or []]

    def to(self, element: int) -> Tensor:
        return self if element == self.element else self.graph.Cast(self, to=element)

    def __add__(self, other: Any) -> Tensor:
        return self.graph.Add(self, other)

    def __sub__(self, other: Any) -> Tensor:
        return self.graph.Sub(self, other)

    def __mul__(self, other: Any) -> Tensor:
        return self.graph.Mul(self, other)

    def __truediv__(self, other: Any) -> Tensor:
        return self.graph.Div(self, other)


# Takes the graph, a node's inputs, and its attributes by name. `None` leaves the node as it is.
Rule = Callable[..., "Tensor | Sequence[Tensor] | None"]
Scope = dict[str, Tensor]


class Graph:
    """The new graph. `graph.Add(x, 1)` adds a node; a list stands for a constant of int64."""

    def __init__(
        self, model: onnx.ModelProto, rules: dict[str, list[Rule]], kept: set[str], folder: str
    ) -> None:
        self.opsets = {
            it.domain.replace("ai.onnx", "", it.domain == "ai.onnx"): it.version
            for it in model.opset_import
        }
        self.nodes: list[onnx.NodeProto] = []
        self.values: list[Tensor] = []
        self.weights: dict[str, np.ndarray] = {}
        # The name of the nodes that are added, which tells the node that they stem from.
        self.origin = ""
        # The op and the number of outputs of the node whose rule is starting.
        self.op, self.wanted = "", 1
        self._functions = {(it.domain, it.name, it.overload): it for it in model.functions}
        self._rules, self._kept, self._folder = rules, kept, folder
        self._numbers, self._active = itertools.count(), set[tuple[str, Rule]]()

    def value(self, ty: onnx.TypeProto, constant: np.ndarray | None = None) -> Tensor:
        self.values.append(Tensor(self, f"v{next(self._numbers)}", ty, constant))
        return self.values[-1]

    def constant(self, data: Any, dtype: Any = None) -> Tensor:
        array = np.asarray(data, dtype)
        ty = helper.make_tensor_type_proto(
            helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        if array.size <= MAX_CONSTANT_ELEMENTS or array.dtype.kind == "V" and array.itemsize == 1:
            return self.value(ty, array)
        weight = self.value(ty)
        self.weights[weight.name] = array
        return weight

    def stored(self, tensor: onnx.TensorProto) -> Tensor:
        return self.constant(numpy_helper.to_array(tensor, self._folder))

    def __getattr__(self, op: str) -> Callable[..., Any]:
        if not op[0].isupper():
            raise AttributeError(op)

        def add(*inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
            tensors = [it for it in inputs[op == "Where" :] if isinstance(it, Tensor)]
            like = tensors[0].dtype if tensors else None

            def tensor(it: Any) -> Tensor | None:
                if it is None or isinstance(it, Tensor):
                    return it
                return self.constant(
                    it, np.int64 if isinstance(it, list) else getattr(it, "dtype", like)
                )

            node = helper.make_node(
                op, [], [f"y{number}" for number in range(outputs)], **attributes
            )
            results = self._add(node, list(map(tensor, inputs)), {})
            return results[0] if outputs == 1 else results

        return add

    def of_torch(self, op: str, x: Tensor, shape: list[int] | None = None) -> Tensor:
        """An op of PyTorch's that takes one tensor. Without a `shape`, its result has that of `x`."""
        ty = x.type if shape is None else helper.make_tensor_type_proto(x.element, shape)
        return self._emit(helper.make_node(f"aten.{op}", [x.name], []), [ty])[0]

    def add_all(
        self, nodes: Iterable[onnx.NodeProto], scope: Scope, declared: dict[str, onnx.TypeProto]
    ) -> None:
        """Adds nodes whose inputs `scope` has, and puts their outputs there."""
        for node in nodes:
            if missing := [name for name in node.input if name and name not in scope]:
                raise Unsupported(f"nothing before it gives `{missing[0]}`")
            results = self._add(node, [scope[name] if name else None for name in node.input], scope)
            for name, result in zip(node.output, results, strict=False):
                if name and name in declared:
                    _refine(result.type, declared[name])
                scope[name] = result

    def add_graph(self, graph: onnx.GraphProto, scope: Scope) -> list[Tensor]:
        scope = scope | {it.name: self.stored(it) for it in graph.initializer}
        self.add_all(graph.node, scope, declared_types(graph))
        return [scope[it.name] for it in graph.output]

    def outputs(self, results: Iterable[Tensor]) -> list[onnx.ValueInfoProto]:
        """Each gets a node of its own, since a graph can't give one value twice."""
        copies = [
            self._emit(helper.make_node("Identity", [it.name], []), [it.type])[0] for it in results
        ]
        return [helper.make_value_info(it.name, it.type) for it in copies]

    def _add(self, node: onnx.NodeProto, inputs: list[Tensor | None], scope: Scope) -> list[Tensor]:
        op, attributes = node.op_type, {it.name: _attribute(it) for it in node.attribute}
        if function := self._functions.get((node.domain, op, node.overload)):
            return self._inline(function, node, inputs, function.attribute_proto)
        domain = "" if node.domain == "ai.onnx" else node.domain
        if not onnx.defs.has(op, self.opsets.get(domain, 0), domain):
            raise Unsupported(
                f"ONNX has no op `{op}`" if not domain else f"it is of the domain `{domain}`"
            )
        if known := self._known(op, inputs, attributes, scope):
            return known
        for rule in self._rules.get(op, []):
            # A rule may use its own op.
            if (op, rule) not in self._active:
                self._active.add((op, rule))
                self.op, self.wanted = op, sum(map(bool, node.output))
                results = rule(self, *inputs, **attributes)
                self._active.remove((op, rule))
                if results is not None:
                    return [results] if isinstance(results, Tensor) else list(results)
        schema = onnx.defs.get_schema(op, self.opsets[domain], domain)
        new = self._renamed(node, inputs, scope)
        if (
            op not in self._kept
            and not has_graphs(node)
            and (function := self._definition(schema, new, inputs))
        ):
            defaults = [
                it.default_value for it in schema.attributes.values() if it.default_value.name
            ]
            return self._inline(function, node, inputs, defaults)
        given = [it for it in inputs if it]
        constants = {
            it.name: numpy_helper.from_array(it.constant) for it in given if it.constant is not None
        }
        opsets = [helper.make_opsetid(*it) for it in self.opsets.items()]
        visible = {it.name: it.type for it in [*given, *(self.values if has_graphs(node) else [])]}
        try:
            found = onnx.shape_inference.infer_node_outputs(
                schema, new, visible, constants, None, opsets
            )
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            raise Unsupported(str(error).splitlines()[0]) from error
        types = [found.get(name, onnx.TypeProto()) for name in new.output]
        if (
            op in FOLDED
            and len(constants) == len({it.name for it in given})
            and all(map(_is_small, types))
        ):
            return self._fold(new, given)
        return self._emit(new, types)

    def _known(
        self, op: str, inputs: list[Any], attributes: dict[str, Any], scope: Scope
    ) -> list[Tensor] | None:
        """The outputs of a node that needs no code."""
        if op == "Constant":
            [(name, value)] = attributes.items()
            if name not in ("value", "value_int", "value_ints", "value_float", "value_floats"):
                raise Unsupported(f"it has a `{name}`")
            dtype = np.int64 if "int" in name else np.float32
            return [self.stored(value) if name == "value" else self.constant(value, dtype)]
        if op == "Identity":
            return inputs
        if op == "Shape" and inputs[0].extents is not None:
            extents = inputs[0].extents[attributes.get("start") : attributes.get("end")]
            return None if None in extents else [self.constant(extents, np.int64)]
        if op == "Size" and inputs[0].is_static:
            return [self.constant(math.prod(inputs[0].shape), np.int64)]
        if op == "If" and inputs[0].constant is not None:
            return self.add_graph(
                attributes["then_branch" if inputs[0].constant.item() else "else_branch"], scope
            )
        return None

    def _renamed(
        self, node: onnx.NodeProto, inputs: list[Tensor | None], scope: Scope
    ) -> onnx.NodeProto:
        names = [it.name if it else "" for it in inputs]
        outputs = [f"y{number}" if name else "" for number, name in enumerate(node.output)]
        for side in (names, outputs):
            while side and not side[-1]:
                side.pop()
        new = helper.make_node(
            node.op_type, names, outputs, domain=node.domain.removeprefix("ai.onnx") and node.domain
        )
        for attribute in node.attribute:
            is_graph = attribute.type == onnx.AttributeProto.GRAPH
            new.attribute.append(
                helper.make_attribute(attribute.name, self._subgraph(attribute.g, scope))
                if is_graph
                else attribute
            )
        return new

    def _subgraph(self, graph: onnx.GraphProto, scope: Scope) -> onnx.GraphProto:
        outer, self.nodes, first = self.nodes, [], len(self.values)
        arguments = {it.name: self.value(it.type) for it in graph.input}
        outputs = self.outputs(self.add_graph(graph, scope | arguments))
        nodes, self.nodes = self.nodes, outer
        inputs = [helper.make_value_info(it.name, it.type) for it in arguments.values()]
        inner = [helper.make_value_info(it.name, it.type) for it in self.values[first:]]
        return helper.make_graph(nodes, graph.name, inputs, outputs, value_info=inner)

    def _definition(
        self, schema: Any, node: onnx.NodeProto, inputs: list[Tensor | None]
    ) -> onnx.FunctionProto | None:
        """The body of an op that ONNX defines as a function."""

        def latest(versions: list[int]) -> int:
            return max((it for it in versions if it <= self.opsets[schema.domain]), default=0)

        if version := latest(schema.function_opset_versions):
            body = schema.get_function_with_opset_version(version)
        elif version := latest(schema.context_dependent_function_opset_versions):
            types = [(it.type if it else onnx.TypeProto()).SerializeToString() for it in inputs]
            body = schema.get_context_dependent_function_with_opset_version(
                version, node.SerializeToString(), types
            )
        else:
            return None
        return onnx.FunctionProto.FromString(body) if body else None

    def _inline(
        self,
        function: onnx.FunctionProto,
        call: onnx.NodeProto,
        inputs: list[Tensor | None],
        defaults: Iterable[onnx.AttributeProto],
    ) -> list[Tensor]:
        attributes = {it.name: it for it in [*defaults, *call.attribute]}
        scope = {name: it for name, it in zip(function.input, inputs, strict=False) if it}
        body = helper.make_graph(function.node, "", [], [])
        self.opsets = {it.domain: it.version for it in function.opset_import} | self.opsets
        for node in nodes_in(body):
            node.input[:] = [
                "" if it in function.input and it not in scope else it for it in node.input
            ]
            own = [
                it
                for it in node.attribute
                if not it.ref_attr_name or it.ref_attr_name in attributes
            ]
            for attribute in own:
                if attribute.ref_attr_name:
                    name = attribute.name
                    attribute.CopyFrom(attributes[attribute.ref_attr_name])
                    attribute.name = name
            del node.attribute[:]
            node.attribute.extend(own)
        self.add_all(body.node, scope, {})
        # An output that the call leaves out may be missing from the body.
        return [scope.get(name) or self.value(onnx.TypeProto()) for name in function.output]

    def _fold(self, node: onnx.NodeProto, inputs: list[Tensor]) -> list[Tensor]:
        from onnx.reference import ReferenceEvaluator

        try:
            with np.errstate(all="ignore"):
                results = ReferenceEvaluator(node, opsets=self.opsets).run(
                    None, {it.name: it.constant for it in inputs}
                )
        except (ValueError, IndexError, TypeError) as error:
            raise Unsupported(str(error)) from error
        return [self.constant(it) for it in results]

    def _emit(self, node: onnx.NodeProto, types: list[onnx.TypeProto]) -> list[Tensor]:
        results = [self.value(onnx.TypeProto.FromString(ty.SerializeToString())) for ty in types]
        is_wanted = [bool(name) for name in node.output] or [True]
        node.output[:] = [
            it.name if wanted else "" for it, wanted in zip(results, is_wanted, strict=False)
        ]
        node.name = self.origin
        self.nodes.append(node)
        return results


def declared_types(graph: onnx.GraphProto) -> dict[str, onnx.TypeProto]:
    return {it.name: it.type for it in [*graph.value_info, *graph.output]}


def has_graphs(node: onnx.NodeProto) -> bool:
    return any(it.type == onnx.AttributeProto.GRAPH for it in node.attribute)


def nodes_in(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_in(attribute.g)


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _is_small(ty: onnx.TypeProto) -> bool:
    dims = ty.tensor_type.shape.dim
    is_static = ty.tensor_type.HasField("shape") and all(it.HasField("dim_value") for it in dims)
    return is_static and math.prod(it.dim_value for it in dims) <= MAX_CONSTANT_ELEMENTS


def _refine(ty: onnx.TypeProto, declared: onnx.TypeProto) -> None:
    """Adds what the model declares to what has been worked out."""
    if (
        not ty.WhichOneof("value")
        or declared.HasField("tensor_type")
        and not ty.tensor_type.HasField("shape")
    ):
        ty.CopyFrom(declared)
    elif len(ty.tensor_type.shape.dim) == len(declared.tensor_type.shape.dim):
        for own, other in zip(
            ty.tensor_type.shape.dim, declared.tensor_type.shape.dim, strict=True
        ):
            if not own.HasField("dim_value") and other.dim_value > 0:
                own.dim_value = other.dim_value
