"""The cache never changes a result, whatever was edited and whatever state it is in."""

import json
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest
import source_trees
from source_trees import Tree

# More seeds make a longer search.
SEEDS = int(os.environ.get("TENSOR_TIDY_CACHE_SEEDS", "2"))
SETTINGS = [
    "",
    'targets = ["tpu-v5e"]',
    'targets = ["h100:cuda-graphs", "generic-static"]',
    'ignore = ["host-sync"]',
    'roots = ["f1", "f2"]',
    'not-roots = ["Net0*"]',
    'exclude = ["m1.*"]',
    '[[override]]\npaths = ["m2.*"]\ntargets = ["tpu-v5e"]',
]
OPTIONS = [(), (), (), ("--target=tpu-v5e",), ("--select=host-sync",)]

# `--no-cache` parses torch's headers for each unit, so these include nothing.
SMALL_TORCH = """
    #pragma once
    namespace at {
    struct Tensor {
      Tensor cpu() const, max() const, nonzero() const, relu() const, sum() const;
      Tensor masked_select(const Tensor &mask) const;
      template <typename T> T item() const;
    };
    Tensor operator*(const Tensor &x, double y), operator>(const Tensor &x, double y);
    }
    namespace torch {
    using at::Tensor;
    namespace nn { class Module {}; }
    }
"""


@dataclass
class Module:
    """A file with a function and perhaps a model, which call the functions of other files."""

    stem: str
    body: int
    callee: int
    style: int = 0
    has_model: bool = False
    has_option: bool = False
    padding: int = 0
    comment: str = ""
    is_broken: bool = False


@dataclass
class Program:
    """Edits itself at random. A subclass spells it in one language."""

    chance: random.Random
    modules: dict[int, Module] = field(default_factory=dict)
    shared: int = 0
    flag: int = 0
    settings: str = ""

    def __post_init__(self):
        for number in range(self.size - 1):
            body = self.chance.randrange(len(self.bodies))
            self.modules[number] = Module(f"m{number}", body, number + 1, has_model=number == 0)
        self.modules[self.size - 2].callee = 0
        self.saved = {}

    def edit(self, kind):
        pick = self.chance.randrange
        number = self.chance.choice(list(self.modules))
        module = self.modules[number]
        match kind:
            case "body":
                module.body = pick(len(self.bodies))
            case "call":
                module.callee = pick(self.size)
            case "signature":
                module.has_option ^= True
            case "model":
                module.has_model = number == 0 or not module.has_model
            case "lines":
                module.padding = (module.padding + 1 + pick(3)) % 5
            case "comment":
                module.comment = self.chance.choice(["", "a remark", self.suppression])
            case "import":
                module.style = (module.style + 1 + pick(2)) % 3
            case "rename":
                module.stem = f"m{number}" if module.stem != f"m{number}" else f"moved{number}"
            case "break":
                module.is_broken = True
            case "mend":
                for number, module in self.modules.items():
                    module.is_broken, module.stem = False, f"m{number}"
                    module.has_option = False
            case "join":
                numbers = sorted(self.modules)
                for number, callee in zip(numbers, numbers[1:] + numbers[:1], strict=True):
                    self.modules[number].callee = callee
            case "add":
                number = min(set(range(self.size)) - set(self.modules), default=number)
                self.modules[number] = Module(
                    f"m{number}", pick(len(self.bodies)), pick(self.size), has_model=True
                )
            case "remove" if number != 0 and len(self.modules) > 2:
                del self.modules[number]
            case "shared":
                self.shared = (self.shared + 1 + pick(2)) % 3
            case "flag":
                self.flag ^= 1
            case "settings":
                self.settings = self.chance.choice(SETTINGS)

    def save(self, tree):
        """Leaves alone the files that are as they were."""
        files = self.files() | {"tensor-tidy.toml": self.settings}
        for name in self.saved.keys() - files.keys():
            (tree.folder / name).unlink()
        for name, text in files.items():
            if self.saved.get(name) != text:
                tree.write(name, text)
        self.saved = files


