"""Turns bytes into text. chardet finds the encoding; `benchmarks/encodings.py` measures what it is asked."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass

CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "koi8-r"),
    *("cp932", "iso2022_jp_2", "gb18030", "cp949", "big5hkscs"),
)
MARGIN = 0.1
"""By how much chardet must prefer an encoding to another for that other to be ruled out."""
_BLOCK = 256
_WORD = re.compile(r"[A-Za-z0-9]{0,20}[^\0-\x7f][^\0-/:-@]{0,20}")


@dataclass(frozen=True)
class Encoding:
    """An encoding, and the `rivals` that fit the same bytes nearly as well."""

    name: str = "utf-8"
    rivals: tuple[str, ...] = ()

    def decode(self, raw: bytes) -> str:
        """The text, with Unix line ends. A damaged character becomes U+FFFD."""
        return raw.decode(self.name, errors="replace").replace("\r\n", "\n").replace("\r", "\n")

    def doubt(self, texts: Iterable[str]) -> str | None:
        """A message for the user, if a rival would give other letters for one of these decoded texts."""
        if not self.rivals:
            return None
        words = dict.fromkeys(word for text in texts if not text.isascii() for word in _WORD.findall(text))
        # chardet never offers UTF-8 once a byte of it is damaged. A word that is valid UTF-8 is seldom so by chance.
        for rival, errors in (("utf-8", "strict"), *((rival, "replace") for rival in self.rivals)):
            for word in words:
                try:
                    other = word.encode(self.name).decode(rival, errors)
                except UnicodeError:
                    continue
                if other != word:
                    cause = " with a damaged byte" if rival == "utf-8" else ""
                    return (
                        f"The encoding is a guess: {self.name} gives {word!r}, but {rival}{cause} would give"
                        f" {other!r}. If letters look wrong, pass --encoding NAME."
                    )
        return None


def detect_encoding(raw: bytes, given: str | None = None) -> Encoding | None:
    """The encoding of these bytes, or None if they are binary. `given` is taken for text that is not valid Unicode."""
    import chardet

    sample = telling_part(raw)
    best, *others = chardet.detect_all(
        sample, ignore_threshold=True, max_bytes=len(sample) + 1, compat_names=False, include_encodings=CANDIDATES
    )
    name = best["encoding"]
    if name is None:
        return None
    if name == "ascii" or name.startswith("utf"):
        return Encoding("utf-8" if name == "ascii" else name)
    if given:
        return Encoding(given)
    scores = {other["encoding"]: other["confidence"] for other in others} | {"utf-8": 0.0}
    close = [rival for rival, score in scores.items() if rival and best["confidence"] - score < MARGIN]
    return Encoding(name, tuple(close))


def decode(raw: bytes, given: str | None = None) -> str | None:
    """The text, with Unix line ends; None if the bytes are binary. They may end in the middle of a character."""
    encoding = detect_encoding(raw, given)
    return encoding.decode(raw) if encoding else None


def as_declared(charset: str | None) -> str | None:
    """Python's name for the code page that a page, a server or a mail declares. None for Unicode."""
    try:
        name = codecs.lookup(charset or "").name
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        return None
    supersets = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
    return None if name.startswith("utf") else supersets.get(name, name)  # As browsers read them.


def telling_part(raw: bytes) -> bytes:
    """The start, and the stretches that are not ASCII. chardet ranks code pages by the first 16 KB that it is given.

    A log's colour codes and DOS's end mark are left out, because chardet takes them for signs of a binary file.
    """
    start, rest = raw[: 16 * _BLOCK], raw[16 * _BLOCK :]
    places = () if rest.isascii() else range(len(start), len(raw), _BLOCK)
    # A character may end in the block after the one in which it begins.
    blocks = [raw[place : place + _BLOCK] for place in places if not raw[place - 1 : place + _BLOCK].isascii()]
    return b"".join([start, *blocks]).replace(b"\x1b(B\x1b[", b"").replace(b"\x1b[", b"").removesuffix(b"\x1a")
