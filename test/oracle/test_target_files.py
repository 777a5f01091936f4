"""Mistakes in target files, and the JSON Schema that describes the files."""

import json
import re
import tomllib
from pathlib import Path

import jsonschema
import pytest
from programs import tidy

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "schemas/target.json").read_text())
BASE = 'extends = "h100"\n'
LIMIT = BASE + '[[constraint]]\nops = ["Conv"]\n'

# The text, the line of the mistake, and its cause.
FORM_MISTAKES = [
    ("format = 2", 1, "reads only `format = 1`"),
    ('title = "x"', 1, "missing key `behaviour`"),
    (BASE + 'titel = "x"', 2, "unknown key `titel`; did you mean `title`?"),
    (BASE + "version = 11", 2, "expected a string"),
    (BASE + '[behaviour.host-sync]\neffect = "refuses"', 2, "missing key `cost`"),
    (BASE + "file.max-bytes = 9", 2, "expected a table"),
    (BASE + "file.max-ir-version.value = 0", 2, "expected a positive integer"),
    (BASE + "operators.opsets = [9]", 2, "expected [lowest, highest]"),
    (BASE + '[[dtypes]]\nnames = ["double"]\neffect = "accepts"', 3, "unknown type `double`"),
    (BASE + "[constraint]\nops = []", 2, "expected an array"),
    (BASE + "[[constraint]]\nops = []", 3, "at least one operator"),
    (LIMIT + 'message = "x"\neffect = "refuse"', 5, "did you mean `refuses`?"),
    (LIMIT + 'message = "x"\neffect = "accepts"', 5, "`operators.lifts`"),
    (LIMIT + 'dtypes.X = ["float"]', 4, "unknown type `float`"),
    (LIMIT + "attr.group = 1", 4, "expected a table"),
    (LIMIT + "require = 1", 4, "expected a string"),
]
MEANING_MISTAKES = [
    ('extends = "h900"', 1, "unknown target `h900`"),
    ('extends = "absent.toml"', 1, "cannot read absent.toml"),
    ('extends = "own.toml"', 1, "does a file extend itself?"),
    (BASE + 'include = ["own.toml"]', 2, "own.toml:1: unknown key `extends`"),
    (BASE + 'operators.list = [{support = "missing", names = ["topk"]}]', 2, "mean `TopK`?"),
    (BASE + '[[constraint]]\nops = [\n"Conv",\n"Comv"]', 5, "did you mean `Conv`?"),
    (BASE + '[[constraint]]\nops = ["*"]\nrank.X = [1, 2]', 4, "write `in0`"),
    (LIMIT, 2, "needs a `message`"),
    (LIMIT + "rank.X = [4, 3]", 4, "the lowest first"),
    (LIMIT + "rank.Z = [4, 4]", 4, "Conv: unknown operand `Z`"),
    (LIMIT + "attr.stride.in = [1]", 4, "did you mean `strides`?"),
    (LIMIT + 'require = [\n"rank(X) == 4",\n"rank(X) <"]', 6, "expected a name or a value"),
    (LIMIT + 'when = "group == 1"', 4, "`attr(group)`"),
    (LIMIT + "require = \"dtype(X) != 'half'\"", 4, "unknown type `half`"),
    (LIMIT + "require = \"producer(X) == 'Rleu'\"", 4, "did you mean `Relu`?"),
    (LIMIT + "require = \"rank(X) == '3'\"", 4, "`rank` never gives text"),
    (BASE + '[[constraint]]\nops = ["*", "Relu"]', 3, "stands alone"),
    (LIMIT + 'message = "x"\nsource = "rumour"', 5, "there is no [source.rumour]"),
]


def validate(text):
    jsonschema.validate(tomllib.loads(text), SCHEMA)


@pytest.mark.parametrize(("text", "line", "cause"), FORM_MISTAKES + MEANING_MISTAKES)
def test_a_mistake_gets_its_line_and_cause(tmp_path, text, line, cause):
    (tmp_path / "own.toml").write_text(text)
    result = tidy("targets", "own.toml", cwd=tmp_path)
    assert result.code == 2
    assert result.stderr.startswith(f"error: own.toml:{line}: ")
    assert cause in result.stderr


@pytest.mark.parametrize("text", [text for text, _, _ in FORM_MISTAKES])
def test_the_schema_finds_mistakes_of_form(text):
    with pytest.raises(jsonschema.ValidationError):
        validate(text)


@pytest.mark.parametrize("path", sorted(ROOT.glob("targets/stacks/*.toml")), ids=lambda p: p.stem)
def test_the_schema_takes_the_built_in_files(path):
    validate(path.read_text())


def test_the_manuals_example_works(tmp_path):
    example = re.search(r"```toml\n(.*?)```", (ROOT / "docs/target-files.md").read_text(), re.S)[1]
    validate(example)
    (tmp_path / "servers.toml").write_text(example)
    assert "value(K) <= 1024" in tidy("targets", "servers.toml", cwd=tmp_path).stdout


def test_a_huge_file_is_refused(tmp_path):
    (tmp_path / "own.toml").write_text(BASE + "#" * 4_000_000)
    assert "at most 4 MB" in tidy("targets", "own.toml", cwd=tmp_path).stderr


def test_a_key_of_very_many_parts_is_refused(tmp_path):
    (tmp_path / "own.toml").write_text(BASE + "a" + ".a" * 100_000 + " = 1")
    assert "own.toml:2: a line may have" in tidy("targets", "own.toml", cwd=tmp_path).stderr
