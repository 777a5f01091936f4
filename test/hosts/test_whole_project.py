"""The language server and the plugin report what follows from the project's other files."""

import json
import re
import subprocess

import pytest
from editor import SECONDS_TO_LIVE, Editor
from projects import BIN, FLAGS, Project

HELPER = "def scale(x):\n    return x / x.max().item()\n"
NET = """\
import torch
from ops import scale


class Net(torch.nn.Module):
    def forward(self, x):
        return {}
"""
CALLS, DOES_NOT_CALL = NET.format("scale(x)"), NET.format("x")


@pytest.fixture
def editor(tmp_path):
    """It edits `ops.py`, whose function `net.py` calls."""
    project = Project(tmp_path, "ops.py")
    project.write("tensor-tidy.toml", "")
    project.write("net.py", CALLS)
    editor = Editor(project, [BIN / "tensor-tidy", "server"])
    yield editor
    editor.close()


def found(diagnostics):
    return [(each["code"], each["range"]["start"]["line"]) for each in diagnostics]


def after(editor, method, **params):
    """What is published for `ops.py` because of a notification, or None."""
    editor.send(method=method, params=params)
    # The server answers in turn, so the reply to this comes after all that the first has caused.
    request = {"textDocument": editor.document, "range": editor.span_of("def")}
    request["context"] = {"diagnostics": []}
    editor.send(id="last", method="textDocument/codeAction", params=request)
    published = None
    while (message := editor.wait_for(lambda _: True)).get("id") != "last":
        if message["params"]["uri"] == editor.document["uri"]:
            published = found(message["params"]["diagnostics"])
    return published


def net_of(editor):
    return {"uri": (editor.project.folder / "net.py").as_uri()}


def open_net(editor, text):
    document = net_of(editor) | {"languageId": "python", "version": 1, "text": text}
    return after(editor, "textDocument/didOpen", textDocument=document)


def change_net(editor, version, text):
    document = net_of(editor) | {"version": version}
    return after(
        editor, "textDocument/didChange", textDocument=document, contentChanges=[{"text": text}]
    )


def test_a_finding_comes_from_a_file_that_is_not_open(editor):
    [diagnostic] = editor.show(HELPER)
    assert (diagnostic["code"], diagnostic["range"]) == ("host-sync", editor.span_of("item"))


def test_a_finding_names_the_step_that_reaches_it(editor):
    [diagnostic] = editor.show(HELPER)
    assert "`Net.forward`" in json.dumps(diagnostic) and "net.py" in json.dumps(diagnostic)


def test_an_unsaved_edit_updates_another_open_file(editor):
    editor.show(HELPER)
    assert open_net(editor, CALLS) is None
    assert change_net(editor, 2, DOES_NOT_CALL) == []
    assert change_net(editor, 3, CALLS) == [("host-sync", 1)]


def test_closing_a_file_goes_back_to_what_is_saved(editor):
    editor.show(HELPER)
    assert open_net(editor, DOES_NOT_CALL) == []
    assert after(editor, "textDocument/didClose", textDocument=net_of(editor)) == [("host-sync", 1)]


def test_a_change_on_disk_updates_an_open_file(editor):
    editor.show(HELPER)
    changed = {"changes": [net_of(editor) | {"type": 2}]}
    editor.project.write("net.py", DOES_NOT_CALL)
    assert after(editor, "workspace/didChangeWatchedFiles", **changed) == []
    editor.project.write("net.py", CALLS)
    assert after(editor, "workspace/didChangeWatchedFiles", **changed) == [("host-sync", 1)]


CXX_HELPER = """\
#include <torch/torch.h>
torch::Tensor scale(torch::Tensor x) { return x / x.max().item<float>(); }
"""
CXX_NET = """\
#include <torch/torch.h>
torch::Tensor scale(torch::Tensor x);
struct Net : torch::nn::Module {
  torch::Tensor forward(torch::Tensor x) { return scale(x); }
};
"""


@pytest.mark.skipif(
    BIN.parent.name == "sanitize", reason="clang-tidy has no sanitizer runtime for the plugin"
)
def test_the_plugin_uses_the_units_that_check_has_cached(tmp_path):
    project = Project(tmp_path / "project", "ops.cpp")
    project.environment["TENSOR_TIDY_CACHE"] = str(tmp_path / "cache")
    tools = f"{project.environment['TENSOR_TIDY_TOOLCHAIN']}/bin"
    entries = []
    for name, text in {"ops.cpp": CXX_HELPER, "net.cpp": CXX_NET}.items():
        project.write(name, text)
        arguments = [f"{tools}/clang++", *FLAGS, "-c", str(project.folder / name)]
        entries.append({"directory": str(project.folder), "file": name, "arguments": arguments})
    project.write("compile_commands.json", json.dumps(entries))

    def run(*command):
        return subprocess.run(
            command,
            capture_output=True,
            text=True,
            env=project.environment,
            timeout=SECONDS_TO_LIVE,
        )

    def waits():
        plugin = BIN.parent / "lib" / "tensor-tidy-plugin.so"
        done = run(
            f"{tools}/clang-tidy", f"--load={plugin}", "--checks=-*,tensor-*", project.source
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return re.findall(r"(\w+\.cpp:\d+):\d+: warning: .*\[tensor-host-sync\]", done.stdout)

    assert waits() == []
    assert run(BIN / "tensor-tidy", "check", project.folder).returncode == 1
    assert waits() == ["ops.cpp:2"]
    # What is cached of a file that has changed since is not used.
    project.write("net.cpp", CXX_NET.replace("return scale(x)", "return x"))
    assert waits() == []
