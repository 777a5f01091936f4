"""Measurements as Markdown, and the goals that they are held to."""

import os
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from measure import Measurement
from models import CASES

MB = 10**6
SPEEDUP_GOALS = {"minilm": 10, "1gb": 50, "100k": 2}
MAX_MB_ON_1GB = 100
MAX_GROWTH = 12


@dataclass(frozen=True)
class Row:
    ours: Measurement
    peers: dict[str, Measurement]

    @property
    def speedup(self) -> float | None:
        """Against the fastest peer. One that timed out counts as taking the time limit."""
        times = [peer.seconds for peer in self.peers.values() if peer.error is None]
        return min(times) / self.ours.seconds if times and self.ours.finished else None


@dataclass(frozen=True)
class Goal:
    text: str
    measured: str
    holds: bool


def goals(rows: dict[str, Row]) -> Iterator[Goal]:
    """Those that the measured cases can decide."""
    for name, least in SPEEDUP_GOALS.items():
        if row := rows.get(name):
            text = f"{CASES[name].title}: {least}x as fast as the fastest peer"
            yield Goal(text, speedup_cell(row), (row.speedup or 0) >= least)

    if row := rows.get("1gb"):
        peak = row.ours.peak_bytes / MB
        text = f"{CASES['1gb'].title}: under {MAX_MB_ON_1GB} MB"
        yield Goal(text, f"{peak:.0f} MB", row.ours.finished and peak < MAX_MB_ON_1GB)

    if "10k" in rows and "100k" in rows:
        small, large = rows["10k"].ours, rows["100k"].ours
        growths = {
            "time": large.seconds / small.seconds,
            "memory": large.peak_bytes / small.peak_bytes,
        }
        for what, growth in growths.items():
            text = f"10,000 to 100,000 nodes: {what} grows at most {MAX_GROWTH}-fold"
            holds = small.finished and large.finished and growth <= MAX_GROWTH
            yield Goal(text, f"{growth:.1f}-fold", holds)


def cell(measurement: Measurement) -> str:
    seconds = measurement.seconds
    if measurement.error:
        return "failed"
    if measurement.timed_out:
        return f"> {seconds:g} s"
    time = f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"
    return f"{time}, {measurement.peak_bytes / MB:,.0f} MB"


def speedup_cell(row: Row) -> str:
    if row.speedup is None:
        return "none"
    exact = any(peer.finished for peer in row.peers.values())
    return f"{'' if exact else '> '}{row.speedup:.1f}x"


def table(header: list[str], body: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *body])


def ratio_cell(part: Measurement, whole: Measurement) -> str:
    return f"{part.seconds / whole.seconds:.2f}x" if part.finished and whole.finished else "none"


def all_hold(judged: Iterable[Goal]) -> bool:
    """Names the missed goals on standard error, so that standard output has only figures."""
    missed = [goal for goal in judged if not goal.holds]
    for goal in missed:
        print(f"Missed: {goal.text} (measured: {goal.measured})", file=sys.stderr)
    return not missed


def machine() -> str:
    named = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return f"{named[1] if named else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def markdown(rows: dict[str, Row], runs: int, our_version: str) -> str:
    peers = next(iter(rows.values())).peers
    figures = [
        [CASES[name].title, cell(row.ours), *map(cell, row.peers.values()), speedup_cell(row)]
        for name, row in rows.items()
    ]
    parts = [table(["Model", "tensor-tidy check", *peers, "Against the fastest peer"], figures)]
    packages = ", ".join(f"{name} {version(name)}" for name in ("onnx", "onnxruntime", "onnxslim"))
    parts.append(
        f"Wall time and peak resident memory of each process, best of {runs}, on {machine()}.\n"
        f"Versions: {our_version}, {packages}, Python {platform.python_version()}."
    )
    return "\n\n".join(parts)
