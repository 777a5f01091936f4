"""Files that are broken or are no model get a message that names the cause.

`programs.run` fails any call that ends by a signal, hangs, or prints something other than UTF-8.
"""

import io
import json
import pickle
import random
import re
import shlex
import struct
import zipfile

import onnx
import pytest
import wire
from google.protobuf.message import DecodeError
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto
from programs import reported_rules, tidy, write

HEADER = '<ir_version: 10, opset_import: ["": 18, "local": 1]>\n'
DEPTH = 10_000

# Always has findings: a free dimension, and a size that depends on data.
SOURCE = f"""{HEADER}
sample (float[batch, 4, seq] x, bool c) => (int64[2, ?] y)
<float[2, 4, 3] w = {{{", ".join(["0.5"] * 24)}}}, int64[2] flat = {{0, -1}}, int64[1] one = {{1}}>
{{
    # A comment, which must end at either kind of line break.
    features = Conv <pads = [1, 1], strides = [2]> (x, w)
    sizes = Shape(features)
    halves = Div(sizes, one)
    same = Reshape(features, halves)
    chosen = If(c) <
        then_branch = yes () => (a) {{ a = local.Twice(same) }},
        else_branch = no () => (b) {{ b = Slice(same, one, one, one, one) }}
    >
    rows = Reshape(chosen, flat)
    [finder] y = NonZero(rows)
}}
<domain: "local", opset_import: ["": 18]>
Twice (p) => (q) {{ q = Concat <axis = 1> (p, p) }}
"""
SAMPLE = onnx.parser.parse_model(SOURCE).SerializeToString()


def save(folder, content, name="model.onnx"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def check(path, *options):
    """Run from the file's folder: pytest names that after the test, which could match a cause."""
    return tidy("check", path.name, *options, cwd=path.parent)


def assert_unreadable(path, cause):
    result = check(path)
    assert result.code == 2, result.output
    assert path.name in result.output
    assert re.search(cause, result.output, re.IGNORECASE), result.output


def zip_checkpoint():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({"weight": None}, protocol=2))
        archive.writestr("archive/version", "3\n")
    return content.getvalue()


def legacy_checkpoint():
    magic_number, protocol_version = 0x1950A86A20F9469CFC6C, 1001
    return b"".join(pickle.dumps(item, protocol=2) for item in (magic_number, protocol_version, {}))


def safetensors():
    index = json.dumps({"w": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}).encode()
    return struct.pack("<Q", len(index)) + index + bytes(8)


OTHER_FILES = {
    "empty": (b"", "empty"),
    "html": (b"<!DOCTYPE html>\n<html><body>Please sign in</body></html>\n", "HTML|web page"),
    "lfs": (
        b"version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 90387606\n" % (b"a" * 64),
        "LFS",
    ),
    "zip_checkpoint": (zip_checkpoint(), "PyTorch"),
    "legacy_checkpoint": (legacy_checkpoint(), "PyTorch"),
    "safetensors": (safetensors(), "safetensors"),
}


@pytest.mark.parametrize("kind", OTHER_FILES)
def test_other_kind_of_file(kind, tmp_path):
    content, cause = OTHER_FILES[kind]
    assert_unreadable(save(tmp_path, content), cause)


def parses(content):
    try:
        return ModelProto.FromString(content).HasField("graph")
    except DecodeError:
        return False


# A cut between two top-level fields leaves a well-formed, smaller model.
CUTS = [
    n for n in (*range(1, 8), *range(8, len(SAMPLE), 17), len(SAMPLE) - 1) if not parses(SAMPLE[:n])
]


@pytest.mark.parametrize("length", CUTS)
def test_truncated(length, tmp_path):
    result = check(save(tmp_path, SAMPLE[:length]))
    assert result.code == 2, result.output
    assert "model.onnx" in result.output


