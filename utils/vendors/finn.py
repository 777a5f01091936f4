"""Writes the operators that FINN can turn into hardware layers."""

import ast
from collections.abc import Iterator

from utils.vendors.tables import Checkout, Table, checkouts

CONVERSIONS = "src/finn/transformation/fpgadataflow/convert_to_hw_layers.py"

# qonnx's own operators, which older exports put in FINN's domain.
QONNX = {"Im2Col", "MaxPoolNHWC", "MultiThreshold", "QuantAvgPool2d", "XnorPopcountMatMul"}
DOMAINS = ["finn.custom_op.general", "qonnx.custom_op.general"]


def converted(text: str) -> Iterator[str]:
    """The operators that the `Infer...` transformations look for."""
    for definition in ast.parse(text).body:
        if not (isinstance(definition, ast.ClassDef) and definition.name.startswith("Infer")):
            continue
        for node in ast.walk(definition):
            match node:
                case ast.Compare(ast.Attribute(attr="op_type"), [ast.Eq()], [name]):
                    yield ast.literal_eval(name)
                case ast.Compare(ast.Attribute(attr="op_type"), [ast.In()], [names]):
                    yield from ast.literal_eval(names)


def build(checkout: Checkout) -> Table:
    names = set(converted(checkout.read(CONVERSIONS)))
    table = Table("finn", "finn")
    table.source("layers", checkout.cite(CONVERSIONS))
    table.operators("supported", names - QONNX, "layers")
    custom = (f"{domain}.{name}" for domain in DOMAINS for name in names & QONNX)
    table.operators("supported", custom, "layers")
    return table


def main() -> None:
    build(*checkouts(__doc__, "Xilinx/finn")).write()


if __name__ == "__main__":
    main()
