"""Saves whatever of a result is cut when it is shown, so that nothing that was computed is lost."""

import itertools
import json
import re
from pathlib import Path
from typing import Any

from chatbot.agent.context import RunContext
from chatbot.common import system
from chatbot.common.errors import TaskError
from chatbot.common.tabular import MOST_ROWS, MOST_TABLES, as_csv, is_cut_in_a_cell, is_truncated, tables_in
from chatbot.common.text import as_text
from chatbot.models.attempt import Outcome
from chatbot.models.results import MOST_ROWS_WITHOUT_ANSWER
from chatbot.models.state import TaskState
from chatbot.runtime.sandbox.script import Input, Script
from chatbot.tools.python.errors import diagnose

_SAVE = "from _ask.values import save_whole\nsave_whole(inputs['value'], 'whole')"


def save_what_is_cut(context: RunContext, task: TaskState, outcome: Outcome) -> dict[str, str]:
    """Saves a last task's result. Returns each file's name, and its path in the run's folder."""
    stem, workspace = "result-" + re.sub(r"[^\w-]", "_", task.id), context.workspace
    result = outcome.result
    if is_truncated(result):
        path = _exported(context, task, outcome.output.value_file)
        if path.suffix == ".parquet":
            return {f"{stem}.parquet": workspace.relative(path)}
        result = _taken_from(path)
    elif not context.head.question and not tables_in(result):
        return {}  # It is printed whole.
    most_rows = MOST_ROWS if context.head.question else MOST_ROWS_WITHOUT_ANSWER
    made = [workspace.folder / path for path in outcome.output.files.values()]
    saved = {}
    for ending, text in _files_for(result, most_rows, made).items():
        path = workspace.task_folder(task) / f"{stem}{ending}"
        system.write_atomically(path, text.encode(errors="replace"))
        saved[path.name] = workspace.relative(path)
    return saved


def save_winner(context: RunContext, task: TaskState, leader: TaskState) -> list[str]:
    """Replaces what was saved of an outvoted task's result with the winning check's. Returns the new paths."""
    workspace = context.workspace
    for path, copy in itertools.product(workspace.task_folder(task).glob("result-*"), task.artifacts):
        workspace.take_back(workspace.relative(path), Path(copy))
    winner = Outcome(result=leader.result, output=leader.output)
    return workspace.publish(save_what_is_cut(context, leader.model_copy(update={"id": task.id}), winner))


def with_whole_result(context: RunContext, task: TaskState, need: TaskState) -> TaskState:
    """A need of the task with its whole result, unless that is too large even for memory."""
    if not is_truncated(need.result):
        return need
    path = _exported(context, task, need.output.value_file, as_it_is=False)
    return need if path.suffix == ".parquet" else need.model_copy(update={"result": _taken_from(path)})


def _exported(context: RunContext, task: TaskState, value_file: str | None, *, as_it_is: bool = True) -> Path:
    """A large value as JSON or Parquet. Only a sandbox may open its pickle."""
    if value_file is None:
        message = (
            "ResultTooLarge: the result is large, and of a type that cannot be stored. Give a DataFrame or a list."
        )
        raise TaskError("repairable", "ResultTooLarge", message)
    source = context.workspace.folder / value_file
    if source.suffix == ".parquet" and as_it_is:
        return source
    script = Script(_SAVE, {"value": Input({"truncated": True}, source)})
    execution = context.installer.run(script, context.workspace.task_folder(task) / "whole", {}, lambda text: None)
    if not execution.succeeded or not execution.files:
        raise diagnose(execution, _SAVE, context.settings)
    return next(iter(execution.files.values()))


def _taken_from(path: Path) -> Any:
    value = json.loads(path.read_bytes())
    path.unlink()
    return value


def _files_for(result: Any, most_rows: int, made: list[Path]) -> dict[str, str]:
    """The content of each file to save, by the end of its name. `made` are the files that its script saved itself."""
    tables = tables_in(result)
    if len(tables) > MOST_TABLES:
        return {".json": json.dumps(result, ensure_ascii=False)}
    if tables:
        texts = [table.as_csv() for table in tables if table.is_cut(most_rows)]
        unsaved = [text for text in texts if not any(_holds(path, text) for path in made)]
        return {f"-{number}.csv" if number > 1 else ".csv": text for number, text in enumerate(unsaved, 1)}
    if not is_cut_in_a_cell(result):
        return {}
    return {".csv": as_csv(result)} if isinstance(result, list) else {".txt": as_text(result)}


def _holds(path: Path, text: str) -> bool:
    content = text.encode(errors="replace")
    return path.stat().st_size == len(content) and path.read_bytes() == content
