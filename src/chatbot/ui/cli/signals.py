"""Makes termination signals stop a run as Ctrl-C does, so that the run is stored."""

import signal
import threading
from typing import NoReturn

must_leave = threading.Event()
"""Set by any signal but Ctrl-C, so that a REPL exits instead of going on."""


def listen() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # A signal that nohup ignores stays ignored.
            signal.signal(number, _leave)


def _leave(number: int, frame: object) -> NoReturn:
    must_leave.set()
    raise KeyboardInterrupt
