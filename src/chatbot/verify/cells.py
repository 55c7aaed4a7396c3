"""The cells of a run's results, each with the labels of its row and column."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from chatbot.common.periods import Period
from chatbot.common.tabular import is_truncated, readable
from chatbot.common.text import folded
from chatbot.verify import units
from chatbot.verify.figures import Figure, as_decimal
from chatbot.verify.grids import Grid, grid_of, is_single
from chatbot.verify.labels import Label, label_of, name_terms
from chatbot.verify.results import Result
from chatbot.verify.values import number_in, same

_MOST_ROWS = 5000
_LARGEST_AMOUNT = 1e100
_MONTH = name_terms("month monat mes mois")


@dataclass(eq=False)
class Sheet:
    """Cells that one label on each axis tells apart. A table has an axis for each key, and one for its columns."""

    cells: dict[tuple[Label, ...], "Cell"] = field(default_factory=dict)
    rows: list[Label] = field(default_factory=list)
    """The labels of its rows in their order, if it has one key."""
    is_sorted: bool = False

    def labels(self, axis: int) -> list[Label]:
        return list(dict.fromkeys(at[axis] for at in self.cells))


@dataclass(frozen=True, eq=False)
class Cell:
    task: str
    value: Any
    sheet: Sheet
    at: tuple[Label, ...]
    path: tuple[str, ...]
    """The keys that lead to it within its task's result."""
    name: str
    """What it measures, which may state its unit."""
    code: str = ""
    row: tuple[Any, ...] = ()
    row_number: int = 0

    @property
    def number(self) -> float | None:
        return number_in(self.value)

    @property
    def amount(self) -> float | None:
        """Its number, unless that is too large to calculate with."""
        return self.number if self.number is not None and abs(self.number) < _LARGEST_AMOUNT else None

    @property
    def place(self) -> str:
        return ", ".join(self.path)

    def beside(self, axis: int, label: Label) -> "Cell | None":
        """The cell that has another label on one axis, and otherwise the same ones."""
        return self.sheet.cells.get((*self.at[:axis], label, *self.at[axis + 1 :]))

    def column(self) -> list[float]:
        """The numbers of its column."""
        cells = (cell for at, cell in self.sheet.cells.items() if at[-1] == self.at[-1])
        return [cell.amount for cell in cells if cell.amount is not None]


