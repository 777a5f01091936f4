"""What a baseline or `--since` knows stays known through a refactoring, and nothing else does."""

import ast
import json
import random
import re
import subprocess
from pathlib import Path

import pytest
from programs import tidy

STUB = Path(__file__).parents[1] / "Inputs/torch/include"
BASELINE = "tensor-tidy-baseline.json"
TRAIN = """\
import torch


def train(model, optimizer, batches, log):
    for x in batches:
        loss = model(x).sum()
        loss.backward()
        optimizer.step()
        log(loss.item())
        optimizer.zero_grad()
"""
OTHER = """\
import torch


def fit(net, data, writer):
    opt = torch.optim.SGD(net.parameters(), lr=0.5)
    for images, labels in data:
        cost = torch.nn.functional.cross_entropy(net(images), labels)
        (cost / 4).backward(retain_graph=True)
        writer.add_scalar("cost", cost.item(), 3)
"""
MODEL = '<ir_version: 10, opset_import: ["": 18]>\ng (float[n] x) => (float[n] y) {{ y = {}(x) }}'


class Project:
    """A repository that has accepted its findings, by a baseline or by a commit."""

    def __init__(self, folder, way):
        self.folder = folder
        self.way = way
        self.flags = []
        self.git("init", "-q")
        self.write({"tensor-tidy.toml": 'targets = ["tpu-v5e"]\n'})

    def git(self, *arguments):
        who = ("-c", "user.name=t", "-c", "user.email=t@example.invalid")
        subprocess.run(["git", *who, *arguments], cwd=self.folder, check=True)

    def write(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "next", "--allow-empty")

    def accept(self, files):
        self.write(files)
        if self.way == "baseline":
            assert self.check("--write-baseline", BASELINE).code == 0
        self.commit()

    def check(self, *arguments):
        return tidy("check", *arguments, *self.flags, cwd=self.folder)

    def news(self, files, *arguments):
        self.write(files)
        since = ["--since=HEAD"] if self.way == "since" else []
        done = self.check("--format=json", "--ignore=unused", *since, *arguments)
        assert done.code < 2, done.output
        findings = done.json()["findings"]
        return [(f["path"], f.get("line")) for f in findings if f["severity"] != "note"]


@pytest.fixture(params=["baseline", "since"])
def project(request, tmp_path):
    folder = tmp_path / "my project"
    folder.mkdir()
    return Project(folder, request.param)


def edit(old, new, text=TRAIN):
    assert old in text
    return text.replace(old, new)


HELPER = "\n\ndef show(log, value):\n    log(value.item())\n"
MENDED = edit("loss.item()", "loss")
KNOWN = {
    "a variable": {"a.py": edit("loss", "error")},
    "the layout": {"a.py": edit("(loss.item())", "(\n  loss\n  .item(),\n)")},
    "the function": {"a.py": edit("train", "run")},
    "the file": {"a.py": None, "src/b c.py": TRAIN},
    "all three": {"a.py": None, "b.py": edit("train", "run", edit("loss", "error"))},
    "to another file": {"a.py": "import torch\n", "b.py": TRAIN},
    "out of a file with no framework": {"a.py": "import os\n", "b.py": TRAIN},
    "the line around it": {"a.py": edit("log(loss.item())", "print('loss', loss.item() * 2)")},
    "a cast in it": {"a.py": edit("loss.item", "loss.detach().float().item")},
    "a cast, and the file": {"a.py": None, "b.py": edit("loss.item", "loss.float().item")},
    "into a helper": {"a.py": edit("log(loss.item())", "show(log, loss)") + HELPER},
    "into a class": {
        "a.py": "import torch\nclass T:\n"
        + "".join(f"    {line}\n" for line in edit("(model,", "(self, model,").splitlines()[3:])
    },
}


@pytest.mark.parametrize("change", KNOWN)
def test_a_refactoring_brings_nothing(project, change):
    project.accept({"a.py": TRAIN})
    assert project.news(KNOWN[change]) == []
    names = [name for name, text in KNOWN[change].items() if text]
    assert project.news({}, "--force-exclude", *names) == []
    assert project.news({}, names[-1]) == []


