"""Rockchip's RKNN-Toolkit2, which compiles for the RK3588 on an x86 host.

It builds in float16, with no calibration. Only its log says which layers are left to the CPU.
Its environment needs Python 3.11 or 3.12.
"""

import contextlib
import importlib
import importlib.metadata
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import NoAnswer, Refused

TARGET = "rk3588:rknn"
# A row of the table of layers: its number, operator, type, device, shapes and costs, and name.
LAYER = re.compile(r"^D RKNN: \[[\d:.]+\] \d+ +(\w+) +\w+ +(CPU|NPU|GPU) .*?(\S+) *$", re.M)
# The copies into and out of the NPU's memory, which every model has.
BORDER = {"InputOperator", "OutputOperator"}
COLOUR = re.compile(r"\x1b\[[\d;]*m")


def version() -> str:
    return f"rknn-toolkit2 {importlib.metadata.version('rknn-toolkit2')}"


@contextlib.contextmanager
def output_to(log: Path) -> Iterator[None]:
    """The compiler is a native library, which writes to the descriptors."""
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with log.open("w") as file:
        for descriptor in saved:
            os.dup2(file.fileno(), descriptor)
    try:
        yield
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        for descriptor, copy in saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)


def build(model: Path) -> tuple[str, str]:
    """Returns why the build failed, or nothing, and its log."""
    api = importlib.import_module("rknn.api")
    model, failure = model.resolve(), ""
    # A verbose build leaves a copy of the model from each stage in the working folder.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        log = Path(scratch, "log")
        with output_to(log):
            toolkit = api.RKNN(verbose=True)
            toolkit.config(target_platform="rk3588")
            try:
                if toolkit.load_onnx(str(model)) or toolkit.build(do_quantization=False):
                    failure = "it returned an error"
            except Exception as error:
                # The toolkit puts a whole traceback into the message.
                cause = re.split(r"\n(?=[\w.]+: )", str(error))[-1]
                failure = " ".join(cause.split()) or repr(error)
            finally:
                toolkit.release()
        return failure, COLOUR.sub("", log.read_text(errors="replace"))


def judge(failure: str, log: str) -> None:
    if failure:
        raise Refused(failure)
    layers = LAYER.findall(log)
    if left := [name for op, device, name in layers if device != "NPU" and op not in BORDER]:
        raise Refused("on the CPU: " + ", ".join(left))
    # The compiler reports a layer that it cannot emit, and still returns success.
    if errors := re.findall(r"^E RKNN: (?:\[[\d:.]+\] )?(.*)", log, re.M):
        raise Refused("; ".join(dict.fromkeys(errors)))
    if not layers:
        raise NoAnswer("the log has no table of layers")


def ask(model: Path) -> None:
    judge(*build(model))
