"""Builds the wheel: as pip's build backend, or as `backend.py BUILD_DIR OUTPUT_DIR`.

The wheel is the tree that `cmake --install` gives. pip puts its programs among the environment's
scripts and the rest beside them, so no Python starts when one runs. This file uses only the
standard library, since it runs before anything is installed.
"""

from __future__ import annotations

import base64
import hashlib
import os
import platform
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SUMMARY = "Finds what stops a model or a training program on an AI accelerator, and fixes it"
# Files with one date give the same wheel for the same build.
DATE = (2020, 1, 1, 0, 0, 0)


def version() -> str:
    found = re.search(r"project\(tensor-tidy VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert found
    return found[1]


def metadata() -> bytes:
    fields = {
        "Metadata-Version": "2.1",
        "Name": "tensor-tidy",
        "Version": version(),
        "Summary": SUMMARY,
        "License": "MIT; what is bundled is listed in share/tensor-tidy/licenses",
        "Description-Content-Type": "text/markdown",
    }
    head = "".join(f"{key}: {value}\n" for key, value in fields.items())
    return f"{head}\n".encode() + (ROOT / "README.md").read_bytes()


def platform_tag(files: dict[str, bytes]) -> str:
    """The newest glibc whose symbols a program or library asks for."""
    binaries = (data for data in files.values() if data.startswith(b"\x7fELF"))
    minor = max(int(n) for data in binaries for n in re.findall(rb"\0GLIBC_2\.(\d+)(?=\0)", data))
    return f"manylinux_2_{minor}_{platform.machine()}"


def digest(data: bytes) -> str:
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def write_wheel(tree: Path, folder: Path) -> Path:
    name = f"tensor_tidy-{version()}"
    files = {}
    for path in sorted(path for path in tree.rglob("*") if path.is_file()):
        place = path.relative_to(tree)
        inside = f"scripts/{path.name}" if place.parts[0] == "bin" else f"data/{place}"
        files[f"{name}.data/{inside}"] = path.read_bytes()
    for path in sorted((ROOT / "python").glob("tensor_tidy/*.*")):
        files[f"tensor_tidy/{path.name}"] = path.read_bytes()
    tag = f"py3-none-{platform_tag(files)}"
    about = f"Wheel-Version: 1.0\nGenerator: tensor-tidy\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files[f"{name}.dist-info/METADATA"] = metadata()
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


def package(build: Path, folder: Path) -> Path:
    with tempfile.TemporaryDirectory() as tree:
        install = ["cmake", "--install", str(build), "--prefix", tree, "--strip"]
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        return write_wheel(Path(tree), folder)


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip hides the machine's packages from a build, but the toolchain's installer may need pip.
    hidden = ("PYTHONPATH", "PYTHONNOUSERSITE")
    environment = {key: value for key, value in os.environ.items() if key not in hidden}
    environment |= {"PYTHON": sys.executable, "TENSOR_TIDY_PRESET": "release"}
    command = [str(ROOT / "tools" / "dev"), "package", os.path.abspath(wheel_directory)]
    return Path(subprocess.check_output(command, env=environment, text=True).strip()).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"tensor_tidy-{version()}"
    with tempfile.TemporaryDirectory() as folder:
        info = Path(folder) / "PKG-INFO"
        info.write_bytes(metadata())
        output = os.path.abspath(f"{sdist_directory}/{name}.tar.gz")
        archive = ["archive", f"--prefix={name}/", f"--add-file={info}", "-o", output, "HEAD"]
        subprocess.run(["git", "-C", str(ROOT), *archive], check=True)
    return f"{name}.tar.gz"


if __name__ == "__main__":
    built = package(Path(sys.argv[1]), Path(sys.argv[2]))
    print(f"{built.stat().st_size / 1e6:.0f} MB", file=sys.stderr)
    print(built)
