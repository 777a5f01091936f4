"""Huge masks become small numbers, and each softmax stays what it was, in empty rows too.

rewriting_cases.py explains the notation.
"""

import numpy as np
import pytest
from form_cases import assert_form, forms_in, rewrite_for
from programs import reported_rules, write
from rewriting import Rewrite, extreme_constants
from rewriting_cases import BOOL, FLOAT, between, case, each_case, one_of

HALF = '[[dtypes]]\nnames = ["float32"]\neffect = "advises"\ncost = "it is rounded"\n'
HALF += 'narrowed-to = "float16"\n'
LOWEST, INFINITE = "$-3.4028234e38", "$float32:-1e999"
SCORES = "float[3,2,4,4] s, int64[3,1,1,4] m"
REAL = f"f = Cast<to={FLOAT}>(m); v = Sub($1.0, f); k = Cast<to={BOOL}>(m);"
SOFTMAX = "; y = Softmax(t)"


def spread_out(rng, shape, _):
    """Scores further apart than any fixed mask that fits float16."""
    return rng.normal(size=shape) * rng.choice([1, 30, 1e5], (*shape[:-1], 1))


def with_special_values(rng, shape, _):
    values = rng.normal(size=shape)
    return np.where(rng.random(shape) < 0.04, rng.choice([np.nan, np.inf], shape), values)


def masked(name, nodes, *opsets, inputs=SCORES, **values):
    values = {"s": spread_out, "m": between(0, 1)} | values
    return case(
        name, inputs, REAL + nodes + "; unread = And(k, k); same = Neg(v)", *opsets, values=values
    )


ADDED = f"b = Mul(v, {LOWEST}); t = Add(s, b)"
CAUSAL = f"e = Expand({LOWEST}, $[4,4]); c = Trilu(e, $1);"
# fmt: off
MASKS = [
    masked("product", ADDED + SOFTMAX, 13, 18),
    masked("old-softmax", ADDED + "; y = Softmax<axis=2>(t)", 11),
    masked("other-integers", ADDED + SOFTMAX, m=between(-2, 3)),
    masked("special-scores", ADDED + SOFTMAX, s=with_special_values),
    masked("infinite-scores", ADDED + SOFTMAX, s=one_of(-np.inf, 1, 2, 3), m=one_of(0, *[1] * 30)),
    masked("subtracted", "b = Mul(v, $1.0e30); t = Sub(s, b)" + SOFTMAX),
    masked("billion", "b = Mul(v, $-1.0e9); t = Add(s, b)" + SOFTMAX, s=between(-90, 90)),
    masked("soft", "u = Mul(v, $0.999); w = Add(u, $0.001); b = Mul(w, $-1.0e9); t = Add(s, b)"
           + SOFTMAX, s=between(-9, 9)),
    masked("only-live-score-is-infinite", f"t = Where(k, s, {INFINITE})" + SOFTMAX,
           s=one_of(-np.inf, 1, 2)),
    masked("filled-bias", f"b = Where(k, v, {LOWEST}); t = Add(b, s)" + SOFTMAX),
    masked("selected", f"t = Where(k, s, {LOWEST})" + SOFTMAX, s=with_special_values),
    masked("scaled-after", "u = Where(k, s, $-1.0e9); t = Div(u, $8.0)" + SOFTMAX),
    masked("infinity", f"b = Where(k, $0.0, {INFINITE}); t = Add(s, b)" + SOFTMAX),
    masked("guarded-infinity",
           f"t = Where(k, s, {INFINITE}); p = Softmax(t); n = IsNaN(p); y = Where(n, $0.0, p)"),
    masked("two-masks", CAUSAL + f"b = Mul(v, {LOWEST}); u = Add(s, c); t = Add(u, b)" + SOFTMAX),
    masked("compared",
           CAUSAL + f"a = Add(c, f); z = Equal(a, $0.0); b = Where(z, {LOWEST}, c);"
           "g = Slice(b, $[0], $[4], $[3]); t = Add(s, g)" + SOFTMAX),
    masked("by-hand",
           ADDED + "; h = ReduceMax(t, $[3]); d = Sub(t, h); x = Exp(d); w = ReduceSum(x, $[3]);"
           "y = Div(x, w)"),
    masked("one-row", f"b = Where(k, $0.0, {INFINITE}); t = Add(s, b)" + SOFTMAX,
           inputs="float[1,2,1,2] s, int64[1,1,1,2] m"),
    masked("padded", ADDED + SOFTMAX, inputs="float[3,2,n,n] s, int64[3,1,1,n] m"),
]
# fmt: on


@each_case(MASKS)
def test_softmax_is_the_same_with_small_numbers(case, tmp_path):
    rewrite = assert_form("finite-mask", case, tmp_path, HALF)
    rewrite.require(not extreme_constants(rewrite.model), "a huge constant is left")


@pytest.mark.parametrize("target", ["apple-ane", "hexagon", "intel-npu"])
def test_the_small_mask_needs_nothing_that_an_npu_lacks(target, tmp_path):
    nodes = f"v = Sub($1.0, m); {ADDED}{SOFTMAX}"
    ((_, made),) = case(
        "", "float[1,2,8,8] s, float[1,1,1,8] m", nodes, options=("--target", target)
    )
    rewrite = Rewrite(made, tmp_path)
    rewrite.assert_equal()
    assert (forms_in(rewrite), rewrite.rules) == ({"finite-mask"}, set())


@each_case([masked("kept", ADDED + SOFTMAX)])
def test_a_target_that_keeps_float32_keeps_the_mask(case, tmp_path):
    assert not forms_in(rewrite_for(case, tmp_path, ""))


@pytest.mark.parametrize(
    ("inputs", "nodes", "reason"),
    [
        (SCORES, f"b = Mul(v, {INFINITE}); t = Add(s, b)", "multiplies an infinity"),
        (SCORES, "b = Mul(v, $-1.0e9); c = Mul(b, $1.0e-9); t = Add(s, c)", "scaled down"),
        (SCORES, ADDED.replace("t =", "u =") + "; t = Sub(u, b)", "taken away again"),
        (SCORES, f"u = Where(k, s, $-1.0e9); b = Mul(v, {LOWEST}); t = Add(u, b)", "two different"),
        (SCORES + ", float[4] z", ADDED.replace("t =", "u =") + "; t = Add(u, z)", "may be a mask"),
    ],
)
def test_a_mask_that_cannot_be_followed_is_left_with_its_reason(inputs, nodes, reason, tmp_path):
    ((_, made),) = masked("left", nodes + SOFTMAX, inputs=inputs)
    rewrite = rewrite_for(made, tmp_path, HALF)
    assert reason in str(rewrite.report["refusals"])
    assert "constant-overflow" in rewrite.rules


@pytest.mark.parametrize("target", ["hexagon", "apple-ane"])
@pytest.mark.parametrize("constant", [LOWEST, INFINITE])
def test_a_product_with_a_huge_constant_is_reported(target, constant, tmp_path):
    ((_, made),) = masked("reported", f"b = Mul(v, {constant}); t = Add(s, b)" + SOFTMAX)
    path = write(made.model, tmp_path / "model.onnx")
    assert "constant-overflow" in reported_rules(path, "--target", target)
