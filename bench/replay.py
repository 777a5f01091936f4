"""Replays a repository's commits through the hook: replay.py CLONE [--target T] [--since]

Each is a real `git commit` with pre-commit installed, in a scratch repository. The baseline is
recorded before the first, and again after each block, as by a team that accepts the finding. The
findings of each block are printed, for judging whether the commit brought them.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BASELINE = "tensor-tidy-baseline.json"
HOOKS = ".pre-commit-config.yaml"
PROGRAMS = Path(__file__).resolve().parents[1] / "build" / "bin"


def git(folder: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", folder, *arguments], text=True)


def copy_changes(clone: Path, before: str, commit: str, folder: Path) -> None:
    """Leaves out the project's own hooks, and the large files that a partial clone lacks."""
    fields = git(clone, "diff-tree", "-r", "-z", "--no-renames", before, commit).split("\0")
    changes = [(head.split(), name) for head, name in zip(fields[::2], fields[1::2], strict=False)]
    for _, name in changes:
        if name != HOOKS and (folder / name).is_file():
            (folder / name).unlink()
    for (_, mode, _, blob, _), name in changes:
        if name == HOOKS or not mode.startswith("100"):
            continue
        read = subprocess.run(["git", "-C", clone, "cat-file", "blob", blob], capture_output=True)
        if read.returncode == 0:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(read.stdout)


class Team:
    def __init__(self, folder: Path, targets: list[str], uses_since: bool) -> None:
        self.folder = folder
        self.uses_since = uses_since
        git(folder, "init", "-q")
        git(folder, "config", "user.name", "Replay")
        git(folder, "config", "user.email", "replay@example.invalid")
        self.run("tensor-tidy", "init", *(f"--target={target}" for target in targets))
        if uses_since:
            hooks = folder / HOOKS
            hooks.write_text(
                hooks.read_text().replace("--force-exclude", "--force-exclude --since=HEAD")
            )
        self.accept()
        self.run("pre-commit", "install")

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def accept(self) -> None:
        if not self.uses_since:
            self.run("tensor-tidy", "check", "--write-baseline", BASELINE)
        git(self.folder, "add", "--all", "--force")
        git(self.folder, "commit", "-q", "--allow-empty", "--no-verify", "-m", "Accept")

    def blockers(self) -> list[str]:
        """What the hook has refused the staged files for, one to a line."""
        names = git(self.folder, "diff", "--cached", "--name-only", "--diff-filter=d", "-z")
        sources = [name for name in names.split("\0") if name.endswith((".py", ".ipynb", ".cpp"))]
        since = ["--since=HEAD"] if self.uses_since else []
        done = self.run(
            "tensor-tidy", "check", "--force-exclude", "--format=json", *since, *sources
        )
        report = json.loads(done.stdout)
        errors = [f"{file['path']}: {file['error']}" for file in report["files"] if "error" in file]
        return errors + [
            "{path}:{line}: {rule}: {message}".format(**finding)
            for finding in report["findings"]
            if finding["severity"] != "note"
        ]


def replay(clone: Path, commits: list[str], team: Team) -> None:
    seconds = []
    blocks = findings = 0
    for before, commit in zip(commits, commits[1:], strict=False):
        copy_changes(clone, before, commit, team.folder)
        git(team.folder, "add", "--all", "--force")
        start = time.perf_counter()
        done = team.run("git", "commit", "-q", "--allow-empty", "-m", commit)
        if "(no files to check)" not in done.stderr:
            seconds.append(time.perf_counter() - start)
        if done.returncode != 0:
            lines = team.blockers()
            blocks += 1
            findings += len(lines)
            print(git(clone, "log", "-1", "--format=%h %s", commit).strip(), *lines, sep="\n    ")
            team.accept()
    print(
        f"{len(commits) - 1} commits, {len(seconds)} with files to check; {blocks} blocked, for "
        f"{findings} findings; a commit takes {statistics.median(seconds) * 1000:.0f} ms at the "
        f"median, and {max(seconds) * 1000:.0f} ms at most"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--target", action="append", help="default: tpu-v6e")
    parser.add_argument("--last", default="HEAD", help="the last commit to replay")
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("--since", action="store_true", help="--since=HEAD, in place of a baseline")
    parser.add_argument("--programs", type=Path, default=PROGRAMS)
    options = parser.parse_args()
    history = git(options.clone, "rev-list", "--first-parent", "--reverse", options.last).split()
    commits = history[-options.commits - 1 :]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PATH"] = f"{options.programs.resolve()}:{os.environ['PATH']}"
        os.environ["TENSOR_TIDY_CACHE"] = os.environ["PRE_COMMIT_HOME"] = f"{scratch}/cache"
        folder = Path(scratch) / "project"
        folder.mkdir()
        empty_tree = git(options.clone, "hash-object", "-t", "tree", os.devnull).strip()
        copy_changes(options.clone, empty_tree, commits[0], folder)
        replay(options.clone, commits, Team(folder, options.target or ["tpu-v6e"], options.since))


if __name__ == "__main__":
    main()
