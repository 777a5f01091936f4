"""Sizes and branches that depend on data, against ONNX Runtime: with inputs pinned, and padded.

rewriting_cases.py explains the notation.
"""

import numpy as np
import pytest
from rewriting import Rewrite, assert_rewritten, difference, operators_in, outputs_of
from rewriting_cases import (
    END,
    FLOAT,
    INT64,
    SIZE,
    SUM_OUT,
    between,
    case,
    each_case,
    length_up_to,
    one_of,
    pinned,
)
from runtime import open_session

LIST = "float[n] x"
ROWS = "float[n,3] x"
# x[x > 0] as PyTorch exports it; `at` has a row of indices for each element picked.
WHERE = "mask = Greater(x, $0.0); found = NonZero(mask); at = Transpose(found);"
PICK = f"{WHERE} picked = GatherND(x, at);"
KEEP = "mask = Greater(x, $0.0); kept = Compress(x, mask);"
REPEATS = {"x": between(-2, 2)}
BOXES = "float[1,n,4] boxes, float[1,2,n] scores"


def corners(rng, shape, _):
    """Boxes of which some overlap."""
    low = rng.uniform(0, 1.5, (*shape[:-1], 2))
    return np.concatenate([low, low + rng.uniform(1, 2, low.shape)], axis=-1)


def suppression(name, nodes, *opsets, inputs=BOXES, **settings):
    return case(name, inputs, nodes, *opsets, values={"boxes": corners}, **settings)


UNSAFE = {"options": ("--unsafe-fixes",)}


# fmt: off
SELECTIONS = [
    case("mask-sum", ROWS, f"{PICK} y = ReduceSum(picked)", 11, 18),
    case("mask-mean", ROWS, f"{PICK} y = ReduceMean(picked)", values={"x": between(-1, 30)}),
    case("mask-max", ROWS, f"{PICK} a = ReduceMax(picked); b = ReduceProd(picked)"),
    case("mask-softmax", ROWS, f"{PICK} y = Softmax(picked)"),
    case("mask-rows", f"{ROWS}, bool[n] mask",
         "found = NonZero(mask); at = Squeeze(found, $[0]); rows = Gather(x, at);"
         f"y = MatMul(rows, $rand[3,2]); {SUM_OUT}"),
    case("mask-update", ROWS, f"{PICK} new = Log(picked); y = ScatterND(x, at, new)", 11, 18),
    case("mask-update-by-all", ROWS, f"{PICK} new = Softmax(picked); y = ScatterND(x, at, new)"),
    case("mask-update-by-order", LIST,
         f"{PICK} new = CumSum(picked, $0); y = ScatterND(x, at, new)"),
    case("mask-update-int-div", "int64[n] x",
         "found = NonZero(x); at = Transpose(found); picked = GatherND(x, at);"
         "new = Div($100, picked); y = ScatterND(x, at, new)", values=REPEATS),
    case("mask-add-to-rows", f"{ROWS}, bool[n] mask",
         "found = NonZero(mask); at = Transpose(found); rows = GatherND(x, at);"
         'new = MatMul(rows, $rand[3,3]); y = ScatterND<reduction="add">(x, at, new)'),
    case("mask-twice", ROWS, f"{PICK} big = Greater(picked, $1.0); y = Compress(picked, big)"),
    case("non-zero", "float[n,m] x", "y = NonZero(x)", 9, 13, values=REPEATS),
    case("non-zero-bool", "bool[2,n,2] x", "y = NonZero(x)"),
    case("non-zero-nan", LIST, "y = NonZero(x)", values={"x": one_of(0, -0.0, np.nan, np.inf)}),
    case("non-zero-none", LIST, "y = NonZero(x)", values={"x": one_of(0)}),
    case("non-zero-size-as-value", ROWS,
         f"{WHERE} c = Shape<end=1>(at); f = Cast<to={FLOAT}>(c); y = Mul(x, f)"),
    case("compress-flat", ROWS, "f = Reshape(x, $[-1]); c = Greater(f, $0.0); y = Compress(x, c)",
         9, 11),
    case("compress-axis", "float[2,n] x, bool[n] c", "y = Compress<axis=-1>(x, c)"),
    case("compress-short-condition", f"{ROWS}, bool[m] c", "y = Compress<axis=0>(x, c)"),
    case("compress-both-axes", "float[n,m] x, bool[n] a, bool[m] b",
         "rows = Compress<axis=0>(x, a); y = Compress<axis=1>(rows, b)"),
    case("compress-concat", LIST, f"{KEEP} y = Concat<axis=0>(kept, $[9.0], kept)"),
    case("compress-last", LIST, f"{KEEP} y = Slice(kept, $[-2], $[{END}])"),
    case("compress-outer", LIST, f"{KEEP} col = Unsqueeze(kept, $[1]); y = Sub(col, kept)"),
    case("compress-none", LIST, f"{KEEP} y = Exp(kept); {SUM_OUT}", values={"x": one_of(-1)}),
    *(case(f"unique-sorted-{order}", "int64[n] x",
           f"y, first, inverse, counts = Unique<sorted={order}>(x)", 11, values=REPEATS)
      for order in (0, 1)),
    case("unique-flat", "float[n,m] x", "y, first, inverse, counts = Unique(x)", values=REPEATS),
    *(case(f"unique-rows-sorted-{order}", "int64[n,2] x",
           f"y, first, inverse, counts = Unique<axis=0, sorted={order}>(x)",
           values={"x": between(0, 1)}) for order in (0, 1)),
    case("unique-infinite", LIST, 'y, "", "", counts = Unique(x)',
         values={"x": one_of(-np.inf, 0, np.inf)}),
    case("unique-and-back", LIST,
         'u, "", inverse = Unique(x); p = Softmax(u); y = Gather(p, inverse)', values=REPEATS),
    case("unique-of-a-selection", LIST, f"{KEEP} y = Unique(kept)", values=REPEATS),
    suppression("nms", "y = NonMaxSuppression(boxes, scores, $[3], $[0.3])", 11, **UNSAFE),
    suppression("nms-threshold", "y = NonMaxSuppression(boxes, scores, $[4], $[0.3], $[0.5])"),
    suppression("nms-unlimited", f"y = NonMaxSuppression(boxes, scores, $[{END}], $[0.4])",
                **UNSAFE),
    suppression("nms-of-a-selection",
                f"{PICK} chosen = GatherND(boxes, at); b = Unsqueeze(chosen, $[0]);"
                "s = Unsqueeze(picked, $[0,1]); y = NonMaxSuppression(b, s, $[3], $[0.3])",
                inputs=f"{LIST}, float[n,4] boxes"),
    suppression("nms-centres",
                "y = NonMaxSuppression<center_point_box=1>(boxes, scores, $[2], $[0.3], $[0.0])",
                inputs="float[k,n,4] boxes, float[k,2,n] scores"),
    suppression("nms-then-gather",
                "kept = NonMaxSuppression(boxes, scores, $[3], $[0.3], $[0.0]);"
                "at = Gather<axis=1>(kept, $2); y = Gather<axis=1>(boxes, at)"),
]

