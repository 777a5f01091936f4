"""Writes targets/frameworks/tensorflow-xla.toml: what `tf.function(jit_compile=True)` refuses.

A function is listed if it runs in a plain `tf.function`, and XLA on the CPU has no kernel for one
of its operators, whichever one of its flags is changed. Those whose result has a size from data
are left to `refused` in tensorflow.toml, which is checked here. The operands are inputs of the
function: on constants alone, TensorFlow computes many of these before XLA sees them.
"""

import fnmatch
import importlib
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from inspect import Parameter
from pathlib import Path
from typing import Any

from .calls import Arguments, Function, by_word, failure, guesses, public_functions
from .frameworks import data_shaped, load_tensorflow, section, write_table

tf = load_tensorflow()

MODULES = "audio debugging image io linalg math nn ragged random sets signal sparse strings"
# These change the state of the process, write files, or take or make functions and graphs.
SKIPPED = """*.enable_* *.disable_* *.set_global_* *.set_log_* *.set_seed *.get_* *.load_*library
    *.register_* *.no_gradient *.write_graph *.match_filenames_once *.import_graph_def *.function
    *.custom_gradient *.variable_creator_scope *.nondifferentiable_* *.control_dependencies
    *.check_pinned *.device"""

OPERATOR = "needs the operator `{}`"
PIPELINE = "in the input pipeline"
# The first pattern that matches the name of the function gives the sentences.
SENTENCES = [
    ("*py_function", "calls back into Python",
     f"compute it with `tf` functions, or call it {PIPELINE}"),
    ("*.print", "prints from the graph",
     "return the value, and print it outside the compiled function"),
    ("*.timestamp", "reads the clock", "read the time outside the compiled function"),
    ("*.read_file *.write_file *.matching_files", "uses the file system", f"call it {PIPELINE}"),
    ("*_jpeg_quality", "encodes and decodes a JPEG image", f"call it {PIPELINE}"),
    ("*.strings.* *.as_string", "works on strings",
     f"turn the strings into numbers {PIPELINE}, and format text outside the compiled function"),
    ("*.io.* *.audio.* *.image.??code_* *jpeg*", "reads or writes encoded bytes",
     f"decode {PIPELINE}, and encode outside the compiled function"),
    ("*.random.*gamma *.random.*poisson *.random.*binomial", OPERATOR,
     "draw the numbers outside the compiled function, and pass them in"),
    ("*.image.*crop* *.image.*glimpse *bounding_box*", OPERATOR,
     f"call it {PIPELINE}, or outside the compiled function"),
    ("*_sampler *.nce_loss *.sampled_softmax_loss *.compute_accidental_hits",
     "uses a candidate sampler",
     "draw the candidates with `tf.random.stateless_categorical`, and gather their weights"),
    ("*embedding_lookup_sparse", "works on a sparse tensor",
     "pad the ids, use `tf.nn.embedding_lookup`, and mask the padding"),
    ("*.sparse.* *.sets.* *.edit_distance", "works on a sparse tensor",
     "use a dense tensor, with a mask"),
    ("*.ragged*", "works on a ragged tensor", "pad to a dense tensor, with a mask"),
    ("*", OPERATOR, "call it outside the compiled function, or build it from other `tf` functions"),
]  # fmt: skip

