"""OpenVINO's ONNX front end and CPU plugin. It needs the `openvino` package."""

import importlib
import sys
from functools import cache
from pathlib import Path
from typing import Any

from . import Refused

TARGET = "xeon:openvino"


@cache
def sdk() -> Any:
    # The package imports its converter if it can, and the converter reports usage on import.
    blocked: dict[str, Any] = {"openvino.tools.ovc": None, "openvino_telemetry": None}
    sys.modules.update(blocked)
    return importlib.import_module("openvino")


@cache
def core() -> Any:
    return sdk().Core()


def version() -> str:
    return str(sdk().get_version()).partition("-")[0]


def ask(model: Path) -> None:
    # The default precision depends on the processor, and the answers should not.
    options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    compiler = core()
    try:
        compiler.compile_model(compiler.read_model(model), "CPU", options)
    except Exception as error:
        raise Refused(str(error)) from error
