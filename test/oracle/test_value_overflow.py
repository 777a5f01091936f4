"""`fix --sample` names the first tensor that overflows float16.

rewriting_cases.py explains the notation of the models.
"""

from pathlib import Path

import numpy as np
import pytest
from programs import tidy, write
from rewriting_cases import parse
from runtime import run_all

HALVES = """format = 1
extends = "generic-static"
[[dtypes]]
names = ["float32"]
effect = "accepts"
narrowed-to = "float16"
"""
X = "float[2,3] x"
VALUES = np.array([[1, -300, 2], [3, 4, 5]], np.float32)
SQUARES = "a = Neg(x); b = Mul(a, x); c = Mul(b, b); y = Sigmoid(c)"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fix(inputs, nodes, *options, opset=18, chip=HALVES, **sample):
    write(parse(inputs, nodes, opset), Path("model.onnx"))
    Path("chip.toml").write_text(chip)
    np.savez("sample.npz", **(sample or {"x": VALUES}))
    arguments = ["--target=chip.toml", "--sample=sample.npz", "--format=json", *options]
    report = tidy("fix", "model.onnx", "-o", "out.onnx", *arguments).json()
    assert not [gap for gap in report["outputs"][0]["not_exercised"] if "float16" in gap]
    return report


def overflows(report):
    return [f["message"] for f in report["findings"] if f["rule"] == "value-overflow"]


@pytest.mark.parametrize("opset", [8, 13, 18])
def test_the_first_tensor_is_named_with_its_magnitude(opset):
    (tensors,) = run_all(parse(X, SQUARES, opset), [{"x": VALUES}])
    name, size = next((k, v) for k, array in tensors.items() if (v := abs(array).max()) > 65504)
    report = fix(X, SQUARES, opset=opset)
    (finding,) = report["findings"]
    assert (finding["rule"], finding["severity"]) == ("value-overflow", "warning")
    assert f"Mul gives `{name}`, which reaches {size:g} " in finding["message"]
    assert report["files"][0]["verdicts"] == {"chip": "degraded"}


def test_the_largest_float16_fits():
    for value, count in [(65504, 0), (65505, 1)]:
        assert len(overflows(fix("float[1] x", "y = Neg(x)", x=np.float32([value])))) == count


def test_an_input_can_overflow():
    (message,) = overflows(fix(X, "y = Tanh(x)", x=VALUES * 1000))
    assert "Tanh reads the input `x`, which reaches 300000" in message


def test_a_target_that_computes_in_float32_is_not_concerned():
    assert fix(X, SQUARES, chip='format = 1\nextends = "generic-static"')["findings"] == []


def test_infinities_and_nan_neither_count_nor_hide_a_value():
    nodes = "r = Reciprocal(x); s = Sqrt(x); y = Add(r, s)"
    assert overflows(fix("float[3] x", nodes, x=np.float32([0, -1, 1]))) == []
    (message,) = overflows(fix("float[3] x", nodes, x=np.float32([0, -1e-5, 1])))
    assert "`r`, which reaches 100000" in message


def test_padding_does_not_count():
    nodes = "a = Add(x, $0.000001); r = Reciprocal(a); f = Reshape(r, $[-1]); y = ReduceSum(f)"
    assert overflows(fix("float[2,n] x", nodes, "--pad=n=8")) == []
    (message,) = overflows(fix("float[2,n] x", nodes, "--pad=n=8", x=np.zeros((2, 3), np.float32)))
    assert "`r`" in message


def test_a_mask_is_reported_once_and_hides_nothing_after_it():
    inputs = X + ", float[2,3] m"
    nodes = "bias = Mul(m, $-1.0e9); s = Add(x, bias); half = Mul(s, $0.5); p = Exp(half);"
    sample = {"x": VALUES, "m": np.float32([[0, 1, 0], [1, 0, 0]])}
    report = fix(inputs, nodes, **sample)
    assert [finding["rule"] for finding in report["findings"]] == ["constant-overflow"]
    (message,) = overflows(fix(inputs, nodes + "y = Mul(p, $60000.0)", **sample))
    assert "`y`" in message


def test_quantised_nodes_are_not_computed_in_float16():
    nodes = "q = QuantizeLinear(x, $4.0, $int8:0); d = DequantizeLinear(q, $4.0, $int8:0);"
    nodes += "b = Mul(d, d); y = QuantizeLinear(b, $1000.0, $int8:0)"
    assert overflows(fix(X, nodes)) == []


def test_the_host_keeps_float32():
    chip = HALVES + '[[constraint]]\nops = ["Atan"]\neffect = "refuses"\nmessage = "no kernel"\n'
    nodes = "r = Relu(x); a = Atan(r); b = Mul(a, $60000.0); y = Sigmoid(b)"
    assert len(overflows(fix(X, nodes, chip=chip))) == 1
    assert overflows(fix(X, nodes, "--host-tail=tail.onnx", chip=chip)) == []


def test_made_up_inputs_are_owned_up_to():
    report = fix(X + ", float[2,3] z", SQUARES + "; w = Neg(z)")
    assert "the sample lacks `z`" in report["findings"][0]["notes"][0]
