"""Rewrites for one target's opsets, operators and types, against ONNX Runtime.

rewriting_cases.py explains the notation.
"""

from dataclasses import replace

import numpy as np
import onnx
from programs import reported_rules
from rewriting import NARROWER, assert_rewritten, dtype_of
from rewriting_cases import INT64, between, case, each_case, index_into, one_of

X = "float[2,3,4] x"
IMAGE = "float[1,2,3,4] x"
LABELS = {"t": between(0, 3)}

# fmt: off
FOR_IPU = [
    case("unchanged-operators", X, "a = MatMul(x, $rand[4,2]); y = Relu(a)", 13, 21),
    case("gelu", X, 'a = Gelu(x); b = Gelu<approximate="tanh">(x)', 20),
    case("layer-norm", X, "y = LayerNormalization<axis=1>(x, $rand[3,4], $rand[3,4])", 17),
    case("hard-swish", X, "a = Mul(x, $3.0); y = HardSwish(a)", 14),
    case("softmax-inner-axis", X, "a = Softmax<axis=1>(x); b = LogSoftmax<axis=0>(x)", 13),
    case("softmax-default-axis", X, "y = Softmax(x)", 13),
    case("squeeze", X, "a = Unsqueeze(x, $[0,-1]); y = Squeeze(a, $[0])", 13, 21),
    case("split-sizes", X, "a, b = Split<axis=2>(x, $[1,3])", 13),
    case("split-unevenly", X, "a, b = Split<axis=1, num_outputs=2>(x)", 18),
    case("reduce", X,
         "a = ReduceSum(x, $[1]); b = ReduceMean<keepdims=0>(x, $[0,-1]);"
         "c = ReduceSum<noop_with_empty_axes=1>(x)", 18),
    case("arg-last", X, "y = ArgMax<axis=2, select_last_index=1>(x)", 13,
         values={"x": between(0, 1)}),
    case("gather-nd", f"{X}, int64[5,2] i", "y = GatherND(x, i)", 13, values={"i": index_into(2)}),
    case("gather-nd-batch", f"{X}, int64[2,2,1] i", "y = GatherND<batch_dims=1>(x, i)", 13,
         values={"i": index_into(3)}),
    case("gather-elements", f"{X}, int64[2,5,3] i", "y = GatherElements<axis=1>(x, i)", 13,
         values={"i": index_into(3)}),
    case("less-or-equal", "float[9] x, float[9] z", "a = LessOrEqual(x,z); b = GreaterOrEqual(x,z)",
         16, values=dict.fromkeys("xz", one_of(0, 1, np.nan))),
    case("trilu", X, "a = Trilu(x, $1); b = Trilu<upper=0>(x)", 14),
    case("resize-scales", IMAGE, 'y = Resize<mode="linear">(x, "", $[1.0,1.0,2.0,2.0])', 13),
    case("resize-axes", IMAGE, 'y = Resize<axes=[2,3]>(x, "", "", $[6,8])', 18),
    case("pad-axes", X, 'y = Pad(x, $[1,2], "", $[1])', 18),
    case("shape-part", X, "s = Shape<start=1>(x); y = Expand($1.0, s)", 15),
    case("padded", "float[2,n,4] x", "p = Softmax<axis=1>(x); g = Gelu(p); y = ReduceMean(g, $[1])",
         20),
]

QUANTIZED = [
    case("quantize", X,
         "q = QuantizeLinear(x, $0.01, $uint8:128); y = DequantizeLinear(q, $0.01, $uint8:128)",
         13, 21),
    case("quantize-rounds-to-even", X,
         "q = QuantizeLinear(x, $2.0, $int8:1); y = DequantizeLinear(q, $2.0, $int8:1)", 19,
         values={"x": between(-300, 300)}),
    case("dequantize-per-axis", X,
         "w = DequantizeLinear<axis=1>($int8:rand[4,2], $[0.5,0.25], $int8:[0,1]); y = MatMul(x,w)",
         13),
]

