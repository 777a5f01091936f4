"""Models of transformers, each with a padded batch and its own loss."""

import torch
from transformers import ResNetConfig

from ..steps import Step, call
from ..tiny_transformers import SPEECH, padding, speech, text, tiny, tokens


def bart() -> Step:
    return call(tiny("BartForConditionalGeneration"), **text())


def big_bird() -> Step:
    return call(tiny("BigBirdForMaskedLM", block_size=2, num_random_blocks=1), **text(32))


def biogpt() -> Step:
    return call(tiny("BioGptForCausalLM"), **text())


def blenderbot() -> Step:
    return call(tiny("BlenderbotForConditionalGeneration"), **text())


def detr() -> Step:
    backbone = ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], out_indices=[1])
    model = tiny("DetrForObjectDetection", backbone_config=backbone, num_queries=4, num_labels=3)
    labels = [
        {"class_labels": torch.randint(3, (count,)), "boxes": torch.rand(count, 4) / 4 + 0.25}
        for count in (2, 1)
    ]
    return call(model, pixel_values=torch.rand(2, 3, 16, 16), labels=labels)


def jamba() -> Step:
    layers = {"num_hidden_layers": 2, "attn_layer_period": 2, "attn_layer_offset": 1}
    return call(tiny("JambaForCausalLM", use_mamba_kernels=False, **layers), **text(4))


def led() -> Step:
    return call(tiny("LEDForConditionalGeneration", attention_window=4), **text())


def llama_dynamic_rope() -> Step:
    rope = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 10000.0}
    return call(tiny("LlamaForCausalLM", rope_parameters=rope), **text())


def longformer() -> Step:
    first = (torch.arange(8) == 0).long().repeat(2, 1)
    model = tiny("LongformerForMaskedLM", attention_window=4)
    return call(model, global_attention_mask=first, **text())


def m2m100() -> Step:
    return call(tiny("M2M100ForConditionalGeneration"), **text())


def marian() -> Step:
    return call(tiny("MarianMTModel"), **text())


def mixtral() -> Step:
    return call(tiny("MixtralForCausalLM", output_router_logits=True), **text())


def pegasus() -> Step:
    return call(tiny("PegasusForConditionalGeneration", decoder_start_token_id=2), **text())


def phi3_longrope() -> Step:
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [2.0] * 8}
    lengths = {"max_position_embeddings": 64, "original_max_position_embeddings": 16}
    return call(tiny("Phi3ForCausalLM", rope_parameters=rope, **lengths), **text())


def reformer() -> Step:
    model = tiny(
        "ReformerForMaskedLM",
        attn_layers=["local", "lsh"],
        num_hidden_layers=2,
        attention_head_size=8,
        feed_forward_size=32,
        axial_pos_shape=[4, 4],
        axial_pos_embds_dim=[16, 16],
        local_attn_chunk_length=4,
        lsh_attn_chunk_length=4,
        hash_seed=0,
        # Its layers reseed from the system's entropy, so dropout would not repeat.
        hidden_dropout_prob=0.0,
        local_attention_probs_dropout_prob=0.0,
    )
    return call(model, **text(16))


def speecht5() -> Step:
    return call(tiny("SpeechT5ForSpeechToText", **SPEECH), labels=tokens(4), **speech())


def switch() -> Step:
    sparse = {"num_sparse_encoder_layers": 1, "num_sparse_decoder_layers": 1}
    layers = {"num_layers": 2, "num_decoder_layers": 2, "decoder_start_token_id": 2}
    return call(tiny("SwitchTransformersForConditionalGeneration", **sparse, **layers), **text())


def t5() -> Step:
    return call(tiny("T5ForConditionalGeneration", decoder_start_token_id=2), **text())


def vits() -> Step:
    """It has no loss, so this is its forward pass alone."""
    model = tiny(
        "VitsModel",
        flow_size=8,
        spectrogram_bins=8,
        upsample_initial_channel=8,
        upsample_rates=[2],
        upsample_kernel_sizes=[4],
        resblock_kernel_sizes=[3],
        resblock_dilation_sizes=[[1]],
        prior_encoder_num_flows=1,
        prior_encoder_num_wavenet_layers=1,
        posterior_encoder_num_wavenet_layers=1,
        duration_predictor_num_flows=2,
        depth_separable_num_layers=1,
    )
    return call(model, input_ids=tokens(), attention_mask=padding(8))


def wav2vec2() -> Step:
    return call(tiny("Wav2Vec2ForCTC", **SPEECH), labels=tokens(4), **speech())


def whisper() -> Step:
    model = tiny("WhisperForConditionalGeneration", num_mel_bins=8, max_source_positions=8)
    return call(model, input_features=torch.randn(2, 8, 16), labels=tokens())
