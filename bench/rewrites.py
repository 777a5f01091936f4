"""`tensor-tidy fix --pad`: how fast its result runs, and what it takes to rewrite a large model."""

import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from measure import Measurement, best_of, median_seconds, run_once
from models import BATCH, HEADS, TOKENS, Encoder, minilm
from onnx import TensorProto, helper
from programs import Program, python_peer
from report import MB, Goal, cell, machine, table

OURS = "tensor-tidy fix --pad"
PEER = "ONNX Runtime make_dim_param_fixed"
MAX_SLOWDOWN = 1.1
MAX_MB = 200
MAX_ERROR = 1e-3  # As a share of the largest value in the output.
WARM_UP_CALLS = 5
CALLS_PER_RUN = 20


@dataclass(frozen=True)
class LargeCase:
    title: str
    weight_bytes: int
    external: bool


SPEED_CASE = "pad-minilm"
LARGE_CASES = {
    "pad-1gb": LargeCase("1 GB of inline weights", 10**9, external=False),
    "pad-2gb": LargeCase("2.2 GB of external weights", 22 * 10**8, external=True),
}
NAMES = [SPEED_CASE, *LARGE_CASES]


@dataclass(frozen=True)
class Result:
    figures: list[list[str]]  # Its rows in a table.
    goals: list[Goal]
    processes: dict[str, Measurement]