LINE = "        log(loss.item())\n"
NEW = {
    "one more after it": ({"a.py": TRAIN + LINE}, [("a.py", 11)]),
    "one more before it": (
        {"a.py": edit("        loss.back", LINE + "        loss.back")},
        [("a.py", 7)],
    ),
    "one more on its line": ({"a.py": edit("item()", "item(), x.sum().item()")}, [("a.py", 9)]),
    "one more on that variable": (
        {"a.py": edit(LINE, LINE.replace("loss", "loss.max()") + LINE)},
        [("a.py", 9)],
    ),
    "another in its place": ({"a.py": edit("loss.item", "x.max().item")}, [("a.py", 9)]),
    "a copy of the file": ({"0.py": TRAIN}, [("0.py", 9)]),
    "a copy of the function": ({"a.py": edit("train", "run") + TRAIN}, [("a.py", 9)]),
    "mended here, made there": ({"a.py": MENDED, "b.py": OTHER}, [("b.py", 9)]),
    "deleted here, made there": ({"a.py": None, "b.py": OTHER}, [("b.py", 9)]),
}


@pytest.mark.parametrize("change", NEW)
def test_a_new_fault_is_the_one_that_is_shown(project, change):
    project.accept({"a.py": TRAIN})
    files, expected = NEW[change]
    assert project.news(files) == expected
    assert project.news({}, expected[0][0]) == expected


def test_two_on_a_line_may_each_get_their_own(project):
    project.accept({"a.py": edit("item()", "item(), x.sum().item()")})
    assert project.news({"a.py": edit("item()", "item(),\n x.sum().item()")}) == []


def test_a_graver_fault_on_the_same_line_is_not_lost(project):
    project.flags = ["--target=tpu-v6e,torch-compile,h100:cuda-graphs"]
    line = "x[x > 1] = loss[loss > 0]"
    project.accept({"a.py": edit("log(loss.item())", line)})
    assert project.news({"a.py": edit("log(loss.item())", line.replace("loss[", "loss[\n"))}) == []


def test_an_edit_in_a_renamed_function(project):
    two = TRAIN + "        x = x.cuda()\n"
    project.accept({"a.py": two})
    assert project.news({"a.py": edit("train", "run", edit("x.cuda", "x.half().cuda", two))}) == []


def test_other_arguments_for_the_same_function_of_a_library(project):
    project.accept({"a.py": TRAIN + "        torch.cuda.set_device(rank)\n"})
    assert project.news({"a.py": TRAIN + "        torch.cuda.set_device(local())\n"}) == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("if torch.isnan(loss): x = -x", "bad = torch.isnan(loss)\n        if bad: x = -x"),
        ("log((loss == 1).mean().item())", "share = (loss == 1).mean()\n        log(share.item())"),
        ("x = x.cuda()", "x = x.to('cuda')"),
        (
            "with torch.cuda.amp.autocast(enabled=True): pass",
            "with torch.amp.autocast('cuda', enabled=True): pass",
        ),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_another_spelling_of_one_fault(project, one, other, step):
    before, after = (edit("log(loss.item())", code) for code in (one, other)[::step])
    assert project.news({"a.py": after})
    project.accept({"a.py": before})
    assert project.news({"a.py": after}) == []


SET_UP = """\
import torch
def main(args):
    model = build(args.arch)
    model.cuda()
    model.eval()
"""


@pytest.mark.parametrize("name", ["serve", "main"])
@pytest.mark.parametrize("old", [None, edit(".cuda()", ".to(args.device)", SET_UP)])
def test_common_statements_do_not_show_that_code_has_moved(project, old, name):
    project.accept({"a.py": SET_UP + "    run(model, args.port)\n    args.log.close()\n"})
    server = edit("main", name, edit("build(args.arch)", "torch.jit.load(args)", SET_UP))
    assert project.news({"a.py": old, "b.py": server}) == [("b.py", 4)]


LAYER = "import torch\nclass {}(torch.nn.Module):\n    def forward(self, x):\n        {}\n"


def test_a_function_of_one_line(project):
    project.accept({"a.py": LAYER.format("A", "return x[x > 0]")})
    assert project.news({"a.py": LAYER.format("A", "keep = x > 0; return x[keep]")}) == []
    other = LAYER.format("B", "s = self.head(x).sigmoid(); return x[s > 0]")
    assert project.news({"a.py": None, "b.py": other}) == [("b.py", 4)]


