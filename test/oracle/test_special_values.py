"""NaN and infinities in the real data keep their effect, and fills survive a quantiser."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize
from onnxruntime.quantization.execution_providers.qnn import get_qnn_qdq_config
from rewriting import ZEROS, Rewrite, assert_rewritten, operators_in, outputs_of
from rewriting_cases import case, each_case, one_of, pinned
from runtime import open_session
from test_data_dependence import BOXES, KEEP, LIST, corners
from test_padding import IMAGE, MODES, ROWS, SIGNAL, resize

ANY = one_of(np.nan, np.inf, -np.inf, -2, -1, -1, 0, 1, 1, 2)
INFINITE = one_of(np.inf, -np.inf, -np.inf, -2, 1, 2)


def sparse(rng, shape, _):
    """Few enough that most of an interpolation stays finite."""
    return np.where(rng.random(shape) < 0.08, ANY(rng, shape, _), rng.normal(size=shape))


def odd_corners(rng, shape, sizes):
    return np.where(rng.random(shape) < 0.1, ANY(rng, shape, sizes), corners(rng, shape, sizes))


def fed(draw, *cases):
    return [[(name, replace(one, values={"x": draw})) for name, one in each] for each in cases]


# fmt: off
KEPT = [
    *fed(ANY,
         *(case(f"unique-{order}", LIST, f"y, first, inverse, counts = Unique<sorted={order}>(x)")
           for order in (0, 1)),
         *(case(f"arg-{last}", ROWS, f"a = ArgMax<select_last_index={last}>(x);"
                f"b = ArgMin<select_last_index={last}>(x)") for last in (0, 1)),
         *(case(f"top-{largest}", ROWS, f"y, i = TopK<axis=0, largest={largest}>(x, $[2])")
           for largest in (0, 1)),
         case("extremes", ROWS, "a = ReduceMax(x, $[0]); b = ReduceMin(x, $[0])"),
         case("hardmax", LIST, "y = Hardmax(x)"),
         case("max-pool", SIGNAL, "y = MaxPool<kernel_shape=[2], pads=[1,1]>(x)")),
    *fed(INFINITE,
         case("log-sum-exp", ROWS, "y = ReduceLogSumExp(x, $[0])"),
         case("selection", LIST, f"{KEEP} a = ReduceMin(kept); b = ReduceLogSumExp(kept)")),
    *fed(sparse,
         case("softmax", ROWS, "a = Softmax<axis=0>(x); b = LogSoftmax<axis=0>(x)"),
         case("softmax-then-pad", ROWS, "p = Softmax<axis=0>(x); y = Pad(p, $[0,0,2,0])"),
         case("attention", "float[1,2,n,2] x", "y = Attention<is_causal=1>(x, x, x)", 23),
         *(resize(mode, coordinates, scale) for mode in MODES for scale in (1.0, 1.5, 3.0)
           for coordinates in ("half_pixel", "asymmetric", "align_corners")),
         *(case(f"{mode}-to-sizes", IMAGE, f'y = Resize<mode="{mode}">(x, "", "", $[1,2,4,3])')
           for mode in MODES)),
    case("attention-keys", "float[1,1,n,1] q, float[1,1,n,1] key",
         "y = Attention<is_causal=1>(q, key, q)", 23, 25, values={"key": one_of(-np.inf, 1, 2)}),
    case("nms", BOXES, "y = NonMaxSuppression(boxes, scores, $[4], $[0.3], $[-1.5])",
         values={"boxes": odd_corners, "scores": ANY}),
]
# With NaN, the order of these results is an accident of the runtime's heap or tree.
OPEN = [
    case("NonMaxSuppression", BOXES, "y = NonMaxSuppression(boxes, scores, $[3], $[0.3])"),
    case("Unique", "float[n,2] x", "y = Unique<axis=0>(x)"),
]
QUANTISED = [
    case("softmax", LIST, "y = Softmax(x)", 21),
    *(case(f"own-mask-{name}", f"{LIST}, float[n] mask", f"{hide} y = Softmax(scores)", 21,
           values={"mask": one_of(1)})
      for name, hide in [
          ("added", "off = Sub($1.0, mask); bias = Mul(off, $-1.0e30); scores = Add(x, bias);"),
          ("selected", "on = Greater(mask, $0.0); scores = Where(on, x, $-1.0e30);"),
      ]),
    case("log-sum-exp", LIST, "y = ReduceLogSumExp(x)", 21),
    case("maximum", LIST, "y = ReduceMax(x)", 21),
    case("top", LIST, "y, i = TopK(x, $[1])", 21),
    case("max-pool", SIGNAL, "y = MaxPool<kernel_shape=[3], pads=[1,1]>(x)", 21),
    case("attention", "float[1,1,n,4] x", "y = Attention<is_causal=1>(x, x, x)", 23),
]
# fmt: on


@each_case(KEPT)
def test_effect_is_kept(case, tmp_path):
    assert_rewritten(case, tmp_path)


@each_case(OPEN)
def test_open_result_is_not_rewritten(case, tmp_path):
    [operator] = operators_in(case.model)
    assert Rewrite(case, tmp_path).refused
    left = Rewrite(pinned(case), tmp_path)
    assert operator in operators_in(left.model)
    assert "NaN" in left.report["refusals"][0]["reason"]

    unsafe = assert_rewritten(replace(case, options=("--unsafe-fixes",)), tmp_path)
    changes = unsafe.report["outputs"][0]["changes"]
    assert any(line.startswith("unsafe") and "NaN" in line for line in changes)


class Samples(CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


@each_case(QUANTISED)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_survives_calibration(case, tmp_path):
    rewrite = Rewrite(case, tmp_path)
    feeds = [rewrite.feed(trial, ZEROS) for trial in rewrite.trials]
    config = get_qnn_qdq_config(rewrite.path, Samples(feeds), activation_type=QuantType.QUInt16)
    quantize(rewrite.path, tmp_path / "small.onnx", config)
    session = open_session(onnx.load(tmp_path / "small.onnx"))
    for trial, feed in zip(rewrite.trials, feeds, strict=True):
        expected = trial.expected["y"]
        actual = outputs_of(session, feed)["y"][tuple(map(slice, expected.shape))]
        np.testing.assert_allclose(actual, expected, atol=0.03)
