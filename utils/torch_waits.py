"""Writes targets/frameworks/torch-waits.toml from the installed PyTorch. It needs no GPU.

    python utils/torch_waits.py [OUTPUT]

The sentences are written here, and PyTorch is asked about every name. The script fails if a
function no longer waits, or if a tag, a docstring or a probe shows one that nothing here explains.
"""

import inspect
import json
import os
import re
import sys
import textwrap
import tomllib
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import distributions, linalg
from torch.nn import functional

Table = dict[str, Any]
FRAMEWORKS = Path(__file__).resolve().parents[1] / "targets" / "frameworks"
RELEASE = f"pytorch/pytorch@v{torch.__version__.split('+')[0]}"
SOURCES = {
    "docstrings": (f"{RELEASE} torch/linalg/__init__.py", "vendor-docs"),
    "probes": (f"{RELEASE} run on the CPU by utils/torch_waits.py", "measured"),
    "removed": (
        "pytorch/pytorch@v2.13.0 aten/src/ATen/native/native_functions.yaml",
        "vendor-code",
    ),
    "torchvision": ("pytorch/vision@01b12c69834e torchvision/ops/boxes.py", "vendor-code"),
}


def waits(names: str, why: str, instead: str, source: str = "probes", **tensor: int) -> Table:
    entry: Table = {"names": sorted(names.split()), "why": why, "instead": instead}
    for parameter, position in tensor.items():
        entry |= {"if-tensor": parameter, "position": position}
    return entry | {"source": source}


FAILED = "to see whether it has failed"
STATUS = "which returns its status as a tensor"
CONVERGED = "to see whether the decomposition has converged"
BATCH = "stack the matrices and call it once, or move it out of the code that runs at every step"
WAITS = [
    waits("linalg_cholesky linalg_inv linalg_ldl_factor linalg_lu_factor linalg_solve",
          FAILED, f"use the `_ex` form, {STATUS}", "docstrings"),
    # PyTorch 2.14 has dropped it, so it cannot be probed, but older code still calls it.
    waits("cholesky", FAILED, f"use `linalg.cholesky_ex`, {STATUS}", "removed"),
    waits("inverse", FAILED, f"use `linalg.inv_ex`, {STATUS}"),
    waits("linalg_tensorinv", FAILED, f"reshape to a matrix and use `linalg.inv_ex`, {STATUS}"),
    waits("linalg_tensorsolve", FAILED, f"reshape to a matrix and use `linalg.solve_ex`, {STATUS}"),
    waits("linalg_lstsq", FAILED,
          "for a tall matrix of full rank, use `linalg.qr` and then `linalg.solve_triangular`"),
    waits("linalg_eig linalg_eigh linalg_eigvals linalg_eigvalsh linalg_matrix_rank linalg_pinv "
          "linalg_svdvals", CONVERGED, BATCH, "docstrings"),
    waits("linalg_svd pca_lowrank pinverse svd svd_lowrank", CONVERGED, BATCH),
    waits("corrcoef cov", "to check that there are enough observations",
          "subtract the mean, multiply by the transpose, and scale the product yourself"),
    waits("istft", "to check that the overlapping windows cover every sample",
          "stack the signals and call it once, or use `fft.irfft` and add the frames with `fold`"),
    waits("_check_tensor_all _check_tensor_all_with", "to read the condition",
          "use `torch._assert_async(condition.all())`, which checks on the device"),
    waits("gaussian_nll_loss", "to check that no variance is negative",
          "clamp `var`, and compute `0.5 * (var.log() + (input - target) ** 2 / var)` yourself",
          var=2),
    # One parameter for each name: `input_lengths` is read too, and so is the `start` of `linspace`.
    waits("ctc_loss", "to read the lengths", "keep both tensors of lengths on the CPU",
          target_lengths=3),
    waits("linspace logspace", "to read the end of the range",
          "make the steps from 0 to 1 with `linspace`, and compute the values from those", end=1),
    waits("narrow", "to read where the slice starts",
          "add the start to an `arange` of the length, and use `index_select`", start=2),
]  # fmt: skip

