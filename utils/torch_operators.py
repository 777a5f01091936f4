"""Writes targets/frameworks/torch-operators.toml from the installed PyTorch. It needs no GPU.

    python utils/torch_operators.py [OUTPUT]

Each function is called as PyTorch's own tests call it, and the dispatcher shows which of the
operators that it reaches need a kernel from the backend.
"""

import json
import sys
import textwrap
import unittest
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

Call = partial[Any]
Parts = frozenset[str]
FRAMEWORKS = Path(__file__).resolve().parents[1] / "targets" / "frameworks"
RELEASE = f"pytorch/pytorch@v{torch.__version__.split('+')[0]}"
NAMESPACES = [
    ("", functional),
    ("", torch),
    ("", torch.Tensor),
    ("fft_", torch.fft),
    ("linalg_", torch.linalg),
    ("special_", torch.special),
]
SAMPLES = 24

# Besides the views, every backend has these: they allocate, fill, copy or describe a tensor.
# `equal` is a read by the host, and is reported as one.
EVERYWHERE = {
    "_assert_tensor_metadata", "_copy_from", "_efficientzerotensor", "_linalg_check_errors",
    "_local_scalar_dense", "_to_copy", "_unsafe_view", "arange", "cat", "clone", "copy", "empty",
    "empty_like", "empty_permuted", "empty_strided", "equal", "fill", "is_pinned", "is_set_to",
    "new_empty", "new_empty_strided", "repeat", "resize", "resize_as", "set", "zero",
}  # fmt: skip
# Their composite kernels choose by the device, or are a last resort that backends replace.
KEPT_WHOLE = {"convolution", "index_put", "native_group_norm", "native_layer_norm"}
# The solver gives one name to `Tensor.unfold`, a view, and to `nn.functional.unfold`.
AMBIGUOUS = {"unfold"}
# PyTorch 2.14 has dropped these, but older code still calls them.
REMOVED = {"cholesky": "cholesky", "qr": "linalg_qr"}


def ordinary_calls() -> dict[str, Call]:
    """For the functions that have no samples, or whose samples are mostly of unusual forms."""
    image, square, row = torch.ones(2, 4, 4, 4), torch.eye(4) + 1, torch.ones(4)
    labels, volume = torch.arange(4), image[None]
    forms: dict[str, tuple[Any, ...]] = {
        "adaptive_max_pool1d_with_indices max_pool1d_with_indices": (square, 2),
        "adaptive_max_pool2d_with_indices interpolate upsample upsample_nearest": (image, 2),
        "adaptive_max_pool3d_with_indices": (volume, 2),
        "affine_grid": (torch.ones(2, 2, 3), [2, 4, 4, 4]),
        "alpha_dropout dropout dropout2d feature_alpha_dropout feature_dropout": (image, 0.5, True),
        "bartlett_window blackman_window hamming_window hann_window kaiser_window": (4,),
        "batch_norm": (image, row, row, row, row, True),
        "convolution": (image, image, None, [1, 1], [0, 0], [1, 1], False, [0, 0], 1),
        "cross_entropy nll_loss": (square, labels),
        "dropout1d gumbel_softmax max min norm rand_like": (square,),
        "dropout3d": (volume,),
        "einsum": ("bij,bjk->bik", image[0], image[0]),
        "fake_quantize_per_channel_affine": (square, row, labels.int(), 0, 0, 255),
        "fake_quantize_per_tensor_affine": (square, 0.1, 0, 0, 255),
        "fft_fftfreq fft_rfftfreq rand": (4,),
        "fold": (square, 3, 2),
        "lp_pool1d": (square, 2, 2),
        "lp_pool2d": (image, 2, 2),
        "lp_pool3d": (volume, 2, 2),
        "one_hot": (labels, 4),
        "pad": (image, (1, 1)),
        "unique vander": (row,),
    }
    functions = public_functions()
    return {
        name: partial(functions[name], *arguments)
        for names, arguments in forms.items()
        for name in names.split()
    }


@cache
def public_functions() -> dict[str, Callable[..., Any]]:
    """By the name that the solver gives them. The first namespace wins, and the plain form."""
    functions: dict[str, Callable[..., Any]] = {}
    for prefix, space in NAMESPACES:
        for name in sorted(dir(space)):
            function = getattr(space, name, None)
            if not name.startswith("_") and callable(function) and not isinstance(function, type):
                functions.setdefault(prefix + name.rstrip("_"), function)
    return functions


def has(operator: Any, key: str) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), key))


def base_name(operator: Any) -> str:
    name: str = operator.overloadpacket.__name__
    return name if name.endswith("__") else name.rstrip("_")


def composite_key(operator: Any) -> str | None:
    """The kernel that runs on a backend that has none of its own, if that only calls others."""
    kinds = ["ImplicitAutograd", "ExplicitAutograd", "ExplicitAutogradNonFunctional"]
    return next((f"Composite{kind}" for kind in kinds if has(operator, f"Composite{kind}")), None)


def is_everywhere(operator: Any) -> bool:
    tags = {torch.Tag.inplace_view, torch.Tag.view_copy}
    return bool(operator.is_view or tags & set(operator.tags) or base_name(operator) in EVERYWHERE)


