"""One module for each compiler. It imports its SDK only when it is called.

TARGET: str                     the target whose verdict the compiler decides
def version() -> str
def ask(model: Path) -> None    returns if the whole model is compiled for the device
"""

import importlib
import runpy
from types import SimpleNamespace
from typing import Any


class Refused(Exception):
    """The compiler rejects the model, or leaves a part of it to the host."""


class NoAnswer(Exception):
    """The case cannot be put to this compiler, for a reason that says nothing about the stack."""


def load(oracle: str) -> Any:
    """One of these modules by its name, or a file of the same form by its path."""
    if oracle.endswith(".py"):
        return SimpleNamespace(**runpy.run_path(oracle))
    return importlib.import_module(f"{__name__}.{oracle}")
