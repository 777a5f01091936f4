"""Archives of `torch.export`, written here with no PyTorch. test/libtorch has real ones."""

import json
import struct
import zipfile

import pytest
from programs import tidy

from utils.archives import Graph, branch, loop, samples, save, selection, symbol, unary

XLA = ("--target", "tpu-v5e:torch-xla")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.pt2"


def findings(path, *options):
    report = tidy("check", path, "--format", "json", *options).json()
    return [found for found in report["findings"] if found["severity"] != "note"]


def lines(path, *options):
    return [(found["rule"], found["source"]["line"]) for found in findings(path, *options)]


def dims(path, name, *options):
    return tidy("shapes", path, "--format", "json", *options).json()["tensors"][name]["dims"]


def workload(path, *options):
    return tidy("advise", path, "--target", "h100", "--format", "json", *options).json()["workload"]


def refusal(*arguments):
    result = tidy(*arguments)
    assert result.code == 2, result.output
    return result.stderr


def test_each_cause_is_one_finding_at_its_line(path):
    save(path, selection())
    assert lines(path) == [("dynamic-shape", 3), ("data-dependent-shape", 5)]
    assert "exported for sizes from 3 to 64" in tidy("check", path).stdout
    assert lines(path, "--dim", "s0=8") == [("data-dependent-shape", 5)]


def test_sizes_have_formulas_and_bounds(path):
    save(path, selection())
    assert dims(path, "twice") == [{"kind": "data", "origin": "kept", "max": "32 * s0"}]
    assert dims(path, "y", "--input-shape", "x=2x5x4") == [2, 5, 8]
    free = tidy("shapes", path, "--format", "json").json()["dimensions"]["s0"]
    assert (free["min"], free["max"]) == (3, 64)


@pytest.mark.parametrize("pin", ["--dim=s0=2", "--dim=s0=65", "--input-shape=x=2x65x4"])
def test_a_pin_outside_the_bounds_is_refused(path, pin):
    assert "exported for `s0` from 3 to 64" in refusal("check", save(path, selection()), pin)


def test_a_name_that_pytorch_has_replaced_is_no_typing_error(path):
    save(path, selection())
    message = refusal("check", path, "--dim=seq=8")
    assert "PyTorch renames" in message and "`s0`" in message and "--input-shape" in message
    assert "did you mean `s0`?" in refusal("check", path, "--dim=s1=8")


def test_an_input_may_be_a_multiple_of_its_symbol(path):
    save(path, unary("sum", f"Add(Mul(Integer(2), {symbol('s0')}), Integer(1))").program())
    assert dims(path, "x", "--dim", "s0=4") == [9]
    assert dims(path, "y", "--input-shape", "x=9") == [4]
    assert "which here is 7" in refusal("shapes", path, "--input-shape", "x=8")


@pytest.mark.parametrize(
    ("sympy", "at_seven"),
    [
        ("FloorDiv(Add(S, Integer(-1)), Integer(2))", 3),
        ("PythonMod(Mul(Integer(-1), S), Integer(4))", 1),
        ("Pow(S, Integer(2))", 49),
        ("Max(Integer(1), S, Integer(9))", 9),
        ("CeilToInt(IntTrueDiv(S, Integer(2)))", 4),
        ("TruncToInt(Mul(Float('1.5', precision=53), ToFloat(S)))", 10),
        ("floor(Mul(Rational(2, 3), S))", 4),
    ],
)
def test_sympy_is_evaluated(path, sympy, at_seven):
    save(
        path,
        unary(
            "relu", result=sympy.replace("(S", f"({symbol('s0')}").replace(" S", f" {symbol('s0')}")
        ).program(),
    )
    assert dims(path, "y", "--dim", "s0=7") == [at_seven]


@pytest.mark.parametrize(
    "sympy", ["Novel(S)", "Abs(" * 5000 + "S" + ")" * 5000], ids=["new", "deep"]
)
def test_a_size_with_no_formula_is_unknown(path, sympy):
    save(path, unary("relu", result=sympy.replace("S", symbol("s0"))).program())
    assert lines(path, "--dim", "s0=7") == [("unknown-shape", 1)]


def test_a_branch_on_data_covers_its_sizes(path):
    save(path, branch(on_size=False))
    assert lines(path, "--dim", "s0=8") == [("data-dependent-control-flow", 7)]


def test_a_branch_on_a_size_is_settled_by_a_pin(path):
    save(path, branch(on_size=True))
    assert "data-dependent" not in tidy("check", path).stdout
    assert [dims(path, "y", "--dim", f"s0={size}") for size in (4, 5)] == [[4], [2]]


def test_a_while_loop_follows_data(path):
    assert lines(save(path, loop())) == [("data-dependent-control-flow", 8)]


