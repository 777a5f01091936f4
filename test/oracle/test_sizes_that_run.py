"""ONNX Runtime judges which sizes can run: `invalid-model` and `baked-size` must agree with it."""

import re

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from programs import tidy, write
from runtime import REFUSALS, open_session
from runtime_models import BINDINGS, declare, feed_for, from_text
from runtime_nodes import MODELS

from utils.node_tests import node_tests


def runs(model, feed):
    try:
        open_session(model).run(None, feed)
    except REFUSALS:
        return False
    return True


def findings_by_file(folder, rule, *options):
    report = tidy("check", folder, "--format", "json", "--select", rule, *options).json()
    assert all("verdicts" in file for file in report["files"])
    return {re.sub(r".*/|\.onnx$", "", each["path"]): each for each in report["findings"]}


# Of these, every size that ONNX Runtime refuses is found.
CHECKED_WHOLLY = [
    "affine_grid_2d",
    "batchnorm_example",
    "col2im_pads",
    "conv_with_strides_padding",
    "deform_conv_with_mask_bias",
    "dequantizelinear_axis",
    "gather_elements_1",
    "gemm_all_attributes",
    "gridsample",
    "gru_with_initial_bias",
    "instancenorm_example",
    "layer_normalization_3d_axis1_epsilon",
    "lstm_with_peepholes",
    "nonmaxsuppression_two_batches",
    "quantizelinear_blocked_asymmetric",
    "reversesequence_time",
    "roialign_aligned_true",
    "scatter_elements_with_axis",
    "scatternd",
    "simple_rnn_with_initial_bias",
    "tensorscatter",
    "top_k",
    "BiasGelu-bias",
    "CausalConvWithState-dilated",
    "EmbedLayerNormalization-sum",
    "FusedConv-relu",
    "SkipLayerNormalization-broadcast_skip",
]
# In these, what is found is right.
CHECKED_IN_PART = [
    "attention_4d_with_past_and_present",
    "attention_local_window_rank1_boolean_mask",
    "center_crop_pad_crop",
    "concat_2d_axis_0",
    "gathernd_example_int32_batch_dim1",
    "nllloss_NCd1d2",
    "rotary_embedding",
    "split_to_sequence_2",
    "Attention-mask",
    "GroupQueryAttention-rotary",
    "LinearAttention-grouped",
    "MoE-3d",
    "MultiHeadAttention-past",
    "RotaryEmbedding-3d",
    "SkipLayerNormalization-sum",
]


def load_case(name):
    if name in MODELS:
        model = MODELS[name]
        stored = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
        return model, feed_for(model, BINDINGS[-1]) | stored
    model = onnx.load(node_tests() / f"test_{name}" / "model.onnx")
    if re.search("quantize|roialign|scatter_?(nd|el)|gemm|gathernd", name):
        model.opset_import[0].version = 21  # ONNX Runtime has no kernel for a later version.
    files = sorted((node_tests() / f"test_{name}").glob("*/input_*.pb"))
    return model, {each.name: numpy_helper.to_array(each) for each in map(onnx.load_tensor, files)}


def mutations(feed):
    """Each axis of each input a little longer, shorter and of size 1; each index far too large."""
    yield "whole", feed
    for place, (name, value) in enumerate(feed.items()):
        for axis, size in enumerate(value.shape):
            for other in {size + 1, max(size - 1, 1), 1} - {size}:
                shape = (*value.shape[:axis], other, *value.shape[axis + 1 :])
                yield f"{place}-{axis}-{other}", feed | {name: np.resize(value, shape)}
        if value.dtype in (np.int32, np.int64):
            far = value.copy()
            far.flat[-1] = 99
            yield f"{place}-far", feed | {name: far}


def with_inputs(model, inputs, stored=()):
    graph = helper.make_graph(
        model.graph.node,
        "mutant",
        inputs,
        [onnx.ValueInfoProto(name=each.name) for each in model.graph.output],
        stored,
    )
    return helper.make_model(graph, opset_imports=model.opset_import)


