"""The installed programs work with no toolchain, no compiler and an empty environment."""

import os
import subprocess
from pathlib import Path

import pytest

from utils.archives import loop, save

# In a mount namespace, these look empty, and the compiler is gone.
HIDDEN = [os.environ["TENSOR_TIDY_TOOLCHAIN"], Path(__file__).parents[2], "/usr/include"]
HIDE = """
for folder in "$1" "$2" "$3"; do [ ! -d "$folder" ] || mount -t tmpfs none "$folder"; done
[ ! -e /usr/bin/c++ ] || mount --bind /dev/null /usr/bin/c++
shift 3
exec env -i ${ASAN_OPTIONS:+"ASAN_OPTIONS=$ASAN_OPTIONS"} "$@"
"""
UNSHARE = ["unshare", "--map-root-user", "--mount", "--net"]


@pytest.fixture
def run(installed, project):
    if subprocess.run([*UNSHARE, "true"]).returncode != 0:
        pytest.skip("this machine allows no user namespace")

    def run(program, *arguments):
        command = [*UNSHARE, "sh", "-ec", HIDE, "-", *HIDDEN, installed / program, *arguments]
        return subprocess.run(command, cwd=project, capture_output=True, text=True)

    return run


def test_it_checks_and_fixes_a_model(run):
    assert "error[data-dependent-shape]" in run("tensor-tidy", "check", "m.onnxtxt").stdout
    fixed = run("tensor-tidy", "fix", "m.onnxtxt", "--dim=seq=8", "-o", "out.onnx", "--format=json")
    assert '"verified": true' in fixed.stdout, fixed.stderr
    assert run("tensor-tidy", "check", "out.onnx").returncode == 0


def test_it_finds_the_library_that_reads_archives(run, project):
    save(project / "loop.pt2", loop())
    assert "error[data-dependent-control-flow]" in run("tensor-tidy", "check", "loop.pt2").stdout


def test_it_checks_and_fixes_cxx(run, project):
    checked = run("tensor-tidy", "check", "net.cpp")
    assert "error[data-dependent-shape]" in checked.stdout, checked.stderr
    assert run("tensor-tidy", "check", "net.cpp", "--fix").returncode == 0
    assert "torch::where" in (project / "net.cpp").read_text()


def test_clangd_parses_with_the_bundled_headers(run, project):
    (project / "compile_flags.txt").write_text("-std=c++20\n-isystem\nlibtorch/include\n")
    done = run("tensor-tidy-clangd", "--check=net.cpp", "--check-locations=false")
    assert "All checks completed, 0 errors" in done.stderr, done.stderr
    assert "libexec/tensor-tidy/c++" in done.stderr


def test_what_is_bundled_has_its_licence(installed):
    licences = installed.parent / "share/tensor-tidy/licenses"
    listed = (licences / "BUNDLED").read_text()
    for name in ("onnx:", "libprotobuf", "onnxruntime", "llvmdev", "libstdcxx", "sysroot"):
        assert name in listed
