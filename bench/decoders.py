"""`tensor-tidy fix --context`: how fast its graphs run, and what it takes to make them."""

import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from measure import Measurement, best_of, median_seconds, run_once
from models import BATCH, HEADS
from onnx import TensorProto, helper
from programs import Program
from report import MB, Goal, cell, machine, table
from rewrites import MAX_MB, FreeLengthEncoder, fix, open_session, writing_into

SPEED_CASE, LARGE_CASE = NAMES = ["decoder", "decoder-2gb"]
CONTEXT, CHUNK = 1024, 128
LAYOUTS = ("whole", "new")
MAX_PREFILL_SLOWDOWN = 1.1
MAX_GROWTH = 1.05
LARGE_WEIGHT_BYTES = 22 * 10**8
STEPS_PER_RUN = 8

Arrays = dict[str, Any]


@dataclass(frozen=True)
class Result:
    table: str
    goals: list[Goal]
    processes: dict[str, Measurement]


class CachedDecoder(FreeLengthEncoder):
    """The same layers, each with a cache of keys and one of values."""

    def rows(self, name: str, length: str) -> onnx.ValueInfoProto:
        shape: list[int | str] = [BATCH, HEADS, length, self.width // HEADS]
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    def heads(self, scope: str, x: str, perm: list[int]) -> str:
        new = super().heads(scope, x, [0, 2, 1, 3])
        if scope == "query":
            return new
        past = f"past.{self.layers}.{scope}"
        present = self.op("Concat", past, new, axis=2)
        self.graph.input.append(self.rows(past, "past"))
        self.graph.output.append(self.rows(present, "total"))
        return self.op("Transpose", present, perm=[0, 1, 3, 2]) if scope == "key" else present


def fix_context(ours: Program, name: str, folder: Path, *options: str) -> Program:
    sizes = (f"--context={CONTEXT}", f"--chunk={CHUNK}")
    return writing_into(folder, fix(ours, name, folder / "{phase}.onnx", *sizes, *options))


def fix_one_graph(ours: Program, manifest: Any, model: Path, folder: Path) -> Program:
    """The prefill graph alone, by padding each length, and verified as any padded model is."""
    declared = {
        value.name: [dim.dim_param for dim in value.type.tensor_type.shape.dim]
        for value in onnx.load(model, load_external_data=False).graph.input
    }
    inputs = [each for each in manifest["graphs"]["prefill"]["inputs"] if each["name"] in declared]
    lengths = {each["role"]: declared[each["name"]][each["axis"]] for each in inputs}
    sizes = {
        name: size
        for each in inputs
        for name, size in zip(declared[each["name"]], each["shape"], strict=True)
        if name and name not in lengths.values()
    }
    options = [f"--dim={name}={size}" for name, size in sizes.items()]
    options += [f"--pad={lengths['tokens']}={CHUNK}", f"--pad={lengths['cache']}={CONTEXT - CHUNK}"]
    options.append(f"--dim={lengths['mask']}={lengths['cache']}+{lengths['tokens']}")
    return writing_into(folder, fix(ours, "fix --pad", folder / "model.onnx", *options))


def feed_for(graph: Any, past: int, count: int, *, padded: bool) -> Arrays:
    """For a static graph, or without the padding for the original."""
    random = np.random.default_rng(0)
    feed: Arrays = {}
    for each in graph["inputs"]:
        role, shape = each["role"], list(each["shape"])
        if role in ("past_length", "token_count"):
            if padded:
                feed[each["name"]] = np.array([past if role == "past_length" else count], np.int32)
            continue
        if not padded:
            shape[each["axis"]] = {"cache": past, "mask": past + count}.get(role, count)
        values = {
            "tokens": random.integers(0, 1000, shape),
            "positions": np.broadcast_to(np.arange(shape[-1]) + past, shape),
            "mask": np.ones(shape),
            "cache": random.standard_normal(shape, np.float32),
        }[role]
        feed[each["name"]] = np.ascontiguousarray(values, each["type"])
    return feed


def calls_of(session: Any, feeds: list[Arrays]) -> Callable[[], object]:
    def run() -> None:
        for feed in feeds:
            session.run(None, feed)

    return run


def time_phase(
    model: Path, folder: Path, graph: Any, past: int, rounds: int, warm_up: int
) -> list[float]:
    """From `past` tokens to a full context: the original in one call, then each kind of cache."""
    whole = feed_for(graph, past, CONTEXT - past, padded=False)
    starts = range(past, CONTEXT, graph["tokens"])
    parts = [feed_for(graph, start, graph["tokens"], padded=True) for start in starts]
    calls = [calls_of(open_session(model), [whole])]
    calls += [calls_of(open_session(folder / layout / graph["path"]), parts) for layout in LAYOUTS]
    return median_seconds(calls, rounds, warm_up)


def size_on_disk(model: Path) -> int:
    tensors = onnx.load(model, load_external_data=False).graph.initializer
    entries = (entry for tensor in tensors for entry in tensor.external_data)
    weights = {model.parent / entry.value for entry in entries if entry.key == "location"}
    return sum(path.stat().st_size for path in {model, *weights})


def measure_speed(model: Path, ours: Program, folder: Path, runs: int, limit: float) -> Result:
    title = "/".join(model.parts[-2:])
    processes = {
        layout: run_once(
            fix_context(ours, layout, folder / layout, "--cache", layout), model, limit
        )
        for layout in LAYOUTS
    }
    if not all(process.finished for process in processes.values()):
        return Result("", [Goal(f"{title}: it is rewritten", "no", False)], processes)
    manifest = json.loads((folder / "whole" / "manifest.json").read_text())
    processes["padded"] = run_once(
        fix_one_graph(ours, manifest, model, folder / "one"), model, limit
    )

    prefill, decode = manifest["graphs"]["prefill"], manifest["graphs"]["decode"]
    times = {
        "A decode step": time_phase(model, folder, decode, CONTEXT - 1, runs * STEPS_PER_RUN, 3),
        f"A prompt of {CONTEXT} tokens": time_phase(model, folder, prefill, 0, runs, 1),
    }
    goals = []
    for (what, (original, *static)), most in zip(
        times.items(), (1, MAX_PREFILL_SLOWDOWN), strict=True
    ):
        for layout, seconds in zip(LAYOUTS, static, strict=True):
            text = f"{title}: {what.lower()} with `{layout}` takes at most {most}x the original's"
            goals.append(Goal(text, f"{seconds / original:.2f}x", seconds <= most * original))
    growth = sum(path.stat().st_size for path in (folder / "whole").iterdir()) / size_on_disk(model)
    goals.append(
        Goal(f"{title}: at most {MAX_GROWTH}x the size", f"{growth:.3f}x", growth <= MAX_GROWTH)
    )
    both, one = processes["whole"], processes["padded"]
    goals.append(
        Goal(
            f"{title}: both graphs are made and verified in the time of one by `--pad`",
            f"{both.seconds:.1f} s, against {cell(one).partition(',')[0]}",
            one.error is None and both.seconds <= one.seconds,
        )
    )
    rows = [
        [what, f"{original * 1000:,.0f} ms", *(f"{each / original:.2f}x" for each in static)]
        for what, (original, *static) in times.items()
    ]
    header = [title, "Original", *(f"`--cache {layout}`" for layout in LAYOUTS)]
    making = table(
        ["Model", "Both graphs, by `--context`", "One graph, by `--pad`", "Size of the output"],
        [[title, cell(both), cell(one), f"{growth:.2f}x"]],
    )
    return Result(f"{table(header, rows)}\n\n{making}", goals, processes)


def measure_large(ours: Program, folder: Path, runs: int, limit: float) -> Result:
    title, model = "A decoder with 2.2 GB of weights", folder / "model.onnx"
    with (folder / "model.weights").open("wb") as weights_file:
        decoder = CachedDecoder(weights_file)
        while decoder.weight_bytes < LARGE_WEIGHT_BYTES:
            decoder.add_layer()
    model.write_bytes(decoder.finish().SerializeToString())
    program = fix_context(ours, "fix --context --no-verify", folder / "static", "--no-verify")
    processes = best_of(runs, [program], model, limit)
    own = processes[program.name]
    holds = own.finished and own.peak_bytes < MAX_MB * MB
    figures = table(["Model", program.name], [[title, cell(own)]])
    return Result(figures, [Goal(f"{title}: under {MAX_MB} MB", cell(own), holds)], processes)


def measure(
    names: list[str], models: list[Path], ours: Program, cache: Path, runs: int, limit: float
) -> Iterator[Result]:
    """The files of each case are removed after it."""
    cache.mkdir(parents=True, exist_ok=True)
    for model in models if SPEED_CASE in names else []:
        with tempfile.TemporaryDirectory(prefix=f"{SPEED_CASE}.", dir=cache) as folder:
            yield measure_speed(model, ours, Path(folder), runs, limit)
    if LARGE_CASE in names:
        with tempfile.TemporaryDirectory(prefix=f"{LARGE_CASE}.", dir=cache) as folder:
            yield measure_large(ours, Path(folder), runs, limit)


def goals(results: list[Result]) -> Iterator[Goal]:
    for result in results:
        yield from result.goals


def markdown(results: list[Result], our_version: str) -> str:
    notes = [
        f"Median time in ONNX Runtime with the default optimiser and one thread. The context is "
        f"{CONTEXT} and the chunk {CHUNK}; the original takes the prompt in one call.",
        f"Machine: {machine()}.",
        f"Version: {our_version}.",
    ]
    tables = [result.table for result in results if result.table]
    return "\n\n".join([*tables, "\n".join(notes)])
