"""What a value really was at run time, reduced to its type and its sizes."""

from dataclasses import dataclass

import numpy as np
import onnx


@dataclass(frozen=True)
class Truth:
    kind: str = "tensor"
    dtype: str | None = None
    shape: tuple[int, ...] | None = None
    elements: tuple["Truth", ...] = ()

    def __str__(self):
        if self.kind == "tensor":
            return f"{self.dtype}{list(self.shape)}"
        return f"{self.kind}({', '.join(map(str, self.elements))})"


def dtype_name(data_type):
    name = onnx.TensorProto.DataType.Name(data_type).lower()
    return {"float": "float32", "double": "float64"}.get(name, name)


def truth_of(value):
    """Takes a result of ONNX Runtime or a protobuf value from ONNX's test data."""
    match value:
        case np.ndarray():
            data_type = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
            return Truth(dtype=dtype_name(data_type), shape=value.shape)
        case onnx.TensorProto():
            return Truth(dtype=dtype_name(value.data_type), shape=tuple(value.dims))
        case list():
            return Truth("sequence", elements=tuple(map(truth_of, value)))
        case onnx.SequenceProto():
            return truth_of([*value.tensor_values, *value.sequence_values, *value.map_values])
        case onnx.OptionalProto():
            held = [item for field, item in value.ListFields() if field.name.endswith("_value")]
            return Truth("optional", elements=tuple(map(truth_of, held)))
        case dict() | onnx.MapProto():
            return Truth("map")
    raise TypeError(f"no ONNX value: {type(value)}")


def truths_of(values):
    return {name: truth_of(value) for name, value in values.items()}
