import torch
from torch import nn


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(32, 128)
        self.out = nn.Linear(128, 8)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        h: torch.Tensor = self.hidden(x).relu()
        if h.max() > 4:
            h = h / 2
        return self.out(h)
