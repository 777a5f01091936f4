"""Random graphs against ONNX Runtime.

TENSOR_TIDY_SEEDS=5000 runs more of them; TENSOR_TIDY_SEEDS=5000:6000 runs a range.
"""

import os

import pytest
from declarations import dim_options, input_shape_options
from grader import Demand, assert_shapes, fail
from programs import reported_rules, write
from random_graphs import featured_step, generate
from truth import truths_of

SEEDS = range(*map(int, os.environ.get("TENSOR_TIDY_SEEDS", "300").split(":")))
DATA_RULES = {"data-dependent-shape", "data-dependent-control-flow"}


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"{seed}-{featured_step(seed).name}")
def test_random_graph(seed, tmp_path):
    draft = generate(seed)
    model = draft.model()
    path = write(model, tmp_path / "model.onnx")
    runs = [truths_of(run) for run in draft.runs]

    assert_shapes(model, path, runs, Demand.DTYPE)

    pinnings = [dim_options(model, draft.bindings[0]), input_shape_options(draft.feeds()[1])]
    for truths, options in zip(runs, pinnings, strict=False):
        assert_shapes(model, path, [truths], Demand.NUMERIC, options, exempt=draft.sized_by_data)

    reads_data = any(step.reads_data for step in draft.steps)
    if not reads_data and (alarms := reported_rules(path) & DATA_RULES):
        fail(model, path, f"check: {sorted(alarms)}, but nothing depends on data")
