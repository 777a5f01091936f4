"""The commit hook beside clang-tidy, and many models on one core and on all."""

import itertools
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import cxx
from measure import Measurement, best_of
from models import minilm
from programs import Program
from report import Goal, cell, machine, ratio_cell, table

NAME = "hook"
HOOK, ENTRY = "pre-commit run", "its entry, tensor-tidy check --force-exclude"
ONE_CORE, ALL_CORES = "200 models, one core", "200 models, every core"
MAX_SHARE = 0.1
MIN_EFFICIENCY = 0.8


def measure_commit(ours: Program, folder: Path, runs: int, limit: float) -> dict[str, Measurement]:
    """The commit has MiniLM and an edited C++ file, whose torch headers are in the cache."""
    source = cxx.make_project(folder)
    model = Path(shutil.copy(minilm(folder), folder / "minilm.onnx"))
    binaries = Path(ours.command[0]).parent
    subprocess.run(["git", "init", "-q", folder], check=True)
    subprocess.run([ours.command[0], "init", folder], check=True, capture_output=True)
    edits = itertools.count()

    def edit() -> None:
        source.write_text(f"{cxx.EXAMPLE.read_text()}\nint edit() {{ return {next(edits)}; }}\n")

    environment = {
        "PATH": f"{binaries}:{os.environ['PATH']}",
        "TENSOR_TIDY_CACHE": str(folder / ".cache"),
        "PRE_COMMIT_HOME": str(folder / ".cache"),
    }
    hook = ("env", "-C", str(folder), "pre-commit", "run", "--files", str(model))
    plugin = binaries.parent / "lib" / "tensor-tidy-plugin.so"
    programs = [
        Program(ENTRY, (*ours.command, "--force-exclude", str(model)), (1,), environment, edit),
        Program(HOOK, hook, (1,), environment, edit),
        Program(cxx.PEER, (cxx.tool("clang-tidy"), f"--load={plugin}", "--quiet")),
    ]
    # One more, since the first fills the cache.
    return best_of(runs + 1, programs, source, limit)


def measure_many(ours: Program, folder: Path, runs: int, limit: float) -> dict[str, Measurement]:
    folder.mkdir()
    model = minilm(folder)
    for number in range(200):
        (folder / f"{number}.onnx").symlink_to(model)
    pinned = ("taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *ours.command)
    programs = [replace(ours, name=ONE_CORE, command=pinned), replace(ours, name=ALL_CORES)]
    return best_of(runs, programs, folder, limit)


def measure(ours: Program, folder: Path, runs: int, limit: float) -> dict[str, Measurement]:
    shutil.rmtree(folder, ignore_errors=True)
    results = measure_commit(ours, folder / "commit", runs, limit)
    return results | measure_many(ours, folder / "many", runs, limit)


def goals(results: dict[str, Measurement]) -> list[Goal]:
    finished = all(result.finished for result in results.values())
    share = results[HOOK].seconds / results[cxx.PEER].seconds
    speedup = results[ONE_CORE].seconds / results[ALL_CORES].seconds
    cores = len(os.sched_getaffinity(0))
    return [
        Goal(
            f"The hook takes at most {MAX_SHARE:.0%} of clang-tidy's time",
            f"{share:.1%}",
            finished and share <= MAX_SHARE,
        ),
        Goal(
            f"{cores} cores are at least {MIN_EFFICIENCY * cores:g}x as fast as one",
            f"{speedup:.2f}x",
            finished and speedup >= MIN_EFFICIENCY * cores,
        ),
    ]


def markdown(results: dict[str, Measurement], runs: int, version: str) -> str:
    commit = table(["Run", "Takes"], [[name, cell(results[name])] for name in (HOOK, ENTRY)])
    share = results[HOOK].seconds / results[cxx.PEER].seconds
    against_peer = f"The hook takes {share:.1%} of the time of {cxx.PEER}."
    one, every = results[ONE_CORE], results[ALL_CORES]
    cores = table(
        ["Run", "Takes", "Faster by"],
        [[ONE_CORE, cell(one), ""], [ALL_CORES, cell(every), ratio_cell(one, every)]],
    )
    note = f"Whole processes, best of {runs}, on {machine()}. {version}, {cxx.versions()}."
    return "\n\n".join([commit, against_peer, cores, note])
