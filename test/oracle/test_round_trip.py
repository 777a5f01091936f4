"""An import followed by an export loses nothing, in any corner of the format."""

import struct

import numpy as np
import onnx
import pytest
import wire
from model_text import difference
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from programs import round_trip, write

LARGE = 70_000  # Elements: enough for a payload to be left in the file and copied on export.
CASES = []


def case(build):
    CASES.append(build)
    return build


def parse(text, ir_version=11):
    opsets = '"": 21, "local": 1, "example.org": 3'
    return onnx.parser.parse_model(f"<ir_version: {ir_version}, opset_import: [{opsets}]>\n{text}")


def plain():
    return parse("g (float[N, 2] x) => (float[N, 2] y) { y = Relu(x) }")


def layered():
    """Has one of each message that can hold other things."""
    return parse("""
        g (float[N, 2] x, bool c) => (float[N, 2] y) <float[2] w = {1, 2}, float[N, 2] sum> {
            [add] sum = Add(x, w)
            [choose] y = If(c) <
                then_branch = yes () => (float[N, 2] a) { a = local.Leak <slope = 0.5> (sum) },
                else_branch = no () => (float[N, 2] b) <float[1] v = {3}> { b = Mul(sum, v) }
            >
        }
        <domain: "local", opset_import: ["": 21]>
        Leak <slope> (p) => (q) { q = LeakyRelu <alpha: float = @slope> (p) }
    """)


def messages(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from messages(child)


def having(model, field):
    return [m for m in messages(model) if field in m.DESCRIPTOR.fields_by_name]


def sparse(name):
    values = numpy_helper.from_array(np.float32([1, 2]), name)
    return helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64([0, 3])), [2, 2])


def with_custom_node(**attributes):
    model = plain()
    model.graph.node.append(
        helper.make_node("Op", ["x"], ["z"], domain="example.org", **attributes)
    )
    return model


@case
def subgraphs_and_functions():
    return layered()


@case
def ir_3_initializers_as_inputs():
    model = parse("g (float[2] w = {1, 2}, float[2] x) => (float[2] y) { y = Add(x, w) }", 3)
    model.opset_import[0].version = 7
    return model


@case
def initializers_in_another_order_than_their_inputs():
    model = parse("""
        g (float[1] a = {1}, float[1] x, float[1] b = {2}) => (float[1] y)
        <float[1] unused = {3}, float[1] c = {4}> { y = Sum(c, b, x, a) }""")
    model.graph.initializer.reverse()
    return model


@case
def model_fields():
    model = plain()
    model.producer_name, model.producer_version = "maker", "1.2.3"
    model.domain, model.model_version = "org.example", 2**40
    return model


@case
def doc_strings():
    model = layered()
    for index, message in enumerate(having(model, "doc_string")):
        message.doc_string = f'note {index}\n\twith "quotes", a \0 and é'
    return model


@case
def metadata():
    model = layered()
    for index, message in enumerate(having(model, "metadata_props")):
        for key in ("z", "a", "z", ""):  # Neither sorted nor unique.
            message.metadata_props.add(key=key, value=str(index))
    return model


@case
def denotations():
    model = layered()
    for message in having(model, "denotation"):
        message.denotation = "IMAGE"
    return model


@case
def fields_set_to_their_defaults():
    model = layered()
    for field in ("doc_string", "name", "domain", "overload"):
        for message in having(model, field):
            setattr(message, field, getattr(message, field))
    model.graph.initializer[0].data_location = TensorProto.DEFAULT
    return model


@case
def fields_left_unset():
    model = layered()
    for message in having(model, "domain"):
        if not message.domain:
            message.ClearField("domain")
    model.graph.ClearField("name")
    model.graph.output[0].ClearField("type")
    return model


@case
def default_domain_spelled_out():
    model = plain()
    model.opset_import[0].domain = model.graph.node[0].domain = "ai.onnx"
    return model


