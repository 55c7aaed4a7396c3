"""Turns bytes into text. chardet finds the encoding; `benchmarks/encodings.py` measures what it is asked."""

import codecs
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass

# Mac Roman and the Baltic code page are left out, because Western files are too often mistaken for them.
CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r"),
    *("cp932", "iso2022_jp_2", "gb18030", "cp949", "big5hkscs"),
)
MARGIN = 0.1
"""By how much chardet must prefer an encoding to another for that other to be ruled out."""
_BLOCK, _MOST_SHORTENED, _MOST_WORDS = 256, 2**16, 2000
_INSIDE_ASCII = re.compile(rb"([\0-\x7f]{12})(?:[\0-\x7f]{4})+(?=[\0-\x7f]{12})")
_WORD = re.compile(r"[^\0-/:-@]+")
_VALID_LETTER = re.compile(r"[^\0-\x7f\ufffd]")


@dataclass(frozen=True)
class Encoding:
    """An encoding. One that `is_guess` may have `rivals`, which fit the same bytes nearly as well."""

    name: str = "utf-8"
    is_guess: bool = False
    rivals: tuple[str, ...] = ()

    def decode(self, raw: bytes) -> str:
        """The text, with Unix line ends. A damaged character becomes U+FFFD."""
        return raw.decode(self.name, errors="replace").replace("\r\n", "\n").replace("\r", "\n")

    def doubt(self, texts: Iterable[str]) -> str | None:
        """A message for the user, if another likely encoding gives other letters for one of these decoded texts."""
        if not self.is_guess:
            return None
        lines = [line for text in texts if not text.isascii() for line in text.split("\n") if not line.isascii()]
        every = (word[0] for line in lines for word in _WORD.finditer(line))
        words = list(dict.fromkeys(itertools.islice((word for word in every if not word.isascii()), _MOST_WORDS)))
        # chardet never offers UTF-8 once a byte of it is damaged. Few letters are valid UTF-8 by chance.
        as_utf8 = self._read_as("utf-8", " ".join(words))
        if len(_VALID_LETTER.findall(as_utf8)) >= max(as_utf8.count("\ufffd"), 1):
            return self._message(next(w for w in words if _VALID_LETTER.search(self._read_as("utf-8", w))), "utf-8")
        if self.rivals:  # A rare letter may come after those words.
            words += sorted(letter for letter in set("".join(set(lines))) if not letter.isascii())
        differing = ((word, rival) for rival in self.rivals for word in words if self._read_as(rival, word) != word)
        return next(itertools.starmap(self._message, differing), None)

    def _read_as(self, other: str, word: str) -> str:
        return word.encode(self.name, "replace").decode(other, "replace")

    def _message(self, word: str, rival: str) -> str:
        cause = " with a damaged byte" if rival == "utf-8" else ""
        return (
            f"The encoding is a guess: {self.name} gives {word[:40]!r}, but {rival}{cause} would give"
            f" {self._read_as(rival, word)[:40]!r}. If letters look wrong, pass --encoding NAME."
        )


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
    return Encoding(name, is_guess=True, rivals=tuple(close))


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
    """The bytes without the middles of their long stretches of ASCII, which would drown the few letters that tell.

    A log's colour codes and DOS's end mark are left out, because chardet takes them for signs of a binary file.
    """
    if raw.isascii():
        part = raw[:_MOST_SHORTENED]
    else:
        # A character may end in the block after the one in which it begins.
        places = [at for at in range(_BLOCK, len(raw), _BLOCK) if not raw[at - 1 : at + _BLOCK].isascii()]
        part = b"".join(raw[at : at + _BLOCK] for at in [0, *places])
        part = _INSIDE_ASCII.sub(rb"\1", part[:_MOST_SHORTENED]) + part[_MOST_SHORTENED:]
    return part.replace(b"\x1b(B\x1b[", b"").replace(b"\x1b[", b"").removesuffix(b"\x1a")
