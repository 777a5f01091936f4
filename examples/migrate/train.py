"""Trains a small classifier on one GPU, and prints the mean loss of each epoch."""

import sys

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

FEATURES, CLASSES, UNLABELLED = 32, 8, 0


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(FEATURES, 128)
        self.out = nn.Linear(128, CLASSES)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        h = torch.relu(self.hidden(x))
        if h.max() > 4:
            h = h / 2
        return self.out(h)


def main() -> None:
    torch.manual_seed(0)
    inputs = torch.randn(1024, FEATURES) * 1.5
    labels = (inputs @ torch.randn(FEATURES, CLASSES)).argmax(1)
    loader = DataLoader(TensorDataset(inputs, labels), batch_size=128, drop_last=True)

    device = torch.device("cuda")
    model = Classifier().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    use_amp = "--amp" in sys.argv
    scaler = torch.amp.GradScaler("cuda", enabled=use_amp)

    for epoch in range(6):
        total = 0.0
        for x, y in loader:
            x, y = x.to(device), y.cuda(non_blocking=True)
            optimizer.zero_grad()
            with torch.autocast("cuda", dtype=torch.float16, enabled=use_amp):
                losses = nn.functional.cross_entropy(model(x), y, reduction="none")
            loss = losses[y != UNLABELLED].mean()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            total += loss.item()
        print(f"epoch {epoch}: loss {total / len(loader):.6f}")
    torch.save(model.state_dict(), "classifier.pt")


if __name__ == "__main__":
    main()
