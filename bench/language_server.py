"""How long `tensor-tidy server` takes to publish a file's findings after an edit."""

import json
import os
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path


def answer_times(
    binary: str, cache: Path, file: Path, texts: Sequence[str], limit: float
) -> list[float] | None:
    """Seconds for each text: the first opens the file, and the others are unsaved edits.

    None if the server ends, or does not give all its answers within the limit.
    """
    with subprocess.Popen(
        [binary, "server"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"TENSOR_TIDY_CACHE": str(cache)},
    ) as server:
        watchdog = threading.Timer(limit, server.kill)
        watchdog.start()
        try:
            return converse(server, file, texts)
        except (EOFError, BrokenPipeError):
            return None
        finally:
            watchdog.cancel()
            server.kill()


def converse(server: subprocess.Popen[bytes], file: Path, texts: Sequence[str]) -> list[float]:
    def send(method: str, params: object, **fields: int) -> None:
        assert server.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode()
        server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        server.stdin.flush()

    def receive() -> dict[str, dict[str, object]]:
        assert server.stdout
        if not (header := server.stdout.readline()):
            raise EOFError
        server.stdout.readline()
        return dict(json.loads(server.stdout.read(int(header.partition(b":")[2]))))

    send("initialize", {"capabilities": {}}, id=1)
    receive()
    times = []
    for version, text in enumerate(texts, 1):
        document = {"uri": file.as_uri(), "version": version}
        start = time.perf_counter()
        if version == 1:
            opened = document | {"languageId": "python", "text": text}
            send("textDocument/didOpen", {"textDocument": opened})
        else:
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            send("textDocument/didChange", change)
        while receive().get("params", {}).get("version") != version:
            pass
        times.append(time.perf_counter() - start)
    return times