@case
def every_kind_of_type():
    model = plain()
    matrix = helper.make_tensor_type_proto(TensorProto.FLOAT, [None, -1, 0, "?", "", "a + b"])
    types = [
        matrix,
        helper.make_tensor_type_proto(TensorProto.INT4, None),
        helper.make_tensor_type_proto(TensorProto.STRING, []),
        helper.make_sparse_tensor_type_proto(TensorProto.DOUBLE, [3, "N"]),
        helper.make_optional_type_proto(helper.make_sequence_type_proto(matrix)),
        helper.make_sequence_type_proto(helper.make_map_type_proto(TensorProto.INT64, matrix)),
    ]
    model.graph.input.extend(helper.make_value_info(f"in{i}", t) for i, t in enumerate(types))
    return model


@case
def every_dtype():
    model = plain()
    for name, data_type in TensorProto.DataType.items():
        if data_type not in (TensorProto.UNDEFINED, TensorProto.STRING):
            values = np.ones(5, helper.tensor_dtype_to_np_dtype(data_type))
            model.graph.initializer.append(numpy_helper.from_array(values, f"raw_{name}"))
            model.graph.initializer.append(helper.make_tensor(name, data_type, [5], values))
    return model


@case
def stale_value_info():
    model = layered()
    for name in ("gone", "y", "x", "w", "sum"):
        model.graph.value_info.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [9]))
    return model


@case
def outputs_that_no_node_makes():
    return parse("""
        g (float[2] x) => (float[2] y, float[2] x, float[1] w, float[2] y) <float[1] w = {1}>
        { y = Relu(x) }""")


@case
def sparse_initializer():
    model = parse("g (float[2, 2] x) => (float[2, 2] y) { y = Add(x, w) }")
    model.graph.sparse_initializer.append(sparse("w"))
    return model


@case
def every_kind_of_attribute():
    tensor = numpy_helper.from_array(np.float16([1, -2]), "named")
    graph = parse("inner (float[1] p) => (float[] q) { q = Add(p, x) }").graph
    kinds = {
        "int": -(2**63),
        "float": 0.1,
        "string": b"\xff\0 not UTF-8",
        "tensor": tensor,
        "graph": graph,
        "sparse": sparse("s"),
        "type": helper.make_tensor_type_proto(TensorProto.BOOL, ["N"]),
    }
    model = with_custom_node(**kinds, **{f"{k}s": [v, v] for k, v in kinds.items()})
    attributes = model.graph.node[-1].attribute
    for kind in ("INTS", "FLOATS", "STRINGS", "TENSORS", "GRAPHS", "SPARSE_TENSORS", "TYPE_PROTOS"):
        attributes.add(name=f"empty_{kind}", type=kind)
    attributes.reverse()  # They were sorted by name.
    return model


@case
def unusual_attributes():
    model = with_custom_node(extremes=[float("inf"), -0.0, 1e-45], zero=0, blank="")
    model.graph.node[-1].attribute.add(name="no_value", type=AttributeProto.INT)
    model.graph.node[-1].attribute.add(name="no_type", i=4)
    return model


@case
def every_form_of_constant():
    model = parse("""
        g () => (float a) {
            a = Constant <value_float = 1.5> ()
            b = Constant <value_floats = [1.5, 2.5]> ()
            c = Constant <value_int = 1> ()
            d = Constant <value_ints = [1, 2]> ()
            e = Constant <value_string = "s"> ()
            [named] f = Constant <value_strings = ["s", "t"]> ()
            h = Constant <value = int64[2] other_name {1, 2}> ()
        }""")
    model.graph.node.append(helper.make_node("Constant", [], ["i"], sparse_value=sparse("")))
    return model


@case
def attribute_references_and_defaults():
    return parse("""
        g (float[2] x, bool c) => (float[2] y) { y = local.Outer <fill = float[1] {2}> (x, c) }
        <domain: "local", opset_import: ["": 21, "local": 1]>
        Outer <fill, slope: float = 0.25> (p, c) => (q) <float[1] k> {
            k = Constant <value: tensor = @fill> ()
            q = If(c) <
                then_branch = yes () => (a) { a = LeakyRelu <alpha: float = @slope> (p) },
                else_branch = no () => (b) { b = Add(p, k) }
            >
        }
        <domain: "local", opset_import: ["": 18]>
        NeverCalled (p) => (q) { q = Neg(p) }
    """)


