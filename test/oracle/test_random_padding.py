"""Random graphs with every dimension padded, against ONNX Runtime.

TENSOR_TIDY_SEEDS=5000 runs more of them; TENSOR_TIDY_SEEDS=5000:6000 runs a range.
"""

import os

import numpy as np
import pytest
from random_graphs import STEPS, featured_step, generate
from rewriting import Case, Rewrite

SEEDS = range(*map(int, os.environ.get("TENSOR_TIDY_SEEDS", "150").split(":")))
LEAST_STATIC_SHARE = 0.6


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
    )


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"{seed}-{featured_step(seed).name}")
def test_equal_or_refused(seed, tmp_path):
    rewrite = Rewrite(random_case(seed), tmp_path)
    if rewrite.refused:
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
