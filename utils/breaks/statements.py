"""The unit of every count: a statement, or the header of a compound one."""

import ast
from pathlib import Path

from .records import Lines, Place


class Statements:
    """Reads the files under a folder as they are asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.trees: dict[str, ast.Module] = {}
        self.known: dict[Place, Place] = {}

    def tree(self, path: str) -> ast.Module:
        if path not in self.trees:
            self.trees[path] = ast.parse((self.folder / path).read_bytes())
        return self.trees[path]

    def around(self, path: str, line: int) -> list[ast.AST]:
        """The module, and the statements that hold a line, from the outermost."""
        chain: list[ast.AST] = [self.tree(path)]
        while True:
            for child in ast.iter_child_nodes(chain[-1]):
                if isinstance(child, ast.match_case):
                    first, last = child.pattern.lineno, child.body[-1].end_lineno
                elif isinstance(child, ast.stmt | ast.ExceptHandler):
                    first, last = child.lineno, child.end_lineno
                else:
                    continue
                if first <= line <= (last or first):
                    chain.append(child)
                    break
            else:
                return chain

    def of(self, path: str, line: int) -> Place:
        if (path, line) not in self.known:
            self.known[path, line] = path, getattr(self.around(path, line)[-1], "lineno", line)
        return self.known[path, line]

    def of_all(self, lines: Lines) -> set[Place]:
        return {self.of(path, line) for path, numbers in lines.items() for line in numbers}

    def text(self, path: str, line: int) -> str:
        return (self.folder / path).read_bytes().splitlines()[line - 1].decode().strip()
