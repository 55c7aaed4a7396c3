"""Has the model write a script for the user to read, which belongs to no task and is not run."""

from chatbot.agent.policies import Policy
from chatbot.agent.replies import Complete
from chatbot.common.source import extract_code
from chatbot.data import profile
from chatbot.data.file_set import FileSet
from chatbot.llm import prompts
from chatbot.llm.base import Message, Request
from chatbot.tools.python.context import DataContext, describe_data

_Draft = tuple[list[Message], str]
"""A prompt, and the code with which the reply is to begin."""


def draft(goal: str, file_set: FileSet, policy: Policy, complete: Complete, *, for_ray: bool) -> str:
    prompt_for = _for_ray if for_ray else policy.pick(free=_free, guided=_guided)
    messages, opening = prompt_for(goal, file_set, policy.room // 2)
    request = Request("draft", messages, opening=f"```python\n{opening}", stop="\n```", role="code")
    return extract_code(complete(request).text)


def _free(goal: str, file_set: FileSet, room: int) -> _Draft:
    data = describe_data(goal, [], file_set, room, None, DataContext(is_brief=False))
    return prompts.load("analyst").messages(*data.facts, goal, prompts.load("code").part("whole")), data.opening


def _guided(goal: str, file_set: FileSet, room: int) -> _Draft:
    data = describe_data(goal, [], file_set, room, None, DataContext(is_brief=True))
    return prompts.load("code").messages(*data.facts, goal), data.opening


def _for_ray(goal: str, file_set: FileSet, room: int) -> _Draft:
    return prompts.load("ray").messages(*_files_for_job(goal, file_set, room), goal), "import ray\n"


def _files_for_job(goal: str, file_set: FileSet, room: int) -> list[str]:
    """Describes the files for a Ray job. It has no `load`, so each table comes with its pandas call."""
    prompt, readings = prompts.load("ray"), file_set.readings(goal)
    if pattern := file_set.stack():
        names = file_set.matching(pattern)
        table = file_set.read(names[0], in_full=True).tables[0]
        call, described = (table.call("") or "open(name)").replace("''", "name", 1), profile.describe(table, goal, room)
        return [prompt.part("alike", count=len(names), pattern=pattern, call=call, profile=described)]
    lines = []
    for name, reading in readings.items():
        how = file_set.read(name, in_full=True).tables[0].call(name) if reading.is_table else None
        lines.append(
            prompt.part(
                "file", call=how or f"open({name!r})", profile=profile.profile(reading, goal, room // len(readings))
            )
        )
    more = len(file_set.paths) - len(readings)
    return [*lines, prompt.part("more", count=more)] if more else lines
