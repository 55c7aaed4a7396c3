"""Shows a model the charts that its script drew, so that it can correct them."""

import logging

from chatbot.agent.context import RunContext
from chatbot.agent.environment import Doubt
from chatbot.agent.policies import request_key
from chatbot.common.errors import Deferred, TaskError, UsageError
from chatbot.common.text import one_line
from chatbot.llm import pictures, prompts
from chatbot.llm.base import Request
from chatbot.models.attempt import Attempt, Outcome

log = logging.getLogger(__name__)

LABEL = "ChartFault"
_MOST_CHARTS = 4


def review(context: RunContext, attempt: Attempt, outcome: Outcome) -> list[Doubt]:
    """The fault that the model finds in its charts, if it finds one."""
    task, prompt = attempt.task, prompts.load("pictures")
    charts = [path for name, path in outcome.output.files.items() if name.lower().endswith(".png")][:_MOST_CHARTS]
    # The budget must allow this call, a repair and the answer.
    if not charts or task.checks or not context.llm.profile.sees_images or not context.has_room(3):
        return []
    context.tell(attempt, "looking at the chart")
    messages = prompt.messages(prompt.part("chart", goal=task.input, code=outcome.code))
    try:
        urls = [pictures.data_url(context.workspace.folder / path) for path in charts]
        verdict = context.llm.complete(Request(request_key(task, "chart"), messages, pictures=urls)).text
    except (TaskError, Deferred, UsageError) as error:
        log.warning("The charts of task %s were not reviewed", task.id, exc_info=error)
        return []
    is_fine = verdict.strip(' \n"*').upper().startswith("OK")
    return [] if is_fine else [Doubt(LABEL, one_line(verdict, 400), is_for_user=False)]
