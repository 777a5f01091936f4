"""Steps that move, cut, repeat and index."""

import numpy as np
from onnx import TensorProto

from .draft import require, step

INT64_MAX = 2**63 - 1
INT32_MAX = 2**31 - 1
BOUNDS = (0, 0, 1, 2, 3, 5, 100, -1, -2, -3, -5, -100, INT32_MAX, INT64_MAX, -INT64_MAX - 1)


@step()
def transpose(g):
    x = g.pick(empty=True)
    g.op("Transpose", x, perm=g.maybe(g.rng.sample(range(x.rank), x.rank)))


@step()
def concat(g):
    x = g.pick(empty=True)
    axis = g.rng.randrange(x.rank)

    def fits(left, right):
        rest = (left[:axis] + left[axis + 1 :], right[:axis] + right[axis + 1 :])
        return len(left) == len(right) and rest[0] == rest[1]

    others = [g.partner(x, fits) for _ in range(g.choice(1, 1, 2))]
    g.op("Concat", x, *others, axis=g.spell(axis, x.rank))


@step()
def slice_forward(g):
    x = g.pick()
    axes = g.maybe(g.axes(x.rank))
    count = len(axes) if axes else x.rank
    starts = [g.choice(0, g.choice(*BOUNDS)) for _ in range(count)]
    g.slice(x, starts, [g.choice(INT64_MAX, g.choice(*BOUNDS)) for _ in range(count)], axes)


@step(since=10)
def slice_with_steps(g):
    x = g.pick()
    stride, start, end = g.choice(2, 3, -1, -1, -2, -3), g.choice(*BOUNDS), g.choice(*BOUNDS)
    if g.chance(0.3):
        start, end = (0, INT64_MAX) if stride > 0 else (-1, -INT64_MAX)
    # Going backwards, ONNX Runtime reads these ends as "to the front"; the standard does not.
    require(stride > 0 or end not in (INT32_MAX, INT64_MAX))
    g.op("Slice", x, *(g.constant([value]) for value in (start, end, g.axis(x.rank), stride)))


@step()
def split_by_sizes(g):
    x = g.pick(fixed=[-1])
    first = g.rng.randint(0, x.fixed(-1))
    sizes = {"split": [first, x.fixed(-1) - first]}
    g.op_with_ints("Split", x, 13, sizes, count=2, axis=g.spell(x.rank - 1, x.rank))


@step()
def split_evenly(g):
    x, parts = g.pick(), g.choice(2, 3)
    axis = g.axis(x.rank)
    if g.opset < 18:
        g.ops(parts, "Split", g.op("Concat", *[x] * parts, axis=axis), axis=axis)
    else:  # The last part may be smaller.
        longer = g.op("Concat", *[x] * g.choice(parts, 5), axis=axis)
        g.ops(parts, "Split", longer, axis=axis, num_outputs=parts)


@step()
def tile(g):
    x = g.pick()
    g.op("Tile", x, g.constant(g.ints(x.rank, 1, 3)))


@step()
def pad(g):
    x = g.pick()
    mode = g.choice(None, "constant", "edge")
    axes = g.maybe(g.axes(x.rank)) if g.opset >= 18 else None
    padded = axes or range(x.rank)
    before = [g.rng.randint(-1 if x.least(a) > 1 and mode != "edge" else 0, 2) for a in padded]
    pads = before + g.ints(len(padded), 0, 2)
    if g.opset < 11:
        g.op("Pad", x, pads=pads, mode=mode)
    else:
        g.op("Pad", x, g.constant(pads), None, axes and g.constant(axes), mode=mode)


@step()
def reshape(g):
    x = g.pick()
    target = [0] * g.rng.randint(0, x.rank - 1)
    rest = [-1, *g.choice([], [1], [2], [x.fixed(-1) or 1])]
    g.op("Reshape", x, g.constant(target + g.rng.sample(rest, len(rest))))


@step()
def split_and_merge_heads(g):
    x = g.pick((2, 3), fixed=[-1])
    heads = g.choice(*(n for n in (1, 2, 3) if x.fixed(-1) % n == 0))
    kept = [0] * (x.rank - 1)
    split = g.op("Reshape", x, g.constant([*kept, heads, -1]))
    g.op("Reshape", split, g.constant([-1, x.fixed(-1)]))


@step()
def flatten(g):
    x = g.pick()
    g.op("Flatten", x, axis=g.choice(None, x.rank, g.axis(x.rank)))


@step()
def unsqueeze_and_squeeze(g):
    x = g.pick((1, 2, 3))
    rank = x.rank + g.choice(1, 2)
    axes = [g.spell(axis, rank) for axis in g.rng.sample(range(rank), rank - x.rank)]
    g.op_with_ints("Squeeze", g.unsqueeze(x, axes), 13, {"axes": axes[:1]})


@step()
def squeeze_all(g):
    """The rank now depends on which dimensions are 1."""
    g.op("Squeeze", g.pick())


@step()
def gather(g):
    x = g.pick((1, 2, 3))
    if g.chance(0.5):
        indices = g.constant(np.zeros(g.ints(g.choice(0, 1, 2), 1, 3)))
    else:
        indices = zeros_like(g, g.pick((1, 2)))
    g.op("Gather", x, indices, axis=g.axis(x.rank))


def zeros_like(g, x):
    return g.cast(g.op("Less", x, x), TensorProto.INT64)


@step(since=11)
def gather_and_scatter_elements(g):
    x = g.pick()
    axis = g.axis(x.rank)
    indices = zeros_like(g, g.slice(x, [0], [2], [axis]))
    g.op("ScatterElements", x, indices, g.op("GatherElements", x, indices, axis=axis), axis=axis)


@step(since=12)
def gather_nd(g):
    x = g.pick((2, 3, 4))
    if g.chance(0.5):
        indices = g.constant(np.zeros([g.size(), g.rng.randint(1, x.rank)]))
        g.op("ScatterND", x, indices, g.op("GatherND", x, indices))
    else:
        column = g.unsqueeze(g.reduce("ReduceMax", x, list(range(1, x.rank))), [1])
        g.op("GatherND", x, zeros_like(g, column), batch_dims=1)


@step(since=9)
def one_hot(g):
    x = g.pick((1, 2, 3))
    depth = g.choice(g.constant(g.size()), g.dim(x, 0))
    g.op("OneHot", zeros_like(g, x), depth, g.floats([0, 1]), axis=g.maybe(g.axis(x.rank + 1)))


@step()
def depth_and_space(g):
    wide = g.op("Tile", g.pick((4,)), g.constant([1, 4, 1, 1]))
    g.op("SpaceToDepth", g.op("DepthToSpace", wide, blocksize=2), blocksize=2)


@step()
def top_k(g):
    x = g.pick()
    axis = g.axis(x.rank)
    k = g.rng.randint(1, x.least(axis))
    g.op_with_ints("TopK", x, 10, {"k": k if g.opset < 10 else [k]}, count=2, axis=axis)
