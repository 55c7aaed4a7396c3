"""The warnings and notes under an answer. Code writes them, so that a model cannot leave them out."""

from collections.abc import Sequence

from chatbot.answer.differences import Dispute
from chatbot.common.prose import as_code, escaped
from chatbot.common.source import INSTEAD, method_of
from chatbot.common.text import count, one_line
from chatbot.llm import previews
from chatbot.models.state import TaskState, is_from_earlier_turn
from chatbot.verify.agreement import Verdict

MOST_LISTED = 10
_LONGEST_METHOD, _LONGEST_NOTE = 400, 600
_MOST_ITEMS, _MOST_SHEETS = 5, 40
_UNCONFIRMED = "A second calculation of task {} failed, so its result is unconfirmed."


def stand_ins(done: Sequence[TaskState]) -> str:
    """What stands in for something that the data lacks. It comes before the answer, which it changes the meaning of."""
    notes = (note.removeprefix(INSTEAD).strip() for note in _notes(done) if note.startswith(INSTEAD))
    return "\n\n".join(f"**Assumed:** {escaped(note)}" for note in notes)


def missing(failed: Sequence[TaskState], lacks: Sequence[str] = ()) -> str:
    """`lacks` is what a model says is missing. That adds nothing to a task that has said so itself."""
    lines = [] if any(task.is_declined for task in failed) else list(map(escaped, lacks))
    for task in failed:
        if task.is_declined:
            lines.append(escaped(f"{previews.goal_of(task).rstrip('.')} — {task.error}"))
            continue
        problem = _how_many(task) or _code(task.error or "")
        items = task.items.problems[:_MOST_ITEMS] if task.items and task.status == "succeeded" else []
        lines.append(f"Task {task.id} ({_code(previews.goal_of(task))}): {problem}")
        lines[-1] += "".join(f"\n  - {_code(item)}" for item in items)
    return _section("Missing", lines)


def changes(done: Sequence[TaskState]) -> str:
    sections = (_section(escaped(title), list(map(escaped, lines)), _MOST_SHEETS) for title, lines in _changes(done))
    return "\n\n".join(sections)


def assumed(done: Sequence[TaskState], more: Sequence[str]) -> str:
    return _section("Note", [escaped(note) for note in [*_notes(done), *more] if not note.startswith(INSTEAD)])


def doubted(done: Sequence[TaskState], verdicts: Sequence[Verdict], faults: Sequence[str]) -> str:
    disputes = [f"**Doubt:** {Dispute(one).as_markdown()}" for one in verdicts if one.checked == "disagreed"]
    others = _section("Doubt", list(map(escaped, _doubts(done, verdicts, faults))))
    return "\n\n".join(filter(None, [*disputes, others]))


def outvoted(verdicts: Sequence[Verdict]) -> str:
    return "\n\n".join(f"*{escaped(line)}*" for line in _outvoted(verdicts))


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


def as_notes(
    failed: Sequence[TaskState], done: Sequence[TaskState], figures: Sequence[str], verdicts: Sequence[Verdict]
) -> list[str]:
    """The warnings and notes as plain lines, for an answer in JSON."""
    return [
        *(
            f"Missing: task {t.id} ({previews.goal_of(t)}): {_how_many(t) or one_line(t.error or '', 600)}"
            for t in failed
        ),
        *([f"Unverified, since {'; '.join(figures[:MOST_LISTED])}"] if figures else []),
        *(f"Doubt: {Dispute(one).as_line()}" for one in verdicts if one.checked == "disagreed"),
        *(f"Doubt: {doubt}" for doubt in _doubts(done, verdicts, ())),
        *_outvoted(verdicts),
        *(f"{title}: {line}" for title, lines in _changes(done) for line in lines),
        *_notes(done),
    ]


def _changes(done: Sequence[TaskState]) -> list[tuple[str, list[str]]]:
    """For each workbook that this turn edited: a heading, and a line for each sheet that differs."""
    edited = (pair for task in done if not is_from_earlier_turn(task) for pair in task.output.changes.items())
    return [
        (f"Changes in {name}" + f", from {one.original}" * (name != one.original), one.lines or ["none"])
        for name, one in edited
    ]


def _doubts(done: Sequence[TaskState], verdicts: Sequence[Verdict], faults: Sequence[str]) -> list[str]:
    return [
        *(f"In this answer, {one_line(fault, 400)}." for fault in faults),
        *(_UNCONFIRMED.format(one.task.id) for one in verdicts if one.has_failed_check),
        *(f"In task {task.id}, {one_line(doubt, 400)}." for task in done for doubt in task.doubts),
    ]


def _outvoted(verdicts: Sequence[Verdict]) -> list[str]:
    return [line for one in verdicts if one.checked == "agreed" for line in Dispute(one).outvoted()]


def _how_many(task: TaskState) -> str:
    if task.items is None or task.status != "succeeded":
        return ""
    verb = "is" if task.items.missing == 1 else "are"
    return f"{task.items.missing:,} of {count(task.items.total, 'item')} {verb} missing from the results."


def _notes(done: Sequence[TaskState]) -> list[str]:
    return list(dict.fromkeys(one_line(note, _LONGEST_NOTE) for task in done for note in task.notes))


def _section(title: str, items: list[str], most: int = MOST_LISTED) -> str:
    more = [f"and {len(items) - most} more"] if len(items) > most else []
    return "\n".join([f"**{title}:**", "", *(f"- {item}" for item in [*items[:most], *more])]) if items else ""


def _code(text: str) -> str:
    return as_code(one_line(text, 300))