COUNT = f"{LIST}, int64[1] c"
UP_TO_6 = {"bound": {"sized": 6}, "values": {"c": between(0, 6)}}
UP_TO_9 = {"bound": {"sized": 6}, "values": {"c": between(3, 9)}, "overflows": True}
RANGE = "[sized] r = Range($0, c, $1);"
SIZES_FROM_DATA = [
    case("range", "int64 c", f"{RANGE} y = Mul(r, r); {SUM_OUT}", **UP_TO_6),
    case("range-start-and-step", "int64 c", "e = Mul(c, $3); [sized] y = Range(c, e, $2)", 11,
         **UP_TO_6),
    case("range-of-durations", "int64[n] d",
         f"c = ReduceSum<keepdims=0>(d); {RANGE} ends = CumSum(d, $0); col = Unsqueeze(ends, $[1]);"
         f"over = GreaterOrEqual(r, col); i = Cast<to={INT64}>(over); y = ReduceSum(i, $[0])",
         bound={"sized": 16}, values={"d": between(0, 2)}),
    case("range-too-long", "int64 c", f"{RANGE} y = Neg(r)", **UP_TO_9),
    case("slice-end", COUNT, f"y = Slice(x, $[0], c); {SUM_OUT}", values={"c": between(-9, 9)}),
    case("slice-start", COUNT, f"y = Slice(x, c, $[{END}])", values={"c": between(-9, 9)}),
    case("slice-bounded", COUNT, f"[sized] y = Slice(x, $[0], c); {SUM_OUT}", **UP_TO_6),
    case("top-k", COUNT, "y, i = TopK(x, c)", values={"c": length_up_to("n")}),
    case("top-k-bounded", COUNT, "[sized] y, i = TopK<largest=0>(x, c)", **UP_TO_6),
    case("expand", COUNT, f"s = Concat<axis=0>(c, $[1]); [sized] y = Expand(x, s); {SUM_OUT}",
         **UP_TO_6),
    case("expand-too-far", COUNT, "s = Concat<axis=0>(c, $[1]); [sized] y = Expand(x, s)",
         **UP_TO_9),
    case("fill", "int64[1] c", f"[sized] z = ConstantOfShape(c); y = Exp(z); {SUM_OUT}", **UP_TO_6),
]
# fmt: on


