"""The results of a `for_each` task, written out by rule. A model copies a list slowly, and stops where it likes."""

from chatbot import previews
from chatbot.answer.prose import escaped
from chatbot.state import TaskState
from chatbot.text import as_text, one_line

MOST_ROWS = 20
_LONGEST_CELL = 400


def is_table_of_results(task: TaskState) -> bool:
    return bool(
        task.for_each
        and task.tool in ("python", "think")
        and isinstance(task.result, list)
        and any(one is not None for one in task.result)
    )


def table(task: TaskState) -> str:
    parts = previews.parts_of(task)
    rows = [f"| {_cell(part.input)} | {_cell(part.result)} |" for part in parts[:MOST_ROWS]]
    where = "results.csv has" if "results.csv" in task.files else "`ask show --json` has"
    more = f"\n\nThese are the first {MOST_ROWS}; {where} all {len(parts):,}." if len(parts) > MOST_ROWS else ""
    return "\n".join([f"| Item | {_cell(task.input or 'Result')} |", "|---|---|", *rows]) + more


def _cell(value: object) -> str:
    text = f"{value:.12g}" if isinstance(value, float) else one_line(as_text(value), _LONGEST_CELL)
    return escaped(text).replace("\\|", "|").replace("|", "\\|")
