"""Writes notebooks, and checks Python files."""

import json
import subprocess

from programs import BIN, HANG_SECONDS

FIX = ("--fix", "--unsafe-fixes")


def check(path, *options):
    command = [
        BIN / "tensor-tidy",
        "check",
        path,
        "--target=tpu-v5e:torch-xla",
        "--format=json",
        *options,
    ]
    return subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS)


def findings(done):
    return json.loads(done.stdout)["findings"]


def places(done):
    return [(f["rule"], f.get("cell"), f["line"]) for f in findings(done)]


def verdicts(done):
    [file] = json.loads(done.stdout)["files"]
    return file["verdicts"]


def notebook(*cells, split=True, **fields):
    def cell(text):
        kind = "markdown" if text.startswith("# ") else "code"
        source = text.splitlines(keepends=True) if split else text
        return {"cell_type": kind, "metadata": {"source": "x.cuda()"}, "source": source}

    return json.dumps({"cells": [cell(text) for text in cells], "nbformat": 4} | fields, indent=1)
