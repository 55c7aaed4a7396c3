"""Has an input that refers to other tasks' results ("when was the director born") rewritten to stand alone."""

from typing import Literal

from chatbot.agent.environment import Brief, Environment
from chatbot.common.text import one_line
from chatbot.llm import previews, prompts

_LONGEST_INPUT = 2000


def resolving(environment: Environment, kind: Literal["search", "scrape", "path"]) -> Brief:
    needs, goal, room = environment.attempt.needs, environment.task.input, environment.context.policy.room
    prompt = prompts.load("resolve_input")
    links = previews.links_block(needs, room // 2, goal) if kind == "scrape" else ""
    results = previews.results_block(needs, room - len(links), goal)
    return Brief(prompt, [results, links], _first_line, closing=prompt.part(kind, input=goal), options={"stop": "\n"})


def _first_line(reply: str) -> str:
    return one_line(reply.partition("\n")[0], _LONGEST_INPUT).strip("\"'`")
