"""Runs a model's step, eagerly or under Dynamo, and notes what happens in its library's files.

A model is built from a fixed seed and takes one eager step, which does whatever happens only once.
Its second step is the one observed: `torch.compile(step, backend="eager")`, with default settings.

A break is whatever Dynamo logs as one. It is placed at the innermost frame of the library among
those being traced, so a break inside a dependency belongs to the line that calls it. One with no
such frame is dropped.

After a break in a loop, a `try` block or some `with` blocks, Dynamo runs the rest of that frame
eagerly and sees no more breaks in it. It still compiles the functions that the frame calls, and
their breaks are recorded, as is the break that made it give up. To tell "did not break" from "was
not looked at", the record has both the lines that ran, from a trace of the same step run eagerly,
and the lines that Dynamo's interpreter stepped through. A statement that ran and that it stepped
through for no model is not judged. (Making Dynamo resume inside loops is no remedy: nearly all the
breaks that this adds come from the resuming itself.)
"""

import gc
import random
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from types import FrameType
from typing import Any
from unittest.mock import patch

import numpy
import torch
from torch._dynamo import bytecode_transformation
from torch._dynamo.symbolic_convert import InstructionTranslatorBase as Interpreter

from .records import Break, Lines
from .steps import Builder, Step

Results = dict[str, Any]
TOLERANCE = 1e-4


def warm_up() -> None:
    """Pays for Dynamo's lazy imports once, before any fork."""
    warnings.simplefilter("ignore")
    layer = torch.nn.Linear(2, 2)
    step = torch.compile(lambda x: layer(x) if layer(x).sum() > 0 else -layer(x), backend="eager")
    step(torch.ones(2)).sum().backward()
    torch.compiler.reset()
    gc.freeze()


def seed(number: int) -> None:
    random.seed(number)
    numpy.random.seed(number)
    torch.manual_seed(number)


def numbers_in(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, torch.Tensor | int | float):
        yield name, torch.as_tensor(value)
    elif isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from numbers_in(item, f"{name}[{key}]")


def take(step: Step, run: Callable[[], Any], number: int) -> Results:
    """A step's outputs, and the gradients of a weighted mean of them. No gradient counts as 0."""
    leaves: dict[str, Any] = {}
    for index, each in enumerate(step.trained):
        named = each.named_parameters() if isinstance(each, torch.nn.Module) else [("input", each)]
        leaves |= {f"gradient of {index}.{name}": leaf for name, leaf in named}
    for leaf in leaves.values():
        leaf.grad = None
    seed(number)
    results = dict(numbers_in(run(), "output"))
    if not results:
        raise ValueError("the step returns no numbers")
    # A plain mean would give no gradient through a normalisation.
    flat = [each.flatten() for each in results.values() if each.requires_grad and each.numel()]
    if flat:
        torch.stack([(x * torch.arange(len(x)).cos()).mean() for x in flat]).sum().backward()
    for name, leaf in leaves.items():
        results[name] = torch.zeros_like(leaf) if leaf.grad is None else leaf.grad
    return {name: each.detach().clone() for name, each in results.items()}


def difference(expected: Results, actual: Results) -> str:
    """Names the first result that differs by more than rounding, if any does."""
    if unmatched := expected.keys() ^ actual.keys():
        return f"{min(unmatched)} is on one side only"
    sizes = {
        name: float(each.double().nan_to_num(0, 0, 0).abs().max()) if each.numel() else 0.0
        for name, each in expected.items()
    }
    # A gradient that cancels to zero is rounding error on the scale of the others.
    noise = 1e-6 * max((size for name, size in sizes.items() if name[0] == "g"), default=0)
    for name, wanted in expected.items():
        got = actual[name]
        if got.shape != wanted.shape:
            return f"{name} has shape {list(got.shape)}, and had {list(wanted.shape)}"
        slack = TOLERANCE * sizes[name] + (noise if name[0] == "g" else 0)
        slack = slack if wanted.is_floating_point() else 0
        if not torch.allclose(got.double(), wanted.double(), 0, slack, equal_nan=True):
            return f"{name} is off by {float((got.double() - wanted.double()).abs().max()):.2g}"
    return ""


def started(build: Builder) -> Step:
    seed(0)
    step = build()
    for each in step.trained:
        if isinstance(each, torch.nn.Module):
            each.train()
    take(step, step.run, 1)
    return step


