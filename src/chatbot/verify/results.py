"""A result as it is compared, and what comes of comparing two."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from chatbot.common.tabular import is_number
from chatbot.models.state import TaskState


@dataclass(frozen=True)
class Result:
    """A script's value, whether the script sorted anything, and the script."""

    value: Any
    is_sorted: bool = False
    code: str = ""

    @classmethod
    def of(cls, task: TaskState) -> Self:
        return cls(task.result, task.output.is_ordered, task.final_code or "")

    def made_up(self, label: Any) -> bool:
        """Whether the script wrote this label itself, rather than taking it from the data."""
        if not isinstance(label, str) or isinstance(label, Name):
            return isinstance(label, Name)
        is_an_alias = label.isidentifier() and label in _words_of(self.code)
        return is_an_alias or f"'{label}'" in self.code or f'"{label}"' in self.code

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


@dataclass(frozen=True)
class Comparison:
    differences: list[Difference] = field(default_factory=list)
    misfit: str = ""
    """Why the second result cannot be compared with the first at all."""

    @property
    def is_same(self) -> bool:
        return not self.differences and not self.misfit

    @property
    def distance(self) -> tuple[bool, int]:
        return bool(self.misfit), len(self.differences)


@functools.lru_cache(maxsize=64)
def _words_of(code: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", code))
