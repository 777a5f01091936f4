"""Seeded random graphs with symbolic input dimensions.

A graph grows by steps. Each step proposes a few nodes, and is kept only if ONNX Runtime then runs
the graph at every binding of the dimensions. So a step need not be valid for every operand.
"""

import random
from functools import cache

from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

from . import control_flow, data_sizes, layout, math_ops, shape_arithmetic, windows
from .draft import STEPS, Draft

# Importing these modules is what fills STEPS.
__all__ = [
    "STEPS",
    "control_flow",
    "data_sizes",
    "generate",
    "layout",
    "math_ops",
    "shape_arithmetic",
    "windows",
]

OLDEST_OPSET = 7
NEWEST_OPSET = max(s.since_version for s in get_all_operator_schema() if not s.domain)
ATTEMPTS = 30


def featured_step(seed):
    """The steps take turns, so that a short run of seeds covers them all."""
    return STEPS[seed % len(STEPS)]


@cache
def steps_for(opset, with_data):
    return [s for s in STEPS if s.since <= opset <= s.until and (with_data or not s.reads_data)]


def generate(seed):
    rng = random.Random(seed)
    featured = featured_step(seed)
    opset = rng.randint(max(featured.since, OLDEST_OPSET), min(featured.until, NEWEST_OPSET))
    others = steps_for(opset, with_data=rng.random() < 0.25)

    draft = Draft(rng, opset)
    for _ in range(rng.randint(0, 3)):
        draft.attempt(rng.choice(others))
    if not any(draft.attempt(featured) for _ in range(ATTEMPTS)):
        raise AssertionError(f"ONNX Runtime never ran {featured.name}: {draft.last_refusal}")
    for _ in range(rng.randint(1, 4)):
        draft.attempt(rng.choice(others))
    return draft
