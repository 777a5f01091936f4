"""Fails unless a command exits with the given status: expect_exit.py STATUS COMMAND..."""

import subprocess
import sys

status = subprocess.run(sys.argv[2:], check=False).returncode
sys.exit(0 if status == int(sys.argv[1]) else f"exit status {status}, expected {sys.argv[1]}")
