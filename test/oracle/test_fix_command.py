"""`tensor-tidy fix` as a user meets it: its files, options, reports and exit status.

Each test works in an empty folder, with an empty TMPDIR. `fix` looks at both after every call: a
call that fails must have changed nothing, and one that succeeds nothing but its own outputs.
"""

import contextlib
import io
import itertools
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from programs import BIN, HANG_SECONDS, Result, reported_rules, tidy, write

HEADER = '<ir_version: 10, opset_import: ["": 18, "local": 1]>\n'
PAD = ("--pad", "seq=8")
JSON = ("--format", "json")
NARROW = ("--target", "inferentia2", "--unsafe-fixes")

MEAN = """g (float[1, seq, 4] x) => (float[1, 4] y) <int64[1] steps = {1}>
    { y = ReduceMean <keepdims = 0> (x, steps) }"""
BATCHED_MEAN = MEAN.replace("[1, ", "[batch, ")
# Every element of a Fourier transform depends on the length, so it cannot be padded.
SPECTRUM = """g (float[1, seq, 1] x) => (float[1, seq, 2] y)
    { ["/spectrum/DFT"] y = DFT <axis = 1> (x) }"""
COUNTER = """g (int64 n) => (int64[?] y) <int64 zero = {0}, int64 one = {1}>
    { ["/count/Range"] y = Range(zero, n, one) }"""
CUSTOM = """g (float[1, seq, 4] x) => (float[1, seq, 4] y)
    { ["/vendor/Mystery"] y = local.Mystery(x) }"""


@pytest.fixture(autouse=True)
def empty_folders(tmp_path, monkeypatch):
    """Paths are relative: pytest names its folder after the test, which could match a message."""
    for name in ("work", "temporary"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))


# Models


def parse(graph, header=HEADER):
    return onnx.parser.parse_model(header + graph)


def save(model, name="model.onnx"):
    return write(parse(model) if isinstance(model, str) else model, Path(name))


