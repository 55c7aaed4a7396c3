"""Gives a new row or column the look of the cells beside it, in whatever the script has not set itself."""

from collections.abc import Set as AbstractSet

from openpyxl.styles.numbers import FORMAT_DATE_DATETIME, FORMAT_DATE_YYYYMMDD2, is_date_format

from chatbot.data.workbooks.areas import Place
from chatbot.data.workbooks.book import Cell, Sheet
from chatbot.data.workbooks.styles import Format

_GIVEN_TO_ANY_DATE = (FORMAT_DATE_DATETIME, FORMAT_DATE_YYYYMMDD2)
_LEFT, _ABOVE, _BELOW = (0, -1), (-1, 0), (1, 0)


def format_like_neighbours(sheet: Sheet, old_places: AbstractSet[Place]) -> None:
    """`old_places` are the cells that had a content or a format before."""
    styles, cells = sheet.book.styles, sheet.cells
    with_figures = {row for row, column in old_places if isinstance(cells[row, column].value, float)}
    sides: dict[Place, Place] = {}
    for place in sorted(place for place, cell in cells.items() if place not in old_places and not cell.is_empty):
        side = _side_to_follow(place, old_places, sides)
        is_under_a_header = place[0] - 1 not in with_figures and place[0] + 1 in with_figures
        if side == _ABOVE and is_under_a_header and _beside(place, _BELOW) in old_places:
            side = _BELOW
        if side:
            sides[place] = side
            cell, neighbour = cells[place], cells[_beside(place, side)]
            own, other, plain = styles.format(cell.style), styles.format(neighbour.style), styles.format(0)
            unset = [part for part in _shared(cell, neighbour, side) if getattr(own, part) == getattr(plain, part)]
            if side != _LEFT and own.number in _GIVEN_TO_ANY_DATE and is_date_format(other.number_code):
                unset.append("number")
            wanted = own._replace(**{part: getattr(other, part) for part in unset})
            if wanted != own:
                cell.element.set("s", str(styles.style_for(wanted, neighbour.style)))


def _side_to_follow(place: Place, old_places: AbstractSet[Place], sides: dict[Place, Place]) -> Place | None:
    """`sides` has the side that each earlier new cell has followed."""
    left, above = _beside(place, _LEFT), _beside(place, _ABOVE)
    if above in old_places:
        return _ABOVE
    if left in old_places or sides.get(left) == _LEFT:
        return _LEFT
    return _ABOVE if above in sides else None


def _shared(cell: Cell, neighbour: Cell, side: Place) -> list[str]:
    """The parts of a format to take over. A new column may hold another kind of value than the one on its left."""
    if side != _LEFT:
        return list(Format._fields)
    are_alike = _is_label(cell) == _is_label(neighbour)
    return ["font", "fill", "border", *(["alignment"] if are_alike else [])]


def _is_label(cell: Cell) -> bool:
    return cell.formula is None and isinstance(cell.value, str)


def _beside(place: Place, side: Place) -> Place:
    return place[0] + side[0], place[1] + side[1]
