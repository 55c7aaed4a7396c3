"""Finds the names in an answer that no result supports."""

import calendar
import re

from chatbot.common.prose import in_prose

# Capitalised words in the middle of a sentence, or two or more anywhere.
_CAPITALISED = r"[A-ZÀ-ÖØ-Þ][^\W\d_]+"
_NAME = re.compile(rf"(?<=[^\W\d_]|,) [*_\"“]{{0,2}}({_CAPITALISED}(?: {_CAPITALISED})*)")
_OPENING = re.compile(rf"\W*({_CAPITALISED}(?: {_CAPITALISED})*)")
_GERMAN = re.compile(r"\b(?:der|die|das|und|ist|mit|von|im|beträgt|sind|hat|ein|eine|es|den)\b", re.IGNORECASE)
_ORDINARY = {name.casefold() for name in (*calendar.month_name, *calendar.month_abbr, *calendar.day_name)} | {"python"}


def unverified_names(text: str, evidence: str, known_values: set[str]) -> list[str]:
    """The names in the text that the evidence lacks. `known_values` (table cells) count as names anywhere."""
    held = set(re.findall(r"[^\W\d_]+", evidence.casefold())) | _ORDINARY
    found: list[str] = []
    capitalises_nouns = len({word.lower() for word in _GERMAN.findall(text)}) > 1

    def look(prose: str) -> str:
        for line in (line for line in prose.splitlines() if not re.match(r"\s*[#|]|\W*\*\*[^*]+:", line)):
            names = _NAME.findall(line)
            openings = [start[1] for part in re.split(r"[.!?:] ", line) if (start := _OPENING.match(part))]
            found.extend(name for name in [*openings, *names] if name in known_values)
            found.extend(name for name in names if not capitalises_nouns and not name.isupper())
        return prose

    in_prose(text, look)
    return [name for name in dict.fromkeys(found) if not all(_is_held(word, held) for word in name.split())]


def _is_held(word: str, held: set[str]) -> bool:
    word = word.casefold()
    return word in held or word.removesuffix("s") in held or f"{word}s" in held
