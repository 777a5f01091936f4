"""The scoring of the comparison with Dynamo. It needs no PyTorch."""

import ast
import textwrap

import pytest

from utils.breaks.libraries import PACKAGES, libraries_of
from utils.breaks.records import Break, Record
from utils.breaks.score import compare, table_row
from utils.breaks.shapes import is_about_shape
from utils.breaks.statements import Statements

SOURCE = """\
def forward(x):
    a = max(
        x.item(),
    )
    if x.any():
        b = x + 1
    c = helper(x)
    d = x.tolist()
    for y in x:
        e = y.item()
        f = y.item()
    return x
def unused(x):
    return x.item()
"""
ITEM = "Unsupported Tensor.item() call with capture_scalar_outputs=False"


def break_at(line, callers=()):
    return Break("m.py", line, [line, 0, line, 0], "GB0124", ITEM, "", list(callers))


def lines(places):
    return sorted(line for _, line in places)


@pytest.fixture
def statements(tmp_path):
    (tmp_path / "m.py").write_text(SOURCE)
    return Statements(tmp_path)


def record(traced=range(2, 11)):
    breaks = [break_at(3), break_at(5), break_at(8), break_at(10, [("m.py", 7)])]
    return Record("model", 0, breaks, {"m.py": [*range(2, 13)]}, {"m.py": [*traced]})


def test_each_finding_is_judged_by_its_statement(statements):
    findings = [("m.py", line) for line in (2, 4, 6, 7, 10, 11, 14)] + [("other.py", 1)]
    result = compare(statements, [record()], findings)
    assert lines(result.found) == [2, 10]
    assert lines(result.missed) == [5, 8]
    assert lines(result.false_alarms) == [6]
    assert lines(result.unjudged) == [7, 11]
    assert table_row("m", result.counts()) == "| m | 0 | 2/4 (50%) | 2/3 (67%) | 2 |"


def test_a_statement_is_judged_if_dynamo_saw_it_in_any_model(statements):
    result = compare(statements, [record(), record(traced=[11])], [("m.py", 11)])
    assert lines(result.false_alarms) == [11]
    assert len(result.missed) == 4


@pytest.mark.parametrize(
    ("body", "operation", "kind", "expected"),
    [
        ("y = x[m]", "x[m]", "Dynamic shape operator", True),
        ("return x[: n.item()]", "n.item()", ITEM, True),
        ("return x[0, :n]", ":n", ITEM, True),
        ("return x[n.item()]", "n.item()", ITEM, False),
        ("k = n.item()\nj = k + 1\nreturn x.view(j, -1)", "n.item()", ITEM, True),
        ("for k in n.tolist():\n    range(k)", "n.tolist()", ITEM, True),
        ("k = n.item()\nreturn (x / k).view(-1)", "n.item()", ITEM, False),
        ("y = x * n.item()\nreturn torch.ones(y.shape)", "n.item()", ITEM, False),
        ("y = x * n.item()\nreturn torch.reshape(y, s)", "n.item()", ITEM, False),
        ("return torch.zeros(n, 4)", "torch.zeros(n, 4)", ITEM, True),
        ("return x.new_full(s, n)", "x.new_full(s, n)", ITEM, False),
        ("if n.any():\n    x = x[:n]", "n.any()", "Data-dependent branching", False),
    ],
)
def test_breaks_about_a_shape(tmp_path, body, operation, kind, expected):
    source = "def f(x, m, n, s):\n" + textwrap.indent(body, "    ")
    (tmp_path / "m.py").write_text(source)
    node = next(n for n in ast.walk(ast.parse(source)) if ast.unparse(n) == operation)
    span = [node.lineno, node.col_offset, node.end_lineno, node.end_col_offset]
    each = Break("m.py", node.lineno, span, "", kind, "")
    assert is_about_shape(Statements(tmp_path), each) == expected


def test_the_parts_share_no_scored_library_and_no_model():
    assert set(PACKAGES["seen"]) & set(PACKAGES["unseen"]) == {"transformers"}
    seen, unseen = (
        {(library.package, model) for library in libraries_of(part) for model in library.models}
        for part in ("seen", "unseen")
    )
    assert seen and unseen and not seen & unseen
