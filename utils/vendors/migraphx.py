"""Writes the table of MIGraphX's operators, from the names that its ONNX parsers register."""

import re

import onnx

from .tables import Checkout, Table, checkouts

FOLDER = "src/onnx/"
# The parsers of these names expect the operands of com.microsoft's operators, not the standard's.
ONLY_CONTRIBUTED = {"Attention", "RotaryEmbedding"}


def registered(checkout: Checkout) -> set[str]:
    names: set[str] = set()
    for path in checkout.files(FOLDER):
        if path.startswith(f"{FOLDER}parse_"):
            lists = re.findall(r"operators\(\) const\s*\{(.*?);", checkout.read(path), re.DOTALL)
            found = re.findall(r'\{"(\w+)"', " ".join(lists))
            if not found:
                raise SystemExit(f"{path} registers no operator; has the source changed?")
            names.update(found)
    return names


def build(checkout: Checkout, contributed: set[str]) -> Table:
    """The parser goes by an operator's name alone, whatever its domain."""
    names = registered(checkout)
    standard = {each.name for each in onnx.defs.get_all_schemas() if not each.domain}
    classical = {each.name for each in onnx.defs.get_all_schemas() if each.domain == "ai.onnx.ml"}
    table = Table("migraphx", "migraphx")
    table.source("parsers", checkout.cite(FOLDER))
    supported = [*(names & standard) - ONLY_CONTRIBUTED]
    supported += [f"com.microsoft.{name}" for name in contributed & names]
    table.operators("supported", supported, "parsers")
    missing = [*standard - names, *(f"ai.onnx.ml.{name}" for name in classical - names)]
    missing += [f"com.microsoft.{name}" for name in contributed - names]
    table.operators("missing", missing, "parsers")
    note = "it is read as com.microsoft's operator of that name, whose operands differ"
    table.operators("missing", ONLY_CONTRIBUTED & names, "parsers", note)
    return table


def main() -> None:
    from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

    (checkout,) = checkouts(__doc__, "ROCm/AMDMIGraphX")
    contributed = {s.name for s in get_all_operator_schema() if s.domain == "com.microsoft"}
    build(checkout, contributed).write()


if __name__ == "__main__":
    main()
