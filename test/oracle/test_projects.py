"""What is found in one file because of the others."""

import re
import textwrap

import pytest
from source_trees import Tree, errors, places, verdicts

# Nothing here says that `x` is a tensor, or that the function runs on every step.
HELPER = "def scale(x):\n    return x / x.max().item()  # !host-sync\n"
UNUSED = "def scale(x):\n    return x / x.max().item()\n"


def net(imports, result, setup="pass", base="torch.nn.Module"):
    return f"""\
import torch
{imports}
class Net({base}):
    def __init__(self, config):
        super().__init__()
        {setup}
    def forward(self, x):
        return {result}
"""


def method(name, header="class Block:", mark="  # !host-sync"):
    return f"{header}\n    def {name}(self, x):\n        return x.max().item(){mark}\n"


BLOCK = "import torch\n" + method("pool", "class Block(torch.nn.Module):")
REGISTRY = """
    KINDS = {}
    def register(name):
        def add(kind):
            KINDS[name] = kind
            return kind
        return add
    def build(name):
        return KINDS[name]()
"""

PYTHON = {
    "import": {"net.py": net("import ops", "ops.scale(x)"), "ops.py": HELPER, "other.py": UNUSED},
    "alias": {"net.py": net("from ops import scale as s", "s(x)"), "ops.py": HELPER},
    "caller-in-a-folder-below": {
        "models/net.py": net("import ops", "ops.scale(x)"),
        "ops.py": HELPER,
    },
    "package": {
        "net.py": net("import lib.math.ops", "lib.math.ops.scale(x)"),
        "lib/__init__.py": "",
        "lib/math/__init__.py": "",
        "lib/math/ops.py": HELPER,
        "lib/ops.py": UNUSED,
    },
    "namespace-package": {
        "net.py": net("from lib import ops", "ops.scale(x)"),
        "lib/ops.py": HELPER,
    },
    "relative": {
        "lib/__init__.py": "",
        "lib/models/__init__.py": "",
        "lib/models/net.py": net("from ..ops import scale", "scale(x)"),
        "lib/models/ops.py": UNUSED,
        "lib/ops.py": HELPER,
    },
    "re-export": {
        "net.py": net("from lib import rescale", "rescale(x)"),
        "lib/__init__.py": "from .inner import scale as rescale\n",
        "lib/inner/__init__.py": "from .ops import scale\n",
        "lib/inner/ops.py": HELPER,
    },
    "star": {
        "net.py": net("from lib import *", "scale(x)"),
        "lib/__init__.py": "from .ops import *\n",
        "lib/ops.py": HELPER,
    },
    "star-obeys-all": {
        "net.py": net("from ops import *\nfrom other import *", "scale(x)"),
        "ops.py": HELPER,
        "other.py": f'__all__ = ["size"]\nsize = 1\n{UNUSED}',
    },
    "src-layout": {
        "scripts/net.py": net("from lib.ops import scale", "scale(x)"),
        "src/lib/__init__.py": "",
        "src/lib/ops.py": HELPER,
    },
    "import-in-a-function": {
        "net.py": net("def late(x):\n    from ops import scale\n    return scale(x)", "late(x)"),
        "ops.py": HELPER,
    },
    "import-cycle": {
        "net.py": net("import ops", "ops.first(x)") + "def back(x):\n    return ops.scale(x)\n",
        "ops.py": f"import net\ndef first(x):\n    return net.back(x)\n{HELPER}",
    },
    "cycle-of-stars": {
        "net.py": net("from a import *", "scale(x)"),
        "a.py": "from b import *\n",
        "b.py": f"from a import *\n{HELPER}",
    },
    "inherited-method": {
        "net.py": net("from base import Block", "self.pool(x)", base="Block"),
        "base.py": BLOCK,
    },
    "super": {
        "net.py": net("from base import Block", "super().pool(x)", base="Block"),
        "base.py": BLOCK,
    },
    "override": {
        "net.py": net("", "self.pool(x)") + "    def pool(self, x):\n        return x\n",
        "heir.py": method("pool", "from net import Net\nclass Heir(Net):"),
        "stranger.py": method("pool", mark=""),
    },
    "model-by-a-base-elsewhere": {
        "base.py": "import torch\nclass Base(torch.nn.Module):\n    pass\n",
        "heir.py": method("forward", "from base import Base\nclass Heir(Base):"),
    },
    "field": {
        "net.py": net("from block import Block", "self.block.pool(x)", "self.block = Block()"),
        "block.py": BLOCK,
    },
    "module-list": {
        "net.py": net(
            "from block import Block",
            "[block.pool(x) for block in self.blocks]",
            "self.blocks = torch.nn.ModuleList([Block() for _ in range(4)])",
        ),
        "block.py": BLOCK,
    },
    "module-dict": {
        "net.py": net(
            "from block import Block",
            'self.blocks["a"].pool(x)',
            'self.blocks = torch.nn.ModuleDict({"a": Block()})',
        ),
        "block.py": BLOCK,
    },
    "field-given-by-a-caller": {
        "net.py": net("", "self.block.pool(x)", "self.block = config"),
        "block.py": BLOCK,
        "main.py": "from block import Block\nfrom net import Net\nnet = Net(Block())\n",
    },
    "decorated": {
        "net.py": net("from ops import scale", "scale(x)"),
        "ops.py": f"from wrap import logged\n@logged\n{HELPER}",
        "wrap.py": """
            import functools
            def logged(function):
                @functools.wraps(function)
                def wrapper(*args, **kwargs):
                    return function(*args, **kwargs)
                return wrapper
        """,
    },
    "in-the-decorator": {
        "net.py": net(
            "from wrap import logged\n@logged\ndef double(x):\n    return x * 2", "double(x)"
        ),
        "wrap.py": """
            def logged(function):
                def wrapper(x):
                    print(x.max().item())  # !host-sync
                    return function(x)
                return wrapper
        """,
    },
    "partial": {
        "net.py": net("from bound import halve", "halve(x)"),
        "bound.py": "import functools, ops\nhalve = functools.partial(ops.scale, 2)\n",
        "ops.py": HELPER.replace("(x)", "(by, x)"),
    },
    "table-of-classes": {
        "net.py": net(
            'import a, b\nKINDS = {"a": a.Block, "b": b.Block}',
            "self.block.pool(x)",
            "self.block = KINDS[config.kind]()",
        ),
        "a.py": BLOCK,
        "b.py": BLOCK,
    },
    "registry": {
        "net.py": net(
            "from registry import build", "self.block.pool(x)", "self.block = build(config.kind)"
        ),
        "registry.py": REGISTRY,
        "a.py": method("pool", 'from registry import register\n@register("a")\nclass A:'),
        "b.py": method("pool", 'from registry import register\n@register("b")\nclass B:'),
    },
    "registry-of-functions": {
        "net.py": net("from registry import KINDS", "self.op(x)", "self.op = KINDS[config.kind]"),
        "registry.py": REGISTRY,
        "ops.py": f'from registry import register\n@register("a")\n{HELPER}',
    },
    "registries-of-a-library": {
        "net.py": net("", "self.pooling(x)", "self.pooling = config.make()"),
        "pools.py": f'import gym\n@gym.register_pool("a")\n{HELPER}',
        "sources.py": f'import gym\n@gym.register_source("a")\n{UNUSED}',
    },
    "registry-of-callable-classes": {
        "net.py": net("from registry import build", "self.op(x)", "self.op = build(config.kind)"),
        "registry.py": REGISTRY,
        "a.py": method("__call__", 'from registry import register\n@register("a")\nclass A:'),
    },
    "registry-with-any-name": {
        "net.py": net("from registry import KINDS", "KINDS[self.kind](x)"),
        "registry.py": REGISTRY.replace("register", "kind"),
        "ops.py": f'from registry import kind\n@kind("a")\n{HELPER}',
        "other.py": f"import functools\n@functools.cache\n{UNUSED}",
    },
    "function-by-name": {
        "net.py": net("import ops", "self.op(x)", "self.op = getattr(ops, config.kind)"),
        "ops.py": HELPER,
    },
    "function-from-the-dict": {
        "net.py": net("import ops", "ops.__dict__[self.kind](x)"),
        "ops.py": HELPER,
    },
    "method-by-name": {
        "net.py": net(
            "from hooks import Block\ndef call(hook, name, x):\n    return getattr(hook, name)(x)",
            'call(Block(), "pool", x)',
        ),
        "hooks.py": method("pool"),
    },
    "import-module": {
        "net.py": net('import importlib\nops = importlib.import_module("ops")', "ops.scale(x)"),
        "ops.py": HELPER,
    },
    "namespace-package-in-parts": {
        "app/src/acme/app/__init__.py": net("from acme.core import scale", "scale(x)"),
        "core/src/acme/core/__init__.py": HELPER,
    },
    "operator": {
        "net.py": net("from meters import Block", "self.meter + x", "self.meter = Block()"),
        "meters.py": method("__add__"),
    },
    "item-assignment": {
        "net.py": net(
            "from meters import Block\ndef keep(table, x):\n    table[0] = x", "keep(Block(), x)"
        ),
        "meters.py": method("__setitem__").replace("self, x", "self, key, x"),
    },
    "context-manager": {
        "net.py": net(
            "from meters import Watch\ndef run(x):\n    with Watch(x):\n        pass", "run(x)"
        ),
        "meters.py": """
            class Watch:
                def __init__(self, x):
                    self.x = x
                def __exit__(self, *error):
                    print(self.x.item())  # !host-sync
        """,
    },
    "class-as-a-decorator": {
        "net.py": net("from checks import Block\n@Block\ndef run(x):\n    return x", "run(x)"),
        "checks.py": method("__call__"),
    },
    "saved-tensors": {
        "own.py": """
            import torch
            class Own(torch.autograd.Function):
                @staticmethod
                def backward(ctx, gradient):
                    [x] = ctx.saved_tensors
                    return gradient * float(x.sum())  # !host-sync
        """
    },
    "missing-re-export": {
        "net.py": net("from lib import scale", "scale(x)  # !unchecked-code:note"),
        "lib/__init__.py": "from .generated import scale\n",
    },
    "class-by-name": {
        "net.py": net(
            "import blocks", "self.block.pool(x)", "self.block = getattr(blocks, config.kind)()"
        ),
        "blocks.py": BLOCK,
    },
    "tensor-from-any-caller": {
        "net.py": net("from ops import number", "x * number(2) * number(x.sum())"),
        "ops.py": "def number(value):\n    return float(value)  # !host-sync\n",
    },
    "no-tensor-from-any-caller": {
        "net.py": net("from ops import number", "x * number(2) * number(x.shape[0])"),
        "ops.py": "def number(value):\n    return float(value)\n",
    },
    "mask-made-elsewhere": {
        "net.py": net("from ops import keep", "x[keep(x)]  # !data-dependent-shape"),
        "ops.py": "def keep(x):\n    return (x > 0) & ~x.isnan()\n",
    },
    "integers-named-mask": {
        "net.py": net("from ops import mask", "x[mask(x)]"),
        "ops.py": "def mask(x):\n    return x.argsort(0)\n",
    },
    "0-d-index": {
        "net.py": net("from ops import best", "x[best(x)]  # !host-sync"),
        "ops.py": "def best(x):\n    return x.argmax()\n",
    },
    "1-d-index": {
        "net.py": net("from ops import best", "x[best(x)]"),
        "ops.py": "def best(x):\n    return x.argmax(dim=1)\n",
    },
    "only-in-set-up": {
        "net.py": net(
            "from ops import scale", "x", "self.w = scale(torch.ones(4).to(config.device))"
        ),
        "ops.py": UNUSED,
    },
}