def test_truncated_inside_weights(tmp_path):
    model = ModelProto.FromString(SAMPLE)
    size = 1 << 20
    model.graph.initializer.add(
        name="w2", data_type=TensorProto.UINT8, dims=[size], raw_data=bytes(size)
    )
    assert_unreadable(save(tmp_path, model.SerializeToString()[: size // 2]), "truncated|cut ")


def mutate(content, rng):
    """Small values in place of a byte tend to keep the file well-formed, and so reach further."""
    mutated = bytearray(content)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at = rng.randrange(len(mutated))
        near = (mutated[at] + rng.choice([-1, 1])) % 256
        mutated[at] = rng.choice([0, 1, 0x7F, near, near, near, rng.randrange(256)])
    return bytes(mutated)


@pytest.mark.parametrize("seed", range(30))
def test_mutated(seed, tmp_path):
    rng = random.Random(seed)
    paths = [save(tmp_path, mutate(SAMPLE, rng), f"{index}.onnx") for index in range(30)]
    report = tidy("check", *paths, "--format", "json").json()
    assert len(report["files"]) == len(paths)
    assert all(("error" in entry) != ("verdicts" in entry) for entry in report["files"])


def nest(innermost, fields):
    """Wraps a message in `fields`, innermost first, DEPTH times over."""
    headers, length = [], len(innermost)
    for field in fields * DEPTH:
        headers.append(wire.header(field, length))
        length += len(headers[-1])
    return b"".join(reversed(headers)) + innermost


def model_around(graph):
    start = ModelProto(ir_version=10, opset_import=[onnx.helper.make_opsetid("", 18)])
    return start.SerializeToString() + wire.nested(ModelProto.GRAPH_FIELD_NUMBER, graph)


def test_nested_graphs(tmp_path):
    fields = [
        AttributeProto.G_FIELD_NUMBER,
        NodeProto.ATTRIBUTE_FIELD_NUMBER,
        GraphProto.NODE_FIELD_NUMBER,
    ]
    assert_unreadable(save(tmp_path, model_around(nest(b"", fields))), "nest")


def test_nested_types(tmp_path):
    fields = [
        onnx.TypeProto.Sequence.ELEM_TYPE_FIELD_NUMBER,
        onnx.TypeProto.SEQUENCE_TYPE_FIELD_NUMBER,
    ]
    value = wire.nested(onnx.ValueInfoProto.TYPE_FIELD_NUMBER, nest(b"", fields))
    graph = wire.nested(GraphProto.INPUT_FIELD_NUMBER, value)
    assert_unreadable(save(tmp_path, model_around(graph)), "nest")


NESTED_TEXTS = {
    "graphs": "g (bool c) => (y) {"
    + "y = If(c) <then_branch = g () => (y) {" * DEPTH
    + "y = Not(c)"
    + "}>" * DEPTH
    + "}",
    "types": f"g ({'seq(' * DEPTH}float{')' * DEPTH} x) => (y) {{ y = Identity(x) }}",
}


@pytest.mark.parametrize("kind", NESTED_TEXTS)
def test_nested_text(kind, tmp_path):
    assert_unreadable(save(tmp_path, HEADER + NESTED_TEXTS[kind], "model.onnxtxt"), "nest")


def test_functions_that_double_at_each_level(tmp_path):
    def function(level, body):
        return (
            f'<domain: "local", opset_import: ["": 18, "local": 1]> F{level} (p) => (q) {{{body}}}'
        )

    functions = [function(0, "q = Neg(p)")]
    functions += [function(n + 1, f"t = local.F{n}(p) q = local.F{n}(t)") for n in range(40)]
    text = HEADER + "g (float[2] x) => (float[2] y) { y = local.F40(x) }" + "\n".join(functions)
    assert_unreadable(write(onnx.parser.parse_model(text), tmp_path / "model.onnx"), "expand")


def with_external_weights(folder, location):
    text = HEADER + "g (float[2] x) => (float[2] y) { y = Add(x, w) }"
    model = onnx.parser.parse_model(text)
    tensor = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[2])
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=location)
    folder.mkdir()
    return write(model, folder / "model.onnx")


@pytest.mark.parametrize("location", ["../w.bin", "sub/../../w.bin", "{outside}/w.bin"])
def test_external_data_outside_the_folder(location, tmp_path):
    save(tmp_path, bytes(8), "w.bin")
    path = with_external_weights(tmp_path / "model", location.format(outside=tmp_path))
    assert check(path).code == 1
    assert "invalid-model" in reported_rules(path)


@pytest.mark.parametrize("location", ["w.bin", "./w.bin", "sub/w.bin", "..w..bin"])
def test_missing_external_data_inside_the_folder(location, tmp_path):
    path = with_external_weights(tmp_path / "model", location)
    assert check(path).code == 0


HOSTILE_NAMES = {
    "newline": b"HEAD\nTAIL",
    "carriage_return": b"HEAD\rTAIL",
    "escape_codes": b"HEAD\x1b[2J\x1b]0;title\x07TAIL",
    "quotes": b"HEAD\"'\\`{}%sTAIL",
    "nul": b"HEAD\0TAIL",
    "invalid_utf8": b"HEAD\xff\xc3(TAIL",
}
each_name = pytest.mark.parametrize("name", HOSTILE_NAMES.values(), ids=HOSTILE_NAMES)


def with_node_named(name):
    """Protobuf's library refuses invalid UTF-8, so the name is swapped into the bytes."""
    model = ModelProto.FromString(SAMPLE)
    model.graph.node[-1].name = "@" * len(name)
    return model.SerializeToString().replace(b"@" * len(name), name)


@each_name
@pytest.mark.parametrize("form", ["text", "concise"])
def test_names_stay_text(form, name, tmp_path):
    result = check(save(tmp_path, with_node_named(name)), "--format", form)
    assert result.code == 1, result.output
    assert re.search("HEAD.*TAIL", result.stdout), "the name is missing or spans lines"
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f]", result.output)