@case
def overloads():
    return parse("""
        g (float[2] x) => (float[] y, float[] z) { y = local.F:same(x) z = local.F:twice(x) }
        <domain: "local", overload: "twice", opset_import: ["": 21]>
        F (p) => (q) { q = Concat <axis = 0> (p, p) }
        <domain: "local", overload: "same", opset_import: ["": 21]>
        F (p) => (q) { q = Identity(p) }
    """)


@case
def training_info():
    model = layered()
    start = parse("start () => (float[2] w0) { w0 = RandomNormal <shape = [2]> () }").graph
    update = parse("update () => (float[2] w1) { w1 = Neg(w) }").graph
    update.initializer.append(large_tensor("raw_data"))
    model.training_info.append(
        helper.make_training_info(update, [("w", "w1")], start, [("w", "w0")])
    )
    return model


@case
def quantization_annotations():
    model = layered()
    annotation = model.graph.quantization_annotation.add(tensor_name="sum")
    annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="w")
    return model


@case
def device_configurations():
    model = plain()
    model.configuration.add(name="pair", num_devices=2, device=["a", "b"])
    placement = model.graph.node[0].device_configurations.add(configuration_id="pair")
    placement.sharding_spec.add(tensor_name="x", device=[0, 1]).sharded_dim.add(axis=0)
    return model


@case
def unsorted_nodes():
    model = layered()
    model.graph.node.reverse()  # The If now captures a value that is made after it.
    return model


@case
def unknown_fields():
    model = layered()
    for index, message in enumerate(list(messages(model))):
        fixed32 = wire.varint(1002 << 3 | 5) + b"1234"
        message.MergeFromString(wire.nested(1001, b"later") + wire.number(1000, index) + fixed32)
    return model


@case
def empty_optional_inputs_and_outputs():
    model = parse("g (float[2, 2] x, float top, float[2] s) => (float[2, 2] y) { y = Relu(x) }")
    model.graph.node.extend(
        [
            helper.make_node("Clip", ["x", "", "top"], ["a"]),
            helper.make_node("Clip", ["x", "", ""], ["b"]),
            helper.make_node("LayerNormalization", ["x", "s"], ["c", "", "d"]),
            helper.make_node("Dropout", ["x"], ["e", ""]),
        ]
    )
    return model


@case
def unknown_domains_and_operators():
    model = with_custom_node()
    model.graph.node.append(helper.make_node("NotYetInvented", ["z"], ["u", "v"]))
    model.graph.node.append(helper.make_node("Sink", ["u"], [], domain="example.org"))
    model.graph.node.append(helper.make_node("If", ["v"], ["w"], domain="example.org"))
    return model


@case
def awkward_names():
    model = plain()
    names = ["x", "0", "%0", "a b", 'quote"', "new\nline", "ünï/côde::", "n" * 5000]
    for source, target in zip(names, names[1:], strict=False):
        model.graph.node.append(helper.make_node("Neg", [source], [target], name="same name"))
    return model


@case
def names_reused_between_subgraphs():
    return parse("""
        g (float[2] x, int64 n, bool c) => (float[2] y) {
            y = Loop(n, , x) <body = body (int64 i, bool go, float[2] x) => (bool go, float[2] z) {
                z = If(c) <
                    then_branch = yes () => (t) { t = Neg(x) },
                    else_branch = no () => (t) { t = Abs(x) }
                >
            }>
        }""")


@case
def long_attribute_lists():
    return with_custom_node(ints=range(LARGE), floats=[0.5] * LARGE, text="t" * LARGE)


def large_tensor(field):
    data_type, values = {
        "raw_data": (TensorProto.FLOAT, np.arange(LARGE, dtype="<f4").tobytes()),
        "float_data": (TensorProto.FLOAT, range(LARGE)),
        "double_data": (TensorProto.DOUBLE, range(LARGE)),
        "int32_data": (TensorProto.INT32, range(-10, LARGE - 10)),
        "int64_data": (TensorProto.INT64, range(-10, LARGE - 10)),
        "uint64_data": (TensorProto.UINT64, range(2**63, 2**63 + LARGE)),
        "string_data": (TensorProto.STRING, [b"word %d" % i for i in range(LARGE)]),
    }[field]
    # Fields are written by number, so these come on both sides of the payload.
    around = {"dims": [LARGE], "data_type": data_type, "name": "big", "doc_string": "after"}
    return TensorProto(**around, **{field: values})


