"""Reports unexpected exceptions."""

import logging

from chatbot.common.redaction import redact
from chatbot.common.text import one_line

log = logging.getLogger(__name__)


def report_unexpected(error: Exception) -> str:
    """Logs the error, and returns the line to show for it."""
    log.error("Unexpected error", exc_info=error)
    return one_line(redact(f"Unexpected {type(error).__name__}: {error}. The detail is in chatbot.log."), 1000)
