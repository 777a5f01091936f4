"""Keeps a release's tag and its wheel in step. The release workflow runs it.

release.py pin BUILD_DIR OUTPUT_DIR DOWNLOADS_URL   packs the wheel, and records it in release.json
release.py check TAG [WHEEL]                        fails unless this source is that release
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

import revision
from packing import package
from ready import sha256


def pin(build: str, folder: str, downloads_url: str) -> None:
    """Prints the tag."""
    version = revision.project_version()
    wheel = package(Path(build), Path(folder), version)
    release = revision.Release(
        source=revision.fingerprint(),
        url=f"{downloads_url}/v{version}/{wheel.name}",
        sha256=sha256(wheel),
    )
    revision.RELEASE_FILE.write_text(json.dumps(release, indent=2) + "\n")
    print(f"v{version}")


def check(tag: str, wheel: str | None = None) -> None:
    release = revision.release()
    if not release:
        raise SystemExit(
            f"{tag} has other source than utils/wheel/release.json records, so its hook would "
            "compile; delete the tag, and let the Release workflow make it"
        )
    if tag != f"v{revision.project_version()}":
        raise SystemExit(f"{tag} is not v{revision.project_version()}, as in CMakeLists.txt")
    if wheel and sha256(Path(wheel)) != release["sha256"]:
        raise SystemExit(f"{wheel} is not the file that utils/wheel/release.json records")


if __name__ == "__main__":
    if sys.argv[1:2] == ["pin"]:
        pin(*sys.argv[2:])
    elif sys.argv[1:2] == ["check"]:
        check(*sys.argv[2:])
    else:
        raise SystemExit(__doc__)
