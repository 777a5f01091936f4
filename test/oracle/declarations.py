"""What a model says about its own shapes."""


def wipe_declared_types(graph):
    """Leaves only the inputs' types, so that no answer can be copied from the file."""
    del graph.value_info[:]
    for output in graph.output:
        output.ClearField("type")


def dim_options(model, sizes):
    """The options that pin each named input dimension of `model` to its entry in `sizes`."""
    used = {d.dim_param for value in model.graph.input for d in value.type.tensor_type.shape.dim}
    return [word for name in sizes if name in used for word in ("--dim", f"{name}={sizes[name]}")]


def input_shape_options(feed):
    shapes = (f"{name}={'x'.join(map(str, value.shape))}" for name, value in feed.items())
    return [word for shape in shapes for word in ("--input-shape", shape)]