def test_set_up_that_moves_into_a_function_of_its_own(project):
    project.accept({"a.py": SET_UP})
    moved = edit("model.cuda()", "place(model)", SET_UP) + "def place(net):\n    net.cuda()\n"
    assert project.news({"a.py": moved}) == []


def test_recording_keeps_other_targets_and_what_is_not_checked_out(tmp_path):
    project = Project(tmp_path, "baseline")
    project.accept({"a.py": TRAIN, "far/b.py": OTHER})
    project.check("--target=trainium2", "--write-baseline", BASELINE)
    project.commit()
    recorded = (tmp_path / BASELINE).read_text()
    project.git("sparse-checkout", "set", "--cone", "near")
    assert not (tmp_path / "far").exists()
    assert "no longer" not in project.check().output
    project.check("--write-baseline", BASELINE)
    assert (tmp_path / BASELINE).read_text() == recorded


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), None),
        (lambda text: json.dumps(json.loads(text), indent="\t", sort_keys=True).encode(), None),
        (lambda text: text.encode("utf-16"), "UTF-16"),
        (lambda text: b"", "empty"),
        (lambda text: text.replace("[\n", "[\n<<<<<<< HEAD\n").encode(), "merge conflict"),
    ],
)
def test_a_baseline_as_people_save_it(tmp_path, save, message):
    project = Project(tmp_path, "baseline")
    project.accept({"a.py": TRAIN})
    clean = project.check()
    (tmp_path / BASELINE).write_bytes(save((tmp_path / BASELINE).read_text()))
    done = project.check()
    assert (done.code == 2 and message in done.stderr) if message else done == clean
    if message == "merge conflict":
        assert message in project.check("--write-baseline", BASELINE).stderr


def test_a_copy_cannot_take_the_entry_of_code_that_moved_earlier(project):
    project.accept({"a.py": TRAIN})
    project.write({"a.py": None, "src/a.py": TRAIN})
    project.commit()
    assert project.news({}, "src/a.py") == []
    copy = {"c.py": edit("train", "run")}
    assert project.news(copy, "--force-exclude", "c.py") == [("c.py", 9)]


def test_a_renamed_model_is_followed_and_another_is_not(project):
    project.accept({"m.onnxtxt": MODEL.format("Neg")})
    assert project.news({"m.onnxtxt": None, "n.onnxtxt": MODEL.format("Neg")}) == []
    assert project.news({"n.onnxtxt": MODEL.format("Relu")}) == [("n.onnxtxt", None)]
    both = {"m.onnxtxt": MODEL.format("Neg"), "n.onnxtxt": MODEL.format("Neg")}
    assert project.news(both, "n.onnxtxt") == [("n.onnxtxt", None)]


NET = """\
#include <torch/torch.h>
struct Net : torch::nn::Module {
  torch::Tensor forward(torch::Tensor x) {
    auto scale = x.max().item<float>();
    return x / scale;
  }
};
"""


@pytest.mark.parametrize("name", ["net.cpp", "net.h"])
def test_cxx(project, name):
    project.flags = ["--", f"-isystem{STUB}"]
    users = {f"{user}.cpp": f'#include "{name}"\n' for user in "ab" if name.endswith(".h")}
    project.accept({name: NET, **users})
    renamed = edit("Net", "Scaler", re.sub(r"\bx\b", "input", edit(".item", "\n.item", NET)))
    users = {user: f'#include "new {name}"\n' for user in users}
    assert project.news({name: None, f"new {name}": renamed, **users}) == []
    assert project.news({}, *(list(users)[:1] or [f"new {name}"])) == []
    project.accept({})
    more = edit("/ scale", "/ scale / input.max().item<float>()", renamed)
    assert project.news({f"new {name}": more}) == [(f"new {name}", 6)]


FAULTS = [
    "log({a}.item())",
    "log({a}.sum().item(), {b}.item())",
    "log(float({a}.mean()))",
    "{b} = {a}[{a} > 0].sum()",
    "{a} = {a}.cuda()",
]
PLAIN = ["{a} = {a} + {n}", "{b} = {a}.clamp(max={n})", "log('{n}')", "{b} = {b} * {n}"]


