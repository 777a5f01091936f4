"""Lists the ATen operators that AWS's native PyTorch backend runs, and those left to the CPU.

AWS's table is by public function, so it covers what PyTorch composes from other operators too. The
installed torch says which of its names are those of operators.
"""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass

from .tables import Checkout, Table, checkouts

COMPATIBILITY = "docs/torch_api_compatibility.md"
STATUSES = {"Y", "CPU_FALLBACK", "N"}
# Each namespace of functions, and what its operators' names start with.
NAMESPACES = {
    "torch": "",
    "Tensor": "",
    "F": "",
    "torch.linalg": "linalg_",
    "torch.special": "special_",
}
# Entries whose operators have other names.
RENAMED = {
    "F.affine_grid": ["affine_grid_generator"],
    "F.cross_entropy": ["cross_entropy_loss"],
    "F.fold": ["col2im"],
    "F.logsigmoid": ["log_sigmoid"],
    "F.unfold": ["im2col"],
    "Tensor.to": ["to", "_to_copy"],
    "torch.cummax": ["cummax", "_cummax_helper"],
    "torch.cummin": ["cummin", "_cummin_helper"],
    # Which of them runs depends on the arguments. All are tested as one function.
    "torch.unique": ["_unique", "_unique2", "unique_dim"],
    "torch.unique_consecutive": ["unique_consecutive", "unique_dim_consecutive"],
    "torch.nn.ChannelShuffle": ["channel_shuffle"],
    "torch.nn.ConstantPad2d": ["constant_pad_nd"],
    "torch.nn.Conv2d": ["convolution"],
    "torch.nn.LSTM": ["lstm"],
    "torch.nn.LSTMCell": ["lstm_cell"],
    "torch.nn.RNN": ["rnn_relu", "rnn_tanh"],
    "torch.nn.RNNCell": ["rnn_relu_cell", "rnn_tanh_cell"],
    **{f"torch.nn.ReflectionPad{rank}d": [f"reflection_pad{rank}d"] for rank in (1, 2, 3)},
    **{f"torch.nn.ReplicationPad{rank}d": [f"replication_pad{rank}d"] for rank in (1, 2, 3)},
}


@dataclass(frozen=True)
class Row:
    function: str
    status: str
    remark: str

    def operators(self) -> list[str]:
        namespace, _, name = self.function.rpartition(".")
        own = [NAMESPACES[namespace] + name] if namespace in NAMESPACES else []
        return RENAMED.get(self.function, own)


def rows(page: str) -> Iterator[Row]:
    for function, status, remark in re.findall(r"(?m)^\|\d+\|([^|]+)\|([^|]*)\|(.*)\|$", page):
        if status not in STATUSES:
            raise SystemExit(f"{COMPATIBILITY}: {function} has the unknown status {status!r}")
        yield Row(function, status, remark)


def classify(page: str, known: Set[str]) -> dict[str, set[str]]:
    """The operators of each kind of support. What raises is left to the stack's file."""
    native: set[str] = set()
    fallen: set[str] = set()
    mixed: set[str] = set()
    for row in rows(page):
        if not (operators := row.operators()):
            continue
        if row.status == "Y" and not row.remark.startswith("Host-only"):
            native.update(operators)
        elif row.status == "CPU_FALLBACK":
            (mixed if re.search("native|no-op", row.remark) else fallen).update(operators)
            fallen.update(re.findall(r"`aten::(\w+)", row.remark))
    # A remark also blames operators that fall back only for one type or layout, such as `copy_`.
    found = {"supported": native, "missing": fallen - native - mixed, "unknown": mixed - native}
    listed = native | fallen | mixed
    in_place = {name + "_" for name in listed}
    return {support: (names & known) - in_place for support, names in found.items()}


def aten_names() -> set[str]:
    import torch

    overloads: list[str] = torch._C._dispatch_get_all_op_names()
    return {found[1] for name in overloads if (found := re.match(r"aten::(\w+)", name))}


def build(backend: Checkout, known: Set[str]) -> Table:
    page = backend.read(COMPATIBILITY)
    if gone := RENAMED.keys() - {row.function for row in rows(page)}:
        raise SystemExit(f"{COMPATIBILITY}: no longer lists {sorted(gone)}")
    found = classify(page, known)
    table = Table("torch-neuron-operators", "torch_neuron")
    table.source("compatibility", backend.cite(COMPATIBILITY), "vendor-docs")
    table.operators("supported", found["supported"], "compatibility")
    table.operators("missing", found["missing"], "compatibility")
    if found["unknown"]:
        note = "it runs on the CPU for some arguments only"
        table.operators("unknown", found["unknown"], "compatibility", note)
    return table


def main() -> None:
    (backend,) = checkouts(__doc__, "aws-neuron/torch-neuronx")
    build(backend, aten_names()).write()


if __name__ == "__main__":
    main()
