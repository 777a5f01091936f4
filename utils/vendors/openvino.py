"""Lists the operators that OpenVINO's ONNX front end converts, by asking the installed release.

The list in OpenVINO's documentation lags behind its code, so this takes no checkout. Run it with a
Python that has `openvino` and `onnx`. With `onnxruntime` too, it asks about that one's operators.
"""

import importlib
import os
import re
import sys
from collections.abc import Callable, Iterable
from typing import Any

import onnx
from onnx import helper

from .tables import Table

# The two wordings are those of 2022 and of later releases.
NO_RULE = re.compile(
    r"(?:does not support the following ONNX operations|No conversion rule found for operations)"
    r": (.*)"
)
UNDEFINED = "NoSuchOperator"

Operator = tuple[str, str, int]  # Domain, name and version.
Reader = Callable[[onnx.ModelProto], str]  # Gives the error, or nothing.


def probe(operator: Operator) -> onnx.ModelProto:
    """The node need not be valid: a converter that rejects it still exists."""
    domain, name, version = operator
    inputs = [helper.make_tensor_value_info(f"x{i}", 1, [1, 1, 1, 1]) for i in range(16)]
    node = helper.make_node(name, [value.name for value in inputs], ["y"], domain=domain)
    # The 2022 release crashes on some invalid nodes, but tries none if an operator is unknown.
    nodes = [node, helper.make_node(UNDEFINED, ["x0"], ["z"])]
    outputs = [helper.make_empty_tensor_value_info(output) for output in "yz"]
    graph = helper.make_graph(nodes, "probe", inputs, outputs)
    opsets = [helper.make_opsetid(*item) for item in {"": 17, domain: version}.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def is_converted(read: Reader, operator: Operator) -> bool:
    # The same message names the front end's own placeholders, such as `util::SequenceAt`.
    lacking = NO_RULE.search(read(probe(operator)))
    return not (lacking and re.search(rf"(?<![:\w]){operator[1]}\b", lacking[1]))


def build(release: str, read: Reader, operators: Iterable[Operator]) -> Table:
    if is_converted(read, ("", UNDEFINED, 17)) or not is_converted(read, ("", "Relu", 14)):
        raise SystemExit("cannot tell which operators are converted; has the message changed?")
    answers: dict[str, set[bool]] = {}
    for operator in sorted(operators):
        name = ".".join(filter(None, operator[:2]))
        answers.setdefault(name, set()).add(is_converted(read, operator))
    if mixed := [name for name, found in answers.items() if len(found) > 1]:
        raise SystemExit(f"only some versions are converted: {', '.join(mixed)}")
    table = Table(f"openvino-{release.partition('.')[0]}-operators", "openvino")
    table.source("front-end", f"openvino {release}, read_model on each operator", "measured")
    for support, converted in ("supported", True), ("missing", False):
        names = [name for name, found in answers.items() if converted in found]
        table.operators(support, names, "front-end")
    return table


def known_operators() -> set[Operator]:
    schemas: list[Any] = list(onnx.defs.get_all_schemas_with_history())
    try:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        runtime = importlib.import_module("onnxruntime.capi._pybind_state")
        schemas += [s for s in runtime.get_all_operator_schema() if s.domain == "com.microsoft"]
    except ImportError:
        pass
    return {(schema.domain, schema.name, schema.since_version) for schema in schemas}


def main() -> None:
    # The package imports its converter if it can, and the converter reports usage on import.
    blocked: dict[str, Any] = {"openvino.tools.ovc": None, "openvino_telemetry": None}
    sys.modules.update(blocked)
    sdk = importlib.import_module("openvino")
    if not hasattr(sdk, "Core"):
        sdk = importlib.import_module("openvino.runtime")
    core = sdk.Core()

    def read(model: onnx.ModelProto) -> str:
        try:
            core.read_model(model.SerializeToString(), b"")
        except Exception as error:
            return str(error)
        return ""

    build(sdk.get_version().partition("-")[0], read, known_operators()).write()


if __name__ == "__main__":
    main()
