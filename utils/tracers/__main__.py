"""python -m utils.tracers tables [FRAMEWORK] | compare [--program PATH] | recompiles"""

import argparse
import importlib
import sys
import warnings
from pathlib import Path

from .compare import compare
from .frameworks import ROOT

# Imported on demand, since each loads its framework.
WRITERS = {"jax": ".jax_static", "tensorflow": ".tensorflow_xla"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m utils.tracers")
    commands = parser.add_subparsers(dest="command", required=True)
    tables = commands.add_parser("tables", help="write the generated tables, and check the others")
    tables.add_argument("framework", nargs="?", choices=WRITERS)
    score = commands.add_parser("compare", help="score tensor-tidy against the real tracers")
    score.add_argument("--program", type=Path, default=ROOT / "build" / "bin" / "tensor-tidy")
    score.add_argument(
        "--folder", type=Path, default=ROOT / "build" / "tracers", help="where verdicts are kept"
    )
    commands.add_parser("recompiles", help="count the compilations of calls in a loop")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    warnings.simplefilter("ignore")
    if arguments.command == "compare":
        compare(arguments.program, arguments.folder)
    elif arguments.command == "recompiles":
        importlib.import_module(".recompiles", __package__).report()
    else:
        problems = []
        for name in [arguments.framework] if arguments.framework else WRITERS:
            problems += importlib.import_module(WRITERS[name], __package__).write()
        if problems:
            sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
