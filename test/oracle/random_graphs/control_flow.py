"""Steps with subgraphs, sequences and local functions."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from .data_sizes import count_along
from .draft import FUNCTION_DOMAIN, require, step

MAX_TRIPS = 24


def tensor(name, data_type=TensorProto.FLOAT, shape=None):
    return helper.make_tensor_value_info(name, data_type, shape)


def branch(g, x, form):
    with g.subgraph() as graph:
        match form:
            case "same":
                result = g.op(g.choice("Relu", "Neg"), x)
            case "longer":
                result = g.op("Concat", x, x, axis=g.axis(x.rank))
            case "shorter":
                result = g.slice(x, [0], [1], [g.axis(x.rank)])
            case "higher rank":
                result = g.unsqueeze(x, [0])
        graph.output.append(tensor(result))
    return graph


def if_node(g, condition, x, forms):
    then_branch, else_branch = (branch(g, x, form) for form in g.rng.sample(forms, 2))
    return g.op("If", condition, then_branch=then_branch, else_branch=else_branch)


def size_condition(g, x):
    dim = g.dim(x, g.axis(x.rank))
    return g.op(*g.choice(("Equal", dim, g.constant(1)), ("Greater", dim, g.constant(4))))


def data_condition(g, x):
    return g.op("Greater", g.reduce("ReduceSum", x), g.floats(0))


@step(since=11)
def if_on_size(g):
    x = g.pick()
    if_node(g, size_condition(g, x), x, ["same", "longer", "shorter", "higher rank"])


@step(since=11)
def nested_if_on_size(g):
    x = g.pick()
    with g.subgraph() as nested:
        nested.output.append(tensor(if_node(g, size_condition(g, x), x, ["longer", "shorter"])))
    g.op("If", size_condition(g, x), then_branch=nested, else_branch=branch(g, x, "same"))


@step(reads_data=True)
def if_on_data_same_shape(g):
    x = g.pick()
    if_node(g, data_condition(g, x), x, ["same", "same"])


@step(since=11, reads_data=True)
def if_on_data(g):
    x = g.pick()
    g.sizes_depend_on_data()
    if_node(g, data_condition(g, x), x, ["same", "longer", "shorter", "higher rank"])


def loop(g, trips, start, body, stop_early=False):
    """`body` maps the iteration number and the carried value to the new value and scan outputs."""
    index, going, carried = g.name("i"), g.name("going"), g.name("carried")
    with g.subgraph() as graph:
        graph.input.extend(
            [
                tensor(index, TensorProto.INT64, []),
                tensor(going, TensorProto.BOOL, []),
                tensor(carried),
            ]
        )
        results = body(index, carried)
        again = data_condition(g, results[0]) if stop_early else g.op("Identity", going)
        graph.output.extend([tensor(again, TensorProto.BOOL, []), *map(tensor, results)])
    return g.ops(len(results), "Loop", trips, g.constant(True, np.bool_), start, body=graph)


def trips_from_size(g, x):
    require(max(x.sizes(0)) <= MAX_TRIPS)
    return g.constant(g.size()) if g.chance(0.5) else g.dim(x, 0)


def steady_body(g, x):
    return lambda _, carried: [g.op("Sub", carried, x), g.op("Neg", carried)]


def growing_body(g, x):
    return lambda _, carried: [g.op("Concat", carried, x, axis=g.axis(x.rank))]


@step()
def counted_loop(g):
    x = g.pick((1, 2, 3))
    loop(g, trips_from_size(g, x), x, steady_body(g, x))


@step()
def loop_over_rows(g):
    x = g.pick((2, 3))
    require(max(x.sizes(0)) <= MAX_TRIPS)

    def body(index, total):
        row = g.op("Gather", x, index)
        return [g.op("Add", total, row), row]

    loop(g, g.dim(x, 0), g.reduce("ReduceMax", x, [0]), body)


@step()
def growing_loop(g):
    x = g.pick((1, 2, 3))
    loop(g, trips_from_size(g, x), x, growing_body(g, x))


@step(reads_data=True)
def loop_until_data_says(g):
    x = g.pick((1, 2, 3))
    g.sizes_depend_on_data()
    loop(g, trips_from_size(g, x), x, g.choice(steady_body, growing_body)(g, x), stop_early=True)


@step(reads_data=True)
def loop_counted_by_data(g):
    x = g.pick((1, 2, 3))
    require(max(x.sizes(0)) <= MAX_TRIPS)
    # After no trip at all, the standard does not say what shape a scan output has.
    trips = g.op("Add", count_along(g, x, 0), g.constant(1))
    loop(g, trips, x, g.choice(steady_body, growing_body)(g, x))


@step(since=9)
def scan(g):
    x = g.pick((2, 3, 4))
    axis = g.axis(x.rank)
    start = g.reduce("ReduceMax", x, [axis])
    state, row = g.name("state"), g.name("row")
    with g.subgraph() as body:
        body.input.extend([tensor(state), tensor(row)])
        results = [g.op("Add", state, row), g.op("Concat", row, state, axis=0)]
        body.output.extend(map(tensor, results))
    axes = {"scan_input_axes": [axis], "scan_output_axes": g.maybe([g.axis(x.rank)])}
    g.ops(2, "Scan", start, x, body=body, num_scan_inputs=1, **axes)


@step(since=11)
def split_to_sequence(g):
    x = g.pick((2, 3))
    axis = g.axis(x.rank)
    if g.chance(0.5):
        parts = g.op("SplitToSequence", x, axis=axis, keepdims=g.choice(0, 1))
        g.op("ConcatFromSequence", parts, axis=0, new_axis=g.choice(0, 1))
    else:  # The last chunk may be smaller.
        parts = g.op("SplitToSequence", x, g.constant(g.choice(2, 3)), axis=axis)
        g.op("ConcatFromSequence", parts, axis=axis)
    g.op("SequenceAt", parts, g.constant(g.choice(0, -1)))
    g.op("ConstantOfShape", g.vector(g.op("SequenceLength", parts)))


@step(since=11)
def edit_sequence(g):
    x = g.pick()
    longer = g.op("Concat", x, x, axis=0)
    if g.chance(0.5):
        items = g.op("SequenceConstruct", x, longer)
    else:
        items = g.op("SequenceInsert", g.op("SequenceEmpty"), x)
    items = g.op("SequenceInsert", items, longer, g.maybe(g.constant(g.choice(0, 1, -1))))
    if g.chance(0.5):
        items = g.op("SequenceErase", items, g.maybe(g.constant(g.choice(0, -1))))
    g.op("SequenceAt", items, g.constant(g.choice(0, -1)))
    g.op("ConcatFromSequence", items, axis=0)


@step(since=17)
def map_sequence(g):
    x, item = g.pick(), g.name("item")
    with g.subgraph() as body:
        body.input.append(tensor(item))
        body.output.append(tensor(g.op("Concat", item, item, axis=0)))
    mapped = g.op("SequenceMap", g.op("SequenceConstruct", x, x, x), body=body)
    g.op("ConcatFromSequence", mapped, axis=0, new_axis=g.choice(0, 1))


@step(since=13)
def local_function(g):
    """Two calls with different shapes and attributes, through a second function."""
    inner, outer = g.name("Double"), g.name("Fold")
    header = (
        f'<domain: "{FUNCTION_DOMAIN}", opset_import: ["": {g.opset}, "{FUNCTION_DOMAIN}": 1]>\n'
    )
    bodies = (
        f"{inner} <along> (a) => (b) {{ b = Concat <axis: int = @along> (a, a) }}",
        f"""{outer} <axis> (a) => (b, shape) {{
            doubled = {FUNCTION_DOMAIN}.{inner} <along: int = @axis> (a)
            shape = Shape(doubled)
            target = Constant <value_ints = [-1, 2]> ()
            b = Reshape(doubled, target)
        }}""",
    )
    g.functions.extend(onnx.parser.parse_function(header + body) for body in bodies)
    for x in (g.pick(), g.pick()):
        folded, shape = g.ops(2, outer, x, domain=FUNCTION_DOMAIN, axis=g.axis(x.rank))
        g.op("Reshape", folded, shape)
