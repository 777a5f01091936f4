"""`import tensor_tidy`, from the installed wheel."""

import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from utils.archives import loop, save

ROOT = Path(__file__).parents[2]
HEAD = '<ir_version: 10, opset_import: ["" : 18]>'
CLEAN = f"{HEAD} clean (float[2] x) => (float[2] y) {{ y = Relu(x) }}"
OPEN = f"{HEAD} open (float[batch, seq] x) => (float[batch, seq] y) {{ y = Relu(x) }}"


@pytest.fixture(scope="module")
def tidy(installed):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(next(installed.parent.glob("lib/python*/site-packages")))
        yield importlib.import_module("tensor_tidy")


@pytest.fixture(autouse=True)
def in_project(project, monkeypatch):
    monkeypatch.chdir(project)


@pytest.fixture
def faulty(project):
    return onnx.parser.parse_model((project / "m.onnxtxt").read_text())


def faults(report):
    return [finding.rule for finding in report.findings if finding.severity != "note"]


def test_every_form_of_a_model_gives_the_report_of_the_command_line(tidy, faulty):
    onnx.save(faulty, "m.onnx")
    command = [tidy.find_program(), "check", "m.onnx", "--dim=seq=8"]
    text = subprocess.run(command, capture_output=True, text=True).stdout
    keys = json.loads(subprocess.run([*command, "--format=json"], capture_output=True).stdout)
    for path in ("m.onnx", Path("m.onnx")):
        report = tidy.check(path, dims={"seq": 8})
        assert (str(report), report.json) == (text.rstrip(), keys)
    os.remove("m.onnx")
    # No command could run on a model in memory.
    text, command = text.rstrip().split(" Next: ")
    assert keys["findings"][0]["fix"].pop("command") == command
    data = faulty.SerializeToString()
    for model in (faulty, data, bytearray(data), memoryview(data)):
        report = tidy.check(model, dims={"seq": 8}, name="m.onnx")
        assert (str(report), report.json) == (text, keys)
        (finding,) = report.findings
        assert (finding.rule, finding.nodes) == ("data-dependent-shape", ("/pool/NonZero",))
        assert report.verdicts == {"generic-static": "blocked"}


def test_bytes_may_be_an_archive(tidy):
    save(Path("loop.pt2"), loop())
    data = Path("loop.pt2").read_bytes()
    assert "data-dependent-control-flow" in faults(tidy.check(data))
    with pytest.raises(tidy.Error, match="takes ONNX, and these bytes are a zip archive"):
        tidy.fix(data, "out.onnx")


def test_one_line_fails_a_test_with_the_report(installed):
    Path("test_export.py").write_text(
        "import tensor_tidy\n"
        "def test_require(): tensor_tidy.check('m.onnxtxt').require_ok()\n"
        "def test_assert(): assert tensor_tidy.check('m.onnxtxt')\n"
    )
    packages = next(installed.parent.glob("lib/python*/site-packages"))
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "test_export.py"],
        env=os.environ | {"PYTHONPATH": str(packages)},
        capture_output=True,
        text=True,
    )
    assert "2 failed" in done.stdout
    assert "tensor_tidy.CheckFailed: error[data-dependent-shape]" in done.stdout
    assert "node `/pool/NonZero`" in done.stdout
    assert "assert <Report: error[data-dependent-shape]>" in done.stdout
    assert "_reports.py" not in done.stdout


def test_a_clean_model_passes(tidy):
    report = tidy.check(onnx.parser.parse_model(CLEAN))
    assert report and report.ok and report.require_ok() is report


def test_what_is_unknown_is_no_all_clear(tidy):
    Path("src").mkdir()
    Path("src/clean.onnxtxt").write_text(CLEAN)
    Path("src/kernel.cu").write_text("#include <torch/torch.h>\n")
    # The command line exits with 0 here.
    report = tidy.check("src").require_ok(allow_unknown=True)
    assert not report and report.unknown == ("src/kernel.cu",)
    with pytest.raises(tidy.CheckFailed, match="not everything could be judged in src/kernel.cu"):
        report.require_ok()

    custom = CLEAN.replace('"" : 18', '"" : 18, "my" : 1').replace("y = ", "t = my.Op(x) y = ")
    model = onnx.parser.parse_model(custom.replace("Relu(x)", "Relu(t)"))
    report = tidy.check(model, ignore=["unknown", "unsupported"])
    assert not faults(report) and not report.ok


