"""PyTorch/XLA on its CPU device. Needs torch, torch-xla, torchvision, onnx2fx and onnx2pytorch.

It takes no ONNX, so a converter turns the case into a PyTorch program. The first converter whose
program runs in plain PyTorch, and gives a node test's expected outputs, is used; with none there
is no answer. That program is then run on the XLA device, and its outputs are fetched.

Refused: an exception, or an operator that falls back to the CPU.
Not counted, being the converter's doing: reading a value on the host (it reads axes and sizes from
tensors), and creating a tensor without naming a device (each is moved to the XLA device).
Not seen: what only the TPU's compiler refuses, and fallbacks that the code takes only on a TPU.
"""

import copy
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import NoAnswer, Refused

TARGET = "tpu-v5e:torch-xla"
HOST_READ = "aten::_local_scalar_dense"
FREE_SIZES = (1, 32, 320)


def version() -> str:
    os.environ |= {
        "PJRT_DEVICE": "CPU",
        "OMP_NUM_THREADS": "1",
        "XLA_FLAGS": "--xla_backend_optimization_level=0 --xla_cpu_multi_thread_eigen=false",
    }
    import torch_xla

    return str(torch_xla.__version__)


def as_torch(array: Any) -> Any:
    import torch

    if array is None or isinstance(array, list):
        return array and [as_torch(item) for item in array]
    if array.dtype.isbuiltin == 1:
        return torch.from_numpy(array.copy())
    # NumPy lacks bfloat16 and the 8-bit floats, so PyTorch cannot take them directly.
    return torch.from_numpy(array.astype("float32")).to(getattr(torch, array.dtype.name))


def read_value(path: Path, declared: Any) -> Any:
    import onnx
    from onnx import numpy_helper

    data = path.read_bytes()
    if declared.type.HasField("sequence_type"):
        return as_torch(numpy_helper.to_list(onnx.SequenceProto.FromString(data)))
    if declared.type.HasField("optional_type"):
        return as_torch(numpy_helper.to_optional(onnx.OptionalProto.FromString(data)))
    return as_torch(numpy_helper.to_array(onnx.TensorProto.FromString(data)))


def examples(name: str, graph: Any) -> Iterator[tuple[list[Any], list[Any] | None]]:
    """Inputs and expected outputs: a node test's own, or else ones, at a few sizes."""
    import numpy
    import onnx
    from onnx.helper import tensor_dtype_to_np_dtype

    from utils.node_tests import node_tests

    stored = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in stored]
    data = node_tests() / name.partition("+")[0] / "test_data_set_0"
    if data.exists():
        # The files are numbered as in the form that stores no operand.
        original = [value.name for value in onnx.load(data.parent / "model.onnx").graph.input]
        yield (
            [read_value(data / f"input_{original.index(v.name)}.pb", v) for v in inputs],
            [read_value(data / f"output_{i}.pb", v) for i, v in enumerate(graph.output)],
        )
        return
    for size in FREE_SIZES:
        arrays = []
        for tensor in (value.type.tensor_type for value in inputs):
            sizes = [d.dim_value or (size if i else 1) for i, d in enumerate(tensor.shape.dim)]
            arrays.append(numpy.ones(sizes, tensor_dtype_to_np_dtype(tensor.elem_type)))
        yield as_torch(arrays), None


def working_program(path: Path) -> tuple[Any, list[Any]]:
    import onnx
    import onnx2fx
    import onnx2pytorch
    import torch
    from torch.utils._pytree import tree_leaves

    model = onnx.load(path)
    failures = []
    for convert in (onnx2fx.convert, onnx2pytorch.ConvertModel):
        for inputs, expected in examples(path.stem, model.graph):
            try:
                program = convert(copy.deepcopy(model)).eval()
                outputs = tree_leaves(program(*copy.deepcopy(inputs)))
                if expected is not None:
                    for got, want in zip(outputs, tree_leaves(expected), strict=True):
                        torch.testing.assert_close(
                            got.double(), want.double(), rtol=1e-2, atol=1e-3, equal_nan=True
                        )
                return program, inputs
            except Exception as error:
                failures.append(repr(error)[:300])
    raise NoAnswer("; ".join(failures))


def run_on_device(program: Any, inputs: list[Any]) -> None:
    import torch
    import torch_xla
    from torch.utils._pytree import tree_map_only

    device = torch_xla.device()

    def moved(values: Any) -> Any:
        return tree_map_only(torch.Tensor, lambda tensor: tensor.to(device), values)

    class OnDevice(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(
            self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            if function is torch.Tensor.numpy:
                return args[0].cpu().numpy()
            return function(*moved(args), **moved(kwargs or {}))

    program.to(device)
    with device, OnDevice():
        outputs = program(*moved(inputs))
    torch_xla.sync(wait=True)
    tree_map_only(torch.Tensor, torch.Tensor.cpu, outputs)


def ask(model: Path) -> None:
    import torch
    from torch_xla.debug import metrics

    with torch.no_grad():
        try:
            program, inputs = working_program(model)
        except (TypeError, AttributeError, NotImplementedError) as error:
            raise NoAnswer(f"PyTorch has no tensor for an input or output: {error!r}") from error
        metrics.clear_all()
        try:
            run_on_device(program, inputs)
        except Exception as error:
            raise Refused(repr(error)) from error
    if fallbacks := sorted(set(metrics.executed_fallback_ops()) - {HOST_READ}):
        raise Refused("falls back: " + ", ".join(fallbacks))
