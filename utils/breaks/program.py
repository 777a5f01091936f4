"""Runs tensor-tidy."""

import argparse
import json
import subprocess
from pathlib import Path

from .records import Place

RULES = {"host-sync", "data-dependent-shape", "data-dependent-control-flow", "graph-break"}


def check(options: argparse.Namespace, folder: Path, *arguments: str) -> dict[Place, str]:
    """The errors and warnings about breaks, from a run in `folder`."""
    command = [str(options.program.resolve()), "check", *arguments, "--target", options.target]
    command += ["--format", "json", "--no-cache"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode < 0 or not done.stdout:
        raise SystemExit(f"tensor-tidy ended with {done.returncode} in {folder}:\n{done.stderr}")
    return {
        (str((folder / each["path"]).resolve().relative_to(folder)), each["line"]): (
            f"{each['message']} [{each['rule']}]"
        )
        for each in json.loads(done.stdout)["findings"]
        if each["rule"] in RULES and each["severity"] in ("error", "warning")
    }
