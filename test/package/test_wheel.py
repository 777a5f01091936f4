"""The installed programs work with no toolchain, no compiler and an empty environment."""

import os
import platform
import re
import subprocess
import zipfile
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
# A root with only a C library, the installed environment and the project.
OLD_MACHINE = """
cd "$1"
mkdir lib64 env work proc dev tmp
ln -s lib64 lib
mount --bind "$2" lib64; mount --bind "$3" env; mount --bind "$4" work
mount --rbind /proc proc; mount --rbind /dev dev
shift 4
exec env -i ${ASAN_OPTIONS:+"ASAN_OPTIONS=$ASAN_OPTIONS"} "$(command -v unshare)" --root . "$@"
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


def test_libraries_on_the_search_path_do_not_replace_its_own(installed, project):
    (project / "others").mkdir()
    for library in installed.parent.glob("libexec/tensor-tidy/*.so*"):
        (project / "others" / library.name).write_text("no library")
    save(project / "loop.pt2", loop())
    environment = os.environ | {"LD_LIBRARY_PATH": str(project / "others")}
    for (program, *arguments), status in [
        (["tensor-tidy", "check", "net.cpp", "loop.pt2"], 1),
        (["tensor-tidy", "fix", "m.onnxtxt", "-o", "out.onnx"], 0),
        (["tensor-tidy-clangd", "--version"], 0),
    ]:
        command = [installed / program, *arguments]
        assert subprocess.run(command, cwd=project, env=environment).returncode == status


def test_what_is_bundled_has_its_licence(installed):
    licences = installed.parent / "share/tensor-tidy/licenses"
    listed = (licences / "BUNDLED").read_text()
    for name in ("onnx:", "libprotobuf", "onnxruntime", "llvmdev", "libstdcxx", "sysroot"):
        assert name in listed


def test_no_file_needs_more_than_glibc_2_28(wheel, installed):
    assert wheel.name.endswith(f"-manylinux_2_28_{platform.machine()}.whl")
    private = installed.parent / "libexec/tensor-tidy"
    binaries = [*installed.glob("tensor-tidy*"), *private.glob("*.so*")]
    with zipfile.ZipFile(wheel) as archive:
        packed = [name for name in archive.namelist() if archive.open(name).read(4) == b"\x7fELF"]
    assert len(packed) == len(binaries)
    for binary in binaries:
        headers = subprocess.check_output(["llvm-objdump", "-p", binary], text=True)
        for version in re.findall(r" GLIBC_(\S+)", headers):
            assert re.fullmatch(r"2\.(\d|1\d|2[0-8])(\.\d+)?", version), (binary, version)
        for library in re.findall(r"NEEDED +(\S+)", headers):
            is_glibc = re.match(r"ld-linux|lib(c|m|dl|rt|pthread)\.so", library)
            assert is_glibc or (private / library).exists(), (binary, library)


def test_it_runs_where_glibc_2_28_is_the_only_library(run, installed, project, tmp_path_factory):
    (libc,) = Path(HIDDEN[0]).glob("*-conda-linux-gnu/sysroot/lib64/libc-2.28.so")
    save(project / "loop.pt2", loop())

    def run_there(*command):
        folders = [tmp_path_factory.mktemp("root"), libc.parent, installed.parent, project]
        command = [*UNSHARE, "sh", "-ec", OLD_MACHINE, "-", *folders, *command]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.stdout + done.stderr

    assert "release version 2.28" in run_there("/lib64/libc.so.6")
    checked = run_there("/env/bin/tensor-tidy", "check", "/work/net.cpp", "/work/loop.pt2")
    assert "net.cpp:4" in checked and "error[data-dependent-control-flow]" in checked
    assert "verified: equal" in run_there(
        "/env/bin/tensor-tidy", "fix", "/work/m.onnxtxt", "-o", "/work/out.onnx"
    )
    assert "clangd version" in run_there("/env/bin/tensor-tidy-clangd", "--version")