def test_a_number_that_is_read_is_a_size_or_else_a_wait(path):
    g = Graph()
    count = g.call(
        "aten.item.default", g.number("count", "u0"), g.input("n", dtype="int64"), line=2
    )
    zeros = g.call("aten.zeros.default", g.tensor("zeros", "u0"), count, line=3)
    scale = g.call("aten.item.default", g.number("scale", "zuf0", "float"), g.input("x"), line=4)
    g.call("aten.mul.Tensor", g.tensor("y", "u0"), zeros, scale, line=5)
    save(path, g.program(u0=(0, 6)))
    assert lines(path) == lines(path, *XLA) == [("data-dependent-shape", 2), ("host-sync", 4)]
    assert dims(path, "y", "--input-value", "n=3") == [3]


def test_a_truth_value_that_is_read_is_a_wait(path):
    g = Graph()
    truth = g.number("holds", f"Equality({symbol('u0')}, Integer(1))", "bool")
    holds = g.call("aten.item.default", truth, g.input("m", dtype="bool"), line=2)
    g.call("aten._assert_scalar.default", None, holds, assert_msg="holds")
    g.call("aten.relu.default", g.tensor("y", 4), g.input("x", 4), line=3)
    assert lines(save(path, g.program(u0=(0, 1)))) == [("host-sync", 2)]


def test_an_assertion_that_a_pin_breaks_is_a_fault(path):
    g = unary("relu")
    even = g.number("even", f"Equality(Mod({symbol('s0')}, Integer(2)), Integer(0))", "bool")
    g.call("aten._assert_scalar.default", None, g.call("_operator.eq", even), assert_msg="even")
    save(path, g.program())
    assert lines(path, "--dim", "s0=4") == []
    assert lines(path, "--dim", "s0=5") == [("invalid-model", 1)]


def test_a_write_through_a_mask_lists_elements(path):
    g = Graph()
    x, mask = g.input("x", 4), g.input("mask", 4, dtype="bool")
    g.call("aten.index_put_.default", g.tensor("y", 4), x, [mask], g.input("value"))
    assert lines(save(path, g.program())) == [("data-dependent-shape", 1)]
    assert lines(path, "--target", "h100:cuda-graphs") == []


@pytest.mark.parametrize(
    ("op", "target", "expected"),
    [
        ("gelu", "tpu-v5e:torch-xla", []),
        ("view", "tpu-v5e:torch-xla", []),
        ("lgamma_", "tpu-v5e:torch-xla", [("unsupported-op", "falls-back")]),
        ("novel", "tpu-v5e:torch-xla", [("unsupported-op", "unknown")]),
        ("gelu", "h100:tensorrt", [("unsupported-op", "unknown")]),
        ("gru", "trainium2:torch-neuron", [("unsupported-op", "refuses")]),
        ("linalg_inv", "h100:cuda-graphs", [("host-sync", "refuses")]),
        ("lgamma", "generic-static", []),
    ],
)
def test_operators_are_judged_in_the_vocabulary_of_the_stack(path, op, target, expected):
    found = findings(save(path, unary(op, 4, 4).program()), "--target", target)
    assert [(each["rule"], each["impacts"][0]["effect"]) for each in found] == expected


@pytest.mark.parametrize(
    ("dtype", "target", "rule"),
    [
        ("float64", "tpu-v5e:torch-xla", "unsupported-dtype"),
        ("int32", "tpu-v5e:torch-tpu", "unsupported-op"),
        ("complex32", "generic-static", "unknown-shape"),
    ],
)
def test_types_are_judged(path, dtype, target, rule):
    g = Graph()
    x = g.input("x", 4, 4, dtype=dtype)
    g.call("aten.matmul.default", g.tensor("y", 4, 4, dtype=dtype), x, x)
    assert {each["rule"] for each in findings(save(path, g.program()), "--target", target)} == {
        rule
    }


def test_a_custom_operator_with_no_result_is_not_passed_over(path):
    g = Graph()
    g.call("mine.write.default", None, g.input("x", 4))
    assert lines(save(path, g.program())) == [("unsupported-op", 1)]
    assert [gap["op"] for gap in workload(path)["gaps"]] == ["mine.write"]


def test_work_that_is_written_through_a_view_counts(path):
    g = Graph()
    x, weight = g.input("x", 2, 4), g.input("w", 4, 4, role="parameter")
    out = g.call("aten.zeros.default", g.tensor("out", 3, 4))
    part = g.call("aten.slice.Tensor", g.tensor("part", 2, 4), out)
    y = g.call("aten.mm.default", g.tensor("y", 2, 4), x, weight)
    g.call("aten.copy_.default", g.tensor("copied", 2, 4), part, y)
    g.call("aten.mm.default", g.tensor("z", 3, 4), out, g.input("b", 4, 4, role="buffer"))
    counted = workload(save(path, g.program()))
    assert (counted["flops"], counted["parameters"]) == (2 * (2 + 3) * 4 * 4, 16)


def test_advise_asks_for_free_sizes_and_names_its_gaps(path):
    assert "--dim s0=6" in refusal("advise", save(path, selection()))
    counted = workload(path, "--dim", "s0=8")
    assert counted["flops"] == 2 * 2 * 8 * 4 * 8
    assert [gap["kind"] for gap in counted["gaps"]] == ["size"]


