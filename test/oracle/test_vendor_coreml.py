"""The reading of ONNX Runtime's Core ML builders, on made-up sources."""

from utils.vendors import coreml


def test_registrations_skip_comments():
    factory = '  CreateAOpBuilder("One", all);\n  // CreateBOpBuilder("Two", all);\n'
    assert coreml.registrations(factory) == {"One": "CreateAOpBuilder"}


def test_a_builder_must_opt_in_to_ml_programs():
    new = "bool SupportsMLProgram() const override { return true; }\nvoid CreateAOpBuilder() {}"
    old = "void CreateBOpBuilder() {}"
    expected = {"CreateAOpBuilder": True, "CreateBOpBuilder": False}
    assert coreml.writes_ml_programs([new, old]) == expected
