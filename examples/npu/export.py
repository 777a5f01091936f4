"""Writes scorer.onnx, which takes a clip of any length."""

import torch
from model import Scorer

torch.manual_seed(0)
torch.onnx.export(
    Scorer().eval(),
    (torch.randn(1, 10, 16),),
    "scorer.onnx",
    output_names=["scores"],
    dynamic_shapes={"frames": {1: "time"}},
    external_data=False,
)
