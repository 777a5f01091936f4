"""Source code is analysed however it is laid out, or else the verdict is `unknown`."""

import textwrap
from pathlib import Path

import pytest
from python_files import check, findings, verdicts

STANDIN = Path(__file__).parents[1] / "Inputs/torch/include"
SHAPE, UNCHECKED = "data-dependent-shape", "unchecked-code"


def rules(done):
    return [finding["rule"] for finding in findings(done)]


def model(body, start="import torch\n", base="torch.nn.Module"):
    return f"{start}\nclass Net({base}):\n    def forward(self, x):\n        {body}\n"


def chain(length):
    links = "".join(f"def f{n}(x): return f{n + 1}(x)\n" for n in range(length))
    return model("return f0(x)", f"import torch\n{links}def f{length}(x): return x.nonzero()\n")


@pytest.fixture
def script(tmp_path):
    def write_and_check(text, *options):
        (tmp_path / "net.py").write_text(text)
        return check(tmp_path, *options)

    return write_and_check


FOLLOWED = {
    "calls": chain(900),
    "contexts": model(
        "; ".join(f"use(torch.relu, x, {{{n}: x}})" for n in range(200))
        + "; use(torch.nonzero, x, {})",
        "import torch\ndef use(function, x, table): function(x)",
    ),
    "function as argument": model(
        "use(torch.relu, x); use(torch.nonzero, x)", "import torch\ndef use(f, x): f(x)"
    ),
    "rest": model("pick(1, x)", "import torch\ndef pick(*given): given[1].nonzero()"),
    "keywords": model("pick(a=x)", "import torch\ndef pick(**given): given['a'].nonzero()"),
    "spread": model("pick(*(x, x > 0))", "import torch\ndef pick(a, m): a[m]"),
    "passed through": model(
        "run(a=x)", "import torch\ndef pick(a): a.nonzero()\ndef run(*a, **k): pick(*a, **k)"
    ),
    "recursion": model(
        "pick(x, None)", "import torch\ndef pick(x, m):\n    x[m]\n    if more: pick(x, x > 0)"
    ),
    "ancestors": model(
        "self.pick(x)",
        "import torch\nclass A0(torch.nn.Module):\n    def pick(self, x): x.nonzero()\n"
        + "".join(f"class A{n + 1}(A{n}, A{n}): pass\n" for n in range(40)),
        "A40",
    ),
    "trips": model(
        "a = b = c = d = None\n        while more: x[a]; a = b; b = c; c = d; d = x > 0"
    ),
    "zip": model(
        "for *_, in a: pass\n        for " + "a, " * 9 + "m in zip(" + "b, " * 9 + "[x > 0]): x[m]"
    ),
    "sum": model("x.nonzero()" + " + x" * 2000),
    "key": model("{x.nonzero(): 1}"),
    "format": model("t'{1:{x.nonzero()}}'"),
    "del": model("del a[x.nonzero()]"),
    "guard": model("match a:\n            case 1 if len([x.nonzero()]): pass"),
    "type as a name": model("type(self).last = x.nonzero()"),
    "optional import": model("torch.nonzero(x)", "try: import torch\nexcept: torch = object"),
    "late import": model("torch.nonzero(x)", "torch = None\nif wanted: import torch"),
    "import by name": model("torch.nonzero(x)", "torch = importlib.import_module('torch')"),
    "import of all": model("torch.nonzero(x)", "from common import *"),
    "passed on": model("x.nonzero()", "from common import nn", "nn.Module"),
    "lightning": model("x.nonzero()", "import lightning as L", "L.LightningModule"),
    "no base beside jax": model("torch.nonzero(x)", "import torch, jax\njax.devices()", ""),
    "mock": "import torch\nfrom unittest import mock\nfor x in a: model(x).nonzero()",
}


@pytest.mark.parametrize("text", FOLLOWED.values(), ids=FOLLOWED)
def test_python_is_followed(text, script):
    assert rules(script(text)) == [SHAPE]