DECLARED = "#pragma once\n#include <torch/torch.h>\ntorch::Tensor scale(torch::Tensor x);\n"
SCALE = "torch::Tensor scale(torch::Tensor x) { return x / x.max().item<float>(); }"
CXX_NET = """\
#include "ops.h"
struct Net : torch::nn::Module {
  torch::Tensor forward(torch::Tensor x) { return scale(x); }
};
"""
UNITS = {
    "ops.h": DECLARED,
    "net.cpp": CXX_NET,
    "ops.cpp": f'#include "ops.h"\n{SCALE} // !host-sync\n',
}

CXX = {
    "units": UNITS,
    "no-shared-header": {
        "a/net.cpp": CXX_NET.replace('#include "ops.h"\n', DECLARED.partition("\n")[2]),
        "b/ops.cpp": f"#include <torch/torch.h>\n{SCALE} // !host-sync\n",
    },
    "static-namesake": UNITS | {"other.cpp": f"#include <torch/torch.h>\nstatic {SCALE}\n"},
    "overload": UNITS
    | {"other.cpp": '#include "ops.h"\n' + SCALE.replace("Tensor x", "Tensor x, int")},
    "header": {
        "ops.h": f"#pragma once\n#include <torch/torch.h>\ninline {SCALE} // !host-sync\n",
        "net.cpp": CXX_NET,
        "second.cpp": CXX_NET.replace("Net", "Second"),
    },
    "virtual-call": {
        "pool.h": """
            #pragma once
            #include <torch/torch.h>
            struct Pool {
              virtual torch::Tensor run(torch::Tensor x) = 0;
            };
        """,
        "net.cpp": """
            #include "pool.h"
            struct Net : torch::nn::Module {
              std::shared_ptr<Pool> pool;
              torch::Tensor forward(torch::Tensor x) { return pool->run(x); }
            };
        """,
        "pools.cpp": """
            #include "pool.h"
            struct Sparse : Pool {
              torch::Tensor run(torch::Tensor x) override { return x.cpu(); } // !host-sync
            };
            struct Stranger {
              torch::Tensor run(torch::Tensor x) { return x.cpu(); }
            };
        """,
    },
    "two-programs": UNITS
    | {"a/ops.cpp": '#include "../ops.h"\ntorch::Tensor scale(torch::Tensor x) { return x; }\n'},
    "function-kept-in-another-unit": {
        "net.cpp": CXX_NET.replace(
            '#include "ops.h"',
            "#include <torch/torch.h>\n#include <functional>\n"
            "extern std::function<torch::Tensor(torch::Tensor)> scale;",
        ),
        "ops.cpp": "#include <torch/torch.h>\n#include <functional>\n"
        f"static {SCALE} // !host-sync\n"
        "std::function<torch::Tensor(torch::Tensor)> kept = scale;\n",
    },
    "layer-made-in-place": {
        "net.cpp": """
            #include <torch/torch.h>
            struct Net : torch::nn::Module {
              torch::nn::Linear head;
              Net() : head(4, 4) {}
              torch::Tensor forward(torch::Tensor x) { return head(x).cpu(); } // !host-sync
            };
        """
    },
    "many-overrides": {
        "act.cpp": "#include <torch/torch.h>\n"
        "struct Agent { virtual torch::Tensor act(torch::Tensor x) = 0; };\n"
        + "".join(
            f"struct Agent{n} : Agent {{ torch::nn::Linear net; "
            "torch::Tensor act(torch::Tensor x) override { return net(x); } };\n"
            for n in range(8)
        )
        + "int main() {\n  Agent *agent = nullptr;\n  for (;;)\n"
        "    agent->act(torch::ones({2})).sum().item<float>(); // !host-sync\n}\n"
    },
    "mask-made-elsewhere": {
        "ops.h": DECLARED,
        "net.cpp": CXX_NET.replace(
            "scale(x); }", "x.index({scale(x)}); } // !data-dependent-shape"
        ),
        "ops.cpp": '#include "ops.h"\ntorch::Tensor scale(torch::Tensor x) { return x > 0; }\n',
    },
}

