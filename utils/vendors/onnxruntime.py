"""Writes the tables of ONNX Runtime's CPU and CUDA providers.

Schemas and kernels come from the installed package. `onnxruntime-gpu` lists its CUDA kernels only
where its providers load; elsewhere, name a checkout of the same release, whose page of kernels is
made from that list. With neither, only the CPU's table is written.

The bodies of functions come from the installed `onnx`, so use the release that ONNX Runtime was
built with, whose last opset is `LAST_OPSET`. Later ones mend bodies that it still cannot run.
"""

import itertools
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import onnx
import onnx.inliner
from onnx import helper

from .tables import Table, Value, checkouts

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
PAGE = "docs/OperatorKernels.md"
LAST_OPSET = {"": 28, "ai.onnx.ml": 5, "com.microsoft": 1}
# Their bodies are in ONNX Runtime's code, which its package does not show.
HIDDEN_FUNCTIONS = {"com.microsoft.FastGelu", "com.microsoft.Gelu", "com.microsoft.QuickGelu"}
# Their types are those of their subgraphs' nodes, and a Constant needs no kernel.
UNTYPED = {"Constant", "If", "Loop", "Scan", "SequenceMap"}
# What a function needs to be expanded. Where the body varies, this is the one that runs most.
ATTRIBUTES: dict[str, dict[str, Any]] = {
    "DepthToSpace": {"blocksize": 1},
    "Gelu": {"approximate": "tanh"},
    "GroupNormalization": {"num_groups": 1},
    "LinearAttention": {"q_num_heads": 1, "kv_num_heads": 1, "update_rule": "linear"},
    "SpaceToDepth": {"blocksize": 1},
}
RANKS = {"CausalConvWithState": 3, "RotaryEmbedding": 4}
# Sizes are meant to be computed on the CPU, even those that depend on data.
NOT_SIZES = "not sized(out0) and producer(in0) != 'Shape'"
DEVICE, HOST, NOWHERE = range(3)

Types = tuple[str, ...]
Rule = dict[str, Value]


@dataclass(frozen=True)
class Kernel:
    provider: str
    name: str
    first: int
    last: int  # A kernel with no last version serves its first alone.
    types: dict[str, list[str]]


@dataclass(frozen=True)
class Variable:
    """A type variable of a schema, and the operand that shows its value."""

    keys: tuple[str, ...]  # A kernel names the variable, or one of its operands.
    place: str
    types: Types
    only_tensors: bool
    optional: bool


@dataclass(frozen=True)
class Schema:
    name: str
    domain: str
    version: int
    variables: tuple[Variable, ...]


def qualified(domain: str, op: str) -> str:
    return op if domain in ("", "ai.onnx") else f"{domain}.{op}"


def elements(types: list[str]) -> list[str]:
    names = [match[1] for each in types if (match := re.fullmatch(r"tensor\((\w+)\)", each))]
    return sorted({"float": "float32", "double": "float64"}.get(name, name) for name in names)


def code_of(element: str) -> int:
    name = {"float32": "float", "float64": "double"}.get(element, element)
    return int(onnx.TensorProto.DataType.Value(name.upper()))


def read_schema(schema: Any) -> Schema:
    operands = [(f"in{i}", each) for i, each in enumerate(schema.inputs)]
    operands += [(f"out{i}", each) for i, each in enumerate(schema.outputs)]
    variables = []
    for constraint in schema.type_constraints:
        key, allowed = constraint.type_param_str, constraint.allowed_type_strs
        users = [(place, each) for place, each in operands if each.typeStr == key]
        if users and (types := elements(allowed)):
            place, operand = min(users, key=lambda user: user[1].option.name == "Optional")
            keys = (key, *(each.name for _, each in users))
            plain, optional = len(types) == len(allowed), operand.option.name == "Optional"
            variables.append(Variable(keys, place, tuple(types), plain, optional))
    name = qualified(schema.domain, schema.name)
    return Schema(name, schema.domain, schema.since_version, tuple(variables))


def read_kernel(kernel: Any) -> Kernel:
    first, last = kernel.version_range
    types = {key: elements(each) for key, each in kernel.type_constraints.items()}
    name = qualified(kernel.domain, kernel.op_name)
    return Kernel(kernel.provider, name, first, first if last == 2**31 - 1 else last, types)


