"""`init` says what a project is made of, and its advice can be followed."""

import re
import subprocess
from pathlib import Path

import pytest
from programs import tidy
from python_files import notebook

from utils.archives import save, selection

HOOKS = Path(__file__).parents[2] / ".pre-commit-hooks.yaml"
TORCH = """import torch
class Net(torch.nn.Module):
    def forward(self, x): return x[x > 0]
"""
JAX = "import jax.numpy as jnp  # unlike torch\nx = jnp.ones(2)\n"
MODEL = '<ir_version: 10, opset_import: ["": 18]> g (float[2] x) => (float[2] y) { y = Neg(x) }'
KERAS = "import os\nos.environ['KERAS_BACKEND'] = '{}'\nimport keras\n"
PROJECTS = {
    "JAX": (
        {"a.py": JAX, "b.py": "import flax", "notes.py": "# ported from torch"},
        ["2 Python files that use JAX"],
    ),
    "TensorFlow": ({"a.py": "import tensorflow as tf"}, ["1 Python file that uses TensorFlow"]),
    "Keras": (
        {"a.py": "import keras"}
        | {f"on_{name}.py": KERAS.format(name) for name in ("jax", "tensorflow", "torch")},
        [f"1 Python file that uses {name}" for name in ("JAX", "Keras", "PyTorch", "TensorFlow")],
    ),
    "Transformers on JAX": (
        {
            "a.py": "from transformers import FlaxBertModel",
            "b.py": "import jax\nfrom transformers import FlaxBertModel, AutoTokenizer",
            "c.py": "import transformers\ntransformers.FlaxAutoModel.from_pretrained('m')",
        },
        ["3 Python files that use JAX"],
    ),
    "Transformers on the others": (
        {
            "a.py": "from transformers import TFBertModel, BertConfig",
            "b.py": "from transformers import AutoTokenizer, is_flax_available",
            "c.py": "from transformers import FlaxBertModel, BertForMaskedLM",
        },
        [
            "1 Python file that uses PyTorch",
            "1 Python file that uses PyTorch and JAX",
            "1 Python file that uses TensorFlow",
        ],
    ),
    "mixed": (
        {"a.py": TORCH, "b.py": TORCH + JAX, "m.onnxtxt": MODEL},
        [
            "1 ONNX model",
            "1 Python file that uses PyTorch",
            "1 Python file that uses PyTorch and JAX",
        ],
    ),
    "notebooks": ({"a.ipynb": notebook("# torch", JAX)}, ["1 notebook that uses JAX"]),
    "C++": (
        {"a.h": "#include <torch/torch.h>", "a.cpp": '#include "a.h"', "b.cpp": "int b;"},
        ["2 C++ files that use libtorch"],
    ),
    "not checked": (
        {
            "a.cu": "#include <ATen/ATen.h>",
            "a.py": "import mlx",
            "b.py": "import jax\n(",
            "m.pt2": "",
        },
        [
            "1 .pt2 model that cannot be read (`tensor-tidy check` says why)",
            "1 CUDA file that uses libtorch, which cannot be checked",
            "1 Python file that cannot be read (`tensor-tidy check` says why)",
            "1 Python file that uses mlx, for which there are no rules",
        ],
    ),
    "with settings": (
        {"a.py": JAX, "old/b.py": TORCH, "tensor-tidy.toml": 'exclude = ["old/"]'},
        ["1 Python file that uses JAX"],
    ),
}


def init(folder, files, *options):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    result = tidy("init", *options, cwd=folder)
    assert result.code == 0, result.output
    return result.stdout


def contents(account):
    return [line.strip() for line in account.split("\n\n")[0].splitlines()[1:]]


@pytest.mark.parametrize("project", PROJECTS)
def test_the_project_is_described(tmp_path, project):
    files, expected = PROJECTS[project]
    assert contents(init(tmp_path, files)) == expected
    assert (tmp_path / ".clangd").exists() == (project == "C++")


def test_an_archive_is_a_model(tmp_path):
    save(tmp_path / "m.pt2", selection())
    assert contents(init(tmp_path, {})) == ["1 .pt2 model"]


def test_an_empty_project(tmp_path):
    assert init(tmp_path, {}).startswith("Found no model, and no code")