SCRATCH = tempfile.TemporaryDirectory()
FILE = tf.constant(str(Path(SCRATCH.name) / "file"))
tf.io.write_file(FILE, "text")
ROW, SQUARE, IMAGES = tf.ones(4), tf.eye(4) + 1, tf.ones((1, 8, 8, 3))
INDICES, MASK, TEXT = tf.range(4), tf.constant([True, False] * 2), tf.constant(["12", "34"])
LABELS, BOXES = tf.ones((4, 1), tf.int64), tf.constant([[0.0, 0.0, 1.0, 1.0]] * 4)
PIXELS = tf.ones((8, 8, 3), tf.uint8)
SPARSE, SPARSE_IDS = tf.sparse.from_dense(SQUARE), tf.sparse.from_dense(LABELS)
EXAMPLE = tf.constant(b"")
FEATURES = {"a": tf.io.FixedLenFeature([], tf.float32, 0.0)}
OPERANDS = [SQUARE, ROW, INDICES, IMAGES, TEXT, tf.cast(SQUARE, tf.complex64), MASK, SPARSE]
BY_NAME: dict[str, list[Any]] = by_word({
    "image images img1 img2": [IMAGES, IMAGES[0], PIXELS],
    "sp_input sp_a sp_b hypothesis truth": [SPARSE, SPARSE_IDS],
    "sp_ids sparse_ids": [SPARSE_IDS],
    "sp_inputs": [[SPARSE, SPARSE]],
    "sp_weights": [None],
    "inputs values": [*OPERANDS, [SQUARE, SQUARE], [TEXT[None], TEXT[None]]],
    "contents": [tf.io.encode_jpeg(PIXELS), tf.io.encode_png(PIXELS),
                 tf.audio.encode_wav(SQUARE, 8)],
    "filename": [FILE],
    "pattern rewrite message": ["a"],
    "input_encoding output_encoding": ["UTF-8"],
    "shape dims size crop_size multiples": [[2, 2], [4]],
    "seed key": [tf.constant([1, 2]), [1, 2]],
    "axis axes pos": [0, [0]],
    "num_true len strides stride ksize num_lower num_upper": [1],
    """k num depth dim num_results num_rows num_sampled num_samples num_buckets ngram_width
       sample_rate frame_length frame_step window_length max_output_size target_height
       target_width max_output_size_per_class max_total_size block_size""": [2],
    "num_segments num_partitions num_classes range_max vocab_size max_index": [4],
    "indices segment_ids ids partitions perm splits": [INDICES],
    "true_classes": [LABELS],
    "labels": [LABELS, SQUARE, INDICES],
    "mask to_retain condition": [MASK, True],
    "boxes": [BOXES, BOXES[None]],
    "scores biases": [ROW],
    "dtype out_type": [tf.float32, tf.uint8],
    "unique": [True],
    "padding": ["SAME"],
    "filter filters": [tf.ones((1, 1, 3, 3))],
    "pooling_ratio": [[1.0, 1.5, 1.5, 1.0]],
    "lower rate delta max_delta default_value central_fraction": [0.25],
    "upper max_val lam contrast_factor saturation_factor": [1.0],
    "jpeg_quality min_jpeg_quality": [50],
    "max_jpeg_quality": [90],
    "value_range": [[0.0, 1.0]],
    "crop_window": [[0, 0, 4, 4]],
    "image_size": [[8, 8, 3]],
    "bounding_boxes": [BOXES[None]],
})  # fmt: skip
# What the names do not suggest.
GIVEN: dict[str, Arguments] = by_word({
    "py_function numpy_function": {"func": lambda a: a, "inp": [ROW], "Tout": tf.float32},
    "print": {"inputs": ("",)},
    "strings.format": {"template": "{}"},
    "strings.unicode_encode": {"input": INDICES},
    "strings.unsorted_segment_join": {"segment_ids": INDICES[:2]},
    "io.decode_csv": {"record_defaults": [0.0]},
    "io.decode_compressed": {"bytes": TEXT},
    "io.decode_json_example": {"json_examples": tf.constant(["{}"])},
    "io.parse_example": {"serialized": EXAMPLE[None], "features": FEATURES},
    "io.parse_single_example": {"serialized": EXAMPLE, "features": FEATURES},
    "io.parse_sequence_example": {"serialized": EXAMPLE[None], "context_features": FEATURES},
    "io.parse_single_sequence_example": {"serialized": EXAMPLE, "context_features": FEATURES},
    "io.parse_tensor": {"serialized": tf.io.serialize_tensor(ROW)},
    "io.deserialize_many_sparse": {"serialized_sparse": tf.io.serialize_many_sparse(SPARSE)},
    "image.crop_and_resize": {"box_indices": INDICES * 0},
    "image.combined_non_max_suppression": {"boxes": BOXES[None, :, None],
                                           "scores": ROW[None, :, None]},
    "image.extract_glimpse": {"input": IMAGES, "offsets": BOXES[:1, :2]},
    "nn.compute_accidental_hits": {"sampled_candidates": LABELS[:, 0]},
    "random.fixed_unigram_candidate_sampler nn.fixed_unigram_candidate_sampler":
        {"unigrams": [1, 1, 1, 1]},
    "nn.dilation2d nn.erosion2d": {"input": IMAGES, "value": IMAGES, "filters": IMAGES[0, :2, :2],
                                   "strides": [1] * 4, "dilations": [1] * 4, "data_format": "NHWC"},
    "nn.ctc_loss": {"labels": INDICES[None, 1:2], "logits": SQUARE[:, None],
                    "label_length": INDICES[1:2], "logit_length": INDICES[3:]},
    "nn.depth_to_space": {"input": SQUARE[None, None]},
    "linalg.tridiagonal_solve": {"diagonals": SQUARE[:3]},
    "random_index_shuffle": {"index": INDICES, "seed": INDICES[:3]},
    "ragged.cross ragged.cross_hashed": {"inputs": [LABELS, LABELS]},
    "sets.size": {"a": SPARSE_IDS},
    "sparse.add": {"a": SPARSE, "b": SPARSE},
    "sparse.slice": {"start": [0, 0]},
    "sparse.reshape": {"shape": [2, 8]},
    "sparse.split": {"sp_input": SPARSE, "num_split": 2, "axis": 0},
})  # fmt: skip
# The form of each hand-written entry whose size comes from data.
SHAPED_CALLS: dict[str, Arguments] = by_word({
    "boolean_mask": {"tensor": ROW, "mask": MASK},
    "ragged.boolean_mask": {"data": ROW, "mask": MASK},
    "experimental.numpy.compress": {"condition": MASK, "a": ROW},
    "sparse.mask": {"a": tf.IndexedSlices(SQUARE, INDICES), "mask_indices": INDICES[:2]},
    "sparse.retain": {"sp_input": SPARSE_IDS, "to_retain": MASK},
    "where experimental.numpy.where compat.v1.where_v2": {"condition": MASK},
    "experimental.numpy.nonzero": {"a": ROW},
    "unique unique_with_counts": {"x": INDICES},
    "raw_ops.UniqueV2 raw_ops.UniqueWithCountsV2": {"x": INDICES, "axis": [0]},
    "compat.v1.setdiff1d raw_ops.ListDiff": {"x": INDICES, "y": INDICES[:2]},
    "sets.difference sets.intersection sets.union": {"a": LABELS, "b": LABELS},
    "dynamic_partition ragged.stack_dynamic_partitions":
        {"data": ROW, "partitions": INDICES, "num_partitions": 4},
    "dynamic_stitch": {"indices": [INDICES], "data": [ROW]},
    "sequence_mask": {"lengths": INDICES},
    "repeat": {"input": ROW, "repeats": INDICES},
    "experimental.numpy.repeat": {"a": ROW, "repeats": INDICES},
    "math.bincount": {"arr": INDICES},
    "sparse.bincount": {"values": INDICES},
    "math.confusion_matrix": {"labels": INDICES, "predictions": INDICES},
    """math.segment_max math.segment_mean math.segment_min math.segment_prod
       math.segment_sum""": {"data": ROW, "segment_ids": INDICES},
    "sparse.segment_mean sparse.segment_sqrt_n sparse.segment_sum":
        {"data": ROW, "indices": INDICES, "segment_ids": INDICES},
    "sparse.from_dense": {"tensor": SQUARE},
    "ragged.range": {"starts": INDICES},
    "ragged.row_splits_to_segment_ids": {"splits": INDICES},
    """image.non_max_suppression image.non_max_suppression_padded
       image.non_max_suppression_with_scores""":
        {"boxes": BOXES, "scores": ROW, "max_output_size": 2},
    "image.non_max_suppression_overlaps": {"overlaps": SQUARE, "scores": ROW, "max_output_size": 2},
    "nn.ctc_beam_search_decoder nn.ctc_greedy_decoder":
        {"inputs": SQUARE[:, None], "sequence_length": INDICES[3:]},
})  # fmt: skip
# The names that tensorflow.toml gives to functions of TensorFlow 1.
MOVED = {"setdiff1d": "compat.v1.setdiff1d", "where_v2": "compat.v1.where_v2"}


