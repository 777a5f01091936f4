"""No command replaces a file that must be kept, and no report says where the project lies."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from programs import BIN, tidy

HEADER = '<ir_version: 10, opset_import: ["": 18]>\n'
SELECTING = HEADER + "g (float[4] x) => (int64[1, ?] y) { y = NonZero(x) }"
FORMATS = ("text", "concise", "json", "sarif", "github", "html")
FIX = ("fix", "m.onnx", "--no-verify")
BUCKETS = (*FIX, "--pad=n=2,4", "-o")
WRITERS = {
    "check": ("check", "m.onnx", "--dim=n=1", "-o"),
    "baseline": ("check", "m.onnx", "--write-baseline"),
    "advise": ("advise", "m.onnx", "--dim=n=1", "--target=h100", "-o"),
    "fix": (*FIX, "--dim=n=1", "-o"),
}


def save_model(name, weights=None):
    """The weights are printable, so that nothing but the model says what they are."""
    text = HEADER + "g (float[n, 32] x) => (float[n, 32] y) { y = MatMul(x, w) }"
    model = onnx.parser.parse_model(text)
    values = np.frombuffer(b"<" * 4096, np.float32).reshape(32, 32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(values, "w"))
    onnx.save(model, name, "protobuf", save_as_external_data=bool(weights), location=weights)


def contents():
    return {
        path: (path.is_symlink(), path.is_file() and path.read_bytes())
        for path in Path().rglob("*")
    }


def assert_refused(*arguments):
    before = contents()
    result = tidy(*arguments)
    assert (result.code, contents()) == (2, before), arguments
    assert "would overwrite" in result.stderr
    return result.stderr


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "my project").mkdir()
    monkeypatch.chdir(tmp_path / "my project")
    monkeypatch.setenv("PWD", os.getcwd())
    save_model("m.onnx", "m.weights")


KEPT = {
    "text.onnxtxt": SELECTING,
    "train.py": "import torch\n",
    "net.hpp": "#pragma once\n",
    "run": "#!/bin/sh\n",
    "tensor-tidy.toml": "",
    "board": 'extends = "h100"\n',
    "compile_commands.json": "[]\n",
    "buckets.json": '{"schema": 1, "models": []}\n',
    "model.safetensors": "\0\0{}\n",
    "net.cppm": "export module net;\n",
    "model.txt": '<\n  ir_version: 10, opset_import: ["": 18]\n>\ng () => () {}\n',
    "table.txt": "1.0e+00 0.5\n-2 nan\n",
    "index.html": "<html></html>\n",
    "lib.rs": "fn main() {}\n",
    "train": "import torch\n",
    "CMakeLists.txt": "project(net)\n",
    "requirements-dev.txt": "torch\n",
    "config.json": '{"hidden_size": 8}\n',
    "settings.json": "// mine\n{}\n",
}


@pytest.mark.parametrize("writer", WRITERS)
def test_what_is_kept(writer):
    save_model("other.onnx", "other.weights")
    save_model("model.bin")
    for name, text in KEPT.items():
        Path(name).write_text(text)
    victims = ["m.onnx", "m.weights", "other.onnx", "other.weights", "model.bin", *KEPT]
    for index, victim in enumerate(victims):
        os.symlink(victim, f"link-{index}")
        assert_refused(*WRITERS[writer], f"link-{index}")
        if (writer, victim) != ("fix", "text.onnxtxt"):
            assert_refused(*WRITERS[writer], victim)


@pytest.mark.parametrize("writer", WRITERS)
def test_other_ways_to_the_weights(writer):
    Path("a/b").mkdir(parents=True)
    os.symlink("a/b", "deep")
    os.link("m.weights", "a/hard")
    for way in (Path("m.weights").resolve(), "a/hard", "deep/../../m.weights", "no/../m.weights"):
        assert "the weights of m.onnx" in assert_refused(*WRITERS[writer], way)


@pytest.mark.parametrize("writer", WRITERS)
def test_weights_with_no_zero_byte(writer):
    Path("bias.bin").write_bytes(np.full(64, 0.1, np.float32).tobytes())
    Path("bias.txt").write_bytes(np.full(64, 0.1, np.float32).tobytes() + b"\n")
    Path("quantised.bin").write_bytes(b"ABC\n" * 64)
    for victim in ("bias.bin", "bias.txt", "quantised.bin"):
        assert_refused(*WRITERS[writer], victim)
    Path("up/below").mkdir(parents=True)
    save_model("up/other.onnx", "below/w.txt")
    assert "the weights of up/other.onnx" in assert_refused(*WRITERS[writer], "up/below/w.txt")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("out.txt", "né\n"),
        ("ci.LOG", "\x1b[1mold"),
        ("out.json", "old\n"),
        ("lint-report.json", '{"old": 1}\n'),
        ("out.sarif", "{}\n"),
        ("tmp4x.bin", ""),
    ],
)
def test_what_a_report_replaces(name, text):
    Path(name).write_text(text, "utf-8")
    assert tidy(*WRITERS["check"], name).code == 0
    assert Path(name).read_text().startswith("Verdict")


def test_a_path_through_a_link_is_written_where_it_leads():
    Path("a/b").mkdir(parents=True)
    os.symlink("a/b", "deep")
    Path("notes.txt").write_text("mine\n")
    tidy(*WRITERS["check"], "deep/../notes.txt")
    assert Path("notes.txt").read_text() == "mine\n"
    assert "Verdict" in Path("a/notes.txt").read_text()


def test_reports_and_baselines_do_not_replace_each_other():
    tidy(*WRITERS["baseline"], "known.json")
    tidy(*WRITERS["check"], "report.json", "--format=json")
    assert "a baseline" in assert_refused(*WRITERS["check"], "known.json")
    assert_refused(*WRITERS["baseline"], "report.json")


FIXABLE = "import torch\nx = torch.ones(2).cuda()\n"
FIX_SOURCES = ("check", "--fix", "--unsafe-fixes", "--target=tpu-v5e", "--ignore=dynamic-shape")


def test_a_wrong_output_stops_the_run_before_any_source_is_fixed():
    Path("a.py").write_text(FIXABLE)
    assert_refused(*FIX_SOURCES, "a.py", "-o", "m.onnx")
    tidy(*FIX_SOURCES, "a.py")
    assert Path("a.py").read_text() != FIXABLE


def test_a_source_of_another_project_is_fixed_only_by_name():
    theirs = Path("../theirs.py")
    theirs.write_text(FIXABLE)
    os.symlink(theirs, "a.py")
    assert "outside the project" in tidy(*FIX_SOURCES).stdout
    assert theirs.read_text() == FIXABLE
    tidy(*FIX_SOURCES, "a.py")
    assert theirs.read_text() != FIXABLE


def test_a_name_that_a_second_run_would_refuse():
    for name in ("report.onnx", "report.py"):
        assert tidy(*WRITERS["check"], name).code == 2
        assert not Path(name).exists()


def test_standard_output_by_its_name_is_appended_to():
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        subprocess.run([BIN / "tensor-tidy", *WRITERS["check"], "/dev/stdout"], stdout=log)
    assert Path("log").read_text().startswith("earlier\nVerdict")


@pytest.mark.parametrize(
    "command",
    [
        *((*WRITERS["check"], "out", f"--format={form}") for form in FORMATS),
        *((*WRITERS[writer], "out") for writer in ("baseline", "advise", "fix")),
        (*BUCKETS, "{n}.onnx"),
    ],
    ids=lambda command: " ".join(command),
)
def test_a_command_can_be_repeated(command):
    assert tidy(*command).code == 0
    first = contents()
    assert (tidy(*command).code, contents()) == (0, first)


@pytest.mark.parametrize(
    "command",
    [
        *(("check", "a.py", "--target=tpu-v5e", f"--format={form}") for form in FORMATS),
        *((*WRITERS["advise"][:-1], f"--format={form}") for form in ("text", "json", "html")),
        ("check", "m.onnx", "--target=all", "--color=always"),
        ("check", "a.py", "--target=tpu-v5e", "--diff", "--unsafe-fixes"),
    ],
    ids=lambda command: " ".join(command),
)
def test_an_earlier_report_is_known_by_what_it_holds(command):
    Path("a.py").write_bytes(b"# coding: latin-1\n# \xe9\n" + FIXABLE.encode())
    tidy(*command, "-o", "out")
    assert Path("out").stat().st_size > 0
    assert tidy(*WRITERS["check"], "out").code == 0


def test_the_weights_of_a_result_replace_only_their_own():
    command = (*WRITERS["fix"], "out.onnx")
    for text in ("", "mine\n"):
        Path("out.onnx.data").write_text(text)
        assert "out.onnx.data" in assert_refused(*command)
    os.remove("out.onnx.data")
    os.symlink("unmounted", "out.onnx.data")
    assert_refused(*command)
    os.remove("out.onnx.data")

    assert tidy(*command).code == 0
    shutil.copy("out.onnx", "release.onnx")
    assert "the weights of release.onnx" in assert_refused(*command)
    for name in ("release.onnx", "out.onnx"):
        os.remove(name)
    assert tidy(*command).code == 0


def test_a_manifest_replaces_only_that_of_the_same_models():
    Path("manifest.json").write_text('{"name": "an app"}\n')
    assert "manifest.json" in assert_refused(*BUCKETS, "{n}.onnx")
    os.remove("manifest.json")
    assert tidy(*BUCKETS, "{n}-encoder.onnx").code == 0
    assert "manifest.json" in assert_refused(*BUCKETS, "{n}-decoder.onnx")
    assert tidy(*FIX, "--pad=n=4,8", "-o", "{n}-encoder.onnx").code == 0


def test_buckets_without_a_mark_are_known_by_their_manifest():
    for size in (2, 4):
        save_model(f"b-{size}.onnx", f"b-{size}.onnx.data")
    assert_refused(*BUCKETS, "b-{n}.onnx")
    models = [{"path": f"b-{size}.onnx", "pad": {"n": size}} for size in (2, 4)]
    Path("b-manifest.json").write_text(json.dumps({"schema": 1, "models": models}))
    assert tidy(*BUCKETS, "b-{n}.onnx").code == 0


def test_a_model_that_took_the_place_of_a_bucket():
    assert tidy(*BUCKETS, "b-{n}.onnx").code == 0
    save_model("b-2.onnx", "mine.data")
    assert "b-2.onnx" in assert_refused(*BUCKETS, "b-{n}.onnx")


def test_two_results_that_are_one_file():
    Path("b-2.onnx").touch()
    os.symlink("b-2.onnx", "b-4.onnx")
    assert "both" in tidy(*BUCKETS, "b-{n}.onnx").stderr


def test_no_absolute_path_is_written(tmp_path):
    Path("src").mkdir()
    Path("tensor-tidy.toml").write_text(
        'targets = ["board.toml"]\nbaseline = "known.json"\n'
        '[prices.chips.h100]\ndollars-per-hour = 1\n[[suppress]]\nnodes = ["gone"]\n'
    )
    Path("board.toml").write_text(
        'extends = "h100"\n[[constraint]]\nops = ["NonZero"]\nrequire = "1 < 0"\n'
        'effect = "refuses"\n'
    )
    model = onnx.parser.parse_model(SELECTING)
    model.graph.node[0].doc_string = f"{os.getcwd()}/src/net.py(3): forward"
    onnx.save(model, "src/select.onnx")
    Path("src/broken.cpp").write_text('#include "../broken.h"\n')
    Path("broken.h").write_text("#error no torch here\n")
    command = {"directory": f"{os.getcwd()}/src", "file": "broken.cpp", "command": "c++ broken.cpp"}
    Path("compile_commands.json").write_text(json.dumps([command]))
    assert tidy("check", "m.onnx", "--write-baseline", "known.json").code == 0

    for folder in (".", "src"):
        texts = [tidy("check", f"--format={form}", cwd=folder).stdout for form in FORMATS]
        assert all("board.toml:2" in texts[FORMATS.index(f)] for f in ("text", "json", "html"))
        assert "no torch here" in texts[0]
        texts += [
            tidy(
                "advise", "../m.onnx", "--dim=n=1", "--target=h100", f"--format={form}", cwd="src"
            ).stdout
            for form in ("text", "json", "html")
        ]
        for text in [*texts, Path("known.json").read_text()]:
            assert text
            assert not re.search(f"{tmp_path.name}|my( |%20)project", text)


@pytest.mark.parametrize("settings", ["x = [", "colour = 1", 'targets = ["absent.toml"]'])
def test_no_absolute_path_in_an_error_of_the_settings(tmp_path, settings):
    Path("src").mkdir()
    Path("tensor-tidy.toml").write_text(settings)
    for command in ("check", "shapes", "advise"):
        error = tidy(command, "../m.onnx", cwd="src").stderr
        assert error.startswith("error: ../tensor-tidy.toml:1: ")
        assert tmp_path.name not in error
    typed = Path("tensor-tidy.toml").resolve()
    assert tidy("check", "--config", typed).stderr.startswith(f"error: {typed}:1: ")
