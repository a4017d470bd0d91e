"""An ONNX file, through IREE's importer."""

import bisect
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnx.inliner
import onnx.version_converter
from google.protobuf.message import DecodeError
from iree.compiler import ir
from iree.compiler.extras import onnx_importer
from onnx import helper, numpy_helper

from . import (  # noqa: F401 - they add rules
    onnx_axes,
    onnx_quantized,
    onnx_rules,
    onnx_sampling,
    onnx_windows,
    torch_dialect,
)
from .lowering import Program
from .onnx_ops import (
    MAX_CONSTANT_ELEMENTS,
    Graph,
    Scope,
    Tensor,
    Unsupported,
    declared_types,
    nodes_in,
)
from .refusal import Refusal
from .weights import Weights

# Older models are converted to this version, for which the rules are written.
OPSET = 21
STANDS_FOR = "torch.onnx.stands_for"


def convert(path: Path, name: str) -> None:
    model = Model(path, name)
    nodes = model.graph.nodes
    if _survives(lambda: model.lower(len(nodes))):
        return
    # The importer has failed without naming a node. The shortest such start of the graph does.
    count = bisect.bisect_left(
        range(1, len(nodes)), True, key=lambda it: not _survives(lambda: model.lower(it))
    )
    raise model.refusal(nodes[count].name, "the importer fails on it")


def _survives(work: Callable[[], None]) -> bool:
    """Runs `work` in a child, which writes its own refusal."""
    Path("refusal.json").unlink(missing_ok=True)
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        work()
    except Refusal as refusal:
        if "(node `" not in refusal.message:
            sys.exit(refusal.message)
        refusal.save()
    sys.exit()


class Model:
    """A model whose nodes are rewritten, and named by the number of the node that they stem from."""

    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        try:
            self.source = onnx.load(path, format="protobuf", load_external_data=False)
            if not self.source.graph.output:
                raise DecodeError("it has no graph with outputs")
            self._read(str(path.parent))
        except (DecodeError, onnx.checker.ValidationError, OSError, ValueError) as error:
            raise Refusal(f"cannot read it as an ONNX model: {error}") from error

    def _read(self, folder: str) -> None:
        source = self.source.graph
        stored = {it.name: it for it in source.initializer}
        self.inputs = [it for it in source.input if it.name not in stored]
        for port in [*self.inputs, *source.output]:
            if (
                port.type.WhichOneof("value") not in (None, "tensor_type")
                or port.type.tensor_type.elem_type == onnx.TensorProto.STRING
            ):
                user = next(
                    (it.op_type for it in source.node if port.name in [*it.input, *it.output]),
                    "Identity",
                )
                raise Refusal(f"`{user}` can't be compiled: `{port.name}` is no tensor of numbers")
        weights = {
            name: numpy_helper.to_array(it, folder)
            for name, it in stored.items()
            if np.prod(it.dims) > MAX_CONSTANT_ELEMENTS
        }
        self.source = _upgraded(self.source, weights)
        source, self.graph = (
            self.source.graph,
            Graph(self.source, onnx_rules.RULES, onnx_rules.KEPT, folder),
        )
        self.arguments = [self.graph.value(it.type) for it in self.inputs]
        scope: Scope = {port.name: it for port, it in zip(self.inputs, self.arguments, strict=True)}
        scope |= {name: self.graph.constant(data) for name, data in weights.items()}
        scope |= {it.name: self.graph.stored(it) for it in source.initializer}
        declared = declared_types(source)
        for number, node in enumerate(source.node):
            self.graph.origin = str(number)
            try:
                self.graph.add_all([node], scope, declared)
            except (Unsupported, TypeError) as error:
                # A rule raises the latter for an attribute that it does not know.
                raise self.refusal(str(number), str(error)) from error
        if missing := [it.name for it in source.output if it.name not in scope]:
            raise Refusal(f"no node gives the output `{missing[0]}`")
        self.outputs = self.graph.outputs(scope[it.name] for it in source.output)

    def describe(self, origin: str) -> str:
        if not origin:
            return "the model"
        node = self.source.graph.node[int(origin)]
        label = node.name or next(iter(node.output), "")
        return re.sub(r'[^ -~]|["\\]', "?", f"`{node.op_type}` (node `{label}`)")

    def refusal(self, origin: str, reason: str) -> Refusal:
        return Refusal(f"{self.describe(origin)} can't be compiled: {reason}")

    def lower(self, count: int) -> None:
        """Writes the program of the first `count` nodes."""
        nodes, values = self.graph.nodes[:count], self.graph.values
        graph = helper.make_graph(nodes, "main", [], self.outputs)
        for node in nodes_in(graph):
            if node.op_type.startswith("aten."):
                # The importer only takes ops that have a schema.
                node.attribute.append(helper.make_attribute("stands_for", node.op_type))
                node.op_type = "Identity"
        if count < len(self.graph.nodes):
            made = {name for node in nodes for name in node.output} - {
                name for node in nodes for name in node.input
            }
            del graph.output[:]
            graph.output.extend(_info(it) for it in values if it.name in made)
        used = {name for node in nodes_in(graph) for name in node.input}
        weights = [it for it in values if it.name in self.graph.weights and it.name in used]
        graph.input.extend(map(_info, self.arguments + weights))
        graph.value_info.extend(_info(it) for it in values if it.type.WhichOneof("value"))
        graph.initializer.extend(
            numpy_helper.from_array(it.constant, it.name)
            for it in values
            if it.constant is not None and it.name in used
        )
        opsets = [helper.make_opsetid(*it) for it in ({"": OPSET} | self.graph.opsets).items()]
        with self._imported(helper.make_model(graph, opset_imports=opsets)) as program:
            torch_dialect.lower(program, torch_dialect.FROM_ONNX)
            self._finish(program, weights)
            program.write()

    def _imported(self, model: onnx.ModelProto) -> Program:
        info = onnx_importer.ModelInfo(model)
        program = Program(info.create_module(), self.name, Weights())
        importer = onnx_importer.NodeImporter.define_function(
            info.main_graph, program.module.operation
        )
        try:
            importer.import_all()
        except (onnx_importer.OnnxImportError, ir.MLIRError) as error:
            raise self.refusal(self._failing(program, model), str(error).splitlines()[0]) from error
        with program:
            for op in program.ops():
                if STANDS_FOR in op.attributes:
                    op = _replaced(op)
                number = re.fullmatch(r'loc\("(\d+)"\)', str(op.location))
                origin = self.describe(number[1] if number else "")
                place = ir.Location.file(f"{self.name}, {origin}" if number else self.name, 0, 0)
                op.location = ir.Location.name(f"op: {origin}", place)
        return program

    @staticmethod
    def _failing(program: Program, model: onnx.ModelProto) -> str:
        """The origin of the first node that has not become an op."""
        block = program.module.body.operations[0].regions[0].blocks[0]
        done = sum(bool(re.fullmatch(r'loc\("\d+"\)', str(op.location))) for op in block.operations)
        return model.graph.node[min(done, len(model.graph.node) - 1)].name

    def _finish(self, program: Program, weights: list[Tensor]) -> None:
        """Turns the weights back into constants, and names the function and its arguments."""
        function = next(
            op
            for op in program.ops()
            if op.name == "func.func" and op.attributes["sym_name"].value == "main"
        )
        block, count = function.regions[0].blocks[0], len(self.inputs)
        for weight in reversed(weights):
            argument = block.arguments[len(block.arguments) - 1]
            value = ir.Attribute.parse(
                program.weights.add(self.graph.weights[weight.name], argument.type)
            )
            with ir.InsertionPoint.at_block_begin(block), function.location:
                constant = ir.Operation.create(
                    "arith.constant", [argument.type], attributes={"value": value}
                )
            argument.replace_all_uses_with(constant.result)
            block.erase_argument(len(block.arguments) - 1)
        signature = function.attributes["function_type"].value
        function.attributes["function_type"] = ir.TypeAttr.get(
            ir.FunctionType.get(list(signature.inputs)[:count], list(signature.results))
        )
        names = [ir.DictAttr.get({"kerf.name": ir.StringAttr.get(it.name)}) for it in self.inputs]
        function.attributes["arg_attrs"] = ir.ArrayAttr.get(names)