def test_a_folder_is_searched_and_a_hook_may_name_one(path):
    save(path, selection())
    assert (
        tidy("check", path.parent).code == tidy("check", "--force-exclude", "--fix", path).code == 1
    )


def test_fix_says_how_to_get_onnx(path):
    message = refusal("fix", save(path, selection()), "-o", path.with_suffix(".onnx"))
    assert "takes ONNX" in message and "torch.onnx.export" in message


def test_no_report_is_written_over_an_archive(path):
    other = save(path.with_name("other.pt2"), loop())
    assert "an archive" in refusal("check", save(path, loop()), "-o", other)


def test_the_layout_before_pytorch_2_8_is_read(path):
    save(path, loop(), entry="serialized_exported_program.json")
    assert lines(path) == [("data-dependent-control-flow", 8)]


def test_a_later_minor_version_is_read(path):
    save(path, loop() | {"schema_version": {"major": 8, "minor": 99}, "novel": [{"a": None}]})
    assert lines(path) == [("data-dependent-control-flow", 8)]


def test_no_other_entry_is_read_even_in_zip64(path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    with zipfile.ZipFile(path, "w") as archive:
        for entry in ("data/weights/weight_0", "data/sample_inputs/model.pt"):
            archive.writestr(f"a/{entry}", b"payload" * 9)
        archive.writestr("a/models/model.json", json.dumps(selection()))
    # A read would now fail at the checksum.
    path.write_bytes(path.read_bytes().replace(b"payload", b"damaged"))
    assert b"PK\x06\x06" in path.read_bytes()
    assert workload(path, "--dim", "s0=8")["parameters"] == 32


@pytest.mark.parametrize("form", ["text", "json", "sarif", "github", "html"])
def test_names_stay_text(path, form):
    name = json.dumps("<script>\x1b[2J\n::error::x")[1:-1]
    program = json.dumps(selection()).replace("kept", name).replace("code", name)
    result = tidy("check", save(path, program), "--format", form)
    assert result.code == 1 and "\x1b" not in result.output and "\n::error::x" not in result.output
    assert form != "html" or "<script>" not in result.stdout


def nested(depth):
    g = unary("cos", 4, 4)
    for _ in range(depth):
        inner, g = g, Graph()
        g.call("higher_order.novel", g.tensor("y", 4), inner, g.input("x", 4))
    return g.program()


def test_an_unknown_operator_with_graphs_is_unknown(path):
    assert lines(save(path, nested(10))) == [("unsupported-op", 1)]


def with_entries(path, *names):
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, json.dumps(loop()))


def with_stated_size(path, size):
    packed = bytearray(save(path, loop()).read_bytes())
    struct.pack_into("<I", packed, packed.index(b"PK\x01\x02") + 24, size)
    path.write_bytes(packed)


def with_changed_program(path):
    with_entries(path, "a/models/model.json")
    path.write_bytes(path.read_bytes().replace(b"cos", b"sin"))


BAD = {
    "the file is empty": lambda path: path.write_bytes(b""),
    "no zip archive": lambda path: path.write_text("text"),
    "git lfs pull": lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\n"),
    "truncated": lambda path: path.write_bytes(save(path, loop()).read_bytes()[:-30]),
    "CRC error": with_changed_program,
    "AOTInductor": lambda path: with_entries(path, "a/data/aotinductor/model/x.so"),
    "it is a pickle": lambda path: with_entries(path, "a/data.pkl"),
    "no `models/NAME.json`": lambda path: with_entries(path, "a/archive_format"),
    "2 programs, `b` and `c`": lambda path: with_entries(
        path, "a/models/b.json", "a/models/c.json"
    ),
    "version 9.0": lambda path: save(path, {"schema_version": {"major": 9}, "graph_module": 1}),
    "version 7.3": lambda path: save(path, loop() | {"schema_version": {"major": 7, "minor": 3}}),
    "states no version": lambda path: save(path, {}),
    "its program has none": lambda path: save(path, {"schema_version": {"major": 8}}),
    "past the limit of 256 MiB": lambda path: with_stated_size(path, 2**28 + 1),
    "cannot be unpacked": lambda path: with_stated_size(path, 10),
    "nested more than 96 deep": lambda path: save(path, nested(14)),
    "more than 8000000 objects": lambda path: save(path, "{}" * 8_000_001),
    "is damaged": lambda path: save(path, json.dumps(loop())[:-9]),
    "`x` is read before": lambda path: save(path, json.dumps(loop()).replace('"x"', '"z"', 1)),
    "leave it no value": lambda path: save(path, unary("cos").program(s0=(5, 4))),
    "the size -4": lambda path: save(path, unary("cos", -4).program()),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_is_named(path, cause):
    BAD[cause](path)
    assert cause in refusal("check", path)


@pytest.mark.parametrize("program", list(samples()))
def test_the_fuzzer_s_seeds_are_read_for_every_target(path, program):
    assert tidy("check", save(path, program), "--target", "all").code == 1
