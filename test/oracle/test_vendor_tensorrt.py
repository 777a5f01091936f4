import tomllib
from pathlib import Path

import pytest

from utils.vendors import tensorrt
from utils.vendors.tables import Checkout

PAGES = {
    tensorrt.PARSER_MATRIX: """
| Operator | Supported | Supported Types |
|----------|-----------|-----------------|
| Det      | N         |
| Erf      | Y         | FP32 |
| Frob     | Y         | FP32 |
| Relu     | Y         | FP32
""",
    tensorrt.DLA_MATRIX: """
| Operator/Function | Orin DLA support through TensorRT | Orin DLA support through DLA SW |
| Erf               | [See RFE](#rfe)                   | Native |
| Relu              | Native (as of 1.0)                | Native |
""",
}


class Pages(Checkout):
    def read(self, path):
        return PAGES[path]

    def cite(self, path):
        return path


def test_the_dla_refuses_what_tensorrt_lacks_and_leaves_the_rest_to_the_gpu():
    pages = Pages(Path(), "acme/pages")
    gpu, dla = (tomllib.loads("\n".join(table.sections)) for table in tensorrt.build(pages, pages))
    supported, missing = gpu["operators"]["list"]
    assert supported["names"] == ["Erf", "Relu"]
    assert {"Det", "ai.onnx.ml.TreeEnsemble"} <= set(missing["names"])
    refused, on_gpu = dla["constraint"]
    assert (refused["ops"], refused["effect"]) == (missing["names"], "refuses")
    assert on_gpu["ops"] == ["Erf"]


@pytest.mark.parametrize("text", ["| Op | Works |", "| Op | Supported |\n| Relu | Mostly |"])
def test_a_changed_layout_is_an_error(text):
    with pytest.raises(SystemExit):
        tensorrt.read_matrix(text, "Supported", "Y", "N")
