"""Compares what `tensor-tidy shapes` claims with the truth."""

import enum
import json

import pytest
from model_text import describe
from programs import tidy


class Demand(enum.IntEnum):
    """How much must be known. Each level includes those before it."""

    NOTHING_WRONG = enum.auto()
    DTYPE = enum.auto()
    RESOLVED = enum.auto()  # Each dimension is a number or an expression of input dimensions.
    NUMERIC = enum.auto()


def bind(dimensions, truths):
    """The size of each dimension id; None if it has no single one, as inside a sequence."""
    sizes = {}
    for name, dimension in dimensions.items():
        shapes = ((truths[tensor].shape, axis) for tensor, axis in dimension["axes"])
        sizes[name] = next((shape[axis] for shape, axis in shapes if shape is not None), None)
    return sizes


def evaluate(expression, sizes):
    code = compile(str(expression), "<dimension>", "eval")
    if any(name in sizes and sizes[name] is None for name in code.co_names):
        return None
    value = eval(code, {"__builtins__": {}, "min": min, "max": max}, sizes)
    if not isinstance(value, int):
        raise TypeError("it is not integer arithmetic")
    return value


def dimension_faults(claim, size, sizes, demand):
    if isinstance(claim, int):
        if claim != size:
            yield f"is {size}, not {claim}"
        return
    try:
        if "expr" in claim and (value := evaluate(claim["expr"], sizes)) not in (size, None):
            yield f"is {size}, but {claim['expr']} is {value}"
        if "max" in claim and (bound := evaluate(claim["max"], sizes)) is not None and bound < size:
            yield f"is {size}, but its bound {claim['max']} is {bound}"
    except (ArithmeticError, NameError, SyntaxError, TypeError) as error:
        yield f"cannot be evaluated: {error}"
    if demand >= Demand.NUMERIC:
        yield "is not a number"
    elif demand >= Demand.RESOLVED and not (claim["kind"] == "input" and "expr" in claim):
        yield "is not resolved"


def tensor_faults(claim, truth, sizes, demand):
    if "dtype" not in claim:
        if demand >= Demand.DTYPE:
            yield "the dtype is unknown"
    elif claim["dtype"] != truth.dtype:
        yield "the dtype is wrong"

    if claim["dims"] is None:
        if demand >= Demand.RESOLVED:
            yield "the rank is unknown"
    elif len(claim["dims"]) != len(truth.shape):
        yield "the rank is wrong"
    else:
        for axis, (dim, size) in enumerate(zip(claim["dims"], truth.shape, strict=True)):
            yield from (f"axis {axis} {f}" for f in dimension_faults(dim, size, sizes, demand))


def container_faults(claim, truth, sizes, demand):
    if truth.kind == "sequence":
        length = dimension_faults(claim["length"], len(truth.elements), sizes, demand)
        yield from (f"the length {fault}" for fault in length)
    distinct = dict.fromkeys(truth.elements)
    if len(distinct) > 1:  # One shape cannot describe them all.
        demand = min(demand, Demand.DTYPE)
    for element in distinct:
        found = faults(claim.get("element", {"dims": None}), element, sizes, demand)
        yield from (f"in an element, {fault}" for fault in found)


def faults(claim, truth, sizes, demand):
    """Each way in which `claim` is wrong, or says less than is demanded."""
    if claim is None:
        yield "it is not listed"
    elif claim.keys().isdisjoint({"kind", "dtype"}) and claim["dims"] is None:
        if demand >= Demand.DTYPE:
            yield "the type is unknown"
    elif claim.get("kind", "tensor") != truth.kind:
        yield "the kind is wrong"
    elif truth.kind == "tensor":
        yield from tensor_faults(claim, truth, sizes, demand)
    else:
        yield from container_faults(claim, truth, sizes, demand)


def fail(model, path, message):
    pytest.fail(f"{describe(model)}\n\n{path}\n{message}", pytrace=False)


def assert_shapes(model, path, runs, demand, options=(), exempt=()):
    """Grades one answer about `model`, saved at `path`, against each run.

    A run maps names, the inputs' among them, to truths. Of the tensors in `exempt`, no more than
    the dtype is demanded.
    """
    command = " ".join(["shapes", *options])
    result = tidy("shapes", path, "--format", "json", *options)
    if result.code != 0:
        reasons = tidy("check", path, "--format", "concise", *options).output
        fail(model, path, f"{command}: exit {result.code} on a valid model\n{reasons}")

    report = result.json()
    complaints = []
    for truths in runs:
        sizes = bind(report.get("dimensions", {}), truths)
        for name, truth in truths.items():
            claim = report["tensors"].get(name)
            level = min(demand, Demand.DTYPE) if name in exempt else demand
            if found := list(faults(claim, truth, sizes, level)):
                complaints.append(
                    f"{name}: {'; '.join(found)}\n"
                    f"  claim: {json.dumps(claim)}\n"
                    f"  truth: {truth} at {sizes}"
                )
    if complaints:  # In graph order, so the cause comes before its effects.
        fail(model, path, "\n".join([f"{command}: {len(complaints)} faults", *complaints[:5]]))
