"""The text and tables of printed pages: those of a PDF, and those that OCR has read."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from chatbot.common.text import one_line
from chatbot.data.pages.layout import Page, Text, lines_of
from chatbot.data.pages.tables import PageTable, find_tables
from chatbot.data.readers.base import Note, Overrides, Table
from chatbot.data.readers.grids.grid import Grid, as_markdown
from chatbot.data.readers.grids.tabulate import tabulate


def read_pages(
    pages: Mapping[int, Page], by_ocr: Collection[int], overrides: Overrides
) -> tuple[dict[int, str], list[Table]]:
    """The text of each page that has a table or was read by OCR, and all the tables."""
    found = find_tables(pages)
    texts = {
        number: _text(page, [table for table in found if number in table.parts], number, is_ocr=number in by_ocr)
        for number, page in pages.items()
        if number in by_ocr or any(number in table.parts for table in found)
    }
    tables = [table for one in found for table in _tables(one, by_ocr, overrides)]
    return texts, [replace(table, sheet=str(place + 1), position=place) for place, table in enumerate(tables)]


def _tables(found: PageTable, by_ocr: Collection[int], overrides: Overrides) -> list[Table]:
    first, *others = found.parts
    where = f"On pages {first} to {others[-1]}" if others else f"On page {first}"
    notes = [Note(f"{where}.")]
    if any(number in by_ocr for number in found.parts):
        notes.append(Note("The table was read by OCR, which can mistake a digit.", True))
    remark = f"{where}, below {one_line(found.title, 100)!r}." if found.title else f"{where}."
    tables = tabulate(Grid([list(row) for row in found.rows], list(found.spans)), overrides)
    return [replace(table, notes=[*notes, *table.notes], remark=remark) for table in tables]


def _text(page: Page, tables: list[PageTable], number: int, *, is_ocr: bool) -> str:
    """The page's text, with each table in its place as Markdown, so that every value keeps its column."""
    shown: dict[Text, str] = {}
    for table in tables:
        part = table.parts[number]
        own = table.rows[table.starts[number] : table.starts.get(number + 1)]
        rows = own if number == min(table.parts) else [table.rows[0], *own]
        shown |= dict.fromkeys(part.words, f"\n{as_markdown(rows)}\n")
    words = (
        [word for line in lines_of(page.words) for phrase in line for word in phrase.words] if is_ocr else page.words
    )
    parts, last, placed = [], None, set()
    for word in words:
        if word not in shown:
            parts += [" " if last and abs(word.y - last.y) < word.height / 2 else "\n", word.text]
            last = word
        elif id(shown[word]) not in placed:
            placed.add(id(shown[word]))
            parts, last = [*parts, "\n", shown[word]], None
    return "".join(parts).strip()
