"""Runs the programs under test as a user would."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import onnx

BIN = Path(os.environ.get("TENSOR_TIDY_BIN") or Path(__file__).parents[2] / "build/bin").resolve()
HANG_SECONDS = 120  # Only there so that a hang ends the test; it is no measure of speed.


@dataclass(frozen=True)
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr

    def json(self):
        assert self.stdout.startswith("{"), f"no JSON, exit {self.code}:\n{self.output}"
        return json.loads(self.stdout)


def run(program, *arguments, cwd=None):
    """Whatever the input, a program must end by itself, with no signal, and print only UTF-8."""
    command = [str(BIN / program), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, timeout=HANG_SECONDS, cwd=cwd)
    assert done.returncode in (0, 1, 2), (
        f"{' '.join(command)} ended with {done.returncode}:\n{done.stderr.decode(errors='replace')}"
    )
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


def tidy(*arguments, cwd=None):
    return run("tensor-tidy", *arguments, cwd=cwd)


def write(model, path):
    """Unlike onnx.save, this leaves external data alone."""
    path.write_bytes(model.SerializeToString())
    return path


def reported_rules(path, *options):
    report = tidy("check", path, "--format", "json", *options).json()
    return {finding["rule"] for finding in report["findings"]}


def round_trip(path):
    """The model at `path`, after an import and an export."""
    exported = path.with_name("exported.onnx")
    result = run("tensor-tidy-opt", path, "--emit-onnx", "-o", exported)
    assert result.code == 0, result.output
    return onnx.load(exported, load_external_data=False)
