"""Writes the operators that AMD lists for the Ryzen AI NPU, in each number format."""

import onnx

from .tables import Checkout, Table, Value, checkouts

LIST = "docs/ops_support.rst"
FORMATS = ["BF16", "A16W8", "A8W8", "XINT8"]
QUANTISERS = {"DequantizeLinear", "QuantizeLinear"}
# XINT8 is told from A8W8 only by its scales, which are powers of two.
POWER_OF_TWO = f"value(x_scale) * 65536 in {[2**n for n in range(24)]}"


def columns(document: str) -> dict[str, set[str]]:
    """The operators of each format. The table also has names that are not ONNX's."""
    lines = [line.strip() for line in document.splitlines() if line.startswith("|")]
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
    if not rows or rows[0][1:] != FORMATS:
        raise SystemExit(f"{LIST}: the columns are not {', '.join(FORMATS)}; has it changed?")
    found: dict[str, set[str]] = {name: set() for name in FORMATS}
    for label, *marks in rows[1:]:
        name = label.split()[0]
        for column, mark in zip(FORMATS, marks, strict=True):
            if mark == "Y" and onnx.defs.has(name):
                found[column].add(name)
    return found


def quantised(when: str, unlisted: set[str], name: str) -> dict[str, Value]:
    """A node's format shows only in the DequantizeLinear before it."""
    return {
        "when": f"not constant(x) and {when}",
        "require": f"consumers(y) not in {sorted(unlisted)}",
        "effect": "unknown",
        "message": f"AMD does not list the operator that reads it for {name}",
    }


def build(checkout: Checkout) -> Table:
    listed = columns(checkout.read(LIST))
    every = set().union(*listed.values())
    table = Table("ryzen-ai", "ryzen_ai")
    table.source("list", checkout.cite(LIST), "vendor-docs")
    table.operators("supported", every, "list")
    floats: dict[str, Value] = {
        "when": "producer(in0) != 'DequantizeLinear' and 'QuantizeLinear' not in consumers(out0)",
        "effect": "unknown",
        "message": "AMD lists it only for quantised models",
    }
    integer = {"QLinearConv", "QLinearMatMul"} | QUANTISERS
    table.constraint(every - listed["BF16"] - integer, floats, "list")
    byte = "dtype(x) in ['int8', 'uint8']"
    for when, covered, name in [
        ("dtype(x) in ['int16', 'uint16']", listed["A16W8"], "16-bit activations"),
        (byte, listed["A8W8"] | listed["XINT8"], "8-bit activations"),
    ]:
        keys = quantised(when, every - covered - integer, name)
        table.constraint(["DequantizeLinear"], keys, "list")
    keys = quantised(
        f"{byte} and not all({POWER_OF_TWO})",
        listed["XINT8"] - listed["A8W8"] - integer,
        "8-bit activations, unless their scales are powers of two",
    )
    table.constraint(["DequantizeLinear"], keys, "list")
    return table


def main() -> None:
    build(*checkouts(__doc__, "amd/ryzen-ai-documentation")).write()


if __name__ == "__main__":
    main()
