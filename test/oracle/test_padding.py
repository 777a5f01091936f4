"""Each family of operators on a padded axis, against ONNX Runtime.

rewriting_cases.py explains the notation.
"""

import multiprocessing

import numpy as np
from rewriting import assert_rewritten
from rewriting_cases import (
    BOOL,
    END,
    FLOAT,
    INT32,
    INT64,
    SIZE,
    SIZES,
    SUM_OUT,
    between,
    case,
    distinct_indices_into,
    each_case,
    index_into,
    length_up_to,
    one_of,
)

ROWS = "float[n,3] x"
GRID = "float[n,m] x"
SIGNAL = "float[1,2,n] x"
IMAGE = "float[1,2,n,m] x"
TWO_LISTS = "float[n,3] x, float[m,3] z"
MERGE = "f = Reshape(x, $[-1]);"
REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp")
TIES = {"x": between(-1, 1)}
INFINITIES = {"x": one_of(-np.inf, -np.inf, np.inf, 1)}
NORM = {"tolerance": 2e-3}  # A tiny variance magnifies rounding.
HALF = {"tolerance": 1e-2}

# fmt: off
ELEMENTWISE = [
    case("unary", ROWS, "e = Exp(x); t = Transpose(e); y = Sigmoid(t)", 9, 21),
    case("bias", ROWS, "a = Add(x, $rand[3]); y = ReduceSum(a, $[0])"),
    case("outer", "float[n,1] x, float[m] z", "p = Mul(x, z); y = ReduceMean(p)", 9, 18),
    case("one-length-twice", "float[n,3] x, float[n,1] z", "y = Max(x, z, $0.5)"),
    case("one-of-two-lengths-is-1", TWO_LISTS, "y = Add(x, z)", may_refuse=True),
    case("one-of-two-lengths-is-1-same-limit", TWO_LISTS, "a = Mul(x, z); y = ReduceSum(a, $[0])",
         pad={"n": 4, "m": 4}, may_refuse=True),
    case("length-1-meets-a-number", ROWS, "y = Add(x, $rand[8,3])", may_refuse=True),
    case("where", "bool[n,1] c, float[n,3] x", "w = Where(c, x, $-1.0); y = ReduceMin(w)", 9, 18),
    case("cast-to-index", ROWS, f"i = Cast<to={INT64}>(x); y = Gather($rand[3,2], i)"),
    case("batch-norm", IMAGE,
         "y = BatchNormalization(x, $rand[2], $rand[2], $rand[2], $[1.0,2.0])", 9, 15),
    case("other-axis", ROWS, "p = Softmax<axis=1>(x); y, i = TopK(p, $[2])"),
    case("int-div", "int64[n] x, int64[n] z", "y = Div(x, z)", 9, 18),
    case("int-div-computed", "int32[n] x", "z = Mul(x, x); y = Div($int32:100, z)"),
    case("int-mod", "int32[n,m] x, int32[m] z", "y = Mod(x, z); f = Mod<fmod=1>(x, z)", 11, 18),
]

REDUCE = [
    *(case(op, ROWS, f"y = Reduce{op}(x, $[0])") for op in REDUCTIONS),
    *(case(f"{op}-two-axes", "float[n,2,m] x", f"y = Reduce{op}<axes=[0,2], keepdims=0>(x)", 11)
      for op in REDUCTIONS),
    *(case(f"{op}-int", "int32[n,3] x", f"y = Reduce{op}<keepdims=0>(x, $[-2])")
      for op in ("Sum", "Mean", "Max", "Min", "Prod", "L1")),
    case("LogSum", ROWS, "e = Exp(x); y = ReduceLogSum<axes=[0]>(e)", 9, 13),
    case("Sum-axes-input", GRID, "y = ReduceSum<keepdims=0>(x, $[1])", 13),
    case("Mean-all", GRID, "y = ReduceMean<keepdims=0>(x)", 9, 21),
    case("Mean-with-a-fixed-axis", "float[n,3,m] x", "y = ReduceMean<axes=[0,1]>(x)", 13),
    case("Sum-of-nothing", GRID, "y = ReduceSum<noop_with_empty_axes=1>(x)"),
    case("Max-infinite", ROWS, "y = ReduceMax(x, $[0]); z = ReduceMin(x, $[0])", values=INFINITIES),
    case("Max-int64", "int64[n,3] x", "y = ReduceMax(x, $[0]); z = ReduceMin(x, $[0])"),
    case("fill-is-spoilt", ROWS, "a = ReduceSum(x, $[0]); e = Exp(x); b = ReduceSum(e, $[0])"),
    case("fills-differ", ROWS, "a = ReduceSum(x); b = ReduceMax(x); c = ReduceProd(x)"),
    case("one-axis-then-the-other", GRID, "a = ReduceMax(x, $[0]); y = ReduceSum(a, $[1])"),
    case("global-pools", IMAGE, "a = GlobalAveragePool(x); b = GlobalMaxPool(x)", 9, 22),
    case("global-lp-pool", IMAGE, "y = GlobalLpPool<p=3>(x)"),
    case("arg", ROWS, "a = ArgMax(x); b = ArgMin<keepdims=0>(x)", 9, 13, values=TIES),
    case("arg-int", "int32[n,3] x", "a = ArgMax(x); b = ArgMin(x)"),
    case("arg-last", ROWS, "a = ArgMax<select_last_index=1>(x); b = ArgMin<select_last_index=1>(x)",
         values=TIES),
    case("arg-last-ties-with-the-fill", ROWS, "y = ArgMax<select_last_index=1>(x)",
         values={"x": one_of(-np.inf)}),
    case("top-k-attribute", ROWS, "y, i = TopK<axis=0, k=2>(x)", 9),
    case("top-k", ROWS, "y, i = TopK<axis=0>(x, $[3])", 11, values=TIES),
    case("top-k-smallest", "int64[n] x", "y, i = TopK<largest=0>(x, $[2])"),
    case("top-k-ties-with-the-fill", ROWS, "y, i = TopK<axis=0>(x, $[2])", values=INFINITIES),
    case("sort", ROWS, f"{SIZES} y, i = TopK<axis=0>(x, len)"),
]

