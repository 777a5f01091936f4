"""Follows a page of the manual as its reader would, and fails where the page is wrong.

| On the page | The reader |
|---|---|
| A `console` block | Runs each line after `$ `, and expects the lines below it. `...` is any text |
| `# exit status N` after a command | Expects that, and otherwise 0 |
| A `diff` block | Makes that edit |
| A `python` or `cpp` block | Finds that code in one of the working folder's files |
| A `sh` block | Passes over it, since it installs something |
"""

import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path

SUFFIXES = {"python": "py", "cpp": "cpp"}


def parts(page: str) -> Iterator[tuple[str, str]]:
    """Each fenced block with its language, and the `prose` between them."""
    for found in re.finditer(r"^```(\w*)\n(.*?)^```\n|(?:(?!```)[^\n]*\n)+", page, re.M | re.S):
        yield ("prose", found[0]) if found[1] is None else (found[1], found[2])


def fits(shown: str, actual: str) -> bool:
    """`...` on a line of its own stands for any lines, and elsewhere for a part of one line."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r" *\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, actual) is not None


class Reader:
    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        self.folder = folder
        self.environment = environment
        self.commands = 0

    def follow(self, page: str) -> None:
        for kind, text in parts(page):
            self.take(kind, text)
        assert self.commands, "the page has no commands"

    def take(self, kind: str, text: str) -> None:
        match kind:
            case "console":
                before, *steps = re.split(r"^\$ ", text, flags=re.M)
                assert not before, f"no command gives this output:\n{before}"
                for step in steps:
                    self.run(*step.split("\n", 1))
            case "diff":
                self.edit(text)
            case "python" | "cpp":
                files = self.folder.glob(f"*.{SUFFIXES[kind]}")
                assert any(text in file.read_text() for file in files), f"no file has:\n{text}"
            case "sh":
                assert not re.search(r"^tensor-tidy ", text, re.M), f"nothing runs:\n{text}"
            case _:
                assert kind == "prose", f"nothing tests this `{kind}` block:\n{text}"

    def run(self, command: str, shown: str) -> None:
        self.commands += 1
        place = Path(self.environment["HOME"]) / ".working-folder"
        remember = shlex.quote(f"pwd > {shlex.quote(str(place))}")
        done = subprocess.run(
            ["bash", "-c", f"exec 2>&1; trap {remember} EXIT\n{command}"],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.folder = Path(place.read_text().rstrip("\n"))
        status = re.search(r"# exit status (\d+)$", command)
        story = f"$ {command}\nexited with {done.returncode}, and printed:\n{done.stdout}"
        assert done.returncode == (int(status[1]) if status else 0), story
        assert fits(shown, done.stdout), f"{story}\nThe page shows:\n{shown}"

    def edit(self, diff: str) -> None:
        """The diff has a `--- FILE` line, and then hunks with a bare `@@` between them."""
        header, hunks = diff.split("\n", 1)
        path = self.folder / header.removeprefix("--- ")
        for hunk in hunks.split("@@\n"):
            lines = hunk.splitlines(keepends=True)
            old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
            text = path.read_text()
            assert text.count(old) == 1, f"{path.name} should have this once:\n{old}"
            path.write_text(text.replace(old, new))
