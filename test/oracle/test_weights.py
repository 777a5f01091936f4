"""Stored tensors are `invalid-model` exactly where ONNX Runtime refuses to read them."""

import os

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import TensorProto as Tensor
from onnx import helper
from onnx.numpy_helper import from_array
from programs import tidy, write

# One size stays in the parsed message, and the other is left in the file.
COUNTS = (5, 1201)
OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1)]


def add_files(folder, count):
    (folder / "sub").mkdir(parents=True)
    for name, extra in {"w.bin": 0, "long.bin": 16, "short.bin": -1, "../out.bin": 0}.items():
        (folder / name).write_bytes(bytes(4 * count + extra))
    (folder / "pointer.bin").write_text("version https://git-lfs.github.com/spec/v1\n")
    os.symlink("../out.bin", folder / "out.link")
    os.symlink("..", folder / "up")
    os.symlink("w.bin", folder / "in.link")
    os.link(folder / "../out.bin", folder / "hard.bin")


def tensors(count):
    def inline(dtype=Tensor.FLOAT, size=count, **data):
        return Tensor(name="w", data_type=dtype, dims=[size], **data)

    def external(location="w.bin", tensor=None, **entries):
        tensor = tensor or inline()
        tensor.data_location = Tensor.EXTERNAL
        for key, value in {"location": location, **entries}.items():
            if value is not None:
                tensor.external_data.add(key=key, value=str(value))
        return tensor

    size, pairs = 4 * count, (count + 1) // 2
    places = ["w.bin", "long.bin", "short.bin", "sub", "sub/../w.bin", "../m/w.bin", "../out.bin"]
    for location in [*places, "out.link", "up/out.bin", "in.link", "hard.bin", "", None]:
        yield f"location {location}", external(location)
    for offset in (0, 1, 16, 17, -8, "04", "+4", " 4", "0x0", "", 2**64):
        yield f"offset {offset}", external("long.bin", offset=offset)
    for length in (0, 4, size, size + 4, -1, "", "many"):
        yield f"length {length}", external("long.bin", length=length)
    for key in ("checksum", "basepath", "prepacked_0"):
        yield f"key {key}", external(**{key: "k|0;4;0"})
    yield "key twice", external(tensor=external())
    yield "pointer", external("pointer.bin", inline(size=1000))
    yield "external and raw", external(tensor=inline(raw_data=bytes(size)))
    yield "external strings", external(tensor=inline(Tensor.STRING))
    yield "external and empty", external(tensor=inline(size=0))
    for length in (0, size - 4, size, size + 1, size + 4):
        yield f"raw {length}", inline(raw_data=bytes(length))
    yield "raw and typed", inline(raw_data=bytes(size), float_data=[1])
    yield "raw strings", inline(Tensor.STRING, raw_data=bytes(size))
    yield "no data", inline()
    yield "no type", inline(Tensor.UNDEFINED, raw_data=bytes(size))
    yield "negative", inline(size=-count, raw_data=bytes(size))
    yield "empty", inline(size=0)
    yield "empty with data", inline(size=0, raw_data=bytes(4))
    yield "wrong field", inline(int64_data=[1] * count)
    for dtype, field, value in [
        (Tensor.FLOAT, "float_data", 1),
        (Tensor.DOUBLE, "double_data", 1),
        (Tensor.INT8, "int32_data", -3),
        (Tensor.INT64, "int64_data", 300),
        (Tensor.UINT32, "uint64_data", 300),
        (Tensor.STRING, "string_data", b"1"),
    ]:
        for length in (count - 1, count, count + 1):
            yield f"{dtype} {field} {length}", inline(dtype, **{field: [value] * length})
    for length in (pairs, count):
        yield f"int4 raw {length}", inline(Tensor.INT4, raw_data=bytes(length))
        yield f"int4 typed {length}", inline(Tensor.INT4, int32_data=[1] * length)
    for dtype in (Tensor.FLOAT16, Tensor.BFLOAT16, Tensor.FLOAT8E4M3FN):
        for bits in (0xFF, 0xFFFF, 0x10000, -1):
            yield f"{dtype} bits {bits}", inline(dtype, int32_data=[bits] * count)


