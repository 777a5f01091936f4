"""ONNX Runtime's CPU provider: is a session created, with the default optimisations?"""

from pathlib import Path

from . import NoAnswer, Refused

TARGET = "xeon:onnxruntime"


def version() -> str:
    import onnxruntime

    return f"onnxruntime {onnxruntime.__version__}"


def ask(model: Path) -> None:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its errors have no common base of their own.
        if "Failed to construct locale" in str(error):
            raise NoAnswer("this machine lacks the locale that the model needs") from error
        raise Refused(str(error)) from error
