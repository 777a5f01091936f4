"""Small models for ONNX Runtime's own operators, and float models for it to optimise."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from runtime import open_session

MICROSOFT = "com.microsoft"
OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
BINDINGS = [
    {"batch": 1, "seq": 1, "past": 1, "keys": 1, "total": 2, "height": 7, "width": 8},
    {"batch": 2, "seq": 3, "past": 5, "keys": 7, "total": 8, "height": 13, "width": 10},
]
HIDDEN, HEADS, HEAD, VOCABULARY = 32, 2, 16, 20


@dataclass(frozen=True)
class Free:
    """Stands for a graph input among a node's operands."""

    dims: tuple
    dtype: type


def free(*dims, dtype=np.float32):
    return Free(dims, dtype)


def weights(*shape, dtype=np.float32):
    values = np.random.default_rng(shape).uniform(-1, 1, shape)
    return (values if np.issubdtype(dtype, np.floating) else abs(values) * 100).astype(dtype)


def declare(name, dims, dtype=np.float32):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), dims
    )


def single_node(op_type, *operands, outputs=("y",), domain=MICROSOFT, **attributes):
    """Each operand is a Free, an array or None."""
    named = {f"x{i}": operand for i, operand in enumerate(operands)}
    names = ["" if operand is None else name for name, operand in named.items()]
    graph = helper.make_graph(
        [helper.make_node(op_type, names, outputs, domain=domain, **attributes)],
        op_type,
        [declare(name, o.dims, o.dtype) for name, o in named.items() if isinstance(o, Free)],
        [onnx.ValueInfoProto(name=name) for name in outputs if name],
        [
            numpy_helper.from_array(np.asarray(operand), name)
            for name, operand in named.items()
            if isinstance(operand, np.ndarray | np.generic)
        ],
    )
    return helper.make_model(graph, opset_imports=OPSETS)


def from_text(text, **initializers):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]>\n{text}')
    if MICROSOFT in text:
        model.opset_import.append(helper.make_opsetid(MICROSOFT, 1))
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in initializers.items())
    return model


