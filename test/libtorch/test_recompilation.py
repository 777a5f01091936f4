"""`recompilation` must be reported for just those modules that Dynamo compiles on every call."""

import json
import os
import subprocess
import textwrap
from pathlib import Path

from installed_torch import PYTHON

BODIES = {
    "stored_counter": "self.count += 1",
    "used_counter": "self.count = self.count + 1\nx = x * self.count",
    "position": "self.count += x.shape[0]",
    "growing_list": "self.items.append(x)",
    "used_global": "global steps\nsteps += 1\nx = x * steps",
    "stored_global": "global steps\nsteps += 1",
    "float": "self.rate += 0.1\nx = x * self.rate",
    "buffer": "self.total += 1",
    "reset_counter": "self.count = 0\nself.count += 1",
    "reset_list": "self.items = []\nself.items.append(x)",
}
MODULE = """\
import torch

steps = 0


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.count, self.rate, self.items = 0, 0.0, []
        self.register_buffer("total", torch.zeros(()))

    def forward(self, x: torch.Tensor):
{}
        return x + 1
"""
COUNT = """\
import importlib, json, sys, torch
counts = {}
for name in sys.argv[1:]:
    graphs = []
    torch._dynamo.reset()
    model = importlib.import_module(name).Model()
    model.compile(backend=lambda graph, inputs: graphs.append(graph) or graph)
    for _ in range(6):
        model(torch.ones(3))
    counts[name] = len(graphs)
print(json.dumps(counts))
"""


def test_findings_are_where_dynamo_keeps_compiling(tmp_path):
    for name, body in BODIES.items():
        (tmp_path / f"{name}_case.py").write_text(MODULE.format(textwrap.indent(body, " " * 8)))
    names = [f"{name}_case" for name in BODIES]
    counts = json.loads(subprocess.check_output([PYTHON, "-B", "-c", COUNT, *names], cwd=tmp_path))
    program = Path(os.environ["TENSOR_TIDY_BIN"]) / "tensor-tidy"
    report = subprocess.run(
        [program, "check", tmp_path, "--target=torch-compile", "--format=json", "--no-cache"],
        capture_output=True,
    )
    findings = json.loads(report.stdout)["findings"]
    reported = {Path(f["path"]).stem for f in findings if f["rule"] == "recompilation"}
    assert reported == {name for name, count in counts.items() if count == 6}
    assert reported