def program(functions, rng):
    """The files for these bodies, with names, files, order and layout drawn anew."""
    files = {}
    for body in rng.sample(functions, len(functions)):
        a, b, name = (f"{stem}{rng.randrange(10**6)}" for stem in ("a", "b", "train"))
        lines = ["{a} = {b} = model(x)", "{a}.backward()", "optimizer.step()", *body]
        text = f"def {name}(model, optimizer, batches, log):\n    for x in batches:\n"
        text += "".join(f"        {line.format(a=a, b=b)}\n" for line in lines)
        spread = re.sub(r"(?<=[(,])(?!\))", lambda _: rng.choice(["", "\n"]), text)
        assert ast.dump(ast.parse(spread)) == ast.dump(ast.parse(text))
        path = f"m{rng.randrange(6)}.py"
        files[path] = files.get(path, "import torch\n") + spread
    return files


@pytest.mark.parametrize("seed", range(12))
def test_random_refactorings_show_only_what_was_added(project, seed):
    rng = random.Random(seed)

    def statement():
        return rng.choice(FAULTS + PLAIN).replace("{n}", str(rng.randrange(1000)))

    functions = [[statement() for _ in range(8)] for _ in range(4)]
    before = program(functions, rng)
    project.accept(before)
    after = program(functions, rng)
    assert project.news(dict.fromkeys(before) | after) == []
    rng.choice(functions).append("log({a}.item())")
    assert len(project.news(dict.fromkeys(after) | program(functions, rng))) == 1


def test_recording_a_moved_file_leaves_no_entry_behind(tmp_path):
    project = Project(tmp_path, "baseline")
    project.accept({"a.py": TRAIN, "c.py": OTHER})
    project.write({"a.py": None, "b.py": TRAIN})
    assert "has 1 finding of code that has been moved" in project.check().stderr
    project.check("b.py", "--write-baseline", BASELINE)
    entries = json.loads((tmp_path / BASELINE).read_text())["findings"]
    assert [entry["path"] for entry in entries] == ["b.py", "c.py"]
    assert project.check().stderr == ""


KEY = f'baseline = "{BASELINE}"'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"{KEY}\n"),
        ("# ours", f"# ours\n{KEY}\n"),
        ("\ufeff[dims]\r\nn = 1\r\n", f"\ufeff{KEY}\r\n[dims]\r\nn = 1\r\n"),
        ("# ours\n\nformat = 1\n[dims]\n", f"# ours\n\nformat = 1\n{KEY}\n[dims]\n"),
        (f"{KEY} # ours\n", f"{KEY} # ours\n"),
    ],
)
def test_the_usual_name_goes_into_the_settings(tmp_path, before, after):
    (tmp_path / "a.py").write_text(TRAIN)
    (tmp_path / "tensor-tidy.toml").write_bytes(before.encode())
    tidy("check", "--write-baseline", BASELINE, cwd=tmp_path)
    assert (tmp_path / "tensor-tidy.toml").read_bytes() == after.encode()
    assert tidy("check", cwd=tmp_path).code == 0


def test_any_other_set_up_is_explained(tmp_path):
    (tmp_path / "a.py").write_text(TRAIN)
    done = tidy("check", "--target=tpu-v5e", "--write-baseline", BASELINE, cwd=tmp_path)
    assert f'`{KEY}` and `targets = ["tpu-v5e"]` at the top of a new tensor-tidy' in done.stderr
    (tmp_path / "tensor-tidy.toml").write_text("")
    done = tidy("check", "--write-baseline", "trial.json", cwd=tmp_path)
    assert '`baseline = "trial.json"` at the top of tensor-tidy.toml' in done.stderr
    assert (tmp_path / "tensor-tidy.toml").read_text() == ""