@pytest.mark.parametrize(
    ("model", "keywords", "message"),
    [
        ("absent.onnx", {}, "^absent.onnx: cannot read"),
        ("", {}, "the path is empty"),
        (b"", {}, "^in-memory.onnx: .*empty"),
        (b"model.onnx", {}, "^in-memory.onnx: "),
        (onnx.ModelProto(), {}, "^in-memory.onnx: "),
        ("m.onnxtxt", {"target": "tpu-v5"}, "tpu-v5e"),
        ("m.onnxtxt", {"target": ""}, "`target` is empty"),
        ("m.onnxtxt", {"dims": {"sek": 1}}, "`seq`"),
    ],
)
def test_a_wrong_call_or_an_unreadable_model_raises(tidy, model, keywords, message):
    with pytest.raises(tidy.Error, match=message):
        tidy.check(model, **keywords)


def test_one_unreadable_file_in_a_folder_raises(tidy):
    Path("models").mkdir()
    Path("models/clean.onnxtxt").write_text(CLEAN)
    Path("models/cut.onnx").write_bytes(b"")
    with pytest.raises(tidy.Error, match="models/cut.onnx"):
        tidy.check("models")


def test_what_is_no_model_is_a_type_error(tidy, faulty):
    with pytest.raises(TypeError, match="but got GraphProto"):
        tidy.check(faulty.graph)
    with pytest.raises(TypeError, match="dynamo=True"):
        tidy.check(None)
    with pytest.raises(TypeError, match="`name` is for a model in memory"):
        tidy.check("m.onnxtxt", name="other.onnx")
    for keyword in ("dims", "input_shapes", "input_values", "pad", "bound"):
        with pytest.raises(TypeError, match="expected a dict .* but got 'seq=8'"):
            tidy.fix(faulty, "out.onnx", **{keyword: "seq=8"})


@pytest.mark.parametrize("stem", ["-m", "--fix", "a b", "é=,'"])
def test_any_path_is_a_path(tidy, faulty, stem):
    onnx.save(faulty, f"{stem}.onnx")
    assert faults(tidy.check(Path(f"{stem}.onnx"))) == ["data-dependent-shape"]
    (output,) = tidy.fix(f"{stem}.onnx", Path(f"{stem} 2.onnx"), dims={"seq": 4}).outputs
    assert output.path.samefile(f"{stem} 2.onnx")


def test_settings_apply_to_a_model_in_memory_by_its_name(tidy, faulty, monkeypatch):
    Path("tensor-tidy.toml").write_text(
        'targets = ["tpu-v5e:torch-xla"]\n[dims]\nseq = 8\n'
        '[[override]]\npaths = ["phone/"]\ntargets = ["hexagon:qnn"]\ndims.seq = 4\n'
        '[[suppress]]\nnodes = ["/pool/*"]\npaths = ["host.onnx"]\n'
    )
    assert list(tidy.check(faulty, name="phone/m.onnx").verdicts) == ["hexagon:qnn"]
    assert tidy.check(faulty, name="host.onnx").ok
    (output,) = tidy.fix(faulty, "out.onnx", name="phone/m.onnx").outputs
    assert "pinned `seq` to 4" in output.changes

    onnx.save(faulty, "m.onnx")
    subprocess.run([tidy.find_program(), "check", "m.onnx", "--write-baseline=b.json"], check=True)
    assert tidy.check(faulty, name="m.onnx", baseline="b.json").ok
    assert not tidy.check(faulty, baseline="b.json").ok

    monkeypatch.chdir("libtorch")
    assert tidy.check(faulty).verdicts == {"tpu-v5e:torch-xla": "degraded"}


