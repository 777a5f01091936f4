"""What runs on every step in Python, and which values are tensors there.

A line that must be reported ends with its rule in a comment. No other may be.
"""

import textwrap

import pytest
from python_files import check, findings

RULES = {
    "sync": "host-sync",
    "branch": "data-dependent-control-flow",
    "shape": "data-dependent-shape",
    "doubt": "unchecked-code",
}
START = """\
import collections, dataclasses, functools, operator, types, typing
import lightning, torch
from torch import nn
"""


def within(head, body, depth):
    return head + textwrap.indent(textwrap.dedent(body).strip("\n"), " " * depth) + "\n"


def forward(body, start="", fields="pass"):
    """`y` is a tensor on the device."""
    head = f"""
class Net(nn.Module):
    def __init__(self):
        self.layer = nn.Linear(4, 4)
        {fields}
    def forward(self, x):
        y = self.layer(x)
"""
    return within(textwrap.dedent(start) + head, body, 8)


def training(body, start=""):
    head = """
def train(model, batches, optimizer):
    for step, x in enumerate(batches):
        loss = model(x).sum()
        loss.backward()
        optimizer.step()
"""
    return within(textwrap.dedent(start) + head, body, 8)


STEPS = """
def steps(model, batches):
    for n, x in enumerate(batches):
        {}yield model(x).sum()
"""
BATCHES = """
def batches(data):
    size = data.sum().item()
    for x in data:
        yield torch.relu(x).nonzero()  # shape
"""
BOX = "class Box:\n    def __init__(self, t): self.t = t\n"
PAIR = "class Pair(nn.Module):\n    def forward(self, x): return x, x.shape[0]\n"
READ = "def read(x): return x.max().item()"

