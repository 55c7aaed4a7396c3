"""The right runs, with their scripts really run, and what the verifier says of one.

In an answer, «» marks a figure from a result or a source, and ‹› a label that a figure or a rank belongs to. Only the
code that injects faults sees those marks.
"""

import re
import tomllib
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from chatbot import Chatbot
from chatbot.answer.review import Review
from chatbot.answer.work import Work
from chatbot.checkpoint.sqlite import SqliteStore
from chatbot.data.file_set import FileSet
from chatbot.models import Run
from chatbot.models.results import beside_answer
from chatbot.models.state import TaskState
from chatbot.verify import agreement
from chatbot.verify.binding import bind
from chatbot.verify.grounds import Grounds
from chatbot.verify.quotations import Document

HERE = Path(__file__).parent
_MARKS = re.compile("[«»‹›]")


@dataclass(frozen=True)
class RightRun:
    name: str
    question: str
    parts: tuple
    """The parts of its answer, with their marks."""
    asked_for: int
    is_ranking: bool
    tasks: tuple
    documents: tuple
    data_values: frozenset
    change: str = ""
    is_part_dropped: bool = False

    @property
    def answer(self):
        return "\n\n".join(self.parts)

    def with_answer(self, answer, change):
        return replace(self, parts=(answer,), change=change)

    def with_result(self, task, result, change="", **fields):
        new = task.model_copy(update={"result": result, **fields})
        return replace(
            self, tasks=tuple(new if one is task else one for one in self.tasks), change=change or str(result)
        )

    def doubts(self):
        """All that the user would be warned of. A part that is dropped counts if code shows its result instead."""
        work, text = Work(self.tasks), _MARKS.sub("", self.answer)
        grounds = Grounds(work.done, [self.question], self.documents, data_values=self.data_values)
        review = Review.by_code(bind(text, grounds))
        left_out = review.left_out(work.last) if text else []
        found = [*review.faults, *review.gaps(left_out)]
        for one in (one for one in work.verdicts if one.checked != "agreed"):
            found.append(f"{one.checked}: {agreement.compared(one.task, one.checks[0])}"[:300])
        if self.is_part_dropped:
            run = Run(run_id="", started_at=0, answer=text, tasks=[task.report() for task in self.tasks])
            found += [f"shown: {task.id}" for task in [*left_out, *beside_answer(run)]]
        return found


def load_runs(half, folder):
    folder.mkdir(parents=True, exist_ok=True)
    return [_run(one, folder) for one in tomllib.loads((HERE / f"{half}.toml").read_text())["runs"]]


def _run(given, folder):
    files = {name: HERE / "files" / name for name in given["files"]}
    columns = [column for name in files for column in FileSet(files).read(name).tables[0].columns]
    documents = [
        Document(one["name"], tuple(one["pages"]), one["title"], number if "://" in one["name"] else None)
        for number, one in enumerate(given.get("sources", []), 1)
    ]
    return RightRun(
        given["name"],
        given["question"],
        tuple(given["answer"]),
        given["parts"],
        given["is_ranking"],
        tuple(_tasks(given, list(files.values()), folder)),
        tuple(documents),
        frozenset(str(value) for column in columns if column.kind == "text" for value in column.counts),
    )


def _tasks(given, files, folder):
    kept = folder / f"{given['name']}.jsonl"
    plan = [
        {"id": task["id"] + ending, "tool": "python", "input": task["goal"], "code": task[kind]}
        for task in given.get("tasks", [])
        for kind, ending in (("script", ""), ("check", "-check"))
    ]
    if plan and not kept.exists():
        with Chatbot(home=folder / "home", out=folder / "out", web="off", retries=0, learn="off") as bot:
            run = bot.run({"tasks": plan}, files)
        assert run.status == "succeeded", given["name"]
        with closing(SqliteStore(folder / "home")) as store:
            kept.write_text("\n".join(task.model_dump_json() for task in store.load(run.run_id)[1]))
    for task in map(TaskState.model_validate_json, kept.read_text().splitlines() if plan else []):
        is_check = task.id.endswith("-check")
        yield task.model_copy(update={"checks": task.id.removesuffix("-check"), "way": "another"} if is_check else {})
