"""Prints docs/support-matrix.md from what the program says: support_matrix.py TENSOR_TIDY"""

import json
import subprocess
import sys
from typing import Any

Target = dict[str, Any]

SITUATIONS = {
    "dynamic-shape": "Free size",
    "dynamic-batch": "Free batch",
    "data-dependent-shape": "Size from data",
    "data-dependent-branch": "Branch on data",
    "data-dependent-loop": "Loop on data",
    "missing-op": "Missing operator",
    "host-sync": "Host sync",
    "cuda-device": "CUDA device",
    "cuda-or-cpu": "CUDA or CPU",
}
# A limited operator is among the supported too, so it comes last.
MARKS = {"supported": "yes", "missing": "no", "unknown": "?", "limited": "some"}


def describe(*name: str) -> list[Target]:
    output = subprocess.check_output([sys.argv[1], "targets", *name, "--format=json"])
    return list(json.loads(output)["targets"])


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def by_stack(targets: list[Target]) -> list[list[Target]]:
    groups: dict[str, list[Target]] = {}
    for target in targets:
        facts = {
            k: v for k, v in target.items() if k not in ("target", "title", "hardware", "price")
        }
        groups.setdefault(json.dumps(facts), []).append(target)
    return list(groups.values())


def stack_row(group: list[Target]) -> list[str]:
    first = group[0]
    takes = first.get("stands_for", "ONNX" if first["vocabulary"] == "onnx" else "")
    if "opsets" in first:
        takes += "{}opsets {} to {}".format(", " if takes else "", *first["opsets"])
    counts = " / ".join(str(first["coverage"][key]) for key in MARKS) if "coverage" in first else ""
    return [
        ", ".join(f"`{target['target']}`" for target in group),
        f"{first['stack']} {first.get('version', '')}".strip(),
        takes,
        counts or ("needs no list" if first["vocabulary"] == "any" else "no list known"),
        str(first["constraints"]),
        ", ".join(first["evidence"]) or "none",
    ]


def operator_table(stacks: list[Target]) -> str:
    columns: dict[str, dict[str, str]] = {}
    for stack in stacks:
        if "coverage" in stack:
            groups = describe(stack["target"])[0]["operators"]
            column = {name: mark for key, mark in MARKS.items() for name in groups[key]}
            if column not in columns.values():
                columns[f"`{stack['target']}`"] = column
    operators = sorted(next(iter(columns.values())))
    rows = [[name, *(column[name] for column in columns.values())] for name in operators]
    return table(["Operator", *columns], rows)


def main() -> None:
    groups = by_stack(describe())
    stacks = [group[0] for group in groups]
    counts = "Operators: " + " / ".join(MARKS)
    behaviours = [[f"`{s['target']}`", *(s["behaviour"][k] for k in SITUATIONS)] for s in stacks]
    parts = [
        "# Support matrix",
        "This page compares the software stacks of all targets: what each one takes, how it\n"
        "handles the common faults, and which operators it has. `tensor-tidy targets NAME` shows\n"
        "one target's limits, each with its source. `tools/dev matrix` generates the page, so do\n"
        "not edit it.",
        "## Stacks",
        "Targets with the same facts share a row. The counts are of ONNX's standard operators. A\n"
        "limited operator is supported only in some forms, and is counted as supported too.\n"
        "*Limits* is the number of such restrictions on record. *Evidence* lists the\n"
        "[kinds of source](targets.md#evidence) for the stack's facts, the most used first.",
        table(
            ["Targets", "Stack", "Takes", counts, "Limits", "Evidence"],
            [stack_row(group) for group in groups],
        ),
        "## Behaviour",
        "Each cell is the [effect](targets.md#effects) of a fault on that stack. A row also\n"
        "stands for the other targets in its row of the table above. The first two columns are\n"
        "about an input whose size, or only its batch size, is not fixed. The next three are\n"
        "about a size, a branch or a loop that depends on tensor values. The last three are about\n"
        "source code that reads a tensor on the host, names CUDA as its device, or falls back to\n"
        "the CPU where there is no CUDA.",
        table(["Target", *SITUATIONS.values()], behaviours),
        "## Operators",
        "Whether each stack has each of ONNX's standard operators, for an input of rank 4 and\n"
        "default attributes. `some` means that the operator is supported with restrictions, and\n"
        "`?` that no source says. A stack is left out if it has no list of operators, or if its\n"
        "column would repeat an earlier one.",
        operator_table(stacks),
    ]
    print("\n\n".join(parts))


if __name__ == "__main__":
    main()
