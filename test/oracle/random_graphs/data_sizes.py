"""Steps whose sizes depend on the values in a tensor."""

import numpy as np
from onnx import TensorProto

from .draft import require, step


def mask(g, x):
    """Now and then all true, which is when a bound is reached."""
    g.sizes_depend_on_data()
    return g.op("Greater", x, g.floats(g.choice(0, 0, -1e30)))


def count_along(g, x, axis):
    """A scalar from the data, between 0 and the size of the axis."""
    others = [other for other in range(x.rank) if other != axis]
    line = g.reduce("ReduceMax", x, others) if others else x
    hits = g.cast(mask(g, line), TensorProto.FLOAT)
    return g.cast(g.reduce("ReduceSum", hits), TensorProto.INT64)


@step(since=9, reads_data=True)
def non_zero(g):
    x = g.pick()
    indices = g.op("Transpose", g.op("NonZero", mask(g, x)))
    if g.opset >= 11 and g.chance(0.5):
        g.op("GatherND", x, indices)
    else:
        g.cast(indices, TensorProto.FLOAT)


@step(since=9, reads_data=True)
def compress(g):
    x = g.pick()
    g.op("Compress", x, mask(g, g.pick((1,))), axis=g.maybe(g.axis(x.rank)))


@step(since=11, reads_data=True)
def unique(g):
    x = g.pick()
    g.sizes_depend_on_data()
    g.ops(g.choice(1, 4), "Unique", x, axis=g.maybe(g.axis(x.rank)), sorted=g.choice(0, 1))


@step(since=10, reads_data=True)
def non_max_suppression(g):
    boxes, scores = g.input(["batch", "seq", 4]), g.input(["batch", g.size(), "seq"])
    g.sizes_depend_on_data()
    limit, overlap = g.constant([g.choice(1, 3, 2**63 - 1)]), g.floats([g.choice(0.1, 1)])
    g.cast(g.op("NonMaxSuppression", boxes, scores, limit, overlap), TensorProto.FLOAT)


@step(since=10, reads_data=True)
def top_k_from_data(g):
    x = g.pick()
    axis = g.rng.randrange(x.rank)
    g.ops(2, "TopK", x, g.vector(count_along(g, x, axis)), axis=axis)


@step(since=10, reads_data=True)
def slice_from_data(g):
    x = g.pick()
    count = count_along(g, g.pick(), 0)
    start, end = g.choice((0, count), (count, 100), (g.op("Neg", count), 100))
    g.op("Slice", x, g.vector(start), g.vector(end), g.constant([g.axis(x.rank)]))


@step(since=11, reads_data=True)
def fill_from_data(g):
    x = g.pick((1, 2))
    require(max(x.sizes(0)) < 100)
    count = count_along(g, x, 0)
    match g.choice("Range", "ConstantOfShape", "Expand", "Tile", "Pad"):
        case "Range":
            g.cast(g.op("Range", g.constant(0), count, g.constant(1)), TensorProto.FLOAT)
        case "ConstantOfShape":
            g.op("ConstantOfShape", g.vector(count, 2))
        case "Expand":
            g.op("Expand", x, g.vector(count, *[1] * x.rank))
        case "Tile":
            g.op("Tile", x, g.vector(*[1] * (x.rank - 1), count))
        case "Pad":
            g.op("Pad", x, g.vector(count, *[0] * (2 * x.rank - 1)))


@step(since=11, reads_data=True)
def arithmetic_on_data_size(g):
    """A bound must survive arithmetic, which turns it around when the size is subtracted."""
    x = g.pick((1,))
    found = g.dim(g.op("NonZero", mask(g, x)), 1)
    size = g.choice(
        ("Sub", g.dim(x, 0), found), ("Mul", found, g.constant(2)), ("Add", found, found)
    )
    g.op("Expand", g.floats(np.zeros(1)), g.vector(g.op(*size)))
