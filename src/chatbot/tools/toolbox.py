"""Hands each attempt to its tool, and makes whatever happens into an outcome."""

import re
from collections.abc import Callable, Iterable, Mapping

from chatbot import disk
from chatbot.errors import Deferred, Halt, ModelError, StoreError, TaskError
from chatbot.learning.learner import site_of
from chatbot.runners.base import Attempt, Outcome
from chatbot.state import TaskState
from chatbot.tools.added.tool import Added, AddedTool
from chatbot.tools.base import RunContext, Tool
from chatbot.tools.files import ReadFile, WriteFile
from chatbot.tools.python.tool import Python
from chatbot.tools.scrape import Scrape
from chatbot.tools.search.tool import Search
from chatbot.tools.think import Think

_TOOLS: dict[str, Callable[[RunContext], Tool]] = {
    "python": Python,
    "search": Search,
    "scrape": Scrape,
    "read_file": ReadFile,
    "write_file": WriteFile,
    "think": Think,
}


class Toolbox:
    """`keep_files` makes a task's files as durable as its checkpoint, before that is stored."""

    def __init__(
        self, context: RunContext, added: Mapping[str, AddedTool], keep_files: Callable[[Iterable[str]], None]
    ) -> None:
        self._context = context
        self._keep_files = keep_files
        self._tools = {name: make(context) for name, make in _TOOLS.items()}
        self._tools |= {name: Added(tool, context) for name, tool in added.items()}

    def perform(self, attempt: Attempt) -> Outcome:
        outcome = self._run(attempt)
        if attempt.task.needs_repair and outcome.strategy == "retry":
            outcome.strategy = "model"
        if attempt.task.own_failures and outcome.strategy == "retry":
            outcome.advised = [
                one.lesson_id for one in attempt.task.own_failures[-1].suggestions if one.strategy == "retry"
            ]
        if isinstance(outcome.error, TaskError):
            self._consult_lessons(attempt.task, outcome, outcome.error)
        return outcome

    def _consult_lessons(self, task: TaskState, outcome: Outcome, error: TaskError) -> None:
        clues = outcome.clues
        clues.tool = task.tool
        if not clues.signature:
            # Other tools' messages quote servers and files, so only a status is taken from them.
            status = re.search(r" answered (\d{3})\b", str(error))
            clues.signature = f"{error.label} {status[1]}" if status else error.label
            clues.context = site_of(task)
        if not isinstance(error, ModelError) and not outcome.was_refused:
            outcome.suggestions = self._context.learner.suggestions(error.label, clues)

    def _run(self, attempt: Attempt) -> Outcome:
        try:
            outcome = self._tools[attempt.task.tool].run(attempt)
            if outcome.files or outcome.value_file:
                self._keep_files(filter(None, [*outcome.files.values(), outcome.value_file]))
            if attempt.task.tool == "python":
                outcome.artifacts += self._context.workspace.publish(outcome.files)
            return outcome
        except (TaskError, Deferred, Halt) as error:
            return Outcome(error=error)
        except OSError as error:
            if disk.is_full(error):
                return Outcome(error=StoreError("The disk is full. Make room, then resume."))
            raise
