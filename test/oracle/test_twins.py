"""One program, in C++ and in Python, gets the same findings and the same fixes."""

import re
import textwrap
from dataclasses import dataclass

import pytest
from source_trees import Tree


@dataclass(frozen=True)
class Twin:
    """The body of a function. A line with a finding ends in `@` and its number in `expected`."""

    python: str
    cxx: str
    expected: list[tuple[str, str, str]]  # The rule, the severity and the safety of the fix.
    settings: str = ""
    is_loop: bool = False  # It has `net` and `batches`, and not `x` and `y`.


def one_line(python, cxx, *expected, settings=""):
    """Without `cxx`, the expression is spelt the same."""
    return Twin(f"return {python} @0", f"return {cxx or python}; @0", [expected], settings)


SYNC, SHAPE, FLOW = "host-sync", "data-dependent-shape", "data-dependent-control-flow"
TPU = 'targets = ["tpu-v5e:torch-xla"]'

TWINS = {
    "scalar": one_line("x / x.max().item()", "x / x.max().item<float>()", SYNC, "error", "unsafe"),
    "copy": one_line("x.cpu()", None, SYNC, "error", "manual"),
    "hidden-wait": one_line("torch.linalg.inv(x)", "torch::linalg_inv(x)", SYNC, "error", "manual"),
    "print": Twin(
        "print(x) @0\nreturn x", "std::cout << x; @0\nreturn x;", [(SYNC, "error", "manual")]
    ),
    "index": Twin(
        "k = x.argmax()\nreturn y[k] @0",
        "auto k = x.argmax();\nreturn y[k]; @0",
        [(SYNC, "error", "unsafe")],
    ),
    "nonzero": one_line("x.nonzero()", None, SHAPE, "error", "manual"),
    "masked-sum": one_line("x.masked_select(x > 0).sum()", None, SHAPE, "error", "safe"),
    "indexed-sum": one_line("x[x > 0].sum()", "x.index({x > 0}).sum()", SHAPE, "error", "safe"),
    "masked-mean": one_line("x.masked_select(x > 0).mean()", None, SHAPE, "error", "unsafe"),
    "masked-write": Twin(
        "z = x * 2\nz[z < 0] = 0 @0\nreturn z",
        "auto z = x * 2;\nz.index_put_({z < 0}, 0); @0\nreturn z;",
        [(SHAPE, "error", "safe")],
    ),
    "size-from-a-read": one_line(
        "x.narrow(0, 0, y.sum().item())",
        "x.narrow(0, 0, y.sum().item<int64_t>())",
        *(SHAPE, "error", "manual"),
    ),
    "branch": Twin(
        """
        if x.sum().item() > 0: @0
            return x * 2
        return x * 3
        """,
        """
        if (x.sum().item<float>() > 0) @0
          return x * 2;
        return x * 3;
        """,
        [(FLOW, "error", "safe")],
    ),
    "loop-on-data": Twin(
        """
        while x.norm().item() > 1: @0
            x = x / 2
        return x
        """,
        """
        while (x.norm().item<float>() > 1) @0
          x = x / 2;
        return x;
        """,
        [(FLOW, "error", "manual")],
    ),
    "blend": Twin(
        "m = (x > 0).to(torch.float32)\nreturn m * x + (1 - m) * y @0",
        "auto m = (x > 0).to(torch::kFloat32);\nreturn m * x + (1 - m) * y; @0",
        [("blended-select", "note", "unsafe")],
    ),
    "padding": one_line(
        "torch.nn.utils.rnn.pad_sequence(x.unbind(0), True)",
        "torch::nn::utils::rnn::pad_sequence(x.unbind(0), true)",
        *("dynamic-shape", "error", "unsafe"),
        settings="pad-length = 128",
    ),
    "device-in-scope": Twin(
        'device = x.device\nreturn x + torch.ones(4, device="cuda") @0',
        "auto device = x.device();\nreturn x + torch::ones({4}, torch::kCUDA); @0",
        [("hardcoded-device", "error", "unsafe")],
    ),
    "device-of-an-input": one_line(
        'x + torch.ones(4, device="cuda")',
        "x + torch::ones({4}, torch::kCUDA)",
        *("hardcoded-device", "error", "unsafe"),
    ),
    "dtype": one_line(
        "x.to(torch.float64)",
        "x.to(torch::kFloat64)",
        *("unsupported-dtype", "warning", "manual"),
        settings=TPU,
    ),
    "operator": one_line(
        "torch.linalg.det(x)",
        "torch::linalg_det(x)",
        "unsupported-op",
        "warning",
        "manual",
        settings=TPU,
    ),
    "operator-in-a-namespace": one_line(
        "torch.fft.fft(x)",
        "torch::fft::fft(x)",
        "unsupported-op",
        "warning",
        "manual",
        settings=TPU,
    ),
    "total": Twin(
        """
        total = 0.0
        for batch in batches:
            loss = net.forward(batch).mean()
            loss.backward()
            total += loss.item() @0
        return total
        """,
        """
        double total = 0.0;
        for (const auto &batch : batches) {
          auto loss = net.forward(batch).mean();
          loss.backward();
          total += loss.item<double>(); @0
        }
        return total;
        """,
        [(SYNC, "error", "unsafe")],
        is_loop=True,
    ),
    "read-for-a-rare-branch": Twin(
        """
        step = 0
        for batch in batches:
            loss: torch.Tensor = net.forward(batch).mean()
            loss.backward()
            value = loss.item() @0
            if step % 100 == 0:
                print(value)
            step += 1
        return 0
        """,
        """
        int step = 0;
        for (const auto &batch : batches) {
          auto loss = net.forward(batch).mean();
          loss.backward();
          float value = loss.item<float>(); @0
          if (step % 100 == 0) {
            std::cout << value;
          }
          step += 1;
        }
        return 0;
        """,
        [(SYNC, "error", "safe")],
        is_loop=True,
    ),
    "growth": Twin(
        """
        seen = batches[0]
        for batch in batches:
            seen = torch.cat([seen, net.forward(seen)], 1) @0
        return 0
        """,
        """
        auto seen = batches[0];
        for (const auto &batch : batches)
          seen = torch::cat({seen, net.forward(seen)}, 1); @0
        return 0;
        """,
        [("dynamic-shape", "error", "manual")],
        is_loop=True,
    ),
    "clean": Twin("return torch.where(x > 0, x, y)", "return torch::where(x > 0, x, y);", []),
    "on-the-host": Twin(
        "return x * torch.ones(4).sum().item()",
        "return x * torch::ones({4}).sum().item<float>();",
        [],
    ),
}


