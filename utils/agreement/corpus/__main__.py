"""python -m utils.agreement.corpus FOLDER [--only RE]"""

import argparse
import dataclasses
import logging
import os
import re
import sys
import tempfile
import time
import traceback
from pathlib import Path

import numpy as np
import onnx

from ..ask import QUIET
from ..cards import Card


def run_once(card: Card, corpus: Path) -> None:
    """A model that does not run at its sizes would count against every compiler."""
    import onnxruntime

    model = card.pinned(corpus)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    inputs = {value.name: value.type.tensor_type.elem_type for value in model.graph.input}
    feed = {
        value.name: np.ones(value.shape, onnx.helper.tensor_dtype_to_np_dtype(inputs[value.name]))
        for value in session.get_inputs()
    }
    session.run(None, feed)


def shortened(card: Card) -> Card:
    """An export may have frozen a size that it calls free."""
    options = re.sub(r"(--pad \w+)=(\d+)", lambda m: f"{m[1]}={int(m[2]) * 3 // 4}", card.options)
    return dataclasses.replace(card, options=options)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m utils.agreement.corpus")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", type=re.compile, default="", help="the names to build")
    options = parser.parse_args()
    # The libraries read these when they are imported.
    os.environ.update(QUIET, HF_HUB_DISABLE_TELEMETRY="1")
    import torch

    from . import language, optimised, published, speech, vision

    logging.disable(logging.INFO)
    failed = []
    for module in language, vision, speech, optimised, published:
        for card, make in module.RECIPES:
            model = card.model(options.folder)
            if not options.only.search(card.name) or model.with_suffix(".json").exists():
                continue
            model.parent.mkdir(parents=True, exist_ok=True)
            start = time.process_time()
            torch.manual_seed(0)
            try:
                with tempfile.TemporaryDirectory() as scratch:
                    make(card, Path(scratch, "model.onnx"))
                    onnx.save(onnx.load(Path(scratch, "model.onnx")), model)
                for sizes in {card, shortened(card)}:
                    run_once(sizes, options.folder)
            except Exception:  # An exporter may raise anything, and the others are still wanted.
                traceback.print_exc()
                model.unlink(missing_ok=True)
                failed.append(card.name)
                continue
            card.write(options.folder)
            print(f"built {card.name} in {time.process_time() - start:.0f} s", flush=True)
    if failed:
        print("not built:", *failed, file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