NORMALISE = [
    *(case(op, "float[2,n,3] x", f"y = {op}<axis=1>(x)", 11, 13)
      for op in ("Softmax", "LogSoftmax", "Hardmax")),
    case("Softmax-spans-later-axes", "float[2,3,n] x", "y = Softmax(x)", 9),
    case("Softmax-spans-two-lengths", "float[2,n,m] x", "y = LogSoftmax(x)", 11),
    case("Softmax-low-scores", GRID, "y = Softmax(x)", values={"x": one_of(-1e9, -1e30)}),
    case("Softmax-masked-row", GRID, "y = Softmax(x)", values={"x": one_of(np.finfo("f").min)}),
    case("instance-norm", IMAGE, "y = InstanceNormalization(x, $rand[2], $rand[2])", 9, 22, **NORM),
    case("group-norm-by-group", "float[2,4,n] x",
         "y = GroupNormalization<num_groups=2>(x, $rand[2], $rand[2])", 18, **NORM),
    case("group-norm-by-channel", "float[2,4,n] x",
         "y = GroupNormalization<num_groups=2>(x, $rand[4], $rand[4])", 21, **NORM),
    case("group-norm-as-exported", "float[1,4,n] x",
         "g = Reshape(x, $[0,2,-1]); h = InstanceNormalization(g, $[1.0,1.0], $[0.0,0.0]);"
         "s = Shape(x); y = Reshape(h, s)", 13, **NORM),
    case("layer-norm-features", ROWS, "y = LayerNormalization(x, $rand[3], $rand[3])", 17, **NORM),
    case("layer-norm", "float[2,n] x, float[n] w, float[n] b",
         "y, mean, inverse = LayerNormalization(x, w, b)", 17, **NORM),
    case("layer-norm-two-axes", "float[2,n,3] x, float[n,3] w",
         "y = LayerNormalization<axis=1, epsilon=0.1>(x, w)", 21, **NORM),
    case("rms-norm", "float[2,n] x, float[n] w", "y = RMSNormalization(x, w)", 23, **NORM),
    case("lp-norm", ROWS, "a = LpNormalization<axis=0, p=1>(x); b = LpNormalization<axis=0>(x)"),
    case("mean-variance-norm", IMAGE, "y = MeanVarianceNormalization(x)", 9, 13,
         least={"n": 3}, **NORM),
    case("lrn-channels", "float[1,n,2,2] x", "y = LRN<size=3, alpha=1.0>(x)"),
    case("dynamic-quantize", GRID, "y, scale, zero = DynamicQuantizeLinear(x)", 11, 21),
    case("loss", "float[n,4] x, int64[n] t", "y = SoftmaxCrossEntropyLoss(x, t)",
         values={"t": between(0, 3)}),
]

HEADS = "float[1,2,n,4] q, float[1,2,m,4] key, float[1,2,m,4] v"
CONTRACT = [
    case("matmul-free-axes", "float[k,n,3] x", "y = MatMul(x, $rand[3,2])"),
    case("matmul", "float[m,n] x, float[n,k] z", "y = MatMul(x, z)", 9, 13),
    case("matmul-vectors", "float[n] x, float[2,n,3] z", "a = MatMul(x, x); b = MatMul(x, z)"),
    case("matmul-int", "int32[2,n] x, int32[n,3] z", "y = MatMul(x, z)"),
    case("gemm", "float[n,m] x, float[k,n] z, float[k] c",
         "y = Gemm<transA=1, transB=1, alpha=0.5, beta=2.0>(x, z, c)", 9, 13),
    case("einsum", "float[2,m,n] x, float[2,n,3] z", 'y = Einsum<equation="bij,bjk->bik">(x, z)'),
    case("einsum-implicit", "float[k,m,n] x", 'y = Einsum<equation="...ij,...lj">(x, x)'),
    case("einsum-sum", GRID, 'y = Einsum<equation="ij->j">(x)'),
    case("einsum-diagonal", "float[n,n] x",
         'a = Einsum<equation="ii->i">(x); b = Einsum<equation="ii->">(x)'),
    case("matmul-integer", "uint8[2,n] x, uint8[n,3] z",
         "a = MatMulInteger(x, z, $uint8:3, $uint8:5); b = MatMulInteger(x, z)", 11),
    case("matmul-integer-zero-per-column", "uint8[2,n] x, int8[n,3] z",
         "y = MatMulInteger(x, z, $uint8:3, $int8:[1,-2,3])"),
    case("qlinear-matmul", "uint8[2,n] x, uint8[n,3] z",
         "y = QLinearMatMul(x, $0.5, $uint8:3, z, $0.25, $uint8:5, $0.125, $uint8:128)", 13),
    case("attention-spelt-out", HEADS,
         "t = Transpose<perm=[0,1,3,2]>(key); s = MatMul(q, t); p = Softmax<axis=3>(s);"
         "y = MatMul(p, v)", 11, 18),
    case("attention", HEADS, "y = Attention(q, key, v)", 23, 24),
    case("attention-causal", "float[1,2,n,4] q", "y = Attention<is_causal=1>(q, q, q)", 23),
    case("attention-float-mask", f"{HEADS}, float[n,m] mask", "y = Attention(q, key, v, mask)",
         23, 25,
         values={"mask": one_of(-np.inf, np.finfo("f").min, 0.5)}, needs_extremes=True),
    case("attention-bool-mask", "float[1,2,n,4] q, bool[n,n] mask",
         "y = Attention(q, q, q, mask)", 23, 25),
    case("attention-left-padding", "float[2,2,n,4] q, bool[2,1,n,n] mask",
         "y = Attention<is_causal=1, scale=3.0>(q, q, q, mask)", 23),
    case("attention-more-keys", HEADS, "y = Attention<is_causal=1>(q, key, v)", 23),
    case("attention-window", HEADS,
         "y = Attention<left_window_size=1, right_window_size=2>(q, key, v)", 25),
    case("attention-key-counts", f"{HEADS}, int64[1] counts",
         'y = Attention<is_causal=1>(q, key, v, "", "", "", counts)', 24,
         values={"counts": length_up_to("m")}),
    case("attention-grouped", "float[2,n,8] q, float[2,m,4] v",
         "y = Attention<q_num_heads=4, kv_num_heads=2, softcap=2.0>(q, v, v)", 23),
    case("attention-past", "float[1,2,n,4] q, float[1,2,past,4] old",
         'y, keys, values = Attention<is_causal=1>(q, q, q, "", old, old)', 23),
    case("rotary", "float[1,2,n,4] x, int64[1,n] at",
         "y = RotaryEmbedding(x, $rand[16,2], $rand[16,2], at)", 23, values={"at": between(0, 15)}),
    case("rotary-no-positions", "float[1,n,8] x, float[1,n,2] c",
         "y = RotaryEmbedding<num_heads=2, interleaved=1>(x, c, c)", 23),
]

