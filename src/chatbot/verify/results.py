"""A result as it is compared, and what comes of comparing two."""

import functools
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from chatbot.common.periods import period_of
from chatbot.common.tabular import is_number
from chatbot.models.state import TaskState
from chatbot.verify.values import is_prose

_DECIMALS = re.compile(r"(?i)round\((\d)\)|, *(\d)\)|\.(\d)f")
_LONGEST_DATA = 300
_LONGEST_LABEL = 3
"""In words."""


@dataclass(frozen=True)
class Result:
    """A script's value, whether the script sorted anything, and the script."""

    value: Any
    is_sorted: bool = False
    code: str = ""

    @classmethod
    def of(cls, task: TaskState) -> Self:
        return cls(task.result, task.output.is_ordered, task.final_code or "")

    @functools.cached_property
    def decimals(self) -> int | None:
        """The fewest decimals to which its script rounds anything. None if it does not round."""
        if not re.search(r"(?i)round\(|\.\df", self.code):
            return None
        return min((int("".join(found)) for found in _DECIMALS.findall(self.code)), default=0)

    def wrote(self, cell: Any) -> bool:
        """Whether a cell is prose of the script's own, which no other script would word alike. A long title is not."""
        if isinstance(cell, list):  # Remarks, such as pieces of advice.
            are_phrases = all(isinstance(one, str) and len(one.split()) > _LONGEST_LABEL for one in cell)
            return bool(cell) and are_phrases and all(self.wrote(one) or self.made_up(one) for one in cell)
        if not is_prose(cell):
            return False
        words = cell.split()
        pairs = (" ".join(pair) for pair in itertools.pairwise(words))
        return "\n" in cell or len(cell) > _LONGEST_DATA or sum(pair in self.code for pair in pairs) > 1

    def made_up(self, label: Any) -> bool:
        """Whether the script wrote this label itself, rather than taking it from the data."""
        if not isinstance(label, str) or isinstance(label, Name):
            return isinstance(label, Name)
        words = re.findall(r"[^\W\d_]+", label)
        # It may be a column's alias in a query, or be put together from the script's words and some numbers.
        is_an_alias = label.isidentifier() and label in _words_of(self.code)
        is_composed = not label.isalnum() and bool(words) and _words_of(self.code.replace("_", " ")).issuperset(words)
        return (
            is_an_alias
            or (is_composed and not period_of(label))
            or f"'{label}'" in self.code
            or f'"{label}"' in self.code
        )

    def is_record(self, mapping: dict[str, Any]) -> bool:
        """Whether a mapping's keys are the names of fields rather than data: the script chose them, or it is a row."""
        are_numbers = {is_number(part) for part in mapping.values() if part is not None}
        return len(are_numbers) > 1 or self.names_all(mapping)

    def names_all(self, labels: Iterable[Any]) -> bool:
        return all(map(self.made_up, labels))


class Name(str):
    """A key that is known to be no data, such as a column's name."""


class Absent:
    """Stands for the cell of a row that one result lacks."""


@dataclass(frozen=True)
class Difference:
    """One cell in which two results differ. `place` names it; for two single values it is empty."""

    place: str
    first: Any
    second: Any
    is_of_order: bool = False
    is_of_label: bool = False
    """Whether they are the labels of two rows that are otherwise the same."""


@dataclass(frozen=True)
class Comparison:
    differences: list[Difference] = field(default_factory=list)
    misfit: str = ""
    """Why the second result cannot be compared with the first at all."""
    is_loose: bool = False
    """Whether some numbers were paired by value alone, since neither their names nor their order say which is which."""

    @property
    def is_same(self) -> bool:
        return not self.differences and not self.misfit

    @property
    def distance(self) -> tuple[bool, int]:
        return bool(self.misfit), len(self.differences)


@functools.lru_cache(maxsize=64)
def _words_of(code: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", code))
