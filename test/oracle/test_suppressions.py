"""`--write-suppressions`, and what other tools make of its comments."""

import ast
import json
import random
import re
import subprocess
import sys

import pytest
from programs import tidy
from python_files import check, findings, notebook, places, verdicts

WRITE = "--write-suppressions"
SYNC = "# tensor-tidy: ignore[host-sync]"
HEAD = """\
import torch


class Net(torch.nn.Module):
    def forward(self, x):
"""
RUFF = ["ruff", "check", "--isolated", "--no-cache", "--select=ALL", "--output-format=concise"]
FORMATTERS = {"black": ["black", "-q"], "ruff": ["ruff", "format", "--isolated", "--no-cache"]}


def model(body):
    return HEAD + "".join(f"        {line}\n" for line in body.split("\n"))


def tool(name, *arguments):
    done = subprocess.run([sys.executable, "-m", name, *arguments], capture_output=True, text=True)
    assert done.returncode in (0, 1) and "No module named" not in done.stderr, done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.py"


LONG = "use(x.item(), 'a text that leaves no room for the comment',"
# `@` stands for the new comment.
WRITTEN = {
    "plain": ("use(x.item())  ", "use(x.item())  @"),
    "two sites": ("use(x.item(),\n  x.max().item())", "use(x.item(),  @\n  x.max().item())"),
    "no room": (f"{LONG}\n  1)", f"{LONG}\n  1)  @"),
    "f-string": ('use(f"""{x.item()}\n# a""")', 'use(f"""{x.item()}\n# a""")  @'),
    "field": ('use(f"{\nx.item()\n}")', 'use(f"{\nx.item()\n}")  @'),
    "string": ('use(x.item(), """\n""")', 'use(x.item(), """\n""")  @'),
    "backslash": ("y = x.item() + \\\n  1", "y = x.item() + \\\n  1  @"),
    "comment": ("use(x.item())  # C:\\", "use(x.item())  # C:\\  @"),
    "header": ("with use(x.item()):\n  pass", "with use(x.item()):  @\n  pass"),
    "mypy's": ("use(x.item())  # type: ignore", "use(x.item())  # type: ignore  @"),
    "Ruff's": ("use(x.item())  # noqa: F821 why", "use(x.item())  @  # noqa: F821 why"),
    "bare": ("use(x.item())  # noqa", "use(x.item())  # noqa  @"),
    "old": ("use(x.item())  # noqa: host-sync", "use(x.item())  @"),
    "old reason": ("use(x.item())  # NOQA:Host-Sync - why", "use(x.item())  @ - why"),
    "old mixed": ("use(x.item())  # noqa: F821, host-sync", "use(x.item())  # noqa: F821  @"),
    "old twice": (
        "use(x.item(),  # noqa: host-sync\n  x.max().item())  # noqa: host-sync",
        "use(x.item(),  @\n  x.max().item())",
    ),
    "merged": (
        "use(x.nonzero().sum().item())  # tensor-tidy: ignore[host-sync] why",
        "use(x.nonzero().sum().item())  # tensor-tidy: ignore[host-sync, data-dependent-shape] why",
    ),
}


@pytest.mark.parametrize(("before", "after"), WRITTEN.values(), ids=WRITTEN)
def test_the_comment_goes_where_it_is_valid(before, after, path):
    path.write_text(model(before))
    done = check(path, WRITE)
    assert path.read_text() == model(after.replace("@", SYNC))
    assert done.returncode == 0 and findings(done) == []
    assert "wrote 1 suppression\n" in done.stderr


