"""A file's preview, drawn for people."""

from rich.table import Table

from chatbot.common.text import as_text, count, one_line, size
from chatbot.models import Ledger, Preview
from chatbot.ui.cli import output, reports
from chatbot.ui.cli.output import text

_LONGEST_CELL = 30
_MOST_ROWS_LISTED = 12


def preview(shown: Preview) -> reports.Parts:
    rows = ("about " if shown.rows_estimated else "") + count(shown.rows, "row" if shown.columns else "line")
    facts = [shown.format, size(shown.size), f"sheet {shown.sheet!r}" if shown.sheet else "", rows]
    facts.append(count(len(shown.columns), "column") if shown.columns else "")
    yield text(f"{shown.file}: {', '.join(filter(None, facts))}", "bold")
    yield ""
    yield from [_grid(shown)] if shown.columns else map(text, shown.head)
    if shown.profile:
        yield from ("", _profile(shown))
    if shown.ledger:
        yield from _ledger(shown.ledger)
    if shown.duplicate_rows:
        yield from ("", text(f"Exact repeats of an earlier row: {shown.duplicate_rows:,}", "yellow"))
    if shown.notes:
        yield ""
        yield from (text(note, "yellow") for note in shown.notes)
    if set(shown.sheets) - {shown.sheet}:
        yield text("Pass --sheet NAME to see another table.", "dim")
    if shown.code:
        yield from ("", shown.code)


def _grid(shown: Preview) -> Table:
    """The first rows as a table, transposed if it is too wide for the screen."""
    columns = [
        [one_line(name, _LONGEST_CELL), kind, *(_cell(row.get(name)) for row in shown.head)]
        for name, kind in zip(shown.columns, shown.types, strict=True)
    ]
    if sum(max(map(len, column)) + 2 for column in columns) > output.console().width:
        grid = reports.table("Column", "Type", "First values")
        grid.columns[-1].no_wrap, grid.columns[-1].overflow = True, "ellipsis"
        for name, kind, *cells in columns:
            grid.add_row(text(name, "bold"), text(kind, "dim"), text(" | ".join(cells)))
        return grid
    grid = Table(box=None, pad_edge=False)
    for name, kind, *_ in columns:
        grid.add_column(text(name), justify="right" if kind in ("integer", "number") else "left")
    for number, row in enumerate(zip(*(column[1:] for column in columns), strict=True)):
        grid.add_row(*map(text, row), style="" if number else "dim")
    return grid


def _profile(shown: Preview) -> Table:
    grid = reports.table("Column", "Missing", "Distinct", "Values")
    grid.columns[1].justify = grid.columns[2].justify = "right"
    for name, column in shown.profile.items():
        if column.type in ("integer", "number", "date", "duration"):
            values = f"{_cell(column.min)} to {_cell(column.max)}"
        else:
            values = ", ".join(_cell(value) + (f" ({times:,})" if times > 1 else "") for value, times in column.top)
        spellings = "".join(f"\nspelled {' / '.join(map(repr, group))}" for group in column.spellings)
        cells = [text(f"{column.missing:,}"), text(f"{column.distinct:,}"), text(values) + text(spellings, "yellow")]
        grid.add_row(text(one_line(name, _LONGEST_CELL), "bold"), *cells)
    return grid


def _ledger(ledger: Ledger) -> reports.Parts:
    counts = ", ".join(f"{place} {cells:,}" for place, cells in ledger.cells.items())
    yield from ("", text(f"Filled cells: {counts}."))
    if ledger.rows:
        grid = reports.table("Row", "Read as", "Text", "Why")
        grid.columns[0].justify = "right"
        for one in ledger.rows[:_MOST_ROWS_LISTED]:
            grid.add_row(
                text(str(one.row or "")), text(one.place), text(one_line(one.text, 40)), text(one.reason, "dim")
            )
        yield grid
    if more := len(ledger.rows[_MOST_ROWS_LISTED:]) + ledger.more_rows:
        yield text(f"And {more:,} more. Pass --json for a longer list.", "dim")


def _cell(value: object) -> str:
    return "" if value is None else one_line(as_text(value), _LONGEST_CELL)
