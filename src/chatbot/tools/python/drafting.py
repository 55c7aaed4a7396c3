"""Has the model write a script, or a program for Ray, that the user will read before anything runs."""

from collections.abc import Callable

from chatbot import prompts
from chatbot.llm.base import Reply, Request, Traits
from chatbot.readers import profile
from chatbot.readers.shelf import Shelf
from chatbot.source import extract_code
from chatbot.tools.python.briefing import brief


def draft(goal: str, shelf: Shelf, traits: Traits, complete: Callable[[Request], Reply], *, for_ray: bool) -> str:
    if for_ray:
        messages = prompts.load("ray").messages(*_files_for_job(goal, shelf, traits.room // 2), goal)
        opening = "import ray\n"
    else:
        briefing = brief(goal, [], shelf, traits.room // 2, None, traits.small)
        messages, opening = prompts.load("code").messages(*briefing.facts, goal), briefing.opening
    return extract_code(complete(Request("draft", messages, opening="```python\n" + opening, stop="\n```")).text)


def _files_for_job(goal: str, shelf: Shelf, room: int) -> list[str]:
    """A job has no `load`, so the model is told the pandas call that reads each table."""
    prompt, readings = prompts.load("ray"), shelf.readings(goal)
    if pattern := shelf.stack():
        names = shelf.matching(pattern)
        table = shelf.read(names[0], for_code=True).tables[0]
        call = table.call("").replace("''", "name", 1)
        return [
            prompt.part(
                "alike", count=len(names), pattern=pattern, call=call, profile=profile.describe(table, goal, room)
            )
        ]
    lines = []
    for name, reading in readings.items():
        how = shelf.read(name, for_code=True).tables[0].call(name) if reading.is_table else f"open({name!r})"
        lines.append(prompt.part("file", call=how, profile=profile.profile(reading, goal, room // len(readings))))
    more = len(shelf.paths) - len(readings)
    return [*lines, prompt.part("more", count=more)] if more else lines
