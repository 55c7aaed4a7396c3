"""Runs a task of a custom tool: works out its arguments, and calls it."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from chatbot.agent.context import RunContext
from chatbot.agent.environment import Brief, Environment
from chatbot.common import schemas, system
from chatbot.common.errors import TaskError
from chatbot.common.text import one_line
from chatbot.llm import previews, prompts
from chatbot.llm.base import Schema
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.evidence import EvidenceState
from chatbot.models.repairs import Clues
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


class CustomCall(Environment):
    """A call of a user's tool. Its step is the arguments, as JSON."""

    def __init__(self, tool: CustomTool, context: RunContext, attempt: Attempt) -> None:
        super().__init__(context, attempt)
        self._tool = tool
        self._arguments = self._arguments_in_input()
        # Arguments that the user wrote are not for a model to change.
        self._are_users_own = self._arguments is not None and context.head.origin == "file"

    def given(self) -> str | None:
        if self._arguments is None or (self.task.repairs.is_due and not self._are_users_own):
            return None
        return json.dumps(self._arguments)

    def briefs(self) -> list[Brief]:
        tool, goal, prompt = self._tool, self.task.input, prompts.load("arguments")
        sections = [
            prompt.part("tool", name=tool.name, about=tool.description, schema=json.dumps(tool.parameters)),
            previews.results_block(self.attempt.needs, self.context.policy.room, goal),
            prompt.part("task", goal=goal) if goal else prompt.part("question", question=self.context.head.question),
        ]
        schema = Schema("arguments", tool.parameters, is_strict=False)
        return [Brief(prompt, sections, lambda reply: json.dumps(schemas.value_in(reply)), options={"schema": schema})]

    def finish(self, text: str) -> Outcome:
        try:
            result = self._call(json.loads(text))
        except TaskError as error:
            # A call that timed out may still be at work, and a second would do that work twice.
            if error.label == "Timeout" or (self._are_users_own and error.kind == "repairable"):
                error.kind = "permanent"
            raise
        outcome = Outcome(result=result, evidence=EvidenceState(uses=["unseen"], varies=True))
        if isinstance(result, WithFiles):
            outcome.result, workspace = result.value, self.context.workspace
            for name, content in result.files.items():
                path = workspace.task_folder(self.task) / name
                system.write_atomically(path, content)
                outcome.output.files[name] = workspace.relative(path)
        return outcome

    def _call(self, arguments: Any) -> Any:
        tool, context, attempt = self._tool, self.context, self.attempt
        problem = None if tool.checks_arguments else schemas.schema_error(arguments, tool.parameters)
        if problem:
            raise bad_arguments(tool.name, problem)
        context.tell(attempt, f"calling {tool.name} with {json.dumps(arguments, ensure_ascii=False)}")
        watchdog = context.shared("watchdog", lambda: Watchdog(context.settings.timeout, context.cancel))
        with watchdog.watching(lambda: attempt.give_up(attempt, self._timed_out())):
            return tool.call(arguments)

    def _timed_out(self) -> Outcome:
        name, limit = self._tool.name, self.context.settings.timeout
        error = TaskError("permanent", "Timeout", f"{name} took longer than {limit:g} s.")
        return Outcome(error=error, clues=Clues(tool=name, signature=error.label))

    def _arguments_in_input(self) -> dict[str, Any] | None:
        """The arguments, if the task's input leaves no doubt about them."""
        text, schema, needs = self.task.input.strip(), self._tool.parameters, self.attempt.needs
        names = list(schema.get("properties", {}))
        if not names:
            return {}
        values: list[Any] = []
        with suppress(ValueError):
            values.append(json.loads(text))
        is_users_plan = self.context.head.origin == "file"
        if values and isinstance(values[0], dict) and values[0].keys() <= set(names):
            may_hold_placeholders = needs and not is_users_plan
            return None if may_hold_placeholders else values[0]
        if not text and not needs:
            return None if schema.get("required") else {}
        wanted = schema.get("required") or names
        if len(wanted) != 1:
            return None
        if needs:
            values = [needs[0].result] if not text and len(needs) == 1 else []
        else:
            # A small model's plan has a sentence about the value, and not the value itself.
            values += [text] if is_users_plan else self.context.policy.pick(free=[text], guided=[])
        choices = ({wanted[0]: value} for value in values)
        return next((one for one in choices if not schemas.schema_error(one, schema)), None)
