"""The tables of a run of pages, each joined where it runs on to the next page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from chatbot.data.pages.columns import overlapped
from chatbot.data.pages.found import Found
from chatbot.data.pages.layout import Page, Text, is_value, lines_of
from chatbot.data.pages.ruled import ruled_tables
from chatbot.data.pages.unruled import unruled_tables

_MOST_WORDS = 6000
_MOST_LINES_BETWEEN = 4
_NEW_CAPTION = re.compile(r"(?i)(table|tabelle|tableau|tabla|exhibit)\s+[\dA-Z]+\b(?!.*(cont|forts|suite))")


@dataclass
class PageTable:
    """A whole table, and its `parts` by the numbers of their pages. `title` is the line above it."""

    rows: list[list[str]]
    spans: list[tuple[int, int, int, int]]
    title: str
    parts: dict[int, Found]
    starts: dict[int, int]
    """The place among `rows` where each page begins."""


def find_tables(pages: Mapping[int, Page]) -> list[PageTable]:
    tables: list[PageTable] = []
    for number, page in [(number, side) for number, whole in pages.items() for side in (whole, *whole.sideways)]:
        found = _on_page(page)
        strong = {word for one in found if not one.is_slight for word in one.words}
        open_table = next(
            (
                t
                for t in reversed(tables)
                if number not in t.parts and _ends_page(t.parts.get(number - 1), pages.get(number - 1))
            ),
            None,
        )
        for part in found:
            above = [word for word in page.words if word.bottom <= part.top + 1]
            lines = [" ".join(phrase.text for phrase in line) for line in lines_of(above)]
            is_first = strong.isdisjoint(above) and not any(map(_NEW_CAPTION.match, lines))
            start = len(open_table.rows) if open_table else 0
            if open_table and is_first and _joins(open_table, part, is_at_top=len(lines) <= _MOST_LINES_BETWEEN):
                open_table.parts[number], open_table.starts[number] = part, start
                open_table = None
            else:
                tables.append(
                    PageTable(list(part.rows), list(part.spans), "".join(lines[-1:]), {number: part}, {number: 0})
                )
    return [
        t for t in tables if not all(part.is_slight for part in t.parts.values()) or (len(t.parts) > 1 and _has_data(t))
    ]


def _on_page(page: Page) -> list[Found]:
    if len(page.words) > _MOST_WORDS:
        return []
    found = list(ruled_tables(page))
    taken = {word for one in found if not one.is_slight for word in one.words}
    others = list(unruled_tables(page, [word for word in page.words if word not in taken]))
    # A frame round the header alone is a part of a table that has no other rules.
    taken = {word for one in others if not one.is_slight for word in one.words}
    found = [one for one in found if taken.isdisjoint(one.words)]
    taken = {word for one in found for word in one.words}
    return sorted(
        [*found, *(one for one in others if taken.isdisjoint(one.words))], key=lambda one: (one.top // 10, one.columns)
    )


def _ends_page(part: Found | None, page: Page | None) -> bool:
    if part is None or page is None:
        return False
    below = lines_of(word for word in page.words if word.top >= part.bottom - 1)
    return len(below) <= _MOST_LINES_BETWEEN and (not part.is_slight or len(part.rows) > 1 or len(part.columns) > 2)


def _joins(table: PageTable, part: Found, *, is_at_top: bool) -> bool:
    """Adds a part's rows to the table if they continue it: under the same header, or under none in its columns."""
    width = len(table.rows[0])
    repeated = next(
        (n for n, (a, b) in enumerate(zip(table.rows, part.rows, strict=False)) if a != b),
        min(len(table.rows), len(part.rows)),
    )
    if (repeated and not part.is_slight) or (repeated and len(part.rows) > repeated):
        places = list(range(width))
    else:
        columns = next(iter(table.parts.values())).columns
        places = [_best(left, right, columns) for left, right in part.columns]
        kinds = {(place, is_value(cell)) for row in table.rows[1:][-40:] for place, cell in enumerate(row) if cell}
        is_alike = all(
            (place, is_value(cell)) in kinds for place, cell in zip(places, part.rows[0], strict=True) if cell
        )
        has_header = not any(map(is_value, part.rows[0])) and any(is_value(cell) for row in table.rows for cell in row)
        is_aligned = len(set(places)) == len(places) > width / 2
        if not (is_at_top and is_aligned and (is_alike or len(table.rows) == 1) and not has_header):
            return False
    shift = len(table.rows) - repeated
    table.spans += [(a + shift, places[b], c + shift, places[d]) for a, b, c, d in part.spans if a >= repeated]
    for row in part.rows[repeated:]:
        cells = dict(zip(places, row, strict=True))
        table.rows.append([cells.get(place, "") for place in range(width)])
    return True


def _best(left: float, right: float, columns: list[tuple[float, float]]) -> int:
    places = overlapped(Text(left, 0, right, 0, ""), columns)
    return max(places, key=lambda place: min(right, columns[place][1]) - max(left, columns[place][0]))


def _has_data(table: PageTable) -> bool:
    """Whether slight parts make a table together, unlike a page's heading, which is the same on every page."""
    return len(table.rows) > 2 and len(table.rows) > len(table.parts) and any(map(is_value, table.rows[-1][1:]))
