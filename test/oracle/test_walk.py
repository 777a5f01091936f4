"""Folders are walked as git would, against git itself, and what a walk leaves out is named."""

import json
import os
import random
import re
import shutil
import subprocess

import pytest
from programs import tidy

FOLDERS = ["", "a/", "b/", "a/a/", "a/B/", "b/a b/", "a/B/é/", "b/1/", "b/c /", "b/]/"]
FILES = ["m.onnx", "n1.onnx", "L.onnx", "#x.onnx", "!.onnx", "-.onnx", "[.onnx", "].onnx"]
NAMES = ["a", "b", "B", "*", "**", "***", "?", "m.onnx", "*.ONNX", "a b", "é", r"c\ ", r"\#x.onnx"]
NAMES += [r"\!*", r"\[*", "n[0-9].*", "*[[:digit:]].onnx"]
MEMBERS = ["a", "m", "]", "[", "-", "!", "^", "/", r"\]", r"\-", "a-m", "m-a", "A-a", "[.m.]", ":"]
MEMBERS += [f"[:{name}:]" for name in ("alpha", "digit", "lower", "upper", "punct", "xdigit")]


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Keeps this machine's configuration from git."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", str(folder / "system"))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM"):
        monkeypatch.delenv(name, raising=False)
    return folder


def level(rng):
    if rng.random() < 0.6:
        return rng.choice(NAMES)
    members = "".join(rng.choices(MEMBERS, k=rng.randint(1, 3)))
    return f"[{rng.choice(['', '', '!', '^'])}{members}]{rng.choice(['', '*', '*', '.onnx'])}"


def pattern(rng):
    text = "/".join(level(rng) for _ in range(rng.choice([1, 1, 1, 2, 3])))
    return rng.choice(["", "", "", "/", "!", "!/", "#"]) + text + rng.choice(["", "", "/", "  "])


def add_tree(root):
    for folder in FOLDERS:
        (root / folder).mkdir(exist_ok=True)
        for name in FILES:
            (root / folder / name).touch()


def add_patterns(path, rng):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = rng.choice(["\n", "\r\n"]).join([*(pattern(rng) for _ in range(rng.randrange(4))), ""])
    path.write_bytes(text.encode(rng.choice(["utf-8", "utf-8-sig"])))


def listed_by_git(folder):
    listing = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=folder)
    return sorted(name for name in listing.split("\0") if name.endswith(".onnx"))


def found(folder):
    report = tidy("check", "--force-exclude", "--format=json", cwd=folder).json()
    return [file["path"] for file in report["files"]]


@pytest.mark.parametrize("seed", range(60))
def test_the_files_are_those_that_git_lists(tmp_path, home, seed):
    rng = random.Random(seed)
    git("init", "-q", cwd=tmp_path)
    git("config", "core.ignoreCase", rng.choice(["true", "false"]), cwd=tmp_path)
    add_tree(tmp_path)
    for _ in range(rng.randrange(3)):
        git("add", f":(literal){rng.choice(FOLDERS)}{rng.choice(FILES)}", cwd=tmp_path)
    for name in [".gitignore", "a/.gitignore", ".git/info/exclude", home / ".config/git/ignore"]:
        add_patterns(tmp_path / name, rng)

    assert found(tmp_path) == listed_by_git(tmp_path)
    # A folder that is named is searched even if git ignores it.
    if subprocess.run(["git", "check-ignore", "--no-index", "-q", "a"], cwd=tmp_path).returncode:
        assert found(tmp_path / "a") == listed_by_git(tmp_path / "a")


@pytest.mark.parametrize("seed", range(10))
def test_with_no_repository_the_same_files_are_ignored(tmp_path, seed):
    rng = random.Random(seed)
    add_tree(tmp_path)
    for _ in range(10):
        for name in [".gitignore", "a/.gitignore"]:
            add_patterns(tmp_path / name, rng)
        ours = found(tmp_path)
        git("init", "-q", cwd=tmp_path)
        assert ours == listed_by_git(tmp_path)
        shutil.rmtree(tmp_path / ".git")


@pytest.mark.parametrize("seed", range(10))
def test_exclude_matches_what_git_would_ignore(tmp_path, seed):
    rng = random.Random(seed)
    git("init", "-q", cwd=tmp_path)
    add_tree(tmp_path)
    ignore_file = tmp_path / ".gitignore"
    for _ in range(15):
        patterns = [pattern(rng) for _ in range(rng.randint(1, 3))]
        (tmp_path / "tensor-tidy.toml").write_text(f"exclude = {json.dumps(patterns)}")
        ignore_file.write_text("\n".join(patterns))
        expected = listed_by_git(tmp_path)
        ignore_file.unlink()
        result = tidy("check", "--force-exclude", "--format=json", cwd=tmp_path)
        if refused := re.search(r"`(.*)`: (a `\[` is not closed|there is no class)", result.stderr):
            # To git, such a pattern matches nothing.
            ignore_file.write_text(refused[1].removeprefix("!"))
            assert len(listed_by_git(tmp_path)) == len(FOLDERS) * len(FILES)
        else:
            assert [file["path"] for file in result.json()["files"]] == expected, patterns


