"""Installing from the repository: with a ready wheel nothing is compiled, and else it says so."""

import fcntl
import functools
import http.server
import json
import os
import platform
import pty
import re
import shutil
import socket
import subprocess
import sys
import termios
import threading
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PIP_WHEEL = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir=out"]


class Clone:
    """A repository of this source, and a user with no index and no toolchain."""

    def __init__(self, source, home):
        self.home, self.folder = home, home / "repository"
        shutil.copytree(source, self.folder)
        self.url = f"git+file://{self.folder}"
        self.environment = {
            "HOME": str(home),
            "PATH": os.environ["PATH"],
            "PIP_NO_INDEX": "1",
            "PIP_CONFIG_FILE": os.devnull,
            "PYTHONDONTWRITEBYTECODE": "1",
            "TENSOR_TIDY_CACHE": "/dev/null/no toolchain can be made here",
        }
        (home / ".gitconfig").write_text("[user]\nname = Ann\nemail = ann@example.org\n")

    def start(self, command, variables=None, **options):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "cwd": self.home}
        environment = self.environment | {k: str(v) for k, v in (variables or {}).items()}
        # With no terminal, whatever the tests run in.
        return subprocess.Popen(
            command, env=environment, text=True, start_new_session=True, **defaults | options
        )

    def run(self, command, succeeds=True, **variables):
        process = self.start(command, variables)
        output = process.communicate()[0]
        assert (process.returncode == 0) == succeeds, output
        return output

    def commit(self):
        self.run(["sh", "-ec", "cd repository; git add -A; git commit -qm change"])

    def edit(self, path):
        with (self.folder / path).open("a") as file:
            file.write("\n")
        self.commit()

    def tool(self, name, *arguments, **options):
        script = self.folder / "utils/wheel" / name
        return self.run([sys.executable, script, *arguments], **options).splitlines()[-1]

    def small_build(self):
        """A build folder whose program is quick to pack."""
        (self.home / "cmake_install.cmake").write_text(
            f'file(INSTALL "{shutil.which("true")}" DESTINATION "${{CMAKE_INSTALL_PREFIX}}/bin")'
        )
        return self.home

    def small_wheel(self):
        return Path(self.tool("backend.py", self.small_build(), self.home / "dist"))

    def wheel_that_pip_gets(self, **variables):
        shutil.rmtree(self.home / "out", ignore_errors=True)
        assert "compil" not in self.run([*PIP_WHEEL, self.url], **variables)
        (wheel,) = (self.home / "out").iterdir()
        return wheel.read_bytes()

    def failure(self, **variables):
        return self.run([*PIP_WHEEL, self.url], succeeds=False, **variables)

    def use_hook(self, hook, more=""):
        revision = self.run(["git", "-C", self.folder, "rev-parse", "HEAD"]).strip()
        entry = f"{{repo: '{self.folder}', rev: '{revision}', hooks: [{{id: {hook}, {more}}}]}}"
        (self.home / ".pre-commit-config.yaml").write_text(f"repos: [{entry}]\n")
        self.run(["git", "init", "-q"])


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file() and not name.startswith("test/"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    commit = "git init -q; git add .; git -c user.name=A -c user.email=a@example.org commit -qm all"
    subprocess.run(["sh", "-ec", commit], cwd=folder, check=True)
    return folder


@pytest.fixture
def clone(source, tmp_path):
    return Clone(source, tmp_path)


@pytest.fixture
def unreleased(clone):
    clone.edit("CMakeLists.txt")
    return clone


@pytest.fixture
def server(tmp_path):
    """The URL of the test's folder."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_both_hooks_run_from_a_wheel_at_hand(clone, project, wheel):
    setting = f"additional_dependencies: ['--config-settings=wheel={wheel}']"
    clone.use_hook("tensor-tidy", setting)
    clone.run(["sh", "-ec", "pre-commit install; git add .pre-commit-config.yaml net.cpp"])
    assert "net.cpp:4" in clone.run(["git", "commit", "-m", "net"], succeeds=False)
    clone.use_hook("tensor-tidy-fix", setting)
    assert "files were modified" in clone.run(["git", "commit", "-am", "net"], succeeds=False)
    assert "Passed" in clone.run(["git", "commit", "-am", "net"])


def test_a_git_url_gives_the_module(clone, project, wheel):
    install = [sys.executable, "-m", "pip", "install", "--target=packages", clone.url]
    clone.run(install, PIP_FIND_LINKS=wheel.parent)
    script = "import tensor_tidy; print(repr(tensor_tidy.check('m.onnxtxt')))"
    output = clone.run([sys.executable, "-c", script], PYTHONPATH="packages")
    assert output == "<Report: error[data-dependent-shape]>\n"


def test_the_wheel_of_this_revision_is_picked_among_others(unreleased, server):
    unreleased.small_wheel()
    unreleased.edit("docs/rules/host-sync.md")
    wheel = unreleased.small_wheel()
    unreleased.edit("docs/usage.md")  # No part of the wheel.
    assert len(os.listdir(wheel.parent)) == 2
    shutil.copytree(wheel.parent, unreleased.home / "simple/tensor-tidy")
    for variables in (
        {"TENSOR_TIDY_WHEEL": wheel},
        {"TENSOR_TIDY_WHEEL": wheel.parent},
        {"TENSOR_TIDY_WHEEL": f"{server}/dist/{wheel.name.replace('+', '%2B')}"},
        {"PIP_INDEX_URL": f"{server}/simple", "PIP_NO_INDEX": 0},
    ):
        assert unreleased.wheel_that_pip_gets(**variables) == wheel.read_bytes()


def test_a_named_wheel_that_will_not_do_is_an_error_that_says_why(unreleased, server):
    older = unreleased.small_wheel()
    unreleased.edit("tools/tensor-tidy/Main.cpp")
    wheel = unreleased.small_wheel()
    data = wheel.read_bytes()

    def copy(name, content=data):
        folder = unreleased.home / f"case {len(os.listdir(unreleased.home))}"
        folder.mkdir()
        (folder / name).write_bytes(content)
        return folder / name

    foreign = copy(wheel.name.replace(platform.machine(), "s390x"))
    cases = [
        (older, r"it is version \S+, and this revision is "),
        (copy(wheel.name, older.read_bytes()), "built from other source"),
        (foreign, "it is for manylinux_2_.*_s390x, and this machine is"),
        (foreign.parent, "has no wheel of tensor-tidy.*\n.*s390x"),
        (copy(re.sub(r"linux_2_\d+", "linux_2_99", wheel.name)), "it needs glibc 2.99"),
        (copy(wheel.name, data[:-100]), "damaged or incomplete"),
        (copy(wheel.name, data[:200] + bytes(50) + data[250:]), "damaged or incomplete"),
        (copy("latest.whl"), "keep the name"),
        (wheel.parent / "absent.whl", "does not exist"),
        ("dist", "relative path"),
        (f"{server}/{wheel.name}", "cannot download .*404"),
    ]
    script = "import sys; sys.path[0] = 'repository/utils/wheel'; import backend; "
    command = [sys.executable, "-c", script + "backend.build_wheel('.')"]
    for place, reason in cases:
        output = unreleased.run(command, succeeds=False, TENSOR_TIDY_WHEEL=place)
        assert re.search(reason, output) and "Traceback" not in output, output
    assert "it is for manylinux" in unreleased.failure(TENSOR_TIDY_WHEEL=foreign)


def test_a_release_is_used_by_its_own_source_alone(clone, server):
    version = clone.small_wheel().name.split("-")[1].split("+")[0]
    clone.edit("CMakeLists.txt")
    assert "other source" in clone.tool("release.py", "check", f"v{version}", succeeds=False)
    tag = clone.tool("release.py", "pin", clone.small_build(), f"v{version}", server)
    clone.commit()
    (wheel,) = (clone.home / tag).iterdir()
    released = wheel.read_bytes()
    assert wheel.name.startswith(f"tensor_tidy-{version}-")
    clone.run([sys.executable, clone.folder / "utils/wheel/release.py", "check", tag, wheel])
    assert "is not v" in clone.tool("release.py", "check", "v99", succeeds=False)
    assert clone.wheel_that_pip_gets() == released

    # Another file of that name, on an index or in the release.
    other = Path(shutil.copytree(wheel.parent, clone.home / "index"), wheel.name)
    with zipfile.ZipFile(other, "a") as archive:
        archive.writestr("more.py", "")
    assert clone.wheel_that_pip_gets(PIP_FIND_LINKS=other.parent) == released
    assert "is not the file" in clone.tool("release.py", "check", tag, other, succeeds=False)
    shutil.copy(other, wheel)
    assert "is not the released file" in clone.failure()

    # A mirror serves where the release cannot be reached.
    other.write_bytes(released)
    wheel.unlink()
    assert clone.wheel_that_pip_gets(PIP_FIND_LINKS=other.parent) == released

    wheel.write_bytes(released)
    clone.edit("targets/frameworks/" + os.listdir(ROOT / "targets/frameworks")[0])
    output = clone.failure(PIP_FIND_LINKS=other.parent)
    assert "is not a release" in output and f"only of {version}" in output
    assert "other source" in clone.tool("release.py", "check", tag, succeeds=False)


@pytest.mark.parametrize("installer", ["pip", "pre-commit"])
@pytest.mark.parametrize("on_terminal", [True, False])
def test_it_says_that_it_compiles_before_it_does(clone, installer, on_terminal):
    # This build goes on until the test has seen the notice.
    gate = clone.home / "gate"
    os.mkfifo(gate)
    (clone.folder / "tools/dev").write_text(f"#!/bin/sh\ntimeout 120 cat '{gate}'\nexit 1\n")
    clone.commit()
    clone.use_hook("tensor-tidy")
    command = [*PIP_WHEEL, clone.url] if installer == "pip" else ["pre-commit", "install-hooks"]
    ours, theirs = pty.openpty() if on_terminal else os.pipe()
    take_terminal = functools.partial(fcntl.ioctl, theirs, termios.TIOCSCTTY, 0)
    process = clone.start(
        command, stdout=theirs, stderr=theirs, preexec_fn=take_terminal if on_terminal else None
    )
    os.close(theirs)
    with open(ours) as screen:
        shown = ""
        for line in screen:
            shown += line
            if "Compiling now" in line:
                break
        assert "minutes" in shown and "TENSOR_TIDY_WHEEL=" in shown, shown
        assert "error" not in shown, shown
        gate.write_text("")
        process.wait()


def test_where_nothing_can_be_said_it_stops_and_says_that(unreleased):
    # As in an editor that starts git: there is no terminal, and a socket cannot be opened again.
    ours, theirs = socket.socketpair()
    with ours, theirs:
        process = unreleased.start([*PIP_WHEEL, unreleased.url], stdout=theirs)
        theirs.close()
        assert "To compile it all the same, set TENSOR_TIDY_WHEEL=build" in ours.makefile().read()
        assert process.wait() != 0
    assert "compiling failed" in unreleased.failure(TENSOR_TIDY_WHEEL="build")


def test_the_fingerprint_covers_all_that_the_programs_are_built_from(build):
    script = "import json, revision; print(json.dumps(list(map(str, revision.sources()))))"
    listed = subprocess.check_output([sys.executable, "-Bc", script], cwd=ROOT / "utils/wheel")
    read = set()
    for tool in (["inputs", "programs"], ["deps"], ["query", "build.ninja"]):
        output = subprocess.check_output(["ninja", "-t", *tool], cwd=build, text=True)
        read |= {Path(os.path.normpath(build / line.strip(" |"))) for line in output.splitlines()}
    ours = {path for path in read if path.is_relative_to(ROOT) and path.is_file()}
    assert ROOT / "docs/rules/host-sync.md" in ours and ROOT / "driver/Options.h" in ours
    missed = ours - set(map(Path, json.loads(listed)))
    unshipped = (ROOT / "build", ROOT / "test", ROOT / "examples")
    assert not {path for path in missed if not any(map(path.is_relative_to, unshipped))}
