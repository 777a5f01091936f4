"""`fix --host-tail`: where it cuts, its files, and the pair's answers in ONNX Runtime.

rewriting_cases.py explains the notation of the models.
"""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from programs import BIN, write
from rewriting import (
    POISONS,
    call,
    checker_error,
    difference,
    dtype_of,
    operators_in,
    poisoned,
    run_original,
    shape_of,
    with_declared_outputs,
)
from rewriting_cases import case
from test_random_padding import random_case

# No equal form has the values of an arc tangent.
CHIP = """format = 1
extends = "generic-static"
[[constraint]]
ops = ["Atan"]
effect = "refuses"
message = "it has no kernel"
"""
OTHER_CHIP = CHIP.replace("Atan", "Asinh")
NO_BYTES = CHIP + '[[dtypes]]\nnames = ["uint8"]\neffect = "refuses"\ncost = "no bytes"\n'
NO_BYTES += 'except-ops = ["Cast"]\n'
NO_INT64 = CHIP + '[[dtypes]]\nnames = ["int64"]\neffect = "advises"\ncost = "it has 32 bits"\n'

X = "float[6,4] x"
PRODUCT = "p = MatMul(x, $rand[4,4]);"
DETECTOR = """p = MatMul(x, $rand[4,4]); q = MatMul(x, $rand[4,3]);
    best = ReduceMax<keepdims=0>(q, $[1]); keep = Greater(best, $0.0);
    at = NonZero(keep); rows = Squeeze(at, $[0]);
    boxes = Gather(p, rows); marks = Gather(best, rows);
    b = Unsqueeze(boxes, $[0]); s = Unsqueeze(marks, $[0,1]);
    picks = NonMaxSuppression(b, s, $[5], $[0.5]); chosen = Gather<axis=1>(picks, $2);
    y = Gather(boxes, chosen)"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fix(*arguments, source="model.onnx", out="out.onnx", tail="tail.onnx"):
    command = ["fix", source, "-o", out, "--host-tail", tail, *arguments]
    return call([str(BIN / "tensor-tidy"), *command])


def run(path, arrays):
    session = ort.InferenceSession(path, providers=["CPUExecutionProvider"])
    results = session.run(None, {value.name: arrays[value.name] for value in session.get_inputs()})
    return {
        value.name: result for value, result in zip(session.get_outputs(), results, strict=True)
    }


class Pair:
    """Writes a model and a target, and on `cut` holds the result to the original's answers."""

    def __init__(self, inputs, nodes, opset=18, chip=CHIP, **settings):
        ((_, made),) = case("", inputs, nodes, opset, **settings)
        self.prepare(made, chip)

    def prepare(self, made, chip):
        self.case = made
        self.trials = run_original(self.case)
        self.original = with_declared_outputs(self.case.model, self.trials)
        write(self.original, Path("model.onnx"))
        Path("chip.toml").write_text(chip)

    def cut(self, *options):
        result = fix(*self.case.arguments(), "--target=chip.toml", "--format=json", *options)
        assert result.code in (0, 1), result.output
        self.code, self.report = result.code, result.json()
        (output,) = self.report["outputs"]
        assert output["verified"] != ("--no-verify" in options)
        self.summary = output.get("host_tail")
        assert Path("tail.onnx").exists() == bool(self.summary)
        self.head = onnx.load("out.onnx")
        if self.summary:
            self.tail = onnx.load("tail.onnx")
            assert checker_error(self.tail) is None or checker_error(self.original)
            given = {value.name for value in (*self.head.graph.input, *self.head.graph.output)}
            assert {value.name for value in self.tail.graph.input} <= given
        for trial, poison in zip(self.trials, list(POISONS) * len(self.trials), strict=False):
            self.check(trial, poison)
        return self

    def run_head(self, trial, poison):
        room = self.case.completed(trial.sizes | self.case.pad)
        arrays = {f"{d}_length": np.array([trial.sizes[d]], np.int32) for d in self.case.pad}
        for value, taken in zip(self.original.graph.input, self.head.graph.input, strict=False):
            real = trial.feed[value.name].astype(dtype_of(taken))
            arrays[value.name] = poisoned(real, shape_of(value, room), poison)
        return arrays | run("out.onnx", arrays)

    def check(self, trial, poison):
        arrays = self.run_head(trial, poison)
        if arrays.get("bound_exceeded", [False])[0]:
            return
        ends = run("tail.onnx", arrays) if self.summary else {}
        for name, expected in trial.expected.items():
            actual = ends[name] if name in ends else arrays[name][tuple(map(slice, expected.shape))]
            assert actual.shape == expected.shape, name
            assert difference(expected, actual, self.case.tolerance) is None, name

    @property
    def crossing(self):
        return {tensor["name"] for tensor in self.summary["crossing"]}

    @property
    def causes(self):
        return [cause["node"] for cause in self.summary["causes"]]


