"""Runs a label task. Its first attempt lists batches, each batch is an item, and its last attempt builds the table."""

import math

from chatbot.agent.context import RunContext
from chatbot.agent.environment import Brief, Environment
from chatbot.agent.policies import policy_for
from chatbot.common.errors import NotApproved, TaskError
from chatbot.common.text import as_text, count, one_line
from chatbot.events import Notice
from chatbot.llm.base import Reply
from chatbot.models.attempt import Attempt, Outcome
from chatbot.tools.label import tables
from chatbot.tools.label.batch import Labeller, length_of, split_into_batches
from chatbot.tools.label.design import Job, design
from chatbot.tools.label.forms import Row

_DOLLARS_WITHOUT_ASKING, _SECONDS_WITHOUT_ASKING = 1.0, 600.0
_ROWS_IN_SAMPLE = 3


def environment_for(context: RunContext, attempt: Attempt) -> Environment:
    if attempt.task.item:
        return _Batch(context, attempt)
    return _Join(context, attempt) if attempt.task.items else _Design(context, attempt)


class _Design(Environment):
    """The model says what to label. The rows are then listed in batches."""

    def __init__(self, context: RunContext, attempt: Attempt) -> None:
        super().__init__(context, attempt)
        context.scripts.check()

    def briefs(self) -> list[Brief]:
        return [design(self.context, self.attempt, is_brief=False)]

    def guided_briefs(self) -> list[Brief]:
        return [design(self.context, self.attempt, is_brief=True)]

    def finish(self, text: str) -> Outcome:
        job = Job.model_validate_json(text)
        rows = tables.distinct_rows(self.context, self.attempt, job)
        if not rows:
            raise TaskError("permanent", "NoRows", f"No row has anything in {', '.join(map(repr, job.read))}.")
        policy = policy_for(self.context.roles.model("items"))
        batches = [rows[part] for part in split_into_batches(rows, job, policy)]
        if len(batches) > 2 and not self.context.settings.yes:
            self._ask_if_large(job, batches)
        return Outcome(listed=[{"rows": batch, "job": job.model_dump()} for batch in batches])

    def _ask_if_large(self, job: Job, batches: list[list[Row]]) -> None:
        """Estimates the job from its first batch. That batch's item later finds the stored reply, and is free."""
        self.context.tell(self.attempt, "labelling a sample")
        labeller, settings = _labeller(self, job), self.context.settings
        labels = labeller.label(batches[0])
        dollars, seconds = _estimate(labeller.replies, batches, labeller.llm.profile.calls_at_once)
        is_cheap = (dollars or 0) <= max(_DOLLARS_WITHOUT_ASKING, settings.max_cost or 0)
        if is_cheap and seconds <= max(_SECONDS_WITHOUT_ASKING, settings.max_seconds or 0):
            return
        for row, found in list(zip(batches[0], labels, strict=True))[:_ROWS_IN_SAMPLE]:
            self.context.emit(Notice(f"Sample: {one_line(' | '.join(row), 100)} -> {one_line(as_text(found))}"))
        price = "at a price that is not known" if dollars is None else f"and cost about ${dollars:,.2f}"
        estimate = (
            f"Labelling {count(sum(map(len, batches)), 'different row')} with {labeller.llm.name} will take "
            f"{count(len(batches), 'call')} and about {count(math.ceil(seconds / 60), 'minute')}, {price}."
        )
        if not self.context.agrees(f"{estimate} Go on?"):
            raise NotApproved(f"{estimate} To agree, resume with --yes.")


class _Batch(Environment):
    """One item: its rows are labelled."""

    def given(self) -> str:
        return ""

    def finish(self, text: str) -> Outcome:
        assert self.task.item
        batch = self.task.item.value
        labels = _labeller(self, Job(**batch["job"])).label(batch["rows"])
        if not any(labels):
            raise TaskError("permanent", "NoLabels", "The model gave no valid label for any row of this batch.")
        return Outcome(result=labels)


class _Join(Environment):
    """The batches' labels are joined to the table."""

    def given(self) -> str:
        return ""

    def finish(self, text: str) -> Outcome:
        items = self.attempt.items
        done = [(task.item.value, task.result) for task in items if task.item and task.status == "succeeded"]
        if not done:
            raise TaskError("permanent", "NoLabels", f"No row was labelled. The first batch: {items[0].error}")
        job, room = Job(**done[0][0]["job"]), self.context.roles.model("items").profile.room
        labels = [pair for batch, found in done for pair in zip(batch["rows"], found, strict=True)]
        outcome = tables.with_labels(self.context, self.attempt, job, labels)
        if cut := sum(length_of(row) > room for row, _ in labels):
            note = f"Too long for the model, and so labelled from their start and end: {count(cut, 'row')}."
            outcome.notes.append(note)
        return outcome


def _labeller(environment: Environment, job: Job) -> Labeller:
    """A batch's calls have keys of their own, which change only when a batch is retried from the dead letters."""
    task, roles = environment.task, environment.context.roles
    key = f"label:{task.item.of}:{len(task.own_failures)}" if task.item else f"label:{task.id}:0"
    return Labeller(job, task.input, key, roles.model("items"), roles.main)


def _estimate(sample: list[Reply], batches: list[list[Row]], calls_at_once: int) -> tuple[float | None, float]:
    """The dollars and seconds that all the batches take. They may grow with the rows' number or with their length."""
    lengths = [sum(map(length_of, batch)) for batch in batches]
    growth = max(sum(lengths) / lengths[0], sum(map(len, batches)) / len(batches[0]))
    is_priced = all(reply.cost is not None for reply in sample)
    dollars = sum(reply.cost or 0 for reply in sample) * growth if is_priced else None
    return dollars, sum(reply.seconds for reply in sample) * growth / min(calls_at_once, len(batches))
