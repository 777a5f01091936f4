"""Models of transformers, each with a padded batch and its own loss."""

import torch

from ..steps import Step, call
from ..tiny_transformers import SPEECH, padding, speech, text, tiny, tokens


def mbart() -> Step:
    return call(tiny("MBartForConditionalGeneration"), **text())


def plbart() -> Step:
    return call(
        tiny("PLBartForSequenceClassification"),
        input_ids=torch.cat([tokens(), torch.full((2, 1), 2)], 1),
        labels=torch.tensor([0, 1]),
    )


def xglm() -> Step:
    return call(tiny("XGLMForCausalLM"), **text())


def long_t5() -> Step:
    sizes = {"local_radius": 3, "global_block_size": 2, "decoder_start_token_id": 2}
    return call(
        tiny("LongT5ForConditionalGeneration", encoder_attention_type="transient-global", **sizes),
        **text(),
    )


def pegasus_x() -> Step:
    return call(
        tiny("PegasusXForConditionalGeneration", block_size=4, num_global_tokens=2), **text()
    )


def prophetnet() -> Step:
    heads = {"num_encoder_attention_heads": 2, "num_decoder_attention_heads": 2}
    return call(tiny("ProphetNetForConditionalGeneration", **heads), **text())


def xlm() -> Step:
    return call(
        tiny("XLMWithLMHeadModel", emb_dim=32, n_layers=1, n_heads=2, pad_index=1), **text()
    )


def fsmt() -> Step:
    return call(
        tiny("FSMTForConditionalGeneration", src_vocab_size=99, tgt_vocab_size=99), **text()
    )


def sew() -> Step:
    return call(tiny("SEWForCTC", **SPEECH), labels=tokens(4), **speech())


def wav2vec2_bert() -> Step:
    model = tiny(
        "Wav2Vec2BertForCTC", feature_projection_input_dim=8, output_hidden_size=32, vocab_size=99
    )
    return call(
        model, input_features=torch.randn(2, 32, 8), attention_mask=padding(32), labels=tokens(4)
    )


def splinter() -> Step:
    ids = tokens().index_fill(1, torch.tensor([2]), 50)
    spans = {"start_positions": torch.tensor([[3], [4]]), "end_positions": torch.tensor([[4], [5]])}
    return call(
        tiny("SplinterForPreTraining", question_token_id=50),
        input_ids=ids,
        question_positions=torch.full((2, 1), 2),
        **spans,
    )


def esm() -> Step:
    return call(
        tiny(
            "EsmForMaskedLM",
            vocab_size=33,
            pad_token_id=1,
            mask_token_id=32,
            token_dropout=True,
            position_embedding_type="rotary",
        ),
        **text(),
    )
