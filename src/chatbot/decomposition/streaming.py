"""Passes the tasks of one streaming reply to the builder."""

import re

from chatbot.common import passages
from chatbot.data.file_set import FileSet
from chatbot.decomposition.builder import PlanBuilder
from chatbot.decomposition.parsing import RawTask, TaskScanner
from chatbot.llm.history import ChatHistory

_OWN_OPERAND = re.compile(r"\b(of|in|below|under|above|to|between|from) ['\"\d]")
_REFERS_BACK = re.compile(
    r"\b(it|its|them|their|th[eo]se|that|this|results?|total|values|numbers|list|previous)\b", re.I
)
_VERBS = set(passages.terms_of("count calculate compute determine get number"))


class PlanReader:
    def __init__(self, builder: PlanBuilder) -> None:
        self._builder = builder
        self._scanner = TaskScanner()

    def feed(self, text: str) -> None:
        for raw in self._scanner.feed(text):
            self._builder.offer(raw)

    def finish(self, text: str) -> None:
        for raw in self._scanner.finish(text):
            self._builder.offer(raw)


class SmallModelPlanReader(PlanReader):
    """Holds a task back only while what follows it could show one of a small model's usual slips."""

    def __init__(self, builder: PlanBuilder, question: str, files: FileSet, history: ChatHistory) -> None:
        super().__init__(builder)
        self._question = question
        self._has_files = bool(files.paths)
        self._implied = history.meant_by(question)  # It never thinks of naming an earlier result.
        self._tasks: list[RawTask] = []
        self._offered = 0

    def feed(self, text: str) -> None:
        self._tasks += self._scanner.feed(text)
        is_alone = len(self._tasks) == 1 and not self._scanner.more_follow(text)
        self._offer(len(self._tasks) - bool(is_alone or (self._tasks and self._tasks[-1].get("needs"))))

    def finish(self, text: str) -> None:
        self._tasks += self._scanner.finish(text)
        if len(self._tasks) == 1 and not self._offered and (tool := self._tasks[0].get("tool")) in ("python", "think"):
            self._tasks[0]["input"] = self._question  # It drops details when it restates a question.
            if tool == "think" and not self._has_files and not self._implied:
                return  # With nothing to think about, it is plain chat.
        elif len(self._tasks) > self._offered and _only_draws_on_look_ups(*self._tasks):
            self._tasks[-1] |= {"input": self._question, "needs": [task.get("id") for task in self._tasks[:-1]]}
        self._offer(len(self._tasks))

    def _offer(self, upto: int) -> None:
        for place in range(self._offered, upto):
            task = self._tasks[place]
            if 0 < place < len(self._tasks) - 1 and _is_chained_idly(*self._tasks[place - 1 : place + 2]):
                task["needs"] = []
            self._builder.offer(task, self._implied)
            self._offered += 1


def _only_draws_on_look_ups(*tasks: RawTask) -> bool:
    """Whether the last task is all the work that there is besides searching. Then that is the question itself."""
    *before, last = tasks
    return last.get("tool") in ("python", "think") and all(task.get("tool") == "search" for task in before)


def _is_chained_idly(before: RawTask, task: RawTask, after: RawTask) -> bool:
    """It makes a part need the one before it, and the script then uses that result in place of its own numbers.

    That is so if the part has operands of its own, speaks of nothing earlier, and is next joined with the other.
    """
    goal, joined = str(task.get("input")), after.get("needs")
    is_joined = isinstance(joined, list) and before.get("id") in joined and task.get("id") in joined
    shared = set(passages.terms_of(goal)) & set(passages.terms_of(str(before.get("input")))) - _VERBS
    is_whole = bool(_OWN_OPERAND.search(goal)) and not _REFERS_BACK.search(goal) and not shared
    return task.get("tool") == "python" and task.get("needs") == [before.get("id")] and is_joined and is_whole