@pytest.mark.parametrize("name", CHECKED_WHOLLY + CHECKED_IN_PART)
def test_mutated_sizes(name, tmp_path):
    model, feed = load_case(name)
    # With no shapes declared, the kernel alone decides.
    session = open_session(with_inputs(model, [declare(k, None, v.dtype) for k, v in feed.items()]))
    refused = set()
    for label, values in mutations(feed):
        try:
            session.run(None, values)
        except REFUSALS:
            refused.add(label)
        known = {k: v for k, v in values.items() if v.dtype in (np.int32, np.int64)}
        inputs = [declare(k, v.shape, v.dtype) for k, v in values.items() if k not in known]
        stored = [numpy_helper.from_array(v, k) for k, v in known.items()]
        write(with_inputs(model, inputs, stored), tmp_path / f"{label}.onnx")
    assert "whole" not in refused
    invalid = findings_by_file(tmp_path, "invalid-model")
    assert {label: invalid[label]["message"] for label in invalid.keys() - refused} == {}
    assert invalid
    if name in CHECKED_WHOLLY:
        assert refused - invalid.keys() == set()


# Each indexes `table`, of 300,000 elements, at positions that are made from `count`, and runs up to
# the count that is given. Most are too long for their elements to be listed.
SIZE = 300_000
STEPS = "steps = Range(zero, count, one)"
INDEXING = {
    "range": (SIZE, f"{STEPS} y = Gather(table, steps)"),
    "backwards": (SIZE + 1, f"{STEPS} at = Sub(zero, steps) y = Gather(table, at)"),
    "scaled": (SIZE // 2, f"{STEPS} at = Mul(two, steps) y = GatherElements(table, at)"),
    "halved": (SIZE * 2, f"{STEPS} at = Div(steps, two) y = Gather(table, at)"),
    "cancelled": (
        SIZE,
        f"{STEPS} twice = Add(steps, steps) at = Sub(twice, steps) y = Gather(table, at)",
    ),
    "narrowed": (SIZE, f"{STEPS} at = Cast<to = 6>(steps) y = Gather(table, at)"),
    "shortened": (
        SIZE + 1,
        f"{STEPS} at = Slice(steps, first, last) y = Gather(table, at)",
    ),
    "rows_of_a_flat_mask": (
        SIZE - 2000,
        f"""{STEPS} rows = Constant<value = int64[3, 1] {{0, 1000, 2000}}>()
        at = Add(rows, steps) y = Gather(table, at)""",
    ),
    "coordinates": (
        SIZE,
        f"""{STEPS} column = Unsqueeze(steps, last) row = Mul(column, zero)
        at = Concat<axis = -1>(row, column) wide = Unsqueeze(table, first)
        y = GatherND(wide, at)""",
    ),
    "scattered": (
        SIZE,
        f"""{STEPS} at = Unsqueeze(steps, last) new = Cast<to = 1>(steps)
        y = ScatterND(table, at, new)""",
    ),
    "squared": (548, f"{STEPS} at = Mul(steps, steps) y = Gather(table, at)"),
}


@pytest.mark.parametrize("name", INDEXING)
def test_indices_past_the_end(name, tmp_path):
    most, body = INDEXING[name]
    for label, count in (("inside", most), ("past", most + 1)):
        model = from_text(
            f"""g (float[{SIZE}] table) => (float[] y) <int64 zero = {{0}}, int64 one = {{1}},
            int64 two = {{2}}, int64[1] first = {{0}}, int64[1] last = {{-1}},
            int64 count = {{{count}}}> {{ {body} }}"""
        )
        assert runs(model, {"table": np.zeros(SIZE, np.float32)}) == (label == "inside")
        write(model, tmp_path / f"{label}.onnx")
    invalid = findings_by_file(tmp_path, "invalid-model")
    assert invalid.keys() == {"past"}
    assert "has the index" in invalid["past"]["message"]


def test_stored_indices_past_the_end(tmp_path):
    for label, count in (("inside", 500), ("past", 501)):
        text = "g (float[batch, 500] table) => (float[] y) { y = Gather<axis = 1>(table, at) }"
        write(from_text(text, at=np.arange(count)[::-1].copy()), tmp_path / f"{label}.onnx")
    assert findings_by_file(tmp_path, "invalid-model").keys() == {"past"}


def test_an_attribute_of_another_opset_is_invalid(tmp_path):
    model = from_text("g (float[2, 3] x) => (float[] y) { y = ReduceMean<axes = [1]>(x) }")
    assert not runs(model, feed_for(model, {}))
    write(model, tmp_path / "stale.onnx")
    message = findings_by_file(tmp_path, "invalid-model")["stale"]["message"]
    assert message == "ReduceMean does not take the attribute `axes` at opset 21"


BRANCHES = """then_branch = a () => (float[] p) { p = Squeeze(x, first) },
              else_branch = b () => (float[] q) { q = Neg(x) }"""
LOOP = "body = b (int64 i, bool[] go, float[] s) => (bool[] go, float[] t) { t = Neg(s) }"
# The inputs, and the nodes. `n` is the dimension in question, and `m` stays free.
FREE_SIZES = {
    "reshape": ("float[n, m, 4] x", "y = Reshape(x, one_by_same_by_four)"),
    "remainder": ("float[n, 4] x, float[8, 2] w", "f = Reshape(x, flat) y = MatMul(f, w)"),
    "flattened_first": (
        "float[n, m, 4] x",
        """rows = Flatten<axis = 2>(x) rest = Shape<start = 1>(x)
        s = Concat<axis = 0>(single, rest) y = Reshape(rows, s)""",
    ),
    "merged_axes": (
        "float[n, m, 4] x, float[4, m] z",
        "rows = Flatten<axis = 2>(x) y = MatMul(z, rows)",
    ),
    "squeeze": ("float[n, 4] x", "y = Squeeze(x, first)"),
    "concat": ("float[n, 4] x, float[3, m] z", "y = Concat<axis = 1>(x, z)"),
    "broadcast": ("float[m, n] x, float[5] b", "y = Add(x, b)"),
    "broadcast_twice": ("float[n] x, float[5] b, float[3] c", "y = Add(x, b) z = Add(x, c)"),
    "with_its_double": ("float[n] x", "d = Concat<axis = 0>(x, x) y = Add(x, d)"),
    "stride": (
        "float[1, 1, n] x, float[2, 2] w",
        "p = MaxPool<kernel_shape = [3], strides = [3]>(x) y = MatMul(p, w)",
    ),
    "state": (
        "float[m, n, 4] x, float[1, 2, 4] w, float[1, 2, 2] r, float[1, 3, 2] h",
        'y = RNN<hidden_size = 2>(x, w, r, "", "", h)',
    ),
    "condition": ("float[1] x, bool[n] c", f"y = If(c) <{BRANCHES}>"),
    "loop": ("float[2] x, bool[n] c, int64 trips", f"y = Loop(trips, c, x) <{LOOP}>"),
    "free_reshape": ("float[n, 4] x", "y = Reshape(x, flat)"),
    "free_broadcast": ("float[n, 1] x, float[1, m] z", "y = Add(x, z)"),
    "free_square": ("float[n, n] x", "y = MatMul(x, x)"),
    "free_in_a_branch": (
        "float[n] x",
        f"s = Shape(x) c = Equal(s, single) y = If(c) <{BRANCHES}>",
    ),
}


@pytest.mark.parametrize("name", FREE_SIZES)
def test_baked_sizes(name, tmp_path):
    inputs, body = FREE_SIZES[name]
    model = from_text(
        f"""g ({inputs}) => (float[] y) <int64[3] one_by_same_by_four = {{1, 0, 4}},
        int64[2] flat = {{1, -1}}, int64[1] first = {{0}}, int64[1] single = {{1}}> {{ {body} }}"""
    )
    tried = range(1, 12)
    working = [n for n in tried if runs(model, feed_for(model, {"n": n, "m": 2}))]
    write(model, tmp_path / "model.onnx")
    found = findings_by_file(tmp_path, "baked-size", "--target", "xeon:onnxruntime")
    if name.startswith("free"):
        assert (working, found) == (list(tried), {})
        return
    assert found["model"]["dimension"] == "n"
    claimed = re.findall(r"(\d+)(?: to (\d+))?", found["model"]["message"].partition(" it is ")[2])
    assert [n for n in tried if any(int(a) <= n <= int(b or a) for a, b in claimed)] == working
