"""JSON against its schema, SARIF, GitHub's annotations, progress and completion."""

import base64
import json
import os
import pty
import subprocess
import time
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import onnx.parser
import pytest
from programs import BIN, tidy, write

ROOT = Path(__file__).parents[2]
FLAGS = ("--", f"-isystem{ROOT}/test/Inputs/torch/include")
NAME = 'a"b\n::error::forged\x1b[31m,%0A{0}[x](y)'
MODEL = """
<ir_version: 10, opset_import: ["" : 18]>
g (float[n, 8] x) => (int64[2, ?] y, float[n, 8] z) {
  a = Relu(x)
  y = NonZero(a)
  parts = SplitToSequence(a)
  z = ConcatFromSequence<axis = 0>(parts)
}"""
SOURCE = """#include <torch/torch.h>
struct Net : torch::nn::Module {
  torch::Tensor forward(torch::Tensor x) {
    /* é */ return x.masked_select(x > 0).sum();
  }
};
"""


@pytest.fixture
def project(tmp_path):
    model = onnx.parser.parse_model(MODEL)
    model.graph.node[1].name = NAME
    write(model, tmp_path / "a b,é.onnx")
    (tmp_path / "net.cpp").write_text(SOURCE)
    (tmp_path / "empty.onnx").write_bytes(b"")
    return tmp_path


