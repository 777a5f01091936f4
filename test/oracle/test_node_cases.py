"""ONNX's backend node tests: a model for each form of each operator, with its true outputs."""

import onnx
import pytest
from declarations import wipe_declared_types
from grader import Demand, assert_shapes
from model_text import difference
from onnx import numpy_helper
from programs import round_trip, write
from runtime import run_all
from truth import truths_of

from utils.node_tests import node_tests

CASES = sorted(node_tests().iterdir())
assert len(CASES) > 2000, "this onnx package generates too few node tests"

# Only running these would tell their sizes, even when every input is known.
SIZED_BY_DATA = {
    "Compress",
    "ImageDecoder",
    "Loop",
    "NonMaxSuppression",
    "NonZero",
    "StringNormalizer",
    "StringSplit",
    "Unique",
}

# ONNX Runtime gives other shapes than the specification, and the analysis follows it.
RUNTIME_DIFFERS = {
    "test_averagepool_1d_dilations_same_lower",
    "test_averagepool_1d_dilations_same_upper",
}

PROTO_OF_TYPE = {
    "tensor_type": onnx.TensorProto,
    "sequence_type": onnx.SequenceProto,
    "optional_type": onnx.OptionalProto,
    "map_type": onnx.MapProto,
}

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name.removeprefix("test_"))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """One file for all cases: pytest's time to make a folder grows with the number it has made."""
    return tmp_path_factory.mktemp("node_cases") / "model.onnx"


def read_values(case, role, declared):
    return {
        value.name: PROTO_OF_TYPE[value.type.WhichOneof("value")].FromString(
            (case / "test_data_set_0" / f"{role}_{index}.pb").read_bytes()
        )
        for index, value in enumerate(declared)
    }


def load(case):
    model = onnx.load(case / "model.onnx")
    inputs = read_values(case, "input", model.graph.input)
    outputs = read_values(case, "output", model.graph.output)
    wipe_declared_types(model.graph)
    if case.name in RUNTIME_DIFFERS:
        (values,) = run_all(model, [{k: numpy_helper.to_array(v) for k, v in inputs.items()}])
        outputs = {name: values[name] for name in outputs}
    return model, inputs, outputs


@each_case
def test_free_inputs(case, path):
    model, inputs, outputs = load(case)
    assert_shapes(model, write(model, path), [truths_of(inputs | outputs)], Demand.NOTHING_WRONG)


@each_case
def test_constant_inputs(case, path):
    model, inputs, outputs = load(case)
    model.ir_version = max(model.ir_version, 4)  # Before, an initializer had to be an input too.
    for value in list(model.graph.input):
        if value.type.HasField("tensor_type"):
            model.graph.initializer.append(inputs.pop(value.name))
            model.graph.initializer[-1].name = value.name
            model.graph.input.remove(value)

    # A sequence or an optional cannot be an initializer, so its sizes stay free.
    free = inputs or any(node.op_type in SIZED_BY_DATA for node in model.graph.node)
    demand = Demand.DTYPE if free else Demand.NUMERIC
    assert_shapes(model, write(model, path), [truths_of(inputs | outputs)], demand)


@each_case
def test_round_trip(case, path):
    model = onnx.load(case / "model.onnx")
    exported = round_trip(write(model, path))
    if exported != model:
        pytest.fail(difference(model, exported), pytrace=False)
