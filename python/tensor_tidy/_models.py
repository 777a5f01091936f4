"""Saves a model in memory where the program can read it, and leaves the model as it was.

Neither onnx nor torch is imported here: whoever holds one of their models has done that.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, Protocol, Union

from ._reports import Error


class _ModelProto(Protocol):
    @property
    def ir_version(self) -> int: ...


class _ONNXProgram(Protocol):
    @property
    def model_proto(self) -> object: ...


class _ExportedProgram(Protocol):
    @property
    def graph_signature(self) -> object: ...


StrPath = Union[str, "os.PathLike[str]"]
# `torch.onnx.export` is declared to return None too, whatever its arguments. `save` refuses that.
OnnxModel = Union[StrPath, bytes, bytearray, memoryview, _ModelProto, _ONNXProgram, None]
Model = Union[OnnxModel, _ExportedProgram]

_ZIP_START = b"PK\x03\x04"
_PROTOBUF_LIMIT = 2**31
# As in `onnx.save`. Smaller tensors are shapes and axes, which runtimes want in the graph.
_SMALLEST_WEIGHT = 1024


def _is(model: object, module: str, name: str) -> bool:
    return isinstance(model, getattr(sys.modules.get(module), name, ()))


def is_archive(model: object) -> bool:
    """Whether it is saved as `.pt2`, and not as ONNX."""
    if isinstance(model, (bytes, bytearray, memoryview)):
        return bytes(model[: len(_ZIP_START)]) == _ZIP_START
    return _is(model, "torch.export", "ExportedProgram")


def require_fixable(model: Any) -> None:
    __tracebackhide__ = True
    if _is(model, "torch.export", "ExportedProgram"):
        raise Error(
            "`fix` takes ONNX; convert the program first, with `torch.onnx.export(program)`"
        )
    if is_archive(model):
        raise Error(
            "`fix` takes ONNX, and these bytes are a zip archive, such as `torch.save` and "
            "`torch.export.save` write; export the model with `torch.onnx.export`"
        )
    # It names its files of weights relative to a folder that is unknown here.
    tensors = model.graph.initializer if _is(model, "onnx", "ModelProto") else ()
    if any(tensor.data_location == tensor.EXTERNAL for tensor in tensors):
        raise Error(
            "the model's weights are in another file, as after `load_external_data=False` or "
            "`save_as_external_data=True`; pass the model's path, or load it with its weights"
        )


def save(model: Any, path: Path) -> None:
    """Weights may go into a second file in the same folder."""
    __tracebackhide__ = True
    write = _writer_for(model)
    try:
        write(path)
    except Exception as error:  # PyTorch has no one class for what it cannot save.
        raise Error(
            f"the model could not be saved for the program to read: {type(error).__name__}: {error}"
        ) from error


def _writer_for(model: Any) -> Callable[[Path], object]:
    __tracebackhide__ = True
    if isinstance(model, (bytes, bytearray, memoryview)):
        return lambda path: path.write_bytes(model)
    if _is(model, "onnx", "ModelProto"):
        return lambda path: _save_proto(model, path)
    if _is(model, "torch.onnx", "ONNXProgram"):
        return lambda path: model.save(str(path))
    if _is(model, "torch.export", "ExportedProgram"):
        return lambda path: sys.modules["torch.export"].save(model, str(path))
    advice = ""
    if _is(model, "torch.nn", "Module"):
        advice = "; export it first, with `torch.onnx.export` or `torch.export.export`"
    elif model is None:
        advice = "; `torch.onnx.export` returns the model only with `dynamo=True`"
    raise TypeError(
        "expected a path, bytes, an onnx.ModelProto, a torch.onnx.ONNXProgram or a "
        f"torch.export.ExportedProgram, but got {type(model).__name__}{advice}"
    )


def _save_proto(model: Any, path: Path) -> None:
    # Past its limit, protobuf raises one of these or writes what it cannot read back.
    try:
        data = model.SerializeToString()
    except (ValueError, sys.modules["google.protobuf.message"].EncodeError):
        data = None
    if data is None or len(data) >= _PROTOBUF_LIMIT:
        # `onnx.save` would do this by taking the weights out of the caller's model.
        outline = type(model)()
        with open(f"{path}.data", "wb") as weights:
            _copy_without_weights(model, outline, weights)
        data = outline.SerializeToString()
    path.write_bytes(data)


def _copy_without_weights(source: Any, copy: Any, weights: BinaryIO) -> None:
    """Copies a protobuf message, with its large tensors as external data in `weights`."""
    copy.SetInParent()  # A message that is there but empty, such as a scalar's shape, must stay.
    data = None
    for field, value in source.ListFields():
        is_list = hasattr(value, "extend")
        if field.name == "raw_data" and len(value) >= _SMALLEST_WEIGHT:
            data = value
        elif field.message_type is None:
            if is_list:
                getattr(copy, field.name).extend(value)
            else:
                setattr(copy, field.name, value)
        elif is_list:
            for each in value:
                _copy_without_weights(each, getattr(copy, field.name).add(), weights)
        else:
            _copy_without_weights(value, getattr(copy, field.name), weights)
    if data is not None:
        copy.data_location = copy.EXTERNAL
        del copy.external_data[:]
        name = os.path.basename(weights.name)
        for key, text in (("location", name), ("offset", weights.tell()), ("length", len(data))):
            copy.external_data.add(key=key, value=str(text))
        weights.write(data)
