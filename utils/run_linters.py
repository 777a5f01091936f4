"""Runs the formatters and linters on the whole project: run_linters.py BUILD_DIR [--reformat]"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE_FOLDERS = [
    "lint",
    "graph_ir",
    "onnx_import",
    "pt2_import",
    "hf_import",
    "passes",
    "fixits",
    "checks",
    "driver",
    "tools",
    "python",
    "utils",
    "test",
    "bench",
    "examples",
]


def sources(*suffixes: str) -> list[str]:
    paths = (path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*"))
    return sorted(str(path.relative_to(ROOT)) for path in paths if path.suffix in suffixes)


def succeeds(command: list[str]) -> bool:
    """Shows a command's output only if it fails, and in one piece."""
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(f"{command[0]} failed:\n{done.stdout}{done.stderr}", flush=True)
    return done.returncode == 0


def tidy_commands(build: Path) -> list[list[str]]:
    """One run for each of the build's units, the largest first."""
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        if unit.suffix == ".cxx":
            units[unit] = [Path(p) for p in re.findall(r'#include "(.*)"', unit.read_text())]
        elif unit.is_relative_to(ROOT) and not unit.name.endswith(".pb.cc"):  # protoc writes it.
            units[unit] = [unit]
    tidy = [f"{os.environ['TENSOR_TIDY_LINTER']}/bin/clang-tidy", "--quiet"]
    tidy.append("--config-file=.clang-tidy")
    by_size = sorted(units, key=lambda unit: -sum(path.stat().st_size for path in units[unit]))
    commands = [[*tidy, "-p", str(build), str(unit)] for unit in by_size]

    built = {path for members in units.values() for path in members}
    for name in sources(".cpp"):
        if ROOT / name in built:
            continue
        if not name.startswith("examples/"):
            raise SystemExit(f"{name} is in no CMake target, so clang-tidy cannot check it")
        commands.append([*tidy, name, "--", "-std=c++20", "-isystem", "test/Inputs/torch/include"])
    return commands


def main() -> int:
    cxx, python = sources(".cpp", ".h"), sources(".py")
    if "--reformat" in sys.argv:
        commands = [["clang-format", "-i", *cxx], ["ruff", "format", *python]]
    else:
        commands = [
            ["clang-format", "--dry-run", "--Werror", *cxx],
            ["ruff", "format", "--check", *python],
            ["ruff", "check", *python],
            ["actionlint"],
            ["mypy", *(path for path in python if not path.startswith("test/"))],
            *tidy_commands(Path(sys.argv[1])),
        ]
    results = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for result in pool.map(succeeds, commands):
            results.append(result)
            if len(results) % 10 == 0 or len(results) == len(commands):
                print(f"linters: {len(results)} of {len(commands)} runs done", flush=True)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