def test_the_name_is_never_read_in_place_of_the_model(tidy, faulty):
    Path("clean.onnxtxt").write_text(CLEAN)
    Path("clean.py").write_text("import torch\n")
    for name in ("clean.onnxtxt", "clean.py", "libtorch"):
        assert faults(tidy.check(faulty, name=name)) == ["data-dependent-shape"]


def test_values_are_spelt_as_the_command_line_wants_them(tidy):
    model = onnx.parser.parse_model(OPEN)
    assert not tidy.check(model)
    assert tidy.check(model, input_shapes={"x": np.array([1, 4])})
    assert tidy.check(model, dims={"batch": np.int64(2), "seq": "2*batch"})
    branch = onnx.parser.parse_model(
        f"{HEAD} g (bool c, float[2] x) => (float[2] y) {{ y = If(c) <"
        "then_branch = t () => (float[2] a) { a = Relu(x) },"
        "else_branch = e () => (float[2] b) { b = Neg(x) }> }"
    )
    assert not tidy.check(branch)
    assert tidy.check(branch, input_values={"c": True})


def test_fix_writes_tested_models_and_leaves_nothing_else(tidy, faulty, monkeypatch):
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", "scratch")
    before = faulty.SerializeToString()
    report = tidy.fix(faulty, "out-{seq}.onnx", pad={"seq": [4, 8]}).require_ok()
    assert [(str(each.path), each.verified) for each in report.outputs] == [
        ("out-4.onnx", True),
        ("out-8.onnx", True),
    ]
    assert "verified: equal to the original" in report.text
    assert tidy.check("out-8.onnx")
    assert not tidy.fix(faulty, "raw.onnx", verify=False).outputs[0].verified
    assert faulty.SerializeToString() == before
    assert not os.listdir("scratch")


def test_a_refusal_raises(tidy):
    text = f"{HEAD} g (float[n] x) => (float[n] y) {{ y = my.Op(x) }}"
    model = onnx.parser.parse_model(text.replace('"" : 18', '"" : 18, "my" : 1'))
    with pytest.raises(tidy.Refused, match="(?s)in-memory.onnx: .*Nothing was written"):
        tidy.fix(model, "out.onnx", pad={"n": 4})
    assert not Path("out.onnx").exists()


def test_a_tail_is_suggested_as_a_call(tidy):
    model = onnx.parser.parse_model(
        f"{HEAD} g (float[4, 4] x, float[4, 4] w) => (float y) {{ p = MatMul(x, w) y = Det(p) }}"
    )
    report = tidy.fix(model, "out.onnx", target="hexagon")
    assert report.text.endswith('Next: tensor_tidy.fix(..., host_tail="tail.onnx")')
    assert tidy.fix(model, "out.onnx", target="hexagon", host_tail="tail.onnx").outputs[0].host_tail


@pytest.fixture
def weighty():
    """With weights in the graph, in a node and in a branch."""
    model = onnx.parser.parse_model(
        f"{HEAD} g (bool c, float[n, 32] x) => (float[n, 32] y) {{"
        "k = Constant<value = float[1] {0}>() p = MatMul(x, w) q = MatMul(p, k) y = If(c) <"
        "then_branch = t () => (float[n, 32] a) { a = MatMul(q, v) },"
        "else_branch = e () => (float[n, 32] b) { b = Neg(q) }> }"
    )
    arrays = np.random.default_rng(0).normal(size=(3, 32, 32)).astype(np.float32)
    w, k, v = map(numpy_helper.from_array, arrays, "wkv")
    model.graph.initializer.append(w)
    model.graph.node[0].attribute[0].t.CopyFrom(k)
    model.graph.node[-1].attribute[0].g.initializer.append(v)
    return model


