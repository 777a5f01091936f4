"""Vision models at reduced depth and width, with random weights."""

from typing import Any

import timm
import torch
from torchvision import models, ops
from torchvision.models import detection
from torchvision.models.video import resnet as video
from transformers import Dinov2Config, ResNetConfig

from ..cards import Card
from .exporting import BATCH, Input, Make, Recipe, exported, first_output, random_transformer

FREE_IMAGE = {"image": Input(("batch", 3, "height", "width"))}
SIZES = f"{BATCH} --dim height=64 --dim width=64"
ONE_IMAGE = {"image": Input((3, 64, 64))}


def image(side: int) -> dict[str, Input]:
    return {"image": Input(("batch", 3, side, side))}


def from_timm(name: str, side: int, **settings: Any) -> Make:
    return exported(lambda: timm.create_model(name, num_classes=10, **settings), image(side))


def shufflenet() -> Any:
    return models.ShuffleNetV2([2, 2, 2], [16, 32, 64, 128, 128], num_classes=10)


def espcn() -> Any:
    nn = torch.nn
    layers = [nn.Conv2d(3, 32, 5, padding=2), nn.Tanh(), nn.Conv2d(32, 16, 3, padding=1), nn.Tanh()]
    return nn.Sequential(*layers, nn.Conv2d(16, 27, 3, padding=1), nn.PixelShuffle(3))


def backbone() -> Any:
    """Three layers with a stride of 8, for torchvision's heads."""
    widths = (3, 16), (16, 32), (32, 32)
    layers = torch.nn.Sequential(*(ops.Conv2dNormActivation(*pair, stride=2) for pair in widths))
    layers.out_channels = 32
    return layers


def deeplab() -> Any:
    head = models.segmentation.deeplabv3.DeepLabHead(32, 5, atrous_rates=(2, 4))
    features = models._utils.IntermediateLayerGetter(backbone(), {"2": "out"})
    return models.segmentation.DeepLabV3(features, head)


def detector(kind: Any, ratios: tuple[float, ...], **settings: Any) -> Make:
    def build() -> Any:
        anchors = detection.anchor_utils.AnchorGenerator(((16,),), (ratios,))
        key = "rpn_anchor_generator" if kind is detection.FasterRCNN else "anchor_generator"
        return kind(backbone(), min_size=64, max_size=64, **{key: anchors}, **settings)

    return exported(build, ONE_IMAGE, lambda model, pixels: tuple(model([pixels])[0].values()))


def faster_rcnn() -> Make:
    def make(card: Card, path: Any) -> None:
        heads = {
            "box_roi_pool": ops.MultiScaleRoIAlign(["0"], 3, 2),
            "box_head": detection.faster_rcnn.TwoMLPHead(32 * 9, 32),
            "box_predictor": detection.faster_rcnn.FastRCNNPredictor(32, 3),
        }
        limits = {"rpn_pre_nms_top_n_test": 32, "rpn_post_nms_top_n_test": 8}
        detector(detection.FasterRCNN, (0.5, 1, 2), **heads, **limits)(card, path)

    return make


def r2plus1d() -> Any:
    block = video.BasicBlock(64, 64, video.Conv2Plus1D)
    return torch.nn.Sequential(video.R2Plus1dStem(), block, torch.nn.AdaptiveAvgPool3d(1))


def boxes(model: Any, pixels: Any) -> Any:
    result = model(pixels)
    return result.logits, result.pred_boxes


def deformable_detr() -> Any:
    resnet = ResNetConfig(
        embedding_size=16,
        hidden_sizes=[16, 32, 32],
        depths=[1, 1, 1],
        out_features=["stage2", "stage3"],
    )
    sizes = {"d_model": 32, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64, "num_queries": 10}
    layers = {"encoder_layers": 1, "decoder_layers": 2, "num_feature_levels": 2}
    name = "DeformableDetrForObjectDetection"
    return random_transformer(name, backbone_config=resnet, **sizes, **layers)()


def depth_anything() -> Any:
    dino = Dinov2Config(
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        image_size=56,
        out_indices=[1, 2],
        reshape_hidden_states=False,
    )
    neck = {"neck_hidden_sizes": [16, 32], "reassemble_factors": [4, 2], "fusion_hidden_size": 16}
    name = "DepthAnythingForDepthEstimation"
    return random_transformer(name, backbone_config=dino, reassemble_hidden_size=32, **neck)()


