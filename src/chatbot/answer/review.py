"""Holds a model's answer to the results: by code first, and then by a model for the words that code cannot judge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from chatbot.agent.replies import Complete, opinion
from chatbot.common.tabular import is_truncated, readable
from chatbot.common.text import count, folded, one_line
from chatbot.llm import prompts
from chatbot.models import Claim
from chatbot.models.results import shown_tables
from chatbot.models.state import TaskState, is_from_earlier_turn
from chatbot.verify.bound import Bound
from chatbot.verify.labels import label_of
from chatbot.verify.values import number_in
from chatbot.verify.words import COUNTS

_TEXTS = {"type": "array", "items": {"type": "string"}}


@dataclass
class Review:
    """`unsupported` are statements that go beyond the results, and `unanswered` the parts that have no result."""

    bound: Bound
    unsupported: list[str]
    unanswered: list[str] = field(default_factory=list)

    @classmethod
    def by_code(cls, bound: Bound) -> "Review":
        return cls(bound, bound.causes)

    @classmethod
    def by_model(cls, bound: Bound, material: Sequence[str], complete: Complete) -> "Review":
        """The model's word counts only for statements that the answer really has."""
        case = prompts.load("review").part("case", material="\n".join(filter(None, material)), answer=bound.text)
        reply = opinion(complete, "review", case, unsupported=_TEXTS, unanswered=_TEXTS)
        if reply is None:
            return cls.by_code(bound)
        answer = _bare(bound.text)
        found = [text.strip(" .") for text in reply["unsupported"] if _bare(text) and _bare(text) in answer]
        return cls(bound, found, [one_line(text) for text in reply["unanswered"] if text.strip()])

    @property
    def faults(self) -> list[str]:
        beyond = [f"no result shows “{one_line(text)}”" for text in self.unsupported]
        return list(dict.fromkeys([*(fault.reason for fault in self.bound.faults), *beyond]))

    @property
    def claims(self) -> list[Claim]:
        return [*self.bound.claims, *(Claim(text=text, source=None, support="none") for text in self.unsupported)]

    def gaps(self, left_out: Sequence[TaskState]) -> Iterator[str]:
        """What of the answer's words the verdict must exclude."""
        if self.faults:
            yield f"the answer has {count(len(self.faults), 'statement')} that nothing bears out"
        if printed := list(dict.fromkeys(self.bound.only_printed)):
            yield f"no check covered {', '.join(printed[:5])}, which a script only printed"
        if any(isinstance(task.result, str) for task in left_out):
            yield "the answer's words could not be matched to its result"

    def left_out(self, last: Sequence[TaskState]) -> list[TaskState]:
        """The results that the reader would not see: the answer does not state them, and they make no table."""
        return [task for task in last if _is_only_in_words(task) and not self._states(task)]

    def _states(self, task: TaskState) -> bool:
        numbers = {cell.number for cell in self.bound.stated if cell.task == task.id}
        is_used = any(claim.source == task.id and claim.support == "computed" for claim in self.bound.claims)
        words = set(_bare(self.bound.text).split())

        def has(value: object) -> bool:
            if number_in(value) is None:
                return bool(label_of(readable(value)).spans(self.bound.text))
            return number_in(value) in numbers or _is_spelled_out(value, words)

        return all(map(has, task.result)) if isinstance(task.result, list) else is_used or has(task.result)


def _is_only_in_words(task: TaskState) -> bool:
    """Whether it has a figure, a name or a list of them, which no table or file below the answer shows."""
    is_truth = isinstance(task.result, bool) or folded(task.result) in ("yes", "no")
    is_plain = task.shape in ("value", "list") and task.result is not None and not is_truncated(task.result)
    is_shown = shown_tables(task) or task.artifacts or task.for_each
    return task.spec.calculates and is_plain and not (is_truth or is_shown or is_from_earlier_turn(task))


def _is_spelled_out(value: object, words: set[str]) -> bool:
    """A zero may be said in too many ways to look for."""
    return value == 0 or any(value == number and word in words for number, word in COUNTS.items())


def _bare(text: str) -> str:
    return " ".join("".join(sign if sign.isalnum() else " " for sign in text.casefold()).split())
