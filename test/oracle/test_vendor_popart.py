"""The reading of PopART's operators, on made-up sources."""

from utils.vendors import popart


def test_only_registered_identifiers_count():
    text = """
    static OpCreator<One> one(OpDefinitions({{Onnx::Operators::One_2, def},
                                             // {Onnx::Operators::One_1, def},
                                             {Onnx::CustomOperators::Two, def}}),
                              [](const Info &i) { return make(Onnx::Operators::Other_1, i); });
    """
    assert popart.created(text) == {("Operators", "One_2"), ("CustomOperators", "Two")}


def test_versions_come_from_the_opsets():
    header = "Id One_5(...); Id One = Operators::One_1; Id One = Operators::One_7;"
    assert popart.opset_versions(header) == {"One": {1, 7}}
