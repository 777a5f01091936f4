"""`python -m tensor_tidy` is the command line."""

import os
import signal
import sys

from . import Error, find_program


def main() -> None:
    try:
        program = find_program()
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
