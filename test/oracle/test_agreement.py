"""The scoring of the comparison with vendors' compilers."""

import onnx.parser
from programs import BIN, write

from utils.agreement.cases import is_held_out
from utils.agreement.score import compare, table_row

HEADER = '<ir_version: 10, opset_import: ["" : 18, "acme" : 1]>'
MODELS = {
    "fine": "g (float[2] x) => (float[2] y) { y = Relu(x) }",
    "lacking": "g (int32[2] x) => (int32[2] y) { y = BitwiseNot(x) }",
    "custom": "g (float[2] x) => (float[2] y) { y = acme.Frob(x) }",
}


def test_every_outcome_is_counted(tmp_path):
    expected = {
        ("fine", "accepted"): "agrees",
        ("fine", "refused"): "miss",
        ("lacking", "refused"): "agrees",
        ("lacking", "accepted"): "false alarm",
        ("custom", "refused"): "unknown",
        ("fine", "none"): None,
    }
    cases, answers = [], {}
    for model, answer in expected:
        path = tmp_path / f"{model}-{answer}.onnx"
        cases.append(write(onnx.parser.parse_model(HEADER + MODELS[model]), path))
        answers[path.stem] = {"answer": answer, "version": "1.0"}
    comparisons = compare(BIN / "tensor-tidy", "h100", cases, answers)
    assert [each.outcome for each in comparisons] == list(filter(None, expected.values()))
    assert table_row("h100", comparisons).startswith("| `h100` | 1.0 | 5 | 3 | 2 (40.0%) | 1 (20")


def test_the_forms_of_a_case_are_held_out_together():
    names = [f"test_{number}" for number in range(300)]
    assert 80 < sum(map(is_held_out, names)) < 120
    for name in names:
        assert is_held_out(name) == is_held_out(f"{name}_expanded_ver18+stored")
