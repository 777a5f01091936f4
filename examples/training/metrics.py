import torch


def report(step: int, loss: torch.Tensor) -> None:
    print(f"step {step}: loss {loss.item():.4f}")
