"""Writes the operators that ONNX Runtime's QNN provider has a builder for."""

import re

from .tables import Checkout, Table, checkouts

FACTORY = "onnxruntime/core/providers/qnn/builder/op_builder_factory.cc"
# Builders are registered by name alone. These names are ONNX Runtime's own operators.
CONTRIB = {
    "DynamicQuantizeMatMul",
    "FusedMatMul",
    "GatherBlockQuantized",
    "GroupQueryAttention",
    "Inverse",
    "MatMulNBits",
    "QuickGelu",
}
ALSO_CONTRIB = {"DequantizeLinear", "Gelu", "QuantizeLinear"}
# ONNX Runtime puts this one in the default domain, where ONNX does not define it.
UNDEFINED = {"SimplifiedLayerNormalization"}


def registered(source: str) -> set[str]:
    code = re.sub(r"//.*", "", source)
    names = re.findall(r'\bCreate\w+OpBuilder\("(\w+)", \*this\);', code)
    if len(names) != len(re.findall(r"\bCreate\w+\(", code)):
        raise SystemExit(f"{FACTORY}: cannot read every registration; has the source changed?")
    return set(names)


def build(checkout: Checkout) -> Table:
    names = registered(checkout.read(FACTORY))
    contrib = [f"com.microsoft.{name}" for name in names & (CONTRIB | ALSO_CONTRIB)]
    table = Table("qnn", "qnn")
    table.source("factory", checkout.cite(FACTORY))
    table.operators("supported", [*(names - CONTRIB - UNDEFINED), *contrib], "factory")
    return table


def main() -> None:
    build(*checkouts(__doc__, "onnxruntime/onnxruntime-qnn")).write()


if __name__ == "__main__":
    main()
