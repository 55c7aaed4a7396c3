"""The answer of a rerun. Code writes all of it, since the model's words were about the earlier figures."""

from collections.abc import Sequence

from chatbot.answer import caveats, formatting, structured
from chatbot.answer.work import Answer, Work, joined
from chatbot.common.errors import AnswerError
from chatbot.common.prose import as_code
from chatbot.models.state import RunHead, TaskState

_ASSUMED = "Assumed:"


def without_model(head: RunHead, tasks: Sequence[TaskState]) -> Answer:
    work = Work([task.model_copy(update={"notes": list(map(_dated, task.notes))}) for task in tasks])
    if head.answer_schema is not None:
        ready = None if work.failed else structured.from_result(head.answer_schema, work.last, head.question or "")
        if ready is None and not work.failed:
            raise AnswerError("Only a model can fit these results to the schema. Pass --with-model.")
        return Answer(
            ready and ready[0], notes=[*head.changes, *caveats.as_notes(work.lacking, work.done, [], work.verdicts)]
        )
    work.notes = head.changes
    used = {need for task in work.done if task.spec.calculates for need in task.needs}
    last = [task for task in work.done if task.spec.calculates and task.id not in used and task.result is not None]
    question = head.question if len(last) == 1 and not work.failed else None
    listed = formatting.listed(last, lambda task: question or f"Result of task {task.id}")
    is_unseen = not listed and not any(task.artifacts for task in work.done)
    written = [as_code(task.input) for task in work.done if task.tool == "write_file" and not task.for_each]
    saved = f"Saved {', '.join(written)} again." if written else ""
    lead = "No script gave a result." if is_unseen else joined(saved, listed) or "The files were made again."
    is_blank = bool(last) and all(task.is_blank for task in last)
    return Answer(
        work.whole(lead), claims=formatting.claims_of(last), answered="no" if is_unseen or is_blank else "yes"
    )


def _dated(note: str) -> str:
    return f"Assumed when the script was written:{note.removeprefix(_ASSUMED)}" if note.startswith(_ASSUMED) else note
