"""A run's progress, built from its events. The front ends draw this."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from chatbot import events
from chatbot.common.text import as_text, count, one_line
from chatbot.models import Items, Plan, RunSummary, Step, TaskRun, Usage
from chatbot.models.tools import spec_of

_URGENCY = ("running", "dead", "pending", "blocked", "succeeded")
_CHECKED = {"agreed": "checked: agreed", "disagreed": "checked: disagreed", "unchecked": "unchecked"}


@dataclass
class RunProgress:
    tasks: dict[str, TaskRun] = field(default_factory=dict)
    activities: dict[str, str] = field(default_factory=dict)
    phase: str = "Starting"
    model: str = ""
    draft: str = ""
    download: events.Progress | None = None

    def update(self, event: events.Event) -> None:
        match event:
            case events.RunStarted(run):
                self.tasks, self.model = {task.id: task for task in run.tasks}, run.model
            case events.PhaseChanged("planning", plan_round) if plan_round > 1:
                self.phase, self.draft = f"Planning round {plan_round}", ""
            case events.PhaseChanged(phase):
                self.phase, self.draft = phase.capitalize(), ""
            case events.TaskChanged(task):
                self.tasks[task.id] = task
                self.activities.pop(task.id, None)
            case events.TaskActivity(task_id, text):
                self.activities[task_id] = text
            case events.AnswerDraft(text):
                self.draft = text
            case events.Progress(_, done, total):
                self.download = event if done < total else None


def outcome(task: TaskRun) -> str:
    """A task's result or error, in one line."""
    if task.status != "succeeded":
        return one_line(task.error or "", 300)
    if task.items and task.for_each:
        return f"{progress(task.items)}: {one_line(as_text(task.result))}"
    return "" if task.result is None else spec_of(task.tool).summarize(task.result)


def looks(task: TaskRun) -> list[Step]:
    """A task's exploratory steps: all but the one that gave the result."""
    return task.steps[:-1] if task.status == "succeeded" else task.steps


def remarks(task: TaskRun) -> list[str]:
    return [*(f"In doubt: {doubt}." for doubt in task.doubts), *task.notes]


def checked(run: RunSummary) -> str:
    return _CHECKED[run.checked] if run.answer is not None else ""


def spending(*usages: Usage) -> list[str]:
    """The calls, tokens and dollars of some runs together."""
    calls, given, cached, written, cost = (
        sum(getattr(usage, name) or 0 for usage in usages)
        for name in ("calls", "input_tokens", "cached_tokens", "output_tokens", "cost")
    )
    tokens = f"{given:,} tokens in{f' ({cached:,} cached)' if cached else ''}, {written:,} out" if calls else ""
    dollars = f"${cost:,.2f}" if cost >= 1 else f"${cost:.4f}" if cost >= 0.0001 else "under $0.0001" if cost else ""
    return list(filter(None, [count(calls, "model call"), tokens, dollars]))


def progress(items: Items) -> str:
    parts = [f"{items.succeeded:,} of {items.total:,} done", f"{items.missing:,} missing" if items.missing else ""]
    parts += [f"{items.reused:,} reused"] if items.reused else []
    left = items.seconds_left
    if left is not None:
        parts.append(f"about {left / 60:.0f} min left" if left > 90 else f"about {max(left, 1):.0f} s left")
    return ", ".join(filter(None, parts))


def most_urgent(tasks: Sequence[TaskRun], most: int) -> list[TaskRun]:
    """At most `most` tasks, round by round. Running and failed ones are chosen first, and then the latest rounds'."""
    by_urgency = sorted(tasks, key=lambda task: (_URGENCY.index(task.status), -task.plan_round))
    chosen = {task.id for task in by_urgency[:most]}
    return sorted((task for task in tasks if task.id in chosen), key=lambda task: task.plan_round)


def approval_question(plan: Plan) -> str:
    return "Run this plan? More will be planned from its results." if plan.continues else "Run this plan?"
