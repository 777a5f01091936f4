"""Runs a few lines of source as the `forward` of a module, eagerly and in each mode."""

import contextlib
import gc
import importlib
import importlib.util
import io
import itertools
import linecache
import logging
import re
import sys
import tempfile
import textwrap
import types
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy
import torch
import torch._dynamo

# The registry's id for each mode that does not capture the probe, or "error" if there is no id.
Outcome = dict[str, str]
MODES = ("default", "fullgraph", "export", "strict")
HERE = Path(__file__).parent
PRELUDE = "probe_prelude"
# These are not in the test environment. Their rows are measured wherever they are installed.
OPTIONAL = ("PIL", "cv2", "einops", "scipy", "sklearn", "tqdm")
INPUTS: dict[str, Callable[[], torch.Tensor]] = {
    "x": lambda: torch.eye(3) + 1,
    "v": lambda: torch.tensor([0.2, 0.3, 0.5]),
    "t": lambda: torch.tensor(2.0),
    "u": lambda: torch.tensor(3.0),
    "n": lambda: torch.tensor(2),
    "i": lambda: torch.tensor([2, 1, 1]),
    "m": lambda: torch.eye(3) > 0,
    "boxes": lambda: torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 3], [4, 4, 5, 5]]),
}
# There is work before the probe, so that there is a graph for it to end. Scalars are results of
# that work, since Dynamo can guard on the value of a scalar that is an input.
TEMPLATE = """\
class Model(nn.Module):
    def __init__(self):
        super().__init__()
{setup}

    def forward(self, {inputs}):
        y = x + 1
{body}
        return y
"""
numbers = itertools.count()


@dataclass(frozen=True)
class Probe:
    body: str
    setup: str = "pass"
    # Where a break cannot be resumed, Dynamo names two kinds. This asks for the second.
    consequence: bool = False

    def names(self, pattern: str) -> set[str]:
        return set(re.findall(rf"(?<![\w.'\"]){pattern}", f"{self.setup}\n{self.body}"))

    def inputs(self) -> list[str]:
        return [name for name in INPUTS if name == "x" or self.names(rf"{name}\b")]

    def missing(self) -> list[str]:
        used = sorted(self.names(r"(\w+)\.") & {*OPTIONAL})
        return [name for name in used if not importlib.util.find_spec(name)]

    def build(self) -> tuple[Any, tuple[torch.Tensor, ...]]:
        """A model and its inputs. The code is new each time, so Dynamo remembers nothing of it."""
        scalars = [f"{name} = {name} * 1\n" for name in self.inputs() if name in ("t", "u", "n")]
        source = TEMPLATE.format(
            setup=textwrap.indent(self.setup, " " * 8),
            inputs=", ".join(self.inputs()),
            body=textwrap.indent("".join(scalars) + self.body, " " * 8),
        )
        module = load(f"probe_{next(numbers)}", source, vars(sys.modules[PRELUDE]))
        for dotted in self.names(r"(\w+(?:\.\w+)+)"):
            import_prefixes(dotted, vars(module))
        return module.Model(), tuple(INPUTS[name]() for name in self.inputs())


def load(name: str, source: str, scope: dict[str, Any]) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update({key: value for key, value in scope.items() if not key.startswith("__")})
    linecache.cache[f"{name}.py"] = (len(source), None, source.splitlines(True), f"{name}.py")
    exec(compile(source, f"{name}.py", "exec"), vars(module))
    return module


def import_prefixes(dotted: str, scope: dict[str, Any]) -> None:
    first, *rest = dotted.split(".")
    if first not in {*sys.stdlib_module_names, *OPTIONAL, "numpy", "torch"}:
        return
    found = scope[first] = importlib.import_module(first)
    for part in rest:
        if not isinstance(found, types.ModuleType):
            return
        found = getattr(found, part, None) or importlib.import_module(f"{found.__name__}.{part}")


class BreakLog(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextlib.contextmanager
def laboratory() -> Iterator[None]:
    """Gives the probes files to read, a process group with no network, and nowhere to print."""
    from torch.testing._internal.distributed.fake_pg import FakeStore

    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.distributed.init_process_group("fake", rank=0, world_size=1, store=FakeStore())
    load(PRELUDE, (HERE / "prelude.py.in").read_text(), {})
    sys.breakpointhook = lambda *arguments, **keywords: None
    torch._logging.set_logs(graph_breaks=True)
    for name in ["", *logging.root.manager.loggerDict]:
        if logging.getLogger(name).handlers or not name:
            logging.getLogger(name).handlers = [logging.NullHandler()]
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        open("output.txt", "w") as output,
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(output),
        # Dynamo's measurements of itself are a large part of the time that a probe takes.
        mock.patch("torch._dynamo.guards.profile_guard_manager", return_value=0.0),
        mock.patch("torch._dynamo.utils._scrubbed_inductor_config_for_logging", return_value=""),
        mock.patch("torch._dynamo.utils._get_dynamo_config_for_logging", return_value=""),
        torch._dynamo.config.patch(run_gc_after_compile=False),
    ):
        sys.stdin = io.StringIO("\n" * 100)
        Path("data.txt").write_text("1\n")
        torch.save(torch.ones(3), "data.pt")
        numpy.save("data.npy", numpy.ones(3))
        yield


def identifiers(message: str) -> list[str]:
    return [name.upper() for name in re.findall(r"/(gb\d+)\.html", message)]


def attempt(probe: Probe, mode: str) -> str | None:
    """What Dynamo says of the first break, or the error. None if the probe is captured whole."""
    model, inputs = probe.build()
    # Dynamo turns validation off for the whole process, and export by itself leaves it on.
    torch.distributions.Distribution.set_default_validate_args(mode == "export")
    log, failure = BreakLog(), None
    logging.getLogger("torch._dynamo").addHandler(log)
    try:
        with torch.enable_grad():  # It also undoes a probe that turns gradients off.
            if mode in ("export", "strict"):
                torch.export.export(model, inputs, strict=mode == "strict")
            else:
                torch.compile(model, backend="eager", fullgraph=mode == "fullgraph")(*inputs)
    except Exception as error:
        failure = f"{type(error).__name__}: {error}"
    finally:
        logging.getLogger("torch._dynamo").removeHandler(log)
        torch.use_deterministic_algorithms(False)
        del sys.modules[type(model).__module__]
    breaks = [text for text in log.messages if "Graph Break Reason" in text]
    return breaks[0] if breaks and mode == "default" else failure


def measure(probe: Probe) -> Outcome:
    gc.collect()
    gc.freeze()  # Or each collection goes through all that the earlier probes have left in caches.
    model, inputs = probe.build()
    with torch.enable_grad():
        model(*inputs)  # A probe that fails here says nothing about Dynamo.
    outcome = {}
    for mode in MODES:
        if (message := attempt(probe, mode)) is not None:
            outcome[mode] = (identifiers(message) or ["error"])[-1 if probe.consequence else 0]
    return outcome
