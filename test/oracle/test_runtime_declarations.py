"""ONNX Runtime's own operators that have no CPU kernel, judged by its inference of their shapes."""

import numpy as np
import onnx
import pytest
from grader import Demand, assert_shapes
from ml_dtypes import bfloat16, float8_e4m3fn
from onnxruntime.capi.onnxruntime_pybind11_state import InferenceSession, SessionOptions
from programs import write
from runtime_models import free, single_node
from truth import truths_of

u8, i8, i32, i64, f16 = np.uint8, np.int8, np.int32, np.int64, np.float16
SCALE = np.float32(1)


def half(*dims):
    return free(*dims, dtype=f16)


def brain(*dims):
    return free(*dims, dtype=bfloat16)


def ints(*dims):
    return free(*dims, dtype=i32)


def octets(*dims):
    return free(*dims, dtype=u8)


def codes(*dims):
    return free(*dims, dtype=i8)


def node(op_type, outputs, *operands, **attributes):
    names = [f"y{index}" for index in range(outputs)] if isinstance(outputs, int) else outputs
    return single_node(op_type, *operands, outputs=names, **attributes)


def attention():
    heads, pages = {"num_heads": 4, "kv_num_heads": 2}, half(3, 16, 2, 8)
    tables = (pages, pages, ints(3), ints(2), ints(2, 3))
    separate = (half(5, 32), half(5, 16), half(5, 16))
    yield "plain", node("PagedAttention", 3, *separate, *tables, **heads)
    yield "packed", node("PagedAttention", 3, half(5, 64), None, None, *tables, **heads)
    latent = {"num_heads": 4, "kv_num_heads": 1, "kv_cache_layout": "LATENT", "v_head_size": 8}
    operands = (half(5, 64), half(5, 16), None, half(3, 16, 1, 16), None, *tables[2:])
    yield "latent", node("PagedAttention", 2, *operands, scale=1.0, **latent)
    chosen = (None, ints(5, 6), ints(5))
    yield "plain", node("SparsePagedAttention", 3, *separate, *tables, *chosen, **heads)

    query, key, cache = half(2, 3, 32), half(2, 3, 16), half(2, 2, 9, 8)
    chosen = (None, None, ints(6, 4), ints(6), ints(2), i32(7))
    yield (
        "cached",
        node("DynamicSparseAttention", 4, query, key, key, cache, cache, *chosen, **heads),
    )
    operands = (half(2, 3, 64), None, None, None, None, *chosen)
    yield "prompt", node("DynamicSparseAttention", 3, *operands, **heads)

    # Its CPU kernel needs the caches bound to the outputs, which leaves it no shape to choose.
    layout = (ints(1, 2), ints(1, 1), i32(3), ints(2))
    operands = (half(2, 3, 64), None, None, cache, cache, *layout)
    yield "packed", node("SparseAttention", 3, *operands, sparse_block_size=16, **heads)

    norms = (half(8), half(8), half(20, 4), half(20, 4))
    tokens = {"policy_mode": "qsa", "compress_ratio": 4, "token_budget": 8}
    blocks = {"policy_mode": "csa", "compress_ratio": 4, "index_topk": 5}
    operands = (half(2, 3, 16), half(2, 3, 8), *norms, None, half(2, 7, 8))
    yield "tokens", node("SparseAttentionIndexer", 2, *operands, **tokens)
    yield "shared", node("SparseAttentionIndexer", 2, *operands, *[None] * 4, ints(1), **tokens)
    for length, buffered in ((1, 0), (3, 2), (1, 5), (9, 7)):
        wide, positions = half(2, length, 16), free(2, length, dtype=i64)
        gates = (wide, half(4, 16), half(2, length, 2), positions, None, half(2, 2, buffered, 16))
        operands = (wide, wide, *norms, None, half(2, 7, 8), *gates)
        yield f"blocks_{length}_{buffered}", node("SparseAttentionIndexer", 3, *operands, **blocks)

    states = (half(2, 6, 8), half(2, 7, 8), None, ints(2, 2), ints(2))
    operands = (half(5, 16), half(5, 8), *norms, ints(3), ints(2), *[None] * 4, *states)
    outputs = ("at", "count", "keys", "buffer", "", "lengths", "update", "", "status")
    tokens |= {"state_capacity": 6, "state_update_capacity": 3}
    yield "tokens", node("PackedSparseAttentionIndexer", outputs, *operands, **tokens)
    merged = {"max_output_entries": 9, "policy_mode": "append_range"}
    operands = (ints(2, 4), ints(2), ints(5), ints(5), ints(5))
    yield "range", node("PackedSparseAttentionIndexerMerge", 3, *operands, **merged)

    flags = [np.bool_(flag) for flag in (False, True, True, False)]
    projections = (half(32, 32), half(32, 64), half(96), None, None, None)
    operands = (half(3, 2, 32), half(7, 2, 32), *projections, *flags)
    yield "plain", node("DecoderAttention", 1, *operands, num_heads=4)
    operands = (brain(2, 3, 4, 16), free(8), free(2, 3, dtype=i64), brain(9, 2), brain(9, 2))
    rotary = {"rotary_embedding_dim": 4, "input_width": 8}
    yield "plain", node("RMSNormRotary", 2, *operands, **rotary)
    yield "flat", node("RMSNormRotary", 2, *operands, flatten_batch=1, output_fp16=1, **rotary)


