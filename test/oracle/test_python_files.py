"""Python scripts as people save them, and as they break them."""

import ast
import json
import random
from pathlib import Path

import pytest
from python_files import FIX, check, findings, places

SCRIPT = (Path(__file__).parents[2] / "examples/migrate/train.py").read_text()

SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "latin-1": lambda text: text.replace("one GPU", "un GPU privé").encode("latin-1"),
    "no last line end": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_findings_and_fixes_do_not_depend_on_how_it_is_saved(save, tmp_path):
    clean, other = tmp_path / "clean.py", tmp_path / "mon modèle.PY"
    clean.write_text(SCRIPT)
    other.write_bytes(save(SCRIPT))
    assert places(check(other)) == places(check(clean)) != []
    assert check(clean, *FIX).returncode == check(other, *FIX).returncode == 0
    assert other.read_bytes() == save(clean.read_text())
    assert clean.read_text().count("import torch_xla\n") == 1


BROKEN = {
    "bracket": "x = f(1,\ny = 2\n",
    "colon": "def f()\n    pass\n",
    "string": "x = 'open\n",
    "operator": "x = = 1\n",
    "no value": "x =\ny = 2\n",
    "stray letter": "print(x)s\n",
    "comma": "f(,)\n",
    "indent": "    x = 1\n",
    "python 2": "print 'text'\n",
    "backticks": "x = `y`\n",
    "condition": "if x and\n    y: pass\n",
    "no block": "if x:\ny = 2\n",
    "field": "x = f'{y'\n",
    "empty field": "x = f'{}'\n",
    "magic": "%time x\n",
    "arguments": "f(a=1, b)\n",
}


@pytest.mark.parametrize("code", BROKEN.values(), ids=BROKEN)
def test_a_syntax_error_gets_its_line_and_the_file_stays(code, tmp_path):
    path = tmp_path / "broken.py"
    path.write_text(text := "import torch\nx = x.cuda()\n" + code)
    done = check(path, *FIX)
    assert done.returncode == 2 and "line 3: syntax error" in done.stderr
    assert path.read_text() == text


@pytest.mark.parametrize(
    "code",
    ["x = " + "(" * 100_000, "x = " + "-" * 100_000 + "1", "x = 1" + " + 1" * 100_000, "#" * 9**8],
    ids=["brackets", "signs", "sum", "size"],
)
def test_what_is_past_a_limit_is_refused(code, tmp_path):
    (tmp_path / "big.py").write_text("import torch\n" + code)
    done = check(tmp_path / "big.py")
    assert done.returncode == 2 and "more than" in done.stderr


VALID = """\
type Rows[T] = list[T]
def f[T](a, /, b: T = 1, *rest: *Ts, c, **more) -> None:
    return *[None] * 3, *rest, *(a), margin *(b)
match x:
    case {"a": 1, **k} | Point(x=1) | [1, *_]: pass
try: pass
except* Error as e: pass
async def g():
    async with (a as b, c as d): await x[*a, ::2]
print(f"{x!r:>{w}} {"a" 'b'} {x=}", *a, **b) ; y = 1 + \\
    2
"""


def test_what_python_takes_is_no_error(tmp_path):
    ast.parse(VALID)
    (tmp_path / "valid.py").write_text("import torch\n" + VALID)
    standard_library = sorted(Path(ast.__file__).parent.glob("*.py"))
    done = check(tmp_path / "valid.py", *standard_library)
    complaints = [line for line in done.stderr.splitlines() if "is deprecated: Google" not in line]
    assert (done.returncode, complaints) == (0, [])


# Python 3.13 to 3.15, and older code that the grammar mistakes. `$` stands for a fault.
NEWER = """\
t"{a!r:>{b}} {$}" Rt'\\d{c=}'
try: pass
except A, B, C: $
except D, E,: pass
try: pass
except * F, G: $
lazy import a.b as c; lazy from . import d; $
lazy = $
[*$ for a in b], {*a.b for a in c}, f(*a() for a in b), (*[a] for a in b)
{**$ for a in b}
class A[T: int = bool, *Ts = *tuple[()], **P = [int]]: $
async def f[T = int](*a: *tuple[int], b: c[1:][::2].d() = 1) -> e[()]: $
type B[T = int] = list[T]; $
match *[a], *b:
    case -1 | +2 | {"a": [*_], **c} as d if $: pass
match[a]: b[c] or d = $
if a: b[0] = lambda: c[$]
match -a, print, exec, case, type(a).b, $
*[a, b], c = $
for *(a, b), c in *[1], *$: pass
a[*(1, 2), *[3]], f"{*[a], $ # why
}"
1if $else 0x1for 1.e-5j.real
if a:
\f\tif b:
\t \\
  $
größe = 名前 = $
"""


