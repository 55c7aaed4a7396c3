"""The language of a report: the few words that code adds to it, and how its numbers and its date are written."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from babel import Locale, UnknownLocaleError
from babel.dates import format_date

LANGUAGE_LINE = re.compile(r"(?m)^ *\{\{ *language\((.*)\) *\}\} *$")
"""The line in which a model names the language, and gives the words."""


@dataclass(frozen=True)
class Language:
    code: str = "en"
    table: str = "Table"
    figure: str = "Figure"
    sources: str = "Sources"
    assumptions: str = "Assumptions"

    @classmethod
    def of(cls, draft: str) -> "Language":
        """English, unless the draft has a valid line that says otherwise."""
        if found := LANGUAGE_LINE.search(draft):
            with suppress(ValueError, TypeError, UnknownLocaleError):
                code, *words = map(str, json.loads(f"[{found[1]}]"))
                return cls(str(Locale.parse(code.replace("-", "_"))), *words)
        return cls()

    @property
    def without_region(self) -> str:
        return self.code.partition("_")[0]

    @property
    def is_english(self) -> bool:
        return self.without_region == "en"

    def day(self, day: date) -> str:
        return format_date(day, "long", self.code)

    def number(self, text: str) -> str:
        """A number that is written as in English, with this language's decimal mark."""
        has_comma = Locale.parse(self.code).number_symbols["latn"]["decimal"] == ","
        return text.translate(str.maketrans(",.", ".,")) if has_comma else text
