"""`tensor-tidy check` against every target, beside the same check against one."""

from dataclasses import replace
from pathlib import Path

from measure import Measurement, best_of
from models import BATCH, CASES, TOKENS
from programs import Program
from report import Goal, cell, machine, ratio_cell, table

NAME = "targets"
MAX_RATIO = 2
DEFAULT, EVERY = "generic-static", "all"
PINS = (f"--dim=batch_size={BATCH}", f"--dim=sequence_length={TOKENS}")
MODELS = {
    "all-MiniLM-L6-v2": ("minilm", ()),
    "all-MiniLM-L6-v2, pinned": ("minilm", PINS),
    "10,000 nodes": ("10k", ()),
    "100,000 nodes": ("100k", ()),
}

Results = dict[str, dict[str, Measurement]]


def measure(ours: Program, cache: Path, runs: int, limit: float) -> Results:
    results = {}
    for title, (case, options) in MODELS.items():
        programs = [
            replace(ours, name=target, command=(*ours.command, *options, f"--target={target}"))
            for target in (DEFAULT, EVERY)
        ]
        results[title] = best_of(runs, programs, CASES[case].locate(cache), limit)
    return results


def goals(results: Results) -> list[Goal]:
    """The one target is the default, which is the quickest to check."""
    found = []
    for title, row in results.items():
        ratio = row[EVERY].seconds / row[DEFAULT].seconds
        holds = ratio <= MAX_RATIO and all(each.finished for each in row.values())
        goal = f"{title}: all targets take at most {MAX_RATIO}x as long as one"
        found.append(Goal(goal, f"{ratio:.2f}x", holds))
    return found


def markdown(results: Results, runs: int, version: str) -> str:
    rows = [
        [title, cell(row[EVERY]), ratio_cell(row[EVERY], row[DEFAULT])]
        for title, row in results.items()
    ]
    header = ["Model", f"check --target {EVERY}", f"Time relative to `{DEFAULT}`"]
    note = f"Whole processes of {version}, best of {runs}, on {machine()}."
    return "\n\n".join([table(header, rows), note])
