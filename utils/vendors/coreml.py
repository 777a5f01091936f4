"""Writes the operators that ONNX Runtime's Core ML provider has a builder for."""

import re

from utils.vendors.tables import Checkout, Table, checkouts

BUILDERS = "onnxruntime/core/providers/coreml/builders/"


def registrations(factory: str) -> dict[str, str]:
    """Maps each operator to the function that registers its builder."""
    found = re.findall(r'^\s*(Create\w+OpBuilder)\("(\w+)",', factory, re.MULTILINE)
    return {operator: function for function, operator in found}


def writes_ml_programs(sources: list[str]) -> dict[str, bool]:
    """Says, for each registering function, whether its builder can write an ML program."""
    return {
        function: bool(re.search(r"SupportsMLProgram\(\) const override \{\s*return true;", text))
        for text in sources
        for function in re.findall(r"^void (Create\w+OpBuilder)\(", text, re.MULTILINE)
    }


def build(checkout: Checkout) -> Table:
    operators = registrations(checkout.read(BUILDERS + "op_builder_factory.cc"))
    paths = [path for path in checkout.files(BUILDERS + "impl") if path.endswith(".cc")]
    able = writes_ml_programs([checkout.read(path) for path in paths])
    if undefined := set(operators.values()) - set(able):
        raise SystemExit(f"coreml: no builder defines {', '.join(sorted(undefined))}")
    table = Table("coreml", "coreml")
    table.source("builders", checkout.cite(BUILDERS))
    table.operators("supported", (op for op, by in operators.items() if able[by]), "builders")
    if older := [op for op, by in operators.items() if not able[by]]:
        table.operators("missing", older, "builders", "only the NeuralNetwork format has it")
    return table


def main() -> None:
    build(*checkouts(__doc__, "microsoft/onnxruntime")).write()


if __name__ == "__main__":
    main()
