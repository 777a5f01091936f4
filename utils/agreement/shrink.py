"""Cuts a graph that a compiler refuses down to the nodes that cause the refusal."""

import argparse
import math
import re
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import onnx
import onnx.printer
from google.protobuf.message import DecodeError

from .ask import Answer, Compiler
from .parts import Parts, all_nodes, subgraphs, tensor_types

# Smaller tensors are axes, shapes and thresholds, which may be a part of the cause.
MOST_PRINTED_ELEMENTS = 8


def fewest[T](items: list[T], suffices: Callable[[list[T]], bool]) -> list[T]:
    """Drops halves, then quarters, and so on, until no single item can go."""
    step = len(items)
    while items:
        step = math.ceil(min(step, len(items)) / 2)
        before = len(items)
        for start in reversed(range(0, before, step)):
            if suffices(rest := items[:start] + items[start + step :]):
                items = rest
        if step == 1 and len(items) == before:
            break
    return items


class Shrinker:
    def __init__(
        self,
        parts: Parts,
        ask: Callable[[onnx.ModelProto], Answer],
        questions: int,
        match: re.Pattern[str] | None = None,
    ) -> None:
        self.parts, self.ask, self.questions, self.match = parts, ask, questions, match
        self.names = {*parts.producer, *parts.types, *parts.weights}
        self.names.update(node.name for node in parts.nodes)
        self.names.difference_update(node.op_type for node in parts.nodes)
        self.tried: dict[tuple[int, ...], bool] = {}
        self.is_minimal = True
        self.smallest = parts.model
        answer = ask(parts.model)
        self.reason = answer["reason"]
        if answer["answer"] == "accepted":
            raise SystemExit("the compiler takes this model whole, so there is nothing to shrink")
        if answer["answer"] != "refused":
            raise SystemExit(f"the compiler gave no answer: {self.reason}")
        if match and not match.search(self.reason):
            raise SystemExit(f"--match is not in the compiler's reason: {self.reason}")
        self.complaint = self.words(self.reason)

    def words(self, reason: str) -> set[str]:
        """Without names and numbers, which change as the graph does."""
        tokens = (token.strip(".:") for token in re.findall(r"[\w./:]+", reason))
        return {token for token in tokens if token.isalpha()} - self.names

    def is_same_kind(self, reason: str) -> bool:
        """A smaller graph may lose some of the complaints, but a cut must not add one."""
        if self.match:
            return bool(self.match.search(reason))
        return self.words(reason) <= self.complaint

    def is_refused(self, chosen: list[int], stored: dict[str, onnx.TensorProto]) -> bool:
        kept = self.parts.needed(chosen, stored)
        if kept and tuple(kept) not in self.tried:
            if len(self.tried) + 1 >= self.questions:
                self.is_minimal = False
                return False
            part = self.parts.extract(kept, stored)
            answer = self.ask(part)
            self.is_minimal &= answer["answer"] != "none"
            same = answer["answer"] == "refused" and self.is_same_kind(answer["reason"])
            self.tried[tuple(kept)] = same
            if same:
                self.smallest, self.reason = part, answer["reason"]
        return self.tried.get(tuple(kept), False)

    def run(self) -> None:
        """First cuts the nodes that work on data, then stores the constants that they need."""
        parts = self.parts
        chosen = [
            at
            for at, node in enumerate(parts.nodes)
            if not parts.is_constant(at) or parts.results.intersection(node.output)
        ]
        chosen = fewest(chosen, lambda rest: self.is_refused(rest, {}))
        values = parts.evaluate(parts.needed(chosen))

        def suffices(computed: list[str]) -> bool:
            return self.is_refused(chosen, {n: values[n] for n in values.keys() - set(computed)})

        if values and not suffices([]):
            fewest(list(values), suffices)


def as_text(model: onnx.ModelProto) -> str:
    """ONNX's text syntax, in which each weight is marked as external data."""
    shown = onnx.ModelProto()
    shown.CopyFrom(model)
    del shown.graph.value_info[:]
    tensors = list(shown.graph.initializer)
    for node in all_nodes(shown.graph):
        tensors += [attribute.t for attribute in node.attribute if attribute.HasField("t")]
        tensors += [tensor for body in subgraphs(node) for tensor in body.initializer]
    for tensor in tensors:
        if math.prod(tensor.dims) > MOST_PRINTED_ELEMENTS:
            empty = onnx.TensorProto(name=tensor.name, dims=tensor.dims, data_type=tensor.data_type)
            empty.data_location = onnx.TensorProto.EXTERNAL
            empty.external_data.add(key="location", value="omitted")
            tensor.CopyFrom(empty)
    return onnx.printer.to_text(shown)


def shrink_file(options: argparse.Namespace) -> None:
    try:
        model = onnx.load(options.model)
    except (OSError, DecodeError, onnx.checker.ValidationError) as error:
        raise SystemExit(f"cannot read {options.model}: {error}") from error
    if options.output.exists() and options.output.samefile(options.model):
        raise SystemExit("-o names the model itself; give another file")
    if not options.output.parent.is_dir():
        raise SystemExit(f"cannot write {options.output}: its folder does not exist")
    parts = Parts(model, tensor_types(options.program, options.model))
    with tempfile.TemporaryDirectory() as scratch:
        trial, log = Path(scratch) / "trial.onnx", Path(scratch) / "log"
        with closing(Compiler(options.oracle, options.python, log)) as compiler:

            def ask(part: onnx.ModelProto) -> Answer:
                onnx.save(part, trial)
                return compiler.ask(trial, options.seconds)

            shrinker = Shrinker(parts, ask, options.questions, options.match)
            shrinker.run()
    onnx.save(shrinker.smallest, options.output)
    print(as_text(shrinker.smallest))
    left, asked = len(shrinker.smallest.graph.node), len(shrinker.tried) + 1
    print(f"# {left} of {len(parts.nodes)} nodes are left, after {asked} questions.")
    if not shrinker.is_minimal:
        print("# Some cuts got no answer. Raise --questions or --seconds, or shrink the result.")
    print("# Refused:", " ".join(shrinker.reason.split()))
