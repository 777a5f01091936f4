"""Runs two versions of the generated programs on awkward inputs: differ.py OLD NEW

It prints each one's name, how many inputs the old version took, and the first difference.
"""

import runpy
import sys
import warnings
from math import inf, nan

import numpy as np
import torch

MIXED = [[1, -2, 3], [0, 4, -1], [2, 0, 1]]
NEGATIVE = [[-1, -2, -3], [0, -4, -1], [-2, 0, -1]]
BYTES = [[0, 200, 7], [1, 0, 0], [3, 100, 255]]
# The values and the type of a tensor.
TENSORS = [
    *((values, dtype) for values in (MIXED, NEGATIVE) for dtype in (torch.float32, torch.int32)),
    ([[0, 0, 0]] * 3, torch.float32),
    ([[1, nan, 3], [inf, -4, 1], [2, 0, 1]], torch.float32),
    ([1, -2, 3], torch.float32),
    ([[1e-60, 0, 0]] * 3, torch.float64),
    ([[2048, 0, 0], [0, 0, 0], [0, 0, 0]], torch.float16),
    ([[2**40 + 1, 1, 0]] * 3, torch.int64),
    (BYTES, torch.uint8),
    (BYTES, torch.bool),
    (MIXED, torch.complex64),
    ([], torch.float32),
]
OTHERS = [lambda: None, lambda: 0.5, lambda: np.array(MIXED, float)]
# A fix must keep an exception that a NaN causes.
KEPT_ERROR = "cannot convert float NaN"


def tensor_maker(values, dtype):
    base = torch.tensor(values, dtype=dtype)
    return lambda: base.clone().requires_grad_(dtype.is_floating_point)


def inputs_for(function):
    """Pairs of makers. Only a parameter with no annotation gets what is no tensor."""
    makers = [tensor_maker(*each) for each in TENSORS]
    pairs = [(x, y) for n, x in enumerate(makers) for y in (makers[n % 2], makers[n - 3])]
    for other in OTHERS:
        if "x" not in function.__annotations__:
            pairs += [(other, y) for y in makers[:3]]
        if "y" not in function.__annotations__:
            pairs += [(x, other) for x in makers[:3]]
    return pairs


def copy_of(tensor):
    return tensor.detach().clone()


def observe(function, makers):
    """All that a caller can see, up to the first exception."""
    torch.default_generator.manual_seed(0)
    torch.set_grad_enabled(True)
    leaves = [make() for make in makers]
    inputs = [leaf.clone() if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves]
    result = function(*inputs)
    yield "type", repr([type(each) for each in (result if isinstance(result, tuple) else [result])])
    yield "result", copy_of(result) if isinstance(result, torch.Tensor) else repr(result)
    yield "next draw", torch.rand(1)
    tensors = [each for each in inputs if isinstance(each, torch.Tensor)]
    yield from (("input", copy_of(each)) for each in tensors)
    if not isinstance(result, torch.Tensor):
        return
    if result.requires_grad and not result.is_complex():
        weights = torch.arange(1, result.numel() + 1, dtype=result.dtype).view(result.shape)
        result.backward(weights)
    yield from (("gradient", leaf.grad) for leaf in leaves if isinstance(leaf, torch.Tensor))
    result.detach().fill_(1)
    yield from (("input after a write to the result", copy_of(each)) for each in tensors)


def outcome(function, makers):
    seen = []
    try:
        seen.extend(observe(function, makers))
    except Exception as error:
        return seen, repr(error)
    return seen, "nothing"


def agree(old, new):
    if not isinstance(old, torch.Tensor) or not isinstance(new, torch.Tensor):
        return type(old) is type(new) and old == new
    if (old.dtype, old.shape) != (new.dtype, new.shape):
        return False
    # A sum in another order rounds differently.
    tolerance = 1e-5 if old.is_floating_point() or old.is_complex() else 0
    return old.equal(new) or torch.allclose(old, new, tolerance, 0, equal_nan=True)


def compare(old, new):
    runs = 0
    for makers in inputs_for(old):
        before, thrown = outcome(old, makers)
        if not before:
            if KEPT_ERROR in thrown and outcome(new, makers)[0]:
                return runs, f"for {[make() for make in makers]}, {thrown} is no longer raised"
            continue
        runs += 1
        after, error = outcome(new, makers)
        for index, (what, value) in enumerate(before):
            now = after[index][1] if index < len(after) else error
            if not agree(value, now):
                return runs, f"for {[make() for make in makers]}, the {what} {value} became {now}"
    return runs, ""


def entry_of(module):
    return module.train if "train" in vars(type(module)) else module.forward


warnings.simplefilter("ignore")
torch.set_num_threads(1)
old, new = (runpy.run_path(path) for path in sys.argv[1:])
for name in (name for name, value in old.items() if isinstance(value, type)):
    runs, difference = compare(entry_of(old[name]()), entry_of(new[name]()))
    print(name, runs, " ".join(difference.split()), sep="\t")
