"""A column, with all that is needed to turn its cells into values."""

import math
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from typing import Any

from chatbot.common import dates, durations
from chatbot.common.numbers import NumberFormat
from chatbot.data.readers.base import Column, Kind
from chatbot.data.readers.cells import PANDAS_MISSING, is_missing
from chatbot.data.readers.columns.rewrites import Rewrites


@dataclass
class Field:
    """A column, and how to read it. `missing` holds the spellings of "no value" that occur in it."""

    name: str
    place: int
    counts: Counter[str]
    """How often its spellings occur: all of them, or else some, among which is each form that a cell takes."""
    is_padded: bool
    missing: set[str]
    kind: Kind = "text"
    numbers: list[NumberFormat] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    durations: list[str] = field(default_factory=list)
    """In `numbers`, `dates` and `durations`, the first format is the one in use."""
    zone: tzinfo | None = None
    """The zone in which its times are given, if they are written with several offsets."""
    keeps_na: bool = False
    rewrites: Rewrites = field(default_factory=Rewrites)
    convention: str | None = None
    """Its decimal mark or its order of dates, if this file or an earlier one proves it."""

    @property
    def is_decomposed(self) -> bool:
        return self.kind == "text" and not unicodedata.is_normalized("NFC", " ".join(self.counts))

    @property
    def values(self) -> list[str]:
        return [value for value in self.counts if value not in self.missing]

    @property
    def odd(self) -> dict[str, int]:
        """The cells that count as missing, though pandas would not take them so. The commonest come first."""
        texts = sorted(self.missing - PANDAS_MISSING, key=lambda text: (-self.counts[text], text))
        return {text: self.counts[text] for text in texts}

    def keep_as_text(self) -> None:
        self.kind, self.numbers, self.durations, self.rewrites = "text", [], [], Rewrites()
        self.missing &= PANDAS_MISSING

    def date_of(self, text: str) -> datetime:
        moment = dates.parse_date(self.rewrites(text), self.dates[0])
        return moment.astimezone(self.zone) if self.zone else moment

    def column(self, cells: Counter[Any], rows: int) -> Column:
        """Builds the column's statistics, from the cells of `rows` rows."""
        counts: Counter[Any] = Counter()
        for cell, times in cells.items():
            counts[self.value_or_text(cell or "")] += times
        column = replace(Column.counted(self.name, self.kind, counts, rows), odd=self.odd)
        if self.durations and counts:
            lengths = sorted(counts, key=lambda text: durations.parse_duration(text, durations.HOURS_FIRST))
            return replace(column, min=lengths[0], max=lengths[-1])
        return column

    def value_or_text(self, cell: str) -> Any:
        """The value of a cell that need not fit the column's type, such as one in a row of totals."""
        try:
            return self.value_of(cell)
        except ValueError:
            return None if is_missing(cell.strip()) else cell.strip()

    def value_of(self, cell: str) -> Any:
        """A cell's value, as a JSON value."""
        text = cell.strip()
        if text in self.missing or not text:
            return None
        if self.numbers:
            number = self.numbers[0].value_of(self.rewrites(text))
            if self.numbers[0].is_exact:
                return self.numbers[0].digits_of(self.rewrites(text))
            return number if math.isfinite(number) else text
        if self.dates:
            return self.date_of(text).isoformat().removesuffix("T00:00:00")
        if self.durations:
            return durations.duration_as_text(durations.parse_duration(text, self.durations[0]))
        if self.kind == "boolean":
            return text.lower() == "true"
        return unicodedata.normalize("NFC", self.rewrites(text))
