"""The text and tables of printed pages: those of a PDF, and those that OCR has read."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from chatbot.common.text import one_line
from chatbot.data.pages.flows import in_reading_order, words_of
from chatbot.data.pages.found import first_lines, indents_of
from chatbot.data.pages.layout import MARK, MARK_START, Page, Text, lines_of
from chatbot.data.pages.tables import PageTable, find_tables
from chatbot.data.readers.base import Note, Overrides, Table
from chatbot.data.readers.document import Account
from chatbot.data.readers.grids.grid import Grid, as_markdown
from chatbot.data.readers.grids.tabulate import numbered, tabulate
from chatbot.data.readers.marks import as_mark
from chatbot.data.readers.runs import Look, Run, add_row


def read_pages(
    pages: Mapping[int, Page], by_ocr: Collection[int], overrides: Overrides
) -> tuple[dict[int, str], list[Table]]:
    """The text of each page that a PDF's own text would misrepresent, or that OCR read; and all the tables."""
    found = find_tables(pages)
    texts = {}
    for number, page in pages.items():
        shown = _shown(found, number)
        sides = [_in_order(side, shown, is_ocr=number in by_ocr) for side in (*page.sideways, page)]
        is_moved = sides[-1] != page.words
        if shown or is_moved or number in by_ocr or any(MARK_START in word.text for word in page.words):
            texts[number] = "\n".join(_text(words, shown) for words in sides)
    tables = [table for one in found for table in _tables(one, _grid(one, pages), by_ocr, overrides)]
    return texts, numbered(tables)


def tally_of(texts: Collection[str]) -> Account:
    """Counts the pages' lines. A first or last line that most pages have, but for its figures, is a page header."""
    pages = [[re.sub(r"\d+", "#", line) for line in text.splitlines() if line.strip()] for text in texts]
    edges = Counter(line for lines in pages for line in {*lines[:1], *lines[-1:]} if not line.startswith("|"))
    headers = sum(times for times in edges.values() if times > max(len(pages) / 2, 1))
    return Account(Counter({"header": headers, "data": sum(map(len, pages)) - headers}))


def _grid(table: PageTable, pages: Mapping[int, Page]) -> Grid:
    grid = Grid(spans=list(table.spans))
    for row in table.rows:
        pieces = [enumerate(MARK.split(cell)) for cell in row]
        add_row(grid, [[Run(text, Look(is_raised=bool(place % 2))) for place, text in cell] for cell in pieces])
    for number, part in table.parts.items():
        rows = range(table.starts[number], table.starts.get(number + 1, len(table.rows)))
        lines = first_lines(part, {row: table.rows[row][0] for row in rows})
        grid.bold.update(row for row, line in lines.items() if line[-1].words[-1] in pages[number].bold)
        grid.indents |= indents_of(lines)
    return grid


def _tables(found: PageTable, grid: Grid, by_ocr: Collection[int], overrides: Overrides) -> list[Table]:
    first, *others = found.parts
    where = f"On pages {first} to {others[-1]}" if others else f"On page {first}"
    notes = [Note(f"{where}.")]
    if any(number in by_ocr for number in found.parts):
        notes.append(Note("The table was read by OCR, which can mistake a digit.", True))
    remark = f"{where}, below {one_line(found.title, 100)!r}." if found.title else f"{where}."
    tables = tabulate(grid, overrides)
    return [replace(table, notes=[*notes, *table.notes], remark=remark) for table in tables]


def _shown(tables: list[PageTable], number: int) -> dict[Text, str]:
    """For each word of a page's tables, its table as Markdown, in which every value keeps its column."""
    shown: dict[Text, str] = {}
    for table in (table for table in tables if number in table.parts):
        own = table.rows[table.starts[number] : table.starts.get(number + 1)]
        rows = own if number == min(table.parts) else [table.rows[0], *own]
        shown |= dict.fromkeys(table.parts[number].words, f"\n{as_markdown(rows)}\n")
    return shown


def _in_order(page: Page, in_tables: Collection[Text], *, is_ocr: bool) -> list[Text]:
    return in_reading_order(words_of(lines_of(page.words)) if is_ocr else page.words, in_tables)


def _text(words: list[Text], shown: Mapping[Text, str]) -> str:
    parts, last, placed = [], None, set()
    for word in words:
        if word not in shown:
            parts += [" " if last and abs(word.y - last.y) < word.height / 2 else "\n", word.text]
            last = word
        elif id(shown[word]) not in placed:
            placed.add(id(shown[word]))
            parts += ["\n", shown[word]]
            last = None
    text = re.sub(r"(?<=[^\W\d])-\n(?=[a-zà-ÿ])", "", "".join(parts))  # A word that was broken at a line's end.
    return MARK.sub(lambda mark: as_mark(mark[1]), text).strip()
