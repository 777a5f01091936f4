"""The programs in examples/padded, on models that `tensor-tidy fix` has just written."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from programs import HANG_SECONDS, run, tidy

FOLDER = Path(__file__).parents[2] / "examples" / "padded"
SCRIPT = FOLDER / "run_padded.py"
MEAN_POOL = FOLDER / "mean_pool.onnxtxt"
PRINTED_MEAN = "5 6 7 8\n"

example = runpy.run_path(str(SCRIPT))
PaddedModel, pick_bucket = example["PaddedModel"], example["pick_bucket"]


def fix(model, out, *options):
    result = tidy("fix", model, "-o", out, *options)
    assert result.code == 0, result.output
    return out


def fix_text(graph, folder, *options):
    source = folder / "model.onnxtxt"
    source.write_text(f'<ir_version: 10, opset_import: ["": 18]>\n{graph}')
    return PaddedModel(fix(source, folder / "padded.onnx", *options))


@pytest.fixture(scope="module")
def padded(tmp_path_factory):
    out = tmp_path_factory.mktemp("padded") / "padded.onnx"
    return fix(MEAN_POOL, out, "--pad", "batch=2", "--pad", "seq=8")


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("buckets")
    fix(MEAN_POOL, folder / "pool-{seq}.onnx", "--pad", "batch=2", "--pad", "seq=4,8")
    return folder / "pool-manifest.json"


def test_cxx_program(padded):
    result = run("example-run-padded", padded)
    assert (result.code, result.stdout) == (0, PRINTED_MEAN), result.output


def test_cxx_program_with_too_little_room(tmp_path):
    short = fix(MEAN_POOL, tmp_path / "short.onnx", "--pad", "batch=2", "--pad", "seq=2")
    result = run("example-run-padded", short)
    assert result.code == 2
    assert "does not fit" in result.stderr


@pytest.mark.parametrize("argument", ["padded", "manifest"])
def test_python_program(argument, request):
    command = [sys.executable, SCRIPT, request.getfixturevalue(argument)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS)
    assert (done.returncode, done.stdout) == (0, PRINTED_MEAN), done.stderr


def pool(path, x):
    lengths = {"batch": x.shape[0], "seq": x.shape[1]}
    return PaddedModel(path).run({"x": x}, lengths, {"pooled": {0: len(x)}})["pooled"]


@pytest.mark.parametrize(("batch", "seq"), [(1, 1), (1, 8), (2, 5), (2, 8)])
def test_each_size_gives_the_mean(batch, seq, padded):
    x = np.random.default_rng(0).random((batch, seq, 4), np.float32)
    np.testing.assert_allclose(pool(padded, x), x.mean(1), rtol=1e-5, strict=True)


def test_input_past_the_bound(padded):
    with pytest.raises(ValueError, match="does not fit"):
        pool(padded, np.ones((1, 9, 4), np.float32))


@pytest.mark.parametrize(("seq", "bound"), [(1, 4), (4, 4), (5, 8), (8, 8)])
def test_smallest_bucket_with_room(seq, bound, manifest):
    assert pick_bucket(manifest, {"batch": 1, "seq": seq}) == manifest.parent / f"pool-{bound}.onnx"


def test_no_bucket_with_room(manifest):
    with pytest.raises(ValueError, match="no model"):
        pick_bucket(manifest, {"batch": 1, "seq": 9})


@pytest.mark.parametrize("values", [[0, 3, 0, 5, 7], [0, 0]])
def test_output_is_cut_to_its_count(values, tmp_path):
    graph = "g (float[seq] x) => (int64[1, ?] found) { found = NonZero(x) }"
    model = fix_text(graph, tmp_path, "--pad", "seq=8")
    x = np.array(values, np.float32)
    found = model.run({"x": x}, {"seq": len(x)}, {"found": {1: None}})["found"]
    np.testing.assert_array_equal(found, np.array(np.nonzero(x)), strict=True)


def test_count_shows_a_bound_that_was_too_small(tmp_path):
    graph = """g (int64 n) => (int64[?] steps) <int64 zero = {0}, int64 one = {1}>
        { [counter] steps = Range(zero, n, one) }"""
    model = fix_text(graph, tmp_path, "--bound", "counter=16")

    def steps(n):
        return model.run({"n": np.array(n, np.int64)}, {}, {"steps": {0: None}})["steps"]

    assert steps(16).tolist() == list(range(16))
    with pytest.raises(ValueError, match="needs 17"):
        steps(17)
