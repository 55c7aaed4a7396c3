"""The items of a run's `for_each` tasks. Each is stored as a task of its own, but is no part of the graph."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from chatbot.state import Item, TaskState


class Roster:
    """Stores cannot delete a task, so an item that is no longer listed is kept, dropped, for its place to be reused."""

    def __init__(self, items: Iterable[TaskState], next_position: Callable[[], int]) -> None:
        self._items: defaultdict[str, list[TaskState]] = defaultdict(list)
        self._next_position = next_position
        for task in items:
            if task.item:
                self._items[task.item.of].append(task)

    def __iter__(self) -> Iterator[TaskState]:
        return (task for items in self._items.values() for task in items)

    def of(self, task: TaskState) -> list[TaskState]:
        return self._items[task.id][: task.items.total] if task.items else []

    def fill(self, task: TaskState, values: list[Any], gaps: Iterable[int]) -> Iterator[TaskState]:
        """Gives the items that have changed. `gaps` are the indexes at which the task's source has no result.

        If a list is all that the task is given, the work on each value that is still in its place is kept.
        """
        items, absent = self._items[task.id], set(gaps)
        for index, value in enumerate(values):
            old = items[index] if index < len(items) else None
            is_same = old and old.item and old.item.value == value and task.needs == [task.source]
            if old and is_same and old.status in ("succeeded", "dead"):
                continue
            new = task.anew(
                id=f"{task.id}.{index}",
                position=old.position if old else self._next_position(),
                round=old.round + 1 if old else 0,
                item=Item(of=task.id, index=index, value=value),
                final_code=None,
                original_code=None,
            )
            if index in absent:
                new.status, new.error = "blocked", f"Task {task.source} has no result for it."
            items[index : index + 1] = [new]
            yield new
        yield from self.discard(task, start=len(values))

    def discard(self, task: TaskState, start: int = 0) -> Iterator[TaskState]:
        for item in self._items.get(task.id, [])[start:]:
            item.status, item.dropped = "blocked", True
            yield item