@each_name
def test_names_stay_json(name, tmp_path):
    path = save(tmp_path, with_node_named(name))
    findings = check(path, "--format", "json").json()["findings"]
    [node] = next(f["nodes"] for f in findings if f.get("op") == "NonZero")
    assert re.fullmatch("HEAD.+TAIL", node, re.DOTALL)
    if name.isascii():
        assert node == name.decode()
    assert "y" in tidy("shapes", path, "--format", "json").json()["tensors"]


def test_bad_file_among_good_ones(tmp_path):
    contents = {"a.onnx": SAMPLE, "b.onnx": SAMPLE[:100], "c.onnx": SAMPLE}
    for name, content in contents.items():
        save(tmp_path, content, name)
    result = tidy("check", *contents, "--format", "json", cwd=tmp_path)
    report = result.json()
    assert result.code == 2
    keys = {entry["path"]: entry.keys() & {"error", "verdicts"} for entry in report["files"]}
    assert keys == {"a.onnx": {"verdicts"}, "b.onnx": {"error"}, "c.onnx": {"verdicts"}}
    assert {finding["path"] for finding in report["findings"]} == {"a.onnx", "c.onnx"}


def findings_without_path(path):
    findings = check(path, "--format", "json").json()["findings"]
    for finding in findings:
        finding["fix"]["command"] = shlex.split(finding["fix"].get("command", ""))
    return json.dumps(findings, ensure_ascii=False).replace(path.stem, "MODEL")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        pytest.param("crlf.onnxtxt", SOURCE.replace("\n", "\r\n"), id="crlf"),
        pytest.param("bom.onnxtxt", "\ufeff" + SOURCE, id="bom"),
        pytest.param("mon modèle (été).onnxtxt", SOURCE, id="path"),
    ],
)
def test_text_as_other_editors_save_it(name, text, tmp_path):
    clean = findings_without_path(save(tmp_path, SOURCE, "clean.onnxtxt"))
    assert "data-dependent-shape" in clean
    assert findings_without_path(save(tmp_path, text, name)) == clean
