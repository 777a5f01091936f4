"""Losses and miners, on a batch of embeddings."""

from typing import Any

import torch
from pytorch_metric_learning import losses, miners

from ..steps import Step, call


def _embed(loss: Any, miner: Any = None) -> Step:
    embeddings, labels = torch.randn(12, 8, requires_grad=True), torch.arange(12) % 3
    if miner is None:
        return call(loss, embeddings, labels)
    return Step(lambda: loss(embeddings, labels, miner(embeddings, labels)), loss, embeddings)


def triplet() -> Step:
    return _embed(losses.TripletMarginLoss(), miners.TripletMarginMiner())


def multi_similarity() -> Step:
    return _embed(losses.MultiSimilarityLoss(), miners.MultiSimilarityMiner())


def arcface() -> Step:
    return _embed(losses.ArcFaceLoss(3, 8))


def contrastive() -> Step:
    return _embed(losses.ContrastiveLoss(), miners.BatchHardMiner())


def nt_xent() -> Step:
    return _embed(losses.NTXentLoss())


def supervised_contrastive() -> Step:
    return _embed(losses.SupConLoss())


def circle() -> Step:
    return _embed(losses.CircleLoss())


def proxy_anchor() -> Step:
    return _embed(losses.ProxyAnchorLoss(3, 8))


def fast_ap() -> Step:
    return _embed(losses.FastAPLoss())


def margin() -> Step:
    return _embed(losses.MarginLoss(), miners.DistanceWeightedMiner())


def cross_batch_memory() -> Step:
    return _embed(losses.CrossBatchMemory(losses.ContrastiveLoss(), 8, memory_size=32))
