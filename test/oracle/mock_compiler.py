"""An oracle for utils.agreement, with one fault of each kind that real compilers have."""

import signal

import onnx

from utils.agreement.oracles import Refused
from utils.agreement.parts import all_nodes

TARGET = "hexagon:qnn"
LACKING = {"Neg", "Sin", "Expand"}


def version():
    return "1.0"


def ask(model):
    graph = onnx.load(model).graph
    nodes = list(all_nodes(graph))
    kinds = {node.op_type for node in nodes}
    if "Cos" in kinds:
        signal.raise_signal(signal.SIGTERM)
    while "Tan" in kinds:
        pass
    if any(value.type.tensor_type.elem_type == onnx.TensorProto.BOOL for value in graph.input):
        raise Refused("an input is of type bool")
    chains = {}
    for node in nodes:
        before = chains.get(node.input[0], ()) if node.input else ()
        chains[node.output[0]] = (*before[-2:], node.op_type)
        if chains[node.output[0]] == ("Sqrt", "Reciprocal", "Mul"):
            raise Refused(f"cannot finalise the graph at '{node.output[0]}' of {len(nodes)} nodes")
    if kinds & LACKING:
        raise Refused("left on the CPU: " + ", ".join(sorted(kinds & LACKING)))
