"""Layouts, bounds and control flow that meet each other, against ONNX Runtime.

rewriting_cases.py explains the notation.
"""

import numpy as np
import pytest
from rewriting import Rewrite, assert_rewritten, operators_in
from rewriting_cases import END, SIZE, between, case, each_case, pinned
from runtime import open_session
from test_data_dependence import GO_ON, KEEP, LIST, ROWS, WHERE, branch, loop

GRID = "float[n,m] x"
CACHE = "float[past] x, float[n] z"


def positives(source, result, tag):
    return (
        f"{tag}_mask = Greater({source}, $0.0); {tag}_found = NonZero({tag}_mask);"
        f"{tag}_at = Transpose({tag}_found); {result} = GatherND({source}, {tag}_at);"
    )


def two_positive(rng, shape, _):
    return rng.permutation(shape[0]) - shape[0] + 2.5


def collected(piece, join):
    """A list that gains `item` on each trip, and is then joined."""
    return (
        f"{SIZE} empty = SequenceEmpty();"
        + loop(
            "items",
            "len, $True, empty",
            f"{GO_ON} row = Gather(x, i); {piece} next = SequenceInsert(state, item)",
            state="seq(float[]) state",
        )
        + f"y = ConcatFromSequence<{join}>(items)"
    )


# fmt: off
LAYOUTS = [
    case("select-from-merged", GRID, "f = Reshape(x, $[-1]);" + positives("f", "y", "a")),
    case("select-twice", LIST,
         positives("x", "p", "a") + "q = Sub(p, $1.0);" + positives("q", "y", "b")),
    case("assign-to-merged", GRID,
         "f = Reshape(x, $[-1]);" + positives("f", "p", "a")
         + "q = Neg(p); y = ScatterND(f, a_at, q)"),
    case("select-after-compress", "float[n,3] x, bool[n] c",
         "k = Compress<axis=0>(x, c); top = ReduceMax<keepdims=0>(k, $[1]);"
         "g = Greater(top, $1.0); f = NonZero(g); at = Transpose(f); y = GatherND(k, at)"),
    case("assign-from-another-selection", "float[n] x, float[m] u",
         WHERE + positives("u", "p", "b") + "y = ScatterND(x, at, p)",
         least={"n": 2, "m": 2}, values={"x": two_positive, "u": two_positive}),
    case("softmax-of-nothing", LIST, f"{KEEP} p = Softmax(kept); y = MatMul(p, kept)"),
    case("assign-a-counted-value", ROWS,
         f"{WHERE} ones = Cast<to=7>(mask); flat = Reshape(ones, $[-1]); count = ReduceSum(flat);"
         "fill = Expand($1.0, count); y = ScatterND(x, at, fill)"),
]

SIZES = [
    case("free-size-is-stretched", "float[batch] x, float[n] z", "s = Shape(z); y = Expand(x, s)"),
    case("merged-cache", "float[2,past] x, float[n] z",
         "t = Reshape(x, $[-1]); k = Concat<axis=0>(t, z); y = ReduceSum(k)"),
    case("end-of-a-cache", CACHE, f"t = Slice(x, $[-1], $[{END}]); y = Concat<axis=0>(t, z)"),
    case("branch-on-an-empty-cache", "float[past,3] x, float[n,3] z",
         f"{SIZE} c = Equal(len, $0);"
         + branch("r = Identity(z)", "last = Gather(x, $-1); r = Add(z, last)")),
    case("one-hot-below-its-depth", "int64[3] i, float[n] x",
         f"{SIZE} y = OneHot(i, len, $[0.0,1.0])", values={"i": between(-12, 9)}),
    case("mean-of-large-integers", "int32[n] x", "y = ReduceMean(x)",
         values={"x": between(10**9, 2 * 10**9)}),
    case("resize-that-changes-no-size", LIST, 'y = Resize(x, "", $[1.25])'),
    case("range-with-a-fractional-step", LIST,
         f"{SIZE} h = Cast<to=1>(len); d = Div($1.0, h); [sized] y = Range($0.0, $1.0, d)",
         pad={"n": 60}, bound={"sized": 70}),
    case("bound-on-a-difference", "int64 b, float[n] x",
         f"{SIZE} [sized] y = Range(len, b, $1); z = ReduceSum(y)", bound={"sized": 6},
         values={"b": lambda rng, _, sizes: sizes["n"] + rng.integers(0, 7)}),
    case("bound-on-a-moving-window", "int64[1] a, int64[1] b, float[20] x",
         "[sized] y = Slice(x, a, b); z = ReduceSum(y)", bound={"sized": 6},
         values={"a": between(10, 12), "b": between(12, 16)}),
    case("bound-on-a-crop-and-a-pad", "int64[2] p, float[4] x",
         "[sized] y = Pad(x, p); z = ReduceMean(y)", bound={"sized": 6},
         values={"p": lambda rng, *_: rng.permutation([-2, rng.integers(0, 5)])}),
]