class Python(Program):
    size, rounds, suppression = 5, 4, "tensor-tidy: ignore[host-sync, data-dependent-shape]"
    bodies = [
        "x.relu()",
        "x * x.max().item()",
        "x.nonzero()",
        "x > 0",
        "x.cpu()",
        "x.shape[0]",
        "x[y]",
        "x * float(y)",
        "x.double() if y else x",
        "x * y.item() if shared.VERBOSE else x",
        "shared.Pool().run(y)",
    ]

    def files(self):
        pool = ["x", "x.tolist()", "x.argmax()"][self.shared]
        base = "torch.nn.Module" if self.shared < 2 else "object"
        shared = f"import torch\nVERBOSE = {bool(self.flag)}\nclass Base({base}):\n    pass\n"
        shared += f"class Pool:\n    def run(self, x):\n        return {pool}\n"
        files = {f"{m.stem}.py": self.text_of(number, m) for number, m in self.modules.items()}
        return files | {"shared.py": shared}

    def text_of(self, number, module):
        other, function = f"m{module.callee}", f"f{module.callee}"
        imports, callee = [
            (f"from {other} import {function}", function),
            (f"import {other}", f"{other}.{function}"),
            (f"from {other} import *", function),
        ][module.style]
        lines = [
            "import shared",
            imports,
            *[""] * module.padding,
            f"def f{number}({'by=2, x=None' if module.has_option else 'x'}):",
            f"    y = {callee}(x)",
            f"    return {self.bodies[module.body]}  # {module.comment}",
        ]
        if module.has_model:
            lines += [f"class Net{number}(shared.Base):", "    def forward(self, x):"]
            lines += [f"        return f{number}(x)"]
        return "\n".join([*lines, "def (" if module.is_broken else ""])


class Cxx(Program):
    size, rounds, suppression = 4, 2, "NOLINT"
    bodies = [
        "y.relu()",
        "y * x.max().item<float>()",
        "y.nonzero()",
        "x.masked_select(y).sum()",
        "y.cpu()",
        "pool(y)",
        "CHOSEN(y)",
    ]

    def files(self):
        pool = ["x", "x * x.sum().item<float>()", "x.nonzero()"][self.shared]
        shared = [
            "#pragma once\n#include <torch/torch.h>",
            *(f"torch::Tensor f{number}(torch::Tensor x);" for number in range(self.size)),
            *[""] * self.shared,
            f"inline torch::Tensor pool(torch::Tensor x) {{ return {pool}; }}",
            "#if FLAG\n#define CHOSEN(x) pool(x.cpu())\n#else\n#define CHOSEN(x) x\n#endif\n",
        ]
        files = {f"{m.stem}.cpp": self.text_of(number, m) for number, m in self.modules.items()}
        return files | {"shared.h": "\n".join(shared)}

    def text_of(self, number, module):
        own = (
            f"#include <torch/torch.h>\nat::Tensor f{module.callee}(at::Tensor), pool(at::Tensor);"
        )
        lines = [
            ['#include "shared.h"', '#include "./shared.h"', f"{own}\n#define CHOSEN"][
                module.style
            ],
            *[""] * module.padding,
            f"torch::Tensor f{number}(torch::Tensor x{', int' if module.has_option else ''}) {{",
            f"  auto y = f{module.callee}(x);",
            f"  return {self.bodies[module.body]}; // {module.comment}",
            "}",
        ]
        if module.has_model:
            call = f"f{number}(x{', 2' if module.has_option else ''})"
            lines += [f"struct Net{number} : torch::nn::Module {{"]
            lines += [f"  torch::Tensor forward(torch::Tensor x) {{ return {call}; }}", "};"]
        return "\n".join([*lines, "int (" if module.is_broken else ""])

    def save(self, tree):
        listed = (self.flag, sorted(self.files()))
        super().save(tree)
        if listed != getattr(self, "listed", None):
            tree.write_database(f"-DFLAG={self.flag}")
        self.listed = listed


KINDS = "body body call signature model lines comment import rename break mend mend add remove"
KINDS = [*KINDS.split(), "join", "shared", "flag", "settings"]


def empty_tree(tmp_path):
    Tree(tmp_path / "libtorch", {"include/torch/torch.h": SMALL_TORCH})
    return Tree(tmp_path / "project", {}, torch=tmp_path / "libtorch/include")


def outcome(tree, *arguments):
    result = tree.run("--format=json", *arguments)
    return result.code, result.json() if result.stdout else result.stderr


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("language", [Python, Cxx])
def test_after_any_edits_the_cached_result_is_the_cold_one(tmp_path, language, seed):
    chance = random.Random(seed)
    tree, program = empty_tree(tmp_path), language(chance)
    kinds = [kind for _ in range(language.rounds) for kind in chance.sample(KINDS, len(KINDS))]
    seen = set()
    for count, kind in enumerate(["none", *kinds]):
        program.edit(kind)
        program.save(tree)
        # A run on one file leaves the cache with only a part of the project brought up to date.
        named = chance.choice([".", ".", chance.choice(tree.names(".py", ".cpp", ".h"))])
        arguments = (named, *chance.choice(OPTIONS))
        cached = outcome(tree, *arguments)
        assert cached == outcome(tree, *arguments, "--no-cache"), (arguments, kinds[:count])
        if isinstance(cached[1], dict):
            seen |= {json.dumps(f) for f in cached[1]["findings"] if f["rule"] != "unchecked-code"}
    # Otherwise the comparison was of next to nothing.
    assert len(seen) >= 3 and entries(tree)


def entries(tree):
    return sorted(path for path in (tree.cache / "projects").rglob("*") if path.is_file())


def stamps(tree):
    return [(path, path.stat().st_ino, path.stat().st_mtime_ns) for path in entries(tree)]


