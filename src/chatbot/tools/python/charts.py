"""Shows a model the charts that its script drew, so that it can correct them."""

import logging

from chatbot.common.errors import Deferred, TaskError, UsageError
from chatbot.common.text import one_line
from chatbot.llm import pictures, prompts
from chatbot.llm.base import Request
from chatbot.models.attempt import Attempt, Outcome
from chatbot.tools.base import RunContext, request_key

log = logging.getLogger(__name__)

_LABEL = "ChartFault"
_MOST_CHARTS = 4


def review(context: RunContext, attempt: Attempt, outcome: Outcome) -> None:
    """Sets the outcome's error if the model finds a fault in its charts. That happens once at most for a task."""
    task, prompt = attempt.task, prompts.load("pictures")
    charts = [path for name, path in outcome.files.items() if name.lower().endswith(".png")][:_MOST_CHARTS]
    if outcome.error or not charts or task.checks or any(failure.type == _LABEL for failure in task.error_history):
        return
    # The budget must allow this call, a repair and the answer.
    if not (context.llm.profile.sees_images and task.retries_used < context.settings.retries and context.has_room(3)):
        return
    context.tell(attempt, "looking at the chart")
    messages = prompt.messages(prompt.part("chart", goal=task.input, code=outcome.code))
    try:
        urls = [pictures.data_url(context.workspace.folder / path) for path in charts]
        verdict = context.llm.complete(Request(f"{request_key(attempt)}:chart", messages, pictures=urls)).text
    except (TaskError, Deferred, UsageError) as error:
        log.warning("The charts of task %s were not reviewed", task.id, exc_info=error)
        return
    if not verdict.strip(' \n"*').upper().startswith("OK"):
        outcome.error = TaskError("repairable", _LABEL, f"{_LABEL}: {one_line(verdict, 400)}")
        outcome.clues.is_doubt = True
