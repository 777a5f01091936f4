"""Trains a small classifier on made-up data, as it is commonly written for a GPU."""

import torch
from metrics import report
from model import Classifier


def main() -> None:
    torch.manual_seed(0)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    model = Classifier().to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

    correct = 0
    for step in range(100):
        x = torch.randn(64, 32, device=device)
        labels = x[:, :8].argmax(1)
        logits = model(x)
        loss = torch.nn.functional.cross_entropy(logits, labels)
        if loss.isnan():
            raise RuntimeError("training has diverged")
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        correct += (logits.argmax(1) == labels).sum().item()
        report(step, loss)
    print(f"{correct} correct answers")


if __name__ == "__main__":
    main()
