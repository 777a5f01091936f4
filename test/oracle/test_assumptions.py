"""A rewrite relies on none of the assumptions that docs/shapes.md lists."""

import numpy as np
import pytest
from rewriting import Rewrite, outputs_of
from rewriting_cases import FLOAT, INT64, case, each_case
from runtime import open_session
from test_data_dependence import KEEP, PICK, branch

FREE = "float[batch,3] x"
FALLBACK = branch("r = Identity($-7.0)", "r = ReduceMax<keepdims=0>(x)")

# fmt: off
EMPTY = [
    case("guard", FREE, f"size = Size(x); c = Equal(size, $0); {FALLBACK}"),
    case("at-least-1", FREE, "size = Size(x); terms = Max(size, $1); y = Min(terms, $2)"),
    case("first-row", FREE, "head = Slice(x, $[0], $[1]); y = Shape(head)"),
    case("broadcast", FREE, "both = Add(x, $rand[1,3]); size = Size(both); y = Greater(size, $0)"),
    case("selection", FREE, f"{PICK} y = ReduceSum(picked); z = ReduceMax(picked)", 11, 18),
    case("selected-rows", "float[batch] x", f"{KEEP} y = Concat<axis=0>(kept, $[1.0])", 11, 18),
    case("last-selected", "float[batch] x", f"{KEEP} size = Size(kept); c = Equal(size, $0);"
         + branch("r = Identity($-1.0)", "r = Gather(kept, $-1)")),
    case("size-in-an-untaken-branch", f"{FREE}, bool c", branch(
        "t = Transpose(x); s = Shape(t); rows = Gather(s, $[1]); r = Expand($1.0, rows)",
        "r = ReduceSum<keepdims=0>(x, $[1])")),
    case("pool", "float[1,1,batch] x",
         "p = MaxPool<kernel_shape=[5], strides=[2]>(x); size = Size(p); y = Equal(size, $0)",
         sizes=({"batch": 2}, {"batch": 3})),
    case("reshape-copies", "float[batch,5] x",
         "s = Shape<end=1>(x); t = Concat<axis=0>($[-1], s); r = Reshape(x, t); y = Shape(r)"),
    case("reshape-infers", "float[batch] x",
         "s = Shape(x); less = Sub(s, $[1]); t = Concat<axis=0>(less, $[1]);"
         "ones = Expand($1.0, $[2]); r = Reshape(ones, t); y = Shape(r); z = Sub(y, t)"),
]
EMPTY_BESIDE_PADDING = [
    case("merge", "float[n,batch,2] x", "f = Reshape(x, $[-1]); y = CumSum(f, $0)", 11, 18),
    case("softmax", "float[batch,n] x", "a = Softmax(x); b = ReduceMax<axes=[1]>(x)", 13),
    case("reshape-a-selection", "float[n,3] x, bool[n] c",
         "rows = Compress<axis=0>(x, c); s = Shape<end=1>(rows); t = Concat<axis=0>($[-1], s);"
         "r = Reshape(rows, t); y = Shape(r)", may_refuse=True),
]
# fmt: on


@each_case(EMPTY + EMPTY_BESIDE_PADDING)
def test_free_size_may_be_empty(case, tmp_path):
    rewrite = Rewrite(case, tmp_path)
    if not (rewrite.refused and case.may_refuse):
        rewrite.assert_equal()


def rewritten(inputs, nodes, folder):
    """Sessions of the original and of the result, which the caller feeds."""
    [(_, made)] = case("", inputs, nodes)
    rewrite = Rewrite(made, folder)
    return open_session(rewrite.original), open_session(rewrite.model)


def assert_agree(sessions, **feed):
    before, after = (outputs_of(session, feed)["y"] for session in sessions)
    np.testing.assert_array_equal(after, before)


def test_axes_of_one_name_may_differ(tmp_path):
    nodes = "a = Size(x); b = Size(z); y = Sub(a, b)"
    sessions = rewritten("float[batch] x, float[batch] z", nodes, tmp_path)
    assert_agree(sessions, x=np.ones(3, "f"), z=np.ones(1, "f"))


@pytest.mark.parametrize(
    "nodes",
    [
        f"a = Size(x); f = Cast<to={FLOAT}>(a); b = Cast<to={INT64}>(f); y = Sub(a, b)",
        'r = Resize(x, "", $[2.0]); a = Size(x); b = Size(r); c = Add(a, a); y = Sub(b, c)',
    ],
    ids=["cast", "resize"],
)
def test_float32_rounds_a_long_axis(nodes, tmp_path):
    assert_agree(rewritten("uint8[batch] x", nodes, tmp_path), x=np.zeros(2**24 + 1, np.uint8))


@each_case([case("mean", "float[n] x", "y = ReduceMean(x)", 11, 18)])
@pytest.mark.parametrize(("given", "taken"), [(9, 8), (2**31 - 1, 8), (0, 1), (-(2**31), 1)])
def test_length_is_clamped(case, given, taken, tmp_path):
    x = np.arange(1, 9, dtype=np.float32)
    session = open_session(Rewrite(case, tmp_path).model)
    assert (
        outputs_of(session, {"x": x, "n_length": np.array([given], "i")})["y"] == x[:taken].mean()
    )
