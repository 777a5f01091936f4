"""Each kind of fix of Python, judged by what PyTorch computes before and after it."""

import ast
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "python"
CASES = FOLDER / "cases.py.in"
CLASSES = [node for node in ast.parse(CASES.read_text()).body if isinstance(node, ast.ClassDef)]


def check(path, *options):
    program = Path(os.environ["TENSOR_TIDY_BIN"]) / "tensor-tidy"
    command = [program, "check", path, "--target=tpu-v5e:torch-xla", "--format=json", *options]
    return json.loads(subprocess.run(command, capture_output=True).stdout)["findings"]


def differences(changed):
    python = Path(os.environ["TENSOR_TIDY_TORCH"]) / "bin" / "python"
    return subprocess.check_output([python, FOLDER / "compare.py", CASES, changed], text=True)


@pytest.fixture
def copy(tmp_path):
    return shutil.copy(CASES, tmp_path / "cases.py")


@pytest.mark.parametrize("case", CLASSES, ids=lambda case: case.name)
def test_it_has_a_fix_of_that_safety(case, copy):
    end = next((other.lineno for other in CLASSES if other.lineno > case.lineno), 10_000)
    found = {f["fix"]["safety"] for f in check(copy) if case.lineno <= f["line"] < end}
    assert found - {"manual"} == {ast.get_docstring(case)}


def test_outputs_and_gradients_stay_the_same(copy):
    assert not [f for f in check(copy, "--fix", "--unsafe-fixes") if f["fix"]["safety"] != "manual"]
    assert not differences(copy)


def test_a_wrong_fix_would_be_noticed(copy):
    copy.write_text(CASES.read_text().replace("x[x > 0].sum()", "(x * (x > 0.5)).sum()"))
    assert differences(copy).split()[0] == "SumOfSelection"
