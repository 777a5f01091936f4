"""The libraries, and the part that each is in. The split was made before anything was scored."""

import ast
import importlib.util
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Library:
    part: str
    package: str

    @property
    def definitions(self) -> str:
        return f"{__package__}.{self.part}.{self.package}"

    @property
    def models(self) -> list[str]:
        """The public functions of its file of definitions, which is read and not imported."""
        path = Path(__file__).parent / self.part / f"{self.package}.py"
        nodes = ast.parse(path.read_bytes()).body
        return [n.name for n in nodes if isinstance(n, ast.FunctionDef) and n.name[0] != "_"]

    @property
    def is_scored(self) -> bool:
        """The analysis was developed on transformers, so its models only try the fixes."""
        return self.package != "transformers"

    @property
    def folder(self) -> Path:
        """Where an import would find it now."""
        spec = importlib.util.find_spec(self.package)
        if spec is None or spec.origin is None:
            raise SystemExit(f"{self.package} is not installed: see utils/breaks/requirements.txt")
        return Path(spec.origin).resolve().parent


PACKAGES = {
    "seen": [
        "diffusers",
        "kornia",
        "monai",
        "pytorch_metric_learning",
        "torchcrf",
        "ultralytics",
        "vector_quantize_pytorch",
        "transformers",
    ],
    "unseen": [
        "effdet",
        "lightly",
        "segmentation_models_pytorch",
        "speechbrain",
        "torch_geometric",
        "torchaudio",
        "x_transformers",
        "transformers",
    ],
}


def libraries_of(part: str) -> list[Library]:
    return [Library(part, package) for package in PACKAGES[part]]