def test_the_newest_syntax_is_checked(tmp_path):
    (tmp_path / "new.py").write_text(
        "import torch\n" + NEWER.replace("$", "x.cuda()") + "for x in xs: model(x)\n"
    )
    lines = [number for number, line in enumerate(NEWER.split("\n"), 2) if "$" in line]
    assert [line for _, _, line in places(check(tmp_path / "new.py"))] == lines


# In the first three, the last byte of a character is that of a backslash.
ENCODED = {
    "shift_jis": "表",
    "big5": "功",
    "gbk": "昞",
    "EUC-KR": "이름",
    "iso2022_jp": "名前",
    "latin-1-unix": "größe",
    "cp1251": "имя",
    "mac_roman": "é",
    "koi8_r": "имя",
    "utf8": "é",
}


@pytest.mark.parametrize(("coding", "name"), ENCODED.items(), ids=ENCODED)
def test_a_coding_line_is_obeyed_and_kept(coding, name, tmp_path):
    def source(start, value):
        return (
            f"#!python\r\n# -*- coding: {coding} -*-\r\nimport torch{start}\r\n"
            f"'{name}', torch.ones({name}).{value}, '\\'{name}'  # {name}\r\n"
            f"class A(torch.nn.Module):\r\n  def forward(self, {name}): {name}.item()\r\n"
        ).encode(coding.removesuffix("-unix"))

    (path := tmp_path / "a.py").write_bytes(source("", "cuda()"))
    [left] = findings(check(path, *FIX))
    assert f"`{name}`" in left["message"]
    assert path.read_bytes() == source("\r\nimport torch_xla", "to(torch_xla.device())")


def test_a_file_that_would_not_keep_its_bytes_is_not_fixed(tmp_path):
    # The code page has two codes for this sign, and this is not the one that it is written with.
    text = b"# coding: cp932\nimport torch\ntorch.ones(2).cuda()  # \x87\x90\n"
    (path := tmp_path / "a.py").write_bytes(text)
    assert "cp932" in findings(check(path, *FIX))[0]["fix"]["reason"]
    assert path.read_bytes() == text


@pytest.mark.parametrize(
    ("text", "words"),
    [(b"# coding: klingon\n", "`klingon`"), (b"# coding=ascii\n\n'\xe9'\n", "line 3")],
)
def test_a_wrong_coding_line_is_an_error(text, words, tmp_path):
    (tmp_path / "a.py").write_bytes(text)
    done = check(tmp_path / "a.py")
    assert done.returncode == 2 and words in done.stderr


def test_utf_16_is_named(tmp_path):
    (tmp_path / "wide.py").write_text(SCRIPT, "utf-16")
    assert "UTF-16" in check(tmp_path).stderr


def test_a_folder_passes_over_other_python(tmp_path):
    (tmp_path / "old.py").write_text("print 'no framework'\n")
    (tmp_path / "env").mkdir()
    (tmp_path / "env" / "pyvenv.cfg").touch()
    for name in ("train.py", "env/tool.py"):
        (tmp_path / name).write_text(SCRIPT)
    files = json.loads(check(tmp_path).stdout)["files"]
    assert [Path(file["path"]).name for file in files] == ["train.py"]


@pytest.mark.parametrize("seed", range(40))
def test_a_mangled_script_that_python_takes_is_fixed_into_one(seed, tmp_path):
    chance = random.Random(seed)
    lines = SCRIPT.splitlines()
    for _ in range(12):
        trial = list(lines)
        trial.insert(chance.randrange(len(lines)), trial[index := chance.randrange(len(lines))])
        trial[index] += chance.choice(["", "  # note", "; pass", ";"])
        del trial[chance.randrange(len(trial))]
        try:
            ast.parse("\n".join(trial))
            lines = trial
        except SyntaxError:
            continue
    path = tmp_path / "mangled.py"
    path.write_text(text := "\n".join(lines))
    done = check(path, *FIX)
    assert done.returncode in (0, 1), done.stderr
    ast.parse(path.read_text())
    assert path.read_text().count("# note") == text.count("# note")