CASES = {
    # Loops.
    "comprehension": "def run(model, xs): return [model(x).item() for x in xs]  # sync",
    "comprehension over layers": (
        "def run(nets, x): return [net(x).item() for net in nets]\nfor x in xs: model(x)"
    ),
    "source of a comprehension": "def run(model, xs): return [model(x) for x in xs.cpu()]",
    "comprehension with a counter": (
        "def run(model, xs):\n"
        "    return [model(x).item() if n % 9 == 0 else model(x) for n, x in enumerate(xs)]"
    ),
    "comprehension in a step": """
        def run(model, batches):
            for views in batches:
                outputs = [model(view) for view in views]
                outputs[0].item()  # sync
        """,
    "generator expression": """
        def run(model, xs):
            for y in (model(x) for x in xs):
                y.item()  # sync
        """,
    "generator of steps": STEPS.format("")
    + "for n, loss in enumerate(steps(model, data)): loss.item()  # sync",
    "generator of rare steps": STEPS.format("model(x)\n        if n % 99 == 0: ")
    + "for loss in steps(model, data): loss.item()",
    "generator of batches": BATCHES + "for x in batches(data): model(x)",
    "generator outside steps": BATCHES.replace("# shape", "")
    + "for x in batches(data): keep(x)\nfor x in xs: model(x)",
    "next batch": BATCHES + "source = batches(data)\nwhile more: model(next(source))",
    "yield from": BATCHES
    + """
class Source:
    def __iter__(self): yield from batches(self.data)
for x in Source(): model(x)
""",
    "gradients": """
        def attack(f, x):
            for _ in range(9):
                [gradient] = torch.autograd.grad(f(x), x)
                print(gradient)  # sync
        """,
    "loop over own layers": """
        class Block(nn.Module):
            def __init__(self): self.layer = nn.Linear(4, 4)
            def forward(self, x): return self.layer(x)
        blocks = nn.ModuleList([Block()])
        while more:
            y = model(x)
            for block in blocks: y = block(y)
            y.item()  # sync
        """,
    "first steps": training("if step < 3: loss.item()"),
    "later steps": training("if step > 3: loss.item()  # sync"),
    "many first steps": training("if step < 5000: loss.item()  # sync"),
    "share of the steps": training("done = step / total\nif done < 1: loss.item()  # sync"),
    "only a few steps": training("if step >= 3: break\nloss.item()  # sync"),
    # Weights.
    "parameters": training("for p in model.parameters():\n    if p.norm() > 1: pass  # branch"),
    "groups": training(
        """
        for group in optimizer.param_groups:
            if group["lr"] > 1: pass
            for p in group["params"]:
                if p.norm() > 1: pass  # branch
        """
    ),
    "grad": training("if batches.scale.grad.norm() > 1: pass  # branch"),
    "setting named grad": training("if batches.grad or batches.weight > 1: pass"),
    "apply": forward(
        "self.apply(clip)",
        "def clip(m):\n    if isinstance(m, nn.Linear) and m.weight.max() > 1: pass  # branch",
    ),
    # Containers.
    "keywords": training(
        "log(loss=loss, rate=0.1)",
        """
        def show(**values):
            for name, value in values.items(): float(value)  # sync
        def log(**values):
            if values["rate"] > 1 or values.get("deep"): pass
            show(**values)
        """,
    ),
    "keys of a dict": forward(
        """
        named = {}
        named["y"] = y
        for name in sorted(named): print(name)
        print(max({name: y for name in names}), [f"{name}" for name in dict(named)])
        """
    ),
    "NamedTuple": forward(
        "out = Out(y, 1)\nif out.count: pass\nif out.y: pass  # branch",
        "class Out(typing.NamedTuple):\n    y: torch.Tensor\n    count: int",
    ),
    "namedtuple": forward(
        "out = Out(count=1, y=y)\nif out.count or out[1]: pass\nif out.y: pass  # branch",
        "Out = collections.namedtuple('Out', 'y, count')",
    ),
    "dataclass": forward(
        "out = Out(1, y)\nif out.count: pass\nif out.y: pass  # branch",
        "@dataclasses.dataclass\nclass Out:\n    count: int\n    y: torch.Tensor = None",
    ),
    "namespace": forward("if types.SimpleNamespace(y=y).y: pass  # branch"),
    "deque": forward(
        "self.seen.append(y)\nif self.seen: pass\nif self.seen[-1]: pass  # branch",
        fields="self.seen = collections.deque(maxlen=4)",
    ),
    # Names.
    "save that only keeps": forward(
        "if self.training: save_peak(y)", "def save_peak(t): peaks.append(t.item())  # sync"
    ),
    "save on every step": training(
        "save_row(loss)", "def save_row(t): file.write(t.tolist())  # sync"
    ),
    "save when due": training(
        "if due(step): save_row(loss)", "def save_row(t): file.write(t.tolist())"
    ),
    "hooks": """
        class Task(lightning.LightningModule):
            def on_train_batch_end(self, outputs, batch, batch_idx):
                if batch_idx % 50 == 0: float(outputs["loss"])
                float(outputs["loss"])  # sync
            def on_after_backward(self): self.layer.weight.grad.norm().item()  # sync
            def predict_step(self, batch): batch.nonzero()  # shape
            def on_train_epoch_end(self): self.total.item()
        class Watch(lightning.Callback):
            def on_train_batch_start(self, trainer, pl_module, batch, batch_idx):
                if trainer.current_epoch > 1: int(trainer.max_steps)
        """,
    # What layers give.
    "LSTM": forward(
        "y, state = self.cell(y)\nif state: pass\nif state[0]: pass  # branch",
        fields="self.cell = nn.LSTM(4, 4)",
    ),
    "ModuleList": forward(
        "for block in self.blocks[1:]:\n    y, n = block(y)\n    if n > 1: pass",
        PAIR,
        "self.blocks = nn.ModuleList(Pair() for _ in range(2))",
    ),
    "ModuleList that grows": forward(
        "y, n = self.blocks[0](y)\nif n > 1: pass\nif y > 1: pass  # branch",
        PAIR,
        "self.blocks = nn.ModuleList()\n        for _ in range(2): self.blocks.append(Pair())",
    ),
    "Sequential": forward(
        "if self.all(y): pass", PAIR, "self.all = nn.Sequential(nn.ReLU(), Pair())"
    ),
    "distribution": forward(
        "if torch.distributions.Normal(y, 1, validate_args=False).sample(): pass  # branch"
    ),
    # Reads that are not written out.
    "choice of a layer": forward(
        "self.experts[y.argmax()](x)  # sync", fields="self.experts = nn.ModuleList(layers)"
    ),
    "size on the host": forward("torch.zeros((y > 0).sum())  # sync"),
    "list of tensors": forward("torch.tensor([y.sum(), 1])  # sync\ntorch.tensor([y.size(0)])"),
    "sorted": forward("sorted([x, y], key=lambda t: t.sum())  # sync\nsorted([x, y], key=len)"),
    "max": forward("max([y, y])  # sync\nmax([x, y], key=lambda t: t.numel())"),
    "filter": forward("filter(lambda t: t.any(), [y])  # sync\nfilter(lambda t: t.ndim, [y])"),
    "membership": forward("found = y in [1, 2]  # sync\nfound = y in {1: 2}"),
    "chain": forward("inside = 0 < y < 1  # sync\ninside = 0 < y.ndim < 3"),
    # Methods that are not called by name.
    "len": forward("len(Box(y))", BOX + "    def __len__(self): return int(self.t.sum())  # sync"),
    "bool": forward("not Box(y)", BOX + "    def __bool__(self): return bool(self.t)  # sync"),
    "getitem": forward("Box(y)[0]", BOX + "    def __getitem__(self, i): self.t.item()  # sync"),
    "getitem of data": forward(
        "self.data[0]", BOX + "    def __getitem__(self, i): self.t.item()", "self.data = Box(rows)"
    ),
    "cached property": forward(
        "Box(y).n", BOX + "    @functools.cached_property\n    def n(self): self.t.item()  # sync"
    ),
    "cached property of a field": forward(
        "self.box.n",
        BOX + "    @functools.cached_property\n    def n(self): self.t.item()",
        "self.box = Box(self.layer.weight)",
    ),
    "setter": forward(
        "Box(y).n = y",
        BOX + "    @property\n    def n(self): pass\n"
        "    @n.setter\n    def n(self, t): t.item()  # sync",
    ),
    "post_init": forward(
        "Out(y)",
        """
        @dataclasses.dataclass
        class Out:
            y: torch.Tensor
            def __post_init__(self): print(self.y)  # sync
        """,
    ),
    "module made in a step": forward(
        "Scale(y)", "class Scale(nn.Module):\n    def __init__(self, t): t.item()  # sync"
    ),
    # Functions as values.
    "bound method": forward("read = y.item\nread()  # sync"),
    "getattr": forward("getattr(y, 'item')()  # sync"),
    "methodcaller": forward("operator.methodcaller('cpu')(y)  # sync"),
    "operator": forward("torch.ops.aten.nonzero.default(y)  # shape"),
    "partialmethod": """
        class Net(nn.Module):
            def scale(self, factor, x): return factor * float(x)  # sync
            double = functools.partialmethod(scale, 2)
            def forward(self, x): return self.double(x)
        """,
    "cache": forward("if self.n is None: self.n = read(y)", READ),
    "cache that is emptied": forward(
        "if self.n is None: self.n = read(y)\nself.n = None", READ + "  # sync"
    ),
    "singledispatch": forward(
        "convert(y)",
        """
        @functools.singledispatch
        def convert(x): pass
        @convert.register
        def _(x: torch.Tensor): x.item()  # doubt
        """,
    ),
    "activation": forward(
        "self.block(y)",
        READ + "  # doubt",
        "self.block = nn.TransformerEncoderLayer(4, 2, activation=read)",
    ),
    "globals": forward("globals()[self.name](y)", READ + "  # doubt"),
    "custom_vjp": """
        import jax
        @jax.custom_vjp
        def same(x): return x
        def back(kept, gradient): return (gradient * float(kept.max()),)  # doubt
        same.defvjp(lambda x: (x, x), back)
        """,
}


@pytest.mark.parametrize("text", CASES.values(), ids=CASES)
def test_the_marked_lines_are_reported(text, tmp_path):
    text = ("" if "import jax" in text else START) + textwrap.dedent(text)
    (tmp_path / "net.py").write_text(text)
    expected = [
        (number, RULES[line.rpartition("# ")[2]])
        for number, line in enumerate(text.splitlines(), 1)
        if "# " in line
    ]
    assert [(each["line"], each["rule"]) for each in findings(check(tmp_path))] == expected
