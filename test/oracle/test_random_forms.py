"""Random graphs for targets that refuse a random part of them, against ONNX Runtime.

TENSOR_TIDY_SEEDS=5000 runs more of them; TENSOR_TIDY_SEEDS=5000:6000 runs a range.
"""

import os
import random
from dataclasses import replace

import onnx
import pytest
from form_cases import forms_in, lacking, limit, rewrite_for
from random_graphs import featured_step
from rewriting import checker_error, nodes_in, operators_in
from test_random_padding import random_case

SEEDS = range(*map(int, os.environ.get("TENSOR_TIDY_SEEDS", "150").split(":")))
LEAST_REWRITTEN_SHARE = 0.4


def random_target(case, seed):
    rng = random.Random(seed)
    operators = sorted(filter(onnx.defs.has, operators_in(case.model) - {"Constant", "Reshape"}))
    target = lacking(" ".join(rng.sample(operators, (len(operators) + 1) // 2)))
    others = " ".join(rng.sample(operators, (len(operators) + 1) // 2))
    tests = ["rank.in0 = [0, 3]", "rank.in0 = [4, 4]", 'dtypes.in0 = ["float32", "int32"]']
    return (target + limit(others, rng.choice(tests))).replace("refuses", "falls-back")


def rewritten(seed, folder):
    """With the sizes of one run pinned, so that the forms which need numbers apply too."""
    case = random_case(seed)
    case = replace(
        case,
        pad={},
        pin={name: case.sizes[0][name] for name in case.pad},
        sizes=(),
        needs_extremes=True,
    )
    (folder / "fixed.onnx").unlink(missing_ok=True)
    return rewrite_for(case, folder, random_target(case, seed))


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"{seed}-{featured_step(seed).name}")
def test_equal_whatever_the_target_refuses(seed, tmp_path):
    rewrite = rewritten(seed, tmp_path)
    attributes = [a for node in nodes_in(rewrite.model.graph) for a in node.attribute]
    if any(a.name == "ceil_mode" and a.i for a in attributes) and checker_error(rewrite.model):
        pytest.skip("ONNX's inference disagrees with ONNX Runtime on this window")
    rewrite.assert_equal()


def test_many_get_a_form(tmp_path):
    """Rewriting nothing would pass the test above."""
    seeds = range(20)
    count = sum(bool(forms_in(rewritten(seed, tmp_path))) for seed in seeds)
    assert count >= LEAST_REWRITTEN_SHARE * len(seeds)
