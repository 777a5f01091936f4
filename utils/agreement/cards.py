"""A whole model in the corpus: NAME.onnx, and NAME.json with the options that `fix` gets."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import onnx

from .cases import is_held_out


@dataclass(frozen=True)
class Card:
    name: str
    about: str
    options: str
    full_size: bool = False
    host_tail: bool = False

    def model(self, corpus: Path) -> Path:
        return side(corpus, is_held_out(self.name)) / f"{self.name}.onnx"

    def write(self, corpus: Path) -> None:
        self.model(corpus).with_suffix(".json").write_text(json.dumps(asdict(self), indent=1))

    def settings(self, *flags: str) -> dict[str, str]:
        words = self.options.split()
        pairs = zip(words[::2], words[1::2], strict=True)
        return dict(setting.split("=", 1) for flag, setting in pairs if flag in flags)

    def sizes(self, least: int = 0) -> dict[str, int]:
        """Each padded dimension is at its largest. A tie is a sum of other dimensions."""
        given = self.settings("--dim", "--pad")
        sizes = {name: max(int(size), least) for name, size in given.items() if size.isdigit()}
        for name in given.keys() - sizes.keys():
            sizes[name] = sum(sizes[term] for term in given[name].split("+"))
        return sizes

    def pinned(self, corpus: Path) -> onnx.ModelProto:
        """The model with the sizes of its inputs written in, and no other change."""
        model = onnx.load(self.model(corpus))
        sizes, shapes = self.sizes(), self.settings("--input-shape")
        for value in model.graph.input:
            for axis, dim in enumerate(value.type.tensor_type.shape.dim):
                if value.name in shapes:
                    dim.dim_value = int(shapes[value.name].split("x")[axis])
                elif dim.dim_param in sizes:
                    dim.dim_value = sizes[dim.dim_param]
                elif dim.dim_value <= 0:
                    raise SystemExit(f"{self.name}: no option sizes axis {axis} of {value.name}")
        return model


def side(corpus: Path, held_out: bool) -> Path:
    return corpus / ("held-out" if held_out else "open")


def read_cards(corpus: Path, held_out: bool) -> list[Card]:
    files = sorted(side(corpus, held_out).glob("*.json"))
    return [Card(**json.loads(file.read_text())) for file in files]
