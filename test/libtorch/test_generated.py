"""A safe fix changes nothing that a caller can see, in seeded programs of both languages."""

import subprocess
from pathlib import Path

import pytest
from experiment import BIN, CXX_PROGRAMS
from installed_torch import PYTHON
from programs import FAMILIES, SCALE, Program, fix_programs, record

FOLDER = Path(__file__).parent / "python"
PYTHON_PROGRAMS = 100


def check(path, *options):
    # CUDA graphs take a masked write of one number as it is.
    targets = ["--target=h100:cuda-graphs", "--target=hexagon"]
    command = [BIN / "tensor-tidy", "check", path, *targets, *options]
    return subprocess.run(command, capture_output=True, text=True)


def run_python(folder: Path) -> dict[str, Program]:
    prelude = (FOLDER / "generated.py.in").read_text()
    programs = fix_programs(PYTHON_PROGRAMS, folder / "all", False, prelude, check)
    old, new = folder / "old.py", folder / "new.py"
    old.write_text(prelude + "".join(program.before for program in programs.values()))
    new.write_text(prelude + "".join(program.after for program in programs.values()))
    record(programs, subprocess.check_output([PYTHON, FOLDER / "differ.py", old, new], text=True))
    return programs


@pytest.fixture(scope="module", params=["python", "cxx"])
def language(request, tmp_path_factory):
    """The programs that were fixed, and how many of each family were made."""
    if request.param == "cxx":
        return request.getfixturevalue("experiment").generated, CXX_PROGRAMS * SCALE
    return run_python(tmp_path_factory.mktemp("generated")), PYTHON_PROGRAMS * SCALE


def select(language, family: str, safe: bool) -> list[Program]:
    return [p for p in language[0].values() if p.name.startswith(family) and p.is_safe == safe]


@pytest.mark.parametrize("family", FAMILIES)
def test_safe_fixes_change_nothing(language, family):
    wrong = [program for program in select(language, family, safe=True) if program.difference]
    assert not wrong, f"{len(wrong)} are wrong, such as\n{wrong[0]}"


@pytest.mark.parametrize("family", FAMILIES)
def test_a_fair_share_get_a_safe_fix_and_run(language, family):
    assert (
        sum(program.runs > 0 for program in select(language, family, safe=True)) >= language[1] / 7
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_an_unsafe_fix_would_be_noticed(language, family):
    assert any(program.difference for program in select(language, family, safe=False))