SAME = ('auto_pad="SAME_UPPER"', 'auto_pad="SAME_LOWER"')


def window(op, attributes, *opsets, operands="x", **settings):
    name = f"{op}-{attributes}".replace('"', "").replace(" ", "")
    nodes = f"y = {op}<{attributes}>({operands}); {SUM_OUT}"
    return case(name, SIGNAL, nodes, *opsets, pad={"n": 11}, **settings)


def conv(attributes, *opsets, op="Conv", kernel=3):
    return window(op, attributes, *opsets, operands=f"x, $rand[2,2,{kernel}], $rand[2]")


WINDOW = [
    conv("strides=[2]"),
    conv("pads=[1,1]", 9, 22),
    conv("pads=[2,0]"),
    conv("pads=[1,2], strides=[3]"),
    conv("pads=[2,2], dilations=[2]"),
    conv('auto_pad="VALID", dilations=[2]'),
    *(conv(f"{same}, strides=[{s}]", kernel=4) for same in SAME for s in (1, 2, 3)),
    conv(f"{SAME[0]}, strides=[3]", 11, kernel=1),
    case("conv-2d", IMAGE, f"y = Conv<group=2, {SAME[0]}, strides=[2,2]>(x, $rand[4,1,3,3])"),
    case("conv-twice", SIGNAL,
         "a = Conv<pads=[1,1], strides=[2]>(x, $rand[2,2,3], $rand[2]); r = Relu(a);"
         "b = Conv<pads=[1,1]>(r, $rand[2,2,3]); y = GlobalAveragePool(b)"),
    case("conv-channels", "float[1,n,4] x, float[2,n,3] w", "y = Conv(x, w)", may_refuse=True),
    case("conv-integer", "uint8[1,2,n,m] x",
         "y = ConvInteger<pads=[1,1,1,1]>(x, $uint8:rand[2,2,3,3], $uint8:4, $uint8:2)", 11),
    case("qlinear-conv", "uint8[1,1,n,m] x",
         "y = QLinearConv<pads=[1,1,1,1]>(x, $0.5, $uint8:4, $uint8:rand[1,1,3,3], $0.25,"
         "$uint8:5, $0.125, $uint8:128)"),
    conv("strides=[1]", 9, op="ConvTranspose"),
    conv("strides=[2], pads=[1,1], output_padding=[1]", op="ConvTranspose"),
    conv("strides=[3], dilations=[2]", op="ConvTranspose"),
    *(conv(f"{same}, strides=[2]", op="ConvTranspose") for same in SAME),
    window("MaxPool", "kernel_shape=[2], strides=[2]"),
    *(window(op, "kernel_shape=[5], strides=[3]") for op in ("MaxPool", "AveragePool", "LpPool")),
    window("MaxPool", "kernel_shape=[3], pads=[1,1]", 9, 22),
    window("MaxPool", "kernel_shape=[3], strides=[2], ceil_mode=1"),
    window("MaxPool", "kernel_shape=[2], dilations=[2], pads=[1,1]", needs_extremes=True),
    window("MaxPool", "kernel_shape=[3], dilations=[3], pads=[2,2]", needs_extremes=True),
    *(window("MaxPool", f"kernel_shape=[3], strides=[2], {same}") for same in SAME),
    *(case(f"max-pool-indices-{order}", IMAGE,
           f"y, i = MaxPool<kernel_shape=[2,2], pads=[0,0,1,1], storage_order={order}>(x)")
      for order in (0, 1)),
    *(window("AveragePool", f"kernel_shape=[3], {form}, count_include_pad={include}", 19)
      for include in (0, 1)
      for form in ("pads=[1,1]", "strides=[2], ceil_mode=1", "strides=[2], pads=[1,1], ceil_mode=1",
                   f"strides=[2], {SAME[0]}")),
    window("AveragePool", f"kernel_shape=[4], strides=[3], {SAME[1]}", 11),
    window("AveragePool", "kernel_shape=[2], dilations=[2], pads=[1,1]", 19),
    case("average-pool-2d", IMAGE, "y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(x)", 9),
    window("AveragePool", "kernel_shape=[3], strides=[2], count_include_pad=1", 11, 17, 19),
    window("AveragePool", f"kernel_shape=[2], strides=[5], {SAME[0]}", 19, may_refuse=True),
    case("dilation-skips-the-axis", SIGNAL,
         "y, i = MaxPool<kernel_shape=[2], pads=[1,1], dilations=[3]>(x)", may_refuse=True),
    window("LpPool", "kernel_shape=[3], pads=[1,1], strides=[2]"),
    case("stft", "float[1,n,1] x", "y = STFT(x, $2, $rand[4]); z = ReduceMean<axes=[1]>(y)", 17,
         pad={"n": 13}, least={"n": 4}),
    case("stft-centred", "float[1,n,1] x",
         'p = Pad<mode="reflect">(x, $[0,2,0,0,2,0]); y = STFT<onesided=0>(p, $3, "", $4)', 17),
    case("dft-other-axis", "float[n,4,1] x", "y = DFT<axis=1>(x)", 17),
    case("dft", "float[1,n,1] x", "y = DFT<axis=1>(x)", 17, may_refuse=True),
]


