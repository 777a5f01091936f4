"""Quantisers, with the options of the library's examples."""

from typing import Any

import torch
import vector_quantize_pytorch as vq

from ..steps import Step, call


def _on_sequence(model: Any, **options: Any) -> Step:
    return call(model, torch.randn(2, 8, 8, requires_grad=True), **options)


def vector_quantize() -> Step:
    model = vq.VectorQuantize(
        dim=8, codebook_size=16, kmeans_init=True, dead_code_threshold_ratio=0.1
    )
    return _on_sequence(model)


def residual_vq() -> Step:
    model = vq.ResidualVQ(dim=8, num_quantizers=2, codebook_size=16, quantize_dropout=True)
    return _on_sequence(model)


def lookup_free() -> Step:
    mask = torch.arange(8) < torch.tensor([[8], [6]])
    return _on_sequence(vq.LFQ(dim=8, codebook_size=16), mask=mask)


def finite_scalar() -> Step:
    return _on_sequence(vq.FSQ(levels=[4, 3, 3], dim=8))


def residual_fsq() -> Step:
    model = vq.ResidualFSQ(dim=8, levels=[4, 3, 3], num_quantizers=2, quantize_dropout=True)
    return _on_sequence(model)


def sim_vq() -> Step:
    return _on_sequence(vq.SimVQ(dim=8, codebook_size=16))


def latent_quantize() -> Step:
    return call(vq.LatentQuantize(levels=[4, 3], dim=8), torch.randn(2, 8, 4, requires_grad=True))
