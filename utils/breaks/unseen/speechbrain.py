"""Speech models, features, augmentations and losses, on a padded batch."""

import torch
from speechbrain.augment import freq_domain, time_domain
from speechbrain.lobes.features import Fbank
from speechbrain.lobes.models import ECAPA_TDNN, Xvector, conv_tasnet
from speechbrain.lobes.models.transformer.TransformerASR import TransformerASR
from speechbrain.nnet import RNN, losses
from speechbrain.processing.features import InputNormalization

from ..steps import Step, call

LENGTHS = torch.tensor([1.0, 0.75])


def conformer_asr() -> Step:
    model = TransformerASR(
        9,
        8,
        8,
        2,
        1,
        1,
        16,
        encoder_module="conformer",
        kernel_size=3,
        attention_type="RelPosMHAXL",
        normalize_before=True,
        causal=False,
    )
    return call(model, torch.randn(2, 8, 8), torch.randint(1, 9, (2, 4)), LENGTHS)


def ecapa() -> Step:
    model = ECAPA_TDNN.ECAPA_TDNN(
        8,
        lin_neurons=8,
        channels=[8, 8, 8],
        kernel_sizes=[3, 3, 1],
        dilations=[1, 2, 1],
        attention_channels=4,
        res2net_scale=2,
        se_channels=4,
        groups=[1, 1, 1],
    )
    return call(model, torch.randn(2, 16, 8), LENGTHS)


def x_vector() -> Step:
    model = Xvector.Xvector(tdnn_blocks=1, tdnn_channels=[8], lin_neurons=8, in_channels=8)
    return call(model, torch.randn(2, 16, 8), LENGTHS)


def attention_decoder() -> Step:
    model = RNN.AttentionalRNNDecoder("gru", "content", 8, 8, 1, 8, 8)
    return call(model, torch.randn(2, 2, 8), torch.randn(2, 8, 8), LENGTHS)


def mask_net() -> Step:
    return call(conv_tasnet.MaskNet(8, 4, 8, 3, 1, 1, 2), torch.randn(2, 8, 16))


def features() -> Step:
    bank, normalise, waves = Fbank(n_mels=8), InputNormalization(), torch.randn(2, 1600)
    return Step(lambda: normalise(bank(waves), LENGTHS), bank, normalise)


def spectrogram_drop() -> Step:
    model, features = freq_domain.SpectrogramDrop(2, 4), torch.randn(2, 16, 8)
    return Step(lambda: model(features.clone()), model)


def drop_chunk() -> Step:
    return call(time_domain.DropChunk(10, 20), torch.randn(2, 200), LENGTHS)


def ctc() -> Step:
    scores, labels = torch.randn(2, 8, 5, requires_grad=True), torch.randint(1, 5, (2, 4))
    return Step(
        lambda: losses.ctc_loss(scores.log_softmax(-1), labels, LENGTHS, LENGTHS, 0), scores
    )


def nll() -> Step:
    scores, labels = torch.randn(2, 4, 5, requires_grad=True), torch.randint(1, 5, (2, 4))
    return Step(lambda: losses.nll_loss(scores.log_softmax(-1), labels, LENGTHS, 0.1), scores)


def si_snr() -> Step:
    guess, source = torch.randn(2, 32, 2, requires_grad=True), torch.randn(2, 32, 2)
    return Step(lambda: losses.get_si_snr_with_pitwrapper(source, guess), guess)