def with_torch(text):
    return "import functools, types, torch\nfrom torch import nn\n" + textwrap.dedent(text)


BASE = """
class Base(nn.Module):
    def forward(self, x): return self.pick(x)
    def pick(self, x): return x
"""
PICK = "def pick(*given): return given[-1].nonzero()\n"
# Each reaches `nonzero` on every step. The rule is what can be said of it.
INDIRECT = {
    "override": (BASE + "class Net(Base):\n    def pick(self, x): return x.nonzero()", SHAPE),
    "super": (
        """
        class Base(nn.Module):
            def pick(self, x): return x.nonzero()
        class Net(Base):
            def pick(self, x): return super().pick(x)
            def forward(self, x): return self.pick(x)
        """,
        SHAPE,
    ),
    "property": (
        """
        class Net(nn.Module):
            def __init__(self): self.mask = nn.Parameter(torch.ones(3))
            @property
            def kept(self): return self.mask.nonzero()
            def forward(self, x): return x + self.kept
        """,
        SHAPE,
    ),
    "alias": (
        "class Net(nn.Module):\n    def run(self, x): return x.nonzero()\n    forward = run",
        SHAPE,
    ),
    "call": ("class Net(nn.Module):\n    def __call__(self, x): return x.nonzero()", SHAPE),
    "backward": (
        """
        class Op(torch.autograd.Function):
            @staticmethod
            def backward(context, gradient): return gradient.nonzero()
        """,
        SHAPE,
    ),
    "hook": (PICK + "model.register_forward_hook(pick)", SHAPE),
    "patch": (PICK + "model.forward = pick", SHAPE),
    "getattr": (
        """
        class Net(nn.Module):
            def pick(self, x): return x.nonzero()
            def forward(self, x): return getattr(self, "pick")(x)
        """,
        SHAPE,
    ),
    "vmap": (PICK + model("torch.vmap(pick)(x)", ""), SHAPE),
    "constructor": (
        "class Kept:\n    def __init__(self, x): self.at = torch.nonzero(x)\n"
        + model("Kept(torch.relu(x))", ""),
        SHAPE,
    ),
    "removable hook": (PICK + "handle = model.register_forward_hook(pick)", UNCHECKED),
    "bound patch": (PICK + "model.forward = types.MethodType(pick, model)", UNCHECKED),
    "computed name": (
        """
        class Net(nn.Module):
            def stage1(self, x): return x.nonzero()
            def forward(self, x): return getattr(self, f"stage{self.n}")(x)
        """,
        UNCHECKED,
    ),
    "decorator": (
        """
        def picked(function):
            def wrapper(self, x): return function(self, x).nonzero()
            return wrapper
        class Net(nn.Module):
            @picked
            def forward(self, x): return x
        """,
        SHAPE,
    ),
    "lambda": (
        """
        class Net(nn.Module):
            def __init__(self): self.layers = nn.Sequential(Lambda(lambda x: x.nonzero()))
            def forward(self, x): return self.layers(x)
        """,
        UNCHECKED,
    ),
    "script": ("@torch.jit.script\ndef pick(x): return x.nonzero()", UNCHECKED),
    "exec": ("exec('def forward(self, x): return x.nonzero()')", UNCHECKED),
    "letter variant": (model("x.\uff4eonzero()", ""), UNCHECKED),
}


@pytest.mark.parametrize(("text", "rule"), INDIRECT.values(), ids=INDIRECT)
def test_python_reached_indirectly(text, rule, script):
    done = script(with_torch(text))
    assert rules(done) == [rule]
    assert verdicts(done) != {"tpu-v5e:torch-xla": "no-known-blocker"}


@pytest.mark.parametrize(
    "name", [name for name in INDIRECT if name not in ("exec", "letter variant")]
)
def test_an_indirect_call_of_harmless_code_raises_no_doubt(name, script):
    assert rules(script(with_torch(INDIRECT[name][0].replace("nonzero", "relu")))) == []


