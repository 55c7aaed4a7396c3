"""The warnings and notes under an answer. Code writes them, so that a model cannot leave them out."""

from collections.abc import Callable, Sequence

from chatbot.common.prose import as_code, escaped
from chatbot.common.source import assumptions_in, method_of
from chatbot.common.text import as_text, count, one_line
from chatbot.llm import previews
from chatbot.models.state import TaskState
from chatbot.verify.agreement import Verdict

MOST_LISTED = 10
_MOST_ITEMS = 5
_LONGEST_METHOD = 400
_DISAGREEMENT = "Independent calculations disagree. This answer has"
_UNCONFIRMED = "A second calculation of task {} failed, so its result is unconfirmed."

Format = Callable[[str], str]


def missing(failed: Sequence[TaskState]) -> str:
    lines = []
    for task in failed:
        problem = _how_many(task) or _code(task.error or "")
        items = task.items.problems[:_MOST_ITEMS] if task.items and task.status == "succeeded" else []
        lines.append(f"Task {task.id} ({_code(previews.goal_of(task))}): {problem}")
        lines[-1] += "".join(f"\n  - {_code(item)}" for item in items)
    return _section("Missing", lines)


def assumed(done: Sequence[TaskState], more: Sequence[str]) -> str:
    return _section("Note", [escaped(note) for note in [*_notes(done), *more]])


def doubted(done: Sequence[TaskState], verdicts: Sequence[Verdict]) -> str:
    return _section("Doubt", _doubts(done, verdicts, _code, escaped))


def outvoted(verdicts: Sequence[Verdict]) -> str:
    return "\n\n".join(f"*{line}*" for line in _outvoted(verdicts, _code))


def blank(tasks: Sequence[TaskState]) -> str:
    return "\n\n".join(
        f"There is no value: task {escaped(t.id)} ({_code(previews.goal_of(t))}) found none." for t in tasks
    )


def methods(last: Sequence[TaskState]) -> str:
    """The queries or scripts behind the answer, which show how a small model read the question."""
    lines = [
        method
        for task in last
        if 0 < len(method := one_line(method_of(task.final_code or ""), 1000)) <= _LONGEST_METHOD
    ]
    return f"**Worked out as:** {', '.join(map(as_code, lines))}" if lines else ""


def unverified(last: Sequence[TaskState], *, has_figures: bool, names: Sequence[str]) -> str:
    """The warning about figures and names that no result contains, followed by the scripts' actual results."""
    scripts = [task for task in last if task.spec.calculates and task.result is not None][:MOST_LISTED]
    gave = "".join(f" Task {escaped(task.id)} gave {_code(as_text(task.result))}." for task in scripts)
    figure = "*An unverified figure is in no task's result.*" if has_figures else ""
    name = f"*No task's result has {escaped(', '.join(names[:MOST_LISTED]))}, so that is unverified.*" if names else ""
    return " ".join(filter(None, [figure, name])) + gave if figure or name else ""


def as_notes(
    failed: Sequence[TaskState], done: Sequence[TaskState], figures: Sequence[str], verdicts: Sequence[Verdict]
) -> list[str]:
    """The warnings and notes as plain lines, for an answer in JSON."""
    return [
        *(
            f"Missing: task {t.id} ({previews.goal_of(t)}): {_how_many(t) or one_line(t.error or '', 300)}"
            for t in failed
        ),
        *([f"Unverified, since no task's result has them: {', '.join(figures[:MOST_LISTED])}"] if figures else []),
        *(f"Doubt: {doubt}" for doubt in _doubts(done, verdicts, _plain, str)),
        *_outvoted(verdicts, _plain),
        *_notes(done),
    ]


def _doubts(done: Sequence[TaskState], verdicts: Sequence[Verdict], quote: Format, escape: Format) -> list[str]:
    """One line for each doubt. Where calculations disagree, each value comes with the code that gave it."""

    def account(task: TaskState) -> str:
        code = task.final_code or ""
        assumed = "".join(f", assuming {quote(text)}" for text in assumptions_in(code)[:1])
        return f"{quote(_value(task))} by {quote(method_of(code))}{assumed}"

    differences = [
        f"{lead} {account(task)}."
        for one in verdicts
        if one.checked == "disagreed"
        for lead, task in [(_DISAGREEMENT, one.leader), *(("Another gave", other) for other in one.others)]
    ]
    unconfirmed = [escape(_UNCONFIRMED.format(one.task.id)) for one in verdicts if one.has_failed_check]
    return [
        *differences,
        *unconfirmed,
        *(escape(f"In task {t.id}, {one_line(doubt, 400)}.") for t in done for doubt in t.doubts),
    ]


def _outvoted(verdicts: Sequence[Verdict], quote: Format) -> list[str]:
    return [
        f"One calculation gave {quote(_value(other))}, and was outvoted by others that agree."
        for one in verdicts
        if one.checked == "agreed"
        for other in one.others
    ]


def _value(task: TaskState) -> str:
    return "no value" if task.is_blank else as_text(previews.without_noise(task.result))


def _plain(text: str) -> str:
    return one_line(text, 300)


def _how_many(task: TaskState) -> str:
    if task.items is None or task.status != "succeeded":
        return ""
    verb = "is" if task.items.missing == 1 else "are"
    return f"{task.items.missing:,} of {count(task.items.total, 'item')} {verb} missing from the results."


def _notes(done: Sequence[TaskState]) -> list[str]:
    return list(dict.fromkeys(one_line(note, 400) for task in done for note in task.notes))


def _section(title: str, items: list[str]) -> str:
    more = [f"and {len(items) - MOST_LISTED} more"] if len(items) > MOST_LISTED else []
    return "\n".join([f"**{title}:**", "", *(f"- {item}" for item in [*items[:MOST_LISTED], *more])]) if items else ""


def _code(text: str) -> str:
    return as_code(one_line(text, 300))
