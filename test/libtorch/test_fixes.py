"""Each kind of fix, judged by what real libtorch computes before and after it."""

import numpy as np
import pytest
from experiment import SOURCE, Case, read_cases

EXPECTATIONS = {name: case.expectation for name, case in read_cases(SOURCE).items()}


def expecting(*words: str):
    names = [name for name, expectation in EXPECTATIONS.items() if expectation.startswith(words)]
    return pytest.mark.parametrize("case", names, indirect=True)


@pytest.fixture
def case(request, experiment) -> Case:
    return experiment.cases[request.param]


def values_of(tensor: dict) -> np.ndarray:
    return np.array(tensor["values"].split(), float)


def agree(old: dict | None, new: dict | None) -> bool:
    if old is None or new is None:
        return old is new
    if (old["dtype"], old["shape"]) != (new["dtype"], new["shape"]):
        return False
    # A sum in another order rounds differently.
    tolerance = 1e-5 if old["dtype"] in ("Float", "Double") else 0
    return np.allclose(values_of(old), values_of(new), tolerance, tolerance, equal_nan=True)


def changes(case: Case) -> dict[str, str]:
    """An example of each kind of result that differs between the versions."""
    assert not case.compile_errors, f"{case}\n{case.compile_errors}"
    assert case.runs["before"]
    found = {}
    for old, new in zip(case.runs["before"], case.runs["after"], strict=True):
        assert not old["error"], f"the case itself is wrong: {old['error']}"
        if new["error"] or not agree(old["value"], new["value"]):
            found["value"] = f"{old['value']} became {new['error'] or new['value']}"
            continue
        for name, before in old["gradients"].items():
            after = new["gradients"][name]
            # An optimiser skips a parameter that has no gradient, but decays one that has zeros.
            now_zero = before is None and after and not values_of(after).any()
            if not agree(before, after) and (case.is_safe or not now_zero):
                found["gradient"] = f"for {name}, {before} became {after}"
    return found


def assert_rewritten(case: Case, safe: bool) -> None:
    assert case.fixes and case.text["after"] != case.text["before"], f"no fix:\n{case}"
    assert "cuda" not in case.text["after"].lower(), str(case)
    assert case.is_safe == safe, str(case)


def test_every_struct_is_a_case():
    assert SOURCE.count("\nstruct ") == len(EXPECTATIONS) + len(["Model"])


def test_fix_accepts_the_file(experiment):
    assert not experiment.refusal


@expecting("safe", "unsafe")
def test_fix_keeps_values_and_gradients(case):
    assert_rewritten(case, safe=case.expectation == "safe")
    assert not changes(case), str(case)


@expecting("changes")
def test_fix_is_unsafe_for_the_reason_that_it_gives(case):
    result, reason = case.expectation.removeprefix("changes the ").split(": ")
    assert_rewritten(case, safe=False)
    assert any(reason in fix["reason"] for fix in case.fixes), str(case)
    changed = changes(case)
    assert result in changed, str(case)
    if result == "gradient":
        assert "value" not in changed and "nan" in changed["gradient"].partition("became")[2]


@expecting("trap")
def test_fix_compiles_and_is_safe_only_if_nothing_changes(case):
    changed = changes(case)
    assert not (changed and case.is_safe), f"{case}\n{changed}"
