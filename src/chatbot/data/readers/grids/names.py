"""Names a table's columns, from one row of its header or from several."""

import itertools
import unicodedata

from chatbot.data.readers.base import Note
from chatbot.data.readers.cells import Row


def labels_of(header: Row | None, above: list[Row], data: list[Row]) -> tuple[list[str], list[Row]]:
    """What the header calls each column, and those of the rows `above` it that belong to it."""
    width = max(len(row.cells) for row in [*data, *filter(None, [header])])
    if header is None:
        return [""] * width, []
    labels = [_tidy(header.at(place)) for place in range(width)]
    has_one_more = all(len(row.cells) == len(header.cells) + 1 and row.cells[-1] for row in data) and not labels[-1]
    if data and has_one_more and len({row.cells[0] for row in data}) == len(data):
        return ["", *labels[:-1]], []  # As R writes a table, with no name for the rows' names.
    upper: list[Row] = []
    for row in reversed(above):
        if row.number != header.number - len(upper) - 1 or len(row.filled) < 2:
            break
        joined = _under(row, labels)
        if joined == labels and not any(row.at(place) == header.at(place) for place in row.filled):
            break
        labels, upper = joined, [row, *upper]
    return labels, upper


def _under(groups: Row, labels: list[str]) -> list[str]:
    """The labels, each with its group's name in front if it is repeated. A group reaches as far as the next."""
    found, group = [], ""
    for place, label in enumerate(labels):
        group = _tidy(groups.at(place)) or group
        is_repeated = bool(label) and labels.count(label) > 1 and group != label
        found.append(f"{group} {label}".strip() if is_repeated else label or _tidy(groups.at(place)))
    return found


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.replace("\ufeff", "").split()))


def unique_names(labels: dict[int, str], *, has_header: bool, notes: list[Note]) -> dict[int, str]:
    """Blank and repeated names are filled in as pandas does it."""
    names: dict[int, str] = {}
    taken, given = set(), set(labels.values())
    for place, label in labels.items():
        name = label or (f"Unnamed: {place}" if has_header else f"column_{len(names) + 1}")
        if name in taken:
            numbered = (f"{label}.{number}" for number in itertools.count(1))
            name = next(other for other in numbered if other not in taken and other not in given)
            notes.append(Note(f"The column name {label!r} is repeated; the repeat is {name!r}."))
        names[place] = name
        taken.add(name)
    return names
