"""What the front ends show of a run beside its answer: its result tables, and how it was got."""

import re
from collections.abc import Sequence

from chatbot.common.tabular import MOST_ROWS, Tabular, tables_to_show
from chatbot.common.text import one_line
from chatbot.models import Claim, Run, TaskRun
from chatbot.models.state import is_from_earlier_turn
from chatbot.models.tools import spec_of

_MOST_STEPS, _MOST_DEFINITIONS = 12, 10
_FEWEST_VALUES = 2
MOST_ROWS_WITHOUT_ANSWER = 200
"""How many rows of a table a terminal shows for a run that has no question."""
AGREED = "Checked: a second calculation agreed."
DISAGREED = "Checked: a second calculation disagreed."
UNCHECKED = "Not checked by a second calculation."
_MOST_CLAIMS = 8
_TABLE_BODY = re.compile(r"(?m)^ *\|? *:?-{2,}:? *\|.*((?:\n.*\|.*)*)")
_WARNINGS = "\n\n**Doubt:**"


def last_results(tasks: Sequence[TaskRun]) -> list[TaskRun]:
    """The succeeded tasks whose results no other has used. The check that outvoted one stands in its place."""
    done = [task for task in tasks if task.status == "succeeded" and not task.checks]
    used = {need for task in done for need in task.needs}
    leaders = {task.checks: task for task in tasks if task.is_leader}
    return [leaders.get(task.id, task) for task in done if task.id not in used]


def shown_tables(task: TaskRun) -> list[Tabular]:
    """The tables of a calculated result. A single value is left to the answer's words."""
    if not spec_of(task.tool).calculates or task.is_outvoted or task.shape == "file":
        return []
    tables = tables_to_show(task.result)
    return tables if sum(len(t.rows) * (len(t.names) - (not t.names[0])) for t in tables) >= _FEWEST_VALUES else []


def beside_answer(run: Run) -> list[TaskRun]:
    """The tasks whose tables are shown below the answer: the last ones, unless the answer has all their rows itself."""
    if not isinstance(run.answer, str):
        return []
    last = [task for task in last_results(run.tasks) if shown_tables(task) and not is_from_earlier_turn(task)]
    rows = sum(min(len(table.rows), MOST_ROWS) for task in last for table in shown_tables(task))
    rows_written = sum(body.count("\n") for body in _TABLE_BODY.findall(run.answer.partition(_WARNINGS)[0]))
    is_right = all(claim.support != "none" for claim in run.claims)
    return [] if rows_written >= rows and is_right else last


def account(run: Run) -> list[str]:
    """How the answer was got, from what its scripts did as they ran. Empty if it came from no data."""
    done = [task for task in run.tasks if task.status == "succeeded" and not task.checks]
    steps = []
    for task in done:
        checks = (one for one in run.tasks if one.checks == task.id and one.is_leader)
        steps += [f"Took the result of an earlier question: {one_line(task.input, 100)}"] * is_from_earlier_turn(task)
        steps += next(checks, task).trail
    steps = list(dict.fromkeys(steps))
    if len(steps) > _MOST_STEPS:
        steps[_MOST_STEPS - 1 :] = [f"And {len(steps) - _MOST_STEPS + 1} more steps; see `ask show`."]
    given = [f"“{one_line(text, 150)}”" for text in run.definitions[:_MOST_DEFINITIONS]]
    given += [f"and {len(run.definitions) - len(given)} more"] if len(run.definitions) > len(given) else []
    lines = [*steps, *_grounds(run), *([f"Definitions given, from ASK.md: {'; '.join(given)}"] if given else [])]
    lines += [f"Instructions given: “{one_line(run.instructions, 150)}”"] if run.instructions and steps else []
    # A run from an earlier release has no line of its own.
    verdict = run.verdict or {"agreed": AGREED, "disagreed": DISAGREED}.get(run.checked, UNCHECKED)
    return [*lines, verdict] if steps or (verdict != UNCHECKED and run.answer is not None) else lines


def _grounds(run: Run) -> list[str]:
    """The quotations and the calculations that the answer's own words rest on."""
    lines = list(dict.fromkeys(filter(None, map(_ground_of, run.claims))))
    if len(lines) > _MOST_CLAIMS:
        lines[_MOST_CLAIMS - 1 :] = [f"And {len(lines) - _MOST_CLAIMS + 1} more; see `claims` in --json."]
    return lines


def _ground_of(claim: Claim) -> str:
    if claim.support == "quoted":
        return f"From {one_line(claim.source or '')}: “{claim.basis}”"
    return f"Calculated {claim.basis}" if claim.is_calculation else ""
