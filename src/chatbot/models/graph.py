"""The task graph. It only ever holds a valid DAG."""

import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from chatbot.common.errors import PlanError
from chatbot.models import Task
from chatbot.models.tools import RAY_JOB, ToolSpec

if TYPE_CHECKING:
    import networkx  # Otherwise loaded late: it takes a fifth of a second, and chat needs no graph.

ALL_FILES = "files"


class TaskGraph:
    """Task ids, with an edge from each need to the task that needs it."""

    def __init__(self, needs_by_id: Iterable[tuple[str, Sequence[str]]] = ()) -> None:
        """Starts from tasks that are known to be valid, in any order."""
        for task_id, needs in needs_by_id:
            self._link(task_id, needs)

    @functools.cached_property
    def _dag(self) -> "networkx.DiGraph[str]":
        import networkx

        return networkx.DiGraph()

    def __contains__(self, task_id: str) -> bool:
        return task_id in self._dag

    def put(self, task_id: str, needs: Sequence[str]) -> None:
        """Adds a task, or gives an existing one other needs."""
        for need in needs:
            if need not in self._dag:
                raise PlanError(f"task {task_id!r} needs {need!r}, which is not in the plan")
        if task_id in self._dag:
            if looped := {task_id, *self.descendants(task_id)}.intersection(needs):
                raise PlanError(f"task {task_id!r} cannot need {min(looped)!r}: that makes a cycle")
            self._dag.remove_edges_from(list(self._dag.in_edges(task_id)))
        self._link(task_id, needs)

    def dependants(self, task_id: str) -> Iterable[str]:
        return self._dag.successors(task_id)

    def descendants(self, task_id: str) -> set[str]:
        import networkx

        return set(networkx.descendants(self._dag, task_id))

    def ancestors(self, task_id: str) -> set[str]:
        import networkx

        return set(networkx.ancestors(self._dag, task_id))

    def _link(self, task_id: str, needs: Sequence[str]) -> None:
        self._dag.add_node(task_id)
        for need in needs:
            self._dag.add_edge(need, task_id)


def check_task(task: Task, tools: Mapping[str, ToolSpec]) -> None:
    """Raises PlanError unless the task makes sense by itself."""
    if task.tool not in tools:
        raise PlanError(f"task {task.id!r} has the unknown tool {task.tool!r}; the tools are {', '.join(tools)}")
    if task.tool == RAY_JOB and (not task.code or task.for_each):
        raise PlanError(f"task {task.id!r} is a Ray job, which must have code, and no for_each")
    if task.for_each and tools[task.tool].gives_table:
        raise PlanError(f"task {task.id!r} has for_each, but {task.tool} works on a whole table")
    if task.code is not None and not tools[task.tool].takes_code:
        raise PlanError(f"task {task.id!r} has code, which only the python and sql tools run")
    is_item_enough = task.for_each and tools[task.tool].fetches
    if tools[task.tool].implementation and not (task.input.strip() or (task.code or "").strip() or is_item_enough):
        raise PlanError(f"task {task.id!r} has no input")
    if task.id in task.needs:
        raise PlanError(f"task {task.id!r} needs itself")


def with_source(task: Task, ids: Collection[str]) -> Task:
    """Adds the task that `for_each` names to the needs. If there is none, it must be a pattern of files."""
    if task.for_each is None or task.for_each in task.needs:
        return task
    if task.for_each in ids:
        return task.model_copy(update={"needs": [*task.needs, task.for_each]})
    if not means_files(task.for_each):
        choices = f'a task\'s id, "{ALL_FILES}", or a pattern such as "*.csv"'
        raise PlanError(f"task {task.id!r} has for_each {task.for_each!r}, but that must be {choices}")
    return task


def means_files(for_each: str) -> bool:
    return for_each == ALL_FILES or "*" in for_each


def in_order(tasks: Sequence[Task], known: Collection[str] = ()) -> list[Task]:
    """Sorts tasks so that needs come first. Raises PlanError unless they form a DAG, given the `known` ids."""
    positions: dict[str, int] = {}
    for position, task in enumerate(tasks):
        if positions.setdefault(task.id, position) != position:
            raise PlanError(f"the id {task.id!r} is used by more than one task")
    if all(positions.get(need, position) < position for position, task in enumerate(tasks) for need in task.needs):
        return list(tasks)
    import networkx as nx

    dag: nx.DiGraph[str] = nx.DiGraph()
    dag.add_nodes_from(positions)
    for task in tasks:
        for need in task.needs:
            if need in positions:
                dag.add_edge(need, task.id)
            elif need not in known:
                raise PlanError(f"task {task.id!r} needs {need!r}, which is not in the plan")
    try:
        return [tasks[positions[i]] for i in nx.lexicographical_topological_sort(dag, key=positions.__getitem__)]
    except nx.NetworkXUnfeasible:
        cycle = [repr(edge[0]) for edge in nx.find_cycle(dag)]
        raise PlanError(f"tasks {' -> '.join([*cycle, cycle[0]])} form a cycle") from None
