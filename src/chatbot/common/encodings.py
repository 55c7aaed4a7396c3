"""Turns bytes into text."""

# Mac Roman and the Baltic and Thai code pages are left out, because Western files are too often mistaken for them.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "koi8-r"),
    *("cp932", "gb18030", "cp949", "big5hkscs"),
)


def detect_encoding(raw: bytes, legacy: str | None = None) -> str | None:
    """The encoding of these bytes, or None if they are binary. `legacy` is used for text that is not Unicode."""
    import chardet

    text = raw.replace(b"\x1b", b" ").removesuffix(b"\x1a")  # A log's colour codes and DOS's end mark are not binary.
    found = chardet.detect(text, include_encodings=_ENCODINGS, max_bytes=len(text) + 1, compat_names=False)["encoding"]
    return "utf-8" if found == "ascii" else (legacy or found) if found and is_guess(found) else found


def is_guess(encoding: str) -> bool:
    return not encoding.startswith("utf")


def decode(raw: bytes, legacy: str | None = None) -> str | None:
    """The text, with Unix line ends; None if the bytes are binary. They may end in the middle of a character."""
    encoding = detect_encoding(raw, legacy)
    if encoding is None:
        return None
    return raw.decode(encoding, errors="replace").replace("\r\n", "\n").replace("\r", "\n")