def run_eagerly(build: Builder) -> Results:
    step = started(build)
    return take(step, step.run, 2)


def exact_line_tables() -> AbstractContextManager[Any]:
    """Dynamo writes a long instruction to a line table in pieces, and moves the line with each.

    That shifts the lines of what follows in a resumed frame. Here it gets one piece at a time.
    """
    original = bytecode_transformation.linetable_311_writer

    def writer(first_line: int) -> Any:
        table, update = original(first_line)

        def update_in_pieces(positions: Any, size: int) -> None:
            for start in range(0, size, 8):
                update(positions, min(8, size - start))

        return table, update_in_pieces

    return patch.object(bytecode_transformation, "linetable_311_writer", writer)


class Observer:
    def __init__(self, folder: Path) -> None:
        self.prefix = f"{folder}/"
        self.used: set[str] = set()
        self.ran: defaultdict[str, set[int]] = defaultdict(set)
        self.traced: defaultdict[str, set[int]] = defaultdict(set)
        self.breaks: dict[tuple[str, tuple[int, ...], str], Break] = {}
        self.spans: dict[tuple[str, int], list[int]] = {}

    def relative(self, filename: str) -> str:
        return filename.removeprefix(self.prefix)

    def lines(self, lines: Mapping[str, set[int]]) -> Lines:
        return {self.relative(name): sorted(each) for name, each in lines.items()}

    @contextmanager
    def tracing(self, with_lines: bool) -> Iterator[None]:
        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            if event == "line":
                self.ran[frame.f_code.co_filename].add(frame.f_lineno)
            return on_line

        def on_call(frame: FrameType, event: str, argument: Any) -> Any:
            name = frame.f_code.co_filename
            if not name.startswith(self.prefix):
                return None
            self.used.add(self.relative(name))
            return on_line if with_lines else None

        sys.settrace(on_call)
        try:
            yield
        finally:
            sys.settrace(None)

    def follow(self, build: Builder) -> Results:
        """Runs eagerly, and notes the files that are used and the lines of the second step."""
        with self.tracing(with_lines=False):
            step = started(build)
        with self.tracing(with_lines=True):
            return take(step, step.run, 2)

    def note_instruction(self, interpreter: Any) -> None:
        name, index = interpreter.f_code.co_filename, interpreter.instruction_pointer
        if index is None or not name.startswith(self.prefix):
            return
        at = interpreter.instructions[index].positions
        if at and at.lineno:
            self.traced[name].add(at.lineno)
            span = [at.lineno, at.col_offset or 0, at.end_lineno, at.end_col_offset or 0]
            self.spans[name, at.lineno] = span

    def note_break(self, error: Any) -> None:
        stack = getattr(error, "real_stack", None) or torch._guards.TracingContext.extract_stack()
        frames = [frame for frame in stack if frame.filename.startswith(self.prefix)]
        if not frames:
            return
        name, line = frames[-1].filename, frames[-1].lineno
        # What follows the first message is only why Dynamo could not resume after it.
        message = str(error).split("*** While handling")[0].strip()
        kind = message.partition("\n")[0][:120]
        number = re.search(r"/gb(\d+)\.html", message)
        details = re.findall(r"(?:Explanation|Developer debug context): (.*)", message)
        reason = " | ".join(each[:300] for each in details)
        span = self.spans.get((name, line), [line, 0, line, 0])
        registry_id = f"GB{number[1]}" if number else ""
        found = Break(self.relative(name), line, span, registry_id, kind, reason)
        found = self.breaks.setdefault((name, tuple(span), kind), found)
        callers = {(self.relative(frame.filename), frame.lineno) for frame in frames[:-1]}
        found.callers = sorted({*found.callers, *callers})

    def compile(self, build: Builder) -> Results:
        interpret, log = Interpreter.step, Interpreter.log_graph_break

        def on_instruction(interpreter: Any) -> Any:
            self.note_instruction(interpreter)
            return interpret(interpreter)

        def on_break(interpreter: Any, code_options: Any, reason: str, exc: Any) -> None:
            if not exc.logged:
                self.note_break(exc)
            log(interpreter, code_options, reason, exc)

        step = started(build)
        hooks = patch.multiple(Interpreter, step=on_instruction, log_graph_break=on_break)
        with hooks, exact_line_tables():
            return take(step, torch.compile(step.run, backend="eager"), 2)
