"""Moves train.py to a chip, and trains with the result beside the original.

    python verify.py path/to/tensor-tidy [TARGET]

The default target is tpu-v6e. Its code runs on whatever PyTorch finds: a TPU, Trainium, a GPU or
the CPU. For tpu-v6e:torch-xla, install torch_xla; with no chip, set PJRT_DEVICE=CPU.
It fails unless the losses agree, in float32 and in bfloat16, and PyTorch/XLA compiles nothing after
the first epoch.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ORIGINAL = Path(__file__).with_name("train.py")
# The largest relative difference of an epoch's loss. bfloat16 has 8 bits, and two devices need not
# round at the same places.
TOLERANCES = {"float32": 1e-5, "bfloat16": 2**-8}
# There may be no GPU here, so the original gets the CPU, and the type that the move gives it.
FOR_REFERENCE = {'"cuda"': '"cpu"', ".cuda(": '.to("cpu", ', "torch.float16": "torch.bfloat16"}
# Adds the number of compilations so far to each line that the script prints.
COUNTING = """
import runpy, torch_xla.debug.metrics as metrics
def counted(line):
    print(line, "compiled", metrics.metric_data("CompileTime")[0])
runpy.run_path("train.py", {"print": counted}, "__main__")
"""


def run(folder: str, *arguments: str) -> str:
    return subprocess.check_output([sys.executable, *arguments], cwd=folder, text=True)


def numbers(after: str, output: str) -> list[float]:
    return [float(number) for number in re.findall(rf"{after} (\S+)", output)]


def main() -> None:
    program, target = [*sys.argv[1:], "tpu-v6e"][:2]
    reference = ORIGINAL.read_text()
    for old, new in FOR_REFERENCE.items():
        reference = reference.replace(old, new)
    with tempfile.TemporaryDirectory() as folder:
        moved = shutil.copy(ORIGINAL, folder)
        fix = ["check", moved, "--target", target, "--fix", "--unsafe-fixes"]
        subprocess.run([program, *fix], check=True)
        command = ["-c", COUNTING] if "torch_xla" in Path(moved).read_text() else [moved]
        for name, flags in [("float32", []), ("bfloat16", ["--amp"])]:
            expected = numbers("loss", run(folder, "-c", reference, *flags))
            output = run(folder, *command, *flags)
            found = numbers("loss", output)
            error = max(abs(a - b) / b for a, b in zip(found, expected, strict=True))
            print(f"{name}: the losses of {len(found)} epochs differ by {error:.1e}")
            if error > TOLERANCES[name] or len(set(numbers("compiled", output))) > 1:
                sys.exit("the moved script does not train as the original")


if __name__ == "__main__":
    main()
