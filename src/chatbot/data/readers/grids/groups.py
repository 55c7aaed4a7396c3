"""Gives each record the name of its group, where a table writes that only once."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from chatbot.data.readers.base import Choice, Note, Overrides
from chatbot.data.readers.cells import Row, is_typed
from chatbot.data.readers.columns.field import Field
from chatbot.data.readers.grids.total_words import says_total, without_total
from chatbot.data.readers.grids.totals import Total


@dataclass(frozen=True)
class Group:
    """Some records, by their places in the data, and their name. `place` is the column in which that is written."""

    name: str
    place: int
    rows: Sequence[int]


def groups_of_totals(totals: Sequence[Total], data: list[Row], records: int) -> list[Group]:
    """The groups that are named by their totals' labels, and by nothing in their own rows."""
    found = []
    starts = {row for row, times in Counter(one.block[0] for one in totals if one.block).items() if times > 1}
    has_no_words = not any(says_total(cell.strip()) for one in totals for cell in data[one.row].cells)
    for total in (one for one in totals if one.adds_up and 0 < len(one.block) < records):
        row, first = data[total.row], data[total.block[0]]
        for place in row.filled:
            label, name = row.at(place), without_total(row.at(place))
            is_known = any(cell and cell in (name, label) for cell in map(first.at, range(len(first.cells))))
            is_running = (
                name == label and total.row > total.block[0] and total.block[0] in starts and has_no_words
            )  # As a profit is.
            if (
                name
                and not is_typed(label)
                and not is_running
                and not (is_known and (len(total.block) > 1 or name != label))
            ):
                is_above = total.row < total.block[0]
                found.append((Group(name, place, total.block), is_above))
                break
    above = [group for group, is_above in found if is_above]
    below = _without_shared_words([group for group, is_above in found if not is_above])
    groups = [group for group in [*above, *below] if not _is_named_in_its_rows(group, data)]
    return groups if len({group.name for group in groups}) > 1 else []


def _without_shared_words(groups: list[Group]) -> list[Group]:
    """A first or last word that all the labels have is this language's word for a total."""
    words = [group.name.split() for group in groups]
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        if len(groups) > 1 and len({name[end] for name in words}) == 1 and all(len(name) > 1 for name in words):
            return [Group(" ".join(name[rest]), g.place, g.rows) for g, name in zip(groups, words, strict=True)]
    return groups


def _is_named_in_its_rows(group: Group, data: list[Row]) -> bool:
    first = data[group.rows[0]]
    return any(first.at(place) == group.name for place in first.filled)


def write_groups(groups: Sequence[Group], rows: dict[int, list[str]], labels: list[str], notes: list[Note]) -> None:
    """Writes each group's name into its `rows`: in its own column if no record uses that, or else in a new one."""
    used = {place for cells in rows.values() for place, cell in enumerate(cells) if cell.strip()}
    added: list[int] = []
    depths = dict.fromkeys(rows, 0)
    written: set[tuple[int, str]] = set()
    for group in sorted(groups, key=lambda group: -len(group.rows)):
        first = group.rows[0]
        if (first, group.name.casefold()) in written:  # Its heading and its total both name it.
            continue
        place = group.place
        if place in used or rows[first][place]:
            if depths[first] == len(added):
                added.append(_add_column(rows, labels))
            place = added[depths[first]]
            depths |= dict.fromkeys(group.rows, depths[first] + 1)
        labels[place] = labels[place] or _free_name(labels)
        for row in group.rows:
            rows[row][place] = group.name
            written.add((row, group.name.casefold()))
        note = Note(f"{labels[place]!r} names each row's group, from a heading or a total in the file.")
        notes += [note] * (note not in notes)


def _add_column(rows: dict[int, list[str]], labels: list[str]) -> int:
    for cells in (labels, *rows.values()):
        cells.append("")
    return len(labels) - 1


def _free_name(labels: list[str]) -> str:
    names = itertools.chain(["group"], (f"group_{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in map(str.lower, labels))


def fill_down(
    rows: dict[int, list[str]], fields: list[Field], totals: Sequence[Total], overrides: Overrides, notes: list[Note]
) -> None:
    """Repeats the labels that the first columns have only in the first row of each group."""
    starts_of_blocks = {total.block[0] for total in totals if total.block}
    starts_to_the_left: set[int] = set()
    for one, following in itertools.pairwise(fields):
        starts = [row for row, cells in rows.items() if cells[one.place].strip()]
        if not starts:
            continue
        are_years = one.kind == "integer" and all(len(rows[row][one.place].strip()) == 4 for row in starts)
        if not (one.kind in ("text", "date") or are_years) or len(starts) == len(rows):
            return
        if starts[0] != min(rows) or not starts_to_the_left <= set(starts):
            return
        runs = list(_runs(rows, set(starts)))
        names = [rows[row][one.place] for row in starts]
        if any(
            a == b and row not in starts_to_the_left for a, b, row in zip(names, names[1:], starts[1:], strict=False)
        ):
            return
        is_sure = len(starts) > 1 and set(starts) <= starts_of_blocks
        is_sure |= _is_nested([[rows[row][following.place].strip() for row in run] for run in runs], following)
        if not (is_sure or _is_chosen(one, names, runs, overrides, notes, is_first=not starts_to_the_left)):
            return
        notes += [Note(f"In {one.name!r}, a label that is written once for its group is in each row.")] * is_sure
        for run in runs:
            for row in run:
                rows[row][one.place] = rows[run[0]][one.place]
        starts_to_the_left = set(starts)


def _runs(rows: dict[int, list[str]], starts: set[int]) -> Iterator[list[int]]:
    ordinals = dict(zip(rows, itertools.accumulate(row in starts for row in rows), strict=True))
    return (list(run) for _, run in itertools.groupby(rows, ordinals.get))


def _is_nested(runs: list[list[str]], one: Field) -> bool:
    """Whether the next column starts its labels again with each group, as that of a pivot table does."""
    long = [run for run in runs if len(run) > 1]
    are_distinct = all(len(set(filter(None, run))) == sum(map(bool, run)) for run in runs)
    begin_alike = len(long) > 1 and len({run[0] for run in long}) == 1 and bool(long[0][0])
    return one.kind != "number" and are_distinct and begin_alike


def _is_chosen(
    one: Field, names: list[str], runs: list[list[int]], overrides: Overrides, notes: list[Note], *, is_first: bool
) -> bool:
    """Whether to fill the gaps, where they could as well be missing values."""
    share = 1 - len(runs) / sum(map(len, runs))
    if share < 1 / 4 or len(runs) < 2 or (is_first and len(set(names)) < len(names)):
        return False
    is_likely = share >= 0.4 and sum(len(run) > 1 for run in runs) > max(1, len(runs) / 2)
    readings = "with the label above in each of those cells", "with those cells empty"
    doubt = f"{one.name!r} has empty cells, so its labels may be written once for each group."
    choice = Choice(f"gaps in {one.name}", doubt, *readings)
    return overrides.takes_first(choice, notes, one.name, is_likely=is_likely)