def holding(tensor, place):
    model = layered()
    branch = model.graph.node[1].attribute[0].g
    constant = helper.make_node("Constant", [], [tensor.name], value=tensor)
    match place:
        case "initializer":
            model.graph.initializer.insert(0, tensor)
        case "constant":
            model.graph.node.insert(0, constant)
        case "subgraph_initializer":
            branch.initializer.append(tensor)
        case "subgraph_constant":
            branch.node.insert(0, constant)
        case "function_constant":
            model.functions[0].node.insert(0, constant)
        case "function_default":
            model.functions[0].attribute_proto.append(helper.make_attribute("table", tensor))
        case "attribute_list":
            model = with_custom_node(tables=[tensor, tensor])
        case "sparse_values":
            indices = numpy_helper.from_array(np.arange(LARGE))
            model.graph.sparse_initializer.add(values=tensor, indices=indices, dims=[2 * LARGE])
    return model


each_place = pytest.mark.parametrize(
    "place",
    [
        "initializer",
        "constant",
        "subgraph_initializer",
        "subgraph_constant",
        "function_constant",
        "function_default",
        "attribute_list",
        "sparse_values",
    ],
)


def assert_exports_equal(path):
    original, exported = onnx.load(path, load_external_data=False), round_trip(path)
    if exported != original:
        pytest.fail(difference(original, exported)[:10_000], pytrace=False)


@pytest.mark.parametrize("build", CASES)
def test_corner(build, tmp_path):
    assert_exports_equal(write(build(), tmp_path / "model.onnx"))


@each_place
@pytest.mark.parametrize("field", ["raw_data", "float_data", "int64_data", "string_data"])
def test_large_tensor(field, place, tmp_path):
    assert_exports_equal(write(holding(large_tensor(field), place), tmp_path / "model.onnx"))


@pytest.mark.parametrize("field", ["double_data", "int32_data", "uint64_data"])
def test_large_tensor_in_a_rarer_field(field, tmp_path):
    assert_exports_equal(
        write(holding(large_tensor(field), "initializer"), tmp_path / "model.onnx")
    )


@each_place
@pytest.mark.parametrize("present", [True, False], ids=["present", "missing"])
def test_external_data(present, place, tmp_path):
    tensor = large_tensor("raw_data")
    if present:
        (tmp_path / "weights").mkdir()
        (tmp_path / "weights/all.bin").write_bytes(bytes(64) + tensor.raw_data)
    onnx.external_data_helper.set_external_data(tensor, "weights/all.bin", 64, 4 * LARGE, "cafe")
    tensor.ClearField("raw_data")
    assert_exports_equal(write(holding(tensor, place), tmp_path / "model.onnx"))


FLOAT_DATA, RAW_DATA = TensorProto.FLOAT_DATA_FIELD_NUMBER, TensorProto.RAW_DATA_FIELD_NUMBER
FLOATS = struct.pack(f"<{LARGE}f", *range(LARGE))
ENCODINGS = {
    "unpacked": b"".join(struct.pack("<Bf", FLOAT_DATA << 3 | 5, i) for i in range(LARGE)),
    "packed_in_parts": wire.nested(FLOAT_DATA, FLOATS[:-8]) + wire.nested(FLOAT_DATA, FLOATS[-8:]),
    "last_raw_data_wins": wire.nested(RAW_DATA, FLOATS[::-1]) + wire.nested(RAW_DATA, FLOATS),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_other_legal_encodings(encoding, tmp_path):
    """The payload comes first in its tensor, and that in a second `graph` field, to be merged."""
    rest = TensorProto(name="big", dims=[LARGE], data_type=TensorProto.FLOAT).SerializeToString()
    graph = wire.nested(onnx.GraphProto.INITIALIZER_FIELD_NUMBER, ENCODINGS[encoding] + rest)
    path = tmp_path / "model.onnx"
    path.write_bytes(
        plain().SerializeToString() + wire.nested(onnx.ModelProto.GRAPH_FIELD_NUMBER, graph)
    )
    assert_exports_equal(path)
