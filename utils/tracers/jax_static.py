"""Writes targets/frameworks/jax-static.toml: the parameters that JAX cannot take traced.

A parameter is listed if the call works with some Python value there, and fails with every value
traced, whichever one other option is changed. So `bins` of `histogram` is not listed, since it may
be an array of edges, and nor is `repeats` of `repeat`, which `total_repeat_length` sets free.
"""

import importlib
import inspect
from collections.abc import Iterator
from functools import partial
from inspect import Parameter
from typing import Any

import numpy as np

from .calls import Arguments, Function, by_word, failure, guesses, public_functions
from .frameworks import data_shaped, load_jax, write_table

jax = load_jax()
jnp, lax = jax.numpy, jax.lax

MODULES = """numpy numpy.linalg numpy.fft lax lax.linalg nn random ops image scipy.cluster.vq
    scipy.fft scipy.integrate scipy.linalg scipy.ndimage scipy.signal scipy.special scipy.stats"""
# These touch files or settings, or are about types and text.
SKIPPED = """array_repr array_str can_cast dtype einsum_path from_dlpack frombuffer fromfile
    fromiter frompyfunc fromstring get_printoptions isdtype issubdtype load printoptions
    promote_types result_type save savez set_printoptions vectorize"""
# These are not numbers, although some would take one.
NOT_NUMBERS = """self out dtype new_dtype index_dtype preferred_element_type precision device
    sharding out_sharding method mode accuracy algorithm axis_name implementation select_callable
    group_offset"""

ROW, SQUARE, CUBE = jnp.ones(4), jnp.ones((4, 4)), jnp.ones((4, 4, 4))
INDICES, IMAGES = jnp.arange(4), jnp.ones((4, 4, 4, 4))
OPERANDS = [SQUARE, ROW, INDICES, CUBE, ROW > 0, 2]
# Tried for every parameter, after the values that its name suggests.
ANYTHING = [1, 0.5, ROW, SQUARE, INDICES, (0,), (0, 1), 0]
BY_NAME: dict[str, list[Any]] = by_word({
    "key keys": [jax.random.key(0), ROW],
    "shape new_shape new_sizes dims s": [(4, 4), (4,), (4, 4, 4)],
    "sizes slice_sizes reps filter_shape window_dimensions": [(2, 2)],
    "strides window_strides lhs_dilation rhs_dilation base_dilation window_dilation": [(1, 1)],
    "start_indices": [(0, 0)],
    "limit_indices": [(2, 2)],
    "axes dimensions permutation broadcast_dimensions": [(0,), (0, 1), (0, 1, 2)],
    "axis axis1 dimension start_dimension source start_index index": [0, 1],
    "axis2 destination": [1],
    """n N M k d kth deg size num num_classes num_segments length slice_size limit_index rank seed
       order pad_width repeats shift indices_or_sections permutation_size exponent_bits
       mantissa_bits total_repeat_length nperseg nfft""": [2, 4, 1, INDICES, SQUARE],
    "start stop fill_value minval maxval data q beta": [1, ROW],
    "indices segment_ids obj ind": [INDICES, INDICES[None]],
    "arrays tup operands choices choicelist": [[SQUARE, SQUARE], [ROW] * 4],
    "condlist": [[SQUARE > 0] * 2],
    "where mask condition pred": [SQUARE > 0, ROW > 0, True],
    "dtype new_dtype": [jnp.float32],
    "index_dtype": [jnp.int32],
    "padding": ["SAME", ((0, 0), (0, 0))],
    "padding_config": [((1, 1, 0), (1, 1, 0))],
    "lhs rhs query value": [IMAGES, SQUARE],
    "computation fn": [lax.add],
    "init_value init_values init_val init padding_value": [0.0],
    "func func1d function true_fun false_fun": [lambda *a, **_: a[0]],
    "inplace": [False],
})  # fmt: skip
# What the names do not suggest.
GIVEN: dict[str, Arguments] = by_word({
    """numpy.argwhere numpy.flatnonzero numpy.nonzero numpy.unique numpy.unique_all
       numpy.unique_counts numpy.unique_inverse numpy.unique_values numpy.intersect1d
       numpy.setdiff1d numpy.setxor1d numpy.union1d numpy.compress numpy.extract numpy.where
       Array.nonzero Array.compress""": {"size": 2},
    "numpy.mask_indices": {"mask_func": jnp.triu, "size": 2},
    "numpy.bincount": {"length": 4},
    "numpy.roots": {"strip_zeros": False},
    "numpy.arange": {"start": 0, "stop": 4},
    "lax.rng_uniform": {"a": 0.0, "b": 1.0},
    "numpy.clip": {"arr": ROW},
    "numpy.choose Array.choose": {"mode": "clip"},
    "numpy.ravel_multi_index": {"multi_index": (INDICES, INDICES), "mode": "clip"},
    "numpy.einsum": {"subscripts": "ij,jk"},
    "numpy.fill_diagonal numpy.place numpy.put numpy.put_along_axis": {"inplace": False},
    "numpy.take_along_axis": {"arr": ROW, "axis": 0},
    "numpy.apply_along_axis": {"args": ()},
    "numpy.gradient": {"varargs": ()},
    "numpy.squeeze Array.squeeze": {"a": ROW[None], "self": ROW[None]},
    "numpy.linalg.tensorinv": {"a": IMAGES},
    "numpy.packbits numpy.unpackbits": {"a": INDICES.astype(jnp.uint8)},
    "numpy.cross numpy.linalg.cross": dict.fromkeys(["a", "b", "x1", "x2"], SQUARE[:3, :3]),
    "numpy.cumulative_sum numpy.cumulative_prod": {"axis": 0},
    "Array.reshape": {"args": (2, 8)},
    "Array.transpose": {"args": (1, 0)},
    "lax.squeeze": {"array": ROW[None]},
    "lax.integer_pow": {"y": 2},
    "lax.scan": {"f": lambda carry, _: (carry, carry), "length": 4},
    "lax.map": {"f": jnp.sin},
    "lax.fori_loop": {"lower": 0, "upper": 4, "body_fun": lambda _, carry: carry},
    "lax.dot_general": {"dimension_numbers": (((1,), (0,)), ((), ()))},
    "lax.reduce": {"operands": ROW},
    "lax.fft": {"x": ROW, "fft_type": lax.FftType.RFFT, "fft_lengths": (4,)},
    "lax.gather": {"start_indices": INDICES[:, None], "slice_sizes": (1, 4),
                   "dimension_numbers": lax.GatherDimensionNumbers((1,), (0,), (0,))},
    """lax.scatter lax.scatter_add lax.scatter_max lax.scatter_min lax.scatter_mul
       lax.scatter_sub""": {"scatter_indices": INDICES[:, None],
                            "dimension_numbers": lax.ScatterDimensionNumbers((1,), (0,), (0,))},
    "nn.dot_product_attention": {"key": IMAGES},
    """ops.segment_max ops.segment_min ops.segment_prod
       ops.segment_sum""": {"data": ROW, "num_segments": 4},
    "image.resize": {"method": "linear"},
    "image.scale_and_translate": {"spatial_dims": (0, 1), "scale": ROW[:2],
                                  "translation": ROW[:2], "method": "linear"},
    "scipy.ndimage.map_coordinates": {"coordinates": [ROW, ROW], "order": 1},
})  # fmt: skip
# Besides its flags, the options that may let a function take a traced value.
OPTIONS: list[Arguments] = [{"total_repeat_length": 8}, {"size": 2}, {"shape": (4, 4)}]