def kernels() -> set[str]:
    """The operators of which some overload has a kernel for the CPU and no composite one."""
    names = set()
    for full in torch._C._dispatch_get_all_op_names():
        if full.startswith("aten::"):
            name, _, overload = full.removeprefix("aten::").partition(".")
            operator = getattr(getattr(torch.ops.aten, name), overload or "default")
            if has(operator, "CPU") and not composite_key(operator) and not is_everywhere(operator):
                names.add(base_name(operator))
    return names


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    """Follows the composite kernels, and notes the operators in which they end."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: set[str] = set()

    def __torch_dispatch__(self, operator: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if operator.namespace != "aten" or is_everywhere(operator):
            return operator(*args, **kwargs)
        key = composite_key(operator)
        if key and base_name(operator) not in KEPT_WHOLE:
            before = set(self.parts)
            try:
                with self:
                    return operator._op_dk(getattr(torch.DispatchKey, key), *args, **kwargs)
            except RuntimeError as error:
                # Python has unwrapped a number that stood for a tensor, as in `x // 2`.
                if "Expected a value of type 'Tensor'" not in str(error):
                    raise
                self.parts = before
        self.parts.add(base_name(operator))
        return operator(*args, **kwargs)


def observe(call: Call) -> Parts | None:
    """Prefers the meta device, on which no function takes a path that only the CPU has."""
    for device in ["meta", "cpu"]:
        try:
            move = partial(torch.Tensor.to, device=device, copy=True)
            args, kwargs = tree_map_only(torch.Tensor, move, (call.args, call.keywords))
            with torch.no_grad(), Recorder() as recorder:
                call.func(*args, **kwargs)
            return frozenset(recorder.parts)
        except Exception:  # Many calls need values, and a guessed one may be simply wrong.
            continue
    return None


def sampled_calls() -> dict[str, list[Call]]:
    # The samples' module imports expecttest, for the sake of a base class that is not used here.
    stand_in = ModuleType("expecttest")
    vars(stand_in)["TestCase"] = unittest.TestCase
    sys.modules.setdefault("expecttest", stand_in)
    from torch.testing._internal.common_methods_invocations import op_db

    calls: dict[str, list[Call]] = defaultdict(list)
    for info in sorted(op_db, key=lambda info: info.variant_test_name):
        types = [torch.float32, torch.int64, torch.complex64]
        dtype = next((dtype for dtype in types if dtype in info.supported_dtypes("cpu")), None)
        names = [
            path.removeprefix("nn.functional.").replace(".", "_").rstrip("_")
            for path in [info.name, *(alias.name for alias in info.aliases)]
        ]
        names = [name for name in names if name in public_functions() and name not in calls]
        if not dtype or not names:
            continue
        torch.manual_seed(0)
        samples = (
            partial(info.op, sample.input, *sample.args, **sample.kwargs)
            for sample in info.sample_inputs("cpu", dtype)
        )
        chosen = list(islice(filter(is_ordinary, samples), SAMPLES))
        calls.update(dict.fromkeys(names, chosen))
    return calls


def is_ordinary(call: Call) -> bool:
    """Functions take short cuts for tensors with no element, or only one."""
    tensors = [leaf for leaf in tree_leaves(call.args) if isinstance(leaf, torch.Tensor)]
    return not tensors or (tensors[0].numel() > 1 and all(tensor.numel() for tensor in tensors))


def guessed_calls(name: str) -> Iterator[Call]:
    """Only an ATen operator is called on a guess: other functions may change PyTorch's state."""
    if hasattr(torch.ops.aten, name):
        for count in [1, 2, 3]:
            yield partial(public_functions()[name], *[torch.eye(4) + 1] * count)


def needs() -> dict[str, Parts]:
    """What each function needs in most of its calls. One that no call succeeds for is left out."""
    ordinary, sampled, own = ordinary_calls(), sampled_calls(), kernels()
    result = {name: frozenset([part]) for name, part in REMOVED.items()}
    for name in sorted(public_functions().keys() - AMBIGUOUS):
        if name in ordinary:
            parts = observe(ordinary[name])
            if parts is None:
                sys.exit(f"{name}: its call in ordinary_calls fails")
        else:
            calls = sampled.get(name) or guessed_calls(name)
            seen = Counter(parts for parts in map(observe, calls) if parts is not None)
            parts = max(seen, key=seen.__getitem__, default=None)
            # Unless no call reaches it, as when only the `out` form has a kernel.
            if name in own and (not seen or any(name in parts for parts in seen)):
                parts = frozenset([name])
        if parts:
            result[name] = parts
    return dict(sorted(result.items()))


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    table = needs()
    own = [name for name, parts in table.items() if parts == {name}]
    lines = [
        "# Generated by utils/torch_operators.py. Do not edit.",
        "format = 1",
        "",
        "[source.dispatcher]",
        f'ref = "{RELEASE} run on the meta device and the CPU by utils/torch_operators.py"',
        'evidence = "measured"',
        "",
        "[operators]",
        "own = [",
        textwrap.indent(textwrap.fill(json.dumps(own)[1:-1] + ",", 118), "  "),
        "]",
        "",
        "[parts]",
        *(f"{name} = {json.dumps(sorted(table[name]))}" for name in table if name not in own),
    ]
    output = Path(sys.argv[1]) if len(sys.argv) > 1 else FRAMEWORKS / "torch-operators.toml"
    output.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
