"""Lists the ATen operators that AWS documents for torch-neuronx and for torch-neuron."""

import re

from .tables import Checkout, Table, checkouts

NEURONX = "frameworks/torch/torch-neuronx/pytorch-neuron-supported-operators.rst"
NEURON = "release-notes/archive/neuron-cc/neuron-cc-ops/neuron-cc-ops-pytorch.rst"
# The words that open a list in the change log, and whether its operators are then supported.
OPENINGS = {
    "Added support": True,
    "Added **limited** support": True,
    "- The following are operators with limited support": True,
    "These operators were already supported": True,
    "Remove support": False,
}


def replay(log: str) -> dict[str, bool]:
    """Whether each operator is supported in the end. The log has the newest release first."""
    result: dict[str, bool] = {}
    for release in reversed(re.split(r"(?im)^PyTorch Neuron release \[.*", log)[1:]):
        supported = None
        for line in release.splitlines():
            if item := re.match(r" *[-*] +``aten::(\w+)``", line):
                if supported is None:
                    raise SystemExit(f"{NEURON}: cannot tell whether {item[1]} came or went")
                result[item[1]] = supported
                if "not an operator" in line:
                    del result[item[1]]
            elif opening := next((words for words in OPENINGS if line.startswith(words)), None):
                supported = OPENINGS[opening]
            elif re.fullmatch(r"\w.*:", line):
                supported = None
    return result


def build(sdk: Checkout) -> list[Table]:
    neuronx = Table("neuronx-operators", "neuron")
    neuronx.source("operators", sdk.cite(NEURONX), "vendor-docs")
    page = sdk.read(NEURONX).replace("\\_", "_")
    neuronx.operators("supported", re.findall(r"\| aten::(\w+)", page), "operators")

    neuron = Table("neuron-operators", "neuron")
    neuron.source("operators", sdk.cite(NEURON), "vendor-docs")
    final = replay(sdk.read(NEURON))
    neuron.operators("supported", (name for name in final if final[name]), "operators")
    withdrawn = (name for name in final if not final[name])
    neuron.operators("missing", withdrawn, "operators", "its support was withdrawn")
    return [neuronx, neuron]


def main() -> None:
    for table in build(*checkouts(__doc__, "aws-neuron/aws-neuron-sdk")):
        table.write()


if __name__ == "__main__":
    main()
