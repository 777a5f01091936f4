"""A graph under construction, with the real shape of each tensor at each binding."""

import itertools
import math
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper
from runtime import REFUSALS, run_all

SYMBOLS = ("batch", "seq", "height", "width")
MAX_ELEMENTS = 20_000
MAX_RANK = 5
FUNCTION_DOMAIN = "local"


@dataclass(frozen=True)
class Step:
    build: Callable
    since: int
    until: float
    reads_data: bool  # A size or a branch depends on the values in an input.

    @property
    def name(self):
        return self.build.__name__


STEPS = []


def step(since=1, until=math.inf, reads_data=False):
    """Registers a function that adds nodes to a Draft, for a range of opsets."""

    def register(build):
        STEPS.append(Step(build, since, until, reads_data))
        return build

    return register


class Unfit(Exception):
    """The step cannot be built on the operands that it drew."""


def require(condition):
    if not condition:
        raise Unfit


@dataclass(frozen=True)
class Operand:
    """A float tensor that later steps may use."""

    name: str
    shapes: tuple[tuple[int, ...], ...]  # One for each binding.

    def __str__(self):
        return self.name

    @property
    def rank(self):
        return len(self.shapes[0])

    @property
    def empty(self):
        return any(0 in shape for shape in self.shapes)

    def sizes(self, axis):
        return [shape[axis] for shape in self.shapes]

    def least(self, axis):
        return min(self.sizes(axis))

    def fixed(self, axis):
        """The size of the axis if it is the same at every binding, else None."""
        return self.least(axis) if len(set(self.sizes(axis))) == 1 else None


def draw_bindings(rng):
    """Size 1 is where broadcasts, clamps and windows change their behaviour."""
    bindings = [{name: rng.randint(2, 10) for name in SYMBOLS} for _ in range(3)]
    ones = rng.sample(SYMBOLS, rng.randint(1, len(SYMBOLS)))
    bindings[0] |= dict.fromkeys(ones, 1)
    return bindings


