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


RECIPES = {
    "pinned alone": ([f"--dim=sequence_length={TOKENS}"], pinned),
    "pinned, for hexagon": ([f"--dim=sequence_length={TOKENS}", "--target=hexagon"], pinned),
    "padded, for hexagon": ([f"--pad=sequence_length={TOKENS}", "--target=hexagon"], padded),
}


def embedding(model: Path, feed: Feed, length: int) -> Any:
    mean = ort.InferenceSession(model).run(None, feed)[0][0, :length].mean(0)
    return mean / np.linalg.norm(mean)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        original, static, small = minilm(folder), folder / "static.onnx", folder / "small.onnx"
        for title, (options, feed_of) in RECIPES.items():
            command = [sys.argv[1], "fix", str(original), "--dim", "batch_size=1", *options]
            subprocess.run([*command, "-o", static], check=True, stdout=subprocess.DEVNULL)
            samples = Samples([feed_of(length) for length in CALIBRATION_LENGTHS])
            config = get_qnn_qdq_config(static, samples, activation_type=QuantType.QUInt16)
            quantize(static, small, config)
            cosines = [
                embedding(original, sentence(length, length), length)
                @ embedding(small, feed_of(length), length)
                for length in TEST_LENGTHS
            ]
            print(f"{title}: cosines", *(f"{cosine:.3f}" for cosine in cosines), "at", TEST_LENGTHS)


if __name__ == "__main__":
    main()