def resize(mode, coordinates, scale, *opsets, more="", **settings):
    attributes = f'mode="{mode}", coordinate_transformation_mode="{coordinates}"{more}'
    nodes = f"y = Resize<{attributes}>(x, $float32:[], $[1.0,1.0,{scale},2.0]); {SUM_OUT}"
    return case(f"{mode}-{coordinates}-{scale}", IMAGE, nodes, *opsets, **settings)


MODES = ("nearest", "linear", "cubic")
RESIZE = [
    case("upsample", IMAGE, "y = Upsample(x, $[1.0,1.0,2.0,3.0])", 9),
    case("upsample-linear", IMAGE, 'y = Upsample<mode="linear">(x, $[1.0,1.0,2.0,2.0])', 9),
    resize("nearest", "asymmetric", 3.0, 11, 19, more=', nearest_mode="floor"'),
    resize("nearest", "asymmetric", 4.0, more=', nearest_mode="ceil"'),
    resize("nearest", "tf_half_pixel_for_nn", 2.0, 11),
    *(resize(mode, "half_pixel", 2.0, 13) for mode in MODES),
    *(resize(mode, "asymmetric", 2.0) for mode in MODES),
    resize("linear", "pytorch_half_pixel", 2.0),
    resize("linear", "half_pixel_symmetric", 2.0, 19),
    # In the rest, where a sample lies or what it weighs depends on the length.
    *(resize(mode, "align_corners", 2.0, may_refuse=True) for mode in MODES),
    resize("nearest", "half_pixel", 1.5, may_refuse=True),
    resize("linear", "pytorch_half_pixel", 0.5, least={"n": 2}, may_refuse=True),
    resize("linear", "half_pixel_symmetric", 1.5, 19, may_refuse=True),
    resize("cubic", "half_pixel", 3.0, more=", exclude_outside=1", may_refuse=True),
    resize("linear", "half_pixel", 0.5, more=", antialias=1", least={"n": 2}, may_refuse=True),
    *(case(f"{mode}-to-fixed-sizes", IMAGE, f'y = Resize<mode="{mode}">(x, "", "", $[1,2,4,7])',
           may_refuse=True) for mode in MODES),
    *(case(f"nearest-near-a-tie-{way}", "float[1,1,1,n] x",
           f'y = Resize<coordinate_transformation_mode="asymmetric", nearest_mode="{way}">'
           '(x, "", "", $[1,1,1,224])', pad={"n": 26}, sizes=({"n": 12}, {"n": 13}, {"n": 23}))
      for way in ("round_prefer_floor", "round_prefer_ceil")),
    case("crop", IMAGE,
         'y = Resize<mode="linear", coordinate_transformation_mode="tf_crop_and_resize">'
         '(x, $[0,0,0.2,0.1,1,1,0.9,0.8], "", $[1,2,3,3])', may_refuse=True),
    case("to-doubled-sizes", IMAGE,
         's = Shape(x); t = Mul(s, $[1,1,2,2]); y = Resize<mode="linear">(x, "", "", t)', 13),
    case("other-axis", "float[n,1,3,3] x", 'y = Resize<mode="linear", axes=[2,3]>(x,"","",$[5,4])'),
    case("grid-sample", f"{IMAGE}, float[1,2,3,2] g", "y = GridSample(x, g)", may_refuse=True),
]

