"""Plants faults in rewrites of every family, and counts how many `fix`'s verification catches.

A change that alters no answer is no fault, so rewriting.py judges each one first, on inputs of its
own. TENSOR_TIDY_PLANT=all plants in every case of the other tests, which is how docs/fix.md has its
figure: run it with `pytest -s`.
"""

import os
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import test_data_dependence as data
import test_padding as padding
from onnx import helper, numpy_helper
from programs import BIN
from rewriting import Rewrite, call, operators_in

PLANTS_ALL = os.environ.get("TENSOR_TIDY_PLANT") == "all"

# Each file in fixits/graph/pad/rules, a table of cases for it, and those that are always tried.
FAMILIES = {
    "Branch": (data.BRANCHES, "if-masks-inside-18 if-untaken-is-out-of-range-18"),
    "Contract": (padding.CONTRACT, "matmul-13 attention-float-mask-25"),
    "Elementwise": (padding.ELEMENTWISE, "int-div-18"),
    "Gather": (padding.INDEX, "gather-last-18"),
    "Generate": (padding.SIZE_AS_VALUE, "ones-21"),
    "Loop": (data.LOOPS, "loop-over-rows-21"),
    "Normalize": (padding.NORMALISE, "Softmax-13"),
    "Recurrent": (padding.RECURRENT, "GRU-reverse-14"),
    "Reduce": (padding.REDUCE, "Max-18 top-k-11"),
    "Regroup": (padding.REGROUP, "concat-first-is-padded-13"),
    "Resample": (padding.RESIZE, "linear-half_pixel-2.0-13"),
    "Scan": ([], "scan-21"),
    "Select": (data.SELECTIONS, "mask-sum-18"),
    "Sequence": (data.SEQUENCES, "joined-18"),
    "Slice": (padding.SLICE + padding.PAD, "constant-21"),
    "Suppress": ([], "nms-threshold-18 nms-of-a-selection-18"),
    "Window": (padding.WINDOW, "Conv-pads=[1,1]-22 MaxPool-kernel_shape=[3],pads=[1,1]-22"),
}
CASES = {name: made for table, _ in FAMILIES.values() for each in table for name, made in each}


def graphs_in(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def operand_sites(model):
    """The kind of each possible fault, and where it goes: a graph, a node and an operand."""
    for number, graph in enumerate(graphs_in(model.graph)):
        for index, node in enumerate(graph.node):
            for operand, name in enumerate(node.input):
                if name.endswith("_length"):
                    yield from (("length " + sign, number, index, operand) for sign in ("+1", "-1"))
            if node.op_type == "Where":
                yield "dropped mask", number, index, 0
                yield from (("wrong fill " + fill, number, index, 2) for fill in ("0", "1"))


def planted(model, kind, number, index, operand):
    faulty = onnx.ModelProto()
    faulty.CopyFrom(model)
    graph = list(graphs_in(faulty.graph))[number]
    node = graph.node[index]
    old, amount = node.input[operand], kind.split()[-1]
    if kind == "dropped mask":
        steps = [("Not", [old], "other"), ("Or", [old, "other"], "planted")]
    elif kind.startswith("length"):
        faulty.graph.initializer.append(numpy_helper.from_array(np.int32(amount), "amount"))
        steps = [("Add", [old, "amount"], "planted")]
    else:
        types = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
        types |= {value.name: value.type.tensor_type.elem_type for value in graph.output}
        if node.output[0] not in types:
            return None
        dtype = helper.tensor_dtype_to_np_dtype(types[node.output[0]])
        faulty.graph.initializer.append(
            numpy_helper.from_array(np.array(int(amount), dtype), "planted")
        )
        steps = []
    node.input[operand] = "planted"
    for operator, inputs, output in reversed(steps):
        graph.node.insert(index, helper.make_node(operator, inputs, [output]))
    return faulty


def is_wrong(rewrite, model):
    right, rewrite.model = rewrite.model, model
    try:
        rewrite.assert_equal()
    except pytest.fail.Exception:
        return True
    finally:
        rewrite.model = right
    return False


def verdict_on(rewrite, model):
    onnx.save(model, rewrite.path)
    command = [BIN / "tensor-tidy-opt", rewrite.source, "--verify", rewrite.path]
    result = call([*command, *replace(rewrite.case, bound={}).arguments()])
    assert result.code == 0, result.output
    return result.stdout.strip()


def faults_in(rewrite):
    """Wrong models with their sites, one of each kind."""
    sites, kinds = list(operand_sites(rewrite.model)), set()
    random.Random(0).shuffle(sites)
    for site in sites:
        kind = site[0].split()[0]
        if kind in kinds:
            continue
        if (faulty := planted(rewrite.model, *site)) and is_wrong(rewrite, faulty):
            kinds.add(kind)
            yield site, faulty


def can_be_judged(case):
    """The original of the mean-variance norm gives NaN for one element, so `fix` rejects it."""
    return not case.options and "MeanVarianceNormalization" not in operators_in(case.model)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_planted_fault_is_caught(family, tmp_path):
    table, chosen = FAMILIES[family]
    cases = {name: CASES[name] for name in chosen.split()}
    if PLANTS_ALL:
        cases |= {name: made for each in table for name, made in each[-1:] if can_be_judged(made)}
    caught, missed, unverified = Counter(), [], []
    for name, made in cases.items():
        (tmp_path / name).mkdir()
        rewrite = Rewrite(made, tmp_path / name)
        if rewrite.refused and made.may_refuse:
            continue
        # A verification that rejects everything would catch every fault too.
        if (verdict := verdict_on(rewrite, rewrite.model)) != "verified":
            unverified.append(f"{name}: {verdict}")
            continue
        for site, faulty in faults_in(rewrite):
            if verdict_on(rewrite, faulty) == "verified":
                missed.append((name, site))
            else:
                caught[site[0].split()[0]] += 1
    print(f"\n{family}: caught {caught.total()} of {caught.total() + len(missed)}: {dict(caught)}")
    assert not missed, str(missed)
    assert not unverified
    assert caught


def test_every_family_is_listed():
    rules = Path(__file__).parents[2] / "fixits/graph/pad/rules"
    assert {path.stem for path in rules.glob("*.cpp")} == set(FAMILIES)
