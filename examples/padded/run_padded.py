"""Calls a padded model with ONNX Runtime. `PaddedModel` serves any model; `main` shows it on one.

tensor-tidy fix mean_pool.onnxtxt --pad batch=2 --pad seq=8 -o padded.onnx
python run_padded.py padded.onnx

tensor-tidy fix mean_pool.onnxtxt --pad batch=2 --pad seq=4,8 -o 'pool-{seq}.onnx'
python run_padded.py pool-manifest.json
"""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

Array = NDArray[Any]
# An output's real size along each padded axis. None is a size that depends on data.
Sizes = Mapping[int, int | None]


def pick_bucket(manifest: Path, lengths: Mapping[str, int]) -> Path:
    """The first model that has room. A manifest lists the smallest first."""
    for model in json.loads(manifest.read_text())["models"]:
        if all(lengths[dimension] <= bound for dimension, bound in model["pad"].items()):
            return manifest.parent / str(model["path"])
    raise ValueError(f"no model in {manifest} has room for {dict(lengths)}")


def pad(name: str, real: Array, bounds: list[int]) -> Array:
    """Real data comes first along each axis. The rest may hold anything; here it is zeros."""
    if not all(isinstance(bound, int) for bound in bounds):
        raise ValueError(f"`{name}` has no fixed shape in this model: {bounds}")
    if real.ndim != len(bounds) or any(np.greater(real.shape, bounds)):
        raise ValueError(f"`{name}` has the shape {list(real.shape)}, which does not fit {bounds}")
    padded = np.zeros(bounds, real.dtype)
    padded[tuple(map(slice, real.shape))] = real
    return padded


def cut(name: str, results: Mapping[str, Array], sizes: Sizes) -> Array:
    """The real part of an output. `<name>_count` has one entry for each size left to the data."""
    padded = results[name]
    counted = sorted(axis for axis, size in sizes.items() if size is None)
    counts = results.get(f"{name}_count", ())
    if len(counted) != len(counts):
        raise ValueError(f"`{name}` has {len(counts)} sizes that depend on data: mark each as None")
    real = {axis: size for axis, size in sizes.items() if size is not None}
    real.update(zip(counted, counts, strict=True))
    for axis, size in real.items():
        # A count is the true size, even where `--bound` left too little room for it.
        if size > padded.shape[axis]:
            raise ValueError(f"`{name}` needs {size} along axis {axis}, which is past its bound")
        padded = padded.take(range(size), axis)
    return padded


class PaddedModel:
    def __init__(self, path: Path) -> None:
        self.session = ort.InferenceSession(path, providers=["CPUExecutionProvider"])
        self.bounds = {value.name: value.shape for value in self.session.get_inputs()}
        self.outputs = [value.name for value in self.session.get_outputs()]

    def run(
        self, inputs: Mapping[str, Array], lengths: Mapping[str, int], outputs: Mapping[str, Sizes]
    ) -> dict[str, Array]:
        """What the original model gives for `inputs`.

        `lengths` has the real size of each `--pad` dimension, by id. `outputs` names the results
        to return, each with its real sizes: `tensor-tidy shapes` on the original prints formulas
        for them.
        """
        feed = {name: pad(name, real, self.bounds[name]) for name, real in inputs.items()}
        for dimension, length in lengths.items():
            feed[f"{dimension}_length"] = np.array([length], np.int32)
        results = dict(zip(self.outputs, self.session.run(None, feed), strict=True))
        return {name: cut(name, results, sizes) for name, sizes in outputs.items()}


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit("usage: run_padded.py MODEL_OR_MANIFEST")
    x = np.arange(1, 13, dtype=np.float32).reshape(1, 3, 4)
    batch, seq, _ = x.shape
    lengths = {"batch": batch, "seq": seq}

    path = Path(sys.argv[1])
    model = PaddedModel(pick_bucket(path, lengths) if path.suffix == ".json" else path)
    for row in model.run({"x": x}, lengths, {"pooled": {0: batch}})["pooled"]:
        print(*(f"{value:g}" for value in row))


if __name__ == "__main__":
    main()
