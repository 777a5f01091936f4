"""Folders are walked as git would, against git itself, and what a walk leaves out is named."""

import os
import random
import subprocess

import pytest
from programs import tidy

FOLDERS = ["", "a/", "b/", "a/a/", "a/b/", "b/a b/", "a/b/é/"]
FILES = ["m.onnx", "n1.onnx", "M.onnx", "#x.onnx"]
LEVELS = [
    "a",
    "b",
    "*",
    "**",
    "?",
    "m.onnx",
    "*.onnx",
    "n[0-9].*",
    "[!m]*",
    "a b",
    "é",
    r"\#x.onnx",
]


def pattern(rng):
    text = "/".join(rng.choices(LEVELS, k=rng.choice([1, 1, 2, 3])))
    return rng.choice(["", "", "/", "!", "!/", "#"]) + text + rng.choice(["", "", "/", " "])


@pytest.mark.parametrize("seed", range(60))
def test_the_files_are_those_that_git_lists(tmp_path, seed, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    rng = random.Random(seed)
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    for folder in FOLDERS:
        (tmp_path / folder).mkdir(exist_ok=True)
        for name in FILES:
            (tmp_path / folder / name).touch()
    for name in [".gitignore", "a/.gitignore", ".git/info/exclude", ".config/git/ignore"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        lines = [pattern(rng) for _ in range(rng.randrange(4))]
        (tmp_path / name).write_bytes(rng.choice(["\n", "\r\n"]).join([*lines, ""]).encode())

    for start in (tmp_path, tmp_path / "a"):
        # A folder that is named is searched even if git ignores it.
        if subprocess.run(["git", "check-ignore", "-q", start], cwd=tmp_path).returncode == 0:
            continue
        listing = ["git", "ls-files", "-z", "--others", "--exclude-standard", "*.onnx"]
        expected = subprocess.check_output(listing, cwd=start).decode().split("\0")[:-1]
        report = tidy("check", "--force-exclude", "--format=json", cwd=start).json()
        assert [file["path"] for file in report["files"]] == sorted(expected)


MODEL = '<ir_version: 10, opset_import: ["": 18]> g (float[2] x) => (float[2] y) { y = Neg(x) }'


def add_files(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(MODEL if name.endswith("txt") else "import torch\n")


def git(*arguments, cwd):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=cwd, check=True, capture_output=True)


def checked(folder):
    report = tidy("check", "--format=json", cwd=folder).json()
    assert "skipped" not in report
    return {file["path"] for file in report["files"]}


@pytest.mark.parametrize("index", ["2", "3", "4", "split", "sha256", "worktree", "nested"])
def test_tracked_files_are_checked_wherever_they_are(tmp_path, index, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    root = tmp_path / "project"
    tracked = {"a.onnxtxt", f"out/{'long' * 50}/b.onnxtxt", "out/z.py", ".ci/c.py", "built/d.py"}
    add_files(root, tracked)
    (root / ".gitignore").write_text("*.onnxtxt\nout/\n")
    (root / "built/CMakeCache.txt").touch()
    git("init", f"--object-format={'sha256' if index == 'sha256' else 'sha1'}", cwd=root)
    git("add", "-f", *(["--intent-to-add"] if index == "3" else []), ".", cwd=root)
    if index in ("4", "split"):
        git("update-index", "--index-version=4" if index == "4" else "--split-index", cwd=root)
    if index == "worktree":
        git("commit", "-m", "all", cwd=root)
        git("worktree", "add", "../second", cwd=root)
        root = tmp_path / "second"
    add_files(root, ["loose.onnxtxt", "out/loose.py", ".ci/loose.py", "built/loose.py"])
    if index == "nested":
        git("init", cwd=tmp_path)
        assert checked(tmp_path) == {f"project/{name}" for name in tracked}
    assert checked(root) == tracked
    assert checked(root / "out") >= {f"{'long' * 50}/b.onnxtxt"}


def add_folder_past_the_longest_path(root):
    """Even the superuser cannot list it by its path."""
    folder = os.open(root, os.O_RDONLY)
    for _ in range(18):
        os.mkdir("d" * 250, dir_fd=folder)
        folder, parent = os.open("d" * 250, os.O_RDONLY, dir_fd=folder), folder
        os.close(parent)
    os.close(folder)


def add_damaged_index(root):
    (root / ".git").mkdir()
    (root / ".git/index").write_bytes(b"DIRC\0\0\0\2\0\0\0\1")


def add_ignored_model(root):
    add_files(root, ["big.onnxtxt"])
    (root / ".gitignore").write_text("big.*\n")


POINTER = "version https://git-lfs.github.com/spec/v1\n"
# The name in the report, the exit status, and how to make it.
OBSTACLES = {
    "bad.py": (2, lambda root: (root / "bad.py").write_text("import torch\ndef f(:\n")),
    "bad.onnx": (2, lambda root: (root / "bad.onnx").touch()),
    "lfs.ipynb": (2, lambda root: (root / "lfs.ipynb").write_text(POINTER)),
    "gone.onnx": (2, lambda root: (root / "gone.onnx").symlink_to("nowhere")),
    "gone.cpp": (2, lambda root: (root / "gone.cpp").symlink_to("nowhere")),
    "d" * 250: (2, add_folder_past_the_longest_path),
    "unmounted": (0, lambda root: (root / "unmounted").symlink_to("../disk/models")),
    "linked": (0, lambda root: (root / "linked").symlink_to("..")),
    "kernel.cu": (0, lambda root: (root / "kernel.cu").write_text("#include <ATen/ATen.h>\n")),
    "net.cppm": (0, lambda root: (root / "net.cppm").write_text("#include <torch/torch.h>\n")),
    "big.onnxtxt": (0, add_ignored_model),
    ".git": (0, add_damaged_index),
}


@pytest.mark.parametrize("name", OBSTACLES, ids=lambda name: name[:12])
def test_what_was_not_checked_is_named_and_unknown(tmp_path, name):
    code, add = OBSTACLES[name]
    add_files(tmp_path, ["good.onnxtxt"])
    add(tmp_path)
    results = {
        form: tidy("check", f"--format={form}", cwd=tmp_path)
        for form in ("text", "concise", "json", "sarif", "github", "html")
    }
    assert all(name in each.stdout and each.code == code for each in results.values())
    for form in ("text", "concise"):
        assert "\nVerdict: unknown on generic-static (1 file not checked)" in results[form].stdout
    unknown = {"generic-static": "unknown"}
    assert results["json"].json()["verdicts"] == unknown
    assert results["sarif"].json()["runs"][0]["properties"]["verdicts"] == unknown
    assert "not checked" in results["github"].stdout
    assert ">unknown<" in results["html"].stdout

    if name != ".git":
        (tmp_path / "tensor-tidy.toml").write_text(f'exclude = ["{name}"]')
        assert checked(tmp_path) == {"good.onnxtxt"}


def test_a_link_to_what_is_checked_anyway(tmp_path):
    add_files(tmp_path, ["project/v2/m.onnxtxt", "store/n.onnxtxt"])
    (tmp_path / "project/latest").symlink_to("v2")
    assert checked(tmp_path / "project") == {"v2/m.onnxtxt"}
    (tmp_path / "project/store").symlink_to("../store")
    report = tidy("check", ".", "store", "--format=json", cwd=tmp_path / "project").json()
    assert report["verdicts"] == {"generic-static": "no-known-blocker"}


@pytest.mark.parametrize(
    ("name", "first_line", "is_python"),
    [
        ("gui.pyw", "", True),
        ("train", "#!/usr/bin/env python3", True),
        ("train", "#! /opt/env/bin/python3.13t -u\r", True),
        ("train", "#!/usr/bin/env -S uv run --script", True),
        ("train", "#!/opt/python3/bin/bash", False),
        ("NOTES", "python", False),
    ],
)
def test_python_under_other_names(tmp_path, name, first_line, is_python):
    add_files(tmp_path, ["good.py"])
    (tmp_path / name).write_text(f"{first_line}\nimport torch\nx = torch.ones(2).cuda()\n")
    assert checked(tmp_path) == {"good.py", *[name] * is_python}
    for paths in ([], [name]) if is_python else ():
        report = tidy("check", *paths, "--target=tpu-v5e", "--format=json", cwd=tmp_path).json()
        assert [(f["path"], f["line"]) for f in report["findings"]] == [(name, 3)]


@pytest.mark.parametrize("hidden", ["deep/m.onnxtxt", "deep/net.py", "../further/m.onnxtxt"])
def test_a_link_is_named_only_if_it_may_hold_something_to_check(tmp_path, hidden):
    project, images = tmp_path / "project", tmp_path / "images"
    add_files(tmp_path, ["project/good.py", "images/a.jpg", "further/b.jpg"])
    (images / "download.py").write_text("import urllib\n")
    (images / "again").symlink_to(".")
    (images / "more").symlink_to("../further")
    (project / "data").symlink_to(images)
    (project / "latest").symlink_to("runs/deleted")
    (project / ".#good.py").symlink_to("me@desk.1")
    assert checked(project) == {"good.py"}
    add_files(images, [hidden])
    report = tidy("check", "--format=json", cwd=project).json()
    assert [entry["path"] for entry in report["skipped"]] == ["data"]
