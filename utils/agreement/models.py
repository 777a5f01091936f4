"""Asks whether compilers take whole models: pinned, simplified by OnnxSlim, and after `fix`."""

import argparse
import hashlib
import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import onnx

from .ask import OUT_OF_TIME, PATIENCE, QUIET, Answer, Compiler
from .cards import Card, read_cards, side
from .oracles import load
from .parts import all_nodes
from .score import outcome_of

COLUMNS = {"pinned": "Pinned", "slim": "Pinned, OnnxSlim", "fix": "One `fix`"}
# A tail with one of these has taken the model's real work to the host.
HEAVY = ("Conv", "MatMul", "Gemm", "Einsum", "Attention", "LSTM", "GRU", "RNN")
FULL_SIZE_TIME = 3
SLIM = "import onnx, onnxslim, sys; onnx.save(onnxslim.slim(sys.argv[1]), sys.argv[2])"


@dataclass(frozen=True)
class Result:
    state: str  # whole, not whole, timed out or no answer
    reason: str = ""
    verdict: str = ""  # One of score.OUTCOMES, where `fix` gave a verdict and the compiler too.


class NotMade(Exception):
    """There is no file to put to the compiler."""

    def __init__(self, reason: str, state: str = "not whole") -> None:
        self.result = Result(state, reason)


def digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def run(name: str, command: list[str | Path], seconds: float) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, capture_output=True, text=True, timeout=seconds, env=os.environ | QUIET
        )
    except subprocess.TimeoutExpired as error:
        raise NotMade(f"{name} ran out of time", "timed out") from error


class Memo:
    """A compiler's answers by the content of the file, kept from one run to the next."""

    def __init__(self, oracle: str, python: str, folder: Path) -> None:
        self.record = folder / f"{Path(oracle).stem}.jsonl"
        self.compiler = Compiler(oracle, python, self.record.with_suffix(".log"))
        lines = self.record.read_text().splitlines() if self.record.exists() else []
        answers = map(json.loads, lines)
        self.known = {a["file"]: a for a in answers if a["version"] == self.compiler.version}

    def ask(self, model: Path, seconds: float) -> Answer:
        key = digest(model)
        answer: Answer | None = self.known.get(key)
        if answer and (answer["answer"] != "none" or float(answer["seconds"]) >= seconds):
            return answer
        answer = self.compiler.ask(model, seconds) | {"file": key, "version": self.compiler.version}
        if answer["answer"] != "none" or answer["reason"] == OUT_OF_TIME:
            self.known[key] = answer
            with self.record.open("a") as out:
                print(json.dumps(answer), file=out)
        return answer

    def close(self) -> None:
        self.compiler.close()


def result_of(answer: Answer, effects: set[str] | None = None) -> Result:
    if answer["answer"] == "none":
        state = "timed out" if answer["reason"] == OUT_OF_TIME else "no answer"
        return Result(state, answer["reason"])
    verdict = "" if effects is None else outcome_of(effects, answer["answer"])
    state = "whole" if answer["answer"] == "accepted" else "not whole"
    return Result(state, answer["reason"], verdict)


