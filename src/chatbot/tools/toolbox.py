"""Hands each attempt to its tool, and makes whatever happens into an outcome."""

from collections.abc import Callable, Iterable

from chatbot import disk
from chatbot.errors import Deferred, Halt, StoreError, TaskError
from chatbot.runners.base import Attempt, Outcome
from chatbot.tools.base import RunContext, Tool
from chatbot.tools.files import ReadFile, WriteFile
from chatbot.tools.python.tool import Python
from chatbot.tools.scrape import Scrape
from chatbot.tools.search import Search
from chatbot.tools.think import Think

TOOLS: dict[str, Callable[[RunContext], Tool]] = {
    "python": Python,
    "search": Search,
    "scrape": Scrape,
    "read_file": ReadFile,
    "write_file": WriteFile,
    "think": Think,
}


class Toolbox:
    """`keep_files` makes a task's files as durable as its checkpoint, before that is stored."""

    def __init__(self, context: RunContext, keep_files: Callable[[Iterable[str]], None]) -> None:
        self._context = context
        self._keep_files = keep_files
        self._tools = {name: make(context) for name, make in TOOLS.items()}

    def perform(self, attempt: Attempt) -> Outcome:
        try:
            outcome = self._tools[attempt.task.tool].run(attempt)
            if outcome.files or outcome.value_file:
                self._keep_files(filter(None, [*outcome.files.values(), outcome.value_file]))
                outcome.artifacts += self._context.workspace.publish(outcome.files)
            return outcome
        except (TaskError, Deferred, Halt) as error:
            return Outcome(error=error)
        except OSError as error:
            if disk.is_full(error):
                return Outcome(error=StoreError("The disk is full. Make room, then resume."))
            raise
