"""python -m utils.agreement cases | ask ORACLE | score ORACLE... | models ORACLE... | shrink ..."""

import argparse
import re
import sys
from pathlib import Path

from .ask import ROOT, collect, read_answers
from .cases import is_held_out, write_cases
from .models import COLUMNS, print_models
from .oracles import load
from .score import compare, table_row
from .shrink import shrink_file


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m utils.agreement")
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "agreement")
    commands = parser.add_subparsers(dest="command", required=True)
    cases = commands.add_parser("cases", help="write ONNX's node tests, and copy your models")
    cases.add_argument("models", type=Path, nargs="*")
    ask = commands.add_parser("ask", help="put every case to one compiler")
    ask.add_argument("oracle")
    score = commands.add_parser("score", help="compare the answers with tensor-tidy's")
    score.add_argument("oracles", nargs="+")
    score.add_argument("--target", help="a target file to try, in place of the built-in target")
    models = commands.add_parser("models", help="ask about whole models, before and after `fix`")
    models.add_argument("oracles", nargs="+", metavar="ORACLE[=PYTHON]")
    models.add_argument("--corpus", type=Path, required=True, help="see utils.agreement.corpus")
    models.add_argument("--only", type=re.compile, help="the names of open models to ask about")
    models.add_argument("--columns", nargs="+", choices=COLUMNS, default=list(COLUMNS))
    shrink = commands.add_parser("shrink", help="cut a refused static graph down to its cause")
    shrink.add_argument("oracle")
    shrink.add_argument("model", type=Path)
    shrink.add_argument("-o", "--output", type=Path, required=True)
    shrink.add_argument("--match", type=re.compile, help="keep a refusal whose reason has this")
    shrink.add_argument("--questions", type=int, default=200, help="the most that are asked")
    for command in score, models:
        command.add_argument("--held-out", action="store_true", help="count the held-out third")
    for command in models, shrink:
        command.add_argument("--seconds", type=float, default=60, help="the limit for a question")
    for command in ask, shrink:
        command.add_argument("--python", default=sys.executable, help="one with the vendor's SDK")
    for command in score, models, shrink:
        command.add_argument("--program", type=Path, default=ROOT / "build" / "bin" / "tensor-tidy")
    return parser.parse_args()


def print_scores(options: argparse.Namespace, cases: list[Path]) -> None:
    chosen = [case for case in cases if is_held_out(case.stem) == options.held_out]
    for oracle in options.oracles:
        target = load(oracle).TARGET
        answers = read_answers(options.folder / "answers" / f"{oracle}.jsonl")
        comparisons = compare(options.program, options.target or target, chosen, answers)
        # Whoever saw which held-out cases fail would write the tables for them.
        for each in [] if options.held_out else comparisons:
            if each.outcome != "agrees":
                print(f"{each.outcome}: {each.case}", *each.findings, sep="\n  ours: ")
                reason = " ".join(each.answer["reason"].split())[:400]
                print(f"  {each.answer['answer']}: {reason}")
        print(table_row(target, comparisons))


def main() -> None:
    options = parse_arguments()
    options.folder = options.folder.resolve()
    if options.command == "cases":
        write_cases(options.folder / "cases", options.models)
        return
    if options.command == "models":
        print_models(options)
        return
    if options.command == "shrink":
        shrink_file(options)
        return
    cases = sorted((options.folder / "cases").glob("*.onnx"))
    if options.command == "ask":
        cases.sort(key=lambda case: is_held_out(case.stem))
        record = options.folder / "answers" / f"{options.oracle}.jsonl"
        collect(options.oracle, options.python, cases, record)
    else:
        print_scores(options, cases)


if __name__ == "__main__":
    main()
