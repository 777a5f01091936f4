"""The table of what Dynamo captures, judged by the installed PyTorch."""

import pytest
from installed_torch import ROOT, facts, python

TABLE = ROOT / "targets" / "frameworks" / "dynamo.toml"


def test_the_committed_table_is_what_the_script_writes(tmp_path):
    result = python("-m", "utils.dynamo_probes", tmp_path / "dynamo.toml")
    assert result.returncode == 0, result.stderr
    assert facts(tmp_path / "dynamo.toml") == facts(TABLE)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("del probes['shaped-bincount']", "needs a probe for shaped-bincount"),
        ("probes['branch'] = table.Probe('x.absent()')", "probe of branch fails without Dynamo"),
    ],
)
def test_a_missing_or_wrong_probe_would_be_noticed(change, message, tmp_path):
    script = (
        "from utils.dynamo_probes import table; probes = table.forms(); "
        f"{change}; table.forms = lambda: probes; table.main()"
    )
    result = python("-c", script, tmp_path / "out")
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("kind", ["calls", "methods", "layers"])
def test_no_callee_has_two_entries(kind):
    names = [name for entry in facts(TABLE)[kind] for name in entry["names"]]
    assert len(names) == len(set(names))
