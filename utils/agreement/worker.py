"""Puts each model named on standard input to one compiler, and answers on the given descriptor.

It runs in the SDK's own environment, so it uses nothing but the standard library.
"""

import json
import sys
from pathlib import Path

from .oracles import NoAnswer, Refused, load


def main() -> None:
    oracle = load(sys.argv[1])
    with open(int(sys.argv[2]), "w", buffering=1) as answers:
        print(json.dumps({"version": oracle.version()}), file=answers)
        for line in sys.stdin:
            try:
                oracle.ask(Path(line.rstrip("\n")))
                answer = {"answer": "accepted", "reason": ""}
            except (Refused, NoAnswer) as error:
                kind = "refused" if isinstance(error, Refused) else "none"
                answer = {"answer": kind, "reason": str(error)[:2000]}
            print(json.dumps(answer), file=answers)


if __name__ == "__main__":
    main()
