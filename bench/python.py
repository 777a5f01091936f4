"""`tensor-tidy check` on the sources of `transformers`: cold, after an edit, and as they grow."""

import ast
import itertools
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from language_server import answer_times
from measure import Measurement, best_of
from programs import Program
from report import MAX_GROWTH, MB, Goal, cell, machine, ratio_cell, table

NAME = "python"
CORPUS = Path(__file__).with_name("corpus.txt")
TARGET = "tpu-v5e"
COLD = "tensor-tidy check, from an empty cache"
UNCHANGED = "tensor-tidy check, with nothing changed"
RUFF = "ruff check"
ONE, TEN = "a sample", "ten copies of the sample"
MAX_SLOWDOWN = 3
MAX_MB = 500
MAX_SHARE = 0.1
MAX_ANSWER_MS = 100
SERVER_EDITS = 20
DRAWN_EDITS = 3
# Beside those that are drawn, two that much depends on are edited. In a tree that lacks them,
# the nearest thing is.
MODEL = "models/llama/modeling_llama.py"
WIDELY_IMPORTED = "modeling_utils.py"


class Edited:
    """A file, each of whose versions has another statement at the start of one function."""

    def __init__(self, path: Path, tree: Path, function: str) -> None:
        self.path = path
        self.lines = path.read_text().splitlines(keepends=True)
        self.versions = itertools.count()
        functions = [
            node
            for node in ast.walk(ast.parse("".join(self.lines)))
            if isinstance(node, ast.FunctionDef) and node.body[0].lineno > node.lineno
        ]
        if not functions:
            raise SystemExit(f"{path} has no function to edit")
        chosen = next((node for node in functions if node.name == function), functions[0])
        self.first = chosen.body[0]
        self.title = f"`{chosen.name}` in {path.relative_to(tree)}"

    def next_text(self) -> str:
        # Its length changes too, so that all that follows moves.
        version = next(self.versions)
        added = f"{' ' * self.first.col_offset}edited = {version}{' + 1' * (version % 2)}\n"
        at = self.first.lineno - 1
        return "".join([*self.lines[:at], added, *self.lines[at:]])

    def save_next(self) -> None:
        self.path.write_text(self.next_text())


@dataclass(frozen=True)
class Results:
    corpus: str
    processes: dict[str, Measurement]
    answers: dict[str, list[float] | None]  # By edit: the opening of its file, and then the edits.
    sample: str


def install_tree(folder: Path) -> Path:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
    only_sources = ["--no-deps", "--no-compile", "--only-binary=:all:"]
    subprocess.run([*pip, *only_sources, f"--target={folder}", "-r", CORPUS], check=True)
    return folder / "transformers"


def ruff() -> str:
    if path := shutil.which("ruff"):
        return path
    raise SystemExit("ruff is missing: run tools/dev bench")


def size_of(files: Sequence[Path]) -> str:
    lines = sum(file.read_bytes().count(b"\n") for file in files)
    return f"{len(files):,} files, {lines:,} lines"


def make_project(folder: Path, tree: Path, files: Sequence[Path], packages: Sequence[str]) -> Path:
    """Has a copy of the files under each name. The settings are the server's too."""
    for package, file in itertools.product(packages, files):
        copy = folder / package / file.relative_to(tree)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    (folder / "tensor-tidy.toml").write_text(f'targets = ["{TARGET}"]\n')
    return folder


def choose_edits(tree: Path) -> list[Edited]:
    texts = {file: file.read_text(errors="replace") for file in sorted(tree.rglob("*.py"))}
    model, shared = tree / MODEL, tree / WIDELY_IMPORTED
    editable = [file for file, text in texts.items() if "def " in text]
    if not editable:
        raise SystemExit("the tree has no function to edit")
    if model not in texts:
        model = max(editable, key=lambda file: texts[file].count("def forward("))
    if shared not in texts:
        imports = Counter(re.findall(r"from [\w.]*?(\w+) import", "".join(texts.values())))
        shared = max(editable, key=lambda file: (file != model, imports[file.stem]))
    others = [f for f in editable if f not in (model, shared) and "def forward(" in texts[f]]
    drawn = random.Random(0).sample(others, min(DRAWN_EDITS, len(others)))
    return [
        *(Edited(file, tree, "forward") for file in [*drawn, model]),
        Edited(shared, tree, "post_init"),
    ]


def sample_of(tree: Path, files: Sequence[Path]) -> list[Path]:
    """Every tenth model, with all that the models share."""
    left_out = set(tree.glob("models/*/")) - set(sorted(tree.glob("models/*/"))[::10])
    return [file for file in files if left_out.isdisjoint(file.parents)]


def after(edit: str) -> str:
    return f"tensor-tidy check, after an edit to {edit}"