# The form of each hand-written entry whose size comes from data. Arrays are NumPy's.
COUNTS = np.array([1, 0, 2, 1])
SHAPED_CALLS: dict[str, Arguments] = by_word({
    "argwhere flatnonzero nonzero": {"a": COUNTS, "self": COUNTS},
    "where compress extract": {"condition": COUNTS > 0, "a": COUNTS, "arr": COUNTS, "self": COUNTS},
    "mask_indices": {"n": 3, "mask_func": jnp.triu},
    """unique unique_all unique_counts unique_inverse unique_values bincount
       trim_zeros roots""": dict.fromkeys(["ar", "x", "filt", "p"], COUNTS),
    "intersect1d setdiff1d setxor1d union1d": {"ar1": COUNTS, "ar2": COUNTS},
    "repeat": {"a": COUNTS, "self": COUNTS, "repeats": COUNTS},
    "array_split dsplit hsplit split vsplit": {"ary": CUBE, "indices_or_sections": COUNTS[:1]},
    "delete": {"arr": COUNTS, "obj": COUNTS},
    "polydiv polymul": dict.fromkeys(["u", "v", "a1", "a2"], COUNTS) | {"trim_leading_zeros": True},
    "lstsq": {"a": np.eye(2), "b": np.ones(2), "numpy_resid": True},
    "segment_max segment_min segment_prod segment_sum": {"data": COUNTS, "segment_ids": COUNTS},
})  # fmt: skip


def methods() -> Iterator[Function]:
    receiver = Parameter("self", Parameter.POSITIONAL_ONLY)
    # A traced array has no `delete`, which frees the buffer.
    for name in sorted(set(dir(SQUARE)) & {*dir(jnp), "flatten"} - {"delete"}):
        if not name.startswith("_") and inspect.ismethod(method := getattr(SQUARE, name)):
            signature = inspect.Signature(
                [receiver, *inspect.signature(method).parameters.values()]
            )
            yield Function(f"jax.Array.{name}", getattr(type(SQUARE), name), signature)


def functions() -> Iterator[Function]:
    modules = {path: importlib.import_module(f"jax.{path}") for path in MODULES.split()}
    for name, module in vars(modules["scipy.stats"]).items():
        if inspect.ismodule(module):
            modules[f"scipy.stats.{name}"] = module
    for path, module in modules.items():
        for function in public_functions(f"jax.{path}", module):
            if function.name.rpartition(".")[2] not in SKIPPED.split():
                yield function
    yield from methods()


