import tomllib

import pytest

from utils.vendors import migraphx


class Source:
    def __init__(self, text):
        self.text = text

    def files(self, folder):
        return [f"{folder}parse_made_up.cpp", f"{folder}helper.cpp"]

    def read(self, path):
        return self.text if "parse_" in path else ""

    def cite(self, path):
        return path


def test_names_are_sorted_into_domains():
    text = 'operators() const\n{ return {{"Abs", "abs"},\n {"Attention"}}; } f({"Relu"});'
    table = migraphx.build(Source(text), {"Attention", "BeamSearch"})
    supported, missing, misread = tomllib.loads("\n".join(table.sections))["operators"]["list"]
    assert supported["names"] == ["Abs", "com.microsoft.Attention"]
    assert {"Relu", "ai.onnx.ml.ZipMap", "com.microsoft.BeamSearch"} <= set(missing["names"])
    assert misread["names"] == ["Attention"]


def test_a_parser_without_names_is_an_error():
    with pytest.raises(SystemExit, match="registers no operator"):
        migraphx.build(Source("names() const { return {}; }"), set())
