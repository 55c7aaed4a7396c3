"""Lists the pages that scripts fetched among an answer's sources.

No model saw those pages whole, so none is cited for a claim. Figures are bound to the script's result.
"""

from collections.abc import Sequence
from dataclasses import replace

from chatbot.answer import citations
from chatbot.answer.work import Answer, Work, joined
from chatbot.common.text import count
from chatbot.models import Source
from chatbot.models.state import TaskState

_MOST_LISTED = 10


def fetched_by_scripts(tasks: Sequence[TaskState]) -> list[str]:
    return list(dict.fromkeys(url for task in tasks if task.tool == "python" for url in task.evidence.pages))


def with_script_sources(answer: Answer, tasks: Sequence[TaskState], *, is_prose: bool) -> Answer:
    cited = {source.url for source in answer.sources}
    urls = [url for url in fetched_by_scripts(Work(tasks).done) if url not in cited]
    added = [Source(number=number, title="", url=url) for number, url in enumerate(urls, len(answer.sources) + 1)]
    if not (added and is_prose):
        return replace(answer, sources=[*answer.sources, *added])
    body = answer.value.removesuffix(citations.listing(answer.sources)).rstrip()
    listing = citations.listing([*answer.sources, *added[:_MOST_LISTED]])
    if len(added) > _MOST_LISTED:
        listing += f"\n- and {count(len(added) - _MOST_LISTED, 'more page')}"
    return replace(answer, value=joined(body, listing), sources=[*answer.sources, *added])
