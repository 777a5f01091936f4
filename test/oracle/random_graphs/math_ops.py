"""Steps that broadcast, reduce, contract and normalise."""

import numpy as np
from onnx import TensorProto

from .draft import SYMBOLS, step

REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp")


def broadcastable(left, right):
    return all(a == b or 1 in (a, b) for a, b in zip(left[::-1], right[::-1], strict=False))


def broadcast_operand(g, x):
    if g.chance(0.5):
        return g.partner(x, broadcastable)
    # Stretches the axes of size 1, and may add a new one in front.
    dims = [g.choice(*SYMBOLS) if x.fixed(a) == 1 else x.fixed(a) or 1 for a in range(x.rank)]
    return g.input([g.choice(*SYMBOLS), *dims][g.rng.randint(0, x.rank) :])


@step()
def unary(g):
    g.op(
        g.choice("Relu", "Tanh", "Neg", "Sigmoid", "Identity", "Softmax", "Dropout"), g.pick((2, 3))
    )


@step()
def broadcast(g):
    x = g.pick(empty=True)
    g.op(g.choice("Add", "Sub", "Mul"), *g.rng.sample([x, broadcast_operand(g, x)], 2))


@step(since=8)
def broadcast_many(g):
    x = g.pick()
    g.op(g.choice("Sum", "Max", "Min", "Mean"), broadcast_operand(g, x), x, g.weights(1))


@step(since=9)
def select(g):
    x = g.pick()
    condition = g.op(g.choice("Less", "Greater"), broadcast_operand(g, x), g.floats(0))
    g.op("Where", condition, *g.rng.sample([x, g.floats(1)], 2))


@step()
def reduce(g):
    x = g.pick()
    axes = g.axes(x.rank) if g.chance(0.85) else None
    g.reduce("Reduce" + g.choice(*REDUCTIONS), x, axes, g.choice(0, 1, None))


@step(since=18)
def reduce_no_axes(g):
    axes = g.maybe(g.constant([]))
    g.op("Reduce" + g.choice("Sum", "Max"), g.pick(), axes, noop_with_empty_axes=g.choice(0, 1))


@step()
def arg_extreme(g):
    x = g.pick()
    index = g.op(
        g.choice("ArgMax", "ArgMin"), x, axis=g.axis(x.rank), keepdims=g.choice(0, 1, None)
    )
    g.cast(index, TensorProto.FLOAT)


@step()
def matmul_weights(g):
    if g.chance(0.6):
        x = g.pick(fixed=[-1])
        k = x.fixed(-1)
        g.op("MatMul", x, g.weights(*g.choice([k], [k, g.size()], [1, 1, k, g.size()])))
    else:
        x = g.pick((2, 3, 4), fixed=[-2])
        g.op("MatMul", g.weights(*g.choice([], [g.size()]), x.fixed(-2)), x)


@step()
def matmul_self(g):
    x = g.pick((2, 3, 4))
    flipped = g.op("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
    g.op("MatMul", *g.rng.sample([x, flipped], 2))


@step()
def gemm(g):
    trans_a, trans_b, n = g.choice(0, 1), g.choice(0, 1), g.size()
    x = g.pick((2,), fixed=[1 - trans_a])
    k = x.fixed(1 - trans_a)
    bias = g.weights(*g.choice([n], [1, n], [1])) if g.opset < 11 or g.chance(0.5) else None
    g.op(
        "Gemm", x, g.weights(*([n, k] if trans_b else [k, n])), bias, transA=trans_a, transB=trans_b
    )


@step(since=12)
def einsum(g):
    equation, ranks = g.choice(
        ("ij->ji", (2,)),
        ("ji", (2,)),
        ("ij,kj", (2,)),
        ("i,j->ij", (1,)),
        ("bid, bjd -> bij", (3,)),
        ("bhqd,bhkd->bhqk", (4,)),
        ("...i,...i->...", (2, 3, 4)),
        ("...ij,...kj->...ik", (3, 4)),
        ("a...b->b...", (3, 4)),
        ("...j,...j", (2, 3)),
        ("ij,ij,ik->kj", (2,)),
    )
    g.op("Einsum", *[g.pick(ranks)] * (equation.count(",") + 1), equation=equation)


@step()
def channel_norm(g):
    x = g.pick((3, 4), fixed=[1])
    op_type, count = g.choice(("BatchNormalization", 4), ("InstanceNormalization", 2))
    g.op(op_type, x, *[g.floats(np.ones(x.fixed(1))) for _ in range(count)])


@step(since=17)
def layer_norm(g):
    x = g.pick((2, 3, 4), fixed=[-1])
    g.ops(g.choice(1, 3), "LayerNormalization", x, g.weights(x.fixed(-1)), axis=g.choice(-1, None))


@step(since=11)
def quantize(g):
    g.op("DequantizeLinear", *g.ops(3, "DynamicQuantizeLinear", g.pick()))


@step()
def recurrent(g):
    op_type, gates, outputs = g.choice(("RNN", 1, 2), ("GRU", 3, 2), ("LSTM", 4, 3))
    direction = g.choice(None, "reverse", "bidirectional")
    directions, hidden = 2 if direction == "bidirectional" else 1, g.size()
    x = g.pick((3,), fixed=[2])
    w = g.weights(directions, gates * hidden, x.fixed(2))
    r = g.weights(directions, gates * hidden, hidden)
    g.ops(g.rng.randint(1, outputs), op_type, x, w, r, hidden_size=hidden, direction=direction)


@step(since=23)
def attention(g):
    heads, kv_heads, size = g.choice((2, 2, 4), (4, 2, 2), (3, 1, 2))
    if g.chance(0.5):
        q = g.input(["batch", "seq", heads * size])
        kv = g.input(["batch", "height", kv_heads * size])
        g.op("Attention", q, kv, kv, q_num_heads=heads, kv_num_heads=kv_heads)
    else:
        q = g.input(["batch", heads, "seq", size])
        kv, past = (g.input(["batch", kv_heads, length, size]) for length in ("height", "width"))
        g.ops(g.choice(3, 4), "Attention", q, kv, kv, None, past, past)
