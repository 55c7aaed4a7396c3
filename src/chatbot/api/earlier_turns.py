"""Loads the earlier turns of a conversation for a new run."""

import re
from collections.abc import Callable
from pathlib import Path

from chatbot.agent.history import ChatHistory, Turn
from chatbot.agent.policies import MOST_TURNS
from chatbot.api.lineage import trace
from chatbot.checkpoint.base import CheckpointStore
from chatbot.common.text import as_text, one_line
from chatbot.data.versions import differing_files
from chatbot.data.workspace import Workspace, paths_of
from chatbot.llm import prompts
from chatbot.models.evidence import Output
from chatbot.models.state import RunHead, TaskState, is_from_earlier_turn
from chatbot.verify import agreement

_RESULTS_PER_TURN = 4
_ENDING = re.compile(r"\n\n(?:\*\*(?:Missing|Note|Doubt|Sources|Worked out as):\*\*|\*An unverified figure|\*No task)")
_RECALLED = {"tool", "input", "status", "shape", "stdout", "final_code", "for_each", "items", "shared"}


def load_history(
    head: RunHead, store: CheckpointStore, workspace: Workspace, folder_of: Callable[[str], Path]
) -> ChatHistory:
    """Loads the last turns. Their files are linked into this run's folder, so it still works after they are pruned."""
    turns: list[Turn] = []
    run_id = head.follows
    # A new run has no copies of its files yet.
    copies = {name: workspace.input(name) for name in head.attachments}
    files = {name: copy if copy.exists() else Path(head.originals.get(name, "")) for name, copy in copies.items()}
    while run_id and len(turns) < MOST_TURNS and (stored := store.load(run_id)):
        earlier, tasks = stored[0], agreement.settled(stored[1])
        store.restore_files(run_id, folder_of(run_id))
        done = [task for task in tasks if task.status == "succeeded" and not (task.item or is_from_earlier_turn(task))]
        changed = differing_files(earlier, folder_of(run_id) / "inputs", files) if done else []
        changed = [name for name in changed if name in earlier.attachments and name in files]
        outdated = f"it was worked out before {one_line(', '.join(changed), 200)} changed" if changed else ""
        results = {}
        for task in done[-_RESULTS_PER_TURN:]:
            name, under = f"turn{earlier.turn}_{task.id}", f"earlier/{run_id}"
            workspace.link(folder_of(run_id), paths_of([task]), under)
            results[name] = TaskState(
                **task.model_dump(include=_RECALLED),
                id=name,
                position=0,
                needs=[f"turn{earlier.turn}_{need}" for need in task.needs],
                result=task.result,
                reused_from=run_id,
                output=_moved(task.output, under),
            )
        answer = "(not answered)" if earlier.answer is None else _ENDING.split(as_text(earlier.answer))[0]
        answer = prompts.load("memory").part("outdated_answer", why=outdated) if outdated else answer
        turns.insert(0, Turn(earlier.question or "(a plan was run)", answer, results, outdated))
        run_id = earlier.follows
    return ChatHistory(turns)


def _moved(output: Output, folder: str) -> Output:
    files = {name: f"{folder}/{path}" for name, path in output.files.items()}
    value_file = output.value_file and f"{folder}/{output.value_file}"
    return output.model_copy(update={"files": files, "value_file": value_file, "is_cut": False})


def recall(history: ChatHistory, store: CheckpointStore, result_id: str) -> list[TaskState]:
    """The tasks that give an earlier turn's result, each after its needs. Empty if there is no such result.

    That is the finished task; or, if it is out of date, pending copies of it and of all that it came from.
    """
    result = history.results.get(result_id)
    if result is None:
        return []
    stored = store.load(result.reused_from or "") if history.outdated(result_id) else None
    if stored is None or result.tool == "write_file":
        return [result.model_copy(update={"needs": []})]
    own_id = result_id.partition("_")[2]
    tasks = trace(store, stored, own_id).tasks
    ids = {old: result_id if old == own_id else f"{result_id}.{old}" for old in tasks}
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