PROJECTS = {f"python-{name}": files for name, files in PYTHON.items()}
PROJECTS |= {f"cxx-{name}": files for name, files in CXX.items()}


@pytest.mark.parametrize("files", PROJECTS.values(), ids=PROJECTS)
def test_findings_are_those_marked_whatever_is_named(tmp_path, files):
    tree = Tree(tmp_path, files)
    whole = tree.report()
    assert (places(whole), errors(whole)) == (tree.marked(), {})
    for name in tree.names(".py", ".cpp", ".h"):
        alone = [finding for finding in tree.report(name)["findings"] if finding["path"] == name]
        assert alone == [finding for finding in whole["findings"] if finding["path"] == name]


@pytest.mark.parametrize(
    ("project", "name"),
    [("python-re-export", "lib/inner/ops.py"), ("cxx-units", "ops.cpp"), ("cxx-header", "ops.h")],
)
def test_a_file_named_first_is_checked_with_its_project(tmp_path, project, name):
    tree = Tree(tmp_path, PROJECTS[project])
    report = tree.report("--force-exclude", name)
    assert places(report) == tree.marked()
    assert verdicts(report) == {name: "blocked"}


@pytest.mark.parametrize(("link", "target"), [("ops.py", "lib/real.py"), ("ops", "lib")])
def test_an_import_follows_a_link(tmp_path, link, target):
    files = {"net.py": net("import ops", "ops.scale(x)"), "lib/real.py": HELPER}
    tree = Tree(tmp_path, files | {"lib/__init__.py": "from .real import scale\n"})
    assert tree.found("lib/real.py") == []
    (tmp_path / link).symlink_to(target)
    assert tree.found("lib/real.py") == [("lib/real.py", 2, "host-sync", "error")]