def closed(schema):
    """The published schema lets a later release add keys. This one must list all of today's."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result = {key: closed(value) for key, value in schema.items()}
    return result | {"additionalProperties": False} if "properties" in schema else result


@pytest.mark.parametrize(
    "arguments",
    [
        ("check", "--target=all", *FLAGS),
        ("check", "--fix", *FLAGS),
        ("shapes", "a b,é.onnx"),
        ("fix", ROOT / "examples/masked_mean.onnxtxt", "--pad=seq=4,8", "-o", "m-{seq}.onnx"),
        ("advise", "a b,é.onnx", "--dim=n=4"),
        ("advise", "--parameters=1e11", "--sparsity=0.3", "--qps=50", "--training", "--batch=8"),
        ("targets",),
        ("targets", "h100"),
        ("rule",),
    ],
    ids=lambda arguments: arguments[0],
)
def test_json_follows_its_schema(project, arguments):
    report = tidy(arguments[0], "--format=json", *arguments[1:], cwd=project).json()
    jsonschema.validate(report, closed(json.loads((ROOT / "schemas/report.json").read_text())))


def test_sarif(project):
    result = tidy("check", "--format=sarif", "--dim=n=1", *FLAGS, cwd=project)
    assert result.code == 2
    (run,) = result.json()["runs"]
    rules = run["tool"]["driver"]["rules"]
    for each in run["results"]:
        assert rules[each["ruleIndex"]]["id"] == each["ruleId"]
        assert rules[each["ruleIndex"]]["help"]["markdown"].startswith(f"# {each['ruleId']}")
    assert not run["invocations"][0]["executionSuccessful"]

    in_model, in_source = run["results"]
    (location,) = in_model["locations"]
    assert location["physicalLocation"]["artifactLocation"]["uri"] == "a%20b%2C%C3%A9.onnx"
    assert location["logicalLocations"][0]["name"] == NAME
    assert "{{0}}[x] (y)" in in_model["message"]["text"]

    region = in_source["locations"][0]["physicalLocation"]["region"]
    line = SOURCE.splitlines()[region["startLine"] - 1]
    assert "masked_select" in line[region["startColumn"] - 1 : region["endColumn"] - 1]
    assert line[region["startColumn"] - 2] in " ."
    text = SOURCE.encode()
    changes = in_source["fixes"][0]["artifactChanges"][0]["replacements"]
    for change in sorted(changes, key=lambda change: -change["deletedRegion"]["byteOffset"]):
        start = change["deletedRegion"]["byteOffset"]
        inserted = base64.b64decode(change["insertedContent"]["binary"])
        text = text[:start] + inserted + text[start + change["deletedRegion"]["byteLength"] :]
    tidy("check", "net.cpp", "--fix", *FLAGS, cwd=project)
    assert text == (project / "net.cpp").read_bytes() != SOURCE.encode()


def test_github_annotations(project):
    lines = tidy("check", "--format=github", *FLAGS, cwd=project).stdout.splitlines()
    found = []
    for line in lines:
        nothing, head, message = line.split("::", 2)
        level, _, properties = head.partition(" ")
        properties = dict(item.split("=", 1) for item in properties.split(","))
        found.append((nothing + level, unquote(properties["file"]), properties.get("line")))
        assert "\x1b" not in message
    assert found == [
        ("notice", "a b,é.onnx", None),
        ("error", "a b,é.onnx", None),
        ("error", "empty.onnx", None),
        ("error", "net.cpp", "4"),
    ]
    assert "%250A" in lines[1]


@pytest.mark.parametrize("form", ["text", "concise", "github"])
def test_a_files_name_is_no_command(tmp_path, form):
    for name in ("::warning::x.onnxtxt", "b\n::warning::y.onnxtxt"):
        (tmp_path / name).write_text(MODEL)
    lines = tidy("check", f"--format={form}", cwd=tmp_path).output.splitlines()
    assert lines and not any(line.lstrip().startswith("::warning::") for line in lines)


def test_progress_shows_on_a_terminal_and_is_wiped(tmp_path):
    """The worker reads the header from a pipe, so the run lasts until the line has been seen."""
    os.mkfifo(tmp_path / "slow.h")
    (tmp_path / "net.cpp").write_text('#include "slow.h"\n')
    terminal, other_end = pty.openpty()
    with subprocess.Popen(
        [BIN / "tensor-tidy", "check", "net.cpp", "--no-cache", *FLAGS],
        stdout=subprocess.DEVNULL,
        stderr=other_end,
        cwd=tmp_path,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        os.close(other_end)
        shown = os.read(terminal, 4096)
        while process.poll() is None:
            os.close(os.open(tmp_path / "slow.h", os.O_RDWR))
            time.sleep(0.01)
    assert b"checking net.cpp" in shown
    assert b"\r\x1b[K" in os.read(terminal, 4096)


def complete(line):
    script = tidy("completion", "bash").stdout
    script += 'COMP_LINE=$1 COMP_POINT=${#1} _tensor_tidy; echo "${COMPREPLY[@]}"'
    return subprocess.check_output(["bash", "-c", script, "-", line], text=True).split()


def test_completion():
    assert complete("tensor-tidy c") == ["check", "completion"]
    assert complete("tensor-tidy check --write-b") == ["--write-baseline"]
    assert complete("tensor-tidy fix --with") == []  # Nor does --help list `--with-text`.
    assert complete("tensor-tidy check --format s") == ["sarif"]
    assert complete("tensor-tidy check m.onnx --target=hexa") == ["hexagon", "hexagon:qnn"]
    assert complete("tensor-tidy fix --target h100:c") == ["cuda-graphs"]
    assert complete("tensor-tidy rule host") == ["host-sync", "host-upload"]
    # With nothing to offer, the shell offers files.
    assert complete("tensor-tidy check --fix ") == complete("tensor-tidy check -o ") == []
    assert tidy("completion", "csh").code == 2


@pytest.mark.parametrize(
    ("line", "wanted"), [("c", "check"), ("check --format s", "sarif"), ("fix --target=h", "h100")]
)
def test_completion_in_zsh_and_fish(line, wanted):
    stand_ins = "compdef() :; compset() :; compadd() print -l $@\n"
    script = tidy("completion", "zsh").stdout + "words=(${=1}); CURRENT=$#words; _tensor_tidy"
    zsh = ["zsh", "-fc", stand_ins + script, "-", f"tensor-tidy {line}"]
    assert wanted in subprocess.check_output(zsh, text=True).split()
    script = tidy("completion", "fish").stdout + f"complete -C 'tensor-tidy {line}'"
    offers = subprocess.check_output(["fish", "--no-config", "-c", script], text=True)
    assert wanted in offers.replace("=", " ").split()
