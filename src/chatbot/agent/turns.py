"""One earlier turn of a conversation, and the ids by which later tasks need what it gave."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from chatbot.common.source import assumptions_in
from chatbot.models.state import TaskState

_MOST_ASSUMPTIONS = 4


@dataclass(frozen=True)
class Turn:
    """One earlier turn. `results` are its finished tasks, under the ids by which later turns can need them."""

    number: int
    run_id: str
    question: str
    answer: str
    """Its answer up to the notes, or why it has none that holds."""
    results: dict[str, TaskState]
    written: TaskState | None = None
    """The text of its answer, as a result that a task can need."""
    outdated: str = ""
    """Why its answer and its results no longer hold, if an attached file has changed since."""
    carried: Sequence[str] = ()
    """For a turn without results, the ids of the last ones before it."""

    @property
    def text(self) -> str:
        return str(self.written.result) if self.written and not self.outdated else self.answer

    @property
    def assumptions(self) -> list[str]:
        """What its scripts assumed. A follow-up that assumed otherwise would contradict its answer."""
        stated = (text for task in self.results.values() for text in assumptions_in(task.final_code or ""))
        return list(dict.fromkeys(stated))[:_MOST_ASSUMPTIONS]

    @property
    def last_results(self) -> list[str]:
        """The ids of what it gave the user: the results that no other was made from, or those that it saved.

        Where its tasks only fetched things, or it had none, its answer is among them.
        """
        used = {need for task in self.results.values() for need in task.needs}
        last = [task for task in self.results.values() if task.id not in used]
        names = [name for task in last for name in (self._behind(task))]
        if self.written and all(task.spec.fetches for task in last):
            names.append(self.written.id)
        return list(dict.fromkeys([*self.carried, *names]))

    def _behind(self, task: TaskState) -> list[str]:
        """Its id; or those of the results that it only saved or drew."""
        if not task.only_delivers:
            return [task.id]
        return [
            name
            for need in task.needs
            for name in (self._behind(self.results[need]) if need in self.results else [need])
        ]


def answer_id(turn: int) -> str:
    """The id by which a task needs the text of a turn's answer."""
    return f"turn{turn}_answer"


def transcript_id(turn: int) -> str:
    """The id by which a task needs the whole conversation up to a turn."""
    return f"turn{turn}_transcript"


def result_id(turn: int, task_id: str) -> str:
    name = f"turn{turn}_{task_id}"
    return f"{name}.task" if name in (answer_id(turn), transcript_id(turn)) else name


def task_id_in(name: str) -> str:
    """The id that an earlier turn's result has in its own run."""
    return re.sub(r"^(answer|transcript)\.task$", r"\1", name.partition("_")[2])


def is_answer(name: str) -> bool:
    return bool(re.fullmatch(r"turn\d+_answer", name))


def is_text_of_turns(name: str) -> bool:
    """Whether the id is of an answer or a transcript, which no task gave."""
    return bool(re.fullmatch(r"turn\d+_(answer|transcript)", name))


def ids_in(text: str) -> list[str]:
    """What in a text has the form of an earlier result's id."""
    return re.findall(r"\bturn\d+_[\w.-]*\w", text)


def turn_in(name: str) -> int | None:
    """The number of the turn that an id belongs to. None for a task of the present turn."""
    found = re.match(r"turn(\d{1,9})_", name)
    return int(found[1]) if found else None
