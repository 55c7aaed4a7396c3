"""Keeps keys and passwords out of logs, errors and checkpoints."""

import re

_PATTERNS = re.compile(r"\bsk-[\w*-]{8,}|(?<=Bearer )[\w.~+/=-]{8,}|(?<=://)[^/\s:@]*:[^/\s@]+(?=@)")
_SHORTEST_SECRET = 6  # Placeholder keys such as "x" or "none" would blank out ordinary words.
_secrets: set[str] = set()


def hide(secret: str) -> None:
    """Registers a secret, which `redact` removes from now on."""
    if len(secret) >= _SHORTEST_SECRET:
        _secrets.add(secret)


def redact(text: str) -> str:
    for secret in tuple(_secrets):
        text = text.replace(secret, "***")
    return _PATTERNS.sub("***", text)
