"""Settings and target files as people save them: the same result, or a message with the cause."""

import pytest
from programs import tidy

MODEL = """<ir_version: 10, opset_import: ["": 18]>
g (float[n] targets) => (float[n] y) { y = Neg(targets) }"""
FILES = {
    "tensor-tidy.toml": 'format = 1\n# Zoë\ntargets = ["chips/ours.toml"]\nexclude = ["src/old/"]\n'
    "[dims]\nn = 4\n",
    "chips/ours.toml": 'format = 1\n# Zoë\nextends = "h100:tensorrt"\n',
}


@pytest.fixture
def project(tmp_path):
    for name, text in (FILES | {"m.onnxtxt": MODEL, "src/old/bad.onnx": ""}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def refusal(project):
    result = tidy("check", cwd=project)
    assert result.code == 2
    assert "Verdict" not in result.stdout
    return result.stderr


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace('"', "'").replace("\n", " \t\n").strip().encode(),
    ],
    ids=["Notepad", "single quotes"],
)
def test_the_result_is_the_same(project, name, save):
    clean = tidy("check", cwd=project)
    assert "no-known-blocker on ours" in clean.stdout
    (project / name).write_bytes(save(FILES[name]))
    assert tidy("check", cwd=project) == clean


# The line that the message names, and how the file was saved.
SPOILT = {
    "as UTF-16 does": (1, lambda text: text.encode("utf-16")),
    "is not UTF-8": (None, lambda text: text.encode("cp1252")),
    "LF or CRLF": (1, lambda text: text.replace("\n", "\r").encode()),
    "curly quotes": (3, lambda text: text.replace('"', "\u201d").encode()),
    "no-break space": (1, lambda text: text.replace(" =", "\xa0=").encode()),
    "merge conflict": (2, lambda text: text.replace("#", "<<<<<<< HEAD\n#").encode()),
    "Markdown": (1, lambda text: f"```toml\n{text}```\n".encode()),
    "text needs quotes": (3, lambda text: text.replace('"', "").encode()),
    "an integer, with no quotes": (1, lambda text: text.replace("= 1", '= "1"').encode()),
    "did you mean `format`?": (1, lambda text: text.replace("format", "FORMAT").encode()),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("cause", SPOILT)
def test_the_message_names_the_cause(project, name, cause):
    line, save = SPOILT[cause]
    (project / name).write_bytes(save(FILES[name]))
    message = refusal(project)
    assert cause in message
    assert f"{name}:{line or ''}" in message


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("tensor-tidy.toml", r'exclude = ["src\old"]'),
        ("tensor-tidy.toml", r'exclude = ["src\tests"]'),
        ("tensor-tidy.toml", r'exclude = ["src\utils"]'),
        ("tensor-tidy.toml", r'exclude = ["src\\old"]'),
        ("tensor-tidy.toml", r"exclude = ['src\*.py']"),
        ("tensor-tidy.toml", r"exclude = ['src\']"),
        ("tensor-tidy.toml", r"override = [{paths = ['src\old']}]"),
        ("tensor-tidy.toml", r'baseline = "ci\baseline.json"'),
        ("tensor-tidy.toml", r"targets = ['chips\ours.toml']"),
        ("chips/ours.toml", r"extends = '..\base.toml'"),
    ],
)
def test_a_path_as_windows_writes_it(project, name, line):
    (project / name).write_text(line)
    assert "write `/` between folders" in refusal(project)


@pytest.mark.parametrize(
    "line",
    ['ignore = ["host-sync"]', 'baseline = "b.json"', 'targets = ["h100"]', "pad-length = 8"],
)
def test_a_setting_that_was_added_under_a_table(project, line):
    (project / "tensor-tidy.toml").write_text(f"{FILES['tensor-tidy.toml']}{line}\n")
    assert f":7: `{line.split()[0]}` stands under `[dims]`" in refusal(project)


def test_an_input_may_be_named_like_a_setting(project):
    settings = FILES["tensor-tidy.toml"].replace("[dims]\nn = 4", '[input-shapes]\ntargets = ["4"]')
    (project / "tensor-tidy.toml").write_text(settings)
    assert "no-known-blocker" in tidy("check", cwd=project).stdout


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('[override]\npaths = ["a"]', "write `[[override]]`"),
        ('[suppress]\nnodes = ["a"]', "write `[[suppress]]`"),
        ('[tool.tensor-tidy]\ntargets = ["h100"]', "this file has no `[tool.tensor-tidy]`"),
    ],
)
def test_a_table_with_the_wrong_header(project, text, advice):
    (project / "tensor-tidy.toml").write_text(f"format = 1\n{text}\n")
    assert f"tensor-tidy.toml:2: {advice}" in refusal(project)


@pytest.mark.parametrize(
    "name",
    [
        "pyproject.toml",
        ".tensor-tidy.toml",
        "tensor_tidy.toml",
        "tensor-tidy.toml.txt",
        "Tensor-Tidy.TOML",
    ],
)
def test_misplaced_settings_are_named(tmp_path, name):
    for folder in (".git", "models"):
        (tmp_path / folder).mkdir()
    (tmp_path / "models/m.onnxtxt").write_text(MODEL)
    (tmp_path / name).write_text('[project]\r\n[tool.tensor-tidy]\r\ntargets = ["h100"]\r\n')
    assert tidy("check", cwd=tmp_path).stderr.count(f"{name} is not read") == 1
    for command in ("check", "shapes", "advise"):
        result = tidy(command, "m.onnxtxt", cwd=tmp_path / "models")
        assert f"../{name} is not read" in result.stderr
    (tmp_path / "tensor-tidy.toml").touch()
    assert "is not read" not in tidy("check", cwd=tmp_path).stderr


def test_a_project_that_only_depends_on_the_tool_gets_no_note(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(MODEL)
    (tmp_path / "pyproject.toml").write_text('dev = ["tensor-tidy"]\n# [tool.tensor-tidy]\n')
    assert "is not read" not in tidy("check", cwd=tmp_path).stderr
