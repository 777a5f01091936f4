"""pip's build backend, which pre-commit uses too. Also `backend.py BUILD_DIR OUTPUT_DIR`.

It hands pip a ready wheel of this source if there is one, and otherwise compiles. This folder uses
only the standard library, since it runs before anything is installed.
"""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import notice
import ready
from packing import metadata, package
from revision import ROOT, version

OLDEST_GLIBC = 28
VARIABLE = "TENSOR_TIDY_WHEEL"
COST = "That takes ten minutes or more on two cores, and puts a toolchain of 3.4 GB in ~/.cache."
REMEDY = f"""\
To install in seconds, build this revision's wheel once, with `tools/dev package`, and name it:
  {VARIABLE}=/path/to/the/wheel, its folder or its URL
or in the hook's entry in .pre-commit-config.yaml:
  additional_dependencies: [--config-settings=wheel=/path/to/the/wheel]"""


def stop(message: str) -> SystemExit:
    """pip shows this with no traceback."""
    return SystemExit(f"tensor-tidy: {message}")


def require_supported_machine() -> None:
    minor = ready.glibc_minor()
    if sys.platform != "linux" or (minor or 0) < OLDEST_GLIBC:
        library = f"glibc 2.{minor}" if minor else "no glibc"
        raise stop(
            f"it needs Linux with glibc 2.{OLDEST_GLIBC} or later, and this is {platform.system()} "
            f"with {library}; run it in a container, such as Debian's"
        )


def compile_wheel(folder: Path) -> str:
    environment = ready.outer_environment()
    environment |= {"PYTHON": sys.executable, "TENSOR_TIDY_PRESET": "release"}
    command = [str(ROOT / "tools" / "dev"), "package", str(folder.resolve())]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise stop("compiling failed, for the reason above")
    return Path(done.stdout.strip()).name


def announce_compiling(reasons: list[str]) -> None:
    why = "".join(f"  - {reason}\n" for reason in reasons)
    text = f"found no ready wheel of version {version()}, so it must be compiled.\n{why}"
    text += f"{COST}\n{REMEDY}\n"
    # A failure is the only output that pip and pre-commit always show.
    if not notice.show(f"tensor-tidy: {text}Compiling now. Nothing more is shown until it ends."):
        raise stop(f"{text}To compile it all the same, set {VARIABLE}=build.")


def find_wheel(place: str | None, scratch: Path) -> Path | None:
    """None if it has to be compiled, which the user has then been told."""
    if place:
        return ready.from_place(place, scratch)
    reasons = []
    for find in (ready.from_pip, ready.from_release):
        try:
            return find(scratch)
        except ready.Absent as reason:
            reasons.append(str(reason))
    announce_compiling(reasons)
    return None


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, str] | None = None,
    metadata_directory: object = None,
) -> str:
    require_supported_machine()
    # The variable is one person's choice, and the hook's entry the team's.
    place = os.environ.get(VARIABLE) or (config_settings or {}).get("wheel")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            wheel = None if place == "build" else find_wheel(place, Path(scratch))
        except (ready.Absent, ready.Unfit, OSError) as error:
            raise stop(
                f"{error}\nRun `tools/dev package` at this revision to get its wheel, and name "
                f"that in {VARIABLE}.\nOr set {VARIABLE}=build to compile it here.\n{COST}"
            ) from None
        if wheel:
            shutil.copyfile(wheel, Path(wheel_directory, wheel.name))
            return wheel.name
    return compile_wheel(Path(wheel_directory))


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: object = None
) -> str:
    """With this, pip finds a conflict among its requirements before anything is compiled."""
    folder = Path(metadata_directory, f"tensor_tidy-{version()}.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_bytes(metadata(version()))
    return folder.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"tensor_tidy-{version()}"
    with tempfile.TemporaryDirectory() as folder:
        info = Path(folder) / "PKG-INFO"
        info.write_bytes(metadata(version()))
        output = os.path.abspath(f"{sdist_directory}/{name}.tar.gz")
        archive = ["archive", f"--prefix={name}/", f"--add-file={info}", "-o", output, "HEAD"]
        subprocess.run(["git", "-C", str(ROOT), *archive], check=True)
    return f"{name}.tar.gz"


if __name__ == "__main__":
    built = package(Path(sys.argv[1]), Path(sys.argv[2]), version())
    print(f"{built.stat().st_size / 1e6:.0f} MB", file=sys.stderr)
    print(built)
