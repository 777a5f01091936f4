"""Runs `tensor-tidy fix`, and holds what it writes to the original's answers in ONNX Runtime."""

import itertools
import random
import shlex
import subprocess
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import onnx
import pytest
from model_text import describe
from onnx import helper, numpy_helper
from onnxruntime import GraphOptimizationLevel
from programs import BIN, HANG_SECONDS, Result, write
from runtime import REFUSALS, open_session, run_all

REFUSED = 3
DYNAMIC_OPS = {"NonZero", "Unique", "Compress", "NonMaxSuppression", "If"}
NARROWER = {np.dtype("float64"): np.dtype("float32"), np.dtype("int64"): np.dtype("int32")}
TRIALS = 24
SIGNS = (0, -1, 0, 1)  # Data of one sign empties or fills a selection, and shows a wrong fill.

# One poison is not enough: a maximum may skip a NaN, and only a zero stops a division.
POISONS = {
    "NaN, the largest integer, true": (np.nan, lambda limits: limits.max, True),
    "inf, the smallest integer, true": (np.inf, lambda limits: limits.min, True),
    "-inf, 0, false": (-np.inf, lambda _: 0, False),
    "1000, 1, true": (1000, lambda _: 1, True),
}
ZEROS = "zeros"  # What callers really pad with.


@dataclass(frozen=True)
class Case:
    """A model, how to call `fix` on it, and what it may be fed. Dimensions go by name."""

    model: onnx.ModelProto
    pad: dict = field(default_factory=dict)  # The largest size.
    pin: dict = field(default_factory=dict)
    tie: dict = field(default_factory=dict)  # The dimensions of which this one is the sum.
    free: dict = field(default_factory=dict)  # The largest size to try; `fix` is not told.
    least: dict = field(default_factory=dict)  # The smallest size, where that is not 1.
    sizes: tuple = ()  # Sizes to try besides the usual ones.
    bound: dict = field(default_factory=dict)  # By node.
    options: tuple = ()
    values: dict = field(default_factory=dict)  # By input: (rng, shape, sizes) -> array.
    tolerance: float = 2e-4
    may_refuse: bool = False  # Then a refusal passes, and so does an equal model.
    overflows: bool = False  # Some data exceeds `bound`, which the count must show.
    needs_extremes: bool = False  # The original's answer may be the limit of its type.

    def arguments(self):
        settings = [
            ("--pad", self.pad),
            ("--dim", self.pin),
            ("--dim", {name: "+".join(terms) for name, terms in self.tie.items()}),
            ("--bound", self.bound),
        ]
        pairs = [(flag, f"{key}={value}") for flag, by in settings for key, value in by.items()]
        return [*itertools.chain(*pairs), *self.options]

    def completed(self, sizes):
        sizes = self.pin | sizes
        return sizes | {name: sum(map(sizes.get, terms)) for name, terms in self.tie.items()}


@dataclass(frozen=True)
class Trial:
    sizes: dict
    feed: dict
    expected: dict


# Inputs.


def sizes_to_try(case):
    """The ends and the middle of each range, together and mixed, and then as many more as fit."""
    limits = case.pad | case.free
    ranges = [range(case.least.get(name, 1), most + 1) for name, most in limits.items()]
    marks = [(r[0], r[(len(r) - 1) // 2], r[-2:][0], r[-1]) for r in ranges]
    rng = random.Random(0)
    mixed, others = (list(itertools.product(*choices)) for choices in (marks, ranges))
    ordered = [
        *(tuple(sizes[name] for name in limits) for sizes in case.sizes),
        *zip(*marks, strict=True),
        *rng.sample(mixed, len(mixed)),
        *rng.sample(others, min(TRIALS, len(others))),
    ]
    chosen = list(dict.fromkeys(ordered))[:TRIALS]
    return [case.completed(dict(zip(limits, sizes, strict=True))) for sizes in chosen]


def dtype_of(value):
    return helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)


def shape_of(value, sizes):
    """The declared shape; a dimension that is neither a number nor in `sizes` is left as text."""
    dims = value.type.tensor_type.shape.dim
    return tuple(
        d.dim_value if d.HasField("dim_value") else sizes.get(d.dim_param, d.dim_param or "?")
        for d in dims
    )


def noise(rng, shape, dtype, sign=0):
    """Never zero, so that it can divide. Every element has `sign`, unless that is 0."""
    signs = np.full(shape, sign) if sign else rng.choice([-1, 1], shape)
    if dtype.kind == "b":
        return np.asarray(signs > 0)
    sizes = rng.uniform(0.05, 2, shape) if dtype.kind == "f" else rng.integers(1, 10, shape)
    return np.asarray(sizes if dtype.kind == "u" else sizes * signs).astype(dtype)


def draw_feed(case, sizes, rng, sign):
    feed = {}
    for value in case.model.graph.input:
        shape, dtype = shape_of(value, sizes), dtype_of(value)
        if draw := case.values.get(value.name):
            feed[value.name] = np.asarray(draw(rng, shape, sizes)).astype(dtype)
        else:
            feed[value.name] = noise(rng, shape, dtype, sign)
    return feed


def poisoned(array, shape, poison):
    real, integer, boolean = (0, lambda _: 0, False) if poison == ZEROS else POISONS[poison]
    kind = array.dtype.kind
    fill = real if kind == "f" else boolean if kind == "b" else integer(np.iinfo(array.dtype))
    padded = np.full(shape, fill, array.dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded


# Models.


def outputs_of(session, feed):
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, feed), strict=True))


