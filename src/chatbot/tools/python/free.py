"""What a capable model is told for its next cell."""

from chatbot.agent.checking import form_of
from chatbot.agent.context import RunContext
from chatbot.agent.environment import Brief
from chatbot.common.source import assumptions_in, extract_code
from chatbot.common.text import as_text
from chatbot.data.file_set import FileSet
from chatbot.data.workbooks import is_workbook
from chatbot.llm import prompts
from chatbot.models.attempt import Attempt
from chatbot.models.state import TaskState
from chatbot.tools.given_addresses import has_users_data
from chatbot.tools.python.material import describe_task_data, lessons_about, pictures_for
from chatbot.tools.python.repair import plan_repair
from chatbot.verify.results import Result


def brief(context: RunContext, attempt: Attempt, file_set: FileSet, *, is_repair: bool) -> Brief:
    task, head, prompt = attempt.task, context.head, prompts.load("code")
    data = describe_task_data(context, attempt, file_set, is_brief=False)
    pictures = pictures_for(context, attempt, file_set, as_text=False)
    repair = plan_repair(task, needs_help=False) if is_repair else None
    gives_the_answer = attempt.is_last and not task.item and not task.for_each
    schema = head.answer_schema if gives_the_answer else context.schema_for(task)
    sections = [
        *data.facts,
        *lessons_about(context, task, data),
        prompts.load("workbook").part("editing") if any(map(is_workbook, file_set.paths)) and not task.checks else "",
        pictures.text,
        context.history.as_text(context.policy, with_results=False),
        prompt.part("context", question=head.question) if head.question and head.question != task.input else "",
        prompts.today(head.started_at),
        prompt.part("online" if context.settings.allow_network else "offline"),
        *map(prompt.part, _limits_on_calls(context)),
        prompt.part("task", goal=task.input) if task.input else "",
        prompt.part("schema", schema=as_text(schema)) if schema else "",
        *(_as_a_check(task, attempt.checked) if attempt.checked else []),
    ]
    return Brief(
        prompts.load("analyst"),
        sections,
        read=lambda reply: repair.tidied(extract_code(reply)) if repair else extract_code(reply),
        closing=prompt.part("last_step" if task.steps else "whole") if task.author == "model" else "",
        failure=repair.request if repair else "",
        strategy=repair.strategy if repair else "model",
        options={"pictures": pictures.urls},
        notes=pictures.notes,
    )


def _limits_on_calls(context: RunContext) -> list[str]:
    if context.settings.runner == "ray":
        return ["on_ray"]
    limits = {"beside_data": has_users_data(context), "web_off": context.settings.web == "off"}
    return [part for part, applies in limits.items() if applies]


def _as_a_check(check: TaskState, checked: TaskState) -> list[str]:
    """A check's instructions: the first script's assumptions and the form of its result, but not its code or values."""
    prompt, code = prompts.load("code"), checked.final_code or ""
    form = form_of(Result.of(checked)) if isinstance(checked.result, dict | list) else ""
    return [
        prompt.part("check", way=prompt.part(f"way_{check.way}")),
        *(prompt.part("same_reading", reading=one) for one in assumptions_in(code)),
        prompt.part("same_form", form=form) if form else "",
    ]
