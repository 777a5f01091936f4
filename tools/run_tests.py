"""Runs the test suites and adds up their results: run_tests.py BUILD_DIR [SUITE...]"""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent


def commands(build: Path, suite: str, report: Path) -> list[str]:
    match suite:
        case "unit":
            return [f"{build}/bin/unit-tests", "--gtest_brief=1", f"--gtest_output=xml:{report}"]
        case "lit":
            return ["lit", "-sv", f"--xunit-xml-output={report}", f"-Dbuild={build}", "test"]
        case "oracle":
            workers = f"--numprocesses={os.cpu_count()}"
            return ["pytest", "-q", workers, f"--junit-xml={report}", "test/oracle"]
    raise SystemExit(f"unknown suite `{suite}`; the suites are unit, lit and oracle")


def run(build: Path, suite: str) -> tuple[int, int]:
    """Returns how many tests passed and failed. A suite that breaks down counts as a failure."""
    report = build / f"{suite}-results.xml"
    report.unlink(missing_ok=True)
    print(f"== {suite} tests", flush=True)
    status = subprocess.run(commands(build, suite, report), cwd=ROOT, check=False).returncode
    cases = ElementTree.parse(report).findall(".//testcase") if report.exists() else []
    outcomes = [{child.tag for child in case} for case in cases]
    failed = sum(bool(tags & {"failure", "error"}) for tags in outcomes)
    passed = sum(not tags & {"failure", "error", "skipped"} for tags in outcomes)
    return passed, failed or int(status != 0 or passed == 0)


def main() -> int:
    results = [run(Path(sys.argv[1]), suite) for suite in sys.argv[2:] or ["unit", "lit", "oracle"]]
    passed, failed = map(sum, zip(*results, strict=True))
    print(f"{passed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
