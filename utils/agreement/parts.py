"""Takes some of a graph's nodes out as a model of their own."""

import json
import os
import subprocess
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .ask import QUIET

RANDOM = ("Random", "Bernoulli", "Multinomial", "Dropout")
ELEMENT_TYPES = {name.lower(): number for name, number in onnx.TensorProto.DataType.items()}
ELEMENT_TYPES |= {"float32": onnx.TensorProto.FLOAT, "float64": onnx.TensorProto.DOUBLE}


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for body in subgraphs(node):
            yield from all_nodes(body)


def reads(node: onnx.NodeProto) -> list[str]:
    """Its operands, and what its bodies take from the graph around them."""
    names = list(node.input)
    for body in subgraphs(node):
        own = {value.name for value in (*body.input, *body.initializer)}
        own.update(name for inner in body.node for name in inner.output)
        used = [name for inner in body.node for name in reads(inner)]
        names += [name for name in used + [out.name for out in body.output] if name not in own]
    return [name for name in names if name]


def tensor_types(program: Path, model: Path) -> dict[str, onnx.ValueInfoProto]:
    """From tensor-tidy, as ONNX's own inference loses the shapes that a graph computes."""
    command = [str(program), "shapes", "--format", "json", str(model)]
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode not in (0, 1):
        raise SystemExit(run.stderr or run.stdout)
    types = {}
    for name, tensor in json.loads(run.stdout)["tensors"].items():
        if element := ELEMENT_TYPES.get(tensor.get("dtype")):
            dims = tensor.get("dims")
            shape = None if dims is None else [n if isinstance(n, int) else None for n in dims]
            types[name] = helper.make_tensor_value_info(name, element, shape)
    return types


class Parts:
    """Nodes are named by their place in the graph."""

    def __init__(self, model: onnx.ModelProto, types: dict[str, onnx.ValueInfoProto]) -> None:
        self.model, graph = model, model.graph
        self.nodes = list(graph.node)
        self.reads = [reads(node) for node in self.nodes]
        self.producer = {out: at for at, node in enumerate(self.nodes) for out in node.output}
        self.weights = {tensor.name: tensor for tensor in graph.initializer}
        self.types = {value.name: value for value in graph.output} | types
        self.types |= {value.name: value for value in graph.input}
        self.results = {value.name for value in graph.output}
        self.constants = set(self.weights)
        for node, names in zip(self.nodes, self.reads, strict=True):
            fixed = self.constants.issuperset(names) and not node.op_type.startswith(RANDOM)
            if fixed or self.measures_static(node):
                self.constants.update(filter(None, node.output))

    def shape(self, name: str) -> list[int] | None:
        tensor = self.types.get(name, onnx.ValueInfoProto()).type.tensor_type
        known = tensor.HasField("shape") and all(d.HasField("dim_value") for d in tensor.shape.dim)
        return [dim.dim_value for dim in tensor.shape.dim] if known else None

    def measures_static(self, node: onnx.NodeProto) -> bool:
        return node.op_type in ("Shape", "Size") and self.shape(node.input[0]) is not None

    def is_constant(self, at: int) -> bool:
        return not self.constants.isdisjoint(self.nodes[at].output)

    def needed(self, chosen: Iterable[int], stored: Collection[str] = ()) -> list[int]:
        """Adds the producers of what cannot become an input: a constant, or an unknown shape."""
        kept, pending = set(), list(chosen)
        while pending:
            if (at := pending.pop()) not in kept:
                kept.add(at)
                for name in self.reads[at]:
                    stays = name in self.constants or self.shape(name) is None
                    if stays and name in self.producer and name not in stored:
                        pending.append(self.producer[name])
        return sorted(kept)

    def extract(self, kept: list[int], stored: dict[str, onnx.TensorProto]) -> onnx.ModelProto:
        nodes = [self.nodes[at] for at in kept]
        used = dict.fromkeys(name for at in kept for name in self.reads[at])
        made = {name for node in nodes for name in node.output}
        outputs = []
        for node in nodes:
            is_last = not any(name in used for name in node.output)
            outputs += [name for name in node.output if name in self.results or name and is_last]
        values = self.weights | stored
        outside = [name for name in used if name not in made]
        graph = helper.make_graph(
            nodes,
            "part",
            [self.types[name] for name in outside if name not in values],
            [self.types.get(name, onnx.ValueInfoProto(name=name)) for name in outputs],
            [values[name] for name in outside if name in values],
        )
        # Some compilers cannot work out a shape that the file declares.
        inner = made.difference(outputs)
        graph.value_info.extend(v for v in self.model.graph.value_info if v.name in inner)
        part = helper.make_model(graph, opset_imports=self.model.opset_import)
        part.ir_version = max(self.model.ir_version, 4)
        domains = {node.domain for node in all_nodes(graph)}
        if any(function.domain in domains for function in self.model.functions):
            part.functions.extend(self.model.functions)
        return part

    def evaluate(self, kept: list[int]) -> dict[str, onnx.TensorProto]:
        """The constants that these nodes compute, or none if ONNX Runtime cannot say."""
        os.environ.update(QUIET)
        import onnxruntime

        part = self.extract([at for at in kept if self.is_constant(at)], {})
        names = [name for node in part.graph.node for name in node.output if self.is_static(name)]
        del part.graph.output[:], part.graph.value_info[:]
        part.graph.output.extend(self.types[name] for name in names)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        try:
            feed = {}  # Only Shape and Size read these.
            for value in part.graph.input:
                element = helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
                feed[value.name] = np.zeros(self.shape(value.name) or (), element)
            values = onnxruntime.InferenceSession(part.SerializeToString(), options).run(
                names, feed
            )
        except Exception:  # Its errors have no common base of their own.
            return {}
        return {n: numpy_helper.from_array(v, n) for n, v in zip(names, values, strict=True)}

    def is_static(self, name: str) -> bool:
        return self.shape(name) is not None
