"""Corrects a small model's usual mistakes in a plan, as the plan streams."""

from chatbot.agent.replies import Complete, decide
from chatbot.common import passages
from chatbot.decomposition import facts
from chatbot.decomposition.builder import PlanBuilder
from chatbot.decomposition.parsing import RawTask
from chatbot.decomposition.request import PlanRequest
from chatbot.decomposition.streaming import PlanReader
from chatbot.models import Task


class CorrectingReader(PlanReader):
    """A task is held back while the rest of the plan could show a mistake in it.

    `built_on` are the earlier turn's results, which a task needs if it names no other need.
    """

    def __init__(self, builder: PlanBuilder, request: PlanRequest, built_on: list[str], complete: Complete) -> None:
        super().__init__(builder)
        self._request = request
        self._built_on = built_on
        self._complete = complete
        self._tasks: list[RawTask] = []
        self._offered = 0
        self._may_be_facts = not (request.files.paths or built_on)

    def feed(self, text: str) -> None:
        self._tasks += self._scanner.feed(text)
        not_last = self._tasks if self._scanner.more_follow(text) else self._tasks[:-1]
        for task in not_last[self._offered :]:
            if task.get("needs") or (self._may_be_facts and task.get("tool") == "search"):
                break
            self._offer(task)

    def finish(self, text: str) -> None:
        self._tasks += self._scanner.finish(text)
        tasks, question = self._tasks, self._request.question
        if in_its_place := self._as_facts():
            tasks = [task.model_dump() for task in in_its_place]
        elif len(tasks) == 1 and tasks[0].get("tool") in ("python", "sql", "think"):
            tasks[0]["input"] = question  # It drops details when it restates a question.
            if tasks[0]["tool"] == "think" and not self._request.files.paths and not self._built_on:
                return  # With nothing to think about, it is plain chat.
        elif len(tasks) > 1 and _is_searches_then_one_task(*tasks):
            tasks[-1] |= {"input": question, "needs": [task.get("id") for task in tasks[:-1]]}
        elif len(tasks) > 1:
            self._correct_needs()
        for task in tasks[self._offered :]:
            self._offer(task)

    def _as_facts(self) -> list[Task]:
        """A plan of searches is made again as one fact for each task, unless the request is for more than facts."""
        tools = [task.get("tool") for task in self._tasks]
        is_research = "search" in tools and all(tool in ("search", "think", "python") for tool in tools)
        if self._offered or not (self._may_be_facts and is_research):
            return []
        return facts.from_the_web(self._request.question, self._complete)

    def _offer(self, task: RawTask) -> None:
        self._builder.offer(task, self._built_on)
        self._offered += 1

    def _correct_needs(self) -> None:
        """It chains parts that are independent, whose scripts would then use the wrong numbers; or it forgets needs.

        It is often wrong about that when asked, too. So a need changes only where the task's text bears its answer out.
        """
        *earlier, last = self._tasks
        for before, task, after in zip(self._tasks, self._tasks[1:], self._tasks[2:], strict=False):
            looks_independent = _has_own_values(task) and not _shares_terms(task, before)
            if _is_chained_and_joined(before, task, after) and looks_independent and not self._uses_results(task):
                task["needs"] = []
        has_no_needs = last.get("tool") in ("python", "think") and not last.get("needs")
        if has_no_needs and not _has_own_values(last) and self._uses_results(last):
            last["needs"] = [task.get("id") for task in earlier]

    def _uses_results(self, task: RawTask) -> bool:
        return decide(self._complete, "uses_results", step=str(task.get("input"))) == "needs earlier"


def _has_own_values(task: RawTask) -> bool:
    """Whether its input has a number or a quoted text."""
    return any(word[0] in "'\"" or any(map(str.isdigit, word)) for word in str(task.get("input")).split())


def _shares_terms(task: RawTask, other: RawTask) -> bool:
    """The first word does not count, since it is mostly a verb such as "find"."""
    terms, others = (set(passages.terms_of(str(one.get("input")).partition(" ")[2])) for one in (task, other))
    return bool(terms & others)


def _is_chained_and_joined(before: RawTask, task: RawTask, after: RawTask) -> bool:
    """Whether a script needs just the task before it, though the next task combines the two."""
    combined = after.get("needs")
    is_joined = isinstance(combined, list) and before.get("id") in combined and task.get("id") in combined
    return task.get("tool") == "python" and task.get("needs") == [before.get("id")] and is_joined


def _is_searches_then_one_task(*tasks: RawTask) -> bool:
    """Whether the plan is only searches followed by one last task. That task's input should be the whole question."""
    *before, last = tasks
    return last.get("tool") in ("python", "think") and all(task.get("tool") == "search" for task in before)