def feed_for(model, sizes):
    """Integers are all 1, which is a valid token, segment, position and mask entry."""
    feed = {}
    for value in model.graph.input:
        tensor = value.type.tensor_type
        shape = [sizes.get(dim.dim_param, dim.dim_value) for dim in tensor.shape.dim]
        if tensor.elem_type == TensorProto.FLOAT:
            feed[value.name] = weights(*shape)
        else:
            feed[value.name] = np.ones(shape, helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    return feed


def optimised(model, level, folder):
    open_session(model, level, save_to=folder / "optimised.onnx")
    return onnx.load(folder / "optimised.onnx")


def conv_net():
    return from_text(
        """
        conv_net (float[batch, 3, height, width] image) => (float[batch, 10] scores) {
            stem = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (image, w1, b1)
            active = Relu(stem)
            pooled = MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1], strides = [2, 2]> (active)
            depthwise = Conv <group = 32, pads = [1, 1, 1, 1]> (pooled, w2, b1)
            leaky = LeakyRelu(depthwise)
            pointwise = Conv(leaky, w3, b1)
            residual = Add(pointwise, pooled)
            merged = Relu(residual)
            larger = Resize <
                coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"
            > (merged, , scales)
            smooth = AveragePool <kernel_shape = [2, 2]> (larger)
            gate = Sigmoid(smooth)
            gated = Mul(smooth, gate)
            joined = Concat <axis = 1> (gated, smooth)
            summary = GlobalAveragePool(joined)
            flat = Flatten(summary)
            dense = Gemm <transB = 1> (flat, w4, b4)
            logits = Tanh(dense)
            scores = Softmax(logits)
        }""",
        w1=weights(32, 3, 3, 3),
        b1=weights(32),
        w2=weights(32, 1, 3, 3),
        w3=weights(32, 32, 1, 1),
        w4=weights(10, 64),
        b4=weights(10),
        scales=np.float32([1, 1, 2, 2]),
    )


def transformer():
    square = (HIDDEN, HIDDEN)
    return from_text(
        f"""
        transformer (int64[batch, seq] tokens) => (float[batch, seq, {HIDDEN}] encoded)
        <int64[4] split = {{0, 0, {HEADS}, {HEAD}}}, int64[3] merge = {{0, 0, {HIDDEN}}},
         float four = {{4}}, float one = {{1}}, float half = {{0.5}}, float two = {{2}},
         float root_two = {{1.4142135}}, float epsilon = {{0.00001}}, int64[1] last = {{-1}}> {{
            embedded = Gather(table, tokens)
            x = LayerNormalization(embedded, gamma, beta)
            q = MatMul(x, wq)
            k = MatMul(x, wk)
            v = MatMul(x, wv)
            q_split = Reshape(q, split)
            k_split = Reshape(k, split)
            v_split = Reshape(v, split)
            q_heads = Transpose <perm = [0, 2, 1, 3]> (q_split)
            k_heads = Transpose <perm = [0, 2, 3, 1]> (k_split)
            v_heads = Transpose <perm = [0, 2, 1, 3]> (v_split)
            products = MatMul(q_heads, k_heads)
            scaled = Div(products, four)
            attention = Softmax(scaled)
            mixed = MatMul(attention, v_heads)
            by_token = Transpose <perm = [0, 2, 1, 3]> (mixed)
            context = Reshape(by_token, merge)
            skip = Add(context, x)
            normal = LayerNormalization(skip, gamma, beta)
            up = MatMul(normal, w_up)
            biased = Add(up, b_up)
            narrowed = Div(biased, root_two)
            erf = Erf(narrowed)
            shifted = Add(erf, one)
            doubled = Mul(biased, shifted)
            gelu = Mul(doubled, half)
            down = MatMul(gelu, w_down)
            squares = Pow(down, two)
            mean = ReduceMean(squares, last)
            safe = Add(mean, epsilon)
            rms = Sqrt(safe)
            unit = Div(down, rms)
            encoded = Mul(unit, gain)
        }}""",
        table=weights(VOCABULARY, HIDDEN),
        gamma=weights(HIDDEN),
        beta=weights(HIDDEN) / 2,
        gain=weights(HIDDEN) * 2,
        wq=weights(*square),
        wk=weights(*square) / 2,
        wv=weights(*square) / 3,
        w_up=weights(HIDDEN, 64),
        b_up=weights(64),
        w_down=weights(64, HIDDEN),
    )


def recurrent_net():
    return from_text(
        """
        recurrent (float[seq, batch, 6] x) => (float[seq, 2, batch, 4] y) {
            y, h, c = LSTM <hidden_size = 4, direction = "bidirectional"> (x, w, r)
        }""",
        w=weights(2, 16, 6),
        r=weights(2, 16, 4),
    )


def decoder():
    """One layer with the inputs and outputs that BeamSearch expects of GPT-2."""
    model = from_text(
        f"""
        decoder (
            int32[rows, fresh] input_ids, int32[rows, fresh] position_ids,
            int32[rows, all] attention_mask, float[2, rows, {HEADS}, old, {HEAD}] past_0
        ) => (
            float[rows, fresh, {VOCABULARY}] logits, float[2, rows, {HEADS}, all, {HEAD}] present_0
        ) {{
            words = Gather(table, input_ids)
            places = Gather(table, position_ids)
            x = Add(words, places)
            mixed, present_0 = {MICROSOFT}.Attention <num_heads = {HEADS}, unidirectional = 1>
                (x, w, b, attention_mask, past_0)
            logits = MatMul(mixed, head)
        }}""",
        table=weights(VOCABULARY, HIDDEN),
        w=weights(HIDDEN, 3 * HIDDEN),
        b=weights(3 * HIDDEN),
        head=weights(HIDDEN, VOCABULARY),
    )
    return model.graph


def whisper_graphs():
    """An encoder and a decoder with the inputs and outputs that WhisperBeamSearch expects."""
    cache = f"float[rows, 1, ?, {HEAD}]"
    logits = f"float[rows, fresh, {VOCABULARY}] logits"
    step = """words = Gather(table, {ids})
        logits = MatMul(words, head)
        new = Unsqueeze(words, heads)"""
    stored = {"table": weights(VOCABULARY, HEAD), "head": weights(HEAD, VOCABULARY)}
    encoder = from_text(
        f"""
        encoder (
            float[rows, 3, {HEAD}] encoder_input_ids, int32[rows, fresh] decoder_input_ids
        ) => (
            {logits}, float[rows, 3, {HEAD}] encoder_hidden_states,
            {cache} present_key_self_0, {cache} present_value_self_0,
            {cache} present_key_cross_0, {cache} present_value_cross_0
        ) <int64[1] heads = {{1}}> {{
            {step.format(ids="decoder_input_ids")}
            encoder_hidden_states = Identity(encoder_input_ids)
            present_key_self_0 = Identity(new)
            present_value_self_0 = Neg(new)
            present_key_cross_0 = Unsqueeze(encoder_input_ids, heads)
            present_value_cross_0 = Neg(present_key_cross_0)
        }}""",
        **stored,
    )
    decoder = from_text(
        f"""
        decoder (
            int32[rows, fresh] input_ids, {cache} past_key_self_0, {cache} past_value_self_0,
            {cache} past_key_cross_0, {cache} past_value_cross_0
        ) => ({logits}, {cache} present_key_self_0, {cache} present_value_self_0)
        <int64[1] heads = {{1}}> {{
            {step.format(ids="input_ids")}
            present_key_self_0 = Concat <axis = 2> (past_key_self_0, new)
            present_value_self_0 = Concat <axis = 2> (past_value_self_0, new)
        }}""",
        **stored,
    )
    return {"encoder": encoder.graph, "decoder": decoder.graph}


def cached_group_query_attention():
    """As language models are exported: the lengths are computed from the mask."""
    return from_text(
        f"""
        cached (
            float[1, seq, 64] q, float[1, seq, 32] k, float[1, seq, 32] v, int64[1, total] mask,
            float[1, 2, past, 16] past_k, float[1, 2, past, 16] past_v
        ) => (float[] y, float[] present_k, float[] present_v)
        <int64 one = {{1}}, int64[1] columns = {{1}}> {{
            count = ReduceSum <keepdims = 0> (mask, columns)
            last = Sub(count, one)
            last32 = Cast <to = 6> (last)
            shape = Shape(mask)
            length = Gather(shape, one)
            length32 = Cast <to = 6> (length)
            y, present_k, present_v = {MICROSOFT}.GroupQueryAttention
                <num_heads = 4, kv_num_heads = 2> (q, k, v, past_k, past_v, last32, length32)
        }}"""
    )
