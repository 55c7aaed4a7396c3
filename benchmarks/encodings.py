"""Measures how often chardet decodes a file rightly with each choice of its arguments, and how often we would doubt it.

    python -m benchmarks.encodings

The files are made here: tables of 1 to 1,000 rows, and running text, of the names of countries in 19 languages.
"""

import random
from collections import Counter

import chardet
from babel import Locale

from chatbot.common.encodings import CANDIDATES, MARGIN, detect_encoding, telling_part

CODE_PAGES = {
    **dict.fromkeys(("de", "fr", "es", "pt", "sv"), "cp1252"),
    **dict.fromkeys(("pl", "cs", "hu"), "cp1250"),
    "ru": "cp1251",
    "el": "cp1253",
    "tr": "cp1254",
    "he": "cp1255",
    "ar": "cp1256",
    "lt": "cp1257",
    "th": "cp874",
    "ja": "cp932",
    "zh": "gb18030",
    "ko": "cp949",
    "zh_Hant": "big5",
}
SIGNS = ("£5", "€5", "Café", "20°C", "it\u2019s", "µg", "Müller", "9\u20135")
SIZES = (1, 3, 10, 100, 1000)
ARGUMENTS = {
    "our list": (telling_part, {"include_encodings": CANDIDATES}),
    "our list, shown all the bytes": (bytes, {"include_encodings": CANDIDATES}),
    "the web's encodings": (telling_part, {"encoding_era": chardet.EncodingEra.MODERN_WEB}),
    "all encodings": (telling_part, {}),
}


def texts_of(names, last, chance):
    """Tables and running text of each size, which end with the name `last`."""
    for size in SIZES:
        chosen = [*chance.choices(names, k=size - 1), last]
        yield "id,name,amount\r\n" + "".join(
            f"{n},{name},{chance.randrange(9999)}\r\n" for n, name in enumerate(chosen)
        )
        yield ", ".join(chosen) + ".\r\n"


def files():
    """Each file's kind, its bytes, and the encoding that it was saved in."""
    chance = random.Random(0)
    english = [name for name in Locale("en").territories.values() if name.isascii()]
    for language, code_page in CODE_PAGES.items():
        every = Locale.parse(language).territories.values()
        names = [name for name in every if name.encode(code_page, "ignore").decode(code_page) == name]
        accented = [name for name in names if not name.isascii()]
        for _ in range(3):
            for text in texts_of(names, chance.choice(accented), chance):
                yield "code page", text.encode(code_page), code_page
        for text in texts_of(english, chance.choice(accented), chance):
            yield "one name", text.encode(code_page), code_page
        for text in texts_of(names, chance.choice(accented), chance):
            raw = text.encode()
            place = chance.randrange(len(raw))
            yield "damaged UTF-8", raw[:place] + b"\xe9" + raw[place:], "utf-8"
    for sign in SIGNS:
        for text in texts_of(english, sign, chance):
            yield "one sign", text.encode("cp1252"), "cp1252"


def judged(raw, truth, choose, arguments):
    """Whether the text is right, and chardet's lead over the best encoding that gives other letters."""
    sample = choose(raw)
    ranked = chardet.detect_all(sample, ignore_threshold=True, max_bytes=len(sample) + 1, **arguments)
    best, *others = [(raw.decode(one["encoding"] or "ascii", "replace"), one["confidence"]) for one in ranked]
    lead = min((best[1] - confidence for text, confidence in others if text != best[0]), default=best[1])
    return best[0] == raw.decode(truth, "replace"), lead


def outcome(raw, truth):
    """What a user of ask gets."""
    encoding = detect_encoding(raw)
    text = encoding.decode(raw)
    is_right = raw.decode(encoding.name, "replace") == raw.decode(truth, "replace")
    return f"{'right' if is_right else 'wrong'}, {'with a message' if encoding.doubt([text]) else 'in silence'}"


def main():
    cases = list(files())
    print(dict(Counter(kind for kind, _, _ in cases)))
    print("ask:", dict(Counter(outcome(raw, truth) for _, raw, truth in cases)))
    for name, arguments in ARGUMENTS.items():
        results = [(kind, *judged(raw, truth, *arguments)) for kind, raw, truth in cases]
        print(f"{name}: right", dict(Counter(kind for kind, is_right, _ in results if is_right)))
        for margin in sorted({0.05, 0.2, MARGIN}):
            silent = Counter(kind for kind, is_right, lead in results if not is_right and lead >= margin)
            needless = sum(is_right and lead < margin for _, is_right, lead in results)
            print(f"  margin {margin}: wrong in silence {silent.total()} {dict(silent)}, right but doubted {needless}")


if __name__ == "__main__":
    main()
