"""Nodes with one attribute or parameter left open, as `$`, to be filled with good and bad values.

Each is its opset, the graph's inputs, its nodes and its initializers, between bars.
"""

import re

import onnx

SIGNAL = "float[1,2,4] x"
IMAGE = "float[1,4,2,2] x"
TABLE = "float[2,4] x"
DOUBLE = "float[4] s = {1,1,2,2}"
QUANTIZED = "float s = {1}, uint8 z = {0}"
CELL = "float[2,1,2] x, float[1,{0},2] w, float[1,{0},1] r"
PADDINGS = "NOTSET SAME_UPPER SAME_LOWER VALID"
ACTIVATIONS = (
    "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu Softsign "
    "Softplus"
)
REDUCTIONS = "none add mul max min"
TRANSFORMS = "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT"
BRANCHES = "BRANCH_LEQ BRANCH_LT BRANCH_GTE BRANCH_GT BRANCH_EQ BRANCH_NEQ"
ALPHAS = "activation_alpha = [1.0], activation_beta = [1.0]"
TREE = """nodes_treeids = [0,0,0], nodes_nodeids = [0,1,2], nodes_featureids = [0,0,0],
    nodes_values = [0.5,0.0,0.0], nodes_truenodeids = [1,0,0], nodes_falsenodeids = [2,0,0]"""
STUMP = 'nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"]'
ANY_STUMP = 'nodes_modes = ["$", "LEAF", "LEAF"]'
REGRESSOR = f"""ai.onnx.ml.TreeEnsembleRegressor<{TREE}, n_targets = 1, target_treeids = [0,0],
    target_nodeids = [1,2], target_ids = [0,0], target_weights = [0.25,0.5]"""
CLASSIFIER = f"""ai.onnx.ml.TreeEnsembleClassifier<{TREE}, classlabels_int64s = [0,1],
    class_treeids = [0,0], class_nodeids = [1,2], class_ids = [0,1], class_weights = [0.25,0.5]"""
LINE = "coefficients = [1.0,1.0,1.0,1.0]"
PLANES = "coefficients = [1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0], classlabels_ints = [0,1]"
MACHINE = "rho = [0.0], kernel_params = [1.0,1.0,1.0]"
NGRAMS = "ngram_counts = [0], ngram_indexes = [0], pool_int64s = [1]"
UNIGRAMS = f"{NGRAMS}, min_gram_length = 1, max_gram_length = 1, max_skip_count = 0"