class Trial:
    """One model, in each of its forms."""

    def __init__(self, card: Card, options: argparse.Namespace) -> None:
        self.card, self.corpus, self.program = card, options.corpus, options.program
        self.seconds: float = options.seconds * (FULL_SIZE_TIME if card.full_size else 1)
        self.folder: Path = side(options.folder / "models", options.held_out) / card.name
        self.folder.mkdir(parents=True, exist_ok=True)
        source = digest(card.model(self.corpus)) + card.options
        self.key = hashlib.sha256(source.encode()).hexdigest()[:16]

    def pinned(self) -> Path:
        path = self.folder / f"pinned-{self.key}.onnx"
        if not path.exists():
            onnx.save(self.card.pinned(self.corpus), path.with_stem("partial"))
            path.with_stem("partial").rename(path)
        return path

    def slim(self) -> Path:
        path = self.folder / f"slim-{importlib.metadata.version('onnxslim')}-{self.key}.onnx"
        if not path.exists():
            files = self.pinned(), path.with_stem("partial")
            done = run("OnnxSlim", [sys.executable, "-c", SLIM, *files], self.seconds * PATIENCE)
            if done.returncode:
                raise NotMade(f"OnnxSlim ended with {done.returncode}: {done.stderr[-200:]}")
            path.with_stem("partial").rename(path)
        return path

    def fix(self, target: str, body: Path, tail: Path, *more: str) -> list[dict[str, str]]:
        """Returns the impacts of the findings that are left."""
        body.unlink(missing_ok=True)
        tail.unlink(missing_ok=True)
        command: list[str | Path] = [self.program, "fix", self.card.model(self.corpus), "-o", body]
        command += ["--target", target, "--format", "json", *self.card.options.split(), *more]
        command += ["--host-tail", tail] if self.card.host_tail else []
        done = run("fix", command, self.seconds * PATIENCE)
        if done.returncode == 3:
            refusals = json.loads(done.stdout)["refusals"]
            raise NotMade("fix refused: " + "; ".join(each["reason"] for each in refusals))
        if done.returncode not in (0, 1):
            raise NotMade(f"fix ended with {done.returncode}: {done.stderr or done.stdout}")
        return [
            impact | {"message": finding["message"]}
            for finding in json.loads(done.stdout)["findings"]
            if Path(finding["path"]).name == body.name
            for impact in finding["impacts"]
        ]

    def fixed(self, memo: Memo, target: str) -> Result:
        body = self.folder / f"{memo.record.stem}.onnx"
        tail = body.with_stem(f"{body.stem}-tail")
        impacts = self.fix(target, body, tail, "--no-verify")
        result = result_of(memo.ask(body, self.seconds), {each["effect"] for each in impacts})
        if result.state != "whole":
            return result
        if tail.exists():
            kinds = {node.op_type for node in all_nodes(onnx.load(tail).graph)}
            if heavy := sorted(kind for kind in kinds if any(part in kind for part in HEAVY)):
                return Result("not whole", f"the tail holds {', '.join(heavy)}", result.verdict)
        self.verify(target, [body, tail])
        objections = (each for each in impacts if each["effect"] in ("refuses", "falls-back"))
        return Result("whole", "; ".join(each["message"] for each in objections), result.verdict)

    def verify(self, target: str, files: list[Path]) -> None:
        """Verification is most of the cost of `fix`, so each result goes through it once."""
        digests = [digest(file) for file in files if file.exists()]
        mark = self.folder / "-".join(["verified", self.key, *(each[:16] for each in digests)])
        if not mark.exists():
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                again = [Path(scratch, file.name) for file in files]
                self.fix(target, again[0], again[1])
                if digests != [digest(file) for file in again if file.exists()]:
                    raise NotMade("fix wrote another model when it verified", "no answer")
            mark.touch()

    def result(self, column: str, memo: Memo, target: str) -> Result:
        try:
            if column == "fix":
                return self.fixed(memo, target)
            model = self.pinned() if column == "pinned" else self.slim()
            return result_of(memo.ask(model, self.seconds))
        except NotMade as error:
            return error.result


def cell(results: list[Result]) -> str:
    states = Counter(result.state for result in results)
    apart = [f"{states[state]} {state}" for state in ("timed out", "no answer") if states[state]]
    return str(states["whole"]) + (f" ({', '.join(apart)})" if apart else "")


def table(rows: dict[str, dict[str, list[Result]]], columns: list[str]) -> Iterator[str]:
    heads = ["Target", "Compiler", "Models", *(COLUMNS[column] for column in columns)]
    heads += ["False all-clears", "False alarms"] if "fix" in columns else []
    yield "| " + " | ".join(heads) + " |"
    yield "|---" * len(heads) + "|"
    for start, results in rows.items():
        cells = [start, str(len(results[columns[0]])), *(cell(results[c]) for c in columns)]
        if "fix" in columns:
            verdicts = Counter(result.verdict for result in results["fix"])
            cells += [str(verdicts["miss"]), str(verdicts["false alarm"])]
        yield "| " + " | ".join(cells) + " |"


def describe(result: Result) -> str:
    fault = {"miss": ", false all-clear", "false alarm": ", false alarm"}.get(result.verdict, "")
    return f"{result.state}{fault}: {' '.join(result.reason.split())[:400]}"


def print_models(options: argparse.Namespace) -> None:
    if options.held_out and options.only:
        raise SystemExit("--only would show how single held-out models fare; leave one of them out")
    cards = read_cards(options.corpus, options.held_out)
    cards = [card for card in cards if not options.only or options.only.search(card.name)]
    if not cards:
        raise SystemExit(f"no model is chosen from {options.corpus}; see utils.agreement.corpus")
    trials = [Trial(card, options) for card in cards]
    rows: dict[str, dict[str, list[Result]]] = {}
    for choice in options.oracles:
        oracle, _, python = choice.partition("=")
        target = load(oracle).TARGET
        with closing(Memo(oracle, python or sys.executable, options.folder / "models")) as memo:
            row = rows[f"`{target}` | {memo.compiler.version}"] = {}
            for column in options.columns:
                row[column] = []
                for trial in trials:
                    row[column].append(result := trial.result(column, memo, target))
                    # Whoever saw which held-out models fail would write the rewrites for them.
                    if not options.held_out and (result.state != "whole" or result.reason):
                        place = f"{memo.record.stem}, {column}, {trial.card.name}"
                        print(f"{place}: {describe(result)}", flush=True)
    print(*table(rows, options.columns), sep="\n")
