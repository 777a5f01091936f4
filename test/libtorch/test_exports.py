"""Archives that the installed PyTorch writes, with its own sizes and counts as the truth."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from installed_torch import PYTHON

HERE = Path(__file__).parent
BIN = Path(os.environ.get("TENSOR_TIDY_BIN") or HERE.parents[1] / "build/bin").resolve()
SCRIPT = HERE / "exports.py"


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """For each archive, by its path: what PyTorch says of it."""
    folder = tmp_path_factory.mktemp("archives")
    done = subprocess.run([PYTHON, "-B", SCRIPT, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return {
        path.with_suffix(".pt2"): json.loads(path.read_text()) for path in folder.glob("*.json")
    }


def tidy(*arguments):
    command = [BIN / "tensor-tidy", *arguments, "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def test_sizes_are_those_of_a_run_at_other_sizes(exports):
    for path, truth in exports.items():
        if "shapes" in truth:
            tensors = tidy("shapes", path, *truth["pins"])["tensors"]
            assert {name: tensors[name]["dims"] for name in truth["shapes"]} == truth["shapes"]


def test_operations_and_parameters_are_those_that_pytorch_counts(exports):
    for path, truth in exports.items():
        if "flops" in truth:
            counted = tidy("advise", path, "--target", "h100", *truth["pins"])["workload"]
            assert counted["complete"], counted["gaps"]
            assert (path.name, counted["flops"]) == (path.name, truth["flops"])
            assert counted["parameters"] == truth["parameters"]


def test_ordinary_layers_bring_no_alarm(exports):
    for path, truth in exports.items():
        if "flops" in truth:
            targets = ["--target", "generic-static", "--target", "tpu-v5e:torch-tpu"]
            findings = tidy("check", path, *truth["pins"], *targets)["findings"]
            assert [each["message"] for each in findings if each["severity"] != "note"] == []


def test_each_fault_is_found_at_the_line_that_is_marked(exports):
    lines = enumerate(SCRIPT.read_text().splitlines(), start=1)
    marked = [(line.split("# finds ")[1], number) for number, line in lines if "# finds " in line]
    found = [
        (finding["rule"], finding["source"]["line"])
        for path, truth in exports.items()
        if not truth
        for finding in tidy("check", path)["findings"]
    ]
    assert sorted(found) == sorted(marked)
