"""Speech models at reduced depth and width, with random weights."""

from ..cards import Card
from .exporting import BATCH, Input, Recipe, exported, first_output, random_transformer

WAVE = {"audio": Input(("batch", "samples"))}
WAV2VEC = {
    "hidden_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 128,
    "conv_dim": (32, 32, 32),
    "conv_stride": (5, 4, 4),
    "conv_kernel": (10, 4, 4),
    "num_conv_pos_embeddings": 16,
    "num_conv_pos_embedding_groups": 4,
    "vocab_size": 32,
}
RECIPES: list[Recipe] = [
    (
        Card("wav2vec2_ts", "wav2vec 2.0 with a CTC head", f"{BATCH} --pad samples=2000"),
        exported(random_transformer("Wav2Vec2ForCTC", **WAV2VEC), WAVE, first_output),
    ),
    (
        Card("conformer_dynamo", "A Conformer: shifted relative positions", BATCH),
        exported(
            random_transformer("Wav2Vec2ConformerForCTC", **WAV2VEC, max_source_positions=64),
            {"audio": Input(("batch", 2000))},
            first_output,
        ),
    ),
    (
        Card("hifigan_dynamo", "HiFi-GAN: a vocoder", f"{BATCH} --pad frames=16"),
        exported(
            random_transformer(
                "SpeechT5HifiGan",
                upsample_initial_channel=32,
                upsample_rates=[4, 4],
                upsample_kernel_sizes=[8, 8],
                resblock_kernel_sizes=[3],
                resblock_dilation_sizes=[[1, 3]],
                initializer_range=0.1,
            ),
            {"spectrogram": Input(("batch", "frames", 80))},
        ),
    ),
    (
        Card("encodec_ts", "EnCodec's decoder: an LSTM, reflected padding", BATCH),
        exported(
            random_transformer(
                "EncodecModel", hidden_size=16, num_filters=8, upsampling_ratios=[4, 2]
            ),
            {"latents": Input(("batch", 16, 12))},
            lambda model, latents: model.decoder(latents),
        ),
    ),
]
