"""Writes the operators that PopART imports, and the versions of them that it lacks."""

import re
from collections import defaultdict

from utils.vendors.tables import Checkout, Table, checkouts

OPS = "willow/src/op/"
PATTERNS = "willow/src/onnxpasses/nodepatterns/"
CONSTANTS = "willow/src/ces/onnxconstexpr.cpp"
STANDARD = "willow/include/popart/onnxoperators.gen.hpp"
CUSTOM = "willow/include/popart/graphcoreoperators.hpp"


def created(text: str) -> set[tuple[str, str]]:
    """The namespace and name of each identifier that an OpCreator registers."""
    text = re.sub(r"//.*", "", text)
    creators = re.findall(r"OpCreator<[^>]+>\s*\w+\((.*?)(?:\[\]\(|;)", text, re.DOTALL)
    return set(re.findall(r"Onnx::([\w:]+)::(\w+)\s*,", " ".join(creators)))


def opset_versions(header: str) -> dict[str, set[int]]:
    """The versions that each standard operator has in the opsets that PopART reads."""
    versions = defaultdict(set)
    for name, version in re.findall(r"=\s*Operators::(\w+)_(\d+);", header):
        versions[name].add(int(version))
    return dict(versions)


def custom_names(header: str) -> dict[str, str]:
    """Maps the identifiers of Graphcore's operators, and their aliases, to their names."""
    names = dict(re.findall(r'AiGraphcoreOpIdV\d\s+(\w+)\(\s*"(\w+)"', header))
    aliases = re.findall(r"(\w+)\s*=\s*CustomOperators::(\w+);", header)
    return {alias: names[meant] for alias, meant in aliases} | names


def matched(text: str) -> set[str]:
    """The operators that a pass looks for."""
    return set(re.findall(r'(?:op_type\(\) ==|str\(\) const \w+ \{\s*return) "(\w+)"', text))


def build(checkout: Checkout) -> Table:
    def sources(folder: str) -> str:
        return "\n".join(checkout.read(path) for path in checkout.files(folder))

    needed = opset_versions(checkout.read(STANDARD))
    graphcore = custom_names(checkout.read(CUSTOM))
    implemented = defaultdict(set)
    custom = set()
    for namespace, identifier in created(sources(OPS)):
        if namespace == "Operators":
            name, _, number = identifier.rpartition("_")
            implemented[name].add(int(number))
        elif namespace == "CustomOperators" or namespace.startswith("AiGraphcore::"):
            custom.add("ai.graphcore." + graphcore[identifier])
        elif not namespace.endswith("GradOperators"):
            raise SystemExit(f"popart: {namespace}::{identifier} is in an unknown namespace")
    rewritten = matched(sources(PATTERNS)) - set(implemented)

    table = Table("popart", "popart")
    for key, path in {"ops": OPS, "patterns": PATTERNS, "constants": CONSTANTS}.items():
        table.source(key, checkout.cite(path))
    table.operators("supported", implemented, "ops")
    table.operators("supported", custom, "ops")
    table.operators("supported", matched(checkout.read(CONSTANTS)), "constants")
    names = (name if name in needed else "ai.graphcore." + name for name in rewritten)
    table.operators("supported", names, "patterns")

    lacking = defaultdict(set)
    for name, versions in implemented.items():
        for version in needed[name] - versions:
            lacking[version].add(name)
    for version, ops in sorted(lacking.items()):
        message = f"version {version} of this operator is not implemented"
        table.constraint(ops, {"versions": [version, version], "message": message}, "ops")
    return table


def main() -> None:
    build(*checkouts(__doc__, "graphcore/popart")).write()


if __name__ == "__main__":
    main()