def _replaced(op: ir.Operation) -> ir.Operation:
    with ir.InsertionPoint(op), op.location:
        new = ir.Operation.create(
            f"torch.{op.attributes[STANDS_FOR].value}", [op.result.type], list(op.operands)
        )
    op.result.replace_all_uses_with(new.result)
    op.erase()
    return new


def _info(value: Tensor) -> onnx.ValueInfoProto:
    return helper.make_value_info(value.name, value.type)


def _upgraded(model: onnx.ModelProto, weights: dict[str, np.ndarray]) -> onnx.ModelProto:
    """The model without its weights, and in a version of ONNX that is not older than `OPSET`."""
    graph = model.graph
    for number in reversed(range(len(graph.initializer))):
        if (tensor := graph.initializer[number]).name in weights:
            if all(it.name != tensor.name for it in graph.input):
                graph.input.append(
                    helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
                )
            del graph.initializer[number]
    version = next((it.version for it in model.opset_import if it.domain in ("", "ai.onnx")), OPSET)
    if version >= OPSET:
        return model
    try:
        model.ir_version = max(model.ir_version, 10)
        flat = onnx.inliner.inline_local_functions(model) if model.functions else model
        return onnx.version_converter.convert_version(flat, OPSET)
    except (
        RuntimeError,
        onnx.version_converter.ConvertError,
        onnx.shape_inference.InferenceError,
    ) as error:
        reason = str(error).split("failed: ")[-1]
        ops = sorted(
            {f"`{it.op_type}`" for it in graph.node if it.op_type in reason}
            or {f"`{it.op_type}`" for it in graph.node}
        )
        raise Refusal(
            f"{', '.join(ops[:8])} can't be converted from opset {version}: {reason}"
        ) from error
