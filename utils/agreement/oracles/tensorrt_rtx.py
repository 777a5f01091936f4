"""TensorRT-RTX, which parses and builds with no GPU. It shares TensorRT's ONNX parser.

Its environment needs the wheels `tensorrt-rtx-cu13-bindings` and `tensorrt-rtx-cu13-libs`, and
`onnx` for the values of the node tests' inputs.
"""

import functools
import importlib
from pathlib import Path
from typing import Any

from . import NoAnswer, Refused

TARGET = "h100:tensorrt"
# A profile must give each free size a value, and a model need not work with every value.
FREE_SIZES = (64, 1, 512)


def sdk() -> Any:
    # `tensorrt_rtx` is an alias from a package that has no wheel.
    return importlib.import_module("tensorrt_rtx_bindings")


def version() -> str:
    return f"tensorrt-rtx {sdk().__version__}"


@functools.cache
def recorder() -> Any:
    """The library keeps the first logger that it is given, so there is only one."""
    trt = sdk()
    errors: list[str] = []

    def log(_: Any, severity: Any, message: str) -> None:
        if int(severity) <= int(trt.ILogger.ERROR):
            errors.append(message)

    return type("Recorder", (trt.ILogger,), {"log": log, "errors": errors})()


def sample(model: Path, name: str) -> Any:
    """What the node test passes for this input, or None for any other model."""
    import onnx

    from utils.node_tests import node_tests

    for file in (node_tests() / model.stem.partition("+")[0]).glob("test_data_set_0/input_*.pb"):
        tensor = onnx.load_tensor(file)
        if tensor.name == name:
            return onnx.numpy_helper.to_array(tensor)
    return None


def fill(profile: Any, model: Path, network: Any, size: int) -> None:
    for tensor in map(network.get_input, range(network.num_inputs)):
        if tensor.is_shape_tensor:
            given = sample(model, tensor.name)
            if given is None:
                raise NoAnswer(f"the profile needs a value for {tensor.name}")
            values = [int(value) for value in given.flat]
            profile.set_shape_input(tensor.name, values, values, values)
        elif -1 in tensor.shape:
            given = sample(model, tensor.name)
            shape = [n if n >= 0 else size if axis else 1 for axis, n in enumerate(tensor.shape)]
            shape = shape if given is None else given.shape
            profile.set_shape(tensor.name, shape, shape, shape)


def ask(model: Path) -> None:
    trt, logger = sdk(), recorder()
    logger.errors.clear()
    builder = trt.Builder(logger)
    network = builder.create_network()
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(str(model)):
        errors = map(parser.get_error, range(parser.num_errors))
        raise Refused("parser: " + "; ".join(map(str, errors)))
    free = any(-1 in network.get_input(index).shape for index in range(network.num_inputs))
    for size in FREE_SIZES if free else FREE_SIZES[:1]:
        config = builder.create_builder_config()
        config.builder_optimization_level = 0
        # It cannot build for an H100; Ada is the nearest, with float8 and no float4.
        config.num_compute_capabilities = 1
        config.set_compute_capability(trt.ComputeCapability.SM89, 0)
        profile = builder.create_optimization_profile()
        fill(profile, model, network, size)
        config.add_optimization_profile(profile)
        if builder.build_serialized_network(network, config) is not None:
            return
    raise Refused("builder: " + "; ".join(logger.errors))
