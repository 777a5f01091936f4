"""What a model's definition gives. Each public function of a file of definitions is a model."""

import gc
import importlib
import io
from collections.abc import Callable
from contextlib import redirect_stderr, suppress
from typing import Any

from .libraries import Library


class Step:
    """The forward pass and loss of a training step, and the modules and tensors that it trains."""

    def __init__(self, run: Callable[[], Any], *trained: Any) -> None:
        self.run = run
        self.trained = trained


Builder = Callable[[], Step]


def call(module: Any, *arguments: Any, **options: Any) -> Step:
    """The step that is one call of a module."""
    given = [*arguments, *options.values()]
    leaves = [each for each in given if getattr(each, "requires_grad", False)]
    return Step(lambda: module(*arguments, **options), module, *leaves)


def builders_of(library: Library, models: list[str]) -> dict[str, Builder]:
    """Builds each model once, so that the forks share what the library imports lazily."""
    module = importlib.import_module(library.definitions)
    builders = {model: getattr(module, model) for model in models}
    for build in builders.values():
        with suppress(Exception), redirect_stderr(io.StringIO()):  # Its own run reports this.
            build()
    gc.freeze()
    return builders
