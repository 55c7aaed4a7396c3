"""Shows a model that can see the pages of the report that it wrote."""

import logging
from pathlib import Path

from chatbot.agent.context import RunContext
from chatbot.agent.environment import Doubt
from chatbot.agent.policies import request_key
from chatbot.common import temporary
from chatbot.common.errors import Deferred, TaskError, UsageError
from chatbot.common.text import one_line
from chatbot.data.writers.blocks import Report
from chatbot.llm import pictures, prompts
from chatbot.llm.base import Request
from chatbot.models.state import TaskState

log = logging.getLogger(__name__)

LABEL = "PageFault"
_MOST_PAGES = 8
_LONGEST_FAULTS = 1500


def review(context: RunContext, task: TaskState, report: Report) -> list[Doubt]:
    """The faults that the model finds. Every format has the same content, so it is shown the PDF."""
    prompt = prompts.load("pages")
    try:
        urls, total = _pages_of(report)
        case = prompt.part("case", goal=context.head.question or task.input, shown=len(urls), total=total)
        request = Request(request_key(task, "pages"), prompt.messages(case), pictures=urls)
        verdict = context.llm.complete(request).text
    except (TaskError, Deferred, UsageError) as error:
        log.warning("The pages of task %s were not reviewed", task.id, exc_info=error)
        return []
    is_fine = verdict.strip(' \n"*').upper().startswith("OK")
    return [] if is_fine else [Doubt(LABEL, one_line(verdict, _LONGEST_FAULTS), is_for_user=False)]


def _pages_of(report: Report) -> tuple[list[str], int]:
    """The first pages and the last as data URLs, and how many there are in all."""
    from chatbot.data.readers.pdf import page_texts
    from chatbot.data.writers.pdf import write_pdf

    with temporary.folder() as folder:
        path = Path(folder, "report.pdf")
        path.write_bytes(write_pdf(report).content)
        total = len(page_texts(path)[0])
        numbers = [*range(1, min(total, _MOST_PAGES)), total]
        return [pictures.data_url(path, number) for number in numbers], total
