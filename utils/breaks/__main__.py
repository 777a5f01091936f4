"""python -m utils.breaks record | score | fixes

Run it with a Python that has utils/breaks/requirements.txt, and with no network (`unshare -rn`),
since some of the libraries send telemetry.
"""

import argparse
import re
import sys
from pathlib import Path

from .libraries import PACKAGES
from .processes import isolate
from .score import score_part

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path.home() / ".cache" / "tensor-tidy-breaks"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m utils.breaks")
    commands = parser.add_subparsers(dest="command", required=True)
    record = commands.add_parser("record", help="run the models under Dynamo")
    record.add_argument("--missing", action="store_true", help="only the models with no record")
    score = commands.add_parser("score", help="compare the findings with the recorded breaks")
    fixes = commands.add_parser("fixes", help="count the breaks before and after --fix")
    fixes.add_argument("--keep", type=Path, help="leave the fixed sources in this new folder")
    for command in record, score, fixes:
        command.add_argument("--part", choices=PACKAGES, default="seen")
        command.add_argument("--only", type=re.compile, help="sought in PACKAGE/MODEL")
        command.add_argument("--cache", type=Path, default=CACHE, help="the folder of records")
        command.add_argument("--verbose", action="store_true")
    for command in record, fixes:
        command.add_argument("--seconds", type=int, default=120, help="the limit for a model")
    for command in score, fixes:
        command.add_argument("--program", type=Path, default=ROOT / "build" / "bin" / "tensor-tidy")
        command.add_argument("--target", default="torch-compile")
    options = parser.parse_args()
    # Whoever saw which held-out breaks are missed would write the analysis for them.
    if options.part == "unseen" and options.verbose and options.command != "record":
        parser.error("the unseen part gives only counts")
    if options.command != "record" and not options.program.is_file():
        parser.error(f"there is no program {options.program}")
    return options


def main() -> bool:
    options = parse_arguments()
    options.cache = options.cache.resolve()
    if options.command == "score":
        return score_part(options)
    isolate(options.cache)  # Before anything imports PyTorch.
    if options.command == "record":
        from .record import record_part

        return record_part(options)
    from .fixes import fix_part

    return fix_part(options)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
