"""Names each figure in a text's tables by its row and its column, since a small model loses count of columns."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass, field

from chatbot.common import passages
from chatbot.common.periods import period_of
from chatbot.common.text import one_line
from chatbot.verify import words

_AMOUNT = re.compile(r"[^\w]*(?:[A-Z]{3} ?)?\d[\d.,' ]*[^\w]*(?:[a-zA-Z]{1,3}\.?)?\W*")
_YEAR = re.compile(r"(?:19|20)\d\d(?: ?\(\d\))?")
_NIL = re.compile(r"\W*[-–—]\W*")
_TABLE = re.compile(r"(?m)(?:^\| .*\n?)+")
_LONGEST_NAME = 90


@dataclass(frozen=True)
class NamedCell:
    row: str
    column: str
    text: str
    scale_note: str = ""
    """What its table says of the size of its figures, such as "in thousands"."""

    @property
    def is_nil(self) -> bool:
        return bool(_NIL.fullmatch(self.text))


@dataclass
class Layout:
    """A text with one row of headings over each table, its prose alone, and its tables' figures."""

    text: str = ""
    prose: str = ""
    cells: list[NamedCell] = field(default_factory=list)


def laid_out(text: str) -> Layout:
    """The readers write each row of a table as a line between bars."""
    layout = Layout()
    for is_table, group in itertools.groupby(text.splitlines(), key=lambda line: line.startswith("| ")):
        lines = list(group)
        rows = [[cell.strip() for cell in line.strip().strip("|").split("|")] for line in lines] if is_table else []
        first = next((number for number, row in enumerate(rows) if _is_data(row, number)), None)
        if first is None:
            layout.prose += "".join(f"{line}\n" for line in lines)
        else:
            lines = _add_table(layout, rows[:first], rows[first:])
        layout.text += "".join(f"{line}\n" for line in lines)
    return layout


def fitted(text: str, query: str, room: int) -> str:
    """What bears most on the query. A table is kept whole if it fits, since its rows mean nothing without its head."""
    text = passages.with_page_numbers(text)
    if len(text) <= room:
        return text
    wanted = set(passages.terms_of(query))
    kept: list[str] = []
    tables = {table: len(wanted.intersection(passages.terms_of(table))) for table in _TABLE.findall(text)}
    for table in sorted(tables, key=lambda table: -tables[table]):
        if tables[table] and sum(map(len, [*kept, table])) <= room * 3 // 4:
            kept.append(table)
            text = text.replace(table, "")
    return "\n\n".join([passages.relevant(text, query, room - sum(map(len, kept))), *kept])


def _add_table(layout: Layout, head: list[list[str]], body: list[list[str]]) -> list[str]:
    """Adds a table's cells, and returns its lines."""
    width = max(map(len, [*head, *body]))
    head, body = ([row + [""] * (width - len(row)) for row in part] for part in (head, body))
    while head and head[-1][0] and not any(head[-1][1:]):  # It heads the first rows, not the columns.
        body.insert(0, head.pop())
    columns = _column_names(head, width)
    above = [cell for row in head for cell in row if cell and not any(cell in name for name in columns)]
    scale_note = _scale_note([*(cell for row in head for cell in row), *layout.prose.splitlines()[::-1]])
    lines = ["; ".join(dict.fromkeys(above))] if above else []
    lines.append(" | ".join(["Columns:", *columns]))
    for name, row in zip(_row_names(body), body, strict=True):
        cells = [NamedCell(name, column, text, scale_note) for column, text in zip(columns, row[1:], strict=True)]
        layout.cells += [cell for cell in cells if _is_amount(cell.text) or cell.is_nil]
        lines.append(" | ".join([name, *row[1:]]) if any(row[1:]) else name)
    return lines


def _is_amount(cell: str) -> bool:
    return bool(_AMOUNT.fullmatch(cell)) and period_of(cell) is None


def _is_data(row: list[str], number: int) -> bool:
    """Whether a row has amounts. 2019 is a heading in the first row, without a label, or in a series of years."""
    amounts = list(filter(_is_amount, row[1:]))
    if not all(map(_YEAR.fullmatch, amounts)):
        return True
    years = {int(amount[:4]) for amount in amounts}
    is_series = len(years) > 1 and max(years) - min(years) <= len(years) + 1
    return bool(amounts and number and row[0]) and not is_series


def _column_names(head: list[list[str]], width: int) -> list[str]:
    """The first row that tells the columns apart; or else all the rows, with a heading carried on to its right."""
    rows = [row[1:] for row in head]
    for row in rows:
        if all(row) and len(set(row)) == len(row):
            return _told_apart(row)
    rows = [row for row in rows if sum(map(bool, row)) > 1] or rows
    upper = list(map(_carried_right, rows[:-1]))
    names = [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*upper, *rows[-1:], strict=True)]
    return _told_apart([name or f"column {number}" for number, name in enumerate(names or [""] * (width - 1), 1)])


def _carried_right(row: list[str]) -> list[str]:
    return [next(filter(None, row[place::-1]), "") for place in range(len(row))]


def _row_names(body: list[list[str]]) -> list[str]:
    """A label that recurs gets the heading of its section."""
    times, names, section = Counter(row[0] for row in body), [], ""
    for row in body:
        section = section if any(row[1:]) else row[0].rstrip(":")
        is_ambiguous = any(row[1:]) and (times[row[0]] > 1 or not row[0])
        names.append((f"{row[0]} ({section})".strip() if is_ambiguous and section else row[0]) or "(no label)")
    return _told_apart(names)


def _told_apart(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    numbered = []
    for name in (one_line(name, _LONGEST_NAME) for name in names):
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return numbered


def _scale_note(texts: list[str]) -> str:
    """The first short text, or remark in brackets, that has a word such as "thousands" and no figure of its own."""
    for text in texts:
        for remark in [*re.findall(r"\(([^()]+)\)", text), text]:
            has_scale = any(word in words.SCALES for word in re.findall(r"[^\W\d]+", remark.lower()))
            is_plain = has_scale and not re.search(r"\d", remark)
            if len(remark) <= _LONGEST_NAME and (is_plain or re.search(r"['’$€£]000\b", remark)):
                return remark.strip()
    return ""