def test_an_argument_that_was_not_given_is_no_tensor(script):
    start = "def use(*a, **k):\n    if len(a) > 1 and a[1] or k.get('deep'): pass\n"
    assert rules(script(with_torch(start + model("use(x.relu(), b=x.relu())", "")))) == []


def test_a_message_that_is_made_only_on_failure_raises_no_doubt(script):
    assert rules(script(model("torch._check(ok, lambda: f'{x.sum()} ' 'in all')"))) == []


def test_a_function_that_no_step_can_reach_raises_no_doubt(script):
    assert rules(script(with_torch(PICK + model("self.layers(x)", "") + "pick(first)"))) == []


def test_a_base_from_another_file_may_be_a_module(script):
    text = model("x.nonzero()", "from .base import Base", "Base")
    assert rules(script(text)) == [UNCHECKED]
    assert rules(script(text.replace("nonzero", "strip"))) == []


def many_ways():
    names = ", ".join(letters := "abcdefghijkl")
    turned = ", ".join(letters[1:] + letters[0])
    swapped = ", ".join("ba" + letters[2:])
    tables = ", ".join(f"{{{n}: x}}" for n in range(len(letters)))
    links = "".join(
        f"def f{n}({names}): f{n + 1}({turned}); f{n + 1}({swapped})\n" for n in range(40)
    )
    return model(f"f0({tables})", "import torch\n" + links)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (chain(2000), "nested too deeply"),
        (many_ways(), "limit of work"),
        ("import torch, functools\n" + "f = functools.partial(f)\n" * 1100, "nested too deeply"),
    ],
    ids=["calls", "work", "wrappers"],
)
def test_a_limit_of_python_is_named(text, words, script):
    done = script(text)
    [finding] = findings(done)
    assert finding["rule"] == UNCHECKED and words in finding["message"]
    assert "(" in text.splitlines()[finding["line"] - 1]
    assert verdicts(done) == {"tpu-v5e:torch-xla": "unknown"}


def test_only_a_comment_that_names_the_rule_gives_an_all_clear(script):
    text = chain(2000)
    assert rules(script(text.replace("\n", "  # noqa\n"))) == [UNCHECKED]
    assert verdicts(script(text, "--ignore", UNCHECKED)) == {"tpu-v5e:torch-xla": "unknown"}


def test_a_framework_with_no_rules_is_named(script):
    done = script(model("x[x > 0].backward()", "import paddle", "paddle.nn.Layer"))
    assert "`paddle`" in findings(done)[0]["message"]
    assert verdicts(done) == {"tpu-v5e:torch-xla": "unknown"}


@pytest.mark.parametrize("other", ["jax", "flax.linen", "tensorflow", "keras", "paddle"])
def test_another_import_hides_nothing(other, script):
    for text in [
        model("x.nonzero()", f"import torch, {other}"),
        f"import torch, {other}\nfor x in loader: torch.nonzero(model(x))",
    ]:
        done = script(text)
        assert rules(done) == [SHAPE]
        assert list(verdicts(done)) == ["tpu-v5e:torch-xla"]


def test_each_framework_is_judged_by_its_own_stack(script):
    done = script(model("x", "import torch, jax\n@jax.jit\ndef f(x): return x[x > 0]"))
    assert verdicts(done) == {"tpu-v5e:torch-xla": "no-known-blocker", "tpu-v5e:jax": "blocked"}


def module(body, start=""):
    return (
        f"#include <torch/torch.h>\n#include <algorithm>\nusing torch::Tensor;\n{start}\n"
        "struct Net : torch::nn::Module {\n"
        f"  Tensor forward(Tensor x) {{ {body}; return x; }}\n}};\n"
    )


