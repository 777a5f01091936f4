"""Writes small archives as `torch.export.save` does, for tests and as the fuzzer's seeds."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Size = int | str
DTYPES = {
    "int32": 4,
    "int64": 5,
    "float32": 7,
    "float64": 8,
    "complex32": 9,
    "bool": 12,
    "bf16": 13,
}


def symbol(name: str) -> str:
    return f"Symbol('{name}', integer=True)"


def symbolic(size: Size) -> Json:
    """A text is a symbol's name, or SymPy's notation."""
    if isinstance(size, int):
        return {"as_int": size}
    hint = {"as_int": 6} if size.startswith("s") else None
    return {"as_expr": {"expr_str": size if "(" in size else symbol(size), "hint": hint}}


def argument(value: Any) -> Json:
    if isinstance(value, Graph):
        return {"as_graph": {"name": "inner", "graph": value.json}}
    if isinstance(value, dict):
        return value
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return {"as_tensors": [item["as_tensor"] for item in value]}
    kinds = {bool: "as_bool", int: "as_int", float: "as_float", str: "as_string", list: "as_ints"}
    return {kinds[type(value)]: value}


class Graph:
    """Each method that adds a value returns the argument that refers to it."""

    def __init__(self) -> None:
        self.json: Json = {"inputs": [], "outputs": [], "nodes": [], "tensor_values": {}}
        self.stored: list[Json] = []

    def tensor(self, name: str, *sizes: Size, dtype: str = "float32") -> Json:
        meta = {"dtype": DTYPES[dtype], "sizes": [symbolic(size) for size in sizes]}
        self.json["tensor_values"][name] = meta
        return {"as_tensor": {"name": name}}

    def number(self, name: str, value: Size, kind: str = "int") -> Json:
        self.json.setdefault(f"sym_{kind}_values", {})[name] = symbolic(value)
        return {f"as_sym_{kind}": {"as_name": name}}

    def input(self, name: str, *sizes: Size, dtype: str = "float32", role: str = "") -> Json:
        value = self.tensor(name, *sizes, dtype=dtype)
        self.json["inputs"].append(value)
        if role:
            self.stored.append({role: {"arg": {"name": name}}})
        return value

    def call(self, op: str, result: Json | None, *given: Any, line: int = 1, **named: Any) -> Json:
        """The graph gives the result of its last call."""
        inputs = [("", value) for value in given] + list(named.items())
        self.json["outputs"] = [result] if result else []
        node = {
            "target": op if op.startswith("_operator") else f"torch.ops.{op}",
            "inputs": [{"name": name, "arg": argument(value)} for name, value in inputs],
            "outputs": self.json["outputs"],
            "metadata": {"stack_trace": f'File "net.py", line {line}, in forward\n    code'},
        }
        self.json["nodes"].append(node)
        return result or {}

    def program(self, **bounds: tuple[int | None, int | None]) -> Json:
        return {
            "schema_version": {"major": 8, "minor": 20},
            "graph_module": {"graph": self.json, "signature": {"input_specs": self.stored}},
            "range_constraints": {
                name: {"min_val": low, "max_val": high} for name, (low, high) in bounds.items()
            },
        }


def save(path: Path, program: Json | str, entry: str = "a/models/model.json") -> Path:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(entry, program if isinstance(program, str) else json.dumps(program))
    return path


def selection() -> Json:
    """A linear layer over a free length, whose positive results are picked and then doubled."""
    g = Graph()
    weight, x = g.input("w", 8, 4, role="parameter"), g.input("x", 2, "s0", 4)
    y = g.call("aten.linear.default", g.tensor("y", 2, "s0", 8), x, weight, line=3)
    mask = g.call("aten.gt.Scalar", g.tensor("mask", 2, "s0", 8, dtype="bool"), y, 0, line=4)
    kept = g.call("aten.index.Tensor", g.tensor("kept", "u0"), y, [mask], line=5)
    twice = g.tensor("twice", f"Mul(Integer(2), {symbol('u0')})")
    g.call("aten.cat.default", twice, [kept, kept], line=6)
    return g.program(s0=(3, 64), u0=(0, None))


def unary(op: str, size: Size = "s0", result: Size = "s0") -> Graph:
    g = Graph()
    g.call(f"aten.{op}.default", g.tensor("y", result), g.input("x", size))
    return g


def branch(on_size: bool) -> Json:
    """The sides give different sizes, so the result has a symbol of its own."""
    g = Graph()
    x = g.input("x", "s0")
    if on_size:
        longer = f"StrictGreaterThan({symbol('s0')}, Integer(4))"
        test = g.call("_operator.gt", g.number("test", longer, "bool"))
    else:
        test = g.call("aten.any.default", g.tensor("test", dtype="bool"), x)
    sides = unary("slice", result=2), unary("cos")
    g.call("higher_order.cond", g.tensor("y", "u0"), test, *sides, [x], line=7)
    return g.program(s0=(2, None), u0=(2, None))


def loop() -> Json:
    g, test = Graph(), Graph()
    test.call("aten.any.default", test.tensor("y", dtype="bool"), test.input("x", 4))
    state = [g.input("x", 4)]
    g.call("higher_order.while_loop", g.tensor("y", 4), test, unary("cos", 4, 4), state, [], line=8)
    return g.program()


def samples() -> Iterator[Json]:
    yield from (selection(), branch(on_size=True), branch(on_size=False), loop())
    g = Graph()
    x, weight = g.input("x", 1, 4, "s0"), g.input("w", 4, 2, 3, role="parameter")
    scaled = f"TruncToInt(Mul(Float('1.5', precision=53), ToFloat({symbol('s0')})))"
    y = g.call("aten.conv1d.default", g.tensor("y", 1, 4, scaled), x, weight, groups=2)
    count = g.call("aten.item.default", g.number("count", "u0"), y)
    z = g.call("aten.pad.default", g.tensor("z", "u0"), y, count, pad=[1, 1], mode="reflect")
    g.call("aten.add_.Tensor", g.tensor("sum", "u0"), z, x)
    g.call("higher_order.map_impl", g.tensor("each", "u0", 4), unary("cos", 4, 4), [z], [])
    g.call("higher_order.wrap_with_autocast", g.tensor("cast", "s0"), True, unary("sin"), x)
    yield g.program(s0=(2, 9), u0=(0, 5))
