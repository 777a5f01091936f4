"""Counts the breaks that `--fix --unsafe-fixes` removes, and checks that it changes no result.

Every recorded model that has a break takes part. tensor-tidy fixes a copy of the library: all of
it, or for transformers the files that the chosen models use. The count is of the statements where
Dynamo breaks under its default settings, so a break that a fix uncovers counts against the fix.
`shapes` says which are about a data-dependent shape.

The fixed model's outputs and gradients, eager and compiled, must equal the original's eager ones.
Where compiling changes the original's results too (Dynamo draws NumPy's random numbers from
PyTorch), the compiled ones may equal the compiled original's instead. A model that fails, or whose
results differ, counts with all the breaks that it had.

A model is run again only if a file that it uses, as fixed, differs from what it was last run with.
"""

import argparse
import ast
import hashlib
import json
import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import asdict, dataclass, field
from functools import cache, partial
from pathlib import Path

from .libraries import Library, libraries_of
from .processes import Failure, in_child
from .program import check
from .records import (
    Break,
    Place,
    Record,
    breaks_from,
    is_chosen,
    read_records,
    record_path,
    write_json,
)
from .score import describe, share
from .shapes import is_about_shape
from .statements import Statements
from .steps import Builder, builders_of


@dataclass
class Outcome:
    breaks: list[Break]
    fault: str = ""
    details: str = ""


@dataclass
class Tally:
    """Break sites, by `side` (before or after) and `sort` (shape or other)."""

    summed: Counter[tuple[str, str]] = field(default_factory=Counter)
    distinct: dict[tuple[str, str, Place], str] = field(default_factory=dict)
    models: int = 0
    faults: list[str] = field(default_factory=list)


def sites_of(statements: Statements, breaks: list[Break]) -> dict[Place, tuple[str, Break]]:
    """A statement is about a shape if any of its breaks is."""
    sites: dict[Place, tuple[str, Break]] = {}
    for each in breaks:
        place = statements.of(each.path, each.line)
        if is_about_shape(statements, each):
            sites[place] = "shape", each
        sites.setdefault(place, ("other", each))
    return sites


def fix_copy(library: Library, used: set[str], copy: Path, options: argparse.Namespace) -> set[str]:
    """Returns the files that changed."""
    shutil.copytree(library.folder, copy)
    paths = ["."] if library.is_scored else sorted(used)
    check(options, copy, *paths, "--fix", "--unsafe-fixes")
    changed = set()
    for path in copy.rglob("*.py"):
        name = str(path.relative_to(copy))
        if path.read_bytes() != (library.folder / name).read_bytes():
            changed.add(name)
            try:
                ast.parse(path.read_bytes())
            except SyntaxError as error:
                raise SystemExit(f"the fixes broke the syntax of {path}: {error}") from None
    return changed


@cache
def load_dynamo() -> None:
    from .observe import warm_up

    warm_up()


def try_model(build: Builder, copy: Path, stored: Path) -> Outcome:
    import torch

    from .observe import Observer, difference, run_eagerly

    before, observer = torch.load(stored), Observer(copy)
    if differs := difference(before["eager"], run_eagerly(build)):
        return Outcome([], f"differs when eager: {differs}")
    compiled = observer.compile(build)
    differs = difference(before["eager"], compiled)
    if differs and difference(before["compiled"], compiled):
        return Outcome([], f"differs when compiled: {differs}")
    return Outcome(list(observer.breaks.values()))


def try_models(
    library: Library, models: list[str], copy: Path, options: argparse.Namespace
) -> dict[str, Outcome]:
    sys.path.insert(0, str(copy.parent))
    if library.package in sys.modules or library.folder != copy:
        raise ImportError(f"{library.package} would not come from {copy}")
    outcomes = {}
    for model, build in builders_of(library, models).items():
        stored = record_path(options.cache, library, model).with_suffix(".pt")
        try:
            outcomes[model] = in_child(partial(try_model, build, copy, stored), options.seconds)
        except Failure as failure:
            outcomes[model] = Outcome([], f"fails: {failure.args[0]}", failure.args[1])
    return outcomes


