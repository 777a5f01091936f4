"""Forks, so that PyTorch and each library are imported once, and no model disturbs another."""

import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path


class Failure(Exception):
    """Its arguments are a summary of one line, and the traceback."""


def in_child[T](work: Callable[[], T], seconds: int = 0, quiet: bool = False) -> T:
    sys.stdout.flush()
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.close(reader)
            signal.alarm(seconds)
            for stream in (1, 2) if quiet else ():
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            try:
                answer = pickle.dumps(work())
            except (Exception, SystemExit) as error:
                summary = " ".join(f"{type(error).__name__}: {error}".split())[:200]
                answer = pickle.dumps(Failure(summary, traceback.format_exc()))
            sys.stdout.flush()
            with os.fdopen(writer, "wb") as pipe:
                pipe.write(answer)
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        answer = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status or not answer:
        late = status == -signal.SIGALRM
        raise Failure(f"took over {seconds} s" if late else f"ended with status {status}", "")
    result: T = pickle.loads(answer)
    if isinstance(result, Failure):
        raise result
    return result


def isolate(cache: Path) -> None:
    """Asks the libraries for one thread, and for no downloads, installs or telemetry."""
    (cache / "settings").mkdir(parents=True, exist_ok=True)
    os.environ |= {
        "OMP_NUM_THREADS": "1",
        "MKL_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "TRANSFORMERS_VERBOSITY": "error",
        "YOLO_VERBOSE": "0",
        "YOLO_OFFLINE": "1",
        "YOLO_AUTOINSTALL": "0",
        "YOLO_CONFIG_DIR": str(cache / "settings"),
    }