PAD = [
    case("attribute", ROWS, "y = Pad<pads=[1,0,2,1], value=1.5>(x)", 9),
    case("constant", GRID, "y = Pad(x, $[1,0,2,3], $1.5)", 11, 21),
    case("value-from-input", "float[n] x, float v", "y = Pad(x, $[0,2], v)"),
    case("axes", "int32[2,n] x", 'y = Pad(x, $[1,2], "", $[-1])'),
    case("reflect-attribute", ROWS, 'y = Pad<mode="reflect", pads=[1,0,2,0]>(x)', 9),
    *(case(mode, GRID, f'y = Pad<mode="{mode}">(x, $[2,1,2,1])', 19, least={"n": 3, "m": 2})
      for mode in ("reflect", "wrap")),
    case("edge", GRID, 'y = Pad<mode="edge">(x, $[2,0,3,1])', 11),
    case("negative", ROWS, f"y = Pad(x, $[-1,0,-1,0]); {SUM_OUT}", least={"n": 2}),
    case("negative-and-positive", ROWS, "y = Pad(x, $[-1,0,2,0], $7.0)", least={"n": 2}),
    case("to-a-multiple", "float[n] x",
         f"{SIZES} less = Neg(len); more = Mod(less, $3); pads = Concat<axis=0>($[0], more);"
         "p = Pad(x, pads); y = Reshape(p, $[-1,3])"),
    case("in-front-to-a-fixed-size", "float[n] x",
         f"{SIZES} more = Sub($10, len); pads = Concat<axis=0>(more, $[0]); y = Pad(x, pads)"),
]

INDICES = {"i": index_into("n")}
PLACES = {"i": distinct_indices_into("n")}
INDEX = [
    case("embedding", "int64[m,n] i", "y = Gather($rand[5,3], i)", 9, 13,
         values={"i": between(0, 4)}),
    case("gather", f"{ROWS}, int32[m] i", "y = Gather(x, i)", 11, values=INDICES),
    case("gather-last", GRID, "a = Gather(x, $-1); b = Gather<axis=1>(x, $[0,-1])"),
    case("gather-by-length", ROWS, f"{SIZE} i = Div(len, $2); y = Gather(x, i)"),
    case("gather-by-arg", ROWS, "i = ArgMax<axis=1, keepdims=0>(x); y = Gather($rand[3,2], i)"),
    case("gather-elements", f"{ROWS}, int64[m,3] i", "y = GatherElements(x, i)", 11, 13,
         values=INDICES),
    case("gather-elements-other-axis", f"{ROWS}, int64[n,2] i", "y = GatherElements<axis=1>(x, i)",
         values={"i": index_into(3)}),
    case("gather-nd", "float[n,n,2] x, int64[m,2] i", "y = GatherND(x, i)", 11, values=INDICES),
    case("gather-nd-batch", "float[k,n,2] x, int64[k,m,1] i", "y = GatherND<batch_dims=1>(x, i)",
         values=INDICES),
    case("scatter", f"{ROWS}, int64[k,3] i, float[k,3] u", "y = Scatter(x, i, u)", 9,
         values=PLACES),
    case("scatter-elements", f"{ROWS}, int64[k,3] i, float[k,3] u", "y = ScatterElements(x, i, u)",
         11, 18, values=PLACES),
    case("scatter-elements-other-axis", f"{ROWS}, int64[n,1] i, float[n,1] u",
         "y = ScatterElements<axis=1>(x, i, u)", values={"i": index_into(3)}),
    *(case(f"scatter-elements-{how}", f"{ROWS}, int64[m,3] i, float[m,3] u",
           f'y = ScatterElements<reduction="{how}">(x, i, u)', values=INDICES)
      for how in ("add", "mul", "max", "min")),
    case("scatter-nd", f"{ROWS}, int64[k,1] i, float[k,3] u", "y = ScatterND(x, i, u)", 11, 18,
         values=PLACES),
    case("scatter-nd-fixed-data", "float[6,2] x, int64[m,1] i, float[m,2] u",
         "y = ScatterND(x, i, u)", values={"i": distinct_indices_into(6)}),
    case("scatter-nd-last-row", ROWS, "y = ScatterND(x, $[[-1]], $rand[1,3])"),
    *(case(f"scatter-nd-{how}", "float[n,n] x, int64[m,2] i, float[m] u",
           f'y = ScatterND<reduction="{how}">(x, i, u)', values=INDICES) for how in ("add", "max")),
    case("one-hot", "int64[n] i", "h = OneHot(i, $4, $[0.5,2.0]); y = ReduceSum<axes=[0]>(h)",
         9, 11, values={"i": between(0, 3)}),
    case("one-hot-depth-is-a-length", f"{ROWS}, int64[m] i",
         f"{SIZE} y = OneHot<axis=0>(i, len, $[0.0,1.0])", values=INDICES),
    case("trilu", GRID, "a = Trilu(x); b = Trilu<upper=0>(x, $-1)", 14),
    case("trilu-by-lengths", GRID,
         f"{SIZE} w = Gather(s, $1); d = Sub(w, len); y = Trilu<upper=0>(x, d)"),
    case("eye", GRID, "e = EyeLike<k=1>(x); y = ReduceSum(e, $[0])"),
]


def cut(start, end, stride=1):
    nodes = f"y = Slice(x, $[{start}], $[{end}], $[0], $[{stride}]); {SUM_OUT}"
    return case(f"{start}:{end}:{stride}".replace(str(END), "END"), ROWS, nodes, 13)


