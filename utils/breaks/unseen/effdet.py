"""EfficientDet, with its labelling of anchors and its loss."""

from typing import Any

import effdet
import torch

from ..steps import Step, call


def _train(**options: Any) -> Step:
    config = effdet.get_efficientdet_config("efficientdet_d0")
    config.update(backbone_name="test_efficientnet", backbone_args={}, backbone_indices=(2, 3, 4))
    config.update(image_size=(64, 64), num_classes=3, fpn_channels=8, max_level=5, num_levels=3)
    config.update(fpn_cell_repeats=1, box_class_repeats=1, **options)
    model = effdet.DetBenchTrain(effdet.EfficientDet(config, pretrained_backbone=False))
    boxes = torch.tensor([[4.0, 4, 36, 40], [20, 24, 60, 56]]).repeat(2, 1, 1)
    targets = {"bbox": boxes, "cls": torch.tensor([[1.0, 2], [3, -1]])}
    return call(model, torch.rand(2, 3, 64, 64), targets)


def efficientdet() -> Step:
    return _train()