def branch(then, otherwise, outputs="y", condition="c", results="r"):
    """An If whose branches both name their outputs `results`."""
    bodies = (
        f"then_branch = yes () => ({results}) {{ {then} }}",
        f"else_branch = no () => ({results}) {{ {otherwise} }}",
    )
    return f"{outputs} = If<{', '.join(bodies)}>({condition});"


def loop(outputs, operands, body, results="next", state="float[] state"):
    """A Loop whose body reads `i`, `going` and `state`, and sets `again` and `results`."""
    signature = f"(int64 i, bool going, {state}) => (bool again, {results})"
    return f"[loop] {outputs} = Loop<body = body {signature} {{ {body} }}>({operands});"


def scan(attributes, operands="$[0.0,0.0,0.0], x"):
    """A recurrence in which the order of the rows matters."""
    body = "half = Mul(state, $0.5); next = Add(half, row); item = Neg(next)"
    signature = "(float[3] state, float[3] row) => (float[3] next, float[3] item)"
    return f"last, y = Scan<{attributes}, body = body {signature} {{ {body} }}>({operands})"


FLAGGED = f"{ROWS}, bool c"
POSITIVE = "sum = ReduceSum<keepdims=0>(x); c = Greater(sum, $0.0);"
GO_ON = "again = Identity(going);"
DOUBLE = "next = Add(state, state); top = ReduceMax<keepdims=0>(next); again = Less(top, $5.0);"
ITEMS = "float[] next, float[3] item"
TRIPS = {"bound": {"loop": 4}, "values": {"trips": between(0, 4)}}

# fmt: off
BRANCHES = [
    case("if", ROWS, POSITIVE + branch("r = Relu(x)", "r = Neg(x)"), 9, 13, 21),
    case("if-masks-inside", FLAGGED, branch("r = ReduceMean(x, $[0])", "r = ReduceMax(x, $[0])")),
    case("if-two-outputs", FLAGGED,
         branch("r = Abs(x); q = ArgMax(x)", "r = Exp(x); q = ArgMin(x)", "y, z", results="r, q")),
    case("if-condition-is-a-vector", "float[n] x, bool[1] c",
         branch("r = ReduceSum<keepdims=0>(x)", "r = Identity($1.0)")),
    case("if-nested", FLAGGED, branch(
        "top = ReduceMax<keepdims=0>(x); d = Greater(top, $1.0);"
        + branch("q = Sin(x)", "q = Cos(x)", "r", "d", "q"),
        "r = Neg(x)")),
    case("if-untaken-is-infinite", f"{ROWS}, float d",
         "c = Equal(d, $0.0);" + branch("r = Identity(x)", "r = Div(x, d)"),
         values={"d": one_of(0, 2)}),
    case("if-untaken-is-out-of-range", f"{ROWS}, int64 i",
         f"{SIZE} c = Less(i, len);" + branch("r = Gather(x, i)", "r = Identity($rand[3])"),
         values={"i": one_of(0, 3, 7, 8, 1000)}),
    case("if-untaken-divides-by-zero", "int64[n] x, int64 d",
         "c = Equal(d, $0);" + branch("r = Neg(x)", "q = Div(x, d); r = Mod(q, d)"),
         values={"d": one_of(0, 3)}),
    case("if-nested-divides-by-zero", "int64[n] x, int64 d, bool e",
         "c = Equal(d, $0);" + branch(
             "r = Neg(x)",
             branch("q = Div(x, d)", "q = Abs(x)", "r", "e", "q")),
         values={"d": one_of(0, 3)}),
    case("if-sizes-differ", FLAGGED,
         branch("r = Concat<axis=0>(x, x)", "r = Neg(x)") + SUM_OUT),
    case("if-sizes-would-broadcast", FLAGGED, branch("r = ReduceSum(x, $[1])", "r = Neg(x)")),
    case("if-bool", "bool[n] x, bool c", branch("r = Not(x)", "r = Identity(x)")),
    case("if-int8", "int8[n] x, bool c", branch("r = Neg(x)", "r = Abs(x)")),
    case("if-selects-inside", f"{LIST}, bool c",
         branch(f"{KEEP} r = ReduceSum(kept)", "r = ReduceMin(x)")),
    case("if-selection-is-empty", LIST,
         f"{KEEP} size = Size(kept); c = Equal(size, $0);"
         + branch("r = Identity($-1.0)", "r = Gather(kept, $-1)")),
    case("if-on-a-length", ROWS,
         f"{SIZE} c = Greater(len, $4);" + branch("r = Softmax<axis=0>(x)", "r = Neg(x)")),
]

