import pytest

from utils.vendors import openvino

OPERATORS = [("", "Relu", 14), ("", "Det", 22), ("", "SequenceAt", 11), ("acme", "Frob", 1)]


def read(model):
    """A front end that converts Relu, and leaves a placeholder for SequenceAt."""
    spelling = {"Relu": None, "SequenceAt": "util::SequenceAt", "Frob": "acme.Frob"}
    lacking = [spelling.get(node.op_type, f"{node.op_type}-17") for node in model.graph.node]
    return "No conversion rule found for operations: " + ", ".join(filter(None, lacking))


def test_sorts_operators_by_the_front_ends_answer():
    table = openvino.build("2030.1.0", read, OPERATORS)
    assert table.name == "openvino-2030-operators"
    assert 'names = ["Relu", "SequenceAt"]' in table.sections[1]
    assert 'names = ["Det", "acme.Frob"]' in table.sections[2]


def test_stops_when_the_message_changes():
    with pytest.raises(SystemExit, match="message changed"):
        openvino.build("2030.1.0", lambda model: "something else", OPERATORS)
