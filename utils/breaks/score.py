"""Sets tensor-tidy's findings against the recorded breaks, statement by statement.

Recall is the share of the statements where any model broke that have a finding. Precision is the
share of the judged statements with a finding that broke. A statement is judged if it broke, or if
Dynamo stepped through it and it is not a call that leads to a break further in. The rest never
ran, or ran only eagerly (see `observe`), or break for a cause that lies in another statement.
"""

import argparse
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from .libraries import libraries_of
from .program import check
from .records import Break, Place, Record, is_chosen, read_records
from .statements import Statements


@dataclass
class Comparison:
    found: set[Place]
    missed: dict[Place, Break]
    false_alarms: set[Place]
    unjudged: set[Place]  # Findings that are not judged, though their statement ran.

    def counts(self) -> Counter[str]:
        return Counter({name: len(places) for name, places in vars(self).items()})


def compare(statements: Statements, records: list[Record], findings: Iterable[Place]) -> Comparison:
    breaks = [each for record in records for each in record.breaks]
    broke = {statements.of(each.path, each.line): each for each in reversed(breaks)}
    callers = {statements.of(*place) for each in breaks for place in each.callers}
    ran = {place for record in records for place in statements.of_all(record.ran)}
    traced = {place for record in records for place in statements.of_all(record.traced)}
    files = {path for path, _ in ran | traced | broke.keys()}
    flagged = {statements.of(path, line) for path, line in findings if path in files}
    others = flagged - broke.keys()
    false_alarms = others & (traced - callers)
    missed = {place: each for place, each in broke.items() if place not in flagged}
    return Comparison(flagged - others, missed, false_alarms, (others & ran) - false_alarms)


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.0%})" if whole else "0/0"


def table_row(name: str, counts: Counter[str]) -> str:
    found = counts["found"]
    recall = share(found, found + counts["missed"])
    precision = share(found, found + counts["false_alarms"])
    return f"| {name} | {counts['models']} | {recall} | {precision} | {counts['unjudged']} |"


def describe(statements: Statements, each: Break) -> str:
    text = statements.text(each.path, each.line)
    return f"{text}\n    {each.registry_id} {each.kind}: {each.reason[:240]}"


def print_details(statements: Statements, result: Comparison, findings: dict[Place, str]) -> None:
    for _, each in sorted(result.missed.items()):
        print(f"missed {statements.folder / each.path}:{each.line}: {describe(statements, each)}")
    files = {path for path, _ in result.false_alarms}
    for (path, line), message in sorted(findings.items()):
        if path in files and statements.of(path, line) in result.false_alarms:
            text = statements.text(path, line)
            print(f"false alarm {statements.folder / path}:{line}: {text}\n    {message}")


def score_part(options: argparse.Namespace) -> bool:
    rows = []
    total: Counter[str] = Counter()
    for library in libraries_of(options.part):
        chosen = {model for model in library.models if is_chosen(options.only, library, model)}
        if not library.is_scored or not chosen:
            continue
        records = [each for each in read_records(options.cache, library) if each.model in chosen]
        statements, findings = Statements(library.folder), check(options, library.folder, ".")
        result = compare(statements, records, findings)
        if options.verbose:
            print_details(statements, result, findings)
        counts = result.counts() + Counter(models=len(records))
        rows.append(table_row(library.package, counts))
        total += counts
    print("| Library | Models | Recall | Precision | Findings that ran and are not judged |")
    print("|---|---|---|---|---|", *rows, table_row("total", total), sep="\n")
    return True
