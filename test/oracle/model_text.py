"""Models as text, for failure messages."""

import difflib

import onnx
from google.protobuf import text_format

MAX_COLUMNS = 240  # Weights would bury the graph.


def clip(lines):
    return "\n".join(
        line if len(line) <= MAX_COLUMNS else line[:MAX_COLUMNS] + " ..." for line in lines
    )


def describe(model):
    """ONNX text with one initializer on each line."""
    try:
        text = onnx.printer.to_text(model)
    except UnicodeDecodeError:
        text = text_format.MessageToString(model)
    return clip(text.replace("}, ", "},\n       ").splitlines())


def difference(expected, actual):
    def lines(model):
        return text_format.MessageToString(model, print_unknown_fields=True).splitlines()

    return clip(difflib.unified_diff(lines(expected), lines(actual), "in", "out", n=6, lineterm=""))
