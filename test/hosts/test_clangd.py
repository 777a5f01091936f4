"""tensor-tidy-clangd, as an editor sees it."""

import re

import pytest
from editor import Editor
from projects import (
    FLAGS,
    MIXED,
    PADDING,
    SAFE,
    SAFE_FIXED,
    TOTALS,
    UNSAFE,
    UNSAFE_FIXED,
    forward,
)

SHAPE, SYNC = "tensor-data-dependent-shape", "tensor-host-sync"
ERROR, WARNING = 1, 2


@pytest.fixture
def editor(project):
    editor = Editor(project)
    yield editor
    editor.close()


def codes(diagnostics: list[dict]) -> list[str]:
    return [diagnostic.get("code") for diagnostic in diagnostics]


def test_safe_fix_clears_the_diagnostic(editor):
    (diagnostic,) = editor.show(SAFE)
    assert (diagnostic["code"], diagnostic["severity"]) == (SHAPE, WARNING)
    assert diagnostic["range"] == editor.span_of("masked_select")
    (fix,) = editor.fixes(diagnostic)
    assert fix["title"] == "set the other elements to zero with `where`, and reduce them all"
    assert editor.apply(fix) == []
    assert editor.text == SAFE_FIXED


def test_unsafe_fix_says_so_in_its_title(editor):
    (diagnostic,) = editor.show(UNSAFE)
    (fix,) = editor.fixes(diagnostic)
    assert "(unsafe: " in fix["title"]
    assert editor.apply(fix) == []
    assert editor.text == UNSAFE_FIXED


def test_fixes_with_several_edits(editor):
    diagnostics = editor.show(TOTALS)
    for remaining in (2, 1):
        assert codes(diagnostics) == [SYNC] * remaining
        (fix,) = editor.fixes(diagnostics[0])
        diagnostics = editor.apply(fix)
    assert diagnostics == []
    after_loop = editor.text.rpartition("  }\n")[2]
    assert "total += total_on_device.item<float>();" in after_loop
    assert "positive += positive_on_device.item<int64_t>();" in after_loop


def test_manual_finding_has_advice_and_no_fix(editor):
    (diagnostic,) = editor.show(PADDING)
    assert editor.fixes(diagnostic) == []
    assert any("pad-length" in note["message"] for note in diagnostic["relatedInformation"])


def test_finding_that_is_only_a_note_is_shown(project, editor):
    project.write("tensor-tidy.toml", 'format = 1\ntargets = ["h100"]\n')
    (diagnostic,) = editor.show(forward("return x + torch::ones({4}, torch::kCUDA);"))
    assert diagnostic["code"] == "tensor-hardcoded-device"


def test_settings(project, editor):
    project.write("tensor-tidy.toml", 'format = 1\ntargets = ["tpu-v5e"]\npad-length = 128\n')
    (diagnostic,) = editor.show(PADDING)
    assert "on tpu-v5e" in diagnostic["message"]
    (fix,) = editor.fixes(diagnostic)
    assert editor.apply(fix) == []
    assert "128" in editor.text


def test_changed_settings_count_from_the_next_edit(project, editor):
    assert SYNC in codes(editor.show(MIXED))
    project.write("tensor-tidy.toml", 'format = 1\nignore = ["host-sync"]\n')
    found = codes(editor.show(MIXED + "\n"))
    assert SHAPE in found and SYNC not in found


def test_bad_settings_are_reported(project, editor):
    project.write("tensor-tidy.toml", 'format = 1\ntargets = ["tpu-v0"]\n')
    (diagnostic,) = editor.show(SAFE)
    assert diagnostic["severity"] == ERROR
    assert "tensor-tidy.toml" in diagnostic["message"] and "tpu-v0" in diagnostic["message"]


