"""What reading a file gives."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from chatbot.config import Settings

HEAD_ROWS = 5
Kind = Literal["text", "integer", "number", "date", "boolean", "empty", "nested"]


@dataclass(frozen=True)
class Overrides:
    """The user's word on what a file leaves open. `header_row` counts from 1; 0 means that there is none."""

    date_order: str = "auto"
    decimal: str = "auto"
    encoding: str | None = None
    header_row: int | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.date_order, settings.decimal, settings.encoding, settings.header_row)


@dataclass(frozen=True)
class Note:
    """A doubt is something that could make an answer wrong, so it goes with any answer that uses its `column`."""

    text: str
    is_doubt: bool = False
    column: str | None = None


@dataclass(frozen=True)
class Column:
    """`values` holds the values of a text column that has only a few."""

    name: str
    kind: Kind
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    """`reader` is the pandas function that reads it, and `options` the Python source of each of its arguments."""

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

    def call(self, name: str) -> str:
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

    @property
    def is_table(self) -> bool:
        return bool(self.tables) and self.format != "html"
