"""Times `tensor-tidy check` and `fix` beside their peers. Exits with 1 if a goal fails."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import advise
import all_targets
import cxx
import decoders
import hook
import python
import rewrites
from measure import Measurement, best_of
from models import CASES
from programs import PEERS, Program, tensor_tidy
from report import Row, all_hold, goals, markdown

BUILD = Path(__file__).resolve().parents[1] / "build"
NAMES = [
    *CASES,
    all_targets.NAME,
    advise.NAME,
    *rewrites.NAMES,
    *decoders.NAMES,
    "cxx",
    hook.NAME,
    python.NAME,
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=NAMES, help="one case; repeatable")
    parser.add_argument("--runs", type=int, default=5, help="runs of each program (default: 5)")
    parser.add_argument("--limit", type=float, default=60, help="seconds per run (default: 60)")
    parser.add_argument(
        "--transformers",
        type=Path,
        metavar="FOLDER",
        help="the package for the case `python` (default: install the release in corpus.txt)",
    )
    parser.add_argument(
        "--decoder",
        type=Path,
        action="append",
        default=[],
        metavar="MODEL",
        help="an exported language model for the case `decoder`, which needs one; repeatable",
    )
    arguments = parser.parse_args()
    if decoders.SPEED_CASE in (arguments.only or []) and not arguments.decoder:
        parser.error("the case `decoder` needs --decoder MODEL; see docs/language-models.md")
    if arguments.transformers and not any(arguments.transformers.rglob("*.py")):
        parser.error(f"{arguments.transformers} is no folder of Python files")
    if arguments.runs < 1 or arguments.limit <= 0:
        parser.error("--runs and --limit must be positive")
    return arguments


def show_failures(results: dict[str, Measurement]) -> None:
    for program, result in results.items():
        if result.error:
            print(f"  {program} failed with {result.error}", file=sys.stderr)


def bench_models(names: list[str], ours: Program, version: str, runs: int, limit: float) -> bool:
    rows: dict[str, Row] = {}
    for name in names:
        case = CASES[name]
        print(f"Measuring {case.title}", file=sys.stderr)
        results = best_of(runs, [ours, *PEERS], case.locate(BUILD / "bench"), limit)
        show_failures(results)
        rows[name] = Row(results.pop(ours.name), results)
    print(markdown(rows, runs, version), end="\n\n")
    complete = all(row.ours.finished for row in rows.values())
    return all_hold(goals(rows)) and complete


def bench_targets(ours: Program, version: str, runs: int, limit: float) -> bool:
    print("Measuring all targets", file=sys.stderr)
    results = all_targets.measure(ours, BUILD / "bench", runs, limit)
    for row in results.values():
        show_failures(row)
    print(all_targets.markdown(results, runs, version), end="\n\n")
    return all_hold(all_targets.goals(results))


def bench_advise(ours: Program, version: str, runs: int, limit: float) -> bool:
    print("Measuring advise", file=sys.stderr)
    results = advise.measure(ours, BUILD / "bench", runs, limit)
    for row in results.values():
        show_failures(row)
    print(advise.markdown(results, runs, version), end="\n\n")
    return all_hold(advise.goals(results))


def bench_rewrites(names: list[str], ours: Program, version: str, runs: int, limit: float) -> bool:
    results: dict[str, rewrites.Result] = {}
    for name in names:
        print(f"Measuring {name}", file=sys.stderr)
        results[name] = rewrites.measure(name, ours, BUILD / "bench", runs, limit)
        show_failures(results[name].processes)
    print(rewrites.markdown(results, runs, version), end="\n\n")
    return all_hold(rewrites.goals(results))


def bench_decoders(
    names: list[str], models: list[Path], ours: Program, version: str, runs: int, limit: float
) -> bool:
    print("Measuring decoders", file=sys.stderr)
    results = list(decoders.measure(names, models, ours, BUILD / "bench", runs, limit))
    for result in results:
        show_failures(result.processes)
    print(decoders.markdown(results, version), end="\n\n")
    return all_hold(decoders.goals(results))


def bench_cxx(ours: Program, version: str, runs: int, limit: float) -> bool:
    print(f"Measuring {cxx.EXAMPLE.name}", file=sys.stderr)
    results = cxx.measure(ours, BUILD / "bench" / "cxx", runs, limit)
    show_failures(results)
    print(cxx.markdown(results, runs, version))
    return all_hold(cxx.goals(results))


def bench_hook(ours: Program, version: str, runs: int, limit: float) -> bool:
    print("Measuring the hook", file=sys.stderr)
    results = hook.measure(ours, BUILD / "bench" / "hook", runs, limit)
    show_failures(results)
    print(hook.markdown(results, runs, version), end="\n\n")
    return all_hold(hook.goals(results))


def bench_python(ours: Program, tree: Path | None, version: str, runs: int, limit: float) -> bool:
    print("Measuring the transformers source tree", file=sys.stderr)
    results = python.measure(ours, tree, runs, limit)
    show_failures(results.processes)
    print(python.markdown(results, runs, version), end="\n\n")
    return all_hold(python.goals(results))


def main() -> int:
    arguments = parse_arguments()
    ours = tensor_tidy(Path(os.environ.get("TENSOR_TIDY_BIN") or BUILD / "bin"))
    binary = Path(ours.command[0])
    if not binary.exists():
        print(f"{binary} is missing: run tools/dev build, or set TENSOR_TIDY_BIN", file=sys.stderr)
        return 2
    names = arguments.only or NAMES
    if {"cxx", hook.NAME} & set(names) and not {
        "TENSOR_TIDY_TORCH",
        "TENSOR_TIDY_TOOLCHAIN",
    } <= set(os.environ):
        print("cxx and hook need libtorch and clang-tidy: run tools/dev bench", file=sys.stderr)
        return 2

    banner = subprocess.run([binary, "--version"], capture_output=True, text=True).stdout
    version = banner.partition("\n")[0] or ours.name
    holds = True
    if models := [name for name in names if name in CASES]:
        holds &= bench_models(models, ours, version, arguments.runs, arguments.limit)
    if all_targets.NAME in names:
        holds &= bench_targets(ours, version, arguments.runs, arguments.limit)
    if advise.NAME in names:
        holds &= bench_advise(ours, version, arguments.runs, arguments.limit)
    if fixes := [name for name in names if name in rewrites.NAMES]:
        holds &= bench_rewrites(fixes, ours, version, arguments.runs, arguments.limit)
    if set(decoders.NAMES) & set(names):
        models_given = arguments.decoder
        holds &= bench_decoders(names, models_given, ours, version, arguments.runs, arguments.limit)
    if hook.NAME in names:
        holds &= bench_hook(ours, version, arguments.runs, arguments.limit)
    if python.NAME in names:
        tree = arguments.transformers
        holds &= bench_python(ours, tree, version, arguments.runs, arguments.limit)
    if "cxx" in names:
        holds &= bench_cxx(ours, version, arguments.runs, arguments.limit)
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
