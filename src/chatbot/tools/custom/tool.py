"""Runs a task of a custom tool: works out its arguments, and calls it."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from chatbot.common import schemas, system
from chatbot.common.errors import TaskError
from chatbot.common.text import one_line
from chatbot.llm import previews, prompts
from chatbot.llm.base import Request, Schema
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.state import Clues
from chatbot.tools.base import RunContext, request_key
from chatbot.tools.custom.watchdog import Watchdog


@dataclass(frozen=True)
class WithFiles:
    """A tool's result that comes with files, such as pictures."""

    value: Any
    files: dict[str, bytes]


@dataclass(frozen=True)
class CustomTool:
    """A user's tool. `parameters` is a JSON schema; `call` returns a JSON value or `WithFiles`, or raises TaskError.

    Arguments are validated against the schema first, unless `call` itself `checks_arguments`.
    """

    name: str
    description: str
    parameters: dict[str, Any]
    call: Callable[[dict[str, Any]], Any]
    checks_arguments: bool = False

    @property
    def summary(self) -> str:
        fields = self.parameters.get("properties", {})
        kinds = {name: about.get("type") if isinstance(about, dict) else None for name, about in fields.items()}
        arguments = ", ".join(f"{name} ({kind or 'value'})" for name, kind in kinds.items())
        return f"{one_line(self.description, 300)} Arguments: {one_line(arguments, 300) or 'none'}."


def bad_arguments(tool: str, problem: str) -> TaskError:
    return TaskError("repairable", "BadArguments", f"The arguments do not fit {tool}: {problem}.")


class CustomToolRunner:
    def __init__(self, tool: CustomTool, context: RunContext) -> None:
        self._tool = tool
        self._context = context
        self._watchdog = Watchdog(context.settings.timeout, context.cancel)

    def run(self, attempt: Attempt) -> Outcome:
        tool, given = self._tool, self._given(attempt)
        # Arguments that the user wrote are not for a model to change.
        is_users_own = given is not None and self._context.head.origin == "file"
        arguments = (
            given if given is not None and (is_users_own or not attempt.task.needs_repair) else self._ask(attempt)
        )
        try:
            if not tool.checks_arguments and (problem := schemas.schema_error(arguments, tool.parameters)):
                raise bad_arguments(tool.name, problem)
            self._context.tell(attempt, f"calling {tool.name} with {json.dumps(arguments, ensure_ascii=False)}")
            with self._watchdog.watching(lambda: attempt.give_up(attempt, self._timed_out())):
                result = tool.call(arguments)
        except TaskError as error:
            # A call that timed out may still be at work, and a second would do that work twice.
            if error.label == "Timeout" or (is_users_own and error.kind == "repairable"):
                error.kind = "permanent"
            raise
        if not isinstance(result, WithFiles):
            return Outcome(result=result)
        workspace, outcome = self._context.workspace, Outcome(result=result.value)
        for name, content in result.files.items():
            system.write_atomically(path := workspace.task_folder(attempt.task) / name, content)
            outcome.files[name] = workspace.relative(path)
        return outcome

    def _timed_out(self) -> Outcome:
        name, limit = self._tool.name, self._context.settings.timeout
        error = TaskError("permanent", "Timeout", f"{name} took longer than {limit:g} s.")
        return Outcome(error=error, clues=Clues(tool=name, signature=error.label))

    def _given(self, attempt: Attempt) -> dict[str, Any] | None:
        """The arguments, if the task's input leaves no doubt about them."""
        text, schema = attempt.task.input.strip(), self._tool.parameters
        names = list(schema.get("properties", {}))
        values: list[Any] = []
        with suppress(ValueError):
            values.append(json.loads(text))
        if not names or (values and isinstance(values[0], dict) and values[0].keys() <= set(names)):
            # The input may hold placeholders for results.
            is_open = bool(attempt.needs) and self._context.head.origin == "model"
            return {} if not names else None if is_open else values[0]
        if not text and not attempt.needs:
            return None if schema.get("required") else {}
        if len(only := schema.get("required") or names) != 1:
            return None
        if attempt.needs:
            values = [attempt.needs[0].result] if not text and len(attempt.needs) == 1 else []
        elif self._context.llm.profile.gives_bare_values or self._context.head.origin == "file":
            values.append(text)
        return next(({only[0]: value} for value in values if not schemas.schema_error({only[0]: value}, schema)), None)

    def _ask(self, attempt: Attempt) -> Any:
        task, llm, prompt = attempt.task, self._context.llm, prompts.load("arguments")
        messages = prompt.messages(
            prompt.part(
                "tool", name=self._tool.name, about=self._tool.description, schema=json.dumps(self._tool.parameters)
            ),
            previews.results_block(attempt.needs, llm.profile.room, task.input),
            prompt.part("question", question=self._context.head.question) if not task.input else "",
            prompt.part("task", goal=task.input) if task.input else "",
            prompt.part("failed", error=task.own_failures[-1].message) if task.needs_repair else "",
        )
        schema = Schema("arguments", self._tool.parameters, is_strict=False)
        request = Request(request_key(attempt), messages, schema, temperature=min(0.3 * task.retries_used, 0.8))
        return schemas.value_in(llm.complete(request).text)
