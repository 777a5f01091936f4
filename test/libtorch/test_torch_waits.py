"""The table of functions that wait, judged by the installed PyTorch."""

import os
import subprocess
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPT = ROOT / "utils" / "torch_waits.py"
FRAMEWORKS = ROOT / "targets" / "frameworks"


def python(*arguments):
    program = Path(os.environ["TENSOR_TIDY_TORCH"]) / "bin" / "python"
    return subprocess.run([program, "-B", *arguments], cwd=ROOT, capture_output=True, text=True)


def facts(path):
    table = tomllib.loads(path.read_text())
    for source in table["source"].values():
        del source["ref"]  # It names the version, and another version may well agree.
    return table


def test_the_committed_table_is_what_the_script_writes(tmp_path):
    result = python(SCRIPT, tmp_path / "waits.toml")
    assert result.returncode == 0, result.stderr
    assert facts(tmp_path / "waits.toml") == facts(FRAMEWORKS / "torch-waits.toml")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("WAITS.append(waits('logdet', '', ''))", "logdet: the probes no longer show"),
        ("del EXCEPTIONS['normal']", "normal: the docstrings show a wait"),
    ],
)
def test_a_wrong_table_would_be_noticed(change, message, tmp_path):
    result = python("-c", f"from utils.torch_waits import *; {change}; main()", tmp_path / "out")
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_no_function_has_two_entries():
    ours, other = facts(FRAMEWORKS / "torch-waits.toml"), facts(FRAMEWORKS / "torch.toml")
    entries = ours["waits"] + ours["data-shaped"] + other["data-shaped"]
    names = [name for entry in entries for name in entry["names"]]
    assert len(names) == len(set(names))
