"""Writes out facts that were each found in a source: the answer first, and under it the words that it rests on."""

from collections.abc import Sequence
from dataclasses import replace

from chatbot.agent import grounding
from chatbot.agent.replies import Complete
from chatbot.answer import citations, comparing, formatting
from chatbot.answer.work import Answer, Work, joined
from chatbot.common.prose import escaped
from chatbot.common.text import one_line
from chatbot.models import Answered, Claim, Source
from chatbot.models.state import TaskState, is_from_earlier_turn

_NO_ANSWER = "There is no answer, because the data lacks what was asked for."


def found_by(work: Work) -> list[TaskState]:
    return [task for task in work.done if task.spec.finds and not is_from_earlier_turn(task)]


def answer_from(question: str, work: Work, complete: Complete) -> Answer | None:
    """None if the run has other results than findings."""
    found = found_by(work)
    if not found or not all(task.spec.finds or is_from_earlier_turn(task) for task in work.done):
        return None
    # Where the tasks are the question's parts, each finding is a part of the answer. `parts_of` writes no "?".
    own = [task for task in work.tasks if not is_from_earlier_turn(task)]
    are_parts = len(own) > 1 and all(task.tool == "fact.files" or not task.input.endswith("?") for task in own)
    if are_parts:
        return with_grounds(formatting.listed(found), work)
    if work.failed:  # The facts on the way answer nothing by themselves.
        return with_grounds(_NO_ANSWER, work, answered="no")
    if len(work.last) == 1:
        return with_grounds(formatting.listed(work.last, lambda task: question), work)
    words = comparing.compared(question, found, work.last, complete)
    if words is None:
        return None
    body = formatting.listed([work.last[0].model_copy(update={"result": words})], lambda task: question)
    return replace(with_grounds(body, work), gaps=["the comparison is the model's own"])


def with_grounds(body: str, work: Work, own_claims: Sequence[Claim] = (), answered: Answered = "yes") -> Answer:
    """An answer with this body, and the findings' quotations, sources and claims."""
    found = found_by(work)
    claims = [claim for task in found for claim in task.output.claims]
    titles = {page.name: page.title for page in grounding.web_pages(found)}
    urls = dict.fromkeys(claim.source for claim in claims if claim.source in titles)
    sources = [Source(number=number, title=titles[url], url=url) for number, url in enumerate(filter(None, urls), 1)]
    lines = dict.fromkeys(_line(claim, sources, has_steps=len(work.tasks) > 1) for claim in claims)
    grounds = "\n".join(["**Found in:**", "", *lines]) if lines else ""
    value = joined(work.whole(joined(body, grounds)), citations.listing(sources))
    return Answer(value, sources, claims=[*own_claims, *claims], answered=answered)


def _line(claim: Claim, sources: Sequence[Source], *, has_steps: bool) -> str:
    if claim.support == "computed":
        return f"- {escaped(claim.basis)}"
    numbers = [f"[{source.number}]" for source in sources if source.url == claim.source]
    step = f"{escaped(one_line(claim.text))}: " if has_steps and numbers else ""
    source = numbers[0] if numbers else f"({escaped(claim.source or '')})"
    return f"- {step}“{escaped(one_line(claim.basis, 400))}” {source}"
