"""`check` and `fix`: each keyword stands for an option of the command line."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from . import _models, _program
from ._models import Model, OnnxModel, StrPath
from ._reports import Error, FixReport, Refused, Report


def check(
    model: Model,
    *,
    target: StrPath | Sequence[StrPath] = (),
    dims: Mapping[str, int | str] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    input_values: Mapping[str, float | Sequence[float]] | None = None,
    select: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    baseline: StrPath | None = None,
    config: StrPath | None = None,
    name: StrPath | None = None,
) -> Report:
    """Checks a model in memory, or the path of a model, a source file or a folder.

    A model in memory gets the settings of a file at `name`, which is by default in the working
    folder. Raises `Error` if the call is wrong or anything could not be read.
    """
    __tracebackhide__ = True
    options = [
        *_shared_options(target, dims, input_shapes, input_values, config),
        *_each("select", select),
        *_each("ignore", ignore),
        *_each("baseline", baseline),
    ]
    _, report, text = _run("check", model, name, options)
    return Report(report, text)


def fix(
    model: OnnxModel,
    output: StrPath,
    *,
    target: StrPath | Sequence[StrPath] = (),
    dims: Mapping[str, int | str] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    input_values: Mapping[str, float | Sequence[float]] | None = None,
    pad: Mapping[str, int | Sequence[int]] | None = None,
    bound: Mapping[str, int] | None = None,
    host_tail: StrPath | None = None,
    context: int | None = None,
    chunk: int | None = None,
    cache: Literal["whole", "new"] | None = None,
    logits: Literal["all", "last"] | None = None,
    unsafe_fixes: bool = False,
    sample: StrPath | None = None,
    tolerance: float | None = None,
    verify: bool = True,
    config: StrPath | None = None,
    name: StrPath | None = None,
) -> FixReport:
    """Writes a static form of an ONNX model to `output`, once that is tested against the original.

    Raises `Refused` if nothing was written, and `Error` as `check` does.
    """
    __tracebackhide__ = True
    _models.require_fixable(model)
    options = [
        *_shared_options(target, dims, input_shapes, input_values, config),
        *_each("output", output),
        *_pairs("pad", pad),
        *_pairs("bound", bound),
        *_each("host-tail", host_tail),
        *_each("context", context),
        *_each("chunk", chunk),
        *_each("cache", cache),
        *_each("logits", logits),
        *_each("sample", sample),
        *_each("tolerance", tolerance),
        *(["--unsafe-fixes"] if unsafe_fixes else []),
        *([] if verify else ["--no-verify"]),
    ]
    status, report, text = _run("fix", model, name, options)
    if status == 3:
        raise Refused(text)
    return FixReport(report, text)


def _run(
    command: str, model: Model, name: StrPath | None, options: list[str]
) -> tuple[int, dict[str, Any], str]:
    __tracebackhide__ = True
    if isinstance(model, (str, os.PathLike)):
        if name is not None:
            raise TypeError("`name` is for a model in memory; a file goes by its path")
        return _program.run([command, _operand(model), *options])
    file_name = "in-memory.pt2" if _models.is_archive(model) else "in-memory.onnx"
    with tempfile.TemporaryDirectory(prefix="tensor-tidy-") as folder:
        file = Path(folder, file_name)
        _models.save(model, file)
        return _program.run(
            [command, _operand(name or file_name), f"--model-file={file}", *options]
        )


def _operand(path: StrPath) -> str:
    """A path that the program cannot take for an option or a command."""
    text = os.fsdecode(path)
    if not text:
        raise Error("the path is empty")
    return f"./{text}" if text.startswith(("-", "+")) else text


def _shared_options(
    target: StrPath | Sequence[StrPath],
    dims: Mapping[str, object] | None,
    input_shapes: Mapping[str, object] | None,
    input_values: Mapping[str, object] | None,
    config: StrPath | None,
) -> list[str]:
    return [
        *_each("target", target),
        *_pairs("dim", dims),
        *_pairs("input-shape", input_shapes, separator="x"),
        *_pairs("input-value", input_values),
        *_each("config", config),
    ]


def _words(value: object) -> list[str]:
    """One value or several, as the command line spells them."""
    if value is None:
        return []
    if isinstance(value, (str, bytes, os.PathLike)):
        return [os.fsdecode(value)]
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's numbers and arrays.
        value = value.tolist()
    if isinstance(value, Iterable):
        return [word for each in value for word in _words(each)]
    return [str(value).lower()]  # Python spells `true` with a capital.


def _each(option: str, value: object) -> list[str]:
    words = _words(value)
    # The program would take the next option for the missing value.
    if "" in words:
        raise Error(f"`{option.replace('-', '_')}` is empty")
    return [f"--{option}={word}" for word in words]


def _pairs(option: str, values: Mapping[str, object] | None, separator: str = ",") -> list[str]:
    if values is not None and not isinstance(values, Mapping):
        raise TypeError(
            f"expected a dict from each name to its value, as in {{'seq': 8}}, but got {values!r}"
        )
    pairs = (values or {}).items()
    return [f"--{option}={name}={separator.join(_words(value))}" for name, value in pairs]
