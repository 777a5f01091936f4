"""Random graphs with every dimension padded, against ONNX Runtime.

TENSOR_TIDY_SEEDS=5000 runs more of them; TENSOR_TIDY_SEEDS=5000:6000 runs a range.
"""

import os

import numpy as np
import pytest
from random_graphs import STEPS, featured_step, generate
from rewriting import Case, Rewrite, nodes_in

SEEDS = range(*map(int, os.environ.get("TENSOR_TIDY_SEEDS", "150").split(":")))
LEAST_STATIC_SHARE = 0.6

# Every refusal among the first seeds. Any other seed of those must be rewritten.
LISTED_SEEDS = range(150)
REFUSALS = {
    "NonMaxSuppression has no defined result": [3, 22, 52, 82],
    "MaxPool gives indices, and has SAME padding": [4],
    "MaxPool gives indices, and has a dilation": [123],
    "SAME padding and a stride well above its kernel": [121],
    "Squeeze gives no tensor of a known rank": [8, 42, 48, 71, 79, 99, 113],
    "GridSample works along axis": [10, 23, 35, 60, 77, 78],
    "If has branches whose results differ in rank": [11, 19, 58, 87, 128],
    "Resize crops or keeps the aspect ratio": [16, 25, 68],
    "joins a sequence whose length is not a number": [17, 18, 97, 108, 117],
    "reads a sequence whose elements": [20, 64, 75, 86, 98, 141],
    "Resize has a scale that may be below 1": [28, 104],
    "the model cannot take the padded size": [69],
    "Loop stacks results whose size may differ": [122],
}


def may_give_the_lowest_float(node):
    """A dilated window may step over a whole axis; a float mask is compared with that number."""
    is_dilated = any(a.name == "dilations" and max(a.ints) > 1 for a in node.attribute)
    return node.op_type == "Attention" or (node.op_type == "MaxPool" and is_dilated)


def random_case(seed):
    draft = generate(seed)
    model = draft.model()
    # Sequences cannot be compared as arrays.
    tensors = [o for o in model.graph.output if isinstance(draft.runs[0][o.name], np.ndarray)]
    del model.graph.output[:]
    model.graph.output.extend(tensors)

    used = {d.dim_param for value in model.graph.input for d in value.type.tensor_type.shape.dim}
    seen = {name: [sizes[name] for sizes in draft.bindings] for name in sorted(used - {""})}
    return Case(
        model,
        pad={name: max(sizes) + 1 for name, sizes in seen.items()},
        # Below these a window may not fit, and there ONNX Runtime departs from the standard.
        least={name: min(sizes) for name, sizes in seen.items()},
        sizes=tuple(draft.bindings),
        tolerance=2e-3,  # Norms and long products magnify rounding.
        needs_extremes=any(map(may_give_the_lowest_float, nodes_in(model.graph))),
    )


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"{seed}-{featured_step(seed).name}")
def test_equal_or_refused_as_expected(seed, tmp_path):
    rewrite = Rewrite(random_case(seed), tmp_path)
    reason = rewrite.report["refusals"][0]["reason"] if rewrite.refused else None
    if seed in LISTED_SEEDS:
        expected = next((text for text, seeds in REFUSALS.items() if seed in seeds), None)
        matches = expected in reason if expected and reason else expected == reason
        rewrite.require(matches, f"expected the refusal {expected!r}, but got {reason!r}")
    if reason:
        return
    rewrite.assert_equal()
    if not rewrite.rules and (reason := rewrite.dynamism()):
        rewrite.fail(f"no finding remains, but it is not static: {reason}")


def test_most_come_out_static(tmp_path):
    """Refusing everything would pass the test above. These seeds feature each step once."""
    seeds, misses = range(len(STEPS)), []
    for seed in seeds:
        folder = tmp_path / str(seed)
        folder.mkdir()
        rewrite = Rewrite(random_case(seed), folder)
        if reason := rewrite.report["refusals"] if rewrite.refused else rewrite.dynamism():
            misses.append(f"{rewrite.source} ({featured_step(seed).name}): {reason}")
    assert 1 - len(misses) / len(seeds) >= LEAST_STATIC_SHARE, "\n".join(misses)