LOOPS = [
    case("loop-counted", ROWS, loop("y", "$3, $True, x",
         f"{GO_ON} mean = ReduceMean<axes=[0]>(state); next = Add(state, mean)"), 11, 13),
    case("loop-exits-early", ROWS, loop("y", "$5, $True, x", DOUBLE)),
    case("loop-while", LIST, "a = Abs(x);" + loop("y", '"", $True, a', DOUBLE), bound={"loop": 8}),
    case("loop-may-not-start", FLAGGED, loop("y", "$3, c, x", DOUBLE)),
    case("loop-exits-early-with-items", ROWS, loop("last, y", "$5, $True, x",
         f"{DOUBLE} item = ReduceSum<keepdims=0>(next, $[0])", ITEMS)),
    case("loop-grows", ROWS, loop("y", "$2, $True, x", f"{GO_ON} next = Concat<axis=0>(state, x)")),
    case("loop-grows-until-data-says", LIST, loop("y", "$4, $True, x",
         "sum = ReduceSum(state); next = Concat<axis=0>(state, sum);"
         "top = ReduceMax<keepdims=0>(next); again = Less(top, $4.0)")),
    case("loop-over-rows", ROWS, SIZE + loop("last, y", "len, $True, $[0.0,0.0,0.0]",
         f"{GO_ON} row = Gather(x, i); next = Add(state, row); item = Neg(next)", ITEMS), 11, 21),
    case("loop-trips-from-data", "float[3] x, int64 trips", loop("last, y", "trips, $True, x",
         f"{GO_ON} next = Add(state, x); item = Neg(next)", ITEMS), **TRIPS),
    case("loop-indexes-past-its-exit", "int64 trips", loop("y", "trips, $True, $0.0",
         f"{GO_ON} v = Gather($rand[4], i); next = Add(state, v)"),
         bound={"loop": 6}, values={"trips": between(0, 4)}),
    case("loop-divides-past-its-exit", f"{LIST}, int64 trips", loop("y", "trips, $True, x",
         f"{GO_ON} left = Sub(trips, i); q = Div($12, left); f = Cast<to={FLOAT}>(q);"
         "next = Add(state, f)"), **TRIPS),
    case("loop-no-trips", ROWS, loop("y", "$0, $True, x", f"{GO_ON} next = Neg(state)")),
    case("loop-with-a-branch", ROWS, loop("y", "$3, $True, x",
         f"{GO_ON} sum = ReduceSum<keepdims=0>(state); c = Greater(sum, $0.0);"
         + branch("r = Sub(state, $1.0)", "r = Abs(state)", "next"))),
    case("scan", ROWS, scan("num_scan_inputs=1"), 9, 21),
    *(case(f"scan-directions-{read}{written}", ROWS, scan(
        f"num_scan_inputs=1, scan_input_directions=[{read}], scan_output_directions=[{written}]"))
      for read, written in ((1, 0), (0, 1), (1, 1))),
    case("scan-inner-axes", "float[3,n] x",
         scan("num_scan_inputs=1, scan_input_axes=[1], scan_output_axes=[-1]")),
]

SEQUENCES = [
    case("joined", ROWS, "z = Neg(x); parts = SequenceConstruct(x, z);"
         f"y = ConcatFromSequence<axis=0>(parts); {SUM_OUT}"),
    case("column", ROWS, "columns = SplitToSequence<axis=1>(x); y = SequenceAt(columns, $-1);"
         + SUM_OUT),
]
# fmt: on

