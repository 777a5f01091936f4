"""Runs the formatters and linters on the whole project: run_linters.py BUILD_DIR [--reformat]"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE_FOLDERS = ["lint", "onnx_import", "passes", "checks", "tools", "test", "bench"]


def sources(*suffixes: str) -> list[str]:
    paths = (path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*"))
    return sorted(str(path.relative_to(ROOT)) for path in paths if path.suffix in suffixes)


def succeeds(command: list[str]) -> bool:
    """Shows a command's output only if it fails, and in one piece."""
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(f"{command[0]} failed:\n{done.stdout}{done.stderr}", flush=True)
    return done.returncode == 0


def tidy_command(build: str, path: str) -> list[str]:
    # clang-tidy is installed apart from the compiler, and has none of its built-in headers.
    (resources,) = (Path(os.environ["TENSOR_TIDY_TOOLCHAIN"]) / "lib" / "clang").iterdir()
    return ["clang-tidy", "--quiet", "-p", build, f"--extra-arg=-resource-dir={resources}", path]


def main() -> int:
    cxx, python = sources(".cpp", ".h"), sources(".py")
    if "--reformat" in sys.argv:
        commands = [["clang-format", "-i", *cxx], ["ruff", "format", *python]]
    else:
        commands = [
            ["clang-format", "--dry-run", "--Werror", *cxx],
            ["ruff", "format", "--check", *python],
            ["ruff", "check", *python],
            ["mypy", *(path for path in python if not path.startswith("test/"))],
            *(tidy_command(sys.argv[1], path) for path in sources(".cpp")),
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