FOR_TENSORRT = [
    case("center-crop-pad", X, "y = CenterCropPad<axes=[1,2]>(x, $[5,2])", 18),
    case("affine-grid", "float[2,2,3] x", "y = AffineGrid(x, $[2,1,3,4])", 20),
    case("likelihood-loss", "float[5,4] x, int64[5] t",
         "y = NegativeLogLikelihoodLoss<ignore_index=1>(x, t, $[1.0,2.0,3.0,4.0])", 13,
         values=LABELS),
    case("cross-entropy", "float[5,4,2] x, int64[5,2] t",
         'y, p = SoftmaxCrossEntropyLoss<reduction="sum">(x, t)', 13, values=LABELS),
]

WIDE = [
    case("float64", "double[2,3] x", "a = MatMul(x, $float64:rand[3,2]); y = Softmax(a)"),
    case("float64-inside", X, "d = Cast<to=11>(x); s = Mul(d, $float64:0.1); y = Cast<to=1>(s)"),
    case("int64", "int64[2,3] i", "j = Add(i, $1); e = Gather($rand[6,2], j); y = Mul(j, j)",
         values={"i": between(0, 4)}),
    case("int64-from-an-operator", X,
         f"a = ArgMax(x); b, i = TopK(x, $[2]); c = Cast<to={INT64}>(x)"),
    case("int64-demanded-by-an-operator", f"{X}, int64[2,1] i",
         "g = GatherND(x, i); y = Reshape(g, $[-1,4])", values={"i": index_into(2)}),
    case("padded", "double[n,3] x, int64[n] i", "a = ReduceMean(x, $[0]); b = ReduceMax(i)"),
]
# fmt: on


def rewritten(case, folder, *options):
    return assert_rewritten(replace(case, options=options), folder)


def assert_supported(rewrite, target):
    """Both the report of `fix` and a fresh `check` find no operator that the target lacks."""
    rules = rewrite.rules | reported_rules(rewrite.path, "--target", target)
    rewrite.require("unsupported-op" not in rules, f"unsupported-op remains: {rewrite.report}")


def wide_ends(model):
    return [v.name for v in (*model.graph.input, *model.graph.output) if dtype_of(v) in NARROWER]


@each_case(FOR_IPU)
def test_lowered_to_opset_11(case, tmp_path):
    rewrite = rewritten(case, tmp_path, "--target", "ipu")
    opsets = {entry.domain: entry.version for entry in rewrite.model.opset_import}
    rewrite.require(opsets == {"": 11}, f"the opsets are {opsets}")
    assert_supported(rewrite, "ipu")


@each_case(QUANTIZED)
def test_quantisation_is_expanded_only_on_request(case, tmp_path):
    assert_supported(rewritten(case, tmp_path, "--target", "ipu", "--unsafe-fixes"), "ipu")


@each_case(FOR_TENSORRT)
def test_function_body_replaces_missing_operator(case, tmp_path):
    rewrite = rewritten(case, tmp_path, "--target", "h100:tensorrt")
    assert_supported(rewrite, "h100:tensorrt")


@each_case(WIDE)
def test_narrowed_with_unsafe_fixes(case, tmp_path):
    rewrite = rewritten(case, tmp_path, "--target", "inferentia2", "--unsafe-fixes")
    rewrite.require(not wide_ends(rewrite.model), f"still wide: {wide_ends(rewrite.model)}")
    inferred = onnx.shape_inference.infer_shapes(rewrite.model).graph.value_info
    doubles = [v.name for v in inferred if v.type.tensor_type.elem_type == onnx.TensorProto.DOUBLE]
    rewrite.require(not doubles, f"still float64: {doubles}")


@each_case(WIDE)
def test_not_narrowed_without_unsafe_fixes(case, tmp_path):
    """The comparison itself demands the original's types at the inputs and outputs."""
    rewrite = rewritten(case, tmp_path, "--target", "inferentia2")
    if "unsupported-dtype" in reported_rules(rewrite.source, "--target", "inferentia2"):
        rules = {finding["rule"] for finding in rewrite.report["findings"]}
        rewrite.require("unsupported-dtype" in rules, "the wide types are gone, or not reported")