def calls(length):
    links = "".join(f"void f{n}(Tensor x) {{ f{n + 1}(x); }}\n" for n in reversed(range(length)))
    return module("f0(x)", f"void f{length}(Tensor x) {{ x.nonzero(); }}\n{links}")


def contexts(count):
    start = "void use(Tensor x, long n) { x.nonzero(); }\nlong draw();"
    uses = "use(torch::ones({2}), rand());\n" * count
    return module(uses + "use(x, 1)", start)


def fields(count):
    names = ", ".join(f"n{n}" for n in range(count + 1))
    steps = "".join(f"void s{n}(Tensor x) {{ x.dim(); n{n} = n{n + 1}; }}\n" for n in range(count))
    return module(f"x.narrow(0, 0, n0); n{count} = x.sum().item<long>()", f"long {names};\n{steps}")


def variables(count):
    names = ", ".join(f"n{n} = 0" for n in range(count + 1))
    moves = "".join(f"n{n} = n{n + 1}; " for n in range(count))
    loop = f"while (rand()) {{ x.narrow(0, 0, n0); {moves} n{count} = x.sum().item<long>(); }}"
    return module(f"long {names}; {loop}")


LAMBDA = "std::vector<Tensor> all{x}; %s(all.begin(), all.end(), [](auto t) { t.nonzero(); })"
PICKS = "#include <functional>\nTensor pick(Tensor x) { return x.nonzero(); }\n"
CXX = {
    "calls": (calls(200), SHAPE),
    "too many calls": (calls(2500), UNCHECKED),
    "contexts": (contexts(1100), SHAPE),
    "fields": (fields(20), SHAPE),
    "too many fields": (fields(70), UNCHECKED),
    "variables": (variables(270), SHAPE),
    "recursion": (
        module(
            "f(torch::ones({2}), x)",
            "void f(Tensor a, Tensor b) { a.nonzero(); if (rand()) f(b, a); }",
        ),
        SHAPE,
    ),
    "algorithm": (module(LAMBDA % "std::for_each"), SHAPE),
    "library": (module(LAMBDA % "each", "#include <each.h>"), UNCHECKED),
    "pointer": (
        module("x = chosen(x)", PICKS + "Tensor (*chosen)(Tensor) = pick;"),
        SHAPE,
    ),
    "std::function": (
        module("x = chosen(x)", PICKS + "std::function<Tensor(Tensor)> chosen = pick;"),
        SHAPE,
    ),
    "constructor": (
        module("Kept kept(x)", "struct Kept { Tensor at; Kept(Tensor x) : at(x.nonzero()) {} };"),
        SHAPE,
    ),
    "destructor": (
        module("Kept kept{x}", "struct Kept { Tensor at; ~Kept() { at.nonzero(); } };"),
        SHAPE,
    ),
}


@pytest.mark.parametrize(("text", "rule"), CXX.values(), ids=CXX)
def test_cxx_is_followed_or_named(text, rule, tmp_path):
    (path := tmp_path / "net.cpp").write_text(text)
    library = []
    if "each.h" in text:
        library = ["-isystem", tmp_path]
        (tmp_path / "each.h").write_text(
            "template <class A, class F> void each(A a, A, F f) { f(*a); }"
        )
    done = check(path, "--ignore=host-sync", "--", "-std=c++17", "-isystem", STANDIN, *library)
    assert rules(done) == [rule]


def test_a_template_is_checked_with_a_source_that_uses_it(tmp_path):
    header, source = tmp_path / "fit.h", tmp_path / "main.cpp"
    header.write_text(
        "#include <torch/torch.h>\ntemplate <class T> void fit(T t) { t.backward(); }"
    )
    source.write_text('#include "fit.h"\nvoid run(torch::Tensor t) { fit(t); }')
    flags = ("--", "-isystem", STANDIN)
    assert verdicts(check(header, *flags)) == {"tpu-v5e:torch-xla": "unknown"}
    assert check(header, source, *flags).returncode == 0
