"""The models that are measured. Generated ones are kept in a cache folder."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper

BATCH, TOKENS, HEADS = 1, 128, 4


class Encoder:
    """A stack of transformer layers, with operators and names as PyTorch's exporter writes them."""

    def __init__(self, width: int, shared_weights: bool) -> None:
        self.width = width
        self.shared_weights = shared_weights
        self.model = helper.make_model(
            helper.make_graph([], "encoder", [self.states("x")], []),
            opset_imports=[helper.make_opsetid("", 17)],
            ir_version=8,
        )
        self.graph = self.model.graph
        self.last = "x"
        self.layers = 0
        self.scope = ""
        self.weight_bytes = 0
        self.weight_names: set[str] = set()

    def states(self, name: str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [BATCH, TOKENS, self.width])

    def op(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        name = f"/encoder/layer.{self.layers}/{self.scope}/{op_type}_{len(self.graph.node)}"
        output = f"{name}_output_0"
        self.graph.node.append(helper.make_node(op_type, inputs, [output], name, **attributes))
        return output

    def constant(self, value: float | list[int], dtype: type = np.int64) -> str:
        return self.op("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def weight(self, role: str, *shape: int) -> str:
        layer = 0 if self.shared_weights else self.layers
        name = f"encoder.layer.{layer}.{self.scope}.{role}"
        if name not in self.weight_names:
            values = np.full(shape, 0.01, np.float32)
            self.graph.initializer.append(numpy_helper.from_array(values, name))
            self.weight_names.add(name)
            self.weight_bytes += values.nbytes
        return name

    def linear(self, scope: str, x: str, rows: int, columns: int) -> str:
        self.scope = scope
        product = self.op("MatMul", x, self.weight("weight", rows, columns))
        return self.op("Add", product, self.weight("bias", columns))

    def add_and_norm(self, x: str, skip: str) -> str:
        parameters = (self.weight(f"norm.{role}", self.width) for role in ("weight", "bias"))
        return self.op("LayerNormalization", self.op("Add", x, skip), *parameters, axis=-1)

    def heads(self, scope: str, x: str, perm: list[int]) -> str:
        projected = self.linear(scope, x, self.width, self.width)
        split = self.op("Reshape", projected, self.constant([BATCH, TOKENS, HEADS, -1]))
        return self.op("Transpose", split, perm=perm)

    def attention(self, x: str) -> str:
        query = self.heads("query", x, [0, 2, 1, 3])
        key = self.heads("key", x, [0, 2, 3, 1])
        value = self.heads("value", x, [0, 2, 1, 3])
        self.scope = "attention"
        scores = self.op("Div", self.op("MatMul", query, key), self.constant(4, np.float32))
        mixed = self.op("MatMul", self.op("Softmax", scores, axis=-1), value)
        leading = self.op("Gather", self.op("Shape", x), self.constant([0, 1]), axis=0)
        target = self.op("Concat", leading, self.constant([self.width]), axis=0)
        merged = self.op("Reshape", self.op("Transpose", mixed, perm=[0, 2, 1, 3]), target)
        return self.add_and_norm(self.linear("projection", merged, self.width, self.width), x)

    def feed_forward(self, x: str) -> str:
        up = self.linear("up", x, self.width, 4 * self.width)
        active = self.op("Mul", up, self.op("Sigmoid", up))
        return self.add_and_norm(self.linear("down", active, 4 * self.width, self.width), x)

    def add_layer(self) -> None:
        self.last = self.feed_forward(self.attention(self.last))
        self.layers += 1

    def finish(self) -> onnx.ModelProto:
        self.graph.output.append(self.states(self.last))
        return self.model


def heavy(weight_bytes: int) -> onnx.ModelProto:
    encoder = Encoder(width=1024, shared_weights=False)
    while encoder.weight_bytes < weight_bytes:
        encoder.add_layer()
    return encoder.finish()


def deep(nodes: int) -> onnx.ModelProto:
    """The layers share their weights, so that the graph is all that grows."""
    encoder = Encoder(width=32, shared_weights=True)
    encoder.add_layer()
    for _ in range(nodes // len(encoder.graph.node) - 1):
        encoder.add_layer()
    while len(encoder.graph.node) < nodes:
        encoder.last = encoder.op("Tanh", encoder.last)
    return encoder.finish()


def generated(name: str, build: Callable[[], onnx.ModelProto]) -> Callable[[Path], Path]:
    def locate(cache: Path) -> Path:
        version = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]
        path = cache / f"{name}.{version}.onnx"
        if not path.exists():
            cache.mkdir(parents=True, exist_ok=True)
            for outdated in cache.glob(f"{name}.*.onnx"):
                outdated.unlink()
            partial = path.with_suffix(".partial")
            partial.write_bytes(build().SerializeToString())
            partial.rename(path)
        return path

    return locate


def minilm(_cache: Path) -> Path:
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


@dataclass(frozen=True)
class Case:
    title: str
    locate: Callable[[Path], Path]  # Takes the cache folder.


CASES = {
    "minilm": Case("all-MiniLM-L6-v2", minilm),
    "1gb": Case("1 GB of inline weights", generated("1gb", lambda: heavy(10**9))),
    "10k": Case("10,000 nodes", generated("10k", lambda: deep(10_000))),
    "100k": Case("100,000 nodes", generated("100k", lambda: deep(100_000))),
}
