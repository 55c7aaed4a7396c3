"""Makes a request to end the process stop a run as Ctrl-C does, so that the run is stored."""

import signal
import threading
from typing import NoReturn

must_leave = threading.Event()
"""Set if it was not Ctrl-C, after which a REPL would go on."""


def listen() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup has the last word.
            signal.signal(number, _leave)


def _leave(number: int, frame: object) -> NoReturn:
    must_leave.set()
    raise KeyboardInterrupt
