"""The form of ONNX's Attention where ONNX Runtime's kernel departs from the definition.

From opset 25 the runtime runs the definition. rewriting_cases.py explains the notation.
"""

import numpy as np
from form_cases import assert_form, lacking
from rewriting import assert_rewritten
from rewriting_cases import case, each_case, length_up_to, one_of, pinned

HEADS = "float[2,2,n,1] q, float[2,1,m,1] key, float[2,1,m,1] v"
WITH_PAST = 'y, keys, values = Attention<is_causal=1>(q, key, v, "", old, old)'
MASKED = "y = Attention<is_causal=1>(q, key, v, mask)"
LOWEST = np.finfo("f").min


def spoiled_above_diagonal(rng, shape, sizes):
    harmful = rng.choice([np.nan, np.inf], shape)
    return np.where(np.tri(*shape, dtype=bool), rng.standard_normal(shape), harmful)


def spoiled_last_key(rng, shape, sizes):
    keys = rng.standard_normal(shape)
    keys[:, :, -1] = np.nan
    return keys


# fmt: off
CASES = [
    case("lone-query", "float[1,1,1,4] q, float[1,1,2,4] key, float[1,1,2,4] v, float[1,1,3,4] old",
         WITH_PAST, 23, 24, 25),
    case("any-queries", f"{HEADS}, float[2,1,past,1] old", WITH_PAST, 23, 24, 25,
         sizes=({"n": 1, "m": 3, "past": 2}, {"n": 1, "m": 3, "past": 0})),
    case("mask-out-of-reach", f"{HEADS}, float[n,m] mask", MASKED, 23, 24, 25,
         values={"mask": spoiled_above_diagonal}, needs_extremes=True),
    case("key-past-the-count", f"{HEADS}, int64[2] counts",
         'y = Attention(q, key, v, "", "", "", counts)', 24, 25,
         values={"key": spoiled_last_key, "counts": length_up_to("m")}),
    case("hidden-keys-outweigh", f"{HEADS}, float[n,m] mask", MASKED, 23, 24, 25,
         values={"q": one_of(1, 2), "key": one_of(-np.inf, 1),
                 "mask": one_of(-np.inf, LOWEST, 0.5, 0)}, needs_extremes=True),
]
# fmt: on


@each_case(CASES)
def test_at_fixed_sizes(case, tmp_path):
    assert_form("attention", pinned(case), tmp_path, lacking("Attention"))


@each_case(CASES[1:])
def test_padded(case, tmp_path):
    assert_rewritten(case, tmp_path)