SLICE = [
    case("attributes", GRID, "y = Slice<starts=[-3,0], ends=[100,-1]>(x)", 9),
    cut(1, END), cut(0, 4), cut(0, -1), cut(-1, END), cut(-3, END), cut(-4, -1), cut(-5, 4),
    cut(1, END, 2), cut(-5, END, 3), cut(-1, -END, -1), cut(-2, 0, -2), cut(4, -END, -1),
    case("both-axes-reversed", GRID, f"y = Slice(x, $[-1,-1], $[-{END},-{END}], $[0,1], $[-1,-1])"),
    case("second-half", ROWS, f"{SIZES} h = Div(len, $2); y = Slice(x, h, len)", 11),
    case("table-to-length", ROWS, f"{SIZES} p = Slice($rand[16,3], $[0], len); y = Add(x, p)"),
    case("table-from-length", ROWS, f"{SIZES} y = Slice($rand[10,3], len, $[{END}]); {SUM_OUT}"),
    case("table-from-the-end", ROWS, f"{SIZES} b = Neg(len); y = Slice($rand[10], b, $[{END}])"),
    case("to-another-length", TWO_LISTS, f"{SIZES} y = Slice(z, $[0], len); {SUM_OUT}"),
]

REGROUP = [
    case("concat-last-is-padded", ROWS, "y = Concat<axis=0>($rand[2,3], x)"),
    case("concat-first-is-padded", ROWS, "y = Concat<axis=0>(x, $rand[2,3])", 9, 13),
    case("concat-several", TWO_LISTS, f"y = Concat<axis=-2>(x, $rand[1,3], z, x); {SUM_OUT}"),
    case("concat-other-axis", ROWS, "y = Concat<axis=1>(x, x)"),
    case("roll", ROWS,
         f"a = Slice(x, $[-2], $[{END}]); b = Slice(x, $[0], $[-2]); y = Concat<axis=0>(a, b)"),
    case("split-other-axis", ROWS, "a, b = Split<axis=1, split=[1,2]>(x)", 11),
    case("split-evenly", ROWS, "a, b = Split(x)", 9, 13),
    case("split-unevenly", ROWS, "a, b, c = Split<num_outputs=3>(x)", 18, least={"n": 5}),
    case("split-what-was-joined", TWO_LISTS,
         f"{SIZES} t = Shape<end=1>(z); parts = Concat<axis=0>(t, len); j = Concat<axis=0>(x, z);"
         "a, b = Split(j, parts)"),
    case("tile", GRID, "y = Tile(x, $[2,3])", 9, 13),
    case("tile-by-length", ROWS, f"{SIZES} y = Tile($rand[2], len); {SUM_OUT}"),
    case("tile-by-own-length", "float[m] x", f"{SIZES} y = Tile(x, len)"),
    case("expand", "float[n,1] x", f"y = Expand(x, $[2,1,3]); {SUM_OUT}", 9, 13),
    case("expand-to-lengths", GRID, f"s = Shape(x); y = Expand($[1.5], s); {SUM_OUT}"),
    case("squeeze", "float[1,n] x", "a = Squeeze<axes=[0]>(x); y = Unsqueeze<axes=[1]>(a)", 11),
    case("squeeze-a-length-of-1", ROWS, "y = Squeeze(x)", may_refuse=True),
    case("merge-outermost", ROWS, f"{MERGE} y = Softmax(f)"),
    case("merge-innermost", "float[3,n] x", "y = Reshape(x, $[-1])", 9, 21),
    case("merge-three", "float[k,n,2,m] x", "y = Flatten<axis=1>(x); z = Flatten<axis=3>(x)", 9),
    case("merge-then-reduce", GRID, f"{MERGE} a = ReduceMean(f); b = Softmax(f); c = ArgMax(f)"),
    case("merge-then-order", GRID, f"{MERGE} a = CumSum(f, $0); b = Slice(f, $[1], $[-1])"),
    case("merge-then-gather", f"{GRID}, int64[3] i", f"{MERGE} y = Gather(f, i)", values=INDICES),
    case("merge-then-concat", GRID, f"{MERGE} y = Concat<axis=0>(f, $[1.0], f)"),
    case("merge-then-conv", GRID,
         "f = Reshape(x, $[1,1,-1]); y = Conv<pads=[1,1]>(f, $rand[1,1,3])"),
    case("merge-in-two-orders", GRID,
         f"{MERGE} t = Transpose(x); g = Reshape(t, $[-1]); y = Sub(f, g)"),
    case("merge-meets-range", GRID,
         f"{MERGE} c = Size(x); r = Range($0, c, $1); p = Cast<to={FLOAT}>(r); y = Add(f, p)"),
    case("merge-gemm-split", "float[m,n,3] x",
         "f = Reshape(x, $[-1,3]); g = Gemm(f, $rand[3,2], $rand[2]); s = Shape<end=2>(x);"
         "t = Concat<axis=0>(s, $[2]); y = Reshape(g, t)"),
    case("swap-sizes", GRID, "s = Shape(x); t = Gather(s, $[1,0]); y = Reshape(x, t)"),
    case("split-heads", "float[m,n,4] x",
         "h = Reshape(x, $[0,0,2,2]); t = Transpose<perm=[0,2,1,3]>(h);"
         "s = Shape<start=1, end=2>(x); u = Concat<axis=0>($[-1], s, $[2]); y = Reshape(t, u)"),
    case("split-length-outside", "float[n] x", "y = Reshape(x, $[-1,2])"),
    case("split-length-inside", "float[n] x", "y = Reshape(x, $[2,-1])"),
    case("split-limit-does-not-divide", "float[n] x", "y = Reshape(x, $[-1,3])", may_refuse=True),
    case("regroup-across", "float[n,6] x", "y = Reshape(x, $[3,-1,2])"),
    *(case(f"depth-to-space-{mode}", "float[1,8,n,m] x",
           f'y = DepthToSpace<blocksize=2, mode="{mode}">(x); {SUM_OUT}', 13)
      for mode in ("DCR", "CRD")),
    case("space-to-depth", IMAGE, "y = SpaceToDepth<blocksize=2>(x)", pad={"m": 4}),
]

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def recurrent(op, direction, *opsets, inputs="float[n,2,3] x", more="", name="", **settings):
    ways, rows = 2 if direction == "bidirectional" else 1, 2 * GATES[op]
    weights = f"$rand[{ways},{rows},3], $rand[{ways},{rows},2], $rand[{ways},{2 * rows}]"
    outputs = "y, h, c" if op == "LSTM" else "y, h"
    nodes = f'{outputs} = {op}<hidden_size=2, direction="{direction}">(x, {weights}{more})'
    return case(f"{op}-{direction}{name}", inputs, nodes, *opsets, **settings)


