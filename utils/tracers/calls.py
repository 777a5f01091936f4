"""Finds arguments with which a function works, from the names of its parameters."""

import inspect
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

Arguments = dict[str, Any]
MOST_GUESSES = 60


@dataclass(frozen=True)
class Function:
    name: str
    run: Callable[..., Any]
    signature: inspect.Signature

    def __call__(self, arguments: Arguments) -> Any:
        bound = inspect.BoundArguments(self.signature, arguments)  # type: ignore[arg-type]
        return self.run(*bound.args, **bound.kwargs)

    @property
    def parameters(self) -> list[Parameter]:
        return [p for p in self.signature.parameters.values() if p.kind is not p.VAR_KEYWORD]

    def flags(self) -> Iterator[Arguments]:
        """Each flag, set to the opposite of its default."""
        return ({p.name: not p.default} for p in self.parameters if isinstance(p.default, bool))


def public_functions(path: str, module: Any) -> Iterator[Function]:
    for name in sorted(dir(module)):
        member = None if name.startswith("_") else getattr(module, name, None)
        if name[0].islower() and callable(member) and not inspect.isclass(member):
            try:
                yield Function(f"{path}.{name}", member, inspect.signature(member))
            except ValueError:  # Written in C, with no signature.
                continue


def by_word(table: dict[str, Any]) -> dict[str, Any]:
    return {word: value for words, value in table.items() for word in words.split()}


def guesses(
    function: Function, given: Arguments, candidates: Callable[[Parameter], list[Any]]
) -> Iterator[Arguments]:
    """Values for the required parameters that `given` lacks, the likeliest first."""
    required = [p for p in function.parameters if p.default is p.empty and p.name not in given]
    choices = [list(enumerate(candidates(p))) for p in required]
    ranked = sorted(itertools.product(*choices), key=lambda row: sum(rank for rank, _ in row))
    for row in ranked[:MOST_GUESSES]:
        yield given | {p.name: value for p, (_, value) in zip(required, row, strict=True)}


def failure(action: Callable[..., object], *arguments: object) -> Exception | None:
    try:
        action(*arguments)
    except Exception as error:  # The frameworks refuse with errors of every class.
        return error
    return None