def read_page(page: str, provider: str) -> list[Kernel]:
    section = page.split(f"## Operators implemented by {provider}\n")[1].split("\n## ")[0]
    kernels, domain, op = [], "", ""
    for line in section.splitlines():
        if match := re.match(r"\|\*\*Operator Domain:\*\* \*([\w.]+)\*", line):
            domain = match[1]
        elif "** = " in line:
            _, first_cell, _, versions, cell, _ = line.split("|")
            op = first_cell or op
            bounds = [int(each) for each in re.findall(r"\d+", versions)]
            lists = re.findall(r"\*\*(\w+)\*\* = ([^<]+)", cell)
            types = {key: elements(each.strip().split(", ")) for key, each in lists}
            kernels.append(Kernel(provider, qualified(domain, op), bounds[0], bounds[-1], types))
    return kernels


def since(op: str, opset: int) -> int:
    return int(onnx.defs.get_schema(op, opset).since_version)


def expand(schema: Schema, opset: int, types: Types) -> onnx.GraphProto | None:
    """The body of a node that has only its required operands, with the types inferred."""
    if schema.domain or not onnx.defs.has(schema.name, opset):
        return None
    own: Any = onnx.defs.get_schema(schema.name, opset)
    plain = [each for each in own.function_opset_versions if each <= opset]
    built = [each for each in own.context_dependent_function_opset_versions if each <= opset]
    if not plain + built:
        return None
    chosen = {each.keys[0]: element for each, element in zip(schema.variables, types, strict=True)}
    shape = [2] * RANKS[schema.name] if schema.name in RANKS else None
    inputs = []
    for each in own.inputs[: own.min_input]:
        element = chosen.get(each.type_str) or elements([each.type_str])[0]
        inputs.append(helper.make_tensor_value_info(each.name, code_of(element), shape))
    outputs = [each.name for each in own.outputs[: own.min_output]]
    given = ATTRIBUTES.get(schema.name, {})
    node = helper.make_node(schema.name, [each.name for each in inputs], outputs, **given)
    defaults = [each.default_value for key, each in own.attributes.items() if key not in given]
    node.attribute.extend(each for each in defaults if each.name)
    if built:
        context = node.SerializeToString(), [each.type.SerializeToString() for each in inputs]
        text = own.get_context_dependent_function_with_opset_version(max(built), *context)
    else:
        text = own.get_function_with_opset_version(max(plain))
    function = onnx.FunctionProto.FromString(text)
    if not function.input:
        raise SystemExit(f"{schema.name} has no body for {types}; see ATTRIBUTES and RANKS")
    if not built and any(
        since(each.op_type, max(plain)) != since(each.op_type, opset) for each in function.node
    ):
        return None  # A fixed body lapses when one of its operators gets a new version.
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    function.domain = node.domain = "local"
    function.name = schema.name
    del function.opset_import[:]
    function.opset_import.extend(imports)
    graph = helper.make_graph([node], "body", inputs, [])
    model = helper.make_model(graph, opset_imports=imports, functions=[function])
    inlined = onnx.inliner.inline_local_functions(model)
    return onnx.shape_inference.infer_shapes(inlined, check_type=True).graph


