"""Notebooks in every form that Jupyter runs, and the cells that cannot be checked."""

import json

import pytest
from python_files import FIX, check, findings, notebook, places, verdicts

FAULT = "torch.ones(3).cuda()"
FIXED = "torch.ones(3).to(torch_xla.device())"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "train.ipynb"


@pytest.mark.parametrize("split", [True, False])
def test_a_notebook_is_reported_and_fixed_by_cell(split, path):
    cells = ["# Title", "!pip install torch\nimport torch", "%%bash\nfor x in", "%time 1\n"]
    path.write_text(notebook(*cells, f'print("é\\n")\nx = {FAULT}', split=split))
    assert places(check(path)) == [("hardcoded-device", 5, 2)]
    assert f"{path}:cell 5:2:" in check(path, "--format=concise").stdout
    assert check(path, *FIX).returncode == 0
    cells[1] += "\nimport torch_xla"
    assert path.read_text() == notebook(*cells, f'print("é\\n")\nx = {FIXED}', split=split)


# In each, `@` stands for a fault, which must be found on its line.
RUNNABLE = [
    "mkdir data",
    "cd ../data",
    "rm -rf 'it's'",
    "pip install torch==2.*",
    "tensorboard --logdir logs/a",
    "cat = @",
    "history [0] = @\npass",
    "ls += @",
    "time @",
    "!echo it's \\\n  ('\n@",
    "!!ls $HOME (\n@",
    "% matplotlib inline\n@",
    "for i in a:\n    !echo {i} #(\n    @",
    "if a:\n    %env A=1\nelse:\n    @",
    "a.b, c[0] = !ls (\n@",
    "rows = %sql select 'it\n@",
    "print('%d'\n      %total, a\n!= b, @)",
    "s = 1 \\\n% 2; @",
    "s = '''\n%s done''', @",
    "s = f'''\n!{@}\n?'''",
    "torch.cat?\n??torch.cat\nnp.*load*?\na[0]??\n%time?\n?\n@",
    "'why?' # really?\n@",
    ",f a b\n;f a b\n/f 1 2\n@",
    "await f(@)\nasync with a:\n    pass",
    "%time y = @",
    "best = %timeit -n 1 -r3 -oq @",
    "%prun -s cumulative @",
    "%time for i in a: @",
    "%%time\n@",
    "%%timeit -n1 y = @\ny",
    "\n%%capture out\n%%time\n!ls\n@",
    "#title\n%%capture\n@",
    "%%wandb user/run\n@",
    "%%time?\n@",
    "    if a:\n        b\n    @",
    ">>> if a:\n...     f(1,\n...       @)",
    "In [1]: if a:\n   ...:     @",
    "%%writefile train.py\nimport torch\n@",
    "%%python3\nimport torch\n@",
    "%%script /usr/bin/python -u\nimport torch\n@",
    "%%bash\npip install torch",
    "%%writefile notes.txt\nit's torch",
    "%%writefile old.py\nprint 'no framework'",
    "%%markdown\nimport torch",
    "%%sql\nselect * from torch",
    "%sql select 1\n@",
    # Databricks
    "%sql\nselect * from torch",
    "%md # It's a title\nand some words",
    "%sh\nexport A=1",
    "%python\n@",
    # Colab
    "#title Go { display-mode: 'form' }\nn = 3 #param {type: 'slider'}\n@",
]


def test_what_ipython_runs_is_checked(path):
    path.write_text(
        notebook(
            "import torch\nfor x in xs: model(x)", *(cell.replace("@", FAULT) for cell in RUNNABLE)
        )
    )
    assert places(check(path)) == [
        ("hardcoded-device", number, cell[: cell.index("@")].count("\n") + 1)
        for number, cell in enumerate(RUNNABLE, 2)
        if "@" in cell
    ]


@pytest.mark.parametrize(
    ("cell", "line", "words"),
    [
        ("a = 1\nb = = 2", 2, "syntax error"),
        ("a = 1\n<<<<<<< local\nb = 2\n=======\n>>>>>>> remote", 2, "merge conflict"),
        ("if a:\n\N{NO-BREAK SPACE}b = 2", 1, "indented with no-break spaces"),
        ("%sh\npython - <<END\nimport torch\nEND", 1, "`%sh`"),
        ("a = '''open", 1, "never ends"),
        ("for a in b:", 1, "indented block"),
        ("a = 1" + " + 1" * 4000, 1, "nested more than"),
        ("%%query\nwhat is it?!", 1, "`%%query` is an unknown magic"),
        ("%%cython\nimport torch\ncdef int a", 1, "`%%cython`"),
        ("%%script runner\nclass A(torch.nn.Module): pass", 1, "`%%script`"),
        ("%%bash\npython - <<END\nfrom jax import jit\nEND", 1, "`%%bash`"),
        ("%%writefile a.cpp\n#include <torch/torch.h>", 1, "`%%writefile`"),
        ("%%writefile a.py\nimport torch\n!ls", 3, "syntax error"),
    ],
    ids=range(13),
)
def test_a_cell_that_is_not_checked_is_named_and_the_others_are_checked(cell, line, words, path):
    path.write_text(notebook("import torch", cell, "pass"))
    done = check(path)
    assert places(done) == [("unchecked-code", 2, line)]
    assert words in findings(done)[0]["message"]
    assert verdicts(done) == {"tpu-v5e:torch-xla": "unknown"}
    path.write_text(notebook("import torch", cell, FAULT))
    assert ("hardcoded-device", 3, 1) in places(check(path))