LOOPS = [
    case("append-sometimes", LIST,
         f"{SIZE} empty = Slice(x, $[0], $[0]);"
         + loop("y", "len, $True, empty",
                f"{GO_ON} u = Unsqueeze(i, $[0]); v = Gather(x, u); c = Greater(v, $0.0);"
                + branch("r = Concat<axis=0>(state, v)", "r = Identity(state)", "next"))),
    case("sliding-window", LIST,
         loop("y", "$4, $True, x",
              f"{GO_ON} q = ReduceSum(state); j = Concat<axis=0>(state, q);"
              f"next = Slice(j, $[-4], $[{END}])")),
    case("until-a-length-or-a-value", LIST,
         loop("y", '"", $True, x',
              "q = ReduceMean(state); next = Concat<axis=0>(state, q); size = Size(next);"
              "short = Less(size, $11); low = Less(q, $0.5); both = And(short, low);"
              "again = Squeeze(both)")),
    case("stack-a-list", ROWS, collected("item = Neg(row);", "axis=1, new_axis=1")),
    case("join-a-list", ROWS, collected("item = Neg(row);", "axis=0")),
    case("repeat-each-row", ROWS,
         collected("top = ReduceMax(row); few = Clip(top, $0.0, $3.0); times = Cast<to=7>(few);"
                   "size = Concat<axis=0>(times, $[3]); item = Expand(row, size);", "axis=0")),
]

RISKY_BRANCHES = [
    case("reshape-of-a-free-size", "float[batch] x, bool c",
         branch("s = Reshape(x, $[2,-1]); r = ReduceSum<keepdims=0>(s)",
                "r = ReduceMax<keepdims=0>(x)")),
    case("loss-with-a-label-out-of-range", "float[3,4] x, int64[3] t",
         "top = ReduceMax<keepdims=0>(t); c = Less(top, $4);"
         + branch("r = SoftmaxCrossEntropyLoss(x, t)", "r = Identity($0.0)"),
         values={"t": between(0, 5)}),
]

OVERRUN = [
    case("range-summed-away", "int64 b",
         "[sized] r = Range($0, b, $1); y = ReduceSum(r)", bound={"sized": 6}),
]
# fmt: on


@each_case([*LAYOUTS, *LOOPS])
@pytest.mark.parametrize("form", [pinned, lambda case: case], ids=["pinned", "padded"])
def test_layouts_and_loops(case, form, tmp_path):
    assert_rewritten(form(case), tmp_path)


@each_case(SIZES)
def test_sizes(case, tmp_path):
    assert_rewritten(case, tmp_path)


@each_case(RISKY_BRANCHES)
def test_a_branch_that_may_fail_stays_a_branch(case, tmp_path):
    rewrite = Rewrite(case, tmp_path)
    rewrite.assert_equal()
    assert "If" in operators_in(rewrite.model)


@each_case(OVERRUN)
def test_a_bound_that_no_count_shows_has_a_flag(case, tmp_path):
    session = open_session(Rewrite(case, tmp_path).model)
    flags = [session.run(["bound_exceeded"], {"b": np.array(b)})[0][0] for b in (0, 6, 7)]
    assert flags == [False, False, True]