each_form = pytest.mark.parametrize("form", [pinned, lambda case: case], ids=["pinned", "padded"])


@each_form
@each_case(SELECTIONS)
def test_selection(case, form, tmp_path):
    assert_rewritten(form(case), tmp_path)


@each_form
@each_case(SIZES_FROM_DATA)
def test_size_from_data(case, form, tmp_path):
    assert_rewritten(form(case), tmp_path)


@each_form
@each_case(BRANCHES)
def test_branch(case, form, tmp_path):
    assert_rewritten(form(case), tmp_path)


@each_form
@each_case(LOOPS + SEQUENCES)
def test_loop(case, form, tmp_path):
    assert_rewritten(form(case), tmp_path)


KEEP_STATE = "m = Greater(state, $0.0); [sized] kept = Compress(state, m); sum = ReduceSum(kept);"
KEEP_X = KEEP_STATE.replace("state", "x")
SCAN_BODY = f"body (float[6] state, float[6] row) => (float[6] next) {{ {KEEP_STATE} "
SIX = "float[6] x"

# fmt: off
BOUNDS_INSIDE = [
    case("loop", SIX, loop("y", "$2, $True, x", f"{GO_ON} {KEEP_STATE} next = Add(sum, state)"),
         bound={"sized": 3}),
    case("loop-that-exits", SIX, loop("y", "$3, $True, x",
         f"{KEEP_STATE} next = Sub(sum, state); top = ReduceMax<keepdims=0>(next);"
         "again = Less(top, $2.0)"), bound={"sized": 3}),
    case("loop-in-a-loop", "float[6] x, int64 trips", loop("y", "$2, $True, x",
         f"{GO_ON} [sized] next = Loop<"
         "body = inner (int64 j, bool on, float[6] v) => (bool more, float[6] w)"
         "{ more = Identity(on); w = Add(v, x) }>(trips, $True, state)"),
         bound={"sized": 3}, values={"trips": between(0, 6)}),
    case("scan", f"{SIX}, float[2,6] z",
         f"y = Scan<num_scan_inputs=1, body = {SCAN_BODY} next = Add(sum, row) }}>(x, z)",
         bound={"sized": 3}),
    case("selected-if", f"{SIX}, bool c", branch(f"{KEEP_X} r = Neg(sum)", "r = ReduceMin(x)"),
         bound={"sized": 3}),
    case("kept-if", f"{SIX}, bool c", branch(f"{KEEP_X} r = Neg(sum)", "r = ReduceMin(x)"),
         bound={"sized": 3}, options=("--target", "h100:tensorrt")),
]
# fmt: on


@each_case(BOUNDS_INSIDE)
def test_bound_inside_a_subgraph_is_flagged(case, tmp_path):
    rewrite = Rewrite(case, tmp_path)
    assert ("If" in operators_in(rewrite.model)) == bool(case.options)
    session, flags = open_session(rewrite.model), set()
    for trial in rewrite.trials:
        outputs = outputs_of(session, trial.feed)
        [flag] = outputs["bound_exceeded"]
        flags.add(flag)
        assert flag or not difference(trial.expected["y"], outputs["y"], case.tolerance)
        assert not flag or trial.feed.get("c", True), "flagged in a branch that is not taken"
    assert flags == {False, True}


@each_case([case("range", "int64 c", f"{RANGE} y = Neg(r)", values={"c": between(0, 99)})])
def test_no_bound_is_made_up(case, tmp_path):
    rewrite = Rewrite(case, tmp_path)
    if not rewrite.refused:
        rewrite.assert_equal()
        rewrite.require("data-dependent-shape" in rewrite.rules, "the size is not reported")


@each_case([case("if", "float[2,2] x, int64 i, bool c", branch("r = CumSum(x, i)", "r = Neg(x)"),
                 values={"i": between(0, 3)})])  # fmt: skip
def test_untaken_branch_may_have_a_bad_axis(case, tmp_path):
    Rewrite(case, tmp_path).assert_equal()


@each_case([case("if", "float[3] x, bool c", branch("r = RandomNormalLike(x)", "r = Neg(x)"))])
def test_random_branch_is_not_made_unconditional(case, tmp_path):
    rewrite = Rewrite(case, tmp_path)
    rewrite.require(rewrite.refused or "If" in operators_in(rewrite.model), "the If is gone")
