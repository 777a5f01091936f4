"""Lists the ATen operators that the installed TorchTPU can and cannot run.

Needs the packages torch-tpu, torch and expecttest. With no TPU, set TPU_LIBRARY_PATH to the library
in the package xla-cpu-pjrt: the backend chooses its kernels in the same way on any PJRT plugin. Run
it with no network.
"""

import itertools
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from typing import Any

from .tables import Table

BACKEND = "PrivateUse1"
DEVICES = {"CPU", "CUDA"}
# A third kind, CompositeExplicitAutogradNonFunctional, mostly calls the operator's `out` overload.
COMPOSITES = {"CompositeImplicitAutograd", "CompositeExplicitAutograd"}
NO_KERNEL = re.compile(r"operator '(aten::\w+)[\w.]*' is not implemented for TPU")
SAMPLES = 12

Call = Callable[[], object]


def base(operator: str) -> str:
    """The name without namespace, overload or the underscore of an in-place form."""
    return re.sub(r"(?<!_)_$", "", operator.removeprefix("aten::").partition(".")[0])


@dataclass
class Outcomes:
    """The operators that were part of a call that ran, and those that led to a missing kernel."""

    # Of `ran`, those that were called directly. An inner one may have had operands on the CPU.
    outermost: set[str] = field(default_factory=set)
    ran: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)


@dataclass
class Verdicts:
    kernels: set[str]
    composed: set[str]
    no_kernel: set[str]
    dead_ends: set[str]


def judge(keys: Mapping[str, set[str]], outcomes: Outcomes) -> Verdicts:
    """`keys` has the dispatch keys of each overload. A composite that was never called, or that
    fails only with some arguments, gets no verdict."""
    kernels = {base(name) for name, own in keys.items() if BACKEND in own}
    needy = {base(name) for name, own in keys.items() if own & DEVICES and not own & COMPOSITES}
    return Verdicts(
        kernels=kernels,
        composed=(outcomes.ran - needy | outcomes.outermost) - outcomes.failed - kernels,
        no_kernel=needy - kernels - (outcomes.ran - outcomes.failed) - outcomes.outermost,
        dead_ends=outcomes.failed - outcomes.ran - kernels - needy,
    )


def start() -> Any:
    # Results that nothing reads are then never compiled.
    os.environ["TORCH_TPU_DEFER_AND_FUSE"] = "1"
    # Otherwise a call that fails can spoil the operands of later ones.
    os.environ["TORCH_TPU_INTERNAL_DISABLE_INPLACE_BUFFER_DONATION"] = "1"
    import torch
    from torch_tpu import _loader

    # The package registers itself only where it finds a chip.
    _loader._init_device("tpu")
    torch.ones(1).to("tpu")
    return torch


def dispatch_keys(torch: Any) -> dict[str, set[str]]:
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    return {
        name: {key for key in (BACKEND, *DEVICES, *COMPOSITES) if has_kernel(name, key)}
        for name in torch._C._dispatch_get_all_op_names()
        if name.startswith("aten::")
    }


def sample_calls(torch: Any) -> Iterator[Call]:
    """Calls on the samples of PyTorch's own tests."""
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.utils._pytree import tree_map_only

    for op in op_db:
        types = (torch.float32, torch.int64, torch.complex64)
        dtype = next((t for t in types if t in op.supported_dtypes("cpu")), None)
        if dtype is None:
            continue
        torch.manual_seed(0)
        samples = list(itertools.islice(op.sample_inputs("cpu", dtype), 20 * SAMPLES))
        for sample in samples[:: 1 + len(samples) // SAMPLES]:
            given = (sample.input, *sample.args), sample.kwargs
            # An empty operand often returns before any kernel is needed.
            if torch.is_tensor(sample.input) and sample.input.numel() == 0:
                continue
            try:
                args, kwargs = tree_map_only(torch.Tensor, lambda t: t.to("tpu"), given)
            except RuntimeError:  # A sparse operand.
                continue
            if "device" in kwargs or op.is_factory_function:
                kwargs["device"] = "tpu"
            for function in (op, *op.aliases):
                yield partial(function, *args, **kwargs)


def other_calls(torch: Any) -> Iterator[Call]:
    """Calls of composites that those samples leave out."""
    aten, nn, x = torch.ops.aten, torch.nn, torch.ones(2, 4).to("tpu")
    relu_rnn = partial(nn.RNN, nonlinearity="relu")
    for layer in (nn.RNN, relu_rnn, nn.RNNCell, nn.GRUCell, nn.LSTMCell):
        yield partial(layer(4, 4).to("tpu"), x)
    for name in ("bartlett_window", "blackman_window", "hamming_window", "hann_window", "rand"):
        yield partial(getattr(torch, name), 4, device="tpu")
    for name in ("kaiser_window", "fft_fftfreq", "fft_rfftfreq"):
        yield partial(getattr(aten, name), 4, device="tpu")
    yield partial(aten.affine_grid_generator, torch.ones(1, 2, 3).to("tpu"), [1, 1, 2, 2], False)
    yield partial(aten.max_pool1d, x, [2])
    yield partial(aten.nll_loss, x, torch.zeros(2, dtype=torch.int64).to("tpu"))
    yield partial(aten.rand_like, x)


def observe(torch: Any, call: Call, outcomes: Outcomes) -> None:
    """The profiler sees every operator, also those inside a composite."""
    from torch.autograd.profiler_legacy import profile

    error = None
    with profile() as trace:
        try:
            call()
        except Exception as raised:
            error = str(raised)
    events = [event for event in trace.function_events if event.name.startswith("aten::")]
    if error is None:
        outcomes.ran |= {base(event.name) for event in events}
        outcomes.outermost |= {base(event.name) for event in events if event.cpu_parent is None}
    elif missing := NO_KERNEL.search(error):
        event = next((e for e in reversed(events) if e.name == missing[1]), None)
        while event is not None:
            outcomes.failed.add(base(event.name))
            event = event.cpu_parent
    elif "DispatchStub: missing kernel" in error:
        outcomes.failed |= {base(event.name) for event in events[:1]}


def build(keys: Mapping[str, set[str]], outcomes: Outcomes, release: str) -> Table:
    verdicts = judge(keys, outcomes)
    spelled: defaultdict[str, set[str]] = defaultdict(set)
    for operator in keys:
        name = operator.removeprefix("aten::").partition(".")[0]
        spelled[base(name)] |= {name, base(name)}

    def names(bases: set[str]) -> list[str]:
        return [name for each in bases for name in spelled[each]]

    table = Table("torch-tpu-operators", "torch_tpu")
    table.source("dispatcher", f"{release}, the kernels that it registers", "measured")
    table.source("calls", f"{release}, run on the samples of PyTorch's tests", "measured")
    table.operators("supported", names(verdicts.kernels), "dispatcher")
    table.operators("supported", names(verdicts.composed), "calls")
    table.operators("missing", names(verdicts.no_kernel), "dispatcher")
    note = "PyTorch composes it from a step that has no TPU kernel"
    table.operators("missing", names(verdicts.dead_ends), "calls", note)
    return table


def main() -> None:
    torch = start()
    outcomes = Outcomes()
    with warnings.catch_warnings(action="ignore"):
        for call in itertools.chain(other_calls(torch), sample_calls(torch)):
            observe(torch, call, outcomes)
    release = f"torch-tpu {version('torch-tpu')} with torch {version('torch').partition('+')[0]}"
    build(dispatch_keys(torch), outcomes, release).write()


if __name__ == "__main__":
    main()
