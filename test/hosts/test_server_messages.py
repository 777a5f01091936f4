"""`tensor-tidy server` answers whatever it is sent, and goes on."""

import json
import random
import subprocess

import pytest
from editor import SECONDS_TO_LIVE
from projects import BIN

PARSE_ERROR, INVALID_REQUEST, NO_METHOD, INVALID_PARAMS = -32700, -32600, -32601, -32602
URI = "file:///nowhere/net.py"
TEXT = "import torch\n'é😀', x.cuda()\n"


def frame(body):
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def message(method, **fields):
    return frame(json.dumps({"jsonrpc": "2.0", "method": method} | fields).encode())


def serve(stream):
    command = [BIN / "tensor-tidy", "server", "--target=tpu-v5e"]
    done = subprocess.run(command, input=stream, capture_output=True, timeout=SECONDS_TO_LIVE)
    answers, rest = [], done.stdout
    while rest:
        header, _, rest = rest.partition(b"\r\n\r\n")
        length = int(header.removeprefix(b"Content-Length: "))
        answers.append(json.loads(rest[:length]))
        rest = rest[length:]
    return done.returncode, answers


def answers_to(stream):
    start = message("initialize", id="first", params={})
    status, answers = serve(start + stream + message("shutdown", id="last") + message("exit"))
    assert status == 0
    assert answers[-1] == {"jsonrpc": "2.0", "id": "last", "result": None}
    return answers[1:-1]


def errors(answers):
    return [(answer["id"], answer["error"]["code"]) for answer in answers]


def opening(text):
    document = {"uri": URI, "languageId": "python", "version": 1, "text": text}
    return {"textDocument": document}


def span(*numbers):
    start, end = ({"line": line, "character": at} for line, at in (numbers[:2], numbers[2:]))
    return {"start": start, "end": end}


DEEP = b"[" * 100_000
REFUSED = {
    "array": (frame(b"[1]"), None, INVALID_REQUEST),
    "number": (frame(b"3"), None, INVALID_REQUEST),
    "empty": (frame(b""), None, PARSE_ERROR),
    "no version": (frame(b'{"id": 3, "method": "shutdown"}'), 3, INVALID_REQUEST),
    "no method": (frame(b'{"jsonrpc": "2.0", "id": "a"}'), "a", INVALID_REQUEST),
    "method": (message(5, id=3), 3, INVALID_REQUEST),
    "id": (message("shutdown", id=[1]), None, INVALID_REQUEST),
    "endless id": (frame(b'{"jsonrpc": "2.0", "id": 1e999, "method": "a"}'), None, INVALID_REQUEST),
    "unknown": (message("$/what", id=3), 3, NO_METHOD),
    "again": (message("initialize", id=3), 3, INVALID_REQUEST),
    "params": (message("textDocument/codeAction", id=3, params=[]), 3, INVALID_PARAMS),
    "unclosed": (frame(DEEP), None, PARSE_ERROR),
    "deep": (
        frame(
            b'{"jsonrpc": "2.0", "id": 3, "method": "a", "params": %s}' % (DEEP + b"]" * 100_000)
        ),
        3,
        NO_METHOD,
    ),
    "utf-8": (frame(b'{"jsonrpc": "2.0", "id": 3, "method": "\xff"}'), None, PARSE_ERROR),
    "no length": (b"Content-Type: a\r\n\r\n{}", None, PARSE_ERROR),
    "negative length": (b"Content-Length: -2\r\n\r\n{}", None, PARSE_ERROR),
    "vast length": (b"Content-Length: 99999999999\r\n\r\n" + DEEP, None, PARSE_ERROR),
    "short length": (b'Content-Length: 2\r\n\r\n{"a": 1}', None, PARSE_ERROR),
    "other headers": (b"A: b\ncontent-length:1\nC: d\n\n3", None, INVALID_REQUEST),
}


@pytest.mark.parametrize(("stream", "id", "code"), REFUSED.values(), ids=REFUSED)
def test_a_bad_message_gets_its_error(stream, id, code):
    assert errors(answers_to(stream)) == [(id, code)]


def test_notifications_and_replies_get_no_answer():
    reply = frame(b'{"jsonrpc": "2.0", "id": 1, "error": 5}')
    assert answers_to(message("what") + message("textDocument/didOpen", params=3) + reply) == []


def test_requests_are_taken_only_between_initialize_and_shutdown():
    order = ["a", "initialize", "shutdown", "a"]
    status, answers = serve(b"".join(message(name, id=n) for n, name in enumerate(order)))
    assert status == 0 and errors(answers[::3]) == [(0, -32002), (3, INVALID_REQUEST)]


def test_input_that_ends_within_a_message_ends_the_server():
    assert serve(b"Content-Length: 50\r\n\r\n{") == (1, [])


def test_a_change_of_a_part_is_applied_within_the_text():
    changes = [
        {"range": span(1, 4, 1, 999), "text": "'"},
        {"range": span(99, 0, -1, -1), "text": "y.cuda()"},
    ]
    change = {"textDocument": {"uri": URI, "version": 2}, "contentChanges": changes}
    stream = message("textDocument/didOpen", params=opening(TEXT))
    _, after = answers_to(stream + message("textDocument/didChange", params=change))
    assert [found["range"] for found in after["params"]["diagnostics"]] == [span(2, 2, 2, 6)]


def test_the_coding_line_does_not_apply_to_the_editor_s_text():
    [shown] = answers_to(
        message("textDocument/didOpen", params=opening("# coding: cp1252\n" + TEXT))
    )
    assert [found["range"] for found in shown["params"]["diagnostics"]] == [span(2, 9, 2, 13)]


def test_each_request_is_answered_once_whatever_its_fields_hold():
    chance = random.Random(0)
    odd = [None, True, -1, 2**70, 1.5, "", "\0", "\ud800", "file://%ff", "untitled:a", [], {}, [[]]]

    def spoilt(value):
        if chance.random() < 0.08:
            return chance.choice(odd)
        if isinstance(value, dict):
            return {key: spoilt(item) for key, item in value.items()}
        return [spoilt(item) for item in value] if isinstance(value, list) else value

    params = opening(TEXT) | {
        "range": span(0, 0, 1, 9),
        "context": {"diagnostics": [], "only": ["quickfix"]},
        "contentChanges": [{"range": span(0, 0, 1, 2), "text": TEXT}],
    }
    item, cells = params["textDocument"], [{"kind": 2, "document": URI}]
    structure = {"array": {"start": 1, "deleteCount": 1, "cells": cells}, "didOpen": [item]}
    edit = {"document": item, "changes": params["contentChanges"]}
    params |= {
        "notebookDocument": {"uri": "untitled:a", "cells": cells},
        "cellTextDocuments": [item],
        "change": {"cells": {"structure": structure, "data": cells, "textContent": [edit]}},
    }
    stream = b""
    for number in range(1000):
        notice = chance.choice(["didOpen", "didChange", "didSave", "didClose"])
        stream += message(
            f"{chance.choice(['text', 'notebook'])}Document/{notice}", params=spoilt(params)
        )
        stream += message("textDocument/codeAction", id=number, params=spoilt(params))
    assert [answer["id"] for answer in answers_to(stream) if "id" in answer] == list(range(1000))
