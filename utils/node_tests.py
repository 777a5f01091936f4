"""ONNX's node tests as files. Its wheel has only their generators, which take seconds to run."""

import fcntl
import tempfile
import warnings
from pathlib import Path
from typing import Any

import onnx
from onnx import numpy_helper

FOLDER = Path(__file__).resolve().parents[1] / "build" / "node-tests"


def encode(value: Any, declared: onnx.ValueInfoProto) -> bytes:
    writers: dict[str | None, Any] = {
        "tensor_type": numpy_helper.from_array,
        "sequence_type": numpy_helper.from_list,
        "optional_type": numpy_helper.from_optional,
        "map_type": numpy_helper.from_dict,
    }
    if not isinstance(value, onnx.TensorProto):
        value = writers[declared.type.WhichOneof("value")](value, declared.name)
    return bytes(value.SerializeToString())


def write_tests(folder: Path) -> None:
    from onnx.backend.test.loader import load_model_tests

    with warnings.catch_warnings(action="ignore"):  # Some cases overflow on purpose.
        cases: list[Any] = load_model_tests(kind="node")
    for case in cases:
        data = folder / case.name / "test_data_set_0"
        data.mkdir(parents=True)
        (data.parent / "model.onnx").write_bytes(case.model.SerializeToString())
        for role, values in zip(("input", "output"), case.data_sets[0], strict=True):
            for index, pair in enumerate(zip(values, getattr(case.model.graph, role), strict=True)):
                (data / f"{role}_{index}.pb").write_bytes(encode(*pair))


def node_tests() -> Path:
    """A folder for each case, with `model.onnx` and `test_data_set_0`. Written on first use."""
    folder = FOLDER / onnx.__version__
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
                write_tests(Path(scratch, "tests"))
                Path(scratch, "tests").rename(folder)
    return folder
