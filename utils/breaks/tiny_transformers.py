"""Shrinks the models of transformers, and makes their inputs."""

from typing import Any

import torch
import transformers

SIZES = {
    32: "hidden_size d_model n_embd embedding_size intermediate_size d_ff ffn_dim encoder_ffn_dim "
    "decoder_ffn_dim moe_intermediate_size shared_expert_intermediate_size",
    1: "num_hidden_layers num_layers num_decoder_layers encoder_layers decoder_layers n_layer "
    "num_encoder_layers",
    2: "num_attention_heads num_key_value_heads num_heads encoder_attention_heads n_head "
    "decoder_attention_heads num_experts_per_tok",
    4: "num_experts num_local_experts",
    16: "head_dim d_kv",
    99: "vocab_size decoder_vocab_size",
}
TOKENS = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2, "decoder_start_token_id": 2}
SPEECH = {
    "conv_dim": (8, 8),
    "conv_stride": (4, 4),
    "conv_kernel": (8, 4),
    "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 2,
}


def tiny(name: str, **options: Any) -> Any:
    """The class of that name, with its default settings apart from sizes and `options`."""
    model = getattr(transformers, name)
    defaults = model.config_class().to_dict()
    small = {key: size for size, keys in SIZES.items() for key in keys.split()} | TOKENS
    small = {key: size for key, size in small.items() if defaults.get(key) is not None}
    return model(model.config_class(**small | options))


def padding(length: int) -> Any:
    """The mask of a batch of two, the second of which is padded."""
    return (torch.arange(length) < torch.tensor([[length], [length * 3 // 4]])).long()


def tokens(length: int = 8) -> Any:
    return torch.randint(3, 30, (2, length))


def text(length: int = 8) -> dict[str, Any]:
    mask = padding(length)
    ids = tokens(length).masked_fill(mask == 0, TOKENS["pad_token_id"])
    return {"input_ids": ids, "attention_mask": mask, "labels": ids.masked_fill(mask == 0, -100)}


def speech() -> dict[str, Any]:
    return {"input_values": torch.randn(2, 800), "attention_mask": padding(800)}
