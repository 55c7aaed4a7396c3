"""Runs `ask` without the developer's own .env, which lies beside ask.py."""

import fcntl
import sys
import termios
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[2] / "src")
    from chatbot.common import config
    from chatbot.ui.cli.main import main

    config._CHECKOUT = Path("/nonexistent")
    if sys.stdin.isatty():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)  # So that Ctrl-C on a test's terminal is a signal, as on a real one.
    main()
