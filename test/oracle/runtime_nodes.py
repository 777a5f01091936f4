"""One model for each form of ONNX Runtime's own operators that runs on a CPU."""

import numpy as np
from runtime_models import (
    HEAD,
    HEADS,
    HIDDEN,
    VOCABULARY,
    cached_group_query_attention,
    decoder,
    free,
    single_node,
    weights,
    whisper_graphs,
)

u8, i8, i32, i64 = np.uint8, np.int8, np.int32, np.int64
SCALE, ZERO = np.float32(0.1), u8(3)
QUANTIZATION = (SCALE, ZERO)

TOKENS = free("batch", "seq", dtype=i32)
STATES = free("batch", "seq", HIDDEN)
BYTE_STATES = free("batch", "seq", HIDDEN, dtype=u8)
VECTOR = weights(HIDDEN)
WINDOW = {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [1, 0, 1, 1]}


def byte_image(channels_last):
    dims = ("height", "width", 4) if channels_last else (4, "height", "width")
    return free("batch", *dims, dtype=u8)


def attention():
    def node(*operands, outputs=("y",), width=3 * HIDDEN, **attributes):
        projection = (STATES, weights(HIDDEN, width), weights(width))
        return single_node(
            "Attention", *projection, *operands, outputs=outputs, num_heads=HEADS, **attributes
        )

    past, both = free(2, "batch", HEADS, "past", HEAD), ("y", "present")
    yield "mask", node(TOKENS)
    yield "present", node(outputs=both)
    yield "past", node(None, past, outputs=both, unidirectional=1)
    yield "qkv_hidden_sizes", node(width=28, qkv_hidden_sizes=[8, 8, 12])

    quantized = (BYTE_STATES, weights(HIDDEN, 48, dtype=u8), weights(48), SCALE, SCALE, None)
    yield "plain", single_node("QAttention", *quantized, ZERO, ZERO, num_heads=HEADS)
    past = free(2, "batch", HEADS, "past", 8)
    yield (
        "past",
        single_node("QAttention", *quantized, ZERO, ZERO, past, outputs=both, num_heads=HEADS),
    )


def multi_head_attention():
    def node(*operands, outputs=("y",)):
        return single_node(
            "MultiHeadAttention", STATES, *operands, outputs=outputs, num_heads=HEADS
        )

    keys, by_head = free("batch", "keys", HIDDEN), free("batch", HEADS, "keys", HEAD)
    cached = (keys, keys, None, None, None, *[free("batch", HEADS, "past", HEAD)] * 2)
    yield "narrow_values", node(keys, free("batch", "keys", 12))
    yield "keys_by_head", node(by_head, by_head)
    yield "present", node(keys, keys, outputs=("y", "k", "v"))
    yield "past", node(*cached, outputs=("y", "k", "v"))


def group_query_attention():
    def node(*operands, last=3, total=4, more=(), outputs=("y", "k", "v"), **attributes):
        operands = (*operands, i32([last]), i32(total), *more)
        heads = {"num_heads": 4, "kv_num_heads": 2}
        return single_node("GroupQueryAttention", *operands, outputs=outputs, **heads, **attributes)

    separate = (free(1, 4, 64), free(1, 4, 32), free(1, 4, 32))
    buffer = free(1, 2, "height", 16)
    yield "prompt", node(*separate, None, None)
    yield "packed", node(free(1, 4, 128), None, None, None, None)
    yield "longer_buffer", node(*separate, buffer, buffer)
    window = {"sliding_window_cache": 1, "local_window_size": 4}
    yield "window", node(*separate, buffer, buffer, last=19, total=20, **window)
    yield "scores", node(*separate, buffer, buffer, outputs=("y", "k", "v", "qk"), qk_output=1)
    yield "padded_chunk", node(*separate, buffer, buffer, total=9, more=(*[None] * 9, i32([3])))
    yield "rotary", node(*separate, None, None, more=[weights(4, 8)] * 2, do_rotary=1)
    packed, scales = free(1, 2, "height", 8, dtype=u8), (*[None] * 5, *[np.float32([1])] * 2)
    four_bits = {
        "kv_cache_bit_width": 4,
        "k_quant_type": "PER_TENSOR",
        "v_quant_type": "PER_TENSOR",
    }
    yield "4_bits", node(*separate, packed, packed, more=scales, **four_bits)
    yield "lengths_from_mask", cached_group_query_attention()


