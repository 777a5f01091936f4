"""Exports a PyTorch module, with the exporter that the end of its name picks."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers

from ..cards import Card

Make = Callable[[Card, Path], object]
Recipe = tuple[Card, Make]
Call = Callable[..., Any]
BATCH = "--dim batch=1"


@dataclass(frozen=True)
class Input:
    shape: tuple[int | str, ...]
    fill: Call = torch.rand


def tokens(shape: list[int]) -> Any:
    return torch.randint(3, 50, shape)


def ones(shape: list[int]) -> Any:
    return torch.ones(shape, dtype=torch.int64)


class Wrapper(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any, call: Call) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *tensors: Any) -> Any:
        return self.call(self.model, *tensors)


def export(
    card: Card, path: Path, model: Any, inputs: dict[str, Input], call: Call | None = None
) -> None:
    dynamo = card.name.partition("+")[0].endswith("_dynamo")
    # Both exporters specialise on a length of 1, and torch.export on a batch of 1 too.
    sizes = card.sizes(least=2) | {"batch": 2 if dynamo else 1}
    examples = tuple(
        each.fill([sizes[dim] if isinstance(dim, str) else dim for dim in each.shape])
        for each in inputs.values()
    )
    axes = {
        name: {axis: dim for axis, dim in enumerate(each.shape) if isinstance(dim, str)}
        for name, each in inputs.items()
    }
    options: dict[str, Any] = {"dynamic_axes": axes, "opset_version": 17}
    if dynamo:
        options = {"dynamic_shapes": (tuple(axes.values()),), "verbose": False}
    wrapper = Wrapper(model, call or (lambda module, *tensors: module(*tensors))).eval()
    with torch.no_grad():
        # Exporters drop or merge the zeros and ones that biases and norms start with.
        for parameter in [] if card.full_size else model.parameters():
            parameter += 0.02 * torch.randn_like(parameter)
        torch.onnx.export(
            wrapper, examples, path, input_names=list(inputs), dynamo=dynamo, **options
        )


def exported(build: Call, inputs: dict[str, Input], call: Call | None = None) -> Make:
    return lambda card, path: export(card, path, build(), inputs, call)


def first_output(model: Any, *tensors: Any) -> Any:
    return model(*tensors)[0]


def random_transformer(name: str, **settings: Any) -> Call:
    """Builds a class of the transformers package, with random weights."""

    def build() -> Any:
        kind = getattr(transformers, name)
        return kind(kind.config_class(**settings))

    return build
