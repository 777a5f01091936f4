"""Tries one form of the catalogue against ONNX Runtime, for a target that is made for the case."""

from dataclasses import replace

import pytest
from rewriting import Rewrite

ACCEPTING = """format = 1
extends = "generic-static"
behaviour.missing-op = { effect = "refuses", cost = "the model is refused" }
"""


def limit(ops, test, when=""):
    """A constraint of a target file, such as `limit("Neg", 'dtypes.in0 = ["float32"]')`."""
    condition = f'when = "{when}"' if when else ""
    text = f'[[constraint]]\nops = {ops.split()}\n{condition}\n{test}\neffect = "refuses"\n'
    return text + 'message = "it is not taken in this form"\n'


def lacking(ops):
    return f'[[operators.list]]\nsupport = "missing"\nnames = {ops.split()}\n'


def write_target(folder, target):
    """`target` is made of `limit` and `lacking`."""
    path = folder / "chip.toml"
    path.write_text(ACCEPTING + target)
    return path


def rewrite_for(case, folder, target, *options):
    path = write_target(folder, target)
    return Rewrite(replace(case, options=(*case.options, "--target", str(path), *options)), folder)


def forms_in(rewrite):
    return {entry["form"] for entry in rewrite.report["outputs"][0]["rewrites"]}


def assert_form(form, case, folder, target, *options):
    """The form is chosen, the target takes the result whole, and it equals the original."""
    rewrite = rewrite_for(case, folder, target, *options)
    rewrite.assert_equal()
    rewrite.require(form in forms_in(rewrite), f"`{form}` was not used: {rewrite.report}")
    rewrite.require(not rewrite.rules, f"findings remain: {rewrite.report}")
    return rewrite


def each_form(table):
    """Runs a test on each row of `table`: a form's name, a target, and what `case` returns."""
    rows = [
        pytest.param(form, target, made, id=f"{form}-{name}")
        for form, target, cases in table
        for name, made in cases
    ]
    return pytest.mark.parametrize(("form", "target", "case"), rows)
