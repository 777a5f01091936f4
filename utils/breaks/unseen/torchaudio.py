"""Speech models and transforms, on a padded batch."""

import torch
from torchaudio import models, transforms

from ..steps import Step, call

LENGTHS = torch.tensor([8, 6])


def conformer() -> Step:
    return call(models.Conformer(8, 2, 8, 1, 3), torch.randn(2, 8, 8), LENGTHS)


def emformer() -> Step:
    return call(
        models.Emformer(8, 2, 8, 1, 4, right_context_length=1), torch.randn(2, 9, 8), LENGTHS
    )


def conv_tasnet() -> Step:
    return call(models.ConvTasNet(2, 4, 8, 3, 4, 8, 1, 1), torch.randn(2, 1, 32))


def deep_speech() -> Step:
    return call(models.DeepSpeech(8, 8, 5), torch.randn(2, 1, 8, 8))


def tacotron2() -> Step:
    model = models.Tacotron2(
        n_mels=4,
        symbol_embedding_dim=8,
        encoder_embedding_dim=8,
        encoder_n_convolution=1,
        decoder_rnn_dim=8,
        attention_rnn_dim=8,
        attention_hidden_dim=4,
        attention_location_n_filter=2,
        prenet_dim=4,
        postnet_n_convolution=2,
        postnet_embedding_dim=4,
    )
    return call(
        model, torch.randint(9, (2, 8)), LENGTHS, torch.randn(2, 4, 3), torch.tensor([3, 2])
    )


def hubert_pretraining() -> Step:
    model = models.hubert_pretrain_model(
        extractor_mode="group_norm",
        extractor_conv_layer_config=[(8, 4, 4)],
        extractor_conv_bias=False,
        encoder_embed_dim=8,
        encoder_projection_dropout=0.1,
        encoder_pos_conv_kernel=4,
        encoder_pos_conv_groups=2,
        encoder_num_layers=1,
        encoder_num_heads=2,
        encoder_attention_dropout=0.1,
        encoder_ff_interm_features=8,
        encoder_ff_interm_dropout=0.0,
        encoder_dropout=0.1,
        encoder_layer_norm_first=False,
        encoder_layer_drop=0.05,
        mask_prob=0.5,
        mask_selection="static",
        mask_other=0.0,
        mask_length=2,
        no_mask_overlap=False,
        mask_min_space=1,
        mask_channel_prob=0.0,
        mask_channel_selection="static",
        mask_channel_other=0.0,
        mask_channel_length=2,
        no_mask_channel_overlap=False,
        mask_channel_min_space=1,
        skip_masked=False,
        skip_nomask=False,
        num_classes=5,
        final_dim=4,
        feature_grad_mult=0.1,
    )
    return call(model, torch.randn(2, 64), torch.randint(5, (2, 16)), LENGTHS * 8)


def spec_augment() -> Step:
    model = torch.nn.Sequential(
        transforms.MelSpectrogram(n_fft=32, n_mels=4),
        transforms.AmplitudeToDB(top_db=80),
        transforms.FrequencyMasking(2),
        transforms.TimeMasking(4),
    )
    return call(model, torch.randn(2, 256, requires_grad=True))


def speed_perturbation() -> Step:
    return call(transforms.SpeedPerturbation(100, [0.9, 1.1]), torch.randn(2, 64), LENGTHS * 8)
