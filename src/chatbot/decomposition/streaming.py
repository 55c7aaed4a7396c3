"""Passes the tasks of a streaming reply to the plan builder."""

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
    """Corrects a small model's usual planning mistakes. A task is held back only while later tasks could reveal one."""

    def __init__(self, builder: PlanBuilder, question: str, files: FileSet, history: ChatHistory) -> None:
        super().__init__(builder)
        self._question = question
        self._has_files = bool(files.paths)
        self._implied = history.meant_by(question)  # A small model never names an earlier result as a need.
        self._tasks: list[RawTask] = []
        self._offered = 0

    def feed(self, text: str) -> None:
        self._tasks += self._scanner.feed(text)
        is_alone = len(self._tasks) == 1 and not self._scanner.more_follow(text)
        self._offer(len(self._tasks) - bool(is_alone or (self._tasks and self._tasks[-1].get("needs"))))

    def finish(self, text: str) -> None:
        self._tasks += self._scanner.finish(text)
        if (
            len(self._tasks) == 1
            and not self._offered
            and (tool := self._tasks[0].get("tool")) in ("python", "sql", "think")
        ):
            self._tasks[0]["input"] = self._question  # A small model drops details when it restates a question.
            if tool == "think" and not self._has_files and not self._implied:
                return  # With nothing to think about, it is plain chat.
        elif len(self._tasks) > self._offered and _is_searches_then_one_task(*self._tasks):
            self._tasks[-1] |= {"input": self._question, "needs": [task.get("id") for task in self._tasks[:-1]]}
        self._offer(len(self._tasks))

    def _offer(self, upto: int) -> None:
        for place in range(self._offered, upto):
            task = self._tasks[place]
            if 0 < place < len(self._tasks) - 1 and _has_needless_need(*self._tasks[place - 1 : place + 2]):
                task["needs"] = []
            self._builder.offer(task, self._implied)
            self._offered += 1


def _is_searches_then_one_task(*tasks: RawTask) -> bool:
    """Whether the plan is only searches followed by one last task. That task's input should be the whole question."""
    *before, last = tasks
    return last.get("tool") in ("python", "think") and all(task.get("tool") == "search" for task in before)


def _has_needless_need(before: RawTask, task: RawTask, after: RawTask) -> bool:
    """Whether a task wrongly needs the one before it, so that its script would use that result instead of its own
    numbers.

    That is so if it has operands of its own, refers to nothing earlier, and the next task combines the two.
    """
    goal, joined = str(task.get("input")), after.get("needs")
    is_joined = isinstance(joined, list) and before.get("id") in joined and task.get("id") in joined
    shared = set(passages.terms_of(goal)) & set(passages.terms_of(str(before.get("input")))) - _VERBS
    is_whole = bool(_OWN_OPERAND.search(goal)) and not _REFERS_BACK.search(goal) and not shared
    return task.get("tool") == "python" and task.get("needs") == [before.get("id")] and is_joined and is_whole
