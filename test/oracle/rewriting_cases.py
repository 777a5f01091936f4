"""Small models for the tests of `fix`, in ONNX's text syntax with three short cuts.

A semicolon may separate nodes. Every tensor that no node reads is an output. A constant stands in
place after a `$`: `$2` and `$[0,-1]` are int64, `$0.5` is float, `$True` is bool, `$int8:3` has the
type named, and `$rand[4,3]` and `$int8:rand[4,3]` are random weights of that shape.

A dimension's name says what becomes of it: those in PADDED are padded to that size, `total` is
tied to `past + n`, and `batch` stays free.
"""

import ast
import re
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from rewriting import Case, nodes_in, noise

PADDED = {"n": 8, "m": 5, "k": 3, "past": 6}
TIED = {"total": ("past", "n")}
FREE = {"batch": 3}
END = 2**63 - 1
BOOL, FLOAT, INT32, INT64 = map(
    onnx.TensorProto.DataType.Value, ("BOOL", "FLOAT", "INT32", "INT64")
)
CONSTANT = re.compile(r"\$(?:(\w+):)?(rand)?(\[[^\s()]*\]|[-\w.]+)")

# Nodes that many cases share.
SIZE = "s = Shape(x); len = Gather(s, $0);"  # The first size of x, as a scalar.
SIZES = "s = Shape(x); len = Gather(s, $[0]);"  # The same as a vector.
SUM_OUT = "sum_of_y = ReduceSum(y); out = Identity(y)"  # The sum shows a wrong length.


def parse(inputs, nodes, opset):
    rng, constants = np.random.default_rng(0), []

    def name_constant(match):
        dtype, random, text = match.groups()
        value = ast.literal_eval(text)
        if random:
            array = noise(rng, value, np.dtype(dtype or "float32"))
        else:
            array = np.array(value, dtype or ("float32" if "." in text else None))
        constants.append(numpy_helper.from_array(array, f"c{len(constants)}"))
        return constants[-1].name

    body = CONSTANT.sub(name_constant, nodes).replace(";", "\n")
    graph = onnx.parser.parse_graph(f"case ({inputs}) => () {{ {body} }}")
    graph.initializer.extend(constants)
    read = {name for node in nodes_in(graph) for name in node.input}
    leaves = [name for node in graph.node for name in node.output if name and name not in read]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in leaves)
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)])


def case(name, inputs, nodes, *opsets, pad=None, least=None, **settings):
    """One named Case for each opset. `settings` are further fields of Case."""
    cases = []
    for opset in opsets or (18,):
        model = parse(inputs, nodes, opset)
        dims = {d.dim_param for v in model.graph.input for d in v.type.tensor_type.shape.dim}
        padded, tied, free = (
            {dim: value for dim, value in roles.items() if dim in dims}
            for roles in (PADDED | (pad or {}), TIED, FREE)
        )
        smallest = {"past": 0, "batch": 0} | (least or {})
        made = Case(model, pad=padded, tie=tied, free=free, least=smallest, **settings)
        cases.append((f"{name}-{opset}", made))
    return cases


def each_case(table):
    """Runs a test on every Case in `table`, a list of what `case` returns."""
    named = [pytest.param(made, id=name) for cases in table for name, made in cases]
    return pytest.mark.parametrize("case", named)


def pinned(case):
    """The same case with each padded dimension pinned to its largest size."""
    return replace(case, pad={}, pin=case.pin | case.pad)


# Ways to draw an input, for Case.values.


def between(low, high):
    """Whole numbers, both ends included."""
    return lambda rng, shape, _: rng.integers(low, high + 1, shape)


def one_of(*choices):
    return lambda rng, shape, _: rng.choice(choices, shape)


def index_into(dim):
    """Indices of either sign into an axis, given by its name or its size."""

    def draw(rng, shape, sizes):
        size = sizes.get(dim, dim)
        return rng.integers(-size, size, shape)

    return draw


def distinct_indices_into(dim):
    """As above, with no place named twice down the first axis, if the axis has enough places."""

    def draw(rng, shape, sizes):
        size = sizes.get(dim, dim)
        # Where it has too few, the surplus is out of range, and so the trial is dropped.
        places = rng.permutation(max(size, shape[0]))[: shape[0]]
        places = np.where(places < size, places - size * rng.integers(0, 2, shape[0]), places)
        return np.broadcast_to(places.reshape(-1, *[1] * (len(shape) - 1)), shape)

    return draw


def length_up_to(dim):
    return lambda rng, shape, sizes: rng.integers(1, sizes[dim] + 1, shape)
