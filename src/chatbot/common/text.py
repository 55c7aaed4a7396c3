"""Makes text from models, pages and programs safe to show and short enough to send."""

import json
import re
from collections.abc import Sequence
from typing import Any

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?)")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_URL = re.compile(r"https?://[^\s<>\"'`]+", re.IGNORECASE)


def well_formed(text: str) -> str:
    """Replaces lone surrogates, which no encoder accepts."""
    return _SURROGATE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Removes control characters, which a terminal would interpret."""
    return well_formed(_CONTROL.sub("", _ESCAPE_SEQUENCE.sub("", text)))


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(printable(text[: limit * 20]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def clip(text: str, limit: int) -> str:
    """Keeps the head and tail of a long text, and says how much is left out."""
    if len(text) <= limit:
        return text
    head, tail = limit * 3 // 4, limit // 4
    return f"{text[:head]} [… {len(text) - head - tail:,} characters left out …] {text[len(text) - tail :]}"


def folded(value: object) -> str:
    """The value as text, with case and spacing normalized."""
    return " ".join(str(value).casefold().split())


def as_text(value: Any) -> str:
    """Text as it is; anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int) -> str:
    """The first few names, and how many others there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def size(size_in_bytes: float) -> str:
    if size_in_bytes < 1e6:
        return count(int(size_in_bytes), "byte") if size_in_bytes < 1e3 else f"{size_in_bytes / 1e3:.0f} kB"
    return f"{size_in_bytes / 1e9:.1f} GB" if size_in_bytes >= 1e9 else f"{size_in_bytes / 1e6:.0f} MB"


def find_urls(text: str) -> list[str]:
    """The web addresses in a text, without the punctuation that follows them."""
    urls = []
    for url in _URL.findall(text):
        while url[-1] in ".,;:!?" or any(url[-1] == b and url.count(b) > url.count(a) for a, b in ("()", "[]")):
            url = url[:-1]
        urls.append(url)
    return urls