def member(path: str) -> Any:
    return reduce(getattr, path.split("."), tf)


def call_member(path: str, arguments: Arguments) -> Any:
    return member(path)(**arguments)


def matches(name: str, patterns: str) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns.split())


def functions() -> Iterator[Function]:
    modules = {"tensorflow": tf} | {f"tensorflow.{path}": member(path) for path in MODULES.split()}
    for path, module in modules.items():
        yield from (f for f in public_functions(path, module) if not matches(f.name, SKIPPED))


def staged(
    call: Callable[[Arguments], Any], arguments: Arguments, *, xla: bool
) -> tuple[Any, Arguments]:
    """The call as a `tf.function`, and its inputs: the tensors, so that none is folded away."""

    def run(inputs: Arguments) -> Any:
        result = tf.nest.flatten(call(arguments | inputs), expand_composites=True)
        return [tensor for tensor in result if tf.is_tensor(tensor)]

    inputs = {k: v for k, v in arguments.items() if any(map(tf.is_tensor, tf.nest.flatten(v)))}
    return tf.function(run, jit_compile=xla, autograph=False), inputs


def refusal(call: Callable[[Arguments], Any], arguments: Arguments, *, xla: bool) -> str:
    error = failure(*staged(call, arguments, xla=xla))
    return "" if error is None else f"{type(error).__name__}: {error}"


