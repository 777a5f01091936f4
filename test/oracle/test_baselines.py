"""An entry of a baseline hides the finding that it records, and no graver or other one."""

import json

import pytest
from programs import tidy

HEADER = '<ir_version: 10, opset_import: ["": 18]>\n'


def save(folder, inputs):
    graph = f"g ({inputs}, float[1] k) => (float[1] y) {{ y = Neg(k) }}"
    (folder / "m.onnxtxt").write_text(HEADER + graph)


def shown(folder, *options):
    arguments = ("--baseline=known.json", "--format=json", "--ignore=unused", *options)
    report = tidy("check", "m.onnxtxt", *arguments, cwd=folder).json()
    return [(finding.get("dimension"), finding["severity"]) for finding in report["findings"]]


@pytest.mark.parametrize(
    ("before", "after", "new"),
    [
        ("float[?, 3, 8] x", "float[1, 3, ?] x", [("x_dim2", "error")]),
        ("float[1, ?, 8] x", "float[1, 3, ?] x", [("x_dim2", "error")]),
        ("float[1, s0, 8] x", "float[1, 3, s0] x", [("s0", "error")]),
        ("float[1, s0, 8] x", "float[1, s0, s0] x", [("s0", "error")]),
        (
            "float[1, ?] x1, float[1, 2] x2",
            "float[1, 2] x1, float[1, ?] x2",
            [("x2_dim1", "error")],
        ),
        ("float[] a, float[2] b", "float[2] a, float[] b", [(None, "error")]),
        ("float[1, s0] x", "float[1, length] x", []),
        ("float[1, s0] x, float[1, s0] mask", "float[1, s0] x", []),
    ],
)
def test_axes(tmp_path, before, after, new):
    save(tmp_path, before)
    tidy("check", "m.onnxtxt", "--write-baseline=known.json", cwd=tmp_path)
    assert shown(tmp_path) == []
    save(tmp_path, after)
    assert shown(tmp_path) == new


EFFECTS = {"note": "advises", "warning": "recompiles", "error": "refuses"}


@pytest.mark.parametrize("recorded", EFFECTS)
def test_severities(tmp_path, recorded):
    def judge_as(severity):
        behaviour = f'{{ effect = "{EFFECTS[severity]}", cost = "time" }}'
        text = f'extends = "generic-static"\nbehaviour.dynamic-shape = {behaviour}'
        (tmp_path / "board.toml").write_text(text)

    save(tmp_path, "float[1, n] x")
    judge_as(recorded)
    tidy("check", "m.onnxtxt", "--target=board.toml", "--write-baseline=known.json", cwd=tmp_path)
    for rank, severity in enumerate(EFFECTS):
        judge_as(severity)
        is_graver = rank > list(EFFECTS).index(recorded)
        assert shown(tmp_path, "--target=board.toml") == [("n", severity)] * is_graver


def test_an_entry_of_format_1_leaves_the_graver_of_two_findings(tmp_path):
    entry = {"path": "m.onnxtxt", "rule": "dynamic-shape", "place": "x_dim", "count": 1}
    baseline = {"format": 1, "findings": [entry | {"targets": ["generic-static"]}]}
    (tmp_path / "known.json").write_text(json.dumps(baseline))
    save(tmp_path, "float[1, ?] x")
    assert shown(tmp_path) == []
    save(tmp_path, "float[?, ?] x")
    assert shown(tmp_path) == [("x_dim1", "error")]
