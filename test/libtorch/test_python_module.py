"""`tensor_tidy.check` and `fix` on what the installed PyTorch exports."""

import os
import subprocess
from pathlib import Path

from installed_torch import PYTHON

ROOT = Path(__file__).parents[2]
BIN = Path(os.environ.get("TENSOR_TIDY_BIN") or ROOT / "build/bin").resolve()
SCRIPT = """
import tensor_tidy
import torch

class Pool(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(64, 64)

    def forward(self, x, mask):
        return self.layer(x)[mask].sum(0)

def faults(model):
    findings = tensor_tidy.check(model).findings
    return [(each.rule, each.json["source"]["line"]) for each in findings]

def error_of(call):
    try:
        call()
    except (TypeError, tensor_tidy.Error) as error:
        return str(error)

module, inputs = Pool().eval(), (torch.randn(8, 64), torch.arange(8) < 5)
exported = torch.export.export(module, inputs)
converted = torch.onnx.export(exported, verbose=False)
before = converted.model_proto
for model in (exported, converted, before):
    assert faults(model) == [("data-dependent-shape", 11)], faults(model)
assert tensor_tidy.fix(converted, "static.onnx").require_ok().outputs[0].verified

# From this size on, PyTorch saves the weights in a file of their own.
torch.onnx._internal.exporter._onnx_program._LARGE_MODEL_THRESHOLD = 0
assert tensor_tidy.fix(converted, "large.onnx").require_ok().outputs[0].verified
assert converted.model_proto == before
assert torch.equal(exported.module()(*inputs), module(*inputs))

tensor_tidy.check(torch.export.export(module.layer, inputs[:1])).require_ok()
assert "torch.onnx.export(program)" in error_of(lambda: tensor_tidy.fix(exported, "no.onnx"))
assert "export it first" in error_of(lambda: tensor_tidy.check(module))

shapes = [{0: torch.export.Dim("seq")}]
free = torch.export.export(module.layer, inputs[:1], dynamic_shapes=shapes)
assert "PyTorch renames" in error_of(lambda: tensor_tidy.check(free, dims={"seq": 8}))
tensor_tidy.check(free, input_shapes={"input": (8, 64)}).require_ok()

import dataclasses

@dataclasses.dataclass
class Boxed:
    y: torch.Tensor

class Box(torch.nn.Module):
    def forward(self, x):
        return Boxed(x + 1)

# With no name to save it under.
torch.export.register_dataclass(Boxed)
boxed = torch.export.export(Box(), inputs[:1])
assert "could not be saved" in error_of(lambda: tensor_tidy.check(boxed))
"""


def test_real_exports_are_checked_and_fixed_and_stay_as_they_were(tmp_path):
    # The layout of `pip install --target`.
    (tmp_path / "tensor_tidy").symlink_to(ROOT / "python/tensor_tidy")
    (tmp_path / "bin").symlink_to(BIN)
    (tmp_path / "export.py").write_text(SCRIPT)
    done = subprocess.run([PYTHON, "-B", "export.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "large.onnx.data").exists()
