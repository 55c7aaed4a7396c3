"""`chatbot.log`, in the working folder.

A record at the level of DEBUG may hold the user's data, and so may an exception's message. Those are written only if
the `log` setting is "full". Records at any other level must hold none.
"""

import io
import logging
import os
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from chatbot.common.redaction import redact
from chatbot.common.text import printable
from chatbot.data.own_files import LOG

_LARGEST = 2_000_000
_OLD_FILES = 2


class _Formatter(logging.Formatter):
    def __init__(self, *, is_full: bool) -> None:
        super().__init__("%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s")
        self._is_full = is_full

    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # Another handler may have left its own wording there.
        return printable(redact(super().format(record)))

    def formatException(self, failure: Any) -> str:  # noqa: N802
        if self._is_full:
            return super().formatException(failure)
        return "".join([*traceback.format_tb(failure[2]), failure[0].__name__])


class _Handler(RotatingFileHandler):
    def _open(self) -> io.TextIOWrapper:
        descriptor = os.open(self.baseFilename, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        file = os.fdopen(descriptor, "a", encoding="utf-8", errors="replace")
        os.fchmod(descriptor, 0o600)  # It may have been there already.
        return file

    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        """A folder that is read-only or full costs the log, not the run."""


def start(*, is_full: bool = False) -> None:
    logger = logging.getLogger("chatbot")
    if any(isinstance(handler, _Handler) for handler in logger.handlers):
        return
    handler = _Handler(Path(LOG), maxBytes=_LARGEST, backupCount=_OLD_FILES, delay=True)
    handler.setFormatter(_Formatter(is_full=is_full))
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG if is_full else logging.INFO)
    logging.getLogger().addHandler(logging.NullHandler())  # Keeps libraries' warnings off the terminal.
