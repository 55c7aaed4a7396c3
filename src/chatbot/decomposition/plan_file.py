"""Loads plans that users wrote. They are validated, and never corrected."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from chatbot.common.errors import PlanError, UsageError
from chatbot.data.readers.plain import read_json, read_text
from chatbot.models import Plan, Run, Task
from chatbot.models.graph import check_task, in_order, with_source
from chatbot.models.state import is_from_earlier_turn
from chatbot.models.tools import ToolSpec


class PlanOfRun(Plan):
    """A plan that was taken from a printed run."""


def load_plan(source: Plan | Mapping[str, Any] | str | Path, tools: Mapping[str, ToolSpec]) -> Plan:
    """Loads a plan from an object, its JSON form, or a plan's or script's path. Tasks come after their needs."""
    where = f"The plan in {source}" if isinstance(source, str | Path) else "The plan"
    data = _read(Path(source)) if isinstance(source, str | Path) else source
    try:
        plan = _plan_of_run(data) if _is_run(data) else Plan.model_validate(data)
        if not plan.tasks and not (plan.question or "").strip():
            raise PlanError("it has no tasks and no question")
        if plan.continues and not (plan.question or "").strip():
            raise PlanError('it has "continue", but no question to plan on for')
        ids = {task.id for task in plan.tasks}
        tasks = [with_source(task, ids) for task in plan.tasks]
        for task in tasks:
            check_task(task, tools)
        return plan.model_copy(update={"question": (plan.question or "").strip() or None, "tasks": in_order(tasks)})
    except ValidationError as error:
        raise UsageError(f"{where} is not valid: {_explain(error, data)}.") from None
    except PlanError as error:
        raise UsageError(f"{where} is not valid: {error}.") from None


def _is_run(data: Any) -> bool:
    return isinstance(data, Mapping) and "run_id" in data and "tasks" in data


def _plan_of_run(data: object) -> Plan:
    """The plan of a run as `ask show --json` prints it, with each task's final script."""
    run = Run.model_validate(data)
    leaders = {task.checks: task for task in run.tasks if task.is_leader}
    tasks = []
    for task in (task for task in run.tasks if not task.checks):
        code = leaders.get(task.id, task).final_code
        if is_from_earlier_turn(task) and "inputs" in (code or "inputs"):
            raise PlanError(f"task {task.id!r} rests on earlier turns. `ask rerun {run.run_id}` follows them back")
        tasks.append(Task(**task.model_dump(include=set(Task.model_fields)), code=code))
    return PlanOfRun(question=run.question, tasks=tasks)


def _read(path: Path) -> Any:
    if path.suffix.lower() == ".py":
        return Plan(tasks=[Task(id="script", tool="python", code=read_text(path))])
    data = read_json(path)
    return {"tasks": data} if isinstance(data, list) else data


def _explain(error: ValidationError, data: Any) -> str:
    problem = error.errors()[0]
    place = list(problem["loc"])
    subject = "it"
    if len(place) >= 2 and isinstance(index := place[1], int):
        task = data["tasks"][index]
        subject = f"task {str(task['id'])!r}" if isinstance(task, dict) and "id" in task else f"task number {index + 1}"
        place = place[2:]
    if not place:
        return f"{subject} must be a JSON object"
    if problem["type"] == "missing":
        return f"{subject} has no {place[0]!r}"
    if problem["type"] == "extra_forbidden":
        return f"{subject} has the unknown field {place[0]!r}"
    return f"{subject} has a bad {place[0]!r} ({problem['msg'].lower()})"
