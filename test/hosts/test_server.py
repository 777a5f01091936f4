"""`tensor-tidy server`, driven as an editor drives it."""

import pytest
from editor import Editor
from projects import BIN, Project

LAYER = """\
import torch


class Net(torch.nn.Module):
    def forward(self, x: torch.Tensor):
        {}
"""


@pytest.fixture
def editor(tmp_path):
    project = Project(tmp_path / "my project", "net.py")
    editor = Editor(project, [BIN / "tensor-tidy", "server"])
    yield editor
    editor.close()


def codes(diagnostics):
    return [diagnostic.get("code") for diagnostic in diagnostics]


def test_findings_follow_the_buffer(editor):
    [found] = editor.show(LAYER.format("return x.nonzero()"))
    assert (found["code"], found["severity"]) == ("data-dependent-shape", 1)
    assert found["range"] == editor.span_of("nonzero")
    assert "help: " in found["message"]
    assert editor.show(LAYER.format("return x")) == []


def test_columns_count_in_utf_16(editor):
    [found] = editor.show(LAYER.format('return "é😀", x.nonzero()'))
    assert found["range"]["start"]["character"] == len('        return "éxx", x.')


def test_a_fix_and_a_suppression_are_offered(editor):
    [found] = editor.show(LAYER.format("return x[x > 0].sum()  # noqa: E501"))
    [fix], [suppress] = editor.fixes(found), editor.suppressions(found)
    assert fix["isPreferred"] and editor.apply(fix) == []
    assert editor.text == LAYER.format("return torch.where(x > 0, x, 0).sum()  # noqa: E501")
    editor.show(LAYER.format("return x[x > 0].sum()  # noqa: E501"))
    assert editor.apply(suppress) == []
    assert editor.text.endswith("# noqa: E501  # tensor-tidy: ignore[data-dependent-shape]\n")


def test_a_suppression_stays_out_of_a_string(editor):
    code = 'return f"""{x.item()}\n"""'
    [found] = editor.show(LAYER.format(code))
    [suppress] = editor.suppressions(found)
    assert editor.apply(suppress) == []
    assert editor.text == LAYER.format(code + "  # tensor-tidy: ignore[host-sync]")


def test_fix_all_leaves_the_unsafe_ones(editor):
    found = editor.show(LAYER.format("return x[x > 0].sum(), x[x < 0].sum(), x[x > 1].mean()"))
    [everything] = [a for a in editor.actions(found[0]["range"]) if a["kind"] != "quickfix"]
    [left] = editor.apply(everything)
    assert "(unsafe: " in editor.fixes(left)[0]["title"]


def test_a_syntax_error_is_shown_on_its_line(editor):
    [error] = editor.show(LAYER.format("return x = = 1"))
    assert error["range"]["start"]["line"] == 5 and error["message"].startswith("syntax error")


def test_settings_are_read_at_each_edit(editor):
    text = LAYER.format("return x.double()")
    assert editor.show(text) == []
    editor.project.write("tensor-tidy.toml", 'targets = ["tpu-v5e"]')
    assert codes(editor.show(text)) == ["unsupported-dtype"]
    editor.project.write("tensor-tidy.toml", 'targets = ["tpu-v5e"]\nexclude = ["net.py"]')
    assert editor.show(text) == []
    editor.project.write("tensor-tidy.toml", "tragets = []")
    assert "did you mean `targets`" in editor.show(text)[0]["message"]
