"""Segmentation networks and their losses."""

from typing import Any

import segmentation_models_pytorch as smp
import torch

from ..steps import Step


def _segment(loss: Any, network: Any = None, classes: int = 3) -> Step:
    network = network or torch.nn.Conv2d(3, classes, 1)
    images, labels = torch.rand(2, 3, 16, 16), torch.randint(max(classes, 2), (2, 16, 16))
    return Step(lambda: loss(network(images), labels), network)


def unet_dice() -> Step:
    network = smp.Unet("resnet18", 2, None, decoder_channels=(8, 8), classes=3)
    return _segment(smp.losses.DiceLoss("multiclass"), network)


def jaccard() -> Step:
    return _segment(smp.losses.JaccardLoss("multiclass"))


def focal() -> Step:
    return _segment(smp.losses.FocalLoss("multiclass", ignore_index=255))


def lovasz() -> Step:
    return _segment(smp.losses.LovaszLoss("multiclass", ignore_index=255))


def lovasz_binary() -> Step:
    return _segment(smp.losses.LovaszLoss("binary"), classes=1)


def tversky() -> Step:
    return _segment(smp.losses.TverskyLoss("multiclass"))


def soft_cross_entropy() -> Step:
    return _segment(smp.losses.SoftCrossEntropyLoss(smooth_factor=0.1))
