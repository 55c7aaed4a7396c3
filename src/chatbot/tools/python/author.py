"""Has the model write a task's script, or write it again after a failure."""

from chatbot import prompts
from chatbot.llm.base import Request
from chatbot.readers.shelf import Shelf
from chatbot.runners.base import Attempt
from chatbot.source import extract_code
from chatbot.tools.base import RunContext, request_key
from chatbot.tools.python.briefing import brief
from chatbot.tools.python.repair import Repair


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
        # A script that answers the whole question can fill in the schema itself, and save the model copying.
        schema = self._context.head.answer_schema if question == task.input and not task.item else None
        fields = list((schema or {}).get("properties", ()))
        messages = prompt.messages(
            prompt.part("context", question=question) if has_context else "",
            prompt.part("offline") if not traits.small and not self._context.settings.allow_network else "",
            *briefing.facts,
            task.input,
            prompt.part("fields", fields=", ".join(f"{name!r}: ..." for name in fields)) if fields else "",
            repair.request if repair else "",
        )
        messages[-1:-1] = prompts.load("code_fields").turns if fields else []
        messages[-1:-1] = prompts.load("code_items").turns if any(need.for_each for need in needs) else []
        opening = briefing.opening if repair is None or repair.opening is None else repair.opening
        request = Request(
            request_key(attempt),
            messages,
            opening="```python\n" + opening,
            stop="\n```",
            temperature=min(0.3 * max(task.retries_used - bool(task.final_code), 0), 0.8),
        )
        code = extract_code(self._context.llm.complete(request).text)
        return repair.tidied(code) if repair else code, messages[-1]["content"]
