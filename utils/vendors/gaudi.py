"""Writes the table of Intel Gaudi's PyTorch bridge."""

import re

from utils.vendors.tables import Checkout, Table, checkouts

KERNELS = "scripts/hpu_op.yaml"


def kernels(text: str) -> set[str]:
    """The base names of the operators that have a kernel."""
    entries = re.findall(r"^(\w+)[\w.]*:.*\n((?:[ #].*\n|\n)*)", text, re.MULTILINE)
    if not any("guid:" in settings for _, settings in entries):
        raise SystemExit(f"{KERNELS}: no entry names a kernel; has the layout changed?")
    # The first are the bridge's own operators, and the second only describe types.
    skipped = re.compile(r'custom_op_schema: "hpu::|only_shared_layer: [Tt]rue')
    return {name for name, settings in entries if not skipped.search(settings)}


def build(checkout: Checkout) -> Table:
    table = Table("gaudi", "gaudi")
    table.source("kernels", checkout.cite(KERNELS))
    table.operators("supported", kernels(checkout.read(KERNELS)), "kernels")
    return table


def main() -> None:
    build(*checkouts(__doc__, "HabanaAI/gaudi-pytorch-bridge")).write()


if __name__ == "__main__":
    main()
