"""Saves a model in memory where the program can read it, and leaves the model as it was.

Neither onnx nor torch is imported here: whoever holds one of their models has done that.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any, BinaryIO, Protocol, Union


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
Model = Union[StrPath, bytes, bytearray, memoryview, _ModelProto, _ONNXProgram, _ExportedProgram]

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


def lacks_weights(model: Any) -> bool:
    """Whether it refers to files of weights, which it names relative to a folder unknown here."""
    tensors = model.graph.initializer if _is(model, "onnx", "ModelProto") else ()
    return any(tensor.data_location == tensor.EXTERNAL for tensor in tensors)


def save(model: Any, path: Path) -> None:
    """Weights may go into a second file in the same folder."""
    __tracebackhide__ = True
    if isinstance(model, (bytes, bytearray, memoryview)):
        path.write_bytes(model)
    elif _is(model, "onnx", "ModelProto"):
        _save_proto(model, path)
    elif _is(model, "torch.onnx", "ONNXProgram"):
        model.save(str(path))
    elif _is(model, "torch.export", "ExportedProgram"):
        sys.modules["torch.export"].save(model, str(path))
    else:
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