FAULTS = ["x.sum().item()", "x.nonzero()", "x[x > 0].sum().item()", "x.cuda()", "x.tolist()", "x"]
STATEMENTS = [
    "use(@)~",
    "value = use('é', @, 'a text that makes a formatter break the line in two', @)~",
    "use(~\n  @,~\n  # alone\n\n  @,~\n)~",
    "value = (~\n  use(@)~\n  .then(@)~\n)~",
    "value = use(@) + \\\n  use(@)~",
    'use(f"""{@}\n# no comment {@}\n""", @)~',
    "use(@, '''\n# noqa: host-sync''')~",
    "use(@, 'a\\\nb')~",
    "if x.sum() > 0:~\n  use(@)~\nelif use(@):~\n  use(@)~",
    "while (~\n  x.any()~\n):~\n  use(@)~",
    "with use(@) as one, \\\n  use(@) as two:~\n  pass",
    "for each in use(@):~\n  use([use(@) for _ in each])~",
    "try:\n  use(@)~\nexcept KeyError:\n  use(@)~\n  use(@)~",
    "assert use(@), 'a reason that is long enough to be wrapped by either formatter'~",
]
REMARKS = ["", "", "", "  ", "  # é", "  # noqa", "  # noqa: E501 why", "  # type: ignore[misc]"]
SAVED_AS = [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("latin-1", "\r\n"), ("utf-8", "\r")]


def random_body(chance, count):
    body = "\n".join(chance.choices(STATEMENTS, k=count))
    return re.sub("[@~]", lambda m: chance.choice(FAULTS if m[0] == "@" else REMARKS), body)


def without_ours(text):
    text = re.sub(r"# tensor-tidy: ignore\[.*?\]", "", text)
    return re.sub(" +", "", text)


@pytest.mark.parametrize("seed", range(8))
def test_only_comments_are_added_and_they_survive_other_tools(seed, path):
    encoding, line_end = SAVED_AS[seed % len(SAVED_AS)]
    coding = "# coding: latin-1\n" if encoding == "latin-1" else ""
    text = (coding + model(random_body(random.Random(seed), 30))).replace("\n", line_end)
    path.write_bytes(text.encode(encoding))
    assert len(findings(check(path))) > 20

    assert findings(check(path, WRITE)) == []
    written = path.read_bytes()
    assert without_ours(written.decode(encoding)) == without_ours(text)
    assert ast.dump(ast.parse(written)) == ast.dump(ast.parse(text.encode(encoding)))
    assert "wrote 0 suppressions" in check(path, WRITE).stderr and path.read_bytes() == written

    for command in [*FORMATTERS.values(), [*RUFF, "--fix", "--fixable=RUF100,ERA001"]]:
        # Ruff reads only UTF-8.
        plain = written.decode(encoding).replace(line_end, "\n").removeprefix(coding)
        path.write_text(plain)
        tool(*command, path)
        assert path.read_text() != plain
        assert path.read_text().count("tensor-tidy:") == plain.count("tensor-tidy:")
        assert findings(check(path)) == [], command


TIDY = """\
\"\"\"A model.\"\"\"

import torch  # type: ignore[import-not-found]


class Net(torch.nn.Module):  # type: ignore[misc]
    \"\"\"It waits.\"\"\"

    def forward(self, x: torch.Tensor) -> object:
        \"\"\"Wait.\"\"\"
        a: int = x.item()
        a += x.max().item()  # noqa: host-sync
        a += str(x.item())  # type: ignore[operator]
        print(x.item())  # noqa: T201
        if x.any():
            a += 1
        return max(
            a + x.sum().item() + 1_000_000_000_000_000_000_000_000_000_000,
            a,
        )
"""


def complaints(path):
    """The line and the code of each, and Ruff's warnings."""
    mypy = ["mypy", "--strict", "--no-site-packages", f"--cache-dir={path.parent}/cache"]
    said = tool(*RUFF, path) + tool("flake8", "--isolated", path) + tool(*mypy, path)
    return set(re.findall(r"net\.py:(\d+):(?:\d+:)? (\w+)", said)), "noqa" in said


def test_other_tools_say_nothing_of_the_comment_and_keep_it(path):
    path.write_text(TIDY.replace("  # noqa: host-sync", ""))
    before = complaints(path)
    path.write_text(TIDY)
    assert findings(check(path, WRITE)) == []
    written = path.read_text()
    assert written.count("tensor-tidy:") == 6
    too_long = {(str(n), "E501") for n, line in enumerate(written.split("\n"), 1) if len(line) > 79}
    # Only the line that was long with mypy's comment, and had no room for ours.
    assert too_long == {("13", "E501")}
    assert complaints(path) == (before[0] | too_long, False)
    for command in [*FORMATTERS.values(), [*RUFF, "--fix"]]:
        tool(*command, path)
        assert path.read_text() == written, command


