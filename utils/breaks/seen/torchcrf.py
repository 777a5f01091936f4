"""A conditional random field, as a tagger's loss."""

import torch
from torchcrf import CRF

from ..steps import Step, call


def crf() -> Step:
    mask = torch.arange(4) < torch.tensor([[4], [3]])
    emissions = torch.randn(2, 4, 3, requires_grad=True)
    return call(CRF(3, batch_first=True), emissions, torch.randint(3, (2, 4)), mask=mask)
