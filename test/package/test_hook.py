"""Real commits, through pre-commit."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

HOOKS = Path(__file__).parents[2] / ".pre-commit-hooks.yaml"


@pytest.fixture
def run(installed, project, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text("[user]\nname = Ann\nemail = ann@example.org\n")
    environment = {"HOME": str(home), "PATH": f"{installed}:{os.environ['PATH']}"}
    environment["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "")

    def run(command, status=0, cwd=project):
        done = subprocess.run(
            ["sh", "-ec", f"exec 2>&1; {command}"], cwd=cwd, env=environment, capture_output=True
        )
        assert done.returncode == status, done.stdout.decode()
        return done.stdout.decode()

    (project / ".gitignore").write_text("/libtorch/\n")
    (project / "plain.cpp").write_text("int main() {}\n")
    run("git init -q; pre-commit install")
    return run


def test_the_entry_from_init_blocks_until_the_model_is_fixed(run):
    run("tensor-tidy init; git add .pre-commit-config.yaml tensor-tidy.toml plain.cpp m.onnxtxt")
    assert "error[data-dependent-shape]" in run("git commit -m model", status=1)
    run("tensor-tidy fix m.onnxtxt --dim seq=8 -o 'static model.ONNX'; git rm -qf m.onnxtxt")
    assert "Passed" in run("git add *.ONNX; git commit -m model")


def test_the_published_hooks_block_fix_and_pass(run, project, tmp_path_factory):
    hooks = tmp_path_factory.mktemp("hooks")
    shutil.copy(HOOKS, hooks)
    run("git init -q; git add .; git commit -qm hooks; git tag v0", cwd=hooks)

    def use(hook):
        # With the program installed, `language: system` saves pre-commit from installing it.
        entry = f"{{repo: '{hooks}', rev: v0, hooks: [{{id: {hook}, language: system}}]}}"
        (project / ".pre-commit-config.yaml").write_text(f"repos: [{entry}]\n")
        run("git add .pre-commit-config.yaml net.cpp plain.cpp")

    use("tensor-tidy")
    assert "net.cpp:4" in run("git commit -m net", status=1)
    use("tensor-tidy-fix")
    assert "files were modified by this hook" in run("git commit -m net", status=1)
    assert "Passed" in run("git commit -am net")
    assert "torch::where" in run("git show HEAD:net.cpp")
    assert "tensor-tidy fix m.onnxtxt" in run("git add m.onnxtxt; git commit -m m", status=1)