@pytest.mark.parametrize("formatter", FORMATTERS)
def test_a_formatter_shortens_a_line_that_the_comment_made_too_long(formatter, path):
    path.write_text(model("print(x.item(), 'a text that leaves no room for the comment')"))
    check(path, WRITE)
    assert "E501" in tool("flake8", "--isolated", path)
    tool(*FORMATTERS[formatter], path)
    assert tool("flake8", "--isolated", path) == "" and findings(check(path)) == []


def test_flake8_still_reports_a_bug_on_the_line(path):
    path.write_text(model("undefined(x.item())  # noqa: host-sync"))
    assert tool("flake8", "--isolated", path) == ""
    check(path, WRITE)
    assert "F821" in tool("flake8", "--isolated", path)


@pytest.mark.parametrize("split", [True, False])
def test_a_notebook_gets_them_in_its_cells(split, tmp_path):
    path = tmp_path / "train.ipynb"
    fault, comment = "torch.ones(3).cuda()", "  # tensor-tidy: ignore[hardcoded-device]"
    script = "%%writefile a.py\nimport torch\nx = "
    cells = ["# Title", "import torch", f"x = {fault}@\n'é'", f"{script}{fault}@", f"%time {fault}"]
    cells.append("x = = 1")
    path.write_text(notebook(*(cell.replace("@", "") for cell in cells), split=split))
    done = check(path, WRITE)
    assert path.read_text() == notebook(*(c.replace("@", comment) for c in cells), split=split)
    assert places(done) == [("hardcoded-device", 5, 1), ("unchecked-code", 6, 1)]
    assert done.returncode == 1
    assert re.search("cell 5:1: `hardcoded-device` is not suppressed: .* magic", done.stderr)
    assert re.search("cell 6:1: `unchecked-code` is not suppressed: .* `exclude`", done.stderr)


def test_what_check_would_not_report_gets_no_comment(path):
    baseline = path.with_name("known.json")
    path.write_text(model("use(x.item())"))
    check(path, "--write-baseline", baseline)
    body = "use(x.item())\nuse(x.max().item())@\nuse(x.nonzero())"
    path.write_text(model(body.replace("@", "")))
    done = check(path, WRITE, "--baseline", baseline, "--ignore=data-dependent-shape")
    assert path.read_text() == model(body.replace("@", f"  {SYNC}"))
    assert findings(done) == []


def test_a_note_that_keeps_the_verdict_open_is_left(path):
    path.write_text("import torch\n\ndef f(x):\n    return torch.relu(x)\n")
    done = check(path, WRITE)
    assert "#" not in path.read_text() and "only say why the verdict" in done.stderr
    assert done.returncode == 0 and set(verdicts(done).values()) == {"unknown"}


def test_a_diff_changes_nothing(path):
    path.write_text(model("use(x.item())"))
    done = tidy("check", path, WRITE, "--diff")
    assert f"+        use(x.item())  {SYNC}\n" in done.stdout and done.code == 1
    assert path.read_text() == model("use(x.item())")


def test_a_model_is_named_as_one_that_takes_no_comments(tmp_path):
    path = tmp_path / "m.onnxtxt"
    path.write_text(
        '<ir_version: 10, opset_import: ["" : 18]>\n'
        "g (float[8] x) => (int64[1, ?] y) { y = NonZero(x) }"
    )
    done = check(path, WRITE)
    assert done.returncode == 1 and "m.onnxtxt takes no comments" in done.stderr


def test_what_comments_suppress_is_counted_as_it_would_have_been_shown(path):
    path.write_text(model("use(x.item(), x.item())\nuse(x.max().item(),\n  x.min().item())"))
    shown = len(findings(check(path)))
    assert shown == 3
    check(path, WRITE)
    for _ in ("analysed", "from the cache"):
        assert json.loads(check(path).stdout)["files"][0]["suppressed"] == shown
    assert f"({shown} findings suppressed)" in tidy("check", path, "--target=tpu-v5e").stdout
