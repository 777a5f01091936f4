"""Graph networks, on a batch of two small graphs."""

from typing import Any

import torch
from torch_geometric import nn

from ..steps import Step, call

BATCH = torch.tensor([0, 0, 0, 0, 1, 1, 1])
ONE_WAY = torch.tensor([[0, 1, 2, 0, 4, 5], [1, 2, 3, 2, 5, 6]])
EDGES = torch.cat([ONE_WAY, ONE_WAY.flip(0)], 1)


def _nodes() -> Any:
    return torch.randn(7, 4, requires_grad=True)


def _classify(model: Any) -> Step:
    nodes = _nodes()
    return Step(lambda: nn.global_mean_pool(model(nodes, EDGES), BATCH), model)


def gcn() -> Step:
    return _classify(nn.GCN(4, 4, 2))


def gat() -> Step:
    return _classify(nn.GAT(4, 4, 1))


def sage() -> Step:
    return _classify(nn.GraphSAGE(4, 4, 1))


def relational() -> Step:
    return call(nn.RGCNConv(4, 4, 2), _nodes(), EDGES, torch.arange(12) % 2)


def chebyshev() -> Step:
    return call(nn.ChebConv(4, 4, 2), _nodes(), EDGES)


def gps() -> Step:
    return call(nn.GPSConv(4, nn.SAGEConv(4, 4)), _nodes(), EDGES, BATCH)


def top_k_pooling() -> Step:
    return call(nn.TopKPooling(4), _nodes(), EDGES, batch=BATCH)


def sort_aggregation() -> Step:
    return call(nn.SortAggregation(2), _nodes(), BATCH)


def graph_norm() -> Step:
    return call(nn.GraphNorm(4), _nodes(), BATCH)


def autoencoder() -> Step:
    model, nodes = nn.GAE(nn.SAGEConv(4, 4)), _nodes()
    return Step(lambda: model.recon_loss(model.encode(nodes, EDGES), EDGES), model)


def light_gcn() -> Step:
    model = nn.LightGCN(7, 4, 1)
    return Step(lambda: model.recommendation_loss(*model(EDGES).chunk(2)), model)
