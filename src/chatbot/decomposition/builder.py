"""Adds a model's tasks to a plan one by one, so that the plan is always a valid DAG."""

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from chatbot.agent.history import ChatHistory
from chatbot.agent.turns import ids_in, is_answer
from chatbot.common.errors import PlanError
from chatbot.decomposition.parsing import RawTask, mend
from chatbot.models import Task
from chatbot.models.graph import TaskGraph, check_task, in_order
from chatbot.models.tools import ToolSpec, spec_of

MOST_TASKS = 200


class PlanBuilder:
    """Builds a plan, starting from the `kept` tasks of earlier replies.

    A new task whose id is in `replaceable` replaces that task. `finished` are the tasks of earlier rounds that have a
    result. A result from the `history` joins the plan when a task needs it.
    """

    def __init__(
        self,
        tools: Mapping[str, ToolSpec],
        kept: Iterable[Task],
        replaceable: Collection[str],
        admit: Callable[[Task], object],
        history: ChatHistory | None = None,
        finished: Sequence[str] = (),
    ) -> None:
        self._history = history or ChatHistory()
        self._finished = finished
        self.tasks = {task.id: task for task in kept}
        self._tools = tools
        self._replaceable = set(replaceable)
        self._admit = admit
        self._graph = TaskGraph((task.id, task.needs) for task in self.tasks.values())
        self.begin_reply()

    def begin_reply(self) -> None:
        self._kept = dict(self.tasks)
        self._offered: list[str] = []
        self._meanings: dict[str, list[str]] = {}  # The ids in the plan that each id in this reply stands for.
        self._waiting: list[Task] = []
        self._problems: list[str] = []

    def offer(self, raw: RawTask, implied: Sequence[str] = ()) -> None:
        """Adds a task once its needs are in the plan. `implied` are the needs to use if it names none."""
        if len(self._offered) >= MOST_TASKS:
            raise PlanError(f"it has more than {MOST_TASKS} tasks")
        task = mend(raw, [*self._finished, *self._offered], self._tools)
        text = f"{task.input} {task.code}"
        task.needs += [name for name in ids_in(text) if self._history.find(name)]
        if not task.needs and not task.for_each and task.tool not in ("scrape", "read_file"):
            task.needs = _suited(implied, task.tool)
        self._offered.append(task.id)
        try:
            check_task(task.model_copy(update={"needs": []}), self._tools)
        except PlanError as problem:
            self._problems.append(str(problem))
            return
        self._waiting.append(task)
        self._place_ready()

    def _place_ready(self) -> None:
        while ready := next((t for t in self._waiting if all(self._is_settled(need, t) for need in t.needs)), None):
            self._waiting.remove(ready)
            try:
                self._meanings.setdefault(ready.id, []).append(self._place(ready))
            except PlanError as problem:
                self._problems.append(str(problem))
                if not self._meanings[ready.id]:
                    del self._meanings[ready.id]

    def end_reply(self) -> None:
        """Raises PlanError if any task of the reply had to be left out."""
        # Only now do we know that a plain id, such as "a", does not belong to this reply.
        for name in self._history.results:
            plain = name.partition("_")[2]
            if plain not in (*self._offered, *self._kept):
                self._meanings[plain] = [name]
        self._place_ready()
        if self._problems:
            raise PlanError("; ".join(self._problems[:3]))
        if self._waiting:
            in_order(self._waiting, known=[*self._meanings, *self._kept])
            raise PlanError(f"the needs of task {self._waiting[0].id!r} cannot be met")

    def _is_settled(self, need: str, task: Task) -> bool:
        """A task that needs its own id means the finished task of that name."""
        is_kept = need in self._kept and (need not in self._offered or (need == task.id and need in self._finished))
        return is_kept or need in self._meanings or self._history.find(need) is not None

    def _place(self, task: Task) -> str:
        """Adds the task to the plan unless it is already there, and returns its id in the plan."""
        needs = [meant for need in task.needs for meant in self._meanings.get(need) or [need]]
        for need in needs:
            if need not in self.tasks and (earlier := self._history.find(need)):
                self._add(Task(id=need, tool=earlier.tool, input=earlier.input))
        sources = self._meanings.get(task.for_each or "")
        source = sources[-1] if sources else task.for_each
        task = task.model_copy(update={"needs": list(dict.fromkeys(needs)), "for_each": source})
        if twin := self._twin(task):
            return twin.id
        if task.id in self._replaceable:
            if spec_of(self.tasks[task.id].tool).fetches and task.tool == "think" and not task.needs:
                raise PlanError(f"task {task.id!r} must fetch its facts, not recall them")
            self._add(task)
            self._replaceable.remove(task.id)
        else:
            ids = itertools.chain([task.id], (f"{task.id}{number}" for number in itertools.count(2)))
            task.id = next(name for name in ids if name not in self.tasks and not self._history.find(name))
            self._add(task)
        return task.id

    def _add(self, task: Task) -> None:
        self._graph.put(task.id, task.needs)
        self.tasks[task.id] = task
        self._admit(task)

    def _twin(self, task: Task) -> Task | None:
        """A planned task that does the same work.

        Two scripts in one reply may be alike on purpose, as two dice rolls are. But work that has failed is never
        planned again unchanged.
        """
        taken = {meant for meanings in self._meanings.values() for meant in meanings}
        twins = [other for other in self.tasks.values() if _work(other) == _work(task)]
        for other in sorted(twins, key=lambda twin: twin.id != task.id):
            is_done_once = spec_of(task.tool).fetches or other.id in self._replaceable
            if other.id == task.id or is_done_once or (other.id in self._kept and other.id not in taken):
                return other
        return None


def _suited(results: Sequence[str], tool: str) -> list[str]:
    """Those of an earlier turn's results that a tool can use. Its answer is only for saving, or for a model."""
    answers = [name for name in results if is_answer(name)]
    if tool == "write_file" and answers:
        return answers
    return [name for name in results if tool == "think" or name not in answers]


def _work(task: Task) -> tuple[object, ...]:
    return task.tool, " ".join(task.input.lower().split()).rstrip(".?"), task.code, set(task.needs), task.for_each