class TestSince:
    HELPERS = "import torch\n\n\ndef size(x: torch.Tensor):\n    return x.norm().item()\n"
    CALLER = edit("loss.item()", "size(loss)", edit("import torch", "from helpers import size"))

    @pytest.fixture
    def project(self, tmp_path):
        return Project(tmp_path, "since")

    def test_a_fault_that_shows_in_an_unchanged_file(self, project):
        project.accept({"a.py": MENDED, "helpers.py": self.HELPERS, "old.py": OTHER})
        assert project.news({"a.py": self.CALLER}) == [("helpers.py", 5)]
        assert project.news({}, "a.py") == []
        assert project.news({"scratch.py": TRAIN}, "--force-exclude", "a.py") == [("helpers.py", 5)]
        assert project.news({}) == [("helpers.py", 5), ("scratch.py", 9)]

    def test_so_does_the_hook_with_a_baseline(self, project):
        project.way = "baseline"
        project.accept({"a.py": MENDED, "helpers.py": self.HELPERS, "old.py": OTHER})
        change = {"a.py": self.CALLER, "scratch.py": TRAIN}
        assert project.news(change, "--force-exclude", "a.py") == [("helpers.py", 5)]
        assert project.news({}, "a.py") == []
        project.accept({})
        assert project.news({}, "--force-exclude", "a.py") == []

    def test_the_hook_finds_what_is_caused_off_the_way_from_the_step(self, project):
        project.way = "baseline"
        helper = "def size(x):\n    return {}\n"
        caller = edit("log(size(loss))", "if size(loss): x = -x", "import torch\n" + self.CALLER)
        project.accept({"a.py": caller, "helpers.py": helper.format("1"), "old.py": OTHER})
        change = {"helpers.py": helper.format("x.sum() > 0")}
        assert project.news(change, "--force-exclude", "helpers.py") == [("a.py", 10)]
        project.commit()
        assert project.news({"old.py": OTHER + "\n"}, "--force-exclude", "old.py") == []

    def test_a_history_that_is_cut_off_is_named(self, project):
        project.accept({"a.py": TRAIN})
        project.git("branch", "trunk")
        project.git("commit", "--amend", "-qm", "another root")
        assert "shallow clone" in project.check("--since=trunk").stderr

    def test_what_the_main_branch_has_mended_since_is_not_blamed_on_a_branch(self, project):
        project.accept({"a.py": TRAIN})
        project.git("checkout", "-qb", "trunk")
        project.accept({"a.py": MENDED})
        project.git("checkout", "-qb", "work", "HEAD~")
        project.accept({"b.py": OTHER})
        done = project.check("--since=trunk")
        assert "b.py:9" in done.stdout
        assert "(1 warning, 1 finding already in trunk)" in done.stdout

    def test_the_first_commit_and_an_ignored_model_are_new(self, project):
        assert project.news({"a.py": TRAIN}) == [("a.py", 9)]
        project.accept({".gitignore": "*.onnxtxt\n", "m.onnxtxt": MODEL.format("Neg")})
        assert project.news({}, "m.onnxtxt") == [("m.onnxtxt", None)]

    def test_a_file_that_was_broken_before_is_named_and_fails_nothing(self, project):
        project.accept({"a.py": TRAIN, "old.py": "import torch\nprint 1\n"})
        done = project.check("--since=HEAD")
        assert (done.code, "old.py: not checked" in done.stdout) == (0, True)
        assert project.check("--since=HEAD", "absent.py").code == 2
        project.write({"a.py": TRAIN + "print 2\n"})
        assert project.check("--since=HEAD").code == 2

    def test_a_file_that_did_not_parse_has_only_new_findings(self, project):
        project.accept({"a.py": TRAIN + "print 2\n"})
        assert project.news({"a.py": TRAIN}) == [("a.py", 9)]
        assert "all findings in a.py count as new" in project.check("--since=HEAD").stderr

    def test_a_submodule(self, project):
        (project.folder / "inner").mkdir()
        inner = Project(project.folder / "inner", "since")
        inner.accept({"a.py": TRAIN})
        project.accept({"b.py": OTHER})
        assert project.news({}) == []
        inner.accept({"a.py": TRAIN + LINE})
        assert project.news({}) == [("inner/a.py", 11)]

    def test_beside_a_baseline_one_more_of_the_same_is_still_new(self, project):
        project.write({"a.py": TRAIN})
        project.check("--write-baseline", BASELINE)
        project.accept({"a.py": edit("        loss.back", LINE + "        loss.back")})
        assert project.news({}) == []
        assert len(project.news({"a.py": (project.folder / "a.py").read_text() + LINE})) == 1

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            (["--since=absent"], "no revision `absent`"),
            (["--since=--output=x"], "no revision `--output=x`"),
            (["--since=HEAD", "--fix"], "excludes"),
            (["--since=HEAD", ".", ".."], "is outside it"),
            (["--since=HEAD", "/usr"], "needs a git repository"),
        ],
    )
    def test_a_wrong_call(self, project, arguments, message):
        project.accept({"a.py": TRAIN})
        done = project.check(*arguments)
        assert (done.code, message in done.stderr) == (2, True), done.stderr
