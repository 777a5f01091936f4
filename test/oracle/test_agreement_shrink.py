"""Shrinking a refused graph to its cause, against a mock compiler."""

import subprocess
import sys
from pathlib import Path

import onnx
import onnx.parser
import pytest
from programs import BIN, write

from utils.agreement.ask import OUT_OF_TIME, Compiler

ROOT = Path(__file__).parents[2]
MOCK = Path(__file__).with_name("mock_compiler.py")
HEADER = '<ir_version: 10, opset_import: ["" : 18]>'
WEIGHT = "float[3,4] w = {" + ", ".join(["0.125"] * 12) + "}"


def chain(first, last, length):
    names = [first, *(f"{last}{n}" for n in range(length - 1)), last]
    return "\n".join(f"{b} = Relu({a})" for a, b in zip(names, names[1:], strict=False))


def buried(nodes, weights=WEIGHT):
    """`nodes` make b from a, in the middle of a long graph."""
    body = "\n".join([chain("x", "a", 60), nodes, chain("b", "y", 40)])
    return f"g (float[3,4] x) => (float[3,4] y) <{weights}> {{ {body} }}"


PATTERN = "s = Sqrt(a)\n other = Tanh(a)\n r = Reciprocal(s)\n m = Mul(r, w)\n b = Add(m, other)"


def shrink(folder, text, *options, output="small.onnx"):
    model = write(onnx.parser.parse_model(HEADER + text), folder / "model.onnx")
    command = [sys.executable, "-m", "utils.agreement", "shrink", MOCK, model, *options]
    command += ["-o", folder / output, "--program", BIN / "tensor-tidy"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)


def operators(folder):
    model = onnx.load(folder / "small.onnx")
    onnx.checker.check_model(model, full_check=True)
    return [node.op_type for node in model.graph.node]


def test_a_pattern_is_found_and_printed_without_its_weights(tmp_path):
    done = shrink(tmp_path, buried(PATTERN), "--questions=40")
    assert operators(tmp_path) == ["Sqrt", "Reciprocal", "Mul"], done.stderr
    assert "# 3 of 105 nodes" in done.stdout and "no answer" not in done.stdout
    assert "# Refused: cannot finalise the graph at 'm'" in done.stdout
    assert "0.125" not in done.stdout
    assert len(onnx.parser.parse_model(done.stdout).graph.node) == 3
    (weight,) = onnx.load(tmp_path / "small.onnx").graph.initializer
    assert (onnx.numpy_helper.to_array(weight) == 0.125).all()


def test_a_cut_does_not_trade_the_refusal_for_another(tmp_path):
    """The mock refuses a bool input too, which a cut before the Where would make."""
    nodes = "c = Less(a, w)\n s = Sqrt(a)\n r = Reciprocal(s)\n m = Mul(r, w)\n b = Where(c, m, a)"
    shrink(tmp_path, f"g (float[3,4] a) => (float[3,4] b) <{WEIGHT}> {{ {nodes} }}")
    assert operators(tmp_path) == ["Sqrt", "Reciprocal", "Mul"]


@pytest.mark.parametrize("wanted", ["Neg", "Sin"])
def test_one_of_several_causes_can_be_chosen(tmp_path, wanted):
    shrink(tmp_path, buried("n = Neg(a)\n b = Sin(n)"), "--match", wanted)
    assert operators(tmp_path) == [wanted]


def test_a_computed_shape_is_stored_and_never_becomes_an_input(tmp_path):
    nodes = "s = Shape(x)\n t = Mul(s, one)\n b = Expand(a, t)"
    done = shrink(tmp_path, buried(nodes, "int64 one = {1}"))
    assert operators(tmp_path) == ["Expand"]
    assert "int64[2] t =  {3,4}" in done.stdout


def test_a_tensor_of_unknown_shape_is_not_cut(tmp_path):
    text = "g (float[4] x) => (int64[1,?] y) { a = Relu(x)\n i = NonZero(a)\n y = Neg(i) }"
    shrink(tmp_path, text)
    assert operators(tmp_path) == ["NonZero", "Neg"]


def test_what_a_branch_reads_becomes_an_input(tmp_path):
    branches = "then_branch = t () => (float[3,4] p) { p = Neg(a) }"
    branches += ", else_branch = e () => (float[3,4] q) { q = Abs(w) }"
    nodes = f"s = ReduceSum<keepdims=0>(a)\n c = Cast<to=9>(s)\n b = If<{branches}>(c)"
    shrink(tmp_path, buried(nodes))
    assert operators(tmp_path) == ["Cast", "If"]


def test_a_crash_is_shrunk_too(tmp_path):
    done = shrink(tmp_path, "g (float[4] x) => (float[4] y) { a = Cos(x)\n y = Abs(a) }")
    assert operators(tmp_path) == ["Cos"]
    assert "it ended with -15" in done.stdout


def test_the_questions_are_bounded(tmp_path):
    done = shrink(tmp_path, buried(PATTERN), "--questions=4")
    assert "after 4 questions" in done.stdout and "Raise --questions" in done.stdout
    assert {"Sqrt", "Reciprocal", "Mul", "Relu"} <= set(operators(tmp_path))


@pytest.mark.parametrize(
    ("nodes", "options", "output", "message"),
    [
        ("b = Abs(a)", [], "small.onnx", "nothing to shrink"),
        (PATTERN, ["--match=Conv"], "small.onnx", "--match is not in"),
        (PATTERN, [], "model.onnx", "names the model itself"),
        (PATTERN, [], "missing/small.onnx", "folder does not exist"),
    ],
)
def test_a_wrong_call_writes_nothing(tmp_path, nodes, options, output, message):
    done = shrink(tmp_path, buried(nodes), *options, output=output)
    assert done.returncode == 1 and message in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]
    assert len(onnx.load(tmp_path / "model.onnx").graph.node) > 100


def test_a_worker_is_kept_until_it_runs_out_of_time(tmp_path):
    def model(operator):
        text = f"g (float[4] x) => (float[4] y) {{ y = {operator}(x) }}"
        return write(onnx.parser.parse_model(HEADER + text), tmp_path / "model.onnx")

    compiler = Compiler(str(MOCK), sys.executable, tmp_path / "log")
    first = compiler.process
    assert compiler.ask(model("Neg"))["answer"] == "refused"
    assert compiler.ask(model("Tan"), seconds=0.3)["reason"] == OUT_OF_TIME
    assert compiler.process is first
    assert compiler.ask(model("Abs"))["answer"] == "accepted"
    compiler.close()