def embeddings():
    positions, cache = free("batch", "seq", dtype=i64), weights(8, HEAD // 2)
    by_head = free("batch", HEADS, "seq", HEAD)
    yield "3d", single_node("RotaryEmbedding", STATES, positions, cache, cache)
    yield "4d", single_node("RotaryEmbedding", by_head, positions, cache, cache)

    def operands(dtype):
        tables = (weights(rows, HIDDEN, dtype=dtype) for rows in (VOCABULARY, 8, 2))
        return (TOKENS, TOKENS, *tables, *[weights(HIDDEN, dtype=dtype)] * 2, TOKENS)

    outputs = ("y", "mask_index", "sum")
    yield "sum", single_node("EmbedLayerNormalization", *operands(np.float32), outputs=outputs)
    quantized = (*operands(u8), *[SCALE] * 5, *[ZERO] * 5)
    yield "plain", single_node("QEmbedLayerNormalization", *quantized, outputs=outputs[:2])

    table, scales = weights(VOCABULARY, HIDDEN, dtype=u8), weights(VOCABULARY, 2)
    blocks = {"block_size": 16, "gather_axis": 0, "quantize_axis": 1}
    yield "8_bits", single_node("GatherBlockQuantized", table, TOKENS, scales, bits=8, **blocks)
    scales = weights(VOCABULARY, 4)  # Each byte holds two elements.
    yield "4_bits", single_node("GatherBlockQuantized", table, TOKENS, scales, bits=4, **blocks)


def normalisations_and_activations():
    with_sum = ("y", "", "", "sum")
    for op_type in ("SkipLayerNormalization", "SkipSimplifiedLayerNormalization"):
        yield "sum", single_node(op_type, STATES, STATES, VECTOR, VECTOR, outputs=with_sum)
        yield "broadcast_skip", single_node(op_type, STATES, free("seq", HIDDEN), VECTOR)
    yield (
        "inverse_deviation",
        single_node(
            "SimplifiedLayerNormalization", STATES, VECTOR, domain="", outputs=("y", "inv")
        ),
    )
    for op_type in ("BiasGelu", "FastGelu"):
        yield "bias", single_node(op_type, STATES, VECTOR)
    for op_type in ("Gelu", "FastGelu", "QuickGelu"):
        yield "plain", single_node(op_type, STATES)


def fused():
    image, kernels = free("batch", 4, "height", "width"), weights(6, 4, 3, 2)
    yield "relu", single_node("FusedConv", image, kernels, weights(6), activation="Relu", **WINDOW)
    gemm = (free(HIDDEN, "batch"), weights(5, HIDDEN), weights(5))
    yield "transposed", single_node("FusedGemm", *gemm, transA=1, transB=1, activation="Relu")

    rows, columns = ("batch", HEADS, "seq", HEAD), ("batch", HEADS, HEAD, "keys")
    yield "vector", single_node("FusedMatMul", STATES, VECTOR)
    for flags in np.ndindex(2, 2, 2, 2):
        trans_a, batch_a, trans_b, batch_b = flags
        left, right = stored(rows, trans_a, batch_a), stored(columns, trans_b, batch_b)
        names = ("transA", "transBatchA", "transB", "transBatchB")
        attributes = {name: 1 for name, flag in zip(names, flags, strict=True) if flag}
        yield "_".join(attributes) or "plain", single_node("FusedMatMul", left, right, **attributes)


def stored(dims, trans, trans_batch):
    """The input that FusedMatMul reads as `dims` under these two flags."""
    *batch, rows, columns = dims
    if trans:
        rows, columns = columns, rows
    return free(rows, *batch, columns) if trans_batch else free(*batch, rows, columns)


def quantized_products():
    matrix, sizes = weights(HIDDEN, 6, dtype=u8), {"K": HIDDEN, "N": 6, "block_size": 16}
    packed, scales = weights(6, 2, 8, dtype=u8), weights(12)
    yield "4_bits", single_node("MatMulNBits", STATES, packed, scales, bits=4, **sizes)
    yield "nf4", single_node("MatMulBnb4", STATES, packed.ravel(), scales, quant_type=1, **sizes)
    yield (
        "plain",
        single_node("MatMulIntegerToFloat", BYTE_STATES, matrix, SCALE, SCALE, ZERO, ZERO),
    )
    yield "bias", single_node("DynamicQuantizeMatMul", STATES, matrix, SCALE, ZERO, weights(6))

    blob = np.zeros(6 * 21, u8)  # For each column: a scale, a zero point and 32 codes.
    yield "plain", single_node("MatMulFpQ4", STATES, blob, i64([HIDDEN, 6]), blk_quant_type=1)

    gemm = (free("batch", HIDDEN, dtype=u8), *QUANTIZATION, matrix.T, *QUANTIZATION)
    yield "to_float", single_node("QGemm", *gemm, transB=1)
    yield "to_bytes", single_node("QGemm", *gemm, None, *QUANTIZATION, transB=1)

    for direction, count in (("forward", 1), ("bidirectional", 2)):
        matrices = (weights(count, 6, 16, dtype=i8), weights(count, 4, 16, dtype=i8))
        quantization = (np.full(count, SCALE), np.zeros(count, i8)) * 2
        operands = (free("seq", "batch", 6), *matrices, *[None] * 5, *quantization)
        attributes = {"hidden_size": 4, "direction": direction, "outputs": ("y", "h", "c")}
        yield direction, single_node("DynamicQuantizeLSTM", *operands, **attributes)


def quantized_elementwise():
    x = (BYTE_STATES, *QUANTIZATION)
    column, row = ((free(*d, dtype=u8), *QUANTIZATION) for d in (("batch", 1, 1), ("seq", HIDDEN)))
    for op_type in ("QLinearAdd", "QLinearMul"):
        yield "broadcast", single_node(op_type, *column, *row, *QUANTIZATION)
    for op_type in ("QLinearSigmoid", "QLinearLeakyRelu"):
        yield "plain", single_node(op_type, *x, *QUANTIZATION)
    yield "plain", single_node("QLinearSoftmax", *x, *QUANTIZATION, opset=13, axis=-1)
    condition = free("keys", 1, 1, 1, dtype=np.bool_)
    yield "broadcast", single_node("QLinearWhere", condition, *column, *row, *QUANTIZATION)
    keys = (free("batch", "keys", HIDDEN, dtype=u8), *QUANTIZATION)
    yield "three", single_node("QLinearConcat", *QUANTIZATION, *x, *keys, *x, axis=-2)
    yield "int16", single_node("QuantizeLinear", STATES, SCALE, np.int16(0))
    yield "plain", single_node("DequantizeLinear", *x)


def quantized_windows():
    kernels = (weights(6, 4, 3, 2, dtype=u8), *QUANTIZATION)
    for name, last in (("channels_first", 0), ("channels_last", 1)):
        x = (byte_image(last), *QUANTIZATION)
        pool, conv = (*x, *QUANTIZATION), (*x, *kernels, *QUANTIZATION)
        yield name, single_node("QLinearAveragePool", *pool, channels_last=last, **WINDOW)
        yield name, single_node("QLinearGlobalAveragePool", *pool, channels_last=last)
        yield name, single_node("QLinearConv", *conv, channels_last=last, **WINDOW)
    yield "floor", single_node("NhwcMaxPool", byte_image(True), **WINDOW)
    yield "ceil", single_node("NhwcMaxPool", byte_image(True), ceil_mode=1, **WINDOW)


def experts():
    layers = (weights(4, 16, HIDDEN), None, weights(4, HIDDEN, 8))
    attributes = {"k": 2, "activation_type": "swiglu", "swiglu_fusion": 1}
    yield "2d", single_node("MoE", free("seq", HIDDEN), free("seq", 4), *layers, **attributes)
    first = (weights(4, 16, HIDDEN, dtype=u8), weights(4, 16), None)
    second = (weights(4, HIDDEN, 8, dtype=u8), weights(4, HIDDEN))
    quantized = (free("seq", HIDDEN), free("seq", 4), *first, *second)
    yield "8_bits", single_node("QMoE", *quantized, expert_weight_bits=8, **attributes)
    yield "3d", single_node("MoE", free(1, "seq", HIDDEN), free("seq", 4), *layers, **attributes)


def searches():
    lengths = (i32([9]), i32([1]))
    attributes = {"decoder": decoder(), "eos_token_id": 2, "pad_token_id": 0, "model_type": 0}
    yield "gpt", single_node("GreedySearch", TOKENS, *lengths, **attributes)
    beams = (TOKENS, *lengths, i32([4]), i32([3]), np.float32([1]), np.float32([1]))
    outputs = ("sequences", "sequence_scores", "scores")
    yield "gpt", single_node("BeamSearch", *beams, outputs=outputs[:2], **attributes)
    speech = attributes | whisper_graphs() | {"model_type": 2, "decoder_start_token_id": 1}
    heard = (free("batch", 3, HEAD), *beams[1:])
    yield "plain", single_node("WhisperBeamSearch", *heard, outputs=outputs[:2], **speech)
    attributes["vocab_size"] = VOCABULARY
    yield "gpt", single_node("Sampling", TOKENS, *lengths, **attributes)
    yield "scores", single_node("BeamSearch", *beams, outputs=outputs, **attributes)


def other_attention():
    step, buffer = free("batch", 1, HIDDEN), free("batch", HEADS, "height", HEAD)
    operands = (step, step, step, None, None, buffer, buffer, i32([2]))
    attributes = {"num_heads": HEADS, "past_present_share_buffer": 1, "outputs": ("y", "k", "v")}
    yield "shared", single_node("DecoderMaskedMultiHeadAttention", *operands, **attributes)
    positions, table = free(3, "batch", "seq", dtype=i64), weights(8, HEAD // 2)
    sections = {"mrope_section": [4, 2, 2], "num_heads": HEADS}
    yield "3d", single_node("MRotaryEmbedding", STATES, positions, table, table, **sections)


def states():
    def linear(query_heads, heads, *state, **attributes):
        widths = (query_heads * 4, heads * 4, heads * 6)
        attributes |= {"q_num_heads": query_heads, "kv_num_heads": heads, "update_rule": "linear"}
        operands = (free("batch", "seq", width) for width in widths)
        return single_node("LinearAttention", *operands, *state, outputs=("y", "s"), **attributes)

    yield "grouped", linear(4, 2, free("batch", 2, 4, 6))
    yield "more_values", linear(1, 2)
    gates = (STATES, VECTOR, VECTOR, STATES)
    yield "both", single_node("LinearAttentionGate", *gates, outputs=("decay", "beta"))

    def convolution(*operands, **attributes):
        return single_node("CausalConvWithState", *operands, outputs=("y", "s"), **attributes)

    signal, kernel = free("batch", 6, "seq"), weights(6, 1, 3)
    yield "dilated", convolution(signal, kernel, weights(6), free("batch", 6, 4), dilation=2)
    yield "channels_last", convolution(free("batch", "seq", 2, 3), kernel, channels_last=1)

    starts = i32([0, 2, 5])
    operands = (free(5, 6), kernel, starts, None, free(2, 6, 2), i32([1, 1]))
    captures = {"outputs": ("y", "s", "update"), "state_update_capacity": 3}
    yield "captured", single_node("VarlenCausalConvWithState", *operands, **captures)

    def delta(*operands, decay=(5, 4), **attributes):
        gates = (starts, free(*decay), free(5, 4), free(2, 4, 6, 8), None, None, i32([1, 1]))
        return single_node("GatedDeltaNet", *operands, *gates, **captures, **attributes)

    separate = (free(5, 2, 8), free(5, 2, 8), free(5, 4, 6))
    yield "ragged", delta(*separate)
    yield "decay_by_key", delta(*separate, decay=(5, 4, 8))
    yield "packed", delta(free(5, 56), None, None)
    batched = [free("batch", "seq", *rest) for rest in ((2, 8), (2, 8), (4, 6), (4,), (4,))]
    operands = (*batched[:3], None, *batched[3:], free("batch", 4, 6, 8))
    yield "batched", single_node("GatedDeltaNet", *operands, outputs=("y", "s"))

    memory = (weights(1, 4, 3), weights(1, 5, 3), weights(1, 3), free("batch", "keys", 5))
    cell = (free("seq", "batch", 6), weights(1, 16, 11), weights(1, 16, 4), *[None] * 5)
    yield "plain", single_node("AttnLSTM", *cell, *memory, hidden_size=4, outputs=("y", "h", "c"))


def streams():
    grouped, gates = free("batch", "seq", 4, 8), free("batch", "seq", 4)
    one, scale = free("batch", "seq", 8), weights(4, 8)
    for form, x, flat in (("grouped", grouped, {}), ("flat", STATES, {"num_branches": 4})):
        yield form, single_node("BranchwiseRMSNorm", x, weights(8), **flat)
        yield form, single_node("HyperConnectionPreMix", x, gates, **flat)
        yield form, single_node("HyperConnectionPostMix", x, one, gates, **flat)
    operands = (grouped, grouped, one, scale, scale, scale)
    yield "normed", single_node("EngramGate", *operands, outputs=("y", "normed"))
    yield "plain", single_node("GatedAdd", STATES, STATES, free("batch", "seq", 1))
    yield "by_head", single_node("GatedRMSNorm", STATES, weights(HEAD), STATES)
    for op_type in ("SampleOp", "ScaledSiLU"):
        yield "plain", single_node(op_type, STATES)
    yield "plain", single_node("MoEGroupRouter", STATES, VECTOR, top_k=2)
    full = ("", "scores", "weights")
    yield "full", single_node("MoEGroupRouter", STATES, VECTOR, top_k=2, outputs=full)


def tokens():
    ids, tables = free("batch", "seq", dtype=i64), (i64([3, 5, 7]), i64([11, 13, 17, 19]))
    grams = {"max_ngram_size": 3, "n_head_per_ngram": 2, "pad_id": 0}
    yield "plain", single_node("NGramHashMapping", ids, *tables, outputs=("y", "ids"), **grams)
    operands = (free(5, dtype=i64), *tables, i32([0, 2, 5]), None, None, None, free(5, dtype=i32))
    grams |= {"outputs": ("y", "ids", "segments", "update"), "state_update_capacity": 4}
    yield "captured", single_node("VarlenNGramHashMapping", *operands, None, i32([1, 1]), **grams)
    texts = (free("keys", dtype=i64), free("seq", dtype=i64), i64([0]))
    yield "first_step", single_node("BifurcationDetector", *texts, outputs=("y", "index"))
    yield "plain", single_node("NGramRepeatBlock", ids, free("batch", VOCABULARY), ngram_size=2)
    yield "plain", single_node("MurmurHash3", TOKENS)
    characters = (free("seq", 5, dtype=i32), weights(6, 1, 2, 3), weights(6), weights(4, 3))
    yield "plain", single_node("WordConvEmbedding", *characters)
    rows = {"packed_type": 8, "K": 64, "output_dtype": 1}
    yield "8_bits", single_node("GatherPacked", np.zeros((VOCABULARY, 68), u8), TOKENS, **rows)


def older_forms():
    image = free("batch", 4, "height", "width")
    pads = (weights(4, 3, 3, 2), i64([1, 0, 2, 1]))
    yield "plain", single_node("ConvTransposeWithDynamicPads", image, *pads, strides=[2, 3])
    boxes = (weights(3, 4), i32([0, 0, 0]), i32([2, 5]))
    yield "plain", single_node("CropAndResize", image, *boxes)
    yield "plain", single_node("GridSample", image, free("batch", "seq", "keys", 2))
    mask = free("batch", 4, "height", "width", dtype=i32)
    yield "plain", single_node("MaxpoolWithMask", image, mask, **WINDOW)
    yield "plain", single_node("Pad", image, i64([0, 0, 1, 2, 0, 0, 3, 4]))
    yield "plain", single_node("UnfoldTensor", image, dim=2, size=3, step=2)
    yield "plain", single_node("CDist", free("seq", HIDDEN), free("keys", HIDDEN))
    yield "plain", single_node("ExpandDims", STATES, i32(-1))
    yield "plain", single_node("GatherND", STATES, i64([[0, 0], [0, 0], [0, 0]]))
    yield "plain", single_node("Inverse", free("batch", 3, 3))
    yield "plain", single_node("Range", i32(1), i32(8), i32(3))
    yield "plain", single_node("Trilu", STATES)
    yield "transposed", single_node("TransposeMatMul", STATES, weights(5, HIDDEN), transB=1)
    shorts = (free("seq", 4, dtype=np.int16), weights(4, 3, dtype=np.int16))
    yield "plain", single_node("MatMulInteger16", *shorts)


FAMILIES = (
    attention,
    multi_head_attention,
    group_query_attention,
    embeddings,
    normalisations_and_activations,
    fused,
    quantized_products,
    quantized_elementwise,
    quantized_windows,
    experts,
    searches,
    other_attention,
    states,
    streams,
    tokens,
    older_forms,
)
MODELS = {
    f"{model.graph.node[-1].op_type}-{form}": model
    for family in FAMILIES
    for form, model in family()
}

SIZED_BY_DATA = {
    "BifurcationDetector": single_node(
        "BifurcationDetector",
        *(free(3, dtype=i64), free("seq", dtype=i64), i64([0]), free(4, dtype=i64)),
        outputs=("y", "index"),
    ),
    "DynamicTimeWarping": single_node("DynamicTimeWarping", free("height", "width")),
    "Tokenizer": single_node(
        "Tokenizer", np.array(["a b c", "d"]), mark=1, mincharnum=1, pad_value="", separators=[" "]
    ),
    "Unique": single_node("Unique", free("keys"), outputs=("y", "index", "counts")),
}