def test_another_kernel_is_named(path):
    path.write_text(notebook("library(torch)", metadata={"kernelspec": {"language": "R"}}))
    done = check(path.parent)
    assert "`R`" in findings(done)[0]["message"]
    assert verdicts(done) == {"tpu-v5e:torch-xla": "unknown"}


def test_no_fix_is_safe_beside_a_cell_that_is_not_checked(path):
    layer = "class A(torch.nn.Module):\n  def forward(self, x: torch.Tensor): x[x > 0].sum()"
    path.write_text(notebook("import torch", layer))
    assert findings(check(path))[0]["fix"]["safety"] == "safe"
    path.write_text(text := notebook("import torch", layer, "a = = 1"))
    fix = findings(check(path, "--fix"))[0]["fix"]
    assert fix["safety"] == "unsafe" and "cell 3, line 1" in fix["reason"]
    assert path.read_text() == text


def test_a_written_script_is_a_program_of_its_own(path):
    start, more = "%%writefile a.py\nimport torch", "%%writefile -a a.py\n"
    path.write_text(notebook("import torch_xla", start, more + FAULT))
    assert check(path, *FIX).returncode == 0
    fixed = notebook("import torch_xla", start + "\nimport torch_xla", more + FIXED)
    assert path.read_text() == fixed


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("%%time\nimport torch", "%%time\nimport torch\nimport torch_xla"),
        ("  import torch\n  pass", "  import torch\n  import torch_xla\n  pass"),
    ],
)
def test_an_import_is_added_where_the_cell_still_runs(before, after, path):
    path.write_text(notebook(before, FAULT))
    assert check(path, *FIX).returncode == 0
    assert path.read_text() == notebook(after, FIXED)


def in_format(number, code):
    if number == 1:
        return {"cells": [{"cell_type": "code", "code": code}], "nbformat": 1}
    cell = {"cell_type": "code", "input": code.splitlines(keepends=number == 3)}
    sheets = [{"cells": [{"cell_type": "heading", "source": ["x.cuda()"]}]}, {"cells": [cell]}]
    return {"worksheets": sheets, "nbformat": number}


@pytest.mark.parametrize("number", [1, 2, 3])
def test_older_formats_are_read_and_fixed(number, path):
    path.write_text(json.dumps(in_format(number, f"import torch\n{FAULT}"), indent=1))
    assert places(check(path)) == [("hardcoded-device", min(number, 2), 2)]
    assert check(path, *FIX).returncode == 0
    fixed = in_format(number, f"import torch\nimport torch_xla\n{FIXED}")
    assert path.read_text() == json.dumps(fixed, indent=1)


def test_all_json_that_python_reads_is_read(path):
    odd = "[NaN, Infinity, -Infinity, 1e999, 123456789012345678901234567890, " + r'"\ud800", '
    deep = "[" * 900 + "]" * 901
    source = json.dumps(f"import torch\n'NaN \N{GRINNING FACE}', {FAULT}")
    cell = (
        f'{{"source": "(", "outputs": {odd}{deep}, "cell_type": "code", "\\u0073ource": {source}}}'
    )
    path.write_text(text := f'{{"cells": [1], "cells": [{cell}]}}')
    json.loads(text)
    assert places(check(path)) == [("hardcoded-device", 1, 2)]


@pytest.mark.parametrize(
    "text",
    [
        '{"cells": "torch"}',
        '{"cells": [torch',
        '["torch"]',
        '{"cells": ["import torch"]}',
        '{"cells": [{"cell_type": "code", "source": [["import torch"]]}]}',
        '{"worksheets": [3]}',
        "[" * 100_000,
    ],
    ids=range(7),
)
def test_a_broken_notebook_is_an_error(text, path):
    path.write_text(text)
    assert check(path).returncode == 2


CODE = f"import torch\nx = {FAULT}"
CLEAN = notebook("# Títle", CODE)
PYTHON = {"name": "python3", "display_name": "Python 3"}


def with_metadata(**metadata):
    return notebook("# Títle", CODE, metadata=metadata).encode()


SAVED = {
    "a byte order mark": CLEAN.encode("utf-8-sig"),
    "Windows": notebook("# T", CODE.replace("\n", "\r\n")).replace("\n", "\r\n").encode(),
    "Kaggle": json.dumps(json.loads(notebook("# T", CODE, split=False))).encode(),
    "Colab": with_metadata(kernelspec=PYTHON, colab={"provenance": []}, accelerator="TPU"),
    "nbstripout": with_metadata(),
    "VS Code with no kernel": with_metadata(language_info={"name": "plaintext"}),
    "Spark": with_metadata(kernelspec={"language": ""}, language_info={"name": "pyspark"}),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_notebook_gives_the_same_however_it_was_saved(form, path):
    path.write_bytes(SAVED[form])
    assert places(check(path.parent)) == [("hardcoded-device", 2, 2)]


SPOILT = {
    "at line 3: Invalid JSON value; this line marks a merge conflict": CLEAN.replace(
        "[\n", "[\n<<<<<<< HEAD\n", 1
    ).encode(),
    "UTF-16": CLEAN.encode("utf-16"),
    "the file is not UTF-8": CLEAN.replace("\\u00ed", "í").encode("cp1252"),
    "a web page": b"\n\n<!DOCTYPE html>\n<html>import torch",
    "the file is empty": b"",
}


@pytest.mark.parametrize("cause", SPOILT)
def test_the_message_says_what_spoilt_a_notebook(cause, path):
    path.write_bytes(SPOILT[cause])
    done = check(path)
    assert done.returncode == 2
    assert cause in done.stderr