def body_of(text, indent, comment):
    return textwrap.indent(textwrap.dedent(text).strip().replace("@", f"{comment} @"), indent)


def python_files(twin, is_split):
    body = body_of(twin.python, "    ", " #")
    if twin.is_loop:
        own = f"def work(net: Net, batches: list[torch.Tensor]):\n{body}\n"
        result = "x.relu()"
    else:
        own = f"def work(x: torch.Tensor, y: torch.Tensor):\n{body}\n"
        result = "work(x, y)"
    parameters = "x: torch.Tensor" if twin.is_loop else "x, y"
    net = f"class Net(torch.nn.Module):\n    def forward(self, {parameters}) -> torch.Tensor:\n"
    net += f"        return {result}\n"
    if not is_split:
        return {"net.py": f"import torch\n{net}{own}"}
    return {
        "net.py": "import torch\n" + ("" if twin.is_loop else "from work import work\n") + net,
        "work.py": "import torch\n" + ("from net import Net\n" if twin.is_loop else "") + own,
    }


def cxx_files(twin, is_split):
    if twin.is_loop:
        head = "double work(Net &net, const std::vector<torch::Tensor> &batches)"
        forward = "forward(torch::Tensor x) { return x.relu(); }"
    else:
        head = "torch::Tensor work(torch::Tensor x, torch::Tensor y)"
        forward = "forward(torch::Tensor x, torch::Tensor y) { return work(x, y); }"
    own = f"{head} {{\n{body_of(twin.cxx, '  ', '//')}\n}}\n"
    start = f"#include <torch/torch.h>\n#include <iostream>\nstruct Net;\n{head};\n"
    net = f"struct Net : torch::nn::Module {{\n  torch::Tensor {forward}\n}};\n"
    if not is_split:
        return {"net.cpp": start + net + own}
    if twin.is_loop:
        return {"net.h": start + net, "work.cpp": f'#include "net.h"\n{own}'}
    return {
        "work.h": start,
        "net.cpp": f'#include "work.h"\n{net}',
        "work.cpp": f'#include "work.h"\n{own}',
    }


def unspelt(text):
    """With the code that it quotes as Python spells it."""
    return re.sub(r"<\w+>", "", text).replace("::", ".").replace(".device()", ".device")


def described(tree):
    def describe(finding):
        line = tree.read(finding["path"]).splitlines()[finding["line"] - 1]
        return {
            "mark": line.partition("@")[2] or line,
            "rule": finding["rule"],
            "severity": finding["severity"],
            "safety": finding["fix"]["safety"],
            "message": unspelt(finding["message"]),
            "rewrite": finding["fix"]["safety"] != "manual" and unspelt(finding["fix"]["title"]),
        }

    result = tree.run("--format=json")
    assert result.code != 2, result.output
    return [describe(finding) for finding in result.json()["findings"]]


@pytest.mark.parametrize("is_split", [False, True], ids=["one-file", "across-files"])
@pytest.mark.parametrize("twin", TWINS.values(), ids=TWINS)
def test_twins_get_the_same_findings_and_fixes(tmp_path, twin, is_split):
    settings = {"tensor-tidy.toml": twin.settings}
    python, cxx = trees = [
        Tree(tmp_path / name, write(twin, is_split) | settings, cache=tmp_path.parent / "cache")
        for name, write in {"python": python_files, "cxx": cxx_files}.items()
    ]
    findings = described(python)
    assert described(cxx) == findings
    assert [(f["mark"], f["rule"], f["severity"], f["safety"]) for f in findings] == [
        (str(number), *finding) for number, finding in enumerate(twin.expected)
    ]
    if any(finding["rewrite"] for finding in findings):
        for tree in trees:
            assert tree.report("--fix", "--unsafe-fixes")["findings"] == []
            assert described(tree) == []
