"""Sets tensor-tidy's findings against a compiler's answers."""

import json
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from .ask import Answer

OUTCOMES = ("agrees", "false alarm", "miss", "unknown")


@dataclass
class Comparison:
    case: str
    outcome: str
    findings: list[str]
    answer: Answer


def outcome_of(effects: set[str], answer: str) -> str:
    """No compiler's answer shows a changed meaning or a recompile, so those count as a pass."""
    if effects & {"refuses", "falls-back"}:
        return "agrees" if answer == "refused" else "false alarm"
    if "unknown" in effects:
        return "unknown"
    return "agrees" if answer == "accepted" else "miss"


def compare(
    program: Path, target: str, cases: list[Path], answers: dict[str, Answer]
) -> list[Comparison]:
    answered = [c for c in cases if c.stem in answers and answers[c.stem]["answer"] != "none"]
    run = subprocess.run(
        [program, "check", "--format", "json", "--target", target, *answered],
        capture_output=True,
        text=True,
    )
    if not run.stdout:
        raise SystemExit(run.stderr)
    report = json.loads(run.stdout)
    effects: dict[str, set[str]] = defaultdict(set)
    findings: dict[str, list[str]] = defaultdict(list)
    for file in report["files"]:
        if "error" in file:
            effects[Path(file["path"]).stem].add("unknown")
    for finding in report["findings"]:
        (impact,) = finding["impacts"]
        name = Path(finding["path"]).stem
        effects[name].add(impact["effect"])
        if finding["severity"] != "note":
            findings[name].append(f"{impact['effect']}: {finding['message']}: {impact['cost']}")
    names = [case.stem for case in answered]
    return [
        Comparison(n, outcome_of(effects[n], answers[n]["answer"]), findings[n], answers[n])
        for n in names
    ]


def table_row(target: str, comparisons: list[Comparison]) -> str:
    counts = Counter(comparison.outcome for comparison in comparisons)
    refused = sum(comparison.answer["answer"] == "refused" for comparison in comparisons)
    cells = [f"`{target}`", comparisons[0].answer["version"], str(len(comparisons)), str(refused)]
    cells += [f"{counts[key]} ({counts[key] / len(comparisons):.1%})" for key in OUTCOMES]
    return "| " + " | ".join(cells) + " |"
