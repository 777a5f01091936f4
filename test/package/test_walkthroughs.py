"""The README's first screen and the walk-throughs, followed outside the checkout.

`TENSOR_TIDY_INSTALLED` names the `bin` folder of another installed copy to follow them with, and
`TENSOR_TIDY_LIBTORCH` a real libtorch to use in place of the stand-in.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from editor import Editor
from reader import Reader, fits

ROOT = Path(__file__).parents[2]
STAND_IN = """\
add_library(torch INTERFACE IMPORTED)
target_include_directories(torch INTERFACE "${CMAKE_CURRENT_LIST_DIR}/include")
"""


def page(name):
    return (ROOT / "docs" / f"walkthrough-{name}.md").read_text()


@pytest.fixture
def programs(request):
    return Path(os.environ.get("TENSOR_TIDY_INSTALLED") or request.getfixturevalue("installed"))


@pytest.fixture
def clone(tmp_path):
    """All that the pages need of a clone."""
    shutil.copytree(ROOT / "examples", tmp_path / "clone/examples")
    return tmp_path / "clone"


@pytest.fixture
def environment(programs, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Ann\nemail = ann@example.org\n")
    return {
        "HOME": str(home),
        "PATH": f"{programs}:{os.environ['PATH']}",
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", ""),
        "ORT_DISABLE_TELEMETRY": "1",
    }


class ReaderWithEditor(Reader):
    """Also takes the steps in the editor.

    The prose says "Open `FILE`", or "On line N, choose **TITLE**". A `text` block lists the
    problems that the editor then shows.
    """

    editor = None

    def take(self, kind, text):
        if kind == "text":
            listed = "".join(
                f"line {line_of(problem):<4}{problem['code']:<29}{problem['message']}\n"
                for problem in sorted(self.problems, key=line_of)
            )
            assert fits(text, listed), f"The editor shows:\n{listed}"
            return
        super().take(kind, text)
        steps = r"Open `(.+?)`|On line (\d+), choose \*\*(.+?)\*\*"
        for name, line, title in re.findall(steps, " ".join(text.split())):
            if name:
                self.open(self.folder / name)
            else:
                self.choose(int(line), title)

    def open(self, source):
        home = Path(self.environment["HOME"])

        def write(name, text):
            (home / name).parent.mkdir(parents=True)
            (home / name).write_text(text)

        environment = self.environment | {"XDG_CONFIG_HOME": str(home / "config")}
        project = SimpleNamespace(
            folder=self.folder, source=source, environment=environment, write=write
        )
        self.editor = Editor(project, ["tensor-tidy-clangd", "--log=error"])
        self.problems = self.editor.show(source.read_text())

    def choose(self, line, title):
        (problem,) = (problem for problem in self.problems if line_of(problem) == line)
        offered = self.editor.actions(problem["range"], problem)
        chosen = [action for action in offered if fits(title, action["title"] + "\n")]
        assert len(chosen) == 1, [action["title"] for action in offered]
        self.problems = self.editor.apply(*chosen)
        self.editor.project.source.write_text(self.editor.text)


def line_of(problem):
    return problem["range"]["start"]["line"] + 1


def test_the_first_screen_of_the_readme(clone, environment):
    first_screen = (ROOT / "README.md").read_text().partition("\n## ")[0]
    Reader(clone, environment).follow(first_screen)


def test_a_model_to_an_npu(clone, environment, programs):
    torch = os.environ.get("TENSOR_TIDY_TORCH")
    if not torch:
        pytest.skip("it exports with PyTorch: run `tools/dev test package libtorch`")
    (packages,) = programs.parent.glob("lib/python*/site-packages")
    environment |= {"PATH": f"{torch}/bin:{environment['PATH']}", "PYTHONPATH": str(packages)}
    Reader(clone, environment).follow(page("npu"))


def test_a_training_project(clone, environment):
    Reader(clone, environment).follow(page("training"))


def test_libtorch_in_the_editor(clone, environment, tmp_path):
    libtorch = os.environ.get("TENSOR_TIDY_LIBTORCH")
    if not libtorch:
        libtorch = shutil.copytree(ROOT / "test/Inputs/torch", tmp_path / "libtorch")
        (libtorch / "TorchConfig.cmake").write_text(STAND_IN)
    environment |= {"LIBTORCH": str(libtorch), "CXX": "clang++", "CMAKE_GENERATOR": "Ninja"}
    reader = ReaderWithEditor(clone, environment)
    reader.follow(page("libtorch"))
    reader.editor.close()


def test_libtorch_is_taken_from_the_installed_pytorch(clone, environment):
    torch = os.environ.get("TENSOR_TIDY_TORCH")
    if not torch:
        pytest.skip("it needs PyTorch: run `tools/dev test package libtorch`")
    first_step = page("libtorch").partition("\n## 2")[0]
    (export,) = re.findall(r"^export LIBTORCH=.*", first_step, re.M)
    libtorch = subprocess.check_output(
        ["bash", "-c", f'{export}; printf %s "$LIBTORCH"'],
        env=environment | {"PATH": f"{torch}/bin:{environment['PATH']}"},
        text=True,
    )
    assert Path(libtorch, "include/ATen/ATen.h").exists()
    environment |= {"LIBTORCH": libtorch, "CXX": "clang++", "CMAKE_GENERATOR": "Ninja"}
    Reader(clone, environment).follow(first_step)


@pytest.mark.parametrize(
    "stale",
    [
        "```console\n$ echo new\nold\n```\n",
        "```console\n$ echo one; echo two\none\n```\n",
        "```console\n$ echo one; echo two\non...\n```\n",
        "```console\n$ false\n```\n",
        "```console\n$ true   # exit status 1\n```\n",
        "```console\n$ echo x > a.py\n```\n```python\ny\n```\n",
        "```console\n$ echo x > a.py\n```\n```diff\n--- a.py\n-y\n+z\n```\n",
        "```console\n$ true\n```\n```sh\ntensor-tidy check\n```\n",
        "No commands.\n",
    ],
)
def test_a_stale_page_fails(stale, tmp_path):
    with pytest.raises(AssertionError):
        Reader(tmp_path, {"HOME": str(tmp_path), "PATH": os.defpath}).follow(stale)
