"""The findings on Dynamo's own probes must be what Dynamo did with them, in each mode."""

import json
import re
import subprocess
import textwrap
import tomllib
from pathlib import Path

import pytest
from programs import BIN

ROOT = Path(__file__).parents[2]
PROBES = ROOT / "utils/dynamo_probes"
TABLE = tomllib.loads((ROOT / "targets/frameworks/dynamo.toml").read_text())
MODES = {
    "default": ("torch-compile", "torch.compile({}())"),
    "fullgraph": ("torch-compile", "torch.compile({}(), fullgraph=True)"),
    "export": ("torch-export", "torch.export.export({}(), ())"),
    "strict": ("torch-export", "torch.export.export({}(), (), strict=True)"),
}
MODULES = (
    "ast bisect collections copy cv2 datetime gc glob hashlib heapq importlib inspect io json math "
    "numpy os pickle PIL pprint random scipy shutil sklearn statistics sys time timeit torchvision "
    "tqdm traceback types uuid warnings zlib"
)
# The inputs of the probes, with the types that a tracer sees.
TEMPLATE = """
class {name}(nn.Module):
    def __init__(self):
        super().__init__()
{setup}

    def forward(self, x: torch.Tensor, boxes: torch.Tensor):
        x, v, t, u = x.float(), x[0].float(), x.float().mean(), x.float().sum()
        n, i, m = x.argmax(), x.argmax(1), x > 0
        y = x + 1
{body}
        return y
"""
# A note is enough where the code asks for the break, or where an import may well succeed.
NOTED = """
    break-in-comprehension break-in-context-manager break-in-loop break-in-torch-context-manager
    break-in-try disabled-function disabled-function-alone explicit-break failed-import
    skipped-frame
"""
# The finding is in the code that all the probes share, which this test does not look at.
IN_PRELUDE = """
    autograd-function-marking-dirty branch-in-backward new-buffer shaped-batched_nms shaped-nms
"""
# docs/regions.md lists these under Limits.
UNRECOGNISED = """
    check-with-closure checkpoint checkpoint-with-side-effect exception-with-keywords foreign-call
    format-read identity-of-tensor isinstance-of-protocol list-index-of-tensor move-module
    backward-hook numpy-array-method numpy-object-array numpy.random.RandomState.rand
    operator-without-fake out-not-contiguous out-of-other-shape
    pathlib.Path.exists pathlib.Path.read_text python-max-of-vector sparse-attribute str-of-list
    tensor-subclass uniform-with-from update-data
"""


def probes():
    for name, entry in tomllib.loads((PROBES / "forms.toml").read_text()).items():
        entry = {"body": entry} if isinstance(entry, str) else entry
        yield name, entry.get("setup", "pass"), entry["body"], TABLE["form"][name]
    for kind, families in tomllib.loads((PROBES / "callees.toml").read_text()).items():
        rows = {name: row for row in TABLE[kind] for name in row["names"]}
        for family in families:
            for line in family["probes"].splitlines():
                name, _, body = line.rpartition(" | ")
                name = name or re.findall(r"([\w.]+)\(", body)[0]
                name = name.rpartition(".")[2] if kind == "methods" else name
                setup = family.get("setup", "pass")
                if kind == "layers":
                    maker, _, arguments = body.partition(")(")
                    setup, body = f"self.layer = {maker})", f"self.layer({arguments}"
                yield name, setup, body, rows.get(name, {})


@pytest.mark.parametrize("mode", MODES)
def test_findings_agree_with_the_probes(mode, tmp_path):
    target, region = MODES[mode]
    prelude = (PROBES / "prelude.py.in").read_text()
    prelude += "".join(f"import {module}\n" for module in MODULES.split())
    files = {}
    for number, (name, setup, body, outcome) in enumerate(probes()):
        path = tmp_path / f"probe_{number}.py"
        parts = {"setup": textwrap.indent(setup, " " * 8), "body": textwrap.indent(body, " " * 8)}
        model = TEMPLATE.format(name="Model", **parts)
        path.write_text(f"{prelude}{model}\n{region.format('Model')}\n")
        files[path.name] = name, mode in outcome
    done = subprocess.run(
        [
            BIN / "tensor-tidy",
            "check",
            tmp_path,
            f"--target={target}",
            "--format=json",
            "--no-cache",
        ],
        capture_output=True,
        text=True,
    )
    flagged = {
        Path(finding["path"]).name
        for finding in json.loads(done.stdout)["findings"]
        if finding["severity"] != "note"
        and finding["line"] > prelude.count("\n")
        and finding["rule"] not in ("recompilation", "unchecked-code")
    }
    false_alarms = sorted(
        name for file, (name, fails) in files.items() if file in flagged and not fails
    )
    missed = sorted(name for file, (name, fails) in files.items() if fails and file not in flagged)
    assert not false_alarms
    assert set(missed) <= {*NOTED.split(), *IN_PRELUDE.split(), *UNRECOGNISED.split()}
