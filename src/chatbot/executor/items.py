"""The items of a run's `for_each` tasks. Each is stored as a task, but is not part of the graph."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from chatbot.models.state import Item, TaskState


class ItemIndex:
    """The items, by their task. Stores cannot delete, so an item that is no longer listed is marked as dropped."""

    def __init__(self, items: Iterable[TaskState], next_position: Callable[[], int]) -> None:
        self._items: defaultdict[str, list[TaskState]] = defaultdict(list)
        self._next_position = next_position
        for task in items:
            if task.item:
                self.add(task)

    def __iter__(self) -> Iterator[TaskState]:
        return (task for items in self._items.values() for task in items)

    def of(self, task: TaskState) -> list[TaskState]:
        return self._items[task.id][: task.items.total] if task.items else []

    def add(self, task: TaskState) -> None:
        assert task.item
        self._items[task.item.of].append(task)

    def fill(self, task: TaskState, values: list[Any], source: TaskState | None) -> Iterator[TaskState]:
        """Creates a task's items from these values, and yields the changed ones. Unchanged items are kept."""
        items, absent = self._items[task.id], set(source.shared.gaps if source else ())
        origins = self.of(source) if source else []
        for index, value in enumerate(values):
            old, origin = (tasks[index] if index < len(tasks) else None for tasks in (items, origins))
            if old and source and task.needs == [source.id] and _is_up_to_date(old, value, source, origin):
                continue
            new = task.pending_copy(
                id=f"{task.id}.{index}",
                position=old.position if old else self._next_position(),
                round=old.round + 1 if old else 0,
                item=Item(
                    of=task.id, index=index, value=value, value_file=origin.output.value_file if origin else None
                ),
                wrote=old.wrote if old else None,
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


def _is_up_to_date(old: TaskState, value: Any, source: TaskState, origin: TaskState | None) -> bool:
    """Whether an item has finished on this same input. `origin` is the item that gave its value, if any."""
    if old.status not in ("succeeded", "dead") or old.item is None or old.item.value != value:
        return False
    if origin and origin.ended_at and old.started_at:
        return origin.ended_at <= old.started_at
    return not (source.output.files or source.output.value_file)  # The same name may now stand for other content.
