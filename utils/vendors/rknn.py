"""Writes the ONNX operators that Rockchip's RKNN-Toolkit2 lists.

The list covers the NPU and the CPU together. The limits of each chip are only in a PDF.
"""

import re

from .tables import Checkout, Table, checkouts

HEADING = "## ONNX OPs supported"
NOTE = "Rockchip lists it as not supported, so the board's runtime may lack it for the CPU too"


def remarks(document: str) -> dict[str, str]:
    """The document goes on with the operators of other frameworks."""
    section = document.partition(HEADING)[2].partition("\n## ")[0]
    rows = re.findall(r"^\| *(\w+) *\|(.*)\|\s*$", section, re.M)
    return {name: remark.strip() for name, remark in rows}


def build(checkout: Checkout) -> Table:
    paths = [path for path in checkout.files("doc") if re.search(r"_OP_Support.*\.md$", path)]
    if len(paths) != 1:
        raise SystemExit(f"doc: expected one list of operators, and found {len(paths)}")
    listed = remarks(checkout.read(paths[0]))
    missing = {name for name, remark in listed.items() if remark.lower() == "not supported"}
    table = Table("rknn", "rknn")
    table.source("list", checkout.cite(paths[0]), "vendor-docs")
    table.operators("supported", listed.keys() - missing, "list")
    table.operators("missing", missing, "list", NOTE)
    return table


def main() -> None:
    build(*checkouts(__doc__, "airockchip/rknn-toolkit2")).write()


if __name__ == "__main__":
    main()
