"""Tests the cache of precompiled headers, with a tiny torch: header_cache.py FOLDER"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Whether the source has a finding depends on what `Input` was when the header was compiled.
HEADER = """#pragma once
namespace at {
struct Tensor { Tensor nonzero() const; };
}
struct Vector { at::Tensor nonzero() const; };
#include <input.h>
#ifdef PLAIN
#define CHOSEN Vector
#else
#define CHOSEN Input
#endif
using Chosen = CHOSEN;
"""
TENSOR = "using Input = at::Tensor;\n"
VECTOR = "using Input =   ::Vector;\n"
SOURCE = """#include <torch/torch.h>
struct Net { at::Tensor forward(Chosen x) { return x.nonzero(); } };
"""


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def finds(*flags, options=(), **variables):
    flags = ["-isystem", "first", "-isystem", "include", *flags]
    run = subprocess.run(
        ["tensor-tidy", "check", "net.cpp", "--format=json", *options, "--", *flags],
        env=os.environ | {"TENSOR_TIDY_CACHE": str(Path("cache").resolve())} | variables,
        capture_output=True,
    )
    assert run.returncode in (0, 1) and not run.stderr, run
    return bool(json.loads(run.stdout)["findings"])


def entries():
    return {path: path.stat().st_mtime_ns for path in Path("cache").glob("headers/*.pch")}


def test_reused_after_an_edit():
    assert finds()
    built = entries()
    write("net.cpp", "// An edit.\n" + SOURCE + "#define AFTERWARDS\n")
    assert finds()
    assert len(built) == 1 and entries() == built


def test_header_changed_with_its_size_and_time_kept():
    assert finds()
    before = os.stat("include/input.h")
    write("include/input.h", VECTOR)
    os.utime("include/input.h", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not finds()


def test_header_shadowed_in_a_new_folder():
    assert finds()
    write("first/input.h", VECTOR)
    assert not finds()


def test_header_shadowed_in_an_old_folder():
    os.mkdir("first")
    assert finds()
    write("first/input.h", VECTOR)
    assert not finds()
    os.remove("first/input.h")
    assert finds()


def test_flag():
    assert finds()
    assert not finds("-DPLAIN")
    assert finds()
    assert len(entries()) == 2


def test_macro_before_the_include():
    assert finds()
    write("net.cpp", "#define PLAIN\n" + SOURCE)
    assert not finds()
    write("net.cpp", "#define PLAIN\n#undef PLAIN\n" + SOURCE)
    assert finds()


def test_macro_in_a_header_of_the_project():
    write("net.cpp", '#include "config.h"\n' + SOURCE)
    write("config.h", "")
    assert finds()
    write("config.h", "#define PLAIN\n")
    assert not finds()


def test_macro_that_looks_like_an_include_guard():
    write("net.cpp", '#include "config.h"\n' + SOURCE)
    write("config.h", "#ifndef PLAIN\n#define PLAIN\n#endif\n")
    assert not finds(options=["--no-cache"])
    assert not finds()


def test_macro_in_a_forced_include():
    write("config.h", "")
    assert finds("-include", "config.h")
    write("config.h", "#define PLAIN\n")
    assert not finds("-include", "config.h")


def test_macro_in_another_library():
    write("net.cpp", "#include <other.h>\n" + SOURCE)
    write("include/other.h", "#define PLAIN\n")
    assert not finds(options=["--no-cache"])
    assert not finds()


def test_damaged_entry_is_rebuilt():
    assert finds()
    [entry] = entries()
    size = entry.stat().st_size
    for damaged in (entry, entry.with_suffix(".files")):
        os.truncate(damaged, 100)
        assert finds()
        assert entry.stat().st_size == size
    entry.unlink()
    assert finds() and entry.exists()


def test_size_cap_evicts_what_was_used_longest_ago():
    assert finds()
    [favourite] = built = entries()
    for number in range(2**20 // favourite.stat().st_size + 1):
        assert finds(f"-DN={number}", TENSOR_TIDY_CACHE_MB="1")
        assert finds(TENSOR_TIDY_CACHE_MB="1")
    assert sum(path.stat().st_size for path in entries()) <= 2**20
    assert entries()[favourite] == built[favourite]


def test_switched_off():
    assert finds(TENSOR_TIDY_CACHE_MB="0")
    assert finds(options=["--no-cache"])
    assert not Path("cache").exists()


def test_folder_cannot_be_made():
    write("cache", "a file")
    assert finds()


def test_concurrent_runs():
    flags = ["-DOTHER", "-DPLAIN"] * 4
    with ThreadPoolExecutor(len(flags)) as pool:
        assert list(pool.map(finds, flags)) == [True, False] * 4
    assert len(entries()) == 2


root = Path(sys.argv[1]).resolve()
failures = []
for name, test in [item for item in globals().items() if item[0].startswith("test_")]:
    (root / name).mkdir(parents=True)
    os.chdir(root / name)
    write("include/torch/torch.h", HEADER)
    write("include/input.h", TENSOR)
    write("net.cpp", SOURCE)
    try:
        test()
    except AssertionError as error:
        failures.append(f"{name}, line {error.__traceback__.tb_next.tb_lineno}: {error}")
sys.exit("\n".join(failures) or 0)
