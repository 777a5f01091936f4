"""YOLO's heads and losses, on a backbone of three convolutions."""

from typing import Any

import torch
from ultralytics.cfg import get_cfg
from ultralytics.nn import tasks

from ..steps import Step, call


def _train(kind: Any, head: str, arguments: list[Any], **targets: Any) -> Step:
    layers = [[-1, 1, "Conv", [16, 3, stride]] for stride in (4, 2, 2)]
    design = {"nc": 3, "kpt_shape": [2, 3], "backbone": layers}
    model = kind(design | {"head": [[[1, 2], 1, head, arguments]]}, verbose=False)
    model.args, model.nc = get_cfg(), 3
    batch = {
        "img": torch.rand(2, 3, 64, 64),
        "batch_idx": torch.tensor([0.0, 0, 1]),
        "cls": torch.tensor([[0.0], [1], [2]]),
        "bboxes": torch.rand(3, 4) / 4 + 0.35,
    }
    return call(model, batch | targets)


def detect() -> Step:
    return _train(tasks.DetectionModel, "Detect", ["nc"])


def segment() -> Step:
    masks = torch.randint(2, (2, 16, 16)).float()
    return _train(tasks.SegmentationModel, "Segment", ["nc", 4, 16], masks=masks)


def pose() -> Step:
    return _train(tasks.PoseModel, "Pose", ["nc", [2, 3]], keypoints=torch.rand(3, 2, 3))


def oriented_boxes() -> Step:
    return _train(tasks.OBBModel, "OBB", ["nc", 1], bboxes=torch.rand(3, 5) / 4 + 0.35)


def rt_detr() -> Step:
    return _train(tasks.RTDETRDetectionModel, "RTDETRDecoder", ["nc", 16, 8, 2, 2, 1, 16])
