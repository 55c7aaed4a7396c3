"""Follows a run's results back through the turns that they came from, to the files."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from chatbot.agent.policies import MOST_TURNS
from chatbot.agent.turns import is_text_of_turns, task_id_in
from chatbot.checkpoint.archive import Stored
from chatbot.checkpoint.base import CheckpointStore
from chatbot.models.state import RunHead, TaskState, is_from_earlier_turn
from chatbot.verify import agreement


@dataclass
class Lineage:
    """Tasks, each after its needs. One from an earlier turn has that turn in front of its id, as `turn1.a`."""

    tasks: dict[str, TaskState] = field(default_factory=dict)
    heads: dict[str, RunHead] = field(default_factory=dict)
    """The run that each task is from."""
    checks: list[TaskState] = field(default_factory=list)
    """The checks that agreed with their task."""
    runs: dict[str, Stored] = field(default_factory=dict)
    """The stored runs that the tasks are from, by id."""

    def is_lost(self, task: TaskState) -> bool:
        """Whether it can no longer be worked out, because the turn that gave its inputs has been pruned."""
        return is_from_earlier_turn(task) and ("inputs" in (task.final_code or "inputs") or bool(task.for_each))


def trace(store: CheckpointStore, run: Stored, target: str | None = None) -> Lineage:
    """The lineage of one of a run's tasks, or of them all."""
    tracer = _Tracer(store, run)
    own = [task.id for task in run[1] if not (task.item or task.checks or is_from_earlier_turn(task))]
    for task_id in [target] if target else own:
        tracer.add(run, task_id)
    tracer.lineage.runs.setdefault(run[0].run_id, run)
    return tracer.lineage


class _Tracer:
    def __init__(self, store: CheckpointStore, latest: Stored) -> None:
        self.lineage = Lineage()
        self._store = store
        self._latest = latest[0].run_id
        self._tasks: dict[str, dict[str, TaskState]] = {}

    def add(self, run: Stored, task_id: str) -> str:
        """Adds a task after all that it came from, and returns its id in the lineage."""
        head, task = run[0], self._tasks_of(run)[task_id]
        if is_from_earlier_turn(task) and (earlier := self._load(task.reused_from)):
            if is_text_of_turns(task.id):
                return self._add_text(earlier, task)
            return self.add(earlier, task_id_in(task.id))
        new_id = task.id if head.run_id == self._latest else f"turn{head.turn}.{task.id}"
        if new_id in self.lineage.tasks:
            return new_id
        names = {self.add(run, need): task.aliases.get(need, need) for need in task.needs}
        makers = [self.add(*maker) for maker in self._makers(head, task)]
        source = next((new for new, old in zip(names, task.needs, strict=False) if old == task.source), None)
        links = {"needs": list(dict.fromkeys([*names, *makers])), "aliases": {a: b for a, b in names.items() if a != b}}
        prefix = new_id.removesuffix(task.id)
        planned_from = {prefix + name: digest for name, digest in task.planned_from.items()}
        own = {"id": new_id, "for_each": source or task.for_each, "planned_from": planned_from}
        self.lineage.tasks[new_id] = task.model_copy(update=links | own | ({"plan_round": 1} if prefix else {}))
        self.lineage.heads[new_id] = head
        self.lineage.runs.setdefault(head.run_id, run)
        for check in (one for one in run[1] if one.checks == task.id and one.status == "succeeded"):
            if check.final_code != task.final_code and agreement.confirms(task, check):
                ids = {"id": new_id + check.id.removeprefix(task.id), "checks": new_id}
                self.lineage.checks.append(check.model_copy(update=links | ids))
        return new_id

    def _add_text(self, run: Stored, text: TaskState) -> str:
        """Adds an earlier answer as what it is: a model's words about the results of its turn."""
        new_id = text.id.replace("_", ".text.", 1)
        if new_id not in self.lineage.tasks:
            done = [task for task in self._tasks_of(run).values() if task.status == "succeeded" and not task.checks]
            needs = list(dict.fromkeys(self.add(run, task.id) for task in done if task.tool != "write_file"))
            changes = {"id": new_id, "tool": "think", "needs": needs, "reused_from": None, "plan_round": 1}
            self.lineage.tasks[new_id] = text.model_copy(update=changes)
            self.lineage.heads[new_id] = run[0]
            self.lineage.runs.setdefault(run[0].run_id, run)
        return new_id

    def _makers(self, head: RunHead, task: TaskState) -> Iterator[tuple[Stored, str]]:
        """The tasks of earlier turns that made the files which this task used."""
        seen, follows = set(head.attachments), head.follows
        for _ in range(MOST_TURNS):
            earlier = self._load(follows)
            if earlier is None:
                return
            for maker in reversed(self._tasks_of(earlier).values()):
                named = {name for name in maker.output.files if _uses(task, name)}
                if named - seen and not is_from_earlier_turn(maker):
                    yield earlier, maker.id
                    seen |= named
            follows = earlier[0].follows

    def _load(self, run_id: str | None) -> Stored | None:
        return (self.lineage.runs.get(run_id) or self._store.load(run_id)) if run_id else None

    def _tasks_of(self, run: Stored) -> dict[str, TaskState]:
        if run[0].run_id not in self._tasks:
            planned = [task for task in run[1] if not task.item]
            self._tasks[run[0].run_id] = {task.id: task for task in [*planned, *agreement.settled(planned)]}
        return self._tasks[run[0].run_id]


def _uses(task: TaskState, file: str) -> bool:
    """A task that has not yet run has no evidence, nor has one of format 1. For those, naming the file counts."""
    if task.status == "succeeded" and task.evidence.files:
        return file in task.evidence.files
    return file in (task.final_code or task.input) and file not in task.output.files