# Read from the source, since torchvision is not installed. `masks_to_boxes` has a fixed size.
DATA_SHAPED = [
    {
        "names": ["batched_nms", "nms"],
        "depends": "how many boxes are kept",
        "instead": "take a fixed number of boxes with `topk`, and run it after the model, on those",
        "source": "torchvision",
    },
    {
        "names": ["remove_small_boxes"],
        "depends": "how many boxes are large enough",
        "instead": "keep every box, and mask the scores of the small ones",
        "source": "torchvision",
    },
]

# A tag, a docstring or a probe points at these, but they need not wait on an accelerator.
# Paths are under aten/src/ATen/native in pytorch/pytorch.
EXCEPTIONS = {
    "cholesky_inverse": "BatchLinearAlgebra.cpp: the status that it reads is kept on the CPU",
    "histc": "cuda/SummaryOps.cu: reads only when `min` equals `max`",
    "index": "its tag: only with a mask, which is not a matter for this table",
    "linalg_cond": "its docstring: depends on `p`",
    "linalg_inv_ex": "its docstring: on CUDA, only with `check_errors`",
    "linalg_solve_ex": "its docstring: on CUDA, only with `check_errors`",
    "masked_fill": "cuda/Indexing.cu reads a tensor `value`, but each backend has its own kernel",
    "multinomial": "Distributions.cpp: checks with `_assert_async`",
    "normal": "DistributionTemplates.h: `_assert_async` on CUDA, despite the docstring",
    "one_hot": "Onehot.cpp: given `num_classes`, reads only on the CPU",
    "quantile": "Sorting.cpp: checks `q` only on the CPU",
}


def probes() -> dict[str, Callable[[], object]]:
    """A call of each function that waits, or that one might expect to."""
    square, row, one = torch.eye(3) + 1, torch.ones(3), torch.tensor(1)
    labels, mask, frames = torch.tensor([1, 2]), square > 1, torch.ones(3, 4, dtype=torch.cfloat)
    calls: dict[str, Callable[[], object]] = {
        "_check_tensor_all": lambda: torch._check_tensor_all(row > 0),
        "_check_tensor_all_with": lambda: torch._check_tensor_all_with(ValueError, row > 0),
        "ctc_loss": lambda: functional.ctc_loss(square, labels, torch.tensor(3), torch.tensor(2)),
        "gaussian_nll_loss": lambda: functional.gaussian_nll_loss(row, row, row),
        "isin": lambda: torch.isin(square, row),
        "istft": lambda: torch.istft(frames, 4),
        "linalg_tensorinv": lambda: linalg.tensorinv(square, 1),
        "linspace": lambda: torch.linspace(0, one, 3),
        "logspace": lambda: torch.logspace(0, one, 3),
        "masked_fill": lambda: square.masked_fill(mask, one),
        "masked_scatter": lambda: square.masked_scatter(mask, square),
        "multinomial": lambda: torch.multinomial(row, 1),
        "narrow": lambda: torch.narrow(row, 0, one, 1),
        "normal": lambda: torch.normal(row, row),
        "one_hot": lambda: functional.one_hot(labels, 3),
        "quantile": lambda: torch.quantile(row, 0.5),
    }
    for name in ["lstsq", "solve", "solve_ex", "tensorsolve"]:
        calls[f"linalg_{name}"] = partial(getattr(linalg, name), square, row)
    unary = """cholesky_inverse corrcoef cov det histc inverse logdet pca_lowrank pinverse slogdet
        svd svd_lowrank trapezoid linalg_cholesky_ex linalg_inv_ex linalg_lu linalg_qr linalg_svd"""
    for name in unary.split():
        module = linalg if name.startswith("linalg_") else torch
        calls[name] = partial(getattr(module, name.removeprefix("linalg_")), square)
    return calls


def tagged() -> set[str]:
    """The ATen operators whose result, or its size, depends on the contents of a tensor."""
    tags = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}
    names = set()
    for full in torch._C._dispatch_get_all_op_names():
        if full.startswith("aten::"):
            name, _, overload = full.removeprefix("aten::").partition(".")
            if tags & set(getattr(getattr(torch.ops.aten, name), overload or "default").tags):
                names.add(name)
    return names


