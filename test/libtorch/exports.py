"""Exports small models into a folder, each with what PyTorch says of it. It needs PyTorch."""

import json
import sys
from pathlib import Path

import torch
from torch import nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan, while_loop
from torch.export import Dim
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

FOLDER = Path(sys.argv[1])


class Vision(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3, 8, 3, stride=2, padding=1, padding_mode="reflect"),
            nn.BatchNorm2d(8),
            nn.ReLU(inplace=True),
            nn.Conv2d(8, 8, 3, groups=4),
            nn.GroupNorm(2, 8),
            nn.MaxPool2d(2),
            nn.ConvTranspose2d(8, 4, 2, stride=2, groups=2),
            nn.Upsample(scale_factor=1.5),
        )

    def forward(self, x):
        return self.layers(x)


class Text(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.norm = nn.Embedding(50, 16), nn.LayerNorm(16)
        self.qkv, self.out = nn.Linear(16, 48), nn.Parameter(torch.ones(16, 5))

    def forward(self, ids):
        x = self.norm(self.table(ids))
        q, k, v = (part.unflatten(-1, (2, 8)).transpose(1, 2) for part in self.qkv(x).chunk(3, -1))
        y = functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        scores = torch.einsum("bik,bjk->bij", functional.gelu(y), x).softmax(-1)
        return functional.dropout(torch.baddbmm(x, scores, y), training=False) @ self.out


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.GRU(4, 6, num_layers=2, bidirectional=True, batch_first=True)

    def forward(self, x):
        return self.layers(x)[0]


class Repeated(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 4)

    def forward(self, x):
        with torch.no_grad():
            x = map_rows(self.layer, x)
        return scan(lambda total, row: (total + row, self.layer(row)), torch.zeros(3, 4), x)[1]


class Faults(nn.Module):
    def forward(self, x, n):
        kept = x[x > 0]  # finds data-dependent-shape
        with torch.no_grad():
            places = x.nonzero()  # finds data-dependent-shape
        count = n.item()  # finds data-dependent-shape
        torch._check(count >= 0)
        scaled = x * x.max().item()  # finds host-sync
        scaled[x < 0] = 0  # finds data-dependent-shape
        y = torch.cond(n > 0, self.up, self.down, (x,))  # finds data-dependent-control-flow
        z = while_loop(self.is_small, self.step, (y,))  # finds data-dependent-control-flow
        return kept.repeat(2), places, torch.zeros(count + 1), scaled, z

    def up(self, x):
        return x.exp()

    def down(self, x):
        return x.cos()

    def is_small(self, x):
        return x.sum() < 10

    def step(self, x):
        return (x * 2,)


def save(name, program, truth):
    torch.export.save(program, FOLDER / f"{name}.pt2")
    (FOLDER / f"{name}.json").write_text(json.dumps(truth))


def shapes_in_a_run(program, x):
    runner = torch.fx.Interpreter(program.module(check_guards=False), garbage_collect_values=False)
    runner.run(x)
    names = {node.name for node in program.graph.nodes if node.op == "call_function"}
    return {
        node.name: list(value.shape)
        for node, value in runner.env.items()
        if node.name in names and isinstance(value, torch.Tensor)
    }


def measure(model, example, free_axes, x, decomposes=True):
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        model.eval()(x)
    free = ({axis: Dim.DYNAMIC for axis in free_axes},)
    program = torch.export.export(model, (example,), dynamic_shapes=free)
    name = type(model).__name__
    for form in [program, program.run_decompositions()] if decomposes else [program]:
        (given,) = form.graph_signature.user_inputs
        truth = {
            "pins": ["--input-shape", f"{given}={'x'.join(map(str, x.shape))}"],
            "shapes": shapes_in_a_run(form, x),
            "flops": counter.get_total_flops(),
            "parameters": sum(each.numel() for each in model.parameters()),
        }
        save(name if form is program else f"{name}-core", form, truth)


measure(Vision(), torch.ones(2, 3, 32, 40), [0, 2, 3], torch.ones(3, 3, 45, 27))
measure(Text(), torch.ones(2, 9).long(), [0, 1], torch.ones(3, 7).long())
measure(Recurrent(), torch.ones(2, 5, 4), [0], torch.ones(3, 5, 4), decomposes=False)
# The counter does not follow these loops: two passes of five rows through the layer.
looped = torch.export.export(Repeated(), (torch.ones(5, 3, 4),))
save("Repeated", looped, {"pins": [], "flops": 2 * 5 * (2 * 3 * 4 * 4), "parameters": 20})
save("Faults", torch.export.export(Faults(), (torch.ones(4), torch.tensor(3))), {})
