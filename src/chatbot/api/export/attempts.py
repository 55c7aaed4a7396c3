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


@dataclass(frozen=True)
class AttemptSummary:
    """One attempt. The first has `code`; later ones have the lines of a `diff`, if the code changed."""

    code: str | None
    diff: list[str]
    failure: Failure | None


def steps(task: TaskRun) -> Iterator[AttemptSummary]:
    shown, last = "", task.items.repairs[-1] if task.items and task.items.repairs else task.final_code
    for code, failure in [*((failure.code, failure) for failure in task.error_history), (last, None)]:
        changes = difflib.unified_diff(shown.splitlines(), (code or shown).splitlines(), lineterm="", n=2)
        yield AttemptSummary(None, list(changes)[2:], failure) if shown else AttemptSummary(code, [], failure)
        shown = code or shown


def what_followed(failure: Failure) -> str:
    return ": ".join(filter(None, [STRATEGIES[failure.strategy].capitalize(), failure.fix])) if failure.strategy else ""
