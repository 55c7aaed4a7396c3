"""Rewrites an input that refers to other tasks' results ("when was the director born") so that it stands alone."""

from typing import Literal

from chatbot.common.text import one_line
from chatbot.llm import previews, prompts
from chatbot.llm.base import Request
from chatbot.models.attempt import Attempt
from chatbot.tools.base import RunContext, request_key


def resolve_input(context: RunContext, attempt: Attempt, kind: Literal["search", "scrape", "path"]) -> str:
    task, prompt, room = attempt.task, prompts.load("resolve_input"), context.llm.profile.room
    links = previews.links_block(attempt.needs, room // 2, task.input) if kind == "scrape" else ""
    messages = prompt.messages(
        previews.results_block(attempt.needs, room - len(links), task.input),
        links,
        prompt.part("failed", error=task.own_failures[-1].message) if task.needs_repair else "",
        prompt.part(kind, input=task.input),
    )
    request = Request(request_key(attempt), messages, stop="\n", temperature=min(0.4 * task.retries_used, 0.8))
    return one_line(context.llm.complete(request).text.strip().partition("\n")[0], 2000).strip("\"'`")