def test_a_model_past_the_limit_of_protobuf_is_saved_whole(tidy, weighty, monkeypatch):
    monkeypatch.setattr(tidy._models, "_PROTOBUF_LIMIT", 4096)
    before = weighty.SerializeToString()
    tidy._models.save(weighty, Path("saved.onnx"))
    assert os.path.getsize("saved.onnx") < 1024
    loaded = onnx.load("saved.onnx")
    for tensor in onnx.external_data_helper._get_all_tensors(loaded):
        tensor.ClearField("data_location")
    assert loaded == weighty
    assert tidy.fix(weighty, "out.onnx", dims={"n": 2}).outputs[0].verified
    assert weighty.SerializeToString() == before


def test_weights_that_were_not_loaded_are_needed_only_by_fix(tidy, weighty):
    onnx.save(weighty, "w.onnx", save_as_external_data=True, location="w.data")
    outline = onnx.load("w.onnx", load_external_data=False)
    assert faults(tidy.check(outline)) == faults(tidy.check("w.onnx"))
    with pytest.raises(tidy.Error, match="load it with its weights"):
        tidy.fix(outline, "out.onnx", dims={"n": 2})


def test_the_module_is_the_command_line_and_imports_no_framework(installed):
    def run(*arguments):
        command = [installed / "python", *arguments]
        return subprocess.run(command, env={}, capture_output=True, text=True)

    found = run("-m", "tensor_tidy", "check", "m.onnxtxt")
    assert found.returncode == 1 and "error[data-dependent-shape]" in found.stdout
    assert run("-m", "tensor_tidy", "check", "absent.onnx").returncode == 2
    assert run("-m", "tensor_tidy", "--version").returncode == 0
    # This environment has neither onnx nor torch.
    assert run("-c", "import tensor_tidy as t; print(t.check('m.onnxtxt').ok)").stdout == "False\n"


@pytest.mark.parametrize("option", ["--target", "--prefix"])
def test_it_finds_its_own_program_wherever_pip_puts_it(wheel, tmp_path, option):
    place = tmp_path / "a place"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--ignore-installed"]
    subprocess.run([*pip, option, place, wheel], check=True)
    packages = next(place.glob("**/tensor_tidy")).parent
    script = (
        "import tensor_tidy as t; t.fix('m.onnxtxt', 'out.onnx', dims={'seq': 4}).require_ok();"
        "print(t.find_program(), t.check('net.cpp').findings[0].line)"
    )

    def run():
        environment = os.environ | {"PYTHONPATH": str(packages)}
        command = [sys.executable, "-c", script]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    done = run()
    assert done.stdout == f"{place}/bin/tensor-tidy 4\n", done.stderr
    (place / "bin/tensor-tidy").unlink()
    assert "install tensor-tidy's wheel again" in run().stderr
    subprocess.run(["rm", "-r", place], check=True)


def test_the_manuals_examples_run_and_pass_strict_mypy(installed, tidy):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-module.md").read_text(), re.S)
    guard, fixing = blocks
    start = "import onnx, tensor_tidy\nmodel = onnx.parser.parse_model(open('m.onnxtxt').read())\n"
    exec(start + fixing, {})
    with pytest.raises(tidy.CheckFailed):
        exec(start + guard, {})

    wrong = "tensor_tidy.check(3)\ntensor_tidy.check(model).findings[0].rule + 1\n"
    # As PyTorch declares them.
    exports = (
        "class ONNXProgram: model_proto: object\n"
        "class ExportedProgram: graph_signature: object\n"
        "def use(converted: ONNXProgram | None, exported: ExportedProgram) -> None:\n"
        "    tensor_tidy.check(converted), tensor_tidy.check(exported)\n"
        "    tensor_tidy.fix(converted, 'out.onnx')\n"
        "    tensor_tidy.fix(exported, 'out.onnx')  # type: ignore[arg-type]\n"
    )
    Path("use.py").write_text(start + guard + fixing + exports + wrong)
    packages = next(installed.parent.glob("lib/python*/site-packages"))
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--cache-dir=/dev/null", "use.py"],
        env=os.environ | {"PYTHONPATH": str(packages)},
        capture_output=True,
        text=True,
    )
    assert re.findall(r"\[([a-z-]+)\]$", done.stdout, re.M) == ["arg-type", "operator"], done.stdout