RECURRENT = [
    *(case(f"cumsum-{reverse}{exclusive}", ROWS,
           f"y = CumSum<reverse={reverse}, exclusive={exclusive}>(x, $0)", 11 + 3 * exclusive)
      for reverse in (0, 1) for exclusive in (0, 1)),
    *(recurrent(op, way, 14) for op in GATES for way in ("forward", "reverse", "bidirectional")),
    recurrent("LSTM", "bidirectional", 9, 22, inputs="float[n,k,3] x", name="-padded-batch"),
    recurrent("GRU", "reverse", inputs="float[n,2,3] x, float[1,2,2] first", more=', "", first',
              name="-first-state"),
    recurrent("LSTM", "bidirectional", inputs="float[n,k,3] x, int32[k] lens", more=", lens",
              name="-own-lengths", values={"lens": length_up_to("n")}),
    case("reverse-sequence", "float[n,k] x, int64[k] lens", "y = ReverseSequence(x, lens)",
         values={"lens": length_up_to("n")}),
    case("reverse-whole-sequence", "float[n,1] x", f"{SIZES} y = ReverseSequence(x, len)"),
]

SIZE_AS_VALUE = [
    case("shape-is-an-output", GRID, "a = Shape(x); b = Size(x)", 9, 21),
    case("shape-part", "float[2,n,m] x", "y = Shape<start=-2, end=-1>(x)", 15),
    case("divisor", ROWS, f"{SIZE} f = Cast<to={FLOAT}>(len); r = Sqrt(f); y = Div(x, r)", 9, 18),
    case("value-and-shape", GRID,
         f"{SIZE} f = Cast<to={FLOAT}>(len); y = Expand(f, s); {SUM_OUT}"),
    case("size-of-a-result", SIGNAL,
         "c = Conv<strides=[2], pads=[1,1]>(x, $rand[1,2,3]); y = Shape(c)"),
    case("condition", ROWS, f"{SIZE} c = Greater(len, $4); y = Where(c, x, $0.5)"),
    case("ones", GRID, "s = Shape(x); o = ConstantOfShape<value=float[1]{1}>(s); y = ReduceSum(o)",
         9, 21),
    case("peaks-at-the-shortest", ROWS,
         f"{SIZES} rest = Sub($12, len); y = Expand($1.0, rest); {SUM_OUT}"),
    case("peaks-in-the-middle", ROWS,
         f"{SIZES} rest = Sub($9, len); area = Mul(rest, len); y = Expand($1.0, area); {SUM_OUT}"),
    case("through-float", ROWS,
         f"{SIZES} f = Cast<to={FLOAT}>(len); h = Mul(f, $0.5); c = Ceil(h);"
         f"e = Cast<to={INT64}>(c); y = Slice(x, $[0], e); {SUM_OUT}"),
    case("positions", ROWS, f"{SIZE} r = Range($0, len, $1); y = Gather($rand[8,2], r)", 11),
    case("range-downwards", ROWS, f"{SIZE} y = Range(len, $0, $-2); {SUM_OUT}"),
    case("range-float", ROWS,
         f"{SIZE} f = Cast<to={FLOAT}>(len); y = Range($0.0, f, $1.0); {SUM_OUT}"),
    case("range-to-the-end-of-a-table", TWO_LISTS,
         f"{SIZE} t = Shape(z); w = Gather(t, $0); e = Add(len, w); r = Range(len, e, $1);"
         "y = Gather($rand[13], r)"),
    case("causal-mask", "float[n,n] x",
         f"{SIZE} r = Range($0, len, $1); col = Unsqueeze(r, $[1]); seen = LessOrEqual(r, col);"
         "w = Where(seen, x, $-1.0e9); y = Softmax(w)"),
]

TYPES = [
    case("float16", "float16[n,3] x",
         "a = ReduceMean(x, $[0]); b = Softmax<axis=0>(x); c = ReduceMax(x, $[0])", **HALF),
    case("float16-sum-would-overflow", "float16[n] x", "y = ReduceMean(x)",
         values={"x": one_of(30000, 40000)}, **HALF),
    case("float16-matmul", "float16[2,n] x, float16[n,2] z", "y = MatMul(x, z)", **HALF),
    case("float64", "double[n,3] x", "a = ReduceMean(x, $[0]); b = Softmax<axis=0>(x)"),
    case("bool-any-all", "bool[n,3] x", "a = ReduceMax(x, $[0]); b = ReduceMin(x, $[0])", 20),
    case("bool-count", "bool[n] x", f"i = Cast<to={INT32}>(x); y = ReduceSum(i)"),
    case("bool-moves", "bool[n,m] x", "a = Concat<axis=0>(x, x); b = Pad(x, $[0,0,1,1])"),
    case("int8", "int8[n,3] x", "a = ReduceMax(x, $[0]); b = ArgMin(x); c = Pad(x, $[0,0,2,0])"),
    case("int8-max-pool", "int8[1,1,n,m] x", "y = MaxPool<kernel_shape=[2,2], pads=[0,0,1,1]>(x)"),
    case("uint8", "uint8[n,3] x", "a = ReduceMin(x, $[0]); b = ArgMax(x)"),
    case("int16-div", "int16[n] x", "y = Div($int16:100, x)"),
]