def states():
    signal, kernel = half(2, 5, 10), half(6, 1, 3)
    part = {"channels_last": 1, "input_channels": 6, "state_length": 4, "state_channels_last": 0}
    yield "part", node("CausalConvWithState", 3, signal, kernel, state_update_capacity=2, **part)
    yield "window", node("CausalConvWithState", 2, half(2, 6, 5), kernel, state_window=3)
    yield "image", node("CausalConvWithState", 2, half(2, 6, 4, 5), half(6, 1, 2, 3), ndim=2)
    heads = {"q_num_heads": 4, "kv_num_heads": 2, "state_window": 3}
    yield (
        "window",
        node("LinearAttention", 2, half(2, 5, 16), half(2, 5, 8), half(2, 5, 12), **heads),
    )
    stored = (brain(4, 384, 3), free(4, 2, 128, 64), brain(384, 4), brain(384))
    operands = (brain(3, 514), *stored, free(2), free(2), free(2), free(128), ints(1))
    yield "plain", node("Mamba2Verify", 5, *operands, heads=2, n_groups=1)
    for op_type, words in (("ConvStateReplay", 8), ("GatedDeltaNetStateReplay", 11)):
        yield "plain", node(op_type, 1, free(4), free(5), free(6), free(words, dtype=i64))
    first, second, *rest = (
        free(*dims, dtype=i64) for dims in ((2, 8), (16,), (32,), (4,), (32,), (2,))
    )
    yield "plain", node("SpeculativePrefixCommit", 3, first, second, ints(1), *rest)


def products():
    x, sizes = half(2, 3, 32), {"K": 32, "N": 6}
    yield "plain", node("MatMulBlockQuantizedFp4Weight", 1, x, octets(6, 16), octets(6, 2), SCALE)
    eights = free(6, 32, dtype=float8_e4m3fn)
    yield "plain", node("MatMulBlockQuantizedFp8Weight", 1, x, eights, free(6, 1))
    yield "plain", node("MatMulPacked", 1, x, octets(6, 34), packed_type=8, **sizes)
    adapters = (octets(4, 1, 32), half(4, 1), octets(6, 1, 32), half(6, 1))
    yield "plain", node("MatMulNBitsQLoRA", 1, x, octets(6, 1, 16), half(6, 1), *adapters, **sizes)
    yield "plain", node("RouterGateUpProj", 2, x, half(32, 14), router_size=4)
    experts = (octets(4, 32, 34),) * 3
    types = {"gate_type": 8, "up_type": 8, "down_type": 8}
    yield "plain", node("MoEPacked", 1, x, half(6, 4), *experts, **types)
    mixing = (half(32), half(32, 5), half(5, 32), half(32, 4))
    yield "plain", node("HyperConnectionLowRankMix", 3, x, *mixing, num_branches=4)
    yield "halves", node("SwiGLU", 1, x)
    yield "separate", node("SwiGLU", 1, x, x)
    for op_type, operands in (("BitmaskDropout", [x]), ("BitmaskBiasDropout", [x, half(32)])):
        yield "plain", node(op_type, 1, *operands)
    yield "plain", node("IsAllFinite", 1, x, x)


def ordered():
    x, orders = codes(2, 3, 32), {"order_input": 1, "order_output": 1}
    yield "plain", node("QuantizeWithOrder", 1, half(2, 3, 32), SCALE, **orders)
    yield "plain", node("DequantizeWithOrder", 1, x, SCALE, to=10, **orders)
    yield "plain", node("QOrderedGelu", 1, x, SCALE, SCALE)
    yield "plain", node("QOrderedLayerNormalization", 1, x, SCALE, free(32), None, SCALE)
    sides = {"order_A": 1, "order_B": 0, "order_Y": 1}
    yield "plain", node("QOrderedMatMul", 1, x, SCALE, codes(32, 6), SCALE, SCALE, **sides)
    orders |= {"order_weight": 0, "num_heads": 2}
    projections = (*[codes(32, 32)] * 3, *[SCALE] * 3, *[free(32)] * 3)
    yield (
        "plain",
        node("QOrderedAttention", 1, x, *[SCALE] * 4, *projections, *[SCALE] * 3, **orders),
    )
    local = (codes(32, 96), SCALE, free(96), SCALE)
    operands = (x, SCALE, *local, SCALE, half(2, 3), *local, ints(2, 3), SCALE)
    orders |= {"order_global_weight": 0, "window": 1}
    yield "plain", node("QOrderedLongformerAttention", 1, *operands, **orders)


MODELS = {
    f"{model.graph.node[0].op_type}-{form}": model
    for family in (attention, states, products, ordered)
    for form, model in family()
}


def inferred(model):
    """A session that is only loaded has inferred its outputs, and has sought no kernel."""
    session = InferenceSession(SessionOptions(), model.SerializeToString(), False, False)
    code_of = onnx.TensorProto.DataType.Value
    return {
        each.name: onnx.TensorProto(dims=each.shape, data_type=code_of(each.type[7:-1].upper()))
        for each in session.outputs_meta
    }


@pytest.mark.parametrize("name", MODELS)
def test_single_node(name, tmp_path):
    model = MODELS[name]
    path = write(model, tmp_path / "model.onnx")
    assert_shapes(model, path, [truths_of(inferred(model))], Demand.NUMERIC)
