import torch
from torch import nn


class Scorer(nn.Module):
    """Gives a clip of sound three scores, from those of its frames that are loud enough."""

    def __init__(self) -> None:
        super().__init__()
        self.encode = nn.Sequential(nn.Linear(16, 32), nn.ReLU())
        self.head = nn.Linear(32, 3)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        hidden = self.encode(frames)
        loud = hidden[frames.amax(-1) > 0.5]
        return self.head(loud.sum(0))