def using(result):
    cast = helper.make_node("Cast", ["w"], ["real"], to=Tensor.FLOAT)
    return [cast, helper.make_node("Add", ["real", "x"], [result])]


def graph_of(nodes, result="y", inputs=("x",), **stored):
    inputs = [helper.make_tensor_value_info(name, Tensor.FLOAT, [1]) for name in inputs]
    output = helper.make_tensor_value_info(result, Tensor.FLOAT, None)
    return helper.make_graph(nodes, result, inputs, [output], **stored)


def sparse(values, indices, dims):
    stored = helper.make_sparse_tensor(values, indices, dims)
    return graph_of(using("y"), sparse_initializer=[stored])


def model_of(graph, functions=()):
    return helper.make_model(graph, ir_version=10, opset_imports=OPSETS, functions=functions)


def placed(tensor, place):
    constant = helper.make_node("Constant", [], ["w"], value=tensor)
    match place:
        case "initializer":
            return model_of(graph_of(using("y"), initializer=[tensor]))
        case "attribute":
            return model_of(graph_of([constant, *using("y")]))
        case "function":
            body = helper.make_function("local", "F", ["x"], ["y"], [constant, *using("y")], OPSETS)
            return model_of(graph_of([helper.make_node("F", ["x"], ["y"], domain="local")]), [body])
        case "subgraph":
            sides = {
                "then_branch": graph_of(using("a"), "a", (), initializer=[tensor]),
                "else_branch": graph_of([helper.make_node("Neg", ["x"], ["b"])], "b", ()),
            }
            test = helper.make_node("Cast", ["x"], ["c"], to=Tensor.BOOL)
            return model_of(graph_of([test, helper.make_node("If", ["c"], ["y"], **sides)]))
        case "sparse":
            count = abs(tensor.dims[0])
            return model_of(sparse(tensor, from_array(np.arange(count)), [count + 1]))
        case "unused":
            return model_of(graph_of([helper.make_node("Neg", ["x"], ["y"])], initializer=[tensor]))


def loads(path):
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception:
        return False
    return True


def assert_agreement(folder, models):
    names = {
        str(write(model, folder / f"{index}.onnx")): name
        for index, (name, model) in enumerate(models.items())
    }
    report = tidy("check", *names, "--format=json", "--select=invalid-model").json()
    assert not [file for file in report["files"] if "error" in file]
    invalid = {names[finding["path"]] for finding in report["findings"]}
    assert invalid == {name for path, name in names.items() if not loads(path)}
    return invalid


@pytest.mark.parametrize(
    ("place", "count"),
    [
        ("initializer", COUNTS[0]),
        *((place, COUNTS[1]) for place in ("initializer", "attribute", "function", "subgraph")),
    ],
)
def test_dense(place, count, tmp_path):
    add_files(tmp_path / "m", count)
    models = {name: placed(tensor, place) for name, tensor in tensors(count)}
    assert 0 < len(assert_agreement(tmp_path / "m", models)) < len(models)


def test_weights_that_nothing_uses(tmp_path):
    add_files(tmp_path / "m", 5)
    models = {name: placed(tensor, "unused") for name, tensor in tensors(5)}
    del models["no type"], models["negative"]  # These are faults of the declaration.
    assert not assert_agreement(tmp_path / "m", models)


