"""The types that readers return: a `Reading` has `Table`s, which have `Column`s."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from chatbot.common.cache import Cache
from chatbot.common.config import Settings
from chatbot.common.text import folded
from chatbot.data.readers.cells import Row
from chatbot.models import Ledger

HEAD_ROWS = 5
FILE = "\0"
DOCUMENTS = ("html", "pdf", "word", "slides", "image", "mail")
"""The formats that are text first, though they may hold tables."""
DATABASES = ("sqlite", "duckdb")
MOST_VALUES_KEPT = 20_000
_FEWEST_WORDS_OF_PROSE = 5
Kind = Literal["text", "integer", "number", "date", "duration", "boolean", "empty", "nested"]


@dataclass(frozen=True)
class Choice:
    """Two readings of a file, between which nothing in it decides. Choices with one `key` are made together.

    `usual` and `other` each say how it is read, as "with the day first" does.
    """

    key: str
    doubt: str
    usual: str
    other: str
    remedy: str = ""


@dataclass(frozen=True)
class Note:
    """A remark on how a table was read. One that `is_doubt` is shown with any answer that uses its `column`.

    With a `choice`, it is shown only if the two readings give different results.
    """

    text: str
    is_doubt: bool = False
    column: str | None = None
    choice: Choice | None = None
    affects_figures: bool = True
    """Whether figures may be wrong because of it, so that two scripts which share the reading confirm nothing."""


@dataclass(frozen=True)
class Overrides:
    """The user's settings for ambiguous files. `header_row` counts from 1; 0 means that there is no header."""

    date_order: str = "auto"
    decimal: str = "auto"
    encoding: str | None = None
    header_row: int | None = None
    conventions: tuple[tuple[str, str], ...] = ()
    """What an earlier file proved of its columns, as in `Table.conventions`. It settles what this one leaves open."""
    answers: tuple[tuple[str, bool], ...] = ()
    """The choices that have been made: each one's key, and whether its other reading is taken."""
    cache: Cache = field(default_factory=Cache, repr=False)
    """Where archives are unpacked, and where OCR keeps its packages and its results."""
    has_embeddings: bool = field(default=False, repr=False, compare=False)
    """Whether a large folder's files may be ranked by meaning too."""

    @classmethod
    def of(cls, settings: Settings, tell: Callable[[str], None] = lambda text: None) -> Self:
        cache = Cache(settings.cache, settings.install == "on", tell)
        how_to_read = settings.date_order, settings.decimal, settings.encoding, settings.header_row
        return cls(*how_to_read, cache=cache, has_embeddings=settings.embeddings == "on")

    def decide(self, choice: Choice, notes: list[Note], column: str | None = None) -> bool:
        """Whether the choice's other reading is to be taken. Adds a note that says which is."""
        is_other = dict(self.answers).get(choice.key)
        text = f"{choice.doubt} It is read {choice.other if is_other else choice.usual}."
        is_open = is_other is None
        notes.append(Note(f"{text} {choice.remedy}".strip(), True, column, choice) if is_open else Note(text))
        return bool(is_other)

    def takes_first(self, choice: Choice, notes: list[Note], column: str | None = None, *, is_likely: bool) -> bool:
        """Whether the reading that the choice names first is taken. Unless it `is_likely`, the second is the usual."""
        if is_likely:
            return not self.decide(choice, notes, column)
        return self.decide(replace(choice, usual=choice.other, other=choice.usual), notes, column)


@dataclass(frozen=True)
class Column:
    """A column's type and statistics. `counts` has its commonest values as JSON values, the commonest first."""

    name: str
    kind: Kind
    counts: Mapping[Any, int] = field(default_factory=dict)
    missing: int = 0
    distinct: int = 0
    min: Any = None
    max: Any = None
    odd: Mapping[str, int] = field(default_factory=dict)
    """The words and placeholders among its numbers or dates, which count as missing, and how often each occurs."""

    @classmethod
    def counted(cls, name: str, kind: Kind, counts: Counter[Any], rows: int) -> Self:
        """Builds a column from the counts of all its values in `rows` rows. None counts as missing."""
        del counts[None]
        wanted = {"integer": int | float, "number": int | float, "date": str, "text": str}.get(kind, ())
        ordered = [value for value in counts if isinstance(value, wanted)]
        kept, missing = dict(counts.most_common(MOST_VALUES_KEPT)), rows - counts.total()
        return cls(name, kind, kept, missing, len(counts), min(ordered, default=None), max(ordered, default=None))

    @functools.cached_property
    def folded_values(self) -> frozenset[str]:
        return frozenset(map(folded, self.counts))

    @functools.cached_property
    def is_prose(self) -> bool:
        """Whether it holds sentences, as reviews or comments do, rather than names."""
        words = sum(len(str(value).split()) for value in self.counts) if self.kind == "text" else 0
        return words >= _FEWEST_WORDS_OF_PROSE * len(self.counts) > 0


