"""Finds out which encoding bytes are in."""

import codecs
import io
import itertools
import re

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_LATIN = ("cp1252", "cp1250", "mac_roman", "cp850", "cp1254", "cp1257")
_OTHER_SCRIPTS = ("cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "gb18030", "cp949", "cp950", "koi8_r")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_HIGH_RUN = re.compile(rb"[\x80-\xff]+")
_LOOKED_AT = 2**16
# The letters of each language that these code pages serve. Text read in the wrong one mixes several languages.
_ALPHABETS = (
    *("äöüßé", "àâæçéèêëîïôœùûüÿ", "áéíñóúü", "ãõáàâçéêíóôú", "àèéìòù", "åäöæøé", "áðéíóúýþæö"),
    *("ąćęłńóśźż", "áčďéěíňóřšťúůýžľĺôäŕ", "áéíóöőúüű", "ăâîşţ", "čćđšž", "çğıöşü", "ąčęėįšųūž", "āčēģīķļņšūž"),
)
_MISPLACED = re.compile(
    r"[\ufffd\x80-\x9f\u2500-\u259f¤¦¨¯´¸˘˙˛˝ˆˇ˜‚ƒ†‡¬]|(?<=[^\W\d_])[^\w\s\x00-\x7f’–—·…](?=[^\W\d_])"
    r"|(?<=[a-z])[À-ÖØ-ÞŠŒŽŸ]|(?<=[^\W\d_])[¹³¼½¾](?=[^\W\d_])|(?<![^\W\d_])[£¥¿¡](?=[a-zó])"
)


def detect_encoding(raw: bytes, legacy: str | None = None) -> str | None:
    """None if the bytes are binary. They may end in mid-character. `legacy` is for what is not Unicode."""
    for mark, encoding in _MARKS.items():
        if raw.startswith(mark):
            return encoding
    start = raw[:_LOOKED_AT]
    for zeros, letters, encoding in ((start[1::2], start[::2], "utf-16-le"), (start[::2], start[1::2], "utf-16-be")):
        if len(zeros) >= 4 and zeros.count(0) > len(zeros) / 2 and len(_CONTROL.findall(letters)) < len(letters) / 20:
            return encoding
    if len(_CONTROL.findall(start)) > max(1, len(start) / 50):
        return None
    try:
        codecs.getincrementaldecoder("utf-8")().decode(raw)
    except UnicodeDecodeError:
        return legacy or _code_page(raw)
    return "utf-8"


def is_guess(encoding: str) -> bool:
    return not encoding.startswith("utf")


def _code_page(raw: bytes) -> str:
    """Statistical detectors need more than the few accents of a Western table, so those are weighed here."""
    sample = b"\n".join(itertools.islice((line for line in io.BytesIO(raw) if not line.isascii()), 1000))[:_LOOKED_AT]
    as_utf8 = sample.decode(errors="replace")
    if len(re.findall(r"[^\x00-\x7f\ufffd]", as_utf8)) > 4 * as_utf8.count("\ufffd"):
        return "utf-8"  # With a few damaged bytes.
    runs = _HIGH_RUN.findall(sample)
    if sum(len(run) for run in runs if len(run) >= 3) > sum(map(len, runs)) / 2:
        from charset_normalizer import from_bytes

        if best := from_bytes(sample, cp_isolation=list(_OTHER_SCRIPTS)).best():
            return best.encoding
    return min(_LATIN, key=lambda encoding: _oddness(sample.decode(encoding, errors="replace")) + _doubt(encoding))


def _doubt(encoding: str) -> float:
    return 0 if encoding == _LATIN[0] else 0.5


def _oddness(text: str) -> float:
    """Counts signs where none belong, and words whose letters are of no one language."""
    words = {word.lower() for word in re.findall(r"[^\W\d_]+", text) if not word.isascii()}
    accents = [{letter for letter in word if not letter.isascii()} for word in words]
    mixed = sum(not any(found <= set(alphabet) for alphabet in _ALPHABETS) for found in accents)
    unlikely = len(re.findall(r"[ðþý]|[ìòù](?=[a-z])|\bè(?=[a-z]{2})", text.lower()))
    return len(_MISPLACED.findall(text)) + mixed + unlikely / 2