CACHE = "float[1,n,4] x, float[1,past,4] old, int64[1,total] mask"
JOIN = "keys = Concat<axis=1>(old, x); present = Identity(keys);"
SCORES = "t = Transpose<perm=[0,2,1]>(keys); scores = MatMul(x, t);"
TOGETHER = [
    case("cache", CACHE,
         f"{JOIN} {SCORES} seen = Cast<to={BOOL}>(mask); w = Where(seen, scores, $-1.0e9);"
         "p = Softmax<axis=2>(w); y = MatMul(p, keys)", 11, 18, values={"mask": one_of(0, 1, 1)}),
    case("cache-causal", CACHE,
         f"{JOIN} {SCORES} s = Shape(old); b = Gather(s, $1); u = Shape(mask); e = Gather(u, $1);"
         "at = Range(b, e, $1); all = Range($0, e, $1); col = Unsqueeze(at, $[1]);"
         "seen = LessOrEqual(all, col); w = Where(seen, scores, $-1.0e9); p = Softmax(w);"
         "a = MatMul(p, keys); y = Gather<axis=1>(a, $-1)"),
    case("cache-positions-from-mask", CACHE,
         f"{JOIN} sums = CumSum(mask, $1); s = Shape<start=1, end=2>(x); b = Neg(s);"
         f"at = Slice(sums, b, $[{END}], $[1]); e = Gather($rand[15,4], at); y = Add(x, e)",
         values={"mask": one_of(0, 1, 1)}),
    case("cache-sliding", "float[n,2] x, float[past,2] old",
         f"keys = Concat<axis=0>(old, x); y = Slice(keys, $[-4], $[{END}])"),
    case("cache-empty-sum", "float[past,2] x", "y = ReduceSum(x, $[0])"),
    case("free-batch-mean", "float[batch,n,3] x", "a = ReduceMean(x, $[1]); b = ReduceMean(x)"),
    case("free-batch-moves", "float[batch,n] x", "a = Concat<axis=1>(x, x); b = Softmax(x)"),
    case("free-batch-merged", "float[batch,n,3] x",
         "f = Reshape(x, $[-1,3]); g = Gemm(f, $rand[3,3]); s = Shape(x); h = Reshape(g, s);"
         "y = ReduceMax(h, $[1])"),
    # An empty batch aborts ONNX Runtime.
    recurrent("GRU", "bidirectional", inputs="float[n,batch,3] x", name="-free-batch",
              least={"batch": 1}),
    case("pinned-beside-padded", "float[rows,n] x", "y = ReduceMean(x)", pin={"rows": 3}),
    case("limit-is-1", ROWS, "a = ReduceMean(x); b = Concat<axis=0>(x, x)", pad={"n": 1}),
]
# fmt: on


@each_case(ELEMENTWISE)
def test_elementwise(case, tmp_path):
    assert_rewritten(case, tmp_path)


@each_case([case("int32", "int32[n] x", "y = Div(x, $int32:-1)")])
def test_padding_does_not_overflow_a_division(case, tmp_path):
    """The smallest integer divided by -1 kills ONNX Runtime with SIGFPE, hence the child."""
    spawn = multiprocessing.get_context("spawn")
    child = spawn.Process(target=assert_rewritten, args=(case, tmp_path))
    child.start()
    child.join()
    assert child.exitcode == 0, f"the comparison of the models in {tmp_path} failed or was killed"


@each_case(REDUCE)
def test_reduce(case, tmp_path):
    assert_rewritten(case, tmp_path)


@each_case(NORMALISE)
def test_normalise(case, tmp_path):
    assert_rewritten(case, tmp_path)


@each_case(CONTRACT)
def test_contract(case, tmp_path):
    assert_rewritten(case, tmp_path)


@each_case(WINDOW)
def test_window(case, tmp_path):
    assert_rewritten(case, tmp_path)


@each_case(RESIZE)
def test_resize(case, tmp_path):
    assert_rewritten(case, tmp_path)


@each_case(PAD)
def test_pad(case, tmp_path):
    assert_rewritten(case, tmp_path)


@each_case(INDEX)
def test_index(case, tmp_path):
    assert_rewritten(case, tmp_path)


@each_case(SLICE)
def test_slice(case, tmp_path):
    assert_rewritten(case, tmp_path)


@each_case(REGROUP)
def test_regroup(case, tmp_path):
    assert_rewritten(case, tmp_path)


@each_case(RECURRENT)
def test_recurrent(case, tmp_path):
    assert_rewritten(case, tmp_path)


@each_case(SIZE_AS_VALUE)
def test_size_as_value(case, tmp_path):
    assert_rewritten(case, tmp_path)


@each_case(TYPES)
def test_types(case, tmp_path):
    assert_rewritten(case, tmp_path)


@each_case(TOGETHER)
def test_several_kinds_of_dimension(case, tmp_path):
    assert_rewritten(case, tmp_path)