def documented() -> set[str]:
    # Not "of the gradients of this function", nor "synchronizes only when".
    note = re.compile(r"(?<!of )this function synchronizes (that|its) device with the CPU")
    modules = {"": torch, "fft_": torch.fft, "linalg_": linalg, "special_": torch.special}
    return {
        prefix + name
        for prefix, module in [*modules.items(), ("", functional)]
        for name, function in vars(module).items()
        if inspect.isroutine(function) and note.search(" ".join((function.__doc__ or "").split()))
    }


def reads(call: Callable[[], object], operators: set[str]) -> bool:
    # A TorchDispatchMode would miss what happens inside a kernel (`svd`, `linspace`), and some
    # functions skip their checks under one.
    with torch.autograd.profiler.profile() as profile:
        call()
    return any(event.name.removeprefix("aten::") in operators for event in profile.function_events)


def validated(operators: set[str]) -> list[str]:
    """The distributions that read in the constructor and `log_prob`, and can be told not to."""
    half, two = torch.tensor([0.5, 0.5]), torch.tensor([2.0, 2.0])
    special = {"probs": half, "low": half, "dim": 2, "temperature": half[0]}
    special |= {"scale_tril": torch.eye(2), "cov_factor": torch.eye(2)}
    names = []
    for name in sorted(distributions.__all__):
        kind = getattr(distributions, name)
        if not (isinstance(kind, type) and "log_prob" in dir(kind)):
            continue
        arguments = {
            key: special.get(key, two)
            for key, parameter in inspect.signature(kind).parameters.items()
            if key in special or parameter.default is parameter.empty
        }
        # The abstract classes, and those that wrap a distribution, have no parameter to check.
        if not arguments or any("distribution" in key for key in arguments):
            continue
        make = partial(kind, **arguments)
        if (
            reads(make, operators)
            and reads(partial(make().log_prob, make().sample()), operators)
            and not reads(partial(make, validate_args=False), operators)
        ):
            names.append(name)
    return names


def disagreements(operators: set[str]) -> list[str]:
    table = tomllib.loads((FRAMEWORKS / "torch.toml").read_text())
    known = {name for entry in table["data-shaped"] for name in entry["names"]}
    known |= {*table["traits"]["reads"], *EXCEPTIONS}
    found = {
        "docstrings": documented(),
        "probes": {name for name, call in probes().items() if reads(call, operators)},
        "tags": {name for name in tagged() if not name.startswith("_")},
    }
    problems = []
    for entry in WAITS:
        known.update(entry["names"])
        if entry["source"] in found:
            for name in set(entry["names"]) - found[entry["source"]]:
                problems.append(f"{name}: the {entry['source']} no longer show that it waits")
    for source, names in found.items():
        for name in names - known:
            problems.append(f"{name}: the {source} show a wait; add it to WAITS or EXCEPTIONS")
    return sorted(problems)


def section(header: str, table: Table) -> str:
    lines = [header]
    for key, value in table.items():
        text = json.dumps(value)
        if isinstance(value, list) and len(f"{key} = {text}") > 120:
            text = "[\n" + textwrap.indent(textwrap.fill(text[1:-1] + ",", 118), "  ") + "\n]"
        lines.append(f"{key} = {text}")
    return "\n".join(lines) + "\n"


def main() -> None:
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # Or it logs every start and stop.
    warnings.simplefilter("ignore")
    # `index` is tagged for the sake of masks, and with a mask it calls `nonzero`.
    operators = tagged() - {"index"} | {"_linalg_check_errors"}
    if problems := disagreements(operators):
        sys.exit("\n".join(problems))
    sections = [section("# Generated by utils/torch_waits.py. Do not edit.", {"format": 1})]
    for name, (ref, evidence) in SOURCES.items():
        sections.append(section(f"[source.{name}]", {"ref": ref, "evidence": evidence}))
    sections += [section("[[waits]]", entry) for entry in WAITS]
    sections += [section("[[data-shaped]]", entry) for entry in DATA_SHAPED]
    classes = {"validated": validated(operators), "source": "probes"}
    sections.append(section("[distributions]", classes))
    output = Path(sys.argv[1]) if len(sys.argv) > 1 else FRAMEWORKS / "torch-waits.toml"
    output.write_text("\n".join(sections))


if __name__ == "__main__":
    main()
