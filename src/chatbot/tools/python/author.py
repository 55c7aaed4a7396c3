"""Has the model write a task's script, or write it again after a failure."""

import keyword
import re
from pathlib import Path

from chatbot import previews, prompts
from chatbot.llm.base import Request
from chatbot.readers.profile import is_table, profile
from chatbot.runners.base import Attempt
from chatbot.source import extract_code
from chatbot.state import TaskState
from chatbot.tools.base import RunContext, request_key
from chatbot.tools.python.repair import NOTE, Repair

_MOST_FILES = 8
_MOST_ITEMS = 5
_MOST_OPENING_LINES = 8


class Author:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._prompt = prompts.load("code")

    def write(self, attempt: Attempt, files: dict[str, Path], repair: Repair | None) -> tuple[str, str]:
        """Gives the script, and all that the model was told about the task."""
        task, traits, prompt = attempt.task, self._context.llm.traits, self._prompt
        question = self._context.head.question
        # Shown the whole request, a small model solves all of it in every step.
        has_context = question and question != task.input and not traits.small
        messages = prompt.messages(
            prompt.part("context", question=question) if has_context else "",
            prompt.part("offline") if not traits.small and not self._context.settings.allow_network else "",
            *self._describe_files(files, traits.room // 2),
            *self._describe_needs(attempt.needs, traits.room // 2),
            task.input,
            repair.request if repair else "",
        )
        opening = _opening_lines(attempt, files) if repair is None or repair.opening is None else repair.opening
        request = Request(
            request_key(attempt),
            messages,
            opening="```python\n" + opening,
            stop="\n```",
            temperature=min(0.3 * max(task.retries_used - bool(task.final_code), 0), 0.8),
        )
        lines = extract_code(self._context.llm.complete(request).text).splitlines()
        return "\n".join(line for line in lines if not line.startswith(NOTE)), messages[-1]["content"]

    def _describe_files(self, files: dict[str, Path], room: int) -> list[str]:
        shown = list(files.items())[:_MOST_FILES]
        lines = []
        for name, path in shown:
            text = profile(path, room // len(shown))
            kind = "table" if is_table(path) else "file"
            lines.append(self._prompt.part(kind, name=name, profile=text if is_table(path) else text and f"\n{text}"))
        return lines

    def _describe_needs(self, needs: list[TaskState], room: int) -> list[str]:
        texts = previews.share([previews.abridged(need.result, _MOST_ITEMS) for need in needs], room)
        return [
            self._prompt.part("need", id=n.id, type=n.result_type or type(n.result).__name__, value=text, goal=goal)
            for n, text, goal in zip(needs, texts, map(previews.goal_of, needs), strict=True)
        ]


def _opening_lines(attempt: Attempt, files: dict[str, Path]) -> str:
    """Fetching the data for a small model keeps it from making some up."""
    lines = [f"{_variable(need.id)} = inputs[{need.id!r}]" for need in attempt.needs if need.result is not None]
    tables = [name for name, path in files.items() if is_table(path)]
    named = [name for name in tables if name in attempt.task.input] or ([] if lines else tables)
    if named:
        lines.insert(0, "import pandas as pd\n")
        lines += [f"{'df' if len(named) == 1 else _variable(Path(name).stem)} = load({name!r})" for name in named]
    return "".join(f"{line}\n" for line in lines) if len(lines) <= _MOST_OPENING_LINES else ""


def _variable(name: str) -> str:
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    is_taken = keyword.iskeyword(name) or name in ("inputs", "load", "pd", "sum", "min", "max", "list", "len")
    return name if name.isidentifier() and not is_taken else f"data_{name}"
