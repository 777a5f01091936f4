"""The wheel, as a user installs it. It is built once, from the programs that are already there."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TENSOR_TIDY_BIN") or ROOT / "build/bin").parent


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, ROOT / "utils/wheel/backend.py", BUILD, folder], check=True)
    (built,) = folder.iterdir()
    return built


@pytest.fixture(scope="session")
def installed(wheel, tmp_path_factory):
    """The `bin` folder of an environment, which has been moved since."""
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "first"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "first/bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-index", wheel], check=True)
    return (folder / "first").rename(folder / "moved é") / "bin"


@pytest.fixture
def project(tmp_path):
    """A model and a source file with one fault each, beside the stand-in for libtorch."""
    subprocess.run(["cp", "-r", ROOT / "test/Inputs/torch", tmp_path / "libtorch"], check=True)
    (tmp_path / "m.onnxtxt").write_text((ROOT / "examples/masked_mean.onnxtxt").read_text())
    (tmp_path / "net.cpp").write_text(
        "#include <cstdio>\n#include <torch/torch.h>\n"
        "struct Net : torch::nn::Module {\n"
        "  torch::Tensor forward(torch::Tensor x) { return x.masked_select(x > 0).sum(); }\n"
        "};\n"
    )
    return tmp_path
