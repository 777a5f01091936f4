"""The Python that has PyTorch, and the tables that scripts write with it."""

import os
import subprocess
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
PYTHON = Path(os.environ["TENSOR_TIDY_TORCH"]) / "bin" / "python"


def python(*arguments):
    return subprocess.run([PYTHON, "-B", *arguments], cwd=ROOT, capture_output=True, text=True)


def facts(path):
    table = tomllib.loads(path.read_text())
    for source in table["source"].values():
        del source["ref"]  # It names the version, and another version may well agree.
    return table
