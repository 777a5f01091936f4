"""What Dynamo did with each model, as it is kept in the cache folder."""

import hashlib
import json
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .libraries import Library

Place = tuple[str, int]
Lines = dict[str, list[int]]


@dataclass
class Break:
    path: str  # Within the library's folder.
    line: int
    span: list[int]  # Of the instruction: its first line and column, and its last.
    registry_id: str
    kind: str
    reason: str
    callers: list[Place] = field(default_factory=list)


@dataclass
class Record:
    model: str
    order: int  # In the file of definitions.
    breaks: list[Break]
    ran: Lines
    traced: Lines
    digests: dict[str, str] = field(default_factory=dict)  # Of the files that built and ran it.


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def record_path(cache: Path, library: Library, model: str) -> Path:
    return cache / library.part / library.package / f"{model}.json"


def write_json(path: Path, value: Any) -> None:
    """Another run that shares the cache sees all of the file or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}")
    partial.write_text(json.dumps(value))
    partial.replace(path)


def breaks_from(stored: list[dict[str, Any]]) -> list[Break]:
    breaks = [Break(**each) for each in stored]
    return [replace(each, callers=[(path, line) for path, line in each.callers]) for each in breaks]


def is_chosen(only: re.Pattern[str] | None, library: Library, model: str) -> bool:
    return only is None or bool(only.search(f"{library.package}/{model}"))


def read_records(cache: Path, library: Library) -> list[Record]:
    records = []
    for path in (cache / library.part / library.package).glob("*.json"):
        stored = json.loads(path.read_text())
        records.append(Record(**stored | {"breaks": breaks_from(stored["breaks"])}))
    if not records:
        raise SystemExit(f"{library.package} has no records: run `record --part {library.part}`")
    for name, recorded in {pair for record in records for pair in record.digests.items()}:
        if digest(library.folder / name) != recorded:
            raise SystemExit(f"{library.package}/{name} has changed: run `record` again")
    return sorted(records, key=lambda record: record.order)