NMS = {"num_classes": 3, "score_thresh": 0.005, "topk_candidates": 50, "detections_per_img": 10}
RECIPES: list[Recipe] = [
    (
        Card("swin_dynamo", "torchvision's Swin: shifted windows", BATCH),
        exported(
            lambda: models.SwinTransformer([4, 4], 32, [2, 2], [2, 4], [4, 4], num_classes=10),
            image(64),
        ),
    ),
    (
        Card("swin2sr_ts", "Swin2SR: windows, and a pixel shuffle", BATCH),
        exported(
            random_transformer(
                "Swin2SRForImageSuperResolution",
                image_size=16,
                embed_dim=32,
                depths=[2],
                num_heads=[2],
                window_size=4,
            ),
            image(16),
            first_output,
        ),
    ),
    (
        Card("maxvit_ts", "torchvision's MaxViT: block and grid attention", BATCH),
        exported(lambda: models.MaxVit((64, 64), 16, 4, [32, 64], [1, 1], 16, 0), image(64)),
    ),
    (
        Card("shufflenet_v2_dynamo", "ShuffleNet V2: channel shuffles", BATCH),
        exported(shufflenet, image(64)),
    ),
    (
        Card("espcn_ts", "ESPCN: a pixel shuffle", f"{BATCH} --pad height=32 --pad width=32"),
        exported(espcn, FREE_IMAGE),
    ),
    (
        Card("convnext_v2_dynamo", "timm's ConvNeXt V2: global response norm", BATCH),
        from_timm("convnextv2_atto", 64, depths=(1, 1, 1, 1), dims=(16, 32, 48, 64)),
    ),
    (
        Card("efficientvit_ts", "timm's EfficientViT: linear attention", BATCH),
        from_timm("efficientvit_b0", 64, depths=(1, 1, 1, 1, 1), head_widths=(64, 64)),
    ),
    (
        Card("xcit_ts", "timm's XCiT: attention across channels", BATCH),
        from_timm("xcit_nano_12_p16_224", 64, depth=2, embed_dim=64),
    ),
    (
        Card("eva02_dynamo", "timm's EVA-02: rotary positions in two axes", BATCH),
        from_timm("eva02_tiny_patch14_224", 56, img_size=56, depth=2, embed_dim=48),
    ),
    (
        Card("mobilevit_ts", "MobileViT: unfolds and folds patches", BATCH),
        exported(
            random_transformer(
                "MobileViTForImageClassification",
                hidden_sizes=[16, 16, 16],
                neck_hidden_sizes=[8, 8, 16, 16, 16, 16, 32],
            ),
            image(64),
            first_output,
        ),
    ),
    (
        Card("segformer_ts", "SegFormer: segmentation", SIZES),
        exported(
            random_transformer(
                "SegformerForSemanticSegmentation",
                depths=[1, 1, 1, 1],
                hidden_sizes=[16, 32, 40, 64],
                decoder_hidden_size=32,
            ),
            FREE_IMAGE,
            first_output,
        ),
    ),
    (
        Card("deeplab_v3_dynamo", "DeepLabV3: atrous pyramid pooling", SIZES),
        exported(deeplab, FREE_IMAGE, lambda model, pixels: model(pixels)["out"].argmax(1)),
    ),
    (
        Card("depth_anything_dynamo", "Depth Anything: transposed convolutions, resizes", BATCH),
        exported(depth_anything, image(56), first_output),
    ),
    (
        Card("deformable_detr_ts", "Deformable DETR: deformable attention", BATCH),
        exported(deformable_detr, image(64), boxes),
    ),
    (
        Card("raft_ts", "RAFT-small, one update: optical flow by GridSample", BATCH),
        exported(
            models.optical_flow.raft_small,
            image(128) | {"next_image": Input(("batch", 3, 128, 128))},
            lambda model, *pair: model(*pair, num_flow_updates=1)[-1],
        ),
    ),
    (
        Card("r2plus1d_dynamo", "R(2+1)D's first block: video", BATCH),
        exported(r2plus1d, {"clip": Input(("batch", 3, 4, 16, 16))}),
    ),
    (
        Card("retinanet_ts", "RetinaNet, with its NMS", "", host_tail=True),
        detector(detection.RetinaNet, (0.5, 1, 2), **NMS),
    ),
    (
        Card("fcos_ts", "FCOS, with its NMS", "", host_tail=True),
        detector(detection.FCOS, (1,), **NMS),
    ),
    (
        Card("faster_rcnn_ts", "Faster R-CNN: an NMS in each stage", "", host_tail=True),
        faster_rcnn(),
    ),
]
