"""Transformers, in the wrappers that train them."""

from typing import Any

import torch
import x_transformers as xt

from ..steps import Step, call


def _network(kind: Any, **options: Any) -> Any:
    layers = kind(dim=16, depth=1, heads=2, **options)
    return xt.TransformerWrapper(num_tokens=20, max_seq_len=8, attn_layers=layers)


def _tokens(length: int = 8) -> Any:
    return torch.randint(1, 19, (2, length))


def autoregressive() -> Step:
    return call(
        xt.AutoregressiveWrapper(_network(xt.Decoder, rotary_pos_emb=True), mask_prob=0.15),
        _tokens(),
    )


def non_autoregressive() -> Step:
    return call(xt.NonAutoregressiveWrapper(_network(xt.Encoder), mask_id=19), _tokens())


def recurrent() -> Step:
    network = _network(xt.Decoder, rel_pos_bias=True)
    network.max_mem_len = 8
    return call(xt.XLAutoregressiveWrapper(network), _tokens(17))


def encoder_decoder() -> Step:
    sizes = {"num_tokens": 20, "depth": 1, "heads": 2, "max_seq_len": 8}
    both = {f"{side}_{key}": size for side in ("enc", "dec") for key, size in sizes.items()}
    mask = torch.arange(8) < torch.tensor([[8], [6]])
    return call(xt.XTransformer(dim=16, **both), _tokens(), _tokens(), mask=mask)
