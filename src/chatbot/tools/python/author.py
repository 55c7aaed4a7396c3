"""Has the model write a task's script, or write it again after a failure."""

from chatbot import prompts
from chatbot.llm.base import Request
from chatbot.phrasing import is_named, is_word_problem
from chatbot.readers.shelf import Shelf
from chatbot.runners.base import Attempt
from chatbot.source import extract_code
from chatbot.text import one_line
from chatbot.tools.base import RunContext, request_key
from chatbot.tools.python.adjusting import adjusted
from chatbot.tools.python.briefing import Briefing, brief
from chatbot.tools.python.examples import Subject, examples_for, fields_wanted
from chatbot.tools.python.repair import Repair

_LONGEST_HEADING = 200


class Author:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._prompt = prompts.load("code")

    def write(self, attempt: Attempt, shelf: Shelf, repair: Repair | None) -> tuple[str, str]:
        """Gives the script, and all that the model was told about the task."""
        task, traits, prompt = attempt.task, self._context.llm.traits, self._prompt
        question = self._context.head.question
        # Shown the whole request, a small model solves all of it in every step.
        has_context = question and question != task.input and not traits.small
        needs = [need for need in attempt.needs if need.id != task.source]
        briefing = brief(task.input or task.final_code or "", needs, shelf, traits.room // 2, task.item)
        fields = list(self._context.schema_for(task).get("properties", ()))
        # Starting afresh, a small model would otherwise go the same wrong way.
        named = [name for name in briefing.columns if is_named(name, task.input)]
        is_lost = repair and repair.opening is None and traits.small and named
        reminder = prompt.part("named", columns=", ".join(map(repr, named))) if is_lost else ""
        messages = prompt.messages(
            prompt.part("context", question=question) if has_context else "",
            prompt.part("offline") if not traits.small and not self._context.settings.allow_network else "",
            *briefing.facts,
            task.input,
            fields_wanted(fields) if fields else "",
            repair.request if repair else "",
            reminder,
        )
        if subject := self._subject(attempt, briefing):
            messages[1:-1] = examples_for(subject, task.input, with_fields=bool(fields))
        messages[-1:-1] = prompts.load("code_items").turns if any(need.for_each for need in needs) else []
        opening = briefing.opening if repair is None or repair.opening is None else repair.opening
        opening += f"# {reminder}\n" if reminder else ""
        # With nothing else to begin with, a small model is apt to stop at the first value on the way.
        is_bare = traits.small and not (opening or subject or repair or briefing.facts)
        heading = f"# {one_line(task.input)}\n" if is_bare and len(task.input) <= _LONGEST_HEADING else ""
        request = Request(
            request_key(attempt),
            messages,
            opening="```python\n" + heading + opening,
            stop="\n```",
            temperature=min(0.3 * max(task.retries_used - bool(task.final_code), 0), 0.8),
        )
        code = extract_code(self._context.llm.complete(request).text).removeprefix(heading).lstrip("\n")
        code = repair.tidied(code) if repair else code
        return adjusted(code, task.input, briefing.columns) if task.has_models_script else code, messages[-1]["content"]

    def _subject(self, attempt: Attempt, briefing: Briefing) -> Subject | None:
        if not self._context.llm.traits.small or not self._context.is_whole_question(attempt.task):
            return None
        if attempt.needs:
            return "findings" if all(need.result_kind == "search" for need in attempt.needs) else None
        if briefing.tables:
            return "tables"
        return "problems" if not briefing.facts and is_word_problem(attempt.task.input) else None
