"""Steps that compute sizes from other sizes inside the graph, as exporters do."""

import numpy as np
from onnx import TensorProto, numpy_helper

from .draft import step

MAX_SIZE = 24  # A size is used before the step can be refused, so it must not exhaust memory.


def some_dim(g):
    """The size of some small axis as a scalar, read in one of the usual ways."""
    x = g.pick()
    axis = g.rng.randrange(x.rank)
    if max(x.sizes(axis)) > MAX_SIZE:
        return g.constant(g.size())
    if g.chance(0.6):
        return g.dim(x, g.spell(axis, x.rank))
    if g.opset >= 15 and g.chance(0.5):
        one = g.op("Shape", x, start=g.spell(axis, x.rank), end=axis + 1)
    else:
        one = g.slice(g.op("Shape", x), [axis], [axis + 1])
    return g.op_with_ints("Squeeze", one, 13, {"axes": [0]})


def through_float(g, value):
    op_type, operand = g.choice(("Mul", 0.5), ("Mul", 1.5), ("Mul", 0.7), ("Div", 2), ("Div", 3))
    scaled = g.op(op_type, g.cast(value, TensorProto.FLOAT), g.floats(operand))
    return g.cast(g.op(g.choice("Floor", "Ceil", "Identity"), scaled), TensorProto.INT64)


def through_negative(g, value):
    """Below zero, ONNX's Div rounds the other way than Python's, and fmod matters."""
    shifted = g.op("Sub", value, g.constant(5))
    if g.opset >= 10 and g.chance(0.5):
        result = g.op("Mod", shifted, g.constant(g.choice(3, -3)), fmod=g.choice(0, 1))
    else:
        result = g.op("Div", shifted, g.constant(g.choice(2, 3)))
    return g.op("Add", result, g.constant(3))


def size(g, depth=2):
    """A scalar that is computed from sizes and is never negative."""
    if depth == 0 or g.chance(0.15):
        return some_dim(g)
    value = size(g, depth - 1)

    def other():
        return some_dim(g) if g.chance(0.5) else g.constant(g.size())

    def select():
        condition = g.op(g.choice("Equal", "Less", "Greater"), value, other())
        return g.op("Where", condition, other(), value)

    forms = [
        (7, lambda: g.op("Add", value, other())),
        (7, lambda: g.op("Mul", value, g.constant(g.choice(2, 3)))),
        (7, lambda: g.op("Abs", g.op("Sub", value, other()))),
        (7, lambda: g.op("Div", value, other())),
        (7, lambda: g.cast(g.cast(value, TensorProto.INT32), TensorProto.INT64)),
        (7, lambda: through_float(g, value)),
        (7, lambda: through_negative(g, value)),
        (9, select),
        (10, lambda: g.op("Mod", value, other())),
        (12, lambda: g.op(g.choice("Min", "Max"), value, other())),
    ]
    return g.choice(*(form for since, form in forms if since <= g.opset))()


@step(since=9)
def constant_of_shape(g):
    value = g.maybe(numpy_helper.from_array(np.ones(1, g.choice(np.float32, np.int32, np.bool_))))
    g.op("ConstantOfShape", g.vector(size(g), g.choice(g.size(), some_dim(g))), value=value)


@step(since=11)
def arange(g):
    start, limit, delta = (
        g.choice(g.constant(0), some_dim(g)),
        size(g),
        g.choice(1, 1, 2, 3, -1, -2),
    )
    operands = [*((start, limit) if delta > 0 else (limit, start)), g.constant(delta)]
    if g.chance(0.3):
        g.op("Range", *(g.cast(operand, TensorProto.FLOAT) for operand in operands))
    else:
        g.cast(g.op("Range", *operands), TensorProto.FLOAT)


@step(since=8)
def expand(g):
    x = g.pick((1, 2, 3))
    dims = [some_dim(g) if x.fixed(a) == 1 else g.choice(1, g.dim(x, a)) for a in range(x.rank)]
    g.op("Expand", x, g.vector(size(g, depth=1), *dims))


@step(since=9)
def expand_keeping_minus_one(g):
    """How PyTorch exports x.expand(n, -1)."""
    x = g.pick((1, 2))
    target = g.vector(some_dim(g), *[-1] * x.rank)
    one = numpy_helper.from_array(np.ones(1, np.int64))
    ones = g.op("ConstantOfShape", g.op("Shape", target), value=one)
    kept = g.op("Equal", target, g.op("Mul", ones, g.constant(-1)))
    g.op("Expand", x, g.op("Where", kept, ones, target))


@step()
def reshape_merging(g):
    x = g.pick((2, 3, 4))
    dims = [g.dim(x, axis) for axis in range(x.rank)]
    at = g.rng.randrange(x.rank - 1)
    dims[at : at + 2] = [g.op("Mul", dims[at], dims[at + 1])]
    if g.chance(0.5):
        dims[g.rng.randrange(len(dims))] = -1
    g.op("Reshape", g.op("Reshape", x, g.vector(*dims)), g.op("Shape", x))


@step()
def reshape_by_count(g):
    x = g.pick()
    count = g.op("Size", x) if g.chance(0.5) else g.reduce("ReduceProd", g.op("Shape", x))
    g.op("Reshape", x, g.vector(g.op("Div", count, g.dim(x, 0)), -1))


@step(since=10)
def slice_by_size(g):
    x = g.pick()
    start, end = g.choice((0, size(g)), (g.op("Neg", size(g)), 2**63 - 1), (some_dim(g), size(g)))
    g.op("Slice", x, g.vector(start), g.vector(end), g.constant([g.axis(x.rank)]))


@step(since=11)
def pad_to_multiple(g):
    x, block = g.pick(), g.constant(g.choice(2, 3, 4))
    missing = g.op("Mod", g.op("Sub", block, g.op("Mod", g.dim(x, -1), block)), block)
    padded = g.op("Pad", x, g.vector(*[0] * (2 * x.rank - 1), missing))
    g.op("Reshape", padded, g.vector(*[0] * (x.rank - 1), -1, block))


@step()
def tile_by_size(g):
    x = g.pick((1, 2))
    g.op("Tile", x, g.vector(*[1] * (x.rank - 1), size(g, depth=1)))


@step(since=13)
def split_by_size(g):
    x = g.pick()
    whole = g.dim(x, 0)
    first = g.op("Div", whole, g.constant(g.choice(2, 3)))
    g.ops(2, "Split", x, g.vector(first, g.op("Sub", whole, first)))


@step(since=9)
def arithmetic_on_whole_shape(g):
    x = g.pick((1, 2, 3))
    shape = g.op(g.choice("Add", "Mul", "Div"), g.op("Shape", x), g.constant(g.ints(x.rank, 1, 2)))
    order = g.constant(g.rng.sample(range(x.rank), x.rank))
    g.op("ConstantOfShape", g.op("Gather", shape, order))