# Where the cut is


@pytest.mark.parametrize("inputs", [X, "float[n,4] x"])
def test_suppression_and_its_selections_stay_as_they_are(inputs):
    pair = Pair(inputs, DETECTOR).cut()
    assert pair.code == 0
    assert pair.causes == ["picks"]
    assert {"NonZero", "NonMaxSuppression"} <= operators_in(pair.tail)
    assert not {"Loop", "NonZero", "TopK", "CumSum"} & operators_in(pair.head)
    assert "MatMul" not in operators_in(pair.tail)
    assert pair.summary["heavy_nodes"] == []
    assert pair.crossing == {"p", "best"}
    assert pair.summary["crossing_bytes"] == (8 if pair.case.pad else 6) * (4 + 1) * 4


def test_a_target_that_takes_suppression_needs_no_tail():
    pair = Pair(X, DETECTOR, chip='format = 1\nextends = "h100:tensorrt"').cut()
    assert pair.summary is None
    assert "NonMaxSuppression" in operators_in(pair.head)


def test_of_equal_cuts_the_latest_is_taken():
    pair = Pair(X, PRODUCT + "a = Relu(p); b = Sigmoid(a); c = Atan(b); y = Neg(c)").cut()
    assert (pair.code, pair.crossing, pair.summary["nodes"]) == (0, {"b"}, ["c", "y"])
    assert "it has no kernel" in pair.summary["causes"][0]["reason"]
    assert pair.summary["operations_share"] == pytest.approx(2 * 24 / (2 * 6 * 4 * 4 + 4 * 24))


def test_what_only_makes_a_tensor_larger_goes_to_the_host():
    pair = Pair(X, PRODUCT + "a = Relu(p); b = Tile(a, $[9,1]); c = Neg(b); y = Atan(c)").cut()
    assert pair.crossing == {"a"}
    assert pair.summary["crossing_bytes"] == 6 * 4 * 4


def test_a_product_stays_on_the_chip_though_its_operand_is_smaller():
    pair = Pair(X, "a = Relu(x); p = MatMul(a, $rand[4,500]); y = Atan(p)").cut()
    assert pair.crossing == {"p"}


def test_an_output_that_needs_no_tail_stays_on_the_chip():
    pair = Pair(X, PRODUCT + "a = Tile(p, $[9,1]); kept = Neg(a); y = Atan(a)").cut()
    assert [value.name for value in pair.head.graph.output] == ["kept", "a"]
    assert pair.summary["outputs"] == ["y"]


def test_a_type_that_the_target_lacks_does_not_cross():
    nodes = PRODUCT + "a = Abs(p); b = Cast<to=2>(a); c = Cast<to=1>(b); y = Atan(c)"
    assert Pair(X, nodes).cut().crossing == {"b"}
    assert Pair(X, nodes, chip=NO_BYTES).cut().crossing == {"c"}


def test_a_sequence_does_not_cross():
    nodes = PRODUCT + "s = SequenceConstruct(p, p); a = SequenceAt(s, $0); t = Atan(a);"
    pair = Pair(X, nodes + "u = SequenceInsert(s, t); y = ConcatFromSequence<axis=0>(u)").cut()
    assert pair.crossing == {"p"}


def test_every_target_has_a_say():
    pair = Pair(X, PRODUCT + "y = Atan(p); a = Relu(p); z = Asinh(a)")
    assert pair.cut().causes == ["y"]
    Path("other.toml").write_text(OTHER_CHIP)
    assert pair.cut("--target=other.toml").causes == ["y", "z"]
    assert pair.code == 0


def test_what_the_search_can_rewrite_is_not_cut():
    pair = Pair(X, PRODUCT + "y = Gelu(p)", 20, chip=CHIP.replace("Atan", "Gelu")).cut()
    assert (pair.code, pair.summary) == (0, None)


def test_suppression_ahead_of_heavy_work_is_rewritten():
    pair = Pair(X, DETECTOR + "; z = MatMul(y, $rand[4,2])").cut()
    assert pair.summary is None
    assert "NonMaxSuppression" not in operators_in(pair.head)


