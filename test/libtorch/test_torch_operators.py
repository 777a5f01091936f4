"""The table of the operators that each function needs, judged by the installed PyTorch."""

import subprocess
import tomllib
from pathlib import Path

import pytest
from installed_torch import PYTHON

ROOT = Path(__file__).parents[2]
TABLE = ROOT / "targets" / "frameworks" / "torch-operators.toml"


def needs(path):
    table = tomllib.loads(path.read_text())
    return {name: [name] for name in table["operators"]["own"]} | table["parts"]


def test_the_committed_table_is_what_the_script_writes(tmp_path):
    command = [PYTHON, "-B", ROOT / "utils" / "torch_operators.py", tmp_path / "operators.toml"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert needs(tmp_path / "operators.toml") == needs(TABLE)


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("abs", ["abs"]),
        ("conv2d", ["convolution"]),
        ("grid_sample", ["grid_sampler_2d"]),
        ("linalg_solve", ["_linalg_solve_ex"]),
        ("randn", ["normal"]),
        ("manual_seed", None),
        ("reshape", None),
        ("zeros_like", None),
    ],
)
def test_a_function_needs_what_its_source_calls(name, parts):
    assert needs(TABLE).get(name) == parts
