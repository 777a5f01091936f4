"""Tells the user something while pip, and pre-commit around it, hold back a build's output."""

from __future__ import annotations

import os
import re
from pathlib import Path


def installer() -> str:
    """The folder in /proc of the process that the user started: pip, or pre-commit that runs it."""
    pip = f"/proc/{os.getppid()}"
    found = re.search(rb"\nPPid:\s*(\d+)", Path(pip, "status").read_bytes())
    assert found
    above = f"/proc/{int(found[1])}"
    # The first process of a container has no parent.
    words = Path(above, "cmdline").read_bytes().split(b"\0")[:3] if os.path.exists(above) else []
    names = {os.path.basename(word) for word in words}
    return above if names & {b"pre-commit", b"pre_commit", b"prek"} else pip


def write(path: str, text: str) -> bool:
    # Without O_NONBLOCK, a pipe that nobody reads any more would never open.
    flags = os.O_WRONLY | os.O_APPEND | os.O_NOCTTY | os.O_NONBLOCK
    try:
        with open(os.open(path, flags), "w", errors="replace") as out:
            out.write(f"\n{text}\n")
    except OSError:
        return False
    return True


def show(text: str) -> bool:
    """Writes to the terminal, or else to the installer's standard error, as in a log of CI."""
    try:
        return write("/dev/tty", text) or write(f"{installer()}/fd/2", text)
    except OSError:  # /proc is missing or closed.
        return False
