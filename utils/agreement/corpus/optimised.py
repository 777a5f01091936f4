"""Small models with random weights, after ONNX Runtime's optimiser or quantisers."""

from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers import optimizer

from ..cards import Card
from .exporting import BATCH, Make, Recipe
from .language import NEXT_TOKEN, SENTENCE, decoder, encoder
from .vision import from_timm


def after(make: Make, change: Callable[[Path, Path], None]) -> Make:
    def both(card: Card, path: Path) -> None:
        make(card, path.with_stem("plain"))
        change(path.with_stem("plain"), path)

    return both


def fuse(source: Path, path: Path) -> None:
    fused = optimizer.optimize_model(str(source), "bert", num_heads=4, hidden_size=64, opt_level=0)
    fused.save_model_to_file(str(path))


def to_four_bits(source: Path, path: Path) -> None:
    quantiser = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
    quantiser.process()
    quantiser.model.save_model_to_file(str(path))


def calibrate(source: Path, path: Path) -> None:
    images = np.random.default_rng(0).random((4, 1, 3, 64, 64), np.float32)
    feeds = ({"image": image} for image in images)
    reader = SimpleNamespace(get_next=lambda: next(feeds, None))
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(source, path, reader, activation_type=unsigned)


RECIPES: list[Recipe] = [
    (
        Card("roberta_ts+fused", "RoBERTa with fused operators", SENTENCE),
        after(encoder("RobertaModel", attn_implementation="eager"), fuse),
    ),
    (
        Card("electra_ts+fused", "ELECTRA with fused operators", SENTENCE),
        after(encoder("ElectraModel", embedding_size=64), fuse),
    ),
    (
        Card("qwen2_ts+int4", "Qwen2 with a cache, and weights of four bits", NEXT_TOKEN),
        after(decoder("Qwen2ForCausalLM", num_key_value_heads=2), to_four_bits),
    ),
    (
        Card("efficientnet_ts+qdq", "timm's EfficientNet, calibrated to eight bits", BATCH),
        after(from_timm("test_efficientnet", 64), calibrate),
    ),
]