class FreeLengthEncoder(Encoder):
    """Its length is `seq`. Its weights are random, so that a misplaced one changes the answer."""

    def __init__(self, weights_file: BinaryIO | None) -> None:
        super().__init__(width=1024, shared_weights=False)
        self.weights_file = weights_file
        self.random = np.random.default_rng(0)

    def states(self, name: str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [BATCH, "seq", self.width])

    def heads(self, scope: str, x: str, perm: list[int]) -> str:
        projected = self.linear(scope, x, self.width, self.width)
        split = self.op("Reshape", projected, self.constant([0, 0, HEADS, self.width // HEADS]))
        return self.op("Transpose", split, perm=perm)

    def weight(self, role: str, *shape: int) -> str:
        name = f"encoder.layer.{self.layers}.{self.scope}.{role}"
        values = self.random.standard_normal(shape, np.float32) / 50
        if role == "norm.weight":
            values += 1
        tensor = self.graph.initializer.add(name=name, data_type=TensorProto.FLOAT, dims=shape)
        if self.weights_file:
            location = Path(self.weights_file.name).name
            place = {"location": location, "offset": self.weight_bytes, "length": values.nbytes}
            tensor.data_location = TensorProto.EXTERNAL
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
            self.weights_file.write(values.tobytes())
        else:
            tensor.raw_data = values.tobytes()
        self.weight_bytes += values.nbytes
        return name


def generate(case: LargeCase, folder: Path) -> Path:
    path = folder / "model.onnx"
    with (folder / "model.weights").open("wb") as weights_file:
        encoder = FreeLengthEncoder(weights_file if case.external else None)
        while encoder.weight_bytes < case.weight_bytes:
            encoder.add_layer()
    path.write_bytes(encoder.finish().SerializeToString())
    return path


def fix(ours: Program, name: str, out: Path, *options: str) -> Program:
    """Only a result with no finding left counts."""
    return Program(name, (ours.command[0], "fix", *options, "-o", str(out)))


def pinning_peer(out: Path, external: bool) -> Program:
    return python_peer(
        PEER,
        "from onnxruntime.tools.onnx_model_utils import make_dim_param_fixed",
        f"make_dim_param_fixed(model.graph, 'seq', {TOKENS}); "
        f"onnx.save(model, {str(out)!r}, save_as_external_data={external})",
    )


def open_session(model: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # The import reads it.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def answer_goal(title: str, expected: Any, actual: Any) -> Goal:
    error = float(np.abs(actual - expected).max() / np.abs(expected).max())
    return Goal(f"{title}: the answer is equal", f"{error:.0e}", error <= MAX_ERROR)


def measure_speed(ours: Program, folder: Path, runs: int, limit: float) -> Result:
    title = "all-MiniLM-L6-v2"
    original = minilm(folder)
    length = f"sequence_length={TOKENS}"
    ways = {
        "padded": ("--pad", length),
        "rewritten for hexagon": ("--dim", length, "--target", "hexagon"),
        "pinned": ("--dim", length),
    }
    processes = {}
    for way, options in ways.items():
        out = folder / f"{way}.onnx"
        program = fix(ours, f"tensor-tidy fix, {way}", out, *options, f"--dim=batch_size={BATCH}")
        processes[program.name] = run_once(program, original, limit)
    aims = {
        way: f"{title}: {way}, it takes at most {MAX_SLOWDOWN}x as long as pinned"
        for way in ways
        if way != "pinned"
    }
    if not all(process.finished for process in processes.values()):
        missed = [Goal(aim, "none", False) for aim in aims.values()]
        return Result([], missed, processes)

    tokens = np.random.default_rng(0).integers(1000, 30_000, (BATCH, TOKENS), np.int64)
    feed: dict[str, Any] = {
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "token_type_ids": np.zeros_like(tokens),
    }
    with_length = feed | {"sequence_length_length": np.array([TOKENS], np.int32)}
    calls = {
        way: (open_session(folder / f"{way}.onnx"), with_length if way == "padded" else feed)
        for way in ways
    }
    work = [partial(session.run, None, inputs) for session, inputs in calls.values()]
    times = median_seconds(work, runs * CALLS_PER_RUN, WARM_UP_CALLS)
    seconds = dict(zip(ways, times, strict=True))
    answers = {way: session.run(None, inputs)[0] for way, (session, inputs) in calls.items()}
    goals = []
    for way, aim in aims.items():
        ratio = seconds[way] / seconds["pinned"]
        goals.append(Goal(aim, f"{ratio:.2f}x", ratio <= MAX_SLOWDOWN))
        goals.append(answer_goal(f"{title}, {way}", answers["pinned"], answers[way]))
    rows = [
        [
            way,
            f"{seconds[way] * 1000:.1f} ms",
            f"{seconds[way] / seconds['pinned']:.2f}x",
            answer_goal(way, answers["pinned"], answers[way]).measured,
        ]
        for way in ways
    ]
    return Result(rows, goals, processes)


def compare_answers(title: str, original: Path, padded: Path) -> Goal:
    """At half the length, with NaN in the padding. One model is in memory at a time."""
    length = TOKENS // 2
    session = open_session(padded)
    x = np.random.default_rng(0).standard_normal(session.get_inputs()[0].shape, np.float32)
    x[:, length:] = np.nan
    [actual] = session.run(None, {"x": x, "seq_length": np.array([length], np.int32)})
    del session
    [expected] = open_session(original).run(None, {"x": x[:, :length]})
    return answer_goal(title, expected, actual[:, :length])


def writing_into(folder: Path, program: Program) -> Program:
    """Each run finds the folder empty, and so does not pay for removing the last one's files."""

    def empty() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()

    return replace(program, prepare=empty)


def measure_large(case: LargeCase, ours: Program, folder: Path, runs: int, limit: float) -> Result:
    original = generate(case, folder)
    padded, pinned = folder / "padded" / "model.onnx", folder / "pinned" / "model.onnx"
    programs = [
        writing_into(padded.parent, fix(ours, OURS, padded, "--no-verify", f"--pad=seq={TOKENS}")),
        writing_into(pinned.parent, pinning_peer(pinned, case.external)),
    ]
    processes = best_of(runs, programs, original, limit)
    own = processes[OURS]
    peak = own.peak_bytes / MB
    measured = f"{peak:.0f} MB" if own.finished else "none"
    goals = [Goal(f"{case.title}: under {MAX_MB} MB", measured, own.finished and peak < MAX_MB)]
    difference = "none"
    if own.finished:
        goals.append(compare_answers(case.title, original, padded))
        difference = goals[-1].measured
    return Result([[case.title, cell(own), cell(processes[PEER]), difference]], goals, processes)


def measure(name: str, ours: Program, cache: Path, runs: int, limit: float) -> Result:
    """The files, up to 7 GB of them, are removed afterwards."""
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f"{name}.", dir=cache) as folder:
        if name == SPEED_CASE:
            return measure_speed(ours, Path(folder), runs, limit)
        return measure_large(LARGE_CASES[name], ours, Path(folder), runs, limit)


def goals(results: dict[str, Result]) -> Iterator[Goal]:
    for result in results.values():
        yield from result.goals


def markdown(results: dict[str, Result], runs: int, our_version: str) -> str:
    tables, notes = [], []
    if speed := results.get(SPEED_CASE):
        header = ["all-MiniLM-L6-v2", "One call", "Time relative to pinned", "Difference"]
        tables.append(table(header, speed.figures))
        notes.append(
            f"Time of a call in ONNX Runtime with {TOKENS} tokens, the default optimiser and one "
            f"thread, median of {runs * CALLS_PER_RUN}."
        )
    if large := [row for name in LARGE_CASES if name in results for row in results[name].figures]:
        tables.append(table(["Model", f"{OURS} --no-verify", PEER, "Difference"], large))
        notes.append(
            f"Wall time and peak resident memory of each process, best of {runs}. The peer pins "
            "the length and adds no masks."
        )
    packages = ", ".join(f"{name} {version(name)}" for name in ("onnx", "onnxruntime"))
    notes += [
        "A difference between outputs is given as a share of the largest value.",
        f"Machine: {machine()}.",
        f"Versions: {our_version}, {packages}, Python {platform.python_version()}.",
    ]
    return "\n\n".join([*tables, "\n".join(notes)])
