"""Scores tensor-tidy against the real tracers, on the function bodies in probes/.

A probe fails if it runs eagerly but not under `jax.jit` or `tf.function(jit_compile=True)`. It is
flagged if its line has an error or a warning. A TensorFlow probe that compiles with a size from
data is not counted: XLA on the CPU bounds the size or compiles again for each value, which says
nothing of what a TPU does.
"""

import ast
import contextlib
import importlib.metadata
import importlib.util
import io
import json
import subprocess
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .calls import failure
from .frameworks import Table, load_jax, load_tensorflow

WORKS, UNCOUNTED = "works", "has a size from data"
GLOBALS = "\nSIZES = [1, 2, 3, 4]\nTABLE = np.array([0, 1, 2, 3])\n"
FLOATS, INTEGERS = [1.0, 2.0, 3.0, 4.0], [0, 1, 1, 3]
MATRIX = [[1.0 + (row == column) for column in range(4)] for row in range(4)]


def refusal(error: Exception, eager: Callable[..., object], operands: list[Any]) -> str:
    if broken := failure(eager, *operands):
        raise SystemExit(f"the probe {eager.__name__} fails even eagerly: {broken}")
    return type(error).__name__


def ask_jax(probe: Any) -> str:
    jax = load_jax()
    operands = [*map(jax.numpy.array, [FLOATS, MATRIX, INTEGERS]), 2, jax.random.key(0)]
    error = failure(probe.trace, *operands)
    return refusal(error, probe.__wrapped__, operands) if error else WORKS


def ask_tensorflow(probe: Any) -> str:
    tf = load_tensorflow()
    operands = list(map(tf.constant, [FLOATS, MATRIX, INTEGERS, 2]))
    if error := failure(probe, *operands):
        return refusal(error, probe.python_function, operands)
    results = tf.nest.flatten(probe.get_concrete_function(*operands).outputs)
    return WORKS if all(result.shape.is_fully_defined() for result in results) else UNCOUNTED


@dataclass(frozen=True)
class Framework:
    name: str
    package: str
    imports: str
    head: str
    ask: Callable[[Any], str]


FRAMEWORKS = [
    Framework(
        "jax",
        "jax",
        "import math\nimport jax\nimport jax.numpy as jnp\nimport numpy as np\nfrom jax import lax",
        "@jax.jit\ndef {}(x, m, i, n, key):",
        ask_jax,
    ),
    Framework(
        "tensorflow",
        "tensorflow-cpu",
        "import math\nimport numpy as np\nimport tensorflow as tf",
        "@tf.function(jit_compile=True)\ndef {}(x, m, i, n):",
        ask_tensorflow,
    ),
]


def write_probes(framework: Framework, path: Path) -> dict[int, str]:
    """The bodies, by their line, which also names their function."""
    listed = (Path(__file__).parent / "probes" / f"{framework.name}.txt").read_text().splitlines()
    lines, bodies = (framework.imports + "\n" + GLOBALS).splitlines(), {}
    for body in (line for line in listed if line and not line.startswith("#")):
        number = len(lines) + 5
        statement = f"return {body}" if isinstance(ast.parse(body).body[0], ast.Expr) else body
        lines += ["", "", *framework.head.format(f"line_{number}").splitlines(), f"    {statement}"]
        bodies[number] = body
        if statement == body:
            lines.append("    return x")
    path.write_text("\n".join(lines) + "\n")
    return bodies


def real_verdicts(framework: Framework, path: Path, bodies: dict[int, str]) -> dict[str, str]:
    """By body. Where the framework is not installed, those of the last run will do."""
    cache = path.with_suffix(".json")
    known: Table = {"version": "", "verdicts": {}}
    if cache.exists():
        known = json.loads(cache.read_text())
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        if (version := importlib.metadata.version(framework.package)) != known["version"]:
            known = {"version": version, "verdicts": {}}
    verdicts: dict[str, str] = known["verdicts"]
    if new := {line: body for line, body in bodies.items() if body not in verdicts}:
        if not importlib.util.find_spec(framework.name):
            raise SystemExit(f"install {framework.package}: {len(new)} probes have no verdict yet")
        (load_jax if framework.name == "jax" else load_tensorflow)()
        spec = importlib.util.spec_from_file_location(path.stem, path)
        assert spec and spec.loader
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        with contextlib.redirect_stdout(io.StringIO()):
            for line, body in new.items():
                verdicts[body] = framework.ask(getattr(module, f"line_{line}"))
        cache.write_text(json.dumps(known, indent=1))
    print(f"{framework.package} {known['version']}")
    return verdicts


def flagged_lines(program: Path, path: Path) -> dict[int, str]:
    command = [str(program), "check", str(path), "--target", "tpu-v5e", "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        raise SystemExit(f"{program} exited with {done.returncode}:\n{done.stderr}")
    return {
        finding["line"]: finding["rule"]
        for finding in json.loads(done.stdout)["findings"]
        if finding["severity"] in ("error", "warning")
    }


def compare(program: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # A file each, since tensor-tidy checks a file as the code of one framework.
    for framework in FRAMEWORKS:
        path = folder / f"{framework.name}_probes.py"
        bodies = write_probes(framework, path)
        verdicts, flagged = real_verdicts(framework, path, bodies), flagged_lines(program, path)
        counts: Counter[str] = Counter()
        for line, body in bodies.items():
            if verdicts[body] == UNCOUNTED:
                outcome = "uncounted"
            elif verdicts[body] == WORKS:
                outcome = "false alarm" if line in flagged else "silent"
            else:
                outcome = "found" if line in flagged else "missed"
            counts[outcome] += 1
            if outcome in ("missed", "false alarm"):
                print(f"  {outcome:11} {line:4}  {body}  # {flagged.get(line, verdicts[body])}")
        print(
            f"  {len(bodies)} probes: found {counts['found']} of the"
            f" {counts['found'] + counts['missed']} that fail, with false alarms on"
            f" {counts['false alarm']} of the {counts['false alarm'] + counts['silent']} that work;"
            f" {counts['uncounted']} not counted"
        )
