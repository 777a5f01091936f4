"""Finds a wheel that was already built from this source, so that nothing has to be compiled."""

from __future__ import annotations

import hashlib
import http.client
import os
import platform
import re
import shutil
import subprocess
import sys
import urllib.parse
import urllib.request
import zipfile
import zlib
from pathlib import Path

import revision
from packing import fingerprint_entry

SECONDS_TO_WAIT = 15


class Absent(Exception):
    """There is no wheel in the place that was tried."""


class Unfit(Exception):
    """There is one, and it must not be installed."""


def outer_environment() -> dict[str, str]:
    """pip hides the machine's packages from a build, and pip itself is one of them."""
    hidden = ("PYTHONPATH", "PYTHONNOUSERSITE")
    return {key: value for key, value in os.environ.items() if key not in hidden}


def glibc_minor() -> int | None:
    library, version = platform.libc_ver()
    return int(version.split(".")[1]) if library == "glibc" else None


def misfit(name: str) -> str | None:
    """Why a wheel with this file name will not do."""
    found = re.fullmatch(r"tensor_tidy-([^-]+)-py3-none-([^-]+)\.whl", name)
    if not found:
        return "it is not named like a wheel of tensor-tidy; keep the name that it was built with"
    version, tag = found.groups()
    if version != revision.version():
        return f"it is version {version}, and this revision is {revision.version()}"
    needs = re.fullmatch(r"manylinux_2_(\d+)_(\w+)", tag)
    if not needs or needs[2] != platform.machine():
        return f"it is for {tag}, and this machine is Linux on {platform.machine()}"
    if int(needs[1]) > (glibc_minor() or 0):
        return f"it needs glibc 2.{needs[1]}, and this machine has 2.{glibc_minor()}"
    return None


def verified(wheel: Path, origin: str) -> Path:
    if reason := misfit(wheel.name):
        raise Unfit(f"cannot use {origin}: {reason}")
    try:
        with zipfile.ZipFile(wheel) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} fails its checksum")
            entry = fingerprint_entry(revision.version())
            source = archive.read(entry) if entry in archive.namelist() else b""
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise Unfit(f"cannot use {origin}: it is damaged or incomplete ({error})") from None
    if source != revision.fingerprint().encode():
        raise Unfit(f"cannot use {origin}: it was built from other source than this revision")
    return wheel


def sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def download(url: str, folder: Path) -> Path:
    parts = urllib.parse.urlsplit(url)
    wheel = folder / Path(urllib.parse.unquote(parts.path)).name
    if reason := misfit(wheel.name):
        raise Absent(f"cannot use {wheel.name}: {reason}")
    try:
        with urllib.request.urlopen(url, timeout=SECONDS_TO_WAIT) as reply, wheel.open("wb") as out:
            shutil.copyfileobj(reply, out)
    except (OSError, http.client.HTTPException) as error:
        raise Absent(f"cannot download {url}: {error}") from None
    return wheel


def from_place(place: str, folder: Path) -> Path:
    """The user has named a wheel, a folder of wheels, or a wheel's URL."""
    if "://" in place:
        return verified(download(place, folder), place)
    path = Path(os.path.expanduser(place))
    if not path.is_absolute():
        raise Absent(f"{place} is a relative path, and pip builds elsewhere; give the full path")
    if not path.exists():
        raise Absent(f"{place} does not exist")
    if path.is_dir():
        reasons = {wheel: misfit(wheel.name) for wheel in sorted(path.glob("tensor_tidy-*.whl"))}
        fitting = [wheel for wheel, reason in reasons.items() if not reason]
        if not fitting:
            others = "".join(f"\n  {wheel.name}: {reason}" for wheel, reason in reasons.items())
            raise Absent(f"{place} has no wheel of tensor-tidy {revision.version()} to use{others}")
        path = fitting[0]
    return verified(path, str(path))


def from_pip(folder: Path) -> Path:
    """Looks in the folders and indexes of pip's settings. Nothing that is fetched is run."""
    wanted = f"tensor-tidy==={revision.version()}"
    command = [sys.executable, "-m", "pip", "download", wanted, "--dest", str(folder)]
    command += ["--only-binary=:all:", "--no-deps", "--no-input", "--disable-pip-version-check"]
    command += ["--retries=0", f"--timeout={SECONDS_TO_WAIT}"]
    done = subprocess.run(command, env=outer_environment(), capture_output=True, text=True)
    if done.returncode != 0:
        if "No matching distribution" not in done.stderr:
            last_line = done.stderr.strip().rpartition("\n")[2]
            raise Absent(f"pip could not fetch a wheel: {last_line}")
        others = re.search(r"from versions: (\d.*)\)", done.stderr)
        only = f", only of {others[1]}" if others else ""
        raise Absent(f"pip's index and find-links have no wheel of it for this machine{only}")
    (wheel,) = folder.glob("*.whl")
    # An index may have given the name to someone else.
    if (release := revision.release()) and sha256(wheel) != release["sha256"]:
        raise Absent(f"the {wheel.name} that pip found is not the released file")
    return verified(wheel, f"the {wheel.name} that pip found")


def from_release(folder: Path) -> Path:
    release = revision.release()
    if not release:
        raise Absent("this revision is not a release")
    wheel = download(release["url"], folder)
    if sha256(wheel) != release["sha256"]:
        raise Unfit(f"cannot use {release['url']}: it is damaged, or is not the released file")
    return wheel