MODEL = '<ir_version: 10, opset_import: ["": 18]> g (float[2] x) => (float[2] y) { y = Neg(x) }'


def add_files(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(MODEL if name.endswith("txt") else "import torch\n")


def git(*arguments, cwd):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=cwd, text=True)


def checked(folder):
    report = tidy("check", "--format=json", cwd=folder).json()
    assert "skipped" not in report
    return {file["path"] for file in report["files"]}


@pytest.mark.parametrize("index", ["plain", "intended", "worktree", "nested", "submodule"])
def test_tracked_files_are_checked_wherever_they_are(tmp_path, index):
    root = tmp_path / "project"
    tracked = {"a.onnxtxt", f"out/{'long' * 50}/b.onnxtxt", "out/z.py", ".ci/c.py", "built/d.py"}
    add_files(root, tracked)
    (root / ".gitignore").write_text("*.onnxtxt\nout/\n")
    (root / "built/CMakeCache.txt").touch()
    git("init", "-q", cwd=root)
    git("add", "-f", *(["--intent-to-add"] if index == "intended" else []), ".", cwd=root)
    if index in ("worktree", "submodule"):
        git("commit", "-m", "all", cwd=root)
    if index == "worktree":
        git("worktree", "add", "../second", cwd=root)
        root = tmp_path / "second"
    add_files(root, ["loose.onnxtxt", "out/loose.py", ".ci/loose.py", "built/loose.py"])
    if index in ("nested", "submodule"):
        git("init", "-q", cwd=tmp_path)
        (tmp_path / ".gitignore").write_text("*.py\n")
        if index == "submodule":
            git("submodule", "add", "./project", "project", cwd=tmp_path)
            git("submodule", "absorbgitdirs", cwd=tmp_path)
        assert checked(tmp_path) == {f"project/{name}" for name in tracked}
    assert checked(root) == tracked
    assert checked(root / "out") >= {f"{'long' * 50}/b.onnxtxt"}


@pytest.mark.parametrize("place", ["system", "global", "xdg", "local", "worktree", "included"])
def test_the_excludes_file_is_the_one_that_git_is_told(tmp_path, home, place):
    add_files(tmp_path, ["good.py", "run1.py"])
    git("init", "-q", cwd=tmp_path)
    git("config", "extensions.worktreeConfig", "true", cwd=tmp_path)
    (home / ".config/git").mkdir(parents=True)
    (home / ".config/git/ignore").write_text("good.py\n")
    (home / "my ignores").write_text("run[[:digit:]].py\n")
    (home / ".gitconfig").write_text(f'[includeIf "gitdir:{tmp_path}/"]\npath = more\n')
    config = {
        "system": home / "system",
        "global": home / ".gitconfig",
        "xdg": home / ".config/git/config",
        "local": tmp_path / ".git/config",
        "worktree": tmp_path / ".git/config.worktree",
        "included": home / "more",
    }[place]
    git("config", "--file", config, "core.excludesFile", "~/my ignores", cwd=tmp_path)
    assert checked(tmp_path) == {"good.py"}


def test_a_named_folder_is_searched_though_git_ignores_it(tmp_path):
    add_files(tmp_path, ["runs/1/m.onnxtxt", "runs/1/old/net.py", "models/m.onnxtxt"])
    git("init", "-q", cwd=tmp_path)
    (tmp_path / ".gitignore").write_text("runs/\n*.onnxtxt\n")
    (tmp_path / "runs/1/.gitignore").write_text("old/\n")
    assert checked(tmp_path / "runs") == {"1/m.onnxtxt"}
    assert checked(tmp_path / "runs/1") == {"m.onnxtxt"}
    assert found(tmp_path) == found(tmp_path / "models") == []


def test_a_link_is_ignored_as_the_folder_that_it_stands_for(tmp_path):
    add_files(tmp_path, ["project/good.py", "disk/m.onnxtxt"])
    git("init", "-q", cwd=tmp_path / "project")
    (tmp_path / "project/data").symlink_to("../disk")
    (tmp_path / "project/.gitignore").write_text("data/\n")
    assert checked(tmp_path / "project") == {"good.py"}


