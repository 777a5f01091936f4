"""Prints each file of a JSON report on a line, with its verdicts."""

import json
import sys

for file in json.load(sys.stdin)["files"]:
    verdicts = (f"{verdict} on {target}" for target, verdict in file.get("verdicts", {}).items())
    print(f"{file['path']}: {', '.join(verdicts)}")