class Runtime:
    """Where a session with these providers, best first, puts a node."""

    def __init__(self, schemas: list[Schema], kernels: list[Kernel], providers: list[str]) -> None:
        self.providers = providers
        self.schemas = defaultdict(list)
        self.kernels = defaultdict(list)
        for schema in sorted(schemas, key=lambda each: each.version):
            if schema.version <= LAST_OPSET.get(schema.domain, 0):
                self.schemas[schema.name].append(schema)
        for kernel in kernels:
            self.kernels[kernel.provider, kernel.name].append(kernel)
        self.has_kernel = cache(self.find_kernel)
        self.place = cache(self.find_place)

    def schema(self, name: str, opset: int) -> Schema:
        return [each for each in self.schemas[name] if each.version <= opset][-1]

    def find_kernel(self, provider: str, schema: Schema, types: Types) -> bool:
        return any(
            all(
                element in next((kernel.types[k] for k in each.keys if k in kernel.types), types)
                for each, element in zip(schema.variables, types, strict=True)
            )
            for kernel in self.kernels[provider, schema.name]
            if kernel.first <= schema.version <= kernel.last
        )

    def find_place(self, schema: Schema, opset: int, types: Types) -> int:
        """A kernel comes first, then the function's body, then casts from float16 to float32."""
        for place, provider in enumerate(self.providers):
            if self.has_kernel(provider, schema, types):
                return place
        try:
            if body := expand(schema, opset, types):
                return self.place_body(body, opset)
        except onnx.shape_inference.InferenceError:  # Some bodies are ill-typed for some types.
            return NOWHERE
        pairs = zip(schema.variables, types, strict=True)
        if any(each.place.startswith("in") and element == "float16" for each, element in pairs):
            widened = tuple("float32" if each == "float16" else each for each in types)
            if self.has_kernel(CPU, schema, widened):
                return self.providers.index(CPU)
        return NOWHERE

    def place_body(self, body: onnx.GraphProto, opset: int) -> int:
        codes = {v.name: v.type.tensor_type.elem_type for v in [*body.input, *body.value_info]}
        worst, sizes = DEVICE, {""}
        for node in body.node:
            if node.op_type in ("Shape", "Size") or sizes.issuperset(node.input):
                sizes.update(node.output)
            if node.op_type in UNTYPED:
                continue
            schema = self.schema(node.op_type, opset)
            seen = {f"in{i}": codes.get(name) for i, name in enumerate(node.input)}
            seen |= {f"out{i}": codes.get(name) for i, name in enumerate(node.output)}
            choices = [
                [t for t in each.types if code_of(t) == seen.get(each.place)] or each.types
                for each in schema.variables
            ]
            place = min(self.place(schema, opset, types) for types in itertools.product(*choices))
            if place == NOWHERE or node.output[0] not in sizes:
                worst = max(worst, place)
        return worst

    def places(self, name: str, opset: int) -> dict[Types, int]:
        schema = self.schema(name, opset)
        every = itertools.product(*(each.types for each in schema.variables))
        if name in UNTYPED | HIDDEN_FUNCTIONS:
            return dict.fromkeys(every, DEVICE)
        return {types: self.place(schema, opset, types) for types in every}


def pairings(places: list[str], passing: set[Types]) -> str:
    """An expression for a set of combinations that is not a product of one list for each."""
    merged: list[list[Types]] = [[(element,) for element in types] for types in sorted(passing)]
    for axis in reversed(range(len(places))):
        groups: dict[tuple[Types, ...], Types] = defaultdict(tuple)
        for box in merged:
            groups[(*box[:axis], *box[axis + 1 :])] += box[axis]
        merged = [[*rest[:axis], each, *rest[axis:]] for rest, each in groups.items()]
    varying = [i for i in range(len(places)) if len({box[i] for box in merged}) > 1]
    return " or ".join(
        " and ".join(f"dtype({places[i]}) in {list(box[i])}" for i in varying) for box in merged
    )


def type_tests(schema: Schema, passing: set[Types]) -> Rule:
    if not passing:
        return {"message": "it has no kernel for this version of the operator"}
    lists = [sorted(set(column)) for column in zip(*passing, strict=True)]
    rule: Rule = {
        f"dtypes.{each.place}": allowed
        for each, allowed in zip(schema.variables, lists, strict=True)
        if len(allowed) < len(each.types)
    }
    if len(passing) < len(list(itertools.product(*lists))):
        rule["require"] = pairings([each.place for each in schema.variables], passing)
        rule["message"] = "it has no kernel for this combination of types"
    return rule


def rules(schema: Schema, places: dict[Types, int], has_device: bool) -> Iterator[Rule]:
    tensors = [f"kind({v.place}) == 'tensor'" for v in schema.variables if not v.only_tensors]
    running = {types for types, place in places.items() if place != NOWHERE}
    refusal = type_tests(schema, running)
    if refusal:
        when: Rule = {"when": " and ".join(tensors)} if tensors and running else {}
        yield when | refusal | {"effect": "refuses"}
    if has_device and HOST in places.values():
        passing = {types for types, place in places.items() if place == DEVICE}
        conditions = tensors if passing else []
        for index, each in enumerate(schema.variables):
            # What is refused does not fall back as well.
            if not each.optional and (allowed := refusal.get(f"dtypes.{each.place}")):
                conditions.append(f"dtype({each.place}) in {allowed}")
            on_host = {types[index] for types, place in places.items() if place == HOST}
            if each.place == "in0" and "int64" in on_host:
                conditions.append(NOT_SIZES)
        when = {"when": " and ".join(conditions)} if conditions else {}
        yield when | type_tests(schema, passing)


