"""Steps that slide a window or resample."""

from .draft import require, step

SAME = ("SAME_UPPER", "SAME_LOWER")
# 0.6 and 0.7 are not exact in binary, so the size depends on how the product is rounded.
SCALES = (0.5, 0.6, 0.7, 1, 1.25, 1.5, 2, 3)


def window(g, x, dilate):
    """Attributes of a window that fits into `x`, padded, at every binding."""
    count = x.rank - 2
    auto_pad = g.choice(None, None, None, "NOTSET", "VALID", *SAME)
    # With SAME, ONNX Runtime refuses dilations in Conv and pads too little for them in pools.
    dilations = g.maybe(g.ints(count, 1, 2)) if dilate and auto_pad not in SAME else None
    kernel = g.ints(count, 1, 4)
    pads = [g.rng.randrange(k) for k in kernel * 2] if auto_pad in (None, "NOTSET") else None
    if auto_pad not in SAME:
        for i in range(count):
            padding = pads[i] + pads[count + i] if pads else 0
            extent = (kernel[i] - 1) * (dilations[i] if dilations else 1) + 1
            require(x.least(2 + i) + padding >= extent)
    return {
        "kernel_shape": kernel,
        "strides": g.ints(count, 1, 3) if g.chance(0.8) else None,
        "dilations": dilations,
        "pads": pads,
        "auto_pad": auto_pad,
    }


@step()
def conv(g):
    x = g.pick((3, 4, 5), fixed=[1])
    attributes = window(g, x, dilate=True)
    kernel = attributes["kernel_shape"] if g.chance(0.5) else attributes.pop("kernel_shape")
    group = g.choice(1, x.fixed(1))
    maps = group * g.choice(1, 2)
    w = g.weights(maps, x.fixed(1) // group, *kernel)
    g.op("Conv", x, w, g.weights(maps) if g.chance(0.5) else None, group=group, **attributes)


@step()
def conv_transpose(g):
    x = g.pick((3, 4), fixed=[1])
    count, group = x.rank - 2, g.choice(1, x.fixed(1))
    kernel, strides = g.ints(count, 1, 4), g.ints(count, 1, 3)
    attributes = {"auto_pad": g.choice(None, None, "VALID", *SAME), "strides": strides}
    if attributes["auto_pad"] in SAME:
        # With a kernel below the stride, or output_padding, the standard's text, ONNX's inference
        # and ONNX Runtime do not all agree.
        require(all(k >= s for k, s in zip(kernel, strides, strict=True)))
    else:
        attributes["dilations"] = g.maybe(g.ints(count, 1, 2))
        attributes["output_padding"] = g.maybe([g.rng.randrange(s) for s in strides])
        if attributes["auto_pad"] is None:
            attributes["pads"] = g.maybe(g.ints(2 * count, 0, 1))
    w = g.weights(x.fixed(1), g.choice(1, 2), *kernel)
    g.op("ConvTranspose", x, w, group=group, **attributes)


def pool(g, op_type, dilations_since, ceil_since, outputs=1):
    x = g.pick((3, 4, 5))
    attributes = window(g, x, dilate=g.opset >= dilations_since)
    # With auto_pad, the standard's formulas and ONNX Runtime treat ceil_mode differently.
    if g.opset >= ceil_since and attributes["pads"]:
        attributes["ceil_mode"] = g.choice(0, 1, 1)
    g.ops(outputs, op_type, x, **attributes)


@step()
def max_pool(g):
    pool(g, "MaxPool", 10, 10, outputs=g.choice(1, 2) if g.opset >= 8 else 1)


@step()
def average_pool(g):
    pool(g, "AveragePool", 19, 10)


@step()
def lp_pool(g):
    pool(g, "LpPool", 18, 18)


@step()
def global_pool(g):
    g.op(g.choice("GlobalAveragePool", "GlobalMaxPool"), g.pick((3, 4, 5)))


@step(until=9)
def upsample(g):
    x = g.pick((4,))
    scales = [1.0, 1.0, *(float(g.choice(1, 1.5, 2, 2.5)) for _ in range(2))]
    if g.opset < 9:
        g.op("Upsample", x, scales=scales)
    else:
        g.op("Upsample", x, g.floats(scales))


def unused_input(g):
    """Resize's inputs became optional at opset 13; exporters still write empty tensors."""
    return g.floats([]) if g.opset < 13 or g.chance(0.3) else None


@step(since=10)
def resize_by_scales(g):
    x = g.pick()
    axes = g.maybe(g.axes(x.rank)) if g.opset >= 18 else None
    scales = g.floats([g.choice(*SCALES) for _ in axes or range(x.rank)])
    g.op("Resize", x, *([] if g.opset == 10 else [unused_input(g)]), scales, axes=axes)


@step(since=11)
def resize_to_sizes(g):
    x, like = g.pick((4,)), g.pick()
    kept = g.slice(g.op("Shape", x), [0], [2])
    sizes = g.op("Concat", kept, g.vector(g.dim(like, g.axis(like.rank)), g.size()), axis=0)
    g.op("Resize", x, unused_input(g), g.floats([]) if g.opset < 13 else None, sizes)


@step(since=18)
def resize_keeping_aspect(g):
    policy = g.choice("stretch", "not_larger", "not_smaller")
    sizes = g.constant(g.ints(2, 3, 9))
    g.op("Resize", g.pick((4,)), None, None, sizes, axes=[2, 3], keep_aspect_ratio_policy=policy)


@step(since=16)
def grid_sample(g):
    x = g.input(["batch", g.size(), "height", "width"])
    g.op("GridSample", x, g.input(["batch", "seq", g.size(), 2]))