class Draft:
    def __init__(self, rng, opset):
        self.rng = rng
        self.opset = opset
        self.bindings = draw_bindings(rng)
        self.runs = []  # For each binding, the value of every tensor.
        self.steps = []
        self.sized_by_data = set()
        self.last_refusal = None
        self.functions = []
        self._arrays = np.random.default_rng(rng.getrandbits(32))
        self._ids = itertools.count()
        self._inputs = []  # Pairs of a declaration and its value at each binding.
        self._initializers = []
        self._nodes = []
        self._operands = []
        self._step_sized_by_data = False

    # The result.

    def model(self):
        used = {name for node in self._nodes for name in node.input}
        leaves = [name for node in self._nodes for name in node.output if name and name not in used]
        graph = helper.make_graph(
            self._nodes,
            "random",
            [declaration for declaration, _ in self._inputs],
            [ValueInfoProto(name=name) for name in leaves],
            self._initializers,
        )
        opsets = [helper.make_opsetid("", self.opset)]
        if self.functions:
            opsets.append(helper.make_opsetid(FUNCTION_DOMAIN, 1))
        return helper.make_model(graph, opset_imports=opsets, functions=self.functions)

    def feeds(self):
        return [
            {declaration.name: values[index] for declaration, values in self._inputs}
            for index in range(len(self.bindings))
        ]

    # Growth.

    def attempt(self, step):
        """Adds the step if the graph still runs at every binding; else changes nothing."""
        lists = (self._nodes, self._inputs, self._initializers, self._operands, self.functions)
        lengths = [len(items) for items in lists]
        self._step_sized_by_data = False
        try:
            step.build(self)
            runs = run_all(self.model(), self.feeds())
            require(all(_count(value) <= MAX_ELEMENTS for run in runs for value in run.values()))
        except (Unfit, *REFUSALS) as refusal:
            self.last_refusal = refusal
            for items, length in zip(lists, lengths, strict=True):
                del items[length:]
            return False

        self.runs = runs
        self.steps.append(step)
        for node in self._nodes[lengths[0] :]:
            for name in filter(None, node.output):
                self._offer(name, [run[name] for run in runs])
                if self._step_sized_by_data:
                    self.sized_by_data.add(name)
        return True

    def _offer(self, name, values):
        usable = all(isinstance(v, np.ndarray) and v.dtype == np.float32 for v in values)
        if usable and len({v.ndim for v in values}) == 1 and 1 <= values[0].ndim <= MAX_RANK:
            self._operands.append(Operand(name, tuple(value.shape for value in values)))

    def sizes_depend_on_data(self):
        self._step_sized_by_data = True

    # Operands.

    def input(self, dims):
        name = self.name("x")
        shapes = tuple(tuple(sizes.get(dim, dim) for dim in dims) for sizes in self.bindings)
        declaration = helper.make_tensor_value_info(name, TensorProto.FLOAT, dims)
        self._inputs.append((declaration, [self._noise(shape) for shape in shapes]))
        self._operands.append(Operand(name, shapes))
        return self._operands[-1]

    def pick(self, ranks=(1, 2, 3, 4), fixed=(), empty=False):
        """A tensor, more likely a recent one, whose `fixed` axes have one size; or a new input."""
        fitting = [
            operand
            for operand in self._operands
            if operand.rank in ranks
            and (empty or not operand.empty)
            and all(operand.fixed(axis) for axis in fixed)
        ]
        if fitting and self.chance(0.9):
            return self._use(fitting[-1] if self.chance(0.5) else self.choice(*fitting))
        rank = self.choice(*ranks)
        dims = [self.choice(*SYMBOLS) if self.chance(0.7) else self.size() for _ in range(rank)]
        for axis in fixed:
            dims[axis] = self.size()
        return self.input(dims)

    def partner(self, x, fits):
        """A tensor whose shape fits that of `x` at every binding; `x` itself if there is none."""
        fitting = [o for o in self._operands if o != x and all(map(fits, x.shapes, o.shapes))]
        return self._use(self.choice(*fitting)) if fitting else x

    def _use(self, operand):
        self._step_sized_by_data |= operand.name in self.sized_by_data
        return operand

    def constant(self, value, dtype=np.int64):
        tensor = numpy_helper.from_array(np.asarray(value, dtype))
        if self.opset >= 9 and self.chance(0.3):  # Before opset 9, Constant has only floats.
            return self.op("Constant", value=tensor)
        tensor.name = self.name("c")
        self._initializers.append(tensor)
        return tensor.name

    def floats(self, value):
        return self.constant(value, np.float32)

    def weights(self, *shape):
        return self.floats(self._noise(shape))

    def _noise(self, shape):
        require(math.prod(shape) <= MAX_ELEMENTS)
        return self._arrays.standard_normal(shape).round(1).astype(np.float32)

    # Nodes.

    def name(self, stem):
        return f"{stem}{next(self._ids)}"

    def ops(self, count, op_type, *inputs, **attributes):
        """Adds a node with `count` outputs. None leaves out an input or an attribute."""
        names = ["" if value is None else str(value) for value in inputs]
        while names and not names[-1]:
            names.pop()
        outputs = [self.name("t") for _ in range(count)]
        self._nodes.append(helper.make_node(op_type, names, outputs, **attributes))
        return outputs

    def op(self, op_type, *inputs, **attributes):
        return self.ops(1, op_type, *inputs, **attributes)[0]

    def op_with_ints(self, op_type, x, since, ints, count=1, **attributes):
        """For operators whose attributes `ints` became inputs, in that order, at opset `since`."""
        if self.opset < since:
            outputs = self.ops(count, op_type, x, **ints, **attributes)
        else:
            inputs = [None if value is None else self.constant(value) for value in ints.values()]
            outputs = self.ops(count, op_type, x, *inputs, **attributes)
        return outputs[0] if count == 1 else outputs

    def unsqueeze(self, x, axes):
        return self.op_with_ints("Unsqueeze", x, 13, {"axes": axes})

    def slice(self, x, starts, ends, axes=None):
        return self.op_with_ints("Slice", x, 10, {"starts": starts, "ends": ends, "axes": axes})

    def reduce(self, op_type, x, axes=None, keepdims=0):
        since = 13 if op_type == "ReduceSum" else 18
        return self.op_with_ints(op_type, x, since, {"axes": axes}, keepdims=keepdims)

    def cast(self, x, to):
        return self.op("Cast", x, to=to)

    def dim(self, x, axis):
        """The size of an axis, as a scalar in the graph."""
        return self.op("Gather", self.op("Shape", x), self.constant(axis))

    def vector(self, *scalars):
        """Joins Python integers and scalars in the graph into one tensor."""
        parts = [
            self.constant([s]) if isinstance(s, int) else self.unsqueeze(s, [0]) for s in scalars
        ]
        return self.op("Concat", *parts, axis=0)

    @contextmanager
    def subgraph(self):
        """Nodes added inside go to the graph that this yields."""
        graph = helper.make_graph([], self.name("body"), [], [])
        outer, self._nodes = self._nodes, []
        try:
            yield graph
            graph.node.extend(self._nodes)
        finally:
            self._nodes = outer

    # Chance.

    def chance(self, probability):
        return self.rng.random() < probability

    def choice(self, *options):
        return self.rng.choice(options)

    def maybe(self, value):
        return value if self.chance(0.5) else None

    def size(self):
        return self.choice(1, 2, 3, 4, 6)

    def ints(self, count, low, high):
        return [self.rng.randint(low, high) for _ in range(count)]

    def spell(self, axis, rank):
        """The axis, counted from the end now and then where the opset allows that."""
        return axis - rank if self.opset >= 11 and self.chance(0.4) else axis

    def axis(self, rank):
        return self.spell(self.rng.randrange(rank), rank)

    def axes(self, rank):
        return [
            self.spell(a, rank) for a in self.rng.sample(range(rank), self.rng.randint(1, rank))
        ]


def _count(value):
    return sum(map(_count, value)) if isinstance(value, list) else value.size
