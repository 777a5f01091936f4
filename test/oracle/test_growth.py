"""Reports grow in proportion to the model, and long chains keep their answers."""

import json

import pytest
from programs import tidy

HEADER = '<ir_version: 10, opset_import: ["": 18]>\n'


def free_dimensions(count):
    inputs = ", ".join(f"float[1, d{index}] x{index}" for index in range(count))
    outputs = ", ".join(f"float[1, ?] y{index}" for index in range(count))
    nodes = " ".join(f"y{index} = Relu(x{index})" for index in range(count))
    return f"g ({inputs}) => ({outputs}) {{ {nodes} }}"


def selections(count):
    nodes = " ".join(
        f"m{index} = Greater(t{index}, zero) t{index + 1} = Compress<axis = 0>(t{index}, m{index})"
        for index in range(count)
    )
    return f"g (float[n] t0) => (float[?] t{count}) <float zero = {{0}}> {{ {nodes} }}"


def run(folder, graph, *arguments):
    (folder / "m.onnxtxt").write_text(HEADER + graph)
    return tidy(*arguments, "m.onnxtxt", cwd=folder)


@pytest.mark.parametrize("form", ["text", "concise", "json", "sarif", "github", "html"])
def test_twice_the_dimensions_give_twice_the_report(tmp_path, form):
    small, large = (
        len(run(tmp_path, free_dimensions(count), "check", f"--format={form}").stdout)
        for count in (120, 240)
    )
    assert small < large < 2.1 * small


def test_a_long_command_is_given_once_whatever_the_baseline_hides(tmp_path):
    run(tmp_path, free_dimensions(5), "check", "--write-baseline=known.json")
    report = run(tmp_path, free_dimensions(120), "check", "--baseline=known.json", "--format=json")
    first, *rest = (finding["fix"] for finding in report.json()["findings"])
    assert first["command"].count("--pad") == 120
    assert len(rest) == 114
    assert all(fix.keys() == {"safety", "title", "reason"} for fix in rest)
    text = run(tmp_path, free_dimensions(120), "check").stdout
    assert text.endswith(f"Next: {first['command']}\n")


def test_the_last_of_many_selections_keeps_its_bound(tmp_path):
    tensors = json.loads(run(tmp_path, selections(500), "shapes", "--format=json").stdout)[
        "tensors"
    ]
    assert [tensors[name]["dims"][0]["max"] for name in ("t1", "t500")] == ["n", "n"]


def test_a_deeply_nested_formula_is_written(tmp_path):
    """Work that doubled with each level would never end."""
    inputs = ", ".join(f"float[d{index}] x{index}" for index in range(60))
    nodes = " ".join(f"t{index} = Add(t{index - 1}, x{index})" for index in range(1, 60))
    graph = f"g ({inputs}) => (float[?] t59) {{ t0 = Neg(x0) {nodes} }}"
    [size] = run(tmp_path, graph, "shapes", "--format=json").json()["tensors"]["t59"]["dims"]
    assert "d59" in size["expr"]
