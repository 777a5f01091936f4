# ruff: noqa: F821 (lit defines `config` and `lit_config`)
import os
from pathlib import Path

import lit.formats

root = Path(__file__).resolve().parent.parent
build = Path(lit_config.params.get("build", root / "build"))
llvm_tools = Path(os.environ["TENSOR_TIDY_TOOLCHAIN"]) / "libexec" / "llvm"

config.name = "tensor-tidy"
config.test_format = lit.formats.ShTest()
config.suffixes = [".onnxtxt", ".test"]
config.excludes = ["Inputs", "libtorch", "oracle", "package", "unit"]
config.test_source_root = str(root / "test")
config.test_exec_root = str(build / "test" / "lit")
config.environment["PATH"] = os.pathsep.join(
    [str(build / "bin"), str(llvm_tools), os.environ["PATH"]]
)
config.environment["TENSOR_TIDY_CACHE"] = str(build / "test" / "cache")

standin = root / "test" / "Inputs" / "torch"
flags = f"-isystem {standin}/include"
if real := os.environ.get("TENSOR_TIDY_TORCH_INCLUDE"):
    config.environment["TENSOR_TIDY_TORCH_INCLUDE"] = real
    flags = f"-isystem {real} -isystem {real}/torch/csrc/api/include"

marks = f"python {root}/test/check_marks.py %s"
config.substitutions += [
    # The marker tests, which also run against libtorch. The first two write `%t.cpp`.
    ("%marks", f"{marks} %t.cpp"),
    ("%fixes", f"{marks} %t.cpp --fixes"),
    ("%flags", f"-- {flags}"),
    # The other tests always use the stand-in, whose prefix this is.
    ("%standin", str(standin)),
    ("%python-marks", f"{marks} %t.py --target tpu-v5e:torch-xla"),
    ("%python-native", f"{marks} %t.py --target tpu-v6e"),
    ("%python-any", f"{marks} %t.py"),
    ("%root", str(root)),
    # Any finding that the test does not name fails it.
    (
        "%findings",
        "FileCheck %s '--implicit-check-not={{(error|warning|note)[[]}}'",
    ),
    ("%verdicts", f"python {root}/test/list_verdicts.py"),
    ("%exits", f"python {root}/test/expect_exit.py"),
]
