"""The wheel's commands, each of which becomes the native program of its name."""

import os
import signal
import sys
from pathlib import Path


def run() -> None:
    program = Path(__file__).with_name("bin") / Path(sys.argv[0]).name
    # Python ignores this signal, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, [str(program), *sys.argv[1:]])
