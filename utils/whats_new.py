"""Lists what the installed ONNX and ONNX Runtime define and a build of tensor-tidy does not know.

It exits with 1 if there is anything, so it can be run on a new release before the pins are moved.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx

# Each stands for a compiled graph, whose shapes only the file can declare.
OPAQUE = {"com.microsoft.EPContext", "com.microsoft.Snpe"}


def name_of(domain: str, op: str) -> str:
    return f"{domain}.{op}" if domain else op


def runtime_schemas() -> list[Any]:
    """Those of ONNX Runtime's own domain, and whatever else it runs on a CPU."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime.capi import onnxruntime_pybind11_state as state

    kernels = {(each.domain, each.op_name) for each in state.get_all_opkernel_def()}
    return [
        schema
        for schema in state.get_all_operator_schema()
        if schema.domain == "com.microsoft" or (schema.domain, schema.name) in kernels
    ]


def news_in_form(schema: Any, known: Any) -> Iterator[str]:
    name = name_of(schema.domain, schema.name)
    rule = known["operators"].get(name)
    if rule is None:
        yield from [] if name in OPAQUE else [f"operator {name}"]
        return
    yield from (f"attribute {name}: {a}" for a in schema.attributes if a not in rule["attributes"])
    for role, most in (("input", schema.max_input), ("output", schema.max_output)):
        if most > (limit := rule[f"{role}s"]):
            formals = getattr(schema, f"{role}s")
            yield from (f"{role} {name}: {each.name}" for each in formals[limit:] or formals[-1:])


def news_in_onnx(known: Any) -> Iterator[str]:
    if known["irVersion"] < onnx.IR_VERSION:
        yield f"IR version {onnx.IR_VERSION}"
    for name, code in onnx.TensorProto.DataType.items():
        if code > len(known["types"]):
            yield f"type {name.lower()}"
    for schema in onnx.defs.get_all_schemas_with_history():
        name, version = name_of(schema.domain, schema.name), schema.since_version
        if version > known["opsets"].get(schema.domain, 0):
            yield f"opset {schema.domain or 'ai.onnx'} {version}"
        if name in known["operators"] and version not in known["operators"][name]["versions"]:
            yield f"version {name} {version}"
        yield from news_in_form(schema, known)


def news_in_runtime(known: Any) -> Iterator[str]:
    for schema in runtime_schemas():
        if not schema.domain and schema.since_version > known["runtimeOpset"]:
            yield f"runtime opset {schema.since_version}"
        if schema.domain not in known["opsets"] and schema.since_version > 1:
            yield f"version {name_of(schema.domain, schema.name)} {schema.since_version}"
        yield from news_in_form(schema, known)


def news(known: Any) -> list[str]:
    return sorted({*news_in_onnx(known), *news_in_runtime(known)})


def known_to(programs: Path) -> Any:
    return json.loads(subprocess.check_output([programs / "tensor-tidy-opt", "--list-known"]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, nargs="?", default=Path("build/bin"))
    programs = parser.parse_args().programs
    if not (programs / "tensor-tidy-opt").is_file():
        parser.error(f"there is no tensor-tidy-opt in {programs}; run `tools/dev build` first")
    found = news(known_to(programs))
    print("\n".join(found) or "Nothing is new.")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