def test_a_loop_may_be_in_a_unit_without_torch(tmp_path):
    files = {
        "loop.h": "struct Task { virtual void step() = 0; virtual void log() = 0; };\n",
        "loop.cpp": '#include "loop.h"\nvoid run(Task &t) { for (;;) { t.step(); t.log(); } }\n',
        "own.cpp": """
            #include <torch/torch.h>
            #include "loop.h"
            struct Own : Task {
              torch::Tensor loss;
              void step() override { loss.backward(); }
              void log() override { loss.item<float>(); } // !host-sync
            };
        """,
    }
    tree = Tree(tmp_path, files)
    assert tree.found("own.cpp") == tree.marked()


def test_a_device_that_another_file_sets_gives_no_safe_fix(tmp_path):
    ops = """
        import torch
        device = torch.device("cuda")
        def table():
            return torch.ones(3, device="cuda")
    """
    tree = Tree(tmp_path, {"ops.py": ops, "net.py": net("import ops", "x")})
    for setting, safety in [("", "safe"), ('ops.device = "cpu"', "unsafe")]:
        tree.write("net.py", net(f"import ops\n{setting}", "x"))
        findings = tree.report("--target=tpu-v5e", "ops.py")["findings"]
        assert [f["fix"]["safety"] for f in findings if f["line"] == 4] == [safety]


