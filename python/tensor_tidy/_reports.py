"""What `check` and `fix` return and raise."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

Severity = Literal["error", "warning", "note"]
Verdict = Literal["blocked", "degraded", "unknown", "no-known-blocker"]
_Self = TypeVar("_Self", bound="Report")


class Error(Exception):
    """The call was wrong, or a file could not be read or written. The base of our errors."""

    # A traceback then shows the name that a caller would catch.
    __module__ = "tensor_tidy"


class Refused(Error):
    """`fix` wrote nothing: no rewrite applies, or the result was not shown to be equal."""

    __module__ = "tensor_tidy"


class CheckFailed(Error, AssertionError):
    """A report that had to be `ok` is not."""

    __module__ = "tensor_tidy"


@dataclass(frozen=True)
class Finding:
    """One cause. It has `nodes` in a model, and a `line` in source code."""

    rule: str
    severity: Severity
    message: str
    path: str
    targets: tuple[str, ...]
    nodes: tuple[str, ...]
    line: int | None
    json: Mapping[str, Any] = field(repr=False, compare=False)


@dataclass(frozen=True)
class Output:
    """A model that `fix` wrote."""

    path: Path
    verified: bool
    changes: tuple[str, ...]
    host_tail: Path | None
    json: Mapping[str, Any] = field(repr=False, compare=False)


@dataclass(frozen=True, repr=False)
class Report:
    """It is true only if it is `ok`, and prints as the command line's report."""

    json: Mapping[str, Any]
    text: str

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(
            Finding(
                rule=each["rule"],
                severity=each["severity"],
                message=each["message"],
                path=each["path"],
                targets=tuple(each["targets"]),
                nodes=tuple(each.get("nodes", ())),
                line=each.get("line"),
                json=each,
            )
            for each in self.json["findings"]
        )

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """For each target, the worst over all the files."""
        return dict(self.json["verdicts"])

    @property
    def unknown(self) -> tuple[str, ...]:
        """The paths of which something was not checked, or that a target could not judge."""
        # A worse verdict hides `unknown`, even if a baseline accepts the finding behind it.
        files = [each for each in self.json["files"] if "unknown" in each["verdicts"].values()]
        findings = [
            each
            for each in self.json["findings"]
            if any(impact["effect"] == "unknown" for impact in each["impacts"])
        ]
        paths = (each["path"] for each in (*files, *findings, *self.json.get("skipped", ())))
        return tuple(dict.fromkeys(paths))

    @property
    def ok(self) -> bool:
        """Whether there is no error, no warning and nothing unknown."""
        return not self._objections(allow_unknown=False)

    def require_ok(self: _Self, *, allow_unknown: bool = False) -> _Self:
        """Raises `CheckFailed`, with the whole report as its message, unless this is `ok`.

        With `allow_unknown`, only errors and warnings fail, as on the command line.
        """
        __tracebackhide__ = True  # pytest then points to the caller's line.
        if objections := self._objections(allow_unknown):
            raise CheckFailed(f"{objections}\n\n{self.text}")
        return self

    def _objections(self, allow_unknown: bool) -> str:
        faults = (f"{f.severity}[{f.rule}]" for f in self.findings if f.severity != "note")
        objections = list(dict.fromkeys(faults))
        if not objections and not allow_unknown and (unknown := self.unknown):
            more = f" and {len(unknown) - 1} more" if len(unknown) > 1 else ""
            objections.append(f"not everything could be judged in {unknown[0]}{more}")
        return ", ".join(objections)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._objections(allow_unknown=False) or 'ok'}>"


class FixReport(Report):
    """Its findings and verdicts are those of the models that were written."""

    @property
    def outputs(self) -> tuple[Output, ...]:
        """One model, or one for each bucket or for each phase of a decoder."""
        return tuple(
            Output(
                path=Path(each["path"]),
                verified=each["verified"],
                changes=tuple(each["changes"]),
                host_tail=Path(each["host_tail"]["path"]) if "host_tail" in each else None,
                json=each,
            )
            for each in self.json["outputs"]
        )
