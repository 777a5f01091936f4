"""Collects a compiler's answers. It runs with no network, and may crash or hang."""

import json
import os
import select
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SECONDS_PER_CASE = 300
# Several SDKs report usage, or ask a cloud's metadata address, unless told not to.
QUIET = {"ORT_DISABLE_TELEMETRY": "1", "CI": "true", "TPU_SKIP_MDS_QUERY": "1"}

Answer = dict[str, str]


class Compiler:
    def __init__(self, oracle: str, python: str, log: Path) -> None:
        reading, writing = os.pipe()
        worker = [python, "-m", f"{__package__}.worker", oracle, str(writing)]
        with log.open("w") as output:
            self.process = subprocess.Popen(
                ["unshare", "--map-root-user", "--net", *worker],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[writing],
                cwd=log.parent,
                env=os.environ | QUIET | {"PYTHONPATH": str(ROOT)},
            )
        os.close(writing)
        self.answers = os.fdopen(reading)
        greeting = self.answers.readline()
        if not greeting:
            raise SystemExit(f"{oracle} did not start; see {log}")
        self.version: str = json.loads(greeting)["version"]

    def ask(self, model: Path) -> Answer:
        assert self.process.stdin
        self.process.stdin.write(os.fsencode(model) + b"\n")
        self.process.stdin.flush()
        if not select.select([self.answers], [], [], SECONDS_PER_CASE)[0]:
            self.close()
            return {"answer": "none", "reason": "it ran out of time"}
        if line := self.answers.readline():
            return dict(json.loads(line))
        status = self.process.wait()
        # A signal is the compiler's crash; an exit status is a fault in the oracle's module.
        return {"answer": "refused" if status < 0 else "none", "reason": f"it ended with {status}"}

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.answers.close()


def read_answers(record: Path) -> dict[str, Answer]:
    lines = record.read_text().splitlines() if record.exists() else []
    return {answer["case"]: answer for answer in map(json.loads, lines)}


def collect(oracle: str, python: str, cases: list[Path], record: Path) -> None:
    """Adds the cases that the record lacks, so a run can be stopped and taken up again."""
    record.parent.mkdir(parents=True, exist_ok=True)
    known = read_answers(record)
    compiler = Compiler(oracle, python, record.with_suffix(".log"))
    with record.open("a", buffering=1) as out:
        for case in cases:
            if case.stem in known:
                continue
            if compiler.process.poll() is not None:
                compiler = Compiler(oracle, python, record.with_suffix(".log"))
            answer = compiler.ask(case) | {"case": case.stem, "version": compiler.version}
            print(json.dumps(answer), file=out)
    compiler.close()
