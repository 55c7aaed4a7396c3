"""Makes one result of the items' results."""

import json
import re
import zipfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from chatbot.common import system
from chatbot.common.errors import TaskError
from chatbot.common.tabular import as_csv
from chatbot.common.text import count, one_line
from chatbot.data.workspace import Workspace
from chatbot.models.attempt import Attempt, Outcome
from chatbot.models.evidence import EvidenceState, Output
from chatbot.models.state import TaskState
from chatbot.verify import baseline

RESULTS = "results.csv"
_LARGEST_RESULT = 20_000_000
_MOST_NOTES, _MOST_STEPS = 50, 10
_READ = re.compile(r"Read (.+?)(?:: ([\d,]+) rows?)?")
_NARROWED = re.compile(r"(.+): ([\d,]+) of ([\d,]+) rows? left")


def gather(attempt: Attempt, workspace: Workspace, *, wants_table: bool) -> Outcome:
    """The list of the items' results. A missing item's result is None, so that the others keep their positions."""
    items, folder = attempt.items, workspace.task_folder(attempt.task)
    done = [item for item in items if item.status == "succeeded"]
    if not done and items:
        first = next((item for item in items if item.status == "dead"), items[0])
        message = f"None of the {count(len(items), 'item')} succeeded. The first: {first.error}"
        raise TaskError("permanent", first.error_history[-1].type if first.error_history else "NoItems", message)
    results = [item.result if item.status == "succeeded" else None for item in items]
    outcome = Outcome(result=results, shape="list", evidence=_evidence(done))
    outcome.output = Output(type="list", is_ordered=True, files=_files(done))
    outcome.provided = {module: package for item in done for module, package in item.provided.items()}
    outcome.output.passages = {url: text for item in done for url, text in item.output.passages.items()}
    outcome.artifacts = [path for item in done for path in item.artifacts]
    outcome.notes = list(dict.fromkeys(note for item in done for note in item.notes))[:_MOST_NOTES]
    outcome.trail, outcome.reused = _trail(done), bool(done) and all(item.reused for item in items)
    is_too_large = sum(len(json.dumps(result)) for result in results) > _LARGEST_RESULT
    if is_too_large or any(item.output.value_file for item in done):
        outcome.output.value_file = workspace.relative(_bundle(items, results, workspace.folder, folder))
    if is_too_large:
        outcome.result = {"truncated": True, "length": len(results), "preview": one_line(json.dumps(results[0]), 2000)}
    elif wants_table and any(result is not None for result in results):
        table = folder / RESULTS
        system.write_atomically(table, as_csv(_rows(items, results)).encode())
        outcome.output.files.setdefault(table.name, workspace.relative(table))
    return outcome


def _evidence(items: Sequence[TaskState]) -> EvidenceState:
    each = [item.evidence for item in items]
    return EvidenceState(
        files=list(dict.fromkeys(name for one in each for name in one.files)),
        pages=list(dict.fromkeys(url for one in each for url in one.pages)),
        varies=any(one.varies for one in each),
        uses=sorted({use for one in each for use in one.uses}),
        matches=baseline.added_up(one.matches for one in each),
    )


def _trail(items: Sequence[TaskState]) -> list[str]:
    """The items' steps, with the rows of like steps added up."""
    reads = {found[1]: found[2] for item in items for step in item.trail if (found := _READ.fullmatch(step))}
    rows = sum(int((number or "0").replace(",", "")) for number in reads.values())
    left: dict[str, list[int]] = {}
    for found in filter(None, (_NARROWED.fullmatch(step) for item in items for step in item.trail)):
        sums = left.setdefault(found[1], [0, 0])
        sums[:] = [total + int(number.replace(",", "")) for total, number in zip(sums, found.groups()[1:], strict=True)]
    steps = [f"{what}: {after:,} of {count(before, 'row')} left" for what, (after, before) in left.items()]
    if not reads:
        return steps[:_MOST_STEPS]
    read = f"Read {count(len(reads), 'file')} ({one_line(', '.join(reads), 80)})"
    return [f"{read}: {count(rows, 'row')}" if rows else read, *steps[:_MOST_STEPS]]


def _files(items: Sequence[TaskState]) -> dict[str, str]:
    """The items' files. If several items made a file of the same name, each name is prefixed with its item."""
    makers = Counter(name for item in items for name in item.output.files)
    files: dict[str, str] = {}
    for task in items:
        assert task.item
        for name, path in task.output.files.items():
            is_short = isinstance(task.item.value, str | int) and len(task.item.label) <= 60
            label = (
                re.sub(r"[^\w-]", "_", re.sub(r"\.[a-zA-Z]\w*$", "", task.item.label)) if is_short else task.item.index
            )
            plain = PurePosixPath(name)
            choices = [name] if makers[name] == 1 else [str(plain.with_name(f"{label}-{plain.name}"))]
            choices.append(str(plain.with_name(f"item-{task.item.index}-{plain.name}")))
            files[next(choice for choice in choices if choice not in files)] = path
    return files


def _bundle(items: Sequence[TaskState], results: list[Any], run_folder: Path, folder: Path) -> Path:
    """Bundles the items' exact values for later scripts. `child/values.py` opens the bundle."""
    path = folder / "values.zip"
    with system.replacing(path) as file, zipfile.ZipFile(file, "w") as bundle:
        for index, (item, result) in enumerate(zip(items, results, strict=True)):
            bundle.writestr(f"{index}.json", json.dumps(result))
            if item.output.value_file and item.status == "succeeded":
                bundle.write(run_folder / item.output.value_file, f"{index}.pickle")
    return path


def _rows(items: Sequence[TaskState], results: list[Any]) -> list[dict[str, Any]]:
    rows = []
    for task, result in zip(items, results, strict=True):
        assert task.item
        cells = result if isinstance(result, dict) and "item" not in result else {"result": result}
        ending = cells if task.status == "succeeded" else {"error": task.error}
        rows.append({"item": task.item.value if isinstance(task.item.value, str) else task.item.label, **ending})
    return rows
