"""ONNX Runtime judges attributes and parameters: `invalid-model` must agree with it both ways."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper
from programs import tidy, write
from runtime import REFUSALS, open_session
from undefined_nodes import ALLOWED, TOLERATED, VALUES, WORDS, build, name_of

# How the inputs may be declared instead. Each leads ONNX Runtime past some of its checks.
DISGUISES = ("free", "shapeless", "empty", "double")


def declared_as(model, disguise):
    """Changes the model's inputs, and returns a feed for them."""
    feed = {}
    for place, value in enumerate(model.graph.input):
        tensor = value.type.tensor_type
        if disguise == "empty" and place == 0 and tensor.shape.dim:
            tensor.shape.dim[0].dim_value = 0
        if disguise == "double" and tensor.elem_type == TensorProto.FLOAT:
            tensor.elem_type = TensorProto.DOUBLE
        shape = [dim.dim_value for dim in tensor.shape.dim]
        feed[value.name] = np.ones(shape, helper.tensor_dtype_to_np_dtype(tensor.elem_type))
        if disguise == "free":
            for axis, dim in enumerate(tensor.shape.dim):
                dim.dim_param = f"{value.name}{axis}"
        if disguise == "shapeless":
            tensor.ClearField("shape")
    return feed


def runs(text, value, disguise=None):
    model = build(text, value)
    feed = declared_as(model, disguise)
    try:
        open_session(model).run(None, feed)
    except REFUSALS:
        return False
    return True


def judge(folder, text, values):
    """The values that ONNX Runtime refuses, and the findings. In disguise, none may be false."""
    cases = list(product(values, (None, *DISGUISES)))
    for number, (value, disguise) in enumerate(cases):
        model = build(text, value)
        declared_as(model, disguise)
        write(model, folder / f"{number}.onnx")
    report = tidy("check", folder, "--format", "json", "--select", "invalid-model").json()
    assert all("verdicts" in file for file in report["files"])
    found = {cases[int(Path(each["path"]).stem)]: each["message"] for each in report["findings"]}
    assert {case: found[case] for case in found if runs(text, *case)} == {}
    refused = {value for value in values if not runs(text, value)}
    return refused, {value: found[value, None] for value in values if (value, None) in found}


@pytest.mark.parametrize("text", WORDS, ids=name_of)
def test_words(text, tmp_path):
    defined = WORDS[text].split()
    others = ["other", "", defined[0].swapcase(), "bilinear"]
    refused, found = judge(tmp_path, text, defined + others)
    assert refused.isdisjoint(defined)
    assert found.keys() == refused
    assert all(f'has "{word}" in' in message for word, message in found.items())


@pytest.mark.parametrize("text", VALUES, ids=name_of)
def test_values(text, tmp_path):
    good, bad = map(str.split, VALUES[text])
    refused, found = judge(tmp_path, text, good + bad)
    assert refused == set(bad)
    assert found.keys() == refused


@pytest.mark.parametrize("text", ALLOWED + TOLERATED, ids=name_of)
def test_what_only_one_judge_refuses_is_left_alone(text, tmp_path):
    refused, found = judge(tmp_path, text, [""])
    assert bool(refused) == (text in ALLOWED)
    assert found == {}
