"""Runs a label task. Its first attempt lists batches, each batch is an item, and its last attempt builds the table."""

import math

from chatbot.common.errors import NotApproved, TaskError
from chatbot.common.text import as_text, count, one_line
from chatbot.events import Notice
from chatbot.llm.base import Reply
from chatbot.models.attempt import Attempt, Outcome
from chatbot.tools.base import RunContext
from chatbot.tools.label import tables
from chatbot.tools.label.batch import Labeller, length_of, split_into_batches
from chatbot.tools.label.design import Job, design
from chatbot.tools.label.forms import Row

_DOLLARS_WITHOUT_ASKING, _SECONDS_WITHOUT_ASKING = 1.0, 600.0
_ROWS_IN_SAMPLE = 3


class Label:
    def __init__(self, context: RunContext) -> None:
        self._context = context

    def run(self, attempt: Attempt) -> Outcome:
        if item := attempt.task.item:
            labels = self._labeller(attempt, Job(**item.value["job"])).label(item.value["rows"])
            if not any(labels):
                raise TaskError("permanent", "NoLabels", "The model gave no valid label for any row of this batch.")
            return Outcome(result=labels)
        return self._gather(attempt) if attempt.task.items else self._list(attempt)

    def _list(self, attempt: Attempt) -> Outcome:
        self._context.scripts.check()
        job = design(self._context, attempt)
        if not (rows := tables.distinct_rows(self._context, attempt, job)):
            raise TaskError("permanent", "NoRows", f"No row has anything in {', '.join(map(repr, job.read))}.")
        batches = [rows[part] for part in split_into_batches(rows, job, self._context.roles.model("items").profile)]
        if len(batches) > 2 and not self._context.settings.yes:
            self._ask_if_large(attempt, job, batches)
        return Outcome(listed=[{"rows": batch, "job": job.model_dump()} for batch in batches])

    def _ask_if_large(self, attempt: Attempt, job: Job, batches: list[list[Row]]) -> None:
        """Estimates the job from its first batch. That batch's item later finds the stored reply, and is free."""
        self._context.tell(attempt, "labelling a sample")
        labeller, settings = self._labeller(attempt, job), self._context.settings
        labels = labeller.label(batches[0])
        dollars, seconds = _estimate(labeller.replies, batches, labeller.llm.profile.calls_at_once)
        is_cheap = (dollars or 0) <= max(_DOLLARS_WITHOUT_ASKING, settings.max_cost or 0)
        if is_cheap and seconds <= max(_SECONDS_WITHOUT_ASKING, settings.max_seconds or 0):
            return
        for row, found in list(zip(batches[0], labels, strict=True))[:_ROWS_IN_SAMPLE]:
            self._context.emit(Notice(f"Sample: {one_line(' | '.join(row), 100)} -> {one_line(as_text(found))}"))
        price = "at a price that is not known" if dollars is None else f"and cost about ${dollars:,.2f}"
        estimate = (
            f"Labelling {count(sum(map(len, batches)), 'different row')} with {labeller.llm.name} will take "
            f"{count(len(batches), 'call')} and about {count(math.ceil(seconds / 60), 'minute')}, {price}."
        )
        if not self._context.agrees(f"{estimate} Go on?"):
            raise NotApproved(f"{estimate} To agree, resume with --yes.")

    def _gather(self, attempt: Attempt) -> Outcome:
        done = [(task.item.value, task.result) for task in attempt.items if task.item and task.status == "succeeded"]
        if not done:
            raise TaskError("permanent", "NoLabels", f"No row was labelled. The first batch: {attempt.items[0].error}")
        job, room = Job(**done[0][0]["job"]), self._context.roles.model("items").profile.room
        labels = [pair for value, found in done for pair in zip(value["rows"], found, strict=True)]
        outcome = tables.with_labels(self._context, attempt, job, labels)
        if cut := sum(length_of(row) > room for row, _ in labels):
            outcome.notes.append(
                f"Too long for the model, and so labelled from their start and end: {count(cut, 'row')}."
            )
        return outcome

    def _labeller(self, attempt: Attempt, job: Job) -> Labeller:
        """A batch's calls have keys of their own, which change only when a batch is retried from the dead letters."""
        task, roles = attempt.task, self._context.roles
        key = f"label:{task.item.of}:{len(task.own_failures)}" if task.item else f"label:{task.id}:0"
        return Labeller(job, task.input, key, roles.model("items"), roles.main)


def _estimate(sample: list[Reply], batches: list[list[Row]], calls_at_once: int) -> tuple[float | None, float]:
    """The dollars and seconds that all the batches take. They may grow with the rows' number or with their length."""
    lengths = [sum(map(length_of, batch)) for batch in batches]
    growth = max(sum(lengths) / lengths[0], sum(map(len, batches)) / len(batches[0]))
    is_priced = all(reply.cost is not None for reply in sample)
    dollars = sum(reply.cost or 0 for reply in sample) * growth if is_priced else None
    return dollars, sum(reply.seconds for reply in sample) * growth / min(calls_at_once, len(batches))