class Cells:
    """The cells of some results. Single values and the fields of records all share one sheet, `fields`."""

    def __init__(self, results: Iterable[tuple[str, str, Result]]) -> None:
        """Each result comes with its task's id and goal."""
        self.fields = Sheet()
        self.sheets = [self.fields]
        self.all: list[Cell] = []
        self.lengths: set[int] = set()
        self._keys: list[Cell] = []
        """The labels of rows, which a formula may name too."""
        for task, goal, result in results:
            self._add(task, goal, result, result.value, ())
        numbered = [(as_decimal(cell.number).copy_abs(), cell) for cell in self.all if cell.number is not None]
        self._by_size = sorted(numbered, key=lambda pair: pair[0])

    def stated_by(self, figure: Figure) -> list[Cell]:
        """The cells whose size the figure states, in their own unit or in the one that it names."""
        found = [cell for low, high in figure.ranges for cell in self._between(low, high)]
        for name in {cell.name for cell in self.all} if units.is_measure(figure.unit) else ():
            for factor in (as_decimal(one) for one in units.factors(name, figure.unit) if one > 0):
                sized = (cell for low, high in figure.ranges for cell in self._between(low * factor, high * factor))
                found += [cell for cell in sized if cell.name == name]
        return list(dict.fromkeys(found))

    def named(self, task: str, keys: Sequence[Any]) -> list[Cell]:
        """The cells of a task that these keys name, in any order. Keys that tell nothing apart may be left out."""
        several: list[Cell] = []
        for cells, names_of in itertools.product((self.all, self._keys), (_names_of, _names_by_place, _names_in_row)):
            own = (cell for cell in cells if cell.task == task)
            found = [cell for cell in own if all(any(_is_key(key, name) for name in names_of(cell)) for key in keys)]
            found = [cell for cell in found if len(cell.path) == len(keys)] or found
            # A number that is the label of several rows is still the rank of one.
            if len(found) == 1 and (not several or found[0].row[:1] == (found[0].row_number,)):
                return found
            several = several or found
        return several

    def _between(self, low: Decimal, high: Decimal) -> Iterator[Cell]:
        start = bisect.bisect_left(self._by_size, low, key=lambda pair: pair[0])
        end = bisect.bisect_right(self._by_size, high, key=lambda pair: pair[0])
        return (cell for _, cell in self._by_size[start:end])

    def _add(self, task: str, goal: str, result: Result, value: Any, path: tuple[str, ...]) -> None:
        value = value.get("head") if is_truncated(value) else value
        if is_single(value):
            if value is not None:
                name = " ".join(path) or goal
                self._put(
                    Cell(task, value, self.fields, (Label(name, is_name=True, origin=task),), path, name, result.code)
                )
            return
        is_record = isinstance(value, dict) and result.is_record(value) and all(map(is_single, value.values()))
        grid = None if is_record else grid_of(value)
        if grid:
            self._add_grid(task, goal, result, replace(grid, rows=grid.rows[:_MOST_ROWS]), path)
        if grid or isinstance(value, list):
            self.lengths.add(len(grid.rows if grid else value))
        for key, part in value.items() if isinstance(value, dict) and not grid else ():
            self._add(task, goal, result, part, (*path, key))

    def _add_grid(self, task: str, goal: str, result: Result, grid: Grid, path: tuple[str, ...]) -> None:
        is_bare = len(grid.names) == 1 or (len(grid.rows) == 1 and bool(grid.numeric[:1] == [0]))
        keys = [key for key in grid.keys if not (is_bare and key in grid.numeric)]
        sheet = Sheet(is_sorted=result.is_sorted)
        self.sheets.append(sheet)
        columns = {
            place: replace(label_of(name, is_name=True), origin=str(place))
            for place, name in enumerate(grid.names)
            if place not in keys
        }
        # A text that is different in every row names the row as well as the key does.
        texts = [place for place in columns if place not in grid.numeric and len(keys) == 1]
        aliases = [place for place in texts if len(set(map(str, grid.column(place)))) == len(grid.rows)]
        for number, row in enumerate(grid.rows, 1):
            labels = [_row_label(row[key], grid.names[key], [row[one] for one in aliases], result) for key in keys]
            sheet.rows += labels if len(keys) == 1 else []
            named = [label.text for label in labels] or [str(number)] * (len(grid.rows) > 1)
            for key in keys:
                here = (*path, *[str(number)] * (len(grid.rows) > 1), *filter(None, [grid.names[key]]))
                self._keys.append(Cell(task, row[key], Sheet(), (Label(""),), here, grid.names[key], row_number=number))
            for place, column in columns.items():
                here = (*path, *named, *filter(None, [column.text]))
                if not is_single(row[place]):
                    self._add(task, goal, result, row[place], here)
                elif row[place] is not None:
                    at = (*(labels or [Label("", origin=str(number))]), column)
                    self._put(
                        Cell(
                            task,
                            row[place],
                            sheet,
                            at,
                            here,
                            " ".join([*path, column.text]).strip() or goal,
                            result.code,
                            tuple(row),
                            number,
                        )
                    )

    def _put(self, cell: Cell) -> None:
        cell.sheet.cells[cell.at] = cell
        self.all.append(cell)


def _row_label(value: Any, column: str, aliases: list[Any], result: Result) -> Label:
    text = readable(value)
    label = label_of(text, is_name="_" in text and result.made_up(value))
    if value in range(1, 13) and name_terms(column) & _MONTH:
        return Label(text, period=Period(quarter=(int(value) + 2) // 3, month=int(value)))
    return replace(label, aliases=tuple(map(readable, aliases)))


def _names_of(cell: Cell) -> list[str]:
    return [*cell.path, cell.place, *(alias for label in cell.at[:-1] for alias in label.aliases)]


def _names_by_place(cell: Cell) -> list[str]:
    labels = {label.text for label in cell.at[:-1]}
    return [*(key for key in cell.path if key not in labels), str(cell.row_number)]


def _names_in_row(cell: Cell) -> list[str]:
    return [*cell.path, *(readable(one) for one in cell.row if isinstance(one, str | int))]


def _is_key(key: Any, part: str) -> bool:
    return folded(key) == folded(part) or (isinstance(key, str) and not key.isdigit() and same(key, part))
