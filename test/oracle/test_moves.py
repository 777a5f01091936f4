"""Random choices of a device, run before and after their move on a stand-in for PyTorch.

On a GPU and on a CPU the move must change nothing, and on a TPU it must do as on a GPU.
"""

import itertools
import random
import subprocess
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from programs import BIN

TESTS = [
    "torch.cuda.is_available()",
    "torch.cuda.device_count() > 0",
    "not torch.cuda.is_available()",
    "wanted and torch.cuda.is_available()",
    "not wanted or not torch.cuda.is_available()",
    "found",
    "found and wanted",
    "not (found and wanted)",
]
GPUS = ['"cuda"', '"cuda:0"', 'f"cuda:{rank}"', '"cuda:%d" % rank', 'torch.device("cuda", rank)']
CHOICES = [
    "device = torch.device({first} if {test} else {second})",
    (
        "if {test}:\n        device = torch.device({first})\n"
        "    else:\n        device = torch.device({second})"
    ),
    "name = {first} if {test} else {second}\n    device = torch.device(name)",
]
MOVES = [
    "x = x.to(device)",
    'if device.type == "cuda":\n        x = x.to(device)',
    'if device.type != "cuda":\n        return x.device\n    x = x.cuda(rank)',
    'if str(device).startswith("cuda"):\n        x = x.cuda()',
    "y = x.to(device)\n    if y.is_cuda:\n        x = x.cuda(rank)",
    "if found:\n        torch.cuda.set_device(rank)\n        x = x.cuda()",
]


@dataclass(frozen=True)
class Device:
    type: str
    index: int | None = None

    def __str__(self):
        return self.type if self.index is None else f"{self.type}:{self.index}"


def stand_in(kind):
    def device(given, index=None):
        name, _, number = str(given).partition(":")
        return Device(name, int(number) if number else index)

    def need(wanted):
        assert wanted.type in (kind, "cpu") and not (kind == "tpu" and wanted.index), wanted
        return wanted

    class Tensor:
        def __init__(self, where):
            self.device = need(device(where))
            self.is_cuda, self.is_cpu = (self.device.type == name for name in ("cuda", "cpu"))

        def to(self, where):
            return Tensor(where)

        def cuda(self, index=None):
            return Tensor(Device("cuda", index))

    def module(is_there, **more):
        return SimpleNamespace(
            is_available=lambda: is_there, device_count=lambda: 2 * is_there, **more
        )

    return SimpleNamespace(
        device=device,
        ones=lambda: Tensor("cpu"),
        cuda=module(kind == "cuda", set_device=lambda index: need(Device("cuda", index))),
        accelerator=module(
            kind != "cpu", current_accelerator=lambda: Device(kind), set_device_index=need
        ),
    )


def function(number, draw):
    test = draw.choice(TESTS)
    arms = [draw.choice(GPUS), '"cpu"'][:: -1 if test.startswith("not") else 1]
    choice = draw.choice(CHOICES).format(test=test, first=arms[0], second=arms[1])
    lines = ["found = torch.cuda.is_available()", "x = torch.ones()", choice, draw.choice(MOVES)]
    return f"def choose_{number}(wanted, rank):\n    " + "\n    ".join([*lines, "return x.device"])


def outcomes(text, kind, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", stand_in(kind))
    names = {}
    exec(text, names)  # noqa: S102
    return {
        (name, *arguments): names[name](*arguments)
        for name in names
        if name.startswith("choose_")
        for arguments in itertools.product([False, True], [0, 1])
    }


@pytest.mark.parametrize("seed", range(4))
def test_a_move_keeps_every_choice(seed, tmp_path, monkeypatch):
    draw = random.Random(seed)
    before = "\n\n\n".join(["import torch", *(function(number, draw) for number in range(60))])
    path = tmp_path / "choices.py"
    path.write_text(before + "\n")
    command = [BIN / "tensor-tidy", "check", path, "--target=tpu-v6e", "--fix", "--unsafe-fixes"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    after = path.read_text()

    on_gpu = outcomes(before, "cuda", monkeypatch)
    assert outcomes(after, "cuda", monkeypatch) == on_gpu
    assert outcomes(after, "cpu", monkeypatch) == outcomes(before, "cpu", monkeypatch)
    on_tpu = {case: device.type for case, device in outcomes(after, "tpu", monkeypatch).items()}
    assert on_tpu == {case: device.type.replace("cuda", "tpu") for case, device in on_gpu.items()}
