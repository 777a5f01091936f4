"""Keras 3 is checked as code of the backend that the program chooses."""

import pytest
from python_files import notebook
from source_trees import Tree, places

CHOICE = 'import os\nos.environ["KERAS_BACKEND"] = "{}"\n'
MODEL = """import keras
from keras import ops


class Net(keras.Model):
    def call(self, x, training=False):
        x = self.dense(x)
        if keras.ops.sum(x) > 0:  # branch
            x = -x
        a = ops.nonzero(x)  # shape
        b = ops.where(x > 0)  # shape
        c = ops.numpy.unique(x)  # shape
        d = ops.repeat(x, ops.argmax(x, axis=0))  # shape
        e = ops.segment_sum(x, a)  # shape
        f = ops.convert_to_numpy(ops.mean(x))  # read
        if training and ops.shape(x)[0] > 1 and ops.ndim(x) == 2 and ops.is_tensor(x):
            x = ops.where(x > 0, x, 0) + ops.where(x > 0, x1=x, x2=0) + ops.repeat(x, 2)
        for part in ops.split(x, 2):
            x = x + ops.segment_sum(part, a, num_segments=4) + ops.zeros((2, 2))
        return x, b, c, d, e, f
"""
RULES = {
    "branch": "data-dependent-control-flow",
    "shape": "data-dependent-shape",
    "read": "host-sync",
}


def expected(text, *marks):
    return [
        (number, RULES[mark])
        for number, line in enumerate(text.splitlines(), 1)
        if (mark := line.partition("# ")[2]) in marks
    ]


def check(tree, *arguments):
    report = tree.report("--target=tpu-v5e", *arguments)
    return list(report["verdicts"]), [(line, rule) for _, line, rule, _ in places(report)]


@pytest.mark.parametrize(
    ("backend", "stack", "marks"),
    [
        ("jax", "jax", RULES),
        ("torch", "torch-tpu", RULES),
        # AutoGraph takes the branch into the graph.
        ("tensorflow", "tensorflow", ["shape", "read"]),
    ],
)
def test_the_backend_decides(tmp_path, backend, stack, marks):
    text = CHOICE.format(backend) + MODEL
    assert check(Tree(tmp_path, {"net.py": text})) == ([f"tpu-v5e:{stack}"], expected(text, *marks))


@pytest.mark.parametrize(
    "choice",
    [
        "import os\nos.environ.setdefault('KERAS_BACKEND', 'jax')",
        "from os import environ\nenviron.update(KERAS_BACKEND='jax')",
        "import os\nos.environ.update({'KERAS_BACKEND': 'jax'})",
        "import os\nNAME = 'jax'\nos.environ['KERAS_BACKEND'] = NAME",
        "import os\nos.environ['KERAS_BACKEND'] = os.getenv('KERAS_BACKEND', 'jax')",
        "import keras\nkeras.config.set_backend('jax')",
        "import jax",
        CHOICE.format("jax") + "import tensorflow as tf\nimport torch",
    ],
)
def test_ways_to_choose(tmp_path, choice):
    text = f"{choice}\n{MODEL}"
    assert check(Tree(tmp_path, {"net.py": text})) == (["tpu-v5e:jax"], expected(text, *RULES))


def test_a_notebook_chooses_by_a_magic(tmp_path):
    tree = Tree(tmp_path, {"net.ipynb": notebook("%env KERAS_BACKEND=jax", MODEL)})
    assert check(tree) == (["tpu-v5e:jax"], expected(MODEL, *RULES))


def test_to_read_the_variable_is_no_choice(tmp_path):
    text = "import os\nprint(os.environ['KERAS_BACKEND'] == 'jax')\n" + MODEL
    assert check(Tree(tmp_path, {"net.py": text}))[0] == ["tpu-v5e:tensorflow"]


@pytest.mark.parametrize("imports", ["import net", ""], ids=["script", "module"])
def test_a_choice_holds_for_the_files_that_run_with_it(tmp_path, imports):
    files = {"net.py": MODEL, "other.py": MODEL, "train.py": "import choice\nimport net"}
    tree = Tree(tmp_path, files | {"choice.py": imports})
    assert check(tree, "net.py")[0] == ["tpu-v5e:tensorflow"]
    tree.write("choice.py", CHOICE.format("jax") + imports)
    assert check(tree, "net.py") == (["tpu-v5e:jax"], expected(MODEL, *RULES))
    assert check(tree, "other.py")[0] == ["tpu-v5e:tensorflow"]


def test_the_functions_of_a_scan_are_traced(tmp_path):
    text = CHOICE.format("jax") + (
        "from keras import ops\n"
        "def step(total, x):\n"
        "    return (total + x if x > 0 else total), x  # branch\n"
        "ops.scan(step, 0, ops.ones(4))\n"
    )
    assert check(Tree(tmp_path, {"net.py": text}))[1] == expected(text, "branch")


def test_a_flax_model_of_transformers_is_checked_for_jax(tmp_path):
    tree = Tree(tmp_path, {"net.py": "from transformers import AutoTokenizer, FlaxBertModel"})
    assert check(tree)[0] == ["tpu-v5e:jax"]
