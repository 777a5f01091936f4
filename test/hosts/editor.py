"""As much of an editor as it takes to drive a language server over standard input and output."""

import json
import subprocess
import threading
from collections.abc import Callable

from projects import BIN, Project

SECONDS_TO_LIVE = 120
CAPABILITIES = {
    "textDocument": {
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}},
        "publishDiagnostics": {"relatedInformation": True},
    },
    "workspace": {"applyEdit": True},
}


def is_suppression(action: dict) -> bool:
    return action["title"].lower().startswith("suppress ")


class Editor:
    """Edits the project's one source file."""

    def __init__(
        self, project: Project, server: list | None = None, capabilities: dict | None = None
    ) -> None:
        self.project = project
        self.document = {"uri": project.source.as_uri()}
        self.text = ""
        self.version = 0
        self.requests = 0
        # Indexing would take most of the time, and no test needs it.
        project.write("config/clangd/config.yaml", "Index: {Background: Skip, StandardLibrary: No}")
        self.server = subprocess.Popen(
            server or [BIN / "tensor-tidy-clangd", "--log=error"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=project.environment,
        )
        self.watchdog = threading.Timer(SECONDS_TO_LIVE, self.server.kill)
        self.watchdog.daemon = True
        self.watchdog.start()
        capabilities = CAPABILITIES | (capabilities or {})
        self.request("initialize", rootUri=project.folder.as_uri(), capabilities=capabilities)
        self.send(method="initialized", params={})

    def close(self) -> None:
        with self.server:
            self.request("shutdown")
            self.send(method="exit")
        self.watchdog.cancel()
        assert self.server.returncode == 0

    def send(self, **message) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def wait_for(self, is_wanted: Callable[[dict], bool]) -> dict:
        while header := self.server.stdout.readline():
            self.server.stdout.readline()
            message = json.loads(self.server.stdout.read(int(header.partition(b":")[2])))
            if message.get("method") == "workspace/applyEdit":
                self.edit(message["params"]["edit"])
                self.send(id=message["id"], result={"applied": True})
            elif is_wanted(message):
                return message
        raise AssertionError(f"the server ended with {self.server.wait()} on:\n{self.text}")

    def request(self, method: str, **params):
        self.requests += 1
        self.send(id=self.requests, method=method, params=params)
        reply = self.wait_for(lambda m: m.get("id") == self.requests and "method" not in m)
        assert "error" not in reply, reply
        return reply["result"]

    def show(self, text: str) -> list[dict]:
        """Opens the file with this text, or changes it without saving. Gives the diagnostics."""
        self.text = text
        self.version += 1
        document = self.document | {"version": self.version}
        if self.version == 1:
            self.project.source.write_text(text)
            language = "python" if self.project.source.suffix == ".py" else "cpp"
            document |= {"languageId": language, "text": text}
            self.send(method="textDocument/didOpen", params={"textDocument": document})
        else:
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            self.send(method="textDocument/didChange", params=change | {"wantDiagnostics": True})
        published = self.wait_for(
            lambda m: (
                m.get("method") == "textDocument/publishDiagnostics"
                and m["params"].get("version") == self.version
            )
        )
        return published["params"]["diagnostics"]

    def actions(self, span: dict, *diagnostics: dict) -> list[dict]:
        return self.request(
            "textDocument/codeAction",
            textDocument=self.document,
            range=span,
            context={"diagnostics": diagnostics},
        )

    def fixes(self, diagnostic: dict) -> list[dict]:
        actions = self.actions(diagnostic["range"], diagnostic)
        return [a for a in actions if a.get("kind") == "quickfix" and not is_suppression(a)]

    def suppressions(self, diagnostic: dict) -> list[dict]:
        return list(filter(is_suppression, self.actions(diagnostic["range"], diagnostic)))

    def apply(self, action: dict) -> list[dict]:
        if "edit" in action:
            self.edit(action["edit"])
        else:
            command = action["command"]
            self.request(
                "workspace/executeCommand",
                command=command["command"],
                arguments=command["arguments"],
            )
        return self.show(self.text)

    def edit(self, edit: dict) -> None:
        spans = [
            (self.offset(one["range"]["start"]), self.offset(one["range"]["end"]), one["newText"])
            for one in edit["changes"][self.document["uri"]]
        ]
        for start, end, text in reversed(sorted(spans, key=lambda span: span[:2])):
            self.text = self.text[:start] + text + self.text[end:]

    def offset(self, position: dict) -> int:
        lines = self.text.splitlines(keepends=True)
        return sum(map(len, lines[: position["line"]])) + position["character"]

    def span_of(self, words: str) -> dict:
        before = self.text[: self.text.index(words)].split("\n")
        line, column = len(before) - 1, len(before[-1])
        return {
            "start": {"line": line, "character": column},
            "end": {"line": line, "character": column + len(words)},
        }
