"""Findings name the Python line or module that the exporter recorded."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from programs import tidy

TRACEBACK = """File "/home/ann/net.py", line 12, in forward
    return self.pool(x)
  File "/home/ann/pool.py", line {line}, in forward
    return x[x > 0]
  File "/venv/lib/python3.12/site-packages/torch/_tensor.py", line 900, in __getitem__
    return super().__getitem__(key)"""

DOC_STRING = """C:\\venv\\Lib\\site-packages\\torch\\functional.py(77): where
C:\\Program Files (x86)\\pool.py(41): forward
C:\\net.py(12): forward
"""


def model_of(nodes, initializers=()):
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [8])
    outputs = [onnx.ValueInfoProto(name=node.output[0]) for node in nodes]
    return helper.make_model(
        helper.make_graph(nodes, "g", [x], outputs, list(initializers)),
        opset_imports=[helper.make_opsetid("", 18)],
    )


def findings_in(path):
    return json.loads(tidy("check", path, "--format=json").stdout)["findings"]


def traced(index, line):
    node = helper.make_node("NonZero", ["x"], [f"y{index}"], name=f"node_NonZero_{index}")
    scopes = f"['', 'layers.{index}', 'layers.{index}.pool', 'nonzero']"
    node.metadata_props.add(key="pkg.torch.onnx.stack_trace", value=TRACEBACK.format(line=line))
    node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=scopes)
    return node


def test_one_line_in_32_layers_is_one_finding(tmp_path):
    nodes = [traced(index, line=41) for index in range(32)] + [traced(32, line=50)]
    onnx.save(model_of(nodes), tmp_path / "m.onnx")
    repeated, other = findings_in(tmp_path / "m.onnx")
    assert repeated["source"] == {"path": "pool.py", "line": 41}
    assert repeated["module"] == "layers.0.pool"
    assert len(repeated["nodes"]) == repeated["affected"] == 32
    assert other["source"]["line"] == 50


def test_torchscript_doc_string(tmp_path):
    node = helper.make_node("NonZero", ["x"], ["y"], name="/pool/NonZero", doc_string=DOC_STRING)
    onnx.save(model_of([node]), tmp_path / "m.onnx")
    (finding,) = findings_in(tmp_path / "m.onnx")
    assert finding["source"] == {"path": "pool.py", "line": 41}
    assert finding["module"] == "pool"


@pytest.mark.parametrize(
    ("recorded", "shown"),
    [
        ("{here}/src/pool.py", "src/pool.py"),
        ("/home/ann/work/src/pool.py", "src/pool.py"),
        ("C:\\Users\\Ann\\src\\pool.py", "src/pool.py"),
        ("/home/ann/venv/lib/site-packages/timm/pool.py", "timm/pool.py"),
        ("layers/pool.py", "layers/pool.py"),
    ],
)
def test_the_exporters_folder_is_not_shown(tmp_path, recorded, shown):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/pool.py").touch()
    trace = f"{recorded.format(here=tmp_path)}(41): forward"
    node = helper.make_node("NonZero", ["x"], ["y"], doc_string=trace)
    onnx.save(model_of([node]), tmp_path / "m.onnx")
    (finding,) = tidy("check", "m.onnx", "--format=json", cwd=tmp_path).json()["findings"]
    assert finding["source"] == {"path": shown, "line": 41}


@pytest.mark.parametrize("is_present", [True, False])
def test_shape_in_an_external_file(tmp_path, is_present):
    shapes = [numpy_helper.from_array(np.array([2, 4]), f"{name}_shape") for name in "ab"]
    nodes = [helper.make_node("Reshape", ["x", f"{name}_shape"], [name]) for name in "ab"]
    onnx.save(
        model_of(nodes, shapes),
        tmp_path / "m.onnx",
        save_as_external_data=True,
        location="m.data",
        size_threshold=0,
    )
    if is_present:
        assert findings_in(tmp_path / "m.onnx") == []
        return
    (tmp_path / "m.data").unlink()
    (finding,) = findings_in(tmp_path / "m.onnx")
    assert (finding["rule"], finding["nodes"]) == ("unknown-shape", ["a", "b"])
    assert "the weights file `m.data` is missing" in finding["chain"][0]["text"]
