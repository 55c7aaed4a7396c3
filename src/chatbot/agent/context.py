"""What every task of a run is given."""

import functools
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

from chatbot.agent.history import ChatHistory
from chatbot.agent.lessons.learner import Learner
from chatbot.agent.policies import Policy, policy_for
from chatbot.common.cancellation import Cancellation
from chatbot.common.config import Settings
from chatbot.data.file_set import FileSet
from chatbot.data.item_files import ItemFiles
from chatbot.data.readers.base import Overrides
from chatbot.data.server import DatabaseServer
from chatbot.data.versions import answers_given
from chatbot.data.workspace import Workspace
from chatbot.events import Listener, Notice, TaskActivity
from chatbot.llm.base import LLM
from chatbot.llm.roles import Roles
from chatbot.models.attempt import Attempt
from chatbot.models.state import RunHead, TaskState
from chatbot.models.user import User
from chatbot.runtime.http import Browser
from chatbot.runtime.packages import Installer
from chatbot.runtime.ray.connection import ClusterConnection
from chatbot.runtime.sandbox.host import ScriptRunner

T = TypeVar("T")


@dataclass(frozen=True)
class RunContext:
    """What tools share in one run. `has_room(n)` says whether the budget allows n more model calls."""

    head: RunHead
    settings: Settings
    llm: LLM
    """The model that does this tool's work."""
    roles: Roles
    learner: Learner
    browser: Browser
    workspace: Workspace
    cancel: Cancellation
    emit: Listener
    user: User | None
    history: ChatHistory
    scripts: ScriptRunner
    installer: Installer
    cluster: ClusterConnection
    has_room: Callable[[int], bool]
    finished: Callable[[], list[TaskState]]
    """Gives the tasks that have succeeded so far."""
    server: DatabaseServer | None = None
    reusable: Mapping[str, Sequence[tuple[str, TaskState]]] = field(default_factory=dict)
    """For a rerun: earlier runs' tasks by the hash of what they were given, each with its run's id."""
    approved: set[tuple[str, str]] = field(default_factory=set)
    """The scripts that the user has approved, each with its task's id."""
    _shared: dict[str, Any] = field(default_factory=dict)
    _item_files: dict[str, tuple[Sequence[TaskState], ItemFiles]] = field(default_factory=dict)
    _indexing: threading.Lock = field(default_factory=threading.Lock)

    @functools.cached_property
    def policy(self) -> Policy:
        """How its model is prompted. The first use of this may ask the model's server about the model."""
        return policy_for(self.llm)

    def shared(self, name: str, make: Callable[[], T]) -> T:
        """The one object of this name that all of the run's attempts use, such as a cache."""
        if name not in self._shared:
            self._shared.setdefault(name, make())
        return cast(T, self._shared[name])

    def file_set(self, needs: Iterable[TaskState] = ()) -> FileSet:
        """The attached files, those of earlier turns, and those of these needs."""
        needs = list(needs)
        attached = {name: self.workspace.input(name) for name in self.head.attachments}
        given = attached | self.workspace.files_of(need for need in needs if need.tool == "read_file")
        makers = [need for need in needs if need.tool != "read_file" and not need.spec.gives_table]
        made = self.history.files(self.workspace) | self.workspace.files_of(makers)
        overrides = Overrides.of(self.settings, lambda text: self.emit(Notice(text)))
        questions = [self.head.question or "", *(turn.question for turn in self.history.turns[-1:])]
        earlier = (task for turn in self.history.turns for task in turn.results.values())
        return replace(
            FileSet.of(given, overrides, made, self.head.conventions),
            topic="\n".join(questions),
            may_embed=bool(self.head.question) and not self.history.latest,  # A follow-up should not wait for it.
            recent=_files_last_read(self.history),
            answers=answers_given(self.head, [*earlier, *self.finished()]),
            shared_index=self.shared("index", lambda: FileSet.of(attached, overrides).index),
        )

    def file_set_for(self, attempt: Attempt, code: str = "") -> FileSet:
        item = attempt.task.item
        if item is None:
            is_new_work = not attempt.needs and attempt.task.final_code is None
            return replace(self.file_set(attempt.needs), may_embed=is_new_work)
        with self._indexing:  # Or each of the first items would index all the files for itself.
            known = self._item_files.get(item.of)
            if known is None or known[0] is not attempt.items:
                indexed = ItemFiles(replace(self.file_set(attempt.needs), may_embed=False), attempt.items)
                known = self._item_files[item.of] = attempt.items, indexed
        return known[1].file_set(item.value, f"{attempt.task.input}\n{code}")

    def is_whole_question(self, task: TaskState) -> bool:
        return task.input == self.head.question and not task.for_each and not task.item

    def schema_for(self, task: TaskState) -> dict[str, Any]:
        """The user's answer schema, if this task answers the whole question and so can fill it in itself."""
        return (self.head.answer_schema or {}) if self.is_whole_question(task) else {}

    def tell(self, attempt: Attempt, activity: str) -> None:
        """Emits a task's current activity. For items, only repairs, installs and waits are reported."""
        item = attempt.task.item
        if item is None or item.leads or activity.startswith(("installing", "downloading", "writing", "waiting")):
            self.emit(TaskActivity(item.of if item else attempt.task.id, activity))

    def agrees(self, question: str) -> bool:
        return self.user is not None and self.user.confirm(question)


def _files_last_read(history: ChatHistory) -> list[str]:
    """The files of the last turn that read any, starting with those that it cited."""
    for turn in reversed(history.turns):
        tasks = turn.results.values()
        cited = "\n".join(claim.source or "" for task in tasks for claim in task.output.claims)
        if read := dict.fromkeys(name for task in tasks for name in task.evidence.files):
            return sorted(read, key=lambda name: name not in cited)
    return []
