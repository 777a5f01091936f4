"""What the vendors' scripts share: reading a checkout, and writing a table."""

import argparse
import json
import subprocess
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

TABLES = Path(__file__).resolve().parents[2] / "targets" / "tables"

Value = str | int | bool | list[str] | list[int]


@dataclass(frozen=True)
class Checkout:
    """One commit of a git repository, which may be bare."""

    folder: Path
    repository: str
    revision: str = "HEAD"

    def git(self, *arguments: str) -> str:
        command = ["git", "-C", str(self.folder), *arguments]
        return subprocess.check_output(command, encoding="utf-8", errors="replace")

    def read(self, path: str) -> str:
        return self.git("show", f"{self.revision}:{path}")

    def files(self, folder: str) -> list[str]:
        return self.git("ls-tree", "-r", "--name-only", self.revision, folder).splitlines()

    def cite(self, path: str) -> str:
        commit = self.git("rev-parse", f"{self.revision}^{{commit}}")[:10]
        return f"{self.repository}@{commit} {path}"


def checkouts(description: str | None, *repositories: str) -> list[Checkout]:
    """Takes one `FOLDER[@REVISION]` for each repository from the command line."""
    parser = argparse.ArgumentParser(description=description)
    for repository in repositories:
        parser.add_argument(repository, help="a checkout of it, as FOLDER[@REVISION]")
    given = vars(parser.parse_args())
    result = []
    for repository in repositories:
        folder, _, revision = given[repository].partition("@")
        result.append(Checkout(Path(folder), repository, revision or "HEAD"))
    return result


def spell(key: str, value: Value) -> str:
    line = f"{key} = {json.dumps(value)}"
    if len(line) <= 120 or not isinstance(value, list):
        return line
    # A line may break only between items, so the spaces inside them are set aside.
    items = " ".join(json.dumps(item).replace(" ", "\0") + "," for item in value)
    rows = textwrap.wrap(items, 116, break_on_hyphens=False, break_long_words=False)
    return "\n".join([f"{key} = [", *("  " + row.replace("\0", " ") for row in rows), "]"])


@dataclass
class Table:
    """`targets/tables/NAME.toml`. Its order is fixed, so that a new release gives a small diff."""

    name: str
    script: str
    sections: list[str] = field(default_factory=list)

    def add(self, header: str, keys: dict[str, Value]) -> None:
        self.sections.append("\n".join([header, *(spell(*item) for item in keys.items())]))

    def source(self, key: str, ref: str, evidence: str = "vendor-code") -> None:
        self.add(f"[source.{key}]", {"ref": ref, "evidence": evidence})

    def operators(self, support: str, names: Iterable[str], source: str, note: str = "") -> None:
        listed = sorted(set(names))
        if not listed:
            raise SystemExit(f"{self.name}: found no {support} operator; has the source changed?")
        keys: dict[str, Value] = {"support": support, "names": listed}
        self.add("[[operators.list]]", keys | ({"note": note} if note else {}) | {"source": source})

    def constraint(self, ops: Iterable[str], keys: dict[str, Value], source: str) -> None:
        self.add("[[constraint]]", {"ops": sorted(set(ops)), **keys, "source": source})

    def write(self) -> None:
        heading = f"# Written by utils/vendors/{self.script}.py. Change the script, not this file."
        text = "\n\n".join([f"{heading}\nformat = 1", *self.sections])
        (TABLES / f"{self.name}.toml").write_text(text + "\n", encoding="utf-8")