def test_a_base_class_that_does_not_parse_is_named(tmp_path):
    heir = "import torch\nfrom base import Base\nclass Heir(Base):\n    def on_step(self): ...\n"
    tree = Tree(tmp_path, {"heir.py": heir, "base.py": "class Base(\n"})
    [finding] = tree.report("heir.py")["findings"]
    assert (finding["rule"], "`base.py`" in finding["message"]) == ("unchecked-code", True)


def test_naming_the_caller_does_not_report_on_the_helper(tmp_path):
    assert Tree(tmp_path, PYTHON["import"]).found("net.py") == []


def test_a_caller_may_get_torch_through_a_header_in_another_folder(tmp_path):
    ops = f"#include <torch/torch.h>\n{SCALE} // !host-sync\n"
    tree = Tree(tmp_path, {"include/ops.h": DECLARED, "net.cpp": CXX_NET, "ops.cpp": ops})
    tree.write_database("-Iinclude")
    assert tree.found("ops.cpp") == tree.marked()


def test_each_unit_has_the_flags_of_the_database(tmp_path):
    guarded = f'#include "ops.h"\n#ifdef READS\n{SCALE} // !host-sync\n#endif\n'
    tree = Tree(tmp_path, UNITS | {"ops.cpp": guarded})
    assert tree.found() == []
    tree.write_database("-DREADS")
    assert tree.found() == tree.marked()


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                "net.py": net("from middle import middle", "middle(x)"),
                "middle.py": "from ops import scale\ndef middle(x):\n    return scale(x)\n",
                "ops.py": HELPER,
            },
            ["`Net.forward`", "`middle` at net.py:8", "`scale` at middle.py:3"],
        ),
        (
            UNITS
            | {
                "ops.h": DECLARED + "torch::Tensor middle(torch::Tensor x);\n",
                "net.cpp": CXX_NET.replace("scale", "middle"),
                "middle.cpp": '#include "ops.h"\n'
                "at::Tensor middle(at::Tensor x) { return scale(x); }",
            },
            ["`Net::forward`", "`middle` at net.cpp:3", "`scale` at middle.cpp:2"],
        ),
    ],
    ids=["python", "cxx"],
)
def test_a_finding_shows_the_calls_from_the_step(tmp_path, files, expected):
    [finding] = Tree(tmp_path, files).report()["findings"]
    chain = " ".join(link["text"] for link in finding["chain"])
    assert re.search(".*".join(map(re.escape, expected)), chain), chain


def hook(module, base, name, parameters, argument):
    """A method, on line 4, that hands a tensor to the helper in another file."""
    return f"""\
import {module}
from ops import scale
class Own({module}.{base}):
    def {name}({parameters}):
        return scale({argument})
"""


