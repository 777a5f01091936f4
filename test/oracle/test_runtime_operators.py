"""The operators that ONNX Runtime's optimiser and quantiser write into a model."""

import numpy as np
import onnx
import pytest
from declarations import dim_options, wipe_declared_types
from grader import Demand, assert_shapes
from onnx import helper, numpy_helper
from onnxruntime import GraphOptimizationLevel, OrtDevice, OrtValue, SparseTensor, quantization
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, get_all_opkernel_def
from programs import write
from runtime import open_session, run_all
from runtime_models import (
    BINDINGS,
    conv_net,
    feed_for,
    free,
    optimised,
    recurrent_net,
    single_node,
    transformer,
    weights,
)
from runtime_nodes import MODELS, SIZED_BY_DATA
from truth import truths_of

EXTENDED = GraphOptimizationLevel.ORT_ENABLE_EXTENDED
ALL = GraphOptimizationLevel.ORT_ENABLE_ALL  # Adds layouts that depend on this CPU.

each_level = pytest.mark.parametrize("level", [EXTENDED, ALL], ids=["extended", "all"])


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, model):
        self.feeds = iter([feed_for(model, BINDINGS[-1])])

    def get_next(self):
        return next(self.feeds, None)


def dynamic(source, target):
    quantization.quantize_dynamic(source, target, weight_type=quantization.QuantType.QUInt8)


def static(source, target, form):
    quantization.quantize_static(
        source,
        target,
        Calibration(onnx.load(source)),
        quant_format=form,
        activation_type=quantization.QuantType.QUInt8,
    )


def operators(source, target):
    static(source, target, quantization.QuantFormat.QOperator)


def qdq(source, target):
    static(source, target, quantization.QuantFormat.QDQ)


def four_bits(source, target):
    module = pytest.importorskip("onnxruntime.quantization.matmul_nbits_quantizer")
    quantizer = module.MatMulNBitsQuantizer(
        onnx.load(source), block_size=16, op_types_to_quantize=("MatMul", "Gather")
    )
    quantizer.process()
    write(quantizer.model.model, target)


def assert_resolved(model, folder):
    wipe_declared_types(model.graph)
    feeds = [feed_for(model, sizes) for sizes in BINDINGS]
    runs = [truths_of(run) for run in run_all(model, feeds)]
    path = write(model, folder / "model.onnx")
    assert_shapes(model, path, runs, Demand.RESOLVED)
    for sizes, truths in zip(BINDINGS, runs, strict=True):
        assert_shapes(model, path, [truths], Demand.NUMERIC, dim_options(model, sizes))


def op_types(model):
    return {node.op_type for node in model.graph.node}


@pytest.mark.parametrize("name", MODELS)
def test_single_node(name, tmp_path):
    try:
        assert_resolved(MODELS[name], tmp_path)
    except Fail as error:
        if "not yet supported on this hardware platform" not in str(error):
            raise
        pytest.skip("ONNX Runtime runs this operator only on other processors")


@pytest.mark.parametrize("name", SIZED_BY_DATA)
def test_node_sized_by_data(name, tmp_path):
    model = SIZED_BY_DATA[name]
    runs = [truths_of(run) for run in run_all(model, [feed_for(model, s) for s in BINDINGS])]
    assert_shapes(model, write(model, tmp_path / "model.onnx"), runs, Demand.DTYPE)


def test_sparse_product(tmp_path):
    values, places = np.float32([1, 2]), np.int64([[0, 0], [1, 3]])
    model = single_node("SparseToDenseMatMul", free(3, 4), weights(4, 5))
    model.graph.input[0].CopyFrom(helper.make_sparse_tensor_value_info("x0", 1, [3, 4]))
    matrix = SparseTensor.sparse_coo_from_numpy([3, 4], values, places, OrtDevice.make("cpu", 0))
    feed = {"x0": OrtValue.ort_value_from_sparse_tensor(matrix)}
    (result,) = open_session(model).run_with_ort_values(["y"], feed)
    # Only a stored sparse tensor has a shape that is read.
    parts = numpy_helper.from_array(values, "x0"), numpy_helper.from_array(places)
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [3, 4]))
    del model.graph.input[0]
    truths = truths_of({"y": result.numpy()})
    assert_shapes(model, write(model, tmp_path / "model.onnx"), [truths], Demand.NUMERIC)


def test_every_cpu_kernel_has_a_case():
    kernels = {each.op_name for each in get_all_opkernel_def() if each.domain == "com.microsoft"}
    cases = {name.partition("-")[0] for name in MODELS | SIZED_BY_DATA} | {"SparseToDenseMatMul"}
    assert kernels - cases == {"SparseAttention"}  # It is in test_runtime_declarations.py.


@each_level
@pytest.mark.parametrize("build", [conv_net, transformer])
def test_optimised(build, level, tmp_path):
    model = optimised(build(), level, tmp_path)
    assert any(node.domain for node in model.graph.node), "the optimiser fused nothing"
    assert_resolved(model, tmp_path)


@pytest.mark.parametrize("level", [None, EXTENDED, ALL], ids=["plain", "extended", "all"])
@pytest.mark.parametrize(
    ("build", "quantize"),
    [
        *((build, q) for build in (conv_net, transformer) for q in (dynamic, operators, qdq)),
        (recurrent_net, dynamic),
        (transformer, four_bits),
    ],
)
def test_quantized(build, quantize, level, tmp_path):
    quantize(write(build(), tmp_path / "float.onnx"), tmp_path / "quantized.onnx")
    model = onnx.load(tmp_path / "quantized.onnx")
    assert op_types(model) - op_types(build()), "the quantiser changed nothing"
    assert_resolved(model if level is None else optimised(model, level, tmp_path), tmp_path)