@cache
def xla_operators() -> set[str]:
    tf.function(lambda x: x + 1, jit_compile=True, autograph=False)(ROW)  # Registers the kernels.
    kernels = importlib.import_module("tensorflow.python.framework.kernels")
    registered = kernels.get_all_registered_kernels().kernel
    return {k.op for k in registered if k.device_type == "XLA_CPU_JIT"} | {"Placeholder"}


def without_kernel(function: Function, arguments: Arguments) -> set[str] | None:
    """The operators of the call that XLA lacks, or None if the call cannot be traced."""
    run, inputs = staged(function, arguments, xla=False)
    if failure(run.get_concrete_function, inputs):
        return None
    graph = run.get_concrete_function(inputs).graph.as_graph_def()
    nodes = [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
    return {node.op for node in nodes} - xla_operators()


def candidates(parameter: Parameter) -> list[Any]:
    if parameter.kind is parameter.VAR_POSITIONAL:
        return [(ROW,)]
    return BY_NAME.get(parameter.name, OPERANDS)


def missing_kernel(function: Function) -> str | None:
    """The operator that stops it compiling, "" if none does, or None if no call works."""
    given = GIVEN.get(function.name.removeprefix("tensorflow."), {})
    for arguments in guesses(function, given, candidates):
        if (suspects := without_kernel(function, arguments)) is None:
            continue
        if not suspects:
            return ""
        # There is no small sample of most image formats, and the graph is the same for any bytes.
        if not matches(function.name, "*.decode_*") and refusal(function, arguments, xla=False):
            continue
        error = refusal(function, arguments, xla=True)
        if any(not refusal(function, arguments | flag, xla=True) for flag in function.flags()):
            return ""
        named = re.findall(r"No registered '(\w+)' OpKernel", error)
        # Given a string, XLA stops at the input, and does not name the operator that takes it.
        return next((n for n in named if n in suspects), min(suspects) if named else "")
    return None


def sentences(name: str, operator: str) -> tuple[str, str]:
    _, what, instead = next(row for row in SENTENCES if matches(name, row[0]))
    return what.format(operator), instead


def disagreements() -> Iterator[str]:
    for name, entry in data_shaped("tensorflow").items():
        path = name.removeprefix("tensorflow.")
        path = MOVED.get(path, path)
        if path not in SHAPED_CALLS:
            yield f"{name}: add a call of it to SHAPED_CALLS"
            continue
        call = partial(call_member, path)
        if broken := failure(call, SHAPED_CALLS[path]):
            yield f"{name}: its call fails even eagerly: {broken}"
        elif bool(error := refusal(call, SHAPED_CALLS[path], xla=True)) != ("refused" in entry):
            yield f"{name}: `refused` is wrong, since XLA says: {error[:300] or 'nothing'}"


def write() -> list[str]:
    """Returns what is wrong with the hand-written table."""
    shaped, groups, uncalled = data_shaped("tensorflow"), defaultdict(list), []
    for function in (swept := [f for f in functions() if f.name not in shaped]):
        if (operator := missing_kernel(function)) is None:
            uncalled.append(function.name.removeprefix("tensorflow."))
        elif operator:
            groups[sentences(function.name, operator)].append(function.name)
    sections = [
        section(
            "[[not-compiled]]",
            {"names": sorted(names), "what": what, "instead": instead, "source": "probes"},
        )
        for (what, instead), names in sorted(groups.items())
    ]
    note = '# `what` completes "`py_function` ..., which XLA cannot compile".\n'
    sections[0] = note + sections[0]
    write_table("tensorflow-xla", f"tensorflow-cpu {tf.__version__}", sections)
    print(f"TensorFlow: {sum(map(len, groups.values()))} of {len(swept)} functions lack a kernel.")
    print(f"No working call was found for {len(uncalled)}:", *uncalled)
    return list(disagreements())
