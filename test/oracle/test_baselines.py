"""An entry of a baseline hides the finding that it records, and no graver or other one."""

import json
from pathlib import Path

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


def rules_after(folder, name, before, after, *options):
    """The rules of what is new once `before`, which is recorded, has become `after`."""

    def check(text, *more):
        (folder / name).write_text(text)
        return tidy("check", name, "--ignore=unused", *more, *options, cwd=folder)

    def rules(text):
        report = check(text, "--baseline=known.json", "--format=json").json()
        assert "error" not in report["files"][0]
        return [finding["rule"] for finding in report["findings"]]

    check(before, "--write-baseline=known.json")
    assert json.loads((folder / "known.json").read_text())["findings"]
    assert rules(before) == []
    return rules(after)


ADD = "g (float[8] x, {} z) => (float[8] y) {{ y = Add(x, z) }}"
WIDE = "g (double[8] x{}) => (double[8] y) {{ {} }}"
NAMED = 'g (float[4] x) => (int64[1, ?] y) {{ ["{}"] y = NonZero(x) }}'
BAKED = "g (float[{}] x) => (float[4] y) <int64[1] s = {{4}}> {{ y = Reshape(x, s) }}"


@pytest.mark.parametrize(
    ("before", "after", "new"),
    [
        (ADD.format("float[7]"), ADD.format("int64[8]"), ["invalid-model"]),
        (
            WIDE.format("", "y = Neg(x)"),
            WIDE.format("", "t = Abs(x) y = Neg(t)"),
            ["unsupported-dtype"],
        ),
        (
            WIDE.format("", "y = Add(x, x)"),
            WIDE.format(", double[8] z", "y = Add(x, z)"),
            ["unsupported-dtype"],
        ),
        (
            WIDE.format("", "t_1 = Abs(x) t_2 = Abs(t_1) y = Neg(t_2)"),
            WIDE.format("", "t_7 = Abs(x) y = Neg(t_7)"),
            [],
        ),
        (
            NAMED.format("/head1/NonZero"),
            NAMED.format("/head2/NonZero"),
            ["data-dependent-shape", "unsupported-op"],
        ),
        (NAMED.format("/l.0/act/NonZero"), NAMED.format("/l.0/act_1/NonZero_4"), []),
        (BAKED.format("n, 1"), BAKED.format("1, n"), ["baked-size"]),
    ],
)
def test_another_fault_at_the_same_place_of_a_model(tmp_path, before, after, new):
    options = ("--target=tpu-v5e:torch-xla", "--ignore=dynamic-shape")
    assert rules_after(tmp_path, "m.onnxtxt", HEADER + before, HEADER + after, *options) == new


def test_a_new_comment_changes_nothing(tmp_path):
    code = "import torch\nx = torch.ones(2).cuda()"
    assert rules_after(tmp_path, "a.py", code, code + "  # TODO", "--target=tpu-v5e") == []


def test_another_limit_at_the_same_node(tmp_path):
    limit = '[[constraint]]\nops = ["LeakyRelu"]\nrequire = "{}"\neffect = "refuses"\n'
    limits = limit.format("rank(X) < 3") + limit.format("rank(X) > 1")
    (tmp_path / "board.toml").write_text('extends = "generic-static"\n' + limits)
    model = HEADER + "g (float[{0}] x) => (float[{0}] y) {{ y = LeakyRelu(x) }}"
    texts = (model.format("2"), model.format("2, 2, 2"))
    assert rules_after(tmp_path, "m.onnxtxt", *texts, "--target=board.toml") == ["unsupported-op"]


STUB = Path(__file__).parents[1] / "Inputs/torch/include"
# The start of a file, one class, the call that reads a tensor, and options.
LANGUAGES = {
    "a.py": (
        "import torch\n",
        "class {}(torch.nn.Module):\n  def forward(self, x):\n    return {}\n",
        ".item()",
        (),
    ),
    "a.cpp": (
        "#include <torch/torch.h>\n",
        "struct {} : torch::nn::Module {{\n  auto forward(torch::Tensor x) {{\n"
        "    return {};\n  }}\n}};\n",
        ".item<float>()",
        ("--", f"-isystem{STUB}"),
    ),
}


@pytest.mark.parametrize("name", LANGUAGES)
@pytest.mark.parametrize(
    ("before", "after", "new"),
    [
        ({"A": "x.sum()$", "B": "x.sum()"}, {"A": "x.sum()", "B": "x.sum()$"}, ["host-sync"]),
        ({"A": "(x.sum()\n)$"}, {"A": "(x.mean()\n)$"}, ["host-sync"]),
        ({"A": f"(x{' + x' * 50}.sum())$"}, {"A": f"(x{' + x' * 50}.mean())$"}, ["host-sync"]),
        ({"A": "(x.sum()\n)$"}, {"B": "x", "A": "(x.sum()\n      )$"}, []),
    ],
)
def test_another_finding_on_a_like_line(tmp_path, name, before, after, new):
    start, one_class, read, options = LANGUAGES[name]
    texts = [
        start + "".join(one_class.format(*each) for each in classes.items()).replace("$", read)
        for classes in (before, after)
    ]
    assert rules_after(tmp_path, name, *texts, "--target=tpu-v5e", *options) == new


@pytest.mark.parametrize(
    ("encoding", "comment", "recorded"),
    [
        ("latin-1", b"caf\xe9 noir", "caf\ufffd noir"),
        # Bytes that happen to be UTF-8 were kept.
        ("latin-1", b"\xc3\xa9", "\xe9"),
        # The rarer of two spellings of one character.
        ("cp932", b"\xfa\x4a", "\ufffdJ"),
    ],
)
def test_format_1_holds_the_bytes_of_a_line_as_if_they_were_utf8(
    tmp_path, encoding, comment, recorded
):
    code = "x = torch.ones(2).cuda()"
    text = f"# coding: {encoding}\r\nimport torch\r\n{code}  # ".encode() + comment + b"\r\n"
    (tmp_path / "a.py").write_bytes(text)
    entry = {"path": "a.py", "rule": "hardcoded-device", "place": f"{code} # {recorded}"}
    entry |= {"targets": ["tpu-v5e:torch-xla"], "count": 1}
    (tmp_path / "known.json").write_text(json.dumps({"format": 1, "findings": [entry]}))
    arguments = ("--target=tpu-v5e", "--baseline=known.json", "--format=json")
    report = tidy("check", *arguments, cwd=tmp_path).json()
    assert (report["findings"], report["files"][0]["in_baseline"]) == ([], 1)
