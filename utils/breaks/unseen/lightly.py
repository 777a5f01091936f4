"""Losses for self-supervised learning, on the projections of two views."""

from typing import Any

import torch
from lightly import loss

from ..steps import Step, call


def _views(*shape: int) -> list[Any]:
    return [torch.randn(shape or (4, 8), requires_grad=True) for _ in range(2)]


def simclr() -> Step:
    return call(loss.NTXentLoss(), *_views())


def moco() -> Step:
    return call(loss.NTXentLoss(memory_bank_size=(16, 8)), *_views())


def barlow_twins() -> Step:
    return call(loss.BarlowTwinsLoss(), *_views())


def vicreg() -> Step:
    return call(loss.VICRegLoss(), *_views())


def vicreg_local() -> Step:
    features = list(zip(_views(), _views(4, 3, 3, 8), strict=True))
    grids = [torch.rand(4, 3, 3, 2), torch.rand(4, 3, 3, 2)]
    criterion = loss.VICRegLLoss(num_matches=(4, 2))
    return Step(lambda: criterion(features, grids), *features[0], *features[1])


def dino() -> Step:
    teacher, student = _views(), _views()
    criterion = loss.DINOLoss(output_dim=8)
    return Step(lambda: criterion(teacher, student), criterion, *student)


def ibot() -> Step:
    return call(loss.IBOTPatchLoss(output_dim=8), *_views(), torch.eye(2).bool().repeat(2, 1, 1))


def swav() -> Step:
    views, criterion = _views(), loss.SwaVLoss()
    return Step(lambda: criterion(views, []), *views)


def decoupled() -> Step:
    return call(loss.DCLLoss(), *_views())


def msn() -> Step:
    return call(loss.MSNLoss(), *_views(), torch.randn(6, 8))


def whitening() -> Step:
    return call(loss.WMSELoss(embedding_dim=4, w_size=8), _views(16, 4)[0])
