"""Has the model write code: a task's next cell, a repair, or a draft for the user to read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from chatbot.common.errors import TaskError
from chatbot.common.passages import mentions
from chatbot.common.source import assumptions_in, extract_code
from chatbot.common.text import as_text, one_line
from chatbot.data import profile
from chatbot.data.file_set import FileSet
from chatbot.llm import pictures, prompts
from chatbot.llm.base import Reply, Request
from chatbot.llm.model_profile import ModelProfile
from chatbot.models.attempt import Attempt
from chatbot.tools.base import RunContext, code_role, request_key
from chatbot.tools.python import cells
from chatbot.tools.python.context import DataContext, describe_data
from chatbot.tools.python.query.writer import catalog_for, write_for_tables
from chatbot.tools.python.repair import Repair

_LONGEST_HEADING = 200
_QUESTION_MARK = "ASK:"
_MOST_STEPS_OF_A_CHECK = 6


@dataclass(frozen=True)
class Written:
    """The model's code, and the prompt text that it was `told`. If `question` is set, it asked the user instead."""

    code: str
    told: str
    question: str | None = None
    notes: Sequence[str] = ()


class CodeGenerator:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._prompt = prompts.load("code")

    def may_look(self, attempt: Attempt) -> bool:
        """Whether the model may run another exploratory cell. Items' and users' scripts are written whole."""
        task, context = attempt.task, self._context
        is_own = task.has_models_script and not task.for_each and not task.item
        most = min(context.settings.max_steps, _MOST_STEPS_OF_A_CHECK) if task.checks else context.settings.max_steps
        return is_own and context.llm.profile.explores_data and len(task.steps) < most - 1

    def write(self, attempt: Attempt, file_set: FileSet, repair: Repair | None) -> Written:
        task, context, model = attempt.task, self._context, self._context.llm.profile
        if task.checks and not context.has_room(2):  # This call, and the answer.
            raise TaskError("permanent", "NoRoom", "The run's budget has no room for this check.")
        needs = attempt.as_known(need for need in attempt.needs if need.id != task.source)
        data = describe_data(
            task.input or task.final_code or "", needs, file_set, model.room // 2, task.item, model.needs_examples
        )
        if model.needs_examples and (catalog := catalog_for(context, attempt, data)):
            code = write_for_tables(context, attempt, catalog, repair)
            return Written(code, "\n".join([*data.facts, task.input]))
        data.facts += [
            prompts.load("lesson").part("evidence", source=source, column=one.column, advice=lesson.advice)
            for source, table in data.described.items()
            for lesson, one in context.learner.about(table)
        ]
        shown = pictures.Shown()
        if not task.item:
            names = pictures.sources_of(needs, file_set) if needs else list(file_set.given)
            shown = pictures.for_model(file_set, names, context.llm, as_text=model.needs_examples)
            data.facts += filter(None, [shown.text])
        request, heading = self._for_small(attempt, data, repair) if model.needs_examples else (None, "")
        request = request or replace(self._for_large(attempt, data, repair), pictures=shown.urls)
        reply, told = context.llm.complete(request).text.strip(), request.messages[-1]["content"]
        if reply.startswith(_QUESTION_MARK) and self.may_look(attempt):
            return Written("", told, one_line(reply.removeprefix(_QUESTION_MARK), 500))
        code = extract_code(reply).removeprefix(heading).lstrip("\n")
        return Written(repair.tidied(code) if repair else code, told, notes=shown.notes)

    def _for_large(self, attempt: Attempt, data: DataContext, repair: Repair | None) -> Request:
        task, context, prompt = attempt.task, self._context, self._prompt
        question, schema, may_look = context.head.question, context.schema_for(task), self.may_look(attempt)
        if not schema and attempt.is_last and not task.item and not task.for_each and context.head.answer_schema:
            schema = context.head.answer_schema
        has_asked = any(step.code.startswith(cells.ASKED) for step in task.steps)
        messages = prompts.load("analyst").messages(
            *data.facts,
            context.history.as_text(context.llm.profile, with_results=False),
            prompt.part("context", question=question) if question and question != task.input else "",
            prompt.part("today", date=f"{context.head.started_at.astimezone():%A, %Y-%m-%d}"),
            prompt.part("online" if context.settings.allow_network else "offline"),
            prompt.part("may_ask") if may_look and context.user and not task.checks and not has_asked else "",
            prompt.part("task", goal=task.input) if task.input else "",
            prompt.part("schema", schema=as_text(schema)) if schema else "",
            *self._as_a_check(attempt),
            *cells.transcript(task.steps, context.llm.profile.room // 2),
            repair.request if repair else "",
            "" if may_look or not task.has_models_script else prompt.part("last_step" if task.steps else "whole"),
        )
        return prompts.load("analyst").request(
            request_key(attempt), messages, temperature=_temperature(attempt), role=code_role(attempt)
        )

    def _as_a_check(self, attempt: Attempt) -> list[str]:
        """A check's instructions: the first script's assumptions and result form, but not its code or values."""
        if (checked := attempt.checked) is None:
            return []
        code = checked.final_code or ""
        return [
            self._prompt.part("check", way=self._prompt.part(f"way_{attempt.task.way}")),
            *(self._prompt.part("same_reading", reading=one) for one in assumptions_in(code)),
            self._prompt.part("same_form", form=form) if (form := _form(checked.result, code, is_top=True)) else "",
        ]

    def _for_small(self, attempt: Attempt, data: DataContext, repair: Repair | None) -> tuple[Request, str]:
        """The request for a small model, and the comment that opens its reply.

        It is shown only this task: shown the user's whole question, it would solve all of it.
        """
        task, prompt = attempt.task, self._prompt
        fields = ", ".join(f"{name!r}: ..." for name in self._context.schema_for(task).get("properties", ()))
        fields = fields and prompt.part("fields", fields=fields)
        messages = prompt.messages(*data.facts, task.input, fields, repair.request if repair else "")
        messages[-1:-1] = prompts.load("code_items").turns if any(need.for_each for need in attempt.needs) else []
        opening = data.opening if repair is None or repair.opening is None else repair.opening
        # With nothing else to begin with, it is apt to stop at the first value on the way.
        is_bare = not (opening or repair or data.facts) and len(task.input) <= _LONGEST_HEADING
        heading = f"# {one_line(task.input)}\n" if is_bare else ""
        options = {"opening": f"```python\n{heading}{opening}", "stop": "\n```", "temperature": _temperature(attempt)}
        return prompt.request(request_key(attempt), messages, role=code_role(attempt), **options), heading


def _temperature(attempt: Attempt) -> float:
    return min(0.3 * max(attempt.task.retries_used - bool(attempt.task.final_code), 0), 0.8)


def _form(value: Any, code: str, *, is_top: bool = False) -> str:
    """Describes a result's structure, without its values or keys that come from data. Empty for a scalar."""
    if isinstance(value, dict) and value and all(mentions(code, key) or repr(key) in code for key in value):
        return "{" + ", ".join(f"{key!r}: {_form(part, code)}" for key, part in sorted(value.items())) + "}"
    if isinstance(value, dict):
        return "{key: " + _form(next(iter(value.values()), None), code) + ", ...}"
    if isinstance(value, list):
        return f"[{_form(value[0] if value else None, code)}, ...]"
    return "" if is_top else "text" if isinstance(value, str) else "bool" if isinstance(value, bool) else "number"


def draft(
    goal: str, file_set: FileSet, model: ModelProfile, complete: Callable[[Request], Reply], *, for_ray: bool
) -> str:
    if for_ray:
        messages = prompts.load("ray").messages(*_files_for_job(goal, file_set, model.room // 2), goal)
        opening = "import ray\n"
    else:
        data = describe_data(goal, [], file_set, model.room // 2, None, model.needs_examples)
        prompt, whole = prompts.load("code" if model.needs_examples else "analyst"), prompts.load("code").part("whole")
        messages, opening = prompt.messages(*data.facts, goal, "" if model.needs_examples else whole), data.opening
    request = Request("draft", messages, opening="```python\n" + opening, stop="\n```", role="code")
    return extract_code(complete(request).text)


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
