"""Shows where calculations differ: the cells side by side, why they differ, and how each was worked out."""

from dataclasses import dataclass, replace
from typing import Any

from chatbot.common.prose import as_code, escaped
from chatbot.common.source import method_of
from chatbot.common.tabular import Tabular, readable, rounded
from chatbot.common.text import count, one_line
from chatbot.llm import previews
from chatbot.models.state import TaskState
from chatbot.verify import agreement
from chatbot.verify.agreement import Verdict
from chatbot.verify.comparison import confirms_only_the_name
from chatbot.verify.results import Absent, Difference, Result
from chatbot.verify.values import number_in, same

_MOST_CELLS, _MOST_IN_A_LINE = 10, 2
_LONGEST_CELL, _LONGEST_METHOD = 80, 400
_OWN = "This answer"


def shown(cell: Any, beside: Any = None) -> str:
    """A cell as people read it. It keeps all its digits if it would otherwise look like the one beside it."""
    if cell is Absent or cell is None:
        return "(no such row)" if cell is Absent else "(no value)"
    is_alike = isinstance(cell, float) and isinstance(beside, int | float) and rounded(cell) == rounded(float(beside))
    return one_line(readable(cell) if is_alike else rounded(cell), _LONGEST_CELL)


@dataclass(frozen=True)
class Dispute:
    verdict: Verdict

    def as_markdown(self) -> str:
        """For calculations that no vote has settled."""
        table = self._table()
        methods = [
            f"- {name}: {as_code(method)}"
            for name, task in zip(table.names[1:], [self.verdict.leader, *self.verdict.others], strict=True)
            if len(method := one_line(method_of(task.final_code or ""), 1000)) <= _LONGEST_METHOD
        ]
        return "\n\n".join(filter(None, [escaped(self._lead()), table.as_markdown(_MOST_CELLS), "\n".join(methods)]))

    def as_line(self) -> str:
        return " ".join([self._lead(), *(f"Another gave {self._in_words(other)}." for other in self.verdict.others)])

    def outvoted(self) -> list[str]:
        """For calculations that a vote has settled, a line for each result that lost."""
        lines = []
        for other in self.verdict.others:
            cause = other.cause or self.verdict.leader.cause
            if cause and cause.kind == "reading":
                lines.append(f"The task can be read in another way, which gives {self._in_words(other)}. {cause.why}")
            else:
                outcome = "and was outvoted by others that agree"
                lines.append(f"One calculation gave {self._in_words(other)}, {outcome}. {cause.why if cause else ''}")
        return [line.strip() for line in lines]

    def _lead(self) -> str:
        whys = [check.cause.why for check in self.verdict.checks if check.cause]
        why = next(filter(None, whys), None) or _plain_cause(self._differences(self.verdict.others[0]))
        return f"Independent calculations disagree on “{previews.goal_of(self.verdict.task)}”. {why}".strip()

    def _differences(self, other: TaskState) -> list[Difference]:
        leader = self.verdict.leader
        found = agreement.compared(leader, other).differences or [Difference("", leader.result, other.result)]
        return [replace(one, place=name) for one in found] if (name := self._only_field(other)) else found

    def _only_field(self, other: TaskState) -> str | None:
        """The field that was asked for, if the other calculation gave it without the amounts beside it."""
        leader = self.verdict.leader
        return next(iter(leader.result)) if confirms_only_the_name(Result.of(leader), Result.of(other)) else None

    def _in_words(self, other: TaskState) -> str:
        differences = self._differences(other)
        if any(Absent in (one.first, one.second) for one in differences):
            return "other rows"
        cells = [
            f"{shown(one.second, one.first)}{f' for {one_line(one.place, _LONGEST_CELL)}' if one.place else ''}"
            for one in differences[:_MOST_IN_A_LINE]
        ]
        rest = len(differences) - len(cells)
        return " and ".join(cells) + (f" (and differs in {count(rest, 'more cell')})" if rest else "")

    def _table(self) -> Tabular:
        others = self.verdict.others
        rows: dict[tuple[str, str], list[str]] = {}
        for column, other in enumerate(others):
            for one in self._differences(other):
                own = shown(one.first, one.second)
                # Rows of a bare list have no place, and are told apart by their value.
                key = one.place, own if one.first is not Absent or one.place else shown(one.second)
                alike = [own if self._only_field(each) in (None, one.place) else "(not given)" for each in others]
                row = rows.setdefault(key, [one.place, own, *alike])
                row[2 + column] = shown(one.second, one.first)
        names = [f"Other calculation{f' {number}' if len(others) > 1 else ''}" for number in range(1, len(others) + 1)]
        return Tabular(["", _OWN, *names], list(rows.values()))


def _plain_cause(differences: list[Difference]) -> str:
    """What code alone can say of the cause."""
    if all(one.is_of_order for one in differences):
        return "They have the same rows in another order."
    if all(Absent in (one.first, one.second) for one in differences):
        return "One has rows that the other lacks."
    if all(number_in(one.first) and number_in(one.second) for one in differences):
        for factors, cause in (((-1,), "their sign"), ((100, 0.01), "a factor of 100")):
            if all(any(same(one.first, one.second, factor) for factor in factors) for one in differences):
                return f"They differ only by {cause}."
    return ""