def test_heavy_work_in_the_tail_is_called_so():
    pair = Pair(X, PRODUCT + "a = Atan(p); y = MatMul(a, $rand[4,40])").cut()
    assert pair.summary["heavy_nodes"] == ["y"]
    assert pair.summary["operations_share"] > 0.8
    text = fix("--target=chip.toml").stdout
    assert "heavy work is in the tail" in text
    assert "96 B cross" in text
    assert "why: at `a`, Atan has no form for the chip" in text


def test_no_share_is_given_for_sizes_without_a_bound():
    nodes = "p = Conv(x, $rand[2,2,3]); y = Atan(p)"
    pair = Pair("float[1,2,batch] x", nodes, least={"batch": 3}).cut()
    assert (pair.summary["operations_share"], pair.summary["exact"]) == (None, False)
    assert "it holds 1 node, and gives `y`" in fix("--target=chip.toml").stdout
    # Each of 16 results takes 6 products and 6 sums, and then one arc tangent.
    assert "with 7.7% of the operations" in fix("--target=chip.toml", "--dim=batch=10").stdout


def test_nothing_is_cut_if_nothing_would_be_left():
    pair = Pair(X, "a = Atan(x); y = MatMul(a, $rand[4,4])").cut()
    assert (pair.code, pair.summary) == (1, None)
    assert "nothing would be left for the chip" in pair.report["refusals"][-1]["reason"]


# What reaches the tail


@pytest.mark.parametrize("opset", [9, 18])
def test_the_tail_sees_real_sizes_only(opset):
    nodes = PRODUCT + "twice = Concat<axis=0>(p, p); a = Atan(twice); b = Add(p, z);"
    nodes += "s = Shape(x); size = Cast<to=1>(s); c = Concat<axis=0>(a, b, z);"
    nodes += "total = ReduceSum(c); y = Mul(total, size); rows = Neg(a)"
    pair = Pair("float[n,4] x, float[n,4] z", nodes, opset).cut()
    assert {"n_length", "z"} <= {value.name for value in pair.tail.graph.input}
    assert not pair.crossing & {"s", "size"}


def test_a_free_size_reaches_the_tail():
    nodes = "p = MatMul(x, $rand[4,4]); a = Atan(p); s = Shape(x); y = Reshape(a, s)"
    assert "p" in Pair("float[batch,n,4] x", nodes).cut().crossing


def test_a_node_that_cannot_be_padded_goes_to_the_host():
    pair = Pair("float[1,n,4] x", "p = MatMul(x, $rand[4,1]); y = DFT<axis=1>(p)").cut()
    assert (pair.code, pair.causes) == (0, ["y"])


SELECTED = """top = ReduceMax<keepdims=0>(x, $[1]); keep = Greater(top, $1.0); at = NonZero(keep);
    rows = Squeeze(at, $[0]); some = Gather(x, rows); p = MatMul(some, $rand[4,4]); y = Atan(p)"""


def test_a_selection_ahead_of_heavy_work_crosses_with_its_count():
    pair = Pair(X, SELECTED).cut()
    assert (pair.code, pair.crossing) == (0, {"p", "p_count"})


def test_a_light_end_with_no_static_form_does_not_take_the_selection_along():
    nodes = SELECTED.replace("y = Atan(p)", "c = Unsqueeze(p, $[0]); d = Concat<axis=1>(c, z);")
    nodes += "e = Unsqueeze(d, $[3]); y = DFT<axis=1>(e)"
    pair = Pair(X + ", float[1,1,4] z", nodes).cut()
    assert (pair.code, pair.causes, pair.summary["heavy_nodes"]) == (0, ["y"], [])


def test_the_cut_may_lie_inside_a_branch_that_is_known_to_run():
    nodes = "y = If(c) <then_branch = a () => (float[6,4] u) {" + PRODUCT + "u = Atan(p) },"
    nodes += "else_branch = b () => (float[6,4] v) { v = Neg(x) }>"
    pair = Pair(X + ", bool c", nodes, values={"c": lambda *_: True}).cut("--input-value=c=true")
    assert (pair.code, pair.crossing, pair.summary["heavy_nodes"]) == (0, {"p"}, [])


def test_a_bound_that_is_too_small_shows_in_a_flag():
    pair = Pair(X, SELECTED, bound={"at": 2}).cut()
    flags = [pair.run_head(trial, "zeros")["bound_exceeded"][0] for trial in pair.trials]
    assert flags == [len(trial.expected["y"]) > 2 for trial in pair.trials]
    assert set(flags) == {False, True}


