"""Networks and losses for medical images."""

from typing import Any

import torch
from monai import losses
from monai.apps.detection.networks.retinanet_detector import RetinaNetDetector
from monai.apps.detection.networks.retinanet_network import RetinaNet
from monai.apps.detection.utils.anchor_utils import AnchorGeneratorWithAnchorShape
from monai.networks import nets

from ..steps import Step, call

ONE_HOT = {"to_onehot_y": True, "softmax": True}


def _segment(loss: Any, network: Any = None) -> Step:
    network = network or torch.nn.Conv2d(1, 3, 1)
    images, labels = torch.rand(2, 1, 16, 16), torch.randint(3, (2, 1, 16, 16))
    return Step(lambda: loss(network(images), labels), network, loss)


def _compare(loss: Any) -> Step:
    return call(loss, torch.rand(2, 1, 16, 16, requires_grad=True), torch.rand(2, 1, 16, 16))


def unet_dice_ce() -> Step:
    return _segment(losses.DiceCELoss(**ONE_HOT), nets.UNet(2, 1, 3, (4, 8), (2,)))


def segresnet_dice_focal() -> Step:
    network = nets.SegResNet(2, 8, 1, 3, blocks_down=(1, 1), blocks_up=(1,))
    return _segment(losses.DiceFocalLoss(weight=[1.0, 2.0, 2.0], **ONE_HOT), network)


def generalized_dice() -> Step:
    return _segment(losses.GeneralizedDiceLoss(**ONE_HOT))


def tversky() -> Step:
    return _segment(losses.TverskyLoss(**ONE_HOT))


def hausdorff() -> Step:
    return _segment(losses.HausdorffDTLoss(**ONE_HOT))


def wasserstein_dice() -> Step:
    return _segment(losses.GeneralizedWassersteinDiceLoss(1 - torch.eye(3)))


def unified_focal() -> Step:
    labels = torch.randint(2, (2, 1, 8, 8))
    scores = torch.rand(2, 2, 8, 8, requires_grad=True)
    return call(losses.AsymmetricUnifiedFocalLoss(to_onehot_y=True), scores, labels)


def ssim() -> Step:
    return _compare(losses.SSIMLoss(2))


def mutual_information() -> Step:
    return _compare(losses.GlobalMutualInformationLoss(kernel_type="b-spline"))


def cross_correlation() -> Step:
    return _compare(losses.LocalNormalizedCrossCorrelationLoss(2))


def contrastive() -> Step:
    return call(losses.ContrastiveLoss(), torch.randn(4, 8, requires_grad=True), torch.randn(4, 8))


def vqvae() -> Step:
    sizes = {"channels": (4,), "num_res_channels": (4,), "num_res_layers": 1}
    down, up = ((2, 4, 1, 1),), ((2, 4, 1, 1, 0),)
    model = nets.VQVAE(2, 1, 1, downsample_parameters=down, upsample_parameters=up, **sizes)
    return call(model, torch.rand(2, 1, 8, 8))


def voxelmorph() -> Step:
    model = nets.VoxelMorph(nets.VoxelMorphUNet(2, 2, 4, (4, 4), (4,)), 2, spatial_dims=2)
    return call(model, torch.rand(2, 1, 8, 8), torch.rand(2, 1, 8, 8))


def retinanet() -> Step:
    features = torch.nn.Conv2d(1, 8, 4, 4)
    model = RetinaNetDetector(
        RetinaNet(2, 2, 1, features), AnchorGeneratorWithAnchorShape((1,), ((6, 6),))
    )
    model.set_atss_matcher(num_candidates=4)
    model.set_hard_negative_sampler(batch_size_per_image=8, positive_fraction=0.5)
    targets = [{"boxes": torch.tensor([[2.0, 2, 9, 9]]), "labels": torch.tensor([1])}]
    return call(model, torch.rand(1, 1, 16, 16), targets)
