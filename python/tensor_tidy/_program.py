"""Finds and runs the native program."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ._reports import Error

# The program's exit statuses for a report that can be trusted: clean, findings and refused.
_ANSWERED = (0, 1, 3)


def find_program() -> Path:
    """The `tensor-tidy` that was installed with this package. One on PATH may be another's."""
    packages = Path(os.path.abspath(__file__)).parents[1]
    # `--target` makes `bin` beside the package. All else has PREFIX/lib/pythonX/site-packages.
    prefixes = [packages]
    if packages.name in ("site-packages", "dist-packages"):
        prefixes[:0] = list(packages.parents)[2:3]
    programs = [prefix / "bin" / "tensor-tidy" for prefix in prefixes]
    for program in programs:
        if program.is_file():
            return program
    raise Error(
        f"the program of this package is not at {programs[0]}; install tensor-tidy's wheel again, "
        "and if that is with `--target`, into a folder that has no `bin` yet"
    )


def run(arguments: Sequence[str]) -> tuple[int, dict[str, Any], str]:
    """Returns the exit status, the JSON report, and all that a terminal would have shown."""
    __tracebackhide__ = True
    command = [str(find_program()), *arguments, "--format=json", "--with-text", "--color=never"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    messages = done.stderr.decode(errors="replace")
    if done.returncode == 2:
        raise Error(re.sub(r"\Aerror: ", "", messages).rstrip())
    if done.returncode not in _ANSWERED or not done.stdout:
        status = done.returncode
        how = f"by signal {-status}" if status < 0 else f"with status {status}"
        raise Error(f"{command[0]} ended {how}, and gave no report\n{messages}".rstrip())
    report = json.loads(done.stdout)
    return done.returncode, report, (messages + report.pop("text", "")).rstrip()