def test_a_bound_in_the_tail_limits_nothing():
    pair = Pair(X, DETECTOR, bound={"at": 1}).cut()
    assert "bound_exceeded" not in {value.name for value in pair.head.graph.output}


def test_what_a_subgraph_reads_crosses_too():
    nodes = PRODUCT + "r = Relu(p); t = ReduceSum<keepdims=0>(r); c = Greater(t, $9.0); y = If(c) <"
    nodes += "then_branch = a () => (float[6,4] u) { u = Atan(r) },"
    nodes += "else_branch = b () => (float[6,4] v) { v = Neg(r) }>"
    assert "r" in Pair(X, nodes).cut().crossing


def test_a_narrowed_type_is_widened_again():
    nodes = PRODUCT + "q = MatMul(x, $rand[4,4]); i = ArgMax<axis=1>(q); a = Atan(p);"
    nodes += "y = GatherElements<axis=1>(a, i)"
    pair = Pair(X, nodes, chip=NO_INT64).cut("--unsafe-fixes")
    assert {"name": "i", "type": "int32[6, 1]", "bytes": 24} in pair.summary["crossing"]


class RandomPair(Pair):
    """A padded random graph, and a target that refuses the operator of its last node."""

    def __init__(self, seed):
        made = random_case(seed)
        self.prepare(made, CHIP.replace("Atan", made.model.graph.node[-1].op_type))


def test_random_graphs_keep_their_answers():
    tails = [RandomPair(seed).cut("--no-verify").summary for seed in range(12)]
    assert any(tails)


# Files

SMALL = PRODUCT + "a = Atan(p); y = Add(a, $rand[300,1,4])"


def test_each_half_has_only_its_own_external_weights():
    pair = Pair(X, SMALL)
    onnx.save(pair.original, "model.onnx", save_as_external_data=True, size_threshold=0)
    pair.cut()
    assert Path("out.onnx.data").stat().st_size < 300 * 16 < Path("tail.onnx.data").stat().st_size
    assert fix().code == 0
    assert not list(Path().glob("tail*"))


def test_the_tail_of_an_earlier_run_is_removed_but_no_other_result():
    Pair(X, SMALL).cut()
    assert "tail.onnx was removed" in fix().stdout
    assert not Path("tail.onnx").exists()
    result = fix(out="second.onnx", tail="out.onnx")
    assert "out.onnx was not written" in result.stdout
    assert Path("out.onnx").exists()


def test_buckets_have_a_tail_each():
    Pair("float[n,4] x", SMALL)
    options = ("--target=chip.toml", "--pad=n=4,8")
    assert "`--host-tail` needs `{n}`" in fix(*options, out="m-{n}.onnx").stderr
    for _ in range(2):
        assert fix(*options, out="m-{n}.onnx", tail="t-{n}.onnx").code == 0
    assert json.loads(Path("m-manifest.json").read_text())["models"] == [
        {"path": f"m-{n}.onnx", "tail": f"t-{n}.onnx", "pad": {"n": n}} for n in (4, 8)
    ]
    assert fix("--pad=n=4,8", out="m-{n}.onnx", tail="t-{n}.onnx").code == 0
    assert "tail" not in Path("m-manifest.json").read_text()
    assert not list(Path().glob("t-*"))


@pytest.mark.parametrize(
    ("tail", "complaint"),
    [
        ("./out.onnx", "would both be written"),
        ("model.onnx", "would overwrite the input"),
        ("other.onnx", "not marked as a result of `fix`; name another file with `--host-tail`"),
        ("chip.toml", "a settings or target file"),
        ("absent/tail.onnx", "no such folder"),
        ("tail.onnxtxt", "binary model"),
        ("-", "binary model"),
        ("", "binary model"),
    ],
)
def test_a_wrong_place_loses_nothing(tail, complaint):
    write(Pair(X, SMALL).original, Path("other.onnx"))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = fix("--target=chip.toml", tail=tail)
    assert result.code == 2
    assert complaint in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_neither_file_appears_unless_the_pair_is_verified():
    pair = Pair(X, PRODUCT + "a = Atan(p); y = Gather(a, $[0])")
    pair.original.graph.node[-1].domain = "local"
    pair.original.opset_import.add(domain="local", version=1)
    write(pair.original, Path("model.onnx"))
    assert fix("--target=chip.toml").code == 3
    assert {path.name for path in Path().iterdir()} == {"model.onnx", "chip.toml"}
    assert fix("--target=chip.toml", "--no-verify").code == 0
    assert Path("tail.onnx").exists()
