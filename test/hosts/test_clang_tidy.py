"""The plugin under `clang-tidy --load`, beside `tensor-tidy check`."""

import json
import re
import subprocess

import pytest
from projects import BIN, MIXED, PADDING, SAFE, SAFE_FIXED, TOTALS, UNSAFE, UNSAFE_FIXED, forward

pytestmark = pytest.mark.skipif(
    BIN.parent.name == "sanitize", reason="clang-tidy has no sanitizer runtime for the plugin"
)


def run(project, source: str, *command) -> subprocess.CompletedProcess:
    project.source.write_text(source)
    return subprocess.run(
        [*command, project.source], capture_output=True, text=True, env=project.environment
    )


def clang_tidy(project, source: str, *options: str) -> subprocess.CompletedProcess:
    plugin = BIN.parent / "lib" / "tensor-tidy-plugin.so"
    program = f"{project.environment['TENSOR_TIDY_TOOLCHAIN']}/bin/clang-tidy"
    return run(project, source, program, f"--load={plugin}", "--checks=-*,tensor-*", *options)


def check(project, source: str, *options: str) -> subprocess.CompletedProcess:
    return run(project, source, BIN / "tensor-tidy", "check", *options)


def findings(done: subprocess.CompletedProcess) -> list[tuple[int, int, str, str]]:
    assert done.returncode == 0, done.stdout + done.stderr
    pattern = r":(\d+):(\d+): (?:warning|remark): (.*?); on .* \[tensor-([a-z-]+)\]$"
    return sorted(
        (int(line), int(column), rule, message)
        for line, column, message, rule in re.findall(pattern, done.stdout, re.M)
    )


def rules(done: subprocess.CompletedProcess) -> set[str]:
    return {rule for _, _, rule, _ in findings(done)}


@pytest.mark.parametrize("source", [MIXED, TOTALS], ids=["forward", "loop"])
@pytest.mark.parametrize("target", ["generic-static", "tpu-v5e", "h100:cuda-graphs"])
def test_findings_are_those_of_check(project, source, target):
    project.write("tensor-tidy.toml", f'format = 1\ntargets = ["{target}"]\n')
    report = json.loads(check(project, source, "--format=json").stdout)
    expected = [(f["line"], f["column"], f["rule"], f["message"]) for f in report["findings"]]
    assert expected
    assert findings(clang_tidy(project, source)) == sorted(expected)


@pytest.mark.parametrize(
    ("option", "source", "expected"),
    [
        ("--fix", SAFE, SAFE_FIXED),
        ("--fix", UNSAFE, UNSAFE),
        ("--fix-notes", SAFE, SAFE_FIXED),
        ("--fix-notes", UNSAFE, UNSAFE_FIXED),
        ("--fix-notes", PADDING, PADDING),
    ],
    ids=["fix-safe", "fix-unsafe", "notes-safe", "notes-unsafe", "notes-manual"],
)
def test_only_fix_notes_applies_unsafe_fixes(project, option, source, expected):
    clang_tidy(project, source, option)
    assert project.source.read_text() == expected


@pytest.mark.parametrize(
    ("theirs", "ours"), [("--fix", ["--fix"]), ("--fix-notes", ["--fix", "--unsafe-fixes"])]
)
def test_fixes_are_those_of_check(project, theirs, ours):
    check(project, MIXED, *ours)
    expected = project.source.read_text()
    clang_tidy(project, MIXED, theirs)
    assert project.source.read_text() == expected != MIXED


def test_two_totals_in_one_loop(project):
    clang_tidy(project, TOTALS, "--fix")
    fixed = project.source.read_text()
    assert findings(clang_tidy(project, fixed)) == []
    after_loop = fixed.rpartition("  }\n")[2]
    assert "total += total_on_device.item<float>();" in after_loop
    assert "positive += positive_on_device.item<int64_t>();" in after_loop


def test_settings_select_rules(project):
    project.write("tensor-tidy.toml", 'format = 1\nselect = ["host-sync", "dynamic-shape"]\n')
    assert rules(clang_tidy(project, MIXED)) == {"host-sync", "dynamic-shape"}


def test_settings_give_the_length_to_pad_to(project):
    project.write("tensor-tidy.toml", "format = 1\npad-length = 128\n")
    clang_tidy(project, PADDING, "--fix-notes")
    fixed = project.source.read_text()
    assert "128" in fixed
    assert findings(clang_tidy(project, fixed)) == []


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("NOLINT", set()),
        ("NOLINT(tensor-host-sync)", set()),
        ("NOLINT(tensor-dynamic-shape)", {"host-sync"}),
    ],
)
def test_nolint_means_the_same_to_both(project, comment, expected):
    source = forward(f"return x / x.max().item<float>(); // {comment}")
    assert rules(clang_tidy(project, source)) == expected
    report = json.loads(check(project, source, "--format=json").stdout)
    # Only `check` also says that a comment suppresses nothing.
    unused = {"unused-suppression"} if expected else set()
    assert {finding["rule"] for finding in report["findings"]} == expected | unused


@pytest.mark.parametrize(
    ("comment", "is_shown"),
    [("NOLINT", False), ("NOLINT(tensor-unchecked-code)", False), ("NOLINT(tensor-host-*)", True)],
)
def test_nolint_on_a_doubt_means_the_same_to_both(project, comment, is_shown):
    source = forward(
        "try { x = x + 1; } catch (const std::out_of_range &) { x = x.cpu(); }"
        f" return x; // {comment}"
    )
    assert ("[tensor-unchecked-code]" in clang_tidy(project, source).stdout) == is_shown
    report = json.loads(check(project, source, "--format=json").stdout)
    assert [finding["rule"] for finding in report["findings"]] == ["unchecked-code"] * is_shown


@pytest.mark.parametrize("text", ["targets = [", 'format = 1\nselect = ["host-sink"]\n'])
def test_bad_settings_fail_the_run(project, text):
    project.write("tensor-tidy.toml", text)
    done = clang_tidy(project, SAFE)
    assert done.stdout.count("tensor-tidy has not checked this file") == 1
    assert "tensor-tidy.toml" in done.stdout
    assert done.returncode != 0