def measure_tree(ours: Program, tree: Path, folder: Path, runs: int, limit: float) -> Results:
    files = sorted(tree.rglob("*.py"))
    project = make_project(folder / "whole", tree, files, [tree.name])
    edits = choose_edits(project / tree.name)
    cache = folder / "cache"
    check = replace(
        ours,
        command=(*ours.command, "--format=concise"),
        environment={"TENSOR_TIDY_CACHE": str(cache)},
    )
    cold = replace(check, name=COLD, prepare=lambda: shutil.rmtree(cache, ignore_errors=True))
    # Each cold run fills the cache for those that follow it.
    programs = [
        Program(RUFF, (ruff(), "check", "--no-cache", "--isolated"), (0, 1)),
        cold,
        replace(check, name=UNCHANGED),
        *(replace(check, name=after(edit.title), prepare=edit.save_next) for edit in edits),
    ]
    processes = best_of(runs, programs, project, limit)

    answers = {}
    for edit in edits:
        texts = [edit.path.read_text(), *(edit.next_text() for _ in range(SERVER_EDITS))]
        answers[edit.title] = answer_times(ours.command[0], cache, edit.path, texts, limit)

    sample = sample_of(tree, files)
    packages = [tree.name, *(f"{tree.name}{number}" for number in range(1, 10))]
    for name, copies in {ONE: packages[:1], TEN: packages}.items():
        project = make_project(folder / f"copies{len(copies)}", tree, sample, copies)
        processes |= best_of(runs, [replace(cold, name=name)], project, limit)
    return Results(f"{tree.name}: {size_of(files)}", processes, answers, size_of(sample))


def measure(ours: Program, tree: Path | None, runs: int, limit: float) -> Results:
    """Only copies of `tree` are edited. Without one, it installs the release in corpus.txt."""
    # Outside this repository, so that neither its settings nor its .gitignore apply.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        tree = tree.resolve() if tree else install_tree(folder / "installed")
        return measure_tree(ours, tree, folder, runs, limit)


def ratio_goal(text: str, part: Measurement, whole: Measurement, most: float) -> Goal:
    if not (part.finished and whole.finished):
        return Goal(text, "none", False)
    ratio = part.seconds / whole.seconds
    return Goal(text, f"{ratio:.3g}x", ratio <= most)


def goals(results: Results) -> Iterator[Goal]:
    runs = results.processes
    cold = runs[COLD]
    yield ratio_goal(f"Cold: at most {MAX_SLOWDOWN}x Ruff's time", cold, runs[RUFF], MAX_SLOWDOWN)
    peak = cold.peak_bytes / MB
    yield Goal(
        f"Cold: under {MAX_MB} MB",
        f"{peak:,.0f} MB, {cold.peak_bytes / runs[RUFF].peak_bytes:.3g}x Ruff's",
        cold.finished and peak < MAX_MB,
    )
    for edit in results.answers:
        text = f"After an edit to {edit}: at most {MAX_SHARE}x the cold time"
        yield ratio_goal(text, runs[after(edit)], cold, MAX_SHARE)
    for edit, times in results.answers.items():
        text = f"The server answers an edit to {edit} in under {MAX_ANSWER_MS} ms"
        if times is None:
            yield Goal(text, "none", False)
            continue
        median = statistics.median(times[1:])
        share = f", {median / cold.seconds:.2g}x the cold time" if cold.finished else ""
        yield Goal(text, f"{median * 1000:.0f} ms{share}", median * 1000 < MAX_ANSWER_MS)
    text = f"Ten times the files: at most {MAX_GROWTH}x the"
    yield ratio_goal(f"{text} time", runs[TEN], runs[ONE], MAX_GROWTH)
    growth = runs[TEN].peak_bytes / runs[ONE].peak_bytes
    finished = runs[ONE].finished and runs[TEN].finished
    yield Goal(f"{text} memory", f"{growth:.3g}x", finished and growth <= MAX_GROWTH)


def answer_cells(times: list[float] | None) -> list[str]:
    if times is None:
        return ["no answer"] * 3
    figures = (times[0], statistics.median(times[1:]), max(times[1:]))
    return [f"{seconds * 1000:,.0f} ms" for seconds in figures]


def markdown(results: Results, runs: int, our_version: str) -> str:
    compared_with = {COLD: RUFF, UNCHANGED: COLD, TEN: ONE}
    compared_with |= {after(edit): COLD for edit in results.answers}
    ratios = {
        name: f"{ratio_cell(results.processes[name], results.processes[other])} of {other}"
        for name, other in compared_with.items()
    }
    figures = [
        [name, cell(result), ratios.get(name, "")] for name, result in results.processes.items()
    ]
    answers = [[edit, *answer_cells(times)] for edit, times in results.answers.items()]
    banner = subprocess.run([ruff(), "--version"], capture_output=True, text=True).stdout.strip()
    return "\n\n".join(
        [
            table(["Run", results.corpus, "Relative time"], figures),
            table(["tensor-tidy server", "Opening", "Median edit", "Slowest edit"], answers),
            f"Wall time and peak resident memory of each process, best of {runs}, on {machine()}.\n"
            f"The sample has {results.sample}. Versions: {our_version}, {banner}.",
        ]
    )
