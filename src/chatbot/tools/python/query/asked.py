"""Finds the conditions that a small model adds to a query though nothing in the question asks for them."""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from chatbot.agent.replies import Complete, lines_from
from chatbot.common.passages import terms_of
from chatbot.common.periods import period_of, periods_in
from chatbot.common.text import one_line
from chatbot.llm import prompts
from chatbot.verify.figures import KnownFigures

if TYPE_CHECKING:
    from sqlglot import exp

_LONGEST_QUESTION = 1000
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


@dataclass(frozen=True)
class Asked:
    """`said` is the question, after all that it builds on: earlier questions, their methods, and findings."""

    said: str
    complete: Complete
    dropped: list[str] = field(default_factory=list)

    def has_condition(self, condition: "exp.Expr") -> bool:
        """Code looks for its values in the question. Other words may mean them, so the model judges the rest."""
        from sqlglot import exp

        values = [one.name for one in condition.find_all(exp.Literal)]
        if condition.find(exp.Subquery) or not values or any(map(self._has, values)):
            return True
        question = one_line(self.said[-_LONGEST_QUESTION:], _LONGEST_QUESTION)
        case = prompts.load("condition").part("case", question=question, condition=condition.sql("duckdb"))
        if lines_from(self.complete, "condition", case, 'root ::= "asked" | "not mentioned"') != ["not mentioned"]:
            return True
        self.dropped.append(one_line(condition.sql("duckdb"), 200))
        return False

    def comments(self, mark: str) -> str:
        """Lines of code that say what was dropped, which the answer then says too."""
        return "".join(
            f"{mark} Assumed: the question does not ask for {one}, so it is left out.\n" for one in self.dropped
        )

    def _has(self, value: str) -> bool:
        named = [period for _, period in periods_in(self.said.title())]
        if re.fullmatch(r"\d+(\.\d+)?", value):
            # The period next to one that is named may be "the year before" or "the month after".
            numbers = [one for period in named for one in (period.year, period.quarter, period.month) if one]
            numbers += map(int, _YEAR.findall(self.said))
            is_a_period = any(abs(float(value) - one) <= 1 for one in numbers)
            # 0 and 1 stand for "any" and "yes".
            return float(value) in (0, 1) or is_a_period or KnownFigures([self.said]).has_operand(float(value))
        if (period := period_of(value)) and any(one.holds(period) for one in named):
            return True
        terms = set(terms_of(value))
        return not terms or not terms.isdisjoint(terms_of(self.said))
