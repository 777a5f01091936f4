"""`tensor-tidy advise` on every target, beside `tensor-tidy check` on one."""

from dataclasses import replace
from pathlib import Path

from all_targets import DEFAULT, PINS, Results
from measure import Measurement, best_of
from models import CASES
from programs import Program
from report import Goal, cell, machine, ratio_cell, table

NAME = "advise"
MAX_RATIO = 3
MODELS = {"minilm": PINS, "10k": (), "100k": (), "1gb": ()}
CHECKS = {f"check --target {target}": f"--target={target}" for target in (DEFAULT, "h100", "ipu")}


def measure(ours: Program, cache: Path, runs: int, limit: float) -> Results:
    results = {}
    for case, pins in MODELS.items():
        programs = [
            replace(ours, name=name, command=(*ours.command, *pins, flag))
            for name, flag in CHECKS.items()
        ]
        programs.append(Program(NAME, (ours.command[0], NAME, *pins)))
        results[CASES[case].title] = best_of(runs, programs, CASES[case].locate(cache), limit)
    return results


def quickest_check(row: dict[str, Measurement]) -> Measurement:
    return min((row[name] for name in CHECKS), key=lambda check: check.seconds)


def goals(results: Results) -> list[Goal]:
    found = []
    for title, row in results.items():
        ratio = row[NAME].seconds / quickest_check(row).seconds
        holds = ratio <= MAX_RATIO and all(each.finished for each in row.values())
        goal = f"{title}: at most {MAX_RATIO}x as long as the quickest check"
        found.append(Goal(goal, f"{ratio:.2f}x", holds))
    return found


def markdown(results: Results, runs: int, version: str) -> str:
    rows = [
        [title, cell(row[NAME]), ratio_cell(row[NAME], quickest_check(row))]
        for title, row in results.items()
    ]
    header = ["Model", NAME, "Time relative to the quickest check"]
    note = f"Whole processes of {version}, best of {runs}, on {machine()}."
    return "\n\n".join([table(header, rows), note])
