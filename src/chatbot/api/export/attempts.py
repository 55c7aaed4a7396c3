"""A task's attempts as the front ends show them: the first code, then each failure and the change that followed."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass

from chatbot.models import Failure, TaskRun

STRATEGIES = {
    "retry": "tried again",
    "install": "installed",
    "rule": "fixed by rule",
    "lesson": "fixed from a lesson",
    "shared": "fixed as another item was",
    "model": "repaired by the model",
    "afresh": "written afresh by the model",
    "replan": "replaced by the planner",
}
_TRIED = {
    "rule": "changed by rule",
    "lesson": "changed from a lesson",
    "shared": "changed as another item was",
    "model": "the model suggested a repair",
}


@dataclass(frozen=True)
class AttemptSummary:
    """One attempt. The first has `code`; later ones have the lines of a `diff`, if the code changed."""

    code: str | None
    diff: list[str]
    failure: Failure | None
    then: str
    """What was done about the failure. It is called a fix only if the next attempt succeeded."""


def steps(task: TaskRun) -> Iterator[AttemptSummary]:
    shown, last = "", task.items.repairs[-1] if task.items and task.items.repairs else task.final_code
    for code, failure in [*((failure.code, failure) for failure in task.error_history), (last, None)]:
        changes = difflib.unified_diff(shown.splitlines(), (code or shown).splitlines(), lineterm="", n=2)
        has_worked = task.status == "succeeded" and bool(failure) and failure is task.error_history[-1]
        then = _what_followed(failure, has_worked=has_worked) if failure else ""
        yield (
            AttemptSummary(None, list(changes)[2:], failure, then) if shown else AttemptSummary(code, [], failure, then)
        )
        shown = code or shown


def _what_followed(failure: Failure, *, has_worked: bool) -> str:
    words = (STRATEGIES if has_worked else STRATEGIES | _TRIED).get(failure.strategy or "", "")
    return words and ": ".join(filter(None, [words.capitalize(), failure.fix]))
