"""Finds what stops a model on an AI accelerator, and fixes it.

    tensor_tidy.check(model, target="tpu-v5e").require_ok()

Both functions run the native program that was installed with this package.
"""

from ._commands import check, fix
from ._models import Model, OnnxModel
from ._program import find_program
from ._reports import CheckFailed, Error, Finding, FixReport, Output, Refused, Report

__all__ = [
    "CheckFailed",
    "Error",
    "Finding",
    "FixReport",
    "Model",
    "OnnxModel",
    "Output",
    "Refused",
    "Report",
    "check",
    "find_program",
    "fix",
]
