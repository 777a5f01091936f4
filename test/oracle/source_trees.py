"""Projects of several source files, whose comments say what must be found on each line."""

import json
import os
import re
import subprocess
import textwrap
from pathlib import Path

from programs import BIN, HANG_SECONDS, Result

STAND_IN = Path(__file__).resolve().parents[1] / "Inputs/torch/include"
# `# !host-sync` asks for an error, and `// !host-sync:note` for a note.
MARK = re.compile(r" !([a-z-]{5,})(?::(\w+))?")


class Tree:
    """A repository. Unless it is given a cache, it shares one with the other tests of this run."""

    def __init__(self, folder, files, *, cache=None, torch=STAND_IN):
        self.folder = folder
        self.cache = cache or folder.parent / "cache"
        self.flags = ["-std=c++20", f"-isystem{torch}"]
        (folder / ".git").mkdir(parents=True)
        for name, text in files.items():
            self.write(name, text)
        if any(name.endswith(".cpp") for name in files):
            self.write_database()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(textwrap.dedent(text).lstrip("\n"))

    def read(self, name):
        return (self.folder / name).read_text()

    def names(self, *suffixes):
        paths = (path for path in self.folder.rglob("*") if path.suffix in suffixes)
        return sorted(str(path.relative_to(self.folder)) for path in paths)

    def write_database(self, *flags):
        compiler = f"{os.environ['TENSOR_TIDY_TOOLCHAIN']}/bin/clang++"
        entries = [
            {
                "directory": str(self.folder),
                "file": name,
                "arguments": [compiler, *self.flags, *flags, "-c", name],
            }
            for name in self.names(".cpp")
        ]
        self.write("compile_commands.json", json.dumps(entries))

    def run(self, *arguments):
        done = subprocess.run(
            [BIN / "tensor-tidy", "check", *arguments],
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS,
            cwd=self.folder,
            env=os.environ | {"TENSOR_TIDY_CACHE": str(self.cache)},
        )
        assert done.returncode in (0, 1, 2), done.stderr
        return Result(done.returncode, done.stdout, done.stderr)

    def report(self, *arguments):
        return self.run("--format=json", *arguments).json()

    def found(self, *arguments):
        return places(self.report(*arguments))

    def marked(self):
        return sorted(
            (name, number, rule, severity or "error")
            for name in self.names(".py", ".cpp", ".h")
            for number, line in enumerate(self.read(name).splitlines(), 1)
            for rule, severity in MARK.findall(line)
        )


def places(report):
    return sorted((f["path"], f["line"], f["rule"], f["severity"]) for f in report["findings"])


def errors(report):
    return {file["path"]: file["error"] for file in report["files"] if "error" in file}


def verdicts(report):
    """Those of the files that were checked, for the only target."""
    checked = (file for file in report["files"] if "error" not in file)
    return {file["path"]: verdict for file in checked for verdict in file["verdicts"].values()}