READS = {
    "ops.py": "def scale(x):\n    return x.cpu()  # !host-sync\n",
    "ops.cpp": """\
#include <torch/torch.h>
torch::Tensor scale(torch::Tensor x) { return x.cpu(); } // !host-sync
""",
}
CALLERS = {
    "net.py": """
        import torch
        from ops import scale
        class Net(torch.nn.Module):
            def forward(self, x):
                return scale(x)
    """,
    "net.cpp": """
        #include <torch/torch.h>
        torch::Tensor scale(torch::Tensor x);
        struct Net : torch::nn::Module {
          torch::Tensor forward(torch::Tensor x) { return scale(x); }
        };
    """,
}


@pytest.fixture
def tree(tmp_path):
    """Both languages, with a cache that was filled before the helpers had their findings."""
    tree = empty_tree(tmp_path)
    for name, text in (CALLERS | READS).items():
        tree.write(name, text.replace("x.cpu()", "x.max()"))
    tree.write_database()
    assert tree.found() == [] and entries(tree)
    for name, text in READS.items():
        tree.write(name, text)
    return tree


def assert_is_right(tree):
    """The second run reads what the first has left."""
    cold = tree.run("--format=json", "--no-cache")
    assert source_trees.places(cold.json()) == tree.marked()
    assert [tree.run("--format=json") for _ in range(2)] == [cold, cold]


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(tree):
    assert_is_right(tree)
    for name, text in READS.items():
        before = (tree.folder / name).stat()
        tree.write(name, text.replace("x.cpu()", "x.max()"))
        os.utime(tree.folder / name, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert tree.found() == []


def test_an_edit_to_a_header_of_torch_is_seen(tree):
    assert_is_right(tree)
    tree.write("../libtorch/include/torch/torch.h", SMALL_TORCH.replace("cpu", "other"))
    assert list(source_trees.errors(tree.report())) == ["ops.cpp"]


def test_a_header_that_hides_another_is_seen(tree):
    tree.write("net.cpp", '#include "net.h"')
    tree.write("late/net.h", CALLERS["net.cpp"])
    tree.write_database("-Iearly", "-Ilate")
    assert tree.found("ops.cpp", "net.cpp") == tree.marked()[:1]
    tree.write("early/net.h", CALLERS["net.cpp"].replace("return scale(x)", "return x"))
    assert tree.found("ops.cpp", "net.cpp") == []


def test_a_run_that_learns_nothing_and_no_cache_write_nothing(tree):
    before = stamps(tree)
    tree.run("--no-cache")
    assert stamps(tree) == before
    tree.run()
    after = stamps(tree)
    tree.run()
    assert before != after == stamps(tree)


def flip_a_bit(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


DAMAGE = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "one-bit": flip_a_bit,
    "noise": lambda data: random.Random(0).randbytes(len(data)),
    "longer": lambda data: data + b"\0",
    # An entry ends with a seal of its bytes and of the build that wrote it.
    "another-build": lambda data: data[:-16].replace(b"waits for", b"sings for") + b"0" * 16,
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damaged_entries_change_nothing(tree, damage):
    tree.run()
    for path in entries(tree):
        path.write_bytes(damage(path.read_bytes()))
    assert_is_right(tree)


def test_entries_under_each_other_s_names_change_nothing(tree):
    tree.run()
    paths = entries(tree)
    contents = [path.read_bytes() for path in paths]
    for path, data in zip(paths, contents[1:] + contents[:1], strict=True):
        path.write_bytes(data)
    assert_is_right(tree)


def test_folders_in_place_of_entries_change_nothing(tree):
    for path in entries(tree):
        path.unlink()
        path.mkdir()
    assert_is_right(tree)


def test_a_cache_that_cannot_be_made_changes_nothing(tree):
    shutil.rmtree(tree.cache)
    tree.cache.write_text("a file")
    assert_is_right(tree)


@pytest.mark.skipif(os.geteuid() == 0, reason="permissions do not bind root")
def test_a_stale_cache_that_is_read_only_changes_nothing(tree):
    before = stamps(tree)
    folders = [tree.cache, *(path for path in tree.cache.rglob("*") if path.is_dir())]
    try:
        for folder in folders:
            folder.chmod(0o555)
        assert_is_right(tree)
        assert stamps(tree) == before
    finally:
        for folder in folders:
            folder.chmod(0o755)


@pytest.mark.parametrize("is_empty", [False, True], ids=["stale", "empty"])
def test_concurrent_runs_change_nothing(tree, is_empty):
    if is_empty:
        shutil.rmtree(tree.cache)
    runs = [(".",), ("ops.py",), ("ops.cpp",), (".", "--target=tpu-v5e")]
    expected = [outcome(tree, *arguments, "--no-cache") for arguments in runs]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda arguments: outcome(tree, *arguments), runs * 3)) == expected * 3
    assert_is_right(tree)