def test_nolint(editor):
    line = "return x / x.max().item<float>();"
    assert editor.show(forward(f"{line} // NOLINT")) == []
    assert editor.show(forward(f"{line} // NOLINT({SYNC})")) == []
    assert editor.show(forward(f"// NOLINTNEXTLINE(tensor-*)\n    {line}")) == []
    assert codes(editor.show(forward(f"{line} // NOLINT({SHAPE})"))) == [SYNC]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("return x / x.item<int>();", f"return x / x.item<int>(); // NOLINT({SYNC})"),
        ("return x.cpu(); // NOLINT(a)", f"return x.cpu(); // NOLINT(a, {SYNC})"),
        ("return x.cpu(); /*\n*/", f"// NOLINTNEXTLINE({SYNC})\n    return x.cpu(); /*\n*/"),
    ],
    ids=["new", "merged", "above"],
)
def test_nolint_is_offered(editor, before, after):
    (diagnostic,) = editor.show(forward(before))
    (suppress,) = editor.suppressions(diagnostic)
    assert f"NOLINT({SYNC})" in suppress["title"] and not suppress.get("isPreferred")
    assert editor.apply(suppress) == []
    assert editor.text == forward(after)


def test_clang_tidy_file_that_starts_from_nothing_leaves_ours_on(project, editor):
    project.write(".clang-tidy", "Checks: '-*,modernize-use-nullptr'\n")
    found = codes(editor.show(UNSAFE + "int *pointer = 0;\n"))
    assert sorted(found) == ["modernize-use-nullptr", SYNC]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".clang-tidy", f"Checks: '-{SYNC}'\n"),
        (".clangd", f"Diagnostics:\n  ClangTidy:\n    Remove: {SYNC}\n"),
    ],
    ids=["clang-tidy", "clangd"],
)
def test_one_check_can_be_turned_off(project, editor, name, text):
    project.write(name, text)
    found = codes(editor.show(MIXED))
    assert SHAPE in found and SYNC not in found


@pytest.mark.parametrize("source", [MIXED, TOTALS], ids=["forward", "loop"])
def test_half_written_file(editor, source):
    """The file cut short at a token, or without that token."""
    whole = codes(editor.show(source))
    start = source.index("float train" if source is TOTALS else "x = x")
    for token in list(re.compile(r"\w+|\S").finditer(source, start))[::11]:
        editor.show(source[: token.start()])
        editor.show(source[: token.start()] + source[token.end() :])
    assert codes(editor.show(source)) == whole


def test_error_elsewhere_leaves_the_diagnostic(editor):
    assert SHAPE in codes(editor.show(SAFE + "void later() { undeclared(); }\n"))


def test_hover(editor):
    editor.show(SAFE)
    position = editor.span_of("masked_select")["start"]
    hover = editor.request("textDocument/hover", textDocument=editor.document, position=position)
    assert "masked_select" in hover["contents"]["value"]


def test_built_in_tweak(editor):
    editor.show(SAFE + "auto answer = 42;\n")
    (tweak,) = (a for a in editor.actions(editor.span_of("auto")) if "deduced type" in a["title"])
    editor.apply(tweak)
    assert "int answer = 42;" in editor.text


@pytest.mark.parametrize("compiler", ["/usr/bin/c++", "c++", "/no/such/g++"])
def test_standard_library_is_found_whatever_the_compiler(project, editor, compiler):
    project.compile_with(compiler)
    assert codes(editor.show(SAFE + "#include <cstddef>\nstd::size_t size;\n")) == [SHAPE]


def test_compile_flags_file(project, editor):
    (project.folder / "compile_commands.json").unlink()
    project.write("compile_flags.txt", "\n".join(FLAGS))
    assert codes(editor.show(SAFE)) == [SHAPE]


def test_header_is_checked_when_it_is_the_open_file(project, editor):
    project.write("net.h", SAFE)
    assert editor.show('#include "net.h"\nNet net;\n') == []
    project.source = project.folder / "net.h"
    other = Editor(project)
    found = codes(other.show(SAFE))
    other.close()
    assert found == [SHAPE]