def run_original(case):
    """A trial for each draw on which the original runs."""
    session, rng = open_session(case.model), np.random.default_rng(0)
    candidates = sizes_to_try(case)
    trials, last_error = [], None
    for turn in range(-(-TRIALS // len(candidates))):
        for index, sizes in enumerate(candidates):
            feed = draw_feed(case, sizes, rng, SIGNS[(turn + index) % len(SIGNS)])
            try:
                trials.append(Trial(sizes, feed, outputs_of(session, feed)))
            except REFUSALS as error:
                last_error = error
    distinct = {str(trial.sizes) for trial in trials}
    if len(trials) < 2 or len(distinct) < min(2, len(candidates)):
        message = f"the original runs at {sorted(distinct)} only: {last_error}"
        pytest.fail(f"{describe(case.model)}\n\n{message}", pytrace=False)
    return trials


def with_declared_outputs(model, trials):
    """A copy whose outputs have a type and a rank, which ONNX's checker demands, but no sizes."""
    declared = onnx.ModelProto()
    declared.CopyFrom(model)
    for output in declared.graph.output:
        arrays = [trial.expected[output.name] for trial in trials]
        dims = [None] * arrays[0].ndim if len({array.ndim for array in arrays}) == 1 else None
        data_type = helper.np_dtype_to_tensor_dtype(arrays[0].dtype)
        output.type.CopyFrom(helper.make_tensor_type_proto(data_type, dims))
    return declared


def checker_error(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return str(error)
    return None


def nodes_in(graph):
    """The nodes of a graph or a function, and of the subgraphs in it."""
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from nodes_in(attribute.g)


def operators_in(model):
    return {node.op_type for body in (model.graph, *model.functions) for node in nodes_in(body)}


def extreme_constants(model):
    """The stored floats that float16 cannot hold, and the integers that int32 cannot."""
    tensors = [*model.graph.initializer]
    tensors += [a.t for node in nodes_in(model.graph) for a in node.attribute if a.HasField("t")]
    found = set()
    for array in map(numpy_helper.to_array, tensors):
        if array.dtype.kind in "fi":
            limit = 65504 if array.dtype.kind == "f" else 2**31
            found |= {str(value) for value in array[~(np.abs(array.astype(float)) <= limit)]}
    return found


def has_open_loop(graph, fed):
    """Whether the values in the tensors `fed` can change how often a Loop runs. Extends `fed`."""
    for node in graph.node:
        reads = set(node.input)
        for body in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
            is_loop = node.op_type == "Loop"
            inner = fed | {value.name for value in body.input[2 if is_loop else 0 :]}
            if has_open_loop(body, inner):
                return True
            if is_loop and (fed & set(node.input[:2]) or body.output[0].name in inner):
                return True
            reads |= {name for inside in nodes_in(body) for name in inside.input}
        if reads & fed and node.op_type not in ("Shape", "Size"):
            fed.update(filter(None, node.output))
    return False


def call(command):
    """Unlike programs.run, this leaves the exit code to the caller: `fix` may refuse."""
    done = subprocess.run(command, capture_output=True, timeout=HANG_SECONDS)
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


# Judging.


def difference(expected, actual, tolerance):
    """Where two arrays of one shape first differ, or None."""
    if expected.dtype.kind == "f":
        expected, actual = expected.astype(float), actual.astype(float)
        # A mask such as -1e9 must not hide an error in its neighbours.
        ordinary = np.abs(expected[np.abs(expected) < 1e3])
        scale = max(1, ordinary.mean()) if ordinary.size else 1
        wrong = ~np.isclose(actual, expected, tolerance, tolerance * scale, equal_nan=True)
    else:
        wrong = actual != expected
    if not wrong.any():
        return None
    at = tuple(map(int, np.argwhere(wrong)[0]))
    return (
        f"{wrong.sum()} of the {expected.shape} real elements differ; "
        f"the one at {at} is {actual[at]}, not {expected[at]}"
    )


class Rewrite:
    """One call of `fix`. Making it checks the report, and that a file is written unless refused."""

    def __init__(self, case, folder):
        self.case = case
        self.trials = run_original(case)
        self.original = with_declared_outputs(case.model, self.trials)
        self.source = write(self.original, folder / "model.onnx")
        self.path = folder / "fixed.onnx"
        self.command = [str(BIN / "tensor-tidy"), "fix", str(self.source), "-o", str(self.path)]
        self.command += [*case.arguments(), "--no-verify", "--format", "json"]
        self.result = call(self.command)
        self.refused = self.result.code == REFUSED
        self._check_report()

    def fail(self, message):
        pytest.fail(
            f"{describe(self.original)}\n\n{self.source}\n{shlex.join(self.command)}\n{message}",
            pytrace=False,
        )

    def require(self, condition, message):
        if not condition:
            self.fail(message)

    @cached_property
    def report(self):
        return self.result.json()

    @cached_property
    def model(self):
        self.require(not self.refused, f"refused: {self.report.get('refusals')}")
        return onnx.load(self.path)

    @property
    def rules(self):
        """The rules of the errors and warnings that remain."""
        return {f["rule"] for f in self.report.get("findings", []) if f["severity"] != "note"}

    def _check_report(self):
        code = self.result.code
        said = f"exit {code}:\n{self.result.output}"
        self.require(code in (0, 1, REFUSED) and self.result.stdout.startswith("{"), said)
        self.require(self.source.read_bytes() == self.original.SerializeToString(), "input changed")
        self.require(self.path.exists() != self.refused, f"the file belies {said}")
        if self.refused:
            refusals = self.report.get("refusals")
            explained = refusals and all(r.get("node") and r.get("reason") for r in refusals)
            self.require(explained, f"a refusal needs a node and a reason; {said}")
        else:
            paths = [output["path"] for output in self.report.get("outputs", [])]
            self.require(paths == [str(self.path)], f"the report does not list the file; {said}")
            self.require(code == bool(self.rules), f"the findings belie {said}")

    def _accepts(self, before, after):
        """Whether an input or output of type `before` may now have the type `after`."""
        narrowed = "--unsafe-fixes" in self.case.options and before in NARROWER
        return after == (NARROWER[before] if narrowed and after != before else before)

    def _padded_shape(self, value, sizes):
        free = {name: sizes[name] for name in self.case.free}
        return shape_of(value, self.case.completed(self.case.pad | free))

    def feed(self, trial, poison):
        dtypes = {value.name: dtype_of(value) for value in self.model.graph.input}
        feed = {f"{d}_length": np.array([trial.sizes[d]], np.int32) for d in self.case.pad}
        for value in self.original.graph.input:
            real = trial.feed[value.name].astype(dtypes[value.name])
            feed[value.name] = poisoned(real, self._padded_shape(value, trial.sizes), poison)
        return feed

    def _run(self, action, context):
        try:
            return action()
        except (*REFUSALS, ValueError) as error:
            self.fail(f"{context}\nthe new model does not run: {error}")

    def _check_interface(self):
        before, after = self.original.graph, self.model.graph
        inputs = {value.name: dtype_of(value) for value in before.input}
        inputs |= {f"{name}_length": np.dtype("int32") for name in self.case.pad}
        names = sorted(value.name for value in after.input)
        self.require(names == sorted(inputs), f"the inputs are {names}, not {sorted(inputs)}")
        for value in after.input:
            fits = self._accepts(inputs[value.name], dtype_of(value))
            self.require(fits, f"input {value.name} has become {dtype_of(value)}")

        outputs = [value.name for value in before.output]
        counts = {f"{name}_count" for name in outputs}
        if self.case.bound:
            counts.add("bound_exceeded")
        names = [value.name for value in after.output if value.name not in counts]
        self.require(names == outputs, f"the outputs are {names}, not {outputs}")

    @cached_property
    def _data_axes(self):
        """For each output, the axes whose size was seen to change while no input's size did."""
        shapes = defaultdict(set)
        for trial in self.trials:
            for name, array in trial.expected.items():
                shapes[name, str(trial.sizes)].add(array.shape)
        axes = defaultdict(set)
        for (name, _), seen in shapes.items():
            axes[name] |= {a for a, s in enumerate(zip(*seen, strict=False)) if len(set(s)) > 1}
        return axes

    def _count_fault(self, name, expected, count):
        axes = self._data_axes[name]
        if count is None:
            return f"the data sizes axes {sorted(axes)}, but there is no count" if axes else None
        if count.dtype != np.int32 or count.ndim != 1 or count.size == 0:
            return f"the count is {count!r}, not a vector of int32"
        # An axis may depend on data even though no trial showed it.
        for counted in itertools.combinations(range(expected.ndim), count.size):
            if axes <= set(counted) and [expected.shape[a] for a in counted] == count.tolist():
                return None
        return f"the count is {count.tolist()}, but the real shape is {expected.shape}"

    def _output_fault(self, name, expected, outputs, static):
        actual, count = outputs[name], outputs.get(f"{name}_count")
        if not self._accepts(expected.dtype, actual.dtype):
            return f"its type is {actual.dtype}, not {expected.dtype}"
        if (static or count is not None) and (fault := self._count_fault(name, expected, count)):
            return fault
        misshapen = f"its shape is {actual.shape}, and the real one is {expected.shape}"
        padded = self.case.pad or count is not None
        if actual.ndim != expected.ndim or (not padded and actual.shape != expected.shape):
            return misshapen
        if any(np.less(actual.shape, expected.shape)):
            return None if self.case.overflows and count is not None else misshapen
        leading = np.asarray(actual[tuple(map(slice, expected.shape))])
        return difference(expected, leading, self.case.tolerance)

    def assert_equal(self):
        """The new model is valid, and gives the original's answers whatever the padding holds."""
        self._check_interface()
        if (error := checker_error(self.model)) and not checker_error(self.original):
            self.fail(f"the new model fails ONNX's checker: {error}")

        added = extreme_constants(self.model) - extreme_constants(self.original)
        self.require(not added or self.case.needs_extremes, f"the new model stores {added}")

        static = not self.rules & {"data-dependent-shape", "data-dependent-control-flow"}
        poisons = list(POISONS) if self.case.pad else list(POISONS)[:1]
        levels = {
            "off": (GraphOptimizationLevel.ORT_DISABLE_ALL, poisons),
            "on": (GraphOptimizationLevel.ORT_ENABLE_ALL, poisons[:1]),
        }
        overflowed = False
        for optimiser, (level, chosen) in levels.items():
            session = self._run(partial(open_session, self.model, level), f"optimiser {optimiser}")
            for trial, poison in itertools.product(self.trials, chosen):
                context = f"sizes {trial.sizes}; padding {poison}; optimiser {optimiser}"
                feed = self.feed(trial, poison)
                outputs = self._run(partial(outputs_of, session, feed), context)
                for name, expected in trial.expected.items():
                    if fault := self._output_fault(name, expected, outputs, static):
                        self.fail(f"{excerpt(trial.feed)}\n{context}\noutput {name}: {fault}")
                    overflowed |= any(np.less(outputs[name].shape, expected.shape))
        self.require(overflowed == self.case.overflows, "no count exceeds its output's size")

    def dynamism(self):
        """What keeps the new model from being static but for its free dimensions, or None."""
        if left := operators_in(self.model) & DYNAMIC_OPS:
            return f"{sorted(left)} remain"
        if has_open_loop(self.model.graph, {value.name for value in self.model.graph.input}):
            return "a Loop remains whose number of iterations depends on the inputs"
        allowed = {"dynamic-shape"} if self.case.free else set()
        if "--target" not in self.case.options and self.rules - allowed:
            return f"findings remain: {self.report['findings']}"

        graph = self.model.graph
        feeds = [self.feed(trial, next(iter(POISONS))) for trial in self.trials]
        runs = self._run(partial(run_all, self.model, feeds), "with every tensor as an output")
        constants = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
        seen = {}
        for trial, run in zip(self.trials, runs, strict=True):
            free = {name: trial.sizes[name] for name in self.case.free}
            shapes = constants | {name: getattr(v, "shape", None) for name, v in run.items()}
            for name, first in seen.setdefault(str(free), shapes).items():
                if shapes[name] != first:
                    return f"sizes {trial.sizes}: {name} is {shapes[name]}, and was {first} before"
            for value in (*graph.input, *graph.output):
                declared, real = shape_of(value, free), shapes[value.name]
                # Next to a free dimension, a size may be any expression in it.
                fits = len(declared) == len(real) and all(
                    d == r or (free and isinstance(d, str))
                    for d, r in zip(declared, real, strict=True)
                )
                if not fits or not value.type.tensor_type.HasField("shape"):
                    return f"sizes {trial.sizes}: {value.name} is {real}, but declared {declared}"
        return None


def excerpt(feed):
    with np.printoptions(threshold=40, precision=3, linewidth=200):
        return "\n".join(f"{name} = {' '.join(str(array).split())}" for name, array in feed.items())


def assert_rewritten(case, folder):
    """`fix` writes a static model that equals the original."""
    rewrite = Rewrite(case, folder)
    if not (rewrite.refused and case.may_refuse):
        rewrite.assert_equal()
        if reason := rewrite.dynamism():
            rewrite.fail(f"not static: {reason}")
    return rewrite
