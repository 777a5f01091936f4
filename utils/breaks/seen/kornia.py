"""Losses, differentiable geometry, augmentations and features."""

from typing import Any

import kornia
import torch

from ..steps import Step, call


def _images(channels: int = 3, size: int = 16) -> Any:
    return torch.rand(2, channels, size, size, requires_grad=True)


def _segment(loss: Any) -> Step:
    return call(loss, _images(), torch.randint(3, (2, 16, 16)))


def dice() -> Step:
    return _segment(kornia.losses.DiceLoss())


def focal() -> Step:
    return _segment(kornia.losses.FocalLoss(alpha=0.5, reduction="mean"))


def lovasz() -> Step:
    return _segment(kornia.losses.LovaszSoftmaxLoss())


def hausdorff() -> Step:
    return call(kornia.losses.HausdorffERLoss(k=2), _images(), torch.randint(3, (2, 1, 16, 16)))


def ssim() -> Step:
    return call(kornia.losses.SSIMLoss(5), _images(), _images())


def random_affine() -> Step:
    return call(kornia.augmentation.RandomAffine(15.0, p=0.8), _images())


def colour_jitter() -> Step:
    return call(kornia.augmentation.ColorJitter(0.1, 0.1, 0.1, 0.1), _images())


def resized_crop() -> Step:
    return call(kornia.augmentation.RandomResizedCrop((8, 8)), _images())


def random_erasing() -> Step:
    return call(kornia.augmentation.RandomErasing(p=0.8), _images())


def mixup() -> Step:
    return call(kornia.augmentation.RandomMixUpV2(), _images())


def homography_warper() -> Step:
    homography = (torch.eye(3) + torch.randn(2, 3, 3) / 20).requires_grad_()
    return call(kornia.geometry.HomographyWarper(16, 16), _images(), homography)


def homography_fit() -> Step:
    source, target = torch.rand(2, 8, 2, requires_grad=True), torch.rand(2, 8, 2)
    return Step(lambda: kornia.geometry.find_homography_dlt(source, target), source)


def canny() -> Step:
    return call(kornia.filters.Canny(), _images())


def descriptor_matcher() -> Step:
    first, second = torch.randn(8, 4, requires_grad=True), torch.randn(8, 4)
    return call(kornia.feature.DescriptorMatcher("smnn", 0.95), first, second)
