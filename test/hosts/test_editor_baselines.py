"""The editors leave out what the project's baseline holds, as the hook does."""

import subprocess

import pytest
from editor import Editor
from projects import BIN, Project, forward

BASELINE = "tensor-tidy-baseline.json"
LAYER = """\
import torch


class Net(torch.nn.Module):
    def forward(self, x: torch.Tensor):
        y = x.nonzero()
        return y
"""


def record(project, text):
    project.write(project.source.name, text)
    project.write("tensor-tidy.toml", "format = 1\n")
    command = [BIN / "tensor-tidy", "check", "--write-baseline", BASELINE]
    subprocess.run(command, cwd=project.source.parent, check=True)


def lines(diagnostics):
    return [diagnostic["range"]["start"]["line"] for diagnostic in diagnostics]


@pytest.fixture
def server(tmp_path):
    editor = Editor(Project(tmp_path / "my project", "net.py"), [BIN / "tensor-tidy", "server"])
    yield editor
    editor.close()


def test_the_server_shows_only_what_is_new(server):
    assert lines(server.show(LAYER)) == [5]
    record(server.project, LAYER)
    assert server.show(LAYER.replace("Net", "Layer").replace("y", "found")) == []
    assert lines(server.show(LAYER.replace("return y", "return y, x.nonzero()"))) == [6]
    server.project.write(BASELINE, "{")
    [error] = server.show(LAYER)
    assert "cannot read the baseline" in error["message"]


@pytest.mark.parametrize(("left_behind", "shown"), [("import torch\n", []), (LAYER, [5])])
def test_the_server_tells_a_move_from_a_copy(server, left_behind, shown):
    server.project.write("old.py", LAYER)
    record(server.project, "import torch\n")
    server.project.write("old.py", left_behind)
    assert lines(server.show(LAYER)) == shown


def test_clangd_shows_only_what_is_new(project):
    text = forward("auto y = x.nonzero();\nreturn y;")
    record(project, text)
    editor = Editor(project)
    try:
        assert editor.show(text.replace("x.nonzero", "x\n.nonzero")) == []
        more = text.replace("return y;", "return y + x.nonzero();")
        assert lines(editor.show(more)) == [more[: more.index("return y")].count("\n")]
    finally:
        editor.close()
