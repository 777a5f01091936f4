"""Writes the operators that hls4ml's ONNX front end handles or skips."""

import ast
from collections.abc import Iterator

from utils.vendors.tables import Checkout, Table, checkouts

HANDLERS = "hls4ml/converters/onnx/"
PARSER = "hls4ml/converters/onnx_to_hls.py"

# The parser ignores domains. These are the ones that Brevitas and qonnx write.
QUANTIZERS = {"BipolarQuant", "IntQuant", "Quant"}
DOMAINS = ["finn.custom_op.general", "onnx.brevitas", "qonnx.custom_op.general"]
NOT_ONNX = {"Average"}


def listed(module: ast.Module, name: str) -> list[str]:
    for node in ast.walk(module):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name:
            return list(ast.literal_eval(node.value))
    raise SystemExit(f"hls4ml: found no list `{name}`")


def handled(text: str) -> Iterator[str]:
    """The arguments of every `@onnx_handler`."""
    module = ast.parse(text)
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "onnx_handler":
            for argument in node.args:
                if isinstance(argument, ast.Starred):
                    yield from listed(module, ast.unparse(argument.value))
                else:
                    yield ast.literal_eval(argument)


def build(checkout: Checkout) -> Table:
    names = {name for path in checkout.files(HANDLERS) for name in handled(checkout.read(path))}
    table = Table("hls4ml", "hls4ml")
    table.source("handlers", checkout.cite(HANDLERS))
    table.source("parser", checkout.cite(PARSER))
    table.operators("supported", names - QUANTIZERS - NOT_ONNX, "handlers")
    quantizers = (f"{domain}.{name}" for domain in DOMAINS for name in names & QUANTIZERS)
    table.operators("supported", quantizers, "handlers")
    table.operators("supported", listed(ast.parse(checkout.read(PARSER)), "skip_layers"), "parser")
    return table


def main() -> None:
    build(*checkouts(__doc__, "fastmachinelearning/hls4ml")).write()


if __name__ == "__main__":
    main()