@dataclass(frozen=True)
class Table:
    """One table of a file. `reader` names the pandas function that reads it; `options` has its arguments, as source."""

    columns: list[Column]
    rows: int
    head: list[dict[str, Any]]
    reader: str
    options: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    is_estimate: bool = False
    sheet: str | None = None
    position: int = 0
    """Its sheet's place in the workbook."""
    duplicate_rows: int = 0
    is_sampled: bool = False
    """Whether `duplicate_rows` and the columns' counts are of only some of its rows."""
    cells: str | None = None
    """Its cells as CSV text, if pandas cannot get them from the file. `reader` then reads this."""
    raw: str | None = None
    """With `cells`, which has only its names and data: all its cells as the file has them, in the same form."""
    totals: Sequence[Mapping[str, Any]] = ()
    """The file's own rows of totals, which are not among its `rows`."""
    ledger: Ledger | None = None
    view: str | None = None
    """The DuckDB query that reads it without holding it in memory. FILE stands for the file's path."""
    is_large: bool = False
    """Whether it may not fit in a script's memory."""
    references: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """A database's foreign keys: for a column, the table and the column that it refers to."""
    remark: str = ""
    """What a model should know of it beside its columns: its keys, or its title and page."""
    places: Mapping[int, str] = field(default_factory=dict)
    """The columns' names, by their positions among the file's cells."""
    header: Row | None = None
    left_out: Sequence[Row] = ()
    """The rows of the file that are neither its header nor its data."""
    member: str | None = None
    """In an archive, the file that holds it."""
    is_lower_bound: bool = False
    """Whether `rows` has only those that were read, of a server's table whose size is unknown."""
    conventions: Mapping[str, str] = field(default_factory=dict)
    """By column, its decimal mark ("point" or "comma") or its order of dates ("dmy" or "mdy"), where that is proved."""

    def column(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)

    @property
    def instructions(self) -> dict[str, Any]:
        """What a script's `load` needs to read it."""
        keys = ("sheet", "position", "reader", "options", "cells", "raw", "totals", "view")
        return {key: getattr(self, key) for key in keys}

    def call(self, name: str) -> str | None:
        """The pandas call that reads it, if one call can."""
        if not self.reader.startswith("read_") or self.cells is not None:
            return None
        arguments = [repr(name), *(f"{option}={source}" for option, source in self.options.items())]
        return f"pd.{self.reader}({', '.join(arguments)})"


@dataclass(frozen=True)
class Reading:
    """A file as tables, as text, as both, or (for a format that only code can open) as neither."""

    format: str
    size: int
    tables: list[Table] = field(default_factory=list)
    text: str | None = None
    is_cut: bool = False
    """Whether `text` is only the start."""
    notes: list[Note] = field(default_factory=list)
    scanned_pages: list[int] = field(default_factory=list)
    """The numbers of the pages that are only pictures."""
    lacks_ocr: bool = False
    """Whether OCR was needed, and could not be used."""
    summary: str = ""
    """What code counted in the whole of a log."""
    ledger: Ledger | None = None
    """For a document, where its text went. Each of its tables has a ledger of its own too."""

    def doubts(self, name: str) -> list[str]:
        """The doubts about the file as a whole, each with its name in front."""
        return [f"{name}: {note.text}" for note in self.notes if note.is_doubt]

    def sql_names(self, name: str, table: Table) -> list[str]:
        """The names of a table in `sql`: the file's stem or the sheet's name, each also with punctuation as `_`."""
        stem = Path(name).stem
        is_default = table is self.tables[0] and (self.format not in DATABASES or len(self.tables) == 1)
        own = [table.sheet] if table.sheet and self.format not in DOCUMENTS else []
        names = [*[stem] * is_default, *own, *([f"{stem}_{table.sheet}"] if table.sheet else [])]
        return list(dict.fromkeys([*names, *(re.sub(r"\W", "_", one) for one in names)]))

    @property
    def is_for_counting(self) -> bool:
        """Whether it is data rather than prose: a table, a log, or a document that is mostly tables."""
        in_tables = sum(len(table.cells or "") for table in self.tables)
        return self.is_table or bool(self.summary) or in_tables > len(self.text or "") / 2

    @property
    def is_table(self) -> bool:
        return bool(self.tables) and self.format not in DOCUMENTS