def limited(rule: Rule, opsets: list[int], versions: list[int], last: int) -> Rule:
    """The rule for a run of opsets, in terms of the operator's versions if the run follows them."""
    low, high = opsets[0], opsets[-1]
    if low in versions and (high == last or high + 1 in versions):
        span = [1 if low == versions[0] else low, high]
        return rule if span == [1, last] else {"versions": span} | rule
    conditions = [f"{low} <= opset <= {high}", *([str(rule["when"])] if "when" in rule else [])]
    return {"when": ""} | rule | {"when": " and ".join(conditions)}


def folded(line: re.Match[str]) -> str:
    rows = textwrap.wrap(line[2], 114, break_on_hyphens=False)
    return f'{line[1]} = """\\\n  ' + " \\\n  ".join(rows) + '"""'


def build(name: str, runtime: Runtime, ref: str, evidence: str = "vendor-code") -> Table:
    supported: list[str] = []
    missing: list[str] = []
    groups: dict[str, tuple[Rule, list[str]]] = {}
    for op, schemas in sorted(runtime.schemas.items()):
        versions, last = [each.version for each in schemas], LAST_OPSET[schemas[0].domain]
        places = {opset: runtime.places(op, opset) for opset in range(versions[0], last + 1)}
        best = min(min(each.values()) for each in places.values())
        # An operator that falls back is missing; one that nothing runs then needs a constraint.
        is_missing = best == (HOST if len(runtime.providers) > 1 else NOWHERE)
        (missing if is_missing else supported).append(op)
        if is_missing and best == NOWHERE:
            continue
        runs: dict[str, tuple[Rule, list[int]]] = {}
        for opset, each in places.items():
            for rule in rules(runtime.schema(op, opset), each, best == DEVICE):
                runs.setdefault(repr(rule), (rule, []))[1].append(opset)
        for rule, opsets in runs.values():
            for _, run in itertools.groupby(enumerate(opsets), lambda pair: pair[1] - pair[0]):
                whole = limited(rule, [opset for _, opset in run], versions, last)
                groups.setdefault(repr(whole), (whole, []))[1].append(op)
    table = Table(name, "onnxruntime")
    table.source("kernels", ref, evidence)
    table.operators("supported", supported, "kernels")
    if missing:
        table.operators("missing", missing, "kernels")
    for rule, ops in groups.values():
        table.constraint(ops, rule, "kernels")
        table.sections[-1] = re.sub(r'(?m)^(?=.{121})(\w+) = "(.*)"$', folded, table.sections[-1])
    return table


def main() -> None:
    import onnxruntime
    from onnxruntime.capi import onnxruntime_pybind11_state as state

    if onnx.defs.onnx_opset_version() != LAST_OPSET[""]:
        raise SystemExit(f"install the onnx whose last opset is {LAST_OPSET['']}")
    schemas = [read_schema(each) for each in state.get_all_operator_schema()]
    kernels = [read_kernel(each) for each in state.get_all_opkernel_def()]
    ref = f"onnxruntime {onnxruntime.__version__}, get_all_opkernel_def"
    build("onnxruntime-cpu", Runtime(schemas, kernels, [CPU]), ref).write()
    if len(sys.argv) > 1:
        (checkout,) = checkouts(__doc__, "microsoft/onnxruntime")
        kernels = [each for each in kernels if each.provider == CPU]
        kernels += read_page(checkout.read(PAGE), CUDA)
        runtime = Runtime(schemas, kernels, [CUDA, CPU])
        build("onnxruntime-cuda", runtime, checkout.cite(PAGE), "vendor-docs").write()
    elif any(each.provider == CUDA for each in kernels):
        build("onnxruntime-cuda", Runtime(schemas, kernels, [CUDA, CPU]), ref).write()


if __name__ == "__main__":
    main()