TRAINER = "self, args, state, control, model=None, **kwargs"
BATCH_END = "self, trainer, module, outputs, batch, batch_idx"
# Each has its root on line 4.
ROOTS = {
    "forward": hook("torch", "nn.Module", "forward", "self, x", "x"),
    "lightning-step": hook(
        "lightning", "LightningModule", "training_step", "self, batch, i", "self(batch)"
    ),
    "lightning-hook": hook(
        "lightning", "LightningModule", "on_before_backward", "self, loss", "loss"
    ),
    "lightning-callback": hook(
        "lightning", "Callback", "on_train_batch_end", BATCH_END, 'outputs["loss"]'
    ),
    "transformers-trainer": hook(
        "transformers", "Trainer", "compute_loss", "self, model, inputs", "model(**inputs).loss"
    ),
    "transformers-callback": hook(
        "transformers", "TrainerCallback", "on_step_end", TRAINER, "model.head.weight"
    ),
    "logits-processor": hook(
        "transformers", "LogitsProcessor", "__call__", "self, ids, scores", "scores"
    ),
    "scheduler": hook("diffusers", "SchedulerMixin", "step", "self, output, t, sample", "sample"),
    "optimizer": hook(
        "torch", "optim.Optimizer", "step", "self", 'self.param_groups[0]["params"][0].grad'
    ),
    "autograd": hook("torch", "autograd.Function", "backward", "ctx, grad", "grad"),
    "metric": hook("torchmetrics", "Metric", "update", "self, preds, target", "preds"),
    "flax": hook("flax.linen", "Module", "__call__", "self, x", "x"),
    "loss": """
        import torch
        from ops import scale

        def objective(a, b):
            return scale(torch.nn.functional.cross_entropy(a, b))
    """,
    "function-that-runs-a-module": """
        import torch
        from ops import scale

        def predict(thing: torch.nn.Module, x):
            return scale(thing(x))
    """,
    "denoising-loop": """
        import diffusers, torch
        from ops import scale
        def sample(unet: torch.nn.Module, scheduler, x):
            for t in scheduler.timesteps:
                x = scale(scheduler.step(unet(x, t), t, x).prev_sample + torch.randn_like(x))
    """,
    "generation-loop": """
        import torch
        from ops import scale
        def write(thing: torch.nn.Module, ids):
            for _ in range(64):
                ids = scale(thing(ids))
    """,
}
KERAS_HELPER = "def scale(x):\n    return x.numpy()  # !host-sync\n"


def roots(tree, *arguments):
    result = tree.run("--show-roots", *arguments)
    assert result.code == 0, result.output
    return [line.partition(": ")[0] for line in result.stdout.splitlines()]


@pytest.mark.parametrize("source", ROOTS.values(), ids=ROOTS)
def test_a_root_reaches_another_file(tmp_path, source):
    tree = Tree(tmp_path, {"own.py": source, "ops.py": HELPER})
    assert tree.found() == tree.marked()
    assert roots(tree) == ["own.py:4"]


@pytest.mark.parametrize("name", ["call", "train_step"])
def test_keras_reaches_another_file(tmp_path, name):
    source = hook("tensorflow", "keras.Model", name, "self, x", "x")
    tree = Tree(tmp_path, {"own.py": source, "ops.py": KERAS_HELPER})
    assert tree.found() == tree.marked()
    assert roots(tree) == ["own.py:4"]


def test_the_apply_of_flax_reaches_the_method_that_it_names(tmp_path):
    step = """
        import jax
        from own import Own
        @jax.jit
        def step(weights, x):
            return Own().apply(weights, x, method=Own.encode)
    """
    own = hook("flax.linen", "Module", "encode", "self, x", "x")
    tree = Tree(tmp_path, {"step.py": step, "own.py": own, "ops.py": HELPER})
    assert tree.found() == tree.marked()


@pytest.mark.parametrize(
    "source",
    [
        hook("lightning", "LightningModule", "on_train_epoch_end", "self", "self.head.weight"),
        hook("torch", "optim.lr_scheduler.LRScheduler", "step", "self, x", "x"),
        hook("torch", "utils.data.Dataset", "__getitem__", "self, i", "self.rows[i]"),
        hook("sqlite3", "Connection", "update", "self, x", "x"),
    ],
    ids=["end-of-epoch", "learning-rate", "dataset", "no-metric"],
)
def test_a_similar_method_is_no_root(tmp_path, source):
    tree = Tree(tmp_path, {"own.py": source, "ops.py": UNUSED, "net.py": net("", "x")})
    assert tree.found() == []
    assert roots(tree) == ["net.py:7"]


