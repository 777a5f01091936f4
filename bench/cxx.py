"""`tensor-tidy check` beside `clang-tidy --load`, with the same checks, on a libtorch program."""

import itertools
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from measure import Measurement, best_of
from programs import Program
from report import Goal, Row, cell, machine, speedup_cell, table

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "train.cpp"
COLD = "tensor-tidy check, from an empty cache"
WARM = "tensor-tidy check, after an edit"
PEER = "clang-tidy --load"
SPEEDUP_GOALS = {WARM: 10, COLD: 1}


def tool(name: str) -> str:
    return f"{os.environ['TENSOR_TIDY_TOOLCHAIN']}/bin/{name}"


def torch_headers() -> Path:
    return Path(os.environ["TENSOR_TIDY_TORCH"]) / "include"


def make_project(folder: Path) -> Path:
    """Both programs find the same compile command, and none of this repository's settings."""
    folder.mkdir(parents=True, exist_ok=True)
    source = Path(shutil.copy(EXAMPLE, folder))
    includes = [f"-isystem{torch_headers() / path}" for path in (".", "torch/csrc/api/include")]
    arguments = [tool("clang++"), "-std=c++20", *includes, "-c", str(source)]
    entry = {"directory": str(folder), "file": str(source), "arguments": arguments}
    (folder / "compile_commands.json").write_text(json.dumps([entry]))
    (folder / ".clang-tidy").write_text("Checks: '-*,tensor-*'\n")
    return source


def measure(ours: Program, folder: Path, runs: int, limit: float) -> dict[str, Measurement]:
    source = make_project(folder)
    cache = folder / "cache"
    edits = itertools.count()

    def edit() -> None:
        source.write_text(f"{EXAMPLE.read_text()}\nint edit() {{ return {next(edits)}; }}\n")

    plugin = Path(ours.command[0]).parents[1] / "lib" / "tensor-tidy-plugin.so"
    # Only a run that has findings counts.
    check = replace(ours, success=(1,), environment={"TENSOR_TIDY_CACHE": str(cache)})
    peer = (tool("clang-tidy"), f"--load={plugin}", "--quiet")
    # Each cold run fills the cache for the warm one that follows it.
    programs = [
        replace(check, name=COLD, prepare=lambda: shutil.rmtree(cache, ignore_errors=True)),
        replace(check, name=WARM, prepare=edit),
        Program(PEER, peer),
    ]
    return best_of(runs, programs, source, limit)


def row(results: dict[str, Measurement], name: str) -> Row:
    return Row(results[name], {PEER: results[PEER]})


def goals(results: dict[str, Measurement]) -> Iterator[Goal]:
    for name, least in SPEEDUP_GOALS.items():
        against = row(results, name)
        text = f"{name}: {least}x as fast as {PEER}"
        yield Goal(text, speedup_cell(against), (against.speedup or 0) >= least)


def versions() -> str:
    text = (torch_headers() / "torch/headeronly/version.h").read_text()
    torch = ".".join(re.findall(r"#define TORCH_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", text))
    banner = subprocess.run([tool("clang-tidy"), "--version"], capture_output=True, text=True)
    llvm = re.findall(r"version ([\d.]+)", banner.stdout)[0]
    return f"clang-tidy {llvm}, libtorch {torch}"


def markdown(results: dict[str, Measurement], runs: int, our_version: str) -> str:
    figures = [
        [name, cell(results[name]), speedup_cell(row(results, name))] for name in (WARM, COLD)
    ]
    figures.append([PEER, cell(results[PEER]), ""])
    return "\n\n".join(
        [
            table(["Program", f"examples/{EXAMPLE.name}", "Faster than clang-tidy by"], figures),
            f"Wall time and peak resident memory of each process, best of {runs}, on {machine()}.\n"
            f"Versions: {our_version}, {versions()}.",
        ]
    )
