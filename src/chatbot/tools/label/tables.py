"""Takes the rows out of a table, and puts the labels in. Both happen in the sandbox, so that no value changes type."""

import functools
import json
import re
from pathlib import Path
from typing import Any

from chatbot.agent.context import RunContext
from chatbot.common.errors import TaskError
from chatbot.common.tabular import FORMULA
from chatbot.common.text import count
from chatbot.models.attempt import Attempt, Outcome
from chatbot.runtime.sandbox.script import Execution, Input, Script
from chatbot.tools.label.design import Job
from chatbot.tools.python.errors import diagnose
from chatbot.tools.python.loading import loadable
from chatbot.tools.python.outcomes import output_of
from chatbot.tools.python.scripts import input_of

_LOAD = """
import json, re
import pandas as pd

job = inputs["job"]
table = inputs["table"] if job["need"] else load(job["file"], job["sheet"])
if not isinstance(table, pd.DataFrame):
    table = pd.DataFrame(list(table) if all(isinstance(row, dict) for row in table) else {"value": list(table)})
table = table.reset_index(drop=not any(table.index.names)).rename(columns=str)
rows = [tuple(cell.strip() for cell in row) for row in table[job["read"]].astype("string").fillna("").to_numpy()]
"""
_DISTINCT = "result = [list(row) for row in dict.fromkeys(rows) if any(row)]"
_JOIN = """
labels = {tuple(row): found for row, found in inputs["labels"] if found}
facts = {"rows": len(table), "unlabelled": sum(any(row) and row not in labels for row in rows), "counts": {}}
for name, kind in ((column["name"], column["type"]) for column in job["add"]):
    table[name] = [labels.get(row, {}).get(name) for row in rows]
    counts = {str(value)[:60]: int(times) for value, times in table[name].value_counts().items()}
    facts["counts"][name] = counts if kind != "number" and len(counts) <= 30 else f"{table[name].count():,} values"
print(json.dumps(facts))
as_text = lambda cell: f"'{cell}" if isinstance(cell, str) and re.match(inputs["formula"], cell) else cell
table.astype(object).map(as_text).rename(columns=as_text).to_csv(inputs["name"], index=False)
result = table
"""


def distinct_rows(context: RunContext, attempt: Attempt, job: Job) -> list[list[str]]:
    """The cells to be read, once for each different row that has any."""
    report = _run(context, attempt, job, _DISTINCT, {}).report
    if report is None or not isinstance(report.result, list):
        message = (
            "The rows hold more than 20 MB of different text, which is the limit for labelling. Filter them first."
        )
        raise TaskError("permanent", "TooManyRows", message)
    return report.result


def with_labels(context: RunContext, attempt: Attempt, job: Job, labels: list[Any]) -> Outcome:
    """The table with its new columns. `labels` pairs rows with their labels. Its profile holds no row's text."""
    name = re.sub(r"[^\w-]", "_", Path(job.file or "table").stem) + "_labelled.csv"
    execution = _run(context, attempt, job, _JOIN, {"labels": labels, "name": name, "formula": FORMULA.pattern})
    assert execution.report
    facts = json.loads(execution.exit.stdout)
    counted = "; ".join(f"{name!r}: {_listed(counts)}" for name, counts in facts["counts"].items())
    summary = f"A table of {count(facts['rows'], 'row')}. Rows with each new label: {counted}"
    outcome = Outcome(result=execution.report.result, shape="table", output=output_of(context, execution))
    outcome.output.profile, outcome.evidence.files = summary, execution.opened
    outcome.trail = [
        *execution.report.trail[:1],
        f"The model labelled {count(facts['rows'] - facts['unlabelled'], 'row')}",
    ]
    outcome.doubts = [f"{facts['unlabelled']:,} of the rows got no label"] if facts["unlabelled"] else []
    outcome.notes = [f"These labels are the model's judgement, and {name} has each row's. {counted}."]
    return outcome


def _listed(counts: dict[str, int] | str) -> str:
    return counts if isinstance(counts, str) else ", ".join(f"{label} ({rows:,})" for label, rows in counts.items())


def _run(context: RunContext, attempt: Attempt, job: Job, code: str, values: dict[str, Any]) -> Execution:
    context.scripts.check()
    inputs = {name: Input(value) for name, value in (values | {"job": job.model_dump()}).items()}
    for need in (need for need in attempt.needs if need.id == job.need):
        inputs["table"] = input_of(need, context.workspace.folder)
    files = context.file_set(attempt.needs).only([job.file or ""])
    script = Script(_LOAD + code, inputs, files.paths, loadable=loadable(_LOAD, files))
    folder, tell = context.workspace.task_folder(attempt.task), functools.partial(context.tell, attempt)
    execution = context.installer.run(script, folder, {}, tell)
    if not execution.succeeded:
        error = diagnose(execution, script.code, context.settings)
        raise TaskError("permanent", error.label, str(error)) if isinstance(error, TaskError) else error
    return execution
