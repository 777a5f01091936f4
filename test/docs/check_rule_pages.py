"""Runs the examples on the rule pages: check_rule_pages.py PAGE_FOLDER SCRATCH_PREFIX"""

import json
import re
import subprocess
import sys
from pathlib import Path


def output_of(*args):
    return subprocess.run(["tensor-tidy", *args], capture_output=True, text=True).stdout


def rules_found(model, options):
    path = Path(sys.argv[2] + ".onnxtxt")
    path.write_text(model)
    report = json.loads(output_of("check", str(path), "--format=json", *options))
    assert "verdicts" in report["files"][0], report
    return {finding["rule"] for finding in report["findings"]}


pages = sorted(Path(sys.argv[1]).glob("*.md"))
listed = json.loads(output_of("rule", "--format=json"))["rules"]
assert [rule["rule"] for rule in listed] == [page.stem for page in pages]
for page in pages:
    text = page.read_text()
    assert output_of("rule", page.stem) == text, page
    options = re.findall(r"With `(--target) (\S+)`:", text)
    options = options[0] if options else ()
    faulty, repaired = re.findall(r"```onnxtxt\n(.*?)```", text, re.DOTALL)
    assert rules_found(faulty, options) == {page.stem}, page
    # An operator that nothing defines stays in doubt, whatever its shape.
    allowed = {"unsupported-op"} if "acme" in repaired else set()
    assert rules_found(repaired, options) == allowed, page
