"""How well MiniLM survives quantisation after `fix`: calibration.py TENSOR_TIDY"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from models import TOKENS, minilm
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize
from onnxruntime.quantization.execution_providers.qnn import get_qnn_qdq_config

Feed = dict[str, Any]
CALIBRATION_LENGTHS = (8, 24, 60, 100, 128)
TEST_LENGTHS = (12, 40, 90)


class Samples(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, feeds: list[Feed]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def sentence(length: int, room: int) -> Feed:
    """Random tokens between [CLS] and [SEP], padded with zeros as a tokenizer pads."""
    words = np.random.default_rng(length).integers(2000, 20_000, length - 2)
    tokens = np.pad([101, *words, 102], (0, room - length))[None]
    mask = (tokens > 0).astype(np.int64)
    return {"input_ids": tokens, "attention_mask": mask, "token_type_ids": mask * 0}


def padded(length: int) -> Feed:
    return sentence(length, TOKENS) | {"sequence_length_length": np.array([length], np.int32)}


def pinned(length: int) -> Feed:
    return sentence(length, TOKENS)


PIN, PAD = (f"{flag}=sequence_length={TOKENS}" for flag in ("--dim", "--pad"))
RECIPES = {
    "pinned alone": ([PIN], pinned, QuantType.QUInt8),
    "pinned, for hexagon": ([PIN, "--target=hexagon"], pinned, QuantType.QUInt8),
    "padded, for hexagon": ([PAD, "--target=hexagon"], padded, QuantType.QUInt8),
    "the same, 16-bit weights": ([PAD, "--target=hexagon"], padded, QuantType.QUInt16),
}


def embedding(model: Path, feed: Feed, length: int) -> Any:
    mean = ort.InferenceSession(model).run(None, feed)[0][0, :length].mean(0)
    return mean / np.linalg.norm(mean)


def cosines(
    original: Path,
    folder: Path,
    options: list[str],
    calibration: list[Feed],
    tests: dict[int, Feed],
    weights: Any = QuantType.QUInt8,
) -> list[str]:
    """Of the quantised model's embeddings with the original's, at each length in `tests`."""
    static, small = folder / "static.onnx", folder / "small.onnx"
    command = [sys.argv[1], "fix", str(original), "--dim", "batch_size=1", *options]
    subprocess.run([*command, "-o", str(static)], check=True, stdout=subprocess.DEVNULL)
    config = get_qnn_qdq_config(
        static, Samples(calibration), activation_type=QuantType.QUInt16, weight_type=weights
    )
    quantize(static, small, config)
    return [
        f"{embedding(original, sentence(n, n), n) @ embedding(small, feed, n):.3f}"
        for n, feed in tests.items()
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        original = minilm(folder)
        print("Cosines at", TEST_LENGTHS, "tokens")
        for title, (options, feed_of, weights) in RECIPES.items():
            calibration = [feed_of(length) for length in CALIBRATION_LENGTHS]
            tests = {length: feed_of(length) for length in TEST_LENGTHS}
            print(f"{title}:", *cosines(original, folder, options, calibration, tests, weights))
        # What the rounding of the weights alone leaves: a model for each length masks nothing.
        best = []
        for n in TEST_LENGTHS:
            whole = sentence(n, n)
            best += cosines(original, folder, [f"--dim=sequence_length={n}"], [whole], {n: whole})
        print("no masked token:", *best)


if __name__ == "__main__":
    main()