def test_the_variables_of_a_hook_do_not_mislead_git(tmp_path, monkeypatch):
    add_files(tmp_path, ["sub/good.py", "sub/inner/.ci/tracked.py", "out/deep/net.py"])
    (tmp_path / ".gitignore").write_text("out/\n")
    git("init", "-q", cwd=tmp_path)
    git("init", "-q", cwd=tmp_path / "sub/inner")
    git("add", ".", cwd=tmp_path / "sub/inner")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / ".git"))
    monkeypatch.setenv("GIT_WORK_TREE", ".")
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / ".git/index"))
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    assert checked(tmp_path / "sub") == {"good.py", "inner/.ci/tracked.py"}
    assert checked(tmp_path / "out/deep") == {"net.py"}


def test_the_file_monitor_of_a_repository_is_not_run(tmp_path):
    add_files(tmp_path, ["sub/good.py", "sub/.ci/tracked.py"])
    git("init", "-q", cwd=tmp_path)
    git("add", ".", cwd=tmp_path)
    git("config", "core.fsmonitor", f"touch '{tmp_path}/ran' #", cwd=tmp_path)
    assert checked(tmp_path / "sub") == {"good.py", ".ci/tracked.py"}
    assert not (tmp_path / "ran").exists()
    git("ls-files", cwd=tmp_path)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("left_out", ["out/net.py", ".ci/net.py", "m.onnxtxt"])
@pytest.mark.parametrize("cause", ["git is not installed", "git says: "])
def test_with_no_answer_from_git_what_may_be_tracked_is_named(
    tmp_path, cause, left_out, monkeypatch
):
    add_files(tmp_path, ["good.py", "out/log.csv", ".github/ci.yml", ".venv/bin/tool.py"])
    (tmp_path / ".venv/pyvenv.cfg").touch()
    (tmp_path / ".gitignore").write_text("out/\n*.onnxtxt\n")
    git("init", "-q", cwd=tmp_path)
    if "installed" in cause:
        monkeypatch.setenv("PATH", str(tmp_path))
    else:
        (tmp_path / ".git/config").write_text("[")
    assert checked(tmp_path) == {"good.py"}
    add_files(tmp_path, [left_out])
    result = tidy("check", cwd=tmp_path)
    assert f"such as `{left_out.split('/')[0]}`" in result.stdout
    assert cause in result.stdout
    assert "Verdict: unknown" in result.stdout


def add_folder_past_the_longest_path(root):
    """Even the superuser cannot list it by its path."""
    folder = os.open(root, os.O_RDONLY)
    for _ in range(18):
        os.mkdir("d" * 250, dir_fd=folder)
        folder, parent = os.open("d" * 250, os.O_RDONLY, dir_fd=folder), folder
        os.close(parent)
    os.close(folder)


def add_damaged_index(root):
    git("init", "-q", cwd=root)
    add_files(root, [".ci/net.py"])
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


@pytest.fixture
def exports(tmp_path):
    git("init", "-q", cwd=tmp_path)
    (tmp_path / ".gitignore").write_text("*.onnxtxt\nruns/\n")
    add_files(tmp_path, ["out/export.py", "out/m.onnxtxt", "out/v1/m.onnxtxt"])
    add_files(tmp_path, ["out/runs/m.onnxtxt", "out/runs/copy.py", "out/.cache/m.onnxtxt"])
    add_files(tmp_path, ["out/runs/site-packages/m.onnxtxt"])
    return tmp_path


def skipped(folder, *arguments):
    report = tidy("check", "--format=json", *arguments, cwd=folder).json()
    paths = [each["path"] for each in report.get("skipped", [])]
    assert report["verdicts"] == {"generic-static": "unknown" if paths else "no-known-blocker"}
    return paths


def test_ignored_models_are_named_in_a_folder_that_is(exports):
    models = ["out/m.onnxtxt", "out/runs/m.onnxtxt", "out/v1/m.onnxtxt"]
    assert skipped(exports, "out") == skipped(exports, ".", "out") == models
    assert skipped(exports, "out", "out/m.onnxtxt", "out/runs") == models[2:]
    (exports / "tensor-tidy.toml").write_text('exclude = ["runs/", "/out/m.*"]')
    assert skipped(exports, "out") == models[2:]


def test_ignored_models_are_quiet_in_a_search_of_everything(exports):
    git("add", ".", cwd=exports)
    git("commit", "-m", "all", cwd=exports)
    for arguments in ([], ["."], [exports], ["--since=HEAD"], ["--force-exclude", "out"]):
        assert skipped(exports, *arguments) == []
    assert skipped(exports / "out") == []


@pytest.mark.parametrize("paths", [[], ["out"]])
def test_ignored_files_are_given_as_the_reason_that_there_is_nothing(exports, paths):
    (exports / "out/export.py").unlink()
    result = tidy("check", *paths, cwd=exports)
    assert result.code == 2
    assert "but what git ignores: `out/m.onnxtxt`, `out/runs/copy.py`" in result.stderr
    assert "Git ignores `out/m.onnxtxt`, " in tidy("init", cwd=exports).stdout
