"""Text encoders and decoders, narrow and two layers deep, with random weights."""

from typing import Any

import torch
from transformers import DynamicCache

from ..cards import Card
from .exporting import (
    BATCH,
    Call,
    Input,
    Make,
    Recipe,
    export,
    exported,
    ones,
    random_transformer,
    tokens,
)

SENTENCE = f"{BATCH} --pad seq=32"
NEXT_TOKEN = f"{BATCH} --dim seq=1 --pad past=31 --dim total=past+seq"
TEXT = {
    "input_ids": Input(("batch", "seq"), tokens),
    "attention_mask": Input(("batch", "seq"), ones),
}
SMALL = {
    "vocab_size": 128,
    "hidden_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 128,
    "max_position_embeddings": 128,
    "pad_token_id": 1,
    "bos_token_id": 0,
    "eos_token_id": 2,
}


def encode(model: Any, ids: Any, mask: Any) -> Any:
    return model(input_ids=ids, attention_mask=mask)[0]


def encoder(name: str, **settings: Any) -> Make:
    return exported(random_transformer(name, **SMALL | settings), TEXT, encode)


def decode(model: Any, ids: Any, mask: Any, positions: Any, *past: Any) -> Any:
    cache = DynamicCache()
    for layer, (key, value) in enumerate(zip(past[::2], past[1::2], strict=True)):
        cache.update(key[:, :, :0], value[:, :, :0], layer)
        cache.layers[layer].keys, cache.layers[layer].values = key, value
    result = model(
        input_ids=ids, attention_mask=mask, position_ids=positions, past_key_values=cache
    )
    return result.logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


def with_cache(build: Call) -> Make:
    def make(card: Card, path: Any) -> None:
        model = build()
        heads = model.config.num_attention_heads
        stored_heads = getattr(model.config, "num_key_value_heads", heads)
        past = Input(("batch", stored_heads, "past", model.config.hidden_size // heads))
        inputs = TEXT | {"attention_mask": Input(("batch", "total"), ones)}
        inputs["position_ids"] = Input(("batch", "seq"), tokens)
        for layer in range(model.config.num_hidden_layers):
            inputs |= {f"past_key_{layer}": past, f"past_value_{layer}": past}
        export(card, path, model, inputs, decode)

    return make


def decoder(name: str, **settings: Any) -> Make:
    return with_cache(random_transformer(name, **SMALL | settings))


class WordModel(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.embed = torch.nn.Embedding(128, 32)
        self.recur = torch.nn.LSTM(32, 32, num_layers=2, batch_first=True)
        self.head = torch.nn.Linear(32, 128)

    def forward(self, ids: Any, hidden: Any, cell: Any) -> Any:
        steps, state = self.recur(self.embed(ids), (hidden, cell))
        return self.head(steps).log_softmax(-1), *state


STATE = Input((2, "batch", 32))
GROUPED = {"num_key_value_heads": 2, "head_dim": 16}
RECIPES: list[Recipe] = [
    (
        Card("deberta_v2_ts", "DeBERTa-v2: disentangled attention", SENTENCE),
        encoder(
            "DebertaV2Model",
            relative_attention=True,
            position_buckets=16,
            pos_att_type=["p2c", "c2p"],
        ),
    ),
    (Card("mpnet_ts", "MPNet: bucketed relative positions", SENTENCE), encoder("MPNetModel")),
    (
        Card("convbert_ts", "ConvBERT: dynamic convolution", SENTENCE),
        encoder("ConvBertModel", embedding_size=64),
    ),
    (
        Card("clip_text_dynamo", "CLIP's text tower: pooled at the last token", SENTENCE),
        encoder("CLIPTextModelWithProjection", projection_dim=32),
    ),
    (
        Card("t5_encoder_dynamo", "T5's encoder: RMS norm, relative positions", SENTENCE),
        exported(
            random_transformer(
                "T5EncoderModel", vocab_size=128, d_model=64, d_kv=16, d_ff=128, num_layers=2
            ),
            TEXT,
            encode,
        ),
    ),
    (
        Card("bloom_ts", "BLOOM: ALiBi, with no cache", SENTENCE),
        encoder("BloomForCausalLM", use_cache=False),
    ),
    (
        Card("mamba_dynamo", "Mamba: a selective scan, unrolled", BATCH),
        exported(
            random_transformer("MambaForCausalLM", **SMALL, use_cache=False),
            {"input_ids": Input(("batch", 8), tokens)},
            lambda model, ids: model(ids).logits,
        ),
    ),
    (
        Card("gpt_neox_ts", "GPT-NeoX with a cache: partial rotary", NEXT_TOKEN),
        decoder("GPTNeoXForCausalLM"),
    ),
    (
        Card("gemma2_dynamo", "Gemma 2 with a cache: capped logits, a sliding window", NEXT_TOKEN),
        decoder("Gemma2ForCausalLM", **GROUPED, sliding_window=16),
    ),
    (
        Card(
            "phi3_dynamo",
            "Phi-3 with a cache, for a chunk of a prompt",
            f"{BATCH} --pad seq=8 --pad past=24 --dim total=past+seq",
        ),
        decoder("Phi3ForCausalLM"),
    ),
    (
        Card("mixtral_dynamo", "Mixtral with a cache: two of four experts", NEXT_TOKEN),
        decoder(
            "MixtralForCausalLM",
            **GROUPED,
            num_local_experts=4,
            experts_implementation="batched_mm",
        ),
    ),
    (
        Card("word_lstm_ts", "An LSTM language model with its state", f"{BATCH} --pad seq=16"),
        exported(WordModel, {"input_ids": TEXT["input_ids"], "hidden": STATE, "cell": STATE}),
    ),
]