# What `<torch/library.h>` declares, which the stand-in lacks.
LIBRARY = """
    #pragma once
    #include <torch/torch.h>
    namespace torch {
    struct Library {
      template <typename Function> Library &def(const char *name, Function &&function);
      template <typename Function> Library &impl(const char *name, Function &&function);
    };
    }
    #define TORCH_LIBRARY(ns, m) void TORCH_LIBRARY_init_##ns(torch::Library &m)
"""
CXX_ROOTS = {
    "autograd": """
        struct Own : torch::autograd::Function<Own> {
          static auto backward(torch::autograd::AutogradContext *, std::vector<at::Tensor> grads) {
            return std::vector{scale(grads[0])};
          }
        };
    """,
    "optimizer": """
        struct Own : torch::optim::Optimizer {
          torch::Tensor step(LossClosure) override { return scale(weight.grad()); }
          torch::Tensor weight;
        };
    """,
    "loss": """
        struct Own {
          torch::Tensor operator()(torch::Tensor a, torch::Tensor b) { return scale(a - b); }
        };
    """,
    "operator": """
        #include <torch/library.h>
        torch::Tensor own(torch::Tensor x) { return scale(x); }
        TORCH_LIBRARY(ops, m) { m.def("own", &own); }
    """,
}


@pytest.mark.parametrize("source", CXX_ROOTS.values(), ids=CXX_ROOTS)
def test_a_root_reaches_another_unit(tmp_path, source):
    own = '#include "ops.h"' + textwrap.dedent(source)
    tree = Tree(tmp_path, UNITS | {"net.cpp": own})
    if "<torch/library.h>" in source:
        tree.write("libtorch/include/torch/library.h", LIBRARY)
        tree.write_database(f"-isystem{tmp_path}/libtorch/include")
    assert tree.found("net.cpp", "ops.cpp") == tree.marked()
    assert roots(tree, "net.cpp", "ops.cpp") == ["net.cpp:3"]


def test_show_roots_says_why(tmp_path):
    shown = Tree(tmp_path, PYTHON["import"]).run("--show-roots").stdout
    assert shown == "net.py:7: `Net.forward` is a model's `forward`\n"


ROOTLESS = {
    "python": {
        "serve.py": "import torch, ops\ndef handle(x: torch.Tensor):\n    return ops.scale(x)\n",
        "ops.py": HELPER,
    },
    "cxx": {
        "ops.h": DECLARED,
        "ops.cpp": UNITS["ops.cpp"],
        "serve.cpp": '#include "ops.h"\nat::Tensor handle(at::Tensor x) { return scale(x); }\n',
    },
}


@pytest.mark.parametrize("files", ROOTLESS.values(), ids=ROOTLESS)
def test_code_without_a_root_is_not_called_clear(tmp_path, files):
    tree = Tree(tmp_path, files)
    report = tree.report()
    assert report["verdicts"] == {"generic-static": "unknown"}
    assert {(f["rule"], f["severity"]) for f in report["findings"]} == {("unchecked-code", "note")}
    assert all("root" in finding["message"] for finding in report["findings"])
    assert roots(tree) == []


@pytest.mark.parametrize(
    ("language", "pattern"),
    [("python", "handle"), ("python", "serve.handle"), ("python", "serve.*"), ("cxx", "handle")],
)
def test_settings_add_a_root(tmp_path, language, pattern):
    tree = Tree(tmp_path, ROOTLESS[language] | {"tensor-tidy.toml": f'roots = ["{pattern}"]'})
    assert tree.found() == tree.marked()
    assert [place.partition(":")[2] for place in roots(tree)] == ["2"]


def test_a_root_that_fits_no_function_leaves_the_verdict_open(tmp_path):
    files = {
        "net.py": "import torch\nclass Net(torch.nn.Module):\n def forward(self, x): return x",
        "agent.py": "class Agent:\n def act(self, x): return x",
        "tensor-tidy.toml": 'roots = [\n"Agent.act",\n"net.*"]',
    }
    tree = Tree(tmp_path, files)
    assert tree.found() == []
    tree.write("tensor-tidy.toml", files["tensor-tidy.toml"].replace("act", "atc"))
    for _ in ("cold", "warm"):
        assert tree.found() == [("tensor-tidy.toml", 2, "unchecked-code", "note")]
    for options in ([], ["--ignore=unchecked-code"]):
        assert tree.report(*options)["verdicts"] == {"generic-static": "unknown"}
    for form in ("text", "concise", "sarif", "github", "html"):
        result = tree.run(f"--format={form}")
        assert result.code == 0
        assert "Agent.atc" in result.stdout
    assert tree.found("net.py") == []


