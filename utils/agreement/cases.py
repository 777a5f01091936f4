"""The models that are put to the compilers, and the third of them that is held out."""

import hashlib
import re
import shutil
from pathlib import Path

import onnx
from onnx import numpy_helper

from utils.node_tests import node_tests


def is_held_out(name: str) -> bool:
    """The forms of one test, and the exports of one model, stay on the same side."""
    family = re.sub(r"(_expanded.*|_ts|_dynamo)$", "", name.partition("+")[0])
    return hashlib.sha256(family.encode()).digest()[0] % 3 == 0


def with_stored_operands(test: Path) -> onnx.ModelProto | None:
    """A node test passes everything as an input; in real models, all but the first are stored."""
    model = onnx.load(test / "model.onnx")
    for index, value in reversed(list(enumerate(model.graph.input))[1:]):
        if value.type.HasField("tensor_type"):
            tensor = onnx.load_tensor(test / "test_data_set_0" / f"input_{index}.pb")
            stored = numpy_helper.from_array(numpy_helper.to_array(tensor), value.name)
            model.graph.initializer.append(stored)
            del model.graph.input[index]
    model.ir_version = max(model.ir_version, 4)
    return model if model.graph.initializer else None


def write_cases(folder: Path, models: list[Path]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for test in sorted(node_tests().iterdir()):
        shutil.copyfile(test / "model.onnx", folder / f"{test.name}.onnx")
        if stored := with_stored_operands(test):
            onnx.save(stored, folder / f"{test.name}+stored.onnx")
    for model in models:
        onnx.save(onnx.load(model), folder / model.name)
