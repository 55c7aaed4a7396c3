"""A run's tasks as an answer sees them, and the answer itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from chatbot.answer import caveats
from chatbot.models import Answered, Claim, Source
from chatbot.models.state import TaskState
from chatbot.verify import agreement


@dataclass(frozen=True)
class Answer:
    value: Any
    sources: list[Source] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """What of its own words is not borne out, for the verdict."""
    answered: Answered = "yes"
    """How much of the question it says that it answers. Tasks that failed are counted apart."""
    text: str | None = None
    """A model's words and their sources, without our marks and notes."""


class Work:
    """A run's tasks, by what became of them. `shortfalls` say why they fall short, even if none has failed."""

    def __init__(
        self,
        tasks: Sequence[TaskState],
        is_on_the_way: Callable[[TaskState], bool] = lambda task: False,
        shortfalls: Sequence[str] = (),
    ) -> None:
        self.shortfalls = shortfalls
        self.verdicts = agreement.verdicts(tasks)
        self.tasks = tasks = agreement.settled(tasks)
        self.done = [task for task in tasks if task.status == "succeeded"]
        self.failed = [task for task in tasks if task.status != "succeeded"]
        self.lacking = [task for task in tasks if not task.is_whole]
        self.notes: list[str] = []
        """Notes on the answer itself, rather than on a task."""
        used = {need for task in self.done for need in task.needs}
        self.last = [task for task in self.done if task.id not in used]
        self.final = [task for task in self.last if not is_on_the_way(task)]
        """The last tasks, without those that were planned only to see what to do next."""
        self.is_all_lost = bool(self.failed) and all(task.reused_from for task in self.done)

    def whole(self, body: str, faults: Sequence[str] = (), lacks: Sequence[str] = ()) -> str:
        """An answer with its caveats. `faults` are those of its own words, and `lacks` what it says is missing."""
        return joined(
            caveats.stand_ins(self.done),
            body,
            caveats.changes(self.done),
            caveats.doubted(self.done, self.verdicts, faults),
            caveats.outvoted(self.verdicts),
            caveats.missing(self.lacking, lacks),
            caveats.assumed(self.done, self.notes),
        )

    def qualified(self, answer: Answer, *, is_json: bool) -> Answer:
        """The answer with the shortfalls."""
        if not self.shortfalls:
            return answer
        answer = replace(answer, gaps=[*answer.gaps, "a part is missing"])
        answer = replace(answer, answered="no" if answer.answered == "no" else "partly")
        if is_json:
            return replace(answer, notes=[*(f"Missing: {line}" for line in self.shortfalls), *answer.notes])
        return replace(answer, value=joined(answer.value, caveats.missing([], self.shortfalls)))


def joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))
