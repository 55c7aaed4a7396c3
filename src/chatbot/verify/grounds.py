"""Gathers all that can bear out an answer: the cells of results, the sources that were read, and what the user said."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from chatbot.common.passages import terms_of
from chatbot.common.text import as_text
from chatbot.models import Claim
from chatbot.models.state import TaskState
from chatbot.verify.cells import Cells
from chatbot.verify.figures import Figure, KnownFigures
from chatbot.verify.quotations import Document
from chatbot.verify.results import Result
from chatbot.verify.values import is_prose

_INCIDENTAL = re.compile(
    r"(?i)round\(\d\)|, *\d\)|\[-?\d\]|\* ?100\b|\b100(?:\.0)? ?\*|\b(?:by|axis ?=|ddof ?=) ?\d(?:, ?\d)*"
)
"""Digits in code that say nothing of the data: decimals, indexes, places of columns, the 100 of a percentage."""
_MOST_WORDS_OF_A_RESULT = 200_000


@dataclass(frozen=True)
class Grounds:
    """`said` is the user's own text, with the question first.

    Of the attached files, there are `profiles`, the `names` of the files and columns, and the texts in their cells.
    """

    tasks: Sequence[TaskState]
    said: Sequence[str] = ()
    documents: Sequence[Document] = ()
    profiles: Sequence[str] = ()
    names: Sequence[str] = ()
    data_values: frozenset[str] = frozenset()
    today: date | None = None

    @property
    def is_empty(self) -> bool:
        return not (self._by_code or self.documents or self.profiles)

    @functools.cached_property
    def cells(self) -> Cells:
        return Cells((task.id, task.input, _result_of(task)) for task in self._by_code if not task.spec.fetches)

    @functools.cached_property
    def asked(self) -> KnownFigures:
        return KnownFigures(self.said)

    @functools.cached_property
    def counted(self) -> KnownFigures:
        """The numbers around the results: in their labels, in the scripts' conditions, and in what code recorded."""
        facts: list[Any] = [*self.profiles, *self.names]
        for task in (task for task in self._by_code if not task.spec.fetches):
            facts += [
                task.id,
                task.input,
                _INCIDENTAL.sub("", task.final_code or ""),
                task.trail,
                task.notes,
                task.doubts,
            ]
        facts += [task.output.profile for task in self.tasks]
        facts += [[t.shared.names, t.items.total, t.items.succeeded, t.items.missing] for t in self.tasks if t.items]
        facts += [cell.value for cell in self.cells.all if cell.number is None and not is_prose(cell.value)]
        facts += [*{text for cell in self.cells.all for text in cell.path}, *(one.title for one in self.documents)]
        facts += [row.text for sheet in self.cells.sheets for row in sheet.rows]
        return KnownFigures(facts)

    def is_today(self, figure: Figure) -> bool:
        """Whether it is the day or the year in which the question was asked."""
        if self.today is None:
            return False
        return KnownFigures([str(self.today)]).has(figure) if figure.day else figure.text == str(self.today.year)

    def printer_of(self, figure: Figure) -> str | None:
        return next((task for task, known in self._printed.items() if known.has(figure)), None)

    def has_as_negative(self, figure: Figure) -> bool:
        """Whether its digits stand anywhere with a minus sign."""
        return bool(re.search(rf"(?<![\w)])-{abs(figure.value):g}(?!\d)", self.text))

    def has_operand(self, number: float) -> bool:
        return self._operands.has_operand(number) or self.counted.has_operand(number)

    @functools.cached_property
    def _operands(self) -> KnownFigures:
        pages = (page for document in self.documents for page in document.pages)
        return KnownFigures([*self.said, *pages, *(cell.value for cell in self.cells.all)])

    @functools.cached_property
    def _printed(self) -> dict[str, KnownFigures]:
        """By task, the numbers that it printed or put into sentences. No check compares those."""
        tasks = (task for task in self._by_code if not task.spec.fetches)
        return {task.id: KnownFigures([task.stdout, task.printed, *_prose_in(task.result)]) for task in tasks}

    @functools.cached_property
    def rounding_tasks(self) -> set[str]:
        return {task.id for task in self.tasks if chose_its_digits(task)}

    @functools.cached_property
    def earlier_claims(self) -> list[Claim]:
        """What a model has already said in a task, where that was borne out."""
        return [claim for task in self.tasks for claim in task.output.claims if claim.support != "none"]

    @functools.cached_property
    def text(self) -> str:
        """Every word that the user, the results, the scripts and the sources have."""
        parts = [*self.said, *self.profiles, *(page for one in self.documents for page in (one.title, *one.pages))]
        parts += [*self.names, *(task.input for task in self.tasks)]
        for task in self._by_code:
            result = as_text(task.result)[:_MOST_WORDS_OF_A_RESULT]
            parts += [result, task.final_code or "", task.printed, *task.trail, *task.notes, *task.doubts]
        return "\n".join([*parts, *(task.output.profile or "" for task in self.tasks)])

    @functools.cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms_of(self.text))

    @property
    def _by_code(self) -> list[TaskState]:
        return [task for task in self.tasks if not task.spec.is_models_words]


def chose_its_digits(task: TaskState) -> bool:
    """Whether its script rounds, as it does when the user has asked for some number of decimals."""
    return "round(" in (task.final_code or "").casefold()


def _result_of(task: TaskState) -> Result:
    """The results of a `for_each` task go by their items."""
    by_item = {as_text(name): one for name, one in task.results_by_item.items()}
    return Result(by_item) if by_item else Result.of(task)


def _prose_in(value: Any) -> list[Any]:
    if isinstance(value, dict | list):
        return [text for part in (value.values() if isinstance(value, dict) else value) for text in _prose_in(part)]
    return [value] if is_prose(value) else []
