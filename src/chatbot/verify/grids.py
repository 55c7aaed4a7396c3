"""Results as rows and columns, whatever the form in which a script gave them."""

import functools
from dataclasses import dataclass
from typing import Any

from chatbot.common.tabular import as_tabular
from chatbot.verify.values import number_in, plain

_MOST_KEYS = 5
_KEY_JOINER = ", "  # As the sandbox writes a key of several parts.


@dataclass(frozen=True)
class Grid:
    names: list[str]
    rows: list[list[Any]]
    is_melted: bool = False
    """Whether it was a wide table, in which an absent pair of labels is a 0 or a gap."""

    def column(self, place: int) -> list[Any]:
        return [row[place] for row in self.rows]

    @functools.cached_property
    def numeric(self) -> list[int]:
        """The places of the columns that hold only numbers."""
        filled = ([cell for cell in self.column(place) if cell is not None] for place in range(len(self.names)))
        return [place for place, cells in enumerate(filled) if all(number_in(cell) is not None for cell in cells)]

    @functools.cached_property
    def keys(self) -> list[int]:
        """The columns that name its rows: the fewest that tell them apart, or else all that are labels.

        Text comes before whole numbers, which may be amounts. So the last column of a table is never a key.
        """
        places = range(len(self.names))
        texts = [place for place in places if place not in self.numeric]
        whole = [place for place in self.numeric if not any(isinstance(cell, float) for cell in self.column(place))]
        whole = [place for place in whole if place < len(places) - 1 or not place]
        counting = list(range(1, len(self.rows) + 1))
        whole = [place for place in whole if not texts or self.column(place) != counting]  # A rank names no row.
        leading = [place for place in whole if place < max(texts, default=0)]
        chains = [*([place] for place in texts), texts, sorted([*leading, *texts]), [*texts, *whole]]
        for chain in chains:
            for keys in (chain[:length] for length in range(1, min(len(chain), _MOST_KEYS) + 1)):
                if len({tuple(plain(row[key]) for key in keys) for row in self.rows}) == len(self.rows):
                    return sorted(keys)
        return texts

    @functools.cached_property
    def sorted_numbers(self) -> dict[int, list[float]]:
        return {place: sorted(n for n in map(number_in, self.column(place)) if n is not None) for place in self.numeric}

    @property
    def measures(self) -> list[int]:
        return [place for place in self.numeric if place not in self.keys]

    def melted(self) -> "Grid | None":
        """A wide table with one row for each of its numbers."""
        if not self.keys or len(self.measures) < 2:
            return None
        rows = [
            [*(row[key] for key in self.keys), self.names[place], row[place]]
            for row in self.rows
            for place in self.measures
            if row[place] is not None
        ]
        return Grid([*(self.names[key] for key in self.keys), "", ""], rows, is_melted=True)


def grid_of(value: Any) -> Grid | None:
    """The grid that a list or a mapping is. A mapping's rows begin with its keys. None for a nested record."""
    if isinstance(value, dict) and value and all(map(is_single, value.values())):
        return _with_split_keys([[key, part] for key, part in value.items()])
    if table := as_tabular(value):
        is_pairs = table.is_single_values and not all(map(is_single, table.column(1)))
        return None if is_pairs else Grid(table.names, table.rows)
    if not isinstance(value, list) or not value:
        return None
    rows = [_flat(row) if isinstance(row, list) else [row] for row in value]
    return (
        Grid([""] * len(rows[0]), rows)
        if len(set(map(len, rows))) == 1 and rows[0]
        else Grid([""], [[v] for v in value])
    )


def readings_of(value: Any) -> list[Grid]:
    """The grids that a value may be: as it stands, made long, and for a mapping with its keys left whole."""
    grid = grid_of(value)
    if grid is None:
        return []
    is_split = isinstance(value, dict) and len(grid.names) > 2 and not any(grid.names)
    whole_keys = Grid(["", ""], [list(pair) for pair in value.items()]) if is_split else None
    return list(filter(None, [grid, grid.melted(), whole_keys]))


def is_single(value: Any) -> bool:
    return not isinstance(value, list | dict)


def _flat(row: list[Any]) -> list[Any]:
    return [cell for part in row for cell in (part if isinstance(part, list) else [part])]


def _with_split_keys(pairs: list[list[Any]]) -> Grid:
    """Keys of several parts become several columns, if some part repeats. Otherwise they are names with commas."""
    parts = [key.split(_KEY_JOINER) for key, _ in pairs]
    is_regular = len(set(map(len, parts))) == 1
    if is_regular and any(len(set(column)) < len(column) for column in zip(*parts, strict=True)):
        pairs = [[*key, value] for key, (_, value) in zip(parts, pairs, strict=True)]
    return Grid([""] * len(pairs[0]), pairs)
