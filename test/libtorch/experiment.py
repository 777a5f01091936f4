"""Fixes the cases and the generated programs, and runs both versions of them all. One program holds
everything, because a compilation against libtorch takes half a minute."""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from programs import Program, fix_programs, record

HERE = Path(__file__).resolve().parent
BIN = Path(os.environ.get("TENSOR_TIDY_BIN") or HERE.parents[1] / "build" / "bin")
SOURCE = (HERE / "cases.cpp.in").read_text()
CASE = re.compile(r"^// (safe|unsafe|trap|changes [^\n]*)\nstruct (\w+) \{\n.*?^\};\n", re.M | re.S)
VERSIONS = ("before", "after")
PRELUDE = (HERE / "generated.cpp.in").read_text()
CXX_PROGRAMS = 24


@dataclass
class Case:
    name: str
    expectation: str
    lines: range
    text: dict[str, str]
    fixes: list[dict] = field(default_factory=list)
    compile_errors: list[str] = field(default_factory=list)
    runs: dict[str, list[dict]] = field(default_factory=lambda: {v: [] for v in VERSIONS})

    @property
    def is_safe(self) -> bool:
        return all(fix["safety"] == "safe" for fix in self.fixes)

    def __str__(self) -> str:
        fixes = (f"{fix['safety']}: {fix['reason']}" for fix in self.fixes)
        return "\n".join([*self.text.values(), *fixes])


@dataclass
class Experiment:
    cases: dict[str, Case]
    refusal: str
    generated: dict[str, Program]


def read_cases(source: str) -> dict[str, Case]:
    cases = {}
    for match in CASE.finditer(source):
        lines = range(*(source.count("\n", 0, offset) + 1 for offset in match.span()))
        cases[match[2]] = Case(match[2], match[1], lines, {"before": match[0]})
    return cases


def torch_flags() -> list[str]:
    include = Path(os.environ["TENSOR_TIDY_TORCH"]) / "include"
    return ["-std=c++20", f"-isystem{include}", f"-isystem{include}/torch/csrc/api/include"]


def check(source: Path, *options: str) -> subprocess.CompletedProcess:
    command = [BIN / "tensor-tidy", "check", "--target=tpu-v5e:torch-xla", source, *options]
    environment = os.environ | {"TENSOR_TIDY_CACHE": str(BIN.parent / "test" / "cache")}
    return subprocess.run(
        [*command, "--", *torch_flags()], capture_output=True, text=True, env=environment
    )


def with_edits(source: str, fixes: list[dict]) -> str:
    """Leaves out a fix that overlaps an earlier one."""
    edits: list[tuple[int, int, str]] = []
    for fix in fixes:
        new = [(e["offset"], e["offset"] + e["length"], e["text"]) for e in fix["edits"]]
        if not any(a[0] < b[1] and b[0] < a[1] for a in new for b in edits):
            edits += new
    for start, end, text in sorted(edits, reverse=True):
        source = source[:start] + text + source[end:]
    return source


def fix(cases: dict[str, Case], source: Path) -> str:
    """Gives what `--fix` said, if it refused."""
    source.write_text(SOURCE)
    report = check(source, "--format=json")
    assert report.returncode == 1, report.stderr
    for finding in json.loads(report.stdout)["findings"]:
        for case in cases.values():
            if finding["line"] in case.lines and finding["fix"]["safety"] != "manual":
                case.fixes.append(finding["fix"])
    done = check(source, "--fix", "--unsafe-fixes")
    refused = done.returncode not in (0, 1)
    # One fix that does not compile makes `--fix` leave the whole file. The edits show which it is.
    offered = [fix for case in cases.values() for fix in case.fixes]
    text = with_edits(SOURCE, offered) if refused else source.read_text()
    for name, fixed in read_cases(text).items():
        cases[name].text["after"] = fixed.text["before"]
    return done.stderr if refused else ""


def program(cases: dict[str, Case], generated: dict[str, Program]) -> str:
    parts = [(HERE / "driver.cpp.in").read_text(), SOURCE[: CASE.search(SOURCE).start()]]
    parts += ["#define TRACE", PRELUDE, (HERE / "differ.cpp.in").read_text()]
    comparisons = []
    for name, each in generated.items():
        parts.append(f"namespace before {{\n{each.before}}}\nnamespace after {{\n{each.after}}}")
        runs = (f"[](Tensor x, Tensor y) {{ return {v}::{name}().run(x, y); }}" for v in VERSIONS)
        comparisons.append(f'differ("{name}", {", ".join(runs)});')
    calls = []
    for case in cases.values():
        entry, parameters = re.search(r"(forward|train)\((.*?)\) {", case.text["before"]).groups()
        inputs = re.findall(r"Tensor (\w+)", parameters)
        arguments = ", ".join(f'input("{name}")' for name in inputs)
        for version in ["before"] if case.compile_errors else VERSIONS:
            text = case.text[version].replace("CUDA", "CPU").replace("cuda", "cpu")
            parts.append(f'#line 1 "{version}/{case.name}"\nnamespace {version} {{ {text} }}')
            body = f"return {version}::{case.name}().{entry}({arguments});"
            calls.append(f'run("{case.name}", "{version}", [](Inputs &input) {{ {body} }});')
    main = ["int main(int count, char **) {", "if (count > 1) {", *comparisons, "return 0; }"]
    return "\n".join([*parts, '#line 1 "main"', *main, *calls, "}"])


def build(cases: dict[str, Case], generated: dict[str, Program], binary: Path) -> None:
    """A fix that does not compile fails its own case, and the rest are built again without it."""
    compiler = Path(os.environ["TENSOR_TIDY_TOOLCHAIN"]) / "bin" / "clang++"
    libraries = Path(os.environ["TENSOR_TIDY_TORCH"]) / "lib"
    source = binary.with_suffix(".cpp")
    command = [compiler, *torch_flags(), "-O0", "-w", "-fopenmp-simd", "-ferror-limit=0", source]
    command += ["-o", binary, "-fuse-ld=mold", f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
    command += ["-ltorch_cpu", "-lc10"]
    for _ in range(2):
        source.write_text(program(cases, generated))
        done = subprocess.run(command, capture_output=True, text=True)
        errors = re.findall(r"^after/(\w+):\d+:\d+: error: (.*)", done.stderr, re.M)
        if not errors:
            break
        for name, error in errors:
            cases[name].compile_errors.append(error)
    assert done.returncode == 0, done.stderr


def conduct(folder: Path) -> Experiment:
    cases = read_cases(SOURCE)
    refusal = fix(cases, folder / "cases.cpp")
    generated = fix_programs(CXX_PROGRAMS, folder / "generated", True, PRELUDE, check)
    build(cases, generated, folder / "program")
    record(generated, subprocess.check_output([folder / "program", "generated"], text=True))
    output = subprocess.run([folder / "program"], stdout=subprocess.PIPE, text=True, check=True)
    for run in map(json.loads, output.stdout.splitlines()):
        cases[run["case"]].runs[run["version"]].append(run)
    return Experiment(cases, refusal, generated)