def test_sparse(tmp_path):
    add_files(tmp_path / "m", 5)
    models = {
        name: placed(tensor, "sparse")
        for name, tensor in tensors(5)
        if tensor.data_type == Tensor.FLOAT
    }
    values = from_array(np.ones(2, np.float32), "w")
    for indices in ([0, 3], [2, 0], [0, 4], [-1, 2], [0], [0, 1, 2], [0.0, 1.0], [[0], [1]]):
        models[f"flat {indices}"] = model_of(sparse(values, from_array(np.array(indices)), [1, 4]))
    for indices in ([[0, 1], [1, 2]], [[0, 3], [1, 1]], [[0, 1], [2, 1]]):
        models[f"rows {indices}"] = model_of(sparse(values, from_array(np.array(indices)), [2, 3]))
    cut = Tensor(data_type=Tensor.INT64, dims=[2], raw_data=bytes(15))
    models["cut indices"] = model_of(sparse(values, cut, [4]))
    assert "cut indices" in assert_agreement(tmp_path / "m", models)


def test_one_finding_for_a_file_that_is_cut_short(tmp_path):
    nodes = [helper.make_node("Sum", ["x", "a", "b", "c"], ["y"])]
    weights = [from_array(np.ones(300, np.float32), name) for name in "abc"]
    model = model_of(graph_of(nodes, initializer=weights))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin")
    os.truncate(tmp_path / "w.bin", 1300)
    [finding] = tidy("check", "m.onnx", "--format=json", cwd=tmp_path).json()["findings"]
    assert finding["message"] == (
        "the tensor `b` cannot be read: the weights file `w.bin` is too short: it has 1300 bytes, "
        "and the tensor needs 1200 from offset 1200; nor can 1 other"
    )


@pytest.mark.parametrize("place", ["initializer", "function", "subgraph", "sparse"])
@pytest.mark.parametrize("location", ["out.link", "up/out.bin", "../out.bin"])
def test_fix_copies_nothing_from_outside(place, location, tmp_path):
    add_files(tmp_path / "m", 5)
    write(placed(dict(tensors(5))[f"location {location}"], place), tmp_path / "m/m.onnx")
    result = tidy("fix", "m/m.onnx", "--no-verify", "-o", "static.onnx", cwd=tmp_path)
    assert result.code == 2
    assert "outside the model's folder" in result.stderr
    assert not list(tmp_path.glob("static*"))


@pytest.mark.parametrize("place", ["initializer", "attribute", "function", "sparse"])
def test_fix_gathers_weights_from_the_cache_of_hugging_face(place, tmp_path):
    snapshot, blobs = tmp_path / "hub/snapshots/main", tmp_path / "hub/blobs"
    for folder in (snapshot, blobs):
        folder.mkdir(parents=True)
    write(placed(dict(tensors(5))["location w.bin"], place), blobs / "1a")
    (blobs / "2b").write_bytes(np.arange(5, dtype=np.float32).tobytes())
    os.symlink("../../blobs/1a", snapshot / "m.onnx")
    os.symlink("../../blobs/2b", snapshot / "w.bin")
    assert tidy("check", snapshot / "m.onnx").code == 0
    result = tidy("fix", snapshot / "m.onnx", "-o", tmp_path / "static.onnx")
    assert result.code == 0, result.output
    (blobs / "2b").unlink()
    session = ort.InferenceSession(tmp_path / "static.onnx", providers=["CPUExecutionProvider"])
    assert session.run(None, {"x": np.zeros(1, np.float32)})[0][:5].tolist() == [0, 1, 2, 3, 4]


def test_a_fix_says_that_it_needs_weights_that_are_missing(tmp_path):
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["" : 18]>'
        "g (float[2, n, 300] x) => (float[2, n, 300] y) { y = Add(x, w) }"
    )
    model.graph.initializer.append(from_array(np.ones(300, np.float32), "w"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin")

    def check(*options):
        return " ".join(tidy("check", "m.onnx", *options, cwd=tmp_path).stdout.split())

    pinned = ("--dim=n=4", "--target=generic-static")
    assert "it is tested" in check() and "w.bin" not in check()
    assert "Next: tensor-tidy fix" in check(*pinned)
    os.remove(tmp_path / "w.bin")
    assert "missing weights beside the model (`w.bin`)" in check() and "it is tested" not in check()
    assert "tensor-tidy fix" not in check(*pinned)