def test_the_next_steps_lead_to_a_check_that_passes(tmp_path):
    account = init(tmp_path, {"net.py": TORCH, "m.onnxtxt": MODEL.replace("2]", "n]")})
    first, record = re.findall(r"^ +tensor-tidy (.*)", account, re.MULTILINE)
    assert tidy(*first.split(), cwd=tmp_path).code == 1
    assert tidy(*record.split(), cwd=tmp_path).code == 0
    assert tidy(*first.split(), cwd=tmp_path).code == 0


def test_the_advice_fits_the_repository(tmp_path):
    assert "git init" in init(tmp_path, {})
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    assert init(tmp_path, {}).endswith("pre-commit`):\n       pre-commit install\n")
    assert "only the .pre-commit-config.yaml at the top" in init(tmp_path, {"a/b.py": ""}, "a")


def test_a_target_that_was_not_applied_is_named(tmp_path):
    account = init(tmp_path, {"tensor-tidy.toml": "format = 1\n"}, "--target=h100")
    assert 'set `targets = ["h100"]`' in account


def test_the_hook_is_the_published_one(tmp_path):
    def keys(text):
        return re.findall(r"^ +((?:entry|files|exclude|types\w*|require_serial): .*)", text, re.M)

    init(tmp_path, {})
    published = HOOKS.read_text().split("- id: tensor-tidy-fix")[0]
    assert keys((tmp_path / ".pre-commit-config.yaml").read_text()) == keys(published)


@pytest.mark.parametrize("indent", ["", "  ", "    "])
def test_the_entry_to_add_lines_up_with_the_others(tmp_path, indent):
    config = f"# tensor-tidy is to come\nrepos:\n{indent}- repo: meta\n{indent}  hooks: []\n"
    assert f"\n{indent}- repo: local\n" in init(tmp_path, {".pre-commit-config.yaml": config})


def test_the_hook_checks_scripts_and_passes_over_other_files(tmp_path):
    others = {"Makefile": "all:\n", "bin/run": "#!/bin/sh\n", "EMPTY": "", "v1.0/NOTES": "torch"}
    script = {"bin/train": "#!/usr/bin/env python3\n" + TORCH}
    init(tmp_path, others | script)
    for pattern in re.findall(r"files: '(.*)'", HOOKS.read_text()):
        assert all(re.search(pattern, name) for name in others | script)
        assert not re.search(pattern, "docs/a.md")
    assert tidy("check", "--force-exclude", *others, cwd=tmp_path).code == 0
    result = tidy("check", "--force-exclude", "--format=json", *others, *script, cwd=tmp_path)
    assert result.code == 1
    assert [file["path"] for file in result.json()["files"]] == ["bin/train"]
    assert tidy("check", "Makefile", cwd=tmp_path).code == 2


def test_the_settings_above_are_not_hidden_in_silence(tmp_path):
    files = {"tensor-tidy.toml": 'exclude = ["old/"]', "a/old/net.py": TORCH}
    account = init(tmp_path, files, "a", "--target=h100")
    assert account.startswith("Found no model")
    assert "Kept tensor-tidy.toml, which applies here too" in account
    assert "[[override]]" in account
    assert "Kept ../tensor-tidy.toml" in init(tmp_path / "a", {})
    assert not (tmp_path / "a/tensor-tidy.toml").exists()

    subprocess.run(["git", "init", "-q"], cwd=tmp_path / "a", check=True)
    assert "it replaces ../tensor-tidy.toml" in init(tmp_path / "a", {})
    assert (tmp_path / "a/tensor-tidy.toml").exists()


@pytest.mark.parametrize("folder", ["vendor", "src/app/external", "[a] *?/extern", "!a/vendor"])
def test_only_the_folder_that_was_found_is_excluded(tmp_path, folder):
    assert f"It excludes `{folder}/`" in init(tmp_path, {f"p/{folder}/net.py": TORCH}, "p")
    init(tmp_path, {f"p/ours/{folder}/net.py": TORCH}, "p")
    report = tidy("check", "--format=json", cwd=tmp_path / "p").json()
    assert [file["path"] for file in report["files"]] == [f"ours/{folder}/net.py"]
