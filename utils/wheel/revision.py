"""Says which source a wheel is built from, and whether that source was released."""

from __future__ import annotations

import functools
import hashlib
import json
import re
from pathlib import Path
from typing import TypedDict

ROOT = Path(__file__).resolve().parents[2]
# What release.py wrote for the last release. There is none before the first.
RELEASE_FILE = ROOT / "utils/wheel/release.json"
# What goes into a wheel, besides the folders that CMakeLists.txt adds.
OTHER_SOURCES = [
    "CMakeLists.txt",
    "CMakePresets.json",
    "LICENSE",
    "cmake",
    "docs/rules",
    "python",
    "schemas",
    "targets",
    "utils/toolchain/build.txt",
    "utils/toolchain/onnx",
    "utils/toolchain/onnx.txt",
    "utils/wheel/packing.py",
]


class Release(TypedDict):
    source: str
    url: str
    sha256: str


def sources() -> list[Path]:
    """Git is not asked, since the source may have come as an archive."""
    folders = re.findall(r"add_subdirectory\((\w+)\)", (ROOT / "CMakeLists.txt").read_text("utf-8"))
    tops = [ROOT / name for name in (*OTHER_SOURCES, *folders) if name != "test"]
    files = (path for top in tops for path in (top, *top.rglob("*")) if path.is_file())
    # Python and editors leave files of their own.
    return sorted(path for path in files if not re.search(r"^\.|\.pyc$|~$", path.name))


@functools.cache
def fingerprint() -> str:
    digest = hashlib.sha256()
    for path in sources():
        # Git may have been told to check out with CRLF.
        content = hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n"))
        digest.update(f"{path.relative_to(ROOT).as_posix()} {content.hexdigest()}\n".encode())
    return digest.hexdigest()


def release() -> Release | None:
    """The release that has exactly this source."""
    if not RELEASE_FILE.exists():
        return None
    last: Release = json.loads(RELEASE_FILE.read_text("utf-8"))
    return last if last["source"] == fingerprint() else None


def project_version() -> str:
    text = (ROOT / "CMakeLists.txt").read_text("utf-8")
    found = re.search(r"project\(tensor-tidy VERSION (\S+)", text)
    assert found
    return found[1]


def version() -> str:
    """Other source than a release's has its fingerprint in the version, as in 0.1.0+s3f2a9c41d07e.

    pip can then pick its wheel among others. PyPI takes no version with a `+`, so a stranger
    cannot offer one there. The letter keeps pip from reading digits as a number.
    """
    return project_version() if release() else f"{project_version()}+s{fingerprint()[:12]}"
