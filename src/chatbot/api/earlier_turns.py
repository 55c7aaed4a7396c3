"""Loads the earlier turns of a conversation for a new run: the recent ones at once, and older ones when wanted."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from chatbot.agent.history import ChatHistory
from chatbot.agent.policies import MOST_TURNS
from chatbot.agent.turns import Turn, answer_id, is_answer, result_id, task_id_in
from chatbot.api.lineage import trace
from chatbot.checkpoint.archive import Stored
from chatbot.checkpoint.base import CheckpointStore
from chatbot.common.text import as_text, one_line
from chatbot.data.versions import differing_files
from chatbot.data.workspace import Workspace, paths_of
from chatbot.llm import prompts
from chatbot.models.evidence import EvidenceState, Output
from chatbot.models.state import RunHead, TaskState, is_from_earlier_turn
from chatbot.verify import agreement

_ENDING = re.compile(
    r"\n\n(?:\*\*(?:Missing|Note|Doubt|Sources|Worked out as|Found in):\*\*|"
    r"\*An unverified figure|\*No task)"
)
_RECALLED = {"tool", "input", "status", "shape", "stdout", "final_code", "for_each", "items", "shared"}
_LONGEST_GIST = 300


@dataclass(frozen=True)
class EarlierTurns:
    """The turns before the run `head`. Files are linked into its folder, so it still works after they are pruned."""

    head: RunHead
    store: CheckpointStore
    workspace: Workspace
    folder_of: Callable[[str], Path]

    @functools.cached_property
    def history(self) -> ChatHistory:
        turns: list[Turn] = []
        run_id = self.head.follows
        while run_id and len(turns) < MOST_TURNS and (stored := self.store.load(run_id)):
            self.store.restore_files(run_id, self.folder_of(run_id))
            turns.insert(0, self._turn(stored))
            for result in turns[0].results.values():
                self._link(result)
            run_id = stored[0].follows
        heads = self._heads_from(run_id)

        @functools.cache
        def older(number: int) -> Turn | None:
            stored = self.store.load(heads[number].run_id) if number in heads else None
            return self._turn(stored) if stored else None

        return ChatHistory(turns, self.head.question or "", {n: _gist(head) for n, head in heads.items()}, older)

    def recall(self, name: str) -> list[TaskState]:
        """The tasks that give an earlier turn's result, each after its needs. Empty if there is no such result.

        That is the finished task; or, if it is out of date, pending copies of it and of all that it came from.
        """
        result = self.history.find(name)
        if result is None:
            return []
        run_id = result.reused_from or ""
        is_to_redo = self.history.outdated(name) and result.tool != "write_file" and not is_answer(name)
        stored = self.store.load(run_id) if is_to_redo else None
        if stored is None:
            self.store.restore_files(run_id, self.folder_of(run_id))
            self._link(result)
            return [result.model_copy(update={"needs": []})]
        own_id = task_id_in(name)
        tasks = trace(self.store, stored, own_id).tasks
        ids = {old: name if old == own_id else f"{name}.{old}" for old in tasks}
        return [
            task.pending_copy(
                id=ids[task.id],
                needs=[ids[need] for need in task.needs],
                aliases={ids[need]: task.aliases.get(need, need) for need in task.needs},
                for_each=ids[task.source] if task.source else task.for_each,
                baseline=None,
            )
            for task in tasks.values()
        ]

    def _heads_from(self, run_id: str | None) -> dict[int, RunHead]:
        """That turn and all before it, by number. Their tasks are not read, which keeps a long conversation quick."""
        heads = {}
        for head in self.store.heads() if run_id else ():
            if head.run_id == run_id:
                heads[head.turn], run_id = head, head.follows
            if run_id is None:
                break
        return heads

    @functools.cached_property
    def _files(self) -> dict[str, Path]:
        """A new run has no copies of its files yet."""
        copies = {name: self.workspace.input(name) for name in self.head.attachments}
        originals = self.head.originals
        return {name: copy if copy.exists() else Path(originals.get(name, "")) for name, copy in copies.items()}

    def _turn(self, stored: Stored) -> Turn:
        head, tasks = stored[0], {task.id: task for task in agreement.settled(stored[1]) if not task.item}
        done = [task for task in tasks.values() if task.status == "succeeded" and not is_from_earlier_turn(task)]
        changed = differing_files(head, self.folder_of(head.run_id) / "inputs", self._files) if done else []
        changed = [name for name in changed if name in head.attachments and name in self._files]
        outdated = f"it was worked out before {one_line(', '.join(changed), 200)} changed" if changed else ""
        if done and head.reads_otherwise(self.head.options):
            outdated = "it was worked out before the way in which files are read changed"
        ids = {name: name if is_from_earlier_turn(task) else result_id(head.turn, name) for name, task in tasks.items()}
        results = {
            ids[task.id]: TaskState(
                **task.model_dump(include=_RECALLED),
                id=ids[task.id],
                position=0,
                needs=[ids[need] for need in task.needs],
                result=task.result,
                reused_from=head.run_id,
                evidence=EvidenceState(files=task.evidence.files, answers=task.evidence.answers),
                output=_moved(task.output, _folder_for(head.run_id)),
            )
            for task in done
        }
        answer = "(not answered)" if head.answer is None else _without_notes(head)
        answer = prompts.load("memory").part("outdated_answer", why=outdated) if outdated else answer
        question = head.question or "(a plan was run)"
        return Turn(head.turn, head.run_id, question, answer, results, _written(head, outdated), outdated)

    def _link(self, result: TaskState) -> None:
        run_id = result.reused_from or ""
        under = _folder_for(run_id)
        paths = [path.removeprefix(f"{under}/") for path in paths_of([result])]
        self.workspace.link(self.folder_of(run_id), paths, under)


def _written(head: RunHead, outdated: str) -> TaskState | None:
    """A turn's answer as a result. It counts as a model's words, and so bears out only what its own grounds did."""
    if head.answer is None or head.answered == "no":
        return None
    is_text = isinstance(head.answer, str)
    return TaskState(
        id=answer_id(head.turn),
        tool="think",
        input=head.question or "",
        position=0,
        status="succeeded",
        shape="text",
        result=head.answer_text or (_without_notes(head) if is_text else as_text(head.answer)),
        reused_from=head.run_id,
        doubts=[outdated] if outdated else [],
        output=Output(claims=[] if outdated else head.claims),
    )


def _without_notes(head: RunHead) -> str:
    return _ENDING.split(as_text(head.answer))[0]


def _gist(head: RunHead) -> str:
    return f"{(head.question or '')[:_LONGEST_GIST]} {as_text(head.answer or '')[:_LONGEST_GIST]}"


def _folder_for(run_id: str) -> str:
    return f"earlier/{run_id}"


def _moved(output: Output, folder: str) -> Output:
    files = {name: f"{folder}/{path}" for name, path in output.files.items()}
    value_file = output.value_file and f"{folder}/{output.value_file}"
    return output.model_copy(update={"files": files, "value_file": value_file, "is_cut": False})
