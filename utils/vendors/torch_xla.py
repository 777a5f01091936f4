"""Lists the ATen operators that PyTorch/XLA has a kernel for."""

import re

from .tables import Checkout, Table, checkouts

LOWERINGS = "codegen/xla_native_functions.yaml"
DECOMPOSITIONS = "torch_xla/_internal/decomp_registration.py"
KERNEL_SECTIONS = {"full_codegen", "supported", "autograd"}
# The last two only change the code that is generated for operators of the sections above.
KEYS = KERNEL_SECTIONS | {"backend", "cpp_namespace", "ir_gen", "symint"}


def lowerings(text: str) -> set[str]:
    """Base names, without the overload."""
    sections: dict[str, set[str]] = {}
    names: set[str] = set()
    for line in (line.partition("#")[0].rstrip() for line in text.splitlines()):
        if key := re.fullmatch(r"(\w+):( \w+)?", line):
            names = sections.setdefault(key[1], set())
        elif item := re.fullmatch(r" +- (\w+)(\.\w+)?", line):
            names.add(item[1])
        elif line:
            raise SystemExit(f"{LOWERINGS}: cannot read {line!r}")
    if sections.keys() != KEYS:
        raise SystemExit(f"{LOWERINGS}: sections added or gone: {sorted(sections.keys() ^ KEYS)}")
    return {name for key in KERNEL_SECTIONS for name in sections[key]}


def build(xla: Checkout) -> Table:
    table = Table("torch-xla-lowerings", "torch_xla")
    table.source("lowerings", xla.cite(LOWERINGS))
    table.source("decompositions", xla.cite(DECOMPOSITIONS))
    table.operators("supported", lowerings(xla.read(LOWERINGS)), "lowerings")
    decomposed = re.findall(r'register_kernel\(\s*"aten::(\w+)', xla.read(DECOMPOSITIONS))
    table.operators("supported", decomposed, "decompositions")
    return table


def main() -> None:
    build(*checkouts(__doc__, "pytorch/xla")).write()


if __name__ == "__main__":
    main()
