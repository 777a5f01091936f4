"""Runs libFuzzer on each parser: fuzz.py BUILD MINUTES [NAME...]. The corpus stays in BUILD."""

import io
import json
import re
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from utils.archives import samples
from utils.node_tests import node_tests

ROOT = Path(__file__).resolve().parents[1]
MAX_BYTES = 8192


def texts(pattern: str, files: str) -> Iterator[bytes]:
    for path in sorted(ROOT.glob(files)):
        yield from re.findall(pattern.encode(), path.read_bytes(), re.DOTALL)


def models() -> Iterator[bytes]:
    yield from (path.read_bytes() for path in sorted(node_tests().glob("*/model.onnx")))
    yield from texts(r"(<ir_version.*?\n)(?=#---|\Z)", "test/**/*.test")


def archives() -> Iterator[bytes]:
    for program in samples():
        compact = json.dumps(program, separators=(",", ":")).encode()
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a/models/model.json", compact)
        yield from (compact, packed.getvalue())


def python_files() -> Iterator[bytes]:
    for code in (
        *texts(r".+", "test/*/python/*.test"),
        *texts(r"```python\n(.*?)```", "docs/**/*.md"),
    ):
        script = b"import torch\n" + re.sub(rb" *# [A-Za-z-]+: .*", b"", code)
        cell = {"cell_type": "code", "source": script.decode().splitlines(keepends=True)}
        yield from (script, json.dumps({"nbformat": 4, "cells": [cell]}).encode())


SEEDS: dict[str, Callable[[], Iterator[bytes]]] = {
    "model": models,
    "archive": archives,
    "dimension": lambda: iter(
        [b"(a + 1) // 2 * b", b"min(a, max(b, -c)) % 7 - 9223372036854775807"]
    ),
    "limit": lambda: texts(r'\n(?:when|require) = "(.*?)"\n', "targets/*/*.toml"),
    "python": python_files,
    "settings": lambda: texts(r"```(?:toml|json)\n(.*?)```", "docs/settings.md"),
    "targetfile": lambda: texts(r"\.toml\n(.*?)#---", "test/lint/*.test"),
}


def fuzz(build: Path, name: str, seconds: int) -> bool:
    corpus = build / "corpus" / name
    if not corpus.exists():
        corpus.mkdir(parents=True)
        for number, seed in enumerate(seed for seed in SEEDS[name]() if len(seed) <= MAX_BYTES):
            (corpus / f"seed-{number}").write_bytes(seed)
    limits = [f"-max_total_time={seconds}", f"-max_len={MAX_BYTES}", "-timeout=20"]
    command = [str(build / "bin" / f"fuzz-{name}"), *limits, f"-artifact_prefix={corpus}-"]
    return subprocess.run([*command, str(corpus)]).returncode == 0


def main() -> int:
    build, minutes, *names = sys.argv[1:]
    seconds = max(1, int(float(minutes) * 60))
    failed = [name for name in names or SEEDS if not fuzz(Path(build), name, seconds)]
    for name in failed:
        print(f"{name} failed; its input is in {build}/corpus", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
