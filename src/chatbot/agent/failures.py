"""What is settled about any failed attempt before the scheduler decides whether to retry it."""

import re

from chatbot.agent.context import RunContext
from chatbot.agent.lessons.learner import site_of
from chatbot.common.errors import TaskError
from chatbot.common.source import ONLY_DRAWS
from chatbot.models.attempt import Outcome
from chatbot.models.state import TaskState

_STATUS = re.compile(r" answered (\d{3})\b")


def settle(context: RunContext, task: TaskState, outcome: Outcome, error: TaskError) -> None:
    """Says whether the failure may be repaired, and adds the clues by which lessons are matched to it."""
    # A rerun must work its results out as they were before.
    is_rerun = context.head.rerun_of and task.final_code is not None
    # Where our own chart cannot draw a result, a model would make up values that it can draw.
    is_own_chart = (outcome.code or "").startswith(ONLY_DRAWS) and not (task.edit or outcome.remedy)
    if error.kind == "repairable" and (is_rerun or is_own_chart):
        outcome.error = TaskError("permanent", error.label, str(error), detail=error.detail)
        outcome.remedy = None
    clues = outcome.clues
    clues.tool = task.tool
    if not clues.signature:
        # Other tools' messages quote servers and files, so only a status is taken from them.
        status = _STATUS.search(str(error))
        clues.signature = f"{error.label} {status[1]}" if status else error.label
        clues.context = site_of(task)
