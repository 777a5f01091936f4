"""The table of whole models, against a mock compiler."""

import subprocess
import sys
from pathlib import Path

import onnx.parser
import pytest
from programs import BIN, write

from utils.agreement.cards import Card
from utils.agreement.cases import is_held_out

ROOT = Path(__file__).parents[2]
MOCK = Path(__file__).with_name("mock_compiler.py")
HEADER = '<ir_version: 10, opset_import: ["" : 18]>'


def add(folder, name, nodes, options="--dim n=4", held_out=False, **more):
    names = (f"{name}{number}" for number in range(100))
    card = Card(next(n for n in names if is_held_out(n) == held_out), "", options, **more)
    model = card.model(folder / "corpus")
    model.parent.mkdir(parents=True, exist_ok=True)
    text = f"{HEADER} g (float[n] x) => (float[?] y) {{ {nodes} }}"
    write(onnx.parser.parse_model(text), model)
    card.write(folder / "corpus")
    return card


def models(folder, *options, program=BIN / "tensor-tidy"):
    command = [sys.executable, "-m", "utils.agreement", "--folder", folder, "models", MOCK]
    command += ["--corpus", folder / "corpus", "--program", program, *options]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    return done.stdout + done.stderr


def questions(folder):
    return len((folder / "models" / "mock_compiler.jsonl").read_text().splitlines())


def test_each_column_and_a_false_all_clear_are_counted(tmp_path):
    add(tmp_path, "plain", "y = Relu(x)")
    add(tmp_path, "folds", "s = Shape(x)\n n = Neg(s)\n a = Abs(n)\n y = Reshape(x, a)")
    add(tmp_path, "missed", "y = Sin(x)")
    output = models(tmp_path)
    assert output.endswith("| `hexagon:qnn` | 1.0 | 3 | 1 | 2 | 2 | 1 | 0 |\n"), output
    assert "not whole, false all-clear: left on the CPU: Sin" in output


def test_a_file_is_asked_about_once(tmp_path):
    add(tmp_path, "one", "y = Relu(x)")
    add(tmp_path, "twin", "y = Relu(x)")
    first = models(tmp_path, "--columns", "pinned", "fix")
    asked = questions(tmp_path)
    assert asked <= 2 and "| 2 | 2 | 2 | 0 | 0 |" in first
    assert models(tmp_path, "--columns", "pinned", "fix") == first
    assert questions(tmp_path) == asked
    add(tmp_path, "twin", "y = Sin(x)")
    assert "| 2 | 1 |" in models(tmp_path, "--columns", "pinned")
    assert questions(tmp_path) == asked + 1


def test_a_time_out_is_counted_apart_and_asked_again_only_with_more_time(tmp_path):
    add(tmp_path, "slow", "y = Tan(x)")
    for seconds, asked in ("0.2", 1), ("0.2", 1), ("0.4", 2):
        output = models(tmp_path, "--columns=pinned", "--seconds", seconds)
        assert "| 1 | 0 (1 timed out) |" in output
        assert questions(tmp_path) == asked


def test_held_out_models_are_only_counted(tmp_path):
    add(tmp_path, "open", "y = Relu(x)")
    add(tmp_path, "secret", "y = Sin(x)", held_out=True)
    output = models(tmp_path, "--held-out", "--columns=fix")
    assert output.splitlines()[2:] == ["| `hexagon:qnn` | 1.0 | 1 | 0 | 1 | 0 |"]
    assert "single held-out models" in models(tmp_path, "--held-out", "--only=secret")


def test_a_refusal_by_fix_is_not_whole(tmp_path):
    add(tmp_path, "wrong", "y = Relu(x)", "--dim n=4 --dim absent=1")
    output = models(tmp_path, "--columns=fix")
    assert "fix ended with 2" in output and output.endswith("| 1 | 0 | 0 | 0 |\n")


MOCK_FIX = """#!{python}
import json, shutil, sys
words = sys.argv
if {unequal} and "--no-verify" not in words:
    print('{{"refusals": [{{"reason": "y differs"}}]}}')
    sys.exit(3)
shutil.copy(words[2], words[words.index("-o") + 1])
shutil.copy("{tail}", words[words.index("--host-tail") + 1])
impacts = [{{"effect": "falls-back"}}]
path = words[words.index("{objected}") + 1]
print(json.dumps({{"findings": [{{"path": path, "message": "no Relu", "impacts": impacts}}]}}))
"""


@pytest.mark.parametrize(
    ("tail", "unequal", "objected", "expected"),
    [
        ("y = Abs(x)", False, "--host-tail", "| 1 | 1 | 0 | 0 |"),
        ("y = MatMul(x, x)", False, "--host-tail", "not whole: the tail holds MatMul"),
        ("y = Abs(x)", True, "--host-tail", "not whole: fix refused: y differs"),
        ("y = Abs(x)", False, "-o", "whole, false alarm: no Relu"),
        ("y = Abs(x)", False, "-o", "| 1 | 1 | 0 | 1 |"),
    ],
)
def test_a_result_must_be_verified_and_its_tail_light(tmp_path, tail, unequal, objected, expected):
    add(tmp_path, "detector", "y = Relu(x)", host_tail=True)
    tail = add(tmp_path, "tail", tail, held_out=True).model(tmp_path / "corpus")
    program = tmp_path / "fix"
    program.write_text(
        MOCK_FIX.format(python=sys.executable, tail=tail, unequal=unequal, objected=objected)
    )
    program.chmod(0o755)
    assert expected in models(tmp_path, "--columns=fix", program=program)


def test_pins_follow_the_options(tmp_path):
    def size(options):
        model = add(tmp_path, "model", "y = Relu(x)", options).pinned(tmp_path / "corpus")
        return model.graph.input[0].type.tensor_type.shape.dim[0].dim_value

    assert size("--pad past=7 --dim seq=1 --dim n=past+seq") == 8
    assert size("--input-shape x=5") == 5
    with pytest.raises(SystemExit, match="no option sizes axis 0 of x"):
        size("--dim other=1")
