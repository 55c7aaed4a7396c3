"""Chooses the code for each attempt at a python task, the cheapest cure first."""

import re

from chatbot.errors import TaskError
from chatbot.readers.shelf import Shelf
from chatbot.runners.base import Attempt, Outcome
from chatbot.sandbox.report import Crash
from chatbot.state import Clues, Remedy, TaskState
from chatbot.tools.base import RunContext
from chatbot.tools.python.author import Author
from chatbot.tools.python.explicit import make_explicit
from chatbot.tools.python.repair import plan_repair
from chatbot.tools.python.review import objection
from chatbot.tools.python.rules import fix_by_rule
from chatbot.tools.python.rules.fault import Fault

_FILE_NAME = re.compile(r"\w\.[a-z]{2,7}\b")


class Healer:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._author = Author(context)

    def next_code(self, attempt: Attempt, shelf: Shelf) -> Outcome:
        """An outcome that so far holds only the code, and where it came from; or else a repair that was refused."""
        task = attempt.task
        if task.remedy:
            return Outcome(code=task.remedy.code, strategy=task.remedy.strategy, advised=task.remedy.lessons)
        if task.needs_repair and (task.final_code or not task.for_each):
            return self._repair(attempt, shelf)
        if task.final_code is not None:
            return Outcome(code=task.final_code)
        self._context.tell(attempt, "writing code")
        return Outcome(code=self._author.write(attempt, shelf, None)[0])

    def remedy(self, shelf: Shelf, attempt: Attempt, code: str, crash: Crash, clues: Clues) -> Remedy | None:
        """Code for the next attempt that needs no model. A fix that is proven comes before one by rule."""
        if (task := attempt.task).remedies_used >= self._context.settings.retries:
            return None
        remedies = [_without_gaps(code, crash, attempt.needs), fix_by_rule(Fault(code, crash))]
        if _is_misread(crash, shelf, code):
            change = "read the table with the arguments that it needs"
            remedies.append(Remedy(strategy="rule", code=make_explicit(code, shelf), change=change))
        if proven := self._context.learner.proven_code(clues):
            change = "used the code that fixed this very script before"
            remedies.insert(0, Remedy(strategy="lesson", code=proven[1], change=change, lessons=[proven[0].id]))
        tried = {code, *(failure.code for failure in task.error_history)}
        return next((remedy for remedy in remedies if remedy and remedy.code not in tried), None)

    def _repair(self, attempt: Attempt, shelf: Shelf) -> Outcome:
        self._context.tell(attempt, "repairing the code")
        task, repair = attempt.task, plan_repair(attempt.task, small=self._context.llm.traits.small)
        code, told = self._author.write(attempt, shelf, repair)
        outcome = Outcome(code=code, strategy="afresh" if repair.is_afresh else "model", advised=repair.advised)
        failure = repair.failure
        has_data = bool(attempt.needs or task.item or shelf.paths or task.given_code or _FILE_NAME.search(task.input))
        if reason := objection(task.final_code or code, code, failure.type, failure.message, told, has_data=has_data):
            message = f"{failure.message} (A repair was refused: {reason}.)"
            outcome.error, outcome.was_refused = TaskError("repairable", "RepairRefused", message, detail=reason), True
        return outcome


def _without_gaps(code: str, crash: Crash, needs: list[TaskState]) -> Remedy | None:
    """Not where a result's place in its list may matter."""
    if "NoneType" not in crash.message or re.search(r"\b(zip|enumerate|index|range)\(|inputs\[[^]]*\]\[", code):
        return None
    if len(needs) != 1 or not needs[0].shared.gaps:
        return None
    whole = rf"""inputs\[(['"]){re.escape(needs[0].id)}\1\]"""
    code = re.sub(whole, lambda found: f"[one for one in {found[0]} if one is not None]", code)
    return Remedy(strategy="rule", code=code, change="left out the missing items")


def _is_misread(crash: Crash, shelf: Shelf, code: str) -> bool:
    """Whether the table could not be read at all, or lacks a column that its file does have."""
    if crash.type != "KeyError":
        return crash.type in ("ParserError", "UnicodeDecodeError")
    tables = [table for reading in shelf.readings(code).values() for table in reading.tables]
    return any(column.name in crash.near for table in tables for column in table.columns)
