"""The table of functions that wait, judged by the installed PyTorch."""

import pytest
from installed_torch import ROOT, facts, python

SCRIPT = ROOT / "utils" / "torch_waits.py"
FRAMEWORKS = ROOT / "targets" / "frameworks"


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
