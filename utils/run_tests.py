"""Runs the test suites and adds up their results: run_tests.py BUILD_DIR [SUITE...]"""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
# Each suite, and the runs that it consists of.
SUITES = {
    "unit": ["unit"],
    "lit": ["lit"],
    "oracle": ["oracle"],
    "hosts": ["hosts"],
    "package": ["package"],
    "libtorch": ["libtorch", "libtorch-lit"],
}


def command(build: Path, name: str, report: Path) -> list[str]:
    lit = ["lit", "-sv", f"--xunit-xml-output={report}", f"-Dbuild={build}"]
    pytest = ["pytest", "-q", f"--junit-xml={report}", f"test/{name}"]
    match name:
        case "unit":
            return [f"{build}/bin/unit-tests", "--gtest_brief=1", f"--gtest_output=xml:{report}"]
        case "lit":
            return [*lit, "test"]
        case "libtorch-lit":
            headers = f"TENSOR_TIDY_TORCH_INCLUDE={os.environ['TENSOR_TIDY_TORCH']}/include"
            return ["env", headers, *lit, "test/checks/cxx", "test/passes/cxx", "test/fixits/cxx"]
        case "libtorch" | "package":
            # Its cases share one compilation, or one wheel, which each worker would repeat.
            return pytest
        case _:
            return [*pytest, f"--numprocesses={os.cpu_count()}"]


def run(build: Path, name: str) -> tuple[int, int]:
    """Returns how many tests passed and failed. A suite that breaks down counts as a failure."""
    report = build / f"{name}-results.xml"
    report.unlink(missing_ok=True)
    print(f"== {name} tests", flush=True)
    environment = os.environ | {"TENSOR_TIDY_CACHE": str(build / "test" / "cache")}
    status = subprocess.call(command(build, name, report), cwd=ROOT, env=environment)
    cases = ElementTree.parse(report).findall(".//testcase") if report.exists() else []
    outcomes = [{child.tag for child in case} for case in cases]
    failed = sum(bool(tags & {"failure", "error"}) for tags in outcomes)
    passed = sum(not tags & {"failure", "error", "skipped"} for tags in outcomes)
    return passed, failed or int(status != 0 or passed == 0)


def main() -> int:
    suites = sys.argv[2:] or list(SUITES)
    if unknown := [suite for suite in suites if suite not in SUITES]:
        raise SystemExit(f"unknown suite `{unknown[0]}`; the suites are {', '.join(SUITES)}")
    results = [run(Path(sys.argv[1]), name) for suite in suites for name in SUITES[suite]]
    passed, failed = map(sum, zip(*results, strict=True))
    print(f"{passed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
