"""Records what Dynamo does with each model. `observe` says what is recorded, and how."""

import argparse
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path

import torch

from .libraries import Library, libraries_of
from .observe import Observer, difference, run_eagerly, warm_up
from .processes import Failure, in_child
from .records import Record, digest, is_chosen, record_path, write_json
from .statements import Statements
from .steps import Builder, builders_of


def observe_model(library: Library, build: Builder, path: Path) -> Observer:
    observer = Observer(library.folder)
    eager = observer.follow(build)
    if differs := difference(eager, run_eagerly(build)):
        raise ValueError(f"two eager runs from one seed disagree: {differs}")
    results = {"eager": eager, "compiled": observer.compile(build)}
    torch.save(results, path.with_suffix(".pt"))
    return observer


def record_model(library: Library, build: Builder, path: Path, order: int, seconds: int) -> Record:
    observer = in_child(partial(observe_model, library, build, path), seconds, quiet=True)
    ran, traced = observer.lines(observer.ran), observer.lines(observer.traced)
    record = Record(path.stem, order, list(observer.breaks.values()), ran, traced)
    record.digests = {name: digest(library.folder / name) for name in {*observer.used, *traced}}
    write_json(path, asdict(record))
    return record


def record_library(library: Library, models: list[str], options: argparse.Namespace) -> int:
    """Returns the number of models that failed."""
    failures, statements = 0, Statements(library.folder)
    for model, build in builders_of(library, models).items():
        path, order = record_path(options.cache, library, model), library.models.index(model)
        path.parent.mkdir(parents=True, exist_ok=True)
        start = time.monotonic()
        try:
            record = record_model(library, build, path, order, options.seconds)
            sites = {statements.of(each.path, each.line) for each in record.breaks}
            outcome = f"{len(sites)} break sites"
        except Failure as failure:
            failures += 1
            path.unlink(missing_ok=True)
            outcome = f"failed: {failure.args[0]}\n{failure.args[1] if options.verbose else ''}"
        seconds = time.monotonic() - start
        print(f"{library.package}/{model} ({seconds:.0f} s): {outcome.strip()}", flush=True)
    return failures


def record_part(options: argparse.Namespace) -> bool:
    warm_up()
    failures = 0
    for library in libraries_of(options.part):
        models = [model for model in library.models if is_chosen(options.only, library, model)]
        if options.missing:
            models = [m for m in models if not record_path(options.cache, library, m).exists()]
        if models:
            try:
                failures += in_child(partial(record_library, library, models, options))
            except Failure as failure:
                failures += 1
                print(f"{library.package} failed: {failure.args[1] or failure.args[0]}")
    return failures == 0