def works(function: Function, arguments: Arguments) -> bool:
    return not failure(jax.make_jaxpr(lambda: function(arguments) is None))


def works_traced(function: Function, arguments: Arguments, name: str, value: Any) -> bool:
    """A tuple is tried both as a tuple of traced numbers and as one traced array."""

    def call(convert: Any, traced: Any) -> None:
        function(arguments | {name: convert(traced)})

    forms = [lambda traced: traced, *([jnp.asarray] if isinstance(value, tuple) else [])]
    return any(not failure(jax.make_jaxpr(partial(call, form)), value) for form in forms)


def candidates(parameter: Parameter) -> list[Any]:
    if parameter.kind is parameter.VAR_POSITIONAL:
        return [(SQUARE, SQUARE), (ROW,), (INDICES, INDICES), ((4, 4), (4,))]
    return BY_NAME.get(parameter.name, OPERANDS)


def working_call(function: Function) -> Arguments | None:
    given = GIVEN.get(function.name.removeprefix("jax."), {})
    given = {name: given[name] for name in function.signature.parameters if name in given}
    return next((a for a in guesses(function, given, candidates) if works(function, a)), None)


def is_numeric(value: Any) -> bool:
    leaves = jax.tree.leaves(value)
    return bool(leaves) and all(isinstance(leaf, int | float | jax.Array) for leaf in leaves)


def is_static(function: Function, arguments: Arguments, parameter: Parameter) -> bool:
    name = parameter.name
    usual = arguments.get(name, parameter.default)
    if name in NOT_NUMBERS.split() or (callable(usual) and usual is not parameter.empty):
        return False
    if isinstance(usual, bool):
        values = [usual]
    else:
        values = list(filter(is_numeric, [usual, *BY_NAME.get(name, []), *ANYTHING]))
    if any(works_traced(function, arguments, name, value) for value in values):
        return False
    value = next((v for v in values if works(function, arguments | {name: v})), None)
    options = [o for o in OPTIONS if o.keys() <= function.signature.parameters.keys()]
    return value is not None and not any(
        works_traced(function, arguments | option, name, value)
        for option in [*options, *function.flags()]
    )


def static_parameters(function: Function, arguments: Arguments) -> dict[str, int]:
    found = {}
    for position, parameter in enumerate(function.parameters):
        if is_static(function, arguments, parameter):
            name = "rest" if parameter.kind is parameter.VAR_POSITIONAL else parameter.name
            found[name] = -1 if parameter.kind is parameter.KEYWORD_ONLY else position
    return found


def needs_values(function: Function, arguments: Arguments, *, traced: bool) -> bool:
    """Whether it asks for the contents of a traced array, with its arrays traced or constant."""
    arrays = {k: v for k, v in arguments.items() if isinstance(v, np.ndarray | jax.Array)}
    trace = jax.make_jaxpr(lambda inputs: function(arguments | inputs) is None)
    error = failure(trace, arrays if traced else {})
    return isinstance(error, jax.errors.ConcretizationTypeError)


def disagreements(function: Function, arguments: Arguments | None) -> Iterator[str]:
    """Where jax.toml differs from the tracer. `arguments` are those of a call that works."""
    entry = data_shaped("jax").get(function.name)
    if entry is None:
        for flag in function.flags():
            if arguments and needs_values(function, arguments | flag, traced=True):
                yield f"{function.name}: needs values with {flag}; add it to jax.toml"
        return
    call = SHAPED_CALLS.get(function.name.rpartition(".")[2], {})
    call = {name: call[name] for name in function.signature.parameters if name in call}
    if "self" in call:
        call["self"] = jnp.asarray(call["self"])
    if not needs_values(function, call, traced=True):
        yield f"{function.name}: its call in SHAPED_CALLS does not need values"
    elif needs_values(function, call, traced=False) != ("always" in entry):
        yield f"{function.name}: `always` is wrong"


def write() -> list[str]:
    """Returns what is wrong with the hand-written table."""
    lines, uncalled = [], []
    problems: list[str] = []
    for function in (swept := list(functions())):
        if (arguments := working_call(function)) is None:
            uncalled.append(function.name.removeprefix("jax."))
        elif found := static_parameters(function, arguments):
            pairs = ", ".join(f"{name} = {position}" for name, position in found.items())
            lines.append(f'"{function.name}" = {{ {pairs} }}\n')
        problems += disagreements(function, arguments)
    problems += [
        f"{name}: no such function" for name in data_shaped("jax").keys() - {f.name for f in swept}
    ]
    header = (
        "# For each function, the parameters that may not be traced, with their positions (-1 if"
        " only by keyword). The\n# receiver of a method is position 0. `rest = N` means every"
        " positional argument from N on.\n[static]\n"
    )
    write_table("jax-static", f"jax {jax.__version__}", [header + "".join(sorted(lines))])
    print(f"JAX: {len(lines)} of {len(swept)} functions have a static parameter.")
    print(f"No working call was found for {len(uncalled)}:", *uncalled)
    return problems