def random(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def with_weights(graph, **weights):
    model = parse(graph)
    for name, values in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return model


def save_projection(name="model.onnx", weights_file=None):
    """A mean between two matrices of 64 KiB each."""
    graph = """g (float[1, seq, 4] x) => (float[1, 4] y) <int64[1] steps = {1}> {
        wide = MatMul(x, up)
        mean = ReduceMean <keepdims = 0> (wide, steps)
        y = MatMul(mean, down)
    }"""
    up, down = random(2, 4, 4096) / 64
    model = with_weights(graph, up=up, down=down.T)
    onnx.save(model, name, save_as_external_data=bool(weights_file), location=weights_file)
    return Path(name)


def operators(path):
    return {node.op_type for node in onnx.load(path).graph.node}


# Running the command


def listing():
    """Every file and folder that a call could have left, hidden ones too."""
    return {
        os.path.relpath(os.path.join(folder, name))
        for folder, folders, files in os.walk("..")
        for name in folders + files
    }


def snapshot():
    return {
        name: (os.path.islink(name), Path(name).read_bytes() if os.path.isfile(name) else None)
        for name in listing()
    }


@contextlib.contextmanager
def started(*arguments, prepare=None):
    """The command in a process group of its own, so that a failed test leaves no child running."""
    with subprocess.Popen(
        [BIN / "tensor-tidy", "fix", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=prepare,
        process_group=0,
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def fix(model, *options, code=0, out="out.onnx", writes=None, prepare=None):
    """`code` is the exit status, or those allowed. `writes` is what a success may touch."""
    before = snapshot()
    with started(model, "-o", out, *options, prepare=prepare) as process:
        stdout, stderr = process.communicate(timeout=HANG_SECONDS)
    result = Result(process.returncode, stdout.decode(), stderr.decode())
    assert result.code in ([code] if isinstance(code, int) else code), result.output

    after = snapshot()
    touched = {name for name in before | after if before.get(name) != after.get(name)}
    if result.code > 1:
        assert not touched, result.output
    else:
        assert touched == set(writes(result) if callable(writes) else writes or [out])
    return result


def only_output(result):
    [output] = result.json()["outputs"]
    return output


def refused_nodes(result):
    refusals = result.json()["refusals"]
    assert all(refusal["reason"] for refusal in refusals)
    return {refusal.get("node") for refusal in refusals}


# Running its results


def open_model(path):
    return ort.InferenceSession(path, providers=["CPUExecutionProvider"])


def run_padded(path, feed, lengths):
    """The padding holds NaN, or zero where it could be an integer divisor."""
    session, padded = open_model(path), {}
    for name, length in lengths.items():
        padded[f"{name}_length"] = np.array([length], np.int32)
    for value in session.get_inputs():
        if value.name not in padded:
            real = feed[value.name]
            filled = np.full(value.shape, np.nan if real.dtype.kind == "f" else 0, real.dtype)
            filled[tuple(map(slice, real.shape))] = real
            padded[value.name] = filled
    return session.run(None, padded)


def assert_same_answer(original, rewritten, feed, **lengths):
    onnx.checker.check_model(rewritten, full_check=True)
    [expected] = open_model(original).run(None, feed)
    actual = run_padded(rewritten, feed, lengths)[0][tuple(map(slice, expected.shape))]
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


def assert_padded(original, rewritten="out.onnx", bound=8):
    """For models whose input is `x`, of shape [1, seq, 4]."""
    assert open_model(rewritten).get_inputs()[0].shape == [1, bound, 4]
    for seq in (1, bound - 1, bound):
        assert_same_answer(original, rewritten, {"x": random(1, seq, 4)}, seq=seq)


# Reports


def test_interface_of_a_padded_model():
    fix(save(MEAN), *PAD)
    session = open_model("out.onnx")
    assert [(value.name, value.type, value.shape) for value in session.get_inputs()] == [
        ("x", "tensor(float)", [1, 8, 4]),
        ("seq_length", "tensor(int32)", [1]),
    ]
    assert [(value.name, value.shape) for value in session.get_outputs()] == [("y", [1, 4])]
    assert_padded("model.onnx")
    assert not reported_rules("out.onnx")


def test_json_report():
    result = fix(save_projection(), *PAD, *JSON)
    report, output = result.json(), only_output(result)
    assert report["schema"] == 1
    assert not any(report.get(key) for key in ("refusals", "findings", "manifest"))
    assert [entry["path"] for entry in report["files"]] == ["out.onnx"]
    assert output["path"] == "out.onnx"
    assert output["verified"] is True
    assert output["errors"] == {"y": output["largest_error"]}
    assert 0 <= output["largest_error"] < 1e-3
    assert 0 <= output["wasted"] <= 1
    assert output["changes"]


def test_findings_that_remain():
    report = fix(save(BATCHED_MEAN), "--dim", "batch=1", *JSON, code=1).json()
    [finding] = report["findings"]
    assert (finding["rule"], finding["dimension"]) == ("dynamic-shape", "seq")
    assert report["outputs"][0]["verified"] is True


def test_same_call_gives_the_same_file():
    fix(save_projection(), *PAD)
    fix("model.onnx", *PAD, out="again.onnx")
    assert Path("again.onnx").read_bytes() == Path("out.onnx").read_bytes()


ESCAPE_CODES = "HEAD\x1b[2J\x1b]0;title\x07\rTAIL"


def assert_name_is_text(result):
    assert re.search("HEAD.*TAIL", result.output), "the name is missing or spans lines"
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f]", result.output)


def test_refused_node_with_escape_codes():
    model = parse(SPECTRUM)
    model.graph.node[0].name = ESCAPE_CODES
    assert_name_is_text(fix(save(model), *PAD, code=3))
    assert refused_nodes(fix("model.onnx", *PAD, *JSON, code=3)) == {ESCAPE_CODES}


def test_output_with_escape_codes():
    model = parse(MEAN)
    model.graph.node[0].output[0] = model.graph.output[0].name = ESCAPE_CODES
    assert_name_is_text(fix(save(model), *PAD))
    output = only_output(fix("model.onnx", *PAD, *JSON, out="again.onnx"))
    assert list(output["errors"]) == [ESCAPE_CODES]


def test_runtime_message_with_escape_codes():
    model = parse(CUSTOM)
    model.graph.node[0].op_type = ESCAPE_CODES
    assert_name_is_text(fix(save(model), "--dim", "seq=8", code=3))


# The input is never changed


@pytest.mark.parametrize("victim", ["model.onnx", "weights.bin"])
@pytest.mark.parametrize(
    "way", ["same", "dot", "parent", "absolute", "symlink", "hard_link", "linked_folder"]
)
def test_output_names_an_input(way, victim):
    model = save_projection(weights_file="weights.bin")
    out = {
        "same": victim,
        "dot": f"./{victim}",
        "parent": f"../work/{victim}",
        "absolute": Path(victim).resolve(),
        "linked_folder": f"link/{victim}",
    }.get(way, "link.onnx")
    match way:
        case "symlink":
            os.symlink(victim, out)
        case "hard_link":
            os.link(victim, out)
        case "linked_folder":
            os.symlink(".", "link")
    fix(model, *PAD, out=out, code=2)


def test_input_is_a_link_to_the_output():
    os.symlink(save(MEAN, "out.onnx"), "link.onnx")
    fix("link.onnx", *PAD, code=2)


def test_weights_of_the_output_would_replace_those_of_the_input():
    result = fix(save_projection(weights_file="out.onnx.data"), *PAD, code=2)
    assert "out.onnx.data" in result.output


def test_bucket_would_replace_the_input():
    fix(save(MEAN, "m-16.onnx"), "--pad", "seq=8,16", out="m-{seq}.onnx", code=2)


# Output appears whole or not at all


def test_earlier_output_is_replaced():
    Path("out.onnx").write_bytes(bytes(100_000))
    fix(save(MEAN), *PAD)
    assert_padded("model.onnx")


@pytest.mark.parametrize("options", [(), ("--no-verify",)], ids=["verify", "no_verify"])
def test_earlier_output_survives_a_refusal(options):
    Path("out.onnx").write_text("earlier")
    result = fix(save(SPECTRUM), *PAD, *options, *JSON, code=3)
    assert refused_nodes(result) == {"/spectrum/DFT"}


def test_missing_output_folder():
    assert "nowhere" in fix(save(MEAN), *PAD, out="nowhere/out.onnx", code=2).output


def test_output_is_a_folder():
    Path("out.onnx").mkdir()
    assert "out.onnx" in fix(save(MEAN), *PAD, code=2).output


def test_paths_with_spaces():
    for folder in ("my models", "été's $HOME"):
        Path(folder).mkdir()
    model = save_projection("my models/mean pool.onnx", weights_file="its weights.bin")
    out = "été's $HOME/static pool.onnx"
    fix(model, *PAD, out=out, writes=[out, f"{out}.data"])
    assert_padded(model, out)


def fill_disk():
    """A write past 32 KiB then fails, as it does on a full disk."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 15, 1 << 15))


@pytest.mark.parametrize("options", [(), ("--no-verify",)], ids=["verify", "no_verify"])
@pytest.mark.parametrize("weights_file", [None, "weights.bin"], ids=["inline", "external"])
def test_full_disk(weights_file, options):
    model = save_projection(weights_file=weights_file)
    written = ["out.onnx", "out.onnx.data"] if weights_file else ["out.onnx"]
    fix(model, "--dim", "seq=2", "--no-verify", writes=written)
    result = fix(model, *PAD, *options, code=2, prepare=fill_disk)
    assert re.search("cannot write .*out.onnx", result.output)


# Its verification far outlasts the test, so a signal cannot come too late.
ENDLESS = """g (float[seq] x) => (float[seq] y) <int64 trips = {2000000000}, bool go = {1}> {
    y = Loop(trips, go, x) <body = step (int64 i, bool c, float[seq] v) => (bool d, float[seq] w) {
        d = Identity(c)
        w = Cos(v)
    }>
}"""


def running_in_group(group):
    """The names of the programs that a call consists of. Zombies do not count."""
    names = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, _, its_group = status.read_bytes().rpartition(b")")[2].split()[:3]
            if int(its_group) == group and state != b"Z":
                names.append(status.with_name("exe").readlink().name)
    return names


def wait_until(condition, failure):
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert time.monotonic() < deadline, failure
        time.sleep(0.002)


@pytest.mark.parametrize("moment", ["first_file", "verification"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_interrupt(number, moment):
    save(ENDLESS)
    Path("out.onnx").write_text("earlier")
    before = snapshot()

    def accept_signal():  # A shell starts its background jobs with SIGINT ignored.
        signal.signal(number, signal.SIG_DFL)

    with started("model.onnx", "-o", "out.onnx", "--dim", "seq=8", prepare=accept_signal) as call:

        def has_come():
            assert call.poll() is None, call.communicate()
            if moment == "first_file" and listing() != before.keys():
                return True
            return "tensor-tidy-runtime" in running_in_group(call.pid)

        wait_until(has_come, "verification did not start")
        call.send_signal(number)
        assert call.wait(HANG_SECONDS) in (-number, 128 + number)
        wait_until(lambda: not running_in_group(call.pid), "a child outlived the command")
    assert snapshot() == before


# Options


@pytest.mark.parametrize(
    ("options", "mention"),
    [
        *(
            (f"--pad seq={value}", "--pad")
            for value in ("0", "-4", "eight", "8.5", "8x", "", str(2**31), "9" * 30)
        ),
        ("--pad seq", "--pad"),
        ("--pad =8", "--pad"),
        ("--pad sqe=8", "sqe"),
        ("--pad seq=8 --dim seq=8", "seq"),
        ("--pad seq=8 --input-shape x=1x8x4", "seq"),
        ("--pad seq=8 --pad seq=16", "seq"),
        ("--pad seq=8,16", "{seq}"),
        *((f"--pad seq=8 --tolerance={value}", "--tolerance") for value in ("-1", "tight", "nan")),
    ],
)
def test_wrong_option(options, mention):
    assert mention in fix(save(MEAN), *options.split(), code=2).output


@pytest.mark.parametrize("values", ["8,0", "8,-1", "8,many"])
def test_wrong_bucket(values):
    assert "--pad" in fix(save(MEAN), "--pad", f"seq={values}", out="m-{seq}.onnx", code=2).output


@pytest.mark.parametrize(
    ("argument", "mention"),
    [
        *((f"/count/Range={value}", "--bound") for value in ("0", "-4", "many", "", "9" * 30)),
        ("/count/Range", "--bound"),
        ("/count/Rnage=16", "Rnage"),
    ],
)
def test_wrong_bound(argument, mention):
    assert mention in fix(save(COUNTER), "--bound", argument, code=2).output


def test_bound_adds_a_count():
    fix(save(COUNTER), "--bound", "/count/Range=16")
    session = open_model("out.onnx")
    for n in (0, 5, 16, 20):
        y, count = session.run(["y", "y_count"], {"n": np.array(n, np.int64)})
        assert (y.shape, count.dtype, count.tolist()) == ((16,), np.int32, [n])
        assert n > 16 or y[:n].tolist() == list(range(n))


def test_name_of_the_length_is_taken():
    model = save("""g (float[1, seq, 4] x, float[1] seq_length) => (float[1, seq, 4] y)
        { y = Mul(x, seq_length) }""")
    assert "seq_length" in fix(model, *PAD, code=(2, 3)).output


@pytest.mark.parametrize("spelling", ["time steps", "time_steps"])
def test_length_is_named_by_the_id(spelling):
    model = parse(MEAN)
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "time steps"
    fix(save(model), "--pad", f"{spelling}=8")
    assert_same_answer("model.onnx", "out.onnx", {"x": random(1, 3, 4)}, time_steps=3)


def test_input_shape_pins():
    fix(save(BATCHED_MEAN), "--input-shape", "x=2x5x4")
    assert [value.shape for value in open_model("out.onnx").get_inputs()] == [[2, 5, 4]]
    assert_same_answer("model.onnx", "out.onnx", {"x": random(2, 5, 4)})


@pytest.mark.parametrize(("value", "kept"), [("true", "Sin"), ("false", "Cos")])
def test_input_value_folds_a_branch(value, kept):
    model = save("""g (float[1, seq, 4] x, bool cached) => (float[1, seq, 4] y) {
        y = If(cached) <then_branch = yes () => (float[1, seq, 4] a) { a = Sin(x) },
                        else_branch = no () => (float[1, seq, 4] b) { b = Cos(x) }>
    }""")
    fix(model, *PAD, "--input-value", f"cached={value}")
    assert operators("out.onnx") & {"If", "Sin", "Cos"} == {kept}
    feed = {"x": random(1, 5, 4), "cached": np.array(value == "true")}
    assert_same_answer(model, "out.onnx", feed, seq=5)


# A position table of 16 rows


POSITIONS = {
    "/positions/Slice": """g (float[1, seq, 4] x) => (float[1, seq, 4] y) <int64[1] zero = {0}> {
        length = Shape <start = 1, end = 2> (x)
        ["/positions/Slice"] rows = Slice(table, zero, length, zero)
        y = Add(x, rows)
    }""",
    "/positions/Gather": """g (float[1, seq, 4] x) => (float[1, seq, 4] y)
    <int64 zero = {0}, int64 one = {1}> {
        sizes = Shape(x)
        length = Gather(sizes, one)
        places = Range(zero, length, one)
        ["/positions/Gather"] rows = Gather(table, places)
        y = Add(x, rows)
    }""",
}
each_table = pytest.mark.parametrize("node", POSITIONS, ids=["slice", "gather"])


def save_positions(node):
    return save(with_weights(POSITIONS[node], table=random(16, 4)))


@each_table
def test_bound_as_long_as_the_table(node):
    fix(save_positions(node), "--pad", "seq=16")
    assert_padded("model.onnx", bound=16)


@each_table
@pytest.mark.parametrize("options", [(), ("--no-verify",)], ids=["verify", "no_verify"])
def test_bound_longer_than_the_table(node, options):
    result = fix(save_positions(node), "--pad", "seq=17", *options, *JSON, code=3)
    assert refused_nodes(result) == {node}
    assert "16" in result.json()["refusals"][0]["reason"]
    assert node in fix("model.onnx", "--pad", "seq=17", *options, code=3).output


# Buckets


@pytest.mark.parametrize("values", ["8,16", "16,8"])
def test_buckets(values):
    Path("static").mkdir()
    *models, manifest = files = ["static/m-8.onnx", "static/m-16.onnx", "static/m-manifest.json"]
    result = fix(
        save(MEAN), "--pad", f"seq={values}", *JSON, out="static/m-{seq}.onnx", writes=files
    )
    report = result.json()
    assert report["manifest"] == manifest
    assert [output["path"] for output in report["outputs"]] == models
    assert all(output["verified"] for output in report["outputs"])
    assert json.loads(Path(manifest).read_text()) == {
        "schema": 1,
        "models": [
            {"path": "m-8.onnx", "pad": {"seq": 8}},
            {"path": "m-16.onnx", "pad": {"seq": 16}},
        ],
    }
    for path, bound in zip(models, (8, 16), strict=True):
        assert_padded("model.onnx", path, bound)


TWO_BUCKETED = ("--pad", "batch=2,4", "--pad", "seq=8,16")


def test_two_bucketed_dimensions():
    sizes = {f"m-{b}x{s}.onnx": {"batch": b, "seq": s} for b in (2, 4) for s in (8, 16)}
    result = fix(
        save(BATCHED_MEAN),
        *TWO_BUCKETED,
        *JSON,
        out="m-{batch}x{seq}.onnx",
        writes=lambda result: [*sizes, result.json()["manifest"]],
    )
    models = json.loads(Path(result.json()["manifest"]).read_text())["models"]
    assert {model["path"]: model["pad"] for model in models} == sizes
    for earlier, later in itertools.combinations([model["pad"] for model in models], 2):
        assert any(later[name] > earlier[name] for name in later), "a smaller model comes later"
    for path, bounds in sizes.items():
        batch, seq = bounds["batch"] - 1, bounds["seq"] - 1
        assert_same_answer("model.onnx", path, {"x": random(batch, seq, 4)}, batch=batch, seq=seq)


def test_each_bucketed_dimension_needs_a_placeholder():
    assert "{batch}" in fix(save(BATCHED_MEAN), *TWO_BUCKETED, out="m-{seq}.onnx", code=2).output


def test_two_buckets_would_have_one_name():
    options = ("--pad", "batch=1,11", "--pad", "seq=2,12")
    assert "m-112" in fix(save(BATCHED_MEAN), *options, out="m-{batch}{seq}.onnx", code=2).output


def test_one_refused_bucket_stops_all():
    Path("m-8.onnx").write_text("earlier")
    fix(save_positions("/positions/Slice"), "--pad", "seq=8,32", out="m-{seq}.onnx", code=3)


@pytest.mark.parametrize("obstacle", ["m-16.onnx", "m-manifest.json"])
def test_one_unwritable_file_stops_all(obstacle):
    Path("m-8.onnx").write_text("earlier")
    Path(obstacle).mkdir()
    assert obstacle in fix(save(MEAN), "--pad", "seq=8,16", out="m-{seq}.onnx", code=2).output


# Kinds of model


def test_external_data_goes_beside_the_output():
    for folder in ("from", "to"):
        Path(folder).mkdir()
    model = save_projection("from/model.onnx", weights_file="weights.bin")
    fix(model, *PAD, out="to/out.onnx", writes=["to/out.onnx", "to/out.onnx.data"])
    assert Path("to/out.onnx").stat().st_size < 1 << 14

    # The result needs neither the original's files nor its own place.
    shutil.move("from", "original")
    shutil.move("to", "moved")
    assert_padded("original/model.onnx", "moved/out.onnx")


@pytest.mark.parametrize(
    "damage", [os.remove, lambda path: os.truncate(path, 1000)], ids=["gone", "cut"]
)
def test_unreadable_external_data(damage):
    model = save_projection(weights_file="weights.bin")
    damage("weights.bin")
    assert "weights.bin" in fix(model, *PAD, "--no-verify", code=2).output


def test_unreadable_model():
    assert "model.onnx" in fix("model.onnx", *PAD, code=2).output
    Path("model.onnx").write_bytes(parse(MEAN).SerializeToString()[:40])
    assert "model.onnx" in fix("model.onnx", *PAD, code=2).output


def test_local_functions():
    """One function is called along the padded axis and across it."""
    model = save("""g (float[1, seq, 4] x) => (float[1, seq, 4] y) {
        along = local.Weigh <axis = 1> (x)
        y = local.Weigh <axis = 2> (along)
    }
    <domain: "local", opset_import: ["": 18]>
    Weigh <axis> (p) => (q) {
        shares = Softmax <axis: int = @axis> (p)
        q = Mul(p, shares)
    }""")
    fix(model, *PAD)
    assert_padded(model)


def test_ir_version_3():
    """There every initializer is also an input, which the caller need not feed."""
    graph = """g (float[1, seq, 4] x, float[4] bias) => (float[1, 4] y)
    <float[4] bias = {1, 2, 3, 4}> {
        biased = Add(x, bias)
        y = ReduceMean <axes = [1], keepdims = 0> (biased)
    }"""
    fix(save(parse(graph, '<ir_version: 3, opset_import: ["": 9]>')), *PAD)
    assert_padded("model.onnx")


def test_every_change_to_the_interface_is_reported():
    model = save("""g (double[1, seq] x, double[1] gain = {2}, double[1] bias = {1})
    => (double[?] y) <double zero = {0}, int64[1] flat = {-1}> {
        scaled = Mul(x, gain)
        moved = Add(scaled, bias)
        row = Reshape(moved, flat)
        mask = Greater(row, zero)
        y = Compress(row, mask)
    }""")
    changes = "\n".join(only_output(fix(model, *PAD, *NARROW, *JSON, code=(0, 1)))["changes"])
    assert "`gain` and `bias` can no longer be fed" in changes
    assert "`x` and `y` as float32" in changes
    assert "new input `seq_length`" in changes
    assert "new output `y_count`" in changes


@pytest.mark.parametrize(("ir_version", "opset"), [(14, 17), (13, 26), (14, 28), (14, 29)])
def test_newest_formats_are_verified(ir_version, opset):
    header = f'<ir_version: {ir_version}, opset_import: ["": {opset}]>'
    model = parse(
        "g (float[1, seq, 4] x) => (float[1, seq, 4] y) { y = Softmax <axis = 1> (x) }", header
    )
    assert only_output(fix(save(model), *PAD, *JSON))["verified"] is True


def test_metadata_is_kept():
    model = parse(MEAN)
    fields = {
        "producer_name": "pytorch",
        "producer_version": "2.9",
        "domain": "org.example",
        "model_version": 7,
        "doc_string": "Pools.",
    }
    model.MergeFrom(onnx.ModelProto(**fields))
    model.graph.doc_string, model.graph.input[0].doc_string = "The graph.", "The states."
    model.metadata_props.add(key="licence", value="MIT")
    fix(save(model), *PAD)
    result = onnx.load("out.onnx")
    assert {name: getattr(result, name) for name in fields} == fields
    assert (result.graph.name, result.graph.doc_string) == ("g", "The graph.")
    assert result.graph.input[0].doc_string == "The states."
    assert model.metadata_props[0] in result.metadata_props


def test_text_input():
    Path("model.onnxtxt").write_text(HEADER + MEAN)
    assert only_output(fix("model.onnxtxt", *PAD, *JSON))["verified"] is True
    assert_padded(save(MEAN))


# Verification


def test_model_that_cannot_be_run():
    result = fix(save(CUSTOM), "--dim", "seq=8", *JSON, code=3)
    assert not any(output["verified"] for output in result.json().get("outputs", []))
    assert "Mystery" in result.output
    assert "--no-verify" in fix("model.onnx", "--dim", "seq=8", code=3).output


def test_no_verify():
    output = only_output(fix(save(CUSTOM), "--dim", "seq=8", "--no-verify", *JSON, code=(0, 1)))
    assert output["verified"] is False
    assert "largest_error" not in output
    assert "Mystery" in operators("out.onnx")


def test_division_by_an_input():
    model = save("g (int32[1, seq] a, int32[1, seq] b) => (int32[1, seq] y) { y = Div(a, b) }")
    assert only_output(fix(model, *PAD, *JSON))["verified"] is True
    feed = {"a": np.array([[7, 8, 9]], np.int32), "b": np.array([[1, 2, 3]], np.int32)}
    assert_same_answer(model, "out.onnx", feed, seq=3)


def test_division_by_zero_for_every_input():
    """ONNX Runtime may die of SIGFPE here, which must not end the command."""
    model = save("""g (int32[1, seq] a, int32[1, seq] b) => (int32[1, seq] y) {
        zero = Sub(b, b)
        y = Div(a, zero)
    }""")
    report = fix(model, *PAD, *JSON, code=3).json()
    assert not any(output["verified"] for output in report.get("outputs", []))


def test_random_operator_is_held_fixed_only_for_the_comparison():
    model = save("""g (float[1, seq, 4] x) => (float[1, seq, 4] y) {
        noise = RandomNormalLike(x)
        y = Add(x, noise)
    }""")
    assert only_output(fix(model, *PAD, *JSON))["verified"] is True
    assert operators("out.onnx") & {"RandomNormal", "RandomNormalLike"}


def save_gate(inputs, condition):
    """`condition` computes `c`, which chooses a side of the node /gate/If."""
    return save(f"""g (float[1, seq, 4] x{inputs}) => (float[1, seq, 4] y) {{
        {condition}
        ["/gate/If"] y = If(c) <then_branch = yes () => (float[1, seq, 4] a) {{ a = Sin(x) }},
                                else_branch = no () => (float[1, seq, 4] b) {{ b = Cos(x) }}>
    }}""")


def sides_missed(*options, out="out.onnx"):
    output = only_output(fix("model.onnx", *PAD, *options, *JSON, out=out))
    assert output["verified"] is True
    return [text for text in output.get("not_exercised", []) if "/gate/If" in text]


TOTAL_IS_NEGATIVE = """terms = {}(x)
    total = ReduceSum <keepdims = 0> (terms)
    zero = Constant <value_float = 0.0> ()
    c = Less(total, zero)"""


@pytest.mark.parametrize(
    ("inputs", "condition"),
    [(", bool c", ""), ("", TOTAL_IS_NEGATIVE.format("Neg"))],
    ids=["flag", "sign"],
)
def test_both_sides_of_a_branch_are_reached(inputs, condition):
    save_gate(inputs, condition)
    assert not sides_missed()


def test_side_that_no_input_reaches():
    save_gate("", TOTAL_IS_NEGATIVE.format("Abs"))
    [missed] = sides_missed()
    assert "then" in missed
    assert "/gate/If" in fix("model.onnx", *PAD, out="again.onnx").output


@pytest.mark.parametrize(("terms", "missed"), [("Neg", []), ("Abs", ["the then branch"])])
def test_branch_inside_a_loop_is_watched(terms, missed):
    save(f"""g (float[1, seq, 4] x) => (float[1, seq, 4] y)
    <int64 trips = {{2}}, bool go = {{1}}> {{
        y = Loop(trips, go, x) <body = step (int64 i, bool on, float[1, seq, 4] v)
                                         => (bool again, float[1, seq, 4] w) {{
            again = Identity(on)
            {TOTAL_IS_NEGATIVE.format(terms)}
            ["/gate/If"] w = If(c) <then_branch = yes () => (float[1, seq, 4] a) {{ a = Sin(v) }},
                                    else_branch = no () => (float[1, seq, 4] b) {{ b = Cos(v) }}>
        }}>
    }}""")
    assert sides_missed() == [f"{side} of `/gate/If`" for side in missed]


def test_free_dimensions_are_tried_empty_and_at_1():
    sizes = only_output(fix(save(BATCHED_MEAN), *PAD, *JSON))["sizes"]
    assert {"batch=0", "batch=1", "batch=2"} <= {run.split()[0] for run in sizes}


# In float32 the sum keeps its value to seven digits, and nothing of x.
CANCELLATION = """g (double[1, seq, 4] x) => (double[1, seq, 4] y) <double large = {1000000000}> {
    shifted = Add(x, large)
    restored = Sub(shifted, large)
    y = Neg(restored)
}"""


def test_mismatch_names_the_first_tensor_that_differs():
    Path("out.onnx").write_text("earlier")
    assert "restored" in fix(save(CANCELLATION), *PAD, *NARROW, code=3).output
    result = fix("model.onnx", *PAD, *NARROW, *JSON, code=3)
    assert not any(output["verified"] for output in result.json().get("outputs", []))
    assert "restored" in result.stdout


def test_a_mask_hides_no_error():
    masked = CANCELLATION.replace("y = Neg(restored)", "y = Where(shown, restored, large)")
    model = with_weights(masked, shown=np.array([True, False, False, False]))
    assert "restored" in fix(save(model), *PAD, *NARROW, code=3).output


def test_unsafe_rewrite_needs_its_option():
    result = fix(save(CANCELLATION), *PAD, "--target", "inferentia2", *JSON, code=1)
    assert "unsupported-dtype" in {finding["rule"] for finding in result.json()["findings"]}
    assert_same_answer("model.onnx", "out.onnx", {"x": random(1, 5, 4).astype(float)}, seq=5)


def test_tolerance():
    """Rounding to float32 is within the default, and far from the tighter one."""
    model = save("""g (double[1, seq, 4] x) => (double[1, seq, 4] y) <double three = {3}>
        { y = Div(x, three) }""")
    fix(model, *PAD, *NARROW, "--tolerance", "1e-12", code=3)
    assert only_output(fix(model, *PAD, *NARROW, *JSON, code=(0, 1)))["largest_error"] > 0


# Samples


KEY = np.array([[1, 2, 3], [4, 5, 6]], np.int32)
SAMPLE = {"x": random(1, 5, 4), "key": KEY}


def save_lock():
    """Only KEY, read in the right order, takes the `then` side."""
    condition = """places = Constant <value = int32[2, 3] {1, 10, 100, 1000, 10000, 100000}> ()
        digits = Mul(key, places)
        number = ReduceSum <keepdims = 0> (digits)
        wanted = Constant <value = int32 {654321}> ()
        c = Equal(number, wanted)"""
    return save_gate(", int32[2, 3] key", condition)


def archive(save_arrays=np.savez, **arrays):
    content = io.BytesIO()
    save_arrays(content, **arrays)
    return content.getvalue()


GOOD_SAMPLES = {
    "stored": archive(**SAMPLE),
    "compressed": archive(np.savez_compressed, **SAMPLE),
    "fortran_order": archive(**{name: np.asfortranarray(array) for name, array in SAMPLE.items()}),
}
BAD_SAMPLES = {
    "wrong_name": (archive(x=SAMPLE["x"], kye=KEY), "kye"),
    "wrong_rank": (archive(x=SAMPLE["x"], key=KEY.ravel()), "key"),
    "wrong_size": (archive(x=SAMPLE["x"], key=KEY.T), "key"),
    "pickled_object": (archive(x=SAMPLE["x"], key=KEY.astype(object)), "key"),
    "truncated": (GOOD_SAMPLES["stored"][:200], "sample.npz"),
    "truncated_compressed": (GOOD_SAMPLES["compressed"][:100], "sample.npz"),
    "not_a_zip": (b"x,key\n1,2\n", "sample.npz"),
    "empty": (b"", "sample.npz"),
}


@pytest.mark.parametrize("kind", GOOD_SAMPLES)
def test_sample_reaches_what_made_up_inputs_do_not(kind):
    save_lock()
    Path("sample.npz").write_bytes(GOOD_SAMPLES[kind])
    assert sides_missed()
    assert not sides_missed("--sample", "sample.npz", out="again.onnx")


@pytest.mark.parametrize("kind", BAD_SAMPLES)
def test_bad_sample(kind):
    content, mention = BAD_SAMPLES[kind]
    Path("sample.npz").write_bytes(content)
    assert mention in fix(save_lock(), *PAD, "--sample", "sample.npz", code=2).output


def test_missing_sample():
    assert "sample.npz" in fix(save(MEAN), *PAD, "--sample", "sample.npz", code=2).output


def test_two_inputs_with_a_free_batch():
    """At two sizes of `batch`, ONNX Runtime's plan of the result's memory fails."""
    mean = """g (float[batch, seq] x, float[batch, seq] mask) => (float[batch, 1] y)
        <int64[1] steps = {1}> {
        sum = ReduceSum(x, steps)
        count = ReduceSum(mask, steps)
        y = Div(sum, count) }"""
    assert "two sizes for one name" in fix(save(mean), *PAD).output


def test_a_selection_that_runs_only_for_some_data():
    pairs = """g (float[seq] x) => (float[?, 3] y) <float zero = {0}, int64[2] rows = {-1, 3}> {
        keep = Greater(x, zero)
        kept = Compress <axis = 0> (x, keep)
        y = Reshape(kept, rows) }"""
    for size in (7, 10, 13, 16):
        assert "verified" in fix(save(pairs), f"--pad=seq={size}", out=f"{size}.onnx").output


# What `check` offers


def assert_command_cures(command):
    """Runs it as if pasted into a shell."""
    before = listing()
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        command, shell=True, capture_output=True, text=True, timeout=HANG_SECONDS, env=environment
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    [written] = listing() - before
    assert not reported_rules(written)
    os.remove(written)


@pytest.mark.parametrize("name", ["model.onnx", "Ann's $first model.onnx"])
def test_check_offers_a_command_that_runs(name):
    save(MEAN, name)
    [finding] = tidy("check", name, *JSON).json()["findings"]
    assert finding["fix"]["safety"] == "safe"
    assert finding["fix"]["command"].startswith("tensor-tidy fix ")

    printed = re.findall(r"tensor-tidy fix [^`\n]+", tidy("check", name).stdout)
    assert printed
    for command in {finding["fix"]["command"], *printed}:
        assert_command_cures(command)


def test_check_offers_nothing_that_fix_would_refuse():
    save(SPECTRUM)
    [finding] = tidy("check", "model.onnx", *JSON).json()["findings"]
    assert finding["fix"]["safety"] == "manual"
    assert "command" not in finding["fix"]
    assert "tensor-tidy fix" not in tidy("check", "model.onnx").output
