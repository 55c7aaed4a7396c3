"""An HTML table as a grid."""

import itertools

from chatbot.data.readers.document import HIDDEN
from chatbot.data.readers.grids.grid import Aside, Grid, Rows
from chatbot.data.readers.markup.events import events_in
from chatbot.data.readers.markup.styles import Element, Styles
from chatbot.data.readers.runs import Look, Run, add_row, hidden_in

_WIDEST_SPAN = 100
_POINTS_OF_A_SPACE = 3


def holds_data(element: Element) -> bool:
    """Whether it is a table of cells. One that has a single cell, or that holds tables, only lays the page out."""
    if element.tag != "table" or element.find(".//table") is not None:
        return False
    return len(list(itertools.islice(element.iter("td", "th"), 2))) > 1


def grid_of(table: Element, look: Look, styles: Styles) -> tuple[Grid, Rows]:
    """The table's grid, and its cells as people see them."""
    grid, shown = Grid(), Rows()
    rows = sorted(table.iter("tr"), key=lambda row: {"thead": 0, "tfoot": 2}.get(row.getparent().tag, 1))
    covered_until: dict[int, int] = {}
    for number, row in enumerate(rows):
        section = look if row.getparent() is table else styles.look(row.getparent(), look)
        row_look = styles.look(row, section)
        open_look = row_look._replace(is_hidden=False)
        cells: list[list[Run]] = []
        for cell in row.iter("td", "th"):
            runs = _runs(cell, open_look, styles)
            if styles.takes_no_room(cell):
                grid.asides += [Aside(number, text, "left out", HIDDEN) for text in hidden_in(runs)]
                continue
            while covered_until.get(len(cells), -1) >= number:
                cells.append([])
            down, across = _span(cell, "rowspan", len(rows) - number), _span(cell, "colspan", _WIDEST_SPAN)
            if down > 1 or across > 1:
                grid.spans.append((number, len(cells), number + down - 1, len(cells) + across - 1))
                covered_until |= dict.fromkeys(range(len(cells), len(cells) + across), number + down - 1)
            if not cells and (indent := _indent(cell, runs, styles)):
                grid.indents[number] = indent
            cells += [runs, *([] for _ in range(across - 1))]
        shown.append(add_row(grid, cells))
        if row_look.is_hidden:
            grid.hidden.add(number)
    grid.heading_rows = len(list(itertools.takewhile(_is_heading, rows)))
    width = max(map(len, shown), default=0)
    for cells_of_row in (*grid.rows, *shown):
        cells_of_row += [""] * (width - len(cells_of_row))
    return grid, shown


def _runs(cell: Element, look: Look, styles: Styles) -> list[Run]:
    return [event if isinstance(event, Run) else Run(" ", event.look) for event in events_in(cell, look, styles)][1:-1]


def _span(cell: Element, attribute: str, most: int) -> int:
    value = cell.get(attribute, "").strip()
    if not value.isdecimal() or len(value) > 8:
        return 1
    return min(int(value), most) or (most if attribute == "rowspan" else 1)


def _indent(cell: Element, runs: list[Run], styles: Styles) -> float:
    text = "".join(run.text for run in runs if not run.look.is_hidden).lstrip(" ")
    spaces = len(text) - len(text.lstrip()) if text.strip() else 0
    holders = [cell]
    while len(holders[-1]) and not (holders[-1].text or "").strip():
        holders.append(holders[-1][0])
    return sum(map(styles.indent, holders)) + spaces * _POINTS_OF_A_SPACE


def _is_heading(row: Element) -> bool:
    has_values = any("".join(cell.itertext()).strip() for cell in row.iter("td"))
    return bool(row.getparent().tag == "thead" or (row.find("th") is not None and not has_values))