def build(text, value=""):
    opset, inputs, nodes, *stored = text.replace("$", value).split("|")
    initializers = f"<{stored[0]}>" if stored else ""
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": {opset}, "ai.onnx.ml": 3, "com.microsoft": 1]>
        g ({inputs}) => (float[] y) {initializers} {{ {nodes} }}"""
    )
    model.graph.output[0].ClearField("type")
    return model


def name_of(text):
    """The opset and the last operator."""
    opset, _, nodes, *_ = text.split("|")
    return opset + "-" + re.findall(r"= (?:\w+\.)*([A-Z]\w+)", nodes)[-1]


# For each attribute that is one of a few words, the words that ONNX defines and that run.
WORDS = {
    f'21|{SIGNAL}|y = AveragePool<kernel_shape = [2], auto_pad = "$">(x)': PADDINGS,
    f'21|{SIGNAL}|y = LpPool<kernel_shape = [2], auto_pad = "$">(x)': PADDINGS,
    f'21|{SIGNAL}|y = MaxPool<kernel_shape = [2], auto_pad = "$">(x)': PADDINGS,
    f'21|{SIGNAL}|y = Conv<auto_pad = "$">(x, x)': PADDINGS,
    '21|float[2,2,4] x|y = ConvTranspose<auto_pad = "$">(x, x)': PADDINGS,
    '21|uint8[1,2,4] x|y = ConvInteger<auto_pad = "$">(x, x)': PADDINGS,
    f'21|uint8[1,2,4] x|y = QLinearConv<auto_pad = "$">(x,s,z,x,s,z,s,z)|{QUANTIZED}': PADDINGS,
    '21|uint8[2] x|y = BitShift<direction = "$">(x, x)': "LEFT RIGHT",
    f'24|{TABLE}|y = Cast<to = 11, round_mode = "$">(x)': "up",
    f'24|{TABLE}, double d|y = CastLike<round_mode = "$">(x, d)': "up down nearest",
    f'27|{SIGNAL}, float[2,1,2] w|y, s = CausalConvWithState<activation = "$">(x, w)': (
        "none silu swish"
    ),
    f'21|{IMAGE}|y = DepthToSpace<blocksize = 2, mode = "$">(x)': "DCR CRD",
    f'28|{IMAGE}|y = SpaceToDepth<blocksize = 2, mode = "$">(x)': "DCR CRD",
    f'21|{TABLE}|y = Gelu<approximate = "$">(x)': "none tanh",
    f'16|{IMAGE}|y = GridSample<mode = "$">(x, x)': "bilinear nearest bicubic",
    f'20|{IMAGE}|y = GridSample<mode = "$">(x, x)': "linear nearest cubic",
    f'20|{IMAGE}|y = GridSample<padding_mode = "$">(x, x)': "zeros border reflection",
    f"""27|{SIGNAL}|y, s = LinearAttention<q_num_heads = 1, kv_num_heads = 1,
        update_rule = "$">(x, x, x)""": "linear",
    f'21|{TABLE}, int64[2] t|y = NegativeLogLikelihoodLoss<reduction = "$">(x, t)': "none sum mean",
    f'21|{TABLE}, int64[2] t|y = SoftmaxCrossEntropyLoss<reduction = "$">(x, t)': "none sum mean",
    f'18|{TABLE}|y = Pad<mode = "$">(x, p)|int64[4] p = {{0,1,0,0}}': "constant reflect edge wrap",
    f'10|{IMAGE}|y = Resize<mode = "$">(x, s)|{DOUBLE}': "nearest linear",
    f'19|{IMAGE}|y = Resize<mode = "$">(x, , s)|{DOUBLE}': "nearest linear cubic",
    f'19|{IMAGE}|y = Resize<nearest_mode = "$">(x, , s)|{DOUBLE}': (
        "round_prefer_floor round_prefer_ceil floor ceil"
    ),
    f'19|{IMAGE}|y = Resize<nearest_mode = "$", mode = "linear">(x, , s)|{DOUBLE}': "floor",
    f"""19|{IMAGE}|y = Resize<coordinate_transformation_mode = "$">(x, r, s)|{DOUBLE},
        float[8] r = {{0,0,0,0,1,1,1,1}}""": (
        "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric "
        "tf_half_pixel_for_nn tf_crop_and_resize"
    ),
    f'19|{IMAGE}|y = Resize<keep_aspect_ratio_policy = "$">(x, , , s)|int64[4] s = {{1,4,2,2}}': (
        "stretch not_larger not_smaller"
    ),
    f'9|{IMAGE}|y = Upsample<mode = "$">(x, s)|{DOUBLE}': "nearest linear",
    f'21|{IMAGE}, float[1,4] r|y = RoiAlign<mode = "$">(x, r, b)|int64[1] b = {{0}}': "avg max",
    f"""21|{IMAGE}, float[1,4] r|y = RoiAlign<coordinate_transformation_mode = "$">(x, r, b)
        |int64[1] b = {{0}}""": "half_pixel output_half_pixel",
    f'21|{TABLE}, int64[2,4] i|y = ScatterElements<reduction = "$">(x, i, x)': REDUCTIONS,
    f'21|{TABLE}, int64[2,1] i|y = ScatterND<reduction = "$">(x, i, x)': REDUCTIONS,
    f'24|{SIGNAL}|y = TensorScatter<mode = "$">(x, x)': "linear circular",
    """21|float f|y = StringNormalizer<case_change_action = "$", locale = "C">(t)
        |string[1] t = {"a"}""": "LOWER UPPER NONE",
    f'21|int64[2] x|y = TfIdfVectorizer<{UNIGRAMS}, mode = "$">(x)': "TF IDF TFIDF",
    f'21|{TABLE}|y = ai.onnx.ml.Normalizer<norm = "$">(x)': "MAX L1 L2",
    f'21|{TABLE}|y = ai.onnx.ml.LinearRegressor<{LINE}, post_transform = "$">(x)': TRANSFORMS,
    f"""21|{TABLE}|y, z = ai.onnx.ml.LinearClassifier<{PLANES}, intercepts = [0.0,0.0],
        post_transform = "$">(x)""": TRANSFORMS,
    f'21|{TABLE}|y = {REGRESSOR}, {STUMP}, post_transform = "$">(x)': TRANSFORMS,
    f'21|{TABLE}|y = {REGRESSOR}, {STUMP}, aggregate_function = "$">(x)': "AVERAGE SUM MIN MAX",
    f"21|{TABLE}|y = {REGRESSOR}, {ANY_STUMP}>(x)": BRANCHES,
    f'21|{TABLE}|y, z = {CLASSIFIER}, {STUMP}, post_transform = "$">(x)': TRANSFORMS,
    f"21|{TABLE}|y, z = {CLASSIFIER}, {ANY_STUMP}>(x)": BRANCHES,
}
for name, words in (("post_transform", TRANSFORMS), ("kernel_type", "LINEAR POLY RBF SIGMOID")):
    chosen = f'{MACHINE}, {name} = "$"'
    WORDS[f"21|{TABLE}|y = ai.onnx.ml.SVMRegressor<{LINE}, {chosen}>(x)"] = words
    WORDS[f"21|{TABLE}|y, z = ai.onnx.ml.SVMClassifier<{PLANES}, {chosen}>(x)"] = words
for op, gates, others in (("RNN", 1, 0), ("GRU", 3, 1), ("LSTM", 4, 2)):
    cell = f"21|{CELL.format(gates)}|y = {op}<hidden_size = 1"
    rest = ', "Tanh"' * others
    WORDS[f'{cell}, direction = "$">(x, w, r)'] = "forward reverse"
    WORDS[f'{cell}, {ALPHAS}, activations = ["$"{rest}]>(x, w, r)'] = ACTIVATIONS

HEADS = "float[1,2,3,4] x"
TOKENS = "float[1,3,4] x"
PROJECTED = f"{TOKENS}, float[4,12] w, float[12] b"
MULTI_HEAD = "com.microsoft.MultiHeadAttention<num_heads = 2>"
FUSED = "com.microsoft.Attention<num_heads = 2>"
LINEAR = 'LinearAttention<q_num_heads = 1, kv_num_heads = 1, update_rule = "$">'
CROP = 'Resize<coordinate_transformation_mode = "tf_crop_and_resize">'
BOXES = "float[1,2,4] b, float[1,1,2] s"
NOTHING = "float[0] e = {}"
HALVES = "int64[2] s = {2,2}"
FLAGS = ("0 1", "-1 2")
POSITIVE = ("1", "-1 0")

# The values that run, and those that ONNX rules out.
VALUES = {
    f"21|{IMAGE}|y = DepthToSpace<blocksize = $>(x)": ("1 2", "-1 0 3"),
    "21|float[1,$,2,2] x|y = DepthToSpace<blocksize = 2>(x)": ("4 8", "3 6"),
    "21|float[1,1,$] x|y = SpaceToDepth<blocksize = 2>(x)": ("2,4", "1,2 2,1 3,2 2,3"),
    f'19|{TABLE}|y = Pad<mode = "reflect">(x, p)|int64[4] p = {{$}}': (
        "0,3,0,3 1,0,1,0 0,-1,0,2",
        "0,4,0,0 0,0,2,0",
    ),
    f'21|{TABLE}|y = Pad<mode = "reflect">(x, p, , a)|int64[2] p = {{$}}, int64[1] a = {{-1}}': (
        "3,3",
        "0,4",
    ),
    f'19|{TABLE}|y = Pad<mode = "$">(x, p)|int64[4] p = {{0,9,0,0}}': ("edge wrap", "reflect"),
    f"10|{IMAGE}|y = Resize(x, s)|float[4] s = {{1,1,1,$}}": ("0.5 2", "-1 0"),
    f"19|{IMAGE}|y = Resize(x, , s)|float[4] s = {{1,1,1,$}}": ("0.1 2", "-1 0"),
    f"19|{IMAGE}|y = {CROP}(x, $, s)|{DOUBLE}, float[8] r = {{0,0,0,0,1,1,1,1}}": ("r", "s"),
    f"9|{IMAGE}|y = Upsample(x, s)|float[4] s = {{1,1,1,$}}": ("1 1.5", "0 0.5"),
    f"7|{IMAGE}|y = Upsample<scales = [1.0,1.0,1.0,$]>(x)": ("1.0", "0.5"),
    f"$|{TABLE}|y, z = Split(x)": ("13", "18 21"),
    f"$|{TABLE}|r = Relu(x) y, z = Split(r)": ("13", "18"),
    f"18|{TABLE}|y, z = Split<axis = 1, num_outputs = 2>($)|{HALVES}": ("x", "x,s"),
    f"18|{TABLE}|y, z = Split<axis = 1, num_outputs = $>(x)": ("2", "0 3 4"),
    f"21|{TABLE}|s = SplitToSequence(x, k) y = SequenceLength(s)|int64 k = {{$}}": POSITIVE,
    f"$|{TABLE}|y = Mod(x, x)": ("28", "10 13 27"),
    "13|$[2] x|y = Mod(x, x)": ("int32 uint8", "float double float16"),
    "13|int32[2] x|y = Mod<fmod = $>(x, x)": FLAGS,
    f"23|{HEADS}, float[$] m|y = Attention(x, x, x, m)": ("3,3 2,3,3", "3,2 3,4 2,3 3,3,3"),
    f"23|{HEADS}, bool[3,$] m|y, k, v = Attention(x, x, x, m, x, x)": ("6", "3 7"),
    f"24|{HEADS}, float[3,$] m|y = Attention(x, x, x, m)": ("3", "4"),
    "23|double[1,2,3,4] x, double[$] m|y = Attention(x, x, x, m)": ("3,3 3,1 1,3", "3,2 3,4 2,3"),
    f"25|{HEADS}, float[$] m|y = Attention(x, x, x, m)": ("3,2 3,3 3,4", "2,3 3,3,3"),
    f"24|{HEADS}, int64[1] n|y, k, v = Attention(x, x, x, , $)": ("x,x", "x x,x,n"),
    f"23|{TOKENS}|y = Attention<q_num_heads = $, kv_num_heads = $>(x, x, x)": ("1 2", "0 3 5"),
    f"25|{HEADS}|y = Attention<left_window_size = $>(x, x, x)": ("-1 0", "-2"),
    f"25|{HEADS}|y = Attention<right_window_size = $>(x, x, x)": ("-1 0", "-2"),
    f"21|{TOKENS}, int32[$] m|y = {MULTI_HEAD}(x, x, x, , m)": ("1 1,3 1,3,3", "1,1 1,4 2,3 1,3,4"),
    f"21|{TOKENS}, float[$] m|y = {MULTI_HEAD}(x, x, x, , , m)": (
        "1,2,3,3 1,1,3,3",
        "1,2,3,4 1,2,3,1 1,2,1,3 1,3,3,3",
    ),
    f"""21|{TOKENS}, float[1,2,5,2] p, int32[$] m
        |y, k, v = {MULTI_HEAD}(x, x, x, , m, , p, p)""": ("1,8 1,3,8", "1,5 1,3,3"),
    f"21|{PROJECTED}, int32[$] m|y = {FUSED}(x, w, b, m)": ("1 1,3 1,3,3", "1,4 1,3,4 1,2,3"),
    f"21|{PROJECTED}, float[1,$] m|y = {FUSED}(x, w, b, , , m)": ("2,3,3 1,3,3", "2,3,4 2,1,3"),
    f"27|{SIGNAL}|y, s = {LINEAR}(x, x, x)": ("linear", "gated delta gated_delta"),
    f"27|{SIGNAL}, float[1,2,1] d|y, s = {LINEAR}(x, x, x, , d, d)": (
        "gated_delta",
        "linear gated delta",
    ),
    f"23|{TOKENS}, float[1,3,1] c|y = RotaryEmbedding<num_heads = $>(x, c, c)": ("2", "-1 0"),
    f"23|{HEADS}, float[1,3,2] c|y = RotaryEmbedding<rotary_embedding_dim = $>(x, c, c)": (
        "0 4",
        "-1",
    ),
    "21|float[2,2,4] x|y = ConvTranspose<strides = [2], output_padding = [$]>(x, x)": FLAGS,
    "21|float[2,2,4] x|y = ConvTranspose<output_shape = [$]>(x, x)": ("7", "7,7 2,2,2,7"),
    "21|float[1,3,4] x, float[3,1,2] w|y = ConvTranspose<group = $>(x, w)": ("1 3", "0 2"),
    "22|float[1,2,2,2] x, float[1,2,1,1] w|y = DeformConv<offset_group = $>(x, w, x)": POSITIVE,
    f"21|{SIGNAL}|y, i = MaxPool<kernel_shape = [2], storage_order = $>(x)": FLAGS,
    f"21|{IMAGE}|y = MaxRoiPool<pooled_shape = [$]>(x, r)|float[1,5] r = {{0,0,0,1,1}}": (
        "1,1",
        "0,1 1 1,1,1",
    ),
    f"""21|{IMAGE}, float[1,4] r|y = RoiAlign<sampling_ratio = $>(x, r, b)
        |int64[1] b = {{0}}""": ("0 2", "-1"),
    f"21|{BOXES}|y = NonMaxSuppression<center_point_box = $>(b, s)": FLAGS,
    f"21|{BOXES}|y = NonMaxSuppression(b, s, m, t)|int64[1] m = {{2}}, float[1] t = {{$}}": (
        "0 1",
        "-0.5 1.5",
    ),
    f"21|{IMAGE}|y = LRN<size = $>(x)": POSITIVE,
    f"21|{TABLE}|y = LpNormalization<p = $>(x)": ("1 2", "0 3"),
    f"21|{TABLE}|y = LpNormalization<axis = $>(x)": ("-2 1", "-3 2"),
    f"11|{TABLE}|y = Softmax<axis = $>(x)": ("-2 1", "-3 2"),
    f"21|{IMAGE}, float[4] s|y = GroupNormalization<num_groups = $>(x, s, s)": ("1 2", "-1 0 3"),
    f"15|{IMAGE}, float[4] s|$ = BatchNormalization(x, s, s, s, s)": ("y", "y,m,v"),
    f"15|{IMAGE}, float[4] s|$ = BatchNormalization<training_mode = 1>(x,s,s,s,s)": ("y,m,v", "y"),
    f"21|{TABLE}|y = Dropout(x, r, t)|float r = {{$}}, bool t = {{1}}": ("0 0.5", "-0.5 1"),
    f"21|{TABLE}|y = Transpose<perm = [$]>(x)": ("1,0", "-1,0 0,0 0,2 0"),
    f"21|{TABLE}|y = Reshape<allowzero = $>(x, s)|int64[2] s = {{0,-1}}": ("0", "1"),
    "21|float[2,2,2] x, int64[2] n|y = ReverseSequence<batch_axis = $>(x, n)": ("-1 1", "0 2"),
    "24|float[2,2,4] x|y = TensorScatter<axis = $>(x, x)": ("1 -1", "0 -3"),
    f"9|{TABLE}|y, i = TopK<k = $>(x)": POSITIVE,
    f"21|{TABLE}|y = CumSum<exclusive = $>(x, a)|int64 a = {{0}}": FLAGS,
    f"21|{TABLE}|y = CumSum<reverse = $>(x, a)|int64 a = {{0}}": FLAGS,
    f"21|{TABLE}|y = Multinomial<dtype = $>(x)": ("6 7", "1"),
    f"21|{TABLE}|y = ConstantOfShape<value = $>(s)|{HALVES}": ("float[1]{1}", "float[2]{1,2}"),
    '21|float[2,2] x|y = Einsum<equation = "$">(x)': ("ij->ji ii->i", "ij->ii ij->k i1->i"),
    "21|float[1,4,$] x|y = DFT(x)": ("1 2", "3"),
    "17|float[1,4,1] x|y = DFT<axis = $>(x)": ("1 -2", "-1 2"),
    "21|float[1,8,$] x|y = STFT<onesided = 0>(x, n, , n)|int64 n = {4}": ("1 2", "3"),
    "21|float[1,8,1] x|y = STFT(x, s, , n)|int64 s = {$}, int64 n = {4}": POSITIVE,
    "21|float[1,8,1] x|y = STFT(x, s, , n)|int64 s = {2}, int64 n = {$}": ("4", "-1"),
    f"21|{TABLE}, float[4] s|y = QuantizeLinear<block_size = $>(x, s)": ("0", "-1"),
    f"21|{TABLE}|y = QuantizeLinear<output_dtype = $>(x, s, z)|{QUANTIZED}": ("0 2", "3"),
    f"""21|int64[2] x|y = TfIdfVectorizer<{NGRAMS}, mode = "TF", min_gram_length = $,
        max_gram_length = $, max_skip_count = $>(x)""": POSITIVE,
    "21|float[2,$] x|y = ai.onnx.ml.Scaler<scale = [1.0,1.0], offset = [0.0,0.0]>(x)": ("2", "1 3"),
    f"21|{TABLE}|y = ai.onnx.ml.LinearRegressor<{LINE}, targets = $>(x)": ("1", "2"),
    f"21|{TABLE}|y = ai.onnx.ml.ZipMap<classlabels_int64s = [$]>(x)": ("1,2,3,4", "1,2"),
    "21|int64[2] x|y = ai.onnx.ml.LabelEncoder<keys_int64s = [1,2], values_int64s = [$]>(x)": (
        "1,2",
        "1",
    ),
    '21|int64[2] x|y = ai.onnx.ml.CategoryMapper<cats_strings = ["a"], cats_int64s = [$]>(x)': (
        "1",
        "1,2",
    ),
}
for opset in (11, 13, 19):
    VALUES[f"{opset}|{IMAGE}|y = Resize(x, e, $)|{DOUBLE}, int64[4] z = {{1,4,4,4}}, {NOTHING}"] = (
        "s e,z",
        "s,z e",
    )
for op in ("AveragePool", "LpPool", "MaxPool"):
    VALUES[f"21|{SIGNAL}|y = {op}<kernel_shape = [2], pads = [$]>(x)"] = ("0,0 1,1", "-1,0 1")
for convolution in (
    f"21|{SIGNAL}|y = Conv<@>(x, x)",
    "21|float[2,2,4] x|y = ConvTranspose<@>(x, x)",
    "21|uint8[1,2,4] x|y = ConvInteger<@>(x, x)",
    f"21|uint8[1,2,4] x|y = QLinearConv<@>(x,s,z,x,s,z,s,z)|{QUANTIZED}",
):
    for attributes, values in {
        "group = $": POSITIVE,
        "strides = [$]": POSITIVE,
        "dilations = [$]": POSITIVE,
        "pads = [$]": ("0,0 1,1", "-1,1"),
        'pads = [0,0], auto_pad = "$"': ("NOTSET", "VALID SAME_UPPER"),
    }.items():
        VALUES[convolution.replace("@", attributes)] = values
for op, gates, counts in (("RNN", 1, (1, 3)), ("GRU", 3, (2, 4)), ("LSTM", 4, (3, 2))):
    cell = f"21|{CELL.format(gates)}|y = {op}"
    VALUES[f"{cell}<hidden_size = $>(x, w, r)"] = POSITIVE
    VALUES[f"{cell}<hidden_size = 1, layout = $>(x, w, r)"] = ("0", "-1 2")
    VALUES[f"{cell}<hidden_size = 1, activations = [$]>(x, w, r)"] = tuple(
        ",".join(['"Tanh"'] * count) for count in counts
    )

# ONNX Runtime refuses these, but the specification of their opset allows them.
ALLOWED = [
    f'18|{TABLE}|y = Pad<mode = "reflect">(x, p)|int64[4] p = {{0,4,0,0}}',
    f"23|{HEADS}, float[3,1] m|y = Attention(x, x, x, m)",
    f"24|{HEADS}, float[3,2] m|y = Attention(x, x, x, m)",
    f"21|{SIGNAL}|y = MaxPool<kernel_shape = [2], pads = [0,2]>(x)",
    f"21|{IMAGE}|y = LRN<size = 2>(x)",
    f"19|{IMAGE}|y = Resize<antialias = 1>(x, , s)|{DOUBLE}",
    f'24|{TABLE}|y = Cast<to = 11, round_mode = "down">(x)',
    f"21|{TABLE}|y = Dropout(x, r)|float r = {{1}}",
    f"21|{CELL.format(1)}|y = RNN<hidden_size = 1, layout = 1>(x, w, r)",
]

# The specification rules these out, but ONNX Runtime runs them.
TOLERATED = [
    f"18|{TABLE}|s = Shape(x) a = Abs(s) r = Reshape(x, a) y, z = Split(r)",
    f'21|{CELL.format(1)}|y = RNN<hidden_size = 1, activations = ["Tanh", "Other"]>(x, w, r)',
    f'10|{IMAGE}|y = Resize<mode = "cubic">(x, s)|{DOUBLE}',
]
