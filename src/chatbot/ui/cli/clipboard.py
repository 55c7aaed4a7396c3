"""Puts text on the user's clipboard."""

import base64
import sys

import pyperclip

from chatbot.common.errors import UsageError
from chatbot.common.text import printable


def copy(text: str) -> bool:
    """Returns false if the terminal had to be asked (OSC 52), as over SSH. A terminal does not say if it has obeyed."""
    text = printable(text)  # It may be pasted into a shell.
    try:
        pyperclip.copy(text)
    except (pyperclip.PyperclipException, OSError):
        if not sys.stderr.isatty():
            raise UsageError("There is no clipboard here. Use /save NAME.md instead.") from None
        print(f"\x1b]52;c;{base64.b64encode(text.encode()).decode()}\a", end="", file=sys.stderr, flush=True)
        return False
    return True
