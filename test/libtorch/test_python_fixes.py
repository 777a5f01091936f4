"""Each kind of fix of Python, judged by what PyTorch computes before and after it."""

import ast
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from installed_torch import PYTHON

FOLDER = Path(__file__).parent / "python"
CASES = FOLDER / "cases.py.in"
CLASSES = [node for node in ast.parse(CASES.read_text()).body if isinstance(node, ast.ClassDef)]


def check(path, *options, target="tpu-v5e:torch-xla"):
    program = Path(os.environ["TENSOR_TIDY_BIN"]) / "tensor-tidy"
    command = [program, "check", path, f"--target={target}", "--format=json", *options]
    return json.loads(subprocess.run(command, capture_output=True).stdout)["findings"]


def differences(changed, *mode, original=CASES):
    command = [PYTHON, FOLDER / "compare.py", original, changed, *mode]
    return subprocess.check_output(command, text=True)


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


@pytest.mark.parametrize(
    ("name", "target", "mode"),
    [("compiled", "torch-compile", "compiled"), ("captured", "h100:cuda-graphs", "matrices")],
)
def test_fixes_for_a_tracer_settle_and_keep_the_results(name, target, mode, tmp_path):
    original = FOLDER / f"{name}.py.in"
    fixed = shutil.copy(original, tmp_path / "cases.py")
    left = check(fixed, "--fix", "--unsafe-fixes", target=target)
    assert not [f for f in left if f["fix"]["safety"] != "manual"]
    before, after = (ast.parse(Path(path).read_text()).body for path in (original, fixed))
    unchanged = {ast.dump(node) for node in before} & {ast.dump(node) for node in after}
    same = [n.name for n in before if isinstance(n, ast.ClassDef) and ast.dump(n) in unchanged]
    assert set(same) <= {"AverageMeter", "Totals"}
    assert not differences(fixed, mode, original=original)
