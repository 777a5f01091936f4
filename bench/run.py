"""Times `tensor-tidy check` beside other tools that infer shapes. Exits with 1 if a goal fails."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from measure import best_of
from models import CASES
from programs import PEERS, tensor_tidy
from report import Row, goals, markdown

BUILD = Path(__file__).resolve().parents[1] / "build"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=CASES, help="one model; repeatable")
    parser.add_argument("--runs", type=int, default=5, help="runs of each program (default: 5)")
    parser.add_argument("--limit", type=float, default=60, help="seconds per run (default: 60)")
    arguments = parser.parse_args()
    if arguments.runs < 1 or arguments.limit <= 0:
        parser.error("--runs and --limit must be positive")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    ours = tensor_tidy(Path(os.environ.get("TENSOR_TIDY_BIN") or BUILD / "bin"))
    binary = Path(ours.command[0])
    if not binary.exists():
        print(f"{binary} is missing: run tools/dev build, or set TENSOR_TIDY_BIN", file=sys.stderr)
        return 2

    rows: dict[str, Row] = {}
    for name in arguments.only or CASES:
        case = CASES[name]
        print(f"Measuring {case.title}", file=sys.stderr)
        model = case.locate(BUILD / "bench")
        results = best_of(arguments.runs, [ours, *PEERS], model, arguments.limit)
        for program, result in results.items():
            if result.error:
                print(f"  {program} failed with {result.error}", file=sys.stderr)
        rows[name] = Row(results.pop(ours.name), results)

    version = subprocess.run([binary, "--version"], capture_output=True, text=True).stdout
    print(markdown(rows, arguments.runs, version.partition("\n")[0] or ours.name))
    complete = all(row.ours.finished for row in rows.values())
    return 0 if complete and all(goal.holds for goal in goals(rows)) else 1


if __name__ == "__main__":
    sys.exit(main())
