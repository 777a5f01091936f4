"""Runs the examples on the rule pages: check_rule_pages.py PAGE_FOLDER SCRATCH_PREFIX FLAGS..."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

IMPLIED = {"cpp": "#include <torch/torch.h>\n#include <vector>\n", "python": "import torch\n"}
FOLLOWS_FROM = {
    "unsupported-file": {"unknown-shape"},
    "cuda-backend": {"unsupported-api"},
    "split-graph": {"unsupported-op"},
    "constant-overflow": {"unsupported-dtype"},
    "value-overflow": {"unsupported-dtype"},
}
ON_XLA = ["unsupported-op", "broken-replicas", "device-checkpoint", "slow-loader", "unended-step"]
# The target on which a page's source code is faulty, if that is not a TPU's native stack.
TARGETS = {
    **dict.fromkeys(ON_XLA, "tpu-v5e:torch-xla"),
    **dict.fromkeys(["graph-break", "recompilation"], "torch-compile"),
    **dict.fromkeys(["host-upload", "unsafe-capture"], "h100:cuda-graphs"),
}
# The rules that only `fix` reports, with the inputs that their pages speak of.
SAMPLES = {"value-overflow": {"x": np.full((1, 8), 300, np.float32)}}


def output_of(*args):
    return subprocess.run(["tensor-tidy", *args], capture_output=True, text=True).stdout


def rules_found(example, language, options, sample):
    path = Path(f"{sys.argv[2]}.{language.replace('python', 'py')}")
    path.write_text(("" if "tensorflow" in example else IMPLIED.get(language, "")) + example)
    command = ["check"]
    if sample:
        np.savez(f"{path}.npz", **sample)
        command = ["fix", "--sample", f"{path}.npz", "-o", f"{path}.onnx"]
    report = json.loads(output_of(*command, str(path), "--format=json", *options))
    assert "verdicts" in report["files"][0], report
    return {finding["rule"] for finding in report["findings"]}


pages = sorted(Path(sys.argv[1]).glob("*.md"))
listed = json.loads(output_of("rule", "--format=json"))["rules"]
assert [rule["rule"] for rule in listed] == [page.stem for page in pages]
for page in pages:
    text = page.read_text()
    assert output_of("rule", page.stem) == text, page
    target = re.search(r"With `(--target) (\S+)`:\s+```onnxtxt", text)
    chip = TARGETS.get(page.stem, "tpu-v5e")
    languages = {
        "onnxtxt": target.groups() if target else (),
        "cpp": ("--target", chip, *sys.argv[3:]),
        "python": ("--target", chip),
    }
    assert any(f"```{language}\n" in text for language in languages), page
    for language, options in languages.items():
        examples = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
        if not examples:
            continue
        faulty, repaired = examples
        sample = SAMPLES.get(page.stem)
        found = rules_found(faulty, language, options, sample)
        assert found - FOLLOWS_FROM.get(page.stem, set()) == {page.stem}, (page, language)
        # An operator that nothing defines stays in doubt, whatever its shape.
        allowed = {"unsupported-op"} if "acme" in repaired else set()
        if sample:
            allowed = FOLLOWS_FROM[page.stem]
        assert rules_found(repaired, language, options, sample) == allowed, (page, language)
