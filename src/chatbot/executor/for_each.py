"""Schedules the items of one `for_each` task, and shares repairs between them.

A script is tried on one item before the rest start. An item that needs the model's help becomes the *lead*: only it is
repaired, and other failed items wait and then try its repaired code. The number of leads is limited, so model calls do
not grow with the items. Every item starts with the same script, whatever the order of the work.
"""

import time
from collections import deque

from chatbot.common.errors import ModelError, TaskError
from chatbot.common.text import one_line
from chatbot.executor.run_state import RunState
from chatbot.models import Items
from chatbot.models.repairs import Remedy
from chatbot.models.state import Item, TaskState

_MOST_LEADS = 4
_MOST_PROBLEMS = 10
_LONGEST_NAME = 300
_LOST_IN_A_ROW = 3


class ItemQueue:
    """The pending items of one task. It is built from stored state, so new and resumed tasks take the same path."""

    def __init__(self, run_state: RunState, task: TaskState, *, may_repair: bool) -> None:
        self.task = task
        self.items = run_state.all_items.of(task)
        self.lane = task.spec.lane
        self._run_state = run_state
        self._shared = task.shared
        self._may_repair = may_repair
        self._ready: deque[TaskState] = deque()
        self._waiting: list[TaskState] = []
        self._deferred: set[int] = set()
        self._lost = 0
        pending = [item for item in self.items if item.status == "pending"]
        self._open = len(pending)
        self._succeeded = sum(item.status == "succeeded" for item in self.items)
        self._lead = next((item for item in pending if _item_of(item).leads), None)
        self._is_on_trial = task.tool == "python" and not any(i.status in ("succeeded", "dead") for i in self.items)
        if self._is_on_trial and pending:
            self._make_lead(self._lead or pending[0])
        self._pace = time.monotonic(), self._open
        # Each goes to the front of the queue, so the lead comes last.
        for item in sorted(pending, key=lambda item: (item is self._lead, -_item_of(item).index)):
            self.again(item)
        self._count()

    @property
    def is_open(self) -> bool:
        return self._open > 0

    @property
    def has_lost_its_model(self) -> bool:
        """Whether several items in a row failed to reach the model. Python items go on, since most need no model."""
        return self._lost >= _LOST_IN_A_ROW and self.task.tool != "python"

    def next(self) -> TaskState | None:
        """The item that may start now, if any. While a server has asked one item to wait, all wait."""
        if not self._ready or self._deferred or (self._is_on_trial and self._ready[0] is not self._lead):
            return None
        return self._ready[0]

    def take(self) -> None:
        item = self._ready.popleft()
        if item.final_code is None and self._shared.versions:
            item.final_code = item.original_code = self._shared.versions[0]

    def defer(self, item: TaskState) -> None:
        self._deferred.add(item.position)

    def again(self, item: TaskState) -> None:
        """Queues an item that is pending again."""
        self._deferred.discard(item.position)
        if not item.repairs.is_due or self._prepare_retry(item):
            self._ready.appendleft(item)

    def decides_on(self, item: TaskState, error: TaskError) -> bool:
        """Whether this queue, rather than the retry policy, decides what follows this failure."""
        return error.kind == "repairable" and item is not self._lead and not isinstance(error, ModelError)

    def ended(self, item: TaskState) -> None:
        self._open -= 1
        self._succeeded += item.status == "succeeded"
        self._lost = self._lost + 1 if item.lost_its_model else 0
        if item is self._lead:
            self._share_repair(item)
            if self._is_on_trial:
                self._pace = time.monotonic(), self._open
            self._lead, self._is_on_trial = None, False
            waiting, self._waiting = self._waiting, []
            for other in waiting:
                self.again(other)
        self._count()

    def _prepare_retry(self, item: TaskState) -> bool:
        """Finds a repair for a failed item. Returns False if the item must wait for the lead, or has died."""
        part, shared = _item_of(item), self._shared
        if item is self._lead or item.repairs.remedy:
            return True
        if part.version + 1 < len(shared.versions):
            part.version += 1
            change = "used the repair that was made for another item"
            item.repairs.remedy = Remedy(strategy="shared", code=shared.versions[part.version], change=change)
            return True
        signature = item.own_failures[-1].clues.signature
        if self._lead:
            self._waiting.append(item)
        elif self._may_repair and shared.leads_used < _MOST_LEADS and signature not in shared.hopeless:
            self._make_lead(item)
            return True
        else:
            self._run_state.give_up(item)
            self.ended(item)
        return False

    def _make_lead(self, item: TaskState) -> None:
        self._shared.leads_used += not _item_of(item).leads
        self._lead, _item_of(item).leads = item, True
        self._run_state.touch(item)

    def _share_repair(self, lead: TaskState) -> None:
        task, versions = self.task, self._shared.versions
        if lead.status != "succeeded":
            self._shared.hopeless += [failure.clues.signature for failure in lead.own_failures]
            return
        task.error_history = [*task.error_history, *lead.error_history]
        task.retry_count += lead.retry_count
        task.repairs.model_changed_it |= lead.repairs.model_changed_it
        if lead.final_code and lead.final_code not in versions:
            versions[:] = [lead.final_code] if self._is_on_trial else [*versions, lead.final_code]
            task.final_code = versions[0]

    def _count(self) -> None:
        total, (since, were_open) = len(self.items), self._pace
        tally = Items(total=total, succeeded=self._succeeded, missing=total - self._succeeded - self._open)
        tally.repairs = self._shared.versions[1:]
        if self._open and (done := were_open - self._open):
            tally.seconds_left = round((time.monotonic() - since) / done * self._open, 1)
        elif not self._open:
            tally.reused = sum(item.reused for item in self.items)
            missing = [item for item in self.items if item.status != "succeeded"]
            tally.problems = [_problem(item) for item in missing[:_MOST_PROBLEMS]]
            self._shared.gaps = [_item_of(item).index for item in missing]
            values = [_item_of(item).value for item in self.items]
            are_names = all(isinstance(v, str | int | float | None) and len(str(v)) <= _LONGEST_NAME for v in values)
            self._shared.names = values if are_names else []
        self.task.items = tally
        self._run_state.touch(self.task)


def _item_of(item: TaskState) -> Item:
    assert item.item
    return item.item


def _problem(item: TaskState) -> str:
    return f"{item.id} ({_item_of(item).label}): {one_line(item.error or '', 300)}"
