"""Packs the tree that `cmake --install` gives, and the Python module, into a wheel.

pip puts the programs among the environment's scripts and the rest beside them, so no Python starts
when one runs.
"""

from __future__ import annotations

import base64
import hashlib
import platform
import re
import subprocess
import tempfile
import zipfile
from pathlib import Path

from revision import ROOT, fingerprint

SUMMARY = "Finds what stops a model or a training program on an AI accelerator, and fixes it"
# Files with one date give the same wheel for the same build.
DATE = (2020, 1, 1, 0, 0, 0)


def metadata(version: str) -> bytes:
    # No Requires-Python: the programs also serve a cluster whose Python is too old for the module.
    fields = {
        "Metadata-Version": "2.1",
        "Name": "tensor-tidy",
        "Version": version,
        "Summary": SUMMARY,
        "License": "MIT; what is bundled is listed in share/tensor-tidy/licenses",
        "Description-Content-Type": "text/markdown",
    }
    head = "".join(f"{key}: {value}\n" for key, value in fields.items())
    return f"{head}\n".encode() + (ROOT / "README.md").read_bytes()


def fingerprint_entry(version: str) -> str:
    """Where a wheel says which source it was built from."""
    return f"tensor_tidy-{version}.dist-info/SOURCE"


def platform_tag(files: dict[str, bytes]) -> str:
    """The newest glibc whose symbols a program or library asks for."""
    binaries = (data for data in files.values() if data.startswith(b"\x7fELF"))
    names = rb"\0GLIBC_2\.(\d+)(?=[\0.])"
    minor = max(int(number) for data in binaries for number in re.findall(names, data))
    return f"manylinux_2_{minor}_{platform.machine()}"


def digest(data: bytes) -> str:
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def write_wheel(tree: Path, folder: Path, version: str) -> Path:
    name = f"tensor_tidy-{version}"
    files = {}
    for path in sorted(path for path in tree.rglob("*") if path.is_file()):
        place = path.relative_to(tree)
        inside = f"scripts/{path.name}" if place.parts[0] == "bin" else f"data/{place}"
        files[f"{name}.data/{inside}"] = path.read_bytes()
    module = ROOT / "python/tensor_tidy"
    for path in [*sorted(module.glob("*.py")), module / "py.typed"]:
        files[f"tensor_tidy/{path.name}"] = path.read_bytes()
    tag = f"py3-none-{platform_tag(files)}"
    about = f"Wheel-Version: 1.0\nGenerator: tensor-tidy\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files[fingerprint_entry(version)] = fingerprint().encode()
    files[f"{name}.dist-info/METADATA"] = metadata(version)
    files[f"{name}.dist-info/WHEEL"] = about.encode()
    record = f"{name}.dist-info/RECORD"
    rows = "".join(f"{path},{digest(data)},{len(data)}\n" for path, data in files.items())
    files[record] = f"{rows}{record},,\n".encode()

    folder.mkdir(parents=True, exist_ok=True)
    wheel = folder / f"{name}-{tag}.whl"
    partial = wheel.with_suffix(".partial")
    with zipfile.ZipFile(partial, "w") as archive:
        for inside, data in files.items():
            entry = zipfile.ZipInfo(inside, DATE)
            entry.external_attr = (0o100755 if data.startswith(b"\x7fELF") else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return partial.replace(wheel)


def package(build: Path, folder: Path, version: str) -> Path:
    with tempfile.TemporaryDirectory() as tree:
        install = ["cmake", "--install", str(build), "--prefix", tree, "--strip"]
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        return write_wheel(Path(tree), folder, version)
