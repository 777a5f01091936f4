"""Collects a compiler's answers. It runs with no network, and may crash or hang."""

import json
import os
import select
import signal
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SECONDS_PER_CASE = 300
# A worker that hangs uses no processor time, so the clock may run this many times the limit.
PATIENCE = 15
OUT_OF_TIME = "it ran out of time"
# Several SDKs report usage, or ask a cloud's metadata address, unless told not to.
QUIET = {"ORT_DISABLE_TELEMETRY": "1", "CI": "true", "TPU_SKIP_MDS_QUERY": "1"}

Answer = dict[str, str]


class Compiler:
    """One worker process answers question after question, and is replaced when it dies."""

    def __init__(self, oracle: str, python: str, log: Path) -> None:
        self.oracle = os.path.abspath(oracle) if oracle.endswith(".py") else oracle
        self.python = os.path.abspath(python) if os.sep in python else python
        self.log = log
        self.start()

    def start(self) -> None:
        reading, writing = os.pipe()
        worker = [self.python, "-m", f"{__package__}.worker", self.oracle, str(writing)]
        with self.log.open("w") as output:
            self.process = subprocess.Popen(
                ["unshare", "--map-root-user", "--net", *worker],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[writing],
                cwd=self.log.parent,
                env=os.environ | QUIET | {"PYTHONPATH": str(ROOT)},
            )
        os.close(writing)
        self.answers = os.fdopen(reading)
        greeting = self.answers.readline()
        if not greeting:
            output_end = self.log.read_text(errors="replace")[-2000:]
            raise SystemExit(f"{self.oracle} did not start with {self.python}:\n{output_end}")
        self.version: str = json.loads(greeting)["version"]

    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def ask(self, model: Path, seconds: float = SECONDS_PER_CASE) -> Answer:
        """The limit is on processor time, so that a busy machine gets the same answers."""
        if self.process.poll() is not None:
            self.close()
            self.start()
        assert self.process.stdin
        used, deadline = self.processor_seconds(), time.monotonic() + seconds * PATIENCE
        self.process.stdin.write(os.fsencode(model.absolute()) + b"\n")
        self.process.stdin.flush()
        while not select.select([self.answers], [], [], 0.2)[0]:
            if self.processor_seconds() - used > seconds or time.monotonic() > deadline:
                self.close()
                return {"answer": "none", "reason": OUT_OF_TIME, "seconds": str(seconds)}
        cost = {"seconds": f"{self.processor_seconds() - used:.1f}"}
        if line := self.answers.readline():
            return dict(json.loads(line)) | cost
        status = self.process.wait()
        # A signal is the compiler's crash, unless it was killed, as for lack of memory.
        # An exit status is a fault in the oracle's module.
        answer = "refused" if status < 0 and status != -signal.SIGKILL else "none"
        return {"answer": answer, "reason": f"it ended with {status}"} | cost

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
            answer = compiler.ask(case) | {"case": case.stem, "version": compiler.version}
            print(json.dumps(answer), file=out)
    compiler.close()
