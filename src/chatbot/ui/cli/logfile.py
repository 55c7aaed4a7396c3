"""`chatbot.log`, in the working folder."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from chatbot.common.redaction import redact
from chatbot.common.text import printable

_LARGEST = 2_000_000
_OLD_FILES = 2


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(redact(super().format(record)))


class _Handler(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        """A folder that is read-only or full costs the log, not the run."""


def start() -> None:
    logger, path = logging.getLogger("chatbot"), Path("chatbot.log")
    if path.is_symlink() or any(isinstance(handler, _Handler) for handler in logger.handlers):
        return
    handler = _Handler(path, maxBytes=_LARGEST, backupCount=_OLD_FILES, encoding="utf-8", delay=True)
    handler.setFormatter(_Formatter("%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s"))
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    logging.getLogger().addHandler(logging.NullHandler())  # Keeps libraries' warnings off the terminal.