@pytest.mark.parametrize(
    ("files", "pattern"),
    [
        (PYTHON["import"] | {"second.py": net("", "x").replace("Net", "Second")}, "Net.forward"),
        (
            UNITS | {"second.cpp": CXX_NET.replace("Net", "Second").replace("scale", "")},
            "Net::forward",
        ),
    ],
    ids=["python", "cxx"],
)
def test_settings_remove_a_root(tmp_path, files, pattern):
    tree = Tree(tmp_path, files)
    assert tree.found() == tree.marked()
    tree.write("tensor-tidy.toml", f'not-roots = ["{pattern}"]')
    assert tree.found() == []
    assert [place.partition(".")[0] for place in roots(tree)] == ["second"]


@pytest.mark.parametrize("imports", ["", "import unittest.mock", "from unittest import mock"])
@pytest.mark.parametrize("name", ["model", "resnet", "q"])
def test_names_and_unused_imports_decide_nothing(tmp_path, name, imports):
    main = f"""
        import torch
        {imports}
        from loop import score
        from net import Net
        def main(batches, config):
            {name} = Net(config)
            return score({name}, batches)
    """
    loop = f"""
        {imports}
        def score({name}, batches):
            best = []
            for batch in batches:
                best.append({name}(batch).max().item())  # !host-sync
            return best
    """
    tree = Tree(tmp_path, {"main.py": main, "loop.py": loop, "net.py": net("", "x.relu()")})
    assert tree.found() == tree.marked()


BYSTANDER = {"apart.py": net("", "x.nonzero()  # !data-dependent-shape"), "clear.py": net("", "x")}


def test_a_file_that_does_not_parse_costs_only_its_callers(tmp_path):
    files = {
        "net.py": net("from ops import scale", "scale(x)"),
        "ops.py": "import torch\ndef scale(x:\n",
    }
    tree = Tree(tmp_path, files | BYSTANDER)
    result = tree.run("--format=json")
    report = result.json()
    assert (result.code, list(errors(report))) == (2, ["ops.py"])
    assert verdicts(report) == {
        "apart.py": "blocked",
        "clear.py": "no-known-blocker",
        "net.py": "unknown",
    }
    [finding] = tree.report("net.py")["findings"]
    assert (finding["rule"], finding["line"]) == ("unchecked-code", 8)
    assert "`ops.py`" in finding["message"]
    assert tree.run("clear.py").code == 0


def test_a_missing_module_costs_only_its_callers(tmp_path):
    files = {"lib/__init__.py": "", "lib/net.py": net("from .kernels import scale", "scale(x)")}
    report = Tree(tmp_path, files | BYSTANDER).report()
    assert places(report) == [
        ("apart.py", 8, "data-dependent-shape", "error"),
        ("lib/net.py", 8, "unchecked-code", "note"),
    ]
    assert "kernels" in report["findings"][1]["message"]
    assert verdicts(report)["clear.py"] == "no-known-blocker"


def test_a_package_that_is_not_installed_hides_nothing_around_it(tmp_path):
    source = net(
        "import einops\nfrom ops import scale", 'scale(x) + einops.reduce(x, "a -> ", "sum")'
    )
    tree = Tree(tmp_path, {"net.py": source, "ops.py": HELPER})
    assert tree.found() == tree.marked()


def test_a_unit_that_does_not_compile_costs_only_its_callers(tmp_path):
    def other(name, result):
        return CXX_NET.replace("Net", name).replace("scale(x)", result)

    files = UNITS | {
        "ops.cpp": '#include "ops.h"\ntorch::Tensor scale(torch::Tensor x) { return y; }\n',
        "apart.cpp": other("Apart", "x.nonzero()"),
        "clear.cpp": other("Clear", "x"),
    }
    tree = Tree(tmp_path, files)
    result = tree.run("--format=json")
    report = result.json()
    assert (result.code, list(errors(report))) == (2, ["ops.cpp"])
    assert verdicts(report) == {
        "apart.cpp": "blocked",
        "clear.cpp": "no-known-blocker",
        "net.cpp": "unknown",
    }
    [finding] = [finding for finding in report["findings"] if finding["path"] == "net.cpp"]
    assert (finding["rule"], finding["line"]) == ("unchecked-code", 3)
    assert "`ops.cpp`" in finding["message"]
