"""The programs that are compared on models. Each infers shapes; none writes a model."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Program:
    name: str
    command: tuple[str, ...]  # The input's path is appended.
    success: tuple[int, ...] = (0,)
    environment: dict[str, str] = field(default_factory=dict)
    prepare: Callable[[], object] = lambda: None  # Before each run, and not timed.


def tensor_tidy(folder: Path) -> Program:
    return Program("tensor-tidy", (str(folder / "tensor-tidy"), "check"), success=(0, 1))


def python_peer(name: str, setup: str, work: str) -> Program:
    script = f"import sys, onnx; {setup}; model = onnx.load(sys.argv[1]); {work}"
    return Program(name, (sys.executable, "-c", script))


PEERS = (
    python_peer(
        "onnx infer_shapes",
        "from onnx.shape_inference import infer_shapes",
        "infer_shapes(model, data_prop=True)",
    ),
    python_peer(
        "ONNX Runtime symbolic_shape_infer",
        "from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference",
        "SymbolicShapeInference.infer_shapes(model, auto_merge=True)",
    ),
    # Only the inference step: slim() would repeat it between rounds of rewriting.
    python_peer(
        "OnnxSlim shape_infer", "from onnxslim.core import shape_infer", "shape_infer(model)"
    ),
)
