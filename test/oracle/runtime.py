"""Runs a model in ONNX Runtime and shows every tensor in it."""

import onnx
import onnxruntime as ort
from onnxruntime.capi import onnxruntime_pybind11_state as errors

REFUSALS = (
    errors.Fail,
    errors.InvalidArgument,
    errors.InvalidGraph,
    errors.NotImplemented,
    errors.RuntimeException,
)

ort.set_default_logger_severity(4)


def open_session(model, level=ort.GraphOptimizationLevel.ORT_DISABLE_ALL, save_to=None):
    options = ort.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # Buffers are shared by inferred shape, so a slip in ONNX's inference would fail the run.
    options.enable_mem_reuse = False
    # By default the optimiser fuses DequantizeLinear and MatMul so that it rounds the other factor.
    options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")
    if save_to:
        options.optimized_model_filepath = str(save_to)
    return ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def run_all(model, feeds):
    """For each feed, the value of every input and of every node's outputs, in graph order."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    names = [name for node in model.graph.node for name in node.output if name]
    del exposed.graph.output[:]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = open_session(exposed)
    return [feed | dict(zip(names, session.run(names, feed), strict=True)) for feed in feeds]
