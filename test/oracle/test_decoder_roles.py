"""The roles in decoders as people write them by hand. Each is verified by generating."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import onnx
import pytest
from decoders import Design, build
from onnx import numpy_helper
from programs import tidy, write
from static_decoders import PATTERN, fix

# One head of 8 in one layer. A case replaces some of these parts.
PARTS = {
    "inputs": "int64[b,n] a",
    "outputs": "float[b,n,11] y",
    "embed": "x = Gather(W11x8, a)",
    "append": "nk = Concat<axis=1>(k, add_k)  nv = Concat<axis=1>(v, add_v)",
    "read": "keys = Identity(nk)  values = Identity(nv)",
    "hide": "shown = Identity(scores)",
    "weigh": "weights = Softmax(causal)",
    "head": "y = MatMul(z, W8x11)",
}
DECODER = """<ir_version: 10, opset_import: ["" : 18, "com.microsoft" : 1]>
g (float[b,p,8] k, float[b,p,8] v, {inputs}) => ({outputs}, float[b,t,8] nk, float[b,t,8] nv)
  <int64 zero = {{0}}, int64 one = {{1}}, int64[1] first = {{0}}, int64[1] second = {{1}},
   int64[1] last = {{-1}}, int64[1] end = {{9223372036854775807}}, float low = {{-1e9}}> {{
  shape_k = Shape(k)  past = Gather(shape_k, one)
  {embed}
  shape_x = Shape(x)  count = Gather(shape_x, one)  total = Add(past, count)
  add_k = MatMul(x, W8x8k)  add_v = MatMul(x, W8x8v)
  {append}
  {read}
  turned = Transpose<perm=[0,2,1]>(keys)  scores = MatMul(x, turned)
  {hide}
  queries = Range(past, total, one)  column = Unsqueeze(queries, second)
  shape_s = Shape(scores)  width = Gather(shape_s, last)  held = Squeeze(width)
  oldest = Sub(total, held)  places = Range(oldest, total, one)
  later = Greater(places, column)  causal = Where(later, low, shown)
  {weigh}
  mixed = MatMul(weights, values)  z = Add(x, mixed)
  {head}
}}"""
WITH_POSITIONS = {
    "inputs": "int64[b,n] c, int64[b,n] a",
    "embed": "w = Gather(W11x8, a)  e = Gather(W40x8, c)  x = Add(w, e)",
}
LAST_ROW = "row = Slice(z, last, end, second)  y = MatMul(row, W8x11)"
MASKED = "int64[b,n] a, {}[b,t] m"
SPREAD = "wide = Unsqueeze(m, second)"


def write_model(folder, **parts):
    """A name such as `W11x8` stands for random weights of that shape."""
    text = DECODER.format(**PARTS | parts)
    model, rng = onnx.parser.parse_model(text), np.random.default_rng(0)
    for name, rows, columns in sorted(set(re.findall(r"(W(\d+)x(\d+)\w*)", text))):
        values = rng.standard_normal((int(rows), int(columns)), np.float32) / 2
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    return write(model, folder / "model.onnx")


def run(folder, *options, **parts):
    write_model(folder, **parts)
    return fix("model.onnx", "--context=24", "--chunk=6", "-o", PATTERN, *options, cwd=folder)


def entries(folder, *options, **parts):
    """Of the prefill graph, by name."""
    result = run(folder, *options, **parts)
    assert result.code == 0, result.output
    assert "verified: together" in result.stdout
    graph = json.loads((folder / "m-manifest.json").read_text())["graphs"]["prefill"]
    return {entry["name"]: entry for entry in graph["inputs"] + graph["outputs"]}


def refusal(folder, *options, **parts):
    result = run(folder, *options, **parts)
    assert result.code == 3, result.output
    assert [path.name for path in folder.iterdir()] == ["model.onnx"]
    return result.stdout


ROLES = {
    "more positions than tokens, and the last logits": (
        WITH_POSITIONS | {"outputs": "float[b,1,11] y", "head": LAST_ROW},
        {"a": "tokens", "c": "positions", "y": "last_logits"},
    ),
    "last logits with no axis": (
        {"outputs": "float[b,11] y",
         "head": """end_row = Sub(zero, one)  row = Gather<axis=1>(z, end_row)
                     y = MatMul(row, W8x11)"""},
        {"y": "last_logits"},
    ),
    "a wider head beside the logits": (
        {"outputs": "float[b,n,30] f, float[b,n,11] y",
         "head": "y = MatMul(z, W8x11)  f = MatMul(z, W8x30)"},
        {"y": "logits", "f": "other"},
    ),
    "positions that are clamped to a short table": (
        WITH_POSITIONS | {"embed": """top = Constant<value_int=9>()  near = Min(c, top)
                                      w = Gather(W11x8, a)  e = Gather(W10x8, near)
                     x = Add(w, e)"""},
        {"c": "positions"},
    ),
    "a start for each entry": (
        {"inputs": "int64[b,n] a, int64[b] s",
         "embed": """w = Gather(W11x8, a)  sw = Shape(w)  nw = Gather(sw, one)
                     r = Range(zero, nw, one)
                     sc = Unsqueeze(s, second)  c = Add(sc, r)  e = Gather(W40x8, c)
                     x = Add(w, e)"""},
        {"s": "past_length"},
    ),
    "a start that slices a table": (
        {"inputs": "int64[b,n] a, int64[1] s",
         "embed": """w = Gather(W11x8, a)  sw = Shape(w)  nw = Gather(sw, second)  to = Add(s, nw)
                     e = Slice(W40x8, s, to, first)  x = Add(w, e)"""},
        {"s": None, "past_length": "past_length"},
    ),
    "a state that is the last token's input": (
        {"inputs": "int64[b,n] a, float[b,1,8] s", "outputs": "float[b,n,11] y, float[b,1,8] ns",
         "embed": """w = Gather(W11x8, a)  both = Concat<axis=1>(s, w)
                     before = Slice(both, first, last, second)
                     x = Add(w, before)  ns = Slice(w, last, end, second)"""},
        {"s": "state", "ns": "state"},
    ),
    "an index of a fixed length beside embeddings": (
        {"inputs": "float[b,n,8] e, int64[b,1] a", "embed": "w = Gather(W11x8, a)  x = Add(w, e)"},
        {"a": "given", "y": "logits"},
    ),
    "no softmax": ({"weigh": "weights = Sigmoid(causal)"}, {"a": "tokens", "k": "cache"}),
    "the next mask among the outputs": (
        {"inputs": MASKED.format("bool"), "outputs": "float[b,n,11] y, bool[b,u] nm",
         "hide": f"""{SPREAD}  shown = Where(wide, scores, low)
                     more = Slice(m, last, end, second)  nm = Concat<axis=1>(m, more)"""},
        {"m": "mask", "nm": "other"},
    ),
    "a cache in float16 behind casts": (
        {"append": """hk = Cast<to=10>(k)  hv = Cast<to=10>(v)  ak = Cast<to=10>(add_k)
                     av = Cast<to=10>(add_v)
                      jk = Concat<axis=1>(hk, ak)  jv = Concat<axis=1>(hv, av)
                      nk = Cast<to=1>(jk)  nv = Cast<to=1>(jv)""",
         "weigh": """full = Softmax(causal)  half = Cast<to=10>(full)  product = MatMul(half, jv)
                     more = Cast<to=1>(product)  weights = Identity(full)""",
         "head": "both = Add(z, more)  y = MatMul(both, W8x11)"},
        {"k": "cache", "nv": "cache"},
    ),
}  # fmt: skip


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("cache", ["whole", "new"])
@pytest.mark.parametrize("case", ROLES)
def test_roles(case, cache, batch, tmp_path):
    parts, wanted = ROLES[case]
    found = entries(tmp_path, f"--cache={cache}", f"--dim=b={batch}", **parts)
    assert {name: found.get(name, {}).get("role") for name in wanted} == wanted


@pytest.mark.parametrize(
    ("dtype", "hide", "values"),
    [
        ("bool", "shown = Where(wide, scores, low)", (1, 0)),
        ("bool", "shown = Where(wide, low, scores)", (0, 1)),
        ("float", "shown = Add(scores, wide)", (0, -10000)),
        ("float", "d = Mul(wide, low)  shown = Add(scores, d)", (0, 1)),
        (
            "float",
            "u = CastLike(one, m)  o = Sub(u, wide)  d = Mul(o, low)  shown = Add(scores, d)",
            (1, 0),
        ),
    ],
)
def test_which_value_of_a_mask_hides(dtype, hide, values, tmp_path):
    mask = entries(tmp_path, inputs=MASKED.format(dtype), hide=f"{SPREAD} {hide}")["m"]
    assert (mask["shown"], mask["hidden"]) == values


def test_a_row_that_an_input_picks_is_no_position(tmp_path):
    embed = (
        "w = Gather(W11x8, a)  to = Add(s, second)  e = Slice(W40x8, s, to, first)  x = Add(w, e)"
    )
    found = entries(tmp_path, "--input-value=s=3", inputs="int64[b,n] a, int64[1] s", embed=embed)
    assert found["a"]["role"] == "tokens"
    assert "s" not in found


def test_a_context_too_large_to_test(tmp_path):
    write_model(tmp_path)
    result = fix("model.onnx", f"--context={2**24}", "--dim=b=16", "-o", PATTERN, cwd=tmp_path)
    assert result.code == 3
    assert "too many to test" in result.stdout


def test_the_batch_need_not_come_first(tmp_path):
    embed = "w = Gather(W11x8, a)  x = Transpose<perm=[1,0,2]>(w)"
    head = "o = MatMul(z, W8x11)  y = Transpose<perm=[1,0,2]>(o)"
    found = entries(
        tmp_path, inputs="int64[n,b] a", outputs="float[n,b,11] y", embed=embed, head=head
    )
    assert [(found[name]["axis"], found[name]["shape"]) for name in "ay"] == [
        (0, [6, 1]),
        (0, [6, 1, 11]),
    ]


def test_logits_that_are_merged_with_the_batch_have_no_last_row(tmp_path):
    parts = {"outputs": "float[f,11] y", "head": "r = Flatten<axis=2>(z)  y = MatMul(r, W8x11)"}
    assert "no output has a row of logits" in refusal(
        tmp_path, "--dim=b=2", "--logits=last", **parts
    )
    assert entries(tmp_path, "--dim=b=2", **parts)["y"]["role"] == "other"


def test_two_tables_that_both_fit_an_output_are_not_guessed(tmp_path):
    outputs, head = "float[b,n,40] f, float[b,n,11] y", "y = MatMul(z, W8x11)  f = MatMul(z, W8x40)"
    assert "holds the tokens" in refusal(tmp_path, **WITH_POSITIONS, outputs=outputs, head=head)


def test_a_window_that_the_mask_lacks_takes_no_chunks(tmp_path):
    parts = {
        "append": """keys = Concat<axis=1>(k, add_k)  values = Concat<axis=1>(v, add_v)
                     back = Constant<value_ints=[-9]>()
                     nk = Slice(keys, back, end, second)  nv = Slice(values, back, end, second)""",
        "read": "",
    }
    assert "keeps only 9 rows" in refusal(tmp_path, **parts)


def test_the_guard_for_nan_on_keys_with_no_padding(tmp_path):
    """A merged model's cross-attention, with the encoder's length pinned."""
    model, _ = build(Design(encoder=True, merged=True))

    def guard(graph):
        for index, node in reversed(list(enumerate(graph.node))):
            for attribute in node.attribute:
                guard(attribute.g)
            if node.op_type == "Softmax":
                [name], make = node.output, onnx.helper.make_node
                node.output[0] = f"{name}_raw"
                graph.node.insert(index + 1, make("IsNaN", node.output, [f"{name}_nan"]))
                select = make("Where", [f"{name}_nan", "nothing", f"{name}_raw"], [name])
                graph.node.insert(index + 2, select)

    guard(model.graph)
    model.graph.initializer.append(numpy_helper.from_array(np.float32(0), "nothing"))
    write(model, tmp_path / "model.onnx")
    result = fix("model.onnx", "--context=16", "--dim=d5=5", "-o", PATTERN, cwd=tmp_path)
    assert result.code == 0, result.output


def test_a_cache_that_has_to_be_copied_is_named(tmp_path):
    assert "each step copies" not in run(tmp_path, "--cache=new").stdout
    result = run(tmp_path, "--cache=new", read="keys = Tanh(nk)  values = Identity(nv)")
    assert result.code == 0, result.output
    assert "each step copies `k`, first at" in result.stdout


@pytest.mark.parametrize("cache", ["whole", "new"])
def test_a_window_in_a_buffer(cache, tmp_path):
    design = Design("GroupQueryAttention", "rotary", kv_heads=2, window=5)
    model, _ = build(design)
    node = next(node for node in model.graph.node if node.op_type == "GroupQueryAttention")
    node.attribute.append(onnx.helper.make_attribute("sliding_window_cache", 1))
    for value in model.graph.input:
        if value.name in node.input[3:5]:
            value.type.tensor_type.shape.dim[2].dim_param = "room"
    write(model, tmp_path / "model.onnx")
    result = fix("model.onnx", "--context=24", f"--cache={cache}", "-o", PATTERN, cwd=tmp_path)
    assert result.code == 0, result.output
    caches = json.loads((tmp_path / "m-manifest.json").read_text())["caches"]
    assert {cache["shape"][2] for cache in caches} == {24}


@pytest.mark.parametrize(
    ("design", "sizes"),
    [
        (Design(positions="alibi"), "--context 1024"),
        (Design(), "--context 40"),
        (Design(positions="slice"), "--context 40"),
        (Design(encoder=True, merged=True), "--context 40"),
    ],
    ids=str,
)
def test_check_suggests_a_command_that_works(design, sizes, tmp_path):
    model = write(build(design)[0], tmp_path / "my model.onnx")
    command = tidy("check", model).stdout.rpartition("Next: tensor-tidy fix ")[2]
    assert sizes in command
    result = fix(*shlex.split(command), cwd=Path.cwd())
    assert result.code == 0, result.output


def test_check_with_given_lengths_suggests_one_graph(tmp_path):
    report = tidy("check", write_model(tmp_path), "--dim=n=1").stdout
    assert "--pad p=" in report
    assert "--context" not in report


def test_advise_follows_the_same_roles(tmp_path):
    model = write_model(tmp_path, **WITH_POSITIONS)
    (tmp_path / "tensor-tidy.toml").write_text("[dims]\nb = 1\n")
    query = "advise", model, "--target=h100", "--generate=10"
    assert tidy(*query, "--prompt=20", "--batch=4").code == 0
    assert "take 59 positions, and the model has 40" in tidy(*query, "--prompt=50").stderr
    assert "give the batch as `--batch`" in tidy(*query, "--dim=b=2").stderr