def outcomes_of(
    library: Library,
    records: list[Record],
    copy: Path,
    changed: set[str],
    options: argparse.Namespace,
) -> dict[str, Outcome]:
    outcomes, pending = {}, {}
    for record in records:
        path = record_path(options.cache, library, record.model)
        sources = [(copy / name).read_bytes() for name in sorted(changed & record.digests.keys())]
        key = hashlib.sha256(b"\0".join([path.read_bytes(), *sources])).hexdigest()[:24]
        kept = path.parent / "fixed" / f"{record.model}-{key}.json"
        if not sources:
            outcomes[record.model] = Outcome(record.breaks)
        elif kept.exists():
            outcomes[record.model] = Outcome(breaks_from(json.loads(kept.read_text())))
        else:
            pending[record.model] = kept
    if pending:
        load_dynamo()
        try:
            outcomes |= in_child(
                partial(try_models, library, [*pending], copy, options), quiet=True
            )
        except Failure as failure:
            outcome = Outcome([], f"fails: {failure.args[0]}", failure.args[1])
            outcomes |= dict.fromkeys(pending, outcome)
    for model, kept in pending.items():
        if not outcomes[model].fault:
            write_json(kept, [asdict(each) for each in outcomes[model].breaks])
    return outcomes


def fix_library(library: Library, scratch: Path, tally: Tally, options: argparse.Namespace) -> None:
    records = [each for each in read_records(options.cache, library) if each.breaks]
    records = [each for each in records if is_chosen(options.only, library, each.model)]
    if not records:
        return
    used = {name for record in records for name in record.digests}
    copy = scratch / library.package / library.package  # No library imports another's copy.
    outcomes = outcomes_of(library, records, copy, fix_copy(library, used, copy, options), options)
    original, fixed = Statements(library.folder), Statements(copy)
    for record in records:
        name, outcome = f"{library.package}/{record.model}", outcomes[record.model]
        before = sites_of(original, record.breaks)
        after = before if outcome.fault else sites_of(fixed, outcome.breaks)
        counts: Counter[tuple[str, str]] = Counter()
        for side, sites in ("before", before), ("after", after):
            for place, (sort, _) in sites.items():
                counts[side, sort] += 1
                tally.distinct[side, library.package, place] = sort
        tally.summed += counts
        tally.models += 1
        if outcome.fault:
            tally.faults.append(name)
        # The words of a fault could give away a held-out model's code.
        fault = outcome.fault if library.part == "seen" else outcome.fault.partition(":")[0]
        print(table_row(name, counts, fault or "equal"), flush=True)
        if options.verbose and outcome.fault:
            print(outcome.details)
        elif options.verbose:
            for _, (sort, each) in sorted(after.items()):
                print(
                    f"  {sort} {library.package}/{each.path}:{each.line}: {describe(fixed, each)}"
                )


def table_row(name: str, counts: Counter[tuple[str, str]], results: str) -> str:
    shape, other = (
        [counts[side, sort] for side in ("before", "after")] for sort in ("shape", "other")
    )
    removed = share(other[0] - other[1], other[0])
    of_all = share(shape[0] + other[0] - shape[1] - other[1], shape[0] + other[0])
    cells = [
        name,
        f"{other[0]} -> {other[1]}",
        f"{shape[0]} -> {shape[1]}",
        removed,
        of_all,
        results,
    ]
    return f"| {' | '.join(cells)} |"


def fix_part(options: argparse.Namespace) -> bool:
    if options.keep and options.keep.exists():
        raise SystemExit(f"{options.keep} exists already")
    print("| Model | Other breaks | Shape breaks | Others removed | All removed | Results |")
    print("|---|---|---|---|---|---|")
    tally = Tally()
    with tempfile.TemporaryDirectory() as temporary:
        for library in libraries_of(options.part):
            if any(is_chosen(options.only, library, model) for model in library.models):
                fix_library(library, Path(options.keep or temporary).resolve(), tally, options)
    results = f"{len(tally.faults)} differ or fail"
    distinct = Counter((side, sort) for (side, _, _), sort in tally.distinct.items())
    print(table_row(f"total of {tally.models} models", tally.summed, results))
    print(table_row("total, a shared site counted once", distinct, results))
    for name in tally.faults:
        print(f"differs or fails: {name}")
    return not tally.faults
