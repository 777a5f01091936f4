"""Writes the operator lists of TensorRT and of the DLA from NVIDIA's two support matrices.

Only names are taken: the matrices' types and restrictions often differ from the parser's code.
"""

import re

import onnx.defs

from .tables import Checkout, Table, Value, checkouts

PARSER_MATRIX = "docs/operators.md"
DLA_MATRIX = "operators/README.md"
# The DLA's matrix is for TensorRT 8.6. stacks/dla.toml judges these by newer sources.
UNSETTLED = {
    *("Atan", "Cast", "CastLike", "DequantizeLinear", "Dropout", "Flatten", "GlobalAveragePool"),
    *("Identity", "Min", "Pad", "Pow", "QuantizeLinear", "ReduceMax", "Size", "Squeeze"),
    "Unsqueeze",
}


def read_matrix(text: str, heading: str, yes: str, no: str) -> dict[str, bool]:
    """Whether each of ONNX's operators is supported, by patterns for the second column."""
    rows = re.findall(r"^\| *([\w/]+) *\| *([^|\n]*?) *(?:\||$)", text, re.MULTILINE)
    if not any(cell == heading for _, cell in rows):
        raise SystemExit(f"found no column `{heading}`; has the source changed?")
    result = {}
    for name, cell in rows:
        if onnx.defs.has(name):
            if not re.fullmatch(f"{yes}|{no}", cell):
                raise SystemExit(f"{name}: cannot read `{cell}`")
            result[name] = bool(re.fullmatch(yes, cell))
    return result


def standard_names(without: list[str]) -> list[str]:
    """The parser ignores domains, and takes any name that it does not know for a plugin."""
    schemas = [schema for schema in onnx.defs.get_all_schemas() if schema.name not in without]
    return [f"{schema.domain}.{schema.name}".lstrip(".") for schema in schemas]


def build(parser: Checkout, dla: Checkout) -> list[Table]:
    parsed = read_matrix(parser.read(PARSER_MATRIX), "Supported", "Y", "N")
    supported = [name for name in parsed if parsed[name]]
    lacking = standard_names(without=supported)
    gpu = Table("tensorrt", "tensorrt")
    gpu.source("operators", parser.cite(PARSER_MATRIX), "vendor-docs")
    gpu.operators("supported", supported, "operators")
    gpu.operators("missing", lacking, "operators")

    native = read_matrix(
        dla.read(DLA_MATRIX),
        "Orin DLA support through TensorRT",
        yes="Native.*|Can be inferred at build time",
        no=r"Reconstruction|\[See RFE\].*",
    )
    table = Table("dla", "tensorrt")
    table.source("operators", parser.cite(PARSER_MATRIX), "vendor-docs")
    table.source("dla-operators", dla.cite(DLA_MATRIX), "vendor-docs")
    # A missing operator has one effect and meets no constraint. Here some fall back, within
    # TensorRT's limits, and others are refused, so both kinds are constraints.
    table.operators("supported", supported + lacking, "operators")
    refusal = "TensorRT cannot parse it, unless a plugin of that name is registered"
    table.constraint(lacking, {"effect": "refuses", "message": refusal}, "operators")
    others = [name for name in supported if not native.get(name) and name not in UNSETTLED]
    keys: dict[str, Value] = {"when": "not sized(out0)", "message": "the DLA has no such layer"}
    table.constraint(others, keys, "dla-operators")
    return [gpu, table]


def main() -> None:
    sources = checkouts(__doc__, "onnx/onnx-tensorrt", "NVIDIA/Deep-Learning-Accelerator-SW")
    for table in build(*sources):
        table.write()


if __name__ == "__main__":
    main()
